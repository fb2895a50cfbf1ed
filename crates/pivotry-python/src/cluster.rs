//! The rounds and tasks of a cluster, for `pivotry.spark`.

use pivotry::cluster::{Parcels, Task, parcel_schema};
use pyo3::prelude::*;
use pyo3::types::PyIterator;
use pyo3_arrow::PySchema;

use crate::caller::Caller;
use crate::job::Job;
use crate::run::{Batches, Prepared, Settings};
use crate::source::{Pulled, Source};

/// The library's `Cut`, as a dict.
#[derive(IntoPyObject)]
pub struct Cut {
    job: String,
    columns: Vec<usize>,
    groups: bool,
    has_keys: bool,
    needs_summary: bool,
    warnings: Vec<String>,
    rest: Option<Job>,
}

fn no_rows(input: PySchema) -> Source {
    Source::Frame(input.into_inner(), Vec::new())
}

#[pyfunction]
pub fn cut(py: Python, job: &Job, input: PySchema, settings: Settings) -> PyResult<Cut> {
    let mut caller = Caller::default();
    let run = Prepared::new(job, no_rows(input), settings, &caller)?;
    let cut = caller.wait(py, |driver| run.on(driver).cut())?;
    Ok(Cut {
        job: cut.job,
        columns: cut.columns,
        groups: cut.shuffle.is_some(),
        has_keys: cut.shuffle.is_some_and(|shuffle| shuffle.has_keys),
        needs_summary: cut.shuffle.is_some_and(|shuffle| shuffle.needs_summary),
        warnings: cut.warnings,
        rest: cut.rest.map(Job),
    })
}

#[pyfunction]
pub fn begin(
    py: Python,
    job: &Job,
    source: Source,
    settings: Settings,
    number: usize,
    parts: usize,
) -> PyResult<Batches> {
    let caller = Caller::default();
    let run = Prepared::new(job, source, settings, &caller)?;
    Batches::start(py, caller, run, move |run| run.task(Task::Begin { number, parts }))
}

#[pyfunction]
pub fn merge(
    job: &Job,
    input: PySchema,
    settings: Settings,
    parcels: Bound<PyIterator>,
) -> PyResult<Batches> {
    with_parcels(job, input, settings, parcels, Task::Merge)
}

#[pyfunction]
pub fn finish(
    job: &Job,
    input: PySchema,
    settings: Settings,
    parcels: Bound<PyIterator>,
    summary: Option<Vec<u8>>,
) -> PyResult<Batches> {
    with_parcels(job, input, settings, parcels, |parcels| Task::Finish { parcels, summary })
}

fn with_parcels(
    job: &Job,
    input: PySchema,
    settings: Settings,
    parcels: Bound<PyIterator>,
    task: impl FnOnce(Parcels) -> Task,
) -> PyResult<Batches> {
    let (py, caller) = (parcels.py(), Caller::default());
    let run = Prepared::new(job, no_rows(input), settings, &caller)?;
    let parcels = Pulled::of_iterator(PySchema::new(parcel_schema()), parcels.unbind());
    let task = task(parcels.into_reader(caller.errands()));
    Batches::start(py, caller, run, |run| run.task(task))
}
