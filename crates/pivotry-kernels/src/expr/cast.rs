//! Conversions: those that a user writes, which may round, and all others, which change no value.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, Int64Array, new_empty_array, new_null_array};
use arrow::compute::cast;
use arrow::datatypes::{DataType, Float64Type, TimeUnit};
use pivotry_base::coded::{plain, value_type};
use pivotry_base::convert::{exact, first_lost, misfit, or_null};
use pivotry_base::spell::spell;
use pivotry_base::types::{decimal, decimal_shape, is_binary, is_json, is_text};
use pivotry_base::{Error, Result, Wanted};

use super::zone::{Clock, DAY_SECONDS, SECOND_NANOS, map_ticks, out_of_range, ticks};
use super::{Expr, Kernel, Spelling, Zone};

/// What a written cast does with a value that its type cannot hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OnFailure {
    /// Fail the job, as `cast` does.
    Error,
    /// Give null, as `try_cast` does.
    Null,
}

impl Expr {
    /// The same values in another type. Evaluation fails at a value that would change.
    pub fn cast(&self, to: &DataType) -> Result<Self> {
        if self.data_type() == to {
            return Ok(self.clone());
        }
        self.check_conversion(to, |none| or_null(none, value_type(to)))?;
        self.converted(Spelling::Cast(OnFailure::Error), to, exact)
    }

    /// SQL's `cast`: numbers round half away from zero, and times are cut to the coarser unit.
    pub fn written_cast(&self, to: &DataType, on_failure: OnFailure, zone: &Zone) -> Result<Self> {
        // JSON text has the type of text, but only a cast makes it plain text.
        if self.data_type() == to && !is_json(&self.field("")) {
            return Ok(self.clone());
        }
        self.check_conversion(to, |none| rounded(none, to, zone))?;
        let zone = zone.clone();
        let wanted = match to {
            DataType::Date32 | DataType::Timestamp(..) => Some(Wanted::Date),
            _ => to.is_numeric().then_some(Wanted::Number),
        };
        // A text source knows the line of the value, and the flag that would read it.
        let text_use = self.path().filter(|_| is_text(self.value_type())).zip(wanted);
        self.converted(Spelling::Cast(on_failure), to, move |values, to| {
            let converted = rounded(values, to, &zone)?;
            let lost = first_lost(values, &converted).filter(|_| on_failure == OnFailure::Error);
            let Some(row) = lost else { return Ok(converted) };
            let error = misfit(values, row, to)
                .with_help("try_cast gives null for the values that it cannot convert");
            Err(match &text_use {
                Some((path, wanted)) => error.with_text_use(path.join("."), *wanted),
                None => error,
            })
        })
    }

    /// Like [`cast`](Self::cast), but unwritten, and with `zone` for times that carry none.
    pub(super) fn implied(&self, to: &DataType, zone: &Zone) -> Result<Self> {
        if self.value_type() == to {
            return Ok(self.clone());
        }
        if let Some(value) = self.as_literal() {
            let converted = zoned(&plain(value, self.value_type())?, to, zone, exact);
            let place = || self.0.location.clone();
            return Ok(Self::literal(converted.map_err(|error| error.at(place()))?).at(place()));
        }
        let zone = zone.clone();
        self.converted(Spelling::Implied, to, move |values, to| zoned(values, to, &zone, exact))
    }

    /// This number as the nearest `Float64`, for arithmetic, which rounds anyway.
    pub(super) fn nearest_float(&self) -> Result<Self> {
        if self.value_type() == &DataType::Float64 {
            return Ok(self.clone());
        }
        self.converted(Spelling::Implied, &DataType::Float64, |values, to| Ok(cast(values, to)?))
    }

    /// Finds a conversion that can never work before any row is read.
    fn check_conversion(
        &self,
        to: &DataType,
        convert: impl Fn(&ArrayRef) -> Result<ArrayRef>,
    ) -> Result<()> {
        let (from, to) = (self.value_type(), value_type(to));
        let none = new_empty_array(from);
        if !(is_text(to) || from.is_nested() && to.is_nested()) {
            convert(&none).map_err(|error: Error| error.context(self.brief()))?;
        }
        Ok(())
    }

    fn converted(
        &self,
        spelling: Spelling,
        to: &DataType,
        convert: impl Fn(&ArrayRef, &DataType) -> Result<ArrayRef> + Send + Sync + 'static,
    ) -> Result<Self> {
        let target = to.clone();
        let kernel = Kernel::new(to.clone(), move |values, _| convert(values[0].array(), &target));
        Ok(Self::computed(spelling, kernel, vec![self.clone()])?.at(self.0.location.clone()))
    }
}

/// Runs a conversion that knows no zones, reading times that carry none in `zone`.
fn zoned(
    values: &ArrayRef,
    to: &DataType,
    zone: &Zone,
    convert: fn(&ArrayRef, &DataType) -> Result<ArrayRef>,
) -> Result<ArrayRef> {
    let (from, clock) = (values.data_type(), Clock::in_zone(to, zone));
    let DataType::Timestamp(unit, to_zone) = to else { return convert(values, to) };
    let times = convert(values, &DataType::Timestamp(*unit, None))?;
    let moved = |is_instant: bool, ticks: i64| match (is_instant, to_zone) {
        (true, None) => clock.shown(ticks),
        (false, Some(_)) => clock.instant(ticks),
        _ => Some(ticks),
    };
    if !is_text(from) && clock.is_utc() {
        return Ok(cast(&ticks(&times)?, to)?);
    } else if !is_text(from) {
        let is_instant = matches!(from, DataType::Timestamp(_, Some(_)));
        return map_ticks(&times, to, |ticks| moved(is_instant, ticks));
    }
    let (texts, times) = (spell(values)?, ticks(&times)?);
    let moved = texts.iter().zip(&times).map(|(text, ticks)| {
        let time = text.zip(ticks).map(|(text, ticks)| moved(names_zone(text), ticks));
        time.map(|time| time.ok_or_else(out_of_range)).transpose()
    });
    Ok(cast(&moved.collect::<Result<Int64Array>>()?, to)?)
}

/// Whether a valid time has anything after its digits, which can only be an offset or a zone.
fn names_zone(time: &str) -> bool {
    let mut after_date = time.trim().bytes().skip("2025-01-31T".len());
    after_date.any(|byte| !byte.is_ascii_digit() && !b":.".contains(&byte))
}

/// A written cast, with null for each value that does not fit.
fn rounded(values: &ArrayRef, to: &DataType, zone: &Zone) -> Result<ArrayRef> {
    use DataType::*;
    let from = values.data_type();
    match (from, to) {
        (Null, _) => Ok(new_null_array(to, values.len())),
        _ if from.is_nested() && to.is_nested() || is_text(to) && !is_binary(from) => {
            exact(values, to)
        }
        (Timestamp(..), Date32) => {
            let clock = Clock::of(from)?;
            clock.map_grains(values, to, DAY_SECONDS, |time| {
                Some(clock.shown(time)?.div_euclid(clock.day()))
            })
        }
        (Timestamp(..), Time32(_) | Time64(_)) => {
            let clock = Clock::of(from)?;
            let nanos = |time| {
                Some(clock.shown(time)?.rem_euclid(clock.day()) * (SECOND_NANOS / clock.second))
            };
            Ok(cast(&map_ticks(values, &Time64(TimeUnit::Nanosecond), nanos)?, to)?)
        }
        (Timestamp(unit, own_zone), Timestamp(coarser, _)) if coarser < unit => {
            let ratio = Clock::of(from)?.second / Clock::of(to)?.second;
            let cut = Timestamp(*coarser, own_zone.clone());
            zoned(&map_ticks(values, &cut, |time| Some(time.div_euclid(ratio)))?, to, zone, or_null)
        }
        (_, Date32) if is_text(from) => rounded(
            &zoned(values, &Timestamp(TimeUnit::Microsecond, None), zone, or_null)?,
            to,
            zone,
        ),
        _ if from.is_floating() && to.is_integer() => {
            let floats = cast(values, &Float64)?;
            Ok(cast(&floats.as_primitive::<Float64Type>().unary::<_, Float64Type>(f64::round), to)?)
        }
        _ if from.is_floating() && decimal_shape(to).is_some() => {
            // Rounding the spelling gives 1.01 for 1.005, whose nearest float is a little less.
            let spelt: ArrayRef = Arc::new(spell(values)?);
            Ok(cast(&spelt, to)?)
        }
        _ if to.is_integer()
            && let Some((digits, _)) = decimal_shape(from) =>
        {
            let whole = decimal((digits + 1).clamp(20, 76), 0).unwrap_or_else(|| from.clone());
            Ok(cast(&cast(values, &whole)?, to)?)
        }
        _ if from.is_numeric() && to.is_numeric() => Ok(cast(values, to)?),
        (_, Boolean) if from.is_numeric() => Ok(cast(&cast(values, &Float64)?, to)?),
        (Boolean, _) if to.is_numeric() => Ok(cast(&cast(values, &Int8)?, to)?),
        _ => zoned(values, to, zone, or_null),
    }
}
