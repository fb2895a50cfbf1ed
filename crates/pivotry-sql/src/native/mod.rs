//! Moves as much of an optimized plan as it can onto Pivotry's kernels.
//!
//! A `Pipeline` is a part of the plan without branches: it starts at a table, or at rows that DataFusion
//! makes, and takes in filters, projections, groupings, sorts, limits, reshapings and joins by lookup for
//! as long as it can. It ends as a `Stretch`, which is a `Leaf` to whatever DataFusion runs above it.
//!
//! A query that is one pipeline over the step's input becomes a part of the job's own plan, and runs
//! exactly as native steps do. DataFusion's threads start only for a query that leaves it some work.

mod bridge;
mod group;
mod join;
mod leaf;
mod lower;
mod pipeline;
mod planner;
mod query;
mod scalar;
mod stretch;
mod wording;

use std::sync::Arc;

use datafusion::common::tree_node::TreeNode;
use datafusion::execution::SessionState;
use datafusion::logical_expr::LogicalPlan;
use pivotry_base::Result;
use pivotry_exec::Executor;
use pivotry_plan::planner::Chain;

use self::lower::{Lowering, Reach};
pub(crate) use self::planner::with_kernels;
use self::query::Branched;
use self::stretch::Start;
use crate::error::ours;
use crate::values::depends_on_order;

/// What a step does to its input to give the plan's rows, in columns of these names.
pub(crate) fn compile(
    plan: &LogicalPlan,
    names: Vec<String>,
    state: SessionState,
    executor: Executor,
) -> Result<Chain> {
    let depends_on_order = depends_on_order(plan);
    let lower = |reach| Lowering::new(state.execution_props(), reach).root(plan, &names);
    let (root, parts) = lower(if depends_on_order { Reach::OrderedJoins } else { Reach::Joins })?;
    if matches!(root.start, Start::Input { .. }) && root.held.is_empty() {
        return Ok(root.chain);
    }
    let has_join = plan.exists(|node| Ok(matches!(node, LogicalPlan::Join(_)))).map_err(ours)?;
    let (first, second) = ((root, parts), has_join.then(|| lower(Reach::Chains)).transpose()?);
    let query = Branched { plan: plan.clone(), depends_on_order, first, second, state, executor };
    Ok(Chain::after(Arc::new(query)))
}
