//! What is known of a grouping's result beside its rows, and how strips become its batches.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, Int64Array, RecordBatch};
use arrow::datatypes::SchemaRef;
use pivotry_base::Result;
use pivotry_base::coded::{coded_batch, plain, unwrapped, value_type};
use pivotry_base::spell::spell;

use super::Across;
use super::columns::{Columns, SeenColumns};
use super::heading::Heading;
use super::measures::Chosen;
use super::setup::{Setup, describe};
use super::shares::Wholes;
use super::table::Table;
use super::totals::{self, Totals};
use crate::aggregate::Whole;
use crate::categories::Categories;

/// However wide the result, a batch has this many rows, so that its columns are worth their overhead.
const LEAST_BATCH_ROWS: usize = 256;

pub(super) struct Outline {
    pub(super) setup: Arc<Setup>,
    pub(super) columns: Columns,
    heading: Heading,
    /// If any measure has shares.
    wholes: Option<Wholes>,
    /// For each `by` key, if it is an ordered dictionary.
    categories: Vec<Option<Categories>>,
}

impl Outline {
    /// Takes the categories of each `by` and then each `on` key, and the totals of the columns where
    /// they are [needed](Setup::needs_wholes).
    pub(super) fn new(
        setup: &Arc<Setup>,
        seen: &SeenColumns,
        mut categories: Vec<Option<Categories>>,
        totals: &mut Totals,
    ) -> Result<Self> {
        let mut columns = seen.close(&categories.split_off(setup.spec.by.len()))?;
        totals.grow(columns.seen);
        if let Some(pivot) = setup.spec.pivot().filter(|pivot| !pivot.order.is_empty()) {
            columns.rank(pivot, &totals.of_each(setup, Chosen::Order, &columns)?)?;
        }
        let wholes =
            setup.has_shares().then(|| Wholes::new(setup, totals, &columns)).transpose()?;
        let heading = Heading::new(setup, &columns.values, columns.order.len())?;
        Ok(Self { setup: Arc::clone(setup), columns, heading, wholes, categories })
    }

    pub(super) fn schema(&self) -> SchemaRef {
        Arc::clone(&self.heading.schema)
    }

    pub(super) fn batch_rows(&self) -> usize {
        let thresholds = &self.setup.thresholds;
        let rows = thresholds.result_cells / self.heading.sources.len().max(1);
        rows.max(LEAST_BATCH_ROWS).min(thresholds.batch_rows)
    }

    pub(super) fn total_row(&self, mut totals: Totals) -> Result<RecordBatch> {
        totals.grow(self.columns.seen);
        let mut strips = totals.row(&self.setup, &self.columns)?;
        if let Some(wholes) = self.wholes.as_ref().filter(|_| self.setup.has_share_of(Whole::Row)) {
            strips.extend_from_slice(&wholes.of_all);
        }
        self.assemble(strips, 1)
    }

    /// The batch that [strips](Heading) of so many rows hold.
    pub(super) fn assemble(&self, mut strips: Vec<ArrayRef>, rows: usize) -> Result<RecordBatch> {
        if let Some(wholes) = &self.wholes {
            wholes.divide(&self.setup, &mut strips, rows)?;
        }
        if self.setup.has_total_row() {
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

/// The strips of some rows of a table, with these cells in those of the measures. `owner` takes an index
/// into `cells`, and gives the index of its row and a description of its column.
pub(super) fn strips(
    table: &Table,
    rows: &[u32],
    cells: &[u32],
    owner: impl Fn(usize) -> (usize, String),
) -> Result<Vec<ArrayRef>> {
    let (setup, keys) = (&table.setup, table.row_keys(rows)?);
    let describe_row = |row| describe(&setup.spec.by, &keys, row);
    let describe_cell = |index| {
        let (row, column) = owner(index);
        let parts = [describe_row(row), column];
        parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(", ")
    };
    let is_reached = |index: usize| table.cells.is_reached(cells[index]);
    let mut strips = keys.clone();
    strips.extend(setup.per_cell.finish(&table.cell_states, cells, is_reached, describe_cell)?);
    if setup.has_total_column() {
        strips.extend(totals::of_rows(table, Chosen::Shown, rows, &keys)?);
    }
    if setup.has_share_of(Whole::Row) {
        strips.extend(totals::of_rows(table, Chosen::Shares, rows, &keys)?);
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
