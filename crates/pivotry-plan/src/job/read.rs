//! The keys of a job file and of each step in it.

use pivotry_base::{Error, ReadOptions, Result, WriteOptions};

use super::keys::{At, Entries, Read, choose};
use super::{Aggregate, Explode, Job, Pivot, Require, Spread, Step, Unpivot};

type ReadStep = fn(At) -> Result<Step>;

const STEPS: &[(&str, ReadStep)] = &[
    ("filter", |at| at.read().map(Step::Filter)),
    ("require", require),
    ("select", |at| at.read().map(Step::Select)),
    ("set", |at| at.read().map(Step::Set)),
    ("ensure", |at| at.read().map(Step::Ensure)),
    ("drop", |at| at.read().map(Step::Drop)),
    ("flatten", |at| match at.node.plain() {
        Some("" | "~" | "null" | "true") => Ok(Step::Flatten(Vec::new())),
        _ => at.read().map(Step::Flatten),
    }),
    ("sort", |at| at.read().map(Step::Sort)),
    ("limit", |at| at.read().map(Step::Limit)),
    ("aggregate", aggregate),
    ("pivot", pivot),
    ("unpivot", unpivot),
    ("explode", explode),
    ("spread", spread),
    ("parse_json", |at| at.read().map(Step::ParseJson)),
    ("ingest", super::ingest::read),
    ("sql", super::sql::read),
];

pub(super) fn job(root: At) -> Result<Job> {
    root.keys(|keys| Job {
        input: keys.take("input"),
        output: keys.take("output"),
        tables: keys.take("tables"),
        read: keys.take("read"),
        write: keys.take("write"),
        timezone: keys.take("timezone"),
        incremental: keys.take("incremental"),
        keep_deleted: keys.take("keep_deleted"),
        hold: keys.take("hold"),
        frequency: keys.take("frequency"),
        collection: keys.take("collection"),
        steps: keys.take("steps"),
    })
}

fn require(at: At) -> Result<Step> {
    at.keys(|keys| {
        Step::Require(Require {
            condition: keys.require("condition"),
            otherwise: keys.take("otherwise"),
            message: keys.take("message"),
        })
    })
}

fn aggregate(at: At) -> Result<Step> {
    at.keys(|keys| Aggregate { by: keys.take("by"), agg: keys.take("agg") }.into())
}

fn pivot(at: At) -> Result<Step> {
    at.keys(|keys| {
        Step::Pivot(Pivot {
            by: keys.take("by"),
            on: keys.require("on"),
            agg: keys.take("agg"),
            values: keys.take("values"),
            order: keys.take("order"),
            top: keys.take("top"),
            others: keys.take("others"),
            names: keys.take("names"),
            fill: keys.take("fill"),
            totals: keys.take("totals"),
            max_columns: keys.take("max_columns"),
        })
    })
}

fn unpivot(at: At) -> Result<Step> {
    at.keys(|keys| {
        Step::Unpivot(Unpivot {
            keep: keys.take("keep"),
            columns: keys.take("columns"),
            names_to: keys.take("names_to"),
            values_to: keys.take("values_to"),
            pattern: keys.take("pattern"),
            sets: keys.take::<Option<Entries<_>>>("sets").map_or_else(Vec::new, |sets| sets.0),
            position: keys.take("position"),
            drop_nulls: keys.take("drop_nulls"),
            cast: keys.take("cast"),
            order: keys.take("order"),
        })
    })
}

fn explode(at: At) -> Result<Step> {
    at.keys(|keys| {
        Step::Explode(Explode {
            column: keys.require("column"),
            as_: keys.take("as"),
            keep: keys.take("keep"),
            position: keys.take("position"),
            drop_empty: keys.take("drop_empty"),
            split: keys.take("split"),
            trim: keys.take("trim"),
        })
    })
}

fn spread(at: At) -> Result<Step> {
    at.keys(|keys| {
        Step::Spread(Spread {
            by: keys.take("by"),
            columns: keys.take("columns"),
            size: keys.take("size"),
            bare_first: keys.take("bare_first"),
            agg: keys.take("agg"),
            position: keys.take("position"),
            max_columns: keys.take("max_columns"),
        })
    })
}

impl Read for ReadOptions {
    fn read(at: At) -> Result<Self> {
        at.keys(|keys| Self {
            from: keys.take("from"),
            filename: keys.take("filename"),
            delimiter: keys.take("delimiter"),
            skip: keys.take("skip"),
            skip_units: keys.take("skip_units"),
            skip_footer: keys.take("skip_footer"),
            no_header: keys.take("no_header"),
            keep_blank_rows: keys.take("keep_blank_rows"),
            null: keys.take("null"),
            decimal: keys.take("decimal"),
            thousands: keys.take("thousands"),
            date_format: keys.take("date_format"),
            encoding: keys.take("encoding"),
            sheet: keys.take("sheet"),
            types: keys.take("type"),
            rejects: keys.take("rejects"),
        })
    }
}

impl Read for WriteOptions {
    fn read(at: At) -> Result<Self> {
        at.keys(|keys| Self {
            to: keys.take("to"),
            compression: keys.take("compression"),
            row_group_size: keys.take("row_group_size"),
            partition_by: keys.take("partition_by"),
        })
    }
}

impl Read for Step {
    fn read(at: At) -> Result<Self> {
        if at.node.plain() == Some("flatten") {
            return Ok(Self::Flatten(Vec::new()));
        }
        let shape = || at.error("a step is a map with one key, such as `filter: amount > 0`");
        let entries = at.entries().map_err(|_| shape())?;
        let (name, value) = entries.first().ok_or_else(shape)?;
        let (key, read) = choose("step", name, STEPS)?;
        if let Some((extra, _)) = entries.get(1) {
            return Err(Error::job(format!("the step '{key}' has a second key, '{extra}'"))
                .with_help("start each step with `-`, and indent its own keys under its name")
                .at(extra.location()));
        }
        read(At { node: value, key, ..at })
    }
}
