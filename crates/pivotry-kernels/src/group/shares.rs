//! Shares of a row, a column or all. A column's whole is known only once every group is done, so a measure
//! with shares stays a struct of its calls' results until its batch is assembled.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, Float64Array};
use arrow::datatypes::{DataType, Float64Type};
use pivotry_base::Result;
use pivotry_base::coded::plain;

use super::columns::Columns;
use super::measures::{Checked, Chosen};
use super::setup::Setup;
use super::totals::Totals;
use crate::aggregate::Whole;

/// What shares are taken of, with one array for each measure that has any.
pub(super) struct Wholes {
    of_columns: Vec<ArrayRef>,
    /// One value each.
    pub(super) of_all: Vec<ArrayRef>,
}

impl Wholes {
    pub(super) fn new(setup: &Setup, totals: &Totals, columns: &Columns) -> Result<Self> {
        Ok(Self {
            of_columns: totals.of_each(setup, Chosen::Shares, columns)?,
            of_all: totals.of_all(setup, Chosen::Shares)?,
        })
    }

    /// Gives the measures in the [strips](super::heading::Heading) of so many rows their values, and
    /// takes away the last strips, which hold the wholes of rows.
    pub(super) fn divide(
        &self,
        setup: &Setup,
        strips: &mut Vec<ArrayRef>,
        rows: usize,
    ) -> Result<()> {
        let count = if setup.has_share_of(Whole::Row) { self.of_all.len() } else { 0 };
        let of_rows = strips.split_off(strips.len() - count);
        for (rank, (index, measure)) in setup.per_cell.with_shares().enumerate() {
            let all = &self.of_all[rank];
            let row = of_rows.get(rank).unwrap_or(all);
            let mut divide = |strip: usize, column| {
                divided(measure, &strips[strip], rows, [all, row, column])
                    .map(|shares| strips[strip] = shares)
            };
            let cells = setup.spec.by.len() + index;
            divide(cells, &self.of_columns[rank])?;
            if setup.has_total_column() {
                divide(cells + setup.per_cell.len(), all)?;
            }
        }
        Ok(())
    }
}

/// A measure's values for a strip whose columns have so many rows each.
fn divided(
    checked: &Checked,
    strip: &ArrayRef,
    rows: usize,
    [all, row, column]: [&ArrayRef; 3],
) -> Result<ArrayRef> {
    let (parts, calls) = (strip.as_struct(), &checked.measure.calls);
    let each = calls.iter().enumerate().map(|(index, call)| {
        let (wholes, place): (_, fn(usize, usize) -> usize) = match call.share_of {
            None => return Ok(Arc::clone(parts.column(index))),
            Some(Whole::All) => (all, |_, _| 0),
            Some(Whole::Row) => (row, |cell, rows| cell % rows),
            Some(Whole::Column) => (column, |cell, rows| cell / rows),
        };
        let [own, wholes] =
            [strip, wholes].map(|results| floats(results.as_struct().column(index)));
        let wholes: Vec<_> =
            wholes?.iter().map(|whole| whole.filter(|&whole| whole != 0.0)).collect();
        let share = |(cell, own): (usize, Option<f64>)| Some(own? / wholes[place(cell, rows)]?);
        Ok(Arc::new(own?.iter().enumerate().map(share).collect::<Float64Array>()) as ArrayRef)
    });
    let reached = || parts.column(calls.len()).as_boolean();
    checked.values(each.collect::<Result<_>>()?, parts.len(), reached)
}

fn floats(numbers: &ArrayRef) -> Result<Float64Array> {
    Ok(plain(numbers, &DataType::Float64)?.as_primitive::<Float64Type>().clone())
}
