//! Numbers in text. A spelling counts as a number only if reading it so loses nothing.

use std::borrow::Cow;

use pivotry_base::{Error, Result};

/// The significant digits that tell all floats apart.
const FLOAT_DIGITS: usize = 17;

/// A number as it was written.
#[derive(Clone, Copy, Debug)]
pub(in crate::text) enum Number {
    /// Digits alone.
    Integer(i64),
    /// With a fraction or an exponent, or `NaN` or `Infinity` as we write them.
    Float(f64),
    /// Another word for NaN or infinity, which may as well be text.
    Word(f64),
}

impl Number {
    /// The float that equals this number, if one does.
    pub fn float(self) -> Option<f64> {
        match self {
            Self::Integer(value) => (value as f64 as i128 == value.into()).then_some(value as f64),
            Self::Float(value) | Self::Word(value) => Some(value),
        }
    }
}

/// The marks within a number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::text) struct NumberStyle {
    pub decimal: u8,
    pub thousands: Option<char>,
}

impl NumberStyle {
    pub const POINT: Self = Self { decimal: b'.', thousands: None };
    pub const COMMA: Self = Self { decimal: b',', thousands: None };

    /// The style that `--decimal` and `--thousands` ask for.
    pub fn stated(decimal: Option<char>, thousands: Option<char>) -> Result<Option<Self>> {
        let decimal = match (decimal, thousands) {
            (None, None) => return Ok(None),
            (Some(','), _) | (None, Some('.')) => b',',
            (Some('.') | None, _) => b'.',
            (Some(other), _) => {
                return Err(Error::job(format!("--decimal must be '.' or ',', not '{other}'")));
            }
        };
        match thousands {
            Some(mark) if mark == char::from(decimal) || mark.is_alphanumeric() || mark == '-' => {
                Err(Error::job(format!(
                    "'{mark}' cannot stand between a number's groups of digits"
                ))
                .with_help("give --thousands a mark other than the decimal mark"))
            }
            _ => Ok(Some(Self { decimal, thousands })),
        }
    }

    /// Trimmed text as a number.
    pub fn parse(self, text: &[u8]) -> Option<Number> {
        parse_plain(&self.plain(text)?)
    }

    /// The text with a decimal point and no groups, unless its marks stand in the wrong places.
    pub fn plain(self, text: &[u8]) -> Option<Cow<'_, [u8]>> {
        if self == Self::POINT {
            return Some(text.into());
        }
        let (whole, rest) = text.split_at(memchr::memchr(self.decimal, text).unwrap_or(text.len()));
        let mut plain = match self.thousands {
            Some(mark) => ungrouped(std::str::from_utf8(whole).ok()?, mark)?,
            None => whole.to_vec(),
        };
        if plain.contains(&b'.') {
            return None;
        }
        if let [_, fraction @ ..] = rest {
            plain.push(b'.');
            plain.extend_from_slice(fraction);
        }
        Some(plain.into())
    }
}

/// A whole part without its marks. Groups have three digits, or two before the last, as in India.
fn ungrouped(whole: &str, mark: char) -> Option<Vec<u8>> {
    let is_space = |c| matches!(c, ' ' | '\u{a0}' | '\u{202f}');
    let groups: Vec<_> = whole.split(|c| c == mark || is_space(c) && is_space(mark)).collect();
    let fits = match groups[..] {
        [first, ref middle @ .., last] => {
            (1..=3).contains(&first.trim_start_matches(['-', '+']).len())
                && middle.iter().all(|group| (2..=3).contains(&group.len()))
                && last.len() == 3
        }
        _ => true,
    };
    fits.then(|| groups.concat().into_bytes())
}

/// Whether the mark in a number could as well stand between thousands, as in `1,234`.
pub(in crate::text) fn could_be_grouped(text: &[u8], mark: u8) -> bool {
    match text.strip_prefix(b"-").unwrap_or(text) {
        [b'1'..=b'9', middle @ .., found, _, _, _] => *found == mark && middle.len() <= 2,
        _ => false,
    }
}

fn parse_plain(text: &[u8]) -> Option<Number> {
    let (sign, digits) = text.strip_prefix(b"-").map_or((1, text), |digits| (-1, digits));
    match digits {
        [b'0', b'0'..=b'9', ..] => None,
        [b'0'..=b'9' | b'.', ..] if digits.iter().all(u8::is_ascii_digit) => {
            let step = |value: i64, digit: &u8| {
                value.checked_mul(10)?.checked_add(sign * i64::from(digit - b'0'))
            };
            digits.iter().try_fold(0, step).map(Number::Integer)
        }
        [b'0'..=b'9' | b'.', ..] => {
            let value: f64 = fast_float2::parse(text).ok()?;
            let kept = if value == 0.0 {
                significant_digits(digits) == 0
            } else {
                digits.len() <= FLOAT_DIGITS || significant_digits(digits) <= FLOAT_DIGITS
            };
            (kept && value.is_finite()).then_some(Number::Float(value))
        }
        b"NaN" => Some(Number::Float(f64::NAN)),
        b"Infinity" => Some(Number::Float(sign as f64 * f64::INFINITY)),
        b"nan" | b"NAN" => Some(Number::Word(f64::NAN)),
        b"inf" | b"Inf" | b"INF" | b"infinity" => Some(Number::Word(sign as f64 * f64::INFINITY)),
        _ => None,
    }
}

fn significant_digits(number: &[u8]) -> usize {
    let mantissa = &number[..memchr::memchr2(b'e', b'E', number).unwrap_or(number.len())];
    let counts = |byte: &u8| matches!(byte, b'1'..=b'9');
    match (mantissa.iter().position(counts), mantissa.iter().rposition(counts)) {
        (Some(first), Some(last)) => {
            last + 1 - first - usize::from(mantissa[first..last].contains(&b'.'))
        }
        _ => 0,
    }
}
