//! A closing row of totals, which a job that sums rows would count twice.

use std::sync::Arc;

use arrow::array::{AsArray, RecordBatch};
use arrow::compute::{cast, sum};
use arrow::datatypes::{DataType, Float64Type, Schema};
use pivotry_base::{Cause, Notes, Result};
use rayon::prelude::*;

use super::file::TextFile;
use super::piece::{Projection, pieces_of};
use super::shape::Layout;
use super::survey::Survey;
use super::values::column::Reading;
use crate::Piece;
use crate::input::in_order;

/// How far a total may be from the sum above it, since a sheet's values are often saved rounded.
const TOLERANCE: f64 = 1e-3;

/// Where a scan of a file ends. A last row that is called a total is always named. It is left out
/// only if the job combines rows, and the row really holds the sum of a column.
pub(super) fn end_of_data(
    file: &Arc<TextFile>,
    survey: &Arc<Survey>,
    notes: &Notes,
) -> Result<u64> {
    let Some(row) = &file.total_row else { return Ok(file.body.end) };
    let (place, label) = (file.content.place(row.start)?, &row.label);
    if file.rules.context.combines_rows && holds_a_sum(file, survey)? {
        notes.leave_out(Cause::TotalRows, 1);
        notes.warn(format!(
            "{place}: the row {label} holds the sums of the rows above, so it is left out; \
             --skip-footer 0 keeps it"
        ));
        return Ok(row.start);
    }
    notes.warn(format!(
        "{place}: the row {label} looks like a row of totals, but is read like any other; \
         --skip-footer 1 leaves it out"
    ));
    Ok(file.body.end)
}

fn holds_a_sum(file: &Arc<TextFile>, survey: &Arc<Survey>) -> Result<bool> {
    let readings = survey.shape.members().map(|(name, shape)| (name, shape.scalars.reading()));
    let numbers =
        readings.filter(|(_, reading)| matches!(reading, Reading::Integer | Reading::Float));
    let (fields, layouts): (Vec<_>, Vec<_>) = numbers
        .map(|(name, reading)| (name, Layout::Flat(reading)))
        .map(|(name, layout)| (layout.field(name), layout))
        .unzip();
    let columns = fields.len();
    let projection = Arc::new(Projection {
        schema: Arc::new(Schema::new(fields)),
        layouts,
        shape: Arc::default(),
        is_settled: survey.spans.is_some(),
        notes: Notes::default(),
    });
    let pieces = pieces_of(file, survey, file.body.end, &projection).into_par_iter();
    let tallies = in_order(pieces.map(|piece| {
        file.rules.context.cancel.check()?;
        piece.batches().map(|batch| tally(&batch?)).collect::<Result<Vec<_>>>()
    }))?;
    let tallies: Vec<_> = tallies.into_iter().flatten().collect();
    Ok((0..columns).any(|column| {
        let all: f64 = tallies.iter().map(|batch| batch[column].sum).sum();
        let total = tallies.last().map_or(0.0, |batch| batch[column].last);
        (all - 2.0 * total).abs() < TOLERANCE * total.abs()
    }))
}

/// One column of one batch.
struct Tally {
    sum: f64,
    last: f64,
}

fn tally(batch: &RecordBatch) -> Result<Vec<Tally>> {
    let columns = batch.columns().iter().map(|column| {
        let values = cast(column, &DataType::Float64)?;
        let values = values.as_primitive::<Float64Type>();
        let last = values.iter().next_back().flatten().unwrap_or(0.0);
        Ok(Tally { sum: sum(values).unwrap_or(0.0), last })
    });
    columns.collect()
}
