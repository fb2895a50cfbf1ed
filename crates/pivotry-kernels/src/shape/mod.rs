//! Brings every Arrow type down to one of two physical shapes, so that coders and accumulators are
//! written twice rather than forty times: a 64-bit [word](Words) or a run of [bytes](Bytes).
//!
//! Both shapes keep the order of the values, with NaN last, and both can be turned back into arrays.

mod bytes;
mod order;
mod words;

use arrow::array::{Array, ArrayRef, AsArray, Int32Array};
use arrow::buffer::NullBuffer;
use arrow::datatypes::{DataType, Int32Type};
use pivotry_base::Result;
use pivotry_base::coded::{plain, value_type};

pub(crate) use bytes::{Bytes, OwnedBytes};
pub(crate) use order::OrderKeys;
pub(crate) use words::{Words, float_array, float_of_word, pack};

/// What values are read for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Purpose {
    /// To be compared: `-0.0` is read as `0.0`.
    Key,
    /// To be handed on: `-0.0` keeps its sign.
    Value,
}

/// One of the two physical shapes.
pub(crate) trait Shape: Clone + Send + Sync + 'static {
    /// A value inside an array.
    type Borrowed<'a>: Copy;
    /// A value kept in an accumulator.
    type Owned: Clone + Default + Send + Sync;

    /// Lends the values of a column, which may be coded. Null rows hold arbitrary values.
    fn read<R>(
        &self,
        array: &ArrayRef,
        with: impl for<'a> FnOnce(&[Self::Borrowed<'a>], Option<&NullBuffer>) -> R,
    ) -> Result<R>;

    /// An array of the [value type](value_type).
    fn write<'a>(
        &self,
        values: impl ExactSizeIterator<Item = Option<Self::Borrowed<'a>>>,
    ) -> Result<ArrayRef>;

    fn borrow(value: &Self::Owned) -> Self::Borrowed<'_>;

    /// The memory that a kept value points to.
    fn heap_bytes(value: &Self::Owned) -> usize;

    /// Words are assigned without a branch, which would be hard to predict and stall on the cell's load.
    fn assign_if(condition: bool, target: &mut Self::Owned, value: Self::Borrowed<'_>);
}

/// The shape of one logical type.
#[derive(Clone, Debug)]
pub(crate) enum AnyShape {
    Words(Words),
    Bytes(Bytes),
}

impl AnyShape {
    pub(crate) fn of(logical: &DataType, purpose: Purpose) -> Result<Self> {
        let values = value_type(logical);
        Ok(match Words::of(values, purpose) {
            Some(words) => Self::Words(words),
            None => Self::Bytes(Bytes::of(values, purpose)?),
        })
    }
}

/// The codes and entries of a dictionary, whatever its key type.
pub(crate) fn codes_of(array: &dyn Array) -> Result<Option<(Int32Array, &ArrayRef)>> {
    if let Some(coded) = array.as_dictionary_opt::<Int32Type>() {
        return Ok(Some((coded.keys().clone(), coded.values())));
    }
    let Some(coded) = array.as_any_dictionary_opt() else { return Ok(None) };
    let codes = plain(&coded.keys().slice(0, coded.len()), &DataType::Int32)?;
    Ok(Some((codes.as_primitive().clone(), coded.values())))
}

/// Visits each row that is not null. The question of nulls is asked once, outside the loop.
#[inline(always)]
pub(crate) fn for_each_valid(
    rows: usize,
    nulls: Option<&NullBuffer>,
    mut visit: impl FnMut(usize),
) {
    match nulls.filter(|nulls| nulls.null_count() > 0) {
        None => {
            for row in 0..rows {
                visit(row);
            }
        }
        Some(nulls) => nulls.valid_indices().for_each(visit),
    }
}
