//! The query language. A paragraph of `queries.txt` has rows, and then queries in YAML or in Lucene's
//! syntax. Before each stand the ids that it finds, or `!`, a phrase of its error and `=>`.

use std::fs;
use std::path::Path;

use pivotry::arrow::array::AsArray;
use pivotry::arrow::datatypes::Int64Type;
use pivotry::{Job, Result, Run};

use crate::dialects::{NOW, import, parse};

fn job(query: &str) -> Result<Job> {
    let query = match query.starts_with('{') {
        true => query.to_owned(),
        false => format!("{{query_string: {{query: '{query}'}}}}"),
    };
    parse(&format!(
        "{{source: {{index: t, query: {query}}}, pivot: {{group_by: {{id: {{terms: {{field: id}}}}}}}}}}"
    ))
}

fn found(job: Job, input: &Path) -> Result<String> {
    let (rows, _) =
        Run::new(Job { input: vec![input.into()], ..job }).now(NOW).threads(1).collect()?;
    let ids = rows.column(0).as_primitive::<Int64Type>().values().iter().map(i64::to_string);
    Ok(if rows.num_rows() == 0 { "-".to_owned() } else { ids.collect() })
}

fn check(line: &str, [json, parquet]: [&Path; 2]) -> Result<(), String> {
    if let Some((phrase, query)) = line.strip_prefix("! ").and_then(|rest| rest.split_once(" => "))
    {
        let outcome =
            job(query).and_then(|job| found(job, json)).map_err(|error| error.to_string());
        let is_right = outcome.as_ref().is_err_and(|error| error.contains(phrase));
        return is_right.then_some(()).ok_or(format!("{outcome:?}"));
    }
    let (ids, query) = line.split_once(' ').unwrap();
    let both = job(query)
        .and_then(|job| Ok([found(import(&job, Some(parquet))?.0, parquet)?, found(job, json)?]));
    let both = both.map_err(|error| error.to_string())?;
    (both == [ids, ids]).then_some(()).ok_or(format!("{both:?}"))
}

#[test]
fn each_query_finds_its_rows() {
    let (folder, mut wrong) = (tempfile::tempdir().unwrap(), Vec::new());
    let [json, parquet] = ["t.jsonl", "t.parquet"].map(|name| folder.path().join(name));
    for paragraph in include_str!("queries.txt").split("\n\n") {
        let rows = paragraph.lines().filter_map(|line| line.strip_prefix("in "));
        fs::write(&json, Vec::from_iter(rows).join("\n")).unwrap();
        Run::from_files([&json]).output(&parquet).write().unwrap();
        for line in paragraph.lines().filter(|line| !line.starts_with("in ")) {
            wrong
                .extend(check(line, [&json, &parquet]).err().map(|got| format!("{line}\n  {got}")));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn comparisons_skip_row_groups() {
    let folder = tempfile::tempdir().unwrap();
    let [json, parquet] = ["t.jsonl", "t.parquet"].map(|name| folder.path().join(name));
    let row =
        |id| format!("{{\"id\": {id}, \"s\": \"s{id}\", \"t\": \"2024-05-1{id}T10:00:00Z\"}}\n");
    fs::write(&json, (0..6).map(row).collect::<String>()).unwrap();
    Run::from_files([&json]).row_group_size(2).output(&parquet).write().unwrap();
    for query in [
        "id:>=4",
        "s:s5",
        "t:[now-1d/d TO now]",
        "{terms: {id: [0, 1]}}",
        "t:2024-05-10 AND NOT s:x",
    ] {
        let run = Run::new(Job { input: vec![parquet.clone()], ..job(query).unwrap() });
        assert_eq!(run.now(NOW).collect().unwrap().1.rows_skipped, 4, "{query}");
    }
}
