//! Unpivot, explode, sort and limit.

use arrow::datatypes::DataType::{self, *};
use pivotry::{Explode, Order, Step, Unpivot};

use super::{check, for_all, sort_step};
use crate::generate::{Draft, Family, Style};

/// Adds columns whose types widen to one of theirs.
fn add_alike(draft: &mut Draft, names: &[String]) {
    let types: Vec<DataType> = match draft.rng.usize(..8) {
        0 => vec![Int8, Int16, Int32, Int64],
        1 => vec![Int32, Int64, Float64],
        2 => vec![Null, draft.data_type(Family::Any)],
        _ => vec![draft.data_type(Family::Any)],
    };
    for name in names {
        let (data_type, style) = (draft.pick(&types), draft.style());
        let distinct = draft.pick(&[3, usize::MAX]);
        draft.add_named(name, &data_type, style, distinct);
    }
}

fn numbered(stem: &str, numbers: impl IntoIterator<Item = usize>) -> Vec<String> {
    numbers.into_iter().map(|number| format!("{stem}_{number}")).collect()
}

/// Sets the keys that every form of unpivot has, and checks it.
fn check_unpivot(draft: &mut Draft, step: Unpivot) {
    let order = draft.pick(&[Order::Rows, Order::Columns]);
    let mut step = step.order(order).drop_nulls(draft.rng.bool());
    step.position = draft.rng.bool().then(|| "slot".into());
    let expected = draft.table.unpivot(&step);
    check(draft, &[step.into()], &expected);
}

#[test]
fn an_unpivot_turns_columns_into_rows() {
    for_all(70, |draft| {
        let mut keep = draft.columns(0..=1);
        let mut columns = numbered("week", 0..draft.rng.usize(1..6));
        add_alike(draft, &columns);
        keep.extend(draft.columns(0..=1));
        draft.rng.shuffle(&mut columns);
        let step = match draft.rng.usize(..3) {
            0 => Unpivot::new().keep(keep),
            1 => Unpivot::new().columns(columns).names_to(["week"]).values_to("sold"),
            _ => Unpivot::new().columns(columns).keep(keep.into_iter().skip(1)),
        };
        check_unpivot(draft, step);
    });
}

#[test]
fn an_unpivot_pads_short_sets() {
    for_all(30, |draft| {
        draft.columns(0..=2);
        let mut step = Unpivot::new();
        for name in ["sales", "cost"] {
            let columns = numbered(name, 0..draft.rng.usize(1..4));
            add_alike(draft, &columns);
            step = step.set(name, columns);
        }
        check_unpivot(draft, step);
    });
}

#[test]
fn an_unpivot_takes_names_apart_by_a_pattern() {
    for_all(30, |draft| {
        draft.columns(0..=2);
        let years = [2024, 2023, 2025];
        let [sales, cost] = ["sales", "cost"].map(|stem| {
            let first = draft.rng.usize(..3);
            numbered(stem, years[first..draft.rng.usize(first + 1..=3)].iter().copied())
        });
        let mut step = if draft.rng.bool() {
            add_alike(draft, &sales);
            add_alike(draft, &cost);
            Unpivot::new().pattern(r"(?<value>[a-z]+)_(?<year>\d+)")
        } else {
            add_alike(draft, &[sales, cost].concat());
            Unpivot::new().pattern(r"(?<kind>[a-z]+)_(?<year>\d+)")
        };
        if draft.rng.bool() {
            step = step.names_to(["year:integer"]);
        }
        check_unpivot(draft, step);
    });
}

/// Sets the keys that every form of explode has, and checks it.
fn check_explode(draft: &mut Draft, mut step: Explode) {
    draft.columns(0..=1);
    step = step.keep(draft.one_in(3)).drop_empty(draft.rng.bool());
    if step.keep || draft.rng.bool() {
        step.as_ = step.column.iter().map(|list| format!("item_of_{list}").into()).collect();
    }
    step.position = draft.rng.bool().then(|| "place".into());
    let expected = draft.table.explode(&step);
    check(draft, &[step.into()], &expected);
}

#[test]
fn an_explode_turns_the_items_of_any_list_into_rows() {
    for_all(100, |draft| {
        draft.columns(0..=1);
        let lists = (0..draft.pick(&[1, 1, 2, 3])).map(|_| draft.column(Family::List));
        let step = Explode::new().column(lists.collect::<Vec<_>>());
        check_explode(draft, step);
    });
}

#[test]
fn an_explode_splits_text() {
    for_all(25, |draft| {
        let data_type = draft.data_type(Family::Text);
        let text = draft.add(&data_type, Style::Wild, 30);
        let separator = draft.pick(&[",", "xx", "語", ", "]);
        let step = Explode::new().column([text]).split(separator).trim(draft.rng.bool());
        check_explode(draft, step);
    });
}

#[test]
fn a_sort_is_stable_with_nulls_last() {
    for_all(70, |draft| {
        let keys = draft.columns(1..=3);
        let keys = draft.directions(keys);
        draft.add(&Int64, Style::Wild, usize::MAX);
        draft.columns(0..=1);
        let (mut steps, mut expected) = (vec![sort_step(&keys)], draft.table.sort(&keys));
        if let Some(limit) = draft.pick(&[None, None, Some(0), Some(2), Some(25)]) {
            steps.push(Step::Limit(limit));
            expected = expected.limit(limit);
        }
        check(draft, &steps, &expected);
    });
}

#[test]
fn a_limit_keeps_the_first_rows_unchanged() {
    for_all(50, |draft| {
        draft.columns(1..=4);
        let limit = draft.pick(&[0, 1, 30, 1000, 1000]);
        let expected = draft.table.limit(limit);
        check(draft, &[Step::Limit(limit)], &expected);
    });
}
