//! Deals rows and states to partitions by the hash of their keys.

use std::sync::Arc;

use arrow::array::{
    ArrayRef, AsArray, Int32RunArray, Int64Array, RecordBatch, StructArray, UInt32Array,
};
use arrow::compute::take_arrays;
use arrow::datatypes::{Int32Type, Int64Type, UInt32Type};
use pivotry_base::coded::coded_batch;
use pivotry_base::{Result, compact};

use super::setup::Setup;
use super::state;
use super::table::Table;
use crate::aggregate::Positions;
use crate::buckets::sort_by_bucket;
use crate::coder::KeyHasher;
use crate::fields::evaluate;

/// What a batch that is bound for a partition holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Load {
    /// The input's columns that the grouping uses, and then each row's position.
    Rows,
    /// [Exported](super::Grouped::export) states.
    States,
}

/// A batch whose rows are sorted by partition, on its way to [`Grouping::deliver`](super::Grouping::deliver).
pub struct Routed {
    load: Load,
    batch: RecordBatch,
    /// Where each partition's rows start, and where the last one's end.
    starts: Vec<u32>,
}

/// Gives the same keys the same partition. Where the numbers of partitions are powers of two, each of
/// a greater number lies within one of a smaller.
#[derive(Clone)]
pub struct Router {
    setup: Arc<Setup>,
    pub(super) hasher: Arc<KeyHasher>,
}

impl Router {
    pub(super) fn new(setup: &Arc<Setup>) -> Result<Self> {
        Ok(Self { setup: Arc::clone(setup), hasher: Arc::new(hasher(setup)?) })
    }

    /// A router that can split whatever others have put together.
    pub(super) fn splitting(setup: &Arc<Setup>) -> Result<Self> {
        Ok(Self { setup: Arc::clone(setup), hasher: Arc::new(hasher(setup)?.parting_neighbours()) })
    }

    /// Deals a batch to so many partitions.
    pub fn route(&self, load: Load, batch: &RecordBatch, partitions: usize) -> Result<Routed> {
        let batch = &if load == Load::Rows { with_whole_positions(batch)? } else { batch.clone() };
        let (starts, rows) = self.order(load, batch, partitions)?;
        let columns = take_arrays(batch.columns(), &UInt32Array::from(rows), None)?;
        Ok(Routed {
            load,
            batch: coded_batch(batch.schema_ref(), columns, batch.num_rows())?,
            starts,
        })
    }

    /// Deals adjacent rows of the input, of which the first has this position.
    pub(super) fn route_input(
        &self,
        batch: &RecordBatch,
        first: i64,
        partitions: usize,
    ) -> Result<Routed> {
        let (starts, rows) = self.order(Load::Rows, batch, partitions)?;
        let positions =
            Int64Array::from_iter_values(rows.iter().map(|&row| first + i64::from(row)));
        let mut columns = take_arrays(batch.columns(), &UInt32Array::from(rows), None)?;
        columns.push(Arc::new(positions));
        let batch = coded_batch(&self.setup.routed, columns, batch.num_rows())?;
        Ok(Routed { load: Load::Rows, batch, starts })
    }

    /// One partition's rows of several batches with one kind of load, as a batch that shares no memory
    /// with them.
    pub fn gather(&self, routed: &[Routed], partition: usize) -> Result<Option<RecordBatch>> {
        let slices: Vec<_> = routed.iter().filter_map(|routed| routed.rows_of(partition)).collect();
        let Some(first) = slices.first() else { return Ok(None) };
        match routed[0].load {
            Load::Rows => with_short_positions(compact(&self.setup.routed, &slices)?).map(Some),
            Load::States => compact(first.schema_ref(), &slices).map(Some),
        }
    }

    fn order(
        &self,
        load: Load,
        batch: &RecordBatch,
        partitions: usize,
    ) -> Result<(Vec<u32>, Vec<u32>)> {
        let keys: Vec<ArrayRef> = match load {
            Load::Rows => evaluate(&self.setup.spec.by, batch)?,
            Load::States => batch.columns()[..self.setup.spec.by.len()].to_vec(),
        };
        Ok(sort_by_partition(&self.hasher.hash(&keys, batch.num_rows())?, partitions))
    }
}

impl Routed {
    /// The rows.
    pub fn batch(&self) -> &RecordBatch {
        &self.batch
    }

    /// What the rows are.
    pub fn load(&self) -> Load {
        self.load
    }

    /// The number of partitions that it was dealt to.
    pub fn partitions(&self) -> usize {
        self.starts.len() - 1
    }

    pub(super) fn rows_of(&self, partition: usize) -> Option<RecordBatch> {
        let [start, end] = [0, 1].map(|next| self.starts[partition + next] as usize);
        (start < end).then(|| self.batch.slice(start, end - start))
    }
}

impl Load {
    /// Adds a batch of this kind to a table. Rows must come in input order.
    pub(super) fn add(self, batch: &RecordBatch, table: &mut Table) -> Result<()> {
        match self {
            Self::States => state::import(table, batch),
            Self::Rows => {
                let batch = &with_whole_positions(batch)?;
                let positions = batch.column(batch.num_columns() - 1).as_primitive::<Int64Type>();
                table.update(batch, Positions::Each(positions.values())).map(drop)
            }
        }
    }
}

/// Rows whose positions take half the room: the low half of each, and the high halves as runs, of which
/// there is one for each piece. Positions are a third of a narrow row.
fn with_short_positions(rows: RecordBatch) -> Result<RecordBatch> {
    let positions = rows.column(rows.num_columns() - 1).as_primitive::<Int64Type>().values();
    let runs = positions.chunk_by(|a, b| a >> u32::BITS == b >> u32::BITS);
    let runs = runs.scan(0, |end, run| {
        *end += run.len() as i32;
        Some((*end, (run[0] >> u32::BITS) as u32))
    });
    let (ends, highs): (Vec<i32>, Vec<u32>) = runs.unzip();
    let highs = Int32RunArray::try_new(&ends.into(), &UInt32Array::from(highs))?;
    let lows = UInt32Array::from_iter_values(positions.iter().map(|&position| position as u32));
    let halves: Vec<(&str, ArrayRef)> = vec![("high", Arc::new(highs)), ("low", Arc::new(lows))];
    with_positions(&rows, Arc::new(StructArray::try_from(halves)?))
}

fn with_whole_positions(rows: &RecordBatch) -> Result<RecordBatch> {
    let Some(halves) = rows.column(rows.num_columns() - 1).as_struct_opt() else {
        return Ok(rows.clone());
    };
    let (highs, lows) =
        (halves.column(0).as_run::<Int32Type>(), halves.column(1).as_primitive::<UInt32Type>());
    let mut positions = Vec::with_capacity(lows.len());
    for (&end, &high) in
        highs.run_ends().values().iter().zip(highs.values().as_primitive::<UInt32Type>().values())
    {
        let lows = &lows.values()[positions.len()..end as usize];
        positions.extend(lows.iter().map(|&low| i64::from(high) << u32::BITS | i64::from(low)));
    }
    with_positions(rows, Arc::new(Int64Array::from(positions)))
}

fn with_positions(rows: &RecordBatch, positions: ArrayRef) -> Result<RecordBatch> {
    let columns = [&rows.columns()[..rows.num_columns() - 1], &[positions]].concat();
    coded_batch(rows.schema_ref(), columns, rows.num_rows())
}

fn hasher(setup: &Setup) -> Result<KeyHasher> {
    KeyHasher::new(setup.spec.by.iter().map(|key| key.expr.data_type()))
}

/// Where each partition starts (and the last one ends), and the hashes' indices in that order.
pub(super) fn sort_by_partition(hashes: &[u64], partitions: usize) -> (Vec<u32>, Vec<u32>) {
    let targets = hashes.iter().map(|hash| (((hash >> 32) * partitions as u64) >> 32) as u32);
    sort_by_bucket(&targets.collect::<Vec<_>>(), partitions)
}
