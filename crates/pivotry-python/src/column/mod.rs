//! Single columns, built from NumPy's arrays and taken apart into them. pandas has no Arrow of its own,
//! and this lets its frames in and out where pyarrow is not installed.

mod build;
mod methods;

use std::collections::BTreeSet;
use std::sync::Arc;

use pivotry::arrow::array::{ArrayRef, RecordBatch, RecordBatchOptions};
use pivotry::arrow::datatypes::{Field, Schema};
use pyo3::prelude::*;
use pyo3_arrow::PyTable;

use crate::error::raise;

/// A column in chunks.
#[pyclass(frozen, module = "pivotry._native")]
pub struct Column {
    field: Field,
    chunks: Vec<ArrayRef>,
}

impl From<ArrayRef> for Column {
    fn from(array: ArrayRef) -> Self {
        Self { field: Field::new("", array.data_type().clone(), true), chunks: vec![array] }
    }
}

impl Column {
    /// The row after each chunk.
    fn ends(&self) -> impl Iterator<Item = usize> {
        self.chunks.iter().scan(0, |end, chunk| {
            *end += chunk.len();
            Some(*end)
        })
    }

    /// The chunks, cut at more rows than their own ends.
    fn cut(&self, ends: &BTreeSet<usize>) -> impl Iterator<Item = ArrayRef> {
        self.chunks.iter().zip(self.ends()).flat_map(|(chunk, last)| {
            let first = last - chunk.len();
            ends.range(first..=last).filter(move |end| **end > first).scan(first, move |at, end| {
                let start = std::mem::replace(at, *end);
                Some(chunk.slice(start - first, end - start))
            })
        })
    }
}

/// A table of columns with so many rows each. Their chunks need not line up, and are not copied.
#[pyfunction]
pub fn table(columns: Vec<(String, PyRef<Column>)>, rows: usize) -> PyResult<PyTable> {
    let fields = columns.iter().map(|(name, column)| column.field.clone().with_name(name));
    let schema = Arc::new(Schema::new(fields.collect::<Vec<_>>()));
    let ends = columns.iter().flat_map(|(_, column)| column.ends());
    let ends: BTreeSet<_> = ends.chain([rows]).filter(|&end| end > 0).collect();
    let mut slices: Vec<_> = columns.iter().map(|(_, column)| column.cut(&ends)).collect();
    let batches = [&0].into_iter().chain(&ends).zip(&ends).map(|(start, end)| {
        let options = RecordBatchOptions::new().with_row_count(Some(end - start));
        let arrays = slices.iter_mut().filter_map(Iterator::next).collect();
        RecordBatch::try_new_with_options(Arc::clone(&schema), arrays, &options).map_err(raise)
    });
    PyTable::try_new(batches.collect::<PyResult<_>>()?, schema)
}

/// The columns of a table.
#[pyfunction]
pub fn columns(table: PyTable) -> Vec<Column> {
    let (batches, schema) = table.into_inner();
    let column = |(index, field): (usize, &Arc<Field>)| Column {
        field: Field::clone(field),
        chunks: batches.iter().map(|batch| Arc::clone(batch.column(index))).collect(),
    };
    schema.fields().iter().enumerate().map(column).collect()
}
