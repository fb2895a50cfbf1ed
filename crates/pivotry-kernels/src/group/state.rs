//! A table's states as a record batch, which another thread, process or run can take up again.
//!
//! The batch is long: one row for each reached cell. Its columns are the `by` keys, the `on` keys, the
//! position of the group's first row, and the parts of each call's state. It holds values, never ids or
//! hashes, and its schema follows from the [`GroupBy`](super::GroupBy) alone.
//!
//! Incremental jobs store these batches, so their columns must keep their meaning in later releases.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, Float64Array, Int64Array, ListArray, RecordBatch};
use arrow::datatypes::Int64Type;
use pivotry_base::coded::unwrapped;
use pivotry_base::{Error, Result, trimmed};

use super::table::{KeyedCells, Table};

/// How the names of the columns that hold positions end.
const POSITION: &str = "position";

pub(super) fn export(table: &Table, rows: &[u32]) -> Result<RecordBatch> {
    if !table.setup.is_mergeable {
        return Err(Error::job(
            "a spread, or an aggregate that is not mergeable, has no state to export",
        ));
    }
    let (KeyedCells { by, on, first }, cells) = table.keyed_cells(rows)?;
    let mut columns = Vec::new();
    let mut add = |prefix: &str, arrays: Vec<ArrayRef>, positions: Option<usize>| {
        arrays.iter().enumerate().try_for_each(|(index, array)| {
            let part = if positions == Some(index) { POSITION.into() } else { index.to_string() };
            columns.push((format!("{prefix}_{part}"), unwrapped(array)?, true));
            Ok::<_, Error>(())
        })
    };
    add("by", by, None)?;
    add("on", on, None)?;
    add("first", vec![Arc::new(Int64Array::from(first))], Some(0))?;
    for (call, state) in table.cell_states.iter().enumerate() {
        let state = state.mergeable()?;
        add(&format!("state_{call}"), state.export(&cells)?, state.positions())?;
    }
    trimmed(&RecordBatch::try_from_iter_with_nullable(columns)?)
}

pub(super) fn import(table: &mut Table, states: &RecordBatch) -> Result<()> {
    let expected = export(table, &[])?;
    let states = &with_every_part(states, &expected)?;
    let fits =
        |(own, other): (&ArrayRef, &ArrayRef)| own.data_type().equals_datatype(other.data_type());
    if expected.num_columns() != states.num_columns()
        || !expected.columns().iter().zip(states.columns()).all(fits)
    {
        return Err(Error::data(
            "these states were not exported by a grouping with the same keys and aggregates",
        ));
    }
    let mut columns = states.columns().iter().cloned();
    let by = columns.by_ref().take(table.setup.spec.by.len()).collect();
    let on = columns.by_ref().take(table.setup.on().len()).collect();
    let first = columns.next().map(|first| first.as_primitive::<Int64Type>().values().to_vec());
    let cells = table.place(&KeyedCells { by, on, first: first.unwrap_or_default() })?;
    table.cell_states.iter_mut().try_for_each(|state| {
        let state = state.mergeable_mut()?;
        let parts: Vec<_> = columns.by_ref().take(state.export(&[])?.len()).collect();
        state.import(&cells, &parts)
    })
}

/// A stored state may lack its last part, if that is a float, which is then 0.
fn with_every_part(states: &RecordBatch, expected: &RecordBatch) -> Result<RecordBatch> {
    if states.num_columns() >= expected.num_columns() {
        return Ok(states.clone());
    }
    let zeros = || Arc::new(Float64Array::from_value(0.0, states.num_rows())) as ArrayRef;
    let columns = expected.schema_ref().fields().iter().map(|field| {
        (field.name(), states.column_by_name(field.name()).map_or_else(zeros, Arc::clone))
    });
    Ok(RecordBatch::try_from_iter(columns)?)
}

/// [Exported](super::Grouped::export) states with another number for each position in them. It is for
/// the caller to keep the positions in order.
pub fn renumber(states: &RecordBatch, number: impl Fn(i64) -> i64) -> Result<RecordBatch> {
    let changed = |positions: &ArrayRef| match positions.as_primitive_opt::<Int64Type>() {
        Some(positions) => Ok(Arc::new(positions.unary::<_, Int64Type>(&number)) as ArrayRef),
        None => Err(Error::data("the positions in these states are not 64-bit integers")),
    };
    let (schema, mut columns, _) = states.clone().into_parts();
    let named = schema.fields().iter().zip(&mut columns);
    for (_, column) in named.filter(|(field, _)| field.name().ends_with(POSITION)) {
        *column = match column.as_list_opt::<i32>().cloned().map(ListArray::into_parts) {
            Some((item, offsets, positions, nulls)) => {
                Arc::new(ListArray::try_new(item, offsets, changed(&positions)?, nulls)?)
            }
            None => changed(column)?,
        };
    }
    Ok(RecordBatch::try_new(schema, columns)?)
}
