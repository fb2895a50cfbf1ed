//! The values of literals.

use std::sync::Arc;

use arrow::array::{
    ArrayRef, BooleanArray, Float64Array, Int64Array, IntervalMonthDayNanoArray, NullArray,
    StringArray,
};
use arrow::compute::kernels::cast_utils::parse_interval_month_day_nano;
use pivotry_base::convert::exact;
use pivotry_base::types::decimal;
use pivotry_base::{Error, Result};
use sqlparser::ast::Value;

pub(super) fn value(value: &Value) -> Result<ArrayRef> {
    match value {
        Value::Number(digits, false) => number(digits),
        Value::SingleQuotedString(string) | Value::EscapedStringLiteral(string) => Ok(text(string)),
        Value::Boolean(truth) => Ok(Arc::new(BooleanArray::from(vec![*truth]))),
        Value::Null => Ok(Arc::new(NullArray::new(1))),
        other => {
            Err(Error::job(format!("{other} is not a number, a text in single quotes or a name")))
        }
    }
}

pub(super) fn text(text: &str) -> ArrayRef {
    Arc::new(StringArray::from(vec![text]))
}

/// An integer if it fits, or else a float if that is the same number, or else a decimal.
fn number(digits: &str) -> Result<ArrayRef> {
    if let Ok(integer) = digits.parse::<i64>() {
        return Ok(Arc::new(Int64Array::from(vec![integer])));
    }
    let out_of_range = || Error::job(format!("the number {digits} is out of range"));
    let float =
        digits.parse::<f64>().ok().filter(|float| float.is_finite()).ok_or_else(out_of_range)?;
    let significant = |digits: &str| digits.replace('.', "").trim_matches('0').to_owned();
    let same = digits.contains('.') && significant(&float.to_string()) == significant(digits);
    if same || digits.contains(['e', 'E']) {
        return Ok(Arc::new(Float64Array::from(vec![float])));
    }
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    let shape = decimal((whole.len() + fraction.len()) as i32, fraction.len() as i32);
    exact(&text(digits), &shape.ok_or_else(out_of_range)?)
}

/// An interval such as `1 day` or `2 hours 30 minutes`.
pub(super) fn interval(words: &str) -> Result<ArrayRef> {
    // Arrow would read a number without a unit as months.
    let has_unit = words.trim_end().ends_with(char::is_alphabetic);
    let interval =
        parse_interval_month_day_nano(words).ok().filter(|_| has_unit).ok_or_else(|| {
            Error::job(format!("'{words}' is not an interval"))
                .with_help("examples are interval '1 month' and interval '2 hours 30 minutes'")
        })?;
    Ok(Arc::new(IntervalMonthDayNanoArray::from(vec![interval])))
}
