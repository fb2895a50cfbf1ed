//! Small steps that many plans take.

use std::sync::Arc;

use datafusion::common::{DFSchema, ExprSchema, ScalarValue, plan_err};
use datafusion::error::Result;
use datafusion::logical_expr::simplify::SimplifyContext;
use datafusion::logical_expr::{Expr, ExprSchemable, LogicalPlan, Projection};
use datafusion::optimizer::simplify_expressions::ExprSimplifier;
use pivotry_base::types::{is_text, type_name};

/// Brings expressions to one type, by the rules of the dialect at hand.
pub(crate) type Unify<'a> = &'a dyn Fn(Vec<Expr>) -> Result<Vec<Expr>>;

/// A projection, unless it would change nothing.
pub(crate) fn projected(input: LogicalPlan, exprs: Vec<Expr>) -> Result<LogicalPlan> {
    let columns = input.schema().columns();
    if exprs.iter().map(Expr::try_as_col).eq(columns.iter().map(Some)) {
        return Ok(input);
    }
    Projection::try_new(exprs, Arc::new(input)).map(LogicalPlan::Projection)
}

/// The input's columns, and then some more.
pub(crate) fn extended(
    input: LogicalPlan,
    more: impl IntoIterator<Item = Expr>,
) -> Result<LogicalPlan> {
    let exprs = input.schema().columns().into_iter().map(Expr::Column).chain(more).collect();
    projected(input, exprs)
}

/// The value of an expression, if it is the same for all rows.
pub(crate) fn constant(mut expr: Expr) -> Result<Option<ScalarValue>> {
    if expr.as_literal().is_none() && !expr.any_column_refs() {
        let simplifier = ExprSimplifier::new(SimplifyContext::default());
        expr = simplifier.simplify(simplifier.coerce(expr, DFSchema::empty_ref())?)?;
    }
    Ok(expr.as_literal().cloned())
}

/// The sources of one stacked column, in one type. Nothing turns into text on the way.
pub(super) fn stackable(
    sources: Vec<Expr>,
    schema: &dyn ExprSchema,
    unify: Unify,
) -> Result<Vec<Expr>> {
    let types = sources.iter().map(|source| source.get_type(schema)).collect::<Result<Vec<_>>>()?;
    let other = types.iter().find(|given| !given.is_null() && !is_text(given));
    match other {
        Some(other) if types.iter().any(is_text) => {
            plan_err!("text and {} cannot share a column; cast them to one type", type_name(other))
        }
        _ => unify(sources),
    }
}
