//! An error of binding, on its way to a place in the query.

use datafusion::error::DataFusionError;
use pivotry_base::Error;
use pivotry_plan::job::Text;

use crate::error::ours;
use crate::language::tree::Span;

pub(super) type Result<T> = std::result::Result<T, Fault>;

pub(crate) struct Fault {
    error: Error,
    span: Option<Span>,
}

impl Fault {
    pub(crate) fn placed(self, query: &Text) -> Error {
        self.error.at(self.span.map(|span| query.locate(span)))
    }
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        Self { error, span: None }
    }
}

impl From<DataFusionError> for Fault {
    fn from(error: DataFusionError) -> Self {
        ours(error).into()
    }
}

/// Fails at a place.
pub(super) fn refuse<T>(span: &Span, error: Error) -> Result<T> {
    Err(error).at(span)
}

pub(super) trait At<T> {
    /// Gives a failure this place, unless it has a more exact one.
    fn at(self, span: &Span) -> Result<T>;
}

impl<T, E: Into<Fault>> At<T> for std::result::Result<T, E> {
    fn at(self, span: &Span) -> Result<T> {
        self.map_err(Into::into).map_err(|mut fault| {
            fault.span.get_or_insert_with(|| span.clone());
            fault
        })
    }
}
