//! Java's arithmetic, and its way of writing fractions.

use std::cmp::Ordering;
use std::fmt::{Display, LowerExp};

use crate::{Error, Heap, Result, Value};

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
        let quick = match (left, right) {
            (Value::Double(a), Value::Double(b)) => self.on_doubles(a, b),
            (Value::Long(a), Value::Long(b)) => self.on_longs(a, b),
            (Value::Int(a), Value::Int(b)) => self.on_ints(a, b),
            _ => None,
        };
        quick.map_or_else(|| self.on_any(left, right, heap), Ok)
    }

    #[inline(always)]
    fn on_doubles(self, a: f64, b: f64) -> Option<Value> {
        Some(Value::Double(match self {
            Self::Add => a + b,
            Self::Subtract => a - b,
            Self::Multiply => a * b,
            Self::Divide => a / b,
            Self::Remainder => a % b,
            _ => return self.on_order(a.partial_cmp(&b)),
        }))
    }

    #[inline(always)]
    fn on_longs(self, a: i64, b: i64) -> Option<Value> {
        Some(Value::Long(match self {
            Self::Add => a.wrapping_add(b),
            Self::Subtract => a.wrapping_sub(b),
            Self::Multiply => a.wrapping_mul(b),
            Self::Divide if b != 0 => a.wrapping_div(b),
            Self::Remainder if b != 0 => a.wrapping_rem(b),
            Self::And => a & b,
            Self::Or => a | b,
            Self::Xor => a ^ b,
            _ => return self.on_order(Some(a.cmp(&b))),
        }))
    }

    #[inline(always)]
    fn on_ints(self, a: i32, b: i32) -> Option<Value> {
        self.on_longs(a.into(), b.into()).map(|result| match result {
            Value::Long(wide) => Value::Int(wide as i32),
            other => other,
        })
    }

    #[inline(always)]
    fn on_order(self, order: Option<Ordering>) -> Option<Value> {
        Some(Value::Bool(match self {
            Self::Less => order.is_some_and(Ordering::is_lt),
            Self::LessOrEqual => order.is_some_and(Ordering::is_le),
            Self::Greater => order.is_some_and(Ordering::is_gt),
            Self::GreaterOrEqual => order.is_some_and(Ordering::is_ge),
            Self::Equal | Self::Same => order.is_some_and(Ordering::is_eq),
            Self::NotEqual | Self::NotSame => !order.is_some_and(Ordering::is_eq),
            _ => return None,
        }))
    }

    /// Brings two numbers to the wider of their types first.
    fn on_numbers(self, left: Value, right: Value) -> Option<Value> {
        match (left, right) {
            (Value::Double(_), _) | (_, Value::Double(_)) => {
                self.on_doubles(left.as_double()?, right.as_double()?)
            }
            (Value::Float(_), _) | (_, Value::Float(_)) => {
                let float = |value: Value| Some(f64::from(value.as_double()? as f32));
                self.on_doubles(float(left)?, float(right)?).map(|result| match result {
                    Value::Double(wide) => Value::Float(wide as f32),
                    other => other,
                })
            }
            (Value::Long(_), _) | (_, Value::Long(_)) => {
                self.on_longs(left.as_long()?, right.as_long()?)
            }
            _ => self.on_ints(left.as_long()? as i32, right.as_long()? as i32),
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
