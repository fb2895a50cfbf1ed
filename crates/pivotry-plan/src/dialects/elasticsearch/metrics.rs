//! Metrics as calls of native aggregates.

use pivotry_base::Result;

use super::aggregation::{Metric, Statistic, in_name};
use super::fields::{Fields, Source};
use super::keys::numbers;
use super::output::Output;
use crate::dialects::search::condition::Condition;
use crate::dialects::search::values::{Kind, Values};
use crate::dialects::sql;
use crate::job::{Require, Text};

/// The rows that an aggregation sees, and what it is called.
pub(super) struct Seen<'a> {
    pub input: &'a Fields<'a>,
    pub condition: &'a Condition,
    pub label: &'a str,
}

/// A call of an aggregate over the rows that meet a condition.
pub(super) fn call(function: &str, arguments: &str, condition: &Condition) -> String {
    match condition {
        Condition::Always(true) => format!("{function}({arguments})"),
        _ => format!("{function}({arguments}) filter (where {condition})"),
    }
}

impl Seen<'_> {
    /// A metric's result. It adds to `checks` what every row has to meet.
    pub fn metric(&self, metric: &Metric, checks: &mut Vec<Require>) -> Result<Output> {
        match metric {
            Metric::Of(source, statistic) => self.statistic(source, statistic),
            Metric::Weighted { value, weight } => {
                let (values, weights) = (self.numbers(value)?, self.numbers(weight)?);
                if weights.is_list {
                    let single =
                        Condition::Test(format!("coalesce(length({}), 0) <= 1", weights.sql));
                    let is_skipped =
                        Condition::all([self.condition.clone(), values.is_present()]).negated();
                    let field = weight.field.as_ref().map(|field| format!(" in '{field}'"));
                    let message = format!(
                        "{} found a row with more than one weight{}",
                        self.label,
                        field.unwrap_or_default()
                    );
                    let condition = Condition::any([single, is_skipped]).to_string();
                    let condition = weight.field.clone().unwrap_or_default().reworded(condition);
                    checks.push(Require::new().condition(condition).message(message));
                }
                let arguments = format!("{}, {}", values.each(), weights.extreme(false).sql);
                Ok(finite(self.call("weighted_avg", &arguments)))
            }
            Metric::Top { fields, sort, size } => {
                let member = |field: &Text| {
                    let value = self.input.values(field)?.extreme(false).for_output();
                    let is_float = value.kind == Kind::Float;
                    Ok((field.to_string(), if is_float { finite(value.sql) } else { value.into() }))
                };
                let row = Output::object(fields.iter().map(member).collect::<Result<_>>()?);
                let keys = sort.iter().map(|(field, descending)| {
                    Ok(self.input.values(field)?.sort_keys(*descending))
                });
                let arguments = format!(
                    "{} order by {}",
                    row.sql,
                    keys.collect::<Result<Vec<_>>>()?.join(", ")
                );
                if *size > 1 {
                    return Ok(row.collected(format!(
                        "list_slice({}, 1, {size})",
                        self.call("list", &arguments)
                    )));
                }
                let first = self.call("first", &arguments);
                if *self.condition == Condition::Always(true) {
                    return Ok(Output { sql: first, ..row });
                }
                // Where no row is seen, the object is there but empty.
                let members = row.members.iter().map(|(name, kind)| {
                    (name.clone(), Output::new(format!("({first})[{}]", sql::text(name)), *kind))
                });
                Ok(Output::object(members.collect()))
            }
            Metric::Scripted(scripts) => {
                let sources = scripts
                    .iter()
                    .map(|script| sql::text(script.as_ref().map_or("", |script| &script.source)));
                let options = self.input.options(
                    &Vec::from_iter(scripts.iter().flatten()),
                    self.label,
                    &[],
                )?;
                let call =
                    self.call("scripted_metric", &(Vec::from_iter(sources).join(", ") + &options));
                Ok(Output::new(format!("json({call})"), Kind::Json))
            }
        }
    }

    fn statistic(&self, source: &Source, statistic: &Statistic) -> Result<Output> {
        let counted = |function: &str, values: Values| {
            Ok(Output::new(self.call(function, &values.each()), Kind::Integer))
        };
        let of_points = |function: &str, option: &str| {
            let arguments = source.points(self.input, self.label)?.each() + option;
            Ok(Output::new(self.call(function, &arguments), Kind::Object))
        };
        match statistic {
            Statistic::Sum => Ok(self.sum(&self.numbers(source)?)),
            Statistic::Avg => Ok(self.avg(&self.numbers(source)?)),
            Statistic::Min => self.extreme("min", source),
            Statistic::Max => self.extreme("max", source),
            Statistic::Count => counted("count", source.countable(self.input, self.label)?),
            Statistic::Distinct => {
                counted("count_distinct", source.values(self.input, Kind::Text, self.label)?)
            }
            Statistic::Stats => {
                let values = self.numbers(source)?;
                let extreme = |function| {
                    finite(format!("cast({} as float)", self.call(function, &values.each())))
                };
                let members = [
                    ("count", Output::new(self.call("count", &values.each()), Kind::Integer)),
                    ("min", extreme("min")),
                    ("max", extreme("max")),
                    ("avg", self.avg(&values)),
                    ("sum", self.sum(&values)),
                ];
                Ok(Output::object(members.map(|(name, value)| (name.to_owned(), value)).into()))
            }
            Statistic::Percentiles(percents) => {
                let values = self.numbers(source)?.each();
                let member = |percent: &f64| {
                    (
                        in_name(*percent),
                        finite(self.call("quantile", &format!("{values}, {percent}e-2"))),
                    )
                };
                Ok(Output::object(percents.iter().map(member).collect()))
            }
            Statistic::Centroid => of_points("geo_centroid", ""),
            Statistic::Bounds { wraps } => {
                of_points("geo_bounds", if *wraps { "" } else { ", false" })
            }
        }
    }

    fn sum(&self, values: &Values) -> Output {
        let sum = format!("coalesce({}, 0)", self.call("fsum", &values.each()));
        if values.kind == Kind::Integer { Output::new(sum, Kind::Float) } else { finite(sum) }
    }

    fn avg(&self, values: &Values) -> Output {
        match values.kind {
            Kind::Integer => Output::new(self.call("avg", &values.each()), Kind::Float),
            _ => finite(self.call("favg", &values.each())),
        }
    }

    /// Text has a least and a greatest value only if it is dates.
    fn extreme(&self, function: &str, source: &Source) -> Result<Output> {
        let values = source.given(self.input, Kind::Float, self.label)?;
        let values = source.filled(if values.kind == Kind::Text {
            values.cast("timestamptz", Kind::Instant)
        } else {
            values
        })?;
        let values = if values.kind.is_date() { values } else { numbers(source, values)? };
        let call = self.call(function, &values.each());
        Ok(if values.kind == Kind::Float { finite(call) } else { Output::new(call, values.kind) })
    }

    fn numbers(&self, source: &Source) -> Result<Values> {
        numbers(source, source.values(self.input, Kind::Float, self.label)?)
    }

    fn call(&self, function: &str, arguments: &str) -> String {
        call(function, arguments, self.condition)
    }
}

/// A float, which is null in place of NaN and the infinities.
pub(super) fn finite(float: String) -> Output {
    Output::new(format!("finite({float})"), Kind::Float)
}
