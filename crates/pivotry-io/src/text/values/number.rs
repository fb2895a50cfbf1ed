//! Numbers in text. A spelling counts as a number only if reading it so loses nothing.

use std::borrow::Cow;

use pivotry_base::{Error, Result};

/// The significant digits that tell all floats apart.
const FLOAT_DIGITS: usize = 17;

/// Below this, every integer is a float.
const EXACT_INTEGERS: u64 = 1 << 53;

/// Up to the digits that always fit 64 bits.
const POWERS_OF_TEN: [f64; 20] = {
    let (mut powers, mut at) = ([1.0; 20], 1);
    while at < powers.len() {
        (powers[at], at) = (powers[at - 1] * 10.0, at + 1);
    }
    powers
};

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
            Self::Integer(value) => {
                let bits = value.unsigned_abs();
                (bits < EXACT_INTEGERS || bits >> bits.trailing_zeros() < EXACT_INTEGERS)
                    .then_some(value as f64)
            }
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
        if self == Self::POINT { parse_plain(text) } else { parse_plain(&self.plain(text)?) }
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
            (1..=3).contains(&first.trim_start_matches(['-', '+', '−']).len())
                && middle.iter().all(|group| (2..=3).contains(&group.len()))
                && last.len() == 3
        }
        _ => true,
    };
    fits.then(|| groups.concat().into_bytes())
}

/// Whether the mark in a number could as well stand between thousands, as in `1,234`.
pub(in crate::text) fn could_be_grouped(text: &[u8], mark: u8) -> bool {
    match split_sign(text).1 {
        [b'1'..=b'9', middle @ .., found, a, b, c] => {
            *found == mark
                && middle.len() <= 2
                && middle.iter().chain([a, b, c]).all(u8::is_ascii_digit)
        }
        _ => false,
    }
}

/// The minus may be a hyphen, or the typographic one that Nordic spreadsheets write.
#[inline]
fn split_sign(text: &[u8]) -> (i8, &[u8]) {
    match text {
        [b'-', unsigned @ ..] | [0xe2, 0x88, 0x92, unsigned @ ..] => (-1, unsigned),
        unsigned => (1, unsigned),
    }
}

fn parse_plain(text: &[u8]) -> Option<Number> {
    let (sign, unsigned) = split_sign(text);
    match unsigned {
        [b'0', b'0'..=b'9', ..] => None,
        [b'0'..=b'9' | b'.', ..] => {
            let mut digits = Digits::default();
            let fraction = match digits.take(unsigned) {
                [] => {
                    return (i128::from(sign) * i128::from(digits.exact()?))
                        .try_into()
                        .ok()
                        .map(Number::Integer);
                }
                [b'.', fraction @ ..] if digits.take(fraction).is_empty() => {
                    digits.exact().zip(Some(fraction.len()))
                }
                _ => None,
            };
            let value = match fraction {
                // Both sides are exact, so the one division rounds correctly.
                Some((digits @ 1..EXACT_INTEGERS, places)) => digits as f64 / POWERS_OF_TEN[places],
                Some((digits, _)) if digits < 10_u64.pow(FLOAT_DIGITS as u32) => {
                    fast_float2::parse(unsigned).ok()?
                }
                _ => faithful_float(unsigned)?,
            };
            Some(Number::Float(f64::from(sign) * value))
        }
        b"NaN" => Some(Number::Float(f64::NAN)),
        b"Infinity" => Some(Number::Float(f64::from(sign) * f64::INFINITY)),
        b"nan" | b"NAN" => Some(Number::Word(f64::NAN)),
        b"inf" | b"Inf" | b"INF" | b"infinity" => {
            Some(Number::Word(f64::from(sign) * f64::INFINITY))
        }
        _ => None,
    }
}

/// The digits of a number without its point, as an integer.
#[derive(Default)]
struct Digits {
    value: u64,
    count: usize,
}

impl Digits {
    /// Adds the digits that text starts with, and returns the rest.
    #[inline]
    fn take<'a>(&mut self, mut text: &'a [u8]) -> &'a [u8] {
        self.count += text.len();
        while let Some((four, rest)) = text.split_first_chunk()
            && let four = u32::from_le_bytes(*four) ^ 0x3030_3030
            && (four.wrapping_add(0x7676_7676) | four) & 0x8080_8080 == 0
        {
            let pairs = (four * 10 + (four >> 8)) & 0x00ff_00ff;
            let four = (pairs & 0xff) * 100 + (pairs >> 16);
            (self.value, text) = (self.value.wrapping_mul(10_000).wrapping_add(four.into()), rest);
        }
        while let [digit @ b'0'..=b'9', rest @ ..] = text {
            (self.value, text) =
                (self.value.wrapping_mul(10).wrapping_add((digit - b'0').into()), rest);
        }
        self.count -= text.len();
        text
    }

    /// The integer, unless it may have wrapped.
    fn exact(&self) -> Option<u64> {
        (self.count < POWERS_OF_TEN.len()).then_some(self.value)
    }
}

/// The nearest float, unless it would lose digits or the number is out of range.
fn faithful_float(unsigned: &[u8]) -> Option<f64> {
    let (value, digits): (f64, _) =
        (fast_float2::parse(unsigned).ok()?, significant_digits(unsigned));
    (value.is_finite() && digits <= FLOAT_DIGITS && (value != 0.0 || digits == 0)).then_some(value)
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
