//! Walks a logical plan from its leaves, and divides it between our kernels and DataFusion.

use std::sync::Arc;

use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::datasource::source_as_provider;
use datafusion::execution::context::ExecutionProps;
use datafusion::logical_expr::{
    Aggregate, Expr as Logical, ExprSchemable, FetchType, Join, JoinType, LogicalPlan, SkipType,
    Subquery,
};
use pivotry_base::{Error, Result};
use pivotry_plan::planner::Chain;
use recursive::recursive;

use super::group::{Cells, Grouping};
use super::join::{Held, is_by_lookup, keeps_both};
use super::leaf::Leaf;
use super::pipeline::{Pipeline, distinct_names};
use super::scalar::{is_plain, is_self_contained};
use super::stretch::{Start, Stretch};
use crate::error::{carried, ours};
use crate::reshape::nodes::{Kind, Reshape};
use crate::tables::Table;

pub(super) struct Lowering<'a> {
    properties: &'a ExecutionProps,
    reach: Reach,
    parts: Parts,
}

/// What is moved onto our kernels. Each takes in those before it.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(super) enum Reach {
    /// Only what DataFusion cannot do: in a user's own session, functions have their own meaning.
    Reshaping,
    /// All that has one input.
    Chains,
    /// Joins too, holding the side that seems smaller.
    Joins,
    /// Joins too, in the order of their left side.
    OrderedJoins,
}

/// What the stretches of a plan come to.
#[derive(Clone, Default)]
pub(super) struct Parts {
    /// The chains that read the step's input.
    pub(super) readings: Vec<Chain>,
    /// The groupings and sorts in all chains.
    pub(super) holding_steps: usize,
    pub(super) lookups: usize,
    /// Whether DataFusion gets rows whose order it has to keep.
    pub(super) has_sorted_leaf: bool,
}

/// A plan in which all that can be moved has been.
enum Lowered<'a> {
    Ours(Pipeline<'a>),
    Theirs(LogicalPlan),
}

impl<'a> Lowering<'a> {
    pub(super) fn new(properties: &'a ExecutionProps, reach: Reach) -> Self {
        Self { properties, reach, parts: Parts::default() }
    }

    /// The stretch that ends with a plan, in columns of these names.
    pub(super) fn root(mut self, plan: &LogicalPlan, names: &[String]) -> Result<(Stretch, Parts)> {
        let stretch = self.ending_with(plan)?.finish(plan.schema(), names.to_vec())?;
        Ok((self.parts.add(stretch), self.parts))
    }

    /// The plan with a leaf in place of each pipeline.
    pub(super) fn for_datafusion(&mut self, plan: &LogicalPlan) -> Result<LogicalPlan> {
        let lowered = self.lower(plan)?;
        self.close(lowered, plan)
    }

    #[recursive]
    fn lower(&mut self, plan: &LogicalPlan) -> Result<Lowered<'a>> {
        if let Some(pipeline) = self.scan(plan) {
            return Ok(Lowered::Ours(pipeline));
        }
        if let Some(node) = Reshape::of(plan) {
            return self.reshape(node, plan).map(Lowered::Ours);
        }
        if let LogicalPlan::Join(join) = plan
            && self.reach >= Reach::Joins
            && is_by_lookup(join)
        {
            return self.join(join, plan);
        }
        match plan.inputs()[..] {
            [input] if self.can_take(plan) => {
                let input = self.lower(input)?;
                self.extend(input, plan)
            }
            _ => self.leave(plan).map(Lowered::Theirs),
        }
    }

    fn scan(&self, plan: &LogicalPlan) -> Option<Pipeline<'a>> {
        let LogicalPlan::TableScan(scan) = plan else { return None };
        let provider = source_as_provider(&scan.source).ok()?;
        let table = provider.downcast_ref::<Table>()?;
        Some(Pipeline::of_table(table, scan.projection.as_deref(), self.properties))
    }

    fn can_take(&self, plan: &LogicalPlan) -> bool {
        let is_known = match plan {
            LogicalPlan::Filter(_) | LogicalPlan::Projection(_) => true,
            LogicalPlan::Aggregate(_) | LogicalPlan::SubqueryAlias(_) => true,
            LogicalPlan::Sort(sort) => sort.expr.iter().all(|key| {
                let is_plain = key.expr.get_type(sort.input.schema()).is_ok_and(|at| is_plain(&at));
                is_plain && !key.expr.is_volatile()
            }),
            LogicalPlan::Limit(_) => limit(plan).is_some(),
            _ => false,
        };
        self.reach >= Reach::Chains && is_known && plan.expressions().iter().all(is_self_contained)
    }

    /// Adds a node to what has become of its one input.
    fn extend(&mut self, input: Lowered<'a>, plan: &LogicalPlan) -> Result<Lowered<'a>> {
        let is_worth_moving = matches!(plan, LogicalPlan::Aggregate(_) | LogicalPlan::Sort(_));
        if !is_worth_moving && matches!(input, Lowered::Theirs(_)) {
            return self.over([input], plan);
        }
        let mut pipeline = self.pipeline(&input);
        match plan {
            LogicalPlan::Filter(node) => pipeline.filter(&node.input, &node.predicate)?,
            LogicalPlan::Projection(node) => {
                let columns = pipeline.scope(node.input.schema()).lower_all(&node.expr)?;
                pipeline.select(columns, &node.schema)?;
            }
            LogicalPlan::Aggregate(node) => match Grouping::new(node, &pipeline)? {
                Some(grouping) => grouping.extend(&mut pipeline)?,
                None => return self.over([input], plan),
            },
            LogicalPlan::Sort(node) => pipeline.sort(&node.input, &node.expr)?,
            _ => {}
        }
        limit(plan).into_iter().try_for_each(|rows| pipeline.chain.limit(rows))?;
        Ok(Lowered::Ours(pipeline))
    }

    fn join(&mut self, join: &Join, plan: &LogicalPlan) -> Result<Lowered<'a>> {
        let (left, right) = match (self.lower(&join.left)?, self.lower(&join.right)?) {
            (Lowered::Ours(left), Lowered::Ours(right)) => (left, right),
            (left, right) => return self.over([left, right], plan),
        };
        let is_swapped = match join.join_type {
            JoinType::Inner => self.reach == Reach::Joins && left.rows() < right.rows(),
            kind => kind == JoinType::Right,
        };
        if matches!(if is_swapped { &left.start } else { &right.start }, Start::Plan(_)) {
            return self.over([Lowered::Ours(left), Lowered::Ours(right)], plan);
        }
        let left_keys = left.scope(join.left.schema()).lower_all(join.on.iter().map(|on| &on.0))?;
        let right_keys =
            right.scope(join.right.schema()).lower_all(join.on.iter().map(|on| &on.1))?;
        let mut sides = [(left, left_keys), (right, right_keys)];
        sides.rotate_left(is_swapped.into());
        let [(mut pipeline, keys), (other, other_keys)] = sides;
        let held = self.parts.add(other.into_held(other_keys, keeps_both(join))?);
        self.parts.lookups += 1;
        pipeline.join(join, keys, Held::new(held, join.on.len()), is_swapped)?;
        Ok(Lowered::Ours(pipeline))
    }

    fn reshape(&mut self, node: &Reshape, plan: &LogicalPlan) -> Result<Pipeline<'a>> {
        if !node.exprs.iter().all(is_self_contained) {
            return Err(Error::job("explode, stack and UNPIVOT cannot take a subquery")
                .with_help("compute it as a column in an inner query"));
        }
        let schema = plan.schema();
        let mut pipeline;
        match &node.kind {
            Kind::Explode { has_position, is_outer } => {
                pipeline = self.ending_with(&node.input)?;
                pipeline.explode(node, schema, *has_position, *is_outer)?;
            }
            Kind::Stack { slots, labels, drop_nulls } => {
                pipeline = self.ending_with(&node.input)?;
                pipeline.stack(node, schema, labels, (*slots, *drop_nulls))?;
            }
            Kind::Widen { keys, on, values } => {
                let cells;
                (pipeline, cells) = self.cells(&node.input, keys + on)?;
                cells.extend(&mut pipeline, (&node.input, schema), *keys, values)?;
            }
        }
        Ok(pipeline)
    }

    /// The cells of a pivot, and the pipeline that they read: that below their aggregate, if it is ours.
    fn cells(&mut self, plan: &LogicalPlan, keys: usize) -> Result<(Pipeline<'a>, Cells)> {
        let before = self.parts.clone();
        if let Some((node, exprs)) = aggregate_in(plan)
            && node.group_expr.len() == keys
            && node.group_expr.iter().chain(&node.aggr_expr).chain(&exprs).all(is_self_contained)
        {
            let pipeline = self.ending_with(&node.input)?;
            if let Some(grouping) = Grouping::new(node, &pipeline)?
                && let Some(cells) = grouping.cells(&exprs, &pipeline)?
            {
                return Ok((pipeline, cells));
            }
        }
        self.parts = before;
        let pipeline = self.ending_with(plan)?;
        Cells::of_rows(&pipeline, keys).map(|cells| (pipeline, cells))
    }

    fn ending_with(&mut self, plan: &LogicalPlan) -> Result<Pipeline<'a>> {
        let lowered = self.lower(plan)?;
        Ok(self.pipeline(&lowered))
    }

    fn pipeline(&self, lowered: &Lowered<'a>) -> Pipeline<'a> {
        match lowered {
            Lowered::Ours(pipeline) => pipeline.clone(),
            Lowered::Theirs(plan) => Pipeline::of_plan(plan.clone(), self.properties),
        }
    }

    /// Leaves a node to DataFusion, over what has become of its inputs.
    fn over(
        &mut self,
        inputs: impl IntoIterator<Item = Lowered<'a>>,
        plan: &LogicalPlan,
    ) -> Result<Lowered<'a>> {
        let inputs = inputs.into_iter().zip(plan.inputs());
        let inputs = inputs.map(|(lowered, input)| self.close(lowered, input));
        let mut inputs = inputs.collect::<Result<Vec<_>>>()?;
        let plan = plan.clone().map_children(|_| Ok(Transformed::yes(inputs.remove(0))));
        Ok(Lowered::Theirs(plan.map_err(ours)?.data))
    }

    /// Leaves a node to DataFusion.
    fn leave(&mut self, plan: &LogicalPlan) -> Result<LogicalPlan> {
        // Their parts share state, which a leaf would hide from DataFusion.
        let is_shared =
            matches!(plan, LogicalPlan::RecursiveQuery(_) | LogicalPlan::MaterializedCte(_));
        let reach = self.reach;
        self.reach = if is_shared { Reach::Reshaping } else { reach };
        let mut lower = |plan: LogicalPlan| match plan {
            LogicalPlan::Subquery(inner) => {
                let subquery = Arc::new(self.for_datafusion(&inner.subquery).map_err(carried)?);
                Ok(Transformed::yes(LogicalPlan::Subquery(Subquery { subquery, ..inner })))
            }
            _ => self.for_datafusion(&plan).map(Transformed::yes).map_err(carried),
        };
        let left = plan.clone().map_children(&mut lower);
        let left = left.and_then(|left| left.data.map_subqueries(&mut lower));
        self.reach = reach;
        Ok(left.map_err(ours)?.data)
    }

    /// What has become of a plan, as one that DataFusion can run.
    fn close(&mut self, lowered: Lowered<'a>, plan: &LogicalPlan) -> Result<LogicalPlan> {
        let pipeline = match lowered {
            Lowered::Theirs(plan) => return Ok(plan),
            Lowered::Ours(pipeline) => pipeline,
        };
        let (schema, share) = (plan.schema(), pipeline.share);
        self.parts.has_sorted_leaf |= pipeline.is_sorted;
        let stretch = pipeline.finish(schema, distinct_names(schema.fields()))?;
        Leaf::plan(self.parts.add(stretch), share, schema)
    }
}

impl Parts {
    fn add(&mut self, mut stretch: Stretch) -> Stretch {
        if let Start::Input { is_counted } = &mut stretch.start {
            *is_counted = self.readings.is_empty();
            self.readings.push(stretch.chain.clone());
        }
        self.holding_steps += stretch.chain.holding_steps();
        stretch
    }
}

/// The rows that a node stops at, if it skips none.
fn limit(plan: &LogicalPlan) -> Option<usize> {
    match plan {
        LogicalPlan::Sort(sort) => sort.fetch,
        LogicalPlan::Limit(limit) => match (limit.get_skip_type(), limit.get_fetch_type()) {
            (Ok(SkipType::Literal(0)), Ok(FetchType::Literal(rows))) => rows,
            _ => None,
        },
        _ => None,
    }
}

/// The aggregate that a plan is or projects, and the plan's columns as expressions over that.
fn aggregate_in(plan: &LogicalPlan) -> Option<(&Aggregate, Vec<Logical>)> {
    match plan {
        LogicalPlan::Aggregate(node) => {
            Some((node, node.schema.columns().into_iter().map(Logical::Column).collect()))
        }
        LogicalPlan::Projection(projection) => match &*projection.input {
            LogicalPlan::Aggregate(node) => Some((node, projection.expr.clone())),
            _ => None,
        },
        _ => None,
    }
}
