//! What Python can do with a column: build it, and read its values and its parts.

use std::sync::Arc;

use numpy::{PyArray1, PyReadwriteArray1};
use pivotry::arrow::array::{Array, ArrayRef, AsArray, Int64Array, new_empty_array};
use pivotry::arrow::compute::{cast, concat};
use pivotry::arrow::datatypes::{DataType, Field, Time64NanosecondType, TimeUnit};
use pivotry_base::coded::{unwrapped, value_type};
use pivotry_base::types::{is_text, list_item};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyList;
use pyo3_arrow::{PyArray, PyChunkedArray};

use super::Column;
use super::build::{Bytes, of_buffers, of_text};
use crate::error::raise;

#[pymethods]
impl Column {
    #[new]
    #[pyo3(signature = (kind, rows, valid=None, buffers=Vec::new(), children=Vec::new()))]
    fn new(
        kind: &str,
        rows: usize,
        valid: Option<Bytes>,
        buffers: Vec<Bytes>,
        children: Vec<(String, PyRef<Self>)>,
    ) -> PyResult<Self> {
        of_buffers(kind, rows, valid, &buffers, &children)
    }

    #[staticmethod]
    fn of_text(values: &Bound<PyList>) -> PyResult<Option<Self>> {
        of_text(values)
    }

    #[staticmethod]
    fn of_arrow(chunks: PyChunkedArray) -> Self {
        let (chunks, field) = chunks.into_inner();
        Self { field: Field::clone(&field), chunks }
    }

    fn to_arrow(&self) -> PyResult<PyChunkedArray> {
        PyChunkedArray::try_new(self.chunks.clone(), Arc::new(self.field.clone()))
    }

    fn __len__(&self) -> usize {
        self.ends().last().unwrap_or(0)
    }

    #[getter]
    fn name(&self) -> &str {
        self.field.name()
    }

    /// NumPy's name for the type, or else one of a few words.
    #[getter]
    fn kind(&self) -> String {
        let unit = |unit: &TimeUnit| unit.to_string().replace('µ', "u");
        match self.field.data_type() {
            DataType::Dictionary(_, entry) if entry.is_nested() => "coded".into(),
            DataType::Dictionary(..) if self.field.dict_is_ordered() == Some(true) => {
                "ordered category".into()
            }
            DataType::Dictionary(..) => "category".into(),
            DataType::RunEndEncoded(..) => "coded".into(),
            DataType::Boolean => "bool".into(),
            DataType::Timestamp(own, _) => format!("datetime64[{}]", unit(own)),
            DataType::Duration(own) => format!("timedelta64[{}]", unit(own)),
            DataType::Interval(_) => "interval".into(),
            DataType::Struct(_) => "struct".into(),
            DataType::Map(..) => "map".into(),
            list if list_item(list).is_some() => "list".into(),
            text if is_text(text) => "text".into(),
            number if number.is_integer() || number.is_floating() => {
                number.to_string().to_lowercase()
            }
            _ => "object".into(),
        }
    }

    #[getter]
    fn zone(&self) -> Option<&str> {
        match self.field.data_type() {
            DataType::Timestamp(_, zone) => zone.as_deref(),
            _ => None,
        }
    }

    /// Which rows are null, if any is.
    fn nulls<'py>(&self, py: Python<'py>) -> Option<Bound<'py, PyArray1<bool>>> {
        self.chunks.iter().find(|chunk| chunk.logical_null_count() > 0)?;
        let mut nulls = vec![false; self.__len__()];
        for (chunk, end) in self.chunks.iter().zip(self.ends()) {
            if let Some(valid) = chunk.logical_nulls() {
                let own = &mut nulls[end - chunk.len()..end];
                own.iter_mut().zip(&valid).for_each(|(null, valid)| *null = !valid);
            }
        }
        Some(PyArray1::from_vec(py, nulls))
    }

    /// Copies the values of a type that NumPy has into the bytes of an array of that type.
    fn copy_to(&self, mut target: PyReadwriteArray1<u8>) -> PyResult<()> {
        let mut target = target.as_slice_mut()?;
        for chunk in &self.chunks {
            let data = match chunk.data_type() {
                DataType::Boolean => cast(chunk, &DataType::UInt8).map_err(raise)?.to_data(),
                _ => chunk.to_data(),
            };
            let width = data.data_type().primitive_width().unwrap_or(0);
            let bytes = &data.buffers()[0][data.offset() * width..][..data.len() * width];
            std::io::Write::write_all(&mut target, bytes)?;
        }
        Ok(())
    }

    /// The values of a flat type as Python's. A date or time out of all range becomes `None`.
    fn objects<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        if !is_text(self.field.data_type()) {
            let whole = self.whole()?;
            let times = whole.as_primitive_opt::<Time64NanosecondType>();
            if times.is_some_and(|times| times.iter().flatten().any(|time| time % 1000 != 0)) {
                return Err(PyValueError::new_err("a time of day has nanoseconds"));
            }
            let whole = Bound::new(py, PyArray::from_array_ref(whole))?;
            return whole.into_any().call_method0("to_pylist");
        }
        let texts = PyList::empty(py);
        for chunk in &self.chunks {
            let chunk = cast(chunk, &DataType::LargeUtf8).map_err(raise)?;
            chunk.as_string::<i64>().iter().try_for_each(|text| texts.append(text))?;
        }
        Ok(texts.into_any())
    }

    /// A struct's fields; a list's or map's offsets and items; a category's codes and entries, which may
    /// repeat; the plain values of another coded column.
    fn parts(&self) -> PyResult<Vec<Self>> {
        if self.kind().ends_with("category") {
            return Ok(self.codes_and_entries().into());
        }
        let whole = self.whole()?;
        let numbers = |offsets: Vec<i64>| (Arc::new(Int64Array::from(offsets)) as ArrayRef).into();
        let child = |(field, array): (&Arc<Field>, &ArrayRef)| Self {
            field: Field::clone(field),
            chunks: vec![Arc::clone(array)],
        };
        Ok(match whole.data_type() {
            DataType::Struct(fields) => {
                fields.iter().zip(whole.as_struct().columns()).map(child).collect()
            }
            DataType::Map(..) => {
                let offsets = whole.as_map().offsets().iter().map(|&offset| offset.into());
                let entries: ArrayRef = Arc::new(whole.as_map().entries().clone());
                vec![numbers(offsets.collect()), entries.into()]
            }
            list if let Some(item) = list_item(list) => {
                let lists = cast(&whole, &DataType::LargeList(Arc::clone(item))).map_err(raise)?;
                let lists = lists.as_list::<i64>();
                vec![numbers(lists.offsets().to_vec()), child((item, lists.values()))]
            }
            _ => vec![unwrapped(&whole).map_err(raise)?.into()],
        })
    }
}

impl Column {
    pub(super) fn whole(&self) -> PyResult<ArrayRef> {
        if self.chunks.is_empty() {
            return Ok(new_empty_array(self.field.data_type()));
        }
        concat(&self.chunks.iter().map(AsRef::as_ref).collect::<Vec<_>>()).map_err(raise)
    }

    fn codes_and_entries(&self) -> [Self; 2] {
        let (mut codes, mut entries, mut before) = (Vec::new(), Vec::<ArrayRef>::new(), 0);
        for chunk in self.chunks.iter().map(|chunk| chunk.as_any_dictionary()) {
            let own = chunk.values();
            if !entries.last().is_some_and(|last| last.to_data().ptr_eq(&own.to_data())) {
                before += entries.last().map_or(0, Array::len);
                entries.push(Arc::clone(own));
            }
            let keys = if own.is_empty() { vec![0; chunk.len()] } else { chunk.normalized_keys() };
            let keys = keys.into_iter().map(|key| (before + key) as i64).collect();
            codes.push(Arc::new(Int64Array::new(keys, chunk.nulls().cloned())) as ArrayRef);
        }
        let entry = value_type(self.field.data_type()).clone();
        [(DataType::Int64, codes), (entry, entries)]
            .map(|(data_type, chunks)| Self { field: Field::new("", data_type, true), chunks })
    }
}
