//! `pivotry explode`.

use clap::Args;
use pivotry::{Explode, Step, Text};

use super::StepFlags;

pub const EXAMPLE: &str = r#"  $ cat posts.jsonl
  {"id": 1, "tags": ["rust", "arrow"]}
  {"id": 2, "tags": []}

  $ pivotry explode posts.jsonl --column tags --as tag
  id  tag
  ──  ─────
   1  rust
   1  arrow
   2"#;

#[derive(Args)]
pub struct Flags {
    /// The lists or maps; several are exploded side by side
    #[arg(long, value_name = "COLS", required = true)]
    column: Vec<Text>,
    /// The names of the items [default: those of the lists]
    #[arg(long = "as", value_name = "NAMES")]
    as_: Vec<Text>,
    /// Keep the list, and add the item as a last column
    #[arg(long)]
    keep: bool,
    /// Add a column with each item's position, from 0
    #[arg(long, value_name = "NAME")]
    position: Option<Text>,
    /// Drop the rows whose list is null or empty
    #[arg(long)]
    drop_empty: bool,
    /// Explode text, at this separator
    #[arg(long, value_name = "SEP", allow_hyphen_values = true)]
    split: Option<String>,
    /// Strip the spaces around the pieces of a split text
    #[arg(long)]
    trim: bool,
}

impl StepFlags for Flags {
    fn into_step(self) -> Option<Step> {
        let Self { column, as_, keep, position, drop_empty, split, trim } = self;
        Some(Explode { column, as_, keep, position, drop_empty, split, trim }.into())
    }
}
