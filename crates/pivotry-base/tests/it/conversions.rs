//! Conversions keep every value, or name the first that they would change.

use std::sync::Arc;

use arrow::array::{ArrayRef, DictionaryArray, Int32Array, ListArray, StringArray, StructArray};
use arrow::datatypes::{DataType, Field, Float64Type};
use pivotry_base::Result;
use pivotry_base::convert::exact;
use pivotry_base::spell::spell;
use pivotry_base::types::parse_type;

fn texts(values: &[&str]) -> ArrayRef {
    Arc::new(StringArray::from(values.to_vec()))
}

fn first(array: &ArrayRef, to: &DataType) -> Result<String> {
    let converted = exact(array, to)?;
    assert_eq!(converted.data_type(), to);
    Ok(spell(&converted)?.value(0).to_owned())
}

fn convert(value: &str, from: &str, to: &str) -> Result<String> {
    first(&exact(&texts(&[value]), &parse_type(from)?).unwrap(), &parse_type(to)?)
}

#[test]
fn a_value_that_fits_is_kept() {
    let cases = [
        ("1e3", "text", "int16", "1000"),
        (" -2.50 ", "text", "decimal(2,1)", "-2.5"),
        ("18446744073709551615", "text", "uint64", "18446744073709551615"),
        ("2025-01-02T00:00:00", "text", "date", "2025-01-02"),
        ("2025-01-02T03:00:00+01:00", "text", "timestamptz", "2025-01-02T02:00:00Z"),
        ("10:30:00", "text", "time(s)", "10:30:00"),
        // New York was 4:56:02 behind, which RFC 3339 cannot say.
        ("1880-01-01T12:00:00Z", "text", "timestamp(s, America/New_York)", "1880-01-01T12:00:00Z"),
        ("-PT90.50S", "text", "duration(ms)", "-PT90.5S"),
        ("9223372036854775807", "text", "duration(s)", "PT9223372036854775807S"),
        ("1152921504606846976", "integer", "decimal(19,0)", "1152921504606846976"),
        ("-0.0", "float", "integer", "0"),
        ("NaN", "float", "float32", "NaN"),
        ("0.3", "float", "decimal(30,20)", "0.30000000000000000000"),
        ("19.99", "decimal(4,2)", "float", "19.99"),
        ("2025-01-02", "date", "timestamp(s, Asia/Tokyo)", "2025-01-02T00:00:00+09:00"),
        ("2025-01-02", "date", "text", "2025-01-02"),
    ];
    for (value, from, to, expected) in cases {
        assert_eq!(convert(value, from, to).unwrap(), expected);
    }
}

#[test]
fn a_value_that_would_change_is_quoted() {
    let cases = [
        ("9007199254740993", "integer", "float"),
        ("9223372036854775807", "integer", "float"),
        ("9007199254740993", "text", "float"),
        ("1e999", "text", "float"),
        ("2.5", "float", "integer"),
        ("2.5", "text", "integer"),
        ("0.1", "float", "float32"),
        ("0.125", "float", "decimal(5,2)"),
        ("1.25", "decimal(3,2)", "decimal(3,1)"),
        ("1000", "text", "decimal(3,0)"),
        ("-1", "integer", "uint64"),
        ("2", "integer", "boolean"),
        ("x", "text", "float"),
        ("", "text", "integer"),
        ("2025-01-02T10:00:00", "timestamp", "date"),
        ("2025-01-02T10:00:00.500", "text", "timestamp(s)"),
        ("3000-01-01", "date", "timestamp(ns)"),
    ];
    for (value, from, to) in cases {
        let error = convert(value, from, to).expect_err(value);
        assert!(error.message().contains(value), "{value}: {error}");
    }
}

#[test]
fn values_that_no_row_holds_fail_nothing() {
    let coded: ArrayRef =
        Arc::new(DictionaryArray::new(Int32Array::from(vec![1, 1]), texts(&["x", "4"])));
    assert_eq!(first(&coded, &DataType::Int8).unwrap(), "4");

    let lists =
        ListArray::from_iter_primitive::<Float64Type, _, _>([Some([Some(0.5)]), Some([Some(2.0)])]);
    let sliced: ArrayRef = Arc::new(lists.slice(1, 1));
    assert_eq!(first(&sliced, &parse_type("list<integer>").unwrap()).unwrap(), "[2]");
}

#[test]
fn struct_fields_go_by_name_and_are_never_lost() {
    let field = |name, data_type| Field::new(name, data_type, true);
    let nulls = Some(vec![true, false].into());
    let structs: ArrayRef = Arc::new(StructArray::new(
        vec![field("n", DataType::Utf8)].into(),
        vec![texts(&["1", "hidden"])],
        nulls,
    ));
    let wider = vec![field("extra", DataType::Utf8), field("n", DataType::Int64)];
    assert_eq!(
        first(&structs, &DataType::Struct(wider.clone().into())).unwrap(),
        r#"{"extra":null,"n":1}"#
    );
    assert!(first(&structs, &DataType::Struct(wider[..1].to_vec().into())).is_err());
}

#[test]
fn run_ends_may_hold_a_dictionary_that_arrow_cannot_make() {
    use arrow::datatypes::{DataType, Field};
    use pivotry_base::coded::{plain, unwrapped};

    let flags: arrow::array::ArrayRef =
        std::sync::Arc::new(arrow::array::BooleanArray::from(vec![true, true, false]));
    let values = DataType::Dictionary(Box::new(DataType::Int32), Box::new(DataType::Boolean));
    let ends = Field::new("run_ends", DataType::Int16, false);
    let runs = DataType::RunEndEncoded(ends.into(), Field::new("values", values, true).into());

    let packed = plain(&flags, &runs).unwrap();

    assert_eq!(packed.data_type(), &runs);
    assert_eq!(&unwrapped(&packed).unwrap(), &flags);
}
