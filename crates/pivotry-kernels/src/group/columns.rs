//! Settles which columns the result has and in what order, from what each table has seen.

use std::iter::repeat;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, UInt32Array};
use arrow::compute::take_arrays;
use pivotry_base::Result;
use pivotry_base::coded::unwrapped;

use super::setup::Setup;
use super::table::Table;
use super::{Across, Pivot};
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
    /// The number of shared ids, of which `top` may leave some out.
    pub(super) seen: usize,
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
            return Ok(Columns { values: Vec::new(), order, seen: self.len });
        }
        let values = self.coder.keys(&order)?.iter().map(unwrapped).collect::<Result<Vec<_>>>()?;
        if self.setup.fixed_columns().is_some() {
            order.clone_from(&self.fixed);
        } else {
            let keys = values.iter().zip(orders).map(|(values, order)| match order {
                Some(order) => Ok(Arc::new(order.places(values)?) as ArrayRef),
                None => Ok(Arc::clone(values)),
            });
            order = sorted(&keys.collect::<Result<Vec<_>>>()?, repeat(false))?;
        }
        Ok(Columns {
            values: take_arrays(&values, &UInt32Array::from(order.clone()), None)?,
            order,
            seen: self.len,
        })
    }
}

impl Columns {
    /// Applies a pivot's `order` and `top`, given the value of each of the order's measures in each column.
    pub(super) fn rank(&mut self, pivot: &Pivot, keys: &[ArrayRef]) -> Result<()> {
        let mut places = sorted(keys, pivot.order.iter().map(|&(_, descending)| descending))?;
        places.truncate(pivot.top.unwrap_or(usize::MAX));
        self.order = places.iter().map(|&place| self.order[place as usize]).collect();
        self.values = take_arrays(&self.values, &UInt32Array::from(places), None)?;
        Ok(())
    }

    /// A table's own id for each column of the result, or [`NO_ID`], given its columns' shared ids.
    pub(super) fn own_ids(&self, shared: &[u32]) -> Vec<u32> {
        let own = inverse(shared, self.seen);
        self.order.iter().map(|&shared| own[shared as usize]).collect()
    }

    /// The place in the result of each shared id, or [`NO_ID`].
    pub(super) fn places(&self) -> Vec<u32> {
        inverse(&self.order, self.seen)
    }
}

/// The indices of the rows of one or more keys, in their stable order.
fn sorted(keys: &[ArrayRef], descending: impl Iterator<Item = bool>) -> Result<Vec<u32>> {
    let types = keys.iter().map(|key| key.data_type().clone()).zip(descending);
    let keys = OrderKeys::new(types, Purpose::Key)?.encode(keys)?;
    let mut order: Vec<u32> = (0..keys.num_rows() as u32).collect();
    order.sort_by_key(|&index| keys.row(index as usize));
    Ok(order)
}

/// The place of each number below `len` in a list, or [`NO_ID`].
fn inverse(list: &[u32], len: usize) -> Vec<u32> {
    let mut places = vec![NO_ID; len];
    list.iter().zip(0..).for_each(|(&number, place)| places[number as usize] = place);
    places
}
