//! A caller's own batches as a source.

use std::iter::Fuse;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use arrow::array::{RecordBatch, RecordBatchReader};
use arrow::datatypes::SchemaRef;
use pivotry_base::{Batches, Error, Notes, Result, Scan, batch_rows};

use crate::conform::{conform, with_distinct_names};
use crate::{Piece, Pieces, Source};

/// How long small batches are gathered. A live stream's rows must not wait for a full piece.
const PATIENCE: Duration = Duration::from_millis(20);

/// A source that pulls a reader as it is scanned, which it can be once.
pub fn from_reader(reader: Box<dyn RecordBatchReader + Send>) -> Result<Arc<dyn Source>> {
    let schema = with_distinct_names(reader.schema());
    Ok(Arc::new(ReaderSource { schema, reader: Mutex::new(Some(reader)) }))
}

struct ReaderSource {
    schema: SchemaRef,
    reader: Mutex<Option<Box<dyn RecordBatchReader + Send>>>,
}

impl Source for ReaderSource {
    fn schema(&self) -> SchemaRef {
        Arc::clone(&self.schema)
    }

    fn scan(&self, scan: &Scan, _notes: &Notes) -> Result<Pieces> {
        let reader = self.reader.lock().ok().and_then(|mut reader| reader.take());
        let reader = reader.ok_or_else(|| Error::internal("a reader was scanned twice"))?;
        let wanted = Arc::clone(&scan.schema);
        let mut cutter =
            Cutter { batches: reader.fuse(), schema: self.schema(), wanted, rest: None };
        let pieces = std::iter::from_fn(move || cutter.next_piece().transpose());
        Ok(Pieces { pieces: Box::new(pieces), bytes: None, rows_skipped: 0 })
    }

    fn scans_once(&self) -> bool {
        true
    }
}

/// Slices large batches and gathers small ones into pieces, with only the columns that are wanted.
struct Cutter {
    batches: Fuse<Box<dyn RecordBatchReader + Send>>,
    schema: SchemaRef,
    wanted: SchemaRef,
    /// What is left of a batch that was too large for the last piece.
    rest: Option<RecordBatch>,
}

impl Cutter {
    fn next_piece(&mut self) -> Result<Option<Arc<dyn Piece>>> {
        let piece_rows = piece_rows(self.wanted.fields().len());
        let (mut gathered, mut rows) = (Vec::new(), 0);
        let start = Instant::now();
        while rows < piece_rows && (rows == 0 || start.elapsed() < PATIENCE) {
            let mut batch = match self.rest.take() {
                Some(rest) => rest,
                None => match self.batches.next() {
                    Some(batch) => conform(&batch?, &self.schema, &self.wanted)?,
                    None => break,
                },
            };
            if batch.num_rows() >= 2 * piece_rows {
                self.rest = Some(batch.slice(piece_rows, batch.num_rows() - piece_rows));
                batch = batch.slice(0, piece_rows);
            }
            rows += batch.num_rows();
            gathered.push(batch);
        }
        Ok((rows > 0).then(|| Arc::new(HeldBatches(gathered)) as _))
    }
}

/// Rows in a piece that has so many columns: enough that handing it to a thread costs next to nothing.
pub(crate) fn piece_rows(columns: usize) -> usize {
    8 * batch_rows(columns)
}

/// A piece that is in memory already.
pub(crate) struct HeldBatches(pub(crate) Vec<RecordBatch>);

impl Piece for HeldBatches {
    fn batches(self: Arc<Self>) -> Batches {
        Box::new(self.0.clone().into_iter().flat_map(slices).map(Ok))
    }

    fn bytes(&self) -> u64 {
        const BYTES_IN_A_CELL: usize = 8;
        let cells = self.0.iter().map(|batch| batch.num_rows() * batch.num_columns().max(1));
        (cells.sum::<usize>() * BYTES_IN_A_CELL) as u64
    }
}

/// A batch in slices of the usual size, none of them empty.
pub(crate) fn slices(batch: RecordBatch) -> impl Iterator<Item = RecordBatch> + Send {
    let (rows, step) = (batch.num_rows(), batch_rows(batch.num_columns()));
    (0..rows).step_by(step).map(move |start| batch.slice(start, step.min(rows - start)))
}
