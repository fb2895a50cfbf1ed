//! A grouping's rows and states, kept by partition and then grouped one partition at a time.

use std::sync::Mutex;

use arrow::array::RecordBatch;
use pivotry_base::{Result, lock};
use pivotry_io::Scratch;
use pivotry_kernels::{Load, PARTS, Part, Parts, Routed, Router};
use rayon::prelude::*;

use super::{Stash, Stashed};
use crate::Workers;

/// Each set may have a file open for each thread.
const SETS_OF_FILES: usize = 8;

/// What one partition has been given. Its rows are in input order.
type Loads = Vec<(Load, Stashed)>;

pub(crate) struct Partitions {
    router: Router,
    loads: Vec<Mutex<Loads>>,
    /// Neighbouring partitions share files, so the disk is given back as they are finished in turn.
    files: Vec<Scratch>,
}

/// What finishing the partitions needs.
struct Finisher<'a> {
    stash: &'a Stash,
    parts: &'a Parts,
    workers: &'a Workers,
    finish: &'a (dyn Fn(Part) -> Result<()> + Sync),
}

impl Partitions {
    /// For a router's own [`PARTS`].
    pub(crate) fn new(router: &Router, stash: &Stash) -> Self {
        Self::of(router.clone(), PARTS, (0..SETS_OF_FILES).map(|_| stash.more_files()).collect())
    }

    fn of(router: Router, count: usize, files: Vec<Scratch>) -> Self {
        Self { router, loads: (0..count).map(|_| Mutex::default()).collect(), files }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.loads.iter().all(|loads| lock(loads).is_empty())
    }

    pub(crate) fn put(
        &self,
        stash: &Stash,
        partition: usize,
        load: Load,
        batch: RecordBatch,
    ) -> Result<()> {
        let stashed =
            stash.put_in(&self.files[partition * self.files.len() / self.loads.len()], batch)?;
        lock(&self.loads[partition]).push((load, stashed));
        Ok(())
    }

    /// Takes rows, in parallel. Over all calls they must come in input order.
    pub(crate) fn put_rows(&self, stash: &Stash, routed: Vec<Routed>) -> Result<()> {
        let routed = routed.into_par_iter().map(|routed| match routed.partitions() {
            count if count == self.loads.len() => Ok(routed),
            _ => self.router.route(Load::Rows, routed.batch(), self.loads.len()),
        });
        let routed = routed.collect::<Result<Vec<_>>>()?;
        (0..self.loads.len())
            .into_par_iter()
            .try_for_each(|partition| self.put_share(stash, &routed, partition))
    }

    fn put_share(&self, stash: &Stash, routed: &[Routed], partition: usize) -> Result<()> {
        let share = self.router.gather(routed, partition)?;
        share.map_or(Ok(()), |share| self.put(stash, partition, routed[0].load(), share))
    }

    /// Hands each partition to `finish` as a whole part, in parallel, within `budget` bytes between them.
    pub(crate) fn finish(
        &self,
        stash: &Stash,
        parts: &Parts,
        workers: &Workers,
        budget: usize,
        finish: &(dyn Fn(Part) -> Result<()> + Sync),
    ) -> Result<()> {
        let finisher = Finisher { stash, parts, workers, finish };
        let threads = workers.current_num_threads().min(workers.window());
        let (queue, large) = (Mutex::new(self.take()), Mutex::new(Vec::new()));
        (0..threads).into_par_iter().try_for_each(|_| {
            finisher.drain(&queue, budget / 2 / threads, &|loads, _| {
                lock(&large).push(loads);
                Ok(())
            })
        })?;
        // A group that is too large for one thread's share gets the whole.
        finisher.drain(&large, workers.group_bytes(budget), &|_, keys| {
            Err(workers.too_large(&if keys.is_empty() {
                "the one group".into()
            } else {
                format!("the group with {keys}")
            }))
        })
    }

    fn take(&self) -> Vec<Loads> {
        self.files.iter().for_each(Scratch::close);
        let loads = self.loads.iter().map(|loads| std::mem::take(&mut *lock(loads)));
        loads.filter(|loads| !loads.is_empty()).collect()
    }
}

impl Finisher<'_> {
    /// Finishes partitions until there are none. One that outgrows `budget` is split, or, if a single group
    /// is the cause, handed to `too_large` with that group's keys.
    fn drain(
        &self,
        queue: &Mutex<Vec<Loads>>,
        budget: usize,
        too_large: &dyn Fn(Loads, String) -> Result<()>,
    ) -> Result<()> {
        while let Some(loads) = { lock(queue).pop() } {
            let (mut part, mut taken) = (self.parts.part()?, 0);
            while let Some((load, stashed)) =
                loads.get(taken).filter(|_| taken == 0 || part.bytes() <= budget)
            {
                part.add(*load, &self.stash.get(stashed)?)?;
                taken += 1;
            }
            if taken == loads.len() {
                drop(loads);
                (self.finish)(part)?;
            } else if let Some(keys) = part.only_group() {
                too_large(loads, keys)?;
            } else {
                let router = part.router()?;
                drop(part);
                // Aim at a quarter of the budget each, going by how far this try came.
                let count = (4 * loads.len() / taken).next_power_of_two().min(PARTS);
                let split = self.split(
                    Partitions::of(router, count, vec![self.stash.more_files()]),
                    loads,
                    budget / 2,
                )?;
                lock(queue).extend(split);
            }
        }
        Ok(())
    }

    /// Deals loads to other partitions, about `round_bytes` at a time.
    fn split(&self, into: Partitions, loads: Loads, round_bytes: usize) -> Result<Vec<Loads>> {
        let (mut round, mut bytes, mut loads) = (Vec::new(), 0, loads.into_iter().peekable());
        while let Some((load, stashed)) = loads.next() {
            round.push(into.router.route(load, &self.stash.get(&stashed)?, into.loads.len())?);
            bytes += stashed.bytes();
            let is_full = bytes >= round_bytes.min(self.workers.waiting_bytes());
            if is_full || loads.peek().is_none_or(|(next, _)| *next != load) {
                (0..into.loads.len())
                    .try_for_each(|partition| into.put_share(self.stash, &round, partition))?;
                (round, bytes) = (Vec::new(), 0);
            }
        }
        Ok(into.take())
    }
}
