//! Compiling calls, lambdas and method references.

use std::sync::Arc;

use super::expressions::eval_all;
use super::scopes::Frame;
use super::{Code, Compiler};
use crate::error::{At, Span};
use crate::library::{self, MOST_ARGUMENTS, Methods};
use crate::machine::Run;
use crate::syntax::{Expr, Name, Statement, Variable};
use crate::types::Type;
use crate::{Error, Result, Value};

/// Computes the arguments of a call, without allocating unless they are many.
#[inline(always)]
fn with_arguments(
    arguments: &[Code],
    run: &mut Run,
    call: impl FnOnce(&mut Run, &[Value]) -> Result<Value>,
) -> Result<Value> {
    let (mut few, many);
    let values = if arguments.len() <= 3 {
        few = [Value::Null; 3];
        for (value, argument) in few.iter_mut().zip(arguments) {
            *value = argument.eval(run)?;
        }
        &few[..arguments.len()]
    } else {
        many = eval_all(arguments, run)?;
        &many[..]
    };
    call(run, values)
}

/// Runs the function at a place in the program.
fn enter(run: &mut Run, place: usize, captured: &[Value], arguments: &[Value]) -> Result<Value> {
    let body = run.program.functions[place].as_ref();
    run.enter(body.ok_or_else(|| Error::fatal("a function did not compile"))?, captured, arguments)
}

/// The error for a name that is unknown, or known only with other numbers of arguments.
fn unknown(what: &str, name: &str, arguments: usize, is_known: impl Fn(usize) -> bool) -> String {
    match (0..=MOST_ARGUMENTS).any(is_known) {
        true => format!("the {what} '{name}' cannot take {arguments} arguments"),
        false => format!("the {what} '{name}' is unknown or not supported"),
    }
}

fn no_method(of: Value, name: &str) -> Error {
    match of {
        Value::Null => {
            Error::thrown("NullPointerException", format!("cannot call '{name}' on null"))
        }
        _ => Error::argument(format!(
            "{} has no method '{name}' for these arguments",
            of.class_name()
        )),
    }
}

impl Compiler<'_> {
    pub(super) fn method(
        &mut self,
        of: &Expr,
        Name { text: name, span: name_span }: &Name,
        is_safe: bool,
        arguments: &[Expr],
        span: Span,
    ) -> Result<Code> {
        let (of, methods) = (self.expression(of)?, Methods::named(name, arguments.len()));
        if methods.is_empty() {
            let is_known = |count| !Methods::named(name, count).is_empty();
            return Err(name_span.error(unknown("method", name, arguments.len(), is_known)));
        }
        let (arguments, name) = (self.expressions(arguments)?, name.clone());
        Ok(Code::new(move |run| match of.eval(run)? {
            Value::Null if is_safe => Ok(Value::Null),
            of => with_arguments(&arguments, run, |run, arguments| {
                methods
                    .call(run, of, arguments)
                    .unwrap_or_else(|| Err(no_method(of, &name)))
                    .at(span)
            }),
        }))
    }

    pub(super) fn call(&mut self, name: &Name, arguments: &[Expr], span: Span) -> Result<Code> {
        let own = |count| self.functions.get(&(name.text.clone(), count)).copied();
        let Some(place) = own(arguments.len()) else {
            let is_known = |count| own(count).is_some();
            return match (name.text.as_str(), arguments.len()) {
                ("emit", 1 | 2) if self.context.may_emit => self.emit(arguments, span),
                (text, count) => Err(name.span.error(unknown("function", text, count, is_known))),
            };
        };
        let arguments = self.expressions(arguments)?;
        Ok(Code::new(move |run| {
            with_arguments(&arguments, run, |run, arguments| {
                run.deeper(|run| enter(run, place, &[], arguments)).at(span)
            })
        }))
    }

    fn emit(&mut self, arguments: &[Expr], span: Span) -> Result<Code> {
        let is_once =
            self.frame().is_script && self.frame().loops == 0 && self.is_single(&arguments[0]);
        self.emits += if is_once { 1 } else { 2 };
        let arguments = self.expressions(arguments)?;
        Ok(Code::new(move |run| {
            with_arguments(&arguments, run, |run, arguments| {
                let value = match arguments {
                    [value] => *value,
                    point => run.heap.joined(point, ",").at(span)?,
                };
                run.emitted.push(value);
                run.heap.make_room(size_of_val(&run.emitted[..])).at(span).map(|()| Value::Null)
            })
        }))
    }

    /// A class's constant, function or constructor.
    pub(super) fn of_class(
        &mut self,
        class: &str,
        name: &Name,
        arguments: Option<&[Expr]>,
        span: Span,
    ) -> Result<Code> {
        let (name, full_name) = (name.text.as_str(), format!("{class}.{}", name.text));
        let Some(arguments) = arguments else {
            let constant = library::constant(class, name, &mut self.program.constants);
            let unknown = || span.error(unknown("constant", &full_name, 0, |_| false));
            return constant.map(Code::Constant).ok_or_else(unknown);
        };
        let function = self.function(class, name, arguments.len()).ok_or_else(|| {
            let is_known = |count| library::function(class, name, count).is_some();
            span.error(unknown("function", &full_name, arguments.len(), is_known))
        })?;
        let arguments = self.expressions(arguments)?;
        Ok(Code::new(move |run| {
            with_arguments(&arguments, run, |run, arguments| function.call(run, arguments).at(span))
        }))
    }

    fn function(&mut self, class: &str, name: &str, arguments: usize) -> Option<library::Static> {
        self.program.reads.clock |= name == "currentTimeMillis";
        library::function(class, name, arguments)
    }

    pub(super) fn lambda(&mut self, parameters: &[Variable], body: &[Statement]) -> Result<Code> {
        let (body, outer) = self.body(Frame::new(Type::ANY), parameters, body)?;
        let code = move |run: &mut Run, captured: &[Value], given: &[Value]| {
            run.enter(&body, captured, given)
        };
        Ok(self.closure(Arc::new(code), outer))
    }

    /// A function value, which takes with it what is in these slots.
    fn closure(&mut self, code: Arc<crate::heap::Code>, slots: Vec<usize>) -> Code {
        if slots.is_empty() {
            return Code::Constant(self.program.constants.function(code, &[]));
        }
        Code::new(move |run| {
            let captured: Vec<_> = slots.iter().map(|&slot| *run.slot(slot)).collect();
            Ok(run.heap.function(Arc::clone(&code), &captured))
        })
    }

    /// `owner::name`. How many arguments it will get is not known, so it is resolved for each number.
    pub(super) fn reference(&mut self, owner: &str, name: &Name, span: Span) -> Result<Code> {
        let name = name.text.clone();
        let is_variable = owner != "this" && Type::named(owner).is_none();
        let slots = Vec::from_iter(
            is_variable.then(|| self.local(owner, span)).transpose()?.map(|local| local.slot),
        );
        let choices: Vec<_> = (0..=MOST_ARGUMENTS)
            .map(|count| match owner {
                "this" => {
                    (self.functions.get(&(name.clone(), count)).copied(), None, Methods::default())
                }
                _ => (None, self.function(owner, &name, count), Methods::named(&name, count)),
            })
            .collect();
        if choices.iter().all(|(own, function, methods)| {
            own.is_none() && function.is_none() && methods.is_empty()
        }) {
            return Err(span.error(unknown("method", &name, 0, |_| false)));
        }
        let code = move |run: &mut Run, captured: &[Value], given: &[Value]| {
            let receiver = captured.first().map(|of| (of, given)).or(given.split_first());
            match (choices.get(given.len()), receiver) {
                (Some((Some(place), ..)), _) => enter(run, *place, &[], given),
                (Some((_, Some(function), _)), _) => function.call(run, given),
                (_, Some((&of, rest))) => (choices.get(rest.len()))
                    .and_then(|(_, _, methods)| methods.call(run, of, rest))
                    .unwrap_or_else(|| Err(no_method(of, &name))),
                _ => Err(Error::argument(format!("'{name}' needs arguments"))),
            }
            .at(span)
        };
        Ok(self.closure(Arc::new(code), slots))
    }
}
