//! JSON values as an array of the shape that was found for them.

use std::sync::Arc;

use arrow::array::{
    Array, ArrayRef, BooleanArray, Float64Array, Int64Array, ListArray, MapArray, NullArray,
    StringArray, StructArray, TimestampMicrosecondArray,
};
use arrow::buffer::{NullBuffer, OffsetBuffer};
use arrow::datatypes::{DataType, Field, Fields};
use pivotry_base::convert::exact;
use pivotry_base::types::as_json;
use pivotry_base::{Error, Result};
use serde_json::Value;

use super::shape::{Shape, instant, typed};

/// A column and its field. The type depends on the shape alone.
pub(super) fn build(name: &str, shape: &Shape, values: &[&Value]) -> Result<(Field, ArrayRef)> {
    let each = || values.iter().map(|&value| plain(value));
    let nulls = || Some(NullBuffer::from_iter(each().map(|value| !value.is_null())));
    let array: ArrayRef = match shape {
        Shape::Null => Arc::new(NullArray::new(values.len())),
        Shape::Boolean => Arc::new(BooleanArray::from_iter(each().map(Value::as_bool))),
        Shape::Integer { .. } => Arc::new(Int64Array::from_iter(each().map(Value::as_i64))),
        Shape::Double => Arc::new(Float64Array::from_iter(each().map(Value::as_f64))),
        Shape::Time => {
            let micros = each().map(|value| Some(instant(value)?.1));
            Arc::new(TimestampMicrosecondArray::from_iter(micros).with_timezone("UTC"))
        }
        Shape::Text => {
            let texts = each().map(|value| value.as_str().or_else(|| Some(instant(value)?.0)));
            Arc::new(StringArray::from_iter(texts))
        }
        Shape::Typed(name, _) => {
            let data_type = name.parse().ok().filter(DataType::is_primitive);
            let data_type =
                data_type.ok_or_else(|| Error::data(format!("'{name}' is no type of values")))?;
            let spellings = values.iter().map(|value| Some(typed(value)?.1));
            exact(&(Arc::new(StringArray::from_iter(spellings)) as ArrayRef), &data_type)?
        }
        Shape::Json => {
            let texts = each().map(|value| (!value.is_null()).then(|| unmarked(value).to_string()));
            Arc::new(StringArray::from_iter(texts))
        }
        Shape::List(item) => {
            let ends =
                OffsetBuffer::from_lengths(each().map(|list| list.as_array().map_or(0, Vec::len)));
            let items = Vec::from_iter(each().filter_map(Value::as_array).flatten());
            let (field, items) = build(Field::LIST_FIELD_DEFAULT_NAME, item, &items)?;
            Arc::new(ListArray::try_new(field.into(), ends, items, nulls())?)
        }
        Shape::Struct { members, .. } => {
            let members = members.iter().map(|(name, shape)| member(name, shape, values));
            let (fields, arrays): (Vec<_>, _) = members.collect::<Result<_>>()?;
            Arc::new(StructArray::try_new(fields.into(), arrays, nulls())?)
        }
        Shape::Map(value) => {
            let ends = OffsetBuffer::from_lengths(
                each().map(|map| map.as_object().map_or(0, |map| map.len())),
            );
            let (keys, entries): (Vec<_>, Vec<_>) =
                each().filter_map(Value::as_object).flatten().unzip();
            let (keys, (field, entries)) =
                (StringArray::from_iter_values(keys), build("value", value, &entries)?);
            let fields =
                Fields::from(vec![Field::new("key", keys.data_type().clone(), false), field]);
            let entries = StructArray::try_new(fields, vec![Arc::new(keys), entries], None)?;
            let field = Field::new("entries", entries.data_type().clone(), false);
            Arc::new(MapArray::try_new(field.into(), ends, entries, nulls(), false)?)
        }
    };
    let field = Field::new(name, array.data_type().clone(), true);
    Ok((if *shape == Shape::Json { as_json(field) } else { field }, array))
}

/// The column of what some objects have under a key.
pub(super) fn member(name: &str, shape: &Shape, objects: &[&Value]) -> Result<(Field, ArrayRef)> {
    build(name, shape, &Vec::from_iter(objects.iter().map(|object| &object[name])))
}

/// A value without the type that it came with.
fn plain(value: &Value) -> &Value {
    typed(value).map_or(value, |(_, _, own)| plain(own))
}

/// A value as plain JSON throughout, in which instants are text.
fn unmarked(value: &Value) -> Value {
    let value = plain(value);
    match (value, instant(value)) {
        (_, Some((text, _))) => text.into(),
        (Value::Array(items), _) => items.iter().map(unmarked).collect(),
        (Value::Object(members), _) => {
            members.iter().map(|(name, own)| (name.clone(), unmarked(own))).collect()
        }
        (scalar, _) => scalar.clone(),
    }
}
