//! Aggregate, pivot and spread.

use pivotry::Aggregate;

use super::{check, for_all};
use crate::generate::{Draft, FUNCTIONS, Family};
use crate::reference::{Call, Function, Measure, Spread};

fn check_aggregate(draft: &mut Draft, by: Vec<String>, agg: &[Measure]) {
    // A batch needs a column to have rows.
    draft.column(Family::Integer);
    let expected = draft.table.aggregate(&by, agg);
    let step = Aggregate::new().by(by).agg(agg.iter().map(Measure::to_string));
    check(draft, &[step.into()], &expected);
}

#[test]
fn keys_of_every_type_make_groups_in_order_of_appearance() {
    for_all(100, |draft| {
        let by = draft.columns(1..=3);
        let call = Call::new(Function::Count, Vec::new());
        check_aggregate(draft, by, &[Measure { name: "rows".into(), call, is_formula: false }]);
    });
}

#[test]
fn the_reference_knows_every_built_in_function() {
    let in_nested = ["geo_bounds", "per_value"];
    let built_ins =
        pivotry_kernels::aggregate::built_in_names().filter(|name| !in_nested.contains(name));
    let unknown = built_ins.filter(|name| FUNCTIONS.iter().all(|known| known.name() != *name));
    assert_eq!(unknown.collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn each_function_takes_every_type_and_clause() {
    for_all(300, |draft| {
        let function = draft.pick(&FUNCTIONS);
        let by = (0..draft.rng.usize(..2)).map(|_| draft.column(Family::Integer)).collect();
        let measure = draft.measure(function);
        check_aggregate(draft, by, &[measure]);
    });
}

#[test]
fn several_measures_share_their_groups() {
    for_all(30, |draft| {
        let (by, agg) = (draft.columns(0..=2), draft.measures(2..=4));
        check_aggregate(draft, by, &agg);
    });
}

#[test]
fn a_pivot_finds_its_columns_in_the_data() {
    for_all(70, |draft| {
        let pivot = draft.pivot(Family::Any);
        let expected = draft.table.pivot(&pivot);
        check(draft, &[pivot.step()], &expected);
    });
}

#[test]
fn a_pivot_takes_values_names_fill_and_totals() {
    for_all(100, |draft| {
        let mut pivot = draft.pivot(Family::Literal);
        draft.decorate(&mut pivot);
        let expected = draft.table.pivot(&pivot);
        check(draft, &[pivot.step()], &expected);
    });
}

#[test]
fn a_spread_puts_successive_rows_side_by_side() {
    for_all(50, |draft| {
        let spread = Spread {
            by: draft.columns(0..=2),
            columns: draft.columns(1..=2),
            size: draft.pick(&[None, Some(1), Some(2), Some(5)]),
            agg: draft.measures(0..=1),
            position: draft.rng.bool(),
            bare_first: draft.rng.bool(),
        };
        let expected = draft.table.spread(&spread);
        check(draft, &[spread.step()], &expected);
    });
}
