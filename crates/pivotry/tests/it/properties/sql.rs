//! Queries, both on our kernels and where DataFusion runs a part of them.

use arrow::datatypes::DataType::{self, *};
use arrow::datatypes::Field;
use pivotry::{Explode, Sql, Unpivot};

use super::{check, for_all};
use crate::generate::{Draft, Style};
use crate::reference::{Call, Column, Function, Measure, Pivot, Table, Value};

/// Adds a column of a type that Spark has too.
fn column(draft: &mut Draft, distinct: usize) -> String {
    let data_type = draft.pick(&[Int32, Int64, Float64, Utf8, Date32, Decimal128(12, 3)]);
    draft.add(&data_type, Style::Tame, distinct)
}

/// Adds the column `place`, which numbers the rows.
fn number_rows(draft: &mut Draft) {
    let places = (0..draft.table.rows).map(Value::count);
    draft.table.columns.push(Column::new("place", &Int64, places));
}

fn measure(draft: &mut Draft, name: &str, functions: &[Function]) -> Measure {
    let function = draft.pick(functions);
    let argument = match function {
        Function::Sum | Function::Avg => {
            let data_type = draft.pick(&[Int32, Int64, Float64]);
            draft.add(&data_type, Style::Tame, 30)
        }
        _ => column(draft, 30),
    };
    Measure { name: name.into(), call: Call::new(function, vec![argument]), is_formula: false }
}

fn ascending(keys: &[String]) -> (Vec<(String, bool)>, String) {
    let order = Vec::from_iter(keys.iter().map(|key| format!("{key} NULLS LAST"))).join(", ");
    (keys.iter().map(|key| (key.clone(), false)).collect(), format!("ORDER BY {order}"))
}

fn check_query(draft: &mut Draft, query: String, expected: &Table) {
    check(draft, &[Sql::new(query).into()], expected);
}

#[test]
fn a_grouping_is_the_same_in_both_engines() {
    use Function::{Avg, Count, Max, Min, Sum};
    for_all(25, |draft| {
        let by = Vec::from_iter((0..draft.rng.usize(1..=2)).map(|_| column(draft, 5)));
        let agg = ["a", "b"].map(|name| measure(draft, name, &[Count, Sum, Avg, Min, Max]));
        let ((keys, order), list) = (ascending(&by), by.join(", "));
        let expected = draft.table.aggregate(&by, &agg).sort(&keys);
        // Our kernels have no grouping sets.
        for group in [list.clone(), format!("GROUPING SETS (({list}))")] {
            let [a, b] = &agg;
            let query = format!("SELECT {list}, {a}, {b} FROM input GROUP BY {group} {order}");
            check_query(draft, query, &expected);
        }
    });
}

#[test]
fn a_pivot_has_a_column_for_each_listed_value() {
    use Function::{Max, Min, Sum};
    for_all(20, |draft| {
        let (by, on) = (vec![column(draft, 8)], draft.add(&Int64, Style::Tame, 5));
        let agg = measure(draft, "a", &[Sum, Min, Max]);
        let found = draft.table.aggregate(std::slice::from_ref(&on), &[]).columns.remove(0);
        let values = found.values.into_iter().filter(|value| !value.is_null()).skip(1);
        let values: Vec<_> = values.chain([Value::count(123_456_789)]).collect();
        let listed = Vec::from_iter(values.iter().map(|value| value.int().to_string())).join(", ");
        let (keys, order) = ascending(&by);
        let call = format!("{}({})", agg.call.function.name(), agg.call.arguments[0]);
        let query = format!("SELECT * FROM input PIVOT ({call} FOR {on} IN ({listed})) {order}");
        let values = Table { rows: values.len(), columns: vec![Column::new(&on, &Int64, values)] };
        let pivot =
            Pivot { by, on: vec![on], agg: vec![agg], values: Some(values), ..Pivot::default() };
        let expected = draft.table.pivot(&pivot).sort(&keys);
        check_query(draft, query, &expected);
    });
}

#[test]
fn unpivot_and_lateral_views_keep_the_order_of_the_input() {
    for_all(20, |draft| {
        let kept = column(draft, 30);
        let data_type: DataType = draft.pick(&[Int64, Float64, Utf8]);
        let [a, b] = [0, 1].map(|_| draft.add(&data_type, Style::Tame, 30));
        let drop_nulls = draft.rng.bool();
        let step = Unpivot::new().columns([&a, &b]).drop_nulls(drop_nulls);
        let nulls = if drop_nulls { "EXCLUDE" } else { "INCLUDE" };
        let query =
            format!("SELECT * FROM input UNPIVOT {nulls} NULLS (value FOR variable IN ({a}, {b}))");
        let expected = draft.table.unpivot(&step);
        check_query(draft, query, &expected);

        let list = List(Field::new_list_field(data_type, true).into());
        let list = draft.add(&list, Style::Tame, 30);
        let step = Explode::new().column([&list]).as_(["item"]).drop_empty(drop_nulls);
        let expected = draft.table.explode(&step).select(&[kept.clone(), "item".into()]);
        let outer = if drop_nulls { "" } else { "OUTER" };
        let query =
            format!("SELECT {kept}, item FROM input LATERAL VIEW {outer} explode({list}) AS item");
        check_query(draft, query, &expected);
    });
}

#[test]
fn a_table_joins_itself_on_equal_keys() {
    for_all(15, |draft| {
        let key = column(draft, 30);
        number_rows(draft);
        let (rows, keys) = (draft.table.rows, draft.table.column(&key).values);
        let pairs = (0..rows).flat_map(|left| (left..rows).map(move |right| (left, right)));
        let (left, right): (Vec<_>, Vec<_>) = pairs
            .filter(|&(left, right)| !keys[left].is_null() && keys[left].is_same_key(&keys[right]))
            .unzip();
        let mut expected = draft.table.take(&left);
        expected.columns.push(Column::new("other", &Int64, right.into_iter().map(Value::count)));
        let query = format!(
            "SELECT a.*, b.place AS other FROM input a JOIN input b ON a.{key} = b.{key}
            WHERE a.place <= b.place ORDER BY a.place, other"
        );
        check_query(draft, query, &expected);
    });
}
