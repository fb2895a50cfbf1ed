//! `pivotry convert`: a job with no step of its own.

use clap::Args;
use pivotry::Step;

use super::StepFlags;

pub const EXAMPLE: &str = r#"  $ cat agents.csv
  code,missions
  007,25
  009,

  $ pivotry convert agents.csv --to jsonl
  {"code":"007","missions":25}
  {"code":"009","missions":null}"#;

#[derive(Args)]
pub struct Flags {}

impl StepFlags for Flags {
    fn into_step(self) -> Option<Step> {
        None
    }
}
