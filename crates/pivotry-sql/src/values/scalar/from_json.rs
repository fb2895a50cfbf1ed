//! `from_json`: JSON text as values of a given type.

use std::collections::HashMap;
use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, MapArray, StringArray, StructArray};
use arrow::datatypes::DataType::{self, *};
use datafusion::logical_expr::Expr;
use pivotry_base::Result;
use serde_json::Value;

use super::json::{entries, standard};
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
        let texts = values[0].array().as_string::<i32>();
        let texts = Vec::from_iter(texts.iter().map(|text| text.map(standard)));
        let documents = Vec::from_iter(texts.iter().map(|text| {
            let text = text.as_deref().filter(|text| !text.is_empty())?;
            let document = serde_json::from_str::<Value>(text).is_ok().then_some(text);
            reader.has_lost |= document.is_none();
            // Where a struct is wanted, a text that holds none gives one of nulls.
            match to {
                Struct(_) => document.filter(|text| text.starts_with('{')).or(Some("{}")),
                _ => document,
            }
        }));
        let column = reader.column(&documents, &to)?;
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
    /// Each value is as it was spelt, so that numbers keep all their digits.
    fn column(&mut self, values: &[Option<&str>], to: &DataType) -> Result<ArrayRef> {
        let objects =
            Vec::from_iter(values.iter().map(|value| members(value.filter(|_| to.is_nested())?)));
        let objects = || objects.iter().map(Option::as_ref);
        let column: ArrayRef = match to {
            Struct(fields) => {
                let columns = fields.iter().map(|field| {
                    let own = objects()
                        .map(|object| Some(object?.iter().find(|(key, _)| key == field.name())?.1));
                    self.column(&Vec::from_iter(own), field.data_type())
                });
                let nulls = objects().map(|object| object.is_some()).collect();
                Arc::new(StructArray::try_new(
                    fields.clone(),
                    columns.collect::<Result<_>>()?,
                    Some(nulls),
                )?)
            }
            List(item) => {
                let arrays = Vec::from_iter(values.iter().map(|value| entries((*value)?, '[')));
                let items = Vec::from_iter(arrays.iter().flatten().flatten().map(|it| Some(it.1)));
                lists(
                    &Vec::from_iter(arrays.iter().map(|array| array.as_ref().map(Vec::len))),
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
                    self.column(&Vec::from_iter(entries().map(|(_, value)| Some(*value))), value)?;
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
        let absent = values.iter().filter(|value| value.is_none_or(|it| it == "null")).count();
        self.has_lost |= column.logical_null_count() > absent;
        Ok(column)
    }
}

/// The members of an object. Of those with one key, the last has the place of the first.
fn members(json: &str) -> Option<Vec<(String, &str)>> {
    let (mut members, mut places) = (Vec::<(String, &str)>::new(), HashMap::new());
    for (key, value) in entries(json, '{')? {
        let key = key?;
        let place = *places.entry(key.clone()).or_insert(members.len());
        match members.get_mut(place) {
            Some(member) => member.1 = value,
            None => members.push((key, value)),
        }
    }
    Some(members)
}

/// A value as text, if it is of a kind that may be read as this type.
fn leaf(json: &str, to: &DataType) -> Option<String> {
    match (json.chars().next()?, to) {
        ('n', _) => None,
        ('"', Utf8 | Date32 | Timestamp(..) | Decimal128(..)) => serde_json::from_str(json).ok(),
        ('-' | '0'..='9', Timestamp(..)) => {
            Some(chrono::DateTime::from_timestamp(json.parse().ok()?, 0)?.to_string())
        }
        ('-' | '0'..='9', _) if to.is_numeric() => Some(json.to_owned()),
        ('t' | 'f', Boolean) | (_, Utf8) => Some(json.to_owned()),
        _ => None,
    }
}
