//! `count(*)` and `count(x)`.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, Int64Array};
use arrow::datatypes::Int64Type;
use pivotry_base::Result;

use super::per_cell::PerCell;
use super::{Accumulator, Arguments, Fault, Mergeable, Rows, State};

pub(super) fn count(_: &Arguments) -> Result<State> {
    State::of(Count::default())
}

#[derive(Default)]
pub(super) struct Count(PerCell<i64>);

impl Count {
    pub(super) fn get(&self, cell: u32) -> i64 {
        self.0[cell]
    }

    fn counts(&self, cells: &[u32]) -> ArrayRef {
        Arc::new(Int64Array::from_iter_values(self.0.of(cells).copied()))
    }
}

impl Accumulator for Count {
    fn resize(&mut self, cells: usize) {
        self.0.resize(cells, 0);
    }

    fn bytes(&self) -> usize {
        self.0.bytes()
    }

    fn update(&mut self, rows: &Rows) -> Result<()> {
        let nulls = rows.columns.first().and_then(Array::logical_nulls);
        self.0.update(rows.cells, nulls.as_ref(), |count, _| *count += 1);
        Ok(())
    }

    fn finish(&self, cells: &[u32]) -> Result<ArrayRef, Fault> {
        Ok(self.counts(cells))
    }
}

impl Mergeable for Count {
    fn export(&self, cells: &[u32]) -> Result<Vec<ArrayRef>> {
        Ok(vec![self.counts(cells)])
    }

    fn import(&mut self, cells: &[u32], states: &[ArrayRef]) -> Result<()> {
        let counts = states[0].as_primitive::<Int64Type>().values();
        self.0.update(cells, None, |count, row| *count += counts[row]);
        Ok(())
    }
}
