//! Converting columns between types without changing a value.

mod nested;
mod parse;

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, make_array, new_null_array};
use arrow::compute::kernels::cmp::distinct;
use arrow::compute::{cast, nullif, take};
use arrow::datatypes::{DataType, Field, Float64Type, Int64Type, TimeUnit};

use crate::coded::{plain, unwrapped, value_type};
use crate::spell::{Notation, Speller, spell};
use crate::types::{decimal_shape, is_binary, is_json, is_text, type_name};
use crate::{Error, Result};

/// The characters of a value that a message quotes.
const QUOTED_CHARACTERS: usize = 60;

/// A column, which may be coded, in exactly the type `to`. Fails at the first value that would change.
pub fn exact(array: &ArrayRef, to: &DataType) -> Result<ArrayRef> {
    let from = array.data_type();
    if from == to {
        return Ok(Arc::clone(array));
    }
    if value_type(to) != to {
        return plain(&exact(array, value_type(to))?, to);
    }
    if value_type(from) != from {
        // An entry that fails may be one that no row uses, so only the rows can fail the column.
        if let Some(coded) = array.as_any_dictionary_opt()
            && coded.values().len() <= array.len()
            && let Ok(entries) = exact(coded.values(), to)
        {
            return Ok(take(&entries, coded.keys(), None)?);
        }
        return exact(&unwrapped(array)?, to);
    }
    if array.logical_null_count() == array.len() {
        return Ok(new_null_array(to, array.len()));
    }
    if is_text(to) && !is_text(from) && !is_binary(from) {
        return plain(&(Arc::new(spell(array)?) as ArrayRef), to);
    }
    if from.is_nested() && to.is_nested() {
        return nested::convert(array, to);
    }
    let converted = or_null(array, to)?;
    match first_lost(array, &converted) {
        Some(row) => Err(misfit(array, row, to)),
        None => Ok(converted),
    }
}

/// A column of the field `from`, with its text in quotes and its nested values spelt out if it is to
/// join JSON text in the field `to`.
///
/// JSON holds any text in that way, whereas plain text could not tell `{}` from `"{}"`.
pub fn quoted_for(array: &ArrayRef, from: &Field, to: &Field) -> Result<ArrayRef> {
    let own = value_type(array.data_type());
    if is_json(to) && !is_json(from) && (is_text(own) || own.is_nested()) {
        return Ok(Arc::new(Speller::new(array, None, Notation::Json)?.all(array.len())?));
    }
    Ok(Arc::clone(array))
}

/// A plain, flat column in a flat type, with null in place of each value that would change.
pub fn or_null(array: &ArrayRef, to: &DataType) -> Result<ArrayRef> {
    use DataType::*;
    let from = array.data_type();
    let bytes = |data_type| is_text(data_type) || is_binary(data_type);
    let dated = |data_type: &DataType| matches!(data_type, Date32 | Date64 | Timestamp(..));
    match (from, to) {
        _ if from == to => Ok(Arc::clone(array)),
        (Null, _) | (_, Null) => Ok(new_null_array(to, array.len())),
        (FixedSizeBinary(_), _) | (_, FixedSizeBinary(_)) if from != &Binary && to != &Binary => {
            or_null(&or_null(array, &Binary)?, to)
        }
        _ if bytes(from) && bytes(to) => Ok(cast(array, to)?),
        _ if is_text(from) && !to.is_nested() => parse::parse(plain(array, &Utf8)?.as_string(), to),
        // A float stands for its shortest spelling: 0.1, not 0.1000000000000000055.
        _ if from.is_floating() && decimal_shape(to).is_some() => parse::parse(&spell(array)?, to),
        _ if always_fits(array, to) => Ok(cast(array, to)?),
        (Timestamp(unit, Some(_)), Timestamp(to_unit, zone)) => {
            let unzoned = with_zone(array, *unit, None)?;
            with_zone(&or_null(&unzoned, &Timestamp(*to_unit, None))?, *to_unit, zone.clone())
        }
        (Timestamp(_, None) | Date32 | Date64, Timestamp(unit, Some(_))) => {
            Ok(cast(&or_null(array, &Timestamp(*unit, None))?, to)?)
        }
        (Boolean, _) | (_, Boolean) if from.is_integer() || to.is_integer() => {
            round_trip(array, to)
        }
        (Time32(_) | Time64(_), Time32(_) | Time64(_))
        | (Duration(_), Duration(_))
        | (Interval(_), Interval(_)) => round_trip(array, to),
        _ if from.is_numeric() && to.is_numeric() || dated(from) && dated(to) => {
            round_trip(array, to)
        }
        _ => Err(unrelated(from, to)),
    }
}

/// The first row that has a value in `before` and none in `after`.
pub fn first_lost(before: &dyn Array, after: &dyn Array) -> Option<usize> {
    if after.logical_null_count() == before.logical_null_count() {
        return None;
    }
    let (had, has) = (before.logical_nulls(), after.logical_nulls()?);
    (0..before.len())
        .find(|&row| has.is_null(row) && had.as_ref().is_none_or(|had| had.is_valid(row)))
}

/// One value for a message: spelt as in the output, in quotes if it is text, and cut if it is long.
pub fn quote(array: &dyn Array, row: usize) -> String {
    let Some(spelt) = spell(&array.slice(row, 1)).ok().filter(|spelt| spelt.is_valid(0)) else {
        return "null".to_owned();
    };
    let mut shown: String = spelt.value(0).chars().take(QUOTED_CHARACTERS).collect();
    if shown.len() < spelt.value(0).len() {
        shown.push('…');
    }
    if is_text(value_type(array.data_type())) { format!("'{shown}'") } else { shown }
}

/// The error for a row whose value the type `to` cannot hold.
pub fn misfit(array: &dyn Array, row: usize, to: &DataType) -> Error {
    let (value, to) = (quote(array, row), type_name(to));
    Error::data(if is_text(value_type(array.data_type())) {
        format!("cannot read {value} as {to}")
    } else {
        format!("cannot convert {value} to {to} without changing it")
    })
}

fn unrelated(from: &DataType, to: &DataType) -> Error {
    Error::schema(format!("cannot convert {} to {}", type_name(from), type_name(to)))
}

/// Whether the conversion is a widening that needs no round trip.
fn always_fits(array: &dyn Array, to: &DataType) -> bool {
    let from = array.data_type();
    let narrower = from.primitive_width() < to.primitive_width();
    match (from, to) {
        // Arrow's casts between integers give null for what does not fit.
        _ if from.is_integer() && to.is_integer() => true,
        (DataType::Int64, DataType::Float64) => {
            let values = array.as_primitive::<Int64Type>().values();
            values.iter().fold(0, |bits, value| bits | value.unsigned_abs()) <= 1 << 53
        }
        _ => narrower && to.is_floating() && (from.is_integer() || from.is_floating()),
    }
}

/// Casts there and back, and keeps the values that survive.
fn round_trip(array: &ArrayRef, to: &DataType) -> Result<ArrayRef> {
    let there = cast(array, to)?;
    let mut changed = distinct(array, &cast(&there, array.data_type())?)?;
    if array.data_type().is_floating() {
        // Arrow compares floats by their bits, but -0.0 is 0 and one NaN is as good as another.
        let wide = |array: &ArrayRef| cast(array, &DataType::Float64);
        let (before, after) = (wide(array)?, wide(&there)?);
        let pairs = before.as_primitive::<Float64Type>().iter();
        let pairs = pairs.zip(after.as_primitive::<Float64Type>());
        let same = |a: f64, b: f64| a == b || a.is_nan() && b.is_nan();
        changed = pairs.map(|(a, b)| Some(!a.zip(b).is_some_and(|(a, b)| same(a, b)))).collect();
    }
    if changed.true_count() == 0 {
        return Ok(there);
    }
    Ok(nullif(&there, &changed)?)
}

/// The same instants, labelled with another zone or none.
fn with_zone(array: &ArrayRef, unit: TimeUnit, zone: Option<Arc<str>>) -> Result<ArrayRef> {
    let relabelled = array.to_data().into_builder().data_type(DataType::Timestamp(unit, zone));
    Ok(make_array(relabelled.build()?))
}
