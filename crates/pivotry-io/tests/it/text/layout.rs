//! Files as people save them: separators, encodings, titles, blank rows, units and totals.

use std::io::Write;

use insta::assert_snapshot;
use pivotry_base::{Cause, Wanted};
use serde_json::json;

use super::{Files, csv, file};

const CLEAN: &str = "shop,item,qty\nÅre,ski,2\nKöln,\"wax, red\",5\n";

#[track_caller]
fn assert_like_clean(files: Files) {
    assert_eq!(files.read().batch, csv(CLEAN).read().batch);
}

fn gzip(text: &str) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(text.as_bytes()).unwrap();
    encoder.finish().unwrap()
}

#[test]
fn the_way_a_file_was_saved_does_not_matter() {
    for text in [
        &CLEAN.replace('\n', "\r\n"),
        &CLEAN.replace('\n', "\r"),
        &CLEAN.replacen('\n', "\r\n", 2),
        &CLEAN.replace('\n', ",\n"),
        &CLEAN.replace('\n', ",,,\n"),
        &CLEAN.replacen('\n', ",\n", 1),
        &format!("\u{feff}{CLEAN}"),
        &format!("\n{CLEAN},,\n\n  \n"),
        CLEAN.trim_end(),
        "shop,item,qty\nÅre,ski,2,\nKöln,\"wax, red\",5,\n",
        "shop;item;qty\nÅre;ski;2\nKöln;wax, red;5\n",
        "shop\titem\tqty\nÅre\tski\t2\nKöln\twax, red\t5\n",
        "shop|item|qty\nÅre|ski|2\nKöln|wax, red|5\n",
        "sep=:\nshop:item:qty\nÅre:ski:2\nKöln:wax, red:5\n",
        "shop, item, qty\nÅre, ski, 2\nKöln, \"wax, red\", 5\n",
        "shop ,item ,qty \nÅre,ski,2\nKöln,\"wax, red\" ,5\n",
        "\"shop\",\"item\",\"qty\"\n\"Åre\",\"ski\",\"2\"\n\"Köln\",\"wax, red\",\"5\"\n",
    ] {
        let table = csv(text).read();
        assert_eq!(table.batch, csv(CLEAN).read().batch, "{text:?}");
        assert!(table.noted.left_out.is_empty() && table.noted.warnings.is_empty(), "{text:?}");
    }
}

#[test]
fn compression_and_encodings_are_undone() {
    let (head, tail) = CLEAN.split_at(14);
    assert_like_clean(file("in.csv.gz", [gzip(head), gzip(tail)].concat()));
    assert_like_clean(csv(zstd::encode_all(CLEAN.as_bytes(), 1).unwrap()));
    let utf16 = format!("\u{feff}{CLEAN}");
    assert_like_clean(csv(Vec::from_iter(utf16.encode_utf16().flat_map(u16::to_le_bytes))));
    let latin = encoding_rs::WINDOWS_1252.encode(CLEAN).0;
    assert_like_clean(csv(&latin).with(json!({"encoding": "latin-1"})));
    assert_snapshot!(csv(&latin).error(), @"
    in.csv, line 2: the byte 0xC5 is not UTF-8 text
    help: name the file's encoding, for example --encoding windows-1252 or --encoding utf-16le
    ");
    assert!(csv(b"a\0,\0b\0\n\0").error().contains("--encoding"));
    assert!(csv(&gzip(CLEAN)[..40]).error().contains("in.csv is truncated or damaged"));
}

#[test]
fn transcoded_text_keeps_its_last_character_whatever_its_length() {
    for length in 0..140 {
        let text = format!("\u{feff}name\n{}€", "x".repeat(length));
        let bytes: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
        assert_eq!(csv(&bytes).read().batch, csv(&text).read().batch);
        assert!(
            csv([&bytes[..], b"z"].concat()).error().contains("not text in the file's encoding")
        );
    }
}

#[test]
fn title_lines_are_skipped_and_counted() {
    for (title, lines) in [
        ("Sales\n", 1),
        ("Sales, by shop\n\n", 1),
        ("Sales report,,\n,,\n", 1),
        ("Exported,2025-01-02,\nBy,me,\n,,\n", 2),
        ("# one\n# two; three\n", 2),
        ("\"Two\nlines\"\nUnit,pieces\n", 2),
    ] {
        let table = csv(format!("{title}{CLEAN}")).read();
        assert_eq!(table.batch, csv(CLEAN).read().batch, "{title:?}");
        assert_eq!(table.left_out(Cause::TitleLines), lines, "{title:?}");
    }
    assert_like_clean(csv(format!("a,b,c\nd,e,f\n{CLEAN}")).with(json!({"skip": 2})));
}

#[test]
fn a_header_is_never_taken_for_a_title() {
    for text in [
        "a,b\n1,2,3\n4,5,6\n",
        "name\nLee\nWard, Jo\n",
        "price\n1,5\n2,5\n",
        "a,b\nx,y,z\np,q,r\n",
        "full name\nWard, Jo\nLi, Xi\nDoe, Al\n",
    ] {
        assert!(csv(text).error().contains("too many fields"), "{text:?}");
    }
    assert_eq!(csv("tags\na;b\nc;d\n").read().rows(), json!([["a;b"], ["c;d"]]));
    assert_eq!(csv("genres\nA|B|C\nD|E|F\nG|H|I\n").read().names(), ["genres"]);
    assert_eq!(csv("film genres\nA|B\nC|D\nE|F\n").read().names(), ["film genres"]);
    assert_eq!(csv("name,,\nann,x,y\nbob,p,q\n").read().names(), ["name", "column_2", "column_3"]);
    assert_eq!(csv("name,\nann,2024\nbob,1999\n").read().names(), ["name", "column_2"]);
    assert_eq!(csv("name,\n,5\nb,3\n").read().names(), ["name", "column_2"]);
    assert_eq!(csv("id,,\n1,2,3\n4,5,6\n").read().names(), ["id", "column_2", "column_3"]);
    assert_eq!(csv("k,v\na,1\n\nb,some\nc,2\nd,3\n").read().names(), ["k", "v"]);
    assert_eq!(csv("a,b,\nx,y,z\n1,2,3\n").read().names(), ["a", "b", "column_3"]);
}

#[test]
fn titles_are_found_above_cross_tables_and_when_they_are_wide() {
    for (title, table) in [
        ("Sales by year,,\n,,\n", ",2023,2024\na,1,2\nb,3,4\n"),
        ("Sales report,,,\n", "k,1,2,3\na,1,2,3\nb,2,3,4\n"),
        ("Sales,\n", "k,2024\na,1\nb,2\n"),
        ("Title\n\n", ",2023,2024\na,1,2\nb,2,3\n"),
        ("Report,Sales\nDate,2025-01-02\n\n", "k,v\na,1\nb,2\n"),
        ("Sales, by region\n\n", "k,v\na,1\nb,2\n"),
        ("Sales, by region\n\n", "k,2024\na,1\nb,2\n"),
    ] {
        assert_eq!(csv(format!("{title}{table}")).read().batch, csv(table).read().batch, "{title}");
    }
}

#[test]
fn a_header_in_doubt_is_an_error() {
    let text = "Staff list,\nname,town\nann,York\n";
    assert_snapshot!(csv(text).error(), @"
    in.csv, line 2: this row could be the header below a title, or a row of data
    help: say which, with --skip 1 if it is the header, or else --skip 0
    ");
    assert_eq!(csv(text).with(json!({"skip": 1})).read().names(), ["name", "town"]);
    assert_eq!(csv(text).with(json!({"skip": 0})).read().names(), ["Staff list", "column_2"]);
    assert!(csv("Sales,,\nk,2023,2024\na,2000,1990\n").error().contains("--skip 1"));
    assert!(csv("Report,Sales\nBy,me\n\nk,v\na,1\nb,2\n").error().contains("--skip 3"));
}

#[test]
fn columns_get_distinct_names() {
    assert_eq!(csv("id,id,,id_2\n1,2,3,4\n").read().names(), ["id", "id_3", "column_3", "id_2"]);
    let table = csv("1,5;x\n2,5;y\n").with(json!({"no_header": true})).read();
    assert_eq!(table.names(), ["column_1", "column_2"]);
    assert_eq!(table.rows(), json!([[1.5, "x"], [2.5, "y"]]));
}

#[test]
fn a_quote_opens_only_at_the_start_of_a_field() {
    let table = file("in.tsv", "a\tb\n5\" disc\t\"Hi\" she said\n\"x\"\"y\"\ta,b\n").read();
    assert_eq!(table.rows(), json!([["5\" disc", "\"Hi\" she said"], ["x\"y", "a,b"]]));
}

#[test]
fn blank_rows_between_data_are_counted_or_kept() {
    let text = "a,b\n1,2\n,\n\n3,\n,\n";
    let table = csv(text).read();
    assert_eq!((table.rows(), table.left_out(Cause::BlankRows)), (json!([[1, 2], [3, null]]), 2));
    let kept = csv(text).with(json!({"keep_blank_rows": true})).read();
    assert_eq!(kept.rows(), json!([[1, 2], [null, null], [null, null], [3, null], [null, null]]));
}

#[test]
fn a_row_of_units_is_named() {
    let text = CLEAN.replacen('\n', "\n,,pieces\n", 1);
    assert_snapshot!(csv(&text).read().warnings(), @"in.csv, line 2: 'pieces' stands above numbers or dates and makes them text; if the row holds units or more of the header, leave it out with --skip-units");
    assert_snapshot!(csv(&text).why_text("qty", Wanted::Number), @"
    in.csv, line 2: column 'qty' is text where a number is needed: 'pieces' is not a number
    help: if the row holds units, leave it out with --skip-units
    ");
    assert_like_clean(csv(&text).with(json!({"skip_units": true})));
}

#[test]
fn a_row_of_totals_is_named_and_never_summed() {
    let text = format!("{CLEAN}Total,,7\n");
    let (copied, summed) = (csv(&text).read(), csv(&text).read_to_sum());
    assert_eq!(copied.batch.num_rows(), 3);
    assert_snapshot!(copied.warnings(), @"in.csv, line 4: the row 'Total' looks like a row of totals, but is read like any other; --skip-footer 1 leaves it out");
    assert_eq!((&summed.batch, summed.left_out(Cause::TotalRows)), (&csv(CLEAN).read().batch, 1));
    assert_snapshot!(summed.warnings(), @"in.csv, line 4: the row 'Total' holds the sums of the rows above, so it is left out; --skip-footer 0 keeps it");

    assert_like_clean(csv(&text).with(json!({"skip_footer": 1})));
    assert_eq!(csv(&text).with(json!({"skip_footer": 0})).read_to_sum().batch.num_rows(), 3);
    let company = csv("firm,wells\nBP,4\nShell,2\nTotal,3\n").read_to_sum();
    assert_eq!(company.batch.num_rows(), 3);
}

#[test]
fn a_row_of_totals_is_found_above_notes_and_by_any_label() {
    let text = "k,v\na,1\nb,2\nTotal,3\n";
    let noted = || csv(format!("{text}Source: ONS,\n"));
    assert_eq!(noted().read_to_sum().rows(), json!([["a", 1], ["b", 2], ["Source: ONS", null]]));
    assert!(noted().read().warnings().contains("--skip-footer 2"));
    for options in [json!({"skip_footer": 1}), json!({"rejects": "bad.csv"})] {
        let table = csv(format!("{text}Source: ONS\n")).with(options).read_to_sum();
        assert_eq!(table.rows(), json!([["a", 1], ["b", 2]]));
    }
    for text in
        ["r,k,v\nn,a,1\nn,b,2\nAll,Total,3\n", "k,y,v,mean\na,9,1,4\nb,9,2,6\nTotal,9,3,5\n"]
    {
        assert_eq!(csv(text).read_to_sum().left_out(Cause::TotalRows), 1, "{text}");
    }
}

#[test]
fn a_row_that_only_resembles_totals_is_kept_and_named() {
    for text in [
        "name,year,v\nShell,2024,10\nTotal SA,2024,999\n",
        "name,qty,v\nApples,1,10\nPears,2,20\nTotal cereal,3,999\n",
        "id,name,v\n1,BP,10\n2,Shell,20\n3,Total,999\n",
    ] {
        let table = csv(text).read_to_sum();
        assert_eq!(table.batch.num_rows(), text.lines().count() - 1, "{text}");
        assert!(table.warnings().contains("is read like any other"), "{text}");
    }
}

#[test]
fn skipped_footers_and_units_are_whole_rows_and_are_counted() {
    for footer in ["\"Note: one\ntwo\",\n", "\"a\r\n\r\n\"\"b\"\"\r\n\"", "5\" disc\n"] {
        let files = csv(format!("k,v\n,kg\na,1\n3\" b,2\n{footer}"));
        let table = files.with(json!({"skip_footer": 1, "skip_units": true})).read();
        assert_eq!(table.rows(), json!([["a", 1], ["3\" b", 2]]), "{footer}");
        assert_eq!(
            [Cause::UnitsRows, Cause::FooterRows].map(|cause| table.left_out(cause)),
            [1, 1]
        );
    }
}
