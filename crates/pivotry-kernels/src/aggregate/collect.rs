//! `list` and `string_agg`.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, LargeStringBuilder};
use arrow::datatypes::DataType;
use pivotry_base::coded::plain;
use pivotry_base::convert::exact;
use pivotry_base::{Error, Result};

use super::gather::{Gathered, gathering};
use super::lists::lists;
use super::{Arguments, State};

pub(super) fn list(arguments: &Arguments) -> Result<State> {
    gathering([arguments.value_type(0)], |Gathered { offsets, mut columns }| {
        let has_rows = offsets.lengths().map(|length| length > 0).collect();
        Ok(lists(offsets, columns.remove(0), Some(has_rows))?)
    })
}

pub(super) fn string_agg(arguments: &Arguments) -> Result<State> {
    let separator = arguments.values[1].as_literal();
    let Some(separator) =
        separator.filter(|value| value.data_type().is_string() && value.is_valid(0))
    else {
        let error =
            Error::job(format!("{} needs constant text as its second argument", arguments.call));
        return Err(error.with_help("put it in single quotes: string_agg(x, ', ')"));
    };
    let separator = plain(separator, &DataType::Utf8)?.as_string::<i32>().value(0).to_owned();
    gathering([arguments.value_type(0)], move |Gathered { offsets, columns }| {
        let texts = exact(&columns[0], &DataType::LargeUtf8)?;
        let mut texts = texts.as_string::<i64>().iter();
        let (mut joined, mut parts) = (LargeStringBuilder::new(), Vec::new());
        for length in offsets.lengths() {
            parts.clear();
            parts.extend(texts.by_ref().take(length).flatten());
            joined.append_option((!parts.is_empty()).then(|| parts.join(&separator)));
        }
        Ok(plain(&(Arc::new(joined.finish()) as ArrayRef), &DataType::Utf8)?)
    })
}
