//! The rows that Python hands to a run, and Python's iterators as Arrow streams.

use std::sync::{Arc, Mutex};

use pivotry::arrow::array::{
    Array, ArrayData, RecordBatch, RecordBatchIterator, RecordBatchReader, StructArray,
};
use pivotry::arrow::datatypes::{DataType, SchemaRef};
use pivotry::arrow::error::ArrowError;
use pivotry_base::lock;
use pivotry_base::types::list_item;
use pyo3::prelude::*;
use pyo3::types::PyIterator;
use pyo3_arrow::input::AnyRecordBatch;
use pyo3_arrow::{PyRecordBatch, PyRecordBatchReader, PySchema};

use crate::caller::Errands;
use crate::error::raise;

type Reader = Box<dyn RecordBatchReader + Send>;

/// One of the tuples of `_native.Source`.
pub enum Source {
    /// The job's own inputs.
    Files,
    /// Batches that are all in memory, so that they can be scanned again and again.
    Frame(SchemaRef, Vec<RecordBatch>),
    Stream(Pulled),
}

/// Batches that only a Python thread may ask for.
pub struct Pulled {
    schema: SchemaRef,
    next: Box<dyn FnMut() -> PyResult<Option<RecordBatch>> + Send>,
}

impl<'py> FromPyObject<'_, 'py> for Source {
    type Error = PyErr;

    fn extract(source: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        if source.is_none() {
            return Ok(Self::Files);
        }
        let (kind, rows): (String, Bound<PyAny>) = source.extract()?;
        let open = |rows: Bound<PyAny>| rows.extract::<AnyRecordBatch>()?.into_reader();
        let frame =
            |schema, batches: Result<_, _>| Ok(Self::Frame(schema, batches.map_err(raise)?));
        match kind.as_str() {
            "frame" => open(rows).and_then(|reader| frame(reader.schema(), reader.collect())),
            "frame with nulls" => {
                let (typed, rows) = rows.extract()?;
                let schema = open(typed)?.schema();
                let row = DataType::Struct(schema.fields().clone());
                let batches = open(rows)?.map(|batch| {
                    let rows = with_nulls(StructArray::from(batch?).into_data(), &row)?;
                    Ok(StructArray::from(rows).into())
                });
                frame(schema, batches.collect())
            }
            "batches" => {
                let (schema, batches) = rows.extract()?;
                Ok(Self::Stream(Pulled::of_iterator(schema, batches)))
            }
            _ => {
                let mut reader = open(rows)?;
                let schema = reader.schema();
                let next = Box::new(move || reader.next().transpose().map_err(raise));
                Ok(Self::Stream(Pulled { schema, next }))
            }
        }
    }
}

/// An array in a type that differs from its own only by being Null in places.
fn with_nulls(array: ArrayData, data_type: &DataType) -> Result<ArrayData, ArrowError> {
    let fields = match data_type {
        same if same == array.data_type() => return Ok(array),
        DataType::Null => return Ok(ArrayData::new_null(data_type, array.len())),
        DataType::Struct(fields) => &fields[..],
        other => match list_item(other) {
            Some(item) => std::slice::from_ref(item),
            None => return Ok(array),
        },
    };
    let children = array.child_data().iter().zip(fields);
    let children = children.map(|(child, field)| with_nulls(child.clone(), field.data_type()));
    let children = children.collect::<Result<_, _>>()?;
    array.into_builder().data_type(data_type.clone()).child_data(children).build()
}

impl Pulled {
    /// Unlike Arrow's C stream, an iterator hands on its exceptions as they are.
    pub fn of_iterator(schema: PySchema, batches: Py<PyIterator>) -> Self {
        let next = Box::new(move || {
            Python::attach(|py| {
                let batch = batches.bind(py).clone().next();
                batch.map(|batch| Ok(batch?.extract::<PyRecordBatch>()?.into_inner())).transpose()
            })
        });
        Self { schema: schema.into_inner(), next }
    }

    /// A reader for any thread, which sends for each batch.
    pub fn into_reader(self, errands: Errands) -> Reader {
        let next = Arc::new(Mutex::new(self.next));
        let batches = std::iter::from_fn(move || {
            let next = Arc::clone(&next);
            errands.run(move || lock(&next)()).map_err(ArrowError::from).transpose()
        });
        Box::new(RecordBatchIterator::new(batches, self.schema))
    }
}

/// An iterator of batches as an object with `__arrow_c_stream__`.
#[pyfunction]
pub fn export(schema: PySchema, batches: Py<PyIterator>) -> PyRecordBatchReader {
    let Pulled { schema, mut next } = Pulled::of_iterator(schema, batches);
    // The message becomes a C string.
    let failure =
        |error: PyErr| ArrowError::ExternalError(error.to_string().replace('\0', "\\0").into());
    let batches = std::iter::from_fn(move || next().map_err(failure).transpose());
    PyRecordBatchReader::new(Box::new(RecordBatchIterator::new(batches, schema)))
}
