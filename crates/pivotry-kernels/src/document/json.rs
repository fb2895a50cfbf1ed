//! JSON text, which is what a field becomes whose rows have different shapes.

use std::borrow::Cow;

use arrow::datatypes::{DataType, Field};
use pivotry_base::types::as_json;
use pivotry_base::{Error, Result};
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::{Deserializer, Value};

use super::KEYWORD;
use super::walk::beyond;

pub(crate) fn json_field(name: &str) -> Field {
    as_json(Field::new(name, DataType::Utf8, true))
}

/// The text of a JSON string. Any other value stays as it is spelt.
pub(crate) fn unquoted(json: &str) -> Cow<'_, str> {
    serde_json::from_str(json).map_or(Cow::Borrowed(json), Cow::Owned)
}

pub(super) fn parse(json: &str) -> Result<Value> {
    serde_json::from_str(json)
        .map_err(|error| Error::data(format!("a value is marked as JSON, but is not: {error}")))
}

/// Calls `found` with each value at a path.
pub(super) fn visit(value: &Value, path: &str, found: &mut impl FnMut(&Value)) {
    match value {
        Value::Null => {}
        Value::Array(items) => items.iter().for_each(|item| visit(item, path, found)),
        Value::Object(members) if !path.is_empty() => {
            for (name, member) in members {
                beyond(name, path).into_iter().for_each(|rest| visit(member, rest, found));
            }
        }
        Value::Object(_) if !holds_values(value) => {}
        _ if path.is_empty() || path == &KEYWORD[1..] => found(value),
        _ => {}
    }
}

fn holds_values(value: &Value) -> bool {
    match value {
        Value::Array(items) => items.iter().any(holds_values),
        Value::Object(members) => members.values().any(holds_values),
        scalar => !scalar.is_null(),
    }
}

/// The entries of an object or an array, if it is valid. Values are not decoded, so numbers keep
/// all their digits. The items of an array have no keys.
pub fn json_entries(json: &str) -> Option<Vec<(Option<String>, &str)>> {
    let is_object = json.starts_with('{');
    let mut rest =
        json.strip_prefix(['{', '['])?.strip_suffix(if is_object { '}' } else { ']' })?.trim();
    let mut entries = Vec::new();
    while !rest.is_empty() {
        if !entries.is_empty() {
            rest = rest.strip_prefix(',')?;
        }
        let mut key = None;
        if is_object {
            key = Some(take::<String>(&mut rest)?.0);
            rest = rest.strip_prefix(':')?;
        }
        entries.push((key, take::<IgnoredAny>(&mut rest)?.1));
    }
    Some(entries)
}

/// Takes one value off the front, and gives it with its spelling.
fn take<'a, T: DeserializeOwned>(json: &mut &'a str) -> Option<(T, &'a str)> {
    let mut values = Deserializer::from_str(json).into_iter();
    let value = values.next()?.ok()?;
    let (spelt, rest) = json.split_at(values.byte_offset());
    *json = rest.trim_start();
    Some((value, spelt.trim_start()))
}
