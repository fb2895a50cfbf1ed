//! The aggregates whose state is a few floats: each supplies a start, a merge and a result, and
//! [`Folded`] owns the loops.

use std::marker::PhantomData;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, Float64Array, PrimitiveArray};
use arrow::buffer::{NullBuffer, ScalarBuffer};
use arrow::datatypes::{ArrowPrimitiveType, DataType, Float64Type, Int64Type, UInt64Type};
use pivotry_base::Result;
use pivotry_base::coded::{plain, unwrapped};

use super::per_cell::PerCell;
use super::{Accumulator, Arguments, Fault, Mergeable, Rows, State};
use crate::shape::float_array;

/// An aggregate of `INPUTS` numbers with a state of `N` floats. Rows where any input is null are skipped.
pub(super) trait Fold<const INPUTS: usize, const N: usize>: Send + Sync + 'static {
    const EMPTY: [f64; N] = [0.0; N];

    /// The state of a cell with this one row.
    fn of(row: [f64; INPUTS]) -> [f64; N];

    fn merge(state: [f64; N], other: [f64; N]) -> [f64; N] {
        std::array::from_fn(|part| state[part] + other[part])
    }

    fn results(states: impl ExactSizeIterator<Item = [f64; N]> + Clone) -> ArrayRef;
}

pub(super) fn sum() -> Result<State> {
    folded::<Sum, 1, 1>(None)
}

struct Sum;

impl Fold<1, 1> for Sum {
    /// A sum is `-0.0` only if all its terms are, and no term is. So it needs no flag to say "empty".
    const EMPTY: [f64; 1] = [-0.0];

    fn of([x]: [f64; 1]) -> [f64; 1] {
        [x + 0.0]
    }

    fn results(states: impl ExactSizeIterator<Item = [f64; 1]>) -> ArrayRef {
        float_array(states.map(|[sum]| (sum.to_bits() != (-0.0f64).to_bits()).then_some(sum)))
    }
}

pub(super) fn avg() -> Result<State> {
    folded::<Mean, 1, 2>(None)
}

pub(super) fn weighted_avg(arguments: &Arguments) -> Result<State> {
    need_numbers(arguments)?;
    folded::<Mean, 2, 2>(None)
}

struct Mean;

impl Fold<1, 2> for Mean {
    fn of([x]: [f64; 1]) -> [f64; 2] {
        [x, 1.0]
    }

    fn results(states: impl ExactSizeIterator<Item = [f64; 2]>) -> ArrayRef {
        means(states)
    }
}

impl Fold<2, 2> for Mean {
    fn of([x, weight]: [f64; 2]) -> [f64; 2] {
        [x * weight, weight]
    }

    fn results(states: impl ExactSizeIterator<Item = [f64; 2]> + Clone) -> ArrayRef {
        means(states)
    }
}

/// The quotients of sums and weights.
pub(super) fn means(states: impl ExactSizeIterator<Item = [f64; 2]>) -> ArrayRef {
    float_array(states.map(|[sum, weight]| (weight != 0.0).then_some(sum / weight)))
}

pub(super) fn fsum(arguments: &Arguments) -> Result<State> {
    need_numbers(arguments)?;
    folded::<Compensated<false>, 1, 3>(None)
}

pub(super) fn favg(arguments: &Arguments) -> Result<State> {
    need_numbers(arguments)?;
    folded::<Compensated<true>, 1, 3>(None)
}

/// A sum, what its additions have rounded away, and a count.
struct Compensated<const MEAN: bool>;

impl<const MEAN: bool> Fold<1, 3> for Compensated<MEAN> {
    /// Adding `-0.0` changes nothing, so it costs nothing.
    fn of([x]: [f64; 1]) -> [f64; 3] {
        [x, -0.0, 1.0]
    }

    fn merge([a, lost, n]: [f64; 3], [b, other_lost, m]: [f64; 3]) -> [f64; 3] {
        let sum = a + b;
        let b_kept = sum - a;
        [sum, lost + (other_lost + ((a - (sum - b_kept)) + (b - b_kept))), n + m]
    }

    fn results(states: impl ExactSizeIterator<Item = [f64; 3]>) -> ArrayRef {
        means(states.map(|[sum, lost, n]| {
            [if lost.is_finite() { sum + lost } else { sum }, if MEAN { n } else { n.min(1.0) }]
        }))
    }
}

pub(super) fn variance(arguments: &Arguments) -> Result<State> {
    deviation::<false>(arguments)
}

pub(super) fn stddev(arguments: &Arguments) -> Result<State> {
    deviation::<true>(arguments)
}

fn deviation<const ROOT: bool>(arguments: &Arguments) -> Result<State> {
    need_numbers(arguments)?;
    match arguments.value_type(0) {
        DataType::Int64 | DataType::UInt64 => {
            State::of(Folded::<Deviation<ROOT>, 2, 4>::new(Inputs::Halves))
        }
        _ => folded::<Deviation<ROOT>, 1, 3>(None),
    }
}

/// Count, mean and squared distance from the mean. Unlike a sum of squares, this keeps its digits
/// when the values are large and close together.
struct Deviation<const ROOT: bool>;

impl<const ROOT: bool> Fold<1, 3> for Deviation<ROOT> {
    fn of([x]: [f64; 1]) -> [f64; 3] {
        // An infinity is at no known distance from itself, which makes the result NaN in any order of rows.
        [1.0, x, (x * 0.0).abs()]
    }

    fn merge([n, mean, squares]: [f64; 3], [m, other_mean, other_squares]: [f64; 3]) -> [f64; 3] {
        let (share, gap) = (m / (n + m).max(1.0), other_mean - mean);
        [n + m, mean + gap * share, squares + other_squares + n * share * gap * gap]
    }

    fn results(states: impl ExactSizeIterator<Item = [f64; 3]>) -> ArrayRef {
        let variances = states.map(|[n, _, squares]| (n > 1.0).then_some(squares / (n - 1.0)));
        float_array(variances.map(|variance| if ROOT { variance.map(f64::sqrt) } else { variance }))
    }
}

/// For integers that a float would round. The mean is the sum of a base, which is the high [half](halves)
/// of the first value, and of a last part that holds the rest.
impl<const ROOT: bool> Fold<2, 4> for Deviation<ROOT> {
    fn of([high, low]: [f64; 2]) -> [f64; 4] {
        [1.0, high, 0.0, low]
    }

    fn merge([n, base, squares, mean]: [f64; 4], other: [f64; 4]) -> [f64; 4] {
        let [m, other_base, other_squares, other_mean] = other;
        let base = if n == 0.0 { other_base } else { base };
        let other = [m, other_base - base + other_mean, other_squares];
        let [count, mean, squares] = <Self as Fold<1, 3>>::merge([n, mean, squares], other);
        [count, base, squares, mean]
    }

    fn results(states: impl ExactSizeIterator<Item = [f64; 4]> + Clone) -> ArrayRef {
        <Self as Fold<1, 3>>::results(states.map(|[n, _, squares, mean]| [n, mean, squares]))
    }
}

/// 64-bit integers as two columns of floats, whose sum is exactly the integer.
fn halves(column: &ArrayRef) -> Result<Vec<ArrayRef>> {
    const LOW: u16 = 1 << (u64::BITS - f64::MANTISSA_DIGITS);
    fn of<T: ArrowPrimitiveType>(
        numbers: &PrimitiveArray<T>,
        split: impl Fn(T::Native) -> [f64; 2],
    ) -> Vec<ArrayRef> {
        let half = |half| Arc::new(numbers.unary::<_, Float64Type>(|x| split(x)[half])) as ArrayRef;
        vec![half(0), half(1)]
    }
    let (column, signed, unsigned) = (unwrapped(column)?, i64::from(LOW), u64::from(LOW));
    Ok(match column.as_primitive_opt::<Int64Type>() {
        Some(numbers) => of(numbers, |x| [x - x % signed, x % signed].map(|half| half as f64)),
        None => of(column.as_primitive::<UInt64Type>(), |x| {
            [x - x % unsigned, x % unsigned].map(|half| half as f64)
        }),
    })
}

pub(super) fn corr(arguments: &Arguments) -> Result<State> {
    need_numbers(arguments)?;
    folded::<Correlation, 2, 6>(None)
}

/// A [`Deviation`] for each input, and the sum of the products of their distances from the means.
struct Correlation;

impl Fold<2, 6> for Correlation {
    fn of([x, y]: [f64; 2]) -> [f64; 6] {
        let ([_, _, xx], [_, _, yy]) = (Deviation::<false>::of([x]), Deviation::<false>::of([y]));
        [1.0, x, xx, y, yy, 0.0]
    }

    fn merge([n, x, xx, y, yy, xy]: [f64; 6], [m, u, uu, v, vv, uv]: [f64; 6]) -> [f64; 6] {
        let products = xy + uv + n * m / (n + m).max(1.0) * (u - x) * (v - y);
        let [count, x, xx] = Deviation::<false>::merge([n, x, xx], [m, u, uu]);
        let [_, y, yy] = Deviation::<false>::merge([n, y, yy], [m, v, vv]);
        [count, x, xx, y, yy, products]
    }

    fn results(states: impl ExactSizeIterator<Item = [f64; 6]>) -> ArrayRef {
        float_array(states.map(|[_, _, xx, _, yy, xy]| {
            (xx != 0.0 && yy != 0.0).then(|| (xy / (xx.sqrt() * yy.sqrt())).clamp(-1.0, 1.0))
        }))
    }
}

pub(super) fn need_numbers(arguments: &Arguments) -> Result<()> {
    (0..arguments.values.len()).try_for_each(|argument| arguments.need_number(argument))
}

pub(super) fn folded<F: Fold<INPUTS, N>, const INPUTS: usize, const N: usize>(
    members: Option<[&'static str; INPUTS]>,
) -> Result<State> {
    State::of(Folded::<F, INPUTS, N>::new(members.map_or(Inputs::Arguments, Inputs::Members)))
}

/// Where the inputs of a fold come from.
#[derive(Clone, Copy)]
enum Inputs<const INPUTS: usize> {
    Arguments,
    /// These members of one struct.
    Members([&'static str; INPUTS]),
    /// The [halves] of one integer.
    Halves,
}

struct Folded<F, const INPUTS: usize, const N: usize> {
    states: PerCell<[f64; N]>,
    inputs: Inputs<INPUTS>,
    fold: PhantomData<F>,
}

impl<F: Fold<INPUTS, N>, const INPUTS: usize, const N: usize> Folded<F, INPUTS, N> {
    fn new(inputs: Inputs<INPUTS>) -> Self {
        Self { states: PerCell::default(), inputs, fold: PhantomData }
    }

    /// Merges into each row's cell the state that `state` makes of its `K` floats.
    fn add<const K: usize>(
        &mut self,
        cells: &[u32],
        columns: &[ArrayRef],
        state: impl Fn([f64; K]) -> [f64; N],
    ) -> Result<()> {
        let (floats, nulls) = floats(columns)?;
        let floats: [&[f64]; K] = std::array::from_fn(|column| &floats[column][..cells.len()]);
        self.states.update(cells, nulls.as_ref(), |cell, row| {
            *cell = F::merge(*cell, state(floats.map(|column| column[row])));
        });
        Ok(())
    }
}

/// Numbers of any type as floats, and the rows where all of them are valid.
pub(super) fn floats(columns: &[ArrayRef]) -> Result<(Vec<ScalarBuffer<f64>>, Option<NullBuffer>)> {
    let (mut floats, mut nulls) = (Vec::new(), None);
    for column in columns {
        let column = plain(&unwrapped(column)?, &DataType::Float64)?;
        nulls = NullBuffer::union(nulls.as_ref(), column.nulls());
        floats.push(column.as_primitive::<Float64Type>().values().clone());
    }
    Ok((floats, nulls))
}

impl<F: Fold<INPUTS, N>, const INPUTS: usize, const N: usize> Accumulator for Folded<F, INPUTS, N> {
    fn resize(&mut self, cells: usize) {
        self.states.resize(cells, F::EMPTY);
    }

    fn bytes(&self) -> usize {
        self.states.bytes()
    }

    fn update(&mut self, rows: &Rows) -> Result<()> {
        let members = match self.inputs {
            Inputs::Arguments => return self.add(rows.cells, rows.columns, F::of),
            Inputs::Halves => return self.add(rows.cells, &halves(&rows.columns[0])?, F::of),
            Inputs::Members(members) => members,
        };
        let point = unwrapped(&rows.columns[0])?;
        let (fields, columns) = point.as_struct().flatten();
        let members =
            members.iter().filter_map(|name| Some(Arc::clone(&columns[fields.find(name)?.0])));
        self.add(rows.cells, &members.collect::<Vec<_>>(), F::of)
    }

    fn finish(&self, cells: &[u32]) -> Result<ArrayRef, Fault> {
        Ok(F::results(self.states.of(cells).copied()))
    }
}

impl<F: Fold<INPUTS, N>, const INPUTS: usize, const N: usize> Mergeable for Folded<F, INPUTS, N> {
    fn export(&self, cells: &[u32]) -> Result<Vec<ArrayRef>> {
        let part = |part: usize| self.states.of(cells).map(move |state| state[part]);
        Ok((0..N)
            .map(|index| Arc::new(Float64Array::from_iter_values(part(index))) as ArrayRef)
            .collect())
    }

    fn import(&mut self, cells: &[u32], states: &[ArrayRef]) -> Result<()> {
        self.add(cells, states, |state| state)
    }
}
