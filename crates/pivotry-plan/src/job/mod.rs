//! Jobs: what to read, the steps to take, and what to write.
//!
//! Every front end builds a [`Job`]. A job file is read in two passes: `yaml` makes a tree that
//! remembers where each value stood, and `read` takes the job's keys from that tree. The job of another
//! product goes to its dialect instead, and `write` prints a job.

mod browse;
mod collection;
mod ingest;
mod keys;
mod params;
mod read;
mod schema;
mod sql;
mod steps;
mod tables;
mod text;
mod time;
mod values;
pub(crate) mod write;
mod yaml;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use pivotry_base::{Error, ErrorKind, ReadOptions, Result, WriteOptions};
use schemars::JsonSchema;
use serde::Serialize;

use crate::dialects;
pub use crate::dialects::{Foreign, Target};
pub use collection::Collection;
pub use ingest::Ingest;
pub(crate) use keys::{At, Entries, Keys, Read};
pub use sql::Sql;
pub use steps::{
    Aggregate, Explode, Order, Others, Otherwise, Pivot, Require, Spread, Step, Totals, Unpivot,
};
pub use tables::Tables;
pub use text::Text;
pub use time::Hold;
pub use values::PivotValue;

/// A Pivotry job: inputs, the steps that reshape them, and an output.
#[derive(Clone, Debug, Default, PartialEq, Serialize, JsonSchema)]
#[schemars(deny_unknown_fields)]
pub struct Job {
    /// Files, globs or folders, or `-` for standard input.
    pub input: Vec<PathBuf>,
    /// The file to write; by default, standard output.
    pub output: Option<PathBuf>,
    /// The input and the output by name, within one folder.
    pub tables: Tables,
    /// How the inputs are read.
    pub read: ReadOptions,
    /// How the output is written.
    pub write: WriteOptions,
    /// The zone of times that carry none; by default UTC.
    pub timezone: Option<String>,
    /// Read only what is new at each run, and merge it with a state that is kept beside the output.
    pub incremental: bool,
    /// In an incremental job, go on counting the rows of an input file after it has been deleted.
    pub keep_deleted: bool,
    /// Keep input rows out of the result until they are old enough.
    pub hold: Option<Hold>,
    /// How often `--watch` runs the job, such as `30s` or `5m`; by default every minute.
    #[schemars(with = "Option<String>")]
    #[serde(serialize_with = "time::spell_if_set")]
    pub frequency: Option<Duration>,
    /// Share the output with other jobs, or add to it run by run.
    pub collection: Option<Collection>,
    /// The steps, in order.
    pub steps: Vec<Step>,
}

impl Job {
    /// The job in a YAML or JSON file, native or of another product. Its relative paths start at the file's folder.
    pub fn from_file(path: impl AsRef<Path>, params: &BTreeMap<String, String>) -> Result<Self> {
        let path = path.as_ref();
        let name = path.display().to_string();
        let content = std::fs::read(path).map_err(|error| {
            Error::new(ErrorKind::Io, format!("cannot read the job {name}: {error}"))
        })?;
        dialects::check_readable(&name, &content)?;
        let text = String::from_utf8(content).map_err(|_| {
            Error::job(format!("{name} is not a job file"))
                .with_help("a job file is YAML or JSON, saved as UTF-8")
        })?;
        let mut job = Self::parse(&text, Some(&name), params)?;
        let folder = path.parent().unwrap_or(Path::new(""));
        job.tables.job_file = Some(path.to_owned());
        let others = [&mut job.output, &mut job.read.rejects, &mut job.tables.data];
        let from_folder = |path: &Path| {
            let is_local = path != Path::new("-") && !path.to_string_lossy().contains("://");
            if is_local { folder.join(path) } else { path.to_owned() }
        };
        for path in job.input.iter_mut().chain(others.into_iter().flatten()) {
            *path = from_folder(path);
        }
        let rollup = job.collection.iter_mut().flat_map(|collection| &mut collection.rollup);
        for step in job.steps.iter_mut().chain(rollup) {
            if let Step::Sql(sql) = step {
                sql.change_paths(from_folder);
            }
        }
        Ok(job)
    }

    /// The job in a YAML or JSON text, with each `${name}` in its values taken from `params`.
    ///
    /// The job of another product is recognised by its shape, and gets [foreign](Step::Foreign) steps.
    pub fn parse(
        text: &str,
        file_name: Option<&str>,
        params: &BTreeMap<String, String>,
    ) -> Result<Self> {
        let text = text.strip_prefix('\u{feff}').unwrap_or(text).into();
        Self::read(yaml::Document { file: file_name, text, params, fills_params: true })
    }

    /// The job in a text that a program made of its own values, in which `${name}` is just that.
    pub fn parse_verbatim(text: &str) -> Result<Self> {
        let params = &BTreeMap::new();
        Self::read(yaml::Document { file: None, text: text.into(), params, fills_params: false })
    }

    fn read(native: yaml::Document) -> Result<Self> {
        let foreign =
            yaml::Document { text: Arc::clone(&native.text), fills_params: false, ..native };
        let node = native.parse()?;
        let [native, foreign] =
            [&native, &foreign].map(|document| At { document, node: &node, key: "a job" });
        dialects::read(foreign).unwrap_or_else(|| {
            read::job(native).map_err(|error| dialects::near_miss(foreign).unwrap_or(error))
        })
    }

    /// What it writes: its `output`, or else the file of its output table.
    pub fn output_path(&self) -> Option<PathBuf> {
        let table = |name| self.tables.folder().join(format!("{name}.parquet"));
        self.output.clone().or_else(|| self.tables.output.as_ref().map(table))
    }

    /// Refuses a target that the job of another product cannot have. Gives what to report about it.
    pub fn check_target(&self, target: Target) -> Result<Vec<String>> {
        let checked = self.steps.iter().filter_map(|step| match step {
            Step::Foreign(foreign) => foreign.check_target(target).transpose(),
            _ => None,
        });
        checked.collect()
    }

    /// A JSON Schema for job files, with which editors complete and check them.
    pub fn json_schema() -> serde_json::Value {
        schema::of_job_files()
    }
}
