//! Rows and states that a grouping or a sort sets aside, and how they come back in order.

mod partitions;
mod runs;

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use arrow::array::RecordBatch;
use pivotry_base::{Cancel, Result};
use pivotry_io::{Scratch, Stored};

use crate::size::Size;
use crate::{Progress, Runner};

pub(crate) use partitions::Partitions;
pub(crate) use runs::{Run, Runs};

/// Keeps batches: in memory as far as it is allowed to, and the rest on disk.
pub(crate) struct Stash {
    scratch: Scratch,
    allowed: AtomicUsize,
    held: Arc<AtomicUsize>,
    progress: Progress,
    cancel: Cancel,
}

/// A batch in a [`Stash`].
pub(crate) enum Stashed {
    Held(RecordBatch, Claim),
    Stored(Stored),
}

/// Memory that counts as held until this is dropped.
pub(crate) struct Claim {
    bytes: usize,
    held: Arc<AtomicUsize>,
}

impl Stash {
    /// At first it may hold nothing in memory.
    pub(crate) fn new(runner: &Runner) -> Self {
        Self {
            scratch: Scratch::new(&runner.context),
            allowed: AtomicUsize::new(0),
            held: Arc::default(),
            progress: runner.progress.clone(),
            cancel: runner.context.cancel.clone(),
        }
    }

    pub(crate) fn allow(&self, bytes: usize) {
        self.allowed.store(bytes, Relaxed);
    }

    /// The batch must be [compact](pivotry_base::compact).
    pub(crate) fn put(&self, batch: RecordBatch) -> Result<Stashed> {
        self.put_in(&self.scratch, batch)
    }

    /// Files of their own for some batches, which go as soon as those have.
    fn more_files(&self) -> Scratch {
        self.scratch.another()
    }

    fn put_in(&self, scratch: &Scratch, batch: RecordBatch) -> Result<Stashed> {
        self.cancel.check()?;
        let claim = Claim { bytes: batch.bytes(), held: Arc::clone(&self.held) };
        if self.held.fetch_add(claim.bytes, Relaxed) + claim.bytes < self.allowed.load(Relaxed) {
            return Ok(Stashed::Held(batch, claim));
        }
        drop(claim);
        let stored = scratch.write(&batch)?;
        self.progress.0.bytes_spilled.fetch_add(stored.bytes(), Relaxed);
        Ok(Stashed::Stored(stored))
    }

    pub(crate) fn get(&self, stashed: &Stashed) -> Result<RecordBatch> {
        self.cancel.check()?;
        match stashed {
            Stashed::Held(batch, _) => Ok(batch.clone()),
            Stashed::Stored(stored) => stored.read(),
        }
    }
}

impl Stashed {
    pub(crate) fn bytes(&self) -> usize {
        match self {
            Self::Held(_, claim) => claim.bytes,
            Self::Stored(stored) => stored.bytes() as usize,
        }
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        self.held.fetch_sub(self.bytes, Relaxed);
    }
}
