//! A list for each cell: the form in which many values are exported.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, ListArray};
use arrow::buffer::{NullBuffer, OffsetBuffer};
use arrow::datatypes::Field;
use pivotry_base::{Error, Result};

pub(crate) fn offsets(lengths: impl Iterator<Item = usize>) -> Result<OffsetBuffer<i32>> {
    OffsetBuffer::try_from_lengths(lengths)
        .map_err(|_| Error::data("a few groups hold more than 2^31 values between them"))
}

pub(crate) fn lists(
    offsets: OffsetBuffer<i32>,
    items: ArrayRef,
    nulls: Option<NullBuffer>,
) -> Result<ArrayRef> {
    let field = Field::new_list_field(items.data_type().clone(), true);
    Ok(Arc::new(ListArray::try_new(Arc::new(field), offsets, items, nulls)?))
}

/// The items of a list for each cell.
pub(crate) fn items(lists: &ArrayRef) -> ArrayRef {
    let lists = lists.as_list::<i32>();
    let (first, last) = (lists.offsets()[0] as usize, lists.offsets()[lists.len()] as usize);
    lists.values().slice(first, last - first)
}

/// The cell of each of the [`items`].
pub(super) fn cells_of_items(cells: &[u32], lists: &ArrayRef) -> Vec<u32> {
    let mut repeated = Vec::new();
    for (&cell, length) in cells.iter().zip(lists.as_list::<i32>().offsets().lengths()) {
        repeated.resize(repeated.len() + length, cell);
    }
    repeated
}
