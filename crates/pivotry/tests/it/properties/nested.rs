//! The aggregates that take more than flat columns: `unnest`, `per_value` and `geo_bounds`.

use std::sync::Arc;

use arrow::datatypes::{DataType, Field};
use pivotry::Aggregate;

use super::{check, for_all};
use crate::generate::{Draft, FUNCTIONS, Family, Style};
use crate::reference::Function::*;
use crate::reference::{Call, Column, Measure, Table, Value, spell};

/// Checks one aggregate, given its result for the rows of a group.
fn check_groups(draft: &mut Draft, agg: &str, to: &DataType, of: impl Fn(&Table) -> Value) {
    let by = vec![draft.key(Family::Integer, 6)];
    let mut expected = draft.table.aggregate(&by, &[]);
    let results = draft.table.groups(&by).into_iter().map(|rows| of(&draft.table.take(&rows)));
    expected.columns.push(Column::new("m", to, results));
    check(draft, &[Aggregate::new().by(by).agg([format!("{agg} as m")]).into()], &expected);
}

fn of_all(measure: &Measure, rows: &Table) -> Value {
    measure.of(rows, &Vec::from_iter(0..rows.rows))
}

#[test]
fn unnest_makes_each_item_a_row() {
    for_all(40, |draft| {
        let list = draft.add(&DataType::new_list(DataType::Int32, true), Style::Tame, 30);
        let function = draft.pick(&[Count, CountDistinct, Sum, Avg, Min, Median, List]);
        let call = Call::new(function, vec!["item".to_owned()]);
        let measure = Measure { name: String::new(), call, is_formula: false };
        let items = |rows: &Table| {
            let items =
                Vec::from_iter(rows.column(&list).values.iter().flat_map(Value::parts).cloned());
            Table { rows: items.len(), columns: vec![Column::new("item", &DataType::Int32, items)] }
        };
        let (agg, to) = (
            format!("{}(unnest({list}))", function.name()),
            measure.result_type(&items(&draft.table)),
        );
        check_groups(draft, &agg, &to, |rows| of_all(&measure, &items(rows)));
    });
}

#[test]
fn per_value_is_a_grouping_inside_each_group() {
    for_all(60, |draft| {
        let family = draft.pick(&[Family::Integer, Family::Text]);
        let (key, limit) = (draft.key(family, 5), draft.rng.usize(1..6));
        let function = draft.pick(&FUNCTIONS);
        let measure = draft.measure(function);
        let fields = vec![
            Field::new("key", DataType::Utf8, false),
            Field::new("value", measure.result_type(&draft.table), true),
        ];
        let to = DataType::Map(Arc::new(Field::new_struct("entries", fields, false)), false);
        let inner = measure.to_string();
        let inner = inner.rsplit_once(" as ").unwrap().0;
        let agg = format!("per_value({key}, {inner}, {limit} order by count(*) desc)");
        check_groups(draft, &agg, &to, |rows| {
            let rows = rows.sort(&[(key.clone(), false)]);
            let (keys, mut groups) = (rows.column(&key), rows.groups(std::slice::from_ref(&key)));
            groups.sort_by_key(|group| std::cmp::Reverse(group.len()));
            let entries = groups.iter().filter_map(|group| {
                let key = spell(&keys.values[group[0]], keys.value_type())?;
                Some([Value::Text(key), measure.of(&rows, group)])
                    .filter(|[_, value]| !value.is_null())
            });
            let entries = Vec::from_iter(entries);
            let failure = entries.iter().find(|[_, value]| matches!(value, Value::Fails(_)));
            let kept = entries.iter().take(limit).map(|entry| Value::Struct(entry.to_vec()));
            failure.map_or(Value::List(kept.collect()), |[_, failure]| failure.clone())
        });
    });
}

#[test]
fn geo_bounds_are_the_extreme_coordinates() {
    for_all(20, |draft| {
        let [lat, lon] = [(); 2].map(|()| draft.add(&DataType::Int8, Style::Tame, 9));
        let agg =
            format!("cast(geo_bounds({{lat: {lat}, lon: {lon}}}, false)['coordinates'] as text)");
        check_groups(draft, &agg, &DataType::Utf8, |rows| {
            let points = rows.select(&[lat.clone(), lon.clone()]);
            let points = points.filter(|row| !points.row(row).parts().iter().any(Value::is_null));
            let [lats, lons] = [0, 1].map(|axis| {
                let degrees = points.columns[axis].values.iter().map(|value| value.int().as_i128());
                degrees.clone().min().zip(degrees.max())
            });
            let Some(((south, north), (west, east))) = lats.zip(lons) else { return Value::Null };
            let [nw, ne, se, sw] = [(west, north), (east, north), (east, south), (west, south)]
                .map(|(lon, lat)| format!("[{lon}.0,{lat}.0]"));
            Value::Text(match (west == east, north == south) {
                (true, true) => nw,
                (false, false) => format!("[[{nw},{ne},{se},{sw},{nw}]]"),
                _ => format!("[{nw},{se}]"),
            })
        });
    });
}
