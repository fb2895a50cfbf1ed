//! What needs the totals of a pivot's columns before its first row: shares, `order` and `top`.

use std::sync::Arc;

use arrow::array::{ArrayRef, Int64Array, RecordBatch};
use pivotry::{Aggregate, Pivot, Run, Spread, Totals};

use super::{in_pieces, lines, sales};

fn by_store() -> Pivot {
    Pivot::new().by(["store"]).on(["month"])
}

fn pivoted(pivot: Pivot) -> Vec<String> {
    lines(in_pieces(&sales(), 2).pivot(pivot))
}

#[test]
fn a_share_is_of_its_row_its_column_or_all() {
    let percent = |share: &str| {
        let agg = format!("cast(100 * {share}(count(*)) as integer)");
        pivoted(by_store().agg([agg]).totals(Totals::Both))[1..].to_vec()
    };
    assert_eq!(
        percent("row_share"),
        ["10 50 50 0 100", "9 0 100 0 100", "100 0 0 100 100", "Total 20 60 20 100"]
    );
    assert_eq!(
        percent("column_share"),
        ["10 100 33 0 40", "9 0 67 0 40", "100 0 0 100 20", "Total 100 100 100 100"]
    );
    assert_eq!(
        percent("share"),
        ["10 20 20 0 40", "9 0 40 0 40", "100 0 0 20 20", "Total 20 60 20 100"]
    );
}

#[test]
fn only_cells_that_no_row_reached_are_filled() {
    let pivot = by_store().agg(["column_share(sum(amount - 7))"]).fill("-1");
    assert_eq!(
        pivoted(pivot),
        ["store feb jan mar", "10 1.0 0.0 -1.0", "9 -1.0 1.0 -1.0", "100 -1.0 -1.0 -"]
    );
}

#[test]
fn a_share_stands_beside_aggregates_that_have_no_total() {
    let agg = ["only(month) filter (where amount > 9)", "share(sum(amount))", "share(sum(0))"];
    let run = in_pieces(&sales(), 2).aggregate(Aggregate::new().by(["store"]).agg(agg));
    assert_eq!(
        lines(run),
        [
            "store only_month share_sum_amount share(sum(0))",
            "10 feb 0.734375 -",
            "9 jan 0.265625 -",
            "100 - - -"
        ]
    );
}

#[test]
fn columns_follow_the_input_or_any_key() {
    let names = |order: &str| pivoted(by_store().order([order])).remove(0);
    assert_eq!(names("input"), "store jan feb mar");
    assert_eq!(names("-input"), "store mar feb jan");
    assert_eq!(names("-sum(amount)"), "store feb jan mar");
    assert_eq!(names("count(*)"), "store feb mar jan");
    assert_eq!(names("count(*), store desc"), "store mar feb jan");
}

#[test]
fn totals_cover_the_columns_that_top_leaves_out() {
    let pivot = by_store().agg(["sum(amount)"]).top(1).totals(Totals::Both);
    assert_eq!(pivoted(pivot), ["store feb Total", "10 40 47", "9 - 17", "100 - -", "Total 40 64"]);
}

#[test]
fn no_rows_give_no_shares() {
    let pivot =
        by_store().agg(["row_share(count(*))"]).order(["input"]).top(2).totals(Totals::Both);
    let run = in_pieces(&sales(), 2).filter("store < 0").pivot(pivot);
    assert_eq!(lines(run), ["store Total", "Total -"]);
}

#[test]
fn spilling_changes_nothing() {
    let column =
        |of: fn(i64) -> i64| Arc::new(Int64Array::from_iter_values((0..600).map(of))) as ArrayRef;
    let columns =
        [("key", column(|n| n * 31 % 97)), ("kind", column(|n| n * n % 23)), ("n", column(|n| n))];
    let input = RecordBatch::try_from_iter(columns).unwrap();
    let agg = ["row_share(sum(n))", "max(n)", "column_share(count(*)) - share(count(*))"];
    let pivot = Pivot::new().by(["key"]).on(["kind"]).agg(agg).totals(Totals::Both);
    let steps = [
        pivot.clone().order(["input"]).into(),
        pivot.order(["-sum(n)"]).top(3).fill("0").into(),
        pivotry::Step::from(Aggregate::new().by(["key"]).agg(["share(sum(n))"])),
    ];
    for step in steps {
        let whole = Run::from_batches(input.schema(), vec![input.clone()]).threads(1);
        let (expected, _) = whole.step(step.clone()).collect().unwrap();
        let (actual, report) =
            in_pieces(&input, 7).step(step).threads(3).memory_limit(1).collect().unwrap();
        assert!(actual == expected && report.bytes_spilled > 0);
    }
}

#[test]
fn what_has_no_whole_is_refused() {
    let refusal = |run: Run| run.collect().unwrap_err().message().to_owned();
    let (rows, grouped) =
        (|| in_pieces(&sales(), 2), |agg| Aggregate::new().by(["store"]).agg([agg]));
    for (run, cause) in [
        (rows().aggregate(grouped("row_share(count(*))")), "columns of a pivot"),
        (rows().aggregate(grouped("share(amount)")), "takes one aggregate"),
        (rows().aggregate(grouped("share(max(month))")), "needs numbers"),
        (rows().aggregate(grouped("share(share(count(*)))")), "of a share"),
        (rows().aggregate(grouped("per_value(month, share(count(*)))")), "cannot hold a share"),
        (rows().spread(Spread::new().by(["store"]).agg(["share(count(*))"])), "has no shares"),
        (rows().pivot(by_store().order(["share(count(*))"])), "cannot hold a share"),
        (rows().pivot(by_store().values(["jan"]).top(1)), "cannot go with"),
        (rows().pivot(by_store().agg(["amount"]).top(1)), "cannot rank"),
        (rows().pivot(by_store().top(0)), "at least 1"),
    ] {
        let message = refusal(run);
        assert!(message.contains(cause), "{message}");
    }
}
