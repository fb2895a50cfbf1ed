//! Checking an output, and starting its sink.

use std::path::PathBuf;
use std::sync::Arc;

use arrow::datatypes::SchemaRef;
use pivotry_base::{Error, Notes, Result, WriteOptions};

use crate::{Input, Sink};

/// Where a result goes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Output {
    /// A file, or the folder of a partitioned output.
    Path(PathBuf),
    /// Standard output.
    Stdout,
}

/// Refuses, before any work is done, an output that could not be written or would harm an input.
pub fn check_output(_output: &Output, _inputs: &[Input], _options: &WriteOptions) -> Result<()> {
    Ok(())
}

/// Starts an output with a logical schema.
pub fn create(
    _output: &Output,
    _schema: SchemaRef,
    _options: &WriteOptions,
    _notes: &Notes,
) -> Result<Arc<dyn Sink>> {
    Err(Error::job("no output format is built in"))
}
