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
fn a_join_is_the_same_in_both_engines() {
    for_all(30, |draft| {
        let pairs = Vec::from_iter((0..draft.rng.usize(1..=2)).map(|_| {
            let left = column(draft, 8);
            let mut right = draft.table.column(&left);
            right.values.reverse();
            right.name += "_reversed";
            draft.table.columns.push(right.clone());
            (left, right.name)
        }));
        let carried = column(draft, 30);
        number_rows(draft);
        let kind = draft.pick(&["INNER", "LEFT", "LEFT SEMI", "LEFT ANTI"]);
        let expected = joined(&draft.table, &pairs, &carried, kind);
        let on = Vec::from_iter(pairs.iter().map(|(left, right)| format!("a.{left} = b.{right}")));
        let (on, carried) =
            (on.join(" AND "), format!(", b.place AS other, b.{carried} AS carried"));
        let (carried, order) = if kind.contains(' ') { ("", "") } else { (&*carried, ", other") };
        // A lookup holds no rows that DataFusion makes.
        for right in ["input", "(SELECT *, row_number() OVER (ORDER BY place) AS n FROM input)"] {
            let some = if right == "input" { "place" } else { "n - 1" };
            let query = format!(
                "SELECT a.place{carried} FROM input a {kind} JOIN (SELECT * FROM {right} WHERE {some} < 40) b
                ON {on} ORDER BY a.place{order}"
            );
            check_query(draft, query, &expected);
        }
    });
}

/// A table joined to its first 40 rows, by comparing each row with each.
fn joined(table: &Table, keys: &[(String, String)], carried: &str, kind: &str) -> Table {
    let keys = Vec::from_iter(keys.iter().map(|(a, b)| [a, b].map(|key| table.column(key).values)));
    let equal = |a: &Value, b: &Value| !a.is_null() && a.is_same_key(b);
    let pairs = (0..table.rows).flat_map(|left| {
        let is_match = |right: &usize| keys.iter().all(|[a, b]| equal(&a[left], &b[*right]));
        let matches = Vec::from_iter((0..table.rows.min(40)).filter(is_match).map(Some));
        let rights = match (kind, matches.is_empty()) {
            ("LEFT" | "LEFT ANTI", true) | ("LEFT SEMI", false) => vec![None],
            ("LEFT ANTI", false) => Vec::new(),
            _ => matches,
        };
        rights.into_iter().map(move |right| (left, right))
    });
    let (left, right): (Vec<_>, Vec<_>) = pairs.unzip();
    let mut result = table.select(&["place".into()]).take(&left);
    for (name, source) in [("other", "place"), ("carried", carried)] {
        let Column { data_type, values, .. } = table.column(source);
        let values = right.iter().map(|row| row.map_or(Value::Null, |row| values[row].clone()));
        result.columns.extend((!kind.contains(' ')).then(|| Column::new(name, &data_type, values)));
    }
    result
}
