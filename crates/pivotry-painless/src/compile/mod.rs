//! From a tree to closures. Every name is resolved here, so that running looks nothing up.

mod access;
mod calls;
mod expressions;
mod quick;
mod row;
mod scopes;
mod statements;

use std::collections::HashMap;

use crate::error::{At, Span};
use crate::machine::Run;
use crate::syntax::{self, Name, Statement, Variable};
use crate::types::Type;
use crate::{Context, Program, Result, Script, Value};
use scopes::Frame;
use statements::{Action, Flow};

type Closure<T> = Box<dyn Fn(&mut Run) -> Result<T> + Send + Sync>;

/// A compiled expression. The simplest ones cost no call.
enum Code {
    Constant(Value),
    Slot(usize),
    Computed(Closure<Value>),
}

impl Code {
    fn new(compute: impl Fn(&mut Run) -> Result<Value> + Send + Sync + 'static) -> Self {
        Self::Computed(Box::new(compute))
    }

    #[inline(always)]
    fn eval(&self, run: &mut Run) -> Result<Value> {
        match self {
            Self::Constant(value) => Ok(*value),
            Self::Slot(slot) => Ok(*run.slot(*slot)),
            Self::Computed(compute) => compute(run),
        }
    }

    /// The same value as a declared type.
    fn assigned(self, declared: Type, span: Span) -> Self {
        if declared == Type::ANY {
            return self;
        }
        Self::new(move |run| declared.assigned(self.eval(run)?, run.heap).at(span))
    }
}

/// A compiled script, function or lambda.
pub(crate) struct Body {
    /// They take the first slots.
    pub(crate) parameters: Vec<Type>,
    /// The slot of each value that a lambda captures.
    pub(crate) captured: Vec<usize>,
    pub(crate) slots: usize,
    action: Action,
}

impl Body {
    #[inline(always)]
    pub(crate) fn run(&self, run: &mut Run) -> Result<Value> {
        match &self.action {
            Action::Return(value) => value.eval(run),
            action => match action.perform(run)? {
                Flow::Return(value) => Ok(value),
                _ => Ok(Value::Null),
            },
        }
    }
}

struct Compiler<'a> {
    program: &'a mut Program,
    context: &'a Context<'a>,
    /// The constant members of `params`, as a map.
    params: Value,
    /// The place in the program of each of the script's functions, by name and number of parameters.
    functions: HashMap<(String, usize), usize>,
    /// The function being compiled, and then the lambdas within it.
    frames: Vec<Frame>,
    /// How often `emit` may run: 0, 1, or more.
    emits: usize,
    may_return_many: bool,
}

pub(crate) fn script(program: &mut Program, source: &str, context: &Context) -> Result<Script> {
    let tree = syntax::parse(source)?;
    let params = context.params.cloned().unwrap_or_default();
    let params = program.constants.parsed(&params.into())?;
    let (functions, frames) = Default::default();
    let mut compiler =
        Compiler { program, context, params, functions, frames, emits: 0, may_return_many: false };
    let first = compiler.program.functions.len();
    for (place, syntax::Function { name, parameters, .. }) in (first..).zip(&tree.functions) {
        if compiler.functions.insert((name.text.clone(), parameters.len()), place).is_some() {
            return Err(name.span.error(format!("the function '{}' is declared twice", name.text)));
        }
        compiler.program.functions.push(None);
    }
    for (place, function) in (first..).zip(&tree.functions) {
        let (body, _) =
            compiler.body(Frame::new(function.returns), &function.parameters, &function.body)?;
        compiler.program.functions[place] = Some(body);
    }
    let variables = context.variables.iter().map(|name| Variable {
        declared: Type::ANY,
        name: Name { text: (*name).to_owned(), span: Span::default() },
    });
    let (body, _) = compiler.body(Frame::script(), &Vec::from_iter(variables), &tree.statements)?;
    let emits = compiler.emits > 0;
    let may_give_many = if emits { compiler.emits > 1 } else { compiler.may_return_many };
    Ok(Script { body, source: source.into(), emits, may_give_many })
}

impl Compiler<'_> {
    /// Also gives the slots, in the frame around it, of what it captures.
    fn body(
        &mut self,
        frame: Frame,
        parameters: &[Variable],
        statements: &[Statement],
    ) -> Result<(Body, Vec<usize>)> {
        self.frames.push(frame);
        parameters.iter().try_for_each(|parameter| self.declare(parameter).map(drop))?;
        let action = self.block(statements, true)?;
        let frame = self.frames.remove(self.frames.len() - 1);
        let (outer, captured) = frame.captures.into_iter().unzip();
        let parameters = parameters.iter().map(|parameter| parameter.declared).collect();
        Ok((Body { parameters, captured, slots: frame.slots, action }, outer))
    }
}
