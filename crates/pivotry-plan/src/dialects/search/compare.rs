//! Comparing a field's values with the literals of a query, which take the field's type.

use pivotry_base::{Error, Result};
use pivotry_kernels::expr::Network;

use super::condition::Condition;
use super::date_math::DateMath;
use super::moment::Formats;
use super::values::{Kind, Values};
use crate::dialects::sql;
use crate::job::Text;

/// A stretch of values.
#[derive(Clone, Debug, Default)]
pub(in crate::dialects) struct Range {
    pub ends: Vec<End>,
    pub formats: Formats,
    pub zone: Option<String>,
}

#[derive(Clone, Debug)]
pub(in crate::dialects) struct End {
    pub literal: Text,
    pub is_lower: bool,
    pub is_included: bool,
}

impl End {
    fn operator(&self) -> &'static str {
        match (self.is_lower, self.is_included) {
            (true, true) => ">=",
            (true, false) => ">",
            (false, true) => "<=",
            (false, false) => "<",
        }
    }

    pub fn holds(&self, value: &str, bound: &str) -> Condition {
        Condition::Test(format!("{value} {} {bound}", self.operator()))
    }

    /// A date that stands for a period is taken in whole, or left out whole.
    fn holds_in_time(&self, time: &str, date: &DateMath, zone: Option<&str>) -> Condition {
        match date.end(zone).filter(|_| self.is_lower != self.is_included) {
            Some(end) => Self { is_included: self.is_lower, ..self.clone() }.holds(time, &end),
            None => self.holds(time, &date.start(zone)),
        }
    }
}

impl Range {
    fn of_one(literal: &Text) -> Self {
        let end = |is_lower| End { literal: literal.clone(), is_lower, is_included: true };
        Self { ends: vec![end(true), end(false)], ..Self::default() }
    }

    /// Whether any one of the values lies in it.
    pub fn holds(&self, values: &Values) -> Result<Condition> {
        if self.ends.is_empty() {
            return Ok(values.is_present());
        }
        let comparable = if values.kind == Kind::Json { &values.texts() } else { values };
        comparable.any(|x| self.takes(x, values.kind))
    }

    fn takes(&self, x: &str, kind: Kind) -> Result<Condition> {
        let ends = self.ends.iter().map(|end| self.takes_at(x, kind, end));
        Ok(Condition::all(ends.collect::<Result<Vec<_>>>()?))
    }

    fn takes_at(&self, x: &str, kind: Kind, end: &End) -> Result<Condition> {
        let (literal, zone) = (&end.literal, self.zone.as_deref());
        let date = DateMath::parse(literal, &self.formats);
        let in_time =
            |time: &str| Ok(end.holds_in_time(time, date.as_ref().map_err(Error::clone)?, zone));
        let either = |typed: Condition| {
            Condition::Test(format!("coalesce({typed}, {})", end.holds(x, &sql::text(literal))))
        };
        let is_number = number(literal).is_some();
        let is_dated = self.formats.is_stated() || date.is_ok() && !is_number;
        match kind {
            Kind::Instant | Kind::Time => in_time(x),
            Kind::Integer | Kind::Unknown if is_dated => in_time(&format!("to_instant({x})")),
            Kind::Integer if DateMath::is_meant(literal) => in_time(x),
            Kind::Text | Kind::Json if is_dated && DateMath::is_meant(literal) => {
                in_time(&format!("to_instant({x})"))
            }
            // Text is compared as a date where it is one.
            Kind::Text | Kind::Json if is_dated || kind == Kind::Text && date.is_ok() => {
                in_time(&as_time(x)).map(either)
            }
            Kind::Json if let Some(bound) = number(literal) => {
                Ok(either(end.holds(&format!("try_cast({x} as float)"), &bound.sql)))
            }
            _ => Ok(end.holds(x, &constant(literal, kind)?.sql)),
        }
    }
}

/// Whether any of the values equals any of the literals, or is an address in one that is a network.
pub(in crate::dialects) fn equals(values: &Values, literals: &[Text]) -> Result<Condition> {
    let comparable = if values.kind == Kind::Json { &values.texts() } else { values };
    comparable.any(|x| {
        let (kind, mut plain, mut others) = (comparable.kind, Vec::new(), Vec::new());
        let may_be_text = matches!(kind, Kind::Text | Kind::Unknown);
        for literal in literals {
            let is_dated = literal.starts_with(|first: char| first.is_ascii_digit())
                && number(literal).is_none()
                && DateMath::parse(literal, &Formats::default()).is_ok();
            if kind.is_date() || is_dated && kind == Kind::Integer {
                others.push(Range::of_one(literal).takes(x, kind)?);
                continue;
            } else if is_dated && may_be_text {
                others.push(Range::of_one(literal).takes(&as_time(x), Kind::Instant)?);
            } else if may_be_text && Network::parse(literal).is_some() {
                others.push(Condition::Test(format!("in_network({x}, {})", sql::text(literal))));
            }
            plain.push(constant(literal, kind)?.sql);
        }
        Ok(Condition::any([is_among(x, &plain)].into_iter().chain(others)))
    })
}

fn as_time(text: &str) -> String {
    format!("try_cast({text} as timestamptz)")
}

pub(in crate::dialects) fn is_among(x: &str, constants: &[String]) -> Condition {
    match constants {
        [] => Condition::Always(false),
        [only] => Condition::Test(format!("{x} = {only}")),
        several => Condition::Test(format!("{x} in ({})", several.join(", "))),
    }
}

/// A literal as a value of some kind.
pub(in crate::dialects) fn constant(literal: &Text, kind: Kind) -> Result<Values> {
    let misfit = |wanted: &str| {
        Error::schema(format!("'{literal}' is not {wanted}, as the field's values are"))
            .at(literal.location())
    };
    match (kind, literal.as_str()) {
        (Kind::Integer | Kind::Float, _) => number(literal).ok_or_else(|| misfit("a number")),
        (Kind::Boolean, truth @ ("true" | "false")) => Ok(Values::single(truth, kind)),
        (Kind::Boolean, _) => Err(misfit("true or false")),
        (Kind::Instant | Kind::Time, _) => {
            let date = DateMath::parse(literal, &Formats::default())?;
            Ok(Values::single(date.start(None), Kind::Instant))
        }
        (Kind::Empty | Kind::Json, _) if let Some(number) = number(literal) => Ok(number),
        (Kind::Empty, _) if let Ok(truth) = constant(literal, Kind::Boolean) => Ok(truth),
        (Kind::Empty, _) if let Ok(date) = constant(literal, Kind::Instant) => Ok(date),
        _ => Ok(Values::single(sql::text(literal), Kind::Text)),
    }
}

pub(in crate::dialects) fn number(literal: &str) -> Option<Values> {
    let literal = literal.trim();
    let float = literal.parse::<f64>().ok().filter(|float| float.is_finite())?;
    let is_plain = literal.split_once('.').is_some_and(|(whole, fraction)| {
        whole.parse::<i128>().is_ok() && fraction.parse::<u128>().is_ok()
    });
    Some(match literal.parse::<i128>() {
        Ok(integer) => Values::single(integer.to_string(), Kind::Integer),
        // Beside a decimal, all its digits count.
        Err(_) if is_plain => Values::single(literal.trim_start_matches('+'), Kind::Float),
        Err(_) => Values::single(format!("{float:?}"), Kind::Float),
    })
}
