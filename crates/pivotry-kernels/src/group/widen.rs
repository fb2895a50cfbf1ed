//! Turns the [long rows](super::parts) of a grouping's parts into batches of its result.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, RecordBatch, UInt32Array};
use arrow::buffer::OffsetBuffer;
use arrow::compute::{concat, take};
use arrow::datatypes::{Int64Type, SchemaRef, UInt32Type};
use pivotry_base::coded::join;
use pivotry_base::{Batches, Result};

use super::outline::Outline;
use super::parts::cell_strips;
use crate::aggregate::lists::{items, offsets};
use crate::buckets::order_of;
use crate::coder::NO_ID;

/// Turns the long rows of finished [`Parts`](super::Parts) into the result.
#[derive(Clone)]
pub struct Widener(Arc<Closed>);

struct Closed {
    outline: Outline,
    /// The place in the result of each shared id.
    places: Vec<u32>,
    reached: Vec<bool>,
    total_row: Option<RecordBatch>,
}

/// Long rows, end to end.
struct Joined {
    /// In those that have a value for each cell, the value of an empty cell follows the others.
    strips: Vec<ArrayRef>,
    /// Where each row's cells start, and the shared id of each cell's column.
    cells: Option<(OffsetBuffer<i32>, UInt32Array)>,
}

impl Widener {
    pub(super) fn new(
        outline: Outline,
        reached: Vec<bool>,
        total_row: Option<RecordBatch>,
    ) -> Self {
        Self(Arc::new(Closed { places: outline.columns.places(), outline, reached, total_row }))
    }

    /// The result's logical schema.
    pub fn schema(&self) -> SchemaRef {
        self.0.outline.schema()
    }

    /// A pivot's row of totals, which belongs after all the batches.
    pub fn total_row(&self) -> Option<RecordBatch> {
        self.0.total_row.clone()
    }

    /// Whether any input row had the value with this index among the pivot's `values`.
    pub fn has_rows_for(&self, value: usize) -> bool {
        self.0.reached.get(self.0.outline.columns.order[value] as usize) == Some(&true)
    }

    /// The result's rows for some long rows, in the order of their positions. There must be at least one.
    pub fn widen(&self, long: &[RecordBatch]) -> Result<Batches> {
        let firsts =
            long.iter().flat_map(|batch| batch.column(0).as_primitive::<Int64Type>().values());
        let order =
            UInt32Array::from(order_of(&firsts.map(|&first| first as u64).collect::<Vec<_>>()));
        let (closed, joined, step) =
            (Arc::clone(&self.0), self.0.join(long)?, self.0.outline.batch_rows());
        Ok(Box::new((0..order.len()).step_by(step).map(move |start| {
            closed.batch(&joined, &order.slice(start, step.min(order.len() - start)))
        })))
    }
}

impl Closed {
    fn join(&self, long: &[RecordBatch]) -> Result<Joined> {
        let (setup, listed) = (&self.outline.setup, cell_strips(&self.outline.setup));
        let column = |at: usize| long.iter().map(move |batch| batch.column(at));
        let joined = |parts: Vec<ArrayRef>| {
            join(&parts.iter().map(AsRef::as_ref).collect::<Vec<_>>(), concat)
        };
        let (mut count, mut cells, mut empty) = (long[0].num_columns() - 1, None, Vec::new());
        if !listed.is_empty() {
            let lengths =
                column(count).flat_map(|lists| lists.as_list::<i32>().offsets().lengths());
            let (offsets, ids) = (offsets(lengths)?, joined(column(count).map(items).collect())?);
            if ids.len() < (offsets.len() - 1) * self.places.len() {
                empty = setup.per_cell.empty_cell(&setup.thresholds)?;
            }
            (count, cells) = (count - 1, Some((offsets, ids.as_primitive::<UInt32Type>().clone())));
        }
        let strips = (0..count).map(|strip| match listed.contains(&strip) {
            true => {
                let empty = empty.get(strip - listed.start).cloned();
                joined(column(1 + strip).map(items).chain(empty).collect())
            }
            false => joined(column(1 + strip).cloned().collect()),
        });
        Ok(Joined { strips: strips.collect::<Result<_>>()?, cells })
    }

    fn batch(&self, joined: &Joined, rows: &UInt32Array) -> Result<RecordBatch> {
        let grid = joined.cells.as_ref().map(|(offsets, ids)| {
            let mut grid = vec![ids.len() as u32; rows.len() * self.outline.columns.order.len()];
            for (index, &row) in rows.values().iter().enumerate() {
                for cell in offsets[row as usize]..offsets[row as usize + 1] {
                    let place = self.places[ids.value(cell as usize) as usize];
                    if place != NO_ID {
                        grid[place as usize * rows.len() + index] = cell as u32;
                    }
                }
            }
            UInt32Array::from(grid)
        });
        let listed = cell_strips(&self.outline.setup);
        let strips = joined.strips.iter().enumerate().map(|(strip, values)| {
            Ok(take(
                values,
                grid.as_ref().filter(|_| listed.contains(&strip)).unwrap_or(rows),
                None,
            )?)
        });
        self.outline.assemble(strips.collect::<Result<_>>()?, rows.len())
    }
}
