//! Arithmetic on numbers. Division by zero is null, and an overflow is an error.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, Datum, Float64Array};
use arrow::buffer::{BooleanBuffer, NullBuffer};
use arrow::compute::kernels::numeric;
use arrow::datatypes::DataType::{self, *};
use arrow::datatypes::{Float64Type, i256};
use arrow::error::ArrowError;
use datafusion::common::ScalarValue;
use datafusion::logical_expr::Expr;
use pivotry_base::{Error, ErrorKind, Result};
use pivotry_kernels::expr::Value;

use super::times;
use crate::values::call::Wants::{Any, Double, Long, Number};
use crate::values::call::{Call, Function};
use crate::values::decimals::{self, Rounding, rescale};
use crate::values::types::{self, MOST_DIGITS, is_interval};

pub const FUNCTIONS: &[Function] = &[
    Function(&["+"], |call| operate(call, Operator::Add)),
    Function(&["-"], |call| operate(call, Operator::Subtract)),
    Function(&["*"], |call| operate(call, Operator::Multiply)),
    Function(&["/", "try_divide"], |call| operate(call, Operator::Divide)),
    Function(&["%", "mod", "try_mod"], |call| operate(call, Operator::Remainder)),
    Function(&["pmod"], |call| operate(call, Operator::Modulus)),
    Function(&["try_add"], |call| or_null(call, "+")),
    Function(&["try_subtract"], |call| or_null(call, "-")),
    Function(&["try_multiply"], |call| or_null(call, "*")),
    Function(&["div"], whole_quotient),
    Function(&["positive"], |call| signed(call)?.itself()),
    Function(&["negative"], |call| {
        let call = signed(call)?;
        let to = call.kind(0);
        call.computes(to.clone(), move |values, _| {
            numeric::neg(values[0].array()).map_err(|error| overflow(error, &to))
        })
    }),
];

#[derive(Clone, Copy, PartialEq)]
pub enum Operator {
    Add,
    Subtract,
    Multiply,
    Divide,
    /// With the sign of the dividend.
    Remainder,
    /// `pmod`, which moves a negative remainder by the divisor.
    Modulus,
}

fn signed(call: Call) -> Result<Call> {
    let wants = if is_interval(&call.kind(0)) { Any } else { Number };
    call.takes(&[wants])
}

fn operate(call: Call, operator: Operator) -> Result<Expr> {
    let call = call.takes(&[Any, Any])?;
    if call.types.iter().any(DataType::is_temporal) {
        return times::operate(call, operator);
    }
    let call = numbers(call)?;
    let to = call.kind(0);
    let kernel = match operator {
        _ if matches!(to, Decimal128(..)) => return exact(call, operator),
        Operator::Add => numeric::add,
        Operator::Subtract => numeric::sub,
        Operator::Multiply => numeric::mul,
        Operator::Divide => return call.takes(&[Double, Double])?.computes(Float64, quotients),
        Operator::Remainder | Operator::Modulus => return remainder(call, operator),
    };
    checked(call, to, kernel)
}

/// An operator that gives null where an integer would overflow.
fn or_null(call: Call, sign: &str) -> Result<Expr> {
    let scope = call.scope;
    let Some(to) = types::common_type(&call.types).filter(DataType::is_integer) else {
        return scope.call(sign, call.args);
    };
    let wide = types::decimal(19, 0);
    let operands = call.args.into_iter().map(|operand| scope.cast(operand, &wide));
    scope.try_cast(scope.call(sign, operands.collect::<Result<Vec<_>>>()?)?, &to)
}

/// Computes by one of Arrow's kernels, which fails at an overflow.
pub fn checked(
    call: Call,
    to: DataType,
    kernel: fn(&dyn Datum, &dyn Datum) -> Result<ArrayRef, ArrowError>,
) -> Result<Expr> {
    call.computes(to.clone(), move |values, _| {
        kernel(&values[0], &values[1]).map_err(|error| overflow(error, &to))
    })
}

fn overflow(error: ArrowError, to: &DataType) -> Error {
    let ArrowError::ArithmeticOverflow(detail) = error else { return error.into() };
    let operation = detail.rsplit(": ").next().unwrap_or_default();
    Error::new(ErrorKind::Overflow, format!("{operation} overflows {}", types::name(to)))
        .with_help("cast an operand to a wider type, such as bigint, decimal(38,0) or double")
}

/// Brings both operands to one type of number, or each to a decimal of its own shape.
fn numbers(mut call: Call) -> Result<Call> {
    for (at, other) in [(0, 1), (1, 0)] {
        if call.kind(at).is_null() && call.kind(other).is_numeric() {
            let to = call.kind(other);
            call = call.cast(at, &to)?;
        }
    }
    let call = call.takes(&[Number, Number])?;
    match types::wider(&call.types[0], &call.types[1]) {
        Some(Decimal128(..)) => (0..2).try_fold(call, |call, at| {
            let to = own_decimal(&call, at);
            call.cast(at, &to)
        }),
        _ => call.unified(),
    }
}

/// The decimal type of an exact operand. An integer literal has only the digits that it shows.
fn own_decimal(call: &Call, at: usize) -> DataType {
    let digits = |value: i64| value.unsigned_abs().checked_ilog10().unwrap_or(0) as i32 + 1;
    let (digits, scale) = match call.args[at].as_literal() {
        Some(ScalarValue::Int32(Some(value))) => (digits((*value).into()), 0),
        Some(ScalarValue::Int64(Some(value))) => (digits(*value), 0),
        _ => types::shape(&call.types[at]).unwrap_or_default(),
    };
    types::decimal(digits, scale)
}

fn quotients(values: &[Value], rows: usize) -> Result<ArrayRef> {
    let (quotients, divisors) = (numeric::div(&values[0], &values[1])?, &values[1]);
    let (_, quotients, nulls) = quotients.as_primitive::<Float64Type>().clone().into_parts();
    let all = divisors.array().as_primitive::<Float64Type>().values();
    let defined = BooleanBuffer::collect_bool(rows, |row| all[divisors.index(row)] != 0.0);
    Ok(Arc::new(Float64Array::new(
        quotients,
        NullBuffer::union(nulls.as_ref(), Some(&defined.into())),
    )))
}

fn remainder(call: Call, operator: Operator) -> Result<Expr> {
    let (scope, to, moves) = (call.scope, call.kind(0), operator == Operator::Modulus);
    let wide = match to.is_integer() {
        true => call.takes(&[Long, Long])?.gives(Int64, move |row| {
            let divisor = Some(row.int(1)).filter(|divisor| *divisor != 0)?;
            let rest = row.int(0).wrapping_rem(divisor);
            Some(if moves && rest < 0 && divisor > 0 { rest + divisor } else { rest })
        }),
        false => call.takes(&[Double, Double])?.gives(Float64, move |row| {
            let divisor = Some(row.double(1)).filter(|divisor| *divisor != 0.0)?;
            let rest = row.double(0) % divisor;
            Some(if moves && rest < 0.0 { (rest + divisor) % divisor } else { rest })
        }),
    };
    scope.cast(wide?, &to)
}

fn whole_quotient(call: Call) -> Result<Expr> {
    let call = numbers(call.takes(&[Any, Any])?)?;
    match (call.kind(0), call.kind(1)) {
        (Decimal128(_, left), Decimal128(_, right)) => call.gives(Int64, move |row| {
            let (dividend, divisor) =
                aligned(row.decimal(0), left.into(), row.decimal(1), right.into())?;
            row.fits(dividend.checked_div(divisor)?.to_i128().and_then(|it| i64::try_from(it).ok()))
        }),
        (kind, _) if kind.is_integer() => call.takes(&[Long, Long])?.gives(Int64, |row| {
            let divisor = Some(row.int(1)).filter(|divisor| *divisor != 0)?;
            row.fits(row.int(0).checked_div(divisor))
        }),
        _ => Err(call.unsuited().with_help("write cast(a / b as bigint)")),
    }
}

/// Two decimals at the greater of their scales.
fn aligned(left: i128, left_scale: i32, right: i128, right_scale: i32) -> Option<(i256, i256)> {
    let to = left_scale.max(right_scale);
    let align = |value, own| rescale(i256::from_i128(value), own, to, Rounding::HalfUp);
    align(left, left_scale).zip(align(right, right_scale))
}

/// The digits and scale of a decimal result. Past the most digits, the scale gives way, down to 6.
fn result_shape(operator: Operator, (p1, s1): (i32, i32), (p2, s2): (i32, i32)) -> (i32, i32) {
    let (whole, scale) = match operator {
        Operator::Add | Operator::Subtract => ((p1 - s1).max(p2 - s2) + 1, s1.max(s2)),
        Operator::Multiply => (p1 - s1 + p2 - s2 + 1, s1 + s2),
        Operator::Divide => (p1 - s1 + s2, (s1 + p2 + 1).max(6)),
        Operator::Remainder | Operator::Modulus => ((p1 - s1).min(p2 - s2), s1.max(s2)),
    };
    match whole + scale {
        digits @ ..=MOST_DIGITS => (digits, scale),
        _ => (MOST_DIGITS, (MOST_DIGITS - whole).max(scale.min(6))),
    }
}

fn exact(call: Call, operator: Operator) -> Result<Expr> {
    let [left, right] = [0, 1].map(|at| types::shape(&call.types[at]).unwrap_or_default());
    let (digits, scale) = result_shape(operator, left, right);
    let to = types::decimal(digits, scale);
    // Short of the most digits, Arrow's result has Spark's type and cannot overflow.
    match operator {
        _ if digits == MOST_DIGITS => {}
        Operator::Add => return checked(call, to, numeric::add),
        Operator::Subtract => return checked(call, to, numeric::sub),
        Operator::Multiply => return checked(call, to, numeric::mul),
        _ => {}
    }
    let compute = move |a: i128, b: i128| {
        let (wide, own) = match operator {
            Operator::Multiply => (i256::from_i128(a) * i256::from_i128(b), left.1 + right.1),
            Operator::Divide => {
                let own = scale.max(left.1 - right.1);
                let dividend =
                    rescale(i256::from_i128(a), left.1 - right.1, own, Rounding::HalfUp)?;
                (decimals::divide(dividend, i256::from_i128(b), Rounding::HalfUp)?, own)
            }
            _ => {
                let (a, b) = aligned(a, left.1, b, right.1)?;
                let wide = match operator {
                    Operator::Add => a + b,
                    Operator::Subtract => a - b,
                    Operator::Modulus if (a % b).is_negative() => (a % b + b) % b,
                    _ => a % b,
                };
                (wide, left.1.max(right.1))
            }
        };
        decimals::within(rescale(wide, own, scale, Rounding::HalfUp)?, digits)
    };
    let divides = matches!(operator, Operator::Divide | Operator::Remainder | Operator::Modulus);
    call.gives(to, move |row| {
        let right = Some(row.decimal(1)).filter(|right| !divides || *right != 0)?;
        row.fits(compute(row.decimal(0), right))
    })
}
