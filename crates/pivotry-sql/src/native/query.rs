//! Runs the part of a query that is left to DataFusion, within the run's threads and memory.

use std::sync::Arc;

use arrow::datatypes::SchemaRef;
use datafusion::datasource::source_as_provider;
use datafusion::execution::memory_pool::FairSpillPool;
use datafusion::execution::runtime_env::RuntimeEnvBuilder;
use datafusion::execution::{SessionState, SessionStateBuilder};
use datafusion::logical_expr::LogicalPlan;
use pivotry_base::{Batches, ErrorKind, Result};
use pivotry_exec::Executor;
use pivotry_plan::planner::{Chain, Incoming, Query};
use recursive::recursive;
use tokio::runtime::{Builder, Runtime};

use super::bridge::{distinct_schema, pull, wait};
use super::leaf::{Leaf, Means};
use super::lower::Parts;
use crate::error::ours;

/// Polling a stream recurses through all the nodes of its plan.
const STACK_BYTES: usize = 8 << 20;

/// Each sort sets memory aside for merging its runs, by default more than a low limit has.
const MERGES_IN_THE_MEMORY: usize = 16;

pub(super) struct Remainder {
    pub(super) plan: LogicalPlan,
    pub(super) parts: Parts,
    pub(super) state: SessionState,
    pub(super) executor: Executor,
}

/// How DataFusion joins.
#[derive(Clone, Copy, PartialEq)]
enum Joins {
    /// The faster way, which holds one side in memory.
    Hashed,
    /// By sorting both sides, which can use temporary files.
    Merged,
}

impl Query for Remainder {
    fn schema(&self) -> SchemaRef {
        distinct_schema(self.plan.schema())
    }

    fn readings(&self) -> &[Chain] {
        &self.parts.readings
    }

    fn describe(&self) -> String {
        let mut lines = String::new();
        describe(&self.plan, 0, &mut lines);
        lines
    }

    fn run(self: Arc<Self>, input: Arc<dyn Incoming>) -> Result<Batches> {
        let mut rows = self.start(&input, Joins::Hashed)?.peekable();
        let is_too_large =
            matches!(rows.peek(), Some(Err(error)) if error.kind() == ErrorKind::Memory);
        // Merging would change the order, and so let the answer depend on the limit.
        if is_too_large && !self.parts.keeps_order {
            drop(rows);
            return self.start(&input, Joins::Merged);
        }
        Ok(Box::new(rows))
    }
}

impl Remainder {
    fn start(&self, input: &Arc<dyn Incoming>, joins: Joins) -> Result<Batches> {
        let Executor { pool, context, .. } = &self.executor;
        let threads = Threads::start(pool.current_num_threads())?;
        let state = self.session(input, joins)?;
        let planned = state.query_planner().create_physical_plan(&self.plan, &state);
        let plan = wait(planned, &context.cancel)?.map_err(ours)?;
        let running = (plan, state.task_ctx());
        let rows = pull(running, self.schema(), threads.runtime().handle(), context.cancel.clone());
        Ok(Box::new(Running { rows, _threads: threads }))
    }

    fn session(&self, input: &Arc<dyn Incoming>, joins: Joins) -> Result<SessionState> {
        let Executor { pool, context, .. } = &self.executor;
        let means = Means {
            executor: self.executor.clone(),
            input: Some(Arc::clone(input)),
            holding_steps: self.parts.holding_steps,
        };
        let partitions = if self.parts.keeps_order { 1 } else { pool.current_num_threads() };
        let mut config = self.state.config().clone().with_extension(Arc::new(means));
        let options = config.options_mut();
        // DataFusion merges a join only among several partitions.
        options.execution.target_partitions =
            partitions.max(if joins == Joins::Merged { 2 } else { 1 });
        options.optimizer.prefer_hash_join = joins == Joins::Hashed;
        let for_a_merge = &mut options.execution.sort_spill_reservation_bytes;
        *for_a_merge = (*for_a_merge).min(pool.query_bytes() / MERGES_IN_THE_MEMORY);
        let environment = RuntimeEnvBuilder::new()
            .with_memory_pool(Arc::new(FairSpillPool::new(pool.query_bytes())))
            .with_temp_file_path(context.temp_dir())
            .with_max_temp_directory_size(u64::MAX);
        let builder = SessionStateBuilder::new_from_existing(self.state.clone());
        Ok(builder
            .with_config(config)
            .with_runtime_env(environment.build_arc().map_err(ours)?)
            .build())
    }
}

/// A plan as an outline, with the nodes that its leaves stand for.
#[recursive]
fn describe(plan: &LogicalPlan, depth: usize, lines: &mut String) {
    if let LogicalPlan::TableScan(scan) = plan
        && let Ok(provider) = source_as_provider(&scan.source)
        && let Some(leaf) = provider.downcast_ref::<Leaf>()
    {
        return describe(&leaf.replaced, depth, lines);
    }
    *lines += &format!("{}{}\n", "  ".repeat(depth), plan.display());
    plan.inputs().into_iter().for_each(|input| describe(input, depth + 1, lines));
}

/// Rows, and the threads that must outlast them.
struct Running {
    rows: Batches,
    _threads: Threads,
}

impl Iterator for Running {
    type Item = <Batches as Iterator>::Item;

    fn next(&mut self) -> Option<Self::Item> {
        self.rows.next()
    }
}

/// DataFusion's threads. Dropping them waits for its tasks, so that their temporary files are gone.
struct Threads(Option<Runtime>);

impl Threads {
    fn start(count: usize) -> Result<Self> {
        let mut builder = Builder::new_multi_thread();
        builder.worker_threads(count).thread_name("pivotry-sql").thread_stack_size(STACK_BYTES);
        Ok(Self(Some(builder.build()?)))
    }

    fn runtime(&self) -> &Runtime {
        self.0.as_ref().expect("only dropping takes it")
    }
}

impl Drop for Threads {
    /// Tokio refuses to wait on a thread of another runtime, which the caller's may be.
    fn drop(&mut self) {
        let (runtime, (done, stopped)) = (self.0.take(), tokio::sync::oneshot::channel::<()>());
        std::thread::spawn(move || drop((runtime, done)));
        _ = wait(stopped, &Default::default());
    }
}
