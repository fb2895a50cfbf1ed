//! Naming types and widening them.

use arrow::datatypes::{DataType, Field};
use pivotry_base::types::{common_type, parse_type, type_name};

#[test]
fn a_printed_name_reads_back() {
    let names = [
        "text",
        "uint8",
        "decimal(50,2)",
        "timestamp",
        "timestamp(ns, Europe/Paris)",
        "time(s)",
        "list<list<date>>",
    ];
    for name in names {
        assert_eq!(type_name(&parse_type(name).unwrap()), name);
    }
    assert_eq!(parse_type(" NUMERIC (9, 2) ").unwrap(), DataType::Decimal128(9, 2));
    for wrong in ["decimal(2,3)", "decimal(0)", "timestamp(ms, Mars)", "list<", ""] {
        assert!(parse_type(wrong).is_err(), "{wrong}");
    }
}

#[test]
fn types_widen_the_same_way_in_either_order() {
    let cases = [
        ("null", "date", Some("date")),
        ("int8", "uint8", Some("int16")),
        ("uint16", "uint32", Some("uint32")),
        ("int8", "uint64", Some("decimal(20,0)")),
        ("int16", "float32", Some("float")),
        ("decimal(5,1)", "decimal(4,3)", Some("decimal(7,3)")),
        ("decimal(38,2)", "integer", Some("decimal(38,2)")),
        ("date", "timestamp(ms)", Some("timestamp(ms)")),
        ("timestamp(s, Asia/Tokyo)", "timestamp(ns, +01:00)", Some("timestamp(ns, UTC)")),
        ("list<null>", "list<text>", Some("list<text>")),
        ("timestamp", "timestamptz", None),
        ("text", "integer", None),
        ("boolean", "integer", None),
    ];
    for (left, right, common) in cases {
        let [left, right] = [left, right].map(|name| parse_type(name).unwrap());
        assert_eq!(common_type(&left, &right).as_ref().map(type_name).as_deref(), common);
        assert_eq!(common_type(&right, &left), common_type(&left, &right));
    }
}

#[test]
fn structs_unite_by_name() {
    let of = |fields: [(&str, DataType); 2]| {
        DataType::Struct(
            fields.map(|(name, own)| Field::new(name, own, false)).into_iter().collect(),
        )
    };
    let left = of([("a", DataType::Utf8), ("b", DataType::Int64)]);
    let right = of([("c", DataType::Date32), ("b", DataType::Float64)]);
    assert_eq!(
        type_name(&common_type(&left, &right).unwrap()),
        "struct<a: text, b: float, c: date>"
    );
}
