//! Dates, clocks and spans of time, as casts, operators and functions all need them.

pub mod nanos;
pub mod pattern;

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, IntervalDayTimeArray, IntervalMonthDayNanoArray};
use arrow::datatypes::{
    DataType, Date32Type, DurationMicrosecondType, IntervalDayTime, IntervalDayTimeType,
    IntervalMonthDayNano, IntervalMonthDayNanoType, IntervalYearMonthType,
};
use chrono::{Months, NaiveDate};
use pivotry_base::Result;
use pivotry_kernels::expr::{Clock, Zone};

use super::rows::Output;
use super::types::{DAYS, ELAPSED, MIXED, MONTHS, WALL_TIME};

/// The microseconds in a second.
pub const SECOND: i64 = 1_000_000;
/// The microseconds in a day without a clock change.
pub const DAY: i64 = 86_400 * SECOND;

/// The clock, in microseconds, on which a job in some zone reads the timestamps of a type.
pub fn clock(data_type: &DataType, zone: &Zone) -> Clock {
    match data_type {
        DataType::Timestamp(_, Some(_)) => Clock::in_zone(&WALL_TIME, zone),
        _ => Clock::in_zone(&WALL_TIME, &Zone::default()),
    }
}

/// The clock of a zone as Java names it: `Europe/Paris`, `Z`, `+5:30`, `GMT-8` or `PST`.
pub fn zone_clock(name: &str) -> Option<Clock> {
    let offset =
        ["UTC", "GMT", "UT"].iter().find_map(|lead| name.strip_prefix(lead)).unwrap_or(name);
    let zone = match name {
        _ if matches!(offset, "Z" | "+00:00") || offset.is_empty() && !name.is_empty() => {
            Ok(Zone::default())
        }
        "PST" => Zone::new("America/Los_Angeles"),
        "CST" => Zone::new("America/Chicago"),
        "IST" => Zone::new("Asia/Kolkata"),
        "JST" => Zone::new("Asia/Tokyo"),
        _ if offset.starts_with(['+', '-']) && offset.split(':').next()?.len() == 2 => {
            Zone::new(&format!("{}0{}", &offset[..1], &offset[1..]))
        }
        _ => Zone::new(offset),
    };
    Some(Clock::in_zone(&WALL_TIME, &zone.ok()?))
}

/// The days from 1970 to a date.
pub fn days(date: NaiveDate) -> i32 {
    Date32Type::from_naive_date(date)
}

/// The date so many days after 1970 began.
pub fn date(days: i64) -> Option<NaiveDate> {
    NaiveDate::from_epoch_days(days.try_into().ok()?)
}

/// The value of an interval of any kind.
#[derive(Clone, Copy, Default)]
pub struct Span {
    pub months: i32,
    pub micros: i64,
}

impl Span {
    /// The value in a row of an interval column of a usual type.
    pub fn at((array, row): (&ArrayRef, usize)) -> Option<Self> {
        let (months, days, micros) = match *array.data_type() {
            _ if array.is_null(row) => return None,
            MONTHS => (array.as_primitive::<IntervalYearMonthType>().value(row), 0, 0),
            ELAPSED => (0, 0, array.as_primitive::<DurationMicrosecondType>().value(row)),
            DAYS => {
                let span = array.as_primitive::<IntervalDayTimeType>().value(row);
                (0, span.days, i64::from(span.milliseconds) * 1000)
            }
            _ => {
                let span = array.as_primitive::<IntervalMonthDayNanoType>().value(row);
                (span.months, span.days, span.nanoseconds / 1000)
            }
        };
        Some(Self { months, micros: DAY.checked_mul(days.into())?.checked_add(micros)? })
    }

    /// Every value of an interval column.
    pub fn all(array: &ArrayRef) -> impl Iterator<Item = Option<Self>> {
        (0..array.len()).map(move |row| Self::at((array, row)))
    }

    /// A column of one kind of interval, with null for each value of another kind.
    pub fn array(spans: impl Iterator<Item = Option<Self>>, to: &DataType) -> Result<ArrayRef> {
        let spans = spans.map(|span| {
            span.filter(|span| {
                *to == MIXED || if *to == MONTHS { span.micros == 0 } else { span.months == 0 }
            })
        });
        let days = |span: Self| (span.micros / DAY) as i32;
        Ok(match *to {
            MONTHS => i32::array(spans.map(|span| Some(span?.months)), to)?,
            ELAPSED => i64::array(spans.map(|span| Some(span?.micros)), to)?,
            DAYS => {
                let whole = |span| IntervalDayTime::new(days(span), 0);
                Arc::new(spans.map(|span| span.map(whole)).collect::<IntervalDayTimeArray>())
            }
            _ => {
                let mixed = |it: Self| {
                    IntervalMonthDayNano::new(it.months, days(it), it.micros % DAY * 1000)
                };
                Arc::new(spans.map(|span| span.map(mixed)).collect::<IntervalMonthDayNanoArray>())
            }
        })
    }

    /// So many of this span.
    pub fn times(self, count: i32) -> Option<Self> {
        Some(Self {
            months: self.months.checked_mul(count)?,
            micros: self.micros.checked_mul(count.into())?,
        })
    }

    /// The time that lies so far after another. Months and whole days move on the calendar, and the
    /// rest is elapsed time.
    pub fn after(self, time: i64, clock: Clock) -> Option<i64> {
        let (mut moved, rest) = (time, self.micros % DAY);
        if self.months != 0 || rest != self.micros {
            let shown = clock.shown(time)?;
            let day = months_later(shown.div_euclid(DAY), self.months)? + self.micros / DAY;
            moved = clock.instant(day.checked_mul(DAY)?.checked_add(shown.rem_euclid(DAY))?)?;
        }
        moved.checked_add(rest)
    }
}

/// The same day of a later month, or that month's last day. Days count from 1970.
pub fn months_later(day: i64, months: i32) -> Option<i64> {
    let later = match Months::new(months.unsigned_abs()) {
        _ if months == 0 => return Some(day),
        step if months > 0 => date(day)?.checked_add_months(step),
        step => date(day)?.checked_sub_months(step),
    };
    Some(days(later?).into())
}
