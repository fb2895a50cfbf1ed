//! Chosen pieces as a source, and pieces that count their rows.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use arrow::datatypes::SchemaRef;
use pivotry_base::{Batches, Notes, Result, Scan, lock};
use pivotry_io::{Fetch, Piece, Pieces, Source};

use super::numbering::{Slot, Slots};

/// A source of one piece for each slot. They follow the scan that the plan makes of this schema, and
/// can be read once.
pub(super) fn source(schema: SchemaRef, slots: Slots) -> Arc<dyn Source> {
    let pieces = slots.0.into_iter().map(|slot| match slot {
        Slot::Gap(_) => Arc::new(NoRows),
        Slot::Rows(piece) => piece,
    });
    Arc::new(Arranged { schema, pieces: Mutex::new(pieces.collect()) })
}

struct Arranged {
    schema: SchemaRef,
    pieces: Mutex<Vec<Arc<dyn Piece>>>,
}

impl Source for Arranged {
    fn schema(&self) -> SchemaRef {
        Arc::clone(&self.schema)
    }

    fn scan(&self, _: &Scan, _: &Notes) -> Result<Pieces> {
        let pieces = std::mem::take(&mut *lock(&self.pieces));
        let bytes = Some(pieces.iter().map(|piece| piece.bytes()).sum());
        Ok(Pieces { pieces: Box::new(pieces.into_iter().map(Ok)), bytes, rows_skipped: 0 })
    }

    fn scans_once(&self) -> bool {
        true
    }
}

struct NoRows;

impl Piece for NoRows {
    fn batches(self: Arc<Self>) -> Batches {
        Box::new(std::iter::empty())
    }

    fn bytes(&self) -> u64 {
        0
    }
}

/// A piece that adds the rows which are read of it to a count.
pub(super) struct Counted(pub(super) Arc<dyn Piece>, pub(super) Arc<AtomicU64>);

impl Piece for Counted {
    fn batches(self: Arc<Self>) -> Batches {
        let rows = Arc::clone(&self.1);
        Box::new(Arc::clone(&self.0).batches().inspect(move |batch| {
            rows.fetch_add(batch.as_ref().map_or(0, |batch| batch.num_rows() as u64), Relaxed);
        }))
    }

    fn bytes(&self) -> u64 {
        self.0.bytes()
    }

    fn working_bytes(&self) -> usize {
        self.0.working_bytes()
    }

    fn fetch(&self) -> Option<Fetch> {
        self.0.fetch()
    }
}
