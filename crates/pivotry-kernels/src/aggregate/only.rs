//! `only`: the single value of a cell.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, BooleanArray};
use arrow::buffer::BooleanBuffer;
use pivotry_base::{Error, ErrorKind, Result};

use super::per_cell::{Heap, PerCell};
use super::{Accumulator, Arguments, Fault, Mergeable, Rows, State};
use crate::shape::{AnyShape, Purpose, Shape};

pub(super) fn only(arguments: &Arguments) -> Result<State> {
    fn of(shape: impl Shape) -> Result<State> {
        let (values, counts, heap) = Default::default();
        State::of(Only { shape, values, counts, heap })
    }
    match AnyShape::of(arguments.value_type(0), Purpose::Value)? {
        AnyShape::Words(shape) => of(shape),
        AnyShape::Bytes(shape) => of(shape),
    }
}

/// A second value is reported with the results, not when it arrives: by then all threads' states are
/// merged, and the error names the same cell whatever their number.
struct Only<S: Shape> {
    shape: S,
    values: PerCell<S::Owned>,
    counts: PerCell<u8>,
    heap: Heap,
}

impl<S: Shape> Only<S> {
    fn add(&mut self, cells: &[u32], column: &ArrayRef) -> Result<()> {
        self.shape.read(column, |values, nulls| {
            self.values.update(cells, nulls, |kept, row| {
                self.heap.assign_if::<S>(true, kept, values[row])
            });
            self.counts.update(cells, nulls, |count, _| *count = count.saturating_add(1));
        })
    }

    fn values(&self, cells: &[u32]) -> Result<ArrayRef> {
        let states = self.values.of(cells).zip(self.counts.of(cells));
        self.shape.write(states.map(|(value, &count)| (count > 0).then_some(S::borrow(value))))
    }

    fn has_several(&self, cell: u32) -> bool {
        self.counts[cell] > 1
    }
}

impl<S: Shape> Accumulator for Only<S> {
    fn resize(&mut self, cells: usize) {
        self.values.resize(cells, Default::default());
        self.counts.resize(cells, 0);
    }

    fn bytes(&self) -> usize {
        self.values.bytes() + self.counts.bytes() + self.heap.0
    }

    fn update(&mut self, rows: &Rows) -> Result<()> {
        self.add(rows.cells, &rows.columns[0])
    }

    fn finish(&self, cells: &[u32]) -> Result<ArrayRef, Fault> {
        match cells.iter().position(|&cell| self.has_several(cell)) {
            None => Ok(self.values(cells)?),
            index => Err(Fault {
                index,
                error: Error::new(ErrorKind::SecondValue, "found a second row"),
            }),
        }
    }
}

impl<S: Shape> Mergeable for Only<S> {
    fn export(&self, cells: &[u32]) -> Result<Vec<ArrayRef>> {
        let several =
            BooleanBuffer::collect_bool(cells.len(), |index| self.has_several(cells[index]));
        Ok(vec![self.values(cells)?, Arc::new(BooleanArray::new(several, None))])
    }

    fn import(&mut self, cells: &[u32], states: &[ArrayRef]) -> Result<()> {
        self.add(cells, &states[0])?;
        let several = states[1].as_boolean().values().set_indices();
        several.for_each(|index| self.counts[cells[index]] = 2);
        Ok(())
    }
}
