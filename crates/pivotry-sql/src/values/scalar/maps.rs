//! Functions of maps and structs.

use std::sync::Arc;

use arrow::array::{
    Array, ArrayRef, AsArray, ListArray, StructArray, make_comparator, new_empty_array,
};
use arrow::compute::SortOptions;
use arrow::datatypes::{DataType, Field, Fields};
use datafusion::logical_expr::Expr;
use datafusion_spark::function::map as spark;
use pivotry_base::Result;
use pivotry_kernels::expr::Value;

use super::lists::pick;
use crate::values::call::Wants::{Any, List, Map};
use crate::values::call::{Call, Function};
use crate::values::scope::no_common_type;
use crate::values::types::{self, entry_types, map_of};

pub const FUNCTIONS: &[Function] = &[
    Function(&["named_struct"], named_struct),
    Function(&["map"], |call| {
        call.counts(call.args.len().is_multiple_of(2))?;
        let every_other = |first| {
            call.scope
                .call("array", Vec::from_iter(call.args.iter().skip(first).step_by(2).cloned()))
        };
        call.scope.call("map_from_arrays", [every_other(0)?, every_other(1)?])
    }),
    Function(&["map_from_arrays"], |call| call.takes(&[List, List])?.by(spark::map_from_arrays())),
    Function(&["map_from_entries"], |call| call.takes(&[List])?.by(spark::map_from_entries())),
    Function(&["map_keys"], |call| listed(call, Some(0))),
    Function(&["map_values"], |call| listed(call, Some(1))),
    Function(&["map_entries"], |call| listed(call, None)),
    Function(&["map_contains_key"], |call| {
        call.means(|scope, [map, key]| {
            scope.call("array_contains", [scope.call("map_keys", [map])?, key])
        })
    }),
    Function(&["map_concat"], |call| {
        let Call { scope, args, .. } = call.unified()?;
        let entries = args.into_iter().map(|map| scope.call("map_entries", [map]));
        scope
            .call("map_from_entries", [scope.call("concat", entries.collect::<Result<Vec<_>>>()?)?])
    }),
];

fn named_struct(call: Call) -> Result<Expr> {
    call.counts(call.args.len().is_multiple_of(2))?;
    let call = call.takes_many(2, Any)?;
    let field = |at| Ok(Field::new(call.constant_text(at)?, call.kind(at + 1), true));
    let fields = (0..call.args.len()).step_by(2).map(field).collect::<Result<Fields>>()?;
    call.computes(DataType::Struct(fields.clone()), move |values, rows| {
        let columns = values.iter().skip(1).step_by(2).map(|value| value.expanded(rows));
        Ok(Arc::new(StructArray::try_new(fields.clone(), columns.collect::<Result<_>>()?, None)?))
    })
}

/// Each map as a list of one column of its entries, or of the entries themselves.
fn as_lists(maps: &ArrayRef, column: Option<usize>) -> Result<ArrayRef> {
    let maps = maps.as_map();
    let items = column.map_or_else(
        || Arc::new(maps.entries().clone()) as _,
        |at| Arc::clone(maps.entries().column(at)),
    );
    let field = Arc::new(Field::new_list_field(items.data_type().clone(), true));
    Ok(Arc::new(ListArray::try_new(field, maps.offsets().clone(), items, maps.nulls().cloned())?))
}

fn listed(call: Call, column: Option<usize>) -> Result<Expr> {
    let call = call.takes(&[Map])?;
    let none = as_lists(&new_empty_array(&call.types[0]), column)?;
    call.computes(types::usual(none.data_type()), move |values, _| {
        as_lists(values[0].array(), column)
    })
}

/// The value under a key, or null.
pub fn value(call: Call) -> Result<Expr> {
    let call = call.takes(&[Map, Any])?;
    let (own, to) = entry_types(&call.types[0]).ok_or_else(|| call.unsuited())?;
    let (given, to) = ([own.clone(), call.kind(1)], to.clone());
    let key = types::common_type(&given).ok_or_else(|| no_common_type(&given))?;
    call.cast(0, &map_of(key.clone(), to.clone()))?.cast(1, &key)?.computes(to, |values, rows| {
        let (maps, wanted) = (&values[0], &values[1]);
        let compare =
            make_comparator(maps.array().as_map().keys(), wanted.array(), SortOptions::default())?;
        pick(
            &Value::new(as_lists(maps.array(), Some(1))?, maps.is_constant()),
            rows,
            |row, start, length| {
                Ok((0..length)
                    .find(|at| compare(start + at, wanted.index(row)).is_eq())
                    .map(|at| at as i64))
            },
        )
    })
}
