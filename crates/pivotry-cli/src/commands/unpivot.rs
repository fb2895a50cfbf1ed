//! `pivotry unpivot`.

use clap::Args;
use pivotry::{Order, Step, Text, Unpivot};

use super::StepFlags;
use crate::flags::{given, one_of, pair};

pub const EXAMPLE: &str = "  $ cat rain.csv
  town,jan,feb
  Leeds,80,62
  York,55,41

  $ pivotry unpivot rain.csv --keep town --names-to month --values-to mm
  town   month  mm
  ─────  ─────  ──
  Leeds  jan    80
  Leeds  feb    62
  York   jan    55
  York   feb    41";

#[derive(Args)]
pub struct Flags {
    /// The columns repeated on each row [default: all not in --columns]
    #[arg(long, value_name = "COLS")]
    keep: Vec<Text>,
    /// The columns that become rows: names, globs (wk*), ranges (jan:dec) or * except (id)
    #[arg(long, value_name = "COLS")]
    columns: Vec<Text>,
    /// The column for the names; year:integer also types it [default: variable]
    #[arg(long, value_name = "NAMES")]
    names_to: Vec<Text>,
    /// The column for the values [default: value]
    #[arg(long, value_name = "NAME")]
    values_to: Option<Text>,
    /// A regular expression over column names, whose groups fill --names-to, or are named themselves; the
    /// part called .value there names the value columns
    #[arg(long, value_name = "REGEX", allow_hyphen_values = true)]
    pattern: Option<Text>,
    /// One of several value columns, and the columns that feed it
    #[arg(long = "set", alias = "sets", value_name = "NAME=COLS", value_parser = pair)]
    sets: Vec<(String, String)>,
    /// Add a column that numbers each input row's outputs from 0
    #[arg(long, value_name = "NAME")]
    position: Option<Text>,
    /// Drop the rows whose values are all null
    #[arg(long)]
    drop_nulls: bool,
    /// Convert the values to this type
    #[arg(long, value_name = "TYPE")]
    cast: Option<Text>,
    /// Keep each input row's outputs together, or each column's
    #[arg(long, value_name = "ORDER", default_value = "rows", value_parser = one_of(Order::WORDS.to_vec()))]
    order: Order,
}

impl StepFlags for Flags {
    fn into_step(self) -> Option<Step> {
        Some(Step::Unpivot(Unpivot {
            keep: given(self.keep),
            columns: given(self.columns),
            names_to: self.names_to,
            values_to: self.values_to,
            pattern: self.pattern,
            sets: self
                .sets
                .into_iter()
                .map(|(name, list)| (name.into(), vec![list.into()]))
                .collect(),
            position: self.position,
            drop_nulls: self.drop_nulls,
            cast: self.cast,
            order: self.order,
        }))
    }
}
