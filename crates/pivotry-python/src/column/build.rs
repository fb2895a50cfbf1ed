//! Makes columns of NumPy's bytes, of Python's strings, and of other columns.

use std::panic::AssertUnwindSafe;
use std::ptr::NonNull;
use std::sync::Arc;

use numpy::PyReadonlyArray1;
use pivotry::arrow::array::{ArrayData, ArrayRef, LargeStringBuilder, make_array};
use pivotry::arrow::buffer::Buffer;
use pivotry::arrow::datatypes::{DataType, Field};
use pyo3::prelude::*;
use pyo3::types::{PyList, PyString};

use super::Column;
use crate::error::raise;

pub(super) type Bytes<'py> = PyReadonlyArray1<'py, u8>;

/// A column in Arrow's layout, which is checked. A nested `kind` takes its type from the `children`.
pub(super) fn of_buffers(
    kind: &str,
    rows: usize,
    valid: Option<Bytes>,
    buffers: &[Bytes],
    children: &[(String, PyRef<Column>)],
) -> PyResult<Column> {
    let mut fields = children.iter().map(|(name, child)| child.field.clone().with_name(name));
    let mut item = || fields.next().unwrap_or_else(|| Field::new_list_field(DataType::Null, true));
    let data_type = match kind {
        "list" => DataType::LargeList(Arc::new(item())),
        "category" | "ordered category" => {
            DataType::Dictionary(Box::new(DataType::Int32), Box::new(item().data_type().clone()))
        }
        "struct" => DataType::Struct(fields.collect()),
        flat => flat.parse().map_err(raise)?,
    };
    let children = children.iter().map(|(_, child)| Ok(child.whole()?.to_data()));
    let data = ArrayData::builder(data_type)
        .len(rows)
        .null_bit_buffer(valid.as_ref().map(shared).transpose()?)
        .buffers(buffers.iter().map(shared).collect::<PyResult<_>>()?)
        .child_data(children.collect::<PyResult<_>>()?)
        .align_buffers(true);
    let Column { field, chunks } = make_array(data.build().map_err(raise)?).into();
    Ok(Column { field: field.with_dict_is_ordered(kind == "ordered category"), chunks })
}

/// A column of text, unless a value is neither a string nor `None`.
pub(super) fn of_text(values: &Bound<PyList>) -> PyResult<Option<Column>> {
    let mut texts = LargeStringBuilder::with_capacity(values.len(), 0);
    for value in values {
        match value.cast::<PyString>() {
            Ok(text) => texts.append_value(text.to_str()?),
            Err(_) if value.is_none() => texts.append_null(),
            Err(_) => return Ok(None),
        }
    }
    Ok(Some((Arc::new(texts.finish()) as ArrayRef).into()))
}

#[expect(unsafe_code, reason = "a frame is taken without copying")]
fn shared(array: &Bytes) -> PyResult<Buffer> {
    let bytes = array.as_slice()?;
    let owner = Arc::new(AssertUnwindSafe(array.as_any().clone().unbind()));
    // SAFETY: the buffer holds the array, and NumPy neither frees nor moves the bytes of one that is held.
    Ok(unsafe { Buffer::from_custom_allocation(NonNull::from(bytes).cast(), bytes.len(), owner) })
}
