//! The top level of a transform.

use std::time::Duration;

use pivotry_base::{Error, Result};

use super::aggregation::{Aggregation, Body};
use super::fields::{INDEX_COLUMN, Mapping, Runtime, label};
use super::keys::Key;
use super::output::check_names;
use super::query::Query;
use super::results::{Pipeline, Retention};
use super::settings::{duration, entries, required, whole_number};
use super::transform::{Function, Sync, Transform};
use crate::dialects::Foreign;
use crate::dialects::foreign::job_of;
use crate::dialects::values::Listed;
use crate::job::{At, Job, Tables, Text};

const USUAL_DELAY: Duration = Duration::from_secs(60);

#[derive(Default)]
struct Settings {
    has_epoch_dates: bool,
    is_unaligned: bool,
}

pub(super) fn read(root: At) -> Result<Job> {
    let [source, dest, pivot, latest, frequency, sync, retention, settings] =
        root.called("a transform").keys(|keys| {
            keys.ignore(&["id", "description", "_meta", "version", "create_time", "authorization"]);
            [
                "source",
                "dest",
                "pivot",
                "latest",
                "frequency",
                "sync",
                "retention_policy",
                "settings",
            ]
            .map(|key| keys.value(key))
        })?;
    let source = required(root, "source", source)?;
    let [index, query, runtime] = source.keys(|keys| {
        keys.ignore(&["project_routing"]);
        ["index", "query", "runtime_mappings"].map(|key| keys.value(key))
    })?;
    let (output, pipeline) = dest.map_or(Ok((None, None)), destination)?;
    let settings = settings.map(read_settings).transpose()?.unwrap_or_default();
    let (keys, function) = match (pivot, latest) {
        (Some(pivot), None) => read_pivot(pivot, &settings)?,
        (None, Some(latest)) => read_latest(latest)?,
        _ => {
            return Err(latest
                .unwrap_or(root)
                .error("a transform has exactly one of 'pivot' and 'latest'"));
        }
    };
    let meaningful = [query, runtime, pivot, latest].into_iter().flatten();
    let spelt = meaningful
        .map(|at| Ok(at.read::<serde_json::Value>()?.to_string()))
        .collect::<Result<String>>()?;
    let runtime = runtime.map_or(Ok(Vec::new()), Runtime::read_all)?;
    let read_query = |at: At| -> Result<_> {
        Ok((at.standing_for(""), Query::read(at).map_err(|error| error.context("source.query"))?))
    };
    let transform = Transform {
        mapping: Mapping { runtime, uses_keyword: spelt.contains(".keyword") },
        query: query.map(read_query).transpose()?,
        sync: sync.map(|sync| read_sync(sync, &settings)).transpose()?,
        keys,
        function,
    };
    transform.check()?;
    let mut stages = vec![Foreign::new(transform, root.location())];
    let follows_pipeline = pipeline.is_some();
    stages.extend(pipeline.and_then(|id| Some(Foreign::new(Pipeline(id.clone()), id.location()?))));
    if let Some(policy) = retention {
        let (field, max_age) = timed(policy, "max_age")?;
        let max_age = duration(required(policy, "time.max_age", max_age)?)?;
        stages
            .push(Foreign::new(Retention { field, max_age, follows_pipeline }, policy.location()));
    }
    let tables = Tables {
        input: indices(required(source, "index", index)?)?,
        output,
        name_column: names_index(&spelt).then(|| INDEX_COLUMN.to_owned()),
        ..Tables::default()
    };
    let frequency = frequency.map(read_frequency).transpose()?;
    Ok(Job { tables, frequency, incremental: sync.is_some(), ..job_of(stages) })
}

/// Whether a text has `_index` as a word of its own.
fn names_index(text: &str) -> bool {
    text.split(|c: char| !c.is_alphanumeric() && c != '_').any(|word| word == "_index")
}

fn indices(at: At) -> Result<Vec<String>> {
    let lists = at.items().map(At::read::<Listed>).collect::<Result<Vec<_>>>()?;
    let name = |text: &Text| {
        let (sign, name) = text.strip_prefix('-').map_or(("", text.as_str()), |name| ("-", name));
        let name = match name.split_once(':').map_or(name, |(_, local)| local) {
            "_all" => "*",
            name => name,
        };
        Tables::check_name(name).map_err(|error| error.at(text.location()))?;
        Ok(format!("{sign}{name}"))
    };
    let names: Vec<_> = lists.iter().flat_map(|list| &list.0).map(name).collect::<Result<_>>()?;
    if names.is_empty() { Err(at.error("'source.index' names no index")) } else { Ok(names) }
}

/// The index and the pipeline.
fn destination(at: At) -> Result<(Option<String>, Option<Text>)> {
    let (index, pipeline): (Option<Text>, Option<Text>) = at.keys(|keys| {
        keys.ignore(&["aliases"]);
        (keys.take("index"), keys.take("pipeline"))
    })?;
    for name in index.iter().chain(&pipeline) {
        Tables::check_name(name).map_err(|error| error.at(name.location()))?;
    }
    Ok((index.as_ref().map(Text::to_string), pipeline))
}

fn read_frequency(at: At) -> Result<Duration> {
    match duration(at)? {
        frequency if (Duration::from_secs(1)..=Duration::from_secs(3_600)).contains(&frequency) => {
            Ok(frequency)
        }
        _ => {
            Err(at.error(format!("'frequency' must be from 1s to 1h, not {}", at.read::<Text>()?)))
        }
    }
}

fn read_settings(at: At) -> Result<Settings> {
    let (page, has_epoch_dates, is_aligned) = at.keys(|keys| {
        keys.ignore(&[
            "deduce_mappings",
            "unattended",
            "docs_per_second",
            "num_failure_retries",
            "use_point_in_time",
        ]);
        (
            keys.value("max_page_search_size"),
            keys.take("dates_as_epoch_millis"),
            keys.take::<Option<bool>>("align_checkpoints"),
        )
    })?;
    page.map(|page| whole_number(page, 10..=65_536)).transpose()?;
    Ok(Settings { has_epoch_dates, is_unaligned: is_aligned == Some(false) })
}

fn read_pivot(at: At, settings: &Settings) -> Result<(Vec<Key>, Function)> {
    let (group_by, page) = at.keys(|keys| {
        keys.ignore(&["aggregations", "aggs"]);
        (keys.value("group_by"), keys.value("max_page_search_size"))
    })?;
    page.map(|page| whole_number(page, 10..=10_000)).transpose()?;
    let group_by = required(at, "group_by", group_by)?;
    let key = |(name, at): (Text, At)| {
        Key::read(name.clone(), at).map_err(|error| error.context(label("grouping", &name)))
    };
    let keys: Vec<_> = entries(group_by)?.into_iter().map(key).collect::<Result<_>>()?;
    if keys.is_empty() {
        return Err(group_by.error("'group_by' needs at least one grouping"));
    }
    let aggregations = Aggregation::read_all(at)?;
    let shown = aggregations.iter().filter(|own| !matches!(own.body, Body::Selector(_)));
    check_names(&Vec::from_iter(
        keys.iter().map(|key| &key.name).chain(shown.map(|own| &own.name)),
    ))?;
    Ok((keys, Function::Pivot { aggregations, has_epoch_dates: settings.has_epoch_dates }))
}

fn read_latest(at: At) -> Result<(Vec<Key>, Function)> {
    let (fields, sort): (Vec<Text>, _) =
        at.keys(|keys| (keys.require("unique_key"), keys.require("sort")))?;
    if fields.is_empty() {
        return Err(Error::job("'unique_key' needs at least one field").at(at.location()));
    }
    let keys = (1..).zip(fields).map(|(number, field)| Key::unique(format!("key_{number}"), field));
    Ok((keys.collect(), Function::Latest { sort }))
}

fn read_sync(at: At, settings: &Settings) -> Result<Sync> {
    let (field, delay) = timed(at, "delay")?;
    Ok(Sync {
        field,
        delay: delay.map_or(Ok(USUAL_DELAY), duration)?,
        is_aligned: !settings.is_unaligned,
    })
}

/// `{time: {field, …}}`, with one more key.
fn timed<'a>(at: At<'a>, key: &'static str) -> Result<(Text, Option<At<'a>>)> {
    let time = required(at, "time", at.keys(|keys| keys.value("time"))?)?;
    time.keys(|keys| (keys.require("field"), keys.value(key)))
}
