//! The type that a column's values give it.

use insta::assert_snapshot;
use pivotry_base::{TextUse, Wanted};
use serde_json::{Value, json};

use super::{Files, csv, file, write};

/// A file whose second column has these values, separated by `|`.
fn column(values: &str) -> Files {
    let rows = values.split('|').map(|value| format!("k;{value}\n"));
    csv(format!("k;v\n{}", rows.collect::<String>()))
}

#[track_caller]
fn check(files: Files, data_type: &str, expected: Value) {
    let table = files.read();
    let values: Value = table.rows().as_array().unwrap().iter().map(|row| row[1].clone()).collect();
    assert_eq!((table.types()[1].as_str(), values), (data_type, expected));
}

#[test]
fn numbers_are_read_whatever_their_spelling() {
    check(column("0|−12| 7 |\"8\""), "integer", json!([0, -12, 7, 8]));
    check(column("-9223372036854775808|123456789"), "integer", json!([i64::MIN, 123_456_789]));
    check(column("1|2.50|1e3|-.5"), "float", json!([1.0, 2.5, 1000.0, -0.5]));
    check(column("0.30000000000000004|2.500000000000000000000"), "float", json!([0.1 + 0.2, 2.5]));
    check(column("1|nan|-inf|Infinity"), "float", json!([1.0, "NaN", "-Infinity", "Infinity"]));
    check(column("3,5|-1200,05|4"), "float", json!([3.5, -1200.05, 4.0]));
    check(column("true|FALSE"), "boolean", json!([true, false]));
}

#[test]
fn a_value_that_a_number_would_change_keeps_its_column_text() {
    let changed = [
        "007",
        "+44",
        "00.5",
        "9223372036854775808",
        "0.123456789012345678",
        "1e999",
        "1e-999",
        "-",
        ".",
        "yes",
        "true",
        "2025-02",
    ];
    for value in changed {
        check(column(&format!("1|{value}")), "text", json!(["1", value]));
    }
    check(column("0.5|9007199254740993"), "text", json!(["0.5", "9007199254740993"]));
    check(column("1.5|2,5"), "text", json!(["1.5", "2,5"]));
    check(column("nan|inf"), "text", json!(["nan", "inf"]));
    check(csv("k,v\na,\"1,2\"\nb,3\n"), "text", json!(["1,2", "3"]));
}

#[test]
fn a_mark_before_three_digits_follows_the_other_columns() {
    assert_eq!(csv("a;b\n1,250;2,5\n").read().rows(), json!([[1.25, 2.5]]));
    assert_eq!(csv("a;b\n1.250;2.5\n").read().rows(), json!([[1.25, 2.5]]));
    let help = csv("k;v\na;1.500\nb;12.250\nc;900\n").why_text("v", Wanted::Number);
    assert!(help.ends_with("--thousands '.' or --decimal '.'"), "{help}");
    assert_eq!(csv("a;b\n1.250;2,5\n").read().rows(), json!([["1.250", 2.5]]));
    assert_eq!(csv("a;b\n1.250;1.204,50\n").read().rows(), json!([["1.250", "1.204,50"]]));
    assert_eq!(csv("a\tb\n1,250\t2\n").read().rows(), json!([["1,250", 2]]));
}

#[test]
fn words_for_null_are_text_among_text() {
    check(
        column("1||\"\"|NA|n/a|#N/A|null|\\N"),
        "integer",
        json!([1, null, null, null, null, null, null, null]),
    );
    check(column("ZA||\"\"|NA| "), "text", json!(["ZA", null, "", "NA", " "]));
    check(column("NA|NA"), "text", json!(["NA", "NA"]));
    check(column("|"), "null", json!([null, null]));
    assert_eq!(csv("a,b,c\n1,NA,NULL\nNA,NA,NULL\n").read().types(), ["integer", "null", "text"]);
    check(
        column("-999|2|?").with(json!({"null": ["-999", "?"]})),
        "integer",
        json!([null, 2, null]),
    );
}

#[test]
fn empty_text_alone_is_null_where_a_number_is_needed() {
    let files = column("\"\"|\"\"");
    assert_eq!(files.read().types(), ["text", "text"]);
    let text_use = TextUse { column: "v".into(), wanted: Wanted::Number };
    let source = files.source().unwrap().reread(&text_use).unwrap().unwrap();
    assert!(source.schema().field(1).data_type().is_null());
}

#[test]
fn dates_need_exactly_one_reading() {
    for dates in [
        "2025-01-02|2025-03-25",
        "2025/01/02|2025/3/25",
        "02/01/2025|25/03/2025",
        "1/2/2025|3/25/2025",
        "02.01.2025|25.03.2025",
        "2 Jan 2025|25-MAR-2025",
        "January 2, 2025|Mar 25 2025",
    ] {
        check(column(dates), "date", json!(["2025-01-02", "2025-03-25"]));
    }
    for (first, second) in
        [("01/02/2025", "03/04/2025"), ("13/01/2025", "01/13/2025"), ("2025-01-02", "2025-02-30")]
    {
        check(column(&format!("{first}|{second}")), "text", json!([first, second]));
    }
}

#[test]
fn times_keep_their_precision_and_their_instant() {
    let times = json!(["2025-01-02T00:00:00", "2025-01-02T15:04:00", "2025-01-02T03:04:05.250"]);
    check(column("2025-01-02|2025-01-02 3:04 PM|2025-01-02T03:04:05.25"), "timestamp", times);
    let instants = column("2025-01-02T03:04:05+02:00|2025-01-02 03:04:05Z").read();
    assert_eq!(
        instants.rows(),
        json!([["k", "2025-01-02T01:04:05Z"], ["k", "2025-01-02T03:04:05Z"]])
    );
    let fine = "2025-01-02T03:04:05.123456789";
    assert_eq!(column(fine).read().rows(), json!([["k", fine]]));
    check(column(&format!("{fine}|9999-12-31")), "text", json!([fine, "9999-12-31"]));

    let mut mixed = column("2025-01-02T03:00:00Z|2025-01-02T03:00:00|2025-03-30T02:30:00");
    mixed.context.timezone = Some("Europe/Paris".into());
    assert_eq!(mixed.read().rows()[1][1], "2025-01-02T02:00:00Z");
    assert_eq!(mixed.read().rows()[2][1], "2025-03-30T01:30:00Z");
}

#[test]
fn overrides_say_how_values_are_spelt() {
    check(
        column("1,234.5|12,34,567").with(json!({"thousands": ","})),
        "float",
        json!([1234.5, 1_234_567.0]),
    );
    check(column("1.234|5").with(json!({"thousands": "."})), "integer", json!([1234, 5]));
    let spaced = json!({"thousands": " ", "decimal": ","});
    check(column("1\u{a0}234,5|2 000").with(spaced), "float", json!([1234.5, 2000.0]));
    check(column("1,5|2").with(json!({"thousands": ","})), "text", json!(["1,5", "2"]));
    check(
        column("01/02/25").with(json!({"date_format": "%d/%m/%y"})),
        "date",
        json!(["2025-02-01"]),
    );
    check(column("20250201").with(json!({"date_format": "%Y%m%d"})), "date", json!(["2025-02-01"]));
    check(column("202521").with(json!({"date_format": "%Y%m%d"})), "integer", json!([202_521]));
}

#[test]
fn a_stated_type_reads_every_value_that_it_holds_exactly() {
    let stated = |values, data_type| column(values).with(json!({"type": {"v": data_type}}));
    check(stated("007|+1|12.0|NA", "integer"), "integer", json!([7, 1, 12, null]));
    check(stated("1|2.50|NA", "text"), "text", json!(["1", "2.50", "NA"]));
    check(stated("1,5|2", "decimal(5,2)"), "decimal(5,2)", json!([1.5, 2.0]));
    check(stated("13/02/2025", "timestamp"), "timestamp", json!(["2025-02-13T00:00:00"]));
    assert!(stated("1|2.6", "integer").error().starts_with("in.csv, line 3: '2.6' in column 'v'"));
    assert!(stated("01/02/2025", "date").error().contains("--date-format"));
}

#[test]
fn files_are_typed_together() {
    let files = csv("id,n\n1,1.5\n").and("b.csv", "n;id;late\n2,5;007;x\n").and("c.csv", "");
    let table = files.read();
    assert_eq!(table.rows(), json!([["1", 1.5, null], ["007", 2.5, "x"]]));
    assert_eq!(table.warnings(), "c.csv is empty");
}

#[test]
fn files_of_different_formats_are_typed_together() {
    let rows = |files: Files| files.read().rows();
    assert_eq!(rows(csv("v\n1.10\n").and("b.tsv", "v\n007\n")), json!([["1.10"], ["007"]]));
    let mixed = file("a.jsonl", r#"{"v":"x"}"#).and("b.json", r#"[{"v":1}]"#);
    assert_eq!(rows(mixed), json!([["x"], ["1"]]));
    let stored = write(&csv("v\n1\n").read().batch, "a.parquet").unwrap();
    let after_stored = |text| file("a.parquet", &stored).and("b.csv", text);
    assert_eq!(rows(after_stored("v\n\"\"\n")), json!([[1], [null]]));
    assert!(after_stored("v\nx\n").error().contains("integer in a.parquet but text in b.csv"));
}

#[test]
fn text_used_as_something_else_is_explained() {
    let number = |values| column(values).why_text("v", Wanted::Number);
    assert_snapshot!(number("1|2|unknown|x"), @"
    in.csv, line 4: column 'v' is text where a number is needed: 'unknown' is not a number
    help: read it as null with --null 'unknown', or set its rows aside with --type 'v=float' --rejects FILE
    ");
    assert_snapshot!(number("1|007"), @"
    in.csv, line 3: column 'v' is text where a number is needed: '007' looks like a code
    help: read it as a number with --type 'v=integer'
    ");
    assert_snapshot!(number("1|1.234,5"), @r#"
    in.csv, line 3: column 'v' is text where a number is needed: '1.234,5' has marks that were not asked for
    help: read it with --thousands "." --decimal ,
    "#);
    assert_snapshot!(number("0.5|9007199254740993"), @"
    in.csv, line 3: column 'v' is text where a number is needed: '9007199254740993' would be rounded among the column's fractions
    help: read it as a number with --type 'v=decimal(38,9)'
    ");
    assert_snapshot!(csv("a\tb\n1,250\t2\n").why_text("a", Wanted::Number), @"
    in.csv, line 2: column 'a' is text where a number is needed: '1,250' could be thousands or a fraction
    help: say which, with --thousands ',' or --decimal ','
    ");
    assert_snapshot!(column("01/02/2025").why_text("v", Wanted::Date), @"
    in.csv, line 2: column 'v' is text where a date is needed: '01/02/2025' could have the day or the month first
    help: say which, with --date-format '%d/%m/%Y' or --date-format '%m/%d/%Y'
    ");
}
