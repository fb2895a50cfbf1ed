//! Java's arithmetic, and its way of writing fractions.

use std::cmp::Ordering;
use std::fmt::{Display, LowerExp};

use crate::{Error, Heap, Number, Result, Value};

/// An operator that computes both of its operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Operator {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    And,
    Or,
    Xor,
    ShiftLeft,
    ShiftRight,
    ShiftUnsigned,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    Equal,
    NotEqual,
    Same,
    NotSame,
    Find,
    Match,
}

impl Operator {
    pub(crate) fn is_arithmetic(self) -> bool {
        matches!(self, Self::Add | Self::Subtract | Self::Multiply | Self::Divide | Self::Remainder)
    }

    /// The usual cases are inlined into each closure that computes.
    #[inline(always)]
    pub(crate) fn apply(self, left: Value, right: Value, heap: &mut Heap) -> Result<Value> {
        match self.on_quick(Number::of(&left), Number::of(&right)) {
            result if result.is_some() => Ok(result.value()),
            _ => self.on_any(left, right, heap),
        }
    }

    /// Arithmetic in which a `char` or a `float` takes part.
    fn on_numbers(self, left: Value, right: Value) -> Option<Value> {
        let has = |is: fn(&Value) -> bool| is(&left) || is(&right);
        let is_float = has(|own| matches!(own, Value::Float(_)))
            && !has(|own| matches!(own, Value::Double(_)));
        let widened = |value: Value| match value {
            _ if is_float => {
                value.as_double().map_or(Number::NONE, |own| Number::double((own as f32).into()))
            }
            Value::Float(value) => Number::double(value.into()),
            Value::Char(value) => Number::int(value.into()),
            other => Number::of(&other),
        };
        match self.on_quick(widened(left), widened(right)).value() {
            Value::Null => None,
            Value::Double(wide) if is_float => Some(Value::Float(wide as f32)),
            result => Some(result),
        }
    }

    fn on_any(self, left: Value, right: Value, heap: &mut Heap) -> Result<Value> {
        if let Some(result) = self.on_numbers(left, right) {
            return Ok(result);
        }
        Ok(Value::Bool(match (self, left, right) {
            (Self::Add, Value::Text(_), _) | (Self::Add, _, Value::Text(_)) => {
                return heap.joined(&[left, right], "");
            }
            (Self::ShiftLeft | Self::ShiftRight | Self::ShiftUnsigned, ..) => {
                return self.shifted(left, right.long()? as u32);
            }
            (Self::Equal, ..) => heap.equal(left, right)?,
            (Self::NotEqual, ..) => !heap.equal(left, right)?,
            (Self::Same, ..) => left == right,
            (Self::NotSame, ..) => left != right,
            (Self::And, Value::Bool(a), Value::Bool(b)) => a & b,
            (Self::Or, Value::Bool(a), Value::Bool(b)) => a | b,
            (Self::Xor, Value::Bool(a), Value::Bool(b)) => a ^ b,
            (Self::Find, ..) => heap.pattern(right)?.regex().is_match(&heap.string(left)?),
            (Self::Match, ..) => heap.pattern(right)?.whole().is_match(&heap.string(left)?),
            (Self::Divide | Self::Remainder, ..) if left.as_long().is_some() => {
                right.long()?;
                return Err(division_by_zero());
            }
            _ => {
                left.double().and(right.double())?;
                return Err(Error::argument("the bits of a fraction cannot be combined"));
            }
        }))
    }

    fn shifted(self, value: Value, bits: u32) -> Result<Value> {
        let (long, int) = (value.long()?, value.long()? as i32);
        Ok(match (self, value) {
            (Self::ShiftLeft, Value::Long(_)) => Value::Long(long.wrapping_shl(bits)),
            (Self::ShiftRight, Value::Long(_)) => Value::Long(long.wrapping_shr(bits)),
            (_, Value::Long(_)) => Value::Long((long as u64).wrapping_shr(bits) as i64),
            (Self::ShiftLeft, _) => Value::Int(int.wrapping_shl(bits)),
            (Self::ShiftRight, _) => Value::Int(int.wrapping_shr(bits)),
            _ => Value::Int((int as u32).wrapping_shr(bits) as i32),
        })
    }
}

pub(crate) fn division_by_zero() -> Error {
    Error::thrown("ArithmeticException", "a whole number is divided by zero")
}

/// The order of `Double.compare`, in which NaN is greatest and -0.0 is below 0.0.
pub(crate) fn compare_doubles(a: f64, b: f64) -> Ordering {
    let plain = |value: f64| if value.is_nan() { f64::NAN.abs() } else { value };
    plain(a).total_cmp(&plain(b))
}

/// `15.0`, `0.001`, `1.0E7` and `Infinity`.
pub(crate) fn spell_fraction<F: Copy + Display + LowerExp + Into<f64>>(value: F) -> String {
    let with_point = |digits: &str| match digits.contains('.') {
        true => digits.to_owned(),
        false => format!("{digits}.0"),
    };
    let size = value.into().abs();
    if size == 0.0 || (1e-3..1e7).contains(&size) {
        return with_point(&value.to_string());
    }
    let scientific = format!("{value:e}");
    match scientific.split_once('e') {
        Some((digits, exponent)) => format!("{}E{exponent}", with_point(digits)),
        None => scientific.replace("inf", "Infinity"),
    }
}
