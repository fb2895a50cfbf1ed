//! How values are written, and that they read back the same.

use std::sync::Arc;

use arrow::array::{
    ArrayRef, BooleanArray, Date32Array, Decimal128Array, Float64Array, Int32DictionaryArray,
    Int64Array, ListArray, RecordBatch, StringArray, TimestampMicrosecondArray,
};
use arrow::datatypes::Int32Type;
use insta::assert_snapshot;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::{csv, file, text, write};

fn batch(columns: Vec<(&str, ArrayRef)>) -> RecordBatch {
    RecordBatch::try_from_iter_with_nullable(
        columns.into_iter().map(|(name, array)| (name, array, true)),
    )
    .unwrap()
}

#[test]
fn each_type_has_its_spelling() {
    let decimals = Decimal128Array::from(vec![Some(-50), Some(1200), None]);
    let times = TimestampMicrosecondArray::from(vec![Some(0), Some(1_500_000), None]);
    let lists = [Some(vec![Some(1), None]), Some(vec![]), None];
    let batch = batch(vec![
        ("a;b", Arc::new(Int32DictionaryArray::from_iter([Some("say \"hi\""), Some(""), None]))),
        ("float", Arc::new(Float64Array::from(vec![3.0, f64::NAN, f64::NEG_INFINITY]))),
        ("decimal", Arc::new(decimals.with_precision_and_scale(9, 2).unwrap())),
        ("time", Arc::new(times.with_timezone("+05:30"))),
        ("list", Arc::new(ListArray::from_iter_primitive::<Int32Type, _, _>(lists))),
    ]);
    assert_snapshot!(text(&batch, "out.csv"), @r#"
    "a;b",float,decimal,time,list
    "say ""hi""",3.0,-0.50,1970-01-01T05:30:00+05:30,"[1,null]"
    "",NaN,12.00,1970-01-01T05:30:01.500+05:30,[]
    ,-Infinity,,,
    "#);
    assert_snapshot!(text(&batch, "out.json"), @r#"
    [
    {"a;b":"say \"hi\"","float":3.0,"decimal":-0.50,"time":"1970-01-01T05:30:00+05:30","list":[1,null]},
    {"a;b":"","float":"NaN","decimal":12.00,"time":"1970-01-01T05:30:01.500+05:30","list":[]},
    {"a;b":null,"float":"-Infinity","decimal":null,"time":null,"list":null}
    ]
    "#);
    assert_eq!(text(&batch.slice(0, 0), "out.json"), "[\n]\n");
    assert_eq!(text(&batch.slice(0, 0), "out.tsv"), "\"a;b\"\tfloat\tdecimal\ttime\tlist\n");
}

#[test]
fn text_that_stops_repeating_keeps_its_values() {
    let value = |row: usize| match row {
        _ if row.is_multiple_of(97) => None,
        ..20_000 => Some(format!("{}{}", "é".repeat(row % 11), char::from(b'a' + (row % 7) as u8))),
        _ => Some(format!("{}{row}", "k".repeat(1 + row % 40))),
    };
    let rows = (0..50_000).map(|row| format!("k,{}\n", value(row).unwrap_or_default()));
    let table = csv(format!("k,v\n{}", rows.collect::<String>())).read();
    let expected: ArrayRef = Arc::new(StringArray::from_iter((0..50_000).map(value)));
    assert!(table.batch.column(1) == &expected);
}

fn some<T: std::fmt::Debug + Clone>(
    values: impl Strategy<Value = T> + Clone,
) -> impl Strategy<Value = Vec<Option<T>>> {
    // The first row has values, or a column would have no type and a row might be blank.
    (values.clone(), prop::collection::vec(prop::option::of(values), 6))
        .prop_map(|(first, rest)| std::iter::once(Some(first)).chain(rest).collect())
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 48,
        rng_seed: RngSeed::Fixed(5),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn what_is_written_reads_back_the_same(
        texts in prop::collection::vec(prop::option::of("(x|é|NA|1|,|;|\t|\\||\"|\\\\|\n|\r| ){0,6}"), 6),
        integers in some(any::<i64>()),
        floats in some(prop::num::f64::NORMAL | prop::num::f64::SUBNORMAL | prop::num::f64::ZERO),
        flags in some(any::<bool>()),
        days in some(-700_000..2_900_000),
        times in some(-60_000_000_000_000_000..250_000_000_000_000_000_i64),
    ) {
        let texts = std::iter::once(Some("x".to_owned())).chain(texts);
        let written = batch(vec![
            ("row", Arc::new(Int64Array::from_iter_values(0..7))),
            ("text", Arc::new(StringArray::from_iter(texts))),
            ("integer", Arc::new(Int64Array::from(integers))),
            ("float", Arc::new(Float64Array::from(floats))),
            ("flag", Arc::new(BooleanArray::from(flags))),
            ("day", Arc::new(Date32Array::from(days))),
            ("time", Arc::new(TimestampMicrosecondArray::from(times).with_timezone("UTC"))),
        ]);
        for name in ["t.csv", "t.tsv", "t.jsonl", "t.json"] {
            prop_assert_eq!(&file(name, write(&written, name).unwrap()).read().batch, &written);
        }
    }
}
