//! The classes of `java.time`, but for formatting.

use chrono::{
    DateTime, Datelike, FixedOffset, Months, NaiveDate, NaiveDateTime, TimeDelta, Timelike,
};

use super::{Function, Method, formats};
use crate::machine::Run;
use crate::time::{Constant, DAY, Form, SECOND, Zone, out_of_range, parse_iso};
use crate::{Error, Result, Value};

/// A [`Value::Time`], taken apart.
#[derive(Clone, Copy)]
pub(super) struct Time {
    pub(super) micros: i64,
    pub(super) zone: Zone,
    pub(super) form: Form,
}

/// How a unit is added: on the time line, on the clock's days, or on the calendar's months.
#[derive(Clone, Copy)]
enum Unit {
    Micros(i64),
    Days(i64),
    Months(i64),
}

const MILLI: Unit = Unit::Micros(1000);
const SECONDS: Unit = Unit::Micros(SECOND);
const MINUTE: Unit = Unit::Micros(60 * SECOND);
const HOUR: Unit = Unit::Micros(3600 * SECOND);

impl Unit {
    fn of(value: Value) -> Result<Self> {
        Ok(match member(value, "ChronoUnit")? {
            "MICROS" => Self::Micros(1),
            "MILLIS" => MILLI,
            "SECONDS" => SECONDS,
            "MINUTES" => MINUTE,
            "HOURS" => HOUR,
            "HALF_DAYS" => Self::Micros(DAY / 2),
            "DAYS" => Self::Days(1),
            "WEEKS" => Self::Days(7),
            "MONTHS" => Self::Months(1),
            _ => Self::Months(12),
        })
    }
}

/// The name of a member of this enumeration.
fn member(value: Value, class: &str) -> Result<&'static str> {
    match value {
        Value::Constant(constant) if constant.class_name() == class => Ok(constant.name()),
        other => Err(other.mismatch(&format!("a {class}"))),
    }
}

fn times(count: i64, size: i64) -> Result<i64> {
    count.checked_mul(size).ok_or_else(out_of_range)
}

pub(super) fn zone(value: Value) -> Result<Zone> {
    if let Value::Zone(zone) = value { Ok(zone) } else { Err(value.mismatch("a ZoneId")) }
}

impl Time {
    pub(super) fn of(run: &Run, value: Value) -> Result<Self> {
        let (micros, zone, form) = match value {
            Value::Time(micros, zone, form) => Some((micros, zone, form)),
            Value::Text(text) => {
                parse_iso(run.heap.str(text)).map(|(micros, _)| (micros, Zone::UTC, Form::Zoned))
            }
            _ => None,
        }
        .ok_or_else(|| value.mismatch("a date"))?;
        Ok(Self { micros, zone, form })
    }

    /// Fails if it is out of range, so that every time can be printed.
    fn value(self) -> Result<Value> {
        self.clock().map(|_| Value::Time(self.micros, self.zone, self.form))
    }

    pub(super) fn clock(self) -> Result<DateTime<FixedOffset>> {
        self.zone.at(self.micros)
    }

    /// The same time as another class.
    pub(super) fn into_form(self, form: Form) -> Result<Value> {
        let local = self.clock()?.naive_local().and_utc().timestamp_micros();
        Ok(match form {
            Form::Zoned => Value::Time(self.micros, self.zone, form),
            Form::Instant => Value::Time(self.micros, Zone::UTC, form),
            Form::Local => Value::Time(local, Zone::UTC, form),
            Form::Date => Value::Time(local - local.rem_euclid(DAY), Zone::UTC, form),
        })
    }

    /// Another reading of the same zone's clock.
    fn changed(self, change: impl FnOnce(NaiveDateTime) -> Option<NaiveDateTime>) -> Result<Value> {
        let clock = self.clock()?;
        let local = change(clock.naive_local()).ok_or_else(out_of_range)?;
        let micros = self.zone.instant(local, Some(clock.offset().local_minus_utc()))?;
        Self { micros, ..self }.value()
    }

    /// The same reading of another zone's clock.
    fn placed(self, zone: Zone) -> Result<Value> {
        let micros = zone.instant(self.clock()?.naive_local(), None)?;
        Self { micros, zone, form: Form::Zoned }.value()
    }

    fn plus(self, count: i64, unit: Unit) -> Result<Value> {
        match unit {
            Unit::Micros(size) => {
                let micros =
                    self.micros.checked_add(times(count, size)?).ok_or_else(out_of_range)?;
                Self { micros, ..self }.value()
            }
            Unit::Days(size) => self.changed(|local| {
                local.checked_add_signed(TimeDelta::try_days(count.checked_mul(size)?)?)
            }),
            Unit::Months(size) => self.changed(|local| {
                let months = Months::new(count.checked_mul(size)?.unsigned_abs().try_into().ok()?);
                if count < 0 {
                    local.checked_sub_months(months)
                } else {
                    local.checked_add_months(months)
                }
            }),
        }
    }

    /// The whole units from here to another time.
    fn until(self, end: Self, unit: Unit) -> Result<Value> {
        let (from, to) = (self.clock()?.naive_local(), self.zone.at(end.micros)?.naive_local());
        Ok(Value::Long(match unit {
            Unit::Micros(size) => end.micros.saturating_sub(self.micros) / size,
            Unit::Days(size) => (to - from).num_days() / size,
            Unit::Months(size) => {
                let month =
                    |time: NaiveDateTime| i64::from(time.year()) * 12 + i64::from(time.month0());
                let months = month(to) - month(from);
                let rest = (to.day(), to.time()).cmp(&(from.day(), from.time())) as i64;
                (if rest == -months.signum() { months + rest } else { months }) / size
            }
        }))
    }

    fn field(self, name: &str) -> Result<Value> {
        let clock = self.clock()?;
        Ok(Value::Int(match name {
            "YEAR" => return Ok(Value::Int(clock.year())),
            "MONTH_OF_YEAR" => clock.month(),
            "DAY_OF_MONTH" => clock.day(),
            "DAY_OF_YEAR" => clock.ordinal(),
            "DAY_OF_WEEK" => clock.weekday().number_from_monday(),
            "HOUR_OF_DAY" => clock.hour(),
            "MINUTE_OF_HOUR" => clock.minute(),
            "SECOND_OF_MINUTE" => clock.second(),
            "MILLI_OF_SECOND" => clock.nanosecond() / 1_000_000,
            _ => clock.nanosecond(),
        } as i32))
    }
}

/// `plus` or `minus`: of a stated unit, of a unit that follows the count, or of a duration.
fn shifted(
    run: &Run,
    this: Value,
    arguments: &[Value],
    sign: i64,
    unit: Option<Unit>,
) -> Result<Value> {
    let (count, unit) = match (arguments, unit) {
        ([count], Some(unit)) => (count.long()?, unit),
        ([count, unit], _) => (count.long()?, Unit::of(*unit)?),
        _ => (duration(arguments[0])?, Unit::Micros(1)),
    };
    Time::of(run, this)?.plus(times(count, sign)?, unit)
}

fn with(
    run: &Run,
    this: Value,
    part: Value,
    set: fn(&NaiveDateTime, u32) -> Option<NaiveDateTime>,
) -> Result<Value> {
    let part = part.long()?;
    Time::of(run, this)?.changed(|local| set(&local, part.try_into().ok()?))
}

fn instants(run: &Run, a: Value, b: Value) -> Result<(i64, i64)> {
    Ok((Time::of(run, a)?.micros, Time::of(run, b)?.micros))
}

pub(super) fn method(name: &str, arguments: usize) -> Option<Method> {
    Some(match (name, arguments) {
        ("toEpochMilli" | "getMillis", 0) => {
            |run, this, _| Ok(Value::Long(Time::of(run, this)?.micros.div_euclid(1000)))
        }
        ("toEpochSecond" | "getEpochSecond", 0) => {
            |run, this, _| Ok(Value::Long(Time::of(run, this)?.micros.div_euclid(SECOND)))
        }
        ("toEpochDay", 0) => {
            |run, this, _| Ok(Value::Long(Time::of(run, this)?.micros.div_euclid(DAY)))
        }
        ("toInstant", 0) => {
            |run, this, _| Ok(Value::Time(Time::of(run, this)?.micros, Zone::UTC, Form::Instant))
        }
        ("toInstant", 1) => |run, this, a| {
            Time::of(run, Time::of(run, this)?.placed(zone(a[0])?)?)?.into_form(Form::Instant)
        },
        ("toLocalDate", 0) => |run, this, _| Time::of(run, this)?.into_form(Form::Date),
        ("toLocalDateTime" | "atStartOfDay", 0) => {
            |run, this, _| Time::of(run, this)?.into_form(Form::Local)
        }
        ("getYear", 0) => |run, this, _| Time::of(run, this)?.field("YEAR"),
        ("getMonthValue" | "getMonthOfYear", 0) => {
            |run, this, _| Time::of(run, this)?.field("MONTH_OF_YEAR")
        }
        ("getDayOfMonth", 0) => |run, this, _| Time::of(run, this)?.field("DAY_OF_MONTH"),
        ("getDayOfYear", 0) => |run, this, _| Time::of(run, this)?.field("DAY_OF_YEAR"),
        ("getHour" | "getHourOfDay", 0) => |run, this, _| Time::of(run, this)?.field("HOUR_OF_DAY"),
        ("getMinute" | "getMinuteOfHour", 0) => {
            |run, this, _| Time::of(run, this)?.field("MINUTE_OF_HOUR")
        }
        ("getSecond", 0) => |run, this, _| Time::of(run, this)?.field("SECOND_OF_MINUTE"),
        ("getNano", 0) => |run, this, _| Time::of(run, this)?.field("NANO_OF_SECOND"),
        ("get" | "getLong", 1) => {
            |run, this, a| Time::of(run, this)?.field(member(a[0], "ChronoField")?)
        }
        ("getMonth", 0) => {
            |run, this, _| Ok(Constant::month(Time::of(run, this)?.clock()?.month0()))
        }
        ("getDayOfWeek" | "getDayOfWeekEnum", 0) => |run, this, _| {
            Ok(Constant::weekday(Time::of(run, this)?.clock()?.weekday().num_days_from_monday()))
        },
        ("getZone", 0) => |run, this, _| Ok(Value::Zone(Time::of(run, this)?.zone)),
        ("getOffset", 0) => {
            |run, this, _| Ok(Value::Zone(Zone::fixed(*Time::of(run, this)?.clock()?.offset())))
        }
        ("isBefore", 1) => {
            |run, this, a| instants(run, this, a[0]).map(|(a, b)| Value::Bool(a < b))
        }
        ("isAfter", 1) => |run, this, a| instants(run, this, a[0]).map(|(a, b)| Value::Bool(a > b)),
        ("isEqual", 1) => {
            |run, this, a| instants(run, this, a[0]).map(|(a, b)| Value::Bool(a == b))
        }
        ("until", 2) => {
            |run, this, a| Time::of(run, this)?.until(Time::of(run, a[0])?, Unit::of(a[1])?)
        }
        ("plus", 1 | 2) => |run, this, a| shifted(run, this, a, 1, None),
        ("minus", 1 | 2) => |run, this, a| shifted(run, this, a, -1, None),
        ("plusYears", 1) => |run, this, a| shifted(run, this, a, 1, Some(Unit::Months(12))),
        ("minusYears", 1) => |run, this, a| shifted(run, this, a, -1, Some(Unit::Months(12))),
        ("plusMonths", 1) => |run, this, a| shifted(run, this, a, 1, Some(Unit::Months(1))),
        ("minusMonths", 1) => |run, this, a| shifted(run, this, a, -1, Some(Unit::Months(1))),
        ("plusWeeks", 1) => |run, this, a| shifted(run, this, a, 1, Some(Unit::Days(7))),
        ("minusWeeks", 1) => |run, this, a| shifted(run, this, a, -1, Some(Unit::Days(7))),
        ("plusDays", 1) => |run, this, a| shifted(run, this, a, 1, Some(Unit::Days(1))),
        ("minusDays", 1) => |run, this, a| shifted(run, this, a, -1, Some(Unit::Days(1))),
        ("plusHours", 1) => |run, this, a| shifted(run, this, a, 1, Some(HOUR)),
        ("minusHours", 1) => |run, this, a| shifted(run, this, a, -1, Some(HOUR)),
        ("plusMinutes", 1) => |run, this, a| shifted(run, this, a, 1, Some(MINUTE)),
        ("minusMinutes", 1) => |run, this, a| shifted(run, this, a, -1, Some(MINUTE)),
        ("plusSeconds", 1) => |run, this, a| shifted(run, this, a, 1, Some(SECONDS)),
        ("minusSeconds", 1) => |run, this, a| shifted(run, this, a, -1, Some(SECONDS)),
        ("plusMillis", 1) => |run, this, a| shifted(run, this, a, 1, Some(MILLI)),
        ("minusMillis", 1) => |run, this, a| shifted(run, this, a, -1, Some(MILLI)),
        ("plusNanos", 1) => {
            |run, this, a| Time::of(run, this)?.plus(a[0].long()?.div_euclid(1000), Unit::Micros(1))
        }
        ("minusNanos", 1) => |run, this, a| {
            Time::of(run, this)?.plus(times(a[0].long()?, -1)?.div_euclid(1000), Unit::Micros(1))
        },
        ("withDayOfMonth", 1) => |run, this, a| with(run, this, a[0], Datelike::with_day),
        ("withDayOfYear", 1) => |run, this, a| with(run, this, a[0], Datelike::with_ordinal),
        ("withHour", 1) => |run, this, a| with(run, this, a[0], Timelike::with_hour),
        ("withMinute", 1) => |run, this, a| with(run, this, a[0], Timelike::with_minute),
        ("withSecond", 1) => |run, this, a| with(run, this, a[0], Timelike::with_second),
        ("withNano", 1) => |run, this, a| with(run, this, a[0], Timelike::with_nanosecond),
        ("truncatedTo", 1) => |run, this, a| {
            let size = match Unit::of(a[0])? {
                Unit::Micros(size) => size,
                Unit::Days(1) => DAY,
                _ => {
                    return Err(Error::thrown(
                        "DateTimeException",
                        "a time can be truncated to a day at most",
                    ));
                }
            };
            Time::of(run, this)?.changed(|local| {
                local.checked_sub_signed(TimeDelta::microseconds(
                    local.and_utc().timestamp_micros().rem_euclid(size),
                ))
            })
        },
        ("withZoneSameInstant" | "atZone" | "atOffset" | "atStartOfDay", 1) => {
            |run, this, a| match Time::of(run, this)? {
                time @ Time { form: Form::Date | Form::Local, .. } => time.placed(zone(a[0])?),
                time => Time { zone: zone(a[0])?, form: Form::Zoned, ..time }.value(),
            }
        }
        ("withZoneSameLocal", 1) => |run, this, a| Time::of(run, this)?.placed(zone(a[0])?),
        ("format", 1) => |run, this, a| formats::format(run, a[0], this),
        _ => return None,
    })
}

fn duration(value: Value) -> Result<i64> {
    if let Value::Duration(micros) = value { Ok(micros) } else { Err(value.mismatch("a Duration")) }
}

pub(super) fn duration_method(name: &str, arguments: usize) -> Option<Method> {
    Some(match (name, arguments) {
        ("toNanos", 0) => |_, this, _| times(duration(this)?, 1000).map(Value::Long),
        ("toMillis", 0) => |_, this, _| Ok(Value::Long(duration(this)? / 1000)),
        ("getSeconds" | "toSeconds", 0) => {
            |_, this, _| Ok(Value::Long(duration(this)?.div_euclid(SECOND)))
        }
        ("toMinutes", 0) => |_, this, _| Ok(Value::Long(duration(this)? / (60 * SECOND))),
        ("toHours", 0) => |_, this, _| Ok(Value::Long(duration(this)? / (3600 * SECOND))),
        ("toDays", 0) => |_, this, _| Ok(Value::Long(duration(this)? / DAY)),
        ("isNegative", 0) => |_, this, _| Ok(Value::Bool(duration(this)? < 0)),
        ("isZero", 0) => |_, this, _| Ok(Value::Bool(duration(this)? == 0)),
        ("abs", 0) => {
            |_, this, _| duration(this)?.checked_abs().map(Value::Duration).ok_or_else(out_of_range)
        }
        ("plus", 1) => |_, this, a| {
            duration(this)?
                .checked_add(duration(a[0])?)
                .map(Value::Duration)
                .ok_or_else(out_of_range)
        },
        ("minus", 1) => |_, this, a| {
            duration(this)?
                .checked_sub(duration(a[0])?)
                .map(Value::Duration)
                .ok_or_else(out_of_range)
        },
        _ => return None,
    })
}

fn ordinal(value: Value) -> Result<i32> {
    let Value::Constant(constant) = value else { return Err(value.mismatch("an enumeration")) };
    Ok(constant.ordinal.into())
}

/// The methods of enumerations, and of zones.
pub(super) fn constant_method(name: &str, arguments: usize) -> Option<Method> {
    Some(match (name, arguments) {
        ("name" | "getId", 0) => |run, this, _| run.heap.printed(this),
        ("ordinal", 0) => |_, this, _| ordinal(this).map(Value::Int),
        ("getValue", 0) => |_, this, _| Ok(Value::Int(ordinal(this)? + 1)),
        ("between", 2) => {
            |run, this, a| Time::of(run, a[0])?.until(Time::of(run, a[1])?, Unit::of(this)?)
        }
        ("getDisplayName", 2) => |run, this, a| {
            let (name, style) = (run.heap.print(this)?, member(a[0], "TextStyle")?);
            let mut name = name[..1].to_owned() + &name[1..].to_lowercase();
            name.truncate(if style == "SHORT" { 3 } else { name.len() });
            Ok(run.heap.text(name))
        },
        _ => return None,
    })
}

fn instant(micros: i64) -> Result<Value> {
    Time { micros, zone: Zone::UTC, form: Form::Instant }.value()
}

/// From a year, a month and a day, and as many parts of a time as are given.
fn local(parts: &[Value], form: Form) -> Result<Time> {
    let part =
        |at: usize| parts.get(at).map_or(Some(0), |part| u32::try_from(part.as_long()?).ok());
    let time = || {
        let date =
            NaiveDate::from_ymd_opt(parts[0].as_long()?.try_into().ok()?, part(1)?, part(2)?)?;
        date.and_hms_nano_opt(part(3)?, part(4)?, part(5)?, part(6)?)
    };
    Ok(Time {
        micros: time().ok_or_else(out_of_range)?.and_utc().timestamp_micros(),
        zone: Zone::UTC,
        form,
    })
}

pub(super) fn function(class: &str, name: &str, arguments: usize) -> Option<Function> {
    Some(match (class, name, arguments) {
        ("System", "currentTimeMillis", 0) => {
            |run, _| Ok(Value::Long(run.program.now.div_euclid(1000)))
        }
        ("Instant", "ofEpochMilli", 1) => |_, a| instant(times(a[0].long()?, 1000)?),
        ("Instant", "ofEpochSecond", 1) => |_, a| instant(times(a[0].long()?, SECOND)?),
        ("Instant", "from", 1) => |run, a| Time::of(run, a[0])?.into_form(Form::Instant),
        ("ZonedDateTime", "ofInstant", 2) => {
            |run, a| Time { zone: zone(a[1])?, ..Time::of(run, a[0])? }.into_form(Form::Zoned)
        }
        ("LocalDateTime", "ofInstant", 2) => {
            |run, a| Time { zone: zone(a[1])?, ..Time::of(run, a[0])? }.into_form(Form::Local)
        }
        ("ZonedDateTime", "of", 2) => |run, a| Time::of(run, a[0])?.placed(zone(a[1])?),
        ("ZonedDateTime", "of", 8) => |_, a| local(&a[..7], Form::Local)?.placed(zone(a[7])?),
        ("LocalDateTime", "of", 5..=7) => |_, a| local(a, Form::Local)?.value(),
        ("LocalDate", "of", 3) => |_, a| local(a, Form::Date)?.value(),
        ("ZoneId" | "ZoneOffset", "of", 1) => {
            |run, a| Zone::parse(&run.heap.string(a[0])?).map(Value::Zone)
        }
        ("ZoneOffset", "ofHours", 1) => {
            |_, a| Zone::parse(&format!("{:+}", a[0].long()?)).map(Value::Zone)
        }
        ("Duration", "between", 2) => {
            |run, a| instants(run, a[0], a[1]).map(|(a, b)| Value::Duration(b.saturating_sub(a)))
        }
        ("Duration", "ofMillis", 1) => |_, a| times(a[0].long()?, 1000).map(Value::Duration),
        ("Duration", "ofSeconds", 1) => |_, a| times(a[0].long()?, SECOND).map(Value::Duration),
        ("Duration", "ofMinutes", 1) => {
            |_, a| times(a[0].long()?, 60 * SECOND).map(Value::Duration)
        }
        ("Duration", "ofHours", 1) => {
            |_, a| times(a[0].long()?, 3600 * SECOND).map(Value::Duration)
        }
        ("Duration", "ofDays", 1) => |_, a| times(a[0].long()?, DAY).map(Value::Duration),
        _ => return None,
    })
}

pub(super) fn constant(class: &str, name: &str) -> Option<Value> {
    match (class, name) {
        ("ZoneOffset", "UTC") => Some(Value::Zone(Zone::UTC)),
        ("Instant", "EPOCH") => instant(0).ok(),
        ("Duration", "ZERO") => Some(Value::Duration(0)),
        _ => None,
    }
}
