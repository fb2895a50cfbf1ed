//! The form in which a sort holds its columns. Where the batches' dictionaries are small, they become
//! one, so that only codes are moved and compared, and the result is coded too.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, Int32Array, RecordBatch};
use arrow::compute::take;
use arrow::datatypes::{DataType, Field, Schema};
use pivotry_base::Result;
use pivotry_base::coded::{coded, plain, unwrapped, value_type};
use rayon::prelude::*;

use crate::Thresholds;
use crate::coder::ColumnCoder;
use crate::shape::codes_of;

/// Joining dictionaries takes one thread, so it has to spare this many rows for each entry.
const ROWS_PER_ENTRY: usize = 8;

/// How one column is held.
pub(super) struct Stored {
    logical: DataType,
    /// If there are entries, the batches hold codes into them, and else the values.
    pub(super) entries: Option<ArrayRef>,
}

impl Stored {
    /// The column that a held one stands for, which may be coded.
    pub(super) fn restore(&self, held: &ArrayRef) -> Result<ArrayRef> {
        let column = match &self.entries {
            Some(entries) => coded(held.as_primitive().clone(), entries)?,
            None => Arc::clone(held),
        };
        if *value_type(&self.logical) == self.logical {
            Ok(column)
        } else {
            plain(&column, &self.logical)
        }
    }
}

/// How each column is held, and each batch's columns in that form.
pub(super) fn store(
    schema: &Schema,
    batches: Vec<RecordBatch>,
) -> Result<(Vec<Stored>, Vec<Vec<ArrayRef>>)> {
    let shared = schema.fields().par_iter().enumerate().map(|(column, field)| {
        share(field, &batches.iter().map(|batch| batch.column(column)).collect::<Vec<_>>())
    });
    let shared = shared.collect::<Result<Vec<_>>>()?;
    let batches = batches.into_par_iter().enumerate().map(|(number, batch)| {
        let columns = batch.columns().iter().zip(&shared).zip(schema.fields());
        let held = columns.map(|((column, shared), field)| {
            match (shared, column.as_any_dictionary_opt()) {
                (Some(shared), Some(own)) => Ok(take(&shared.codes[number], own.keys(), None)?),
                _ => plain(column, value_type(field.data_type())),
            }
        });
        held.collect()
    });
    let batches = batches.collect::<Result<_>>()?;
    let stored = shared.into_iter().zip(schema.fields()).map(|(shared, field)| Stored {
        logical: field.data_type().clone(),
        entries: shared.map(|shared| shared.entries),
    });
    Ok((stored.collect(), batches))
}

/// One dictionary for all batches, and for each batch the shared code of each of its own entries.
struct Shared {
    entries: ArrayRef,
    codes: Vec<Int32Array>,
}

/// An ordered dictionary is always joined, since its entries' order must not be lost. Floats never are,
/// since a coder would take `-0.0` for `0.0`.
fn share(field: &Field, columns: &[&ArrayRef]) -> Result<Option<Shared>> {
    let values = value_type(field.data_type());
    let own = columns.iter().map(|column| Ok(codes_of(column)?.map(|(_, entries)| entries)));
    let own: Option<Vec<&ArrayRef>> = own.collect::<Result<_>>()?;
    let Some(own) = own.filter(|_| !values.is_floating() && !values.is_nested()) else {
        return Ok(None);
    };
    let runs = || own.chunk_by(|a, b| Arc::ptr_eq(a, b));
    let (entries, rows) =
        (runs().map(|run| run[0].len()).sum::<usize>(), columns.iter().map(|column| column.len()));
    if ROWS_PER_ENTRY * entries > rows.sum() && field.dict_is_ordered() != Some(true) {
        return Ok(None);
    }
    let (mut coder, mut codes) = (ColumnCoder::new(values, &Thresholds::default())?, Vec::new());
    for run in runs() {
        let ids = coder.encode(run[0])?.into_iter().map(|id| id as i32).collect();
        codes.resize(codes.len() + run.len(), Int32Array::new(ids, run[0].logical_nulls()));
    }
    let entries = unwrapped(&coder.keys(&(0..coder.len() as u32).collect::<Vec<_>>())?)?;
    Ok(Some(Shared { entries, codes }))
}
