//! What statements and expressions are both read with: tokens, names, types and a limit on nesting.

use super::lexer::{Token, is_word, tokens};
use super::{Name, Variable};
use crate::error::Span;
use crate::types::Type;
use crate::{Error, Result, with_stack};

/// How deep a tree may be, since compiling, running and dropping it all recurse.
const DEEPEST: usize = 400;

const KEYWORDS: &[&str] = &[
    "break",
    "catch",
    "continue",
    "do",
    "else",
    "false",
    "for",
    "if",
    "in",
    "instanceof",
    "new",
    "null",
    "return",
    "this",
    "throw",
    "true",
    "try",
    "while",
];

pub(super) struct Parser<'a> {
    tokens: Vec<(Token<'a>, Span)>,
    pub(super) at: usize,
    depth: usize,
    /// The greatest depth within what is being read.
    deepest: usize,
}

impl<'a> Parser<'a> {
    pub(super) fn new(source: &'a str) -> Result<Self> {
        Ok(Self { tokens: tokens(source)?, at: 0, depth: 0, deepest: 0 })
    }

    pub(super) fn token(&self) -> &Token<'a> {
        &self.tokens[self.at].0
    }

    pub(super) fn span(&self) -> Span {
        self.tokens[self.at].1
    }

    /// From a start to the end of the last token read.
    pub(super) fn since(&self, start: Span) -> Span {
        Span { start: start.start, end: self.tokens[self.at.saturating_sub(1)].1.end }
    }

    /// The word or mark that is so many tokens ahead, or an empty text.
    pub(super) fn ahead(&self, tokens: usize) -> &'a str {
        match self.tokens.get(self.at + tokens) {
            Some((Token::Plain(plain), _)) => plain,
            _ => "",
        }
    }

    pub(super) fn eat(&mut self, plain: &str) -> bool {
        let is_next = self.ahead(0) == plain;
        self.at += usize::from(is_next);
        is_next
    }

    pub(super) fn expect(&mut self, plain: &str) -> Result<()> {
        if self.eat(plain) { Ok(()) } else { Err(self.expected(&format!("`{plain}`"))) }
    }

    pub(super) fn expected(&self, what: &str) -> Error {
        self.span().error(format!("expected {what}"))
    }

    /// Reads a part of the tree that is one level further down.
    pub(super) fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let outer = std::mem::replace(&mut self.deepest, self.depth);
        self.depth += 1;
        self.wrap()?;
        let part = with_stack(|| read(self));
        self.depth -= 1;
        self.deepest = self.deepest.max(outer);
        part
    }

    /// Counts a node that goes on top of all that has been read at this level, as in `a + b + c`.
    pub(super) fn wrap(&mut self) -> Result<()> {
        self.deepest += 1;
        if self.deepest > DEEPEST {
            return Err(self.span().error(format!("the script nests more than {DEEPEST} deep")));
        }
        Ok(())
    }

    /// Items between commas, and the mark that closes them.
    pub(super) fn until<T>(
        &mut self,
        close: &str,
        mut item: impl FnMut(&mut Self) -> Result<T>,
    ) -> Result<Vec<T>> {
        let mut items = Vec::new();
        while !self.eat(close) {
            if !items.is_empty() && !self.eat(",") {
                return Err(self.expected(&format!("`,` or `{close}`")));
            }
            items.push(item(self)?);
        }
        Ok(items)
    }

    /// Any word, as may follow a dot.
    pub(super) fn word(&mut self) -> Result<Name> {
        if !is_word(self.ahead(0)) {
            return Err(self.expected("a name"));
        }
        let name = Name { text: self.ahead(0).to_owned(), span: self.span() };
        self.at += 1;
        Ok(name)
    }

    pub(super) fn is_name(&self, ahead: usize) -> bool {
        is_word(self.ahead(ahead)) && !KEYWORDS.contains(&self.ahead(ahead))
    }

    pub(super) fn name(&mut self) -> Result<Name> {
        if self.is_name(0) { self.word() } else { Err(self.expected("a name")) }
    }

    /// Reads a class's name, if one is next. Its package means nothing here.
    pub(super) fn class(&mut self) -> Option<(&'a str, Type)> {
        let mut length = 0;
        let is_package = |ahead: usize| {
            self.ahead(ahead).starts_with(char::is_lowercase) && self.ahead(ahead + 1) == "."
        };
        while self.ahead(0) == "java" && is_package(length) {
            length += 2;
        }
        let (name, length) = match [0, 1, 2].map(|part| self.ahead(length + part)) {
            ["Map", ".", "Entry"] => ("Map.Entry", length + 3),
            [name, ..] => (name, length + 1),
        };
        let class = Type::named(name)?;
        self.at += length;
        Some((name, class))
    }

    /// Reads a type, if one is next.
    pub(super) fn declared(&mut self) -> Option<Type> {
        let (_, mut declared) = self.class()?;
        while (self.ahead(0), self.ahead(1)) == ("[", "]") {
            self.at += 2;
            declared.dimensions = declared.dimensions.saturating_add(1);
        }
        Some(declared)
    }

    /// Reads something only if it is all there.
    pub(super) fn attempt<T>(&mut self, read: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        let start = self.at;
        let read = read(self);
        self.at = if read.is_some() { self.at } else { start };
        read
    }

    /// Reads a type and a name, if they are next.
    pub(super) fn typed_variable(&mut self) -> Option<Variable> {
        self.attempt(|parser| {
            Some(Variable { declared: parser.declared()?, name: parser.name().ok()? })
        })
    }

    /// A name, with or without a type.
    pub(super) fn variable(&mut self) -> Result<Variable> {
        match self.typed_variable() {
            Some(variable) => Ok(variable),
            None => Ok(Variable { declared: Type::ANY, name: self.name()? }),
        }
    }
}
