//! The parser's place among the tokens, its limits, and the small steps that all its rules take.

use pivotry_base::{Error, Result};
use pivotry_plan::job::Text;

use super::tokens::{Lexeme, Token, tokens};
use super::tree::{Expr, Kind, Name, Span};

/// How deep brackets, calls and subqueries may go.
const MOST_NESTING: usize = 256;
/// How tall the tree may grow, where each operator of a chain such as `a + b + c` is a level too.
const MOST_HEIGHT: usize = 512;

pub(super) struct Parser<'a> {
    text: &'a Text,
    tokens: Vec<Token>,
    at: usize,
    nesting: usize,
    /// That of the tallest part so far of what is being read.
    height: usize,
    /// The `WITH` tables that can be named here.
    pub(super) defined: Vec<Name>,
    /// The other tables named so far, each once.
    pub(super) tables: Vec<Name>,
}

impl<'a> Parser<'a> {
    pub(super) fn new(text: &'a Text) -> Result<Self> {
        let (defined, tables) = Default::default();
        Ok(Self { text, tokens: tokens(text)?, at: 0, nesting: 0, height: 0, defined, tables })
    }

    /// The token so many ahead, or the end.
    pub(super) fn peek(&self, ahead: usize) -> &Token {
        &self.tokens[(self.at + ahead).min(self.tokens.len() - 1)]
    }

    /// The token so many ahead as it was typed, with its quotes if it has any.
    pub(super) fn spelling(&self, ahead: usize) -> &'a str {
        &self.text.as_str()[self.peek(ahead).span.clone()]
    }

    /// How far ahead the token after the `)` is, if the one so many ahead is a `(` that is closed.
    pub(super) fn past_brackets(&self, ahead: usize) -> Option<usize> {
        match self.peek(ahead).kind {
            Lexeme::Open(close) => Some(close? + 1 - self.at),
            _ => None,
        }
    }

    /// Whether these keywords and symbols, with spaces between them, begin so many tokens ahead.
    pub(super) fn sees_at(&self, ahead: usize, phrase: &str) -> bool {
        let mut words = phrase.split(' ').zip(ahead..);
        words.all(|(word, ahead)| self.spelling(ahead).eq_ignore_ascii_case(word))
    }

    pub(super) fn sees(&self, phrase: &str) -> bool {
        self.sees_at(0, phrase)
    }

    pub(super) fn sees_any(&self, ahead: usize, phrases: &[&str]) -> bool {
        phrases.iter().any(|phrase| self.sees_at(ahead, phrase))
    }

    pub(super) fn sees_name(&self, ahead: usize) -> bool {
        matches!(self.peek(ahead).kind, Lexeme::Word | Lexeme::Backticked(_))
    }

    /// Passes the next token, and gives its place.
    pub(super) fn advance(&mut self) -> Span {
        let span = self.span();
        self.at = (self.at + 1).min(self.tokens.len() - 1);
        span
    }

    /// Passes a phrase if it comes next.
    pub(super) fn eat(&mut self, phrase: &str) -> bool {
        let is_next = self.sees(phrase);
        if is_next {
            self.at += phrase.split(' ').count();
        }
        is_next
    }

    /// Passes the first of some phrases that comes next, and gives what it stands for.
    pub(super) fn choose<T: Clone>(&mut self, choices: &[(&str, T)]) -> Option<T> {
        choices.iter().find(|(phrase, _)| self.eat(phrase)).map(|(_, meaning)| meaning.clone())
    }

    pub(super) fn expect(&mut self, phrase: &str) -> Result<()> {
        if self.eat(phrase) { Ok(()) } else { Err(self.expected(&format!("'{phrase}'"))) }
    }

    /// Passes a text in quotes if one comes next, and gives its value.
    pub(super) fn text(&mut self) -> Option<String> {
        let Lexeme::Text(value) = &self.peek(0).kind else { return None };
        let value = value.clone();
        self.advance();
        Some(value)
    }

    pub(super) fn name(&mut self) -> Result<Name> {
        let text = match &self.peek(0).kind {
            Lexeme::Word => self.spelling(0).to_owned(),
            Lexeme::Backticked(name) => name.clone(),
            Lexeme::Text(value) => {
                return Err(self.expected("a name").with_help(format!(
                    "quotes make a text; a name goes in backticks, as in `{value}`"
                )));
            }
            _ => return Err(self.expected("a name")),
        };
        Ok(Name { text, span: self.advance() })
    }

    /// What a rule reads after a phrase, if that comes next.
    pub(super) fn after<T>(
        &mut self,
        phrase: &str,
        rule: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<Option<T>> {
        self.eat(phrase).then(|| rule(self)).transpose()
    }

    /// One or more, with commas between them.
    pub(super) fn list<T>(&mut self, rule: impl Fn(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = vec![rule(self)?];
        while self.eat(",") {
            items.push(rule(self)?);
        }
        Ok(items)
    }

    /// The list after a phrase, or an empty one if that does not come next.
    pub(super) fn list_after<T>(
        &mut self,
        phrase: &str,
        rule: impl Fn(&mut Self) -> Result<T>,
    ) -> Result<Vec<T>> {
        if self.eat(phrase) { self.list(rule) } else { Ok(Vec::new()) }
    }

    pub(super) fn bracketed<T>(&mut self, rule: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.expect("(")?;
        let inside = self.nested(rule)?;
        self.expect(")")?;
        Ok(inside)
    }

    pub(super) fn bracketed_list<T>(
        &mut self,
        rule: impl Fn(&mut Self) -> Result<T>,
    ) -> Result<Vec<T>> {
        self.bracketed(|parser| parser.list(rule))
    }

    /// A list in brackets, or one item without.
    pub(super) fn one_or_list<T>(
        &mut self,
        rule: impl Fn(&mut Self) -> Result<T>,
    ) -> Result<Vec<T>> {
        if self.sees("(") { self.bracketed_list(rule) } else { Ok(vec![rule(self)?]) }
    }

    /// Follows a rule one level further in. All recursion passes through here.
    #[recursive::recursive]
    pub(super) fn nested<T>(&mut self, rule: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.nesting == MOST_NESTING {
            let message = format!("the query is nested more than {MOST_NESTING} deep");
            return Err(self.fault(self.span(), message).with_help("split it into several steps"));
        }
        self.nesting += 1;
        let inside = rule(self);
        self.nesting -= 1;
        inside
    }

    /// Follows a rule whose tree [grows](Self::grow) from the ground, whatever stands beside it.
    pub(super) fn chain<T>(&mut self, rule: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let beside = std::mem::take(&mut self.height);
        let chain = rule(self);
        self.height = self.height.max(beside);
        chain
    }

    /// Counts a node on top of all that the current chain has read.
    pub(super) fn grow(&mut self) -> Result<()> {
        self.height += 1;
        if self.height > MOST_HEIGHT {
            let message = format!("the query chains more than {MOST_HEIGHT} operations");
            return Err(self.fault(self.span(), message).with_help("split it into several steps"));
        }
        Ok(())
    }

    /// The place of the next token.
    pub(super) fn span(&self) -> Span {
        self.peek(0).span.clone()
    }

    /// From a byte to the end of the last token passed.
    pub(super) fn since(&self, start: usize) -> Span {
        start..self.tokens[self.at.saturating_sub(1)].span.end.max(start)
    }

    /// The expression that began at a byte and has just ended.
    pub(super) fn node(&self, start: usize, kind: impl Into<Kind>) -> Expr {
        Expr { kind: kind.into(), span: self.since(start) }
    }

    pub(super) fn fault(&self, span: Span, message: impl Into<String>) -> Error {
        Error::job(message).at(self.text.locate(span))
    }

    pub(super) fn expected(&self, what: &str) -> Error {
        let found = match self.peek(0).kind {
            Lexeme::End => "the query ends".to_owned(),
            Lexeme::Text(_) => "found a text".to_owned(),
            _ => format!("found '{}'", self.spelling(0)),
        };
        self.fault(self.span(), format!("expected {what}, but {found}"))
    }
}
