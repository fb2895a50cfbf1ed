//! Aggregate, pivot and spread, used without a planner or an executor.

use std::sync::Arc;

use arrow::array::{
    ArrayRef, AsArray, DictionaryArray, Float64Array, Int32Array, Int64Array, RecordBatch,
    StringArray, record_batch,
};
use arrow::datatypes::{DataType, Field, Float64Type, Schema};
use pivotry_kernels::aggregate::{Call, Position};
use pivotry_kernels::expr::Expr;
use pivotry_kernels::{
    Across, ErrorKind, GroupBy, Grouped, Grouping, Measure, Named, Pivot, Spread, Thresholds,
    plain_batch,
};

fn sales() -> RecordBatch {
    record_batch!(
        ("store", Utf8, ["Quay", "Mill", "Quay", "Quay"]),
        ("month", Utf8, ["jan", "jan", "feb", "jan"]),
        ("amount", Int64, [7, 15, 40, 2])
    )
    .unwrap()
}

fn column(name: &str) -> Named {
    Expr::named(&sales().schema(), name).unwrap().into()
}

/// `function(amount)` for each store.
fn by_store(function: &str, across: Across) -> GroupBy {
    let call = Call::new(function, [column("amount").expr]).unwrap();
    GroupBy { by: vec![column("store")], agg: vec![Measure::new(function, call)], across }
}

fn months() -> Pivot {
    Pivot::on([column("month")])
}

fn only_batch(grouped: &Grouped) -> RecordBatch {
    assert_eq!(grouped.batches(), 1);
    plain_batch(&grouped.batch(0).unwrap(), &grouped.schema()).unwrap()
}

#[test]
fn a_pivot_gives_true_averages_as_totals() {
    let pivot = Pivot { total_column: true, total_row: true, ..months() };
    let result = by_store("avg", Across::Values(pivot)).apply(&sales().schema(), &[sales()]);
    let expected = record_batch!(
        ("store", Utf8, ["Quay", "Mill", "Total"]),
        ("feb", Float64, [Some(40.0), None, Some(40.0)]),
        ("jan", Float64, [4.5, 15.0, 8.0]),
        ("Total", Float64, [49.0 / 3.0, 15.0, 16.0])
    );
    assert_eq!(result.unwrap().columns(), expected.unwrap().columns());
}

#[test]
fn a_spread_overflows_to_a_further_row() {
    let spread =
        Spread { size: Some(2), position: Some("part".into()), ..Spread::of([column("month")]) };
    let result = by_store("sum", Across::Rows(spread)).apply(&sales().schema(), &[sales()]);
    let expected = record_batch!(
        ("store", Utf8, ["Quay", "Mill", "Quay"]),
        ("month_1", Utf8, ["jan", "jan", "jan"]),
        ("month_2", Utf8, [Some("feb"), None, None]),
        ("sum", Int64, [47, 15, 2]),
        ("part", Int64, [0, 0, 1])
    );
    assert_eq!(result.unwrap(), expected.unwrap());
}

#[test]
fn positions_set_the_order_however_the_batches_arrive() {
    let spec = by_store("first", Across::Nothing);
    let grouping = Grouping::new(&spec, &sales().schema(), &Thresholds::default()).unwrap();
    for row in [3, 1, 2, 0] {
        let position = Position::new(row / 2, row as u64 % 2).unwrap();
        assert!(grouping.absorb(&sales().slice(row, 1), position).unwrap().is_none());
    }
    let expected = record_batch!(("store", Utf8, ["Quay", "Mill"]), ("first", Int64, [7, 15]));
    assert_eq!(only_batch(&grouping.finish().unwrap()), expected.unwrap());
}

#[test]
fn a_column_may_be_coded_in_one_batch_and_plain_in_the_next() {
    let entries = StringArray::from(vec![Some("unused"), Some("Mill"), None, Some("Mill")]);
    let stores = DictionaryArray::new(Int32Array::from(vec![3, 2, 1, 2]), Arc::new(entries));
    let coded = RecordBatch::try_from_iter([
        ("store", Arc::new(stores) as ArrayRef),
        ("month", sales().column(1).clone()),
        ("amount", sales().column(2).clone()),
    ]);
    let result =
        by_store("sum", Across::Nothing).apply(&sales().schema(), &[coded.unwrap(), sales()]);
    let expected = record_batch!(
        ("store", Utf8, [Some("Mill"), None, Some("Quay")]),
        ("sum", Int64, [62, 17, 49])
    );
    assert_eq!(result.unwrap(), expected.unwrap());
}

#[test]
fn an_ordered_dictionary_orders_the_columns() {
    let months = StringArray::from(vec!["jan", "feb", "mar", "apr"]);
    let codes = Int32Array::from(vec![Some(3), None, Some(0), Some(1)]);
    let months: ArrayRef = Arc::new(DictionaryArray::new(codes, Arc::new(months)));
    for (is_ordered, expected) in
        [(true, ["jan", "feb", "apr", "null"]), (false, ["apr", "feb", "jan", "null"])]
    {
        let field = Field::new("month", months.data_type().clone(), true);
        let schema = Arc::new(Schema::new(vec![field.with_dict_is_ordered(is_ordered)]));
        let batch = RecordBatch::try_new(schema.clone(), vec![months.clone()]).unwrap();
        let pivot = GroupBy {
            by: Vec::new(),
            agg: vec![Measure::new("count", Call::new("count", []).unwrap())],
            across: Across::Values(Pivot::on([Expr::column(&schema, 0).into()])),
        };
        let result = pivot.apply(&schema, &[batch.slice(0, 2), batch.slice(2, 2)]).unwrap();
        let names = result.schema_ref().fields().iter().map(|field| field.name());
        assert_eq!(names.collect::<Vec<_>>(), expected);
    }
}

#[test]
fn the_schema_is_known_without_rows_unless_columns_come_from_them() {
    let schema = |pivot| by_store("sum", Across::Values(pivot)).schema(&sales().schema()).unwrap();
    assert_eq!(schema(months()), None);
    let values: ArrayRef = Arc::new(StringArray::from(vec!["mar"]));
    let expected = [("store", DataType::Utf8), ("mar", DataType::Int64)];
    let expected = Schema::new(expected.map(|(name, kind)| Field::new(name, kind, true)).to_vec());
    assert_eq!(schema(Pivot { values: Some(vec![values]), ..months() }), Some(expected.into()));
}

#[test]
fn states_of_another_grouping_are_refused() {
    let start = |function| {
        let spec = by_store(function, Across::Nothing);
        Grouping::new(&spec, &sales().schema(), &Thresholds::default()).unwrap()
    };
    let averages = start("avg");
    averages.absorb(&sales(), Position::new(0, 0).unwrap()).unwrap();
    let states = averages.finish().unwrap().export(0).unwrap();
    assert_eq!(start("max").import(&states[0]).unwrap_err().kind(), ErrorKind::Data);
}

fn of_all(function: &str, values: ArrayRef) -> ArrayRef {
    let batch = RecordBatch::try_from_iter([("x", values)]).unwrap();
    let call = Call::new(function, [Expr::column(&batch.schema(), 0)]).unwrap();
    let spec = GroupBy { by: vec![], agg: vec![Measure::new("y", call)], across: Across::Nothing };
    let rows: Vec<_> = (0..batch.num_rows()).map(|row| batch.slice(row, 1)).collect();
    spec.apply(&batch.schema(), &rows).unwrap().column(0).clone()
}

#[test]
fn a_variance_keeps_its_digits_among_large_neighbours() {
    let values = Int64Array::from_iter_values([4, 7, 13, 16].map(|x| x + 1_000_000_000));
    let variance = of_all("variance", Arc::new(values));
    let variance = variance.as_primitive::<Float64Type>().value(0);
    assert!((variance - 30.0).abs() < 1e-5, "{variance}");
}

#[test]
fn a_variance_with_an_infinity_is_nan_wherever_that_stands() {
    for values in [[f64::INFINITY, 1.0], [1.0, f64::INFINITY]] {
        let variance = of_all("variance", Arc::new(Float64Array::from(values.to_vec())));
        assert!(variance.as_primitive::<Float64Type>().value(0).is_nan());
    }
}

#[test]
fn errors_name_the_data_and_the_way_out() {
    let huge = record_batch!(
        ("store", Utf8, ["Mill"]),
        ("month", Utf8, ["jan"]),
        ("amount", Int64, [i64::MAX])
    );
    let batches = [sales(), huge.unwrap()];
    let january: Option<Vec<ArrayRef>> = Some(vec![Arc::new(StringArray::from(vec!["jan"]))]);
    let errors = [
        ("only", months()),
        ("sum", months()),
        ("max", Pivot { max_columns: 1, ..months() }),
        ("max", Pivot { values: january, refuse_others: true, ..months() }),
        ("max", Pivot { names: Some("{agg}".into()), ..months() }),
    ]
    .map(|(function, pivot)| {
        let result = by_store(function, Across::Values(pivot)).apply(&sales().schema(), &batches);
        format!("{:?}", result.unwrap_err())
    });
    insta::assert_snapshot!(errors.join("\n\n"));
}

#[test]
fn keys_too_many_for_one_word_stay_apart_as_they_grow() {
    // Twenty columns of 101 values need 140 bits. Each row comes twice.
    let values = |column: i64, rows: std::ops::Range<i64>| -> ArrayRef {
        Arc::new(Int64Array::from_iter_values(rows.map(|row| row % 101 * (column + 1) % 101)))
    };
    let batch = |rows: std::ops::Range<i64>| {
        let columns = (0..20).map(|column| (format!("k{column}"), values(column, rows.clone())));
        RecordBatch::try_from_iter(columns).unwrap()
    };
    let batches: Vec<_> = (0..101).map(|pair| batch(2 * pair..2 * pair + 2)).collect();
    let schema = batches[0].schema();
    let group = GroupBy {
        by: (0..20).map(|column| Expr::column(&schema, column).into()).collect(),
        agg: vec![Measure::new("rows", Call::new("count", []).unwrap())],
        across: Across::Nothing,
    };

    let result = group.apply(&schema, &batches).unwrap();

    assert_eq!(result.columns()[..20], *batch(0..101).columns());
    assert_eq!(result["rows"].as_ref(), &Int64Array::from(vec![2; 101]));
}
