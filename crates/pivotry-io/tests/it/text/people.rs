//! Workbooks in and out, and pages out.

use std::collections::HashMap;
use std::io::Cursor;
use std::sync::Arc;

use arrow::array::{ArrayRef, NullArray, RecordBatch, StringArray};
use arrow::datatypes::Schema;
use calamine::{Data, Reader, Xlsx};
use insta::assert_snapshot;
use pivotry_base::{Cause, Wanted};
use rust_xlsxwriter::Workbook;
use serde_json::json;

use super::{csv, file, text, write};

/// A workbook whose second sheet has a title, and a table that starts in its second column.
fn report() -> Vec<u8> {
    let mut workbook = Workbook::new();
    workbook.add_worksheet().set_name("Cover").unwrap().write(0, 0, "Our year").unwrap();
    let sheet = workbook.add_worksheet().set_name("Sales").unwrap();
    sheet.write(0, 1, "Sales in 2025").unwrap();
    sheet.write_row(2, 1, ["shop", "code", "qty"]).unwrap();
    sheet.write_row(3, 1, ["Two\nlines", "12"]).unwrap().write(3, 3, 2).unwrap();
    sheet.write_row(5, 1, ["York", "34", "some"]).unwrap();
    workbook.add_worksheet().set_name("Notes").unwrap().write_column(0, 0, ["note", "hi"]).unwrap();
    workbook.save_to_buffer().unwrap()
}

#[test]
fn a_sheet_is_read_like_the_text_saved_from_it() {
    let files = file("in.xlsx", report());
    let table = files.read();
    assert_eq!(table.names(), ["shop", "code", "qty"]);
    assert_eq!(table.rows(), json!([["Two\nlines", "12", "2"], ["York", "34", "some"]]));
    assert_eq!([Cause::TitleLines, Cause::BlankRows].map(|cause| table.left_out(cause)), [1, 1]);
    assert_snapshot!(table.warnings(), @"in.xlsx: only sheet 'Sales' is read; --sheet chooses among it and 'Cover', 'Notes'");
    assert!(files.why_text("qty", Wanted::Number).starts_with("in.xlsx, sheet 'Sales', row 6:"));
}

#[test]
fn a_sheet_is_chosen_by_name_or_number() {
    let chosen = |sheet| file("in.xlsx", report()).with(json!({"sheet": sheet}));
    assert_eq!(chosen("notes").read().rows(), json!([["hi"]]));
    assert_eq!(chosen("3").read().rows(), json!([["hi"]]));
    assert_snapshot!(chosen("4").error(), @"
    in.xlsx has no sheet '4'
    help: its sheets are 'Cover', 'Sales', 'Notes'
    ");
    assert!(file("in.xlsx", &report()[..900]).error().contains("in.xlsx is damaged"));
}

#[test]
fn a_workbook_holds_real_numbers_and_dates_and_text_stays_text() {
    let table = csv("text,n,x,ok,day,time\n\
        =1+1,9007199254740992,0.30000000000000004,true,2025-01-02,2025-01-02T03:04:05.678\n\
        007,9007199254740993,NaN,false,1850-01-02,2025-01-02T03:04:05.678901\n")
    .read();
    let bytes = write(&table.batch, "out.xlsx").unwrap();
    let cells = Xlsx::new(Cursor::new(&bytes)).unwrap().worksheet_range_at(0).unwrap().unwrap();
    assert!(matches!(
        cells[1],
        [
            Data::String(_),
            Data::Float(_),
            Data::Float(_),
            Data::Bool(true),
            Data::DateTime(_),
            Data::DateTime(_)
        ]
    ));
    assert_eq!(cells[2].iter().filter(|cell| matches!(cell, Data::String(_))).count(), 5);
    assert_eq!(file("in.xlsx", bytes).read().lines(), table.lines());
}

#[test]
fn what_a_sheet_cannot_hold_is_refused() {
    let refusal = |columns: Vec<(String, ArrayRef)>| {
        write(&RecordBatch::try_from_iter(columns).unwrap(), "out.xlsx").unwrap_err().to_string()
    };
    let wide = (0..16_385).map(|column| (column.to_string(), Arc::new(NullArray::new(1)) as _));
    assert!(refusal(wide.collect()).contains("16384 columns"));
    let long = Arc::new(StringArray::from(vec!["x".repeat(32_768)]));
    assert!(refusal(vec![("a".into(), long)]).contains("32767 characters"));
}

#[test]
fn a_page_shades_values_sets_totals_apart_and_escapes_text() {
    let batch = csv("<shop>,tea,Total\n<b>&,1,1\nYork,9,9\nTotal,10,10\n").read().batch;
    let tag =
        |key: &str, value: &str| HashMap::from([(format!("pivotry.{key}"), value.to_owned())]);
    let fields = batch.schema_ref().fields().iter().zip(["key", "", "total"]);
    let fields =
        fields.map(|(field, role)| field.as_ref().clone().with_metadata(tag("role", role)));
    let schema = Schema::new_with_metadata(fields.collect::<Vec<_>>(), tag("totals", "both"));
    let page = text(
        &RecordBatch::try_new(Arc::new(schema), batch.columns().to_vec()).unwrap(),
        "out.html",
    );
    assert_snapshot!(page[page.find("<title>").unwrap()..], @r#"
    <title>out</title>
    <table>
    <thead><tr><th scope="col">&lt;shop&gt;</th><th scope="col" class="n">tea</th><th scope="col" class="n total">Total</th></tr></thead>
    <tbody>
    <tr><th scope="row">&lt;b&gt;&amp;</th><td class="n s0">1</td><td class="n total">1</td></tr>
    <tr><th scope="row">York</th><td class="n s9">9</td><td class="n total">9</td></tr>
    </tbody>
    <tfoot>
    <tr><th scope="row">Total</th><td class="n">10</td><td class="n total">10</td></tr>
    </tfoot>
    </table>
    </html>
    "#);
}
