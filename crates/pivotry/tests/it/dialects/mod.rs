//! The jobs of other products. Each text file here has rules, as paragraphs of these lines:
//!
//! | Line | Holds |
//! |---|---|
//! | `#` | The rule. |
//! | `job` | A line of the job. A rule with none has the job of the one before. |
//! | `param` | A `--param`, or just the value of `stage`. |
//! | `in` | A row of the input, as JSON. A rule with none has the input of the one before. |
//! | `out` | A row of the result. |
//! | `note` | One of the run's messages. There may be no others. |
//! | `error` | A phrase of the error. |
//! | `at` | The words of the job that the error points to. |
//!
//! A rule must hold for JSON, for Parquet and, if the input survives that, for CSV; and again for the
//! imported job.

mod beyond_json;
mod elasticsearch;
#[cfg(feature = "sql")]
mod fusion;

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use pivotry::{Job, Result, Run};

/// A Wednesday.
const NOW: &str = "2024-05-15T12:30:00Z";

#[derive(Default)]
struct Rule<'a> {
    title: &'a str,
    lines: BTreeMap<&'a str, Vec<&'a str>>,
}

/// The rows as JSON Lines, and the messages.
type Outcome = (Vec<String>, Vec<String>);

fn parse(text: &str) -> Result<Job> {
    Job::parse(text, Some("job.yaml"), &BTreeMap::new())
}

/// Runs a job into Parquet, which must keep all that JSON shows.
fn run(job: Job, input: &Path) -> Result<Outcome> {
    let [stored, shown] = ["out.parquet", "out.jsonl"].map(|name| input.with_file_name(name));
    let job = Job {
        input: vec![input.into()],
        incremental: false,
        keep_deleted: false,
        collection: None,
        ..job
    };
    let report = Run::new(job).now(NOW).output(&stored).write()?;
    Run::from_files([stored]).output(&shown).write()?;
    Ok((fs::read_to_string(shown)?.lines().map(str::to_owned).collect(), report.messages()))
}

/// The printed native job, and its notes.
fn import(job: &Job, input: Option<&Path>) -> Result<(Job, usize)> {
    let import =
        Run::new(Job { input: Vec::from_iter(input.map(Into::into)), ..job.clone() }).import()?;
    assert_eq!(&parse(&import.to_string())?, import.job(), "{import}");
    Ok((import.job().clone(), import.notes().len()))
}

impl Rule<'_> {
    fn all(&self, kind: &str) -> Vec<String> {
        self.lines.get(kind).into_iter().flatten().map(|&line| line.to_owned()).collect()
    }

    fn check(&self) -> Result<(), String> {
        let folder = tempfile::tempdir().unwrap();
        let [json, parquet, csv] =
            ["in.jsonl", "in.parquet", "in.csv"].map(|name| folder.path().join(name));
        fs::write(&json, self.all("in").join("\n")).unwrap();
        let schema = |path| Run::from_files([path]).input_schema().unwrap();
        for copy in [&parquet, &csv] {
            Run::from_files([&json]).output(copy).write().unwrap();
        }
        let mut inputs =
            [&json, &parquet].into_iter().chain((schema(&csv) == schema(&json)).then_some(&csv));
        inputs.try_for_each(|input| {
            self.check_on(input).map_err(|fault| format!("{}: {fault}", input.display()))
        })
    }

    fn check_on(&self, input: &Path) -> Result<(), String> {
        let params = self.all("param").into_iter().map(|param| {
            let (key, value) = param.split_once('=').unwrap_or(("stage", &param));
            (key.to_owned(), value.to_owned())
        });
        let job = Job::parse(&self.all("job").join("\n"), Some("job.yaml"), &params.collect());
        let (job, outcome) = match job.and_then(|job| Ok((job.clone(), run(job, input)?))) {
            Ok(done) if self.all("error").is_empty() => done,
            Ok((_, outcome)) => return Err(format!("{outcome:?}")),
            Err(error) => {
                let at = error
                    .location()
                    .filter(|at| at.file.is_some())
                    .map(|at| &at.text[at.span.clone()]);
                let said =
                    self.all("error").iter().all(|phrase| error.to_string().contains(phrase));
                let placed = at.is_some_and(|at| self.all("at").iter().all(|words| at == words));
                let is_right = said && placed && !self.all("error").is_empty();
                return is_right.then_some(()).ok_or(format!("{error} at {at:?}"));
            }
        };
        if outcome != (self.all("out"), self.all("note")) {
            return Err(format!("\n{}\n{:?}", outcome.0.join("\n"), outcome.1));
        }
        let (imported, warnings) = import(&job, Some(input)).unwrap();
        assert_eq!(run(imported, input).unwrap().0, outcome.0, "{}", self.title);
        // Without the input's columns, an import must say what it assumes, or fail where it is wrong.
        if let Ok((blind, notes)) = import(&job, None)
            && notes == warnings
            && job.tables.input.is_empty()
            && let Ok((rows, _)) = run(blind, input)
        {
            assert_eq!(rows, outcome.0, "{}", self.title);
        }
        Ok(())
    }
}

fn check(rules: &str) {
    let (mut before, mut wrong) = (Rule::default(), Vec::new());
    for paragraph in rules.split("\n\n") {
        let mut rule = Rule { title: paragraph.lines().next().unwrap(), ..Rule::default() };
        for (kind, text) in paragraph.lines().map(|line| line.split_once(' ').unwrap()) {
            rule.lines.entry(kind).or_default().push(text);
        }
        for kind in ["job", "in"] {
            rule.lines.entry(kind).or_insert_with(|| before.lines[kind].clone());
        }
        wrong.extend(rule.check().err().map(|fault| format!("{}\n{fault}\n", rule.title)));
        before = rule;
    }
    assert!(wrong.is_empty(), "these do not hold:\n\n{}", wrong.join("\n"));
}

#[test]
fn recognition() {
    check(include_str!("recognition.txt"));
}

#[test]
fn xmpro() {
    check(include_str!("xmpro.txt"));
}

#[test]
fn streamsets_pivot() {
    check(include_str!("streamsets_pivot.txt"));
}

#[test]
fn streamsets_field_pivoter() {
    check(include_str!("streamsets_field_pivoter.txt"));
}

#[test]
fn streamsets_exports() {
    check(include_str!("streamsets_exports.txt"));
}

#[test]
fn datastage() {
    check(include_str!("datastage.txt"));
}

#[test]
fn datastage_flows() {
    check(include_str!("datastage_flows.txt"));
}

#[test]
fn painless() {
    check(include_str!("painless.txt"));
}

#[test]
fn ingest() {
    check(include_str!("ingest.txt"));
}
