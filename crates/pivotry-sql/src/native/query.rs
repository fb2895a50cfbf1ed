//! Runs a query of several parts, within the run's threads and memory.

use std::sync::Arc;
use std::time::Duration;

use arrow::datatypes::SchemaRef;
use datafusion::execution::memory_pool::FairSpillPool;
use datafusion::execution::runtime_env::RuntimeEnvBuilder;
use datafusion::execution::{SessionState, SessionStateBuilder};
use datafusion::logical_expr::LogicalPlan;
use pivotry_base::{Batches, Cancel, ErrorKind, Result};
use pivotry_exec::Executor;
use pivotry_plan::planner::{Chain, Incoming, Query};
use tokio::runtime::{Builder, Runtime};

use super::bridge::{pull, wait};
use super::lower::Parts;
use super::stretch::{Means, Start, Stretch, Taker};
use crate::error::{ours, without_numbers};

/// Polling a stream recurses through all the nodes of its plan.
const STACK_BYTES: usize = 8 << 20;

/// How long a cancelled run waits for its tasks. A join without keys can go for minutes without a pause.
const GRACE: Duration = Duration::from_secs(1);

/// Each sort sets memory aside for merging its runs, by default more than a low limit has.
const MERGES_IN_THE_MEMORY: usize = 16;

/// A query that is more than one chain over the step's input.
pub(super) struct Branched {
    /// As the optimizer left it.
    pub(super) plan: LogicalPlan,
    pub(super) depends_on_order: bool,
    /// The way that is tried first.
    pub(super) first: (Stretch, Parts),
    /// The way without lookups, for a query that has a join.
    pub(super) second: Option<(Stretch, Parts)>,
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

impl Query for Branched {
    fn schema(&self) -> SchemaRef {
        Arc::clone(self.first.0.chain.schema())
    }

    /// The second way reads at least what the first does.
    fn readings(&self) -> &[Chain] {
        &self.second.as_ref().unwrap_or(&self.first).1.readings
    }

    fn describe(&self) -> String {
        without_numbers(&self.plan.display_indent().to_string())
    }

    /// A join that proves too large for the memory is tried again by merging, unless that would change
    /// the order of rows which the answer depends on.
    fn run(self: Arc<Self>, input: Arc<dyn Incoming>) -> Result<Batches> {
        let second = self.second.as_ref();
        let second = second.filter(|(_, parts)| !parts.has_sorted_leaf && !self.depends_on_order);
        match (self.start(&self.first, &input, Joins::Hashed), second) {
            (Err(error), Some(second)) if error.kind() == ErrorKind::Memory => {
                self.start(second, &input, Joins::Merged)
            }
            (outcome, _) => outcome,
        }
    }
}

impl Branched {
    /// Runs it as far as its first rows.
    fn start(
        &self,
        (root, parts): &(Stretch, Parts),
        input: &Arc<dyn Incoming>,
        joins: Joins,
    ) -> Result<Batches> {
        let (executor, cancel) = (self.executor.clone(), &self.executor.context.cancel);
        let Parts { holding_steps, lookups, .. } = *parts;
        let means = Means { executor, input: Some(Arc::clone(input)), holding_steps, lookups };
        let means = Arc::new(means);
        let of_plan = match &root.start {
            Start::Plan(plan) => {
                let keeps_order = parts.has_sorted_leaf || self.depends_on_order;
                Some(self.on_datafusion(plan, &self.session(&means, joins, keeps_order)?)?)
            }
            _ => None,
        };
        let mut rows = root.run(&means, of_plan, Taker::Kernels, cancel)?;
        let first = rows.next().transpose()?;
        Ok(Box::new(Running {
            rows: Box::new(first.map(Ok).into_iter().chain(rows)),
            _kept: means,
        }))
    }

    fn on_datafusion(&self, plan: &LogicalPlan, state: &SessionState) -> Result<Batches> {
        let Executor { pool, context, .. } = &self.executor;
        let threads = Threads::start(pool.current_num_threads(), &context.cancel)?;
        let planned = state.query_planner().create_physical_plan(plan, state);
        let plan = wait(planned, &context.cancel)?.map_err(ours)?;
        let rows = pull(plan, state.task_ctx(), threads.runtime().handle(), context.cancel.clone());
        Ok(Box::new(Running { rows, _kept: threads }))
    }

    fn session(&self, means: &Arc<Means>, joins: Joins, keeps_order: bool) -> Result<SessionState> {
        let Executor { pool, context, .. } = &self.executor;
        let mut config = self.state.config().clone().with_extension(Arc::clone(means));
        let options = config.options_mut();
        options.execution.target_partitions = match joins {
            _ if keeps_order => 1,
            Joins::Hashed => pool.current_num_threads(),
            // DataFusion merges a join only among several partitions, and each needs room to sort.
            Joins::Merged => 2,
        };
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

/// Rows, and something that must outlast them.
struct Running<T> {
    rows: Batches,
    _kept: T,
}

impl<T> Iterator for Running<T> {
    type Item = <Batches as Iterator>::Item;

    fn next(&mut self) -> Option<Self::Item> {
        self.rows.next()
    }
}

/// DataFusion's threads. Dropping them waits for its tasks, so that their temporary files are gone.
struct Threads(Option<Runtime>, Cancel);

impl Threads {
    fn start(count: usize, cancel: &Cancel) -> Result<Self> {
        let mut builder = Builder::new_multi_thread();
        builder.worker_threads(count).thread_name("pivotry-sql").thread_stack_size(STACK_BYTES);
        Ok(Self(Some(builder.build()?), cancel.clone()))
    }

    fn runtime(&self) -> &Runtime {
        self.0.as_ref().expect("only dropping takes it")
    }
}

impl Drop for Threads {
    /// Tokio refuses to wait on a thread of another runtime, which the caller's may be.
    fn drop(&mut self) {
        let (runtime, (done, stopped)) = (self.0.take(), tokio::sync::oneshot::channel::<()>());
        let is_cancelled = self.1.check().is_err();
        std::thread::spawn(move || {
            match runtime {
                Some(runtime) if is_cancelled => runtime.shutdown_timeout(GRACE),
                runtime => drop(runtime),
            }
            drop(done);
        });
        _ = wait(stopped, &Default::default());
    }
}
