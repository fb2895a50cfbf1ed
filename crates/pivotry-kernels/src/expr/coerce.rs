//! Bringing operands to one type, and the errors for those that have none.
//!
//! Literals give way to columns: `5` beside a 32-bit column is 32 bits wide, `1.2` beside a decimal is
//! a decimal, and `'2025-01-02'` beside a date is a date. That keeps columns unconverted, which is both
//! fast and what lets statistics decide a comparison.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef};
use arrow::datatypes::{DataType, TimeUnit};
use pivotry_base::convert::exact;
use pivotry_base::spell::spell;
use pivotry_base::types::{common_type, decimal, decimal_shape, is_text, type_name};
use pivotry_base::{Error, Result, Wanted};

use super::{Expr, Zone};

/// Whether the type is a date or a timestamp.
pub(super) fn is_dated(data_type: &DataType) -> bool {
    matches!(data_type, DataType::Date32 | DataType::Date64 | DataType::Timestamp(..))
}

/// Converts the values, of which `user` takes or compares several, to their common type.
pub(super) fn unify(user: &str, values: &mut [Expr], zone: &Zone) -> Result<DataType> {
    let (literals, others): (Vec<_>, Vec<_>) =
        values.iter().partition(|v| v.as_literal().is_some());
    let (texts, literals): (Vec<_>, Vec<_>) =
        literals.iter().partition(|v| is_text(v.value_type()));
    let mut common = DataType::Null;
    let mut leader = &values[0];
    for value in others.into_iter().chain(literals).chain(texts) {
        if common.is_null() {
            (common, leader) = (value.value_type().clone(), value);
        } else if value.adopted(&common, zone).is_none() {
            let own = value.beside(&common, zone);
            common = joined(&common, own.value_type()).ok_or_else(|| clash(user, leader, value))?;
        }
    }
    for value in values {
        *value = value.adopted(&common, zone).map_or_else(|| value.implied(&common, zone), Ok)?;
    }
    Ok(common)
}

/// The common type, given that the run's zone makes an instant of a time that carries none.
fn joined(left: &DataType, right: &DataType) -> Option<DataType> {
    match (left, right) {
        (DataType::Timestamp(a, a_zone), DataType::Timestamp(b, b_zone)) => {
            Some(DataType::Timestamp(*a.max(b), a_zone.clone().or(b_zone.clone())))
        }
        _ => common_type(left, right),
    }
}

/// The error for two values with no common type.
fn clash(user: &str, left: &Expr, right: &Expr) -> Error {
    let show = |value: &Expr| format!("{} ({})", value.brief(), type_name(value.value_type()));
    let error = Error::schema(format!("{user} cannot mix {} with {}", show(left), show(right)));
    let (text, other) = if is_text(left.value_type()) { (left, right) } else { (right, left) };
    let wanted = match other.value_type() {
        number if number.is_numeric() => Some(Wanted::Number),
        dated if is_dated(dated) => Some(Wanted::Date),
        _ => None,
    };
    let error = match wanted {
        Some(Wanted::Date) if text.as_literal().is_some() => {
            error.with_help("write a date as '2025-01-31' and a time as '2025-01-31 14:30:00'")
        }
        _ => error.with_help("convert one of them with cast(… as TYPE)"),
    };
    text.blame_text(error, wanted)
}

impl Expr {
    /// This literal in the type `to`, if that is the same value.
    pub(super) fn adopted(&self, to: &DataType, zone: &Zone) -> Option<Self> {
        let (value, from) = (self.as_literal()?, self.value_type());
        if from.is_floating() && to == &DataType::Float32 {
            // `0.1` means the 32-bit float that is shown as 0.1.
            let spelt: ArrayRef = Arc::new(spell(value).ok()?);
            let narrow = exact(&spelt, to).ok()?;
            return (spell(&narrow).ok()?.to_data() == spelt.to_data())
                .then(|| Self::literal(narrow));
        }
        // `coalesce(count, 0.0)` asks for floats, and `coalesce(day, timestamp '…')` for times.
        let narrows = from.is_floating() && to.is_integer()
            || matches!((from, to), (DataType::Timestamp(..), DataType::Date32 | DataType::Date64));
        let related = is_text(from) || joined(from, to).is_some();
        (related && !narrows).then(|| self.implied(to, zone).ok())?
    }

    /// A literal in the type that its spelling has beside a value of the type `other`: a fraction
    /// beside a decimal, or a text beside a date or number. Anything else is returned as it is.
    pub(super) fn beside(&self, other: &DataType, zone: &Zone) -> Self {
        let from = self.value_type();
        let candidates = match self.as_literal().and_then(|value| spell(value).ok()) {
            Some(spelt) if from.is_floating() && decimal_shape(other).is_some() => {
                Vec::from_iter(spelt.iter().flatten().filter_map(decimal_for))
            }
            Some(_) if is_text(from) && is_dated(other) => {
                let time = |unit| DataType::Timestamp(unit, None);
                vec![DataType::Date32, time(TimeUnit::Microsecond), time(TimeUnit::Nanosecond)]
            }
            Some(_) if is_text(from) && other.is_numeric() => {
                vec![DataType::Int64, DataType::Float64]
            }
            _ => Vec::new(),
        };
        candidates.iter().find_map(|to| self.implied(to, zone).ok()).unwrap_or_else(|| self.clone())
    }

    /// The error for this expression where `user` needs something else, such as "a number".
    pub fn mismatch(&self, user: &str, wanted: &str, text_use: Option<Wanted>) -> Error {
        let (shown, given) = (self.brief(), type_name(self.value_type()));
        let error = Error::schema(format!("{user} needs {wanted}, but {shown} is {given}"));
        self.blame_text(error.at(self.0.location.clone()), text_use)
    }

    /// Lets a text source explain the error, if this is one of its text columns.
    fn blame_text(&self, error: Error, wanted: Option<Wanted>) -> Error {
        match self.path().zip(wanted).filter(|_| is_text(self.value_type())) {
            Some((path, wanted)) => {
                let to = if wanted == Wanted::Date { "date" } else { "float" };
                let error = error.with_help(format!("convert it with cast({self} as {to})"));
                error.with_text_use(path.join("."), wanted)
            }
            None => error,
        }
    }
}

/// The narrowest decimal type for a number in plain or scientific notation.
fn decimal_for(number: &str) -> Option<DataType> {
    let (mantissa, exponent) = number.split_once(['e', 'E']).unwrap_or((number, "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let exponent: i32 = exponent.parse().ok()?;
    let scale = (fraction.trim_end_matches('0').len() as i32 - exponent).max(0);
    decimal((whole.trim_start_matches('-').len() as i32 + exponent).max(1) + scale, scale)
}
