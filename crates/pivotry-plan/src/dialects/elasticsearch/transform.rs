//! A pivot or a latest, as native steps.

use std::time::Duration;

use arrow::datatypes::Schema;
use pivotry_base::Result;

use super::aggregation::Aggregation;
use super::buckets::Measures;
use super::fields::{Fields, INDEX_COLUMN, Mapping, label};
use super::keys::{Grouping, Key};
use super::output::{Output, nested};
use super::query::Query;
use crate::dialects::columns::Columns;
use crate::dialects::foreign::Translate;
use crate::dialects::search::condition::Condition;
use crate::dialects::search::date_math::interval;
use crate::dialects::search::values::{Kind, Values, dotted};
use crate::dialects::sql;
use crate::job::{Aggregate, Explode, Hold, Otherwise, Require, Step, Text};

#[derive(Debug)]
pub(super) struct Transform {
    pub mapping: Mapping,
    pub query: Option<(Text, Query)>,
    pub sync: Option<Sync>,
    pub keys: Vec<Key>,
    pub function: Function,
}

#[derive(Debug)]
pub(super) enum Function {
    Pivot { aggregations: Vec<Aggregation>, has_epoch_dates: bool },
    Latest { sort: Text },
}

#[derive(Debug)]
pub(super) struct Sync {
    pub field: Text,
    pub delay: Duration,
    /// Whether a date histogram of the field has only whole buckets.
    pub is_aligned: bool,
}

/// A key of the native grouping.
struct Grouped<'a> {
    key: &'a Key,
    /// Over the rows that reach the grouping.
    values: Values,
    may_be_null: bool,
}

impl Translate for Transform {
    fn translate(&self, input: Columns) -> Result<Vec<Step>> {
        self.steps(&Fields::new(&self.mapping, input.schema()))
    }

    fn warnings(&self, input: Columns) -> Vec<String> {
        let fields = Fields::new(&self.mapping, input.schema());
        self.steps(&fields).map_or(Vec::new(), |_| fields.into_warnings())
    }

    fn hold(&self, input: Columns) -> Result<Option<Hold>> {
        let Some(Sync { field, delay, is_aligned }) = &self.sync else { return Ok(None) };
        let values = Fields::new(&self.mapping, input.schema()).values(field)?;
        let times = if values.kind.is_date() { values } else { values.instants() };
        let time = field.reworded(times.extreme(false).sql);
        let periods = self.keys.iter().find_map(|key| match &key.grouping {
            Grouping::Dates(periods) if key.source.field.as_ref() == Some(field) => Some(periods),
            _ => None,
        });
        Ok(Some(match periods.filter(|_| *is_aligned) {
            Some(periods) => {
                let before = periods.start(&format!("to_instant(now()) - {}", interval(*delay)));
                Hold { time, delay: Duration::ZERO, before: Some(field.reworded(before)) }
            }
            None => Hold { time, delay: *delay, before: None },
        }))
    }

    fn groups(&self) -> bool {
        true
    }

    fn assumption(&self) -> Option<String> {
        Some("every field is a column or a member of a struct, with one value in a row".to_owned())
    }
}

impl Transform {
    /// Finds the faults that no input would mend.
    pub fn check(&self) -> Result<()> {
        self.steps(&Fields::new(&self.mapping, Some(&Schema::empty()))).map(drop)
    }

    fn steps(&self, input: &Fields) -> Result<Vec<Step>> {
        let mut steps = Vec::new();
        if let Some((place, query)) = &self.query {
            let condition = query.condition(input, "the query")?;
            if condition != Condition::Always(true) {
                steps.push(Step::Filter(place.reworded(condition.to_string())));
            }
        }
        if let Some(Sync { field, .. }) = &self.sync {
            steps.push(drop_unless(&input.values(field)?, field, "the sync field"));
        }
        let (grouped, mut explodes) = self.group(input, &mut steps)?;
        let by = Vec::from_iter(grouped.iter().map(Grouped::item));
        let sort = Step::Sort(grouped.iter().flat_map(Grouped::sort_keys).collect());
        match &self.function {
            Function::Pivot { aggregations, has_epoch_dates } => {
                let (measures, outputs) = Measures::new(input, aggregations)?;
                steps.extend(measures.checks.into_iter().map(Step::Require));
                steps.append(&mut explodes);
                let columns = by.len() + measures.agg.len();
                let is_as_computed = measures.after.is_empty();
                steps.push(Aggregate::new().by(by).agg(measures.agg).into());
                steps.extend(measures.after.into_iter().chain([sort]));
                let keys =
                    grouped.iter().map(|own| (own.key.name.as_str(), own.output(*has_epoch_dates)));
                let row = nested(keys.chain(outputs).collect());
                steps.extend(shaped(row, is_as_computed.then_some(columns)));
            }
            Function::Latest { sort: field } => {
                let has_helpers = steps.iter().any(|step| matches!(step, Step::Set(_)));
                let order = input.values(field)?.sort_keys(true);
                if input.schema.is_some_and(|schema| schema.fields().is_empty()) {
                    // An empty input has no columns, and so no row to choose.
                    return Ok(Vec::new());
                }
                let newest =
                    format!("first({} order by {order}) as latest", whole_row(input, has_helpers));
                steps.append(&mut explodes);
                steps.push(Aggregate::new().by(by).agg([field.reworded(newest)]).into());
                steps.extend([sort, Step::Select(vec!["latest.*".into()])]);
            }
        }
        Ok(steps)
    }

    /// Adds the steps that compute keys and drop rows without them. Gives the keys, and the steps that
    /// repeat a row for each of its keys.
    fn group<'a>(
        &'a self,
        input: &Fields,
        steps: &mut Vec<Step>,
    ) -> Result<(Vec<Grouped<'a>>, Vec<Step>)> {
        let (mut grouped, mut explodes) = (Vec::new(), Vec::new());
        for (number, key) in (1..).zip(&self.keys) {
            let values =
                key.values(input).map_err(|error| error.context(label("grouping", &key.name)))?;
            let mut keys = key.buckets(&values).distinct();
            // Testing the field itself spares computing a plain key twice.
            let mut tested = match &key.source.field {
                Some(field)
                    if matches!(key.grouping, Grouping::Dates(_)) && key.source.is_plain() =>
                {
                    input.values(field)?
                }
                _ => values,
            };
            if keys.is_list || sql::has_script(&keys.sql) {
                let column = key.name.reworded(format!("__key_{number}"));
                steps.push(Step::Set(vec![sql::named(&keys.sql, &column)]));
                tested = Values { sql: column.to_string(), ..keys.clone() };
                explodes
                    .extend(keys.is_list.then(|| Explode::new().column([column.clone()]).into()));
                keys = Values::single(column.as_str(), keys.kind);
            }
            let is_synced = self.sync.as_ref().is_some_and(|sync| {
                key.source.is_plain() && key.source.field.as_ref() == Some(&sync.field)
            });
            if !key.keeps_missing && !is_synced {
                steps.push(drop_unless(&tested, &key.name, "the grouping"));
            }
            grouped.push(Grouped { key, values: keys, may_be_null: key.keeps_missing });
        }
        Ok((grouped, explodes))
    }
}

impl Grouped<'_> {
    fn item(&self) -> Text {
        let (name, values) = (&self.key.name, &self.values.sql);
        if *values == sql::name(name) { name.reworded(values) } else { sql::named(values, name) }
    }

    /// Null comes first, and in JSON text numbers come by their value.
    fn sort_keys(&self) -> Vec<Text> {
        let name = sql::name(&self.key.name);
        let mut keys = Vec::from_iter(self.may_be_null.then(|| format!("{name} is not null")));
        match self.values.kind {
            Kind::Json => {
                keys.extend([format!("try_cast({name} as float)"), format!("json_text({name})")])
            }
            _ => keys.push(name),
        }
        keys.iter().map(|key| self.key.name.reworded(key)).collect()
    }

    fn output(&self, has_epoch_dates: bool) -> Output {
        let column = Values::single(sql::name(&self.key.name), self.values.kind);
        Output::from(match self.key.grouping {
            Grouping::Tiles(_) => {
                column.map(Kind::Object, |tile| format!("geo_tile_polygon({tile})"))
            }
            _ if has_epoch_dates && column.kind.is_date() => column.numbers(),
            _ => column,
        })
    }
}

fn drop_unless(values: &Values, name: &Text, what: &str) -> Step {
    let require = Require::new().condition(name.reworded(values.is_present().to_string()));
    require.otherwise(Otherwise::Drop).message(format!("no value for {what} '{name}'")).into()
}

/// The steps that give the result its columns and their types. `computed` is how many columns there are
/// before, if they are in the order of the definition.
fn shaped(row: Vec<(String, Output)>, computed: Option<usize>) -> Vec<Step> {
    let item = |(name, output): &(String, Output)| match output.sql == sql::name(name) {
        true => Text::from(&output.sql),
        false => sql::named(&output.sql, &name.into()),
    };
    let is_shaped =
        computed == Some(row.len()) && row.iter().all(|(name, own)| own.sql == sql::name(name));
    let select = (!is_shaped).then(|| Step::Select(row.iter().map(item).collect()));
    let untyped =
        Vec::from_iter(Output::object(row).untyped.iter().map(|path| dotted(path).into()));
    select.into_iter().chain((!untyped.is_empty()).then_some(Step::ParseJson(untyped))).collect()
}

/// A struct of the input's own columns.
fn whole_row(input: &Fields, has_helpers: bool) -> String {
    let columns =
        input.schema.into_iter().flat_map(|schema| schema.fields()).map(|field| field.name());
    let (own, added): (Vec<_>, Vec<_>) = columns.partition(|name| *name != INDEX_COLUMN);
    match own.is_empty() || !has_helpers && added.is_empty() {
        true => "struct(*)".to_owned(),
        false => format!(
            "struct({})",
            Vec::from_iter(own.into_iter().map(|name| sql::name(name))).join(", ")
        ),
    }
}
