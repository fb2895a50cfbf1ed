//! `from_json`: JSON text as values of a given type.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, MapArray, StringArray, StructArray};
use arrow::datatypes::DataType::{self, *};
use datafusion::logical_expr::Expr;
use pivotry_base::Result;
use serde_json::Value;

use super::json::standard;
use crate::values::call::Call;
use crate::values::call::Wants::{Any, Text};
use crate::values::cast::Caster;
use crate::values::rows::{lists, unreadable};
use crate::values::scope::described;
use crate::values::types::entry_types;

/// The second argument is a null of the type to read. What has another type is null, with a warning.
pub fn from_json(call: Call) -> Result<Expr> {
    let call = call.takes(&[Text, Any])?;
    let (to, source, settings) = (call.kind(1), described(&call.args[0]), call.scope.settings);
    let (notes, caster) = (settings.notes.clone(), Caster::quiet(settings));
    call.reading().computes(to.clone(), move |values, _| {
        let mut reader = Reader { caster: &caster, has_lost: false };
        let documents = Vec::from_iter(values[0].array().as_string::<i32>().iter().map(|text| {
            let text = Some(standard(text?)).filter(|text| !text.is_empty())?;
            let document = serde_json::from_str::<Value>(&text).ok();
            let is_fit =
                document.as_ref().is_some_and(|it| it.is_object() || matches!(to, List(_)));
            reader.has_lost |= document.is_none();
            // Where a struct is wanted, a text that holds none gives one of nulls.
            if !is_fit && matches!(to, Struct(_)) {
                Some(Value::Object(Default::default()))
            } else {
                document
            }
        }));
        let column = reader.column(&Vec::from_iter(documents.iter().map(Option::as_ref)), &to)?;
        if reader.has_lost {
            notes.warn(unreadable(&source, &to));
        }
        Ok(column)
    })
}

struct Reader<'a> {
    caster: &'a Caster,
    has_lost: bool,
}

impl Reader<'_> {
    fn column(&mut self, values: &[Option<&Value>], to: &DataType) -> Result<ArrayRef> {
        let objects = || values.iter().map(|value| value.and_then(Value::as_object));
        let column: ArrayRef = match to {
            Struct(fields) => {
                let columns = fields.iter().map(|field| {
                    self.column(
                        &Vec::from_iter(objects().map(|object| object?.get(field.name()))),
                        field.data_type(),
                    )
                });
                let nulls = objects().map(|object| object.is_some()).collect();
                Arc::new(StructArray::try_new(
                    fields.clone(),
                    columns.collect::<Result<_>>()?,
                    Some(nulls),
                )?)
            }
            List(item) => {
                let arrays = values.iter().map(|value| value.and_then(Value::as_array));
                let items = Vec::from_iter(arrays.clone().flatten().flatten().map(Some));
                lists(
                    &Vec::from_iter(arrays.map(|array| array.map(Vec::len))),
                    self.column(&items, item.data_type())?,
                )?
            }
            Map(entry, _)
                if let (Struct(fields), Some((key, value))) =
                    (entry.data_type(), entry_types(to)) =>
            {
                let entries = || objects().flatten().flatten();
                let keys: ArrayRef =
                    Arc::new(entries().map(|(key, _)| Some(key)).collect::<StringArray>());
                let values =
                    self.column(&Vec::from_iter(entries().map(|(_, value)| Some(value))), value)?;
                let entries = StructArray::try_new(
                    fields.clone(),
                    vec![self.caster.cast(&keys, key)?, values],
                    None,
                )?;
                let lengths = Vec::from_iter(objects().map(|object| Some(object?.len())));
                let (_, offsets, _, nulls) =
                    lists(&lengths, keys)?.as_list::<i32>().clone().into_parts();
                Arc::new(MapArray::try_new(Arc::clone(entry), offsets, entries, nulls, false)?)
            }
            _ => {
                let texts: StringArray = values.iter().map(|value| leaf((*value)?, to)).collect();
                self.caster.cast(&(Arc::new(texts) as _), to)?
            }
        };
        let absent = values.iter().filter(|value| value.is_none_or(Value::is_null)).count();
        self.has_lost |= column.logical_null_count() > absent;
        Ok(column)
    }
}

/// A value as text, if it is of a kind that may be read as this type.
fn leaf(value: &Value, to: &DataType) -> Option<String> {
    match (value, to) {
        (Value::Null, _) => None,
        (Value::String(text), Utf8 | Date32 | Timestamp(..) | Decimal128(..)) => Some(text.clone()),
        (Value::Number(seconds), Timestamp(..)) => {
            Some(chrono::DateTime::from_timestamp(seconds.as_i64()?, 0)?.to_string())
        }
        (Value::Number(_), _) if to.is_numeric() => Some(value.to_string()),
        (Value::Bool(_), Boolean) | (_, Utf8) => Some(value.to_string()),
        _ => None,
    }
}
