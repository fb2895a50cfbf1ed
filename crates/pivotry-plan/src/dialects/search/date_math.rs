//! Date arithmetic, such as `now-1M/d`: a start, and steps that add or round. It becomes SQL on
//! `now()`, which the planner folds to a constant.

use std::time::Duration;

use pivotry_base::{Error, Result};

use super::moment::{Formats, Moment};
use crate::dialects::sql;
use crate::job::Text;

/// Each step nests the SQL deeper.
const MOST_STEPS: usize = 32;

/// The spellings of units, each with its name in SQL. The longest that fits is taken.
pub(in crate::dialects) type Units = [(&'static str, &'static str)];

const UNITS: &Units = &[
    ("y", "year"),
    ("M", "month"),
    ("w", "week"),
    ("d", "day"),
    ("h", "hour"),
    ("H", "hour"),
    ("m", "minute"),
    ("s", "second"),
];

#[derive(Clone, Debug)]
pub(in crate::dialects) struct DateMath {
    /// `None` is now.
    anchor: Option<Moment>,
    steps: Vec<Step>,
}

#[derive(Clone, Copy, Debug)]
enum Step {
    Add(i32, &'static str),
    Round(&'static str),
}

impl DateMath {
    /// `now` or `DATE||` followed by steps, or a date alone.
    pub fn parse(text: &Text, formats: &Formats) -> Result<Self> {
        let parsed = match text.strip_prefix("now") {
            Some(steps) => Self::new(None, steps, UNITS),
            None => {
                let (date, steps) = text.split_once("||").unwrap_or((text, ""));
                formats.read(date).and_then(|date| Self::new(Some(date), steps, UNITS))
            }
        };
        parsed.map_err(|error| {
            error.context(format_args!("cannot read the date '{text}'")).at(text.location())
        })
    }

    /// Whether a text is arithmetic, right or wrong, rather than a plain date or word.
    pub fn is_meant(text: &str) -> bool {
        let steps = text.strip_prefix("now");
        text.contains("||")
            || steps.is_some_and(|steps| steps.is_empty() || steps.starts_with(['+', '-', '/']))
    }

    /// A start, followed by a run of `+Nu`, `-Nu` and `/u`.
    pub fn new(anchor: Option<Moment>, mut text: &str, units: &Units) -> Result<Self> {
        let mut steps = Vec::new();
        while let Some(sign) = text.chars().next() {
            let rest = &text[sign.len_utf8()..];
            let (digits, rest) =
                rest.split_at(rest.find(|c: char| !c.is_ascii_digit()).unwrap_or(rest.len()));
            let fitting = units.iter().filter(|(spelling, _)| rest.starts_with(spelling));
            let unit = fitting.max_by_key(|(spelling, _)| spelling.len());
            let amount = if digits.is_empty() { Some(1) } else { digits.parse::<i32>().ok() };
            let (step, spelling) = match (sign, amount, unit) {
                ('+', Some(amount), Some(unit)) => (Step::Add(amount, unit.1), unit.0),
                ('-', Some(amount), Some(unit)) => (Step::Add(-amount, unit.1), unit.0),
                ('/', Some(1), Some(unit)) => (Step::Round(unit.1), unit.0),
                _ => {
                    let units = Vec::from_iter(units.iter().map(|unit| unit.0)).join(" ");
                    return Err(Error::job(format!("'{text}' is not a step")).with_help(format!(
                        "a step is +Nu, -Nu or /u, where u is one of {units}"
                    )));
                }
            };
            steps.push(step);
            if steps.len() > MOST_STEPS {
                return Err(Error::job(format!("it has more than {MOST_STEPS} steps")));
            }
            text = &rest[spelling.len()..];
        }
        Ok(Self { anchor, steps })
    }

    /// The first instant that it stands for.
    pub fn start(&self, zone: Option<&str>) -> String {
        self.stepped(self.anchor(zone))
    }

    /// The same in UTC, with other SQL for now.
    pub fn start_from(&self, now: &str) -> String {
        self.stepped(self.anchor.as_ref().map_or_else(|| now.to_owned(), |time| time.sql(None)))
    }

    /// Whether it starts from now.
    pub fn is_relative(&self) -> bool {
        self.anchor.is_none()
    }

    fn stepped(&self, start: String) -> String {
        self.steps.iter().fold(start, |time, step| match *step {
            Step::Add(amount, unit) => added(&time, amount, unit),
            Step::Round(unit) => format!("date_trunc('{unit}', {time})"),
        })
    }

    /// The instant after the last that it stands for, unless it stands for just one.
    pub fn end(&self, zone: Option<&str>) -> Option<String> {
        let next = |time: &str, unit| format!("date_trunc('{unit}', {})", added(time, 1, unit));
        let upwards = |time: String, step: &Step| match *step {
            Step::Add(amount, unit) => added(&time, amount, unit),
            Step::Round(unit) => added(&next(&time, unit), -1, "millisecond"),
        };
        match self.steps.split_last() {
            None => Some(self.anchor.as_ref()?.following()?.sql(zone)),
            Some((&Step::Round(unit), before)) => {
                Some(next(&before.iter().fold(self.anchor(zone), upwards), unit))
            }
            _ if self.steps.iter().all(|step| matches!(step, Step::Add(..))) => None,
            _ => Some(added(&self.steps.iter().fold(self.anchor(zone), upwards), 1, "millisecond")),
        }
    }

    fn anchor(&self, zone: Option<&str>) -> String {
        match &self.anchor {
            Some(moment) => moment.sql(zone),
            None => in_zone("now()", zone),
        }
    }
}

fn added(time: &str, amount: i32, unit: &str) -> String {
    let sign = if amount < 0 { '-' } else { '+' };
    format!("{time} {sign} {}", amount_of(amount.unsigned_abs().into(), unit))
}

fn amount_of(amount: u128, unit: &str) -> String {
    format!("interval '{amount} {unit}{}'", if amount == 1 { "" } else { "s" })
}

/// A duration in the largest unit of which it is a whole number, cut to microseconds.
pub(in crate::dialects) fn interval(duration: Duration) -> String {
    const MICROS: [(&str, u128); 5] = [
        ("day", 86_400_000_000),
        ("hour", 3_600_000_000),
        ("minute", 60_000_000),
        ("second", 1_000_000),
        ("millisecond", 1_000),
    ];
    let micros = duration.as_micros();
    let unit = MICROS.into_iter().find(|&(_, size)| micros.is_multiple_of(size));
    let (unit, size) = unit.unwrap_or(("microsecond", 1));
    amount_of(micros / size, unit)
}

/// A time whose calendar is that of a zone.
pub(in crate::dialects) fn in_zone(time: &str, zone: Option<&str>) -> String {
    zone.map_or_else(|| time.to_owned(), |zone| format!("timezone({}, {time})", sql::text(zone)))
}
