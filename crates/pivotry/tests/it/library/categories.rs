//! Categorical columns, as pandas saves them.

use std::fs::File;
use std::sync::Arc;

use arrow::array::{Array, DictionaryArray, Int8Array, RecordBatch, StringArray};
use arrow::datatypes::{Field, Schema};
use parquet::arrow::ArrowWriter;
use pivotry::{Aggregate, Pivot, Run};

use super::lines;

/// A column `size` with one row for each category, last to first.
fn categories(names: Vec<String>, is_ordered: bool) -> RecordBatch {
    let keys = Int8Array::from_iter_values((0..names.len() as i8).rev());
    let column = DictionaryArray::new(keys, Arc::new(StringArray::from(names)));
    let field =
        Field::new("size", column.data_type().clone(), true).with_dict_is_ordered(is_ordered);
    RecordBatch::try_new(Arc::new(Schema::new(vec![field])), vec![Arc::new(column)]).unwrap()
}

fn count_across() -> Pivot {
    Pivot::new().by([""; 0]).on(["size"]).agg(["count(*)"])
}

#[test]
fn the_order_of_categories_survives_earlier_steps() {
    let batch = categories(["small", "medium", "xl", "huge"].map(String::from).into(), true);
    let run = || Run::from_batches(batch.schema(), vec![batch.clone()]);
    for run in [run().aggregate(Aggregate::new().by(["size"])), run().sort(["-size"])] {
        assert_eq!(lines(run.pivot(count_across())), ["small medium xl huge", "1 1 1 1"]);
    }
}

#[test]
fn files_may_have_more_categories_together_than_their_keys_hold() {
    let folder = tempfile::tempdir().unwrap();
    let paths = [100, 200].map(|first| {
        let batch = categories((first..first + 100).map(|n| format!("c{n}")).collect(), false);
        let path = folder.path().join(format!("{first}.parquet"));
        let file = File::create(&path).unwrap();
        let mut writer = ArrowWriter::try_new(file, batch.schema(), None).unwrap();
        writer.write(&batch).unwrap();
        writer.close().unwrap();
        path
    });
    let names = Vec::from_iter((100..300).map(|n| format!("c{n}"))).join(" ");
    assert_eq!(lines(Run::from_files(&paths).pivot(count_across())), [names, ["1"; 200].join(" ")]);
}
