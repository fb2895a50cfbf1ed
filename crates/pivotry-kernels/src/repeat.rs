//! Repeats the rows of a column without copying its values.

use arrow::array::{Array, ArrayRef, AsArray, Int32Array};
use arrow::compute::take;
use arrow::datatypes::DataType;
use pivotry_base::coded::coded;
use pivotry_base::{Result, bytes_of};

/// The memory that one batch of repeated rows may take once its values are written out.
const BATCH_BYTES: usize = 32 << 20;

/// The source row of each output row.
#[derive(Clone, Debug)]
pub(crate) struct Repeat(Int32Array);

impl Repeat {
    pub(crate) fn new(rows: Vec<i32>) -> Self {
        Self(rows.into())
    }

    pub(crate) fn rows(&self) -> &[i32] {
        self.0.values()
    }

    /// A flat column becomes the dictionary of a coded one, so a grouping or a writer downstream looks
    /// at each value once, however often it is repeated.
    pub(crate) fn apply(&self, column: &ArrayRef) -> Result<ArrayRef> {
        match column.data_type() {
            DataType::Null
            | DataType::Boolean
            | DataType::Dictionary(..)
            | DataType::RunEndEncoded(..) => {}
            nested if nested.is_nested() => {}
            _ => return coded(self.0.clone(), column),
        }
        Ok(take(column, &self.0, None)?)
    }
}

/// The rows for a batch that repeats rows of these columns: fewer than `most` if some row is huge.
pub(crate) fn rows_per_batch(columns: &[ArrayRef], most: usize) -> usize {
    (BATCH_BYTES / columns.iter().map(widest_row).sum::<usize>().max(1)).clamp(1, most)
}

/// Roughly the bytes of a column's largest value.
fn widest_row(column: &ArrayRef) -> usize {
    fn longest(lengths: impl Iterator<Item = usize>) -> usize {
        lengths.max().unwrap_or(0)
    }
    let item = |items: &dyn Array| bytes_of(items) / items.len().max(1);
    let view = |view: &u128| *view as u32 as usize;
    match column.data_type() {
        DataType::Utf8 => longest(column.as_string::<i32>().offsets().lengths()),
        DataType::LargeUtf8 => longest(column.as_string::<i64>().offsets().lengths()),
        DataType::Binary => longest(column.as_binary::<i32>().offsets().lengths()),
        DataType::LargeBinary => longest(column.as_binary::<i64>().offsets().lengths()),
        DataType::Utf8View => longest(column.as_string_view().views().iter().map(view)),
        DataType::BinaryView => longest(column.as_binary_view().views().iter().map(view)),
        DataType::List(_) => {
            item(column.as_list::<i32>().values())
                * longest(column.as_list::<i32>().offsets().lengths())
        }
        DataType::LargeList(_) => {
            item(column.as_list::<i64>().values())
                * longest(column.as_list::<i64>().offsets().lengths())
        }
        DataType::Map(..) => {
            item(column.as_map().entries()) * longest(column.as_map().offsets().lengths())
        }
        DataType::Struct(_) => column.as_struct().columns().iter().map(widest_row).sum(),
        DataType::Dictionary(..) => widest_row(column.as_any_dictionary().values()),
        _ => item(column),
    }
}
