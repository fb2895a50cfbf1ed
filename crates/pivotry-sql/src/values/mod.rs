//! Spark's meaning of types, operators and functions.

use std::sync::Arc;

use datafusion::execution::SessionStateBuilder;
use datafusion::logical_expr::{self as logical, expr::AggregateFunction as LogicalCall};
use pivotry_base::{Notes, Result};
use pivotry_kernels::aggregate::{AggregateFunction, Call};
use pivotry_kernels::expr::{Expr, ScalarFunction};

/// What the meaning of a query depends on.
#[allow(dead_code)]
pub(crate) struct Settings {
    /// In microseconds since 1970.
    pub(crate) now: i64,
    pub(crate) timezone: Option<String>,
    pub(crate) notes: Notes,
    pub(crate) scalar_functions: Vec<Arc<dyn ScalarFunction>>,
    pub(crate) aggregate_functions: Vec<Arc<dyn AggregateFunction>>,
}

pub(crate) fn configure(builder: SessionStateBuilder, _: &Settings) -> SessionStateBuilder {
    builder.with_default_features()
}

/// Whether the answer depends on the order in which rows reach an aggregate or a window.
pub(crate) fn depends_on_order(_: &logical::LogicalPlan) -> bool {
    false
}

/// Whether a node of an expression reports the values that it meets, and so must meet no others.
pub(crate) fn reports(_: &logical::Expr) -> bool {
    false
}

/// An aggregate as calls of our kernels.
pub(crate) struct NativeAggregate {
    /// They get the aggregate's `FILTER` in addition to their own.
    pub(crate) calls: Vec<Call>,
    /// Makes the answer of the calls' results. It is then converted, exactly, to the aggregate's type.
    pub(crate) finish: Box<dyn Fn(Vec<Expr>) -> Result<Expr>>,
}

/// The same aggregate on our kernels, over these arguments, if they give the same answer.
pub(crate) fn native_aggregate(
    call: &LogicalCall,
    mut arguments: Vec<Expr>,
) -> Result<Option<NativeAggregate>> {
    let name = match (call.func.name(), call.params.distinct, &arguments[..]) {
        _ if !call.params.order_by.is_empty() => return Ok(None),
        ("count", true, [_]) => "count_distinct",
        ("count", false, [only]) => {
            if only.as_literal().is_some_and(|value| value.logical_null_count() == 0) {
                arguments.clear();
            }
            "count"
        }
        ("avg", _, [only]) if !only.value_type().is_floating() => return Ok(None),
        (name @ ("sum" | "min" | "max" | "avg"), false, [_]) => name,
        _ => return Ok(None),
    };
    let finish = Box::new(|mut results: Vec<Expr>| Ok(results.remove(0)));
    Ok(Some(NativeAggregate { calls: vec![Call::new(name, arguments)?], finish }))
}
