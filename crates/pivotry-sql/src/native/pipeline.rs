//! A stretch of a plan that runs on our kernels, and how each kind of node extends it.

use std::collections::HashSet;
use std::sync::Arc;

use arrow::datatypes::Fields;
use datafusion::common::{DFSchema, ScalarValue};
use datafusion::execution::context::ExecutionProps;
use datafusion::logical_expr::{Expr as Logical, LogicalPlan, SortExpr};
use pivotry_base::Result;
use pivotry_kernels::expr::Expr;
use pivotry_kernels::{Explode, Exploded, Label, Named, Stack, Unpivot};
use pivotry_plan::planner::Chain;

use super::join::Held;
use super::scalar::{Scope, converted};
use super::stretch::{Start, Stretch};
use crate::error::ours;
use crate::reshape::nodes::Reshape;
use crate::tables::Table;

/// Guesses at the rows of another table that does not tell, and of the step's input.
const SOME_ROWS: u64 = 1 << 20;
const MANY_ROWS: u64 = 1 << 30;

#[derive(Clone)]
pub(super) struct Pipeline<'a> {
    pub(super) start: Start,
    pub(super) chain: Chain,
    pub(super) held: Vec<Arc<Held>>,
    /// Each column of the plan so far, over the chain's result. Picking and renaming columns costs no
    /// link of the chain, and so keeps no filter from the scan.
    columns: Vec<Expr>,
    pub(super) properties: &'a ExecutionProps,
    /// Whether its rows are in an order that the query asked for.
    pub(super) is_sorted: bool,
    /// A guess at its rows, as a share of those of its start.
    pub(super) share: f64,
}

impl<'a> Pipeline<'a> {
    pub(super) fn of_table(
        table: &Table,
        projection: Option<&[usize]>,
        properties: &'a ExecutionProps,
    ) -> Self {
        let start = table.source.clone().map_or(Start::Input { is_counted: false }, Start::Table);
        let mut pipeline = Self::new(start, Chain::new(Arc::clone(&table.schema)), properties);
        if let Some(projection) = projection {
            pipeline.columns = projection.iter().map(|&at| pipeline.columns[at].clone()).collect();
        }
        pipeline
    }

    pub(super) fn of_plan(plan: LogicalPlan, properties: &'a ExecutionProps) -> Self {
        let chain = Chain::new(super::bridge::distinct_schema(plan.schema()));
        Self::new(Start::Plan(plan), chain, properties)
    }

    fn new(start: Start, chain: Chain, properties: &'a ExecutionProps) -> Self {
        let columns = columns_of(&chain);
        Self { start, chain, held: Vec::new(), columns, properties, is_sorted: false, share: 1.0 }
    }

    /// Ends it with a link that gives exactly the plan's types under these names.
    pub(super) fn finish(mut self, schema: &DFSchema, names: Vec<String>) -> Result<Stretch> {
        let columns = self.columns.into_iter().zip(schema.fields()).zip(names);
        let named = columns.map(|((expr, field), name)| {
            Ok(Named { expr: converted(expr, field.data_type())?, name })
        });
        self.chain.project(named.collect::<Result<_>>()?)?;
        Ok(Stretch { start: self.start, chain: self.chain, held: self.held })
    }

    /// What expressions are lowered in, given the schema of the plan that it ends with.
    pub(super) fn scope<'b>(&'b self, schema: &'b DFSchema) -> Scope<'b> {
        Scope { schema, columns: &self.columns, properties: self.properties }
    }

    /// A guess at its rows. The step's input is taken to be a large table.
    pub(super) fn rows(&self) -> f64 {
        let known = match &self.start {
            Start::Table(source) => source.rows().unwrap_or(SOME_ROWS),
            _ => MANY_ROWS,
        };
        self.share * known as f64
    }

    pub(super) fn columns(&self) -> &[Expr] {
        &self.columns
    }

    /// Makes these the plan's columns, which are the chain's own or constants.
    pub(super) fn pick(&mut self, columns: Vec<Expr>) {
        self.columns = columns;
    }

    /// Makes these the plan's columns. They are computed once, however often they are used.
    pub(super) fn select(&mut self, columns: Vec<Expr>, schema: &DFSchema) -> Result<()> {
        if columns.iter().all(|column| column.as_literal().is_some() || column.path().is_some()) {
            self.columns = columns;
            return Ok(());
        }
        self.chain.project(named(distinct_names(schema.fields()), columns))?;
        self.columns = columns_of(&self.chain);
        Ok(())
    }

    pub(super) fn filter(&mut self, input: &LogicalPlan, condition: &Logical) -> Result<()> {
        self.share /= 2.0;
        self.chain.filter(self.scope(input.schema()).lower(condition)?)
    }

    pub(super) fn sort(&mut self, input: &LogicalPlan, keys: &[SortExpr]) -> Result<()> {
        let mut own = Vec::new();
        for SortExpr { expr, asc, nulls_first } in keys {
            let key = self.scope(input.schema()).lower(expr)?;
            // Our sort puts nulls last in both directions.
            if *nulls_first {
                own.push((key.is_null()?, true));
            }
            own.push((key, !asc));
        }
        self.is_sorted = true;
        self.chain.sort(own)
    }

    pub(super) fn explode(
        &mut self,
        node: &Reshape,
        schema: &DFSchema,
        has_position: bool,
        is_outer: bool,
    ) -> Result<()> {
        let lists = self.scope(node.input.schema()).lower_all(&node.exprs)?;
        let mut names = distinct_names(schema.fields()).into_iter();
        let kept = named(names.by_ref().take(node.kept()), self.columns.clone());
        let mut columns: Vec<_> = kept.into_iter().map(Exploded::Kept).collect();
        columns.extend(names.by_ref().take(has_position.into()).map(Exploded::Position));
        columns.extend(names.map(|name| Exploded::Item(0, name)));
        self.chain.explode(Explode { lists, columns, drop_empty: !is_outer, split: None })?;
        self.share *= 4.0;
        self.take_columns(columns_of(&self.chain), schema)
    }

    pub(super) fn stack(
        &mut self,
        node: &Reshape,
        schema: &DFSchema,
        labels: &[Vec<ScalarValue>],
        (slots, drop_nulls): (usize, bool),
    ) -> Result<()> {
        let sources = self.scope(node.input.schema()).lower_all(&node.exprs)?;
        let mut names = distinct_names(schema.fields()).into_iter();
        let keep = named(names.by_ref().take(node.kept()), self.columns.clone());
        let labels = labels.iter().zip(&mut names).map(|(values, name)| {
            Ok(Label { name, values: ScalarValue::iter_to_array(values.clone()).map_err(ours)? })
        });
        let labels = labels.collect::<Result<_>>()?;
        let values = sources
            .chunks(slots)
            .zip(names)
            .map(|(sources, name)| Stack::new(&name, sources.iter().cloned().map(Some).collect()));
        let values = values.collect::<Result<_>>()?;
        self.chain.unpivot(Unpivot { slots, keep, labels, values, position: None, drop_nulls })?;
        self.share *= slots as f64;
        self.take_columns(columns_of(&self.chain), schema)
    }

    /// Makes what a kernel gave the plan's columns, in the plan's types.
    pub(super) fn take_columns(&mut self, columns: Vec<Expr>, schema: &DFSchema) -> Result<()> {
        let typed = columns.into_iter().zip(schema.fields()).map(|(column, field)| {
            let is_typed = column.value_type() == field.data_type();
            if is_typed { Ok(column) } else { converted(column, field.data_type()) }
        });
        self.select(typed.collect::<Result<_>>()?, schema)
    }
}

pub(super) fn columns_of(chain: &Chain) -> Vec<Expr> {
    (0..chain.schema().fields().len()).map(|at| Expr::column(chain.schema(), at)).collect()
}

pub(super) fn named(names: impl IntoIterator<Item = String>, exprs: Vec<Expr>) -> Vec<Named> {
    names.into_iter().zip(exprs).map(|(name, expr)| Named { name, expr }).collect()
}

/// A name for each column. Those of a plan may differ in their table alone.
pub(super) fn distinct_names(fields: &Fields) -> Vec<String> {
    let mut taken = HashSet::new();
    let names = fields.iter().map(|field| {
        let mut name = field.name().clone();
        while !taken.insert(name.clone()) {
            name.push('\'');
        }
        name
    });
    names.collect()
}
