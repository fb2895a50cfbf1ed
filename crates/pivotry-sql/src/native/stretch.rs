//! A pipeline that is complete, and how it runs.

use std::sync::Arc;

use arrow::array::RecordBatchIterator;
use datafusion::logical_expr::LogicalPlan;
use pivotry_base::{Batches, Cancel, Error, Result};
use pivotry_exec::Executor;
use pivotry_io::Source;
use pivotry_plan::planner::{Chain, Incoming, Terms};

use super::bridge::distinct_schema;
use super::join::Held;

/// What the stretches of a query run on. Its leaves find it in the session's configuration.
pub(super) struct Means {
    pub(super) executor: Executor,
    /// The step's input, which a user's own session does not have.
    pub(super) input: Option<Arc<dyn Incoming>>,
    /// The groupings and sorts that share one part of the memory.
    pub(super) holding_steps: usize,
    /// The lookups that share another.
    pub(super) lookups: usize,
}

/// Where a pipeline's rows come from.
#[derive(Clone)]
pub(super) enum Start {
    /// The step's input. However often it is read, the run counts its rows once.
    Input {
        is_counted: bool,
    },
    Table(Arc<dyn Source>),
    /// What DataFusion runs.
    Plan(LogicalPlan),
}

pub(super) struct Stretch {
    pub(super) start: Start,
    pub(super) chain: Chain,
    /// The other sides of the chain's joins.
    pub(super) held: Vec<Arc<Held>>,
}

/// Who takes a stretch's rows.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Taker {
    /// They may stay coded.
    Kernels,
    DataFusion,
}

impl Stretch {
    /// Its rows. `of_plan` are those of its [`Start::Plan`].
    pub(super) fn run(
        &self,
        means: &Means,
        of_plan: Option<Batches>,
        taker: Taker,
        cancel: &Cancel,
    ) -> Result<Batches> {
        let Means { executor, input, holding_steps, lookups } = means;
        for held in &self.held {
            let rows = || held.stretch.run(means, None, Taker::Kernels, cancel);
            held.build(rows, executor.pool.query_bytes() / lookups, &executor.thresholds)?;
        }
        let terms = Terms {
            sharing: *holding_steps,
            keeps_codes: taker == Taker::Kernels,
            cancel: cancel.clone(),
        };
        let source = match (&self.start, input, of_plan) {
            (Start::Input { is_counted }, Some(input), _) => {
                return input.read(&self.chain, *is_counted, terms);
            }
            (Start::Table(source), ..) => Arc::clone(source),
            (Start::Plan(plan), _, Some(rows)) => {
                let rows = rows.map(|batch| Ok(batch?));
                let rows = RecordBatchIterator::new(rows, distinct_schema(plan.schema()));
                pivotry_io::from_reader(Box::new(rows))?
            }
            _ => return Err(Error::internal("a part of a query has nothing to read")),
        };
        executor.run(&source, &self.chain, terms)
    }
}
