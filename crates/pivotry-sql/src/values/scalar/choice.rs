//! Choices between values, tests for null, and casts that are written as functions.

use arrow::array::{AsArray, new_empty_array};
use arrow::datatypes::DataType::{self, *};
use datafusion::functions::core;
use datafusion::logical_expr::{Case, Expr, lit};
use pivotry_base::{Error, Result};

use crate::values::call::Wants::{Any, Text};
use crate::values::call::{Call, Function};
use crate::values::scope::null;
use crate::values::types;

pub const FUNCTIONS: &[Function] = &[
    Function(&["case"], case),
    Function(&["if", "iff"], |call| call.counts(call.args.len() == 3).and_then(|()| case(call))),
    Function(&["coalesce"], coalesce),
    Function(&["nvl", "ifnull"], |call| {
        call.counts(call.args.len() == 2).and_then(|()| coalesce(call))
    }),
    Function(&["nvl2"], |call| {
        call.means(|scope, [x, a, b]| scope.call("if", [x.is_not_null(), a, b]))
    }),
    Function(&["nullif"], |call| {
        call.means(|scope, [a, b]| {
            scope.call("if", [scope.call("=", [a.clone(), b])?, null(&Null)?, a])
        })
    }),
    Function(&["nullifzero"], |call| call.means(|scope, [x]| scope.call("nullif", [x, lit(0)]))),
    Function(&["zeroifnull"], |call| call.means(|scope, [x]| scope.call("nvl", [x, lit(0)]))),
    Function(&["nanvl"], |call| {
        call.means(|scope, [a, b]| scope.call("if", [scope.call("isnan", [a.clone()])?, b, a]))
    }),
    Function(&["isnull"], |call| Ok(call.itself()?.is_null())),
    Function(&["isnotnull"], |call| Ok(call.itself()?.is_not_null())),
    Function(&["greatest"], |call| comparable(call)?.by(core::greatest())),
    Function(&["least"], |call| comparable(call)?.by(core::least())),
    Function(&["raise_error"], raise_error),
    Function(&["typeof"], |call| {
        let name = lit(types::name(&call.kind(0)));
        // The value is never computed, but an aggregate in it still makes the query a grouping.
        call.means(|scope, [value]| scope.call("case", [lit(true).or(value.is_null()), name]))
    }),
    Function(&["boolean"], |call| cast(call, &Boolean)),
    Function(&["tinyint"], |call| cast(call, &Int8)),
    Function(&["smallint"], |call| cast(call, &Int16)),
    Function(&["int"], |call| cast(call, &Int32)),
    Function(&["bigint"], |call| cast(call, &Int64)),
    Function(&["float"], |call| cast(call, &Float32)),
    Function(&["double"], |call| cast(call, &Float64)),
    Function(&["decimal"], |call| cast(call, &Decimal128(10, 0))),
    Function(&["string"], |call| cast(call, &Utf8)),
    Function(&["binary"], |call| cast(call, &Binary)),
    Function(&["date"], |call| cast(call, &Date32)),
    Function(&["timestamp"], |call| {
        let to = call.scope.settings.timestamp();
        cast(call, &to)
    }),
];

fn cast(call: Call, to: &DataType) -> Result<Expr> {
    call.means(|scope, [value]| scope.written_cast(value, to, false))
}

/// Pairs of a condition and a result, then perhaps the result for all other rows.
fn case(call: Call) -> Result<Expr> {
    call.counts(call.args.len() > 1)?;
    let (scope, mut args) = (call.scope, call.args.into_iter());
    let (mut conditions, mut results) = (Vec::new(), Vec::new());
    while let Some(first) = args.next() {
        match args.next() {
            Some(result) => {
                conditions.push(Box::new(scope.condition(first)?));
                results.push(result);
            }
            None => results.push(first),
        }
    }
    let mut results = scope.unify(results)?.into_iter().map(Box::new);
    let branches = conditions.into_iter().zip(results.by_ref()).collect();
    Ok(Expr::Case(Case::new(None, branches, results.next())))
}

fn coalesce(call: Call) -> Result<Expr> {
    call.counts(!call.args.is_empty())?;
    let Call { scope, mut args, .. } = call.unified()?;
    let last = args.pop();
    let branches = args.into_iter().flat_map(|value| [value.clone().is_not_null(), value]);
    match Vec::from_iter(branches.chain(last)) {
        mut only if only.len() == 1 => Ok(only.remove(0)),
        parts => scope.call("case", parts),
    }
}

/// Unlike other choices, these do not turn numbers into text, whose order is another.
fn comparable(call: Call) -> Result<Call> {
    let call = call.takes_many(2, Any)?;
    if call.types.contains(&Utf8) && call.types.iter().any(|other| !matches!(other, Utf8 | Null)) {
        return Err(call.unsuited().with_help("cast them to one type"));
    }
    call.unified()
}

/// Ends the run with a message, if any row needs its value.
fn raise_error(call: Call) -> Result<Expr> {
    let call = call.takes(&[Text])?;
    call.computes(Null, |values, rows| {
        match values[0].expanded(rows)?.as_string::<i32>().iter().next() {
            Some(message) => Err(Error::data(message.unwrap_or("null"))),
            None => Ok(new_empty_array(&Null)),
        }
    })
}
