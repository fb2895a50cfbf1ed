//! `selectQuery` and `timeRange`. After its rows, `queries.txt` has lines of the ids that match, or
//! else `! phrase =>`, then a key and its value.

use std::fs;

use serde_json::json;

use crate::dialects::{import, parse, run};

#[test]
fn select_just_their_signals() {
    let folder = tempfile::tempdir().unwrap();
    let (input, lines) = (&folder.path().join("in.jsonl"), include_str!("queries.txt").lines());
    let (rows, cases): (Vec<_>, Vec<_>) = lines.partition(|line| line.starts_with("in "));
    fs::write(input, rows.join("\n").replace("in {", "{")).unwrap();
    let ids = |rows: Vec<String>| rows.concat().replace(|c: char| !c.is_ascii_digit(), "");
    let mut wrong = Vec::new();
    for (case, catches_up) in cases.into_iter().flat_map(|case| [(case, true), (case, false)]) {
        let (expected, setting) = case.split_once(" => ").or(case.split_once(' ')).unwrap();
        let (key, value) = setting.split_once(' ').unwrap();
        let job = json!({
            "id": "a", "inputCollection": "s", "sql": "SELECT id FROM s",
            "sourceCatchup": catches_up, key: value,
        });
        let outcome = parse(&job.to_string()).and_then(|job| {
            let own = ids(run(job.clone(), input)?.0);
            assert_eq!(ids(run(import(&job, Some(input))?.0, input)?.0), own, "{case}");
            Ok(own)
        });
        let holds = match (&outcome, expected.strip_prefix("! ")) {
            (Err(error), Some(phrase)) => {
                error.message().contains(phrase) && error.location().is_some()
            }
            (outcome, _) => outcome.as_ref().is_ok_and(|ids| ids == expected.trim_matches('-')),
        };
        wrong.extend((!holds).then(|| format!("{case}: {outcome:?}")));
    }
    assert!(wrong.is_empty(), "these do not hold:\n{}", wrong.join("\n"));
}
