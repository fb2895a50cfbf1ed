//! What a source needs to know of the run that reads it.

use std::path::PathBuf;

use pivotry_base::Cancel;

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
}

impl Context {
    /// The folder for temporary files.
    pub fn temp_dir(&self) -> PathBuf {
        self.temp_dir.clone().unwrap_or_else(std::env::temp_dir)
    }
}
