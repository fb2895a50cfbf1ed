//! The parts of dates and timestamps, and steps and distances on the calendar.

use arrow::datatypes::DataType::{Date32, Decimal128, Float64, Int32, Int64, Timestamp};
use chrono::{Datelike, NaiveDateTime, Weekday};
use datafusion::logical_expr::{Expr, lit};
use datafusion_spark::function::datetime as spark;
use pivotry_base::{Error, Result};

use crate::values::call::Wants::{Any, Bool, Date, Double, Int, Long, Text, Time};
use crate::values::call::{Call, Function};
use crate::values::scope::null;
use crate::values::time::{DAY, SECOND, Span, date, months_later};
use crate::values::types::{MONTHS, is_interval};

pub const FUNCTIONS: &[Function] = &[
    Function(&["year"], |call| part(call, "year")),
    Function(&["quarter"], |call| part(call, "quarter")),
    Function(&["month"], |call| part(call, "month")),
    Function(&["weekofyear"], |call| part(call, "week")),
    Function(&["day", "dayofmonth"], |call| part(call, "day")),
    Function(&["dayofyear"], |call| part(call, "dayofyear")),
    Function(&["dayofweek"], |call| call.scope.call("+", [part(call, "dayofweek")?, lit(1)])),
    Function(&["weekday"], |call| call.scope.call("-", [part(call, "isodow")?, lit(1)])),
    Function(&["hour"], |call| part(call, "hour")),
    Function(&["minute"], |call| part(call, "minute")),
    Function(&["second"], |call| part(call, "second")),
    Function(&["monthname"], |call| {
        call.means(|scope, [day]| scope.call("date_format", [day, lit("MMM")]))
    }),
    Function(&["dayname"], |call| {
        call.means(|scope, [day]| scope.call("date_format", [day, lit("E")]))
    }),
    Function(&["extract", "date_part", "datepart"], extract),
    Function(&["date_trunc"], |call| truncate(call.takes(&[Text, Time])?, 0)),
    Function(&["trunc"], |call| call.scope.cast(truncate(call.takes(&[Date, Text])?, 1)?, &Date32)),
    Function(&["last_day"], |call| call.takes(&[Date])?.by_built_in("last_day")),
    Function(&["next_day"], next_day),
    Function(&["date_add", "dateadd"], |call| {
        if call.args.len() == 3 { add(call) } else { step(call, 1) }
    }),
    Function(&["date_sub"], |call| step(call, -1)),
    Function(&["add_months"], |call| {
        call.takes(&[Date, Int])?.gives(Date32, |row| {
            row.fits(months_later(row.int(0), row.int(1) as i32)).map(|day| day as i32)
        })
    }),
    Function(&["timestampadd"], add),
    Function(&["datediff", "date_diff"], |call| match call.args.len() {
        3 => difference(call),
        _ => call
            .takes(&[Date, Date])?
            .gives(Int32, |row| row.fits(i32::try_from(row.int(0) - row.int(1)).ok())),
    }),
    Function(&["timestampdiff"], difference),
    Function(&["months_between"], months_between),
    Function(&["make_interval"], |call| {
        let call = (0..7).fold(call, |call, at| call.or(at, 0));
        call.takes(&[Int, Int, Int, Int, Int, Int, Double])?.by(spark::make_interval())
    }),
    Function(&["make_dt_interval"], |call| {
        let call = (0..4).fold(call, |call, at| call.or(at, 0));
        call.takes(&[Int, Int, Int, Double])?.by(spark::make_dt_interval())
    }),
    Function(&["make_ym_interval"], |call| {
        let call = call.or(0, 0).or(1, 0).takes(&[Int, Int])?;
        call.gives(MONTHS, |row| row.fits(i32::try_from(row.int(0) * 12 + row.int(1)).ok()))
    }),
];

/// One of the parts that our own expressions have. They read a timestamp in its type's zone and unit.
fn part(call: Call, name: &str) -> Result<Expr> {
    let scope = call.scope;
    let call = match call.types.as_slice() {
        &[Timestamp(unit, Some(_))] => {
            call.cast(0, &Timestamp(unit, Some(scope.settings.timezone.name())))?
        }
        [Timestamp(..)] => call,
        _ if matches!(name, "hour" | "minute" | "second") => call.takes(&[Time])?,
        _ => call.takes(&[Date])?,
    };
    scope.cast(Call::new(scope, name, call.args)?.by_built_in(name)?, &Int32)
}

fn extract(call: Call) -> Result<Expr> {
    let (scope, field) = (call.scope, call.constant_text(0)?.to_lowercase());
    let [_, value] = call.apart()?;
    let call = Call::new(scope, "extract", vec![value])?;
    let name = match field.as_str() {
        "year" | "y" | "years" | "yr" | "yrs" => "year",
        "quarter" | "qtr" => "quarter",
        "month" | "mon" | "mons" | "months" => "month",
        "week" | "w" | "weeks" => "weekofyear",
        "day" | "d" | "days" => "day",
        "dayofweek" | "dow" => "dayofweek",
        "doy" => "dayofyear",
        "hour" | "h" | "hours" | "hr" | "hrs" => "hour",
        "minute" | "m" | "min" | "mins" | "minutes" => "minute",
        "second" | "s" | "sec" | "secs" | "seconds" => "second",
        "yearofweek" => return part(call, "isoyear"),
        "dayofweek_iso" | "dow_iso" => return part(call, "isodow"),
        _ => return Err(unknown_unit(&field)),
    };
    if is_interval(&call.kind(0)) {
        return span_part(call.takes(&[Any])?, name);
    } else if name != "second" {
        return scope.call(name, call.args);
    }
    let call = Call::new(scope, "extract_second", call.args)?.takes(&[Time])?;
    call.gives(Decimal128(8, 6), |row| Some(i128::from(row.int(0).rem_euclid(60 * SECOND))))
}

fn span_part(call: Call, name: &str) -> Result<Expr> {
    let own_name = format!("extract_{name}");
    let call = Call::new(call.scope, &own_name, call.args)?;
    let part: fn(Span) -> i64 = match name {
        "year" => |span| (span.months / 12).into(),
        "month" => |span| (span.months % 12).into(),
        "day" => |span| span.micros / DAY,
        "hour" => |span| span.micros % DAY / (3600 * SECOND),
        "minute" => |span| span.micros / (60 * SECOND) % 60,
        "second" => {
            return call.gives(Decimal128(8, 6), |row| {
                Some(i128::from(Span::at(row.cell(0))?.micros % (60 * SECOND)))
            });
        }
        _ => return Err(Error::job(format!("an interval has no {name}"))),
    };
    call.gives(Int32, move |row| Some(part(Span::at(row.cell(0))?) as i32))
}

fn unknown_unit(unit: &str) -> Error {
    Error::job(format!("'{unit}' is no unit of time"))
        .with_help("use year, quarter, month, week, day, hour, minute or second")
}

/// Truncates the argument that is not the unit. An unknown unit gives null, with a warning.
fn truncate(call: Call, unit_at: usize) -> Result<Expr> {
    let (scope, written, to) =
        (call.scope, call.constant_text(unit_at)?.to_lowercase(), call.kind(1 - unit_at));
    let unit = match written.as_str() {
        "year" | "yyyy" | "yy" => "year",
        "month" | "mon" | "mm" => "month",
        unit @ ("quarter" | "week") => unit,
        "day" | "dd" if to != Date32 => "day",
        unit @ ("hour" | "minute" | "second" | "millisecond" | "microsecond") if to != Date32 => {
            unit
        }
        _ => {
            scope
                .settings
                .notes
                .warn(format!("{} has no unit '{written}', and gives null", call.name));
            return null(&to);
        }
    };
    let args = vec![lit(unit), call.args[1 - unit_at].clone()];
    Call::new(scope, "date_trunc", args)?.by_built_in("date_trunc")
}

fn next_day(call: Call) -> Result<Expr> {
    call.takes(&[Date, Text])?.gives(Date32, |row| {
        let name = row.text(1).to_lowercase();
        let short =
            ["mo", "tu", "we", "th", "fr", "sa", "su"].iter().position(|short| *short == name);
        let wanted = short.or_else(|| Some(name.parse::<Weekday>().ok()? as usize))? as i64;
        let ahead = (wanted - date(row.int(0))?.weekday() as i64 - 1).rem_euclid(7) + 1;
        Some((row.int(0) + ahead) as i32)
    })
}

fn step(call: Call, sign: i64) -> Result<Expr> {
    call.takes(&[Date, Int])?
        .gives(Date32, move |row| row.fits(i32::try_from(row.int(0) + sign * row.int(1)).ok()))
}

/// The length of the unit that a call names first.
fn unit(call: &Call) -> Result<Span> {
    let name = call.constant_text(0)?.to_lowercase();
    let (months, micros) = match name.as_str() {
        "year" => (12, 0),
        "quarter" => (3, 0),
        "month" => (1, 0),
        "week" => (0, 7 * DAY),
        "day" | "dayofyear" => (0, DAY),
        "hour" => (0, 3600 * SECOND),
        "minute" => (0, 60 * SECOND),
        "second" => (0, SECOND),
        "millisecond" => (0, 1000),
        "microsecond" => (0, 1),
        _ => return Err(unknown_unit(&name)),
    };
    Ok(Span { months, micros })
}

fn add(call: Call) -> Result<Expr> {
    call.moving(2, |call| {
        let call = call.takes(&[Text, Long, Time])?;
        let (to, clock, unit) = (call.kind(2), call.clock(2), unit(&call)?);
        call.gives(to, move |row| {
            let months = i32::try_from(row.int(1).saturating_mul(unit.months.into())).ok();
            let span = months.zip(unit.micros.checked_mul(row.int(1)));
            row.fits(
                span.and_then(|(months, micros)| Span { months, micros }.after(row.int(2), clock)),
            )
        })
    })
}

fn months(time: NaiveDateTime) -> i64 {
    i64::from(time.year()) * 12 + i64::from(time.month0())
}

/// The whole units from one time to another, on the clock.
fn difference(call: Call) -> Result<Expr> {
    let call = call.takes(&[Text, Time, Time])?;
    let (clocks, unit) = ([call.clock(1), call.clock(2)], unit(&call)?);
    call.gives(Int64, move |row| {
        let (from, to) = (clocks[0].shown(row.int(1))?, clocks[1].shown(row.int(2))?);
        if unit.months == 0 {
            return Some(row.fits(to.checked_sub(from))? / unit.micros);
        }
        let (from, to) = row.fits(clocks[0].civil(from).zip(clocks[0].civil(to)))?;
        let begun = months(to) - months(from);
        let rest = (to.day(), to.time()).cmp(&(from.day(), from.time())) as i64;
        Some((if begun * rest < 0 { begun + rest } else { begun }) / i64::from(unit.months))
    })
}

/// Whole months if the days of the month agree or both are the last, and otherwise months of 31 days.
fn months_between(call: Call) -> Result<Expr> {
    let call = call.or(2, true).takes(&[Time, Time, Bool])?;
    let (clocks, rounds) = ([call.clock(0), call.clock(1)], call.constant::<bool>(2)?);
    call.gives(Float64, move |row| {
        let civil = |at: usize| {
            row.fits(clocks[at].shown(row.int(at)).and_then(|shown| clocks[at].civil(shown)))
        };
        let (later, earlier) = (civil(0)?, civil(1)?);
        let is_last = |time: NaiveDateTime| time.day() == u32::from(time.num_days_in_month());
        let whole = (months(later) - months(earlier)) as f64;
        if later.day() == earlier.day() || is_last(later) && is_last(earlier) {
            return Some(whole);
        }
        let seconds = |time: NaiveDateTime| {
            i64::from(time.day()) * 86_400 + time.and_utc().timestamp().rem_euclid(86_400)
        };
        let exact = whole + (seconds(later) - seconds(earlier)) as f64 / (31.0 * 86_400.0);
        Some(if rounds { (exact * 1e8 + 0.5).floor() / 1e8 } else { exact })
    })
}
