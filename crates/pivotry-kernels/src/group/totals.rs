//! A pivot's totals. They merge the cells' states, so the total of an average is a true average.

use std::sync::Arc;

use arrow::array::{ArrayRef, StringArray, new_null_array};
use pivotry_base::Result;
use pivotry_base::coded::value_type;
use rayon::prelude::*;

use super::columns::Columns;
use super::heading::TOTAL;
use super::measures::merge;
use super::merge::Share;
use super::setup::{Setup, describe};
use super::table::Table;
use crate::aggregate::State;

/// The states of some totals, and which of them any row has reached.
struct Totals {
    states: Vec<State>,
    reached: Vec<bool>,
}

impl Totals {
    fn new(setup: &Setup, len: usize) -> Result<Self> {
        let mut states = setup.per_cell.states(&setup.thresholds)?;
        states.iter_mut().for_each(|state| state.resize(len));
        Ok(Self { states, reached: vec![false; len] })
    }

    /// Adds each of the cells `from` to the total `to`, where it has one.
    fn add(
        &mut self,
        states: &[State],
        from: &[u32],
        to: impl Iterator<Item = Option<u32>>,
    ) -> Result<()> {
        let (to, from): (Vec<u32>, Vec<u32>) =
            to.zip(from).filter_map(|(to, &from)| Some((to?, from))).unzip();
        to.iter().for_each(|&total| self.reached[total as usize] = true);
        merge(&mut self.states, &to, states, &from)
    }

    /// Adds every total of `other` that was reached to the total that `target` names.
    fn add_totals(&mut self, other: &Self, target: impl Fn(u32) -> u32) -> Result<()> {
        let all = other.all();
        self.add(
            &other.states,
            &all,
            all.iter().map(|&total| other.reached[total as usize].then(|| target(total))),
        )
    }

    fn all(&self) -> Vec<u32> {
        (0..self.reached.len() as u32).collect()
    }

    fn finish(&self, setup: &Setup, describe: impl Fn(usize) -> String) -> Result<Vec<ArrayRef>> {
        let describe = |index| {
            let keys = describe(index);
            if keys.is_empty() { "the total".to_owned() } else { format!("the total of {keys}") }
        };
        setup.per_cell.finish(&self.states, &self.all(), |index| self.reached[index], describe)
    }
}

/// For each measure, the total of each of these rows, whose keys are `keys`.
pub(super) fn of_rows(table: &Table, rows: &[u32], keys: &[ArrayRef]) -> Result<Vec<ArrayRef>> {
    let setup = &table.setup;
    let shown = setup.fixed_columns().unwrap_or(usize::MAX);
    let occupied = table.cells.occupied(rows);
    let to = occupied
        .rows
        .iter()
        .zip(&occupied.columns)
        .map(|(&row, &column)| ((column as usize) < shown).then_some(row));
    let mut totals = Totals::new(setup, rows.len())?;
    totals.add(&table.cell_states, &occupied.cells, to)?;
    totals.finish(setup, |row| describe(&setup.spec.by, keys, row))
}

/// The [strips](super::heading::Heading) of the row of totals.
pub(super) fn row(setup: &Setup, shares: &[Share], columns: &Columns) -> Result<Vec<ArrayRef>> {
    let each = shares.par_iter().zip(&columns.ids).map(|(Share { table, rows }, ids)| {
        let mut place_of = vec![None; table.extent().columns];
        for (&id, place) in ids.iter().zip(0..) {
            place_of.get_mut(id as usize).into_iter().for_each(|own| *own = Some(place));
        }
        let mut totals = Totals::new(setup, columns.len)?;
        for rows in rows.chunks(table.rows_per_batch()) {
            let occupied = table.cells.occupied(rows);
            totals.add(
                &table.cell_states,
                &occupied.cells,
                occupied.columns.iter().map(|&id| place_of[id as usize]),
            )?;
        }
        Ok(totals)
    });
    let mut totals = Totals::new(setup, columns.len)?;
    for share in each.collect::<Result<Vec<_>>>()? {
        totals.add_totals(&share, |column| column)?;
    }

    let mut strips: Vec<ArrayRef> = vec![Arc::new(StringArray::from(vec![TOTAL]))];
    strips.extend(
        setup.spec.by[1..].iter().map(|key| new_null_array(value_type(key.expr.data_type()), 1)),
    );
    strips.extend(totals.finish(setup, |column| describe(setup.on(), &columns.values, column))?);
    if setup.spec.pivot().is_some_and(|pivot| pivot.total_column) {
        let mut corner = Totals::new(setup, 1)?;
        corner.add_totals(&totals, |_| 0)?;
        strips.extend(corner.finish(setup, |_| String::new())?);
    }
    Ok(strips)
}
