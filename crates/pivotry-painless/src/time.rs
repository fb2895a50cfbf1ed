//! Points in time, zones and the calendar's enumerations, as `java.time` has them.

use std::fmt;

use chrono::{
    DateTime, FixedOffset, NaiveDate, NaiveDateTime, NaiveTime, Offset, SecondsFormat, TimeDelta,
    TimeZone, Timelike,
};
use chrono_tz::{TZ_VARIANTS, Tz};

use crate::{Error, Result, Value};

pub(crate) const SECOND: i64 = 1_000_000;
pub(crate) const DAY: i64 = 86_400 * SECOND;

/// The class of a time. The local ones are kept as if they were in UTC.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Form {
    Zoned,
    Instant,
    Date,
    Local,
}

impl Form {
    pub(crate) fn class_name(self) -> &'static str {
        match self {
            Self::Zoned => "ZonedDateTime",
            Self::Instant => "Instant",
            Self::Date => "LocalDate",
            Self::Local => "LocalDateTime",
        }
    }
}

/// An offset in seconds or, from `NAMED` on, a zone of the IANA database.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Zone(i32);

impl Zone {
    pub(crate) const UTC: Self = Self(0);
    const NAMED: i32 = 86_400;

    pub(crate) fn parse(name: &str) -> Result<Self> {
        let offset = name.trim_start_matches("UTC").trim_start_matches("GMT");
        let spelt = match offset.split_at_checked(1) {
            Some((sign, hours)) if hours.len() <= 2 => format!("{sign}{hours:0>2}:00"),
            _ => offset.to_owned(),
        };
        match (name.parse::<Tz>(), spelt.parse::<FixedOffset>()) {
            _ if name == "Z" => Ok(Self::UTC),
            (Ok(zone), _) => Ok(Self(Self::NAMED + zone as i32)),
            (_, Ok(offset)) => Ok(Self::fixed(offset)),
            _ => Err(Error::thrown("DateTimeException", format!("unknown time zone '{name}'"))),
        }
    }

    pub(crate) fn fixed(offset: FixedOffset) -> Self {
        Self(offset.local_minus_utc())
    }

    pub(crate) fn named(self) -> Option<Tz> {
        TZ_VARIANTS.get(usize::try_from(self.0 - Self::NAMED).ok()?).copied()
    }

    /// An instant as this zone's clocks show it.
    pub(crate) fn at(self, micros: i64) -> Result<DateTime<FixedOffset>> {
        // Leaves room on both sides for any offset.
        let is_sane = micros.unsigned_abs() < 200_000 * 365 * DAY as u64;
        let time = DateTime::from_timestamp_micros(micros).filter(|_| is_sane);
        let time = time.ok_or_else(out_of_range)?;
        let offset = match self.named() {
            Some(zone) => zone.offset_from_utc_datetime(&time.naive_utc()).fix(),
            None => FixedOffset::east_opt(self.0).ok_or_else(out_of_range)?,
        };
        Ok(time.with_timezone(&offset))
    }

    /// When this zone's clocks show a time. If they do so twice, it is at the `preferred` offset or else
    /// the first time; if never, the time moves forward by the length of the gap.
    pub(crate) fn instant(self, local: NaiveDateTime, preferred: Option<i32>) -> Result<i64> {
        let local = local.and_utc().timestamp_micros();
        let offset_at = |micros| Ok(self.at(micros)?.offset().local_minus_utc());
        let instant = |offset: i32| local - i64::from(offset) * SECOND;
        let (before, after) = (offset_at(local - DAY)?, offset_at(local + DAY)?);
        let fits = |offset: &i32| offset_at(instant(*offset)).is_ok_and(|real| real == *offset);
        Ok(instant(preferred.into_iter().chain([before, after]).find(fits).unwrap_or(before)))
    }
}

impl fmt::Display for Zone {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.named(), FixedOffset::east_opt(self.0)) {
            (Some(zone), _) => f.write_str(zone.name()),
            (_, Some(offset)) if self.0 != 0 => offset.fmt(f),
            _ => f.write_str("Z"),
        }
    }
}

pub(crate) fn out_of_range() -> Error {
    Error::thrown("DateTimeException", "the date is out of range")
}

/// The microseconds since 1970 of a date or time in ISO 8601, which is in UTC unless it has an offset.
pub fn parse_instant(text: &str) -> Option<i64> {
    parse_iso(text).map(|(micros, _)| micros)
}

/// Also gives the zone, whose name may follow in square brackets.
pub(crate) fn parse_iso(text: &str) -> Option<(i64, Zone)> {
    let (text, name) = match text.strip_suffix(']').and_then(|text| text.split_once('[')) {
        Some((text, name)) => (text, Some(Zone::parse(name).ok()?)),
        None => (text, None),
    };
    let (date, rest) = NaiveDate::parse_and_remainder(text, "%Y-%m-%d").ok()?;
    let (time, offset) = match rest.strip_prefix(['T', ' ']) {
        Some(rest) => NaiveTime::parse_and_remainder(rest, "%H:%M:%S%.f")
            .or_else(|_| NaiveTime::parse_and_remainder(rest, "%H:%M"))
            .ok()?,
        None => (NaiveTime::MIN, rest),
    };
    let zone =
        if offset.is_empty() { name.unwrap_or(Zone::UTC) } else { Zone::parse(offset).ok()? };
    Some((zone.instant(date.and_time(time), None).ok()?, name.unwrap_or(zone)))
}

/// An instant in ISO 8601, as `Instant` prints it.
pub(crate) fn spell_instant(micros: i64) -> Result<String> {
    Ok(Zone::UTC.at(micros)?.to_rfc3339_opts(SecondsFormat::AutoSi, true))
}

/// What `toString` gives, which leaves out seconds that are zero.
pub(crate) fn spell(micros: i64, zone: Zone, form: Form) -> Result<String> {
    let time = zone.at(micros)?;
    let is_whole_minute = time.second() == 0 && time.nanosecond() == 0;
    let local = time.format(if is_whole_minute { "%FT%R" } else { "%FT%T%.f" });
    Ok(match (form, zone.named()) {
        (Form::Instant, _) => spell_instant(micros)?,
        (Form::Date, _) => time.format("%F").to_string(),
        (Form::Local, _) => local.to_string(),
        (Form::Zoned, None) => format!("{local}{zone}"),
        (Form::Zoned, Some(_)) => format!("{local}{}[{zone}]", Zone::fixed(*time.offset())),
    })
}

/// A duration in ISO 8601, such as `PT1H30M`.
pub(crate) fn spell_duration(micros: i64) -> String {
    let whole = TimeDelta::microseconds(micros);
    let seconds = (micros % (60 * SECOND)) as f64 / SECOND as f64;
    let parts =
        [(whole.num_hours() as f64, 'H'), ((whole.num_minutes() % 60) as f64, 'M'), (seconds, 'S')];
    let shown = parts.iter().filter(|(count, unit)| *count != 0.0 || micros == 0 && *unit == 'S');
    shown.fold("PT".to_owned(), |text, (count, unit)| format!("{text}{count}{unit}"))
}

/// A member of one of the [`ENUMERATIONS`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Constant {
    class: u8,
    pub(crate) ordinal: u8,
}

/// Each enumeration's name, and its members between spaces.
const ENUMERATIONS: [(&str, &str); 6] = [
    ("DayOfWeek", "MONDAY TUESDAY WEDNESDAY THURSDAY FRIDAY SATURDAY SUNDAY"),
    (
        "Month",
        "JANUARY FEBRUARY MARCH APRIL MAY JUNE JULY AUGUST SEPTEMBER OCTOBER NOVEMBER DECEMBER",
    ),
    ("ChronoUnit", "MICROS MILLIS SECONDS MINUTES HOURS HALF_DAYS DAYS WEEKS MONTHS YEARS"),
    (
        "ChronoField",
        "YEAR MONTH_OF_YEAR DAY_OF_MONTH DAY_OF_YEAR DAY_OF_WEEK HOUR_OF_DAY MINUTE_OF_HOUR \
         SECOND_OF_MINUTE MILLI_OF_SECOND NANO_OF_SECOND",
    ),
    ("Locale", "ROOT ENGLISH US UK"),
    ("TextStyle", "FULL SHORT"),
];

impl Constant {
    pub(crate) fn named(class: &str, name: &str) -> Option<Self> {
        let class = ENUMERATIONS.iter().position(|(own, _)| *own == class)?;
        let ordinal = ENUMERATIONS[class].1.split(' ').position(|own| own == name)?;
        Some(Self { class: class as u8, ordinal: ordinal as u8 })
    }

    /// From 0 for Monday.
    pub(crate) fn weekday(ordinal: u32) -> Value {
        Value::Constant(Self { class: 0, ordinal: ordinal as u8 })
    }

    /// From 0 for January.
    pub(crate) fn month(ordinal: u32) -> Value {
        Value::Constant(Self { class: 1, ordinal: ordinal as u8 })
    }

    pub(crate) fn class_name(self) -> &'static str {
        ENUMERATIONS[usize::from(self.class)].0
    }

    pub(crate) fn name(self) -> &'static str {
        let mut names = ENUMERATIONS[usize::from(self.class)].1.split(' ');
        names.nth(self.ordinal.into()).unwrap_or_default()
    }
}
