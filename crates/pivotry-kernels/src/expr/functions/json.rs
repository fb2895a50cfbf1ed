//! Functions of JSON text, which is what values become where no Arrow type fits them all.

use std::collections::HashMap;
use std::sync::Arc;

use arrow::array::{ListBuilder, StringBuilder, StructBuilder};
use arrow::datatypes::{DataType, Field, Fields};
use pivotry_base::spell::JSON_EXTENSION;
use pivotry_base::{Error, Result};
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::Deserializer;

use super::Builtin;
use super::text::signature;
use crate::expr::{Call, Kernel};

pub(super) const FUNCTIONS: &[Builtin] = &[Builtin(&["json_entries"], entries)];

/// The key, which the item of an array lacks, and the value as it is spelt.
type Entry<'a> = (Option<String>, &'a str);

fn entries(call: &mut Call) -> Result<Kernel> {
    signature(call, "t", 1)?;
    let json = HashMap::from([
        ("ARROW:extension:name".to_owned(), JSON_EXTENSION.to_owned()),
        ("ARROW:extension:metadata".to_owned(), String::new()),
    ]);
    let text = |name| Field::new(name, DataType::Utf8, true);
    let fields = Fields::from(vec![text("key"), text("value").with_metadata(json)]);
    let data_type = DataType::new_list(DataType::Struct(fields.clone()), true);
    Ok(Kernel::new(data_type, move |values, rows| {
        let texts = values[0].texts();
        let (mut lists, mut bytes) =
            (ListBuilder::new(StructBuilder::from_fields(fields.clone(), rows)), 0);
        for row in 0..rows {
            let json = texts(row).map(str::trim).filter(|json| json.starts_with(['{', '[']));
            bytes += json.map_or(0, str::len);
            if bytes > i32::MAX as usize {
                return Err(Error::data("one batch of rows would hold more than 2 GB of text"));
            }
            let invalid = || Error::data("a value starts like JSON, but is not valid");
            for (key, value) in json.map_or(Some(Vec::new()), split).ok_or_else(invalid)? {
                let parts = [key.as_deref(), Some(value).filter(|&value| value != "null")];
                for (at, part) in parts.into_iter().enumerate() {
                    let texts = lists.values().field_builder::<StringBuilder>(at);
                    texts.into_iter().for_each(|texts| texts.append_option(part));
                }
                lists.values().append(true);
            }
            lists.append(json.is_some());
        }
        Ok(Arc::new(lists.finish()))
    }))
}

/// The entries of an object or an array, if it is valid. Values are not decoded, so numbers keep
/// all their digits.
fn split(json: &str) -> Option<Vec<Entry<'_>>> {
    let is_object = json.starts_with('{');
    let mut rest = json[1..].strip_suffix(if is_object { '}' } else { ']' })?.trim();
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
