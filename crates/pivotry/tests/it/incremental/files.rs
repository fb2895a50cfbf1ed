//! Files that arrive, change and go.

use std::fs::{self, File};
use std::io::Write;

use pivotry::{Job, Run, Standing, Update};

use super::{LISTS, Site, has_note};

#[test]
fn new_rows_take_their_place_wherever_it_is() {
    let site = Site::new(LISTS);
    site.write("m.csv", "k,v\nb,1\na,2\n");
    site.merges(2);
    site.write("z.csv", "k,v\na,3\n");
    site.merges(1);
    site.write("a.csv", "k,v\nc,4\na,5\n");
    site.append("m.csv", "a,6\n");
    site.merges(3);
    assert_eq!(site.read("out.csv"), "k,sum_v,all\nc,4,4\na,16,5+2+6+3\nb,1,1\n");
    assert_eq!(site.run().update, Some(Update::Unchanged));
}

#[test]
fn a_changed_or_deleted_file_rebuilds_and_a_touched_one_does_not() {
    let site = Site::new(LISTS);
    site.write("a.csv", "k,v\na,1\n");
    site.write("b.parquet", site.encoded("b.parquet", "k,v\nb,2\n"));
    site.merges(2);
    site.write("a.csv", "k,v\na,1\n");
    site.write("b.parquet", site.encoded("b.parquet", "k,v\nb,2\n"));
    site.merges(0);
    site.write("a.csv", "k,v\na,7\nc,1\n");
    site.rebuilds("a.csv has changed");
    site.write("a.csv", "k,v\na,7\n");
    site.rebuilds("a.csv has changed");
    site.delete("b.parquet");
    site.rebuilds("b.parquet is gone");
}

#[test]
fn a_change_in_any_block_of_a_long_file_is_noticed() {
    let site = Site::new(LISTS);
    let line = format!("a,1,{}\n", "x".repeat(1019));
    // The counted part ends at the end of a block of 256 KiB, and then within the next.
    let mut text = format!("k,v,{}\n{}", "y".repeat(1019), line.repeat(255));
    site.write("a.csv", &text);
    site.merges(255);
    text += &line;
    site.write("a.csv", &text);
    site.merges(1);
    for place in [1030, 256 * 1024 + 6] {
        text.replace_range(place..=place, "z");
        text += &line;
        site.write("a.csv", &text);
        site.rebuilds("a.csv has changed");
    }
}

#[test]
fn a_file_with_its_size_and_time_is_not_read_again() {
    let site = Site::new(LISTS);
    site.write("a.csv", "k,v\na,1\n");
    site.merges(1);
    let mut file = File::options().write(true).open(site.path("in/a.csv")).unwrap();
    let modified = file.metadata().unwrap().modified().unwrap();
    file.write_all(b"\"\0\0\0").and_then(|()| file.set_modified(modified)).unwrap();
    site.write("b.csv", "k,v\na,2\n");
    site.merges(1);
}

#[test]
fn a_file_that_is_replaced_at_once_by_one_of_its_size_is_noticed() {
    let site = Site::new(LISTS);
    site.write("a.csv", "");
    for value in 0..10 {
        fs::write(site.path("in/a.csv"), format!("k,v\na,{value}\n")).unwrap();
        site.try_run().unwrap();
        assert_eq!(site.read("out.csv"), format!("k,sum_v,all\na,{value},{value}\n"));
    }
}

#[test]
fn a_file_waits_wherever_it_is_cut() {
    let site = Site::new(LISTS);
    let rows = "k,v\nb,2\nc,3\n";
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    gzip.write_all(rows.as_bytes()).unwrap();
    let mut files = vec![
        ("b.csv.gz", gzip.finish().unwrap()),
        ("b.csv.zst", zstd::encode_all(rows.as_bytes(), 1).unwrap()),
        ("b.json", br#"[{"k":"b","x":[1],"v":2,"y":"]"},{"k":"c","v":3}]"#.into()),
    ];
    files.extend(["b.parquet", "b.arrow", "b.xlsx"].map(|name| (name, site.encoded(name, rows))));
    site.write("a.csv", "k,v\na,1\n");
    site.merges(1);
    for (name, bytes) in files {
        let before = site.read("out.csv");
        for cut in
            (0..bytes.len()).filter(|cut| *cut < 50 || cut % 97 == 0).chain([bytes.len() - 1])
        {
            site.write(name, &bytes[..cut]);
            let report = site.try_run().unwrap_or_else(|error| panic!("{name}, {cut}: {error}"));
            assert!(cut < 4 || has_note(&report, "waits for a later run"), "{name}, {cut}");
            assert_eq!(
                (report.update, site.read("out.csv")),
                (Some(Update::Merged), before.clone())
            );
        }
        site.write(name, &bytes);
        site.merges(2);
    }
}

#[test]
fn a_compressed_log_goes_on_in_further_frames() {
    let site = Site::new(LISTS);
    let frame = |text: &str| zstd::encode_all(text.as_bytes(), 1).unwrap();
    site.write("a.csv.zst", frame("k,v\na,1\n"));
    site.merges(1);
    let second = frame("b,2\na,3\n");
    site.append("a.csv.zst", &second[..10]);
    assert!(has_note(&site.try_run().unwrap(), "a.csv.zst is still being written"));
    assert_eq!(site.read("out.csv"), "k,sum_v,all\na,1,1\n");
    site.append("a.csv.zst", &second[10..]);
    site.merges(2);
}

#[test]
fn a_bad_file_fails_the_run_and_counts_once_it_is_mended() {
    let site = Site::new(LISTS);
    site.write("a.csv", "k,v\na,1\n");
    site.merges(1);
    site.append("a.csv", "a,2\n");
    site.write("b.parquet", "this is no Parquet file");
    site.fails("b.parquet");
    site.write("b.parquet", site.encoded("b.parquet", "k,v\nb,2\n"));
    site.merges(2);
}

#[test]
fn folder_names_are_typed_with_those_of_counted_files() {
    let site = Site::new("steps: [filter: v > 0, pivot: {by: k, on: year, agg: sum(v)}]");
    site.write("year=2025/a.csv", "k,v\na,1\n");
    site.merges(1);
    site.write("year=999/a.parquet", site.encoded("a.parquet", "k,v\na,2\n"));
    site.merges(1);
    assert_eq!(site.read("out.csv"), "k,999,2025\na,2,1\n");
    site.write("year=next/a.csv", "k,v\na,3\n");
    site.rebuilds("column 'year' has changed its type");
}

#[test]
fn inputs_in_another_order_rebuild() {
    let site = Site::new(LISTS);
    site.write("a.csv", "k,v\na,1\n");
    site.write("b.csv", "k,v\na,2\n");
    let run = |names: &[&str]| {
        let input = names.iter().map(|name| site.path("in").join(name)).collect();
        let run = Run::new(Job { input, incremental: true, ..site.job() });
        let report = run.output(site.path("out.csv")).write().unwrap();
        (matches!(report.update, Some(Update::Rebuilt(_))), site.read("out.csv"))
    };
    assert_eq!(run(&["b.csv"]), (false, "k,sum_v,all\na,2,2\n".into()));
    assert_eq!(run(&["a.csv", "b.csv", "a.csv"]), (false, "k,sum_v,all\na,4,1+2+1\n".into()));
    assert_eq!(run(&["b.csv", "a.csv", "a.csv"]), (true, "k,sum_v,all\na,4,2+1+1\n".into()));
}

#[test]
fn the_status_says_how_each_file_stands() {
    let site = Site::new(LISTS);
    for name in ["a", "b", "c", "d"] {
        site.write(&format!("{name}.csv"), "k,v\na,1\n");
    }
    site.merges(4);
    site.append("b.csv", "a,2\n");
    site.write("e.csv", "k,v\n");
    assert_eq!(site.incremental().status().unwrap().next, Update::Merged);
    site.write("c.csv", "k,v\na,2\n");
    site.delete("d.csv");
    let status = site.incremental().status().unwrap();
    let files: Vec<_> = status.files.iter().map(|file| (file.standing, file.rows)).collect();
    use Standing::*;
    assert_eq!(files, [(Counted, 1), (Grown, 1), (Changed, 1), (Deleted, 1), (New, 0)]);
    assert!(matches!(status.next, Update::Rebuilt(_)) && status.rows_counted == 4);
}
