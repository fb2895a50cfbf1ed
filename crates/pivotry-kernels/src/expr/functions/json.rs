//! Functions of JSON text, which is what values become where no Arrow type fits them all.

use std::sync::Arc;

use arrow::array::{ListBuilder, StringBuilder, StructBuilder};
use arrow::datatypes::{DataType, Field, Fields};
use pivotry_base::spell::{Notation, Speller};
use pivotry_base::{Error, Result};
use serde::de::IgnoredAny;

use super::Builtin;
use super::text::{build, signature};
use crate::document::{json_entries, json_field, unquoted};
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
            for (key, value) in json.map_or(Some(Vec::new()), json_entries).ok_or_else(invalid)? {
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
