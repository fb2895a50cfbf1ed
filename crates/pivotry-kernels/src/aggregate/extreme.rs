//! `min` and `max`, of any type.

use std::cmp::Ordering;

use arrow::array::ArrayRef;
use pivotry_base::Result;

use super::accumulator::for_each_value;
use super::{Accumulator, Arguments, Fault, Mergeable, Rows, State};
use crate::shape::{AnyShape, Purpose, Shape};

pub(super) fn min(arguments: &Arguments) -> Result<State> {
    extreme::<false>(arguments)
}

pub(super) fn max(arguments: &Arguments) -> Result<State> {
    extreme::<true>(arguments)
}

fn extreme<const MAX: bool>(arguments: &Arguments) -> Result<State> {
    match AnyShape::of(arguments.value_type(0), Purpose::Value)? {
        AnyShape::Words(shape) => State::of(Extreme::<_, MAX> { shape, best: Vec::new() }),
        AnyShape::Bytes(shape) => State::of(Extreme::<_, MAX> { shape, best: Vec::new() }),
    }
}

struct Extreme<S: Shape, const MAX: bool> {
    shape: S,
    /// Whether each cell has a value, and the value.
    best: Vec<(bool, S::Owned)>,
}

impl<S: Shape, const MAX: bool> Extreme<S, MAX> {
    fn values(&self, cells: &[u32]) -> Result<ArrayRef> {
        let best = cells.iter().map(|&cell| &self.best[cell as usize]);
        self.shape.write(best.map(|(is_set, value)| is_set.then(|| S::borrow(value))))
    }
}

impl<S: Shape, const MAX: bool> Accumulator for Extreme<S, MAX> {
    fn resize(&mut self, cells: usize) {
        self.best.resize(cells, Default::default());
    }

    fn update(&mut self, rows: &Rows) -> Result<()> {
        self.import(rows.cells, rows.columns)
    }

    fn finish(&self, cells: &[u32]) -> Result<ArrayRef, Fault> {
        Ok(self.values(cells)?)
    }
}

impl<S: Shape, const MAX: bool> Mergeable for Extreme<S, MAX> {
    fn export(&self, cells: &[u32]) -> Result<Vec<ArrayRef>> {
        Ok(vec![self.values(cells)?])
    }

    fn import(&mut self, cells: &[u32], states: &[ArrayRef]) -> Result<()> {
        let better = if MAX { Ordering::Greater } else { Ordering::Less };
        let best = self.best.as_mut_slice();
        self.shape.read(&states[0], |values, nulls| {
            for_each_value(cells, values, nulls, |cell, value| {
                let (is_set, kept) = &mut best[cell];
                S::assign_if(!*is_set | (S::compare(value, kept) == better), kept, value);
                *is_set = true;
            });
        })
    }
}
