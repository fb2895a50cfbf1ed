//! A pivot's totals. They merge the cells' states, so the total of an average is a true average.

use std::sync::Arc;

use arrow::array::{ArrayRef, StringArray, new_null_array};
use pivotry_base::Result;
use pivotry_base::coded::value_type;

use super::columns::Columns;
use super::heading::TOTAL;
use super::measures::{Chosen, bytes_of, merge};
use super::setup::{Setup, describe};
use super::table::Table;
use crate::aggregate::State;

/// The states of some totals, and which of them any row has reached.
pub(super) struct Totals {
    states: Vec<State>,
    reached: Vec<bool>,
}

impl Totals {
    pub(super) fn new(setup: &Setup, len: usize) -> Result<Self> {
        let mut totals =
            Self { states: setup.per_cell.states(&setup.thresholds)?, reached: Vec::new() };
        totals.grow(len);
        Ok(totals)
    }

    /// The total of each column over some rows of a table, by the columns' `shared` ids.
    pub(super) fn of_columns(table: &Table, rows: &[u32], shared: &[u32]) -> Result<Self> {
        let mut totals =
            Self::new(&table.setup, shared.iter().max().map_or(0, |&id| id as usize + 1))?;
        for rows in rows.chunks(table.rows_per_batch()) {
            let occupied = table.cells.occupied(rows);
            let to = occupied.columns.iter().map(|&own| shared.get(own as usize).copied());
            totals.add(&table.cell_states, &occupied.cells, to)?;
        }
        Ok(totals)
    }

    pub(super) fn bytes(&self) -> usize {
        bytes_of(&self.states, self.reached.len())
    }

    /// Adds the totals of the same columns over other rows.
    pub(super) fn absorb(&mut self, other: &Self) -> Result<()> {
        self.grow(other.reached.len());
        self.add_totals(other, |column| column)
    }

    /// The [strips](super::heading::Heading) of the row that shows these totals of columns.
    pub(super) fn row(&self, setup: &Setup, columns: &Columns) -> Result<Vec<ArrayRef>> {
        let mut strips: Vec<ArrayRef> = vec![Arc::new(StringArray::from(vec![TOTAL]))];
        let other_keys = setup.spec.by[1..].iter();
        strips.extend(other_keys.map(|key| new_null_array(value_type(key.expr.data_type()), 1)));
        strips.extend(self.of_each(setup, Chosen::Shown, columns)?);
        if setup.has_total_column() {
            strips.extend(self.of_all(setup, Chosen::Shown)?);
        }
        Ok(strips)
    }

    /// For some measures, these totals of columns in the columns' order.
    pub(super) fn of_each(
        &self,
        setup: &Setup,
        chosen: Chosen,
        columns: &Columns,
    ) -> Result<Vec<ArrayRef>> {
        self.finish(setup, chosen, &columns.order, |place| {
            describe(setup.on(), &columns.values, place)
        })
    }

    /// For some measures, the total of all these totals.
    pub(super) fn of_all(&self, setup: &Setup, chosen: Chosen) -> Result<Vec<ArrayRef>> {
        let mut corner = Self::new(setup, 1)?;
        corner.add_totals(self, |_| 0)?;
        corner.finish(setup, chosen, &[0], |_| String::new())
    }

    pub(super) fn grow(&mut self, len: usize) {
        self.reached.resize(len.max(self.reached.len()), false);
        self.states.iter_mut().for_each(|state| state.resize(self.reached.len()));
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
        let to = all.iter().map(|&total| other.reached[total as usize].then(|| target(total)));
        self.add(&other.states, &all, to)
    }

    fn all(&self) -> Vec<u32> {
        (0..self.reached.len() as u32).collect()
    }

    fn finish(
        &self,
        setup: &Setup,
        chosen: Chosen,
        totals: &[u32],
        describe: impl Fn(usize) -> String,
    ) -> Result<Vec<ArrayRef>> {
        let describe = |index| {
            let keys = describe(index);
            if keys.is_empty() { "the total".to_owned() } else { format!("the total of {keys}") }
        };
        let is_reached = |index: usize| self.reached[totals[index] as usize];
        setup.per_cell.finish_chosen(chosen, &self.states, totals, is_reached, describe)
    }
}

/// For some measures, the total of each of these rows, whose keys are `keys`.
pub(super) fn of_rows(
    table: &Table,
    chosen: Chosen,
    rows: &[u32],
    keys: &[ArrayRef],
) -> Result<Vec<ArrayRef>> {
    let setup = &table.setup;
    let shown = setup.fixed_columns().unwrap_or(usize::MAX);
    let occupied = table.cells.occupied(rows).below(shown);
    let mut totals = Totals::new(setup, rows.len())?;
    totals.add(&table.cell_states, &occupied.cells, occupied.rows.into_iter().map(Some))?;
    totals.finish(setup, chosen, &totals.all(), |row| describe(&setup.spec.by, keys, row))
}
