//! Ingest pipelines: processors that change each row as a nested map.
//!
//! `read` checks the processors and compiles their scripts, and `run` carries them out on a `document`.

mod document;
mod edit;
mod read;
mod run;

use std::sync::Arc;

use arrow::array::{
    Array, ArrayRef, BooleanArray, RecordBatch, StringArray, StringBuilder, StructArray,
};
use arrow::datatypes::Field;
use pivotry_base::{Error, Result};
use pivotry_painless::{self as painless, Machine, Program, Value};

use super::column::{Column, View};
use super::function::add_text;
use crate::job::Ingest;
use document::Document;
pub(crate) use read::called_pipelines;
use run::{Block, Flow};

/// A pipeline that is ready to run, with those that it calls inside it.
pub(crate) struct Pipeline {
    program: Program,
    block: Block,
    /// Whether its results depend on the time of the run.
    pub reads_clock: bool,
    now: i64,
}

/// What a pipeline made of a batch.
pub(crate) struct Ingested {
    /// Whether each row is still there.
    pub kept: BooleanArray,
    /// Each of those, as a JSON object.
    pub rows: StringArray,
    /// For each column, whether any of those rows has something else in its place.
    pub changed: Vec<bool>,
}

impl Pipeline {
    /// `now` is in microseconds since 1970.
    pub(crate) fn new(step: &Ingest, now: i64) -> Result<Self> {
        let mut program = Program::new(now);
        let (block, reads_timestamp) = read::pipeline(step, &mut program)?;
        Ok(Self { reads_clock: reads_timestamp || program.reads().clock, program, block, now })
    }

    pub(crate) fn apply(&self, batch: &RecordBatch) -> Result<Ingested> {
        let whole: ArrayRef = Arc::new(StructArray::from(batch.clone()));
        let whole =
            Column::new(&whole, &Field::new("", whole.data_type().clone(), true), View::Context)?;
        let (mut machine, mut rows) = (Machine::new(&self.program), StringBuilder::new());
        let mut changed = vec![false; batch.num_columns()];
        let kept = (0..batch.num_rows()).map(|row| {
            let mut document =
                Document::open(&whole, row, self.now, &mut machine).map_err(failed)?;
            let flow =
                self.block.run(&self.program, &mut document).map_err(run::Failure::into_error)?;
            if flow == Flow::Next {
                close(document, &mut changed, &mut rows).map_err(failed)?;
            }
            Ok(Some(flow == Flow::Next))
        });
        Ok(Ingested { kept: kept.collect::<Result<_>>()?, rows: rows.finish(), changed })
    }
}

fn close(
    document: Document,
    changed: &mut [bool],
    rows: &mut StringBuilder,
) -> painless::Result<()> {
    let Document { machine, before, row, .. } = document;
    let heap = &mut machine.heap;
    for (is_changed, (name, old)) in changed.iter_mut().zip(heap.entries(before)?) {
        *is_changed =
            *is_changed || !heap.get(row, name)?.map_or(Ok(false), |new| heap.equal(old, new))?;
    }
    add_text(rows, &heap.to_json(Value::Map(row))?)
}

fn failed(error: painless::Error) -> Error {
    Error::data(error.message()).context("the pipeline failed")
}
