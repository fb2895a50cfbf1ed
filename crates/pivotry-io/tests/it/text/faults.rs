//! Bad rows, the file of rejects, and the limits.

use insta::assert_snapshot;
use pivotry_base::Cause;
use serde_json::json;

use super::{csv, file};

#[test]
fn a_bad_row_is_named_with_its_line() {
    assert_snapshot!(csv("a,b\n\"1\n1\",2\n3,4,5\n6,7\n").error(), @"
    in.csv, line 4: too many fields, 3 instead of 2: '3,4,5'
    help: put quotes around a value that holds the separator, skip lines above the header with --skip N, or set such rows aside with --rejects FILE
    ");
    assert_snapshot!(csv("a,b\r\n1,2\r\n3\r\n").error(), @"
    in.csv, line 3: too few fields, 1 instead of 2: '3'
    help: leave out notes below the table with --skip-footer N, skip lines above the header with --skip N, or set such rows aside with --rejects FILE
    ");
    assert_snapshot!(csv("a,b\n1,2\n3,\"four\n5,6\n").error(), @r#"
    in.csv, line 3: a quote is never closed: '3,"four'
    help: close the quote, double a quote within quotes, or set such rows aside with --rejects FILE
    "#);
    assert_snapshot!(file("in.jsonl", "{\"a\":1}\n{\"a\":\n{\"a\":3}\n").error(), @"
    in.jsonl, line 2: the JSON does not parse: the record is never closed
    help: mend the record, or set such records aside with --rejects FILE
    ");
    assert_snapshot!(file("in.json", "[\n {\"a\": 1},\n {\"a\": 2,}\n]").error(), @"in.json, line 3: the JSON does not parse: expected a key in quotes, found '}'");
    assert_snapshot!(csv("").error(), @"in.csv is empty: it has no header");
}

#[test]
fn json_is_not_taken_for_csv() {
    assert!(csv("{\"a\":1,\"b\":2}\n{\"a\":3,\"b\":4}\n").error().contains("--from json"));
}

#[test]
fn an_open_quote_does_not_swallow_the_rows_up_to_the_next() {
    let error = csv("a,b\n1,\"one\n2,two\n3,\"three\"\n").error();
    assert!(error.starts_with("in.csv, line 2: a quote is never closed"), "{error}");
}

#[test]
fn rejects_take_bad_rows_with_their_line_and_cause() {
    let text = "a,b\n1,2\n3,4,x\n5,\"six\n7,8\nnine,ten\n11,\"12\"\n";
    let files = csv(text).with(json!({"rejects": "bad.csv", "type": {"a": "integer"}}));
    let table = files.read();
    assert_eq!(table.rows(), json!([[1, 2], [7, 8], [11, 12]]));
    assert_eq!(table.left_out(Cause::Rejected), 3);
    let rejects = std::fs::read_to_string(files.path("bad.csv")).unwrap();
    assert_snapshot!(files.without_folder(rejects), @r#"
    file,line,cause,text
    in.csv,3,"too many fields, 3 instead of 2: '3,4,x'","3,4,x"
    in.csv,4,"a quote is never closed: '5,""six'","5,""six"
    in.csv,6,'nine' in column 'a' is not of the type integer,"nine,ten"
    "#);
}

#[test]
fn rejects_take_bad_json_lines() {
    let text = "{\"a\":1}\n{\"a\":\nnoise\n{\"a\":\"x\"}\n{\"a\":5}{\"a\":6";
    let files =
        file("in.jsonl", text).with(json!({"rejects": "bad.csv", "type": {"a": "integer"}}));
    assert_eq!(files.read().rows(), json!([[1], [5]]));
    let rejects = csv(std::fs::read(files.path("bad.csv")).unwrap()).read().rows();
    let lines: Vec<_> = rejects.as_array().unwrap().iter().map(|row| row[1].clone()).collect();
    assert_eq!(lines, [2, 3, 4, 5]);
}

#[test]
fn input_past_a_limit_is_refused() {
    let nested = |depth| format!("{{\"a\":{}{}}}\n", "[".repeat(depth), "]".repeat(depth));
    assert_eq!(file("in.jsonl", nested(255)).read().lines(), nested(255));
    assert!(file("in.jsonl", nested(256)).error().contains("deeper than 256"));
    assert!(file("in.jsonl", nested(1_000_000)).error().contains("deeper than 256"));
    assert!(csv("a,".repeat(100_000) + "a\n").error().contains("more than 100000 columns"));
}

#[test]
fn wrong_options_are_refused() {
    for (options, flag) in [
        (json!({"delimiter": "::"}), "--delimiter"),
        (json!({"type": {"b": "text"}}), "--type"),
        (json!({"rejects": "in.csv"}), "would overwrite the input"),
        (json!({"encoding": "klingon"}), "--encoding"),
        (json!({"date_format": "dd/mm/yyyy"}), "--date-format"),
        (json!({"decimal": ",", "thousands": ","}), "--thousands"),
    ] {
        assert!(csv("a\n1\n").with(options).error().contains(flag));
    }
}
