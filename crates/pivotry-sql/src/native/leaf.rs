//! A pipeline as a leaf of DataFusion's plan.

use std::fmt;
use std::sync::Arc;

use arrow::array::RecordBatchIterator;
use arrow::datatypes::SchemaRef;
use async_trait::async_trait;
use datafusion::catalog::{Session, TableProvider};
use datafusion::common::stats::Precision;
use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::common::{Statistics, internal_datafusion_err};
use datafusion::datasource::provider_as_source;
use datafusion::error::Result as Fallible;
use datafusion::execution::TaskContext;
use datafusion::logical_expr::{Expr, LogicalPlan, LogicalPlanBuilder, TableType};
use datafusion::physical_expr::{EquivalenceProperties, Partitioning, PhysicalExpr};
use datafusion::physical_plan::execution_plan::{Boundedness, EmissionType};
use datafusion::physical_plan::statistics::StatisticsArgs;
use datafusion::physical_plan::{
    DisplayAs, DisplayFormatType, ExecutionPlan, PlanProperties, SendableRecordBatchStream,
};
use pivotry_base::{Batches, Cancel, Error, Result};
use pivotry_exec::Executor;
use pivotry_io::Source;
use pivotry_plan::planner::{Chain, Incoming};
use tokio::runtime::Handle;

use super::bridge::{distinct_schema, pull, push};
use crate::error::ours;

/// A guess at the bytes of a value. The sizes of a join's sides only choose which is held in memory.
const BYTES_IN_A_CELL: f64 = 16.0;

/// What the leaves of a session run on, as an extension of its configuration.
pub(super) struct Means {
    pub(super) executor: Executor,
    /// The step's input, which a user's own session does not have.
    pub(super) input: Option<Arc<dyn Incoming>>,
    /// The groupings and sorts that share the memory of leaves.
    pub(super) holding_steps: usize,
}

/// What a leaf reads, and what it does with that.
pub(super) enum Start {
    /// One of the query's readings of the step's input.
    Reading(usize),
    Table(Arc<dyn Source>, Chain),
    Plan(LogicalPlan, Chain),
}

/// The logical half: a table that has just the pipeline's columns.
pub(super) struct Leaf {
    pub(super) start: Arc<Start>,
    /// The part of the plan that it stands for.
    pub(super) replaced: LogicalPlan,
    share: f64,
}

impl Leaf {
    pub(super) fn plan(start: Start, share: f64, replaced: &LogicalPlan) -> Result<LogicalPlan> {
        let leaf = Self { start: Arc::new(start), replaced: replaced.clone(), share };
        let scan = LogicalPlanBuilder::scan("kernels", provider_as_source(Arc::new(leaf)), None);
        match scan.and_then(LogicalPlanBuilder::build).map_err(ours)? {
            LogicalPlan::TableScan(mut scan) => {
                scan.projected_schema = Arc::clone(replaced.schema());
                Ok(LogicalPlan::TableScan(scan))
            }
            _ => Err(Error::internal("a scan became another node")),
        }
    }
}

#[async_trait]
impl TableProvider for Leaf {
    fn schema(&self) -> SchemaRef {
        distinct_schema(self.replaced.schema())
    }

    fn table_type(&self) -> TableType {
        TableType::Temporary
    }

    async fn scan(
        &self,
        session: &dyn Session,
        _: Option<&[usize]>,
        _: &[Expr],
        _: Option<usize>,
    ) -> Fallible<Arc<dyn ExecutionPlan>> {
        let means = session.config().get_extension::<Means>();
        let means = means.ok_or_else(|| internal_datafusion_err!("the session has no kernels"))?;
        let (inner, rows) = match &*self.start {
            Start::Reading(_) => (None, means.input.as_ref().and_then(|input| input.rows())),
            Start::Table(source, _) => (None, source.rows()),
            Start::Plan(plan, _) => {
                (Some(session.query_planner().create_physical_plan(plan, session).await?), None)
            }
        };
        let properties = PlanProperties::new(
            EquivalenceProperties::new(Arc::clone(self.replaced.schema().inner())),
            Partitioning::UnknownPartitioning(1),
            EmissionType::Incremental,
            Boundedness::Bounded,
        );
        Ok(Arc::new(Kernels {
            start: Arc::clone(&self.start),
            inner,
            means,
            rows: rows.map(|rows| rows as f64 * self.share),
            properties: Arc::new(properties),
        }))
    }
}

/// The physical half.
#[derive(Clone)]
struct Kernels {
    start: Arc<Start>,
    /// The plan of a [`Start::Plan`]. It has been optimized already, so it is no child.
    inner: Option<Arc<dyn ExecutionPlan>>,
    means: Arc<Means>,
    rows: Option<f64>,
    properties: Arc<PlanProperties>,
}

impl Kernels {
    fn run(self, context: Arc<TaskContext>, cancel: &Cancel) -> Result<Batches> {
        let Means { executor, input, holding_steps } = &*self.means;
        let (source, chain) = match (&*self.start, input, self.inner) {
            (Start::Reading(reading), Some(input), _) => return input.read(*reading, cancel),
            (Start::Table(source, chain), ..) => (Arc::clone(source), chain),
            (Start::Plan(plan, chain), _, Some(inner)) => {
                let (schema, runtime) = (distinct_schema(plan.schema()), Handle::current());
                let rows = pull((inner, context), Arc::clone(&schema), &runtime, cancel.clone());
                let rows = RecordBatchIterator::new(rows.map(|batch| Ok(batch?)), schema);
                (pivotry_io::from_reader(Box::new(rows))?, chain)
            }
            _ => return Err(Error::internal("a leaf has nothing to read")),
        };
        executor.run(&source, chain, *holding_steps, cancel)
    }
}

impl ExecutionPlan for Kernels {
    fn name(&self) -> &str {
        "PivotryExec"
    }

    fn properties(&self) -> &Arc<PlanProperties> {
        &self.properties
    }

    fn children(&self) -> Vec<&Arc<dyn ExecutionPlan>> {
        Vec::new()
    }

    fn apply_expressions(
        &self,
        _: &mut dyn FnMut(&Arc<dyn PhysicalExpr>) -> Fallible<TreeNodeRecursion>,
    ) -> Fallible<TreeNodeRecursion> {
        Ok(TreeNodeRecursion::Continue)
    }

    fn with_new_children(
        self: Arc<Self>,
        _: Vec<Arc<dyn ExecutionPlan>>,
    ) -> Fallible<Arc<dyn ExecutionPlan>> {
        Ok(self)
    }

    fn execute(&self, _: usize, context: Arc<TaskContext>) -> Fallible<SendableRecordBatchStream> {
        let kernels = self.clone();
        Ok(push(self.schema(), move |cancel| kernels.run(context, cancel)))
    }

    fn statistics_from_inputs(
        &self,
        _: &[Arc<Statistics>],
        _: &StatisticsArgs,
    ) -> Fallible<Arc<Statistics>> {
        let schema = self.schema();
        let guess = |each: f64| {
            self.rows
                .map_or(Precision::Absent, |rows| Precision::Inexact((rows * each).ceil() as usize))
        };
        let bytes = guess(BYTES_IN_A_CELL * schema.fields().len() as f64);
        Ok(Arc::new(
            Statistics::new_unknown(&schema).with_num_rows(guess(1.0)).with_total_byte_size(bytes),
        ))
    }
}

impl DisplayAs for Kernels {
    fn fmt_as(&self, _: DisplayFormatType, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl fmt::Debug for Kernels {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct(self.name()).field("inner", &self.inner).finish_non_exhaustive()
    }
}

impl fmt::Debug for Leaf {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Leaf").field("replaced", &self.replaced).finish_non_exhaustive()
    }
}
