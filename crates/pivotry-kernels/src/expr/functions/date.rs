//! Functions of dates and times. They read a timestamp in its column's zone.

use std::fmt::Write;
use std::sync::Arc;

use arrow::array::{Date32Array, Int64Array};
use arrow::compute::cast;
use arrow::datatypes::{DataType, Float64Type, Int64Type, TimeUnit};
use chrono::format::{Item, Parsed, StrftimeItems, parse};
use chrono::{Datelike, FixedOffset, NaiveDate, NaiveTime};
use pivotry_base::convert::quote;
use pivotry_base::{Error, Result, Wanted};

use super::text::{build, signature};
use super::{Builtin, calendar};
use crate::expr::coerce::unify;
use crate::expr::zone::{Clock, DAY_SECONDS, map_ticks, out_of_range, ticks};
use crate::expr::{Call, Kernel, OnFailure, Zone};

pub(super) const FUNCTIONS: &[Builtin] = &[
    Builtin(&["date_trunc"], truncate),
    Builtin(&["date_part"], |call| {
        call.takes(2..=2)?;
        let word = call.constant_text(0)?;
        if word.eq_ignore_ascii_case("epoch") { epoch(call, 1, 1) } else { part(call, &word, 1) }
    }),
    Builtin(&["year"], own_part),
    Builtin(&["isoyear"], own_part),
    Builtin(&["quarter"], own_part),
    Builtin(&["month"], own_part),
    Builtin(&["week"], own_part),
    Builtin(&["day"], own_part),
    Builtin(&["dayofweek"], own_part),
    Builtin(&["isodow"], own_part),
    Builtin(&["dayofyear"], own_part),
    Builtin(&["hour"], own_part),
    Builtin(&["minute"], own_part),
    Builtin(&["second"], own_part),
    Builtin(&["epoch"], |call| call.takes(1..=1).and_then(|_| epoch(call, 0, 1))),
    Builtin(&["epoch_ms"], |call| call.takes(1..=1).and_then(|_| epoch(call, 0, 1_000))),
    Builtin(&["monthname"], |call| call.takes(1..=1).and_then(|_| format(call, "%B"))),
    Builtin(&["dayname"], |call| call.takes(1..=1).and_then(|_| format(call, "%A"))),
    Builtin(&["strftime"], |call| {
        call.takes(2..=2)?;
        format(call, &call.constant_text(1)?)
    }),
    Builtin(&["strptime"], read),
    Builtin(&["date_diff", "datediff"], difference),
    Builtin(&["last_day"], last_day),
    Builtin(&["make_date"], make_date),
    Builtin(&["to_timestamp"], from_epoch),
    Builtin(&["timezone"], in_zone),
];

const MICROS: TimeUnit = TimeUnit::Microsecond;

/// Makes an argument a timestamp. Returns its clock, and whether it was a date.
pub(super) fn time(call: &mut Call, at: usize) -> Result<(Clock, bool)> {
    call.arguments[at] = call.arguments[at].beside(&DataType::Date32, call.zone);
    let is_date = match call.data_type(at) {
        DataType::Timestamp(..) => false,
        DataType::Date32 | DataType::Date64 | DataType::Null => true,
        _ => return Err(call.mismatch(at, "a date or a timestamp", Some(Wanted::Date))),
    };
    if is_date {
        call.convert(at, &DataType::Timestamp(TimeUnit::Second, None))?;
    }
    Ok((Clock::of(&call.data_type(at))?, is_date))
}

/// A kernel that maps the ticks of one argument to values of a type.
fn each_time(
    at: usize,
    to: DataType,
    change: impl Fn(i64) -> Option<i64> + Send + Sync + 'static,
) -> Kernel {
    Kernel::new(to.clone(), move |values, _| map_ticks(values[at].array(), &to, &change))
}

/// Like [`each_time`], for a change that is the same throughout each [grain](Clock::map_grains).
fn each_grain(
    at: usize,
    to: DataType,
    (clock, grain): (Clock, i64),
    change: impl Fn(i64) -> Option<i64> + Send + Sync + 'static,
) -> Kernel {
    Kernel::new(to.clone(), move |values, _| {
        clock.coded_grains(values[at].array(), &to, grain, &change)
    })
}

fn truncate(call: &mut Call) -> Result<Kernel> {
    call.takes(2..=2)?;
    let unit = calendar::unit(&call.constant_text(0)?)?;
    let (clock, is_date) = time(call, 1)?;
    let start = move |time| unit.start(&clock, time);
    if is_date {
        return Ok(each_time(1, DataType::Date32, move |time| Some(start(time)? / DAY_SECONDS)));
    }
    Ok(each_grain(1, call.data_type(1), (clock, unit.grain()), start))
}

/// A function that is named after the part which it reads.
fn own_part(call: &mut Call) -> Result<Kernel> {
    call.takes(1..=1)?;
    part(call, call.name, 0)
}

fn part(call: &mut Call, word: &str, at: usize) -> Result<Kernel> {
    let part = calendar::part(word)?;
    let grain = calendar::unit(word).map_or(DAY_SECONDS, calendar::Unit::grain);
    let of_day = grain < DAY_SECONDS;
    let clock = if of_day && matches!(call.data_type(at), DataType::Time32(_) | DataType::Time64(_))
    {
        call.convert(at, &DataType::Time64(TimeUnit::Nanosecond))?;
        Clock::of(&DataType::Timestamp(TimeUnit::Nanosecond, None))?
    } else {
        time(call, at)?.0
    };
    Ok(each_grain(at, DataType::Int64, (clock, grain), move |time| {
        Some(part(clock.civil(clock.shown(time)?)?))
    }))
}

/// Whole units since 1970, or in a duration, with `per_second` of them in a second.
fn epoch(call: &mut Call, at: usize, per_second: i64) -> Result<Kernel> {
    if !matches!(call.data_type(at), DataType::Duration(_)) {
        time(call, at)?;
    }
    let unit = match call.data_type(at) {
        DataType::Timestamp(unit, None) => {
            call.convert(at, &DataType::Timestamp(unit, Some(call.zone.name())))?;
            unit
        }
        DataType::Timestamp(unit, _) | DataType::Duration(unit) => unit,
        _ => TimeUnit::Second,
    };
    let second = Clock::of(&DataType::Timestamp(unit, None))?.second;
    let (finer, coarser) = ((per_second / second).max(1), (second / per_second).max(1));
    Ok(each_time(at, DataType::Int64, move |time| time.div_euclid(coarser).checked_mul(finer)))
}

fn layout(pattern: &str) -> Result<Vec<Item<'static>>> {
    StrftimeItems::new(pattern).parse_to_owned().map_err(|_| {
        Error::job(format!("'{pattern}' is not a date format"))
            .with_help("an example is '%d/%m/%Y %H:%M:%S'")
    })
}

fn format(call: &mut Call, pattern: &str) -> Result<Kernel> {
    let layout = layout(pattern)?;
    // Times are many but their dates few, and each distinct date is formatted only once.
    let date_alone =
        write!(String::new(), "{}", NaiveDate::MIN.format_with_items(layout.iter())).is_ok();
    if date_alone && matches!(call.data_type(0), DataType::Timestamp(..)) {
        call.arguments[0] =
            call.arguments[0].written_cast(&DataType::Date32, OnFailure::Error, call.zone)?;
    }
    time(call, 0)?;
    // The offset of a time that carries no zone is that of the run's.
    let (clock, zone) = (Clock::of(&call.data_type(0))?, call.zone.clone());
    let own = matches!(call.data_type(0), DataType::Timestamp(_, Some(_)));
    let local = Clock::in_zone(&call.data_type(0), &zone);
    Ok(Kernel::new(DataType::Utf8, move |values, rows| {
        let times = ticks(values[0].array())?;
        let write = |time: i64, out: &mut String| {
            let shown = clock.shown(time)?;
            let offset = shown - if own { time } else { local.instant(shown)? };
            let offset = FixedOffset::east_opt((offset / clock.second) as i32)?;
            let time = clock.civil(shown)?.and_local_timezone(offset).single()?;
            write!(out, "{}", time.format_with_items(layout.iter())).ok()
        };
        let mut each = times.iter();
        let texts = build(rows, |_, out| write(each.next()??, out))?;
        if texts.null_count() > values[0].array().null_count() {
            Err(out_of_range())
        } else {
            Ok(texts)
        }
    }))
}

fn read(call: &mut Call) -> Result<Kernel> {
    signature(call, "tt", 2)?;
    let pattern = call.constant_text(1)?;
    let layout = layout(&pattern)?;
    let zoned = ["%z", "%:z", "%#z", "%+", "%s"].iter().any(|field| pattern.contains(field));
    let to = DataType::Timestamp(MICROS, zoned.then(|| call.zone.name()));
    let clock = Clock::of(&to)?;
    let read = move |text: &str| {
        let mut fields = Parsed::new();
        parse(&mut fields, text.trim(), layout.iter()).ok()?;
        if fields.timestamp().is_none() {
            fill_in(&mut fields);
        }
        let offset = fields.offset().unwrap_or(0);
        let shown = clock.ticks(fields.to_naive_datetime_with_offset(offset).ok()?)?;
        shown.checked_sub(i64::from(offset) * clock.second)
    };
    Ok(Kernel::new(to.clone(), move |values, rows| {
        let texts = values[0].texts();
        let misfit = |row| {
            Error::data(format!(
                "{} does not fit the format '{pattern}'",
                quote(values[0].array(), row)
            ))
        };
        let times = (0..rows)
            .map(|row| texts(row).map(|text| read(text).ok_or_else(|| misfit(row))).transpose());
        Ok(cast(&times.collect::<Result<Int64Array>>()?, &to)?)
    }))
}

/// Gives the fields that a format leaves out their first value. Setting one that was read fails.
fn fill_in(fields: &mut Parsed) {
    if fields.to_naive_date().is_err() && fields.ordinal().is_none() {
        let _ = (fields.set_month(1), fields.set_day(1));
    }
    if fields.hour_mod_12().is_none() {
        let _ = fields.set_hour(0);
    }
    let _ = fields.set_minute(0);
}

fn difference(call: &mut Call) -> Result<Kernel> {
    call.takes(3..=3)?;
    let unit = calendar::unit(&call.constant_text(0)?)?;
    (1..3).try_for_each(|at| time(call, at).map(drop))?;
    let clock = Clock::of(&unify(call.name, &mut call.arguments[1..], call.zone)?)?;
    Ok(Kernel::new(DataType::Int64, move |values, rows| {
        let (from, to) = (ticks(&values[1].expanded(rows)?)?, ticks(&values[2].expanded(rows)?)?);
        let count = |(from, to)| unit.between(&clock, from, to).ok_or_else(out_of_range);
        let counts = from.iter().zip(&to).map(|(from, to)| from.zip(to).map(count).transpose());
        Ok(Arc::new(counts.collect::<Result<Int64Array>>()?))
    }))
}

fn last_day(call: &mut Call) -> Result<Kernel> {
    call.takes(1..=1)?;
    let (clock, _) = time(call, 0)?;
    Ok(each_grain(0, DataType::Date32, (clock, DAY_SECONDS), move |time| {
        let date = clock.civil(clock.shown(time)?)?.date();
        let last = date.with_day(date.num_days_in_month().into())?.and_time(NaiveTime::MIN);
        Some(last.and_utc().timestamp() / DAY_SECONDS)
    }))
}

fn make_date(call: &mut Call) -> Result<Kernel> {
    signature(call, "iii", 3)?;
    Ok(Kernel::new(DataType::Date32, |values, rows| {
        let [years, months, days] = [0, 1, 2].map(|at| values[at].numbers::<Int64Type>());
        let date = |year: i64, month: i64, day: i64| {
            NaiveDate::from_ymd_opt(
                year.try_into().ok()?,
                month.try_into().ok()?,
                day.try_into().ok()?,
            )
        };
        let dates = (0..rows).map(|row| {
            let Some(((year, month), day)) = years(row).zip(months(row)).zip(days(row)) else {
                return Ok(None);
            };
            let missing = || Error::data(format!("there is no date {year}-{month:02}-{day:02}"));
            Ok(Some(date(year, month, day).ok_or_else(missing)?.to_epoch_days()))
        });
        Ok(Arc::new(dates.collect::<Result<Date32Array>>()?))
    }))
}

/// The instant so many seconds after 1970 began, shown in the run's zone.
fn from_epoch(call: &mut Call) -> Result<Kernel> {
    call.takes(1..=1)?;
    call.float(0)?;
    let to = DataType::Timestamp(MICROS, Some(call.zone.name()));
    Ok(Kernel::new(to.clone(), move |values, rows| {
        let micros = |seconds: f64| {
            let whole = (seconds as i64).checked_mul(1_000_000).filter(|_| !seconds.is_nan());
            let micros =
                whole.and_then(|whole| whole.checked_add((seconds.fract() * 1e6).round() as i64));
            micros.ok_or_else(out_of_range)
        };
        let times =
            (0..rows).map(values[0].numbers::<Float64Type>()).map(|s| s.map(micros).transpose());
        Ok(cast(&times.collect::<Result<Int64Array>>()?, &to)?)
    }))
}

/// `time at time zone name`: an instant is shown in that zone, and a time that carries none is read in it.
fn in_zone(call: &mut Call) -> Result<Kernel> {
    call.takes(2..=2)?;
    let zone = Zone::new(&call.constant_text(0)?)?;
    time(call, 1)?;
    let DataType::Timestamp(unit, own) = call.data_type(1) else {
        return Err(Error::internal("a time is no timestamp"));
    };
    let to = DataType::Timestamp(unit, Some(zone.name()));
    let clock = Clock::of(&to)?;
    Ok(each_time(1, to, move |time| if own.is_some() { Some(time) } else { clock.instant(time) }))
}
