//! Batches that are set aside must let go of the rows that they were cut from.

use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch, StringArray, StructArray};
use arrow::compute::cast;
use arrow::datatypes::DataType::{Dictionary, Int32, Utf8, Utf8View};
use arrow::datatypes::{DataType, Field};
use pivotry_base::compact;

#[test]
fn a_compact_slice_holds_only_its_own_rows() {
    let texts = StringArray::from_iter_values((0..5000).map(|n| format!("{n:0100}")));
    let as_type = |to: &DataType| cast(&texts, to).unwrap();
    let field = Arc::new(Field::new("text", Utf8View, true));
    let columns = [
        as_type(&Utf8),
        as_type(&Utf8View),
        as_type(&Dictionary(Int32.into(), Utf8View.into())),
        as_type(&DataType::new_list(Utf8, true)),
        as_type(&DataType::new_large_list(Utf8View, true)),
        Arc::new(StructArray::from(vec![(field, as_type(&Utf8View))])) as ArrayRef,
    ];
    for column in columns {
        let slice = RecordBatch::try_from_iter([("column", column)]).unwrap().slice(70, 10);
        let compact = compact(&slice.schema(), std::slice::from_ref(&slice)).unwrap();
        assert_eq!(compact, slice);
        assert!(compact.get_array_memory_size() < 4000, "{}", slice.schema());
    }
}
