//! Operators on the bits of integers.

use arrow::datatypes::DataType::{Int32, Int64};
use datafusion::logical_expr::{Expr, Operator, binary_expr, lit};
use pivotry_base::Result;

use crate::values::call::Wants::{Any, Int, Long};
use crate::values::call::{Call, Function};

pub const FUNCTIONS: &[Function] = &[
    Function(&["&"], |call| combine(call, Operator::BitwiseAnd)),
    Function(&["|"], |call| combine(call, Operator::BitwiseOr)),
    Function(&["^"], |call| combine(call, Operator::BitwiseXor)),
    Function(&["~", "bitwise_not"], |call| {
        call.means(|scope, [value]| scope.call("^", [value, lit(-1i8)]))
    }),
    Function(&["<<", "shiftleft"], |call| shift(call, i32::wrapping_shl, i64::wrapping_shl)),
    Function(&[">>", "shiftright"], |call| shift(call, i32::wrapping_shr, i64::wrapping_shr)),
    Function(&[">>>", "shiftrightunsigned"], |call| {
        shift(
            call,
            |n, by| (n as u32).wrapping_shr(by) as i32,
            |n, by| (n as u64).wrapping_shr(by) as i64,
        )
    }),
    Function(&["bit_count"], |call| {
        call.takes(&[Long])?.gives(Int32, |row| Some(row.int(0).count_ones() as i32))
    }),
];

fn combine(call: Call, operator: Operator) -> Result<Expr> {
    let call = call.takes(&[Any, Any])?.unified()?;
    if !call.kind(0).is_integer() {
        return Err(call.unsuited());
    }
    call.means(|_, [left, right]| Ok(binary_expr(left, operator, right)))
}

fn shift(call: Call, narrow: fn(i32, u32) -> i32, wide: fn(i64, u32) -> i64) -> Result<Expr> {
    match call.kind(0) {
        Int64 => call
            .takes(&[Long, Int])?
            .gives(Int64, move |row| Some(wide(row.int(0), row.int(1) as u32))),
        _ => call
            .takes(&[Int, Int])?
            .gives(Int32, move |row| Some(narrow(row.int(0) as i32, row.int(1) as u32))),
    }
}
