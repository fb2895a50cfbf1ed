//! Functions of arrays.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, Int32Array, new_empty_array};
use arrow::compute::{interleave, take};
use arrow::datatypes::DataType::{self, Int32, Int64, List, Map, Utf8};
use arrow::datatypes::{Field, Int64Type};
use datafusion::functions::unicode;
use datafusion::functions_nested as nested;
use datafusion::logical_expr::{Expr, ScalarUDF, lit};
use datafusion_spark::function::{array as spark, collection};
use pivotry_base::{Error, Result};
use pivotry_kernels::expr::Value;

use crate::values::call::Wants::{self, Any, Bool, Long, Text};
use crate::values::call::{Call, Function};
use crate::values::cast::spell::range;
use crate::values::rows::lists;
use crate::values::scope::{Scope, described, no_common_type, null};
use crate::values::types::{self, item_type, list_of};

pub const FUNCTIONS: &[Function] = &[
    Function(&["array"], array),
    Function(&["size", "cardinality"], |call| {
        let wants = if matches!(call.kind(0), Map(..)) { Wants::Map } else { Wants::List };
        call.takes(&[wants])?.by(collection::size())
    }),
    Function(&["array_size"], |call| {
        call.takes(&[Wants::List])?.by_as(nested::length::array_length_udf(), &Int32)
    }),
    Function(&["get"], |call| item(call, |index, _| Ok(index))),
    Function(&["element_at", "try_element_at"], |call| match call.kind(0) {
        Map(..) => super::maps::value(call),
        _ => item(call, |position, length| match position {
            0 => Err(Error::data("element_at counts from 1, or back from -1")
                .with_help("list[0] is the first item")),
            1.. => Ok(position - 1),
            _ => Ok(length + position),
        }),
    }),
    Function(&["slice"], |call| call.takes(&[Wants::List, Long, Long])?.by(spark::slice())),
    Function(&["array_contains"], |call| with_item(call)?.by(spark::spark_array_contains())),
    Function(&["array_position"], |call| {
        let call = with_item(call)?;
        unless_null(call, |call| {
            let scope = call.scope;
            scope.call("nvl", [call.by_as(nested::position::array_position_udf(), &Int64)?, lit(0)])
        })
    }),
    Function(&["array_remove"], |call| {
        unless_null(with_item(call)?, |call| call.by(nested::remove::array_remove_all_udf()))
    }),
    Function(&["array_append"], |call| {
        with_item(call)?
            .means(|scope, [list, item]| scope.call("concat", [list, scope.call("array", [item])?]))
    }),
    Function(&["array_prepend"], |call| {
        with_item(call)?
            .means(|scope, [list, item]| scope.call("concat", [scope.call("array", [item])?, list]))
    }),
    Function(&["array_repeat"], |call| call.takes(&[Any, Long])?.by(spark::array_repeat())),
    Function(&["array_distinct"], |call| of_list(call, nested::set_ops::array_distinct_udf())),
    Function(&["array_compact"], |call| of_list(call, nested::array_compact::array_compact_udf())),
    Function(&["array_min"], |call| of_list(call, nested::min_max::array_min_udf())),
    Function(&["array_max"], |call| of_list(call, nested::min_max::array_max_udf())),
    Function(&["array_union"], |call| of_lists(call, nested::set_ops::array_union_udf())),
    Function(&["array_intersect"], |call| of_lists(call, nested::set_ops::array_intersect_udf())),
    Function(&["array_except"], |call| of_lists(call, nested::except::array_except_udf())),
    Function(&["arrays_overlap"], overlap),
    Function(&["arrays_zip"], zip),
    Function(&["flatten"], flatten),
    Function(&["reverse"], |call| match call.kind(0) {
        List(_) => of_list(call, nested::reverse::array_reverse_udf()),
        _ => call.takes(&[Text])?.by(unicode::reverse()),
    }),
    Function(&["sort_array"], |call| {
        let call = call.or(1, true).takes(&[Wants::List, Bool])?;
        let order = if call.constant(1)? { ["ASC", "NULLS FIRST"] } else { ["DESC", "NULLS LAST"] };
        sorted(call, order)
    }),
    Function(&["array_sort"], |call| sorted(call.takes(&[Wants::List])?, ["ASC", "NULLS LAST"])),
    Function(&["array_join"], |call| {
        call.counts(call.args.len() <= 3)?;
        let call = call.wants(0, Wants::List)?.cast(0, &list_of(Utf8))?.wants(1, Text)?;
        let call = if call.args.len() == 3 { call.wants(2, Text)? } else { call };
        call.by(nested::string::array_to_string_udf())
    }),
    Function(&["sequence"], super::sequence::sequence),
];

fn array(call: Call) -> Result<Expr> {
    let call = call.takes_many(0, Any)?.unified()?;
    let item = call.kind(0);
    call.computes(list_of(item.clone()), move |values, rows| {
        let arrays = Vec::from_iter(values.iter().map(|value| value.array().as_ref()));
        let cells = |row| values.iter().enumerate().map(move |(at, value)| (at, value.index(row)));
        let items = match arrays.is_empty() {
            true => new_empty_array(&item),
            false => interleave(&arrays, &Vec::from_iter((0..rows).flat_map(cells)))?,
        };
        lists(&vec![Some(values.len()); rows], items)
    })
}

/// The item whose index from 0 is what `index` makes of the second argument and the list's length.
fn item(call: Call, index: fn(i64, i64) -> Result<i64>) -> Result<Expr> {
    let call = call.takes(&[Wants::List, Long])?;
    let to = item_type(&call.types[0]).cloned().unwrap_or(DataType::Null);
    call.computes(to, move |values, rows| {
        let wanted = values[1].numbers::<Int64Type>();
        pick(&values[0], rows, |row, _, length| {
            wanted(row).map(|wanted| index(wanted, length as i64)).transpose()
        })
    })
}

/// One item of each list, or null outside it. `index` gets the row, and the list's start and length.
pub fn pick(
    lists: &Value,
    rows: usize,
    mut index: impl FnMut(usize, usize, usize) -> Result<Option<i64>>,
) -> Result<ArrayRef> {
    let all = lists.array().as_list::<i32>();
    let places = (0..rows).map(|row| {
        let items = range(all.offsets(), lists.index(row));
        let index = if all.is_valid(lists.index(row)) {
            index(row, items.start, items.len())?
        } else {
            None
        };
        Ok(index
            .filter(|index| (0..items.len() as i64).contains(index))
            .map(|index| items.start as i32 + index as i32))
    });
    Ok(take(all.values(), &places.collect::<Result<Int32Array>>()?, None)?)
}

/// Converts a list and a value so that the value could be one of its items.
fn with_item(call: Call) -> Result<Call> {
    let call = call.takes(&[Wants::List, Any])?;
    let given = [item_type(&call.types[0]).cloned().unwrap_or(DataType::Null), call.kind(1)];
    let common = types::common_type(&given).ok_or_else(|| no_common_type(&given))?;
    call.cast(0, &list_of(common.clone()))?.cast(1, &common)
}

/// What `compute` makes of a call, or null where an argument is null.
pub fn unless_null(call: Call, compute: impl FnOnce(Call) -> Result<Expr>) -> Result<Expr> {
    let (scope, present) = (call.scope, call.args.iter().map(|arg| arg.clone().is_not_null()));
    let all_present = present.reduce(Expr::and).unwrap_or(lit(true));
    scope.call("case", [all_present, compute(call)?])
}

fn of_list(call: Call, function: Arc<ScalarUDF>) -> Result<Expr> {
    call.takes(&[Wants::List])?.by(function)
}

fn of_lists(call: Call, function: Arc<ScalarUDF>) -> Result<Expr> {
    call.unified()?.takes(&[Wants::List; 2])?.by(function)
}

/// Lists one after another.
pub fn concat(call: Call) -> Result<Expr> {
    unless_null(call.unified()?.takes_many(1, Wants::List)?, |call| {
        call.by(nested::concat::array_concat_udf())
    })
}

fn sorted(mut call: Call, order: [&str; 2]) -> Result<Expr> {
    call.args.splice(1.., order.map(lit));
    call.by(nested::sort::array_sort_udf())
}

fn has_null(scope: Scope, list: &Expr) -> Result<Expr> {
    let present = scope.call("array_size", [scope.call("array_compact", [list.clone()])?])?;
    Ok(present.lt(scope.call("array_size", [list.clone()])?))
}

/// Null if no item is in both, unless a null might be.
fn overlap(call: Call) -> Result<Expr> {
    call.means(|scope, [a, b]| {
        let has_items = |list: Expr| Ok::<_, Error>(scope.call("array_size", [list])?.gt(lit(0)));
        let shared = scope
            .call("array_compact", [scope.call("array_intersect", [a.clone(), b.clone()])?])?;
        let is_unknown =
            has_null(scope, &a)?.or(has_null(scope, &b)?).and(has_items(a)?).and(has_items(b)?);
        let otherwise = scope.call("if", [is_unknown, null(&DataType::Null)?, lit(false)])?;
        Ok(has_items(shared)?.or(otherwise))
    })
}

fn flatten(call: Call) -> Result<Expr> {
    let (scope, call) = (call.scope, call.takes(&[Wants::List])?);
    let is_whole = !has_null(scope, &call.args[0])?;
    scope.call("case", [is_whole, call.by(nested::flatten::flatten_udf())?])
}

/// Structs of the items at each position. A field is named after its column, or else numbered from 0.
fn zip(call: Call) -> Result<Expr> {
    let name =
        |(at, list): (usize, &Expr)| list.try_as_col().map_or(at.to_string(), |_| described(list));
    let names = Vec::from_iter(call.args.iter().enumerate().map(name));
    let (scope, call) = (call.scope, call.takes_many(1, Wants::List)?);
    let field = |(name, list)| Some(Field::new(name, item_type(list)?.clone(), true));
    let fields = names.iter().zip(&call.types).filter_map(field).collect();
    let zipped = unless_null(call, |call| call.by(nested::arrays_zip::arrays_zip_udf()))?;
    scope.cast(zipped, &list_of(DataType::Struct(fields)))
}
