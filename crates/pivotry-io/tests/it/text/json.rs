//! JSON in, and out again.

use pivotry_base::Wanted;
use serde_json::json;

use super::{file, write};

const NESTED: &str = r#"{"empty":{},"list":[],"text":"","some":{"a":[{"b":1}]},"mixed":[1,{"x":"y z"}]}
{"empty":null,"list":null,"text":null,"some":{"a":[]},"mixed":"é\n"}
{"empty":{},"list":[[],null,[0.5]],"text":"NA","some":null,"mixed":null}
"#;

#[test]
fn empty_and_null_values_stay_distinct_through_parquet() {
    let table = file("in.jsonl", NESTED).read();
    assert_eq!(table.lines(), NESTED);
    let parquet = write(&table.batch, "out.parquet").unwrap();
    assert_eq!(file("in.parquet", parquet).read().lines(), NESTED);
}

#[test]
fn a_file_may_be_lines_an_array_or_one_object() {
    for text in [
        r#"{"a":1}{"a":2}"#,
        "\u{feff}{\"a\":1}\r\n\r\n{\n \"a\": 2\n}",
        "[{\"a\":1} ,\n{\"a\":2}]\n",
    ] {
        assert_eq!(file("in.json", text).read().rows(), json!([[1], [2]]), "{text:?}");
    }
    assert_eq!(file("in.json", "{\n \"a\": [1]\n}").read().rows(), json!([[[1]]]));
    assert_eq!(file("in.json", " [ ] ").read().rows(), json!([]));
    assert!(file("in.json", "[{\"a\":1},{\"a\"").error().contains("truncated"));
    assert!(file("in.json", "[1, 2]").error().contains("an object"));
}

#[test]
fn a_string_is_never_a_number_a_boolean_or_null() {
    let text = r#"{"a":"1","b":"true","c":1,"d":"2025-01-02","e":"2025-01-02","f":1,"g":1}
        {"a":"2","b":"false","c":"NA","d":"2025-01-03","e":"","f":2.6,"g":18446744073709551616}"#;
    let files = file("in.jsonl", text);
    assert_eq!(files.read().types(), ["text", "text", "text", "date", "text", "float", "text"]);
    assert_eq!(files.read().rows()[1][6], "18446744073709551616");
    assert!(files.why_text("a", Wanted::Number).contains("--type 'a=integer'"));
    assert_eq!(files.with(json!({"type": {"a": "integer"}})).read().rows()[1][0], 2);
}

#[test]
fn escapes_are_resolved_in_keys_and_values() {
    let table = file("in.jsonl", r#"{"\u00e9\"":"\ud83d\ude00\t\/\\"}"#).read();
    assert_eq!((table.names(), table.rows()), (vec!["é\""], json!([["😀\t/\\"]])));
    assert!(file("in.jsonl", r#"{"a":"\ud83d"}"#).error().contains("an escape"));
}

#[test]
fn a_repeated_key_loses_no_value() {
    let error = file("in.jsonl", "{\"a\":{}}\n{\"a\":{\"b\":1,\"b\":2}}\n").error();
    assert!(error.starts_with("in.jsonl, line 2: an object has the key 'b' twice"), "{error}");
}

#[test]
fn objects_keyed_by_ids_stay_json() {
    let text: String =
        (0..1_001).map(|id| format!("{{\"scores\":{{\"u{id}\":{id}}}}}\n")).collect();
    let table = file("in.jsonl", &text).read();
    assert_eq!((table.types(), table.lines()), (vec!["text".to_owned()], text));
}
