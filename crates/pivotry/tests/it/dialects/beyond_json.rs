//! Rules that a few lines of JSON cannot show: Arrow's own types, large inputs, and whole files.

use std::collections::BTreeMap;
use std::fs;
use std::sync::Arc;

use arrow::array::{ArrayRef, Int32Builder, Int64Array, MapBuilder, RecordBatch, StringBuilder};
use pivotry::{Job, Run};

use super::{import, parse, run};

/// The rows that a job makes of a file with this name and content.
fn rows(job: &str, name: &str, content: &str) -> Vec<String> {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join(name), content).unwrap();
    run(parse(job).unwrap(), &folder.path().join(name)).unwrap().0
}

#[test]
fn a_map_gives_a_row_for_each_entry_null_values_included() {
    let mut maps = MapBuilder::new(None, Int32Builder::new(), StringBuilder::new());
    for entries in [Some(&[(7, Some("a")), (3, None)][..]), Some(&[]), None] {
        for (key, value) in entries.unwrap_or_default() {
            maps.keys().append_value(*key);
            maps.values().append_option(*value);
        }
        maps.append(entries.is_some()).unwrap();
    }
    let columns: [(_, ArrayRef); 2] =
        [("m", Arc::new(maps.finish())), ("id", Arc::new(Int64Array::from(vec![1, 2, 3])))];
    let batch = RecordBatch::try_from_iter(columns).unwrap();
    let folder = tempfile::tempdir().unwrap();
    let input = folder.path().join("in.parquet");
    Run::from_batches(batch.schema(), vec![batch]).output(&input).write().unwrap();

    let named = "pivotedItemsPath: /v, saveOriginalFieldName: true, originalFieldNamePath: /k";
    for (keys, expected) in [
        ("", [r#"{"m":"a","id":1}"#, r#"{"m":null,"id":1}"#]),
        (named, [r#"{"id":1,"v":"a","k":"7"}"#, r#"{"id":1,"v":null,"k":"3"}"#]),
        ("copyAllFields: false", [r#"{"m":"a"}"#, r#"{"m":null}"#]),
    ] {
        let job = parse(&format!("{{fieldToPivot: /m, {keys}}}")).unwrap();
        for job in [import(&job, Some(&input)).unwrap().0, job] {
            let (rows, notes) = run(job, &input).unwrap();
            assert_eq!(rows, expected);
            assert_eq!(notes, ["left out 1 row: the field /m does not exist (error records)"]);
        }
    }
    let refusal = run(parse("{fieldToPivot: m, newFieldName: v}").unwrap(), &input).unwrap_err();
    assert_eq!(refusal.message(), "fieldToPivot m is map<int32, text>, not a list");
}

#[test]
fn an_object_keyed_by_ids_is_pivoted_although_no_struct_fits_it() {
    let lines = (0..1200).map(|id| format!("{{\"m\": {{\"id{id}\": {id}}}}}\n"));
    let job = "{fieldToPivot: /m, saveOriginalFieldName: true, originalFieldNamePath: /k}";
    let expected = Vec::from_iter((0..1200).map(|id| format!(r#"{{"m":{id},"k":"id{id}"}}"#)));
    assert_eq!(rows(job, "in.jsonl", &String::from_iter(lines)), expected);
}

#[test]
fn a_translation_follows_types_and_keys_that_show_only_late() {
    let padding = "x".repeat(2000);
    let csv = format!("pad,q\n{}-,late\n", format!("{padding},1\n").repeat(3000));
    let job = "{pivotColumn: q, aggregateType: Count, possiblePivotValues: [late]}";
    assert_eq!(rows(job, "in.csv", &csv), [r#"{"q_late":1}"#]);

    let early = format!("{{\"pad\": \"{padding}\", \"m\": {{\"a\": 1}}}}\n").repeat(3000);
    let job = "{fieldToPivot: /m, copyAllFields: false}";
    let rows = rows(job, "in.jsonl", &format!("{early}{{\"m\": {{\"b\": 2}}}}\n"));
    assert_eq!((rows.len(), rows[3000].as_str()), (3001, r#"{"m":2}"#));
}

#[test]
fn a_total_may_add_more_columns_than_an_expression_may_nest() {
    let values = Vec::from_iter((0..400).map(|value| value.to_string())).join(",");
    let job = format!(
        "{{pivotColumn: q, aggregateType: Count, includeTotalColumn: true, possiblePivotValues: '{values}'}}"
    );
    assert!(rows(&job, "in.csv", "q\n0\n399\n400\n")[0].ends_with(r#""q_399":1,"Total":2}"#));
}

#[test]
fn varchar_keeps_a_text_file_s_spelling_unless_the_number_is_needed_too() {
    let job = |more| {
        format!(
            "{{pivotType: Horizontal, pivotProperties: [{{name: T, derivation: 'a,b', sqlType: VarChar}}, {more}]}}"
        )
    };
    assert_eq!(rows(&job(""), "in.csv", "a,b\n2.50,x\n"), [r#"{"T":"2.50"}"#, r#"{"T":"x"}"#]);
    assert_eq!(rows(&job("{name: a}"), "in.csv", "a,b\n2.50,x\n")[0], r#"{"T":"2.5","a":2.5}"#);
    assert_eq!(
        rows(&job("{name: a, sqlType: Char}"), "in.csv", "a,b\n2.50,x\n")[1],
        r#"{"T":"x","a":"2.50"}"#
    );
    let vertical =
        "{pivotType: Vertical, pivotProperties: [{name: a, pivot: true, sqlType: VarChar}]}";
    assert_eq!(rows(vertical, "in.csv", "a\n2.50\n"), [r#"{"a":"2.50"}"#]);
}

#[test]
fn an_export_that_cannot_be_read_is_answered_with_the_form_to_write() {
    let folder = tempfile::tempdir().unwrap();
    for (name, content, cause, form) in [
        ("stream.XUC", &b"\xff\x00\x9c"[..], "encrypted", "pivotColumn"),
        ("job.dsx", b"BEGIN HEADER", ".dsx", "pivotType"),
        ("job.isx", b"PK\x03\x04\xff", ".isx", "pivotProperties"),
        ("job.txt", b"<?xml version=\"1.0\"?><DSExport/>", "XML", "pivotType"),
        ("pipelines.zip", b"PK\x03\x04\xff", "archive", "unpack"),
    ] {
        fs::write(folder.path().join(name), content).unwrap();
        let error = Job::from_file(folder.path().join(name), &BTreeMap::new()).unwrap_err();
        assert!(error.message().contains(cause) && error.help().unwrap().contains(form), "{error}");
    }
}

#[test]
fn a_native_job_is_printed_so_that_it_reads_back_the_same() {
    let job = parse(
        r#"
read: {delimiter: "\t", null: [NULL, ''], type: {"a: b": text}, decimal: ','}
write: {to: csv, partition_by: a}
incremental: true
hold: {time: ts, delay: 90s}
frequency: 120s
steps:
  - filter: "a = '$${b} # c' and b <> '\\ \e\u202e'"
  - flatten:
  - pivot: {by: [], on: [a, b], values: [[1, null], ['null', '~']], fill: ' ', totals: both}
  - pivot: {on: a, values: [[null]]}
  - pivot: {on: [a, b], values: [[1, 2]]}
  - unpivot: {sets: {"true": [a, b], "- x": c}, order: columns}
  - sort: [-a, "[b]"]
  - limit: 0"#,
    );
    let job = job.unwrap();
    assert_eq!(import(&job, None).unwrap().0, job);
}

#[test]
fn a_stage_s_name_stays_inside_the_comment_that_names_it() {
    let pivoter = "{stageName: x_ListPivotDProcessor, configuration: [{name: listPath, value: /}]}";
    let job = parse(&format!(
        r#"stages: [{pivoter}, {{instanceName: "a\noutput: b", stageName: xProcessor}}]"#
    ));
    assert_eq!(import(&job.unwrap(), None).unwrap(), (Job::default(), 1));
}

#[test]
fn a_job_may_hold_what_json_allows_and_yaml_does_not() {
    for name in ["a\u{7f}\u{90}\u{ffff}${b}é".to_owned(), "k".repeat(1500)] {
        let job = format!(
            r#"{{"pivotType": "Horizontal", "pivotProperties": [{{"name": "v"}}], "mapping": {{"{name}": "v"}}}}"#
        );
        assert_eq!(rows(&job, "in.csv", "v\n1\n"), [format!(r#"{{"{name}":1}}"#)]);
    }
    let error = parse("pivotColumn: a\u{7f}").unwrap_err();
    assert!(error.to_string().contains("control character"), "{error}");
}

#[test]
fn a_struct_s_field_and_a_column_of_its_name_clash() {
    let folder = tempfile::tempdir().unwrap();
    let input = folder.path().join("in.jsonl");
    fs::write(&input, r#"{"id": 1, "item": {"id": 2, "n": 3}}"#).unwrap();
    let select = |list| run(parse(&format!("steps: [select: '{list}']")).unwrap(), &input);
    for list in ["*, item.*", "item.*, *"] {
        let error = select(list).unwrap_err();
        assert!(error.to_string().contains("two columns would be called 'id'"), "{error}");
    }
    assert_eq!(select("item.n + 1 as n, item.*").unwrap().0, [r#"{"n":4,"id":2}"#]);
}

#[test]
fn json_text_in_one_file_and_text_in_another_both_keep_their_kind() {
    let lines = [r#"{"a":{},"s":{"b":"x"},"l":[{}]}"#, r#"{"a":"y","s":{"b":{}},"l":["z"]}"#];
    let folder = tempfile::tempdir().unwrap();
    let [json, first, second] =
        ["rows.jsonl", "1.parquet", "2.parquet"].map(|name| folder.path().join(name));
    for (line, stored) in lines.iter().zip([&first, &second]) {
        fs::write(&json, line).unwrap();
        Run::from_files([&json]).output(stored).write().unwrap();
    }
    Run::from_files([first, second]).output(&json).write().unwrap();
    assert_eq!(Vec::from_iter(fs::read_to_string(json).unwrap().lines()), lines);
}
