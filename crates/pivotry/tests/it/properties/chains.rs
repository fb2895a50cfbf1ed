//! Several steps in a row, which the planner may fuse, prune or push into the source.

use arrow::datatypes::{DataType, Field};
use pivotry::{Aggregate, ErrorKind, Explode, Order, Otherwise, Require, Step, Unpivot};

use super::{check, for_all, sort_step};
use crate::generate::{Family, Style};
use crate::reference::{Call, Column, Function, Measure, Pivot, Value, spell};

fn measure(function: Function, argument: &str) -> Measure {
    let call = Call::new(function, vec![argument.into()]);
    Measure { name: function.name().into(), call, is_formula: false }
}

#[test]
fn unpivot_undoes_pivot() {
    for_all(40, |draft| {
        let by = draft.columns(1..=2);
        draft.add_named("variable", &DataType::Utf8, Style::Highest, 8);
        let (data_type, style) = (draft.data_type(Family::Literal), draft.style());
        draft.add_named("value", &data_type, style, usize::MAX);

        // What can come back: one row for each cell, with a name and a value.
        let cell = [&by[..], &["variable".into()]].concat();
        let table = &draft.table;
        let firsts: Vec<_> = table.groups(&cell).iter().map(|rows| rows[0]).collect();
        let table = table.take(&firsts);
        let has_null = |row| table.row(row).parts()[by.len()..].iter().any(Value::is_null);
        draft.table = table.filter(|row| !has_null(row));
        if draft.table.rows == 0 {
            return;
        }

        let cell: Vec<_> = cell.into_iter().map(|key| (key, false)).collect();
        let mut expected = draft.table.sort(&cell);
        for key in &mut expected.columns[..by.len()] {
            key.values = key.values.iter().map(Value::as_key).collect();
        }
        let value = expected.columns.last_mut().unwrap();
        value.data_type = value.value_type().clone();

        let order = draft.pick(&[Order::Rows, Order::Columns]);
        let steps = [
            pivotry::Pivot::new().on(["variable"]).agg(["value"]).into(),
            Unpivot::new().keep(by).drop_nulls(true).order(order).into(),
            sort_step(&cell),
        ];
        check(draft, &steps, &expected);
    });
}

#[test]
fn an_explode_feeds_a_pivot() {
    for_all(40, |draft| {
        let by = draft.columns(0..=2);
        let fields = [
            Field::new("unused", DataType::Utf8, true),
            Field::new("kind", draft.pick(&[DataType::Boolean, DataType::Int8]), true),
            Field::new("price", draft.pick(&[DataType::Int32, DataType::Float64]), true),
        ];
        let items = DataType::new_list(DataType::Struct(fields.to_vec().into()), true);
        draft.add_named("items", &items, Style::Tame, 8);
        let explode = Explode::new().column(["items"]).as_(["item"]).drop_empty(draft.rng.bool());

        let function = draft.pick(&[Function::Sum, Function::Last, Function::List]);
        let agg = [vec![measure(function, "item.price")], draft.measures(0..=1)].concat();
        let pivot = Pivot { by, on: vec!["item.kind".into()], agg, ..Pivot::default() };
        let expected = draft.table.explode(&explode).pivot(&pivot);
        check(draft, &[explode.into(), pivot.step()], &expected);
    });
}

#[test]
fn an_unpivot_feeds_an_aggregate_in_its_own_order() {
    for_all(20, |draft| {
        let (keep, data_type) = (draft.columns(1..=1), draft.data_type(Family::Any));
        for name in ["jan", "feb", "mar"] {
            draft.add_named(name, &data_type, Style::Tame, 30);
        }
        let order = draft.pick(&[Order::Rows, Order::Columns]);
        let unpivot = Unpivot::new().keep(keep.clone()).order(order).drop_nulls(draft.rng.bool());
        let agg = [measure(Function::List, "variable"), measure(Function::Last, "value")];
        let expected = draft.table.unpivot(&unpivot).aggregate(&keep, &agg);
        let aggregate = Aggregate::new().by(keep).agg(agg.iter().map(Measure::to_string));
        check(draft, &[unpivot.into(), aggregate.into()], &expected);
    });
}

#[test]
fn a_sort_and_a_limit_set_the_order_that_an_aggregate_sees() {
    for_all(20, |draft| {
        let (by, keys, agg) = (draft.columns(0..=1), draft.columns(1..=2), draft.measures(1..=2));
        let (keys, limit) = (draft.directions(keys), draft.pick(&[20, 1000]));
        let expected = draft.table.sort(&keys).limit(limit).aggregate(&by, &agg);
        let aggregate = Aggregate::new().by(by).agg(agg.iter().map(Measure::to_string));
        check(draft, &[sort_step(&keys), Step::Limit(limit), aggregate.into()], &expected);
    });
}

#[test]
fn a_requirement_drops_the_rows_that_miss_it_or_fails() {
    for_all(40, |draft| {
        let (name, kept) = (draft.column(Family::Any), draft.columns(1..=1));
        let otherwise = draft.pick(&[Otherwise::Error, Otherwise::Drop]);
        let values = draft.table.column(&name).values;
        let mut expected = draft.table.filter(|row| !values[row].is_null()).select(&kept);
        if otherwise == Otherwise::Error && expected.rows < draft.table.rows {
            expected.columns[0].values.push(Value::Fails(ErrorKind::Data));
        }
        let require = Require::new().condition(format!("{name} is not null")).otherwise(otherwise);
        check(draft, &[require.into(), Step::Select(vec![kept[0].clone().into()])], &expected);
    });
}

#[test]
fn a_star_stands_for_the_fields_of_a_struct_or_for_the_other_columns() {
    for_all(20, |draft| {
        let others = draft.columns(0..=2);
        let fields =
            ["b", "a"].map(|name| Field::new(name, draft.data_type(Family::Literal), true));
        draft.add_named("item", &DataType::Struct(fields.to_vec().into()), Style::Tame, 30);
        let expected =
            draft.table.select(&[vec!["item.b".into(), "item.a".into()], others].concat());
        check(draft, &[Step::Select(vec!["item.*, * except (item)".into()])], &expected);
    });
}

#[test]
fn skipping_row_groups_loses_no_row_that_a_filter_keeps() {
    for_all(100, |draft| {
        let name = draft.column(Family::Literal);
        let kept = draft.columns(1..=1);
        let (operator, orders) = draft.pick(&[
            ("=", &[0][..]),
            ("<>", &[-1, 1]),
            ("<", &[-1]),
            ("<=", &[-1, 0]),
            (">", &[1]),
            (">=", &[0, 1]),
        ]);
        let column @ Column { values, .. } = &draft.table.column(&name);
        let Some(bound) = values[values.len() / 2..].iter().find(|value| !value.is_null()) else {
            return;
        };
        let literal = spell(bound, column.value_type()).unwrap();
        let is_kept = |row: usize| {
            !values[row].is_null() && orders.contains(&(values[row].compare(bound, false) as i8))
        };
        let expected = draft.table.filter(is_kept).select(&kept);
        let filter = Step::Filter(format!("{name} {operator} '{literal}'").into());
        check(draft, &[filter, Step::Select(vec![kept[0].clone().into()])], &expected);
    });
}
