//! Text that grows, and the types that it has as a whole.

use fastrand::Rng;
use pivotry::{Cause, ReadOptions, Update};

use super::{LISTS, Site, has_note};
use crate::generate::pick;

/// Its result shows every value as it was read.
const VALUES: &str = "steps: [aggregate: {by: k, agg: [list(v), count(*)]}]";

#[test]
fn a_last_line_without_its_break_counts_but_is_read_again() {
    let site = Site::new(LISTS);
    site.write("a.csv", "k,v\na,1\na,2");
    site.merges(2);
    assert_eq!(site.run().update, Some(Update::Unchanged));
    site.append("a.csv", "5\r");
    site.merges(1);
    site.append("a.csv", "\nb,3\n");
    site.merges(1);
    assert_eq!(site.read("out.csv"), "k,sum_v,all\na,26,1+25\nb,3,3\n");
}

#[test]
fn a_last_record_that_does_not_parse_or_fails_the_job_waits() {
    for (name, whole, cut, rest) in [
        ("a.csv", "k,v\na,1\n", "b", ",2\n"),
        ("a.csv", "k,v\na,1\n", "b,-", "2\n"),
        ("a.csv", "k,v\na,1\n", "\"two\nlines,5\n", "\",2\n"),
        ("a.jsonl", "{\"k\":\"a\",\"v\":1}\n", "{\"k\":\"b\",\n", "\"v\":2}\n"),
    ] {
        let site = Site::new(LISTS);
        site.write(name, [whole, cut].concat());
        assert!(has_note(&site.try_run().unwrap(), "waits for a later run"), "{cut}");
        assert_eq!(site.read("out.csv"), "k,sum_v,all\na,1,1\n");
        site.append(name, rest);
        site.merges(1);
    }
}

#[test]
fn a_bad_line_that_is_whole_is_an_error_with_its_number() {
    for (name, whole, bad) in [
        ("a.csv", "k,v\na,1\n", "b\n"),
        ("a.csv", "k,v\na,1\n", "b,two\n"),
        ("a.jsonl", "{\"k\":\"a\",\"v\":1}\n{}\n", "{bad}\n"),
        ("a.jsonl", "{\"k\":\"a\",\"v\":1}\n{}\n", "{\"v\":1\n{\"k\":\"b\",\"v\":12345}\n"),
    ] {
        let site = Site::new(LISTS);
        site.write(name, whole);
        site.run();
        site.append(name, bad);
        site.fails("line 3");
    }
}

#[test]
fn new_values_are_read_in_the_types_of_the_whole_input() {
    for (first, second) in
        [("007", "8"), ("2.5", "3"), ("13/01/2025", "01/02/2025"), ("1", "NA"), ("x", "NA")]
    {
        let site = Site::new(VALUES);
        site.write("a.csv", format!("k,v\na,{first}\n"));
        site.merges(1);
        site.write("b.csv", format!("k,v\na,{second}\n"));
        site.merges(1);
        site.append("a.csv", format!("a,{second}\n"));
        site.merges(1);
    }
}

#[test]
fn a_type_that_changes_rebuilds() {
    for (first, second) in
        [("1", "2.5"), ("2.50", "x"), ("01/02/2025", "13/01/2025"), ("NA", "1"), ("", "1")]
    {
        let site = Site::new(VALUES);
        site.write("a.csv", format!("k,v\na,{first}\n"));
        site.merges(1);
        site.write("b.csv", format!("k,v\na,{second}\n"));
        site.rebuilds("column 'v' has changed its type");
    }
}

#[test]
fn only_the_columns_that_a_job_reads_matter() {
    let mut site = Site::new(LISTS);
    site.write("a.jsonl", "{\"k\":\"a\",\"v\":1,\"other\":1}\n");
    site.merges(1);
    site.append("a.jsonl", "{\"k\":\"a\",\"v\":2,\"other\":[],\"late\":true}\n");
    site.merges(1);
    site.job = "steps: [drop: other, pivot: {on: k, agg: sum(v)}]".into();
    site.rebuilds("the job has changed");
    site.append("a.jsonl", "{\"k\":\"b\",\"v\":3,\"later\":1}\n");
    site.rebuilds("column 'later' has appeared");
    site.job = "steps: [unpivot: {keep: k, cast: text}, aggregate: {agg: count(*)}]".into();
    site.rebuilds("the job has changed");
    site.append("a.jsonl", "{\"latest\":1}\n");
    site.rebuilds("columns have changed");
}

#[test]
fn rows_that_bear_on_earlier_ones_rebuild() {
    for (first, more) in [
        ("k,v\na,1\nb,2\nc,4\n", "Total,7\n"),
        ("k,v\na,1\nb,2\nc,4\nTotal,7\n", "d,1\n"),
        ("k;v;w\na;1,234;1\n", "b;2;0.5\n"),
        ("k, v\na, x\n", "b,y\n"),
    ] {
        let site = Site::new(VALUES);
        site.write("a.csv", first);
        site.run();
        site.append("a.csv", more);
        site.rebuilds("bears on its earlier rows");
    }
}

#[test]
fn the_rejects_file_keeps_the_rows_of_earlier_runs() {
    let site = Site::new(LISTS);
    let rejects = Some(site.path("rejects.csv"));
    let run = || {
        let read = ReadOptions { rejects: rejects.clone(), ..ReadOptions::default() };
        site.incremental().read(read).write().unwrap()
    };
    site.write("a.csv", "k,v\na,1\nshort\na,2\n");
    site.write("b.csv", "k,v\nb,1\nb,2,3\nb,4\n");
    run();
    site.append("a.csv", "again\na,3\n");
    let report = run();
    assert_eq!((report.rows_read, report.left_out[&Cause::Rejected]), (1, 3));
    let rejects = site.read("rejects.csv");
    let lines: Vec<_> = rejects.lines().map(|line| line.split(',').nth(1).unwrap()).collect();
    assert_eq!(lines, ["line", "3", "5", "3"]);
    std::fs::remove_file(site.path("rejects.csv")).unwrap();
    assert_eq!((run().rows_read, site.read("rejects.csv")), (0, rejects));
}

/// A text whose values mostly have one type, in any of the spellings that matter at a cut.
fn text(rng: &mut Rng, is_json: bool) -> String {
    let line_break = pick(rng, &["\n", "\r\n"]);
    let mut text = if is_json { String::new() } else { format!("k,v{line_break}") };
    for _ in 0..rng.usize(1..8) {
        let key = pick(rng, &["a", "b", "é", "two\nlines", "say \"x\",\r\n1"]);
        let value = match rng.usize(..30) {
            0 => "2.5".to_owned(),
            1 => "null".to_owned(),
            _ => rng.i32(-200..200).to_string(),
        };
        text += &match is_json {
            true => format!("{{\"k\": {key:?},{} \"v\": {value}}}", pick(rng, &["", "", "\n"])),
            false => format!("\"{}\",{value}", key.replace('"', "\"\"")),
        };
        text += &line_break.repeat(pick(rng, &[1, 1, 1, 2]));
    }
    text
}

#[test]
fn files_that_grow_by_any_bytes_give_what_a_fresh_run_does() {
    let cases = std::env::var("PROPTEST_CASES").map_or(12, |cases| cases.parse().unwrap());
    for seed in 0..cases {
        let (rng, is_json) = (&mut Rng::with_seed(seed), seed % 3 == 0);
        let site = Site::new(&format!("keep_deleted: {}\n{VALUES}", rng.bool()));
        let names =
            ["a", "b", "c"].map(|name| name.to_owned() + [".csv", ".jsonl"][is_json as usize]);
        let mut files: Vec<_> = names.map(|name| (name, text(rng, is_json).into_bytes())).into();
        while !files.is_empty() {
            let place = rng.usize(..files.len());
            let (name, rest) = &mut files[place];
            site.append(name, rest.drain(..rng.usize(1..25).min(rest.len())).as_slice());
            files.retain(|(_, rest)| !rest.is_empty());
            let outcome = site.try_run();
            if site.fresh().write().is_ok() || files.is_empty() {
                outcome.unwrap_or_else(|error| panic!("seed {seed}: {error}"));
                assert_eq!(site.read("out.csv"), site.read("fresh.csv"), "seed {seed}");
            }
        }
    }
}
