//! Unpivot, explode and sort, used without a planner or an executor.

use std::sync::Arc;

use arrow::array::{ArrayRef, Int64Array, ListArray, RecordBatch, record_batch};
use arrow::compute::concat_batches;
use arrow::datatypes::{Int64Type, SchemaRef};
use pivotry_base::{Batches, Cause};
use pivotry_kernels::expr::Expr;
use pivotry_kernels::{Explode, Named, Notes, Sort, Thresholds, Unpivot, plain_batch};

/// The batches as one, having checked that none is larger than the tiny thresholds allow.
fn gather(schema: &SchemaRef, batches: Batches) -> RecordBatch {
    let batches: Vec<_> =
        batches.map(|batch| plain_batch(&batch.unwrap(), schema).unwrap()).collect();
    assert!(batches.iter().all(|batch| batch.num_rows() <= Thresholds::TINY.batch_rows));
    concat_batches(schema, &batches).unwrap()
}

fn columns(batch: &RecordBatch, names: &[&str]) -> Vec<Named> {
    names.iter().map(|name| Expr::named(&batch.schema(), name).unwrap().into()).collect()
}

fn rain() -> RecordBatch {
    record_batch!(
        ("town", Utf8, ["Leeds", "Bath"]),
        ("jan", Int32, [80, 84]),
        ("feb", Float64, [Some(62.5), None])
    )
    .unwrap()
}

#[test]
fn an_unpivot_widens_its_values_and_counts_the_nulls_that_it_drops() {
    let unpivot = Unpivot::new(columns(&rain(), &["town"]), columns(&rain(), &["jan", "feb"]));
    let unpivoter =
        Unpivot { drop_nulls: true, ..unpivot.unwrap() }.bind(&Thresholds::TINY).unwrap();
    let notes = Notes::default();
    let expected = record_batch!(
        ("town", Utf8, ["Leeds", "Leeds", "Bath"]),
        ("variable", Utf8, ["jan", "feb", "jan"]),
        ("value", Float64, [80.0, 62.5, 84.0])
    );
    let result = gather(&unpivoter.schema(), unpivoter.apply(&rain(), &notes));
    assert_eq!(result.columns(), expected.unwrap().columns());
    assert_eq!(notes.so_far().left_out, [(Cause::DropNulls, 1)].into());
}

#[test]
fn an_unpivot_names_the_columns_that_have_no_common_type() {
    let error = Unpivot::new(Vec::new(), columns(&rain(), &["jan", "town"])).unwrap_err();
    assert_eq!(error.message(), "the columns jan (int32) and town (text) have no common type");
}

#[test]
fn one_long_list_explodes_into_batches_of_the_usual_size() {
    let lists = [None, Some((0..10).map(Some).collect()), Some(Vec::new())];
    let batch = RecordBatch::try_from_iter([
        ("id", Arc::new(Int64Array::from(vec![1, 2, 3])) as ArrayRef),
        ("items", Arc::new(ListArray::from_iter_primitive::<Int64Type, _, _>(lists))),
    ])
    .unwrap();
    let explode = Explode { drop_empty: true, ..Explode::new(&batch.schema(), "items").unwrap() };
    let (exploder, notes) = (explode.bind(&Thresholds::TINY).unwrap(), Notes::default());
    let result = gather(&exploder.schema(), exploder.apply(&batch, &notes));
    assert_eq!(**result.column(0), Int64Array::from(vec![2; 10]));
    assert_eq!(**result.column(1), Int64Array::from_iter_values(0..10));
    assert_eq!(notes.so_far().left_out, [(Cause::DropEmpty, 2)].into());
}

#[test]
fn a_descending_sort_has_nan_first_nulls_last_and_ties_in_input_order() {
    let batch = record_batch!(
        ("key", Float64, [None, Some(-0.0), Some(-f64::NAN), Some(0.0), Some(f64::INFINITY)]),
        ("row", Int64, [0, 1, 2, 3, 4])
    )
    .unwrap();
    let sort = Sort { keys: vec![(Expr::column(&batch.schema(), 0), true)], limit: None };
    let sorted = sort.apply(&batch.schema(), &[batch.slice(0, 2), batch.slice(2, 3)]).unwrap();
    assert_eq!(**sorted.column(1), Int64Array::from(vec![2, 4, 1, 3, 0]));
}
