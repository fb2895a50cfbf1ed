//! Dictionary-coded columns, which run from the source through the kernels into the sink.
//!
//! A schema always holds *logical* types, the ones that users see. In a batch, a column or nested
//! leaf of any flat type `T` may instead be *coded*: a `Dictionary(Int32, T)` whose entries need be
//! neither distinct nor all used, and may be null. Which columns are coded can change from one batch
//! to the next, so a batch's own schema only describes that batch. Code that gains from codes looks
//! for them, and all other code calls [`plain`] first.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, RecordBatch, RecordBatchOptions};
use arrow::compute::{CastOptions, cast_with_options, take};
use arrow::datatypes::{DataType, FieldRef, Schema, SchemaRef};

use crate::Result;

/// The type of the values, without the dictionary or run ends around them.
pub fn value_type(data_type: &DataType) -> &DataType {
    match data_type {
        DataType::Dictionary(_, values) => value_type(values),
        DataType::RunEndEncoded(_, values) => value_type(values.data_type()),
        other => other,
    }
}

/// A column in exactly its logical type.
pub fn plain(array: &ArrayRef, logical: &DataType) -> Result<ArrayRef> {
    if array.data_type() == logical {
        return Ok(Arc::clone(array));
    }
    match array.as_any_dictionary_opt() {
        Some(coded) if coded.values().data_type() == logical => {
            Ok(take(coded.values(), coded.keys(), None)?)
        }
        _ => {
            let strict = CastOptions { safe: false, ..CastOptions::default() };
            Ok(cast_with_options(array, logical, &strict)?)
        }
    }
}

/// A column without a dictionary or run ends at its top level. Nested leaves may still be coded.
pub fn unwrapped(array: &ArrayRef) -> Result<ArrayRef> {
    plain(array, value_type(array.data_type()))
}

/// A batch with exactly the logical schema.
pub fn plain_batch(batch: &RecordBatch, logical: &SchemaRef) -> Result<RecordBatch> {
    let columns = batch.columns().iter().zip(logical.fields());
    let columns = columns.map(|(array, field)| plain(array, field.data_type()));
    coded_batch(logical, columns.collect::<Result<_>>()?, batch.num_rows())
}

/// A batch of columns that follow a logical schema but may be coded.
pub fn coded_batch(logical: &SchemaRef, columns: Vec<ArrayRef>, rows: usize) -> Result<RecordBatch> {
    let pairs = || logical.fields().iter().zip(&columns);
    let schema = if pairs().all(|(field, array)| field.data_type() == array.data_type()) {
        Arc::clone(logical)
    } else {
        let fields: Vec<_> = pairs().map(|(field, array)| field_for(field, array)).collect();
        Arc::new(Schema::new(fields))
    };
    let options = RecordBatchOptions::new().with_row_count(Some(rows));
    Ok(RecordBatch::try_new_with_options(schema, columns, &options)?)
}

/// A logical field with the type of a column that may be coded.
pub fn field_for(logical: &FieldRef, array: &dyn Array) -> FieldRef {
    if logical.data_type() == array.data_type() {
        Arc::clone(logical)
    } else {
        Arc::new(logical.as_ref().clone().with_data_type(array.data_type().clone()))
    }
}
