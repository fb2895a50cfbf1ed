//! Functions that only a window can compute.

use std::sync::Arc;

use arrow::datatypes::DataType::Int32;
use datafusion::common::ScalarValue;
use datafusion::functions_window::{cume_dist, lead_lag, nth_value, ntile, rank, row_number};
use datafusion::logical_expr::{Expr, WindowUDF, cast, lit};
use pivotry_base::{Error, Result};

use super::{Function, Group};
use crate::values::call::Wants::{Any, Long};

pub(super) const FUNCTIONS: &[Function] = &[
    Function(&["row_number"], |group| numbered(group.takes(&[])?, row_number::row_number_udwf())),
    Function(&["rank"], |group| numbered(group.of([])?, rank::rank_udwf())),
    Function(&["dense_rank"], |group| numbered(group.of([])?, rank::dense_rank_udwf())),
    Function(&["percent_rank"], |group| group.of([])?.by_window(rank::percent_rank_udwf())),
    Function(&["cume_dist"], |group| group.takes(&[])?.by_window(cume_dist::cume_dist_udwf())),
    Function(&["ntile"], |group| {
        numbered(positive(group.takes(&[Long])?, 0)?, ntile::ntile_udwf())
    }),
    Function(&["nth_value"], |group| {
        positive(group.takes(&[Any, Long])?, 1)?.by_window(nth_value::nth_value_udwf())
    }),
    Function(&["lag"], |group| shifted(group, lead_lag::lag_udwf())),
    Function(&["lead"], |group| shifted(group, lead_lag::lead_udwf())),
];

/// Whether the call has a window whose frame no row ever leaves.
pub(super) fn only_grows(group: &Group) -> bool {
    group.clauses.over.as_ref().is_some_and(|over| over.frame.start_bound.is_unbounded())
}

/// The `first` or `last` value in the frame.
pub(super) fn at_end(group: Group, name: &str) -> Result<Expr> {
    group.by_window(if name == "first" {
        nth_value::first_value_udwf()
    } else {
        nth_value::last_value_udwf()
    })
}

fn numbered(group: Group, function: Arc<WindowUDF>) -> Result<Expr> {
    Ok(cast(group.by_window(function)?, Int32))
}

fn positive(group: Group, at: usize) -> Result<Group> {
    match group.call.constant::<i64>(at)? {
        1.. => Ok(group),
        other => Err(Error::job(format!("{} counts from 1, not {other}", group.call.name))),
    }
}

/// `lag` and `lead`. The default stands in where there is no such row, and may itself read columns.
fn shifted(group: Group, function: Arc<WindowUDF>) -> Result<Expr> {
    let group = group.with(|call| call.or(1, 1).or(2, ScalarValue::Null).wants(1, Long))?;
    group.call.constant::<i64>(1)?;
    let (scope, kind) = (group.call.scope, group.call.types[0].clone());
    let [value, offset, default] = group.call.clone().apart()?;
    let default = if kind.is_null() { default } else { scope.cast(default, &kind)? };
    if default.as_literal().is_some() {
        return group.of([value, offset, default])?.by_window(function);
    }
    let marker = if group.clauses.ignore_nulls { value.clone() } else { lit(true) };
    let found = group.of([marker, offset.clone()])?.by_window(Arc::clone(&function))?;
    scope.call("if", [found.is_null(), default, group.of([value, offset])?.by_window(function)?])
}
