//! How values are spelt in text.

use std::collections::HashMap;
use std::sync::Arc;

use arrow::array::{
    Array, Date32Array, Date64Array, FixedSizeBinaryArray, FixedSizeListArray, Float32Array,
    Int32Array, Int32Builder, Int32DictionaryArray, Int32RunArray, Int64Array, MapBuilder,
    StringArray, StringBuilder,
};
use arrow::compute::cast;
use arrow::datatypes::{DataType, Field, Int32Type, TimeUnit};
use arrow::util::display::array_value_to_string;
use pivotry_base::spell::{Notation, Speller, spell};

fn plain(array: &dyn Array) -> Vec<String> {
    spell(array).unwrap().iter().map(|value| value.unwrap_or("∅").to_owned()).collect()
}

fn json(array: &dyn Array, extension: &str) -> String {
    let metadata = HashMap::from([("ARROW:extension:name".to_owned(), extension.to_owned())]);
    let field = Field::new("", array.data_type().clone(), true).with_metadata(metadata);
    let spelt = Speller::new(array, Some(&field), Notation::Json).unwrap().all(1).unwrap();
    spelt.value(0).to_owned()
}

#[test]
fn dates_and_times_are_spelt_as_arrow_spells_them() {
    let by_arrow = |array: &dyn Array| -> Vec<_> {
        (0..array.len()).map(|row| array_value_to_string(array, row).unwrap()).collect()
    };
    let days = Date32Array::from(vec![0, -1, 20_090, -719_528, -719_529, 2_932_896, 2_932_897]);
    assert_eq!(plain(&days), by_arrow(&days));
    let ticks = [7, 0, -1, 1_500, 1_000_001, 1_751_000_000, -3_000_000_000, 260_000_000_000];
    for unit in
        [TimeUnit::Second, TimeUnit::Millisecond, TimeUnit::Microsecond, TimeUnit::Nanosecond]
    {
        for zone in [None, Some("UTC"), Some("-03:30"), Some("Europe/Paris")] {
            let data_type = DataType::Timestamp(unit, zone.map(Into::into));
            let times = cast(&Int64Array::from(ticks.to_vec()), &data_type).unwrap().slice(1, 7);
            assert_eq!(plain(&times), by_arrow(&times));
        }
    }
    assert_eq!(plain(&Date64Array::from(vec![86_400_000])), ["1970-01-02"]);
}

#[test]
fn coded_values_are_spelt_like_plain_ones() {
    let entries = Float32Array::from(vec![Some(0.1), None, Some(f32::INFINITY)]);
    let keys = Int32Array::from(vec![Some(2), Some(1), None, Some(0)]);
    assert_eq!(
        plain(&Int32DictionaryArray::new(keys, Arc::new(entries))),
        ["Infinity", "∅", "∅", "0.1"]
    );
    let unused_is_no_date = Arc::new(Date32Array::from(vec![0, i32::MAX]));
    assert_eq!(
        plain(&Int32DictionaryArray::new(vec![0; 3].into(), unused_is_no_date)),
        ["1970-01-01"; 3]
    );
    let runs = Int32RunArray::from_iter([Some("a"), Some("a"), None, Some("b")]);
    assert_eq!(plain(&runs.slice(1, 3)), ["a", "∅", "b"]);
}

#[test]
fn nested_values_are_json() {
    let mut map = MapBuilder::new(None, Int32Builder::new(), StringBuilder::new());
    map.keys().append_value(1);
    map.values().append_value("a\"\n");
    map.append(true).unwrap();
    map.append(true).unwrap();
    assert_eq!(plain(&map.finish()), [r#"{"1":"a\"\n"}"#, "{}"]);
    let pairs = [Some([Some(1), Some(2)]), Some([Some(3), None]), None];
    let pairs = FixedSizeListArray::from_iter_primitive::<Int32Type, _, _>(pairs, 2);
    assert_eq!(plain(&pairs.slice(1, 2)), ["[3,null]", "∅"]);
}

#[test]
fn extension_types_have_their_own_spelling() {
    assert_eq!(json(&StringArray::from(vec!["[1,\n2]"]), "arrow.json"), "[1, 2]");
    let uuid = FixedSizeBinaryArray::try_from_iter([Vec::from_iter(0..16)].into_iter()).unwrap();
    assert_eq!(json(&uuid, "arrow.uuid"), "\"00010203-0405-0607-0809-0a0b0c0d0e0f\"");
}
