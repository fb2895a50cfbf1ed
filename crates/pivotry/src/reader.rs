//! The result of a run as an Arrow stream.

use arrow::array::{RecordBatch, RecordBatchReader};
use arrow::datatypes::SchemaRef;
use arrow::error::ArrowError;
use pivotry_exec::Rows;

use crate::Report;

/// The result of a [`Run`](crate::Run), computed a little ahead of what has been pulled. Dropping it
/// stops the run.
///
/// Its errors are Arrow's, as the trait demands; `Error::from` gives back Pivotry's own.
pub struct Reader(pub(crate) Rows);

impl Reader {
    /// What the run has done, which is complete once the last batch has been pulled.
    pub fn report(&self) -> Report {
        self.0.report()
    }
}

impl Iterator for Reader {
    type Item = Result<RecordBatch, ArrowError>;

    fn next(&mut self) -> Option<Self::Item> {
        Some(self.0.next()?.map_err(Into::into))
    }
}

impl RecordBatchReader for Reader {
    fn schema(&self) -> SchemaRef {
        self.0.schema()
    }
}

impl std::fmt::Debug for Reader {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Reader").field("schema", &self.0.schema()).finish_non_exhaustive()
    }
}
