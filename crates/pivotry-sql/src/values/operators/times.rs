//! Arithmetic on dates, timestamps and intervals.

use arrow::compute::kernels::numeric;
use arrow::datatypes::DataType::*;
use datafusion::logical_expr::Expr;
use pivotry_base::Result;

use super::arithmetic::{Operator, checked};
use crate::values::call::Call;
use crate::values::call::Wants::{Any, Coarse, Date, Double, Time};
use crate::values::time::{DAY, Span};
use crate::values::types::{DAYS, ELAPSED, MIXED, MONTHS, WALL_TIME, is_interval};

/// An operation on two usual types, of which one at least is temporal.
pub fn operate(mut call: Call, operator: Operator) -> Result<Expr> {
    use Operator::{Add, Divide, Multiply, Subtract};
    let leads = |call: &Call, at| match call.kind(at) {
        Date32 | Timestamp(..) | Utf8 if operator == Add => 2,
        kind => i32::from(is_interval(&kind)),
    };
    if matches!(operator, Add | Multiply) && leads(&call, 1) > leads(&call, 0) {
        call.args.reverse();
        call.types.reverse();
    }
    let scope = call.scope;
    match (call.kind(0), operator, call.kind(1)) {
        (Date32, Add, Int8 | Int16 | Int32 | Int64) => scope.call("date_add", call.args),
        (Date32, Subtract, Int8 | Int16 | Int32 | Int64) => scope.call("date_sub", call.args),
        (Date32, Subtract, Date32 | Null) | (Null | Utf8, Subtract, Date32) => {
            let days = call
                .takes(&[Date, Date])?
                .gives(ELAPSED, |row| row.fits((row.int(0) - row.int(1)).checked_mul(DAY)))?;
            scope.cast(days, &DAYS)
        }
        (Date32 | Timestamp(..), Add, Null) => moved(call.cast(1, &ELAPSED)?, operator),
        (Date32 | Timestamp(..) | Null | Utf8, Subtract, Date32 | Timestamp(..) | Null | Utf8) => {
            let call = call.takes(&[Coarse, Coarse])?.takes(&[Time, Time])?.unified()?;
            let clock = call.clock(0);
            call.gives(ELAPSED, move |row| {
                row.fits(clock.shown(row.int(0))?.checked_sub(clock.shown(row.int(1))?))
            })
        }
        (to @ Date32, Add | Subtract, MONTHS | DAYS | MIXED) => {
            scope.cast(moved(call.cast(0, &WALL_TIME)?, operator)?, &to)
        }
        (to @ Utf8, Add | Subtract, span) if is_interval(&span) => {
            scope.cast(moved(call, operator)?, &to)
        }
        (Date32 | Timestamp(..), Add | Subtract, span) if is_interval(&span) => {
            moved(call, operator)
        }
        (left, Add | Subtract, right)
            if [&left, &right].iter().all(|it| is_interval(it) || it.is_null()) =>
        {
            let call = call.unified()?;
            let to = call.kind(0);
            checked(call, to, if operator == Add { numeric::add } else { numeric::sub })
        }
        (DAYS | ELAPSED | MONTHS, Multiply | Divide, factor) if !factor.is_temporal() => {
            scaled(call, operator)
        }
        _ => Err(call.unsuited()),
    }
}

/// A time plus or minus an interval.
fn moved(call: Call, operator: Operator) -> Result<Expr> {
    call.moving(0, |call| {
        let call = call.takes(&[Time, Any])?;
        let (to, clock, sign) =
            (call.kind(0), call.clock(0), if operator == Operator::Add { 1 } else { -1 });
        call.gives(to, move |row| {
            row.fits(
                Span::at(row.cell(1)).and_then(|span| span.times(sign)?.after(row.int(0), clock)),
            )
        })
    })
}

/// An interval times or by a number, rounded to its unit.
fn scaled(call: Call, operator: Operator) -> Result<Expr> {
    let call = call.takes(&[Any, Double])?;
    let scale = move |count: i64, factor: f64| match operator {
        Operator::Multiply => Some((count as f64 * factor).round()),
        _ => (factor != 0.0).then(|| (count as f64 / factor).round()),
    };
    if call.kind(0) == MONTHS {
        return call.gives(MONTHS, move |row| {
            let months = scale(Span::at(row.cell(0))?.months.into(), row.double(1))?;
            row.fits((months.abs() <= i32::MAX.into()).then_some(months as i32))
        });
    }
    call.gives(ELAPSED, move |row| {
        let micros = scale(Span::at(row.cell(0))?.micros, row.double(1))?;
        row.fits((micros.abs() < i64::MAX as f64).then_some(micros as i64))
    })
}
