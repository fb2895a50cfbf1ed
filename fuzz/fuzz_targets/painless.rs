//! Any text as a script: it may be refused or fail, but it never panics and always ends.
//!
//! Run it with `cargo +nightly fuzz run painless`. The lines in `crates/pivotry-painless/tests/it/cases`,
//! each without its arrow, make a good corpus to start from.

#![no_main]

use libfuzzer_sys::fuzz_target;
use pivotry_painless::{Context, Limits, Machine, NoRow, Program, Result, Value};

const PARAMS: &str =
    r#"{"n": 4, "big": 5000000000, "list": [3, 1], "map": {"a": 1.5}, "text": "é😀"}"#;

/// Runs twice on one state, as for two rows, and then on a copy of that state.
fn run(source: &str) -> Result<()> {
    let params = serde_json::from_str(PARAMS).unwrap();
    let variables = &["state", "params.t"];
    let context = Context { variables, params: Some(&params), has_row: true, may_emit: true };
    let mut program = Program::new(0);
    let script = program.compile(source, &context)?;
    let mut machine = Machine::new(&program);
    let mut state = Value::Map(machine.heap.map());
    for round in 0..3 {
        if round == 2 {
            let old = std::mem::replace(&mut machine, Machine::new(&program));
            state = machine.heap.import(&old.heap, state);
        }
        // Small, so that the limits and the collector are reached often.
        machine.limits = Limits { steps: 3000, bytes: 64 << 10 };
        machine.kept.push(state);
        let result = machine.run(&program, &script, &[state, Value::time(0)], &NoRow)?;
        machine.heap.print(result)?;
        serde_json::from_str::<serde_json::Value>(&machine.heap.to_json(result)?).unwrap();
    }
    Ok(())
}

fuzz_target!(|source: &str| {
    if let Err(error) = run(source) {
        assert!(error.span().is_none_or(|span| source.get(span).is_some()));
        assert!(!error.describe(source).is_empty() || !error.is_fatal());
    }
});
