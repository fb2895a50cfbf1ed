//! Reading text as other types. Arrow's own casts round and truncate, so they only do the easy part.

use std::sync::Arc;

use arrow::array::timezone::Tz;
use arrow::array::{ArrayRef, Decimal256Array, Float64Array, Int64Array, StringArray};
use arrow::compute::cast;
use arrow::compute::kernels::cast_utils::string_to_datetime;
use arrow::datatypes::{DataType, TimeUnit, i256};

use super::or_null;
use crate::Result;
use crate::types::{exact_shape, nanoseconds};

/// The digits that a 256-bit decimal holds.
const MOST_DIGITS: u8 = 76;

/// The texts as values of a flat type, with null for each that is not exactly such a value.
pub(super) fn parse(texts: &StringArray, to: &DataType) -> Result<ArrayRef> {
    let trimmed = texts.iter().map(|text| text.map(str::trim));
    let parsed: ArrayRef = match to {
        _ if to.is_integer() && to != &DataType::UInt64 => {
            let whole = |text: &str| i64::try_from(scaled(text, 0)?.to_i128()?).ok();
            let integer = |text: &str| text.parse().ok().or_else(|| whole(text));
            Arc::new(trimmed.map(|text| integer(text?)).collect::<Int64Array>())
        }
        _ if let Some((_, scale)) = exact_shape(to) => {
            let decimals: Decimal256Array = trimmed.map(|text| scaled(text?, scale)).collect();
            Arc::new(decimals.with_precision_and_scale(MOST_DIGITS, scale as i8)?)
        }
        _ if to.is_floating() => {
            Arc::new(trimmed.map(|text| float(text?)).collect::<Float64Array>())
        }
        DataType::Timestamp(unit, zone) => {
            let zone: Tz = zone.as_deref().unwrap_or("UTC").parse()?;
            Arc::new(trimmed.map(|text| ticks(text?, *unit, &zone)).collect::<Int64Array>())
        }
        DataType::Duration(unit) => {
            Arc::new(trimmed.map(|text| duration(text?, *unit)).collect::<Int64Array>())
        }
        DataType::Date32 | DataType::Date64 => {
            return or_null(&parse(texts, &DataType::Timestamp(TimeUnit::Microsecond, None))?, to);
        }
        DataType::Time32(_) | DataType::Time64(_) => {
            return or_null(&cast(texts, &DataType::Time64(TimeUnit::Nanosecond))?, to);
        }
        _ => Arc::new(texts.clone()),
    };
    Ok(cast(&parsed, to)?)
}

/// A number in plain or scientific notation times ten to the `scale`, if that is a whole number.
fn scaled(text: &str, scale: i32) -> Option<i256> {
    let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
    let unsigned = mantissa.strip_prefix(['-', '+']).unwrap_or(mantissa);
    let (whole, fraction) = unsigned.split_once('.').unwrap_or((unsigned, ""));
    let digits = || whole.bytes().chain(fraction.bytes());
    if digits().next().is_none() || !digits().all(|digit| digit.is_ascii_digit()) {
        return None;
    }
    let zeros = digits().rev().take_while(|&digit| digit == b'0').count();
    let shift = i64::from(exponent.parse::<i32>().ok()?) + i64::from(scale) + zeros as i64
        - fraction.len() as i64;
    let ten = i256::from(10);
    let mut significant = digits().take(whole.len() + fraction.len() - zeros);
    let number = significant.try_fold(i256::ZERO, |number, digit| {
        number.checked_mul(ten)?.checked_add(i256::from(i32::from(digit - b'0')))
    })?;
    if number == i256::ZERO {
        return Some(number);
    }
    let number = number.checked_mul(ten.checked_pow(u32::try_from(shift).ok()?)?)?;
    Some(if mantissa.starts_with('-') { number.wrapping_neg() } else { number })
}

/// The nearest float, unless the text is an integer that no float equals or is out of range.
fn float(text: &str) -> Option<f64> {
    let value: f64 = text.parse().ok()?;
    let digits = text.trim_start_matches(['-', '+', '0']);
    let changed = if value.is_infinite() {
        text.bytes().any(|byte| byte.is_ascii_digit())
    } else {
        let long_integer = digits.len() > 15 && digits.bytes().all(|byte| byte.is_ascii_digit());
        long_integer && format!("{:.0}", value.abs()) != digits
    };
    (!changed).then_some(value)
}

/// A time in units since 1970, if it is a whole number of them.
fn ticks(text: &str, unit: TimeUnit, zone: &Tz) -> Option<i64> {
    let time = string_to_datetime(zone, text).ok()?;
    let nanos =
        i128::from(time.timestamp()) * 1_000_000_000 + i128::from(time.timestamp_subsec_nanos());
    let tick = i128::from(nanoseconds(unit));
    (nanos % tick == 0).then(|| i64::try_from(nanos / tick).ok())?
}

/// A duration as it is spelt, such as `-PT1.5S`, or a bare number of units.
fn duration(text: &str, unit: TimeUnit) -> Option<i64> {
    let unsigned = text.strip_prefix('-').unwrap_or(text);
    let Some(seconds) = unsigned.strip_prefix("PT").and_then(|rest| rest.strip_suffix('S')) else {
        return if text == "P0D" { Some(0) } else { text.parse().ok() };
    };
    let ticks = scaled(seconds, 9 - nanoseconds(unit).ilog10() as i32)?.to_i128()?;
    i64::try_from(if unsigned == text { ticks } else { ticks.checked_neg()? }).ok()
}
