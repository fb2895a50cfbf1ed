//! Which slot a variable's name stands for.

use std::collections::HashMap;

use super::Compiler;
use crate::Result;
use crate::error::Span;
use crate::syntax::Variable;
use crate::types::Type;

/// What is known of a function while it is compiled.
pub(super) struct Frame {
    visible: HashMap<String, Local>,
    /// The declared ones among them, in order.
    declared: Vec<String>,
    pub(super) slots: usize,
    /// Each captured value's slot in the frame around this one, and its slot here.
    pub(super) captures: Vec<(usize, usize)>,
    pub(super) returns: Type,
    pub(super) is_script: bool,
    /// How many loops are around the current statement.
    pub(super) loops: usize,
}

#[derive(Clone, Copy)]
pub(super) struct Local {
    pub(super) slot: usize,
    pub(super) declared: Type,
    /// Whether assigning to it would change only a copy.
    pub(super) is_copy: bool,
}

impl Frame {
    pub(super) fn new(returns: Type) -> Self {
        let (visible, declared, captures) = Default::default();
        Self { visible, declared, slots: 0, captures, returns, is_script: false, loops: 0 }
    }

    pub(super) fn script() -> Self {
        Self { is_script: true, ..Self::new(Type::ANY) }
    }

    pub(super) fn new_slot(&mut self) -> usize {
        self.slots += 1;
        self.slots - 1
    }
}

impl Compiler<'_> {
    pub(super) fn frame(&mut self) -> &mut Frame {
        let last = self.frames.len() - 1;
        &mut self.frames[last]
    }

    pub(super) fn declare(&mut self, Variable { declared, name }: &Variable) -> Result<usize> {
        let given = self.context.variables.len();
        let frame = self.frame();
        let slot = frame.new_slot();
        let local = Local { slot, declared: *declared, is_copy: frame.is_script && slot < given };
        if frame.visible.insert(name.text.clone(), local).is_some() {
            return Err(name.span.error(format!("the variable '{}' is declared twice", name.text)));
        }
        frame.declared.push(name.text.clone());
        Ok(slot)
    }

    /// Compiles something whose variables end with it.
    pub(super) fn scoped<T>(&mut self, compile: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let outer = self.frame().declared.len();
        let compiled = crate::with_stack(|| compile(self))?;
        let frame = self.frame();
        frame.declared.drain(outer..).for_each(|name| _ = frame.visible.remove(&name));
        Ok(compiled)
    }

    /// The type of a variable, if there is one of this name.
    pub(super) fn declared(&self, name: &str) -> Option<Type> {
        Some(self.frames.iter().rev().find_map(|frame| frame.visible.get(name))?.declared)
    }

    /// A variable, which each lambda between here and its declaration captures.
    pub(super) fn local(&mut self, name: &str, span: Span) -> Result<Local> {
        let owner = self.frames.iter().rposition(|frame| frame.visible.contains_key(name));
        let owner = owner.ok_or_else(|| span.error(format!("unknown variable '{name}'")))?;
        let mut local = self.frames[owner].visible[name];
        for frame in &mut self.frames[owner + 1..] {
            let slot = frame.new_slot();
            frame.captures.push((local.slot, slot));
            local = Local { slot, is_copy: true, ..local };
            frame.visible.insert(name.to_owned(), local);
        }
        Ok(local)
    }
}
