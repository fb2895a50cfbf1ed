//! `Math`, and the classes of the primitive types.

use super::{Function, Method};
use crate::machine::Run;
use crate::number::{compare_doubles, division_by_zero};
use crate::{Error, Result, Value};

pub(super) fn method(name: &str, arguments: usize) -> Option<Method> {
    Some(match (name, arguments) {
        ("intValue", 0) => |_, this, _| {
            Ok(Value::Int(this.as_long().map_or(this.double()? as i32, |long| long as i32)))
        },
        ("longValue", 0) => {
            |_, this, _| Ok(Value::Long(this.as_long().unwrap_or(this.double()? as i64)))
        }
        ("shortValue", 0) => |_, this, _| {
            Ok(Value::Int((this.as_long().unwrap_or(this.double()? as i64) as i16).into()))
        },
        ("byteValue", 0) => |_, this, _| {
            Ok(Value::Int((this.as_long().unwrap_or(this.double()? as i64) as i8).into()))
        },
        ("doubleValue", 0) => |_, this, _| this.double().map(Value::Double),
        ("floatValue", 0) => |_, this, _| Ok(Value::Float(this.double()? as f32)),
        ("booleanValue", 0) => |_, this, _| this.boolean().map(Value::Bool),
        ("isNaN", 0) => |_, this, _| Ok(Value::Bool(this.double()?.is_nan())),
        ("isInfinite", 0) => |_, this, _| Ok(Value::Bool(this.double()?.is_infinite())),
        _ => return None,
    })
}

/// Painless has only the forms for doubles, even of `abs`.
pub(super) fn math(name: &str) -> Option<fn(f64) -> f64> {
    Some(match name {
        "abs" => f64::abs,
        "floor" => f64::floor,
        "ceil" => f64::ceil,
        "rint" => f64::round_ties_even,
        "sqrt" => f64::sqrt,
        "cbrt" => f64::cbrt,
        "exp" => f64::exp,
        "expm1" => f64::exp_m1,
        "log" => f64::ln,
        "log10" => f64::log10,
        "log1p" => f64::ln_1p,
        "sin" => f64::sin,
        "cos" => f64::cos,
        "tan" => f64::tan,
        "asin" => f64::asin,
        "acos" => f64::acos,
        "atan" => f64::atan,
        "sinh" => f64::sinh,
        "cosh" => f64::cosh,
        "tanh" => f64::tanh,
        "toRadians" => f64::to_radians,
        "toDegrees" => f64::to_degrees,
        "nextUp" => f64::next_up,
        "nextDown" => f64::next_down,
        "ulp" => |x| x.abs().next_up() - x.abs(),
        "signum" => |x| if x == 0.0 { x } else { x.signum() },
        _ => return None,
    })
}

fn doubles(arguments: &[Value], compute: fn(f64, f64) -> f64) -> Result<Value> {
    Ok(Value::Double(compute(arguments[0].double()?, arguments[1].double()?)))
}

/// NaN wins, as in Java.
fn least(a: f64, b: f64) -> f64 {
    if a.is_nan() || !b.is_nan() && a.total_cmp(&b).is_le() { a } else { b }
}

/// The quotient rounded down, and the remainder that goes with it.
fn floored(arguments: &[Value]) -> Result<(i64, i64)> {
    let (a, b) = (arguments[0].long()?, arguments[1].long()?);
    if b == 0 {
        return Err(division_by_zero());
    }
    let (quotient, rest) = (a.wrapping_div(b), a.wrapping_rem(b));
    Ok(if rest != 0 && (rest < 0) != (b < 0) { (quotient - 1, rest + b) } else { (quotient, rest) })
}

fn malformed(text: &str, class: &str) -> Error {
    Error::thrown("NumberFormatException", format!("'{text}' is no {class}"))
}

/// A number, or a text that spells one, perhaps in a stated radix.
fn to_long(run: &mut Run, arguments: &[Value]) -> Result<i64> {
    let Value::Text(_) = arguments[0] else { return arguments[0].long() };
    let text = run.heap.string(arguments[0])?;
    let radix = arguments.get(1).map_or(Ok(10), |radix| radix.long())?;
    let long = (2..=36).contains(&radix).then(|| i64::from_str_radix(&text, radix as u32).ok());
    long.flatten().ok_or_else(|| malformed(&text, "whole number"))
}

fn to_int(long: i64) -> Result<Value> {
    long.try_into().map(Value::Int).map_err(|_| malformed(&long.to_string(), "int"))
}

fn to_double(run: &mut Run, value: Value) -> Result<f64> {
    let Value::Text(_) = value else { return value.double() };
    let text = run.heap.string(value)?;
    let digits = text.trim().strip_suffix(['d', 'D', 'f', 'F']).unwrap_or(text.trim());
    let is_java = digits.ends_with(|last: char| last == '.' || last.is_ascii_digit())
        || digits.ends_with("NaN")
        || digits.ends_with("Infinity");
    digits.parse().ok().filter(|_| is_java).ok_or_else(|| malformed(&text, "number"))
}

fn character(value: Value) -> Result<char> {
    Ok(char::from_u32(value.long()? as u32).unwrap_or(char::REPLACEMENT_CHARACTER))
}

pub(super) fn function(class: &str, name: &str, arguments: usize) -> Option<Function> {
    Some(match (class, name, arguments) {
        ("Math" | "Double", "min", 2) => |_, a| doubles(a, least),
        ("Math" | "Double", "max", 2) => |_, a| doubles(a, |a, b| -least(-a, -b)),
        ("Math", "pow", 2) => |_, a| doubles(a, f64::powf),
        ("Math", "atan2", 2) => |_, a| doubles(a, f64::atan2),
        ("Math", "hypot", 2) => |_, a| doubles(a, f64::hypot),
        ("Math", "copySign", 2) => |_, a| doubles(a, f64::copysign),
        ("Math", "IEEEremainder", 2) => |_, a| doubles(a, |a, b| a - b * (a / b).round_ties_even()),
        ("Math", "floorDiv", 2) => |_, a| Ok(Value::Long(floored(a)?.0)),
        ("Math", "floorMod", 2) => |_, a| Ok(Value::Long(floored(a)?.1)),
        ("Math", "toIntExact", 1) => |_, a| to_int(a[0].long()?),
        ("Math", "round", 1) => |_, a| {
            let (value, floor) = (a[0].double()?, a[0].double()?.floor());
            Ok(Value::Long(if value - floor >= 0.5 { floor + 1.0 } else { floor } as i64))
        },
        ("Integer", "parseInt" | "valueOf", 1 | 2) => |run, a| to_int(to_long(run, a)?),
        ("Long", "parseLong" | "valueOf", 1 | 2) => |run, a| to_long(run, a).map(Value::Long),
        ("Double", "parseDouble" | "valueOf", 1) => {
            |run, a| to_double(run, a[0]).map(Value::Double)
        }
        ("Float", "parseFloat" | "valueOf", 1) => {
            |run, a| Ok(Value::Float(to_double(run, a[0])? as f32))
        }
        ("Boolean", "parseBoolean" | "valueOf", 1) => {
            |run, a| Ok(Value::Bool(run.heap.print(a[0])?.eq_ignore_ascii_case("true")))
        }
        ("Integer" | "Long" | "Boolean", "compare", 2) => {
            |run, a| run.heap.compare_to(a[0], a[1]).map(Value::Int)
        }
        ("Double" | "Float", "compare", 2) => {
            |_, a| Ok(Value::Int(compare_doubles(a[0].double()?, a[1].double()?) as i32))
        }
        ("Integer", "min", 2) => |_, a| to_int(a[0].long()?.min(a[1].long()?)),
        ("Integer", "max", 2) => |_, a| to_int(a[0].long()?.max(a[1].long()?)),
        ("Integer", "sum", 2) => {
            |_, a| Ok(Value::Int(a[0].long()?.wrapping_add(a[1].long()?) as i32))
        }
        ("Long", "min", 2) => |_, a| Ok(Value::Long(a[0].long()?.min(a[1].long()?))),
        ("Long", "max", 2) => |_, a| Ok(Value::Long(a[0].long()?.max(a[1].long()?))),
        ("Long", "sum", 2) => |_, a| Ok(Value::Long(a[0].long()?.wrapping_add(a[1].long()?))),
        ("Double", "sum", 2) => |_, a| doubles(a, |a, b| a + b),
        ("Integer" | "Long", "signum", 1) => |_, a| to_int(a[0].long()?.signum()),
        ("Integer", "toHexString", 1) => {
            |run, a| Ok(run.heap.text(format!("{:x}", a[0].long()? as i32)))
        }
        ("Long", "toHexString", 1) => |run, a| Ok(run.heap.text(format!("{:x}", a[0].long()?))),
        ("Integer" | "Long" | "Float" | "Boolean" | "Character", "toString", 1) => {
            |run, a| run.heap.printed(a[0])
        }
        ("Double", "toString", 1) => |run, a| run.heap.printed(Value::Double(a[0].double()?)),
        ("Double" | "Float", "isNaN", 1) => |_, a| Ok(Value::Bool(a[0].double()?.is_nan())),
        ("Double" | "Float", "isInfinite", 1) => {
            |_, a| Ok(Value::Bool(a[0].double()?.is_infinite()))
        }
        ("Double" | "Float", "isFinite", 1) => |_, a| Ok(Value::Bool(a[0].double()?.is_finite())),
        ("Character", "isDigit", 1) => |_, a| Ok(Value::Bool(character(a[0])?.is_numeric())),
        ("Character", "isLetter", 1) => |_, a| Ok(Value::Bool(character(a[0])?.is_alphabetic())),
        ("Character", "isLetterOrDigit", 1) => {
            |_, a| Ok(Value::Bool(character(a[0])?.is_alphanumeric()))
        }
        ("Character", "isWhitespace", 1) => {
            |_, a| Ok(Value::Bool(character(a[0])?.is_whitespace()))
        }
        ("Character", "isUpperCase", 1) => |_, a| Ok(Value::Bool(character(a[0])?.is_uppercase())),
        ("Character", "isLowerCase", 1) => |_, a| Ok(Value::Bool(character(a[0])?.is_lowercase())),
        _ => return None,
    })
}

pub(super) fn constant(class: &str, name: &str) -> Option<Value> {
    Some(match (class, name) {
        ("Math", "PI") => Value::Double(std::f64::consts::PI),
        ("Math", "E") => Value::Double(std::f64::consts::E),
        ("Integer", "MIN_VALUE") => Value::Int(i32::MIN),
        ("Integer", "MAX_VALUE") => Value::Int(i32::MAX),
        ("Long", "MIN_VALUE") => Value::Long(i64::MIN),
        ("Long", "MAX_VALUE") => Value::Long(i64::MAX),
        ("Double", "MIN_VALUE") => Value::Double(f64::from_bits(1)),
        ("Double", "MAX_VALUE") => Value::Double(f64::MAX),
        ("Double", "NaN") => Value::Double(f64::NAN),
        ("Double", "POSITIVE_INFINITY") => Value::Double(f64::INFINITY),
        ("Double", "NEGATIVE_INFINITY") => Value::Double(f64::NEG_INFINITY),
        ("Float", "MIN_VALUE") => Value::Float(f32::from_bits(1)),
        ("Float", "MAX_VALUE") => Value::Float(f32::MAX),
        ("Float", "NaN") => Value::Float(f32::NAN),
        ("Float", "POSITIVE_INFINITY") => Value::Float(f32::INFINITY),
        ("Float", "NEGATIVE_INFINITY") => Value::Float(f32::NEG_INFINITY),
        ("Boolean", "TRUE" | "FALSE") => Value::Bool(name == "TRUE"),
        _ => return None,
    })
}
