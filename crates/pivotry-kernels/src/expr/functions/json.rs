//! Functions of JSON text, which is what values become where no Arrow type fits them all.

use std::sync::Arc;

use arrow::array::{ListBuilder, StringBuilder, StructBuilder};
use arrow::datatypes::{DataType, Field, Fields};
use pivotry_base::spell::{Notation, Speller};
use pivotry_base::{Error, Result};
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::Deserializer;

use super::Builtin;
use super::text::{build, signature};
use crate::document::{json_field, unquoted};
use crate::expr::{Call, Kernel};

pub(super) const FUNCTIONS: &[Builtin] = &[
    Builtin(&["json_entries"], entries),
    Builtin(&["json"], marked),
    Builtin(&["to_json"], spelt),
    Builtin(&["json_text"], text),
];

/// Text that is JSON already, marked as such.
fn marked(call: &mut Call) -> Result<Kernel> {
    signature(call, "t", 1)?;
    call.convert(0, &DataType::Utf8)?;
    let kernel = Kernel::new(DataType::Utf8, |values, rows| {
        let mut texts = (0..rows).filter_map(values[0].texts());
        match texts.find_map(|text| serde_json::from_str::<IgnoredAny>(text).err()) {
            Some(error) => Err(Error::data(format!("a value is not JSON: {error}"))),
            None => Ok(Arc::clone(values[0].array())),
        }
    });
    Ok(kernel.giving_json())
}

fn spelt(call: &mut Call) -> Result<Kernel> {
    call.takes(1..=1)?;
    let field = call.arguments[0].field("");
    let kernel = Kernel::new(DataType::Utf8, move |values, rows| {
        Ok(Arc::new(Speller::new(values[0].array(), Some(&field), Notation::Json)?.all(rows)?))
    });
    Ok(kernel.giving_json())
}

fn text(call: &mut Call) -> Result<Kernel> {
    signature(call, "t", 1)?;
    Ok(Kernel::new(DataType::Utf8, |values, rows| {
        let texts = values[0].texts();
        build(rows, |row, out| texts(row).map(|json| out.push_str(&unquoted(json))))
    }))
}

/// The key, which the item of an array lacks, and the value as it is spelt.
type Entry<'a> = (Option<String>, &'a str);

fn entries(call: &mut Call) -> Result<Kernel> {
    signature(call, "t", 1)?;
    let fields = Fields::from(vec![Field::new("key", DataType::Utf8, true), json_field("value")]);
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
