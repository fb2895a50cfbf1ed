//! Lets a user's own session run the reshaping nodes.

use std::sync::Arc;

use async_trait::async_trait;
use datafusion::catalog::Session;
use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::error::Result as Fallible;
use datafusion::execution::context::QueryPlanner;
use datafusion::execution::{SessionState, SessionStateBuilder};
use datafusion::logical_expr::LogicalPlan;
use datafusion::physical_plan::ExecutionPlan;
use pivotry_base::{Error, ErrorKind, Result};
use pivotry_exec::{Executor, Workers};
use rayon::ThreadPoolBuilder;

use super::lower::{Lowering, Reach};
use super::stretch::Means;
use crate::error::carried;
use crate::reshape::nodes::Reshape;

/// The same session, whose own planner gets each reshaping node as the scan of a table.
pub(crate) fn with_kernels(state: SessionState) -> Result<SessionStateBuilder> {
    let threads = state.config().target_partitions();
    let pool = Workers::new(None, |most| {
        let pool = ThreadPoolBuilder::new().num_threads(threads.min(most)).build();
        pool.map(Arc::new).map_err(|error| Error::new(ErrorKind::Io, error.to_string()))
    })?;
    let executor = Executor {
        pool: Arc::new(pool),
        context: Default::default(),
        thresholds: Default::default(),
    };
    let means = Means { executor, input: None, holding_steps: 1, lookups: 0 };
    // Building a state would otherwise put an empty catalog in the place of the user's.
    let config = state.config().clone().with_create_default_catalog_and_schema(false);
    let config = config.with_extension(Arc::new(means));
    let planner = Arc::new(Planner(Arc::clone(state.query_planner())));
    Ok(SessionStateBuilder::new_from_existing(state)
        .with_config(config)
        .with_query_planner(planner))
}

#[derive(Debug)]
struct Planner(Arc<dyn QueryPlanner + Send + Sync>);

#[async_trait]
impl QueryPlanner for Planner {
    async fn create_physical_plan(
        &self,
        plan: &LogicalPlan,
        session: &dyn Session,
    ) -> Fallible<Arc<dyn ExecutionPlan>> {
        let stop_at_ours = |node: &LogicalPlan| match Reshape::of(node) {
            Some(_) => Ok(TreeNodeRecursion::Stop),
            None => Ok(TreeNodeRecursion::Continue),
        };
        if plan.apply_with_subqueries(stop_at_ours)? != TreeNodeRecursion::Stop {
            return self.0.create_physical_plan(plan, session).await;
        }
        let lowered =
            Lowering::new(session.execution_props(), Reach::Reshaping).for_datafusion(plan);
        self.0.create_physical_plan(&lowered.map_err(carried)?, session).await
    }
}
