//! A run's clock, and the calls that may answer differently in another run.

use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;
use std::time::{SystemTime, UNIX_EPOCH};

use arrow::array::{AsArray, StringArray, TimestampMicrosecondArray};
use arrow::datatypes::{DataType, Schema, TimeUnit, TimestampMicrosecondType};
use pivotry_base::{Error, Result, lock};
use pivotry_kernels::expr::{Expr, OnFailure};

use super::Binder;
use crate::job::{Hold, Text};

/// The earliest time that every unit can count, nanoseconds too.
const EARLIEST: i64 = i64::MIN / 1000;

/// The microseconds since 1970.
pub(super) fn now() -> i64 {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_micros() as i64
}

/// A random number.
pub(super) fn run_id() -> u64 {
    RandomState::new().hash_one(now())
}

impl Binder {
    /// Fixes the clock at a date or time in ISO 8601, which is in the run's zone unless it has an offset.
    pub fn set_now(&mut self, time: &str) -> Result<()> {
        let text = Expr::literal(Arc::new(StringArray::from(vec![time])));
        self.now = self.micros(&text).ok_or_else(|| {
            Error::job(format!("--now takes a time, not '{time}'"))
                .with_help("write it as 2025-03-01, or as 2025-03-01T12:00:00Z")
        })?;
        Ok(())
    }

    /// What `now()` gives, in microseconds since 1970.
    pub fn now(&self) -> i64 {
        self.now
    }

    pub(crate) fn first_run(&self) -> i64 {
        self.first_run.unwrap_or(self.now)
    }

    pub(crate) fn set_first_run(&mut self, first_run: Option<i64>) {
        self.first_run = first_run;
    }

    pub(super) fn read_run_id(&self, function: &str) -> Expr {
        self.note_unsteady(function);
        Expr::literal(Arc::new(StringArray::from(vec![format!("{:016x}", self.run_id)])))
    }

    /// Reads the clock again.
    pub(crate) fn renew_now(&mut self) {
        self.now = now();
    }

    /// The condition that a row meets once it no longer has to wait.
    pub(crate) fn is_old_enough(&self, hold: &Hold, schema: &Schema) -> Result<Expr> {
        let time = self.scalar(&hold.time, schema)?.expr;
        let delay = i64::try_from(hold.delay.as_micros()).unwrap_or(i64::MAX);
        let now = hold.before.as_ref().map_or(Ok(self.now), |before| self.constant_time(before))?;
        let bound = self.instant(now.saturating_sub(delay).max(EARLIEST));
        let is_old =
            Expr::builtin("<", vec![time.clone(), bound], &self.zone).map_err(|error| {
                error.context("`hold` needs a date or a time").at(hold.time.location())
            })?;
        Expr::any(vec![time.is_null()?, is_old])
    }

    /// The name of each function, once for each call bound so far, that may answer differently in
    /// another run: those that read the clock, and the user's own that state no version.
    pub fn unsteady_calls(&self) -> Vec<String> {
        lock(&self.unsteady).clone()
    }

    pub(crate) fn note_unsteady(&self, function: &str) {
        lock(&self.unsteady).push(function.to_owned());
    }

    pub(super) fn read_clock(&self, function: &str) -> Expr {
        self.note_unsteady(function);
        self.instant(self.now)
    }

    /// Adds the arguments that a `time_decay` leaves out, and puts its times in the run's zone, of
    /// which an aggregate knows nothing.
    pub(super) fn complete_decay(&self, arguments: &mut Vec<Expr>) -> Result<()> {
        if let [_, _] = arguments[..] {
            let half_life = Expr::literal(Arc::new(StringArray::from(vec!["30 days"])));
            arguments.extend([
                half_life,
                self.read_clock("time_decay"),
                Expr::null(&DataType::Null),
            ]);
        }
        for time in arguments.iter_mut().skip(1).step_by(2) {
            let unit = match time.value_type() {
                DataType::Timestamp(unit, None) => *unit,
                DataType::Date32 | DataType::Date64 => TimeUnit::Second,
                text if text.is_string() && time.as_literal().is_some() => TimeUnit::Microsecond,
                _ => continue,
            };
            let zoned = DataType::Timestamp(unit, Some(self.zone.name()));
            *time = time.written_cast(&zoned, OnFailure::Error, &self.zone)?;
        }
        Ok(())
    }

    /// The rows that a hold lets through never wait again, so its reading the clock is not unsteady.
    fn constant_time(&self, text: &Text) -> Result<i64> {
        let binder = Self { unsteady: Arc::default(), ..self.clone() };
        self.micros(&binder.scalar(text, &Schema::empty())?.expr).ok_or_else(|| {
            Error::job(format!("`before` takes a time, not {text}")).at(text.location())
        })
    }

    fn micros(&self, time: &Expr) -> Option<i64> {
        let cast =
            time.written_cast(self.instant(0).data_type(), OnFailure::Error, &self.zone).ok()?;
        cast.as_literal()?.as_primitive_opt::<TimestampMicrosecondType>()?.iter().next()?
    }

    pub(super) fn instant(&self, micros: i64) -> Expr {
        let time = TimestampMicrosecondArray::from(vec![micros]);
        Expr::literal(Arc::new(time.with_timezone(self.zone.name())))
    }
}
