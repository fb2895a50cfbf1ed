//! Plans the reshaping clauses for DataFusion's own SQL planner, with its types and names.

use std::collections::HashSet;

use arrow::datatypes::DataType;
use datafusion::common::{
    Column, DFSchema, ScalarValue, TableReference, not_impl_err, plan_datafusion_err, plan_err,
};
use datafusion::error::Result;
use datafusion::logical_expr::expr_rewriter::normalize_cols;
use datafusion::logical_expr::planner::{
    PlannedRelation, RelationPlanner, RelationPlannerContext, RelationPlanning,
};
use datafusion::logical_expr::type_coercion::binary::type_union_resolution;
use datafusion::logical_expr::{Expr, ExprSchemable, LogicalPlan, cast};
use datafusion::sql::sqlparser::ast::{
    self, ExprWithAlias, FunctionArg, FunctionArgExpr, Join, JoinOperator, NullInclusion,
    PivotValueSource, TableFactor,
};

use super::plans::{constant, projected};
use super::{Generator, Pivot, Unpivot, cell_names, check_measure, value_name};

#[derive(Debug)]
pub(super) struct Planner;

impl RelationPlanner for Planner {
    fn plan_relation(
        &self,
        relation: TableFactor,
        context: &mut dyn RelationPlannerContext,
    ) -> Result<RelationPlanning> {
        let (plan, alias) = match relation {
            TableFactor::Pivot {
                table,
                aggregate_functions,
                value_column,
                value_source: PivotValueSource::List(values),
                default_on_null: None,
                alias,
            } => (
                Rows::of(*table, context)?.pivot(aggregate_functions, value_column, values)?,
                alias,
            ),
            TableFactor::Pivot { .. } => {
                return not_impl_err!(
                    "PIVOT needs its values listed, and takes no DEFAULT ON NULL"
                );
            }
            TableFactor::Unpivot { table, value, name, columns, null_inclusion, alias } => {
                let keeps_nulls = null_inclusion == Some(NullInclusion::IncludeNulls);
                (Rows::of(*table, context)?.unpivot(name, value, columns, keeps_nulls)?, alias)
            }
            TableFactor::NestedJoin { table_with_joins: mut joined, alias } if matches!(&joined.joins[..], [join] if is_view(join)) =>
            {
                let join = joined.joins.remove(0);
                (Rows::of(joined.relation, context)?.lateral_view(join)?, alias)
            }
            other => return Ok(RelationPlanning::Original(Box::new(other))),
        };
        Ok(RelationPlanning::Planned(Box::new(PlannedRelation::new(plan, alias))))
    }
}

/// Whether a join is what [`Reshaping::sql`](super::Reshaping::sql) makes of a `LATERAL VIEW`.
fn is_view(join: &Join) -> bool {
    matches!(join.join_operator, JoinOperator::CrossApply | JoinOperator::OuterApply)
        && matches!(join.relation, TableFactor::Function { .. })
}

/// The input of a clause.
struct Rows<'a> {
    plan: LogicalPlan,
    context: &'a mut dyn RelationPlannerContext,
}

impl<'a> Rows<'a> {
    fn of(table: TableFactor, context: &'a mut dyn RelationPlannerContext) -> Result<Self> {
        Ok(Self { plan: context.plan(table)?, context })
    }

    fn exprs(&mut self, exprs: Vec<ast::Expr>) -> Result<Vec<Expr>> {
        let planned =
            exprs.into_iter().map(|expr| self.context.sql_to_expr(expr, self.plan.schema()));
        let planned = planned.collect::<Result<Vec<_>>>()?;
        normalize_cols(planned, &self.plan)
    }

    fn name(&self, alias: Option<ast::Ident>, default: impl FnOnce() -> String) -> String {
        alias.map_or_else(default, |alias| self.context.normalize_ident(alias))
    }

    /// The columns that no expression reads.
    fn unused<'e>(&self, exprs: impl Iterator<Item = &'e Expr>) -> Vec<Column> {
        let used: HashSet<_> = exprs.flat_map(Expr::column_refs).collect();
        self.plan.schema().columns().into_iter().filter(|column| !used.contains(column)).collect()
    }

    fn pivot(
        mut self,
        aggregates: Vec<ExprWithAlias>,
        on: Vec<ast::Expr>,
        listed: Vec<ExprWithAlias>,
    ) -> Result<LogicalPlan> {
        let (on, mut measures, mut labels) = (self.exprs(on)?, Vec::new(), Vec::new());
        for ExprWithAlias { expr, alias } in aggregates {
            labels.push(self.name(alias, || expr.to_string()));
            measures.extend(self.exprs(vec![expr])?.into_iter().map(Expr::unalias));
        }
        measures.iter().try_for_each(check_measure)?;
        let types =
            on.iter().map(|on| on.get_type(self.plan.schema())).collect::<Result<Vec<_>>>()?;
        let (mut values, mut names) = (Vec::new(), Vec::new());
        for ExprWithAlias { expr, alias } in listed {
            let parts = self.exprs(members(expr))?;
            if parts.len() != on.len() {
                return plan_err!("each value of PIVOT needs one part for each column after FOR");
            }
            values.push(constants(&parts, &types)?);
            let spelt = constants(&parts, &vec![DataType::Utf8; parts.len()])?;
            names.push(self.name(alias, || value_name(&spelt)));
        }
        let keys = self.unused(on.iter().chain(&measures));
        Pivot { keys, on, measures, values, names: cell_names(&names, &labels) }.plan(self.plan)
    }

    fn unpivot(
        mut self,
        label: ast::Ident,
        values: ast::Expr,
        listed: Vec<ExprWithAlias>,
        keeps_nulls: bool,
    ) -> Result<LogicalPlan> {
        let mut sets = Vec::new();
        for ExprWithAlias { expr, alias } in listed {
            let sources = self.exprs(members(expr))?;
            let names: Vec<_> = sources.iter().map(|source| source.qualified_name().1).collect();
            sets.push((self.name(alias, || names.join("_")), sources));
        }
        let mut made = vec![self.context.normalize_ident(label)];
        for value in members(values) {
            let ast::Expr::Identifier(name) = value else {
                return plan_err!("UNPIVOT needs a name, not {value}");
            };
            made.push(self.context.normalize_ident(name));
        }
        let kept = self.unused(sets.iter().flat_map(|(_, sources)| sources));
        let (names, made) = hidden(made, None);
        let schema = self.plan.schema().clone();
        let long =
            Unpivot { sets, names, keeps_nulls }.plan(self.plan, &|exprs| unify(exprs, &schema))?;
        projected(long, kept.into_iter().map(Expr::Column).chain(made).collect())
    }

    fn lateral_view(mut self, join: Join) -> Result<LogicalPlan> {
        let TableFactor::Function { name, args, alias, .. } = join.relation else {
            return plan_err!("LATERAL VIEW needs a generator");
        };
        let arguments = args.into_iter().map(|argument| match argument {
            FunctionArg::Unnamed(FunctionArgExpr::Expr(argument)) => Ok(argument),
            other => plan_err!("{name} cannot take {other}"),
        });
        let (arguments, schema) =
            (self.exprs(arguments.collect::<Result<_>>()?)?, self.plan.schema().clone());
        let (name, is_outer) =
            (name.to_string().to_lowercase(), join.join_operator == JoinOperator::OuterApply);
        let generator =
            Generator::new(&name, arguments, is_outer, &schema, &|exprs| unify(exprs, &schema))?;
        let (table, given) =
            alias.map_or((None, Vec::new()), |alias| (Some(alias.name), alias.columns));
        let names: Vec<_> = match given.len() {
            0 => generator.fields().iter().map(|field| field.name().clone()).collect(),
            count if count == generator.fields().len() => {
                given.into_iter().map(|column| self.context.normalize_ident(column.name)).collect()
            }
            count => {
                return plan_err!("{name} makes {} columns, not {count}", generator.fields().len());
            }
        };
        let (names, made) = hidden(names, table.map(|table| self.context.normalize_ident(table)));
        let kept = schema.columns().into_iter().map(Expr::Column);
        projected(generator.plan(self.plan, names)?, kept.chain(made).collect())
    }
}

/// Names for new columns that cannot clash with the input's, and what then gives them their real ones.
fn hidden(names: Vec<String>, table: Option<String>) -> (Vec<String>, Vec<Expr>) {
    let table = table.map(TableReference::bare);
    let pair = |(at, name)| {
        let hidden = format!("{name}#{at}");
        (
            hidden.clone(),
            Expr::Column(Column::new_unqualified(hidden)).alias_qualified(table.clone(), name),
        )
    };
    names.into_iter().enumerate().map(pair).unzip()
}

/// The members of a row such as `(a, b)`, or else the expression itself.
fn members(expr: ast::Expr) -> Vec<ast::Expr> {
    match expr {
        ast::Expr::Tuple(members) => members,
        ast::Expr::Nested(only) => vec![*only],
        other => vec![other],
    }
}

fn constants(exprs: &[Expr], types: &[DataType]) -> Result<Vec<ScalarValue>> {
    let value = |(expr, to): (&Expr, &DataType)| {
        let value = constant(cast(expr.clone(), to.clone()))?;
        value.ok_or_else(|| plan_datafusion_err!("a value of PIVOT must be a constant, not {expr}"))
    };
    exprs.iter().zip(types).map(value).collect()
}

fn unify(exprs: Vec<Expr>, schema: &DFSchema) -> Result<Vec<Expr>> {
    let types = exprs.iter().map(|expr| expr.get_type(schema)).collect::<Result<Vec<_>>>()?;
    let common = type_union_resolution(&types);
    let common = common.ok_or_else(|| plan_datafusion_err!("{types:?} have no common type"))?;
    exprs.into_iter().map(|expr| expr.cast_to(&common, schema)).collect()
}
