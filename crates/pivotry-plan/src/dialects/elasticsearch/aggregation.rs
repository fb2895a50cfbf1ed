//! Reading aggregations.

use std::collections::HashSet;

use pivotry_base::{Error, Result};

use super::fields::{Source, label};
use super::query::{Query, Test};
use super::script::{self, Script};
use super::settings::{
    entries, is_descending, number, of_type, one_of, only_entry, optional, required, whole_number,
};
use crate::dialects::values::choice;
use crate::job::{At, Text};
use crate::scripts::Role;

/// The most of anything that Elasticsearch counts.
const MOST: usize = i32::MAX as usize;

const USUAL_PERCENTS: [f64; 7] = [1.0, 5.0, 25.0, 50.0, 75.0, 95.0, 99.0];
const USUAL_TERMS: usize = 10;

#[derive(Debug)]
pub(super) struct Aggregation {
    pub name: Text,
    pub body: Body,
    /// What is computed for each of its buckets.
    pub inner: Vec<Aggregation>,
}

#[derive(Debug)]
pub(super) enum Body {
    Metric(Metric),
    Filter(Query),
    Ranges(Source, Vec<Band>),
    Terms(Terms),
    /// A `bucket_script`.
    Formula(Formula),
    Selector(Formula),
}

#[derive(Debug)]
pub(super) enum Metric {
    Of(Box<Source>, Statistic),
    Weighted {
        value: Box<Source>,
        weight: Box<Source>,
    },
    /// Fields of the first rows, by keys that may be descending.
    Top {
        fields: Vec<Text>,
        sort: Vec<(Text, bool)>,
        size: usize,
    },
    /// The init, map, combine and reduce scripts.
    Scripted(Box<[Option<Script>; 4]>),
}

#[derive(Debug)]
pub(super) enum Statistic {
    Sum,
    Avg,
    Min,
    Max,
    Count,
    Distinct,
    Stats,
    Percentiles(Vec<f64>),
    Centroid,
    Bounds { wraps: bool },
}

#[derive(Debug)]
pub(super) struct Band {
    pub name: String,
    pub from: Option<f64>,
    pub to: Option<f64>,
}

#[derive(Debug)]
pub(super) struct Terms {
    pub source: Source,
    pub size: Option<usize>,
    /// `_count`, `_key` or a path, and whether descending.
    pub order: Vec<(Text, bool)>,
    pub least_rows: usize,
    pub most_rows: Option<usize>,
}

#[derive(Debug)]
pub(super) struct Formula {
    /// The name of each parameter, and the path to its value.
    pub inputs: Vec<(Text, Text)>,
    pub script: Script,
    pub fills_gaps: bool,
}

type Reader = fn(At) -> Result<Body>;

const TYPES: &[(&str, Reader)] = &[
    ("sum", |at| statistic(at, Statistic::Sum)),
    ("avg", |at| statistic(at, Statistic::Avg)),
    ("min", |at| statistic(at, Statistic::Min)),
    ("max", |at| statistic(at, Statistic::Max)),
    ("value_count", |at| statistic(at, Statistic::Count)),
    ("cardinality", |at| statistic(at, Statistic::Distinct)),
    ("stats", |at| statistic(at, Statistic::Stats)),
    ("geo_centroid", |at| statistic(at, Statistic::Centroid)),
    ("geo_bounds", |at| {
        let (source, wraps) = Source::read(at, |keys| keys.take::<Option<bool>>("wrap_longitude"))?;
        Ok(Body::Metric(Metric::Of(
            Box::new(source),
            Statistic::Bounds { wraps: wraps.unwrap_or(true) },
        )))
    }),
    ("percentiles", percentiles),
    ("weighted_avg", weighted),
    ("top_metrics", top),
    ("scripted_metric", scripted),
    ("bucket_script", |at| formula(at).map(Body::Formula)),
    ("bucket_selector", |at| formula(at).map(Body::Selector)),
    ("filter", |at| Query::read(at).map(Body::Filter)),
    ("missing", |at| {
        let exists = Query::field(at.keys(|keys| keys.require("field"))?, Test::Exists);
        Ok(Body::Filter(Query::boolean(Vec::new(), vec![exists], Vec::new(), None)))
    }),
    ("range", ranges),
    ("terms", terms),
    ("rare_terms", rare_terms),
];

impl Aggregation {
    /// Those under the key `aggregations` or `aggs` of a map.
    pub fn read_all(parent: At) -> Result<Vec<Self>> {
        let all = match (parent.get("aggregations"), parent.get("aggs")) {
            (Some(_), Some(second)) => {
                return Err(second
                    .error("'aggregations' and 'aggs' are the same setting")
                    .with_help("give only one of them"));
            }
            (long, short) => long.or(short).map_or(Ok(Vec::new()), entries)?,
        };
        let read = |(name, at): (Text, At)| {
            Self::read(name.clone(), at).map_err(|error| error.context(label("aggregation", &name)))
        };
        all.into_iter().map(read).collect()
    }

    fn read(name: Text, at: At) -> Result<Self> {
        if name.contains(['[', ']', '>']) {
            return Err(Error::job("a name cannot hold '[', ']' or '>'").at(name.location()));
        }
        let mut types = entries(at)?;
        types.retain(|(key, _)| !["aggregations", "aggs", "meta"].contains(&key.as_str()));
        let (kind, body) = one_of(at, types, "the type")?;
        let (kind, read) = of_type("aggregation", &kind, TYPES)?;
        let (body, inner) = (read(body.called(kind))?, Self::read_all(at)?);
        let selector = inner.iter().find(|inner| matches!(inner.body, Body::Selector(_)));
        let misplaced = match body {
            Body::Terms(_) => None,
            Body::Filter(_) | Body::Ranges(..) => selector,
            _ => inner.first(),
        };
        match misplaced {
            Some(Self { name, .. }) => {
                Err(Error::job(format!("'{kind}' cannot hold the aggregation '{name}'"))
                    .at(name.location()))
            }
            None => Ok(Self { name, body, inner }),
        }
    }
}

fn statistic(at: At, statistic: Statistic) -> Result<Body> {
    let (source, ()) = Source::read(at, |keys| keys.ignore(&["precision_threshold", "rehash"]))?;
    Ok(Body::Metric(Metric::Of(Box::new(source), statistic)))
}

fn percentiles(at: At) -> Result<Body> {
    let (source, percents) = Source::read(at, |keys| {
        keys.ignore(&["keyed", "tdigest", "hdr"]);
        keys.value("percents")
    })?;
    let percent = |at: At| match number(at)? {
        percent if (0.0..=100.0).contains(&percent) => Ok(percent),
        other => Err(at.error(format!("'percents' must be from 0 to 100, not {other}"))),
    };
    let mut percents = match percents {
        Some(list) if list.items().next().is_none() => {
            return Err(list.error("'percents' is empty"));
        }
        Some(list) => list.items().map(percent).collect::<Result<Vec<_>>>()?,
        None => USUAL_PERCENTS.into(),
    };
    percents.sort_by(f64::total_cmp);
    percents.dedup();
    Ok(Body::Metric(Metric::Of(Box::new(source), Statistic::Percentiles(percents))))
}

fn weighted(at: At) -> Result<Body> {
    let [value, weight] = at.keys(|keys| {
        keys.ignore(&["format", "value_type"]);
        ["value", "weight"].map(|key| required(at, key, keys.value(key)))
    })?;
    let [value, weight] =
        [value?, weight?].map(|at| Source::read(at, |_| ()).map(|(source, ())| Box::new(source)));
    Ok(Body::Metric(Metric::Weighted { value: value?, weight: weight? }))
}

fn top(at: At) -> Result<Body> {
    let [metrics, sort, size] =
        at.keys(|keys| ["metrics", "sort", "size"].map(|key| keys.value(key)))?;
    let fields =
        required(at, "metrics", metrics)?.items().map(|at| at.keys(|keys| keys.require("field")));
    let key = |at: At| {
        if !at.is_map() {
            return Ok((at.read()?, false));
        }
        let (field, order) = only_entry(at, "the field to sort by")?;
        let order =
            if order.is_map() { order.keys(|keys| keys.value("order"))? } else { Some(order) };
        Ok((field, order.map_or(Ok(false), is_descending)?))
    };
    let fields: Vec<Text> = fields.collect::<Result<_>>()?;
    let sort: Vec<_> = required(at, "sort", sort)?.items().map(key).collect::<Result<_>>()?;
    if fields.is_empty() || sort.is_empty() {
        return Err(at.error("'top_metrics' needs a field in both 'metrics' and 'sort'"));
    }
    let size = size.map_or(Ok(1), |size| whole_number(size, 1..=MOST))?;
    Ok(Body::Metric(Metric::Top { fields, sort, size }))
}

fn scripted(at: At) -> Result<Body> {
    let names = ["init_script", "map_script", "combine_script", "reduce_script"];
    let (scripts, shared) =
        at.keys(|keys| (names.map(|name| keys.value(name)), keys.value("params")))?;
    required(at, "map_script", scripts[1])?;
    let (mut params, mut sources) = (script::parameters(shared)?, Vec::new());
    for at in scripts {
        let (source, own) = at.map(script::parts).transpose()?.unzip();
        for (name, value) in own.unwrap_or_default() {
            if params.insert(name.clone(), value.clone()).is_some_and(|other| other != value) {
                return Err(Error::job(format!("the parameter '{name}' has two values"))
                    .at(at.map(At::location)));
            }
        }
        sources.push(source);
    }
    let (params, mut checked) = (script::spelt(params), [const { None }; 4]);
    let roles = [Role::Init, Role::Map, Role::Combine, Role::Reduce];
    for ((script, source), role) in checked.iter_mut().zip(sources).zip(roles) {
        *script = source.map(|source| Script::checked(source, params.clone(), role)).transpose()?;
    }
    Ok(Body::Metric(Metric::Scripted(Box::new(checked))))
}

fn formula(at: At) -> Result<Formula> {
    let [paths, script, gaps] = at.keys(|keys| {
        keys.ignore(&["format"]);
        ["buckets_path", "script", "gap_policy"].map(|key| keys.value(key))
    })?;
    let inputs = entries(required(at, "buckets_path", paths)?)?.into_iter();
    let inputs = inputs.map(|(name, path)| Ok((name, path.read()?))).collect::<Result<_>>()?;
    let policies = [("skip", false), ("keep_values", false), ("insert_zeros", true)];
    let fills_gaps = gaps.map_or(Ok(false), |at| choice(at.key, &at.read()?, &policies))?;
    Ok(Formula { inputs, script: Script::read(required(at, "script", script)?)?, fills_gaps })
}

/// A number as a part of a name, in which a dot would start an object.
pub(super) fn in_name(number: f64) -> String {
    (number + 0.0).to_string().replace('.', "_")
}

fn ranges(at: At) -> Result<Body> {
    let (source, list) = Source::read(at, |keys| {
        keys.ignore(&["keyed"]);
        keys.value("ranges")
    })?;
    let band = |at: At| {
        let [key, from, to] = at.keys(|keys| ["key", "from", "to"].map(|key| keys.value(key)))?;
        let (from, to) = (from.map(number).transpose()?, to.map(number).transpose()?);
        let [low, high] = [from, to].map(|end| end.map_or("*".to_owned(), in_name));
        Ok(Band { name: optional(key)?.unwrap_or(format!("{low}-{high}")), from, to })
    };
    let bands: Vec<_> = required(at, "ranges", list)?.items().map(band).collect::<Result<_>>()?;
    if bands.is_empty() {
        return Err(at.error("'ranges' is empty"));
    }
    let mut names = HashSet::new();
    if let Some(Band { name, .. }) = bands.iter().find(|band| !names.insert(&band.name)) {
        return Err(at.error(format!("two ranges are called '{name}'")));
    }
    Ok(Body::Ranges(source, bands))
}

fn terms(at: At) -> Result<Body> {
    let (source, [size, order, least_rows]) = Source::read(at, |keys| {
        keys.ignore(&[
            "shard_size",
            "shard_min_doc_count",
            "collect_mode",
            "show_term_doc_count_error",
        ]);
        ["size", "order", "min_doc_count"].map(|key| keys.value(key))
    })?;
    let key = |at: At| {
        let (path, direction) = only_entry(at, "what to order by")?;
        Ok((path, is_descending(direction)?))
    };
    let order = match order {
        Some(order) => order.items().map(key).collect::<Result<_>>()?,
        None => vec![("_count".into(), true)],
    };
    let size = Some(size.map_or(Ok(USUAL_TERMS), |at| whole_number(at, 1..=MOST))?);
    let least_rows = least_rows.map_or(Ok(1), |at| whole_number(at, 1..=MOST))?;
    Ok(Body::Terms(Terms { source, size, order, least_rows, most_rows: None }))
}

fn rare_terms(at: At) -> Result<Body> {
    let (source, most_rows) = Source::read(at, |keys| {
        keys.ignore(&["precision"]);
        keys.value("max_doc_count")
    })?;
    let most_rows = Some(most_rows.map_or(Ok(1), |at| whole_number(at, 1..=100))?);
    let order = vec![("_count".into(), false)];
    Ok(Body::Terms(Terms { source, size: None, order, least_rows: 1, most_rows }))
}
