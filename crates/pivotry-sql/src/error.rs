//! Errors on their way into and out of DataFusion.

use std::sync::LazyLock;

use arrow::error::ArrowError;
use datafusion::error::DataFusionError;
use pivotry_base::{Error, ErrorKind};
use regex::Regex;

/// The message for a subquery that must give one value.
pub(crate) const SEVERAL_ROWS: &str = "a subquery that stands for one value gave several rows";
/// What DataFusion says of a subquery that it cannot turn into a join.
const STUCK_SUBQUERY: [&str; 5] =
    ["Physical plan does not support", "Correlated", "correlated", "Subquery", "__scalar_sq"];

/// Our error as one that travels through DataFusion.
pub(crate) fn carried(error: Error) -> DataFusionError {
    DataFusionError::External(Box::new(error))
}

/// DataFusion's error as ours, or the one of ours that it carries.
pub(crate) fn ours(error: DataFusionError) -> Error {
    let causes = std::iter::successors(Some(&error as &dyn std::error::Error), |at| at.source());
    let own = causes.filter_map(|cause| cause.downcast_ref::<Error>()).next();
    own.cloned().unwrap_or_else(|| reworded(error.find_root()))
}

fn reworded(error: &DataFusionError) -> Error {
    let message = without_numbers(&error.message());
    match error {
        DataFusionError::ResourcesExhausted(_) => {
            Error::new(ErrorKind::Memory, "a join or a window does not fit within the memory limit")
                .with_help("raise --memory-limit, or filter or group the rows first")
        }
        DataFusionError::Plan(_) | DataFusionError::NotImplemented(_) | DataFusionError::SchemaError(..) if STUCK_SUBQUERY.iter().any(|words| message.contains(words)) =>
        {
            Error::job("a subquery stands in a place, or uses the outer query's columns in a way, that is not supported")
                .with_help("write a join; or compare outer columns only in its own WHERE, with = if it aggregates")
        }
        _ if message.starts_with("Scalar subquery returned more than one row") => {
            Error::data(SEVERAL_ROWS)
        }
        DataFusionError::ArrowError(cause, _)
            if matches!(**cause, ArrowError::ArithmeticOverflow(_)) =>
        {
            Error::new(ErrorKind::Overflow, message)
        }
        DataFusionError::Plan(_) | DataFusionError::SchemaError(..) => Error::schema(message),
        DataFusionError::NotImplemented(_) => Error::job(message).context("this is not supported"),
        DataFusionError::Internal(cause) => Error::internal(cause),
        _ => Error::data(message),
    }
}

/// A text about a plan, without the numbers that keep its names apart, as in `total#3`.
pub(crate) fn without_numbers(text: &str) -> String {
    static NUMBER: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"#\d+\b").expect("it is valid"));
    NUMBER.replace_all(text, "").into_owned()
}
