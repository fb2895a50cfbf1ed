//! A finished grouping, from which any thread can build any batch of the result.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, RecordBatch, UInt32Array, UInt64Array};
use arrow::compute::{concat, take};
use arrow::datatypes::SchemaRef;
use pivotry_base::Result;
use pivotry_base::coded::unwrapped;
use rayon::prelude::*;

use super::columns::SeenColumns;
use super::merge::Share;
use super::outline::{Outline, strips};
use super::setup::{Setup, describe};
use super::state;
use super::totals::Totals;
use crate::buckets::order_of;
use crate::categories::Categories;

/// A result is sparse if it has more than this many cells for each one that has a state.
const SPARSE: usize = 4;

/// The result of a [`Grouping`](super::Grouping). It holds states, not values: a sparse pivot is never
/// dense in memory beyond the batches that are being built.
pub struct Grouped {
    outline: Outline,
    shares: Vec<Share>,
    /// For each share, the shared id of each of its columns, and its own id for each of the result's.
    shared_ids: Vec<Vec<u32>>,
    own_ids: Vec<Vec<u32>>,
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
        setup: &Arc<Setup>,
        shares: Vec<Share>,
        categories: Vec<Option<Categories>>,
        other_rows: u64,
    ) -> Result<Self> {
        let mut seen = SeenColumns::new(setup)?;
        let shared_ids =
            shares.iter().map(|share| seen.add(&share.table)).collect::<Result<Vec<_>>>()?;
        let mut totals = match setup.needs_wholes() {
            true => column_totals(setup, &shares, &shared_ids)?,
            false => Totals::new(setup, 0)?,
        };
        let outline = Outline::new(setup, &seen, categories, &mut totals)?;
        let own_ids = shared_ids.iter().map(|shared| outline.columns.own_ids(shared)).collect();
        let fitting = shares.iter().map(|share| share.table.rows_that_fit());
        let cuts = cuts(&shares, fitting.fold(outline.batch_rows(), usize::min));
        Ok(Self { outline, shares, shared_ids, own_ids, cuts, other_rows })
    }

    /// The result's logical schema.
    pub fn schema(&self) -> SchemaRef {
        self.outline.schema()
    }

    /// The number of batches, not counting the [row of totals](Self::total_row).
    pub fn batches(&self) -> usize {
        self.cuts.len() - 1
    }

    /// One batch of the result. Its keys may be coded.
    pub fn batch(&self, index: usize) -> Result<RecordBatch> {
        let runs = self.runs(index);
        self.build(&runs, &self.order(&runs))
    }

    /// Whether so few cells were reached that the result is far larger than its states.
    pub fn is_sparse(&self) -> bool {
        let count = |of: fn(&Share) -> usize| self.shares.iter().map(of).sum::<usize>();
        let cells = count(|share| share.rows.len()) * self.outline.columns.order.len();
        cells > SPARSE * count(|share| share.table.cells.len())
    }

    /// A number for each row of a batch, by which [`rows`](Self::rows) finds it again.
    pub fn handles(&self, index: usize) -> UInt64Array {
        let runs = self.runs(index);
        let handle = |(run, index): (u32, u32)| {
            let Run { share, rows } = runs[run as usize];
            (share as u64) << u32::BITS | u64::from(rows[index as usize])
        };
        UInt64Array::from_iter_values(self.order(&runs).into_iter().map(handle))
    }

    /// The rows that a batch should have.
    pub fn batch_rows(&self) -> usize {
        self.outline.batch_rows()
    }

    /// The rows of the result with these [handles](Self::handles), of which there must be at least one.
    pub fn rows(&self, handles: &[u64]) -> Result<RecordBatch> {
        let mut rows = vec![Vec::new(); self.shares.len()];
        let order = handles.iter().map(|&handle| {
            let share = (handle >> u32::BITS) as u32;
            rows[share as usize].push(handle as u32);
            (share, rows[share as usize].len() as u32 - 1)
        });
        let order: Vec<_> = order.collect();
        let runs = rows.iter().enumerate().map(|(share, rows)| Run { share, rows });
        self.build(&runs.collect::<Vec<_>>(), &order)
    }

    /// The rows of some runs, given the run and the index in it of each.
    fn build(&self, runs: &[Run], order: &[(u32, u32)]) -> Result<RecordBatch> {
        let strips = runs.iter().map(|run| self.strips(run)).collect::<Result<Vec<_>>>();
        let mut strips = strips.map_err(|error| self.first_fault(runs, order).unwrap_or(error))?;
        let strips = if runs.len() == 1 { strips.remove(0) } else { weave(&strips, runs, order)? };
        self.outline.assemble(strips, order.len())
    }

    /// A pivot's row of totals, which belongs after all the batches.
    pub fn total_row(&self) -> Result<Option<RecordBatch>> {
        if !self.outline.setup.has_total_row() {
            return Ok(None);
        }
        let totals = column_totals(&self.outline.setup, &self.shares, &self.shared_ids)?;
        self.outline.total_row(totals).map(Some)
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
        self.shares.iter().zip(&self.own_ids).any(|(Share { table, rows }, ids)| {
            table
                .cells
                .grid(rows, &ids[value..=value])
                .into_iter()
                .any(|cell| table.cells.is_reached(cell))
        })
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
        let (mut firsts, mut places) = (Vec::new(), Vec::new());
        for (run, number) in runs.iter().zip(0..) {
            let first = &self.shares[run.share].table.first;
            firsts.extend(
                run.rows.iter().filter(|_| runs.len() > 1).map(|&row| first[row as usize] as u64),
            );
            places.extend((0..run.rows.len() as u32).map(|index| (number, index)));
        }
        if runs.len() == 1 {
            return places;
        }
        order_of(&firsts).into_iter().map(|index| places[index as usize]).collect()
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
        let (Outline { setup, columns, .. }, table) = (&self.outline, &self.shares[share].table);
        strips(table, rows, &table.cells.grid(rows, &self.own_ids[share]), |index| {
            (index % rows.len(), describe(setup.on(), &columns.values, index / rows.len()))
        })
    }
}

fn column_totals(setup: &Setup, shares: &[Share], shared_ids: &[Vec<u32>]) -> Result<Totals> {
    let each = shares.par_iter().zip(shared_ids);
    let each = each.map(|(share, ids)| Totals::of_columns(&share.table, &share.rows, ids));
    let mut totals = Totals::new(setup, 0)?;
    each.collect::<Result<Vec<_>>>()?.iter().try_for_each(|share| totals.absorb(share))?;
    Ok(totals)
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
