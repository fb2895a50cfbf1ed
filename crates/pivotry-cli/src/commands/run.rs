//! `pivotry run`, and the flags that name a job file.

use std::path::PathBuf;

use clap::Args;
use pivotry::Job;

use crate::Result;
use crate::flags::{Shared, pair};

pub const EXAMPLE: &str = "  $ cat sales.csv
  store,year,amount
  Leeds,2024,10
  Leeds,2025,20
  York,2025,7

  $ cat job.yaml
  input: sales.csv
  steps:
    - filter: year = ${year}
    - pivot: {by: year, on: store, agg: sum(amount)}

  $ pivotry run job.yaml --param year=2025
  year  Leeds  York
  ────  ─────  ────
  2025     20     7";

#[derive(Args)]
pub struct Flags {
    #[command(flatten)]
    file: JobFile,
    #[command(flatten)]
    pub shared: Shared,
}

#[derive(Args)]
pub struct JobFile {
    /// The job file, in YAML or JSON: native, or of Elasticsearch, Fusion, XMPro, StreamSets or DataStage
    #[arg(value_name = "JOB")]
    path: PathBuf,
    /// Read this in place of the job's own input
    #[arg(short, long, value_name = "INPUT")]
    input: Vec<PathBuf>,
    /// The folder in which the job's indices and tables lie [default: the current one]
    #[arg(long, value_name = "DIR")]
    data: Option<PathBuf>,
    /// The value of ${KEY} in the job
    #[arg(long, value_name = "KEY=VALUE", value_parser = pair)]
    param: Vec<(String, String)>,
}

impl Flags {
    pub fn job(&self) -> Result<Job> {
        self.file.job()
    }
}

impl JobFile {
    pub fn job(&self) -> Result<Job> {
        let mut job = Job::from_file(&self.path, &self.param.iter().cloned().collect())?;
        if !self.input.is_empty() {
            job.input.clone_from(&self.input);
        }
        job.tables.data = self.data.clone().or(job.tables.data);
        Ok(job)
    }
}
