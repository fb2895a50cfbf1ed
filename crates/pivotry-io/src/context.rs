//! What a source needs to know of the run that reads it.

use std::path::PathBuf;

use pivotry_base::Cancel;

use crate::Downloads;

/// The bounds on the memory for bytes on their way from or to a network.
const TRANSFER_BYTES: (usize, usize) = (16 << 20, 512 << 20);

/// What a source needs to know of the run that reads it, beside the user's options for reading.
#[derive(Clone, Debug, Default)]
pub struct Context {
    /// Stops long work.
    pub cancel: Cancel,
    /// Where pipes and decompressed text are kept; by default, the system's folder.
    pub temp_dir: Option<PathBuf>,
    /// The job's zone, for times without an offset in a column where others have one.
    pub timezone: Option<String>,
    /// The job aggregates or pivots, and so would count a closing row of totals twice.
    pub combines_rows: bool,
    /// The memory that the whole run may use, if that is bounded.
    pub memory_limit: Option<usize>,
    /// What has been fetched of objects.
    pub downloads: Downloads,
}

impl Context {
    /// The folder for temporary files.
    pub fn temp_dir(&self) -> PathBuf {
        self.temp_dir.clone().unwrap_or_else(std::env::temp_dir)
    }

    /// The memory for bytes on their way from or to a network.
    pub(crate) fn transfer_bytes(&self) -> usize {
        (self.memory_limit.unwrap_or(usize::MAX) / 10).clamp(TRANSFER_BYTES.0, TRANSFER_BYTES.1)
    }
}
