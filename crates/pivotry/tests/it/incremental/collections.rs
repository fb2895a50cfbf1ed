//! Outputs that native jobs share, and add to.

use std::fs;

use pivotry::{Job, Run, Update};

use super::Site;

const SUMS: &str = "steps: [aggregate: {by: k, agg: sum(v) as v}]";

/// Runs a job that is not incremental into the site's output.
fn replace(site: &Site, job: &str) -> pivotry::Result<String> {
    let job = Job { input: vec![site.path("in")], ..Job::parse(job, None, &Default::default())? };
    Run::new(job).output(site.path("out.csv")).write()?;
    Ok(site.read("out.csv"))
}

#[test]
fn a_job_that_merges_keeps_the_rows_of_another() {
    let site = Site::new(&format!("collection: {{id: sums}}\n{SUMS}"));
    site.write("a.csv", "k,v\na,1\n");
    site.try_run().unwrap();
    let other = "collection: {id: rows, stamps: 1 as v}\nsteps: [aggregate: {agg: count(*)}]";
    assert_eq!(replace(&site, other).unwrap(), "k,v,job,count\na,1,sums,\n,1,rows,1\n");
    assert_eq!(site.try_run().unwrap().update, Some(Update::Unchanged));
    site.append("a.csv", "a,2\n");
    assert_eq!(site.try_run().unwrap().rows_read, 1);
    assert_eq!(site.read("out.csv"), "k,v,job,count\n,1,rows,1\na,3,sums,\n");
}

#[test]
fn a_job_may_change_the_type_of_a_column_that_only_it_fills() {
    let site = Site::new("");
    site.write("a.csv", "k,v\na,1\n");
    let job = |id, column| format!("collection: {{id: {id}}}\nsteps: [select: {column}]");
    replace(&site, &job("one", "v as x")).unwrap();
    replace(&site, &job("two", "v as y")).unwrap();
    assert_eq!(replace(&site, &job("one", "v > 0 as x")).unwrap(), "x,job,y\n,two,1\ntrue,one,\n");
    let error = replace(&site, &job("two", "v as x")).unwrap_err();
    assert!(error.message().starts_with("column 'x' is integer in this run's result"), "{error}");
}

#[test]
fn a_rollup_joins_each_new_result_to_the_earlier_one() {
    let rollup = "rollup: [aggregate: {by: k, agg: ['max(v) as v']}]";
    let site = Site::new(&format!("collection: {{id: best, append: true, {rollup}}}\n{SUMS}"));
    for (rows, best) in [("k,v\na,1\na,2", 3), ("\na,2\n", 3), ("a,2\na,2\n", 4)] {
        site.append("a.csv", rows);
        site.try_run().unwrap();
        assert_eq!(site.read("out.csv"), format!("k,v,job\na,{best},best\n"));
    }
    fs::remove_file(&site.parts("rows")[0]).unwrap();
    site.fails("cannot add to the earlier result");
    fs::remove_dir_all(site.path(".out.csv.pivotry")).unwrap();
    let lost = Update::Rebuilt("the output had no state".to_owned());
    assert_eq!(site.try_run().unwrap().update, Some(lost));
}

#[test]
fn the_counted_column_tells_earlier_rows_from_new_ones() {
    let steps = "steps: [aggregate: {by: old, agg: sum(v) as v}]";
    let site =
        Site::new(&format!("collection: {{id: a, append: true, counted_column: old}}\n{steps}"));
    for rows in ["v\n1\n", "20\n", "300\n"] {
        site.append("a.csv", rows);
        site.try_run().unwrap();
    }
    assert_eq!(
        site.read("out.csv"),
        "old,v,job\nfalse,1,a\ntrue,1,a\nfalse,20,a\ntrue,21,a\nfalse,300,a\n"
    );
}

#[test]
fn keys_that_need_others_are_refused() {
    let site = Site::new("");
    for (keys, words) in
        [("append: true", "incremental: true"), ("rollup: [limit: 1]", "append: true")]
    {
        let error = replace(&site, &format!("collection: {{id: a, {keys}}}\n{SUMS}")).unwrap_err();
        assert!(error.to_string().contains(words), "{error}");
    }
}
