//! Compiling what a script is given: `doc`, `$` and `params`.
//!
//! Where the name of a field or a parameter is known ahead, it is resolved here. That is what spares a
//! row all allocation and hashing, and what tells the host which fields to read.

use super::expressions::eval_all;
use super::{Code, Compiler};
use crate::error::{At, Span};
use crate::library::{field_list, field_named, no_value};
use crate::machine::Run;
use crate::syntax::{Expr, Kind};
use crate::{Result, Value};

/// What a script mostly asks of a field.
#[derive(Clone, Copy)]
pub(super) enum FieldMember {
    Value,
    Size,
    IsEmpty,
}

impl Compiler<'_> {
    /// The code for an expression, if it is one of those that this file knows better.
    pub(super) fn given(&mut self, expr: &Expr) -> Result<Option<Code>> {
        let span = expr.span;
        if let Some((name, member)) = self.asked(expr) {
            return Ok(Some(self.of_field(name, member, span)));
        }
        if let Some(name) = self.field_name(expr) {
            let (field, name) = (self.field(&name), self.program.text(&name));
            return Ok(Some(Code::new(move |run| {
                let values = (0..run.row.count(field).unwrap_or(0))
                    .map(|at| run.row.value(field, at, run.heap));
                values
                    .collect::<Result<_>>()
                    .and_then(|values| field_list(run, name, values))
                    .at(span)
            })));
        }
        if let Some((of, name)) = self.named_part(expr) {
            if self.is_given(of, "params") {
                return self.parameter(&name, span).map(Some);
            }
            if self.is_source(of) {
                self.program.reads.source_members.push(name.clone());
                let (source, name) = (source(span), self.program.text(&name));
                return Ok(Some(Code::new(move |run| {
                    let source = source.eval(run)?.object()?;
                    Ok(run.heap.get(source, name).at(span)?.unwrap_or(Value::Null))
                })));
            }
        }
        Ok(match &*expr.kind {
            Kind::Variable(_) if self.is_given(expr, "params") => Some(self.all_parameters(span)?),
            Kind::Variable(_) if self.is_doc(expr) => {
                self.program.reads.computed_fields = true;
                Some(Code::Constant(Value::Doc))
            }
            Kind::Method { of, name, arguments, .. } => match &arguments[..] {
                [key] if name.text == "containsKey" && self.is_doc(of) => {
                    self.constant_text(key).map(|key| {
                        let field = self.field(&key);
                        Code::new(move |run| Ok(Value::Bool(run.row.count(field).is_some())))
                    })
                }
                _ => None,
            },
            Kind::Call(name, arguments) if name.text == "$" && self.context.has_row => {
                match &arguments[..] {
                    [name, default] => Some(self.value_or(name, default, span)?),
                    _ => return Err(span.error("`$` takes a field's name and a default")),
                }
            }
            _ => None,
        })
    }

    /// Whether an expression is this name, and no variable hides it.
    pub(super) fn is_given(&self, expr: &Expr, name: &str) -> bool {
        matches!(&*expr.kind, Kind::Variable(own) if own == name && self.declared(name).is_none())
    }

    fn is_doc(&self, expr: &Expr) -> bool {
        self.context.has_row && self.is_given(expr, "doc")
    }

    fn is_source(&self, expr: &Expr) -> bool {
        let part = self.named_part(expr).filter(|_| self.context.has_row);
        part.is_some_and(|(of, name)| name == "_source" && self.is_given(of, "params"))
    }

    /// `of.name`, `of['name']` or `of.get('name')`.
    pub(super) fn named_part<'e>(&self, expr: &'e Expr) -> Option<(&'e Expr, String)> {
        match &*expr.kind {
            Kind::Member { of, name, .. } => Some((of, name.text.clone())),
            Kind::Index(of, key) => Some((of, self.constant_text(key)?)),
            Kind::Method { of, name, arguments, .. }
                if name.text == "get" && arguments.len() == 1 =>
            {
                Some((of, self.constant_text(&arguments[0])?))
            }
            _ => None,
        }
    }

    /// A literal text, a parameter that is one, or several of them joined.
    fn constant_text(&self, expr: &Expr) -> Option<String> {
        match &*expr.kind {
            Kind::Text(text) => Some(text.clone()),
            Kind::Binary(crate::number::Operator::Add, left, right) => {
                Some(self.constant_text(left)? + &self.constant_text(right)?)
            }
            _ => {
                let (_, name) =
                    self.named_part(expr).filter(|(of, _)| self.is_given(of, "params"))?;
                let value = self.context.params?.get(&name).filter(|_| self.input(&name).is_none());
                Some(value?.as_str()?.to_owned())
            }
        }
    }

    /// The name in `doc['name']`.
    fn field_name(&self, expr: &Expr) -> Option<String> {
        self.named_part(expr).filter(|(of, _)| self.is_doc(of)).map(|(_, name)| name)
    }

    /// The name of a field, and what is asked of it, if that needs no list of its values.
    fn asked(&self, expr: &Expr) -> Option<(String, FieldMember)> {
        let (of, name, is_call) = match &*expr.kind {
            Kind::Member { of, name, .. } => (of, name, false),
            Kind::Method { of, name, arguments, .. } if arguments.is_empty() => (of, name, true),
            _ => return None,
        };
        let member = match (name.text.as_str(), is_call) {
            ("value", false) | ("getValue", true) => FieldMember::Value,
            ("length", false) | ("size", true) => FieldMember::Size,
            ("empty", false) | ("isEmpty", true) => FieldMember::IsEmpty,
            _ => return None,
        };
        Some((self.field_name(of)?, member))
    }

    pub(super) fn is_member_of_field(&self, expr: &Expr) -> bool {
        self.asked(expr).is_some()
    }

    pub(super) fn field_member(&mut self, expr: &Expr) -> Option<(usize, FieldMember)> {
        self.asked(expr).map(|(name, member)| (self.field(&name), member))
    }

    fn field(&mut self, name: &str) -> usize {
        let fields = &mut self.program.reads.fields;
        fields.iter().position(|known| known == name).unwrap_or_else(|| {
            fields.push(name.to_owned());
            fields.len() - 1
        })
    }

    fn of_field(&mut self, name: String, member: FieldMember, span: Span) -> Code {
        let field = self.field(&name);
        let count = move |run: &Run| run.row.count(field).unwrap_or(0);
        match member {
            FieldMember::Value => Code::new(move |run| match run.row.value(field, 0, run.heap) {
                Ok(Value::Null) => Err(no_value(&name).at(span)),
                value => value.at(span),
            }),
            FieldMember::Size => Code::new(move |run| Ok(Value::size(count(run)))),
            FieldMember::IsEmpty => Code::new(move |run| Ok(Value::Bool(count(run) == 0))),
        }
    }

    /// `$(name, default)`.
    fn value_or(&mut self, name: &Expr, default: &Expr, span: Span) -> Result<Code> {
        let first = match self.constant_text(name).map(|name| self.field(&name)) {
            Some(field) => Code::new(move |run| run.row.value(field, 0, run.heap).at(span)),
            None => {
                self.program.reads.computed_fields = true;
                let name = self.expression(name)?;
                Code::new(move |run| {
                    let values = name.eval(run).and_then(|name| field_named(run, name)).at(span)?;
                    Ok(run.heap.slice(values.object()?).first().copied().unwrap_or(Value::Null))
                })
            }
        };
        let default = self.expression(default)?;
        Ok(Code::new(move |run| match first.eval(run)? {
            Value::Null => default.eval(run),
            value => Ok(value),
        }))
    }

    /// The variable that holds a member of `params`, if that differs from run to run.
    fn input(&self, name: &str) -> Option<String> {
        Some(format!("params.{name}"))
            .filter(|variable| self.context.variables.contains(&variable.as_str()))
    }

    fn parameter(&mut self, name: &str, span: Span) -> Result<Code> {
        if let Some(variable) = self.input(name) {
            return Ok(Code::Slot(self.local(&variable, span)?.slot));
        }
        if name == "_source" && self.context.has_row {
            self.program.reads.whole_source = true;
            return Ok(source(span));
        }
        let name = self.program.text(name);
        Ok(Code::Constant(
            self.program.constants.get(self.params.object()?, name)?.unwrap_or(Value::Null),
        ))
    }

    fn all_parameters(&mut self, span: Span) -> Result<Code> {
        let inputs = self.context.variables.iter().filter_map(|name| name.strip_prefix("params."));
        let keys: Vec<_> = inputs.clone().map(|name| self.program.text(name)).collect();
        let values = inputs.map(|name| self.parameter(name, span)).collect::<Result<Vec<_>>>()?;
        let constant = self.params;
        if keys.is_empty() {
            return Ok(Code::Constant(constant));
        }
        Ok(Code::new(move |run| {
            let all = run.heap.duplicate(constant).at(span)?;
            for (key, value) in keys.iter().zip(eval_all(&values, run)?) {
                run.heap.put(all.object()?, *key, value).at(span)?;
            }
            Ok(all)
        }))
    }
}

/// `params._source`, which is made once in a run.
fn source(span: Span) -> Code {
    Code::new(move |run| {
        if run.source == Value::Null {
            run.source = run.row.source(run.heap).at(span)?;
        }
        Ok(run.source)
    })
}
