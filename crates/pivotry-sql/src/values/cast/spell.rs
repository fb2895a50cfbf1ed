//! Writes values as Spark's cast to a string does.

use std::fmt::{LowerExp, Write};

use arrow::array::{Array, ArrayRef, AsArray, MapArray};
use arrow::datatypes::DataType::{self, *};
use arrow::datatypes::{Decimal128Type, Float32Type, Float64Type, Int64Type};
use arrow::util::display::{ArrayFormatter, FormatOptions};
use pivotry_base::Result;
use pivotry_kernels::expr::Zone;

use crate::values::rows::retyped;
use crate::values::time::nanos::{MICRO, is_fine};
use crate::values::time::{DAY, SECOND, Span, clock, pattern::Pattern};
use crate::values::types::{self, is_interval};

/// Appends the value in a row of some column to a text.
pub type Writer<'a> = Box<dyn Fn(usize, &mut String) + 'a>;

/// The writer for a column of a usual type. Null, as it may stand in a list, is `null`.
pub fn writer<'a>(array: &'a ArrayRef, zone: &Zone) -> Result<Writer<'a>> {
    let write: Writer = match array.data_type() {
        Float32 => {
            Box::new(|row, text| float(array.as_primitive::<Float32Type>().value(row), text))
        }
        Float64 => {
            Box::new(|row, text| float(array.as_primitive::<Float64Type>().value(row), text))
        }
        Binary => Box::new(|row, text| {
            *text += &String::from_utf8_lossy(array.as_binary::<i32>().value(row))
        }),
        Timestamp(..) => {
            let times = retyped(array, &Int64)?.as_primitive::<Int64Type>().clone();
            let ticks = if is_fine(array.data_type()) { MICRO } else { 1 };
            let (clock, pattern) =
                (clock(array.data_type(), zone), Pattern::new("yyyy-MM-dd HH:mm:ss")?);
            Box::new(move |row, text| {
                pattern.write(times.value(row).div_euclid(ticks), clock, text);
                fraction(times.value(row).rem_euclid(SECOND * ticks) * (MICRO / ticks), text);
            })
        }
        Decimal128(_, scale @ 7..) => {
            let values = array.as_primitive::<Decimal128Type>();
            Box::new(move |row, text| {
                *text +=
                    &tiny(values.value(row), *scale).unwrap_or_else(|| values.value_as_string(row))
            })
        }
        kind if is_interval(kind) => {
            let spans = Vec::from_iter(Span::all(array));
            Box::new(move |row, text| *text += &interval(spans[row].unwrap_or_default(), kind))
        }
        List(_) => {
            let lists = array.as_list::<i32>();
            let item = writer(lists.values(), zone)?;
            Box::new(move |row, text| {
                joined(text, ["[", ", ", "]"], range(lists.offsets(), row), &item)
            })
        }
        Map(..) => {
            let maps = array.as_map();
            entries(maps, writer(maps.keys(), zone)?, [", ", " -> "], writer(maps.values(), zone)?)
        }
        Struct(_) => {
            let fields = array.as_struct().columns().iter().map(|field| writer(field, zone));
            let fields = fields.collect::<Result<Vec<_>>>()?;
            Box::new(move |row, text| {
                joined(text, ["{", ", ", "}"], &fields, |field, text| field(row, text))
            })
        }
        _ => {
            const PLAIN: &FormatOptions = &FormatOptions::new();
            let formatter = ArrayFormatter::try_new(array, PLAIN)?;
            Box::new(move |row, text| _ = formatter.value(row).write(text))
        }
    };
    Ok(or_null(array, write))
}

/// A writer that gives `null` for the nulls of its column.
pub fn or_null<'a>(array: &ArrayRef, write: Writer<'a>) -> Writer<'a> {
    let Some(nulls) = array.logical_nulls() else { return write };
    Box::new(move |row, text| if nulls.is_null(row) { *text += "null" } else { write(row, text) })
}

/// A writer of maps in braces, with one separator between entries and another after each key.
pub fn entries<'a>(
    maps: &'a MapArray,
    key: Writer<'a>,
    [between, after]: [&'a str; 2],
    value: Writer<'a>,
) -> Writer<'a> {
    Box::new(move |row, text| {
        joined(text, ["{", between, "}"], range(maps.offsets(), row), |entry, text| {
            key(entry, text);
            *text += after;
            value(entry, text);
        });
    })
}

/// The items of one list or map.
pub fn range(offsets: &[i32], row: usize) -> std::ops::Range<usize> {
    offsets[row] as usize..offsets[row + 1] as usize
}

/// Writes items between an opening and a closing, with a separator.
pub fn joined<T>(
    text: &mut String,
    [opening, separator, closing]: [&str; 3],
    items: impl IntoIterator<Item = T>,
    write: impl Fn(T, &mut String),
) {
    *text += opening;
    for (at, item) in items.into_iter().enumerate() {
        *text += if at > 0 { separator } else { "" };
        write(item, text);
    }
    *text += closing;
}

/// As Java does: `0.001` and `9999999.0`, but `1.0E-4` and `1.0E7`.
pub fn float<F: Into<f64> + LowerExp + std::fmt::Debug + Copy>(value: F, text: &mut String) {
    match value.into() {
        f64::INFINITY => *text += "Infinity",
        f64::NEG_INFINITY => *text += "-Infinity",
        wide if wide == 0.0 || wide.is_nan() || (1e-3..1e7).contains(&wide.abs()) => {
            _ = write!(text, "{value:?}");
        }
        _ => {
            let spelt = format!("{value:e}");
            *text += &spelt.replace('e', if spelt.contains('.') { "E" } else { ".0E" });
        }
    }
}

/// Java writes a decimal below a millionth with an exponent.
fn tiny(value: i128, scale: i8) -> Option<String> {
    let digits = value.unsigned_abs().to_string();
    let (exponent, (first, rest)) =
        (digits.len() as i32 - 1 - i32::from(scale), digits.split_at(1));
    let (sign, point) = (if value < 0 { "-" } else { "" }, if rest.is_empty() { "" } else { "." });
    (exponent < -6).then(|| format!("{sign}{first}{point}{rest}E{exponent}"))
}

/// The nanoseconds after a second, without trailing zeros.
fn fraction(nanos: i64, text: &mut String) {
    if nanos > 0 {
        *text += format!(".{nanos:09}").trim_end_matches('0');
    }
}

fn interval(Span { months, micros }: Span, kind: &DataType) -> String {
    let sign = if months < 0 || micros < 0 { "-" } else { "" };
    let (seconds, days) = (micros.unsigned_abs() / SECOND as u64, micros / DAY);
    let mut time =
        format!("{:02}:{:02}:{:02}", seconds / 3600 % 24, seconds / 60 % 60, seconds % 60);
    fraction((micros % SECOND).abs() * MICRO, &mut time);
    match *kind {
        types::MONTHS => format!("INTERVAL '{months}' MONTH"),
        types::DAYS => format!("INTERVAL '{days}' DAY"),
        types::ELAPSED => format!("INTERVAL '{sign}{} {time}' DAY TO SECOND", days.abs()),
        _ => format!("{months} months {days} days {time}"),
    }
}
