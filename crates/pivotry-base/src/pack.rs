//! Dictionaries of the types that Arrow's cast will not put into one.

use std::collections::HashMap;
use std::sync::Arc;

use arrow::array::{Array, ArrayData, ArrayRef, UInt64Array, make_array};
use arrow::compute::{cast, take};
use arrow::datatypes::DataType;
use arrow::row::{RowConverter, SortField};

use crate::Result;
use crate::coded::{plain, unwrapped, value_type};
use crate::types::{is_binary, is_text, list_item};

/// Whether a type has such a dictionary at any depth.
pub(crate) fn is_needed(data_type: &DataType) -> bool {
    use DataType::*;
    match data_type {
        Dictionary(_, entry) => {
            let is_span = matches!(**entry, Duration(_) | Interval(_));
            is_span || !(entry.is_primitive() || is_text(entry) || is_binary(entry))
        }
        other => children(other).into_iter().any(is_needed),
    }
}

/// A column in a type that differs from its own only in what is behind a dictionary.
pub(crate) fn pack(array: &ArrayRef, to: &DataType) -> Result<ArrayRef> {
    let (outer, children) = match to {
        DataType::Dictionary(key, entry) => {
            let (keys, entries) = distinct(&plain(array, entry)?)?;
            (plain(&keys, key)?.to_data(), vec![entries.to_data()])
        }
        DataType::RunEndEncoded(ends, values) => {
            // Each row is a run of its own.
            let rows: ArrayRef = Arc::new(UInt64Array::from_iter_values(1..=array.len() as u64));
            let children =
                [plain(&rows, ends.data_type())?, plain(&unwrapped(array)?, values.data_type())?];
            let outer = ArrayData::builder(to.clone()).len(array.len());
            return Ok(make_array(
                outer.child_data(children.map(|child| child.to_data()).into()).build()?,
            ));
        }
        _ => {
            let outer = cast(array, value_type(array.data_type()))?.to_data();
            let pairs = outer.child_data().iter().zip(children(to));
            let packed =
                pairs.map(|(child, to)| Ok(plain(&make_array(child.clone()), to)?.to_data()));
            let packed = packed.collect::<Result<_>>()?;
            (outer, packed)
        }
    };
    Ok(make_array(outer.into_builder().data_type(to.clone()).child_data(children).build()?))
}

/// For each row its place among the distinct values, and those values.
fn distinct(values: &ArrayRef) -> Result<(ArrayRef, ArrayRef)> {
    let converter = RowConverter::new(vec![SortField::new(values.data_type().clone())])?;
    let rows = converter.convert_columns(std::slice::from_ref(values))?;
    let (mut places, mut firsts) = (HashMap::new(), Vec::new());
    let keys = rows.iter().zip(0..).map(|(value, row)| {
        *places.entry(value).or_insert_with(|| {
            firsts.push(row);
            firsts.len() as u64 - 1
        })
    });
    let keys = UInt64Array::new(keys.collect(), values.logical_nulls());
    Ok((Arc::new(keys), take(values, &UInt64Array::from(firsts), None)?))
}

pub(crate) fn children(data_type: &DataType) -> Vec<&DataType> {
    match data_type {
        DataType::Struct(fields) => fields.iter().map(|field| field.data_type()).collect(),
        DataType::Map(child, _) | DataType::RunEndEncoded(_, child) => vec![child.data_type()],
        other => list_item(other).map(|item| item.data_type()).into_iter().collect(),
    }
}
