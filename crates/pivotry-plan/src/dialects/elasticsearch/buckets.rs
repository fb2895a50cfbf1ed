//! The tree of aggregations as the measures of one native grouping, and the steps after it.
//!
//! A filter or a range becomes the `filter (where …)` of the calls inside it. Terms become a `per_value`,
//! inside which everything is one expression. Elsewhere each result is a column, such as `paid>total`.

use std::collections::HashMap;

use pivotry_base::{Error, Result, names};

use super::aggregation::{Aggregation, Band, Body, Formula, Terms, in_name};
use super::fields::{Fields, Source, label};
use super::keys::numbers;
use super::metrics::{Seen, call, finite};
use super::output::Output;
use crate::dialects::search::condition::Condition;
use crate::dialects::search::values::{Kind, Values};
use crate::dialects::sql;
use crate::expr::DEEPEST;
use crate::job::{Require, Step, Text};

/// Aggregations that see the same rows.
#[derive(Clone)]
struct Level<'a> {
    aggregations: &'a [Aggregation],
    /// What the names of their columns start with.
    prefix: String,
    condition: Condition,
    /// Whether they are inside terms, and so have no columns.
    is_inline: bool,
}

/// The parts of the native job that aggregations make.
pub(super) struct Measures<'a> {
    input: &'a Fields<'a>,
    /// What every row must meet.
    pub checks: Vec<Require>,
    pub agg: Vec<Text>,
    /// What is computed from those, in order.
    pub after: Vec<Step>,
    done: HashMap<String, Output>,
    /// The columns whose formulas are being spelt.
    open: Vec<String>,
}

impl<'a> Measures<'a> {
    /// The measures of a pivot, and the output of each aggregation that has one.
    pub fn new(
        input: &'a Fields<'a>,
        aggregations: &'a [Aggregation],
    ) -> Result<(Self, Vec<(&'a str, Output)>)> {
        let (checks, agg, after, done, open) = Default::default();
        let mut measures = Self { input, checks, agg, after, done, open };
        let condition = Condition::Always(true);
        let level = Level { aggregations, prefix: String::new(), condition, is_inline: false };
        let outputs = measures.outputs(&level)?;
        for (name, keeps) in measures.selectors(&level)? {
            measures.after.push(Step::Filter(name.reworded(keeps)));
        }
        Ok((measures, outputs))
    }

    fn outputs(&mut self, level: &Level<'a>) -> Result<Vec<(&'a str, Output)>> {
        let shown = level.aggregations.iter().filter(|own| !matches!(own.body, Body::Selector(_)));
        shown.map(|own| Ok((own.name.as_str(), self.output(level, own)?))).collect()
    }

    fn selectors(&mut self, level: &Level<'a>) -> Result<Vec<(&'a Text, String)>> {
        let mut selectors = Vec::new();
        for Aggregation { name, body, .. } in level.aggregations {
            if let Body::Selector(formula) = body {
                let keeps = self.formula(level, name, formula, Kind::Boolean);
                selectors.push((
                    name,
                    keeps.map_err(|error| error.context(label("aggregation", name)))?,
                ));
            }
        }
        Ok(selectors)
    }

    fn output(&mut self, level: &Level<'a>, aggregation: &'a Aggregation) -> Result<Output> {
        let (name, column) = (&aggregation.name, format!("{}{}", level.prefix, aggregation.name));
        if let Some(output) = self.done.get(&column) {
            return Ok(output.clone());
        } else if self.open.contains(&column) || self.open.len() > DEEPEST / 4 {
            let message = format!(
                "the paths from '{name}' go round in a circle, or through too many scripts"
            );
            return Err(Error::job(message).at(name.location()));
        }
        self.open.push(column.clone());
        let output = self.computed(level, aggregation, &name.reworded(&column));
        self.open.pop();
        let output = output
            .map_err(|error| error.context(label("aggregation", name)).at(name.location()))?;
        self.done.insert(column, output.clone());
        Ok(output)
    }

    fn computed(
        &mut self,
        level: &Level<'a>,
        aggregation: &'a Aggregation,
        column: &Text,
    ) -> Result<Output> {
        let label = &label("aggregation", &aggregation.name);
        let output = match &aggregation.body {
            Body::Metric(metric) => Seen { input: self.input, condition: &level.condition, label }
                .metric(metric, &mut self.checks)?,
            Body::Terms(terms) => self.terms(level, aggregation, terms)?,
            Body::Filter(_) => return self.bucket(&self.inside(level, aggregation, None)?, column),
            Body::Ranges(_, bands) => {
                let mut members = Vec::new();
                for band in bands {
                    let (inside, column) = (
                        self.inside(level, aggregation, Some(band))?,
                        format!("{column}[{}]", band.name),
                    );
                    members.push((
                        band.name.clone(),
                        self.bucket(&inside, &aggregation.name.reworded(column))?,
                    ));
                }
                return Ok(Output::object(members));
            }
            Body::Formula(formula) | Body::Selector(formula) => {
                let value = Output::new(
                    self.formula(level, &aggregation.name, formula, Kind::Float)?,
                    Kind::Float,
                );
                if level.is_inline {
                    return Ok(value);
                }
                self.after.push(Step::Set(vec![sql::named(&value.sql, column)]));
                return Ok(Output { sql: sql::name(column), ..value });
            }
        };
        Ok(self.measure(level, column, output))
    }

    /// Gives a result a column, where it can have one.
    fn measure(&mut self, level: &Level, column: &Text, output: Output) -> Output {
        if level.is_inline {
            return output;
        }
        let named = sql::named(&output.sql, column);
        if !self.agg.contains(&named) {
            self.agg.push(named);
        }
        Output { sql: sql::name(column), ..output }
    }

    /// The level inside a filter, or inside one band of a range.
    fn inside(
        &self,
        level: &Level,
        aggregation: &'a Aggregation,
        band: Option<&Band>,
    ) -> Result<Level<'a>> {
        let (name, label) = (&aggregation.name, &label("aggregation", &aggregation.name));
        let (own, prefix) = match (&aggregation.body, band) {
            (Body::Filter(query), None) => (query.condition(self.input, label)?, name.to_string()),
            (Body::Ranges(source, _), Some(band)) => {
                (self.in_band(source, band, label)?, format!("{name}[{}]", band.name))
            }
            _ => {
                return Err(Error::job(format!("a path cannot go through '{name}'"))
                    .with_help("it can through a filter, or through a range as name['key']"));
            }
        };
        let (prefix, condition) =
            (format!("{}{prefix}>", level.prefix), Condition::all([level.condition.clone(), own]));
        Ok(Level {
            aggregations: &aggregation.inner,
            prefix,
            condition,
            is_inline: level.is_inline,
        })
    }

    fn in_band(&self, source: &Source, band: &Band, label: &str) -> Result<Condition> {
        numbers(source, source.values(self.input, Kind::Float, label)?)?.any(|x| {
            let end = |operator, end: Option<f64>| Some(format!("{x} {operator} {:?}", end?));
            let ends = [end(">=", band.from), end("<", band.to)].into_iter().flatten();
            Ok(match Condition::all(ends.map(Condition::Test)) {
                Condition::Always(_) => Condition::Test(format!("{x} is not null")),
                bounded => bounded,
            })
        })
    }

    /// The object of a level's results, or else its number of rows.
    fn bucket(&mut self, level: &Level<'a>, column: &Text) -> Result<Output> {
        let outputs = self.outputs(level)?;
        Ok(match outputs.is_empty() {
            true => self.rows(level, column),
            false => Output::object(
                outputs.into_iter().map(|(name, own)| (name.to_owned(), own)).collect(),
            ),
        })
    }

    fn rows(&mut self, level: &Level, column: &Text) -> Output {
        self.measure(
            level,
            column,
            Output::new(call("count", "*", &level.condition), Kind::Integer),
        )
    }

    fn terms(
        &mut self,
        level: &Level,
        aggregation: &'a Aggregation,
        terms: &Terms,
    ) -> Result<Output> {
        let values = terms.source.values(
            self.input,
            Kind::Text,
            &label("aggregation", &aggregation.name),
        )?;
        let key = match values.kind {
            Kind::Json => values.texts(),
            Kind::Instant => {
                values.map(Kind::Text, |x| format!("strftime({x}, '%Y-%m-%dT%H:%M:%S%.3fZ')"))
            }
            _ => values,
        };
        let key = key.distinct().each();
        let prefix = format!("{}{}>", level.prefix, aggregation.name);
        let inside = Level {
            aggregations: &aggregation.inner,
            prefix,
            condition: Condition::Always(true),
            is_inline: true,
        };
        let each = self.bucket(&inside, &aggregation.name)?;
        let enough = (terms.least_rows > 1).then(|| format!("count(*) >= {}", terms.least_rows));
        let rare = terms.most_rows.map(|most| format!("count(*) <= {most}"));
        let selected = self.selectors(&inside)?.into_iter().map(|(_, keeps)| keeps);
        let value = match Condition::all(
            enough.into_iter().chain(rare).chain(selected).map(Condition::Test),
        ) {
            Condition::Always(_) => each.sql.clone(),
            keeps => format!("if({keeps}, {}, null)", each.sql),
        };
        let mut order = Vec::new();
        for (path, descending) in &terms.order {
            let by = if ["_key", "_term"].contains(&path.as_str()) {
                key.clone()
            } else {
                self.path(&inside, path, path)?.sql
            };
            order.push(by + if *descending { " desc" } else { "" });
        }
        let size = terms.size.map(|size| format!(", {size}")).unwrap_or_default();
        let order = if order.is_empty() {
            String::new()
        } else {
            format!(" order by {}", order.join(", "))
        };
        Ok(each.collected(call(
            "per_value",
            &format!("{key}, {value}{size}{order}"),
            &level.condition,
        )))
    }

    /// The call of a script on other results.
    fn formula(
        &mut self,
        level: &Level<'a>,
        name: &Text,
        formula: &Formula,
        kind: Kind,
    ) -> Result<String> {
        let (mut inputs, mut present) = (Vec::new(), Vec::new());
        for (parameter, path) in &formula.inputs {
            let value = self.path(level, path, path)?;
            let (is_present, value) = (value.is_present(), value.floats());
            let input = match (formula.fills_gaps, kind) {
                (true, _) => format!("coalesce({}, 0)", value.sql),
                (false, Kind::Boolean) => format!("coalesce({}, cast('NaN' as float))", value.sql),
                (false, _) => {
                    present.push(is_present);
                    value.sql
                }
            };
            inputs.push((format!("params.{parameter}"), input));
        }
        let options =
            self.input.options(&[&formula.script], &label("aggregation", name), &inputs)?;
        let call =
            |to: &str| format!("painless({}, '{to}'{options})", sql::text(&formula.script.source));
        Ok(match (kind, Condition::all(present)) {
            (Kind::Boolean, _) => call("boolean"),
            (_, Condition::Always(_)) => finite(call("double")).sql,
            (_, present) => format!("if({present}, {}, null)", finite(call("double")).sql),
        })
    }

    /// The value at what is left of a path. Names may hold dots, so the longest that fits is taken.
    fn path(&mut self, level: &Level<'a>, whole: &Text, rest: &str) -> Result<Values> {
        let fault =
            |cause: String| Error::job(format!("the path '{whole}' {cause}")).at(whole.location());
        if ["_count", "doc_count"].contains(&rest)
            && level.aggregations.iter().all(|own| own.name.as_str() != rest)
        {
            let rows = self.rows(level, &whole.reworded(format!("{}>rows", level.prefix)));
            return Ok(Values::single(rows.sql, rows.kind));
        }
        let fits = |own: &&Aggregation| {
            let after = rest
                .strip_prefix(own.name.as_str())
                .filter(|_| !matches!(own.body, Body::Selector(_)));
            after.is_some_and(|after| after.is_empty() || after.starts_with(['.', '[', '>']))
        };
        let Some(aggregation) =
            level.aggregations.iter().filter(fits).max_by_key(|own| own.name.len())
        else {
            let known = Vec::from_iter(level.aggregations.iter().map(|own| own.name.as_str()));
            let help = format!("the aggregations there are {}", names::list(&known));
            return Err(fault("names no aggregation".to_owned()).with_help(help));
        };
        let after = &rest[aggregation.name.len()..];
        let (key, after) = match after.strip_prefix('[').and_then(|after| after.split_once(']')) {
            Some((key, after)) => (Some(key.trim_matches('\'')), after),
            None => (None, after),
        };
        let further = after.get(1..).unwrap_or("_count");
        match &aggregation.body {
            Body::Ranges(_, bands) => {
                let band = bands.iter().find(|band| Some(band.name.as_str()) == key);
                let inside = self
                    .inside(level, aggregation, band)
                    .map_err(|error| error.at(whole.location()))?;
                return self.path(&inside, whole, further);
            }
            Body::Filter(_) | Body::Terms(_) => {
                let inside = self
                    .inside(level, aggregation, None)
                    .map_err(|error| error.at(whole.location()))?;
                return self.path(&inside, whole, further);
            }
            _ => {}
        }
        let (output, member) = (self.output(level, aggregation)?, key.or(after.strip_prefix('.')));
        let percent = member.and_then(|member| member.parse().ok()).map(in_name);
        let is_named = |name: &str| Some(name) == member || Some(name) == percent.as_deref();
        let value = match output.members.iter().find(|(name, _)| is_named(name)) {
            _ if after.starts_with('>') => None,
            Some((name, kind)) => {
                Some(Values::single(format!("({})[{}]", output.sql, sql::text(name)), *kind))
            }
            None => member
                .is_none_or(|member| member == "value")
                .then(|| Values::single(output.sql, output.kind)),
        };
        let is_number =
            |value: &Values| !matches!(value.kind, Kind::Object | Kind::Text | Kind::Other);
        value
            .filter(is_number)
            .ok_or_else(|| fault(format!("leads to no number in '{}'", aggregation.name)))
    }
}
