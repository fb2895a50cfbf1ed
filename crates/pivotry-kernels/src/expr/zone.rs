//! Time zones: from an instant to what the clock shows, and back.

use std::ops::RangeInclusive;
use std::sync::Arc;

use arrow::array::timezone::Tz;
use arrow::array::{Array, ArrayRef, AsArray, Int32Array, Int64Array};
use arrow::compute::{cast, max, min};
use arrow::datatypes::{DataType, Int64Type};
use chrono::{DateTime, NaiveDateTime, Offset, TimeZone};
use fearless_simd::{Level, dispatch};
use pivotry_base::coded::{coded, unwrapped};
use pivotry_base::types::nanoseconds;
use pivotry_base::{Error, ErrorKind, Result};

/// A grain costs four calendar look-ups at most, so with fewer rows for each it saves nothing.
const ROWS_A_GRAIN: usize = 4;

pub(super) const HOUR_SECONDS: i64 = 3_600;
pub(super) const DAY_SECONDS: i64 = 86_400;
pub(super) const SECOND_NANOS: i64 = 1_000_000_000;

/// A time zone. The default is UTC.
#[derive(Clone, Debug)]
pub struct Zone {
    name: Arc<str>,
    /// `None` for UTC, which needs no look-up.
    rules: Option<Tz>,
}

impl Default for Zone {
    fn default() -> Self {
        Self { name: "UTC".into(), rules: None }
    }
}

impl Zone {
    /// The zone with an IANA name, such as `Europe/Paris`, or a fixed offset, such as `+05:30`.
    pub fn new(name: &str) -> Result<Self> {
        if name.eq_ignore_ascii_case("utc") {
            return Ok(Self::default());
        }
        let rules = name.parse().map_err(|_| {
            Error::job(format!("unknown time zone '{name}'"))
                .with_help("use a name such as Europe/Paris, or an offset such as +05:30")
        })?;
        Ok(Self { name: name.into(), rules: Some(rules).filter(|_| name != "+00:00") })
    }

    /// The name, as Arrow's timestamp types hold it.
    pub fn name(&self) -> Arc<str> {
        Arc::clone(&self.name)
    }
}

/// Reads the ticks of a timestamp type as a clock in some zone would show them.
#[derive(Clone, Copy)]
pub struct Clock {
    /// Ticks in a second.
    pub second: i64,
    rules: Option<Tz>,
}

impl Clock {
    /// The clock of a timestamp type's own zone. Without one, the ticks are the clock's already.
    pub fn of(data_type: &DataType) -> Result<Self> {
        match data_type {
            DataType::Timestamp(_, Some(zone)) => Ok(Self::in_zone(data_type, &Zone::new(zone)?)),
            _ => Ok(Self::in_zone(data_type, &Zone::default())),
        }
    }

    /// The clock of a zone, in the unit of a timestamp type.
    pub fn in_zone(data_type: &DataType, zone: &Zone) -> Self {
        let second = match data_type {
            DataType::Timestamp(unit, _) => SECOND_NANOS / nanoseconds(*unit),
            _ => 1,
        };
        Self { second, rules: zone.rules }
    }

    /// Ticks in a day without a clock change.
    pub fn day(&self) -> i64 {
        self.second * DAY_SECONDS
    }

    /// The ticks by which the clock is ahead of UTC at an instant.
    #[inline]
    pub fn offset(&self, instant: i64) -> Option<i64> {
        let Some(rules) = &self.rules else { return Some(0) };
        let utc = DateTime::from_timestamp(instant.div_euclid(self.second), 0)?.naive_utc();
        Some(i64::from(rules.offset_from_utc_datetime(&utc).fix().local_minus_utc()) * self.second)
    }

    /// What the clock shows at an instant.
    #[inline]
    pub fn shown(&self, instant: i64) -> Option<i64> {
        instant.checked_add(self.offset(instant)?)
    }

    /// The first instant at which the clock shows a time. One that a clock change skips moves forward.
    #[inline]
    pub fn instant(&self, shown: i64) -> Option<i64> {
        let Some(rules) = &self.rules else { return Some(shown) };
        let offset = match rules.offset_from_local_datetime(&self.civil(shown)?).earliest() {
            Some(offset) => i64::from(offset.fix().local_minus_utc()) * self.second,
            None => self.offset(shown.checked_sub(self.day())?)?,
        };
        shown.checked_sub(offset)
    }

    /// The calendar date and time of day for what the clock shows.
    #[inline]
    pub fn civil(&self, shown: i64) -> Option<NaiveDateTime> {
        let nanos = shown.rem_euclid(self.second) * (SECOND_NANOS / self.second);
        Some(DateTime::from_timestamp(shown.div_euclid(self.second), nanos as u32)?.naive_utc())
    }

    /// The inverse of [`civil`](Self::civil), dropping what is finer than a tick.
    #[inline]
    pub fn ticks(&self, civil: NaiveDateTime) -> Option<i64> {
        let fraction =
            i64::from(civil.and_utc().timestamp_subsec_nanos()) / (SECOND_NANOS / self.second);
        civil.and_utc().timestamp().checked_mul(self.second)?.checked_add(fraction)
    }

    /// Like `map_ticks`, for a change that gives one value throughout each second, minute, hour or
    /// day on this clock: the `grain`, in seconds. A batch seldom spans many of them, so the calendar
    /// is consulted for each of those and not for each row.
    pub fn map_grains(
        &self,
        times: &ArrayRef,
        to: &DataType,
        grain: i64,
        change: impl Fn(i64) -> Option<i64>,
    ) -> Result<ArrayRef> {
        unwrapped(&self.coded_grains(times, to, grain, change)?)
    }

    /// The same, as a coded column where that is possible: a grouping then looks up each grain once.
    pub fn coded_grains(
        &self,
        times: &ArrayRef,
        to: &DataType,
        grain: i64,
        change: impl Fn(i64) -> Option<i64>,
    ) -> Result<ArrayRef> {
        // The grains are those of UTC, whose days are not the zone's.
        let grain =
            self.second * if self.rules.is_some() { grain.min(HOUR_SECONDS) } else { grain };
        let all = ticks(times)?;
        let table = bounds(&all).and_then(|(earliest, latest)| {
            let first = earliest.checked_sub(earliest.rem_euclid(grain.max(1)))?;
            let last = latest.checked_sub(first)?.checked_div(grain)?;
            let throughout = |number: i64| {
                let start = first + number * grain;
                let end = start.checked_add(grain - 1)?;
                change(start).filter(|&value| {
                    Some(value) == change(end) && self.offset(start) == self.offset(end)
                })
            };
            (last < (all.len() / ROWS_A_GRAIN) as i64)
                .then(|| (first, latest, Vec::from_iter((0..=last).map(throughout))))
        });
        let Some((first, latest, values)) = table else { return map_ticks(times, to, change) };
        if values.contains(&None) {
            return map_ticks(times, to, |time| {
                values[((time - first) / grain) as usize].or_else(|| change(time))
            });
        }
        let codes = Int32Array::new(
            grains(all.values(), first..=latest, grain).into(),
            all.nulls().cloned(),
        );
        coded(codes, &cast(&Int64Array::from(values), to)?)
    }

    /// Whether it shows UTC, so that its times need no converting.
    pub fn is_utc(&self) -> bool {
        self.rules.is_none()
    }
}

/// The earliest and the latest time.
fn bounds(times: &Int64Array) -> Option<(i64, i64)> {
    if times.null_count() > 0 || times.is_empty() {
        return min(times).zip(max(times));
    }
    let widen =
        |(earliest, latest): (i64, i64), &time: &i64| (earliest.min(time), latest.max(time));
    Some(dispatch!(Level::new(), _ => times.values().iter().fold((i64::MAX, i64::MIN), widen)))
}

/// The number of each time's grain from the start of a range. Only a time under a null lies outside it.
fn grains(times: &[i64], range: RangeInclusive<i64>, grain: i64) -> Vec<i32> {
    /// Floats from here to twice as much are whole numbers that count up in their low bits, which
    /// converts both ways in vector code.
    const WHOLE: f64 = (1u64 << 52) as f64;
    let ((first, latest), mut grains) = (range.into_inner(), vec![0; times.len()]);
    let since = |time: i64| time.max(first).min(latest) - first;
    if (latest - first) as f64 >= WHOLE {
        return times.iter().map(|&time| (since(time) / grain) as i32).collect();
    }
    // Floats divide several times faster, and up to here their quotient has the right whole part.
    dispatch!(Level::new(), _ => for (number, &time) in grains.iter_mut().zip(times) {
        let since = f64::from_bits(WHOLE.to_bits() | since(time) as u64) - WHOLE;
        *number = ((since / grain as f64).floor() + WHOLE).to_bits() as i32;
    });
    grains
}

/// The ticks of a timestamp column.
pub(super) fn ticks(times: &ArrayRef) -> Result<Int64Array> {
    Ok(cast(times, &DataType::Int64)?.as_primitive().clone())
}

/// Maps the ticks of a timestamp column to integers that are values of the type `to`.
pub(super) fn map_ticks(
    times: &ArrayRef,
    to: &DataType,
    change: impl Fn(i64) -> Option<i64>,
) -> Result<ArrayRef> {
    let changed = ticks(times)?.try_unary::<_, Int64Type, _>(|ticks| change(ticks).ok_or(()));
    Ok(cast(&changed.map_err(|()| out_of_range())?, to)?)
}

pub(super) fn out_of_range() -> Error {
    Error::new(ErrorKind::Overflow, "a date or time is out of range")
}
