//! Comparisons, and the functions that rest on them.
//!
//! Numbers compare by their exact values, whatever their types. NaN equals itself and is greater than
//! every other float, and `0.0` equals `-0.0`, as when they are keys.

use std::cmp::Ordering;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, ArrowPrimitiveType, AsArray, BooleanArray, make_comparator};
use arrow::buffer::BooleanBuffer;
use arrow::compute::kernels::cmp;
use arrow::compute::kernels::zip::zip;
use arrow::compute::{SortOptions, cast, concat, or, sort};
use arrow::datatypes::{DataType, Float64Type, Int64Type, TimeUnit, UInt64Type};
use pivotry_base::convert::{exact, quote};
use pivotry_base::types::{decimal, decimal_shape, exact_shape, is_text};
use pivotry_base::{Comparison, Error, Result};

use super::{Builtin, MANY};
use crate::expr::analysis::mirrored;
use crate::expr::coerce::unify;
use crate::expr::value::{either_null, holds};
use crate::expr::{Call, Expr, Kernel, Value};

pub(super) const FUNCTIONS: &[Builtin] = &[
    Builtin(&["="], |call| operator(call, Comparison::Equal)),
    Builtin(&["<>"], |call| operator(call, Comparison::NotEqual)),
    Builtin(&["<"], |call| operator(call, Comparison::Less)),
    Builtin(&["<="], |call| operator(call, Comparison::LessOrEqual)),
    Builtin(&[">"], |call| operator(call, Comparison::Greater)),
    Builtin(&[">="], |call| operator(call, Comparison::GreaterOrEqual)),
    Builtin(&["is distinct from"], distinct),
    Builtin(&["greatest"], |call| extreme(call, Comparison::Greater)),
    Builtin(&["least"], |call| extreme(call, Comparison::Less)),
];

/// The longest `in` list that is compared item by item. A search makes a dynamic call at each step,
/// which costs about as much as several vectorised comparisons.
const SHORT_LIST: usize = 16;

/// The comparison that an operator stands for.
pub(in crate::expr) fn comparison(operator: &str) -> Option<Comparison> {
    use Comparison::*;
    let all = [Equal, NotEqual, Less, LessOrEqual, Greater, GreaterOrEqual];
    all.into_iter().find(|test| test.to_string() == operator)
}

fn operator(call: &mut Call, test: Comparison) -> Result<Kernel> {
    comparable(call)?;
    let beside_date = (0..2).find(|&at| is_date_as_text(&call.arguments[1 - at]));
    Ok(Kernel::new(DataType::Boolean, move |values, rows| {
        beside_date.map_or(Ok(()), |at| refuse_other_dates(&values[at]))?;
        Ok(Arc::new(compare(&values[0], test, &values[1], rows)?))
    }))
}

fn is_date_as_text(value: &Expr) -> bool {
    let time = DataType::Timestamp(TimeUnit::Microsecond, None);
    is_text(value.value_type())
        && value.as_literal().is_some_and(|text| text.is_valid(0) && exact(text, &time).is_ok())
}

/// A column of dates such as `01/02/2025` stays text, since either number could be the day. Compared
/// with `'2025-01-15'` letter by letter, it would give a wrong answer without a word.
fn refuse_other_dates(column: &Value) -> Result<()> {
    let ends_in_year = |text: &str| {
        let mut numbers = text.split(['/', '.', '-', ' ']).map(|part| {
            if part.bytes().all(|byte| byte.is_ascii_digit()) { part.len() } else { 0 }
        });
        matches!(numbers.next(), Some(1 | 2))
            && matches!([numbers.next(), numbers.next()], [Some(1 | 2), Some(2 | 4)])
    };
    let texts = column.texts();
    match (0..column.array().len()).find(|&row| texts(row).is_some_and(ends_in_year)) {
        Some(row) => Err(Error::data(format!(
            "{} is text, so it cannot be compared with a date",
            quote(column.array(), row)
        ))
        .with_help(
            "read the column with --date-format, such as '%d/%m/%Y', or convert it with strptime",
        )),
        None => Ok(()),
    }
}

fn distinct(call: &mut Call) -> Result<Kernel> {
    comparable(call)?;
    let kernel = Kernel::new(DataType::Boolean, |values, rows| {
        let differ = holds(&compare(&values[0], Comparison::NotEqual, &values[1], rows)?);
        let one_null = &values[0].present(rows) ^ &values[1].present(rows);
        Ok(Arc::new(BooleanArray::from(&differ | &one_null)))
    });
    Ok(kernel.seeing_nulls())
}

/// `greatest` and `least`, which skip nulls.
fn extreme(call: &mut Call, beats: Comparison) -> Result<Kernel> {
    call.takes(1..=MANY)?;
    let data_type = unify(call.name, &mut call.arguments, call.zone)?;
    let kernel = Kernel::new(data_type, move |values, rows| {
        let mut best = Value::new(values[0].expanded(rows)?, false);
        for next in &values[1..] {
            let better = &holds(&compare(next, beats, &best, rows)?) | &!&best.present(rows);
            best = Value::new(zip(&better.into(), next, &best)?, false);
        }
        best.expanded(rows)
    });
    Ok(kernel.seeing_nulls())
}

/// The kernel of `in` for literals that are not null and have the type of the value, if it suits them.
pub(in crate::expr) fn membership(items: &[Expr]) -> Result<Option<Kernel>> {
    if items.first().is_some_and(is_date_as_text) {
        return Ok(None);
    }
    let items: Vec<&dyn Array> =
        items.iter().filter_map(Expr::as_literal).map(|item| &**item).collect();
    let Some(data_type) = items.first().map(|item| item.data_type()) else { return Ok(None) };
    if items.len() <= SHORT_LIST || data_type.is_floating() || data_type.is_nested() {
        return Ok(Some(Kernel::new(DataType::Boolean, |values, rows| {
            let equal = |item| compare(&values[0], Comparison::Equal, item, rows);
            let mut found = equal(&values[1])?;
            for item in &values[2..] {
                found = or(&found, &equal(item)?)?;
            }
            Ok(Arc::new(found))
        })));
    }
    let sorted = sort(&concat(&items)?, None)?;
    let positions: Vec<_> = (0..sorted.len()).collect();
    Ok(Some(Kernel::new(DataType::Boolean, move |values, rows| {
        let order = make_comparator(&sorted, values[0].array(), SortOptions::default())?;
        let found = |row| positions.binary_search_by(|&item| order(item, row)).is_ok();
        let found = BooleanBuffer::collect_bool(rows, found);
        Ok(Arc::new(BooleanArray::new(found, values[0].array().logical_nulls())))
    })))
}

/// Converts two arguments to one type, or to an integer and a float, which have no exact common one.
fn comparable(call: &mut Call) -> Result<()> {
    call.takes(2..=2)?;
    for at in [1, 0] {
        let (argument, other) = (&call.arguments[at], call.data_type(1 - at));
        if other.is_numeric() {
            let adopted = argument.adopted(&other, call.zone);
            call.arguments[at] = adopted.unwrap_or_else(|| argument.beside(&other, call.zone));
        }
    }
    let types = [call.data_type(0), call.data_type(1)];
    if types[0] == types[1] || !types.iter().all(DataType::is_numeric) {
        return unify(&format!("'{}'", call.name), &mut call.arguments, call.zone).map(drop);
    }
    match types.each_ref().map(exact_shape) {
        [Some(a), Some(b)] if types.iter().any(|given| decimal_shape(given).is_some()) => {
            let scale = a.1.max(b.1);
            let both = decimal(((a.0 - a.1).max(b.0 - b.1) + scale).min(76), scale);
            both.iter().try_for_each(|both| (0..2).try_for_each(|at| call.convert(at, both)))
        }
        [Some(_), Some(_)] => unify(call.name, &mut call.arguments, call.zone).map(drop),
        _ => (0..2).try_for_each(|at| match types[at] {
            DataType::Int64 | DataType::UInt64 => Ok(()),
            _ => call.float(at),
        }),
    }
}

/// Compares arguments that are [`comparable`].
pub(super) fn compare(
    left: &Value,
    test: Comparison,
    right: &Value,
    rows: usize,
) -> Result<BooleanArray> {
    use DataType::{Float64, Int64, UInt64};
    if [left, right].iter().any(|value| value.array().logical_null_count() == value.array().len()) {
        return Ok(BooleanArray::new_null(rows));
    }
    if left.is_constant() && !right.is_constant() {
        return compare(right, mirrored(test), left, rows);
    }
    let outcomes = match (left.array().data_type(), right.array().data_type()) {
        (Float64, Float64) => floats(left, test, right),
        (Int64, Float64) => mixed::<Int64Type>(left, test, right, rows),
        (UInt64, Float64) => mixed::<UInt64Type>(left, test, right, rows),
        (Float64, Int64) => mixed::<Int64Type>(right, mirrored(test), left, rows),
        (Float64, UInt64) => mixed::<UInt64Type>(right, mirrored(test), left, rows),
        (narrow, _) if narrow.is_floating() => {
            let wide = |floats: &ArrayRef| Ok(cast(floats, &Float64)?);
            floats(&left.map(wide)?, test, &right.map(wide)?)
        }
        (nested, _) if nested.is_nested() => {
            let order = make_comparator(left.array(), right.array(), SortOptions::default())?;
            BooleanBuffer::collect_bool(rows, |row| passes(test, order(row, right.index(row))))
        }
        _ => {
            let kernel = match test {
                Comparison::Equal => cmp::eq,
                Comparison::NotEqual => cmp::neq,
                Comparison::Less => cmp::lt,
                Comparison::LessOrEqual => cmp::lt_eq,
                Comparison::Greater => cmp::gt,
                Comparison::GreaterOrEqual => cmp::gt_eq,
            };
            return Ok(kernel(left, right)?);
        }
    };
    Ok(BooleanArray::new(outcomes, either_null(left, right)))
}

fn floats(left: &Value, test: Comparison, right: &Value) -> BooleanBuffer {
    fn each(left: &Value, right: &Value, test: impl Fn(f64, f64) -> bool) -> BooleanBuffer {
        let [a, b] = [left, right].map(|value| value.array().as_primitive::<Float64Type>());
        if right.is_constant() {
            let b = b.value(0);
            return BooleanArray::from_unary(a, |a| test(a, b)).into_parts().0;
        }
        BooleanArray::from_binary(a, b, test).into_parts().0
    }
    let equal = |a: f64, b: f64| (a == b) | (a.is_nan() & b.is_nan());
    let less = |a: f64, b: f64| (a < b) | (!a.is_nan() & b.is_nan());
    let greater = |a, b| less(b, a);
    match test {
        Comparison::Equal => each(left, right, equal),
        Comparison::NotEqual => !&each(left, right, equal),
        Comparison::Less => each(left, right, less),
        Comparison::GreaterOrEqual => !&each(left, right, less),
        Comparison::Greater => each(left, right, greater),
        Comparison::LessOrEqual => !&each(left, right, greater),
    }
}

/// Compares 64-bit integers with floats, neither of which can hold all of the other.
fn mixed<T>(integers: &Value, test: Comparison, floats: &Value, rows: usize) -> BooleanBuffer
where
    T: ArrowPrimitiveType<Native: Into<i128>>,
{
    let wholes = integers.array().as_primitive::<T>().values();
    let reals = floats.array().as_primitive::<Float64Type>().values();
    BooleanBuffer::collect_bool(rows, |row| {
        let (whole, real): (i128, f64) =
            (wholes[integers.index(row)].into(), reals[floats.index(row)]);
        // Rounding keeps the order, so only a tie needs a closer look.
        let rounded = i64::try_from(whole).map_or(whole as u64 as f64, |whole| whole as f64);
        let order = rounded.partial_cmp(&real).unwrap_or(Ordering::Less);
        passes(test, order.then_with(|| whole.cmp(&(real as i128))))
    })
}

fn passes(test: Comparison, order: Ordering) -> bool {
    match test {
        Comparison::Equal => order.is_eq(),
        Comparison::NotEqual => order.is_ne(),
        Comparison::Less => order.is_lt(),
        Comparison::LessOrEqual => order.is_le(),
        Comparison::Greater => order.is_gt(),
        Comparison::GreaterOrEqual => order.is_ge(),
    }
}
