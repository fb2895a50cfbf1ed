//! States that hold many values for each cell, and their exported form: a list for each cell.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, ListArray};
use arrow::buffer::{NullBuffer, OffsetBuffer};
use arrow::datatypes::Field;
use pivotry_base::{Error, Result};
use smallvec::SmallVec;

/// The words of one cell. Up to two need no allocation, which matters with nearly unique keys.
pub(super) type Bag = SmallVec<[i64; 2]>;

/// Cells that one task finishes at the least, so that small bags do not drown in scheduling.
pub(super) const CELLS_PER_TASK: usize = 16;

/// The words of these cells, one cell after the other, and where each cell's begin.
pub(super) fn concat_bags(bags: &[Bag], cells: &[u32]) -> Result<(OffsetBuffer<i32>, Vec<i64>)> {
    let picked: Vec<&[i64]> = cells.iter().map(|&cell| bags[cell as usize].as_slice()).collect();
    Ok((offsets(picked.iter().map(|bag| bag.len()))?, picked.concat()))
}

pub(super) fn offsets(lengths: impl Iterator<Item = usize>) -> Result<OffsetBuffer<i32>> {
    OffsetBuffer::try_from_lengths(lengths)
        .map_err(|_| Error::data("a few groups hold more than 2^31 values between them"))
}

pub(super) fn lists(
    offsets: OffsetBuffer<i32>,
    items: ArrayRef,
    nulls: Option<NullBuffer>,
) -> Result<ArrayRef> {
    let field = Field::new_list_field(items.data_type().clone(), true);
    Ok(Arc::new(ListArray::try_new(Arc::new(field), offsets, items, nulls)?))
}

/// The items of a list for each cell.
pub(super) fn items(lists: &ArrayRef) -> ArrayRef {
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

/// Each cell with its share of the words of the [`items`].
pub(super) fn words_by_cell<'a>(
    cells: &'a [u32],
    lists: &'a ArrayRef,
    mut words: &'a [i64],
) -> impl Iterator<Item = (usize, &'a [i64])> {
    let lengths = lists.as_list::<i32>().offsets().lengths();
    cells.iter().zip(lengths).map(move |(&cell, length)| {
        let share;
        (share, words) = words.split_at(length);
        (cell as usize, share)
    })
}
