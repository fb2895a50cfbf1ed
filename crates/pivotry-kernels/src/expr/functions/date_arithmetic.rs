//! `+` and `-` on dates, times and intervals.

use std::sync::Arc;

use arrow::array::AsArray;
use arrow::array::{ArrayRef, Int64Array};
use arrow::compute::cast;
use arrow::compute::kernels::numeric;
use arrow::datatypes::{
    DataType, Date32Type, Int64Type, IntervalMonthDayNano, IntervalMonthDayNanoType, IntervalUnit,
    TimeUnit,
};
use pivotry_base::convert::exact;
use pivotry_base::types::{is_text, nanoseconds};
use pivotry_base::{Result, Wanted};

use super::arithmetic::by_arrow;
use super::calendar::add_months;
use super::date::time;
use crate::expr::coerce::{is_dated, unify};
use crate::expr::zone::{Clock, DAY_SECONDS, SECOND_NANOS, out_of_range, ticks};
use crate::expr::{Call, Kernel};

pub(super) fn add(call: &mut Call, subtract: bool) -> Result<Kernel> {
    let could_be_time = |data_type: &DataType| is_dated(data_type) || is_text(data_type);
    if !subtract && !could_be_time(&call.data_type(0)) && could_be_time(&call.data_type(1)) {
        call.arguments.swap(0, 1);
    }
    let [left, right] = [0, 1].map(|at| call.data_type(at));
    let is_time = could_be_time(&left) || left.is_null();
    match right {
        DataType::Interval(_) if is_time => shift(call, subtract),
        _ if matches!(left, DataType::Date32 | DataType::Date64) && right.is_integer() => {
            add_days(call, if subtract { -1 } else { 1 })
        }
        _ if subtract && is_time && (could_be_time(&right) || right.is_null()) => elapsed(call),
        DataType::Duration(unit) if is_time => {
            time(call, 0)?;
            if let DataType::Timestamp(own, zone) = call.data_type(0) {
                call.convert(0, &DataType::Timestamp(unit.max(own), zone))?;
                call.convert(1, &DataType::Duration(unit.max(own)))?;
            }
            by_arrow(call, if subtract { numeric::sub } else { numeric::add })
        }
        _ if is_dated(&left) => {
            let wanted = if is_text(&right) { Some(Wanted::Number) } else { None };
            Err(call.mismatch(1, "an interval, such as interval '1 day'", wanted))
        }
        _ => {
            unify(&format!("'{}'", call.name), &mut call.arguments, call.zone)?;
            by_arrow(call, if subtract { numeric::sub } else { numeric::add })
        }
    }
}

/// A column of a date or time type from each row's integer, which is `Some(None)` if out of range.
fn collect(
    rows: usize,
    to: &DataType,
    each: impl Fn(usize) -> Option<Option<i64>>,
) -> Result<ArrayRef> {
    let integers = (0..rows).map(|row| each(row).map(|n| n.ok_or_else(out_of_range)).transpose());
    let integers: ArrayRef = Arc::new(integers.collect::<Result<Int64Array>>()?);
    if to == &DataType::Date32 {
        return Ok(cast(&exact(&integers, &DataType::Int32).map_err(|_| out_of_range())?, to)?);
    }
    Ok(cast(&integers, to)?)
}

fn add_days(call: &mut Call, sign: i64) -> Result<Kernel> {
    call.convert(0, &DataType::Date32)?;
    call.integer(1)?;
    Ok(Kernel::new(DataType::Date32, move |values, rows| {
        let (dates, days) = (values[0].numbers::<Date32Type>(), values[1].numbers::<Int64Type>());
        collect(rows, &DataType::Date32, |row| {
            Some(days(row)?.saturating_mul(sign).checked_add(dates(row)?.into()))
        })
    }))
}

/// The days between two dates, or the duration between two times.
fn elapsed(call: &mut Call) -> Result<Kernel> {
    let common = unify("'-'", &mut call.arguments, call.zone)?;
    if matches!(common, DataType::Timestamp(..)) {
        return by_arrow(call, numeric::sub);
    }
    (0..2).try_for_each(|at| call.convert(at, &DataType::Date32))?;
    Ok(Kernel::new(DataType::Int64, |values, rows| {
        let [to, from] = [0, 1].map(|at| values[at].numbers::<Date32Type>());
        collect(rows, &DataType::Int64, |row| {
            Some(Some(i64::from(to(row)?) - i64::from(from(row)?)))
        })
    }))
}

/// Adds an interval: its months and days on the calendar, and the rest as elapsed time.
fn shift(call: &mut Call, subtract: bool) -> Result<Kernel> {
    let wide = DataType::Interval(IntervalUnit::MonthDayNano);
    call.convert(1, &wide)?;
    let literal = call.arguments[1].as_literal();
    let nanos =
        literal.map(|value| value.as_primitive::<IntervalMonthDayNanoType>().value(0).nanoseconds);
    let stays_date = time(call, 0)?.1 && nanos == Some(0);
    if let DataType::Timestamp(unit, zone) = call.data_type(0) {
        let units = [unit, TimeUnit::Microsecond.max(unit), TimeUnit::Nanosecond];
        let fine_enough = |unit: &TimeUnit| nanos.unwrap_or(1_000) % nanoseconds(*unit) == 0;
        call.convert(
            0,
            &DataType::Timestamp(units.into_iter().find(fine_enough).unwrap_or(unit), zone),
        )?;
    }
    let clock = Clock::of(&call.data_type(0))?;
    let (to, unit) =
        if stays_date { (DataType::Date32, DAY_SECONDS) } else { (call.data_type(0), 1) };
    Ok(Kernel::new(to.clone(), move |values, rows| {
        let times = values[0].map(|times| Ok(Arc::new(ticks(times)?)))?;
        let times = times.numbers::<Int64Type>();
        let intervals = values[1].numbers::<IntervalMonthDayNanoType>();
        collect(rows, &to, |row| {
            let (time, interval) = (times(row)?, intervals(row)?);
            let interval = if subtract { interval.checked_neg() } else { Some(interval) };
            Some(interval.and_then(|interval| Some(shifted(&clock, time, interval)? / unit)))
        })
    }))
}

fn shifted(clock: &Clock, mut time: i64, interval: IntervalMonthDayNano) -> Option<i64> {
    if interval.months != 0 || interval.days != 0 {
        let shown = clock.ticks(add_months(clock.civil(clock.shown(time)?)?, interval.months)?)?;
        time = clock.instant(shown.checked_add(clock.day().checked_mul(interval.days.into())?)?)?;
    }
    time.checked_add(interval.nanoseconds / (SECOND_NANOS / clock.second))
}
