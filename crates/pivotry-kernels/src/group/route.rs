//! Deals the rows of a batch to partitions by the hash of their keys.

use arrow::array::{RecordBatch, UInt32Array};
use arrow::compute::take_arrays;
use pivotry_base::Result;
use pivotry_base::coded::coded_batch;

use super::table::Table;
use crate::aggregate::{Position, Positions};
use crate::buckets::sort_by_bucket;

/// A batch whose rows are sorted by partition, on its way to [`Grouping::deliver`](super::Grouping::deliver).
pub struct Routed {
    batch: RecordBatch,
    positions: Vec<i64>,
    /// Where each partition's rows start, and where the last one's end.
    starts: Vec<u32>,
}

impl Routed {
    pub(super) fn new(
        batch: &RecordBatch,
        position: Position,
        hashes: &[u64],
        partitions: usize,
    ) -> Result<Self> {
        let targets: Vec<u32> = hashes.iter().map(|&hash| partition_of(hash, partitions)).collect();
        let (starts, rows) = sort_by_bucket(&targets, partitions);
        let positions = rows.iter().map(|&row| position.0 + i64::from(row)).collect();
        let columns = take_arrays(batch.columns(), &UInt32Array::from(rows), None)?;
        Ok(Self {
            batch: coded_batch(batch.schema_ref(), columns, hashes.len())?,
            positions,
            starts,
        })
    }

    /// The rows.
    pub fn batch(&self) -> &RecordBatch {
        &self.batch
    }

    pub(super) fn deliver(&self, partition: usize, table: &mut Table) -> Result<()> {
        let rows = self.starts[partition] as usize..self.starts[partition + 1] as usize;
        if !rows.is_empty() {
            let batch = self.batch.slice(rows.start, rows.len());
            table.update(&batch, Positions::Each(&self.positions[rows]))?;
        }
        Ok(())
    }
}

pub(super) fn partition_of(hash: u64, partitions: usize) -> u32 {
    (((hash >> 32) * partitions as u64) >> 32) as u32
}
