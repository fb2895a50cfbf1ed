//! A finished grouping, from which any thread can build any batch of the result.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, Int64Array, RecordBatch, UInt32Array};
use arrow::compute::{concat, take};
use arrow::datatypes::SchemaRef;
use pivotry_base::Result;
use pivotry_base::coded::{coded_batch, plain, unwrapped, value_type};
use pivotry_base::spell::spell;

use super::columns::Columns;
use super::heading::Heading;
use super::merge::Share;
use super::setup::{Setup, describe};
use super::{Across, state, totals};
use crate::categories::Categories;

/// However wide the result, a batch has this many rows, so that its columns are worth their overhead.
const LEAST_BATCH_ROWS: usize = 256;

/// The result of a [`Grouping`](super::Grouping). It holds states, not values: a sparse pivot is never
/// dense in memory beyond the batches that are being built.
pub struct Grouped {
    setup: Arc<Setup>,
    shares: Vec<Share>,
    columns: Columns,
    heading: Heading,
    /// For each key, if it is an ordered dictionary.
    categories: Vec<Option<Categories>>,
    /// Batch `i` has the groups whose first positions lie in `cuts[i]..cuts[i + 1]`.
    cuts: Vec<i64>,
    other_rows: u64,
}

/// Some rows of one share.
struct Run<'a> {
    share: usize,
    rows: &'a [u32],
}

impl Grouped {
    pub(super) fn new(
        setup: Arc<Setup>,
        shares: Vec<Share>,
        columns: Columns,
        categories: Vec<Option<Categories>>,
        other_rows: u64,
    ) -> Result<Self> {
        let heading = Heading::new(&setup, &columns.values, columns.len)?;
        let thresholds = &setup.thresholds;
        let rows = thresholds.result_cells / heading.sources.len().max(1);
        let cuts = cuts(&shares, rows.max(LEAST_BATCH_ROWS).min(thresholds.batch_rows));
        Ok(Self { setup, shares, columns, heading, categories, cuts, other_rows })
    }

    /// The result's logical schema.
    pub fn schema(&self) -> SchemaRef {
        Arc::clone(&self.heading.schema)
    }

    /// The number of batches, not counting the [row of totals](Self::total_row).
    pub fn batches(&self) -> usize {
        self.cuts.len() - 1
    }

    /// One batch of the result. Its keys may be coded.
    pub fn batch(&self, index: usize) -> Result<RecordBatch> {
        let runs = self.runs(index);
        let order = self.order(&runs);
        let strips = runs.iter().map(|run| self.strips(run)).collect::<Result<Vec<_>>>();
        let mut strips =
            strips.map_err(|error| self.first_fault(&runs, &order).unwrap_or(error))?;
        let strips =
            if runs.len() == 1 { strips.remove(0) } else { weave(&strips, &runs, &order)? };
        self.assemble(strips, order.len())
    }

    /// A pivot's row of totals, which belongs after all the batches.
    pub fn total_row(&self) -> Result<Option<RecordBatch>> {
        if !self.has_total_row() {
            return Ok(None);
        }
        self.assemble(totals::row(&self.setup, &self.shares, &self.columns)?, 1).map(Some)
    }

    /// The states behind one batch, for [`Grouping::import`](super::Grouping::import): one row for each
    /// reached cell, with the keys' values.
    pub fn export(&self, index: usize) -> Result<Vec<RecordBatch>> {
        self.runs(index)
            .iter()
            .map(|run| state::export(&self.shares[run.share].table, run.rows))
            .collect()
    }

    /// The number of input rows that reached no cell, as their `on` value is not among the `values`.
    pub fn other_rows(&self) -> u64 {
        self.other_rows
    }

    /// Whether any input row had the value with this index among the pivot's `values`.
    pub fn has_rows_for(&self, value: usize) -> bool {
        self.shares.iter().zip(&self.columns.ids).any(|(Share { table, rows }, ids)| {
            table
                .cells
                .grid(rows, &ids[value..=value])
                .into_iter()
                .any(|cell| table.cells.is_reached(cell))
        })
    }

    fn has_total_row(&self) -> bool {
        self.setup.spec.pivot().is_some_and(|pivot| pivot.total_row)
    }

    fn runs(&self, index: usize) -> Vec<Run<'_>> {
        let positions = self.cuts[index]..self.cuts[index + 1];
        let runs = self
            .shares
            .iter()
            .enumerate()
            .map(|(share, rows)| Run { share, rows: rows.between(positions.clone()) });
        runs.filter(|run| !run.rows.is_empty()).collect()
    }

    /// The run and the index in it of each row of a batch.
    fn order(&self, runs: &[Run]) -> Vec<(u32, u32)> {
        let mut rows = Vec::with_capacity(runs.iter().map(|run| run.rows.len()).sum());
        for (run, number) in runs.iter().zip(0..) {
            let first = &self.shares[run.share].table.first;
            rows.extend(
                run.rows
                    .iter()
                    .zip(0..)
                    .map(|(&row, index)| (first[row as usize], (number, index))),
            );
        }
        rows.sort_by_key(|&(first, _)| first);
        rows.into_iter().map(|(_, place)| place).collect()
    }

    /// The error of the first row that has one, so that the message does not depend on the threads.
    #[cold]
    fn first_fault(&self, runs: &[Run], order: &[(u32, u32)]) -> Option<pivotry_base::Error> {
        order.iter().find_map(|&(run, index)| {
            let (run, index) = (&runs[run as usize], index as usize);
            self.strips(&Run { share: run.share, rows: &run.rows[index..=index] }).err()
        })
    }

    fn strips(&self, &Run { share, rows }: &Run) -> Result<Vec<ArrayRef>> {
        let (setup, table) = (&self.setup, &self.shares[share].table);
        let keys = table.row_keys(rows)?;
        let describe_row = |row| describe(&setup.spec.by, &keys, row);
        let describe_cell = |index| {
            let parts = [
                describe_row(index % rows.len()),
                describe(setup.on(), &self.columns.values, index / rows.len()),
            ];
            parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(", ")
        };
        let cells = table.cells.grid(rows, &self.columns.ids[share]);
        let is_reached = |index: usize| table.cells.is_reached(cells[index]);
        let mut strips = keys.clone();
        strips.extend(setup.per_cell.finish(
            &table.cell_states,
            &cells,
            is_reached,
            describe_cell,
        )?);
        if setup.spec.pivot().is_some_and(|pivot| pivot.total_column) {
            strips.extend(totals::of_rows(table, rows, &keys)?);
        }
        strips.extend(setup.per_row.finish(&table.row_states, rows, |_| true, describe_row)?);
        if let (Across::Rows(spread), Some(numbering)) = (&setup.spec.across, table.numbering())
            && spread.position.is_some()
        {
            let numbers = rows.iter().map(|&row| i64::from(numbering.rows()[row as usize].1));
            strips.push(Arc::new(Int64Array::from_iter_values(numbers)));
        }
        Ok(strips)
    }

    fn assemble(&self, mut strips: Vec<ArrayRef>, rows: usize) -> Result<RecordBatch> {
        if self.has_total_row() {
            strips[0] = Arc::new(spell(&strips[0])?);
        }
        let schema = &self.heading.schema;
        for ((key, field), categories) in
            strips.iter_mut().zip(schema.fields()).zip(&self.categories)
        {
            if value_type(field.data_type()) != field.data_type() {
                *key = match categories {
                    Some(categories) => categories.column(key)?,
                    None => plain(&unwrapped(key)?, field.data_type())?,
                };
            }
        }
        let columns = self
            .heading
            .sources
            .iter()
            .map(|&(strip, place)| strips[strip].slice(place * rows, rows));
        coded_batch(schema, columns.collect(), rows)
    }
}

/// Joins the strips of several runs, with their rows in the given order.
fn weave(strips: &[Vec<ArrayRef>], runs: &[Run], order: &[(u32, u32)]) -> Result<Vec<ArrayRef>> {
    let mut indices = UInt32Array::from_iter_values([]);
    let woven = (0..strips[0].len()).map(|strip| {
        let parts =
            strips.iter().map(|strips| unwrapped(&strips[strip])).collect::<Result<Vec<_>>>()?;
        let joined = concat(&parts.iter().map(AsRef::as_ref).collect::<Vec<_>>())?;
        if indices.len() != joined.len() {
            indices = weaving(runs, order, joined.len() / order.len());
        }
        Ok(take(&joined, &indices, None)?)
    });
    woven.collect()
}

/// Where each value of a woven strip of `width` columns stands among the runs' strips, end to end.
fn weaving(runs: &[Run], order: &[(u32, u32)], width: usize) -> UInt32Array {
    let lengths: Vec<u32> = runs.iter().map(|run| run.rows.len() as u32).collect();
    let starts: Vec<u32> =
        (0..runs.len()).map(|run| lengths[..run].iter().sum::<u32>() * width as u32).collect();
    let (mut places, steps): (Vec<u32>, Vec<u32>) = order
        .iter()
        .map(|&(run, index)| (starts[run as usize] + index, lengths[run as usize]))
        .unzip();
    let mut indices = Vec::with_capacity(width * order.len());
    for _ in 0..width {
        indices.extend_from_slice(&places);
        places.iter_mut().zip(&steps).for_each(|(place, step)| *place += step);
    }
    indices.into()
}

/// Positions that cut the groups into batches of about so many rows. They come from a sample of each
/// share, so no thread ever sorts all the groups.
fn cuts(shares: &[Share], rows: usize) -> Vec<i64> {
    let step = (rows / (2 * shares.len()).max(1)).max(1);
    let samples = shares.iter().flat_map(|share| {
        share.rows.iter().step_by(step).map(|&row| share.table.first[row as usize])
    });
    let mut samples: Vec<i64> = samples.collect();
    samples.sort_unstable();
    let mut cuts: Vec<i64> = samples.into_iter().step_by(rows / step).collect();
    cuts.dedup();
    cuts.push(i64::MAX);
    cuts
}
