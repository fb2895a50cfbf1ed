//! A pipeline as a leaf of DataFusion's plan.

use std::fmt;
use std::sync::Arc;

use arrow::datatypes::SchemaRef;
use async_trait::async_trait;
use datafusion::catalog::{Session, TableProvider};
use datafusion::common::stats::Precision;
use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::common::{DFSchemaRef, Statistics, internal_datafusion_err};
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
use tokio::runtime::Handle;

use super::bridge::{distinct_schema, pull, push};
use super::stretch::{Means, Start, Stretch, Taker};
use crate::error::ours;

/// A guess at the bytes of a value. The sizes of a join's sides only choose which is held in memory.
const BYTES_IN_A_CELL: f64 = 16.0;

/// The logical half: a table that has just the pipeline's columns.
pub(super) struct Leaf {
    stretch: Arc<Stretch>,
    schema: DFSchemaRef,
    /// A guess at its rows, as a share of those of its start.
    share: f64,
}

impl Leaf {
    pub(super) fn plan(stretch: Stretch, share: f64, schema: &DFSchemaRef) -> Result<LogicalPlan> {
        let leaf = Self { stretch: Arc::new(stretch), schema: Arc::clone(schema), share };
        let scan = LogicalPlanBuilder::scan("kernels", provider_as_source(Arc::new(leaf)), None);
        match scan.and_then(LogicalPlanBuilder::build).map_err(ours)? {
            LogicalPlan::TableScan(mut scan) => {
                scan.projected_schema = Arc::clone(schema);
                Ok(LogicalPlan::TableScan(scan))
            }
            _ => Err(Error::internal("a scan became another node")),
        }
    }
}

#[async_trait]
impl TableProvider for Leaf {
    fn schema(&self) -> SchemaRef {
        distinct_schema(&self.schema)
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
        let (inner, rows) = match &self.stretch.start {
            Start::Input { .. } => (None, means.input.as_ref().and_then(|input| input.rows())),
            Start::Table(source) => (None, source.rows()),
            Start::Plan(plan) => {
                (Some(session.query_planner().create_physical_plan(plan, session).await?), None)
            }
        };
        let properties = PlanProperties::new(
            EquivalenceProperties::new(Arc::clone(self.schema.inner())),
            Partitioning::UnknownPartitioning(1),
            EmissionType::Incremental,
            Boundedness::Bounded,
        );
        Ok(Arc::new(Kernels {
            stretch: Arc::clone(&self.stretch),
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
    stretch: Arc<Stretch>,
    /// The plan of a [`Start::Plan`]. It has been optimized already, so it is no child.
    inner: Option<Arc<dyn ExecutionPlan>>,
    means: Arc<Means>,
    rows: Option<f64>,
    properties: Arc<PlanProperties>,
}

impl Kernels {
    fn run(self, context: Arc<TaskContext>, cancel: &Cancel) -> Result<Batches> {
        let rows = self.inner.map(|inner| pull(inner, context, &Handle::current(), cancel.clone()));
        self.stretch.run(&self.means, rows, Taker::DataFusion, cancel)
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
        f.debug_struct("Leaf").field("schema", &self.schema).finish_non_exhaustive()
    }
}
