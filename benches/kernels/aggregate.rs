//! Aggregates: each family of key under one cheap function, and each function under one cheap key.

use std::sync::Arc;

use arrow::array::StringArray;
use criterion::Criterion;
use pivotry_kernels::Across;
use pivotry_kernels::expr::Expr;

use crate::data::Column::{self, *};
use crate::data::ROWS;
use crate::time;

const GROUPS: usize = 1000;

pub fn all(criterion: &mut Criterion) {
    keys(criterion);
    functions(criterion);
}

fn keys(criterion: &mut Criterion) {
    let cases: [(_, &[Column]); _] = [
        ("narrow integers", &[Narrow(GROUPS)]),
        ("sorted integers", &[Sorted(ROWS / 10)]),
        ("scattered integers", &[Scattered(GROUPS)]),
        ("nearly unique integers", &[Scattered(ROWS)]),
        ("floats", &[FloatsWithNulls]),
        ("decimals", &[Decimals]),
        ("coded text", &[CodedText(GROUPS)]),
        ("short text", &[ShortText(GROUPS)]),
        ("long text", &[LongText(GROUPS)]),
        ("nearly unique text", &[LongText(ROWS)]),
        ("lists", &[Lists(&(0..4), &Narrow(10))]),
        ("three columns", &[CodedText(20), Narrow(50), Scattered(10)]),
    ];
    for (case, keys) in cases {
        let columns: Vec<_> = ["by1", "by2", "by3"].into_iter().zip(keys.iter().copied()).collect();
        time(criterion, ("aggregate/key", case), &columns, |input| {
            input.group(Some(input.call("count")), Across::Nothing)
        });
    }
}

fn functions(criterion: &mut Criterion) {
    let by = ("by", Narrow(GROUPS));
    let cases: [(_, _, &[Column]); _] = [
        ("count", "floats with nulls", &[FloatsWithNulls]),
        ("sum", "integers", &[Narrow(ROWS)]),
        ("sum", "decimals", &[Decimals]),
        ("sum", "floats", &[Floats]),
        ("avg", "floats with nulls", &[FloatsWithNulls]),
        ("weighted_avg", "floats", &[Floats, Floats]),
        ("stddev", "floats", &[Floats]),
        ("corr", "floats", &[Floats, Floats]),
        ("max", "floats", &[Floats]),
        ("max", "text", &[LongText(ROWS)]),
        ("median", "floats", &[Floats]),
        ("count_distinct", "integers", &[Scattered(ROWS / 10)]),
        ("count_distinct", "text", &[ShortText(ROWS / 10)]),
        ("approx_count_distinct", "integers", &[Scattered(ROWS / 10)]),
        ("first", "text", &[ShortText(ROWS)]),
        ("list", "floats", &[Floats]),
    ];
    for (function, of, arguments) in cases {
        let arguments = ["x1", "x2"].into_iter().zip(arguments.iter().copied());
        let columns: Vec<_> = arguments.chain([by]).collect();
        time(
            criterion,
            ("aggregate/function", &format!("{function} of {of}")),
            &columns,
            |input| input.group(Some(input.call(function)), Across::Nothing),
        );
    }

    let columns = [by, ("x", ShortText(ROWS)), ("time", Scattered(ROWS))];
    time(criterion, ("aggregate/function", "last in order"), &columns, |input| {
        let mut call = input.call("last");
        call.order_by.push((input.column("time"), false));
        input.group(Some(call), Across::Nothing)
    });
    time(criterion, ("aggregate/function", "string_agg"), &columns, |input| {
        let mut call = input.call("string_agg");
        call.arguments.push(Expr::literal(Arc::new(StringArray::from(vec![", "]))));
        input.group(Some(call), Across::Nothing)
    });
}
