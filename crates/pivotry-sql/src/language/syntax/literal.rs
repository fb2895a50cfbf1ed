//! Constants: numbers with their suffixes, texts, bytes, dates and intervals.

use arrow::compute::kernels::cast_utils::{parse_decimal, parse_interval_month_day_nano};
use arrow::datatypes::{DECIMAL128_MAX_PRECISION, Decimal128Type, IntervalMonthDayNano};
use datafusion::common::ScalarValue;
use pivotry_base::Result;

use super::cursor::Parser;
use super::tokens::Lexeme;
use super::tree::Kind;

const UNITS: [&str; 9] =
    ["year", "month", "week", "day", "hour", "minute", "second", "millisecond", "microsecond"];
/// The units that `DAY TO SECOND` and the like span.
const SPANS: [&[&str]; 2] = [&["year", "month"], &["day", "hour", "minute", "second"]];

impl Parser<'_> {
    /// The constant that comes next, if one does.
    pub(super) fn literal(&mut self) -> Result<Option<Kind>> {
        let start = self.span().start;
        let is_before_text = matches!(self.peek(1).kind, Lexeme::Text(_));
        let words = [("NULL", ScalarValue::Null), ("TRUE", true.into()), ("FALSE", false.into())];
        let (value, complaint) = if let Some(value) = self.choose(&words) {
            (Some(value), "")
        } else if let Some(first) = self.text() {
            let whole = std::iter::successors(Some(first), |_| self.text()).collect::<String>();
            (Some(whole.into()), "")
        } else if let Some(digits) = self.signed_number() {
            (number(&digits), "this number does not fit its type")
        } else if is_before_text && self.eat("X") {
            (self.text().and_then(|digits| bytes(&digits)), "X'…' takes hexadecimal digits")
        } else if self.sees("INTERVAL") && (is_before_text || self.sees_amount(1)) {
            self.advance();
            (self.interval(), "this is no interval; write one as in INTERVAL 1 DAY 2 HOURS")
        } else if is_before_text
            && self.sees_any(0, &["DATE", "TIMESTAMP", "TIMESTAMP_NTZ", "TIMESTAMP_LTZ"])
        {
            let data_type = self.data_type()?;
            return Ok(self.text().map(|text| Kind::Typed(data_type, text)));
        } else {
            return Ok(None);
        };
        let value = value.ok_or_else(|| self.fault(self.since(start), complaint))?;
        Ok(Some(Kind::Literal(value)))
    }

    fn signed_number(&mut self) -> Option<String> {
        let signs = usize::from(self.sees("-"));
        if self.peek(signs).kind != Lexeme::Number {
            return None;
        }
        let digits = format!("{}{}", if self.eat("-") { "-" } else { "" }, self.spelling(0));
        self.advance();
        Some(digits)
    }

    /// Whether an amount and its unit begin so many tokens ahead.
    fn sees_amount(&self, mut ahead: usize) -> bool {
        ahead += usize::from(self.sees_any(ahead, &["-", "+"]));
        matches!(self.peek(ahead).kind, Lexeme::Number | Lexeme::Text(_))
            && unit(self.spelling(ahead + 1)).is_some()
    }

    /// Spells any form of interval as amounts and units, which Arrow reads.
    fn interval(&mut self) -> Option<ScalarValue> {
        let mut spelt = if self.sees_amount(0) { String::new() } else { self.text()? };
        while self.sees_amount(0) {
            let is_negated = self.choose(&[("-", true), ("+", false)]) == Some(true);
            let amounts = self.text().or_else(|| self.signed_number())?;
            let sign = if is_negated == amounts.trim().starts_with('-') { "" } else { "-" };
            let first = unit(&self.name().ok()?.text)?;
            let units = match self.eat("TO") {
                true => spanned(first, unit(&self.name().ok()?.text)?)?,
                false => &[first],
            };
            let amounts: Vec<_> =
                amounts.trim().trim_start_matches(['-', '+']).split([' ', '-', ':']).collect();
            if amounts.len() != units.len() {
                return None;
            }
            spelt.extend(amounts.iter().zip(units).map(|(n, unit)| format!("{sign}{n} {unit} ")));
        }
        parse_interval(&spelt).map(|span| ScalarValue::IntervalMonthDayNano(Some(span)))
    }
}

/// Amounts and their units, as in `1 day 2 hours`.
pub(crate) fn parse_interval(text: &str) -> Option<IntervalMonthDayNano> {
    let words = text.split_whitespace().skip_while(|word| word.eq_ignore_ascii_case("interval"));
    let words: Vec<_> = words.collect();
    // Arrow would take a last amount without a unit for months.
    unit(words.last()?)?;
    parse_interval_month_day_nano(&words.join(" ")).ok()
}

fn unit(word: &str) -> Option<&'static str> {
    let singular = word.strip_suffix(['s', 'S']).unwrap_or(word);
    UNITS.into_iter().find(|unit| unit.eq_ignore_ascii_case(singular))
}

fn spanned(first: &str, last: &str) -> Option<&'static [&'static str]> {
    SPANS.into_iter().find_map(|units| {
        let position = |wanted| units.iter().position(|unit| *unit == wanted);
        units.get(position(first)?..=position(last)?)
    })
}

/// Without a suffix, a whole number is the first of int, bigint and decimal that holds it, one with a
/// point is a decimal, and one with an exponent a double.
fn number(text: &str) -> Option<ScalarValue> {
    let text = text.to_ascii_uppercase();
    let digits = text.trim_end_matches(char::is_alphabetic);
    let double = || digits.parse::<f64>().ok().filter(|value| value.is_finite());
    match &text[digits.len()..] {
        "Y" => digits.parse::<i8>().ok().map(Into::into),
        "S" => digits.parse::<i16>().ok().map(Into::into),
        "L" => digits.parse::<i64>().ok().map(Into::into),
        "F" => digits.parse::<f32>().ok().filter(|value| value.is_finite()).map(Into::into),
        "D" => double().map(Into::into),
        "BD" => decimal(digits),
        _ if digits.contains('E') => double().map(Into::into),
        _ => (digits.parse::<i32>().map(Into::into).ok())
            .or_else(|| digits.parse::<i64>().map(Into::into).ok())
            .or_else(|| decimal(digits)),
    }
}

/// The narrowest decimal that keeps every digit typed.
fn decimal(text: &str) -> Option<ScalarValue> {
    let (digits, exponent) = text.split_once('E').unwrap_or((text, "0"));
    let places = digits.split_once('.').map_or(0, |(_, fraction)| fraction.len());
    let scale = i8::try_from(places).ok()?.checked_sub(exponent.parse().ok()?)?.max(0);
    let value = parse_decimal::<Decimal128Type>(text, DECIMAL128_MAX_PRECISION, scale).ok()?;
    let precision = (value.unsigned_abs().checked_ilog10().unwrap_or(0) as u8 + 1).max(scale as u8);
    ScalarValue::try_new_decimal128(value, precision, scale).ok()
}

fn bytes(digits: &str) -> Option<ScalarValue> {
    let digits = digits.chars().map(|digit| digit.to_digit(16)).collect::<Option<Vec<_>>>()?;
    let byte = |pair: &[u32]| pair.iter().fold(0, |byte, &digit| byte * 16 + digit as u8);
    Some(ScalarValue::Binary(Some(digits.rchunks(2).rev().map(byte).collect())))
}
