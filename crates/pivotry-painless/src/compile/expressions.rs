//! Compiling literals and operators.

use std::sync::Arc;

use super::quick::Quick;
use super::{Code, Compiler};
use crate::error::{At, Span};
use crate::heap::Object;
use crate::machine::Run;
use crate::number::Operator;
use crate::syntax::{Expr, Kind};
use crate::types::Type;
use crate::{Heap, Pattern, Result, Value, with_stack};

/// An expression that must give a boolean.
pub(super) struct Condition(Option<Quick>, Code, Span);

impl Condition {
    #[inline(always)]
    pub(super) fn holds(&self, run: &mut Run) -> Result<bool> {
        match self.0.as_ref().and_then(|quick| quick.eval(run).as_boolean()) {
            Some(holds) => Ok(holds),
            None => self.1.eval(run)?.boolean().at(self.2),
        }
    }
}

pub(super) fn eval_all(codes: &[Code], run: &mut Run) -> Result<Vec<Value>> {
    codes.iter().map(|code| code.eval(run)).collect()
}

impl Compiler<'_> {
    pub(super) fn condition(&mut self, expr: &Expr) -> Result<Condition> {
        let general = self.expression(expr)?;
        // Their operands are conditions, and have quick forms of their own.
        let is_logic = matches!(*expr.kind, Kind::And(..) | Kind::Or(..) | Kind::Not(_));
        Ok(Condition((!is_logic).then(|| self.quick(expr)).flatten(), general, expr.span))
    }

    pub(super) fn expressions(&mut self, exprs: &[Expr]) -> Result<Vec<Code>> {
        exprs.iter().map(|expr| self.expression(expr)).collect()
    }

    pub(super) fn expression(&mut self, expr: &Expr) -> Result<Code> {
        with_stack(|| match self.given(expr)? {
            Some(code) => Ok(code),
            None => self.computed(&expr.kind, expr.span),
        })
        .at(expr.span)
    }

    fn computed(&mut self, kind: &Kind, span: Span) -> Result<Code> {
        Ok(match kind {
            Kind::Literal(value) => Code::Constant(*value),
            Kind::Text(text) => Code::Constant(self.program.text(text)),
            Kind::Regex(source, flags) => {
                let pattern = Object::Pattern(Arc::new(Pattern::new(source, flags)?));
                Code::Constant(Value::Pattern(self.program.constants.add(pattern)))
            }
            Kind::Variable(name) => Code::Slot(self.local(name, span)?.slot),
            Kind::List(items) => {
                let items = self.expressions(items)?;
                Code::new(move |run| {
                    let items = eval_all(&items, run)?;
                    run.heap.spend(items.len()).at(span).map(|()| run.heap.list(items))
                })
            }
            Kind::Map(entries) => self.map(entries, span)?,
            Kind::SizedArray(declared, sizes) => {
                let (declared, sizes) = (*declared, self.expressions(sizes)?);
                Code::new(move |run| {
                    new_array(declared, &eval_all(&sizes, run)?, run.heap).at(span)
                })
            }
            Kind::Array(declared, items) => {
                let item = declared.item();
                let items =
                    items.iter().map(|own| Ok(self.expression(own)?.assigned(item, own.span)));
                let items = items.collect::<Result<Vec<_>>>()?;
                Code::new(move |run| {
                    let items = eval_all(&items, run)?;
                    Ok(Value::Array(run.heap.list(items).object()?, item))
                })
            }
            Kind::Member { of, name, is_safe } => self.member(of, name, *is_safe, span)?,
            Kind::Index(of, key) => self.index(of, key, span)?,
            Kind::Assign { target, operator, value, gives_old } => {
                self.assignment(target, *operator, value, *gives_old, span)?
            }
            Kind::Method { of, name, is_safe, arguments } => {
                self.method(of, name, *is_safe, arguments, span)?
            }
            Kind::Call(name, arguments) => self.call(name, arguments, span)?,
            Kind::Static { class, name, arguments } => {
                self.of_class(class, name, arguments.as_deref(), span)?
            }
            Kind::Lambda(parameters, body) => self.lambda(parameters, body)?,
            Kind::Reference(owner, name) => self.reference(owner, name, span)?,
            Kind::Not(operand) => {
                let operand = self.condition(operand)?;
                Code::new(move |run| Ok(Value::Bool(!operand.holds(run)?)))
            }
            Kind::Binary(operator, left, right) => {
                let (operator, left, right) =
                    (*operator, self.expression(left)?, self.expression(right)?);
                Code::new(move |run| {
                    operator.apply(left.eval(run)?, right.eval(run)?, run.heap).at(span)
                })
            }
            Kind::And(left, right) => {
                let (left, right) = (self.condition(left)?, self.condition(right)?);
                Code::new(move |run| Ok(Value::Bool(left.holds(run)? && right.holds(run)?)))
            }
            Kind::Or(left, right) => {
                let (left, right) = (self.condition(left)?, self.condition(right)?);
                Code::new(move |run| Ok(Value::Bool(left.holds(run)? || right.holds(run)?)))
            }
            Kind::Otherwise(left, right) => {
                let (left, right) = (self.expression(left)?, self.expression(right)?);
                Code::new(move |run| match left.eval(run)? {
                    Value::Null => right.eval(run),
                    value => Ok(value),
                })
            }
            Kind::Conditional(condition, then, otherwise) => {
                let (condition, common) =
                    (self.condition(condition)?, self.common_type(then, otherwise));
                let (then, otherwise) = (self.expression(then)?, self.expression(otherwise)?);
                Code::new(move |run| {
                    if condition.holds(run)? { &then } else { &otherwise }.eval(run)
                })
                .assigned(common, span)
            }
            Kind::Cast(to, operand) => {
                let (to, operand) = (*to, self.expression(operand)?);
                Code::new(move |run| to.cast(operand.eval(run)?, run.heap).at(span))
            }
            Kind::InstanceOf(operand, class) => {
                let (class, operand) = (*class, self.expression(operand)?);
                Code::new(move |run| Ok(Value::Bool(class.holds(operand.eval(run)?))))
            }
        })
    }

    fn map(&mut self, entries: &[(Expr, Expr)], span: Span) -> Result<Code> {
        let entries =
            entries.iter().map(|(key, value)| Ok((self.expression(key)?, self.expression(value)?)));
        let entries = entries.collect::<Result<Vec<_>>>()?;
        Ok(Code::new(move |run| {
            let map = run.heap.map();
            for (key, value) in &entries {
                let (key, value) = (key.eval(run)?, value.eval(run)?);
                run.heap.put(map, key, value).at(span)?;
            }
            Ok(Value::Map(map))
        }))
    }

    /// The type of a choice between two values: `c ? 1 : 2.0` is a double either way.
    fn common_type(&self, a: &Expr, b: &Expr) -> Type {
        let (a, b) = (self.static_type(a), self.static_type(b));
        if a == b { a } else { a.promoted(b) }
    }

    /// An expression's type, as far as it shows without running.
    fn static_type(&self, expr: &Expr) -> Type {
        match &*expr.kind {
            Kind::Literal(value) => Type::of_value(*value),
            Kind::Variable(name) => self.declared(name).unwrap_or(Type::ANY),
            Kind::Cast(to, _) => *to,
            Kind::Binary(operator, left, right) if Operator::is_arithmetic(*operator) => {
                self.static_type(left).promoted(self.static_type(right))
            }
            Kind::Conditional(_, then, otherwise) => self.common_type(then, otherwise),
            _ => Type::ANY,
        }
    }

    /// Whether an expression is sure not to give a collection.
    pub(super) fn is_single(&self, expr: &Expr) -> bool {
        match &*expr.kind {
            Kind::Literal(_) | Kind::Text(_) | Kind::Binary(..) | Kind::InstanceOf(..) => true,
            Kind::Not(_) | Kind::And(..) | Kind::Or(..) => true,
            Kind::Conditional(_, a, b) | Kind::Otherwise(a, b) => {
                self.is_single(a) && self.is_single(b)
            }
            Kind::Static { class, .. } => class == "Math",
            _ => {
                let declared = self.static_type(expr);
                declared.is_primitive()
                    || Some(declared) == Type::named("String")
                    || self.is_member_of_field(expr)
            }
        }
    }
}

fn new_array(declared: Type, sizes: &[Value], heap: &mut Heap) -> Result<Value> {
    let Some((size, inner)) = sizes.split_first() else { return Ok(declared.initial()) };
    let size = size.position(i32::MAX as usize)?;
    heap.make_room(size * size_of::<Value>())?;
    heap.spend(1 + size / 16)?;
    let mut items = Vec::with_capacity(size);
    for _ in 0..size {
        items.push(new_array(declared.item(), inner, heap)?);
    }
    Ok(Value::Array(heap.list(items).object()?, declared.item()))
}
