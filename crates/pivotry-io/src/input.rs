//! Opening inputs as one source.

use std::path::PathBuf;
use std::sync::Arc;

use pivotry_base::{Cancel, Error, ReadOptions, Result};

use crate::Source;

/// Something to read.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Input {
    /// A file, a glob or a folder.
    Path(PathBuf),
    /// Standard input.
    Stdin,
}

/// Opens inputs as one table, with their columns united by name. It uses the current `rayon` pool.
pub fn open(
    _inputs: &[Input],
    _options: &ReadOptions,
    _cancel: &Cancel,
) -> Result<Arc<dyn Source>> {
    Err(Error::job("no input format is built in"))
}
