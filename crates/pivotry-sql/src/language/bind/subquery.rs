//! Queries inside expressions. DataFusion's optimizer turns them into joins.

use std::sync::Arc;

use datafusion::common::Spans;
use datafusion::functions::core::r#struct;
use datafusion::functions_aggregate::expr_fn::first_value;
use datafusion::logical_expr::expr::{Exists, InSubquery};
use datafusion::logical_expr::utils::split_conjunction_owned;
use datafusion::logical_expr::{
    BinaryExpr, Expr, FetchType, LogicalPlan, Operator, SkipType, Subquery, lit,
};
use pivotry_base::Error;

use super::Binder;
use super::fault::Result;
use super::grouping::Keys;
use super::lifted::Lifted;
use super::relation::Relation;
use super::scope::Scope;
use crate::error::SEVERAL_ROWS;
use crate::language::tree::{self, Query};
use crate::reshape::{extended, projected};
use crate::values::{Aggregation, common_type, no_common_type};

impl Scope<'_> {
    pub fn exists(&self, query: &Query) -> Result<Expr> {
        Ok(Expr::Exists(Exists::new(subquery(self.inner(query)?.plan), false)))
    }

    pub fn scalar_subquery(&self, query: &Query) -> Result<Expr> {
        let inner = self.with_columns(query, 1)?;
        let is_per_row = !inner.plan.all_out_ref_exprs().is_empty();
        let plan = match is_per_row && inner.plan.max_rows().is_none_or(|rows| rows > 1) {
            true => self.binder.only_row(inner)?,
            false if is_per_row && let Some(plan) = self.binder.first_row(&inner)? => plan,
            false => self.binder.exactly(inner)?,
        };
        Ok(Expr::ScalarSubquery(subquery(plan)))
    }

    /// `value IN (query)`, where the value may be a row such as `(a, b)`.
    pub fn in_subquery(&self, value: &tree::Expr, query: &Query) -> Result<Expr> {
        let values = self.exprs(value.members())?;
        let inner = self.with_columns(query, values.len())?;
        let inside = self.binder.over(&inner);
        let (mut wanted, mut offered) = (Vec::new(), Vec::new());
        for (value, named) in values.into_iter().zip(&inner.columns) {
            let types = [self.type_of(&value)?, inside.type_of(&named.expr())?];
            let common = common_type(&types).ok_or_else(|| no_common_type(&types))?;
            wanted.push(self.values().cast(value, &common)?);
            let column = inside.values().cast(named.expr(), &common)?;
            offered.push(column.alias(self.binder.fresh(&named.name)));
        }
        let value = if wanted.len() == 1 { wanted.remove(0) } else { r#struct().call(wanted) };
        let rows = subquery(projected(inner.plan, offered)?);
        Ok(Expr::InSubquery(InSubquery::new(Box::new(value), rows, false)))
    }

    fn inner(&self, query: &Query) -> Result<Relation> {
        Binder { outer: Some(self), ..self.binder }.query(query)
    }

    fn with_columns(&self, query: &Query, wanted: usize) -> Result<Relation> {
        let inner = self.inner(query)?;
        let given = inner.columns.len();
        if given != wanted {
            let plural = if wanted == 1 { "" } else { "s" };
            let message = format!("this subquery must give {wanted} column{plural}, not {given}");
            return Err(Error::schema(message).into());
        }
        Ok(inner)
    }
}

impl Binder<'_> {
    /// The rows that pass a `WHERE`. DataFusion joins a subquery to the outer one only by bare columns, so
    /// whatever else is compared with an outer value is computed first.
    pub(super) fn kept(self, mut rows: Relation, condition: Expr) -> Result<Relation> {
        if !condition.contains_outer() {
            return rows.filtered(condition);
        }
        let (mut keys, mut tests) = (Lifted::new(self), split_conjunction_owned(condition));
        for test in tests.iter_mut().filter(|test| test.contains_outer()) {
            if let Expr::BinaryExpr(BinaryExpr { left, op: Operator::Eq, right }) = test {
                for side in [left, right].into_iter().filter(|side| !side.contains_outer()) {
                    **side = keys.column(side);
                }
            }
        }
        rows.plan = extended(rows.plan, keys.into_exprs())?;
        let condition = self.over(&rows).joined(Operator::And, tests)?;
        rows.filtered(condition)
    }

    /// The value of a query that ends in `ORDER BY … LIMIT 1`, as an aggregate.
    fn first_row(self, rows: &Relation) -> Result<Option<LogicalPlan>> {
        let LogicalPlan::Limit(limit) = &rows.plan else { return Ok(None) };
        let (SkipType::Literal(0), FetchType::Literal(Some(1))) =
            (limit.get_skip_type()?, limit.get_fetch_type()?)
        else {
            return Ok(None);
        };
        let (input, order) = match &*limit.input {
            LogicalPlan::Sort(sort) => (&sort.input, sort.expr.clone()),
            _ => (&limit.input, Vec::new()),
        };
        let value = first_value(rows.columns[0].expr(), order);
        self.summary(LogicalPlan::clone(input), value).map(Some)
    }

    /// One row with one value, which holds aggregates of all the rows.
    fn summary(self, rows: LogicalPlan, mut value: Expr) -> Result<LogicalPlan> {
        let plan = self.aggregated(rows, &Keys::default(), &mut [&mut value])?;
        Ok(projected(plan, vec![value.alias(self.fresh("value"))])?)
    }

    /// The value of the only row, or null, as an aggregate. DataFusion runs no other subquery for each row.
    fn only_row(self, rows: Relation) -> Result<LogicalPlan> {
        let scope = self.over(&rows);
        let aggregate = |name, argument| {
            let aggregation = Aggregation { args: vec![argument], ..Aggregation::default() };
            scope.values().aggregate(name, aggregation)
        };
        let is_too_many = scope.apply(">", [aggregate("count", lit(1))?, lit(1)])?;
        let failure = scope.apply("raise_error", [lit(SEVERAL_ROWS)])?;
        let value = aggregate("first", rows.columns[0].expr())?;
        let value = scope.apply("case", [is_too_many, failure, value])?;
        self.summary(rows.plan, value)
    }
}

pub(super) fn subquery(plan: LogicalPlan) -> Subquery {
    let outer_ref_columns = plan.all_out_ref_exprs();
    Subquery { subquery: Arc::new(plan), outer_ref_columns, spans: Spans::new() }
}

pub(super) fn is_subquery(node: &Expr) -> bool {
    matches!(node, Expr::ScalarSubquery(_) | Expr::InSubquery(_) | Expr::Exists(_))
}
