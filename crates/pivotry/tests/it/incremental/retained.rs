//! Rows that the state keeps: those held back, and those of deleted files.

use std::fs;

use pivotry::{Cause, Update};

use super::{LISTS, Site};

fn keeping(steps: &str) -> Site {
    Site::new(&format!("keep_deleted: true\n{steps}"))
}

#[test]
fn held_rows_join_in_their_place_without_being_read_again() {
    let mut site = Site::new(&format!("hold: {{time: at, delay: 1d}}\n{LISTS}"));
    site.write("a.csv", "k,v,at\nb,1,2025-01-05\na,2,2024-12-01\na,3,2025-01-02\na,4,\n");
    site.write("b.csv", "k,v,at\na,5,2024-12-30\n");
    assert_eq!(site.run().left_out[&Cause::Held], 2);
    assert_eq!(site.read("out.csv"), "k,sum_v,all\na,11,2+4+5\n");
    let status = site.incremental().status().unwrap();
    assert_eq!((status.rows_counted, status.rows_held, site.parts("rows").len()), (3, 2, 1));
    for now in ["2025-01-03", "2025-01-03T00:00:01", "2025-02-01"] {
        site.now = now.into();
        site.merges(0);
    }
    assert_eq!(site.read("out.csv"), "k,sum_v,all\nb,1,1\na,14,2+3+4+5\n");
    assert_eq!((site.run().update, site.parts("rows").len()), (Some(Update::Unchanged), 0));
    site.now = "2025-01-01".into();
    site.rebuilds("the clock is behind");
}

#[test]
fn large_pieces_are_kept_as_parquet() {
    let site = keeping("steps: [sort: k, aggregate: {by: k, agg: [count(*), min(v) < 1 as low]}]");
    let mut rng = fastrand::Rng::with_seed(1);
    let rows = (0..50_000).map(|row| format!("k{},{}\n", row % 2, rng.u64(1..1 << 50)));
    let text: String = ["k,v\n".to_owned()].into_iter().chain(rows).collect();
    site.write("a.csv", &text);
    site.write("b.parquet", site.encoded("b.parquet", &text));
    assert_eq!(site.run().rows_read, 100_000);
    assert!(
        site.parts("rows").iter().all(|part| part.extension().is_some_and(|end| end == "parquet"))
    );
    site.delete("a.csv");
    site.delete("b.parquet");
    site.write("c.csv", "k,v\nk0,0.5\n");
    assert_eq!(site.run().rows_read, 1);
    assert_eq!(site.read("out.csv"), "k,count,low\nk0,50001,true\nk1,50000,false\n");
}

#[test]
fn the_rows_of_deleted_files_go_on_counting_in_their_place() {
    for steps in [LISTS, "steps: [spread: {by: k}]", "steps: [aggregate: {agg: count(*)}]"] {
        let site = keeping(steps);
        site.write("b.csv", "k,v\na,1\na,2");
        site.write("d.parquet", site.encoded("d.parquet", "k,v\na,3\n"));
        assert_eq!(site.run().rows_read, 3);
        site.delete("b.csv");
        site.delete("d.parquet");
        assert_eq!(site.run().rows_read, 0);
        for name in ["c.csv", "a.csv", "e.csv"] {
            site.write(name, format!("k,v\na,{}\n", name.as_bytes()[0]));
            assert_eq!(site.run().rows_read, 1);
        }
        assert_eq!(site.run().update, Some(Update::Unchanged));
    }
}

#[test]
fn deleted_files_survive_a_rebuild_as_far_as_their_rows_allow() {
    let mut site = keeping(LISTS);
    site.write("a.csv", "k,v,w\n1,1,1\n");
    site.run();
    site.delete("a.csv");
    site.write("b.csv", "k,v\nx,2.5\n");
    site.rebuilds("has changed its type");
    site.job = keeping("steps: [aggregate: {by: v, agg: list(k)}]").job;
    site.rebuilds("the job has changed");
    site.delete("b.csv");
    site.write("c.csv", "k,v\nx,text\n");
    site.fails("column 'v' is now text, but deleted files left it as float");
    site.write("c.csv", "k,v\nx,1\n");
    site.merges(1);
    site.job = keeping("steps: [aggregate: {agg: sum(w)}]").job;
    site.fails("needs column 'w'");
}

#[test]
fn a_rewritten_file_is_refused_and_a_renamed_one_counts_once() {
    let site = keeping(LISTS);
    site.write("log.csv", "k,v\na,1\n");
    site.merges(1);
    site.append("log.csv", "a,2\n");
    for folder in ["in", "twin"].map(|folder| site.path(folder)) {
        fs::rename(folder.join("log.csv"), folder.join("log-1.csv")).unwrap();
    }
    site.write("log.csv", "k,v\na,3\n");
    site.rebuilds("log.csv was renamed");
    site.write("log.csv", "k,v\na,4\n");
    site.fails("log.csv has changed, and the rows that were counted of it would be lost");
    site.incremental().reset(true).write().unwrap();
    assert_eq!(site.read("out.csv"), "k,sum_v,all\na,7,1+2+4\n");
}

#[test]
fn a_name_that_returns_is_the_same_file_only_with_the_same_rows() {
    let site = keeping(LISTS);
    site.write("a.csv", "k,v\na,1\n");
    site.merges(1);
    for (text, all) in [("k,v\na,1\na,2\n", "a,3,1+2\n"), ("k,v\na,4\n", "a,7,1+2+4\n")] {
        site.delete("a.csv");
        site.try_run().unwrap();
        site.write("a.csv", text);
        assert_eq!(site.try_run().unwrap().rows_read, 1);
        assert_eq!(site.read("out.csv"), format!("k,sum_v,all\n{all}"));
    }
}

#[test]
fn a_log_that_grows_leaves_few_parts() {
    let site = keeping(LISTS);
    site.write("a.csv", "k,v\n");
    for value in 0..6 {
        site.append("a.csv", format!("a,{value}\n"));
        site.merges(1);
    }
    assert_eq!(site.parts("rows").len(), 1);
    site.delete("a.csv");
    site.write("b.csv", "k,v\na,0.5\n");
    site.rebuilds("has changed its type");
}
