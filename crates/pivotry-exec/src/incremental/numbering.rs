//! Positions in stored states, and their places among the rows of this run.
//!
//! `first`, `last`, `list` and the order of the groups depend on where a row stands in the input, and
//! new rows may stand anywhere: in a file that sorts earlier, or at the end of the first file. A stored
//! position therefore just counts the merged rows before it. A run leaves a *gap*, a lane without rows,
//! wherever merged rows belong, and moves the stored positions into those lanes.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use pivotry_io::Piece;
use pivotry_kernels::aggregate::Position;

/// Well below the rows that a [`Position`] allows in one lane.
const GAP_ROWS: u64 = 1 << 34;

/// One lane of a run.
pub(super) enum Slot {
    /// The place of so many merged rows.
    Gap(u64),
    Rows(Arc<dyn Piece>),
}

/// The lanes of a run, in the order of the input.
#[derive(Default)]
pub(super) struct Slots(pub(super) Vec<Slot>);

impl Slots {
    /// Leaves room for merged rows. Successive ones share a gap.
    pub(super) fn skip(&mut self, mut rows: u64) {
        if let Some(Slot::Gap(earlier)) = self.0.pop_if(|last| matches!(last, Slot::Gap(_))) {
            rows += earlier;
        }
        let starts = (0..rows).step_by(GAP_ROWS as usize);
        self.0.extend(starts.map(|start| Slot::Gap(GAP_ROWS.min(rows - start))));
    }

    /// Adds rows to be read, and gives their lane.
    pub(super) fn read(&mut self, piece: Arc<dyn Piece>) -> usize {
        self.0.push(Slot::Rows(piece));
        self.0.len() - 1
    }

    /// Turns a stored position into one of this run.
    pub(super) fn loading(&self) -> impl Fn(i64) -> i64 + Send + Sync + use<> {
        let (mut gaps, mut next) = (Vec::new(), 0);
        for (lane, slot) in self.0.iter().enumerate() {
            if let Slot::Gap(rows) = slot {
                gaps.push((next, lane));
                next += rows;
            }
        }
        // A position that belongs to no row, as under a null, may be anything.
        move |stored| {
            let after = gaps.partition_point(|&(first, _)| first <= stored as u64);
            let (first, lane) = gaps[..after].last().copied().unwrap_or_default();
            Position::new(lane, stored as u64 - first).map_or(0, Position::number)
        }
    }

    /// The rows of each lane, to which those that are read must still be added.
    pub(super) fn sizes(&self) -> Arc<[AtomicU64]> {
        let size = |slot: &Slot| if let Slot::Gap(rows) = slot { *rows } else { 0 };
        self.0.iter().map(size).map(AtomicU64::new).collect()
    }
}

/// Turns a position of this run into one to store, given the rows of each lane.
pub(super) fn storing(sizes: &[u64]) -> impl Fn(i64) -> i64 + use<> {
    let firsts = sizes.iter().scan(0, |next, rows| Some(std::mem::replace(next, *next + rows)));
    let firsts: Vec<u64> = firsts.collect();
    move |position| {
        let (lane, row) = Position::from_number(position).parts();
        (firsts.get(lane).unwrap_or(&0) + row) as i64
    }
}
