//! Reads text as Spark's casts do.

use std::sync::Arc;

use arrow::array::{ArrayRef, Float32Array, StringArray};
use arrow::compute::cast;
use arrow::datatypes::DataType::{self, *};
use chrono::{NaiveDate, NaiveTime};
use pivotry_base::Result;
use pivotry_kernels::expr::Clock;

use crate::values::decimals::{self, Rounding};
use crate::values::rows::Output;
use crate::values::time::{days, zone_clock};

/// Texts in another type, if they can be cast to it, with null for each that cannot be read.
/// `is_strict` refuses a fraction for an integer.
pub fn column(
    texts: &StringArray,
    to: &DataType,
    clock: Clock,
    is_strict: bool,
) -> Result<Option<ArrayRef>> {
    let trimmed = || texts.iter().map(|text| Some(text?.trim_matches(|c| c <= ' ' || c == '\x7f')));
    Ok(Some(match to {
        Int8 | Int16 | Int32 | Int64 => {
            cast(&i64::array(trimmed().map(|text| integer(text?, is_strict)), &Int64)?, to)?
        }
        Float32 => Arc::new(trimmed().map(|text| float(text?)).collect::<Float32Array>()),
        Float64 => f64::array(trimmed().map(|text| float(text?)), to)?,
        Decimal128(digits, scale) => {
            let decimal = |text: Option<&str>| {
                let (value, own) = decimals::parse(text?)?;
                let value = decimals::rescale(value, own, (*scale).into(), Rounding::HalfUp)?;
                decimals::within(value, (*digits).into())
            };
            i128::array(trimmed().map(decimal), to)?
        }
        Boolean => bool::array(trimmed().map(|text| boolean(text?)), to)?,
        Date32 => i32::array(trimmed().map(|text| Some(days(date(text?)?.0))), to)?,
        Timestamp(_, zone) => {
            i64::array(trimmed().map(|text| timestamp(text?, clock, zone.is_some())), to)?
        }
        Binary => cast(texts, to)?,
        _ => return Ok(None),
    }))
}

fn integer(text: &str, is_strict: bool) -> Option<i64> {
    text.parse().ok().or_else(|| {
        let (whole, fraction) = text.split_once('.').filter(|_| !is_strict)?;
        fraction.bytes().all(|digit| digit.is_ascii_digit()).then_some(())?;
        if matches!(whole, "" | "+" | "-") { Some(0) } else { whole.parse().ok() }
    })
}

fn float<F: std::str::FromStr>(text: &str) -> Option<F> {
    let is_number = |text: &&str| text.ends_with(|last: char| last.is_ascii_digit() || last == '.');
    text.parse()
        .ok()
        .or_else(|| text.strip_suffix(['d', 'D', 'f', 'F']).filter(is_number)?.parse().ok())
}

fn boolean(text: &str) -> Option<bool> {
    let is_among = |words: [&str; 5]| words.iter().any(|word| word.eq_ignore_ascii_case(text));
    let is_true = is_among(["t", "true", "y", "yes", "1"]);
    (is_true || is_among(["f", "false", "n", "no", "0"])).then_some(is_true)
}

/// Takes a number of `least` to `most` digits from the front of a text.
fn digits(text: &mut &str, least: usize, most: usize) -> Option<u32> {
    let count = text.bytes().take_while(u8::is_ascii_digit).count();
    let number;
    (number, *text) = text.split_at(count);
    (least..=most)
        .contains(&count)
        .then(|| number.bytes().fold(0, |n, digit| n * 10 + u32::from(digit - b'0')))
}

/// Takes a separator and the one or two digits after it. Where there is no separator, gives `absent`.
fn part(text: &mut &str, separator: char, absent: u32) -> Option<u32> {
    let Some(rest) = text.strip_prefix(separator) else { return Some(absent) };
    *text = rest;
    digits(text, 1, 2)
}

/// `2024`, `2024-3` or `2024-03-03`, and what follows a whole date after a space or a `T`.
fn date(text: &str) -> Option<(NaiveDate, &str)> {
    let mut rest = text.strip_prefix(['+', '-']).unwrap_or(text);
    let year = digits(&mut rest, 4, 7)? as i32 * if text.starts_with('-') { -1 } else { 1 };
    let month = part(&mut rest, '-', 1)?;
    let has_day = rest.starts_with('-');
    let date = NaiveDate::from_ymd_opt(year, month, part(&mut rest, '-', 1)?)?;
    Some((
        date,
        if rest.is_empty() { rest } else { rest.strip_prefix([' ', 'T']).filter(|_| has_day)? },
    ))
}

/// A date, then as much of `10:30:00.123456` as there is, then after a whole time perhaps a zone.
fn timestamp(text: &str, mut clock: Clock, heeds_zone: bool) -> Option<i64> {
    let (date, mut rest) = date(text)?;
    let hour = if rest.is_empty() { 0 } else { digits(&mut rest, 1, 2)? };
    let minute = part(&mut rest, ':', 0)?;
    let has_seconds = rest.starts_with(':');
    let (second, mut micros) = (part(&mut rest, ':', 0)?, 0);
    if let Some(fraction) = rest.strip_prefix('.').filter(|_| has_seconds) {
        rest = fraction.trim_start_matches(|c: char| c.is_ascii_digit());
        let kept = (fraction.len() - rest.len()).min(6);
        micros = digits(&mut &fraction[..kept], 0, 6)? * 10u32.pow(6 - kept as u32);
    }
    if !rest.is_empty() {
        let own = zone_clock(rest.trim_start()).filter(|_| has_seconds)?;
        clock = if heeds_zone { own } else { clock };
    }
    let time = NaiveTime::from_hms_micro_opt(hour, minute, second, micros)?;
    clock.instant(clock.ticks(date.and_time(time))?)
}
