//! `pivotry pivot`.

use clap::Args;
use pivotry::{Others, Pivot, PivotValue, Step, Text, Totals};

use super::StepFlags;
use crate::flags::{given, one_of};

pub const EXAMPLE: &str = "  $ cat sales.csv
  store,year,amount
  Leeds,2024,10
  Leeds,2025,20
  Leeds,2025,5
  York,2025,7

  $ pivotry pivot sales.csv --by store --on year --agg 'sum(amount)'
  store  2024  2025
  ─────  ────  ────
  Leeds    10    25
  York            7";

#[derive(Args)]
pub struct Flags {
    /// The row keys; '' for none [default: every column that no other flag uses]
    #[arg(long, value_name = "EXPRS")]
    by: Vec<Text>,
    /// The columns or expressions whose values become columns
    #[arg(long, value_name = "EXPRS", required = true)]
    on: Vec<Text>,
    /// What goes in each cell; a bare column is its only value [default: count(*)]
    #[arg(long, value_name = "AGGS")]
    agg: Vec<Text>,
    /// The --on values that get a column, in this order [default: all, sorted]
    #[arg(long, value_name = "VALUES", allow_hyphen_values = true)]
    values: Vec<String>,
    /// Order the columns as in the `input`, or by a key such as month(day) or -sum(amount)
    #[arg(long, value_name = "KEYS", allow_hyphen_values = true)]
    order: Vec<Text>,
    /// Show only the first columns by --order, or else those with the most of the first --agg
    #[arg(long, value_name = "N")]
    top: Option<usize>,
    /// What to do with rows outside --values
    #[arg(long, value_name = "ACTION", default_value = "ignore", value_parser = one_of(Others::WORDS.to_vec()))]
    others: Others,
    /// A template for column names, from {value}, {agg}, {column} and {position}
    #[arg(long, value_name = "TEMPLATE")]
    names: Option<Text>,
    /// The value of cells that no row reached [default: null, or 0 for counts]
    #[arg(long, value_name = "VALUE", allow_hyphen_values = true)]
    fill: Option<Text>,
    /// Add totals
    #[arg(long, value_name = "WHERE", value_parser = one_of(Totals::WORDS.to_vec()))]
    totals: Option<Totals>,
    /// Fail early past this many columns [default: 20000]
    #[arg(long, value_name = "N")]
    max_columns: Option<usize>,
}

impl StepFlags for Flags {
    fn into_step(self) -> Option<Step> {
        let Self { by, on, agg, values, order, top, others, names, fill, totals, max_columns } =
            self;
        let parts = on.iter().map(|list| list.items().len()).sum();
        let values = given(values).map(|lists| {
            lists.iter().flat_map(|list| PivotValue::parse_list(list, parts)).collect()
        });
        let (by, order) = (given(by), given(order));
        Some(
            Pivot { by, on, agg, values, order, top, others, names, fill, totals, max_columns }
                .into(),
        )
    }
}
