//! A second, quicker form of the expressions that only read and compute numbers.
//!
//! A [`Value`] moves between closures through memory, which costs several times what an addition does;
//! a [`Number`] stays in registers. The quick form changes nothing and cannot fail, so wherever it meets
//! something that is no number it just gives up, and the general form runs instead.

use super::row::FieldMember;
use super::{Code, Compiler};
use crate::heap::Key;
use crate::machine::Run;
use crate::syntax::{Expr, Kind};
use crate::{Number, Value, with_stack};

/// The commonest operands cost no call of their own.
pub(super) enum Quick {
    Constant(Number),
    Field(usize),
    Computed(Box<dyn Fn(&Run) -> Number + Send + Sync>),
}

impl Quick {
    fn new(compute: impl Fn(&Run) -> Number + Send + Sync + 'static) -> Self {
        Self::Computed(Box::new(compute))
    }

    #[inline(always)]
    pub(super) fn eval(&self, run: &Run) -> Number {
        match self {
            Self::Constant(number) => *number,
            Self::Field(field) => run.row.number(*field),
            Self::Computed(compute) => compute(run),
        }
    }
}

impl Compiler<'_> {
    /// The quick form of an expression that has compiled, if it has one.
    pub(super) fn quick(&mut self, expr: &Expr) -> Option<Quick> {
        if let Some((field, member)) = self.field_member(expr) {
            let count = move |run: &Run| run.row.count(field).unwrap_or(0);
            return Some(match member {
                FieldMember::Value => Quick::Field(field),
                FieldMember::Size => Quick::new(move |run| Number::int(count(run) as i32)),
                FieldMember::IsEmpty => Quick::new(move |run| Number::boolean(count(run) == 0)),
            });
        }
        if let Some((slot, key)) = self.member_of_variable(expr) {
            return Some(Quick::new(move |run| {
                run.heap.peek(run.read(slot), key).map_or(Number::NONE, Number::of)
            }));
        }
        let mut operand = |expr| with_stack(|| self.quick(expr));
        Some(match &*expr.kind {
            Kind::Binary(operator, left, right) => {
                let (operator, left, right) = (*operator, operand(left)?, operand(right)?);
                Quick::new(move |run| operator.on_quick(left.eval(run), right.eval(run)))
            }
            _ => match self.leaf(expr)? {
                Code::Constant(value) => {
                    Quick::Constant(Some(Number::of(&value)).filter(|number| number.is_some())?)
                }
                Code::Slot(slot) => Quick::new(move |run| Number::of(run.read(slot))),
                Code::Computed(_) => return None,
            },
        })
    }

    /// A literal, a variable or a parameter. Compiling `doc` or `_source` alone would ask for every field.
    fn leaf(&mut self, expr: &Expr) -> Option<Code> {
        let is_leaf = match (&*expr.kind, self.named_part(expr)) {
            (Kind::Literal(_), _) => true,
            (Kind::Variable(name), _) => self.declared(name).is_some(),
            (_, part) => {
                part.is_some_and(|(of, name)| self.is_given(of, "params") && name != "_source")
            }
        };
        is_leaf.then(|| self.expression(expr).ok())?
    }

    /// The slot and the key in `state.sum` or `state['sum']`.
    pub(super) fn member_of_variable(&mut self, expr: &Expr) -> Option<(usize, Key)> {
        let (of, name) = self.named_part(expr)?;
        let Code::Slot(slot) = self.leaf(of)? else { return None };
        let name = self.program.text(&name);
        Some((slot, self.program.constants.key(name).ok()?))
    }

    /// An expression that tries its quick form first, if it computes enough for that to pay.
    pub(super) fn hastened(&mut self, expr: &Expr) -> crate::Result<Code> {
        let general = self.expression(expr)?;
        let quick = matches!(*expr.kind, Kind::Binary(..)).then(|| self.quick(expr));
        let Some(quick) = quick.flatten() else { return Ok(general) };
        Ok(Code::new(move |run| match quick.eval(run).value() {
            Value::Null => general.eval(run),
            value => Ok(value),
        }))
    }
}
