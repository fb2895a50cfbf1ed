//! Running compiled scripts.

use crate::compile::Body;
use crate::heap::Object;
use crate::{Error, Heap, Number, Program, Result, Script, Value, with_stack};

/// How deep functions may call one another.
const DEEPEST_CALL: usize = 1000;

/// What one run of a script may use.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// Turns of loops, calls of functions, and items that methods go through.
    pub steps: usize,
    /// Memory, beyond what was held before the run.
    pub bytes: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self { steps: 10_000_000, bytes: 256 << 20 }
    }
}

impl Limits {
    /// The limits for a script that goes through a state of this size, and perhaps sorts and copies it.
    pub fn for_state(state_bytes: usize) -> Self {
        let Self { steps, bytes } = Self::default();
        Self { steps: steps + 16 * state_bytes, bytes: bytes + 16 * state_bytes }
    }
}

/// The row that a script runs on. Fields are numbered as in [`Reads::fields`](crate::Reads::fields).
pub trait Row {
    /// How many values a field has, or `None` if there is no such field.
    fn count(&self, field: usize) -> Option<usize>;

    /// One of a field's values, in sorted order, or null if it has too few.
    fn value(&self, field: usize, index: usize, heap: &mut Heap) -> Result<Value>;

    /// A field's first value if that is a `long` or a `double`, which is quicker to ask for this way.
    fn number(&self, _field: usize) -> Number {
        Number::NONE
    }

    /// The values of a field whose name was not known ahead, or `None` if there is no such field.
    fn values_named(&self, name: &str, heap: &mut Heap) -> Result<Option<Vec<Value>>>;

    /// `params._source`.
    fn source(&self, heap: &mut Heap) -> Result<Value>;
}

/// A row without fields.
pub struct NoRow;

impl Row for NoRow {
    fn count(&self, _: usize) -> Option<usize> {
        None
    }

    fn value(&self, _: usize, _: usize, _: &mut Heap) -> Result<Value> {
        Ok(Value::Null)
    }

    fn values_named(&self, _: &str, _: &mut Heap) -> Result<Option<Vec<Value>>> {
        Ok(None)
    }

    fn source(&self, heap: &mut Heap) -> Result<Value> {
        Ok(Value::Map(heap.map()))
    }
}

/// Runs the scripts of one program, one at a time.
///
/// A run may free any object that is not reachable from its variables or from [`kept`](Self::kept).
pub struct Machine {
    /// The objects.
    pub heap: Heap,
    /// Values that outlive runs.
    pub kept: Vec<Value>,
    /// What the last run gave to `emit`.
    pub emitted: Vec<Value>,
    /// The limits of each run.
    pub limits: Limits,
    stack: Vec<Value>,
}

impl Machine {
    /// A machine for a program to which no more scripts will be added.
    pub fn new(program: &Program) -> Self {
        let (mut heap, limits) = (program.constants.clone(), Limits::default());
        heap.freeze();
        heap.allow(limits);
        Self { heap, kept: Vec::new(), emitted: Vec::new(), limits, stack: Vec::new() }
    }

    /// Runs a script, with a value for each of its [variables](crate::Context::variables).
    #[inline(always)]
    pub fn run(
        &mut self,
        program: &Program,
        script: &Script,
        variables: &[Value],
        row: &dyn Row,
    ) -> Result<Value> {
        self.tidy(variables);
        self.emitted.clear();
        self.stack.resize(script.body.slots, Value::Null);
        for (at, slot) in self.stack.iter_mut().enumerate() {
            *slot = *variables.get(at).unwrap_or(&Value::Null);
        }
        let mut run = Run {
            heap: &mut self.heap,
            stack: &mut self.stack,
            emitted: &mut self.emitted,
            kept: &self.kept,
            program,
            row,
            source: Value::Null,
            base: 0,
            spared: 0,
            depth: 0,
        };
        script.body.run(&mut run)
    }

    /// Starts a new budget, after freeing garbage if there is much. A run does this itself.
    #[inline]
    pub fn tidy(&mut self, in_use: &[Value]) {
        if self.heap.is_untidy() {
            self.heap.collect(&[&self.kept, in_use], 0);
        }
        self.heap.allow(self.limits);
    }
}

/// A script that is running.
pub(crate) struct Run<'a> {
    pub(crate) heap: &'a mut Heap,
    pub(crate) emitted: &'a mut Vec<Value>,
    pub(crate) program: &'a Program,
    pub(crate) row: &'a dyn Row,
    /// `params._source`, once it has been asked for.
    pub(crate) source: Value,
    kept: &'a [Value],
    stack: &'a mut Vec<Value>,
    /// Where the variables of the current function start.
    base: usize,
    /// How many objects had been made when the current function was called.
    spared: u64,
    depth: usize,
}

impl Run<'_> {
    #[inline(always)]
    pub(crate) fn slot(&mut self, slot: usize) -> &mut Value {
        &mut self.stack[self.base + slot]
    }

    #[inline(always)]
    pub(crate) fn read(&self, slot: usize) -> &Value {
        &self.stack[self.base + slot]
    }

    /// Counts a turn of a loop. Between statements, all that a function holds is in its slots, so this
    /// is also where its garbage can be told from the rest.
    #[inline]
    pub(crate) fn turn(&mut self) -> Result<()> {
        if self.heap.is_crowded() {
            self.heap.collect(&[self.kept, self.stack, self.emitted, &[self.source]], self.spared);
        }
        self.heap.spend(1)
    }

    /// Calls a function value.
    pub(crate) fn call(&mut self, function: Value, arguments: &[Value]) -> Result<Value> {
        let Some(Object::Function(function)) = function.id().map(|id| self.heap.object(id)) else {
            return Err(function.mismatch("a function"));
        };
        let function = function.clone();
        self.deeper(|run| (function.code)(run, &function.captured, arguments))
    }

    pub(crate) fn deeper(
        &mut self,
        call: impl FnOnce(&mut Self) -> Result<Value>,
    ) -> Result<Value> {
        if self.depth == DEEPEST_CALL {
            let message = format!("the recursion is more than {DEEPEST_CALL} calls deep");
            return Err(Error::fatal(message));
        }
        self.heap.spend(1)?;
        self.depth += 1;
        let result = with_stack(|| call(self));
        self.depth -= 1;
        result
    }

    /// Runs a function's body with variables of its own.
    pub(crate) fn enter(
        &mut self,
        body: &Body,
        captured: &[Value],
        arguments: &[Value],
    ) -> Result<Value> {
        if arguments.len() != body.parameters.len() {
            let (taken, given) = (body.parameters.len(), arguments.len());
            let message = format!("a function of {taken} parameters is given {given} arguments");
            return Err(Error::argument(message));
        }
        self.heap.make_room((self.stack.len() + body.slots) * size_of::<Value>())?;
        let caller = (self.base, self.spared);
        (self.base, self.spared) = (self.stack.len(), self.heap.made());
        self.stack.resize(self.base + body.slots, Value::Null);
        for (&slot, &value) in body.captured.iter().zip(captured) {
            *self.slot(slot) = value;
        }
        let mut passed = body.parameters.iter().zip(arguments).enumerate();
        let passed = passed.try_for_each(|(slot, (declared, &value))| {
            declared.assigned(value, self.heap).map(|value| *self.slot(slot) = value)
        });
        let result = passed.and_then(|()| body.run(self));
        self.stack.truncate(self.base);
        (self.base, self.spared) = caller;
        result
    }
}
