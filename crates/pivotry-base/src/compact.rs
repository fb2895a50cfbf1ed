//! Batches that hold on to little beside their own rows, as slices, dictionaries and views do not.

use std::sync::Arc;

use arrow::array::{
    Array, ArrayRef, AsArray, Int32Array, NullBufferBuilder, RecordBatch, make_array,
};
use arrow::compute::concat;
use arrow::datatypes::{DataType, Field, Int32Type, SchemaRef};
use arrow_select::dictionary::garbage_collect_any_dictionary;

use crate::Result;
use crate::coded::{coded, coded_batch, join, plain, value_type};
use crate::pack::children;

/// One batch of several, for storing. There must be at least one.
pub fn compact(logical: &SchemaRef, batches: &[RecordBatch]) -> Result<RecordBatch> {
    let rows = batches.iter().map(RecordBatch::num_rows).sum();
    let columns = logical.fields().iter().enumerate().map(|(column, field)| {
        compact_column(field, &batches.iter().map(|batch| batch.column(column)).collect::<Vec<_>>())
    });
    coded_batch(logical, columns.collect::<Result<_>>()?, rows)
}

/// A batch that was picked from one of `rows_before` rows. If few are left, they let go of the large
/// dictionaries and buffers of the others: whoever gathers such batches would hold on to all of those.
pub fn picked(logical: &SchemaRef, batch: RecordBatch, rows_before: usize) -> Result<RecordBatch> {
    const LEAST_ENTRIES: usize = 256;
    let is_small = |column: &ArrayRef| match column.as_any_dictionary_opt() {
        Some(coded) => coded.values().len() <= LEAST_ENTRIES.max(batch.num_rows()),
        None => !column.data_type().is_nested() && !is_view(column.data_type()),
    };
    if 8 * batch.num_rows() >= rows_before || batch.columns().iter().all(is_small) {
        return Ok(batch);
    }
    let columns = logical.fields().iter().zip(batch.columns()).map(|(field, column)| {
        if is_small(column) { Ok(Arc::clone(column)) } else { compact_column(field, &[column]) }
    });
    coded_batch(logical, columns.collect::<Result<_>>()?, batch.num_rows())
}

/// A batch whose views, at any depth, hold only their own rows' bytes. Arrow writes a view's buffers
/// whole, with the text of all the rows that it was taken from.
pub fn trimmed(batch: &RecordBatch) -> Result<RecordBatch> {
    let columns = batch.columns().iter().map(|column| match has_views(column.data_type()) {
        true => trim_views(copied(&[column])?),
        false => Ok(Arc::clone(column)),
    });
    coded_batch(batch.schema_ref(), columns.collect::<Result<_>>()?, batch.num_rows())
}

fn compact_column(logical: &Field, parts: &[&ArrayRef]) -> Result<ArrayRef> {
    if value_type(logical.data_type()) == logical.data_type()
        && let Some(coded) = join_codes(parts)
    {
        return coded;
    }
    let parts = parts.iter().map(|part| plain(part, logical.data_type()));
    let parts = parts.collect::<Result<Vec<_>>>()?;
    let joined = copied(&parts.iter().collect::<Vec<_>>())?;
    match joined.as_any_dictionary_opt() {
        Some(coded) if logical.dict_is_ordered() != Some(true) => {
            let used = garbage_collect_any_dictionary(coded)?;
            let used = used.as_any_dictionary();
            Ok(used.with_values(trim_views(Arc::clone(used.values()))?))
        }
        _ => trim_views(joined),
    }
}

/// The parts end to end in new buffers, with only the items that their lists have.
fn copied(parts: &[&ArrayRef]) -> Result<ArrayRef> {
    // Given a single part, `concat` returns it as it is, with all that it is a slice of.
    let empty = (parts.len() == 1).then(|| parts[0].slice(0, 0));
    let parts = parts.iter().copied().chain(&empty);
    join(&parts.map(AsRef::as_ref).collect::<Vec<_>>(), concat)
}

fn trim_views(array: ArrayRef) -> Result<ArrayRef> {
    Ok(match array.data_type() {
        DataType::Utf8View => Arc::new(array.as_string_view().gc()),
        DataType::BinaryView => Arc::new(array.as_binary_view().gc()),
        nested if has_views(nested) => {
            let data = array.to_data();
            let children = data.child_data().iter().map(|child| make_array(child.clone()));
            let children = children.map(|child| Ok(trim_views(child)?.to_data()));
            let children = children.collect::<Result<_>>()?;
            make_array(data.into_builder().child_data(children).build()?)
        }
        _ => array,
    })
}

fn has_views(data_type: &DataType) -> bool {
    is_view(data_type) || children(data_type).into_iter().any(has_views)
}

fn is_view(data_type: &DataType) -> bool {
    matches!(data_type, DataType::Utf8View | DataType::BinaryView)
}

/// Coded parts as one coded column, if their dictionaries are small beside their rows.
fn join_codes(parts: &[&ArrayRef]) -> Option<Result<ArrayRef>> {
    let rows = parts.iter().map(|part| part.len()).sum();
    let parts = parts.iter().map(|part| part.as_dictionary_opt::<Int32Type>());
    let parts = parts.collect::<Option<Vec<_>>>()?;
    let runs = || parts.chunk_by(|a, b| Arc::ptr_eq(a.values(), b.values()));
    let entries: Vec<&dyn Array> = runs().map(|run| run[0].values().as_ref()).collect();
    if is_view(entries[0].data_type())
        || 4 * entries.iter().map(|entries| entries.len()).sum::<usize>() > rows
    {
        return None;
    }
    let (mut codes, mut nulls, mut before) =
        (Vec::with_capacity(rows), NullBufferBuilder::new(rows), 0);
    for run in runs() {
        for keys in run.iter().map(|part| part.keys()) {
            codes.extend(keys.values().iter().map(|code| code.wrapping_add(before)));
            match keys.nulls() {
                Some(own) => nulls.append_buffer(own),
                None => nulls.append_n_non_nulls(keys.len()),
            }
        }
        before += run[0].values().len() as i32;
    }
    Some(
        join(&entries, concat)
            .and_then(|entries| coded(Int32Array::new(codes.into(), nulls.finish()), &entries)),
    )
}
