//! Decimals as integers with a scale: rounding them, and reading them from text and doubles.

use std::fmt::Write;

use arrow::datatypes::i256;

/// Which way a value goes when digits are dropped.
#[derive(Clone, Copy)]
pub enum Rounding {
    HalfUp,
    HalfEven,
    Floor,
    Ceiling,
}

/// 10 to a power, if that fits.
pub fn power(exponent: i32) -> Option<i256> {
    let exponent = exponent.try_into().ok()?;
    10i128
        .checked_pow(exponent)
        .map(i256::from_i128)
        .or_else(|| i256::from(10).checked_pow(exponent))
}

/// A quotient, rounded to a whole number.
pub fn divide(dividend: i256, divisor: i256, rounding: Rounding) -> Option<i256> {
    // Narrow integers divide several times faster.
    let quotient = match (dividend.to_i128(), divisor.to_i128()) {
        (Some(dividend), Some(divisor)) => i256::from_i128(dividend.checked_div(divisor)?),
        _ => dividend.checked_div(divisor)?,
    };
    let rest = (dividend - quotient * divisor).wrapping_abs();
    let (is_negative, other) =
        (dividend.is_negative() != divisor.is_negative(), divisor.wrapping_abs() - rest);
    let grows = match rounding {
        _ if rest == i256::ZERO => false,
        Rounding::HalfUp => rest >= other,
        Rounding::HalfEven => rest > other || rest == other && quotient.as_i128() & 1 == 1,
        Rounding::Floor => is_negative,
        Rounding::Ceiling => !is_negative,
    };
    Some(quotient + i256::from(i32::from(grows) * if is_negative { -1 } else { 1 }))
}

/// The same number with another scale.
pub fn rescale(value: i256, from: i32, to: i32, rounding: Rounding) -> Option<i256> {
    match to.saturating_sub(from) {
        0 => Some(value),
        _ if value == i256::ZERO => Some(value),
        more @ 1.. => value.checked_mul(power(more)?),
        fewer => divide(value, power(fewer.saturating_neg()).unwrap_or(i256::MAX), rounding),
    }
}

/// A value, if it has no more than so many digits.
pub fn within(value: i256, digits: i32) -> Option<i128> {
    value.to_i128().filter(|value| value.unsigned_abs() < 10u128.pow(digits as u32))
}

/// The digits and the scale of a number such as `-1.50` or `2e3`.
pub fn parse(text: &str) -> Option<(i256, i32)> {
    /// Digits past these are too far from the front to change any decimal.
    const KEPT: usize = 70;
    let (number, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
    let unsigned = number.strip_prefix(['+', '-']).unwrap_or(number);
    let (whole, fraction) = unsigned.split_once('.').unwrap_or((unsigned, ""));
    let digits = whole.bytes().chain(fraction.bytes());
    if whole.len() + fraction.len() == 0 || !digits.clone().all(|digit| digit.is_ascii_digit()) {
        return None;
    }
    let mut digits = digits.skip_while(|&digit| digit == b'0');
    let add = |value, digit| value * i256::from(10) + i256::from(i32::from(digit - b'0'));
    let value = digits.by_ref().take(KEPT).fold(i256::ZERO, add);
    let scale =
        (fraction.len() as i32 - digits.count() as i32).checked_sub(exponent.parse().ok()?)?;
    Some((if number.starts_with('-') { -value } else { value }, scale))
}

/// The digits and the scale of the shortest decimal that reads back as a double.
pub fn of_double(value: f64, buffer: &mut String) -> Option<(i256, i32)> {
    buffer.clear();
    write!(buffer, "{value:e}").ok()?;
    parse(buffer)
}

/// The double nearest to a decimal.
pub fn to_double(value: i128, scale: i32) -> f64 {
    // Both operands are exact doubles here, so the one division rounds rightly.
    if value.unsigned_abs() < 1 << 53 && (0..=22).contains(&scale) {
        return value as i64 as f64 / 10f64.powi(scale);
    }
    format!("{value}e{}", -scale).parse().unwrap_or(f64::NAN)
}
