//! How values are spelt in text: in CSV fields, in JSON, in column names and on a terminal.
//!
//! Dates are `2025-01-02` and times RFC 3339, with their zone's offset if they have a zone. Decimals
//! are plain digits at their scale, floats the shortest digits that read back the same, bytes
//! hexadecimal, and nested values JSON.

use std::fmt;
use std::ops::Range;

use arrow::array::timezone::Tz;
use arrow::array::{
    Array, ArrowPrimitiveType, AsArray, MapArray, RunArray, StringArray, StructArray, UnionArray,
    downcast_integer_array, downcast_run_array,
};
use arrow::buffer::{NullBuffer, OffsetBuffer, ScalarBuffer};
use arrow::datatypes::{
    ArrowNativeType, DataType, Date32Type, Field, Float16Type, Float32Type, Float64Type,
    RunEndIndexType, TimeUnit,
};
use arrow::util::display::{ArrayFormatter, FormatOptions};
use chrono::{DateTime, Datelike, NaiveDate, Offset, TimeZone};

use crate::types::{is_json, nanoseconds};
use crate::{Error, Result};

const UUID_EXTENSION: &str = "arrow.uuid";

/// Each value as CSV output spells it, but never quoted. Nulls stay null.
pub fn spell(array: &dyn Array) -> Result<StringArray> {
    match array.as_string_opt::<i32>() {
        Some(text) => Ok(text.clone()),
        None => Speller::new(array, None, Notation::Plain)?.all(array.len()),
    }
}

/// Appends text as a JSON string.
pub fn json_string(text: &str, out: &mut Vec<u8>) -> Result<()> {
    serde_json::to_writer(out, text).map_err(|error| Error::internal(error.to_string()))
}

/// The two ways to spell a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Notation {
    /// As a CSV field before quoting. Null is nothing.
    Plain,
    /// As a JSON value. NaN and the infinities are strings.
    Json,
}

/// Spells the values of one column, which may be [coded](crate::coded), a row at a time.
pub struct Speller<'a> {
    nulls: Option<NullBuffer>,
    notation: Notation,
    value: WriteRow<'a>,
}

/// Appends the non-null value of a row.
type WriteRow<'a> = Box<dyn Fn(usize, &mut Vec<u8>) -> Result<()> + 'a>;

impl<'a> Speller<'a> {
    /// A speller for a column. Its field, if given, tells UUIDs and JSON from other bytes and text.
    pub fn new(array: &'a dyn Array, field: Option<&Field>, notation: Notation) -> Result<Self> {
        let nulls = array.logical_nulls().filter(|nulls| nulls.null_count() > 0);
        Ok(Self { nulls, notation, value: writer(array, field, notation)? })
    }

    /// Whether a row is null.
    #[inline]
    pub fn is_null(&self, row: usize) -> bool {
        self.nulls.as_ref().is_some_and(|nulls| nulls.is_null(row))
    }

    /// Appends a row's value, in UTF-8.
    #[inline]
    pub fn write(&self, row: usize, out: &mut Vec<u8>) -> Result<()> {
        if !self.is_null(row) {
            return (self.value)(row, out);
        }
        if self.notation == Notation::Json {
            out.extend_from_slice(b"null");
        }
        Ok(())
    }

    /// The column's first rows, spelt. Nulls stay null.
    pub fn all(self, rows: usize) -> Result<StringArray> {
        let (mut text, mut ends) = (Vec::new(), vec![0]);
        for row in 0..rows {
            self.write(row, &mut text)?;
            let end = i32::try_from(text.len());
            ends.push(end.map_err(|_| Error::data("a batch holds over 2 GB when spelt as text"))?);
        }
        let nulls = self.nulls.map(|nulls| nulls.slice(0, rows));
        Ok(StringArray::try_new(OffsetBuffer::new(ends.into()), text.into(), nulls)?)
    }
}

fn writer<'a>(
    array: &'a dyn Array,
    field: Option<&Field>,
    notation: Notation,
) -> Result<WriteRow<'a>> {
    let extension = field.and_then(Field::extension_type_name);
    if field.is_some_and(is_json) && notation == Notation::Json {
        return Ok(on_one_line(writer(array, None, Notation::Plain)?));
    }
    Ok(match array.data_type() {
        DataType::Null => Box::new(|_, _| Ok(())),
        DataType::Float16 => floats::<Float16Type, _>(array, notation, |value| value.to_f32()),
        DataType::Float32 => floats::<Float32Type, _>(array, notation, |value| value),
        DataType::Float64 => floats::<Float64Type, _>(array, notation, |value| value),
        DataType::Utf8 => {
            let array = array.as_string::<i32>();
            text(|row| array.value(row), notation)
        }
        DataType::LargeUtf8 => {
            let array = array.as_string::<i64>();
            text(|row| array.value(row), notation)
        }
        DataType::Utf8View => {
            let array = array.as_string_view();
            text(|row| array.value(row), notation)
        }
        DataType::FixedSizeBinary(16) if extension == Some(UUID_EXTENSION) => {
            as_string(uuids(formatted(array)?), notation)
        }
        DataType::Dictionary(..) => coded(array, field, notation)?,
        DataType::RunEndEncoded(..) => downcast_run_array!(
            array => runs(array, field, notation)?,
            other => return Err(Error::internal(format!("{other} has no run ends")))
        ),
        DataType::Struct(_) => objects(array.as_struct())?,
        DataType::Map(..) => maps(array.as_map())?,
        DataType::Union(..) => unions(array.as_union(), notation)?,
        DataType::List(item) => {
            let array = array.as_list::<i32>();
            lists(array.values(), item, between(array.value_offsets()))?
        }
        DataType::LargeList(item) => {
            let array = array.as_list::<i64>();
            lists(array.values(), item, between(array.value_offsets()))?
        }
        DataType::ListView(item) => {
            let array = array.as_list_view::<i32>();
            lists(array.values(), item, sized(array.value_offsets(), array.value_sizes()))?
        }
        DataType::LargeListView(item) => {
            let array = array.as_list_view::<i64>();
            lists(array.values(), item, sized(array.value_offsets(), array.value_sizes()))?
        }
        DataType::FixedSizeList(item, size) => {
            let size = size.as_usize();
            let items = move |row| row * size..(row + 1) * size;
            lists(array.as_fixed_size_list().values(), item, items)?
        }
        DataType::Date32 => as_string(dates(array)?, notation),
        DataType::Timestamp(unit, zone) => {
            as_string(timestamps(array, *unit, zone.as_deref())?, notation)
        }
        DataType::Duration(unit) => as_string(durations(array, *unit), notation),
        DataType::Boolean => formatted(array)?,
        other if other.is_decimal() => formatted(array)?,
        _ => downcast_integer_array!(
            array => integers(array.values()),
            _ => as_string(formatted(array)?, notation)
        ),
    })
}

fn integers<T: itoa::Integer>(values: &[T]) -> WriteRow<'_> {
    Box::new(|row, out| {
        out.extend_from_slice(itoa::Buffer::new().format(values[row]).as_bytes());
        Ok(())
    })
}

fn floats<'a, T: ArrowPrimitiveType, F: zmij::Float + Into<f64> + Copy>(
    array: &'a dyn Array,
    notation: Notation,
    widen: impl Fn(T::Native) -> F + 'a,
) -> WriteRow<'a> {
    let values = array.as_primitive::<T>().values();
    Box::new(move |row, out| {
        let value = widen(values[row]);
        let word = match value.into() {
            f64::INFINITY => "Infinity",
            f64::NEG_INFINITY => "-Infinity",
            other if other.is_nan() => "NaN",
            _ => return write_text(zmij::Buffer::new().format_finite(value), Notation::Plain, out),
        };
        write_text(word, notation, out)
    })
}

fn text<'a>(value: impl Fn(usize) -> &'a str + 'a, notation: Notation) -> WriteRow<'a> {
    Box::new(move |row, out| write_text(value(row), notation, out))
}

#[inline]
fn write_text(text: &str, notation: Notation, out: &mut Vec<u8>) -> Result<()> {
    match notation {
        Notation::Plain => out.extend_from_slice(text.as_bytes()),
        Notation::Json => json_string(text, out)?,
    }
    Ok(())
}

/// Arrow's own spelling, which is ours for booleans, decimals, times and bytes.
fn formatted(array: &dyn Array) -> Result<WriteRow<'_>> {
    struct Appender<'a>(&'a mut Vec<u8>);
    impl fmt::Write for Appender<'_> {
        fn write_str(&mut self, text: &str) -> fmt::Result {
            self.0.extend_from_slice(text.as_bytes());
            Ok(())
        }
    }
    // Arrow's "datetime" is the 64-bit date.
    let options = FormatOptions::new().with_datetime_format(Some("%Y-%m-%d"));
    let formatter = ArrayFormatter::try_new(array, &options)?;
    Ok(Box::new(move |row, out| Ok(formatter.value(row).write(&mut Appender(out))?)))
}

/// The years of four digits are spelt here, several times faster, and the others by Arrow.
fn dates(array: &dyn Array) -> Result<WriteRow<'_>> {
    let (days, unusual) = (array.as_primitive::<Date32Type>().values(), formatted(array)?);
    Ok(Box::new(move |row, out| {
        let Some(date) = iso_date(days[row].into()) else { return unusual(row, out) };
        out.extend_from_slice(&date);
        Ok(())
    }))
}

/// ISO 8601 seconds, as Arrow spells them, but for all values: Arrow writes `<invalid>` for the longest.
fn durations(array: &dyn Array, unit: TimeUnit) -> WriteRow<'_> {
    let (ticks, tick) = (ticks(array), nanoseconds(unit).unsigned_abs());
    Box::new(move |row, out| {
        let (length, second) = (ticks[row].unsigned_abs(), 1_000_000_000 / tick);
        if length == 0 {
            return write_text("P0D", Notation::Plain, out);
        }
        let seconds = format!("{}.{:09}", length / second, length % second * tick);
        let seconds = seconds.trim_end_matches('0').trim_end_matches('.');
        let sign = if ticks[row] < 0 { "-" } else { "" };
        write_text(&format!("{sign}PT{seconds}S"), Notation::Plain, out)
    })
}

/// The integers behind timestamps or durations.
fn ticks(array: &dyn Array) -> ScalarBuffer<i64> {
    let data = array.to_data();
    ScalarBuffer::new(data.buffers()[0].clone(), data.offset(), data.len())
}

fn timestamps<'a>(
    array: &'a dyn Array,
    unit: TimeUnit,
    zone: Option<&str>,
) -> Result<WriteRow<'a>> {
    const SECOND: i64 = 1_000_000_000;
    let ticks = ticks(array);
    let (zone, tick) = (zone.map(str::parse::<Tz>).transpose()?, nanoseconds(unit));
    let usual = move |ticks: i64, out: &mut Vec<u8>| {
        let (utc, fraction) =
            (ticks.div_euclid(SECOND / tick), ticks.rem_euclid(SECOND / tick) * tick);
        let instant = DateTime::from_timestamp(utc, 0)?.naive_utc();
        let offset =
            zone.map(|zone| zone.offset_from_utc_datetime(&instant).fix().local_minus_utc());
        let local = utc + i64::from(Some(offset.unwrap_or(0)).filter(|offset| offset % 60 == 0)?);
        out.extend_from_slice(&iso_date(local.div_euclid(86_400))?);
        let clock = local.rem_euclid(86_400) as u32;
        let [[h1, h2], [m1, m2], [s1, s2]] =
            [clock / 3600, clock / 60 % 60, clock % 60].map(digits);
        out.extend_from_slice(&[b'T', h1, h2, b':', m1, m2, b':', s1, s2]);
        if fraction > 0 {
            let spelt = digits::<9>(fraction as u32);
            let unused = spelt.rchunks(3).take_while(|group| group == b"000").count();
            out.push(b'.');
            out.extend_from_slice(&spelt[..9 - 3 * unused]);
        }
        match offset.map(|offset| (offset < 0, offset.unsigned_abs() / 60)) {
            None => {}
            Some((_, 0)) => out.push(b'Z'),
            Some((is_behind, minutes)) => {
                let [[h1, h2], [m1, m2]] = [minutes / 60, minutes % 60].map(digits);
                out.extend_from_slice(&[if is_behind { b'-' } else { b'+' }, h1, h2, b':', m1, m2]);
            }
        }
        Some(())
    };
    let unusual = formatted(array)?;
    Ok(Box::new(move |row, out| usual(ticks[row], out).map_or_else(|| unusual(row, out), Ok)))
}

fn iso_date(days: i64) -> Option<[u8; 10]> {
    let date = NaiveDate::from_epoch_days(days.try_into().ok()?)?;
    let [y1, y2, y3, y4] = digits(u32::try_from(date.year()).ok().filter(|&year| year < 10_000)?);
    let ([m1, m2], [d1, d2]) = (digits(date.month()), digits(date.day()));
    Some([y1, y2, y3, y4, b'-', m1, m2, b'-', d1, d2])
}

/// The last `N` digits of a number.
fn digits<const N: usize>(mut number: u32) -> [u8; N] {
    let mut digits = [0; N];
    for digit in digits.iter_mut().rev() {
        (*digit, number) = (b'0' + (number % 10) as u8, number / 10);
    }
    digits
}

/// Makes JSON strings of spellings that need no escapes.
fn as_string(value: WriteRow<'_>, notation: Notation) -> WriteRow<'_> {
    match notation {
        Notation::Plain => value,
        Notation::Json => Box::new(move |row, out| {
            out.push(b'"');
            value(row, out)?;
            out.push(b'"');
            Ok(())
        }),
    }
}

/// JSON has line breaks only between its tokens, where a space does as well.
fn on_one_line(json: WriteRow<'_>) -> WriteRow<'_> {
    Box::new(move |row, out| {
        let start = out.len();
        json(row, out)?;
        out[start..]
            .iter_mut()
            .filter(|byte| matches!(byte, b'\n' | b'\r'))
            .for_each(|byte| *byte = b' ');
        Ok(())
    })
}

fn uuids(hexadecimal: WriteRow<'_>) -> WriteRow<'_> {
    Box::new(move |row, out| {
        let start = out.len();
        hexadecimal(row, out)?;
        [20, 16, 12, 8].into_iter().for_each(|digits| out.insert(start + digits, b'-'));
        Ok(())
    })
}

fn coded<'a>(
    array: &'a dyn Array,
    field: Option<&Field>,
    notation: Notation,
) -> Result<WriteRow<'a>> {
    let array = array.as_any_dictionary();
    let entry = writer(array.values(), field, notation)?;
    if array.values().is_empty() {
        return Ok(entry);
    }
    let keys = array.normalized_keys();
    // An entry that cannot be spelt may be one that no row uses.
    if array.values().len() < keys.len()
        && let Ok(entries) =
            Speller::new(array.values(), field, notation)?.all(array.values().len())
    {
        return Ok(Box::new(move |row, out| {
            write_text(entries.value(keys[row]), Notation::Plain, out)
        }));
    }
    Ok(Box::new(move |row, out| entry(keys[row], out)))
}

fn runs<'a, R: RunEndIndexType>(
    array: &'a RunArray<R>,
    field: Option<&Field>,
    notation: Notation,
) -> Result<WriteRow<'a>> {
    let run = writer(array.values(), field, notation)?;
    Ok(Box::new(move |row, out| run(array.get_physical_index(row), out)))
}

fn unions(array: &UnionArray, notation: Notation) -> Result<WriteRow<'_>> {
    let DataType::Union(fields, _) = array.data_type() else {
        return Err(Error::internal("a union without its type"));
    };
    let variants = fields
        .iter()
        .map(|(id, field)| Ok((id, Speller::new(array.child(id), Some(field), notation)?)));
    let variants: Vec<_> = variants.collect::<Result<_>>()?;
    Ok(Box::new(move |row, out| {
        let mut chosen = variants.iter().filter(|(id, _)| *id == array.type_id(row));
        chosen.try_for_each(|(_, variant)| variant.write(array.value_offset(row), out))
    }))
}

/// Writes rows of columns as JSON objects with every key, nulls included.
fn objects(array: &StructArray) -> Result<WriteRow<'_>> {
    let members = array.fields().iter().zip(array.columns()).map(|(field, column)| {
        let mut key = Vec::new();
        json_string(field.name(), &mut key)?;
        key.push(b':');
        Ok((key, Speller::new(column, Some(field), Notation::Json)?))
    });
    let members: Vec<_> = members.collect::<Result<_>>()?;
    Ok(Box::new(move |row, out| {
        enclose(*b"{}", 0..members.len(), out, |member, out| {
            let (key, value) = &members[member];
            out.extend_from_slice(key);
            value.write(row, out)
        })
    }))
}

fn maps(array: &MapArray) -> Result<WriteRow<'_>> {
    let (key_field, value_field) = array.entries_fields();
    let keys = Speller::new(array.keys(), Some(key_field), Notation::Plain)?;
    let values = Speller::new(array.values(), Some(value_field), Notation::Json)?;
    let entries = between(array.value_offsets());
    Ok(Box::new(move |row, out| {
        enclose(*b"{}", entries(row), out, |entry, out| {
            let mut key = Vec::new();
            keys.write(entry, &mut key)?;
            json_string(&String::from_utf8_lossy(&key), out)?;
            out.push(b':');
            values.write(entry, out)
        })
    }))
}

fn lists<'a>(
    values: &'a dyn Array,
    item: &Field,
    items: impl Fn(usize) -> Range<usize> + 'a,
) -> Result<WriteRow<'a>> {
    let values = Speller::new(values, Some(item), Notation::Json)?;
    Ok(Box::new(move |row, out| {
        enclose(*b"[]", items(row), out, |item, out| values.write(item, out))
    }))
}

fn between<O: ArrowNativeType>(offsets: &[O]) -> impl Fn(usize) -> Range<usize> {
    |row| offsets[row].as_usize()..offsets[row + 1].as_usize()
}

fn sized<O: ArrowNativeType>(starts: &[O], sizes: &[O]) -> impl Fn(usize) -> Range<usize> {
    |row| starts[row].as_usize()..starts[row].as_usize() + sizes[row].as_usize()
}

/// Writes items with commas between them and brackets around them.
fn enclose(
    [open, close]: [u8; 2],
    items: Range<usize>,
    out: &mut Vec<u8>,
    write: impl Fn(usize, &mut Vec<u8>) -> Result<()>,
) -> Result<()> {
    out.push(open);
    for item in items.clone() {
        if item > items.start {
            out.push(b',');
        }
        write(item, out)?;
    }
    out.push(close);
    Ok(())
}
