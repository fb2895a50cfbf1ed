//! Gives an SQL engine its input, and runs the chains of kernels within its queries.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use pivotry_base::{Batches, Cancel, Notes, Result};
use pivotry_io::{Context, Source};
use pivotry_kernels::Thresholds;
use pivotry_plan::planner::{Chain, Incoming, Plan, Query};

use crate::execution::{Clock, Execution};
use crate::stream::Stream;
use crate::{Progress, Runner, Workers};

/// What it takes to run a [`Chain`] on its own, from any thread.
#[derive(Clone)]
pub struct Executor {
    /// The threads, and their memory.
    pub pool: Arc<Workers>,
    /// What stops a run, and where it sets rows aside.
    pub context: Context,
    /// Where the kernels change strategy.
    pub thresholds: Thresholds,
}

impl Executor {
    /// Runs a chain that is one of so many with groupings or sorts, which share a part of the memory.
    /// Its rows have exactly its schema.
    pub fn run(
        &self,
        source: &Arc<dyn Source>,
        chain: &Chain,
        sharing: usize,
        cancel: &Cancel,
    ) -> Result<Batches> {
        self.run_counted(source, chain, sharing, cancel, Default::default())
    }

    fn run_counted(
        &self,
        source: &Arc<dyn Source>,
        chain: &Chain,
        sharing: usize,
        cancel: &Cancel,
        (notes, progress): (Notes, Progress),
    ) -> Result<Batches> {
        let runner = Runner {
            plan: Plan::of_chain(chain.clone(), self.thresholds)?,
            pool: Arc::new(self.pool.for_chains(sharing)),
            context: Context { cancel: cancel.clone(), ..self.context.clone() },
            progress,
        };
        let clock = &mut Clock::start();
        let started = Execution { runner: &runner, notes, clock, earlier: None }.begin(source)?;
        Ok(Box::new(started.into_stream().into_plain(&runner.pool, cancel)))
    }
}

/// A source, and what the steps before a query do to it.
struct Input {
    executor: Executor,
    source: Arc<dyn Source>,
    readings: Vec<Chain>,
    /// However often the source is read, the run counts its rows once.
    counts: (Notes, Progress),
    is_counted: AtomicBool,
}

impl Incoming for Input {
    fn rows(&self) -> Option<u64> {
        self.source.rows()
    }

    fn read(&self, reading: usize, cancel: &Cancel) -> Result<Batches> {
        let is_first = reading == 0 && !self.is_counted.swap(true, Relaxed);
        let counts = if is_first { self.counts.clone() } else { Default::default() };
        let sharing = self.readings.iter().map(Chain::holding_steps).sum();
        self.executor.run_counted(&self.source, &self.readings[reading], sharing, cancel, counts)
    }
}

impl Execution<'_> {
    /// Runs a query that reads the source itself, each time through the `head` of the plan.
    pub(crate) fn query_source(
        &self,
        source: &Arc<dyn Source>,
        head: &Chain,
        query: &Arc<dyn Query>,
    ) -> Result<Stream> {
        self.run_query(source, head, query, self.runner.progress.clone())
    }

    /// Runs a query over rows that come only once. They are set aside first, so that it can read them
    /// again, and on threads of its own.
    pub(crate) fn query(&mut self, input: Stream, query: &Arc<dyn Query>) -> Result<Stream> {
        let source = self.shelve(input, self.runner.state_bytes() / 2)?;
        self.run_query(&source, &Chain::new(source.schema()), query, Progress::default())
    }

    fn run_query(
        &self,
        source: &Arc<dyn Source>,
        head: &Chain,
        query: &Arc<dyn Query>,
        progress: Progress,
    ) -> Result<Stream> {
        let Runner { plan, pool, context, .. } = self.runner;
        let input = Input {
            executor: Executor {
                pool: Arc::clone(pool),
                context: context.clone(),
                thresholds: *plan.thresholds(),
            },
            source: Arc::clone(source),
            readings: query.readings().iter().map(|reading| head.clone().then(reading)).collect(),
            counts: (self.notes.clone(), progress),
            is_counted: AtomicBool::new(false),
        };
        Ok(Stream::of_batches(query.schema(), Arc::clone(query).run(Arc::new(input))?))
    }
}
