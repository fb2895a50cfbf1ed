//! `first` and `last`, in input order or under `order by`.

use std::cmp::Ordering;

use arrow::array::{ArrayRef, AsArray, new_null_array};
use arrow::datatypes::Int64Type;
use pivotry_base::Result;

use super::per_cell::{Heap, PerCell};
use super::{Accumulator, Arguments, Fault, Mergeable, Positions, Rows, State};
use crate::shape::{AnyShape, Bytes, OrderKeys, OwnedBytes, Purpose, Shape, Words};

pub(super) fn first(arguments: &Arguments) -> Result<State> {
    pick(arguments, Ordering::Less)
}

pub(super) fn last(arguments: &Arguments) -> Result<State> {
    pick(arguments, Ordering::Greater)
}

fn pick(arguments: &Arguments, wins: Ordering) -> Result<State> {
    fn of<O: Order>(arguments: &Arguments, wins: Ordering, order: O) -> Result<State> {
        match AnyShape::of(arguments.value_type(0), Purpose::Value)? {
            AnyShape::Words(shape) => {
                State::of(Pick { shape, wins, order, picks: PerCell::default(), heap: Heap(0) })
            }
            AnyShape::Bytes(shape) => {
                State::of(Pick { shape, wins, order, picks: PerCell::default(), heap: Heap(0) })
            }
        }
    }
    let order_by = &arguments.order_by;
    let Some((first_type, descending)) = order_by.first() else {
        return of(arguments, wins, InputOrder);
    };
    if let (1, AnyShape::Words(shape)) = (order_by.len(), AnyShape::of(first_type, Purpose::Key)?) {
        return of(arguments, wins, ByWord { shape, flip: if *descending { !0 } else { 0 } });
    }
    let encoder = OrderKeys::new(order_by.iter().cloned(), Purpose::Key)?;
    let nulls: Vec<_> =
        order_by.iter().map(|(data_type, _)| new_null_array(data_type, 1)).collect();
    of(arguments, wins, ByBytes { null: encoder.encode(&nulls)?.row(0).data().into(), encoder })
}

/// What decides between rows before their positions do.
trait Order: Send + Sync + 'static {
    type Key: Ord + Clone + Send + Sync;

    fn null(&self) -> Self::Key;

    fn assign(_: &mut Heap, target: &mut Self::Key, key: &Self::Key) {
        target.clone_from(key);
    }

    fn keys(&self, columns: &[ArrayRef], rows: usize) -> Result<Vec<Self::Key>>;
    fn columns<'a>(
        &self,
        keys: impl ExactSizeIterator<Item = &'a Self::Key>,
    ) -> Result<Vec<ArrayRef>>;
}

struct InputOrder;

impl Order for InputOrder {
    type Key = ();

    fn null(&self) {}

    fn keys(&self, _: &[ArrayRef], rows: usize) -> Result<Vec<()>> {
        Ok(vec![(); rows])
    }

    fn columns<'a>(&self, _: impl ExactSizeIterator<Item = &'a ()>) -> Result<Vec<ArrayRef>> {
        Ok(Vec::new())
    }
}

/// One number or time, as in `last(x order by ts)`.
struct ByWord {
    shape: Words,
    /// Inverting every bit reverses the order.
    flip: i64,
}

impl Order for ByWord {
    /// Whether it is null, and the word.
    type Key = (bool, i64);

    fn null(&self) -> Self::Key {
        (true, 0)
    }

    fn keys(&self, columns: &[ArrayRef], _: usize) -> Result<Vec<Self::Key>> {
        let (words, nulls) = self.shape.words(&columns[0])?;
        let mut keys: Vec<_> = words.iter().map(|word| (false, word ^ self.flip)).collect();
        nulls.iter().for_each(|nulls| {
            (!nulls.inner()).set_indices().for_each(|row| keys[row] = self.null())
        });
        Ok(keys)
    }

    fn columns<'a>(
        &self,
        keys: impl ExactSizeIterator<Item = &'a Self::Key>,
    ) -> Result<Vec<ArrayRef>> {
        Ok(vec![
            self.shape
                .write(keys.map(|&(is_null, word)| (!is_null).then_some(word ^ self.flip)))?,
        ])
    }
}

struct ByBytes {
    encoder: OrderKeys,
    null: OwnedBytes,
}

impl Order for ByBytes {
    type Key = OwnedBytes;

    fn null(&self) -> OwnedBytes {
        self.null.clone()
    }

    fn assign(heap: &mut Heap, target: &mut OwnedBytes, key: &OwnedBytes) {
        heap.assign_if::<Bytes>(true, target, key);
    }

    fn keys(&self, columns: &[ArrayRef], _: usize) -> Result<Vec<OwnedBytes>> {
        Ok(self
            .encoder
            .encode(columns)?
            .iter()
            .map(|row| OwnedBytes::from_slice(row.data()))
            .collect())
    }

    fn columns<'a>(
        &self,
        keys: impl ExactSizeIterator<Item = &'a OwnedBytes>,
    ) -> Result<Vec<ArrayRef>> {
        self.encoder.decode(keys.map(Bytes::borrow))
    }
}

/// The rank of a cell with no value. Every row's is higher.
const EMPTY: i64 = 0;

struct Pick<S: Shape, O: Order> {
    shape: S,
    /// How the row that is picked compares with the others.
    wins: Ordering,
    order: O,
    /// The key, the [rank] and the value of each cell's pick so far.
    picks: PerCell<(O::Key, i64, S::Owned)>,
    heap: Heap,
}

/// A position as a positive number that is higher for the better row.
fn rank(position: i64, wins: Ordering) -> i64 {
    if wins == Ordering::Greater { position + 1 } else { i64::MAX - position }
}

fn position(rank: i64, wins: Ordering) -> i64 {
    if wins == Ordering::Greater { rank - 1 } else { i64::MAX - rank }
}

impl<S: Shape, O: Order> Pick<S, O> {
    /// `columns` are the value, then the `order by` keys.
    fn add(&mut self, cells: &[u32], columns: &[ArrayRef], positions: Positions) -> Result<()> {
        let (keys, wins) = (self.order.keys(&columns[1..], cells.len())?, self.wins);
        self.shape.read(&columns[0], |values, nulls| {
            self.picks.update(cells, nulls, |(key, best, kept), row| {
                let (rank, compared) = (rank(positions.get(row), wins), keys[row].cmp(key));
                let is_better =
                    (*best == EMPTY) | (compared == wins) | (compared.is_eq() & (rank > *best));
                self.heap.assign_if::<S>(is_better, kept, values[row]);
                *best = std::hint::select_unpredictable(is_better, rank, *best);
                if is_better {
                    O::assign(&mut self.heap, key, &keys[row]);
                }
            });
        })
    }

    fn values(&self, cells: &[u32]) -> Result<ArrayRef> {
        self.shape.write(
            self.picks
                .of(cells)
                .map(|(_, rank, value)| (*rank != EMPTY).then_some(S::borrow(value))),
        )
    }
}

impl<S: Shape, O: Order> Accumulator for Pick<S, O> {
    fn resize(&mut self, cells: usize) {
        self.picks.resize(cells, (self.order.null(), EMPTY, Default::default()));
    }

    fn bytes(&self) -> usize {
        self.picks.bytes() + self.heap.0
    }

    fn update(&mut self, rows: &Rows) -> Result<()> {
        self.add(rows.cells, rows.columns, rows.positions)
    }

    fn finish(&self, cells: &[u32]) -> Result<ArrayRef, Fault> {
        Ok(self.values(cells)?)
    }
}

impl<S: Shape, O: Order> Mergeable for Pick<S, O> {
    /// The position, the value, then the `order by` keys.
    fn export(&self, cells: &[u32]) -> Result<Vec<ArrayRef>> {
        let positions = self
            .picks
            .of(cells)
            .map(|&(_, rank, _)| (rank != EMPTY).then(|| position(rank, self.wins)));
        let keys = self.order.columns(self.picks.of(cells).map(|(key, ..)| key))?;
        Ok([Words::INTEGER.write(positions)?, self.values(cells)?]
            .into_iter()
            .chain(keys)
            .collect())
    }

    fn positions(&self) -> Option<usize> {
        Some(0)
    }

    fn import(&mut self, cells: &[u32], states: &[ArrayRef]) -> Result<()> {
        self.add(
            cells,
            &states[1..],
            Positions::Each(states[0].as_primitive::<Int64Type>().values()),
        )
    }
}
