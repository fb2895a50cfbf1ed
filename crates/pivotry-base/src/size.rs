//! Estimates of memory, by which batches, queues and blocks are bounded.

use arrow::array::{Array, AsArray, OffsetSizeTrait};
use arrow::datatypes::DataType;

use crate::coded::value_type;

/// The bytes of an array's own rows. Arrow's figure counts the whole of each buffer, which thousands of
/// slices may share. A coded column counts as what it will be when written out.
pub fn bytes_of(array: &dyn Array) -> usize {
    fn span<O: OffsetSizeTrait>(offsets: &[O]) -> usize {
        (offsets[offsets.len() - 1] - offsets[0]).as_usize()
    }
    fn items<O: OffsetSizeTrait>(offsets: &[O], items: &dyn Array) -> usize {
        size_of_val(offsets) + bytes_of(&items.slice(offsets[0].as_usize(), span(offsets)))
    }
    let rows = array.len();
    match array.data_type() {
        DataType::Null | DataType::Boolean => rows,
        DataType::Utf8 => 4 * rows + span(array.as_string::<i32>().offsets()),
        DataType::LargeUtf8 => 8 * rows + span(array.as_string::<i64>().offsets()),
        DataType::Binary => 4 * rows + span(array.as_binary::<i32>().offsets()),
        DataType::LargeBinary => 8 * rows + span(array.as_binary::<i64>().offsets()),
        DataType::Utf8View => 16 * rows + array.as_string_view().total_buffer_bytes_used(),
        DataType::BinaryView => 16 * rows + array.as_binary_view().total_buffer_bytes_used(),
        DataType::FixedSizeBinary(width) => rows * *width as usize,
        DataType::List(_) => {
            items(array.as_list::<i32>().offsets(), array.as_list::<i32>().values())
        }
        DataType::LargeList(_) => {
            items(array.as_list::<i64>().offsets(), array.as_list::<i64>().values())
        }
        DataType::Map(..) => items(array.as_map().offsets(), array.as_map().entries()),
        DataType::FixedSizeList(..) => bytes_of(array.as_fixed_size_list().values()),
        DataType::Struct(_) => {
            array.as_struct().columns().iter().map(|column| bytes_of(column)).sum()
        }
        DataType::Dictionary(..) => {
            let entries = array.as_any_dictionary().values();
            rows * (bytes_of(entries) / entries.len().max(1)).max(4)
        }
        other => rows * value_type(other).primitive_width().unwrap_or(32),
    }
}
