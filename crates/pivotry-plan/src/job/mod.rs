//! Jobs: what to read, the steps to take, and what to write.
//!
//! Every front end builds a [`Job`]. A job file is read in two passes: `yaml` makes a tree that
//! remembers where each value stood, and `read` takes the job's keys from that tree.

mod keys;
mod params;
mod read;
mod schema;
mod steps;
mod text;
mod time;
mod values;
mod yaml;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use pivotry_base::{Error, ErrorKind, ReadOptions, Result, WriteOptions};
use schemars::JsonSchema;

pub use steps::{
    Aggregate, Explode, Order, Others, Otherwise, Pivot, Require, Spread, Step, Totals, Unpivot,
};
pub use text::Text;
pub use time::Hold;
pub use values::PivotValue;

/// A Pivotry job: inputs, the steps that reshape them, and an output.
#[derive(Clone, Debug, Default, PartialEq, JsonSchema)]
#[schemars(deny_unknown_fields)]
pub struct Job {
    /// Files, globs or folders, or `-` for standard input.
    pub input: Vec<PathBuf>,
    /// The file to write; by default, standard output.
    pub output: Option<PathBuf>,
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
    pub frequency: Option<Duration>,
    /// The steps, in order.
    pub steps: Vec<Step>,
}

impl Job {
    /// The job in a YAML or JSON file. Its relative paths start at the file's folder.
    pub fn from_file(path: impl AsRef<Path>, params: &BTreeMap<String, String>) -> Result<Self> {
        let path = path.as_ref();
        let name = path.display().to_string();
        let text = std::fs::read_to_string(path).map_err(|error| match error.kind() {
            std::io::ErrorKind::InvalidData => Error::job(format!("{name} is not a job file"))
                .with_help("a job file is YAML or JSON, saved as UTF-8"),
            _ => Error::new(ErrorKind::Io, format!("cannot read the job {name}: {error}")),
        })?;
        let mut job = Self::parse(&text, Some(&name), params)?;
        let folder = path.parent().unwrap_or(Path::new(""));
        for path in job.input.iter_mut().chain(&mut job.output).chain(&mut job.read.rejects) {
            if path != Path::new("-") && !path.to_string_lossy().contains("://") {
                *path = folder.join(&path);
            }
        }
        Ok(job)
    }

    /// The job in a YAML or JSON text, with each `${name}` in its values taken from `params`.
    pub fn parse(
        text: &str,
        file_name: Option<&str>,
        params: &BTreeMap<String, String>,
    ) -> Result<Self> {
        let text = text.strip_prefix('\u{feff}').unwrap_or(text);
        let document = yaml::Document { file: file_name, text: text.into(), params };
        read::job(&document, &document.parse()?)
    }

    /// A JSON Schema for job files, with which editors complete and check them.
    pub fn json_schema() -> serde_json::Value {
        schema::of_job_files()
    }
}
