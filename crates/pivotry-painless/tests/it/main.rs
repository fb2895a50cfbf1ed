//! The language, through its public interface. Most of it is tested as data, in `cases/`.

mod cases;
mod limits;
mod rows;

use pivotry_painless::{Context, Limits, Machine, NoRow, Program};

/// Small, so that runaway scripts stop soon in an unoptimised build.
const LIMITS: Limits = Limits { steps: 200_000, bytes: 4 << 20 };

/// What a script prints as, or else `error: ` and why it failed.
fn outcome(source: &str) -> String {
    let params =
        serde_json::json!({"n": 4, "big": 5_000_000_000_i64, "list": [3, 1], "map": {"a": 1.5}});
    let mut program = Program::new(1_700_000_000_000_000);
    let context = Context { params: params.as_object(), ..Context::default() };
    let printed = program.compile(source, &context).and_then(|script| {
        let mut machine = Machine::new(&program);
        machine.limits = LIMITS;
        let value = machine.run(&program, &script, &[], &NoRow)?;
        machine.heap.print(value)
    });
    printed.unwrap_or_else(|error| format!("error: {}", error.describe(source)))
}
