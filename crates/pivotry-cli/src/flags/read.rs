//! The flags for the keys under `read:`.

use std::path::PathBuf;

use clap::Args;
use pivotry::{Format, ReadOptions, Text};

use super::{one_of, replace, words};

/// The formats that can be both read and written.
pub(super) const FORMATS: [(&str, Format); 7] = [
    ("parquet", Format::Parquet),
    ("csv", Format::Csv),
    ("tsv", Format::Tsv),
    ("jsonl", Format::Jsonl),
    ("json", Format::Json),
    ("arrow", Format::Arrow),
    ("xlsx", Format::Xlsx),
];

#[derive(Args)]
#[command(next_help_heading = "Reading (what is not given is recognised)")]
pub struct ReadFlags {
    /// The format of the inputs
    #[arg(long, value_name = "FORMAT", value_parser = one_of(FORMATS))]
    from: Option<Format>,
    /// Add a column with each row's source file
    #[arg(long, value_name = "COL")]
    filename: Option<String>,
    /// The character between fields
    #[arg(long, value_name = "CHAR")]
    delimiter: Option<String>,
    /// Lines to skip above the header
    #[arg(long, value_name = "N")]
    skip: Option<usize>,
    /// Leave out the row below the header, which holds units
    #[arg(long)]
    skip_units: bool,
    /// Rows to leave out at the end; with 0, a row of totals is data
    #[arg(long, value_name = "N")]
    skip_footer: Option<usize>,
    /// The first row holds data, not names
    #[arg(long)]
    no_header: bool,
    /// Keep blank rows, as rows of nulls
    #[arg(long)]
    keep_blank_rows: bool,
    /// Words that mean null in every column
    #[arg(long, value_name = "WORDS", allow_hyphen_values = true)]
    null: Vec<Text>,
    /// The character before a number's fraction
    #[arg(long, value_name = "CHAR")]
    decimal: Option<char>,
    /// The character between a number's groups of digits
    #[arg(long, value_name = "CHAR")]
    thousands: Option<char>,
    /// How dates are spelt, such as %d/%m/%Y
    #[arg(long, value_name = "FORMAT")]
    date_format: Option<String>,
    /// The text encoding, such as windows-1252 [default: UTF-8]
    #[arg(long, value_name = "NAME")]
    encoding: Option<String>,
    /// The sheet of a workbook, by name or by number from 1
    #[arg(long, value_name = "SHEET")]
    sheet: Option<String>,
    /// The types of columns, such as zip=text
    #[arg(long = "type", value_name = "COL=TYPE", value_parser = types)]
    types: Vec<Types>,
    /// Set malformed rows aside in this file, in place of failing
    #[arg(long, value_name = "FILE")]
    rejects: Option<PathBuf>,
}

/// Columns and their types, from one argument.
#[derive(Clone)]
struct Types(Vec<(String, String)>);

impl ReadFlags {
    pub fn apply(&self, read: &mut ReadOptions) {
        replace(&mut read.from, &self.from);
        replace(&mut read.filename, &self.filename);
        replace(&mut read.delimiter, &self.delimiter);
        replace(&mut read.skip, &self.skip);
        read.skip_units |= self.skip_units;
        replace(&mut read.skip_footer, &self.skip_footer);
        read.no_header |= self.no_header;
        read.keep_blank_rows |= self.keep_blank_rows;
        read.null.extend(words(&self.null));
        replace(&mut read.decimal, &self.decimal);
        replace(&mut read.thousands, &self.thousands);
        replace(&mut read.date_format, &self.date_format);
        replace(&mut read.encoding, &self.encoding);
        replace(&mut read.sheet, &self.sheet);
        read.types.extend(self.types.iter().flat_map(|types| types.0.clone()));
        replace(&mut read.rejects, &self.rejects);
    }
}

/// Parses `COL=TYPE,…`. If a piece has no `=`, the commas belong to one column's name.
fn types(argument: &str) -> Result<Types, &'static str> {
    let entry = |item: &str| {
        let (column, data_type) = item.rsplit_once('=')?;
        let column = Text::from(column).trimmed();
        Some((column.unquoted().unwrap_or(column).to_string(), data_type.to_owned()))
    };
    let entries: Option<Vec<_>> =
        Text::from(argument).items().iter().map(|item| entry(item)).collect();
    entries.or_else(|| Some(vec![entry(argument)?])).map(Types).ok_or("an `=` is missing")
}
