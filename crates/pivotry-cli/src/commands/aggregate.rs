//! `pivotry aggregate`.

use clap::Args;
use pivotry::{Aggregate, Step, Text};

use super::StepFlags;

pub const EXAMPLE: &str = "  $ cat sales.csv
  store,amount
  Leeds,10
  York,7
  Leeds,20

  $ pivotry aggregate sales.csv --by store --agg 'count(*),sum(amount) as total'
  store  count  total
  ─────  ─────  ─────
  Leeds      2     30
  York       1      7";

#[derive(Args)]
pub struct Flags {
    /// The columns or expressions that make a group [default: all rows are one]
    #[arg(long, value_name = "EXPRS")]
    by: Vec<Text>,
    /// What to compute for each group: fn(expr) [filter (where expr)] [as name]
    #[arg(long, value_name = "AGGS")]
    agg: Vec<Text>,
}

impl StepFlags for Flags {
    fn into_step(self) -> Option<Step> {
        Some(Aggregate { by: self.by, agg: self.agg }.into())
    }
}
