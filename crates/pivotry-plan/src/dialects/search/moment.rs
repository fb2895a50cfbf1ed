//! The dates that queries hold: in ISO 8601, counted from 1970, or in one of Java's patterns.

use chrono::format::{Parsed, StrftimeItems, parse};
use chrono::{DateTime, Datelike, FixedOffset, NaiveDate, NaiveDateTime, NaiveTime, TimeDelta};
use pivotry_base::{Error, Result};

use super::date_math::in_zone;
use crate::job::Text;

/// A date and time, of which the finer parts may have been left out.
#[derive(Clone, Debug)]
pub(in crate::dialects) struct Moment {
    shown: NaiveDateTime,
    offset: Option<FixedOffset>,
    /// The day, hour, minute or second that it stands for, unless it has a fraction.
    period: Option<TimeDelta>,
}

/// The ways in which a date may be written; by default, in ISO 8601 or as milliseconds.
#[derive(Clone, Debug, Default)]
pub(in crate::dialects) struct Formats(Vec<Format>);

#[derive(Clone, Debug)]
enum Format {
    Iso,
    /// A count of units of so many microseconds.
    Epoch(i64),
    Strftime(String),
}

/// The named formats that are a pattern, each of which may also have `strict_` in front.
const NAMED: [(&str, &str); 4] = [
    ("basic_date", "yyyyMMdd"),
    ("basic_date_time", "yyyyMMdd'T'HHmmss.SSSX"),
    ("basic_date_time_no_millis", "yyyyMMdd'T'HHmmssX"),
    ("ordinal_date", "yyyy-DDD"),
];

/// The starts of the names of the formats that are a part of ISO 8601.
const ISO_NAMES: [&str; 3] = ["date", "year", "iso8601"];

impl Formats {
    /// Names and patterns, with `||` between them.
    pub fn parse(text: &Text) -> Result<Self> {
        let format = |format: &str| match format.strip_prefix("strict_").unwrap_or(format) {
            "epoch_millis" => Some(Format::Epoch(1_000)),
            "epoch_second" => Some(Format::Epoch(1_000_000)),
            name if ISO_NAMES.iter().any(|start| name.starts_with(start)) => Some(Format::Iso),
            name => {
                let named = NAMED.iter().find(|(known, _)| *known == name);
                strftime(named.map_or(name, |(_, pattern)| pattern)).map(Format::Strftime)
            }
        };
        let formats = text.split("||").map(|part| {
            format(part.trim()).ok_or_else(|| {
                Error::job(format!("the date format '{part}' is not supported"))
                    .with_help("a pattern may have the letters y u M d D E H h a m s S X Z")
                    .at(text.location())
            })
        });
        formats.collect::<Result<_>>().map(Self)
    }

    pub fn is_stated(&self) -> bool {
        !self.0.is_empty()
    }

    pub fn read(&self, text: &str) -> Result<Moment> {
        let usual = [Format::Iso, Format::Epoch(1_000)];
        let formats = if self.is_stated() { &self.0[..] } else { &usual };
        let moment = formats.iter().find_map(|format| match format {
            Format::Iso => iso(text),
            Format::Epoch(micros) => counted(text, *micros),
            Format::Strftime(pattern) => Moment::read(text, pattern),
        });
        moment.filter(|moment| (0..=9999).contains(&moment.shown.year())).ok_or_else(|| {
            Error::job(match self.is_stated() {
                true => "it does not fit the format",
                false => "it is neither ISO 8601 nor a number of milliseconds",
            })
        })
    }
}

fn iso(text: &str) -> Option<Moment> {
    let year = text.split('-').next()?;
    let times = ["T%H", "T%H:%M", "T%H:%M:%S", "T%H:%M:%S%.f"].into_iter();
    let times = times.flat_map(|time| ["", "%#z"].map(|zone| format!("%Y-%m-%d{time}{zone}")));
    let mut patterns = ["%Y", "%Y-%m", "%Y-%m-%d"].map(str::to_owned).into_iter().chain(times);
    let text = text.replacen(' ', "T", 1);
    patterns.find_map(|pattern| Moment::read(&text, &pattern)).filter(|_| year.len() == 4)
}

fn counted(text: &str, unit: i64) -> Option<Moment> {
    let fractional = || text.parse::<f64>().ok().filter(|count| count.is_finite());
    let micros = match text.parse::<i64>() {
        Ok(count) => count.checked_mul(unit)?,
        Err(_) => (fractional()? * unit as f64).round() as i64,
    };
    let shown = DateTime::from_timestamp_micros(micros)?.naive_utc();
    let period = (micros % unit == 0).then(|| TimeDelta::microseconds(unit));
    Some(Moment { shown, offset: FixedOffset::east_opt(0), period })
}

/// One of Java's patterns as one of `strftime`.
fn strftime(pattern: &str) -> Option<String> {
    let (mut translated, mut rest) = (String::new(), pattern);
    while let Some(first) = rest.chars().next() {
        if first == '\'' {
            let (quoted, after) = rest[1..].split_once('\'')?;
            translated +=
                &if quoted.is_empty() { "'".to_owned() } else { quoted.replace('%', "%%") };
            rest = after;
            continue;
        }
        let (run, after) = rest.split_at(rest.len() - rest.trim_start_matches(first).len());
        translated += &match (first, run.len()) {
            ('y' | 'u', 2) => "%y".to_owned(),
            ('y' | 'u', _) => "%Y".to_owned(),
            ('M', 3..) => "%B".to_owned(),
            ('M', _) => "%m".to_owned(),
            ('d' | 'H', _) => format!("%{first}"),
            ('D', _) => "%j".to_owned(),
            ('E', _) => "%A".to_owned(),
            ('h', _) => "%I".to_owned(),
            ('a', _) => "%p".to_owned(),
            ('m' | 's', _) => format!("%{}", first.to_ascii_uppercase()),
            ('S', digits @ (3 | 6 | 9)) => format!("%{digits}f"),
            ('X' | 'x' | 'Z', _) => "%#z".to_owned(),
            _ if first.is_ascii_alphabetic() || "[]".contains(first) => return None,
            _ => run.replace('%', "%%"),
        };
        rest = after;
    }
    Some(translated)
}

impl Moment {
    fn read(text: &str, pattern: &str) -> Option<Self> {
        let mut parts = Parsed::new();
        parse(&mut parts, text, StrftimeItems::new(pattern)).ok()?;
        let date = parts.to_naive_date().ok().or_else(|| {
            let year = parts.year().or(parts.year_mod_100().map(|year| 2000 + year));
            let [month, day] = [parts.month(), parts.day()].map(|part| part.unwrap_or(1));
            NaiveDate::from_ymd_opt(year.unwrap_or(1970), month, day)
        })?;
        let hour = parts.hour_mod_12().map(|hour| hour + 12 * parts.hour_div_12().unwrap_or(0));
        let given = [hour, parts.minute(), parts.second(), parts.nanosecond()];
        let [hour, minute, second, nanos] = given.map(|part| part.unwrap_or(0));
        let time = NaiveTime::from_hms_micro_opt(hour, minute, second, nanos / 1_000)?;
        let seconds = [86_400, 3_600, 60, 1].get(given.iter().flatten().count());
        let offset =
            parts.offset().map_or(Some(None), |offset| FixedOffset::east_opt(offset).map(Some))?;
        Some(Self {
            shown: date.and_time(time),
            offset,
            period: seconds.copied().map(TimeDelta::seconds),
        })
    }

    /// The first instant after the period that it stands for.
    pub fn following(&self) -> Option<Self> {
        let shown = self.shown.checked_add_signed(self.period?)?;
        Some(Self { shown, ..*self }).filter(|next| next.shown.year() <= 9999)
    }

    /// As a time in a zone, which is also where it is read unless it has an offset.
    pub fn sql(&self, zone: Option<&str>) -> String {
        let shown = self.shown;
        let time = match (self.offset, zone) {
            (None, Some(_)) => format!("timestamp '{shown}'"),
            (Some(offset), _) if offset.local_minus_utc() != 0 => {
                format!("timestamptz '{shown}{offset}'")
            }
            _ => format!("timestamptz '{shown}Z'"),
        };
        in_zone(&time, zone)
    }
}
