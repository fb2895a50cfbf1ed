//! `scripted_metric(init, map, combine, reduce, options...)`: an aggregate whose state is a script's.

use std::sync::Arc;

use arrow::array::{ArrayRef, StringBuilder};
use arrow::datatypes::Schema;
use pivotry_base::{Error, Result};
use pivotry_kernels::aggregate::{Accumulator, AggregateFunction, Call, Fault, Rows, State};
use pivotry_kernels::expr::Expr;
use pivotry_painless::{Limits, Machine, NoRow, Value};

use super::Role;
use super::arguments::{Compiled, Options, Shared, text};
use super::function::add_text;
use super::rows::{At, Batch};
use crate::expr::{Binder, CallSyntax};

pub(crate) const AGGREGATE: &str = "scripted_metric";

/// In the order of the arguments.
const ROLES: [Role; 4] = [Role::Init, Role::Map, Role::Combine, Role::Reduce];

/// More states than this do not stay in the cache, and are fetched for so many rows at a time.
const CACHED_STATES: usize = 2048;
const WARMED_ROWS: usize = 64;

struct Metric(Shared);

/// The machine keeps each cell's `state`, or null until the cell has had a row.
struct States {
    compiled: Shared,
    machine: Machine,
}

/// A call of [`AGGREGATE`] over an input of this schema.
pub(crate) fn aggregate(call: &CallSyntax, binder: &Binder, schema: &Schema) -> Result<Call> {
    let Some((scripts, options)) = call.args.split_at_checked(ROLES.len()) else {
        return Err(Error::job(
            "scripted_metric takes four scripts: init, map, combine and reduce",
        )
        .with_help("write '' for one that you do not need"));
    };
    let sources =
        ROLES.into_iter().zip(scripts).map(|(role, source)| Ok((role, text(source, "a script")?)));
    let (sources, options) = (sources.collect::<Result<Vec<_>>>()?, Options::read(options)?);
    if options.value.is_some() {
        return Err(Error::job("scripted_metric takes no '_value'"));
    }
    let mut operands = Vec::new();
    let mut compiled = options.compile(&sources, (binder, schema), &mut operands)?;
    compiled.location = call.location.clone();
    Ok(Call::own(Arc::new(Metric(Arc::new(compiled))), operands))
}

impl AggregateFunction for Metric {
    fn name(&self) -> &str {
        AGGREGATE
    }

    fn state(&self, _: &[Expr]) -> Result<State> {
        let (compiled, machine) = (Arc::clone(&self.0), Machine::new(&self.0.program));
        Ok(State::Sequential(Box::new(States { compiled, machine })))
    }
}

/// Runs one of the scripts that have no row. One that is empty gives its variable back.
fn run(compiled: &Compiled, role: Role, machine: &mut Machine, variable: Value) -> Result<Value> {
    let script = ROLES.iter().zip(&compiled.scripts).find(|(own, _)| **own == role);
    let Some((_, Some(script))) = script else { return Ok(variable) };
    let result = machine.run(&compiled.program, script, &[variable], &NoRow);
    result.map_err(|error| compiled.failure(Some(script), &error))
}

fn new_state(compiled: &Compiled, machine: &mut Machine) -> Result<Value> {
    let state = Value::Map(machine.heap.map());
    run(compiled, Role::Init, machine, state).and(Ok(state))
}

impl States {
    /// Works on a copy, since the scripts may change a state and a cell may be finished again.
    fn result(&self, cell: u32, machine: &mut Machine, results: &mut StringBuilder) -> Result<()> {
        let before = machine.heap.bytes();
        let copy = machine.heap.import(&self.machine.heap, self.machine.kept[cell as usize]);
        machine.limits = Limits::for_state(machine.heap.bytes() - before);
        let state = if copy == Value::Null { new_state(&self.compiled, machine)? } else { copy };
        let combined = run(&self.compiled, Role::Combine, machine, state)?;
        let states = machine.heap.list(vec![combined]);
        let result = run(&self.compiled, Role::Reduce, machine, states)?;
        machine.tidy(&[result]);
        if result == Value::Null {
            results.append_null();
            return Ok(());
        }
        let written = machine.heap.to_json(result).and_then(|json| add_text(results, &json));
        written.map_err(|error| self.compiled.failure(None, &error))
    }
}

impl Accumulator for States {
    fn resize(&mut self, cells: usize) {
        self.machine.kept.resize(cells, Value::Null);
    }

    fn bytes(&self) -> usize {
        self.machine.heap.bytes() + size_of_val(&self.machine.kept[..])
    }

    fn update(&mut self, rows: &Rows) -> Result<()> {
        let Self { compiled, machine } = self;
        let Some(map) = &compiled.scripts[1] else { return Ok(()) };
        let batch = Batch::new(compiled, rows.cells.len(), |at| rows.argument(at))?;
        let mut variables = batch.variables();
        for (row, &cell) in rows.cells.iter().enumerate() {
            if row % WARMED_ROWS == 0 && machine.kept.len() > CACHED_STATES {
                let next = rows.cells[row..].iter().take(WARMED_ROWS);
                next.for_each(|&cell| machine.heap.warm(&machine.kept[cell as usize]));
            }
            if matches!(machine.kept[cell as usize], Value::Null) {
                machine.kept[cell as usize] = new_state(compiled, machine)?;
            }
            variables[0] = machine.kept[cell as usize];
            let failure = |error| compiled.failure(Some(map), &error);
            batch.set_inputs(row, &mut machine.heap, &mut variables).map_err(failure)?;
            if let Err(error) = machine.run(&compiled.program, map, &variables, &At(&batch, row)) {
                return Err(failure(error));
            }
        }
        Ok(())
    }

    fn finish(&self, cells: &[u32]) -> Result<ArrayRef, Fault> {
        let (mut machine, mut results) =
            (Machine::new(&self.compiled.program), StringBuilder::new());
        for (index, &cell) in cells.iter().enumerate() {
            self.result(cell, &mut machine, &mut results).map_err(|error| Fault {
                index: Some(index),
                error: error.context("failed in a script"),
            })?;
        }
        Ok(Arc::new(results.finish()))
    }
}
