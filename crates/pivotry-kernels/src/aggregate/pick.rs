//! `first` and `last`, in input order or under `order by`.

use std::cmp::Ordering;

use arrow::array::{ArrayRef, AsArray, new_null_array};
use arrow::datatypes::Int64Type;
use pivotry_base::Result;

use super::per_cell::PerCell;
use super::{Accumulator, Arguments, Fault, Mergeable, Positions, Rows, State};
use crate::shape::{AnyShape, Bytes, OrderKeys, OwnedBytes, Purpose, Shape, Words};

pub(super) fn first(arguments: &Arguments) -> Result<State> {
    pick(arguments, Ordering::Less)
}

pub(super) fn last(arguments: &Arguments) -> Result<State> {
    pick(arguments, Ordering::Greater)
}

fn pick(arguments: &Arguments, wins: Ordering) -> Result<State> {
    let order = match arguments.order_by.as_slice() {
        [] => None,
        order_by => {
            let encoder = OrderKeys::new(order_by.iter().cloned(), Purpose::Key)?;
            let nulls: Vec<_> =
                order_by.iter().map(|(data_type, _)| new_null_array(data_type, 1)).collect();
            let of_empty = encoder.encode(&nulls)?.row(0).data().into();
            Some(Order { encoder, of_empty, keys: PerCell::default() })
        }
    };
    match AnyShape::of(arguments.value_type(0), Purpose::Value)? {
        AnyShape::Words(shape) => State::of(Pick { shape, wins, picks: PerCell::default(), order }),
        AnyShape::Bytes(shape) => State::of(Pick { shape, wins, picks: PerCell::default(), order }),
    }
}

/// The rank of a cell with no value. Every row's is higher.
const EMPTY: i64 = 0;

struct Pick<S: Shape> {
    shape: S,
    /// How the row that is picked compares with the others.
    wins: Ordering,
    /// The [rank] and value of each cell's pick so far.
    picks: PerCell<(i64, S::Owned)>,
    order: Option<Order>,
}

struct Order {
    encoder: OrderKeys,
    of_empty: OwnedBytes,
    /// The `order by` key of each cell's pick.
    keys: PerCell<OwnedBytes>,
}

/// A position as a positive number that is higher for the better row.
fn rank(position: i64, wins: Ordering) -> i64 {
    if wins == Ordering::Greater { position + 1 } else { i64::MAX - position }
}

fn position(rank: i64, wins: Ordering) -> i64 {
    if wins == Ordering::Greater { rank - 1 } else { i64::MAX - rank }
}

impl<S: Shape> Pick<S> {
    /// `columns` are the value, then the `order by` keys.
    fn add(&mut self, cells: &[u32], columns: &[ArrayRef], positions: Positions) -> Result<()> {
        let (picks, wins) = (&mut self.picks, self.wins);
        let Some(order) = &mut self.order else {
            return self.shape.read(&columns[0], |values, nulls| {
                picks.update(cells, nulls, |(best, kept), row| {
                    let rank = rank(positions.get(row), wins);
                    S::assign_if(rank > *best, kept, values[row]);
                    *best = rank.max(*best);
                });
            });
        };
        let keys = order.encoder.encode(&columns[1..])?;
        self.shape.read(&columns[0], |values, nulls| {
            picks.update(cells, nulls, |(best, kept), row| {
                let (cell, key, rank) =
                    (cells[row], keys.row(row).data(), rank(positions.get(row), wins));
                let compared = key.cmp(&order.keys[cell]);
                if *best == EMPTY || compared == wins || (compared.is_eq() && rank > *best) {
                    *best = rank;
                    S::assign_if(true, kept, values[row]);
                    Bytes::assign_if(true, &mut order.keys[cell], key);
                }
            });
        })
    }

    fn values(&self, cells: &[u32]) -> Result<ArrayRef> {
        let picks = self.picks.of(cells);
        self.shape.write(picks.map(|(rank, value)| (*rank != EMPTY).then_some(S::borrow(value))))
    }
}

impl<S: Shape> Accumulator for Pick<S> {
    fn resize(&mut self, cells: usize) {
        self.picks.resize(cells, (EMPTY, Default::default()));
        if let Some(order) = &mut self.order {
            order.keys.resize(cells, order.of_empty.clone());
        }
    }

    fn update(&mut self, rows: &Rows) -> Result<()> {
        self.add(rows.cells, rows.columns, rows.positions)
    }

    fn finish(&self, cells: &[u32]) -> Result<ArrayRef, Fault> {
        Ok(self.values(cells)?)
    }
}

impl<S: Shape> Mergeable for Pick<S> {
    /// The position, the value, then the `order by` keys.
    fn export(&self, cells: &[u32]) -> Result<Vec<ArrayRef>> {
        let ranks = self.picks.of(cells).map(|(rank, _)| *rank);
        let positions = ranks.map(|rank| (rank != EMPTY).then(|| position(rank, self.wins)));
        let mut states = vec![Words::INTEGER.write(positions)?, self.values(cells)?];
        if let Some(order) = &self.order {
            states.extend(order.encoder.decode(order.keys.of(cells).map(OwnedBytes::as_slice))?);
        }
        Ok(states)
    }

    fn import(&mut self, cells: &[u32], states: &[ArrayRef]) -> Result<()> {
        self.add(
            cells,
            &states[1..],
            Positions::Each(states[0].as_primitive::<Int64Type>().values()),
        )
    }
}
