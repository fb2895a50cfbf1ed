//! Compiling statements.

use super::{Closure, Code, Compiler};
use crate::error::{At, EXCEPTIONS, Span};
use crate::machine::Run;
use crate::syntax::{Expr, Loop, Name, Statement, Variable};
use crate::{Error, Result, Value, library};

/// Where a script goes on after a statement.
pub(super) enum Flow {
    Next,
    Break,
    Continue,
    Return(Value),
}

/// A compiled statement.
pub(super) enum Action {
    Evaluate(Code),
    Store(usize, Code),
    Return(Code),
    Other(Closure<Flow>),
}

impl Action {
    fn new(perform: impl Fn(&mut Run) -> Result<Flow> + Send + Sync + 'static) -> Self {
        Self::Other(Box::new(perform))
    }

    #[inline(always)]
    pub(super) fn perform(&self, run: &mut Run) -> Result<Flow> {
        match self {
            Self::Evaluate(code) => _ = code.eval(run)?,
            Self::Store(slot, code) => *run.slot(*slot) = code.eval(run)?,
            Self::Return(code) => return code.eval(run).map(Flow::Return),
            Self::Other(perform) => return perform(run),
        }
        Ok(Flow::Next)
    }

    /// Runs a loop's body once, and gives what follows the loop if this ends it.
    #[inline(always)]
    fn turn(&self, run: &mut Run, span: Span) -> Result<Option<Flow>> {
        run.turn().at(span)?;
        Ok(match self.perform(run)? {
            Flow::Next | Flow::Continue => None,
            Flow::Break => Some(Flow::Next),
            exit => Some(exit),
        })
    }

    fn sequence(mut actions: Vec<Self>) -> Self {
        if actions.len() == 1 {
            return actions.remove(0);
        }
        Self::new(move |run| {
            for action in &actions {
                match action.perform(run)? {
                    Flow::Next => {}
                    exit => return Ok(exit),
                }
            }
            Ok(Flow::Next)
        })
    }
}

impl Compiler<'_> {
    /// If the block `is_last` in its function, then its last expression is that function's value.
    pub(super) fn block(&mut self, statements: &[Statement], is_last: bool) -> Result<Action> {
        self.scoped(|compiler| {
            let actions = (1..).zip(statements).map(|(count, statement)| {
                compiler.statement(statement, is_last && count == statements.len())
            });
            actions.collect::<Result<_>>().map(Action::sequence)
        })
    }

    fn branch(&mut self, statement: &Statement, is_last: bool) -> Result<Action> {
        self.block(std::slice::from_ref(statement), is_last)
    }

    fn statement(&mut self, statement: &Statement, is_last: bool) -> Result<Action> {
        Ok(match statement {
            Statement::Expression(value) if is_last => self.returned(value)?,
            Statement::Expression(value) => Action::Evaluate(self.expression(value)?),
            Statement::Return(Some(value)) => self.returned(value)?,
            Statement::Return(None) => Action::Return(Code::Constant(Value::Null)),
            Statement::Declaration(variables) => {
                let stores = variables.iter().map(|(variable, value)| {
                    let value = match value {
                        Some(value) => {
                            self.hastened(value)?.assigned(variable.declared, value.span)
                        }
                        None => Code::Constant(variable.declared.initial()),
                    };
                    Ok(Action::Store(self.declare(variable)?, value))
                });
                Action::sequence(stores.collect::<Result<_>>()?)
            }
            Statement::Block(statements) => self.block(statements, is_last)?,
            Statement::If(branches, otherwise) => {
                self.choice(branches, otherwise.as_deref(), is_last)?
            }
            Statement::Loop(each) => self.scoped(|compiler| compiler.repetition(each))?,
            Statement::ForEach(variable, items, body) => {
                self.scoped(|compiler| compiler.for_each(variable, items, body))?
            }
            Statement::Break(span) | Statement::Continue(span) if self.frame().loops == 0 => {
                return Err(span.error("there is no loop around this"));
            }
            Statement::Break(_) => Action::new(|_| Ok(Flow::Break)),
            Statement::Continue(_) => Action::new(|_| Ok(Flow::Continue)),
            Statement::Throw(exception) => {
                let (span, exception) = (exception.span, self.expression(exception)?);
                Action::new(move |run| match exception.eval(run)? {
                    Value::Exception(message, class) => {
                        let class = EXCEPTIONS[usize::from(class)].0;
                        Err(Error::thrown(class, run.heap.str(message)).at(span))
                    }
                    other => Err(other.mismatch("an exception").at(span)),
                })
            }
            Statement::Try(body, catches) => self.attempt(body, catches, is_last)?,
        })
    }

    fn returned(&mut self, value: &Expr) -> Result<Action> {
        self.may_return_many |= self.frame().is_script && !self.is_single(value);
        Ok(Action::Return(self.hastened(value)?.assigned(self.frame().returns, value.span)))
    }

    fn choice(
        &mut self,
        branches: &[(Expr, Statement)],
        otherwise: Option<&Statement>,
        is_last: bool,
    ) -> Result<Action> {
        let branches = (branches.iter())
            .map(|(condition, then)| Ok((self.condition(condition)?, self.branch(then, is_last)?)));
        let branches = branches.collect::<Result<Vec<_>>>()?;
        let otherwise = otherwise.map(|otherwise| self.branch(otherwise, is_last)).transpose()?;
        Ok(Action::new(move |run| {
            for (condition, then) in &branches {
                if condition.holds(run)? {
                    return then.perform(run);
                }
            }
            otherwise.as_ref().map_or(Ok(Flow::Next), |otherwise| otherwise.perform(run))
        }))
    }

    fn in_loop<T>(&mut self, compile: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.frame().loops += 1;
        let compiled = compile(self)?;
        self.frame().loops -= 1;
        Ok(compiled)
    }

    fn repetition(&mut self, each: &Loop) -> Result<Action> {
        let Loop { tests_first, span, .. } = *each;
        let start = each.start.as_ref().map(|start| self.statement(start, false)).transpose()?;
        let repeat = self.in_loop(|compiler| {
            let condition =
                each.condition.as_ref().map(|test| compiler.condition(test)).transpose()?;
            let (step, body) =
                (compiler.expressions(&each.step)?, compiler.branch(&each.body, false)?);
            Ok(Action::new(move |run| {
                let goes_on =
                    |run: &mut Run| condition.as_ref().map_or(Ok(true), |test| test.holds(run));
                let mut is_due = !tests_first || goes_on(run)?;
                while is_due {
                    if let Some(exit) = body.turn(run, span)? {
                        return Ok(exit);
                    }
                    step.iter().try_for_each(|step| step.eval(run).map(drop))?;
                    is_due = goes_on(run)?;
                }
                Ok(Flow::Next)
            }))
        })?;
        Ok(Action::sequence(start.into_iter().chain([repeat]).collect()))
    }

    fn for_each(&mut self, variable: &Variable, items: &Expr, body: &Statement) -> Result<Action> {
        let (span, items, declared) = (items.span, self.expression(items)?, variable.declared);
        // A slot keeps the items from being freed while the body runs.
        let (held, slot) = (self.frame().new_slot(), self.declare(variable)?);
        let body = self.in_loop(|compiler| compiler.branch(body, false))?;
        Ok(Action::new(move |run| {
            let list = match items.eval(run)? {
                list @ (Value::List(_) | Value::Array(..) | Value::Field(_)) => list,
                other => run.heap.items(other).map(|items| run.heap.list(items)).at(span)?,
            };
            *run.slot(held) = list;
            let (id, length) = (list.object()?, run.heap.size(list));
            for at in 0..length {
                if run.heap.slice(id).len() != length {
                    return Err(
                        span.error("the list changed its size while a loop went through it")
                    );
                }
                *run.slot(slot) = declared.cast(run.heap.slice(id)[at], run.heap).at(span)?;
                if let Some(exit) = body.turn(run, span)? {
                    return Ok(exit);
                }
            }
            Ok(Flow::Next)
        }))
    }

    fn attempt(
        &mut self,
        body: &Statement,
        catches: &[(Name, Variable, Statement)],
        is_last: bool,
    ) -> Result<Action> {
        let body = self.branch(body, is_last)?;
        let catches = catches.iter().map(|(class, variable, handler)| {
            self.scoped(|compiler| {
                Ok((
                    class.text.clone(),
                    compiler.declare(variable)?,
                    compiler.branch(handler, is_last)?,
                ))
            })
        });
        let catches = catches.collect::<Result<Vec<_>>>()?;
        Ok(Action::new(move |run| {
            body.perform(run).or_else(|error| {
                for (class, slot, handler) in &catches {
                    if let Some(thrown) = error.caught_as(class) {
                        let message = run.heap.text(error.message());
                        *run.slot(*slot) = library::exception(thrown, message)?;
                        return handler.perform(run);
                    }
                }
                Err(error)
            })
        }))
    }
}
