//! The names and types of a grouping's result, and where each column's values come from.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use arrow::array::ArrayRef;
use arrow::datatypes::{DataType, Field, Schema, SchemaRef};
use pivotry_base::spell::spell;
use pivotry_base::{Error, Result};

use super::setup::{Setup, describe};
use super::{Across, GroupBy, Pivot};
use crate::fields::check_distinct;

/// The word that stands for a value in a column of totals, and for a key in the row of totals.
pub(super) const TOTAL: &str = "Total";

/// Results are built in *strips*: arrays that hold one or more columns end to end. They are, in order,
/// the keys; each measure with all its columns; the totals or a spread's `agg`; and a spread's position, or
/// the wholes of rows for their [shares](super::shares).
pub(super) struct Heading {
    pub(super) schema: SchemaRef,
    /// For each column, its strip and its place in that strip.
    pub(super) sources: Vec<(usize, usize)>,
}

impl Heading {
    /// For a result with `width` values of `on`, or slots.
    pub(super) fn new(setup: &Setup, values: &[ArrayRef], width: usize) -> Result<Self> {
        let spec = &setup.spec;
        let cell_strips = || setup.per_cell.fields().zip(spec.by.len()..);
        let after_cells = spec.by.len() + setup.per_cell.len();
        let mut columns: Vec<_> =
            key_fields(spec).zip(0..).map(|(field, strip)| (field, (strip, 0))).collect();
        let mut add = |field: &Field, name: String, source| {
            columns.push((field.clone().with_name(name), source))
        };
        match &spec.across {
            Across::Nothing => cell_strips()
                .for_each(|(field, strip)| add(field, field.name().clone(), (strip, 0))),
            Across::Values(pivot) => {
                let template = Template::of(spec)?;
                for (place, value) in labels(values, width)?.iter().enumerate() {
                    cell_strips().for_each(|(field, strip)| {
                        add(field, template.fill(value, place, field.name()), (strip, place))
                    });
                }
                for (field, strip) in
                    setup.per_cell.fields().zip(after_cells..).filter(|_| pivot.total_column)
                {
                    add(
                        &with_role(field.clone(), "total"),
                        template.fill(TOTAL, width, field.name()),
                        (strip, 0),
                    );
                }
            }
            Across::Rows(spread) => {
                for (field, strip) in cell_strips() {
                    let name = |slot| match slot + usize::from(!spread.bare_first) {
                        0 => field.name().clone(),
                        number => format!("{}_{number}", field.name()),
                    };
                    (0..width).for_each(|slot| add(field, name(slot), (strip, slot)));
                }
                let position =
                    spread.position.as_ref().map(|name| Field::new(name, DataType::Int64, true));
                for (field, strip) in setup.per_row.fields().chain(&position).zip(after_cells..) {
                    add(field, field.name().clone(), (strip, 0));
                }
            }
        }
        let (fields, sources): (Vec<_>, Vec<_>) = columns.into_iter().unzip();
        let is_named_twice =
            |labels: Vec<String>| labels.iter().collect::<HashSet<_>>().len() < labels.len();
        check_distinct(&fields, |column| origin(setup, values, sources[column])).map_err(|error| {
            let Some(pivot) = spec.pivot() else { return error };
            let mut labels = labels(values, width).unwrap_or_default();
            labels.extend(pivot.total_column.then(|| TOTAL.to_owned()));
            error.with_help(match is_named_twice(labels) {
                true => "spell one of them otherwise with an expression as `on`, such as coalesce(x, 'none') or replace()",
                false => "set `names`, for example to '{column}_{value}_{agg}', or rename with `as`",
            })
        })?;
        let metadata = spec
            .pivot()
            .and_then(totals)
            .map(|totals| ("pivotry.totals".to_owned(), totals.to_owned()));
        let schema = Schema::new(fields).with_metadata(HashMap::from_iter(metadata));
        Ok(Self { schema: Arc::new(schema), sources })
    }
}

fn totals(pivot: &Pivot) -> Option<&'static str> {
    match (pivot.total_column, pivot.total_row) {
        (false, false) => None,
        (true, false) => Some("column"),
        (false, true) => Some("row"),
        (true, true) => Some("both"),
    }
}

/// Lets output for people set keys and totals apart.
fn with_role(mut field: Field, role: &str) -> Field {
    field.metadata_mut().insert("pivotry.role".to_owned(), role.to_owned());
    field
}

fn key_fields(spec: &GroupBy) -> impl Iterator<Item = Field> {
    let pivot = spec.pivot().filter(|pivot| totals(pivot).is_some());
    spec.by.iter().enumerate().map(move |(index, key)| {
        let field = key.field();
        match pivot {
            None => field,
            Some(pivot) if pivot.total_row && index == 0 => {
                with_role(Field::new(&key.name, DataType::Utf8, true), "key")
            }
            Some(_) => with_role(field.with_nullable(true), "key"),
        }
    })
}

/// Each combination of values as it is spelt in a name.
fn labels(values: &[ArrayRef], width: usize) -> Result<Vec<String>> {
    let texts = values.iter().map(|values| spell(values)).collect::<Result<Vec<_>>>()?;
    let mut texts: Vec<_> = texts.iter().map(|texts| texts.iter()).collect();
    let label = |_| {
        texts
            .iter_mut()
            .map(|text| text.next().flatten().unwrap_or("null"))
            .collect::<Vec<_>>()
            .join("_")
    };
    Ok((0..width).map(label).collect())
}

fn origin(setup: &Setup, values: &[ArrayRef], (strip, place): (usize, usize)) -> String {
    let spec = &setup.spec;
    let Some(measure) = strip.checked_sub(spec.by.len()) else {
        return format!("the key {}", spec.by[strip].expr);
    };
    let aggregate = |index: usize| {
        spec.agg[index].calls.first().map_or(spec.agg[index].name.clone(), ToString::to_string)
    };
    match (&spec.across, measure.checked_sub(setup.per_cell.len())) {
        (Across::Nothing, _) => aggregate(measure),
        (Across::Values(_), None) => {
            format!("{} for {}", aggregate(measure), describe(setup.on(), values, place))
        }
        (Across::Values(_), Some(total)) => format!("the total of {}", aggregate(total)),
        (Across::Rows(spread), None) => {
            format!("slot {} of {}", place + 1, spread.columns[measure].expr)
        }
        (Across::Rows(_), Some(index)) if index < spec.agg.len() => aggregate(index),
        (Across::Rows(_), Some(_)) => "`position`".to_owned(),
    }
}

/// A pivot's `names`.
pub(super) struct Template(Vec<Part>);

enum Part {
    Text(String),
    Value,
    Position,
    Agg,
}

impl Template {
    pub(super) fn of(spec: &GroupBy) -> Result<Self> {
        let default = if spec.agg.len() > 1 { "{value}_{agg}" } else { "{value}" };
        let mut rest = spec.pivot().and_then(|pivot| pivot.names.as_deref()).unwrap_or(default);
        let on: Vec<_> =
            spec.pivot().iter().flat_map(|pivot| &pivot.on).map(|key| key.name.as_str()).collect();
        let mut parts = Vec::new();
        while let Some((before, after)) = rest.split_once('{')
            && let Some((word, after)) = after.split_once('}')
        {
            parts.push(Part::Text(before.to_owned()));
            parts.push(match word {
                "value" => Part::Value,
                "position" => Part::Position,
                "agg" => Part::Agg,
                "column" => Part::Text(on.join("_")),
                _ => {
                    let error =
                        Error::job(format!("`names` has the unknown placeholder {{{word}}}"));
                    return Err(
                        error.with_help("there are {value}, {agg}, {column} and {position}")
                    );
                }
            });
            rest = after;
        }
        parts.push(Part::Text(rest.to_owned()));
        Ok(Self(parts))
    }

    fn fill(&self, value: &str, position: usize, agg: &str) -> String {
        let position = position.to_string();
        let parts = self.0.iter().map(|part| match part {
            Part::Text(text) => text,
            Part::Value => value,
            Part::Position => &position,
            Part::Agg => agg,
        });
        parts.collect()
    }
}
