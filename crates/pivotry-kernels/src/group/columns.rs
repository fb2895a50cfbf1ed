//! Settles which columns the result has and in what order, from what each table has seen.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, UInt32Array};
use arrow::compute::take_arrays;
use pivotry_base::Result;
use pivotry_base::coded::unwrapped;

use super::Across;
use super::setup::Setup;
use super::table::Table;
use crate::categories::Categories;
use crate::coder::{KeyCoder, NO_ID};
use crate::shape::{OrderKeys, Purpose};

/// The values of `on`, or the slots of a spread, that tables have had so far. Each has a *shared id*.
pub(super) struct SeenColumns {
    setup: Arc<Setup>,
    coder: KeyCoder,
    /// The shared ids of the fixed `values`, in their order.
    fixed: Vec<u32>,
    len: usize,
}

/// The values of `on`, or the slots of a spread, in the result's order.
pub(super) struct Columns {
    /// One array for each `on`.
    pub(super) values: Vec<ArrayRef>,
    /// The shared id of each.
    pub(super) order: Vec<u32>,
}

impl SeenColumns {
    pub(super) fn new(setup: &Arc<Setup>) -> Result<Self> {
        let (coder, fixed) = setup.column_coder()?;
        let len = match &setup.spec.across {
            Across::Nothing => 1,
            Across::Rows(spread) => spread.size.unwrap_or(0),
            Across::Values(_) => coder.len(),
        };
        Ok(Self { setup: Arc::clone(setup), coder, fixed, len })
    }

    /// The shared id of each column of a table that the result shows.
    pub(super) fn add(&mut self, table: &Table) -> Result<Vec<u32>> {
        let shown = table.extent().columns.min(self.setup.fixed_columns().unwrap_or(usize::MAX));
        let own: Vec<u32> = (0..shown as u32).collect();
        if self.setup.spec.pivot().is_none() {
            self.len = self.len.max(shown);
            return Ok(own);
        }
        self.add_values(&table.column_keys(&own)?, shown)
    }

    /// The shared id of each of so many values of a pivot's `on`.
    pub(super) fn add_values(&mut self, values: &[ArrayRef], count: usize) -> Result<Vec<u32>> {
        let shared = self.coder.encode(values, count)?;
        self.len = self.coder.len();
        self.setup.check_width(self.len)?;
        Ok(shared)
    }

    /// Takes the categories of each `on` that is an ordered dictionary.
    pub(super) fn close(&self, orders: &[Option<Categories>]) -> Result<Columns> {
        let mut order: Vec<u32> = (0..self.len as u32).collect();
        if self.setup.spec.pivot().is_none() {
            return Ok(Columns { values: Vec::new(), order });
        }
        let values = self.coder.keys(&order)?.iter().map(unwrapped).collect::<Result<Vec<_>>>()?;
        if self.setup.fixed_columns().is_some() {
            order.clone_from(&self.fixed);
        } else {
            let keys = values.iter().zip(orders).map(|(values, order)| match order {
                Some(order) => Ok(Arc::new(order.places(values)?) as ArrayRef),
                None => Ok(Arc::clone(values)),
            });
            let keys = keys.collect::<Result<Vec<_>>>()?;
            let types = keys.iter().map(|key| (key.data_type().clone(), false));
            let keys = OrderKeys::new(types, Purpose::Key)?.encode(&keys)?;
            order.sort_by_key(|&id| keys.row(id as usize));
        }
        Ok(Columns {
            values: take_arrays(&values, &UInt32Array::from(order.clone()), None)?,
            order,
        })
    }
}

impl Columns {
    /// A table's own id for each column of the result, or [`NO_ID`], given its columns' shared ids.
    pub(super) fn own_ids(&self, shared: &[u32]) -> Vec<u32> {
        let own = inverse(shared, self.order.len());
        self.order.iter().map(|&shared| own[shared as usize]).collect()
    }

    /// The place in the result of each shared id.
    pub(super) fn places(&self) -> Vec<u32> {
        inverse(&self.order, self.order.len())
    }
}

/// The place of each number below `len` in a list, or [`NO_ID`].
fn inverse(list: &[u32], len: usize) -> Vec<u32> {
    let mut places = vec![NO_ID; len];
    list.iter().zip(0..).for_each(|(&number, place)| places[number as usize] = place);
    places
}
