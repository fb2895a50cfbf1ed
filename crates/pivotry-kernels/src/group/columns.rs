//! Settles which columns the result has and in what order, from what each table has seen.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, UInt32Array};
use arrow::compute::take_arrays;
use pivotry_base::Result;
use pivotry_base::coded::unwrapped;

use super::Across;
use super::merge::Share;
use super::setup::Setup;
use crate::categories::Categories;
use crate::coder::NO_ID;
use crate::shape::{OrderKeys, Purpose};

/// The values of `on`, or the slots of a spread, in the result's order.
pub(super) struct Columns {
    pub(super) len: usize,
    /// One array for each `on`.
    pub(super) values: Vec<ArrayRef>,
    /// For each share, its own id for each column, or [`NO_ID`].
    pub(super) ids: Vec<Vec<u32>>,
}

impl Columns {
    pub(super) fn new(
        setup: &Setup,
        shares: &[Share],
        orders: &[Option<Categories>],
    ) -> Result<Self> {
        let widths = shares.iter().map(|share| share.table.extent().columns);
        let len = match &setup.spec.across {
            Across::Nothing => 1,
            Across::Rows(spread) => spread.size.or(widths.max()).unwrap_or(0),
            Across::Values(_) => return Self::of_values(setup, shares, orders),
        };
        Ok(Self { len, values: Vec::new(), ids: vec![(0..len as u32).collect(); shares.len()] })
    }

    fn of_values(setup: &Setup, shares: &[Share], orders: &[Option<Categories>]) -> Result<Self> {
        let (mut coder, mut order) = setup.column_coder()?;
        let shared_ids = shares.iter().map(|Share { table, .. }| {
            let shown = table.extent().columns.min(setup.fixed_columns().unwrap_or(usize::MAX));
            coder.encode(&table.column_keys(&(0..shown as u32).collect::<Vec<_>>())?, shown)
        });
        let shared_ids = shared_ids.collect::<Result<Vec<_>>>()?;
        let len = coder.len();
        setup.check_width(len)?;
        let all: Vec<u32> = (0..len as u32).collect();
        let values = coder.keys(&all)?.iter().map(unwrapped).collect::<Result<Vec<_>>>()?;
        if setup.fixed_columns().is_none() {
            let keys = values.iter().zip(orders).map(|(values, order)| match order {
                Some(order) => Ok(Arc::new(order.places(values)?) as ArrayRef),
                None => Ok(Arc::clone(values)),
            });
            let keys = keys.collect::<Result<Vec<_>>>()?;
            let types = keys.iter().map(|key| (key.data_type().clone(), false));
            let keys = OrderKeys::new(types, Purpose::Key)?.encode(&keys)?;
            order = all;
            order.sort_by_key(|&id| keys.row(id as usize));
        }
        let ids = shared_ids.into_iter().map(|shared| {
            let mut own = vec![NO_ID; len];
            shared.into_iter().zip(0..).for_each(|(shared, id)| own[shared as usize] = id);
            order.iter().map(|&shared| own[shared as usize]).collect()
        });
        Ok(Self {
            len,
            ids: ids.collect(),
            values: take_arrays(&values, &UInt32Array::from(order), None)?,
        })
    }
}
