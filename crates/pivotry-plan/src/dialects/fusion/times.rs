//! Solr's dates, and `timeRange`. All are in UTC.

use pivotry_base::{Error, Result};

use crate::dialects::search::compare::End;
use crate::dialects::search::condition::Condition;
use crate::dialects::search::date_math::{DateMath, Units};
use crate::dialects::search::lucene::{self, Lucene, Occur, Term};
use crate::dialects::search::moment::Formats;
use crate::job::Text;

const UNITS: &Units = &[
    ("YEAR", "year"),
    ("YEARS", "year"),
    ("MONTH", "month"),
    ("MONTHS", "month"),
    ("DAY", "day"),
    ("DAYS", "day"),
    ("DATE", "day"),
    ("DATES", "day"),
    ("HOUR", "hour"),
    ("HOURS", "hour"),
    ("MINUTE", "minute"),
    ("MINUTES", "minute"),
    ("SECOND", "second"),
    ("SECONDS", "second"),
    ("MILLI", "millisecond"),
    ("MILLIS", "millisecond"),
    ("MILLISECOND", "millisecond"),
    ("MILLISECONDS", "millisecond"),
];

/// The forms of a truncated date, with `0` for each digit, and the step to the next of its kind.
const PERIODS: [(&str, &str); 6] = [
    ("0000", "+1YEAR"),
    ("0000-00", "+1MONTH"),
    ("0000-00-00", "+1DAY"),
    ("0000-00-00T00", "+1HOUR"),
    ("0000-00-00T00:00", "+1MINUTE"),
    ("0000-00-00T00:00:00", "+1SECOND"),
];

/// One end of a stretch of time.
pub(super) struct Bound {
    time: DateMath,
    pub is_lower: bool,
    is_included: bool,
}

impl Bound {
    /// An inclusive end takes all of a truncated date's period, and an exclusive one none of it.
    pub fn read(End { literal, is_lower, is_included }: &End) -> Result<Self> {
        let (is_lower, is_included) = (*is_lower, *is_included);
        let moment = |text| Formats::default().read(text).map_err(|_| no_date(literal));
        let (anchor, steps, is_included) = match (literal.split_once('Z'), period(literal)) {
            _ if let Some(steps) = literal.strip_prefix("NOW") => (None, steps, is_included),
            (_, Some(step)) => {
                (Some(moment(literal)?), if is_lower == is_included { "" } else { step }, is_lower)
            }
            (Some((instant, steps)), _) if instant.contains('T') => {
                (Some(moment(&literal[..=instant.len()])?), steps, is_included)
            }
            _ => return Err(no_date(literal)),
        };
        let time = DateMath::new(anchor, steps, UNITS).map_err(|error| {
            error.context(format_args!("cannot read the date '{literal}'")).at(literal.location())
        })?;
        Ok(Self { time, is_lower, is_included })
    }

    /// Both ends of the instant or the period that a date stands for.
    pub fn both(literal: &Text) -> Result<Vec<Self>> {
        let end = |is_lower| End { literal: literal.clone(), is_lower, is_included: true };
        [end(true), end(false)].iter().map(Self::read).collect()
    }

    /// Whether it moves with the clock.
    pub fn is_relative(&self) -> bool {
        self.time.is_relative()
    }

    /// Whether a time lies on its inner side, with `now` for the clock.
    pub fn holds(&self, time: &str, now: &str) -> Condition {
        let end = End {
            literal: Text::default(),
            is_lower: self.is_lower,
            is_included: self.is_included,
        };
        end.holds(time, &self.time.start_from(now))
    }

    /// The first instant past an upper end.
    pub fn beyond(&self) -> String {
        let time = self.time.start_from("now()");
        if self.is_included { just_after(&time) } else { time }
    }
}

pub(super) fn just_after(time: &str) -> String {
    format!("{time} + interval '1 microsecond'")
}

fn period(text: &str) -> Option<&'static str> {
    let form = text.replace(|character: char| character.is_ascii_digit(), "0");
    PERIODS.iter().find(|(known, _)| *known == form).map(|(_, step)| *step)
}

fn no_date(literal: &Text) -> Error {
    Error::job(format!("'{literal}' is not a date"))
        .with_help("write NOW/DAY-7DAYS, 2024-03-02T13:05:00Z+1HOUR, or a period such as 2024-03")
        .at(literal.location())
}

/// The ends of a `timeRange` that are not `*`.
pub(super) fn range(text: &Text) -> Result<Vec<Bound>> {
    let misuse = || Error::job("it is neither a range nor a truncated date");
    let bounds = match lucene::parse(text, Occur::Optional) {
        _ if period(text).is_some() => Bound::both(text),
        Ok(Lucene::Group(clauses)) => match &clauses[..] {
            [(Occur::Optional, Lucene::Term(None, Term::Range(ends)))]
                if text.starts_with(['[', '{']) =>
            {
                ends.iter().map(Bound::read).collect()
            }
            _ => Err(misuse()),
        },
        _ => Err(misuse()),
    };
    bounds.map_err(|error| {
        let help = error.help().unwrap_or("write [NOW-7DAYS TO NOW], {2024-01 TO *] or 2024-03");
        let help = help.to_owned();
        error
            .context(format_args!("cannot read the timeRange '{text}'"))
            .with_help(help)
            .at(text.location())
    })
}
