//! The position of a cell's first row, by which a pivot can keep its columns in the input's order.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, Int64Array};
use arrow::datatypes::Int64Type;
use pivotry_base::Result;

use super::per_cell::PerCell;
use super::{Accumulator, Arguments, BuiltIn, Fault, Mergeable, Rows, State};

/// Jobs cannot call it by name, since a position means nothing outside its run.
pub(super) const ARRIVAL: BuiltIn = BuiltIn::new("arrival", &["*"], arrival);

fn arrival(_: &Arguments) -> Result<State> {
    State::of(Arrival(PerCell::default()))
}

struct Arrival(PerCell<i64>);

impl Arrival {
    fn firsts(&self, cells: &[u32]) -> ArrayRef {
        Arc::new(Int64Array::from_iter_values(self.0.of(cells).copied()))
    }
}

impl Accumulator for Arrival {
    fn resize(&mut self, cells: usize) {
        self.0.resize(cells, i64::MAX);
    }

    fn bytes(&self) -> usize {
        self.0.bytes()
    }

    fn update(&mut self, rows: &Rows) -> Result<()> {
        self.0.update(rows.cells, None, |first, row| *first = rows.positions.get(row).min(*first));
        Ok(())
    }

    fn finish(&self, cells: &[u32]) -> Result<ArrayRef, Fault> {
        Ok(self.firsts(cells))
    }
}

impl Mergeable for Arrival {
    fn export(&self, cells: &[u32]) -> Result<Vec<ArrayRef>> {
        Ok(vec![self.firsts(cells)])
    }

    fn positions(&self) -> Option<usize> {
        Some(0)
    }

    fn import(&mut self, cells: &[u32], states: &[ArrayRef]) -> Result<()> {
        let others = states[0].as_primitive::<Int64Type>().values();
        self.0.update(cells, None, |first, row| *first = others[row].min(*first));
        Ok(())
    }
}
