//! Dates and times in text: ISO 8601, the other common spellings, and the user's own format.

use arrow::array::timezone::Tz;
use chrono::format::{Item, Parsed, StrftimeItems};
use chrono::{DateTime, Days, Month, NaiveDate, NaiveTime, Offset, TimeZone, Timelike};
use pivotry_base::{Error, Result};

const SECOND: i64 = 1_000_000_000;

/// How a date such as `01/02/2025` is read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::text) enum Order {
    DayFirst,
    MonthFirst,
}

/// A date, in days since 1970.
#[derive(Clone, Copy, Debug)]
pub(in crate::text) enum Day {
    /// Its spelling allows one reading.
    Certain(i32),
    /// It has two numbers before the year. At least one reading is a date.
    Ordered { day_first: Option<i32>, month_first: Option<i32> },
}

/// A date, perhaps with a time.
#[derive(Clone, Copy, Debug)]
pub(in crate::text) struct Moment {
    pub day: Day,
    /// Nanoseconds since midnight.
    pub clock: Option<i64>,
    /// Seconds ahead of UTC.
    pub offset: Option<i32>,
}

impl Moment {
    /// Trimmed text as a date. With a format, no other order of day and month is tried.
    pub fn parse(text: &[u8], format: Option<&DateFormat>) -> Option<Self> {
        let common = || Cursor(text).moment();
        match format {
            None => common(),
            Some(format) => format
                .parse(std::str::from_utf8(text).ok()?)
                .or_else(|| common().filter(|moment| matches!(moment.day, Day::Certain(_)))),
        }
    }

    /// Days since 1970.
    pub fn days(&self, order: Option<Order>) -> Option<i32> {
        match (self.day, order) {
            (Day::Certain(days), _) => Some(days),
            (Day::Ordered { day_first, .. }, Some(Order::DayFirst)) => day_first,
            (Day::Ordered { month_first, .. }, Some(Order::MonthFirst)) => month_first,
            (Day::Ordered { .. }, None) => None,
        }
    }

    /// Seconds since 1970, and nanoseconds after those: of an instant if there is a zone for times
    /// that have no offset, and otherwise on the wall clock, which a time with an offset does not fit.
    pub fn timestamp(&self, order: Option<Order>, zone: Option<&Tz>) -> Option<(i64, u32)> {
        let clock = self.clock.unwrap_or(0);
        let local = i64::from(self.days(order)?) * 86_400 + clock / SECOND;
        let offset = match (self.offset, zone) {
            (None, None) => 0,
            (Some(_), None) => return None,
            (Some(offset), Some(_)) => offset,
            (None, Some(zone)) => {
                let local = DateTime::from_timestamp(local, 0)?.naive_utc();
                let offset = zone.offset_from_local_datetime(&local).earliest().or_else(|| {
                    // A time that the clocks skipped is read as if they had not been changed yet.
                    Some(zone.offset_from_utc_datetime(&local.checked_sub_days(Days::new(1))?))
                });
                offset?.fix().local_minus_utc()
            }
        };
        Some((local - i64::from(offset), (clock % SECOND) as u32))
    }
}

#[inline]
fn days(year: u32, month: u32, day: u32) -> Option<i32> {
    NaiveDate::from_ymd_opt(year as i32, month, day).map(|date| date.to_epoch_days())
}

/// The rest of a text, taken from the front.
struct Cursor<'a>(&'a [u8]);

impl Cursor<'_> {
    fn moment(mut self) -> Option<Moment> {
        let day = if self.0.first()?.is_ascii_digit() { self.day()? } else { self.month_first()? };
        if self.0.is_empty() {
            return Some(Moment { day, clock: None, offset: None });
        }
        self.take(b",");
        self.take(b"Tt ")?;
        let clock = Some(self.clock()?);
        let offset = if self.0.is_empty() { None } else { Some(self.offset()?) };
        self.0.is_empty().then_some(Moment { day, clock, offset })
    }

    /// `2025-01-02`, `02/01/2025`, `2 Jan 2025` and their like.
    fn day(&mut self) -> Option<Day> {
        if let Some(year) = self.number(4, 4) {
            let mark = self.take(b"-/.")?;
            // `2025.1.2` is more often a version.
            let least = if mark == b'.' { 2 } else { 1 };
            let month = self.number(least, 2)?;
            self.take(&[mark])?;
            return days(year, month, self.number(least, 2)?).map(Day::Certain);
        }
        let first = self.number(1, 2)?;
        let mark = self.take(b"-/. ")?;
        if let Some(month) = self.month_name() {
            self.take(&[mark])?;
            return days(self.number(4, 4)?, month, first).map(Day::Certain);
        }
        let second = self.number(1, 2).filter(|_| mark != b' ')?;
        self.take(&[mark])?;
        let year = self.number(4, 4)?;
        let (day_first, month_first) = (days(year, second, first), days(year, first, second));
        day_first.or(month_first).map(|_| Day::Ordered { day_first, month_first })
    }

    /// `Jan 2, 2025`.
    fn month_first(&mut self) -> Option<Day> {
        let month = self.month_name()?;
        self.take(b" ")?;
        let day = self.number(1, 2)?;
        self.take(b",");
        self.take(b" ")?;
        days(self.number(4, 4)?, month, day).map(Day::Certain)
    }

    fn month_name(&mut self) -> Option<u32> {
        let (name, rest) =
            self.0.split_at(self.0.iter().take_while(|byte| byte.is_ascii_alphabetic()).count());
        let month: Month = std::str::from_utf8(name).ok()?.parse().ok()?;
        self.0 = rest;
        Some(month.number_from_month())
    }

    fn clock(&mut self) -> Option<i64> {
        let mut hour = self.number(1, 2)?;
        self.take(b":")?;
        let minute = self.number(2, 2)?;
        let (mut second, mut fraction) = (0, 0);
        if self.take(b":").is_some() {
            second = self.number(2, 2)?;
            if self.take(b".,").is_some() {
                let before = self.0.len();
                fraction = self.number(1, 9)? * 10_u32.pow(9 - (before - self.0.len()) as u32);
            }
        }
        if let [half @ (b'A' | b'a' | b'P' | b'p'), b'M' | b'm', rest @ ..] =
            self.0.trim_ascii_start()
            && (1..=12).contains(&hour)
        {
            hour = hour % 12 + if half.eq_ignore_ascii_case(&b'p') { 12 } else { 0 };
            self.0 = rest;
        }
        NaiveTime::from_hms_nano_opt(hour, minute, second, fraction).and_then(since_midnight)
    }

    fn offset(&mut self) -> Option<i32> {
        self.take(b" ");
        if matches!(self.0, b"Z" | b"z" | b"UTC" | b"GMT") {
            self.0 = &[];
            return Some(0);
        }
        let sign = if self.take(b"+-")? == b'+' { 1 } else { -1 };
        let hours = self.number(2, 2).filter(|hours| *hours < 24)?;
        let has_minutes = self.take(b":").is_some() || !self.0.is_empty();
        let minutes = if has_minutes { self.number(2, 2).filter(|m| *m < 60)? } else { 0 };
        Some(sign * (hours * 3600 + minutes * 60) as i32)
    }

    /// Takes the next byte if it is one of these.
    #[inline]
    fn take(&mut self, any_of: &[u8]) -> Option<u8> {
        let (&first, rest) = self.0.split_first()?;
        any_of.iter().find(|&&byte| byte == first)?;
        self.0 = rest;
        Some(first)
    }

    /// Takes at most `most` digits, if there are at least `least`.
    #[inline]
    fn number(&mut self, least: usize, most: usize) -> Option<u32> {
        let digits = self.0.iter().take(most).take_while(|byte| byte.is_ascii_digit());
        let (count, value) = digits.fold((0, 0), |(count, value), digit| {
            (count + 1, value * 10 + u32::from(digit - b'0'))
        });
        (count >= least).then(|| self.0 = &self.0[count..])?;
        Some(value)
    }
}

/// `None` for a leap second, which a timestamp cannot hold.
fn since_midnight(time: NaiveTime) -> Option<i64> {
    let fraction = i64::from(time.nanosecond());
    (fraction < SECOND).then(|| i64::from(time.num_seconds_from_midnight()) * SECOND + fraction)
}

/// The spelling that `--date-format` gives.
pub(in crate::text) struct DateFormat(Vec<Item<'static>>);

impl DateFormat {
    pub fn new(format: &str) -> Result<Self> {
        let items = StrftimeItems::new(format).parse_to_owned().ok();
        items.filter(|_| format.contains('%')).map(Self).ok_or_else(|| {
            Error::job(format!("'{format}' is not a date format")).with_help(
                "give --date-format the fields %Y, %y, %m, %b, %d, %H, %M, %S and %z, as in %d/%m/%Y",
            )
        })
    }

    fn parse(&self, text: &str) -> Option<Moment> {
        let mut parsed = Parsed::new();
        chrono::format::parse(&mut parsed, text, self.0.iter()).ok()?;
        // A month alone stands for its first day, and an hour alone for its start.
        let date =
            parsed.to_naive_date().or_else(|_| parsed.set_day(1).and(parsed.to_naive_date()));
        let date = date.ok()?;
        let time = match parsed.hour_mod_12() {
            None => None,
            Some(_) => {
                parsed.set_minute(parsed.minute().unwrap_or(0).into()).ok()?;
                Some(parsed.to_naive_time().ok()?)
            }
        };
        // Fields may lack their leading zeros, so that `%Y%m%d` would take the count 202411 too.
        if text.bytes().all(|byte| byte.is_ascii_digit()) {
            let spelt = date.and_time(time.unwrap_or_default()).and_utc();
            (spelt.format_with_items(self.0.iter()).to_string() == text).then_some(())?;
        }
        let clock = time.map_or(Some(None), |time| since_midnight(time).map(Some))?;
        Some(Moment { day: Day::Certain(date.to_epoch_days()), clock, offset: parsed.offset() })
    }
}
