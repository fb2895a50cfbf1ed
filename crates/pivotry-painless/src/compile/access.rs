//! Compiling the reading and writing of variables, members and subscripts.

use super::{Code, Compiler};
use crate::error::{At, Span};
use crate::library::{Methods, field_named};
use crate::machine::Run;
use crate::number::Operator;
use crate::syntax::{Expr, Kind, Name};
use crate::types::Type;
use crate::{Error, Heap, Number, Result, Value};

/// The right side of an assignment.
struct Update {
    operator: Option<Operator>,
    value: Code,
    gives_old: bool,
}

impl Update {
    /// `read`s the old value if it is needed, `write`s the new one, and gives the assignment's own.
    #[inline(always)]
    fn apply(
        &self,
        run: &mut Run,
        read: impl FnOnce(&mut Run) -> Result<Value>,
        write: impl FnOnce(&mut Run, Value) -> Result<Value>,
    ) -> Result<Value> {
        let old = if self.operator.is_some() { read(run)? } else { Value::Null };
        let mut new = self.value.eval(run)?;
        if let Some(operator) = self.operator {
            new = operator.apply(old, new, run.heap)?;
        }
        let new = write(run, new)?;
        Ok(if self.gives_old { old } else { new })
    }

    /// As in Java, `+=` and its kin cast to the declared type.
    #[inline(always)]
    fn fitted(&self, declared: Type, value: Value, heap: &mut Heap) -> Result<Value> {
        declared.assigned(value, heap).or_else(|error| match self.operator {
            Some(_) => declared.cast(value, heap),
            None => Err(error),
        })
    }
}

impl Compiler<'_> {
    /// `of.name`: a map's entry, or else what `getName()` or `isName()` gives.
    pub(super) fn member(
        &mut self,
        of: &Expr,
        name: &Name,
        is_safe: bool,
        span: Span,
    ) -> Result<Code> {
        let (of, getters, text) =
            (self.expression(of)?, Methods::getters(&name.text), name.text.clone());
        let name = self.program.text(&text);
        let key = self.program.constants.key(name)?;
        Ok(Code::new(move |run| {
            match of.eval(run)? {
                Value::Map(map) => run.heap.member(map, key),
                Value::Null if is_safe => Ok(Value::Null),
                Value::Doc => field_named(run, name),
                other => {
                    getters.call(run, other, &[]).unwrap_or_else(|| Err(no_member(other, &text)))
                }
            }
            .at(span)
        }))
    }

    pub(super) fn index(&mut self, of: &Expr, key: &Expr, span: Span) -> Result<Code> {
        let (of, key) = (self.expression(of)?, self.expression(key)?);
        Ok(Code::new(move |run| {
            let (of, key) = (of.eval(run)?, key.eval(run)?);
            element(run, of, key).at(span)
        }))
    }

    /// An assignment. One of a number to a variable's member, as in `state.sum += x`, is done in place.
    pub(super) fn assignment(
        &mut self,
        target: &Expr,
        operator: Option<Operator>,
        value: &Expr,
        gives_old: bool,
        span: Span,
    ) -> Result<Code> {
        let general = self.any_assignment(target, operator, value, gives_old, span)?;
        let Some(((slot, key), value)) = self.member_of_variable(target).zip(self.quick(value))
        else {
            return Ok(general);
        };
        Ok(Code::new(move |run| {
            let value = value.eval(run);
            if let Value::Map(map) = *run.read(slot)
                && let Some(place) = run.heap.peek_mut(map, key)
            {
                if operator == Some(Operator::Add)
                    && let Some(result) = value.add_to(place, gives_old)
                {
                    return Ok(result);
                }
                let old = Number::of(place);
                let new = operator.map_or(value, |operator| operator.on_quick(old, value));
                if new.store(place) {
                    return Ok(if gives_old { old } else { new }.value());
                }
            }
            general.eval(run)
        }))
    }

    fn any_assignment(
        &mut self,
        target: &Expr,
        operator: Option<Operator>,
        value: &Expr,
        gives_old: bool,
        span: Span,
    ) -> Result<Code> {
        let update = Update { operator, value: self.hastened(value)?, gives_old };
        let (of, key) = match &*target.kind {
            Kind::Variable(name) => return self.variable_assignment(name, update, span),
            Kind::Member { of, name, is_safe: false } => {
                (of, Code::Constant(self.program.text(&name.text)))
            }
            Kind::Index(of, key) => (of, self.expression(key)?),
            _ => return Err(target.span.error("this cannot be assigned to")),
        };
        if self.is_given(of, "params") {
            return Err(target.span.error("`params` cannot be changed"));
        }
        let of = self.expression(of)?;
        let Code::Constant(name @ Value::Text(_)) = key else {
            return Ok(Code::new(move |run| {
                let (of, key) = (of.eval(run)?, key.eval(run)?);
                update_element(run, of, key, &update).at(span)
            }));
        };
        let key = self.program.constants.key(name)?;
        Ok(Code::new(move |run| {
            match of.eval(run)? {
                Value::Map(map) => update.apply(
                    run,
                    |run| run.heap.member(map, key),
                    |run, new| run.heap.put_key(map, key, new).map(|_| new),
                ),
                other => Err(other.mismatch("a Map")),
            }
            .at(span)
        }))
    }

    fn variable_assignment(&mut self, name: &str, update: Update, span: Span) -> Result<Code> {
        let local = self.local(name, span)?;
        if local.is_copy {
            return Err(span.error(format!("'{name}' cannot be assigned to here, only changed")));
        }
        Ok(Code::new(move |run| {
            let write = |run: &mut Run, new| {
                update
                    .fitted(local.declared, new, run.heap)
                    .inspect(|&new| *run.slot(local.slot) = new)
            };
            update.apply(run, |run| Ok(*run.slot(local.slot)), write).at(span)
        }))
    }
}

#[cold]
fn no_member(of: Value, name: &str) -> Error {
    match of {
        Value::Null => {
            Error::thrown("NullPointerException", format!("cannot read '{name}' of null"))
        }
        _ => Error::argument(format!("{} has no member '{name}'", of.class_name())),
    }
}

fn element(run: &mut Run, of: Value, key: Value) -> Result<Value> {
    match of {
        Value::Map(map) => Ok(run.heap.get(map, key)?.unwrap_or(Value::Null)),
        Value::List(id) | Value::Array(id, _) | Value::Field(id) => {
            let items = run.heap.slice(id);
            Ok(items[key.subscript(items.len())?])
        }
        Value::Doc => field_named(run, key),
        other => Err(other.mismatch("a Map, a List or an array")),
    }
}

fn update_element(run: &mut Run, of: Value, key: Value, update: &Update) -> Result<Value> {
    let write = |run: &mut Run, new| match of {
        Value::Map(map) => run.heap.put(map, key, new).map(|_| new),
        Value::List(id) | Value::Array(id, _) | Value::Field(id) => {
            let declared = if let Value::Array(_, item) = of { item } else { Type::ANY };
            let new = update.fitted(declared, new, run.heap)?;
            let at = key.subscript(run.heap.slice(id).len())?;
            run.heap.edit_list(of, |items| items[at] = new).map(|()| new)
        }
        other => Err(other.mismatch("a Map, a List or an array")),
    };
    update.apply(run, |run| element(run, of, key), write)
}
