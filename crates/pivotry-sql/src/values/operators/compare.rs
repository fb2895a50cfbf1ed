//! Comparisons and logic. They stay DataFusion's own expressions, and a column beside constants stays
//! as it is wherever it can, so that the condition can be pushed down to a scan.

use arrow::datatypes::DataType::{self, *};
use datafusion::logical_expr::{Expr, Like, Operator, binary_expr, lit};
use pivotry_base::coded::value_type;
use pivotry_base::{Error, Result};

use crate::values::call::Wants::{Bool, Text};
use crate::values::call::{Call, Function};
use crate::values::scope::{Scope, no_common_type};
use crate::values::time::nanos::is_fine;
use crate::values::types;

pub const FUNCTIONS: &[Function] = &[
    Function(&["=", "=="], |call| compare(call, Operator::Eq)),
    Function(&["<>", "!="], |call| compare(call, Operator::NotEq)),
    Function(&["<"], |call| compare(call, Operator::Lt)),
    Function(&["<="], |call| compare(call, Operator::LtEq)),
    Function(&[">"], |call| compare(call, Operator::Gt)),
    Function(&[">="], |call| compare(call, Operator::GtEq)),
    Function(&["<=>", "equal_null"], |call| compare(call, Operator::IsNotDistinctFrom)),
    Function(&["and"], |call| call.takes(&[Bool, Bool])?.means(|_, [a, b]| Ok(a.and(b)))),
    Function(&["or"], |call| call.takes(&[Bool, Bool])?.means(|_, [a, b]| Ok(a.or(b)))),
    Function(&["not"], |call| Ok(Expr::Not(Box::new(call.takes(&[Bool])?.itself()?)))),
    Function(&["between"], |call| {
        call.means(|scope, [value, low, high]| {
            Ok(scope.call(">=", [value.clone(), low])?.and(scope.call("<=", [value, high])?))
        })
    }),
    Function(&["in"], membership),
    Function(&["like", "ilike"], like),
];

fn compare(call: Call, operator: Operator) -> Result<Expr> {
    call.counts(call.args.len() == 2)?;
    let is_equality =
        matches!(operator, Operator::Eq | Operator::NotEq | Operator::IsNotDistinctFrom);
    let common = match (call.kind(0), call.kind(1)) {
        (Boolean, number) | (number, Boolean) if is_equality && number.is_numeric() => Some(number),
        _ => types::compared_type(&call.types[0], &call.types[1]),
    };
    let common =
        common.ok_or_else(|| call.unsuited().with_help("cast one side to the other's type"))?;
    comparable(call, &common)?.means(|_, [left, right]| Ok(binary_expr(left, operator, right)))
}

fn membership(call: Call) -> Result<Expr> {
    call.counts(call.args.len() > 1)?;
    let common = types::common_type(&call.types).ok_or_else(|| no_common_type(&call.types))?;
    let mut items = comparable(call, &common)?.args;
    Ok(items.remove(0).in_list(items, false))
}

/// Converts all arguments to their common type, or to that of the only one which is no literal, if
/// that gives the same answer.
fn comparable<'a>(call: Call<'a>, common: &DataType) -> Result<Call<'a>> {
    let scope = call.scope;
    let common = if common.is_null() { &Boolean } else { common };
    let is_within_reach = |(arg, own)| is_fine(own) || scope.is_constant_of(arg, common);
    if is_fine(common) && !call.args.iter().zip(&call.types).all(is_within_reach) {
        let times = call.args.into_iter().map(|time| scope.exact_time(time, common));
        return Call::new(scope, call.name, times.collect::<Result<_>>()?);
    }
    let mut columns = (0..call.args.len()).filter(|&at| call.args[at].as_literal().is_none());
    if let (Some(column), None) = (columns.next(), columns.next())
        && let own = &call.types[column]
        && is_same_family(value_type(own), common)
    {
        let narrowed = call.args.iter().enumerate().map(|(at, arg)| match at == column {
            true => Some(arg.clone()),
            false => exactly(scope, scope.cast(arg.clone(), common).ok()?, common, own),
        });
        if let Some(args) = narrowed.collect() {
            return Call::new(scope, call.name, args);
        }
    }
    (0..call.args.len()).try_fold(call, |call, at| call.cast(at, common))
}

/// Whether a conversion between two types keeps the order of the values and tells them all apart.
fn is_same_family(own: &DataType, common: &DataType) -> bool {
    match (own, common) {
        (Timestamp(_, own), Timestamp(_, common)) => own.is_some() == common.is_some(),
        (_, Utf8) => own.is_string(),
        _ => own == common || own.is_integer() && types::shape(common).is_some(),
    }
}

/// A literal in another type, if it is the same value there.
fn exactly(scope: Scope, literal: Expr, from: &DataType, to: &DataType) -> Option<Expr> {
    let narrow = scope.try_cast(literal.clone(), to).ok()?;
    (scope.try_cast(narrow.clone(), from).ok()? == literal).then_some(narrow)
}

fn like(call: Call) -> Result<Expr> {
    let call = call.or(2, "\\").wants(1, Text)?.wants(2, Text)?;
    let call = if call.types[0].is_string() { call } else { call.wants(0, Text)? };
    let (ignores_case, own) = (call.name == "ilike", call.types[0].clone());
    let escape: char = call
        .constant_text(2)?
        .parse()
        .map_err(|_| Error::job("an escape must be one character"))?;
    call.means(|scope, [text, mut pattern, _]| {
        if escape != '\\' {
            pattern = Call::new(scope, "escaped", vec![pattern, lit(escape.to_string())])?
                .gives_text(move |row, out| {
                    let mut letters = row.text(0).chars();
                    while let Some(letter) = letters.next() {
                        match letter {
                            _ if letter == escape => out.extend(['\\', letters.next()?]),
                            '\\' => *out += "\\\\",
                            _ => out.push(letter),
                        }
                    }
                    Some(())
                })?;
        }
        let pattern = scope.cast(pattern, &own)?;
        Ok(Expr::Like(Like::new(false, Box::new(text), Box::new(pattern), None, ignores_case)))
    })
}
