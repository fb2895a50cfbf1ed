//! The table that a terminal shows.

use insta::assert_snapshot;

use crate::shell::Shell;

fn shown(width: usize, csv: &str, flags: &str) -> String {
    let shell = Shell::empty();
    shell.write("in.csv", csv);
    shell.run(&format!("PIVOTRY_TERMINAL_WIDTH={width} pivotry convert in.csv {flags} 2>&1")).out
}

#[test]
fn text_stays_text_and_lines_up() {
    let csv = "na\u{1b}[2Jme,n\n\"two\nlines\",1\n東京,20\n\"\",\n\u{202e}txt,300\n";
    assert_snapshot!(shown(80, csv, ""), @r#"
    na\u{1b}[2Jme    n
    ─────────────  ───
    two\nlines       1
    東京            20
    ""
    \u{202e}txt    300
    "#);
    assert!(!shown(80, csv, "--sort nope").contains('\u{1b}'));
}

#[test]
fn what_is_cut_is_said() {
    let rows: String =
        (0..1_200).map(|row| format!("{},{row},x,y\n", "long ".repeat(20))).collect();
    let csv = format!("text,n,third,fourth\n{rows}");
    let cut = shown(40, &csv, "");
    assert_snapshot!(Vec::from_iter(cut.lines().skip(51)).join("\n"), @r"
    long long long long long long l…  49
    … showing 50 of 1,200 rows and 2 of 4 columns; use -o FILE or --to table for all
    ");
    let whole = shown(40, &csv, "--to table");
    assert_eq!((whole.lines().count(), whole.contains('…')), (1_202, false));
}

#[test]
fn a_named_text_format_is_printed_but_a_binary_one_refused() {
    assert_eq!(shown(80, "a\n1\n", "--to csv"), "a\n1\n");
    assert!(shown(80, "a\n1\n", "--to parquet").starts_with("error: a terminal cannot show"));
}
