//! The state folder and the output: damage, versions, formats and interruptions.

use std::fs;
use std::path::Path;

use pivotry::{Job, Run, Update};

use super::{LISTS, Site, has_note};

fn counted(job: &str) -> Site {
    let site = Site::new(job);
    site.write("a.csv", "k,v\na,1\n");
    site.merges(1);
    site
}

fn flip_a_bit(path: &Path) {
    let mut bytes = fs::read(path).unwrap();
    let middle = bytes.len() / 2;
    bytes[middle] ^= 1;
    fs::write(path, bytes).unwrap();
}

#[test]
fn a_damaged_state_is_rebuilt() {
    let site = counted(LISTS);
    let damages: [fn(&Path); 2] = [flip_a_bit, |path| fs::write(path, "").unwrap()];
    for (prefix, damage) in ["manifest", "states"].iter().flat_map(|p| damages.map(|d| (p, d))) {
        damage(&site.parts(prefix)[0]);
        site.rebuilds("is damaged");
    }
    fs::remove_file(&site.parts("states")[0]).unwrap();
    site.rebuilds("is damaged");
    fs::remove_dir_all(site.path(".out.csv.pivotry")).unwrap();
    site.rebuilds("had no state");
}

#[test]
fn damage_that_would_lose_deleted_files_is_an_error() {
    let site = counted(&format!("keep_deleted: true\n{LISTS}"));
    site.delete("a.csv");
    flip_a_bit(&site.parts("states")[0]);
    site.rebuilds("is damaged");
    for prefix in ["rows", "states"] {
        flip_a_bit(&site.parts(prefix)[0]);
    }
    site.fails("is damaged where it holds deleted files");
    flip_a_bit(&site.parts("manifest")[0]);
    site.fails("--reset");
}

#[test]
fn a_newer_format_is_refused_by_name() {
    let site = counted(LISTS);
    let header = r#"{"format":3,"written_by":"Pivotry 9.0.0","checksum":"0","more":1}"#;
    fs::write(&site.parts("manifest")[0], format!("{header}\nanything")).unwrap();
    site.fails("written by Pivotry 9.0.0 in format 3");
    assert_eq!(site.parts("states").len(), 1);
    assert_eq!(site.incremental().reset(true).write().unwrap().update, Some(Update::Merged));
    assert_eq!(site.run().update, Some(Update::Unchanged));
}

#[test]
fn an_output_that_was_edited_or_deleted_is_written_from_the_state() {
    let site = counted(LISTS);
    flip_a_bit(&site.path("out.csv"));
    assert!(has_note(&site.run(), "was changed or deleted"));
    fs::remove_file(site.path("out.csv")).unwrap();
    site.merges(0);
}

#[test]
fn the_next_run_finishes_an_interrupted_commit() {
    let site = counted(LISTS);
    let before = site.read("out.csv");
    site.append("a.csv", "a,2\n");
    site.merges(1);
    fs::create_dir(site.path(".out.csv.pivotry/staged")).unwrap();
    fs::rename(site.path("out.csv"), site.path(".out.csv.pivotry/staged/out.csv")).unwrap();
    fs::write(site.path("out.csv"), before).unwrap();
    fs::write(site.path(".out.csv.pivotry/states-left.arrows"), "over").unwrap();
    assert_eq!(site.run().update, Some(Update::Unchanged));
    assert_eq!(site.parts("").len(), 3, "a lock, a manifest and the states");
}

#[test]
fn the_output_may_have_any_format_or_be_a_folder() {
    let site = Site::new(LISTS);
    for (round, rows) in ["k,v\na,1\n", "b,2\n"].into_iter().enumerate() {
        site.append("a.csv", rows);
        for name in ["o.parquet", "o.jsonl", "o.arrow", "o.xlsx", "folder"] {
            let keys = (name == "folder").then_some("k");
            let run = || site.incremental().output(site.path(name)).partition_by(keys).write();
            assert_eq!(run().unwrap().rows_read, 1);
            assert_eq!(run().unwrap().update, Some(Update::Unchanged));
            let (rows, _) = Run::from_files([site.path(name)]).collect().unwrap();
            assert_eq!(rows.num_rows(), round + 1, "{name}");
        }
    }
    let recoded = site.incremental().output(site.path("o.parquet")).compression("zstd").write();
    assert!(recoded.is_ok_and(|report| (report.rows_read, report.rows_written) == (0, 2)));
}

#[test]
fn no_input_takes_in_a_state() {
    let site = counted(LISTS);
    for pattern in ["**/.*/*", ".*", ".out*/*.arrows"] {
        let error = Run::from_files([site.path(pattern)]).collect().unwrap_err();
        assert!(error.message().starts_with("found no files"), "{error}");
    }
}

#[test]
fn a_run_that_writes_no_file_keeps_no_state() {
    let site = Site::new(LISTS);
    site.write("a.csv", "k,v\na,1\n");
    assert_eq!(site.incremental().collect().unwrap().1.update, None);
    let missing = Job { input: vec![site.path("slip")], incremental: true, ..site.job() };
    assert!(Run::new(missing).output(site.path("out.csv")).write().is_err());
    assert!(!site.path(".out.csv.pivotry").exists());
}
