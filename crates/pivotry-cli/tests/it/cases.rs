//! Runs the cases in `testdata/cases`, whose README describes them.

use std::fs;
use std::path::{Path, PathBuf};

use pivotry::arrow::compute::kernels::cast_utils::string_to_timestamp_nanos;
use serde_json::Value;

use crate::shell::{Outcome, Shell, entries, repository};

const FLOAT_TOLERANCE: f64 = 1e-9;

#[test]
fn every_case_holds() {
    let groups = entries(&repository("testdata/cases"));
    let cases: Vec<_> =
        groups.iter().filter(|group| group.is_dir()).flat_map(|group| entries(group)).collect();
    assert!(!cases.is_empty());
    let failure =
        |case: &PathBuf| Some(format!("{}: {}", case.file_name()?.display(), check(case).err()?));
    let failures: Vec<_> = cases.iter().filter_map(failure).collect();
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

/// Makes each `pivotry run` import its job for the same inputs, and run that instead.
const THROUGH_IMPORT: &str = r#"pivotry() {
    [ "$1" = run ] || { command pivotry "$@"; return; }
    local flags=() before=
    for word; do
        case $before in -i | --param | --data) flags+=("$before" "$word") ;; esac
        before=$word
    done
    command pivotry import "$2" "${flags[@]}" > imported.yaml
    command pivotry run imported.yaml "${@:3}"
}"#;

#[test]
fn an_imported_job_gives_the_output_of_the_original() {
    let groups = ["xmpro", "streamsets", "datastage", "elasticsearch", "fusion"];
    let cases = groups.iter().flat_map(|group| entries(&repository("testdata/cases").join(group)));
    for case in cases.filter(|case| case.join("expected.jsonl").exists()) {
        let (script, shell) = (fs::read_to_string(case.join("cmd")).unwrap(), inputs_of(&case));
        let imported = shell.output(&format!("{THROUGH_IMPORT}\n{script}"));
        assert!(shell.read("imported.yaml").contains("steps:\n  - "), "{}", case.display());
        let outputs = [imported, inputs_of(&case).output(&script)];
        let mut rows = outputs.each_ref().map(|output| Vec::from_iter(output.lines()));
        // SQL without ORDER BY promises no order.
        if script.contains("# rows: any") {
            rows.iter_mut().for_each(|rows| rows.sort_unstable());
        }
        assert_eq!(rows[0], rows[1], "{}", case.display());
    }
}

fn inputs_of(case: &Path) -> Shell {
    let shell = Shell::empty();
    let inputs = entries(case)
        .into_iter()
        .filter(|path| path.file_stem().is_some_and(|stem| stem != "expected"));
    inputs.for_each(|input| shell.copy(&input, &shell.path("")));
    shell
}

fn check(case: &Path) -> Result<(), String> {
    let (shell, read) = (inputs_of(case), |name| fs::read_to_string(case.join(name)));
    let script = read("cmd").unwrap();
    let Outcome { status, out, err } = shell.run(&script);
    if let Ok(phrases) = read("expected.error") {
        let said = phrases
            .lines()
            .all(|phrase| err.to_lowercase().contains(&phrase.trim().to_lowercase()));
        return (said && matches!(status, Some(1 | 2)))
            .then_some(())
            .ok_or(format!("status {status:?}: {err}"));
    }
    if status != Some(0) {
        return Err(format!("status {status:?}: {err}"));
    }
    compare(&rows(&read("expected.jsonl").unwrap())?, rows(&out)?, &script)
}

fn rows(lines: &str) -> Result<Vec<Value>, String> {
    lines
        .lines()
        .map(|line| serde_json::from_str(line).map_err(|_| format!("not JSON: {line}")))
        .collect()
}

fn compare(expected: &[Value], mut got: Vec<Value>, script: &str) -> Result<(), String> {
    let columns = |rows: &[Value]| Some(Vec::from_iter(rows.first()?.as_object()?.keys().cloned()));
    if expected.len() != got.len() {
        return Err(format!("{} rows in place of {}", got.len(), expected.len()));
    }
    if !script.contains("# columns: any") && columns(expected) != columns(&got) {
        return Err(format!("the columns are {:?}", columns(&got)));
    }
    let candidates = if script.contains("# rows: any") { got.len() } else { 1 };
    let stated = script.lines().find_map(|line| line.strip_prefix("# tolerance: ")?.parse().ok());
    let same = |expected, got: &Value| same(expected, got, stated.unwrap_or(FLOAT_TOLERANCE));
    for row in expected {
        let found = got.iter().take(candidates).position(|candidate| same(row, candidate));
        got.remove(found.ok_or_else(|| format!("{} in place of {row}", got[0]))?);
    }
    Ok(())
}

fn same(expected: &Value, got: &Value, tolerance: f64) -> bool {
    match (expected, got) {
        (Value::Number(a), Value::Number(b)) if a.is_f64() || b.is_f64() => {
            let tolerance = if a.is_f64() { tolerance } else { 0.0 };
            let whole =
                a.as_i128().is_none_or(|whole| b.as_f64().is_some_and(|b| b as i128 == whole));
            whole
                && a.as_f64()
                    .zip(b.as_f64())
                    .is_some_and(|(a, b)| (a - b).abs() <= tolerance * a.abs())
        }
        (Value::String(a), Value::String(b)) => {
            let instant = |text| string_to_timestamp_nanos(text).ok();
            a == b || instant(a).is_some() && instant(a) == instant(b)
        }
        (Value::Array(a), Value::Array(b)) => {
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| same(a, b, tolerance))
        }
        (Value::Object(a), Value::Object(b)) => {
            a.keys().chain(b.keys()).all(|key| same(&expected[key], &got[key], tolerance))
        }
        _ => expected == got,
    }
}
