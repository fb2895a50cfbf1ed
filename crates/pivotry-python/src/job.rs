//! Jobs, which reach this module as JSON, so that the job reader alone knows and checks their keys.

use std::collections::BTreeMap;
use std::path::PathBuf;

use pivotry::{Error, Result};
use pyo3::prelude::*;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::error::raise;

/// A job of any dialect.
#[pyclass(frozen, module = "pivotry._native")]
pub struct Job(pub pivotry::Job);

#[pymethods]
impl Job {
    /// Without `params`, a `${name}` in the text is no parameter.
    #[new]
    #[pyo3(signature = (text, params=None))]
    fn new(text: &str, params: Option<BTreeMap<String, String>>) -> PyResult<Self> {
        let job = match params {
            Some(params) => pivotry::Job::parse(text, None, &params),
            None => pivotry::Job::parse_verbatim(text),
        };
        job.map(Self).map_err(raise)
    }

    #[staticmethod]
    fn from_file(path: PathBuf, params: BTreeMap<String, String>) -> PyResult<Self> {
        pivotry::Job::from_file(path, &params).map(Self).map_err(raise)
    }

    /// The job with the keys that `options` sets in place of its own, and the steps of `options` first.
    fn changed(
        &self,
        options: &Self,
        input: Option<Vec<PathBuf>>,
        output: Option<PathBuf>,
    ) -> PyResult<Self> {
        let (own, options) = (self.0.clone(), options.0.clone());
        let data = options.tables.data.or(own.tables.data);
        Ok(Self(pivotry::Job {
            input: input.unwrap_or(own.input),
            output: output.or(own.output),
            tables: pivotry::Tables { data, ..own.tables },
            read: overlaid(own.read, &options.read).map_err(raise)?,
            write: overlaid(own.write, &options.write).map_err(raise)?,
            timezone: options.timezone.or(own.timezone),
            steps: [options.steps, own.steps].concat(),
            ..own
        }))
    }

    /// The job with the steps of another after its own.
    fn followed_by(&self, last: &Self) -> Self {
        let mut job = self.0.clone();
        job.steps.extend_from_slice(&last.0.steps);
        Self(job)
    }

    #[getter]
    fn has_output(&self) -> bool {
        self.0.output_path().is_some()
    }
}

/// Options with each key that `changes` has at another value than its default. Lists and maps that both
/// have are not joined.
fn overlaid<T>(own: T, changes: &T) -> Result<T>
where
    T: Default + PartialEq + Serialize + DeserializeOwned,
{
    if *changes == T::default() {
        return Ok(own);
    }
    let overlay = || {
        let [own, changes, defaults] = [&own, changes, &T::default()].map(serde_json::to_value);
        let (mut own, changes, defaults) = (own?, changes?, defaults?);
        let changed = changes.as_object().into_iter().flatten();
        for (key, value) in changed.filter(|(key, value)| defaults[key] != **value) {
            own[key] = Value::clone(value);
        }
        serde_json::from_value(own)
    };
    overlay().map_err(|error| Error::job(error.to_string()))
}
