//! Globs, folders, and many files as one table.

use arrow::array::{Float64Array, Int32Array, StructArray};
use arrow::datatypes::DataType;
use pivotry_base::{Comparison, Condition};
use tempfile::{TempDir, tempdir};

use super::*;

/// A folder with a file at each path, whose column `n` holds the file's place in the list.
fn folder_with(paths: &[&str]) -> TempDir {
    let folder = tempdir().unwrap();
    for (path, place) in paths.iter().zip(0..) {
        write(&folder.path().join(path), &batch([("n", integers([place]))]));
    }
    folder
}

fn read_with(paths: &[&Path], options: &ReadOptions) -> Vec<String> {
    let source = open_with(paths, options).unwrap();
    lines(&scanned(source.as_ref(), &scan_of(source.schema())).unwrap())
}

#[test]
fn files_come_in_argument_order_and_then_by_path() {
    let folder = folder_with(&[
        "b/2.parquet",
        "b/1.csv",
        "a.arrow",
        "b/_skipped.csv",
        "b/.hidden/3.csv",
        "[x].jsonl",
    ]);
    let at = |path| folder.path().join(path);
    let defaults = ReadOptions::default();
    assert_eq!(
        read_with(&[&at("b"), &at("a.arrow"), &at("[x].jsonl")], &defaults),
        ["n", "1", "0", "2", "5"]
    );
    for everything in ["**/*", "**", "**/"] {
        assert_eq!(read_with(&[&at(everything)], &defaults), ["n", "5", "2", "1", "0"]);
    }
    assert_eq!(read_with(&[&at("b/_*.csv")], &defaults), ["n", "3"]);
    assert_eq!(failure(open(&at("*.tsv")), folder.path()), "found no files in *.tsv");
    let Err(error) = open(&at("a.arow")) else { panic!("a missing file was opened") };
    assert!(error.help().unwrap().ends_with("a.arrow?"));
}

#[test]
fn a_file_without_a_known_extension_is_told_by_its_first_bytes() {
    let folder = folder_with(&["data/0.parquet", "data/1.arrow"]);
    let data = folder.path().join("data");
    fs::rename(data.join("0.parquet"), data.join("000000_0")).unwrap();
    fs::rename(data.join("1.arrow"), data.join("000001_0")).unwrap();
    assert_eq!(lines(&read(&data).unwrap()), ["n", "0", "1"]);
    fs::write(data.join("README"), "notes").unwrap();
    assert_eq!(failure(open(&data), folder.path()), "cannot tell the format of data/README");
}

#[test]
fn columns_are_united_by_name_and_widened_without_loss() {
    let folder = tempdir().unwrap();
    let nested = |name, value| Arc::new(StructArray::from(batch([(name, value)]))) as ArrayRef;
    let first =
        batch([("n", Arc::new(Int32Array::from(vec![1]))), ("s", nested("a", texts(["x"])))]);
    let second = batch([
        ("s", nested("b", integers([2]))),
        ("new", texts(["y"])),
        ("n", Arc::new(Float64Array::from(vec![2.5]))),
    ]);
    write(&folder.path().join("1.parquet"), &first);
    write(&folder.path().join("2.arrow"), &second);
    let united = read(folder.path()).unwrap();
    assert_eq!(united.column(0).data_type(), &DataType::Float64);
    assert_eq!(
        lines(&united.project(&[1, 2]).unwrap()),
        ["s,new", r#"{"a":"x","b":null},-"#, r#"{"a":null,"b":2},y"#]
    );

    write(&folder.path().join("3.parquet"), &batch([("n", integers([i64::MAX]))]));
    assert!(failure(read(folder.path()), folder.path()).starts_with("3.parquet: column 'n': "));
    write(&folder.path().join("3.parquet"), &batch([("n", texts(["three"]))]));
    assert_eq!(
        failure(read(folder.path()), folder.path()),
        "column 'n' is float in 2.arrow but text in 3.parquet"
    );
}

#[test]
fn folder_names_become_columns_that_can_rule_out_files() {
    for extension in ["parquet", "csv"] {
        let paths = [
            "year=2024/city=S%C3%A3o%20Tom%C3%A9",
            "year=2025/city=Bern",
            "year=2025/city=__HIVE_DEFAULT_PARTITION__",
        ];
        let paths = paths.map(|path| format!("{path}/part.{extension}"));
        let folder = folder_with(&paths.each_ref().map(String::as_str));
        let all = ["n,year,city", "0,2024,São Tomé", "1,2025,Bern", "2,2025,-"];
        assert_eq!(lines(&read(folder.path()).unwrap()), all);
        assert_eq!(lines(&read(&folder.path().join("*/*/part.*")).unwrap()), all);

        let source = open(folder.path()).unwrap();
        let late = Condition::Compare(vec!["year".into()], Comparison::Greater, integers([2024]));
        let condition = Some(Condition::All(vec![late, Condition::IsNotNull(vec!["city".into()])]));
        let scan = Scan { condition, ..scan_of(Arc::new(source.schema().project(&[2]).unwrap())) };
        assert_eq!(lines(&scanned(source.as_ref(), &scan).unwrap()), ["city", "Bern"]);

        let options = ReadOptions {
            types: [("year".into(), "text".into())].into(),
            ..ReadOptions::default()
        };
        assert_eq!(
            open_with(&[folder.path()], &options).unwrap().schema().field(1).data_type(),
            &DataType::Utf8
        );
    }
}

#[test]
fn a_column_can_name_each_rows_file() {
    let folder = folder_with(&["a.csv", "b.csv", "c.parquet"]);
    let named = |name: &str| ReadOptions { filename: Some(name.into()), ..ReadOptions::default() };
    let lines = read_with(&[folder.path()], &named("file")).join(" ");
    assert_eq!(
        lines.replace(folder.path().to_str().unwrap(), ""),
        "n,file 0,/a.csv 1,/b.csv 2,/c.parquet"
    );
    assert_eq!(
        failure(open_with(&[folder.path()], &named("n")), folder.path()),
        "the input has a column 'n' already"
    );
}

#[test]
fn more_files_than_stay_open_are_all_read() {
    let paths: Vec<_> = (0..150).map(|place| format!("{place:03}.parquet")).collect();
    let folder = folder_with(&paths.iter().map(String::as_str).collect::<Vec<_>>());
    let source = open(folder.path()).unwrap();
    assert_eq!(
        scanned(source.as_ref(), &scan_of(source.schema())).unwrap().column(0),
        &integers(0..150)
    );
    fs::write(folder.path().join("149.parquet"), "replaced").unwrap();
    let message = failure(scanned(source.as_ref(), &scan_of(source.schema())), folder.path());
    assert!(
        message.ends_with("cannot read 149.parquet: it changed while it was being read"),
        "{message}"
    );
}

#[test]
fn table_formats_are_refused_by_name() {
    for (marker, name) in [
        ("_delta_log/0.json", "a Delta"),
        (".hoodie/0.json", "a Hudi"),
        ("metadata/v1.metadata.json", "an Iceberg"),
    ] {
        let folder = folder_with(&["table/data/k=1/0.parquet", &format!("table/{marker}")]);
        for input in ["", "table", "table/data", "table/data/*/*.parquet"] {
            let message =
                failure(open(&folder.path().join(input)), &folder.path().canonicalize().unwrap());
            assert!(message.contains(&format!("table is {name} table")), "{message}");
        }
    }
}
