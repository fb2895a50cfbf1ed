//! Keeps the order of an ordered dictionary through kernels that take its rows apart.

use std::sync::{Arc, Mutex};

use arrow::array::{Array, ArrayRef, AsArray, Int32Array};
use arrow::datatypes::{DataType, Field};
use pivotry_base::coded::{coded, plain, unwrapped, value_type};
use pivotry_base::{Result, lock};

use crate::Thresholds;
use crate::aggregate::Position;
use crate::coder::ColumnCoder;

/// The distinct dictionaries that have come with one column, each with its first position.
pub(crate) struct Dictionaries {
    logical: DataType,
    seen: Mutex<Vec<(Position, ArrayRef)>>,
}

/// The entries of a column's dictionaries, where an earlier one's come before those that a later one adds.
pub(crate) struct Categories {
    logical: DataType,
    entries: ArrayRef,
    /// An entry's id is its place.
    coder: Mutex<ColumnCoder>,
}

impl Dictionaries {
    /// `None` unless the column is an ordered dictionary.
    pub(crate) fn of(field: &Field) -> Option<Self> {
        (field.dict_is_ordered() == Some(true))
            .then(|| Self { logical: field.data_type().clone(), seen: Mutex::default() })
    }

    pub(crate) fn note(&self, column: &ArrayRef, position: Position) {
        let Some(entries) = column.as_any_dictionary_opt().map(|coded| coded.values()) else {
            return;
        };
        let mut seen = lock(&self.seen);
        match seen.iter_mut().find(|(_, known)| Arc::ptr_eq(known, entries) || known == entries) {
            Some((first, _)) => *first = position.min(*first),
            None => seen.push((position, Arc::clone(entries))),
        }
    }

    pub(crate) fn categories(&self) -> Result<Categories> {
        let mut seen = lock(&self.seen);
        seen.sort_by_key(|(first, _)| *first);
        let mut coder = ColumnCoder::new(value_type(&self.logical), &Thresholds::default())?;
        seen.iter().try_for_each(|(_, entries)| coder.encode(entries).map(drop))?;
        let entries = unwrapped(&coder.keys(&(0..coder.len() as u32).collect::<Vec<_>>())?)?;
        Ok(Categories { logical: self.logical.clone(), entries, coder: Mutex::new(coder) })
    }
}

impl Categories {
    /// The place of each value. Those that no dictionary had come last.
    pub(crate) fn places(&self, values: &ArrayRef) -> Result<Int32Array> {
        let ids = lock(&self.coder).encode(values)?;
        Ok(Int32Array::new(ids.into_iter().map(|id| id as i32).collect(), values.logical_nulls()))
    }

    /// Values as a column of the logical type, with all the entries in their order.
    pub(crate) fn column(&self, values: &ArrayRef) -> Result<ArrayRef> {
        match coded(self.places(values)?, &self.entries) {
            Ok(coded) => plain(&coded, &self.logical),
            // Imported states bring values without their dictionaries.
            Err(_) => plain(&unwrapped(values)?, &self.logical),
        }
    }
}
