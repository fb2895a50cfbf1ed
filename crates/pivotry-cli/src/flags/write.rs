//! The flags for `output` and the keys under `write:`.

use std::path::PathBuf;

use clap::Args;
use pivotry::{Format, Job, Text};

use super::read::FORMATS;
use super::{one_of, replace, words};

/// What `--to` names.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Target {
    File(Format),
    /// Aligned columns, as on a terminal but never cut.
    Table,
}

#[derive(Args)]
#[command(next_help_heading = "Writing")]
pub struct WriteFlags {
    /// The file to write [default: a table on a terminal, CSV into a pipe]
    #[arg(short, long, value_name = "PATH")]
    output: Option<PathBuf>,
    /// The format of the output, if its extension does not say
    #[arg(long, value_name = "FORMAT", value_parser = one_of(targets()))]
    pub to: Option<Target>,
    /// The Parquet codec, such as zstd:3 [default: snappy]
    #[arg(long, value_name = "CODEC[:LEVEL]")]
    compression: Option<String>,
    /// Rows in each Parquet row group
    #[arg(long, value_name = "N")]
    row_group_size: Option<usize>,
    /// Write a folder of key=value subfolders
    #[arg(long, value_name = "COLS")]
    partition_by: Vec<Text>,
}

impl WriteFlags {
    pub fn apply(&self, Job { output, write, .. }: &mut Job) {
        replace(output, &self.output);
        if let Some(Target::File(format)) = self.to {
            write.to = Some(format);
        }
        replace(&mut write.compression, &self.compression);
        replace(&mut write.row_group_size, &self.row_group_size);
        if !self.partition_by.is_empty() {
            write.partition_by = words(&self.partition_by);
        }
    }
}

fn targets() -> impl Iterator<Item = (&'static str, Target)> {
    let files = FORMATS.into_iter().chain([("html", Format::Html)]);
    files.map(|(word, format)| (word, Target::File(format))).chain([("table", Target::Table)])
}
