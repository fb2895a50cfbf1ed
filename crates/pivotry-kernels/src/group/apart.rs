//! What groupings on different machines must agree on: where a key's states go, and a pivot's columns.

use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch, UInt32Array};
use arrow::compute::take_record_batch;
use arrow::datatypes::Schema;
use pivotry_base::Result;
use twox_hash::XxHash64;

use super::GroupBy;
use super::columns::SeenColumns;
use super::route::sort_by_partition;
use super::setup::Setup;
use crate::Thresholds;
use crate::shape::{AnyShape, Purpose, Shape, for_each_valid};

impl GroupBy {
    /// Deals [exported](super::Grouped::export) states to so many parts by their `by` keys, and gives
    /// the number and the states of each part that has any. Unlike a [`Router`](super::Router), this
    /// does the same in every process of one release. With no `by`, all go to part 0.
    pub fn deal(&self, states: &RecordBatch, parts: usize) -> Result<Vec<(usize, RecordBatch)>> {
        let mut hashes = vec![0; states.num_rows()];
        for key in &states.columns()[..self.by.len()] {
            let mut mix = |row: usize, bytes: &[u8]| {
                hashes[row] = XxHash64::oneshot(hashes[row], bytes);
            };
            match AnyShape::of(key.data_type(), Purpose::Key)? {
                AnyShape::Words(shape) => shape.read(key, |words, nulls| {
                    for_each_valid(words.len(), nulls, |row| mix(row, &words[row].to_le_bytes()));
                }),
                AnyShape::Bytes(shape) => shape.read(key, |keys, nulls| {
                    for_each_valid(keys.len(), nulls, |row| mix(row, keys[row]));
                }),
            }?;
        }
        let (starts, rows) = sort_by_partition(&hashes, parts);
        let sorted = take_record_batch(states, &UInt32Array::from(rows))?;
        let each = starts.windows(2).map(|ends| (ends[0] as usize, (ends[1] - ends[0]) as usize));
        let filled = each.enumerate().filter(|(_, (_, rows))| *rows > 0);
        Ok(filled.map(|(part, (start, rows))| (part, sorted.slice(start, rows))).collect())
    }
}

/// Gathers the distinct values of a pivot's `on`, so that groupings which each have some of the keys can
/// be given the same [`values`](super::Pivot::values).
pub struct OnValues {
    setup: Arc<Setup>,
    seen: SeenColumns,
}

impl OnValues {
    /// For a pivot, with no `values`, of rows with this logical schema.
    pub fn new(spec: &GroupBy, input: &Schema) -> Result<Self> {
        let setup = Arc::new(Setup::new(spec, input, &Thresholds::default())?);
        Ok(Self { seen: SeenColumns::new(&setup)?, setup })
    }

    /// Adds values, as one array for each `on`. It fails once they would make too many columns.
    pub fn add(&mut self, values: &[ArrayRef]) -> Result<()> {
        self.seen.add_values(values, values.first().map_or(0, |first| first.len())).map(drop)
    }

    /// Adds the values in exported states.
    pub fn add_states(&mut self, states: &RecordBatch) -> Result<()> {
        self.add(&states.columns()[self.setup.spec.by.len()..][..self.setup.on().len()])
    }

    /// One array for each `on`, in the order of the pivot's columns. An ordered dictionary's order is
    /// not known here.
    pub fn sorted(&self) -> Result<Vec<ArrayRef>> {
        let orders: Vec<_> = self.setup.on().iter().map(|_| None).collect();
        Ok(self.seen.close(&orders)?.values)
    }
}
