//! A number or a boolean in two plain words, which functions pass in registers.

use crate::Value;
use crate::number::Operator;

/// An `int`, a `long`, a `double` or a `boolean`, or else [`NONE`](Self::NONE).
#[derive(Clone, Copy, Debug)]
pub struct Number {
    kind: Kind,
    bits: i64,
}

/// Of two operands, the later kind decides.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Kind {
    Int,
    Long,
    Double,
    Boolean,
    None,
}

impl Number {
    /// Any other value, or none at all.
    pub const NONE: Self = Self { kind: Kind::None, bits: 0 };

    /// A `long`.
    #[inline(always)]
    pub fn long(value: i64) -> Self {
        Self { kind: Kind::Long, bits: value }
    }

    /// A `double`.
    #[inline(always)]
    pub fn double(value: f64) -> Self {
        Self { kind: Kind::Double, bits: value.to_bits() as i64 }
    }

    #[inline(always)]
    pub(crate) fn int(value: i32) -> Self {
        Self { kind: Kind::Int, bits: value.into() }
    }

    #[inline(always)]
    pub(crate) fn boolean(value: bool) -> Self {
        Self { kind: Kind::Boolean, bits: value.into() }
    }

    #[inline(always)]
    pub(crate) fn of(value: &Value) -> Self {
        match *value {
            Value::Int(value) => Self::int(value),
            Value::Long(value) => Self::long(value),
            Value::Double(value) => Self::double(value),
            Value::Bool(value) => Self::boolean(value),
            _ => Self::NONE,
        }
    }

    #[inline(always)]
    pub(crate) fn is_some(self) -> bool {
        self.kind != Kind::None
    }

    #[inline(always)]
    pub(crate) fn as_boolean(self) -> Option<bool> {
        (self.kind == Kind::Boolean).then_some(self.bits != 0)
    }

    #[inline(always)]
    fn as_double(self) -> f64 {
        if self.kind == Kind::Double { f64::from_bits(self.bits as u64) } else { self.bits as f64 }
    }

    /// Writes it over a value, unless it is none.
    #[inline(always)]
    pub(crate) fn store(self, place: &mut Value) -> bool {
        match self.kind {
            Kind::Int => *place = Value::Int(self.bits as i32),
            Kind::Long => *place = Value::Long(self.bits),
            Kind::Double => *place = Value::Double(self.as_double()),
            Kind::Boolean => *place = Value::Bool(self.bits != 0),
            Kind::None => return false,
        }
        true
    }

    /// Adds it to a number whose type is no narrower, and gives that number's old or new value. Sums and
    /// counts are most of what scripts keep, and this takes them past every jump table.
    #[inline(always)]
    pub(crate) fn add_to(self, place: &mut Value, gives_old: bool) -> Option<Value> {
        #[inline(always)]
        fn set<T: Copy>(place: &mut T, new: T, gives_old: bool) -> T {
            let old = std::mem::replace(place, new);
            if gives_old { old } else { new }
        }
        Some(match place {
            Value::Double(sum) if self.kind <= Kind::Double => {
                Value::Double(set(sum, *sum + self.as_double(), gives_old))
            }
            Value::Long(sum) if self.kind <= Kind::Long => {
                Value::Long(set(sum, sum.wrapping_add(self.bits), gives_old))
            }
            Value::Int(sum) if self.kind == Kind::Int => {
                Value::Int(set(sum, sum.wrapping_add(self.bits as i32), gives_old))
            }
            _ => return None,
        })
    }

    /// Null, if it is none.
    #[inline(always)]
    pub(crate) fn value(self) -> Value {
        let mut value = Value::Null;
        self.store(&mut value);
        value
    }
}

impl Operator {
    /// Brings two numbers to the wider of their types, and computes. What would fail gives none.
    #[inline(always)]
    pub(crate) fn on_quick(self, left: Number, right: Number) -> Number {
        match left.kind.max(right.kind) {
            Kind::Double => self.on_doubles(left.as_double(), right.as_double()),
            Kind::Long => self.on_longs(left.bits, right.bits),
            Kind::Int => match self.on_longs(left.bits, right.bits) {
                Number { kind: Kind::Long, bits } => Number::int(bits as i32),
                other => other,
            },
            Kind::Boolean | Kind::None => Number::NONE,
        }
    }

    #[inline(always)]
    fn on_doubles(self, a: f64, b: f64) -> Number {
        Number::double(match self {
            Self::Add => a + b,
            Self::Subtract => a - b,
            Self::Multiply => a * b,
            Self::Divide => a / b,
            Self::Remainder => a % b,
            _ => return self.on_order(a, b),
        })
    }

    #[inline(always)]
    fn on_longs(self, a: i64, b: i64) -> Number {
        Number::long(match self {
            Self::Add => a.wrapping_add(b),
            Self::Subtract => a.wrapping_sub(b),
            Self::Multiply => a.wrapping_mul(b),
            Self::Divide if b != 0 => a.wrapping_div(b),
            Self::Remainder if b != 0 => a.wrapping_rem(b),
            Self::And => a & b,
            Self::Or => a | b,
            Self::Xor => a ^ b,
            _ => return self.on_order(a, b),
        })
    }

    #[inline(always)]
    fn on_order<T: PartialOrd>(self, a: T, b: T) -> Number {
        Number::boolean(match self {
            Self::Less => a < b,
            Self::LessOrEqual => a <= b,
            Self::Greater => a > b,
            Self::GreaterOrEqual => a >= b,
            Self::Equal | Self::Same => a == b,
            Self::NotEqual | Self::NotSame => a != b,
            _ => return Number::NONE,
        })
    }
}
