//! `pivotry spread`.

use clap::Args;
use pivotry::{Spread, Step, Text};

use super::StepFlags;
use crate::flags::given;

pub const EXAMPLE: &str = "  $ cat payments.csv
  loan,amount
  A,100
  B,40
  A,90

  $ pivotry spread payments.csv --by loan --columns amount
  loan  amount_1  amount_2
  ────  ────────  ────────
  A          100        90
  B           40";

#[derive(Args)]
pub struct Flags {
    /// The columns or expressions that make a group
    #[arg(long, value_name = "EXPRS")]
    by: Vec<Text>,
    /// The columns to put side by side [default: all others]
    #[arg(long, value_name = "COLS")]
    columns: Vec<Text>,
    /// The input rows in each output row [default: the largest group's]
    #[arg(long, value_name = "N")]
    size: Option<usize>,
    /// Name the columns amount, amount_1, ... in place of amount_1, amount_2, ...
    #[arg(long)]
    bare_first: bool,
    /// Aggregates over the input rows of each output row
    #[arg(long, value_name = "AGGS")]
    agg: Vec<Text>,
    /// Add a column that numbers each group's output rows from 0
    #[arg(long, value_name = "NAME")]
    position: Option<Text>,
    /// Fail early past this many columns [default: 20000]
    #[arg(long, value_name = "N")]
    max_columns: Option<usize>,
}

impl StepFlags for Flags {
    fn into_step(self) -> Option<Step> {
        let Self { by, columns, size, bare_first, agg, position, max_columns } = self;
        let columns = given(columns);
        Some(Spread { by, columns, size, bare_first, agg, position, max_columns }.into())
    }
}
