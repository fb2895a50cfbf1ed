//! A table that threads take turns at, and whose size any of them can read without waiting.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use pivotry_base::{Result, lock};

use super::setup::Setup;
use super::table::Table;

pub(super) struct Slot {
    table: Mutex<Table>,
    bytes: AtomicUsize,
}

impl Slot {
    pub(super) fn new(setup: &Arc<Setup>) -> Result<Self> {
        Ok(Self { table: Mutex::new(Table::new(setup)?), bytes: AtomicUsize::new(0) })
    }

    /// The table's memory, which is 0 exactly if it has no group.
    pub(super) fn bytes(&self) -> usize {
        self.bytes.load(Relaxed)
    }

    /// `work` runs under a lock, so it must not wait for `rayon` tasks.
    pub(super) fn with<T>(&self, work: impl FnOnce(&mut Table) -> T) -> T {
        let mut table = lock(&self.table);
        let result = work(&mut table);
        self.bytes.store(if table.first.is_empty() { 0 } else { table.bytes() }, Relaxed);
        result
    }
}
