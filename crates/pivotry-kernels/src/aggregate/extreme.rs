//! `min` and `max`, of any type.

use arrow::array::ArrayRef;
use fearless_simd::{Level, dispatch};
use hashbrown::HashSet;
use pivotry_base::Result;

use super::per_cell::{Heap, PerCell};
use super::{Accumulator, Arguments, Fault, Mergeable, Rows, State};
use crate::shape::{AnyShape, Bytes, OwnedBytes, Purpose, Shape, Words, for_each_valid};

pub(super) fn min(arguments: &Arguments) -> Result<State> {
    extreme(arguments, false)
}

pub(super) fn max(arguments: &Arguments) -> Result<State> {
    extreme(arguments, true)
}

fn extreme(arguments: &Arguments, is_max: bool) -> Result<State> {
    match AnyShape::of(arguments.value_type(0), Purpose::Value)? {
        AnyShape::Words(shape) => {
            let flip = if is_max { 0 } else { !0 };
            State::of(Extreme(OfWords {
                shape,
                flip,
                best: PerCell::default(),
                at_worst: HashSet::default(),
            }))
        }
        AnyShape::Bytes(shape) => {
            State::of(Extreme(OfBytes { shape, is_max, best: PerCell::default(), heap: Heap(0) }))
        }
    }
}

/// The best value of each cell.
trait Best: Send + Sync + 'static {
    fn resize(&mut self, cells: usize);
    fn bytes(&self) -> usize;
    fn add(&mut self, cells: &[u32], column: &ArrayRef) -> Result<()>;
    fn values(&self, cells: &[u32]) -> Result<ArrayRef>;
}

/// A state of one word, with no flag beside it, is half the memory to miss the cache on.
struct OfWords {
    shape: Words,
    /// Inverting every bit reverses the order of words, so the least is found as a greatest.
    flip: i64,
    best: PerCell<i64>,
    /// A cell starts at the worst word. These were given that very value, and so are not empty.
    at_worst: HashSet<u32, ahash::RandomState>,
}

const WORST: i64 = i64::MIN;

impl Best for OfWords {
    fn resize(&mut self, cells: usize) {
        self.best.resize(cells, WORST);
    }

    fn bytes(&self) -> usize {
        self.best.bytes()
    }

    fn add(&mut self, cells: &[u32], column: &ArrayRef) -> Result<()> {
        let (words, nulls) = self.shape.words(column)?;
        let (words, flip) = (&words[..cells.len()], self.flip);
        self.best.update(cells, nulls.as_ref(), |best, row| *best = (words[row] ^ flip).max(*best));
        let is_worst = |any: bool, word: &i64| any | (word ^ flip == WORST);
        if dispatch!(Level::new(), _ => words.iter().fold(false, is_worst)) {
            for_each_valid(cells.len(), nulls.as_ref(), |row| {
                if words[row] ^ flip == WORST {
                    self.at_worst.insert(cells[row]);
                }
            });
        }
        Ok(())
    }

    fn values(&self, cells: &[u32]) -> Result<ArrayRef> {
        let is_set = |best: i64, cell| {
            best != WORST || (!self.at_worst.is_empty() && self.at_worst.contains(cell))
        };
        self.shape.write(
            self.best
                .of(cells)
                .zip(cells)
                .map(|(&best, cell)| is_set(best, cell).then_some(best ^ self.flip)),
        )
    }
}

struct OfBytes {
    shape: Bytes,
    is_max: bool,
    best: PerCell<Option<OwnedBytes>>,
    heap: Heap,
}

impl Best for OfBytes {
    fn resize(&mut self, cells: usize) {
        self.best.resize(cells, None);
    }

    fn bytes(&self) -> usize {
        self.best.bytes() + self.heap.0
    }

    fn add(&mut self, cells: &[u32], column: &ArrayRef) -> Result<()> {
        self.shape.read(column, |values, nulls| {
            self.best.update(cells, nulls, |best, row| {
                let is_better =
                    |best: &[u8]| if self.is_max { values[row] > best } else { values[row] < best };
                if best.as_deref().is_none_or(is_better) {
                    self.heap.assign_if::<Bytes>(true, best.get_or_insert_default(), values[row]);
                }
            });
        })
    }

    fn values(&self, cells: &[u32]) -> Result<ArrayRef> {
        self.shape.write(self.best.of(cells).map(Option::as_deref))
    }
}

/// The state is the result so far, so importing it is the same as adding a row.
struct Extreme<B>(B);

impl<B: Best> Accumulator for Extreme<B> {
    fn resize(&mut self, cells: usize) {
        self.0.resize(cells);
    }

    fn bytes(&self) -> usize {
        self.0.bytes()
    }

    fn update(&mut self, rows: &Rows) -> Result<()> {
        self.0.add(rows.cells, &rows.columns[0])
    }

    fn finish(&self, cells: &[u32]) -> Result<ArrayRef, Fault> {
        Ok(self.0.values(cells)?)
    }
}

impl<B: Best> Mergeable for Extreme<B> {
    fn export(&self, cells: &[u32]) -> Result<Vec<ArrayRef>> {
        Ok(vec![self.0.values(cells)?])
    }

    fn import(&mut self, cells: &[u32], states: &[ArrayRef]) -> Result<()> {
        self.0.add(cells, &states[0])
    }
}
