//! `--watch`, and the states that earlier releases wrote.

use std::fs;
use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};
use std::time::Duration;

use crate::shell::{PROGRAM, Shell, entries, repository};

const JOB: &str = "input: in.csv\noutput: out.csv\nincremental: true\nfrequency: 30ms
steps: [aggregate: {agg: sum(n)}]";

#[test]
fn a_watch_survives_a_failed_round_and_ends_on_a_signal() {
    for signal in ["INT", "TERM"] {
        let shell = Shell::empty();
        shell.write("job.yaml", JOB);
        let mut command = Command::new(PROGRAM);
        command.args(["run", "job.yaml", "--watch"]).current_dir(shell.path(""));
        let mut watch = command.stderr(Stdio::piped()).spawn().unwrap();
        let mut messages = BufReader::new(watch.stderr.take().unwrap()).lines();
        assert!(messages.next().unwrap().unwrap().contains("cannot read in.csv"));
        for (rows, sum) in [("n\\n1", "sum_n\n1\n"), ("2", "sum_n\n3\n")] {
            shell.output(&format!("printf '{rows}\\n' >> in.csv"));
            while fs::read_to_string(shell.path("out.csv")).unwrap_or_default() != sum {
                assert!(watch.try_wait().unwrap().is_none());
                std::thread::sleep(Duration::from_millis(10));
            }
        }
        shell.output(&format!("kill -{signal} {}", watch.id()));
        assert_eq!(watch.wait().unwrap().code(), Some(0));
    }
}

#[test]
fn a_watch_ends_at_a_mistake_that_no_input_could_mend() {
    let shell = Shell::empty();
    shell.write("job.yaml", JOB);
    let outcome = shell.run("pivotry run job.yaml --watch -o out.unknown");
    assert_eq!(outcome.status, Some(2), "{}", outcome.err);
}

#[test]
fn standard_output_and_standard_input_leave_no_state() {
    let shell = Shell::empty();
    shell.write("job.yaml", JOB);
    shell.write("in.csv", "n\n1\n");
    assert_eq!(shell.output("pivotry run job.yaml -o -"), "sum_n\n1\n");
    let piped = shell.output("pivotry run job.yaml -i - < in.csv 2>&1");
    assert_eq!(piped, "note: ran the job afresh, since its input is a stream\n");
    assert_eq!(entries(&shell.path("")).len(), 3);
}

/// Each folder has a job, its inputs and the state that a release made of them. `gone/` has an input
/// that was deleted after it was counted, and `later.csv` has rows to append.
#[test]
fn a_state_that_a_release_wrote_is_taken_up_without_rebuilding() {
    let folders = entries(&repository("testdata/states"));
    for folder in folders.iter().filter(|folder| folder.join("job.yaml").exists()) {
        let shell = Shell::empty();
        entries(folder).iter().for_each(|entry| shell.copy(entry, &shell.path("")));
        let run = "pivotry run job.yaml --now 2025-04-01";
        let notes = shell.output(&format!("cat later.csv >> in/b.csv; {run} --report r.json 2>&1"));
        let report: serde_json::Value = serde_json::from_str(&shell.read("r.json")).unwrap();
        assert_eq!((notes.as_str(), &report["rows_read"]), ("", &2.into()), "{folder:?}");
        let fresh = shell.output(&format!("cp gone/* in; {run} -o - --to jsonl"));
        assert_eq!(shell.read("out.jsonl"), fresh);
    }
    assert!(folders.len() > 1);
}

/// Two of Fusion's jobs share an output. Their signals are gone, and one of those was not due yet.
#[test]
fn a_collection_that_a_release_wrote_is_taken_up() {
    let shell = Shell::empty();
    let entries = entries(&repository("testdata/states/collection"));
    entries.iter().for_each(|entry| shell.copy(entry, &shell.path("")));
    let totals = shell.output(
        "exec 2>&1; mkdir in; cp later.csv in
        for job in *.json; do pivotry run $job --now 2025-04-01; done
        pivotry aggregate totals.parquet --by aggr_id_s --agg 'sum(n_l) as n'",
    );
    assert_eq!(totals, "aggr_id_s,n\nexact,1111\nrolled,1111\n");
}
