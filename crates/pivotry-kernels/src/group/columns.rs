//! Settles which columns the result has and in what order, from what each table has seen.

use std::sync::{Arc, Mutex};

use arrow::array::{Array, ArrayRef, AsArray, RecordBatch, UInt32Array};
use arrow::compute::take_arrays;
use arrow::datatypes::DataType;
use pivotry_base::Result;
use pivotry_base::coded::unwrapped;

use super::Across;
use super::grouping::lock;
use super::merge::Share;
use super::setup::Setup;
use crate::aggregate::Position;
use crate::coder::{ColumnCoder, NO_ID};
use crate::expr::Expr;
use crate::shape::{OrderKeys, Purpose};
use crate::{Named, Thresholds};

/// The values of `on`, or the slots of a spread, in the result's order.
pub(super) struct Columns {
    pub(super) len: usize,
    /// One array for each `on`.
    pub(super) values: Vec<ArrayRef>,
    /// For each share, its own id for each column, or [`NO_ID`].
    pub(super) ids: Vec<Vec<u32>>,
}

impl Columns {
    pub(super) fn new(setup: &Setup, shares: &[Share], orders: &DictionaryOrders) -> Result<Self> {
        let widths = shares.iter().map(|share| share.table.extent().columns);
        let len = match &setup.spec.across {
            Across::Nothing => 1,
            Across::Rows(spread) => spread.size.or(widths.max()).unwrap_or(0),
            Across::Values(_) => return Self::of_values(setup, shares, orders),
        };
        Ok(Self { len, values: Vec::new(), ids: vec![(0..len as u32).collect(); shares.len()] })
    }

    fn of_values(setup: &Setup, shares: &[Share], orders: &DictionaryOrders) -> Result<Self> {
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
            let keys = values.iter().enumerate().map(|(on, values)| orders.sort_key(on, values));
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

/// For each `on` key that is an ordered dictionary, the distinct dictionaries that came with it.
pub(super) struct DictionaryOrders(Vec<Option<(Expr, Mutex<Seen>)>>);

type Seen = Vec<(Position, ArrayRef)>;

impl DictionaryOrders {
    pub(super) fn new(on: &[Named]) -> Self {
        let is_ordered = |key: &Named| {
            matches!(key.expr.data_type(), DataType::Dictionary(..))
                && key.field().dict_is_ordered() == Some(true)
        };
        Self(
            on.iter()
                .map(|key| is_ordered(key).then(|| (key.expr.clone(), Mutex::default())))
                .collect(),
        )
    }

    pub(super) fn note(&self, batch: &RecordBatch, position: Position) -> Result<()> {
        for (expr, seen) in self.0.iter().flatten() {
            let column = expr.evaluate(batch)?;
            let Some(entries) = column.as_any_dictionary_opt().map(|coded| coded.values()) else {
                continue;
            };
            let mut seen = lock(seen);
            match seen.iter_mut().find(|(_, known)| Arc::ptr_eq(known, entries) || known == entries)
            {
                Some((first, _)) => *first = position.min(*first),
                None => seen.push((position, Arc::clone(entries))),
            }
        }
        Ok(())
    }

    /// What to sort one key's values by: themselves, or their places in the dictionaries, where an
    /// earlier dictionary's entries come before those that a later one adds.
    fn sort_key(&self, on: usize, values: &ArrayRef) -> Result<ArrayRef> {
        let Some((_, seen)) = &self.0[on] else { return Ok(Arc::clone(values)) };
        let mut seen = lock(seen);
        seen.sort_by_key(|(first, _)| *first);
        let mut coder = ColumnCoder::new(values.data_type(), &Thresholds::default())?;
        seen.iter().try_for_each(|(_, entries)| coder.encode(entries).map(drop))?;
        Ok(Arc::new(UInt32Array::new(coder.encode(values)?.into(), values.logical_nulls())))
    }
}
