//! Errors on their way into and out of DataFusion.

use datafusion::error::DataFusionError;
use pivotry_base::{Error, ErrorKind};

/// Our error as one that travels through DataFusion.
pub(crate) fn carried(error: Error) -> DataFusionError {
    DataFusionError::External(Box::new(error))
}

/// DataFusion's error as ours, or the one of ours that it carries.
pub(crate) fn ours(error: DataFusionError) -> Error {
    let causes = std::iter::successors(Some(&error as &dyn std::error::Error), |at| at.source());
    if let Some(own) = causes.filter_map(|cause| cause.downcast_ref::<Error>()).next() {
        return own.clone();
    }
    match error.find_root() {
        DataFusionError::ResourcesExhausted(_) => {
            Error::new(ErrorKind::Memory, "a join or a window does not fit within the memory limit")
                .with_help("raise --memory-limit, or filter or group the rows first")
        }
        root => Error::data(root.message()),
    }
}
