//! An aggregate over the items of a list, as in `sum(unnest(scores))`.

use std::any::Any;
use std::ops::DerefMut;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, UInt32Array};
use arrow::compute::take;
use arrow::datatypes::{DataType, FieldRef};
use pivotry_base::Result;

use super::lists::items;
use super::{Accumulator, Call, Fault, Mergeable, Positions, Rows, State};
use crate::Thresholds;
use crate::expr::{Expr, as_lists};

/// The same call of the items of its first argument.
pub(super) fn of_items(call: &Call) -> Result<Call> {
    let (mut inner, list) = (call.clone(), &call.arguments[0]);
    inner.arguments[0] = Expr::column(&list.item_schema("unnest", &list.to_string())?, 0);
    inner.unnests = false;
    Ok(inner)
}

pub(super) fn state(call: &Call, thresholds: &Thresholds) -> Result<State> {
    let call = of_items(call)?;
    let item = Arc::new(call.arguments[0].field("item"));
    let types = call.inputs().map(|input| input.data_type().clone()).collect();
    Ok(match call.state(thresholds)? {
        State::Mergeable(inner) => State::Mergeable(Box::new(Unnest { inner, item, types })),
        State::Sequential(inner) => State::Sequential(Box::new(Unnest { inner, item, types })),
    })
}

/// Hands each item to another accumulator as a row, with the other inputs of its list's row.
struct Unnest<A> {
    inner: A,
    item: FieldRef,
    types: Vec<DataType>,
}

impl<A: DerefMut<Target: Accumulator> + Send + Sync> Accumulator for Unnest<A> {
    fn resize(&mut self, cells: usize) {
        self.inner.resize(cells);
    }

    fn bytes(&self) -> usize {
        self.inner.bytes()
    }

    fn update(&mut self, rows: &Rows) -> Result<()> {
        let lists = as_lists(&rows.columns[0], &self.item)?;
        let (mut parents, mut places, mut next) = (Vec::new(), Vec::new(), 0);
        for (length, row) in lists.as_list::<i32>().offsets().lengths().zip(0..) {
            if lists.is_valid(row as usize) {
                parents.resize(parents.len() + length, row);
                places.extend(next..next + length as u32);
            }
            next += length as u32;
        }
        let cells = Vec::from_iter(parents.iter().map(|&row| rows.cells[row as usize]));
        let positions = Vec::from_iter(parents.iter().map(|&row| rows.positions.get(row as usize)));
        let mut columns = vec![take(&items(&lists), &UInt32Array::from(places), None)?];
        let parents = UInt32Array::from(parents);
        for column in &rows.columns[1..] {
            columns.push(take(column, &parents, None)?);
        }
        let positions = Positions::Each(&positions);
        self.inner.update(&Rows { cells: &cells, positions, columns: &columns, types: &self.types })
    }

    fn finish(&self, cells: &[u32]) -> Result<ArrayRef, Fault> {
        self.inner.finish(cells)
    }
}

impl Mergeable for Unnest<Box<dyn Mergeable>> {
    fn export(&self, cells: &[u32]) -> Result<Vec<ArrayRef>> {
        self.inner.export(cells)
    }

    fn positions(&self) -> Option<usize> {
        self.inner.positions()
    }

    fn import(&mut self, cells: &[u32], states: &[ArrayRef]) -> Result<()> {
        self.inner.import(cells, states)
    }

    fn merge(&mut self, to: &[u32], other: &dyn Mergeable, from: &[u32]) -> Result<()> {
        let inner = (other as &dyn Any).downcast_ref::<Self>().map(|other| &*other.inner);
        self.inner.merge(to, inner.unwrap_or(other), from)
    }
}
