//! A grouping at work: takes batches from many threads, and gives the result.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard};

use arrow::array::RecordBatch;
use arrow::datatypes::Schema;
use pivotry_base::{Result, lock};
use rayon::prelude::*;

use super::columns::Columns;
use super::merge::{Share, move_groups, separate};
use super::setup::Setup;
use super::table::Table;
use super::{Across, GroupBy, Grouped, Routed, state};
use crate::Thresholds;
use crate::aggregate::{Position, Positions};
use crate::categories::Dictionaries;
use crate::coder::KeyHasher;
use crate::fields::evaluate;

/// Partitions for each thread: enough to even out their sizes, and few enough that each one's share of
/// a batch is worth a call.
const PARTITIONS_PER_THREAD: usize = 2;
const MAX_PARTITIONS: usize = 64;

/// A [`GroupBy`] at work. It is sized for the `rayon` pool that it is made on, and runs on that pool.
///
/// [`absorb`](Self::absorb) every batch, [`deliver`](Self::deliver) what that returns, then
/// [`finish`](Self::finish).
pub struct Grouping {
    setup: Arc<Setup>,
    hasher: KeyHasher,
    /// One for each thread of the pool.
    locals: Vec<Mutex<Table>>,
    partitions: Vec<Mutex<Table>>,
    is_routing: AtomicBool,
    /// Those of the tables that have been taken away.
    other_rows: AtomicU64,
    /// For each `by` and then each `on` key, if it is an ordered dictionary.
    dictionaries: Vec<Option<Dictionaries>>,
}

impl Grouping {
    /// Starts a grouping of rows with this logical schema.
    pub fn new(spec: &GroupBy, input: &Schema, thresholds: &Thresholds) -> Result<Self> {
        let setup = Arc::new(Setup::new(spec, input, thresholds)?);
        let threads = rayon::current_num_threads();
        let partitions = if spec.by.is_empty() {
            1
        } else {
            MAX_PARTITIONS.min(PARTITIONS_PER_THREAD * threads)
        };
        let tables =
            |count| (0..count).map(|_| Table::new(&setup).map(Mutex::new)).collect::<Result<_>>();
        Ok(Self {
            hasher: KeyHasher::new(spec.by.iter().map(|key| key.expr.data_type()))?,
            locals: tables(threads)?,
            partitions: tables(partitions)?,
            other_rows: AtomicU64::new(0),
            is_routing: AtomicBool::new(!setup.is_mergeable()?),
            dictionaries: setup.keys().map(|key| Dictionaries::of(&key.field())).collect(),
            setup,
        })
    }

    /// Takes a batch, whose columns may be coded and whose first row is at `position`. Any number of
    /// threads may call this at once, with batches in any order. Rows that come back still have to be
    /// [delivered](Self::deliver).
    pub fn absorb(&self, batch: &RecordBatch, position: Position) -> Result<Option<Routed>> {
        if batch.num_rows() == 0 {
            return Ok(None);
        }
        let batch = self.setup.project(batch)?;
        for (key, dictionaries) in self.setup.keys().zip(&self.dictionaries) {
            if let Some(dictionaries) = dictionaries {
                dictionaries.note(&key.expr.evaluate(&batch)?, position);
            }
        }
        if self.is_routing.load(Ordering::Relaxed) {
            let hashes =
                self.hasher.hash(&evaluate(&self.setup.spec.by, &batch)?, batch.num_rows())?;
            return Routed::new(&batch, position, &hashes, self.partitions.len()).map(Some);
        }
        let scatter = self.local().update(&batch, Positions::From(position.0))?;
        if scatter > self.setup.thresholds.local_cells / self.locals.len().max(2) {
            self.is_routing.store(true, Ordering::Relaxed);
        }
        Ok(None)
    }

    /// How many routed rows are worth gathering for one call of [`deliver`](Self::deliver).
    pub fn round_rows(&self) -> usize {
        self.setup.thresholds.round_rows * self.locals.len()
    }

    /// Hands routed rows to their partitions, in parallel. Over all calls they must come in input
    /// order. Other threads may go on absorbing meanwhile.
    pub fn deliver(&self, routed: &[Routed]) -> Result<()> {
        if routed.is_empty() {
            return Ok(());
        }
        // What the threads gathered came earlier. Moving it now keeps the partitions' rows nearly in order.
        if self.locals.iter().any(|table| !lock(table).first.is_empty()) {
            move_groups(self.take(&self.locals)?, &self.partitions, &self.hasher, true)?;
        }
        self.partitions.par_iter().enumerate().try_for_each(|(partition, table)| {
            let mut table = lock(table);
            routed.iter().try_for_each(|routed| routed.deliver(partition, &mut table))
        })
    }

    /// Adds a batch of states that another grouping of the same [`GroupBy`] [exported](Grouped::export).
    /// Positions must be comparable between the two. Like `absorb`, this may run on any thread.
    pub fn import(&self, states: &RecordBatch) -> Result<()> {
        state::import(&mut self.local(), states)
    }

    /// Merges what the threads have seen, and leaves this grouping empty.
    pub fn finish(&self) -> Result<Grouped> {
        let (locals, partitions) = (self.take(&self.locals)?, self.take(&self.partitions)?);
        let other_rows = self.other_rows.swap(0, Ordering::Relaxed);
        let mut shares =
            separate(locals, partitions.into_iter().map(Mutex::new).collect(), &self.hasher)?;
        let spec = &self.setup.spec;
        if shares.is_empty() && spec.by.is_empty() && !matches!(spec.across, Across::Rows(_)) {
            let mut table = Table::new(&self.setup)?;
            table.open_only_row()?;
            shares.push(Share { table, rows: vec![0] });
        }
        let categories = self
            .dictionaries
            .iter()
            .map(|each| each.as_ref().map(Dictionaries::categories).transpose());
        let mut of_by = categories.collect::<Result<Vec<_>>>()?;
        let columns = Columns::new(&self.setup, &shares, &of_by.split_off(spec.by.len()))?;
        Grouped::new(Arc::clone(&self.setup), shares, columns, of_by, other_rows)
    }

    /// Swaps tables for empty ones.
    fn take(&self, tables: &[Mutex<Table>]) -> Result<Vec<Table>> {
        let taken = tables.iter().map(|table| {
            let table = std::mem::replace(&mut *lock(table), Table::new(&self.setup)?);
            self.other_rows.fetch_add(table.other_rows, Ordering::Relaxed);
            Ok(table)
        });
        taken.collect()
    }

    fn local(&self) -> MutexGuard<'_, Table> {
        lock(&self.locals[rayon::current_thread_index().unwrap_or(0) % self.locals.len()])
    }
}
