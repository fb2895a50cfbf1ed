//! Moves as much of an optimized plan as it can onto Pivotry's kernels.
//!
//! A [`Pipeline`](pipeline::Pipeline) is a stretch of the plan without branches: it starts at a table,
//! or at rows that DataFusion makes, and takes in filters, projections, groupings, sorts, limits and
//! reshapings for as long as it can. To what DataFusion runs above it, it is a [`Leaf`](leaf::Leaf).
//! The pipeline at the root becomes a part of the job's own plan, so a query that is one pipeline runs
//! exactly as native steps do, and never starts DataFusion's threads.

mod bridge;
mod group;
mod leaf;
mod lower;
mod pipeline;
mod planner;
mod query;
mod scalar;

use std::sync::Arc;

use datafusion::execution::SessionState;
use datafusion::logical_expr::LogicalPlan;
use pivotry_base::Result;
use pivotry_exec::Executor;
use pivotry_plan::planner::Chain;

use self::lower::Lowering;
use self::pipeline::Base;
#[allow(unused_imports)]
pub(crate) use self::planner::with_kernels;
use self::query::Remainder;

/// What a step does to its input to give the plan's rows, in columns of these names.
pub(crate) fn compile(
    plan: &LogicalPlan,
    names: Vec<String>,
    state: SessionState,
    executor: Executor,
) -> Result<Chain> {
    let depends_on_order = crate::values::depends_on_order(plan);
    let mut lowering = Lowering::of_job(state.execution_props());
    let (base, chain) = lowering.root(plan)?.finish(plan.schema(), names)?;
    let Base::Plan(plan) = base else { return Ok(chain) };
    let mut parts = lowering.into_parts();
    parts.keeps_order |= depends_on_order;
    Ok(Chain::after(Arc::new(Remainder { plan, parts, state, executor })).then(&chain))
}
