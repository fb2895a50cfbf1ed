//! A grouping that is finished one partition at a time, so that only one needs to be in memory.
//!
//! A [`Part`] takes all the rows and states of one partition. The result's columns are not known until
//! the last part is done, so each gives its rows in a *long* form, in which a sparse pivot stays sparse:
//!
//! | Columns | Hold |
//! |---|---|
//! | The first | The position of the group's first row, which ascends |
//! | One for each [strip](super::heading::Heading) | Its values; for a measure of a pivot or spread, a list of those of the reached cells |
//! | The last, for a pivot or spread | A list of the shared ids of those cells' columns |
//!
//! A [`Widener`] then turns long rows of any parts into batches of the result.

use std::ops::Range;
use std::sync::{Arc, Mutex};

use arrow::array::{ArrayRef, Int64Array, RecordBatch, UInt32Array};
use arrow::datatypes::SchemaRef;
use pivotry_base::coded::unwrapped;
use pivotry_base::{Error, Result, lock};

use super::columns::SeenColumns;
use super::merge::Share;
use super::outline::{Outline, strips};
use super::setup::{Setup, describe};
use super::table::Table;
use super::totals::Totals;
use super::{Across, Load, Router, Widener, state};
use crate::aggregate::lists::{lists, offsets};
use crate::categories::Categories;

/// The groups of one partition.
pub struct Part(Table);

/// What the parts of a grouping have in common. Any number of threads may finish parts at once.
pub struct Parts {
    setup: Arc<Setup>,
    common: Mutex<Common>,
}

struct Common {
    columns: SeenColumns,
    /// Whether any row has reached each column, by its shared id.
    reached: Vec<bool>,
    totals: Totals,
    other_rows: u64,
    /// The error of the earliest row that has one, with its position.
    fault: Option<(i64, Error)>,
}

impl Part {
    /// Adds a batch. Rows must come in input order.
    pub fn add(&mut self, load: Load, batch: &RecordBatch) -> Result<()> {
        load.add(batch, &mut self.0)
    }

    /// Roughly the memory that it holds.
    pub fn bytes(&self) -> usize {
        self.0.bytes()
    }

    /// A router that splits its groups, whichever routers have brought them together.
    pub fn router(&self) -> Result<Router> {
        Router::splitting(&self.0.setup)
    }

    /// If it has a single group, and so cannot be split, that group's keys for a message.
    pub fn only_group(&self) -> Option<String> {
        let keys = (self.0.groups() == 1).then(|| self.0.row_keys(&[0]))?;
        Some(describe(&self.0.setup.spec.by, &keys.ok()?, 0))
    }
}

impl Parts {
    pub(super) fn new(setup: &Arc<Setup>, other_rows: u64) -> Result<Self> {
        let (columns, totals) = (SeenColumns::new(setup)?, Totals::new(setup, 0)?);
        let common = Common { columns, reached: Vec::new(), totals, other_rows, fault: None };
        Ok(Self { setup: Arc::clone(setup), common: Mutex::new(common) })
    }

    /// A part with no groups yet.
    pub fn part(&self) -> Result<Part> {
        Table::new(&self.setup).map(Part)
    }

    /// Hands a part's [exported](super::Grouped::export) states to `keep`.
    pub fn export(
        &self,
        Part(table): Part,
        mut keep: impl FnMut(RecordBatch) -> Result<()>,
    ) -> Result<()> {
        lock(&self.common).other_rows += table.other_rows;
        let rows: Vec<u32> = (0..table.first.len() as u32).collect();
        rows.chunks(table.rows_per_batch()).try_for_each(|rows| keep(state::export(&table, rows)?))
    }

    /// Hands a part's long rows to `keep`. If a value cannot be given, closing says why.
    pub fn finish(
        &self,
        Part(table): Part,
        mut keep: impl FnMut(RecordBatch) -> Result<()>,
    ) -> Result<()> {
        let shared = lock(&self.common).columns.add(&table)?;
        let Share { table, rows } = Share::new(table, []);
        let mut reached = vec![false; shared.len()];
        for rows in rows.chunks(table.rows_per_batch()) {
            match long_rows(&table, rows, &shared, &mut reached) {
                Ok(batch) => keep(batch)?,
                Err(error) => {
                    let each = rows.iter().find_map(|&row| {
                        let error = long_rows(&table, &[row], &shared, &mut reached).err()?;
                        Some((table.first[row as usize], error))
                    });
                    let (fault, earliest) = (each.ok_or(error)?, &mut lock(&self.common).fault);
                    *earliest =
                        earliest.take().into_iter().chain([fault]).min_by_key(|fault| fault.0);
                    return Ok(());
                }
            }
        }
        let has_totals = self.setup.has_total_row() || self.setup.needs_wholes();
        let totals = has_totals.then(|| Totals::of_columns(&table, &rows, &shared));
        let common = &mut *lock(&self.common);
        common.other_rows += table.other_rows;
        for (&id, _) in shared.iter().zip(reached).filter(|&(_, is_reached)| is_reached) {
            common.reached.resize(common.reached.len().max(id as usize + 1), false);
            common.reached[id as usize] = true;
        }
        totals.map_or(Ok(()), |totals| common.totals.absorb(&totals?))
    }

    /// The memory that the row of totals holds so far.
    pub fn total_bytes(&self) -> usize {
        lock(&self.common).totals.bytes()
    }

    /// The number of input rows that reached no cell, as their `on` value is not among the `values`.
    pub fn other_rows(&self) -> u64 {
        lock(&self.common).other_rows
    }

    pub(super) fn close(self, categories: Vec<Option<Categories>>) -> Result<Widener> {
        let Common { columns, reached, mut totals, fault, .. } =
            self.common.into_inner().unwrap_or_else(std::sync::PoisonError::into_inner);
        let outline = Outline::new(&self.setup, &columns, categories, &mut totals)?;
        if let Some((_, error)) = fault {
            return Err(error);
        }
        let total_row =
            self.setup.has_total_row().then(|| outline.total_row(totals)).transpose()?;
        Ok(Widener::new(outline, reached, total_row))
    }
}

pub(super) fn long_schema(setup: &Arc<Setup>) -> Result<SchemaRef> {
    Ok(long_rows(&Table::new(setup)?, &[], &[], &mut [])?.schema())
}

/// The strips that hold a value for each cell rather than for each row.
pub(super) fn cell_strips(setup: &Setup) -> Range<usize> {
    match setup.spec.across {
        Across::Nothing => 0..0,
        _ => setup.spec.by.len()..setup.spec.by.len() + setup.per_cell.len(),
    }
}

/// Also marks the table's columns that these rows reach.
fn long_rows(
    table: &Table,
    rows: &[u32],
    shared: &[u32],
    reached: &mut [bool],
) -> Result<RecordBatch> {
    let setup = &table.setup;
    let first = Int64Array::from_iter_values(rows.iter().map(|&row| table.first[row as usize]));
    let mut columns: Vec<ArrayRef> = vec![Arc::new(first)];
    if matches!(setup.spec.across, Across::Nothing) {
        columns.extend(strips(table, rows, rows, |row| (row, String::new()))?);
    } else {
        let shown = table.cells.occupied(rows).below(shared.len());
        let owner = |index: usize| {
            let values = table.column_keys(&shown.columns[index..=index]).unwrap_or_default();
            (shown.rows[index] as usize, describe(setup.on(), &values, 0))
        };
        let mut strips = strips(table, rows, &shown.cells, owner)?;
        let mut lengths = vec![0; rows.len()];
        shown.rows.iter().for_each(|&row| lengths[row as usize] += 1);
        shown.columns.iter().for_each(|&own| reached[own as usize] = true);
        let offsets = offsets(lengths.into_iter())?;
        for strip in &mut strips[cell_strips(setup)] {
            *strip = lists(offsets.clone(), unwrapped(strip)?, None)?;
        }
        let ids =
            UInt32Array::from_iter_values(shown.columns.iter().map(|&own| shared[own as usize]));
        columns.extend(strips.into_iter().chain([lists(offsets, Arc::new(ids), None)?]));
    }
    let named = columns
        .iter()
        .enumerate()
        .map(|(at, column)| Ok((at.to_string(), unwrapped(column)?, true)));
    Ok(RecordBatch::try_from_iter_with_nullable(named.collect::<Result<Vec<_>>>()?)?)
}
