//! Functions that make keys for histograms: of numbers, and of times.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, Int64Array};
use arrow::compute::cast;
use arrow::datatypes::{
    DataType, Float64Type, Int64Type, IntervalMonthDayNanoType, Schema, TimeUnit,
};
use pivotry_base::convert::{exact, or_null, quote};
use pivotry_base::types::is_text;
use pivotry_base::{Error, ErrorKind, Result, Wanted};

use super::Builtin;
use super::date::time;
use crate::expr::zone::{Clock, DAY_SECONDS, SECOND_NANOS, map_ticks, ticks};
use crate::expr::{Call, Expr, Kernel, OnFailure};

pub(super) const FUNCTIONS: &[Builtin] = &[
    Builtin(&["floor_to"], floor_to),
    Builtin(&["time_bucket"], time_bucket),
    Builtin(&["to_instant"], to_instant),
];

fn floor_to(call: &mut Call) -> Result<Kernel> {
    call.takes(2..=2)?;
    let is_whole = call.number(0)?.is_integer() & call.number(1)?.is_integer();
    call.float(1)?;
    let step = call.arguments[1].as_literal().map(|step| step.as_primitive::<Float64Type>());
    let step = step.and_then(|step| step.iter().next()?).filter(|&step| step > 0.0);
    let step = step.ok_or_else(|| Error::job("floor_to needs a constant step above 0"))?;
    if !is_whole {
        call.float(0)?;
        return Ok(Kernel::new(DataType::Float64, move |values, _| {
            let floats = values[0].array().as_primitive::<Float64Type>();
            Ok(Arc::new(floats.unary::<_, Float64Type>(|x| (x / step).floor() * step + 0.0)))
        }));
    }
    call.integer(0)?;
    Ok(Kernel::new(DataType::Int64, move |values, _| {
        let floor = |x: i64| x.checked_sub(x.rem_euclid(step as i64)).ok_or(());
        let floors = values[0].array().as_primitive::<Int64Type>().try_unary(floor);
        let overflow = |()| Error::new(ErrorKind::Overflow, "the result does not fit an integer");
        Ok(Arc::new(floors.map_err(overflow)? as Int64Array))
    }))
}

fn time_bucket(call: &mut Call) -> Result<Kernel> {
    call.takes(2..=2)?;
    let width = call.arguments[0].as_literal().and_then(|width| {
        let width = width.as_primitive_opt::<IntervalMonthDayNanoType>()?.iter().next()??;
        let days = i128::from(width.days) * i128::from(DAY_SECONDS * SECOND_NANOS);
        Some(days + i128::from(width.nanoseconds)).filter(|&nanos| nanos > 0 && width.months == 0)
    });
    let nanos = width.ok_or_else(|| {
        Error::job("time_bucket needs a constant width above 0, in days or a shorter unit")
            .with_help("write time_bucket(interval '15 minutes', t); date_trunc has months")
    })?;
    let fits = |clock: Clock| nanos % i128::from(SECOND_NANOS / clock.second) == 0;
    if !fits(time(call, 1)?.0)
        && let DataType::Timestamp(_, zone) = call.data_type(1)
    {
        let unit = if nanos % 1_000 == 0 { TimeUnit::Microsecond } else { TimeUnit::Nanosecond };
        call.convert(1, &DataType::Timestamp(unit, zone))?;
    }
    let (to, clock) = (call.data_type(1), Clock::of(&call.data_type(1))?);
    let width = i64::try_from(nanos / i128::from(SECOND_NANOS / clock.second)).unwrap_or(i64::MAX);
    let grains = [DAY_SECONDS, 3_600, 60, 1];
    let grain = grains.into_iter().find(|grain| width % (grain * clock.second) == 0).unwrap_or(0);
    Ok(Kernel::new(to.clone(), move |values, _| {
        clock.coded_grains(values[1].array(), &to, grain, |time| bucket_start(&clock, width, time))
    }))
}

/// The instant at which the clock last showed a multiple of `width`.
fn bucket_start(clock: &Clock, width: i64, instant: i64) -> Option<i64> {
    let floor = |shown: i64| shown.checked_sub(shown.rem_euclid(width));
    let offset = clock.offset(instant)?;
    let shown = floor(instant.checked_add(offset)?)?;
    let start = shown.checked_sub(offset)?;
    if clock.offset(start)? == offset {
        return Some(start);
    }
    let (mut before, mut change) = (start, instant);
    while change - before > 1 {
        let middle = before.midpoint(change);
        *(if clock.offset(middle)? == offset { &mut change } else { &mut before }) = middle;
    }
    // A bucket whose start the change skipped starts at the change. Any other was running already.
    let last_shown = clock.shown(before)?;
    if shown > last_shown { Some(change) } else { clock.instant(floor(last_shown)?) }
}

fn to_instant(call: &mut Call) -> Result<Kernel> {
    call.takes(1..=1)?;
    let given = call.data_type(0);
    let unit = match given {
        DataType::Timestamp(unit, _) => unit,
        _ => TimeUnit::Microsecond,
    };
    let to = DataType::Timestamp(unit, Some("UTC".into()));
    if given.is_integer() {
        call.integer(0)?;
        return Ok(Kernel::new(to.clone(), move |values, _| of_millis(values[0].array(), &to)));
    }
    if !is_text(&given) {
        time(call, 0).map_err(|_| call.mismatch(0, "a date", Some(Wanted::Date)))?;
        call.convert(0, &to)?;
        return Ok(Kernel::new(to, |values, _| Ok(Arc::clone(values[0].array()))));
    }
    let column = Schema::new(vec![call.arguments[0].field("text")]);
    let text = Expr::column(&column, 0);
    let dates = text.written_cast(&to, OnFailure::Null, call.zone)?;
    Ok(Kernel::new(to.clone(), move |values, rows| {
        let texts = values[0].array();
        let dates = exact(&dates.of_columns(std::slice::from_ref(texts), rows)?, &to)?;
        if dates.null_count() == texts.null_count() {
            return Ok(dates);
        }
        let millis = ticks(&of_millis(&or_null(texts, &DataType::Int64)?, &to)?)?;
        let dates = ticks(&dates)?;
        let either: Int64Array = dates.iter().zip(&millis).map(|(a, b)| a.or(b)).collect();
        match (0..rows).find(|&row| texts.is_valid(row) && either.is_null(row)) {
            Some(row) => Err(Error::data(format!("{} is text, not a date", quote(texts, row)))
                .with_help("a date is ISO 8601, or a number of milliseconds since 1970")),
            None => Ok(cast(&either, &to)?),
        }
    }))
}

fn of_millis(millis: &ArrayRef, to: &DataType) -> Result<ArrayRef> {
    map_ticks(millis, to, |millis| millis.checked_mul(1_000))
}
