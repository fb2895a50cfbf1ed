//! Pivotry's errors as Python's exceptions.

use pivotry::{Error, Location};
use pyo3::prelude::*;

/// The exception that `pivotry._errors` makes of an error.
pub fn raise(error: impl Into<Error>) -> PyErr {
    let error = error.into();
    let line = |place: &Location| Some(format!("{}:{}", place.file.as_ref()?, place.line()));
    let at_fault = |place: &Location| place.text.get(place.span.clone()).map(str::to_owned);
    let (line, at_fault) = (error.location().and_then(line), error.location().and_then(at_fault));
    let parts = (format!("{:?}", error.kind()), error.message(), error.help(), line, at_fault);
    Python::attach(|py| {
        let made =
            py.import("pivotry._errors").and_then(|errors| errors.call_method1("error", parts));
        made.map_or_else(|failure| failure, PyErr::from_value)
    })
}
