//! Lucene's query syntax, which Elasticsearch's `query_string` and Solr's standard parser share.
//!
//! Its operators have no precedence. They only mark the clauses beside them as required, optional or
//! forbidden.

use pivotry_base::{Error, Result};

use super::compare::End;
use crate::job::Text;

/// Each level of brackets nests the SQL a few levels deeper.
const DEEPEST: usize = 40;

#[derive(Debug)]
pub(in crate::dialects) enum Lucene {
    Group(Vec<(Occur, Lucene)>),
    /// A term, and its field unless that is the default one.
    Term(Option<Text>, Term),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::dialects) enum Occur {
    Required,
    Optional,
    Forbidden,
}

#[derive(Debug)]
pub(in crate::dialects) enum Term {
    /// `*`
    Any,
    Word(Text),
    Phrase(Text),
    /// With its backslashes.
    Wildcard(Text),
    /// With its backslashes.
    Regexp(Text),
    /// An end that is `*` is left out.
    Range(Vec<End>),
}

/// Reads a query. `usual` is what a clause is that no operator marks.
pub(in crate::dialects) fn parse(text: &Text, usual: Occur) -> Result<Lucene> {
    let mut parser = Parser { text, at: 0, usual };
    let query = parser.group(None, 0)?;
    if parser.rest().is_empty() { Ok(query) } else { Err(parser.error("this `)` closes nothing")) }
}

struct Parser<'a> {
    text: &'a Text,
    at: usize,
    usual: Occur,
}

impl<'a> Parser<'a> {
    fn group(&mut self, field: Option<&Text>, depth: usize) -> Result<Lucene> {
        if depth > DEEPEST {
            return Err(self.error(&format!("brackets nest more than {DEEPEST} deep")));
        }
        let mut clauses: Vec<(Occur, Lucene)> = Vec::new();
        while !self.skip_space().is_empty() && !self.rest().starts_with(')') {
            let joined = match clauses.last_mut() {
                Some((before, _)) => self.conjunction().inspect(|&joined| {
                    let demotes = joined == Occur::Optional && self.usual == Occur::Required;
                    if *before != Occur::Forbidden && (joined == Occur::Required || demotes) {
                        *before = joined;
                    }
                }),
                None => None,
            };
            self.skip_space();
            let occur = if self.take("-") || self.take("!") || self.take_word("NOT") {
                Occur::Forbidden
            } else if self.take("+") && self.usual == Occur::Optional {
                Occur::Required
            } else {
                joined.unwrap_or(self.usual)
            };
            clauses.push((occur, self.clause(field, depth)?));
        }
        Ok(Lucene::Group(clauses))
    }

    fn conjunction(&mut self) -> Option<Occur> {
        if self.take_word("AND") || self.take("&&") {
            Some(Occur::Required)
        } else {
            (self.take_word("OR") || self.take("||")).then_some(Occur::Optional)
        }
    }

    fn clause(&mut self, field: Option<&Text>, depth: usize) -> Result<Lucene> {
        self.skip_space();
        let start = self.at;
        if self.conjunction().is_some() || self.take_word("NOT") {
            self.at = start;
            return Err(self.error("expected a term, not an operator"));
        }
        let name = self.until(|c| ends_word(c) || ":/".contains(c));
        let is_named = !name.is_empty() && !name.starts_with(['<', '>']) && self.take(":");
        let own = is_named.then(|| unescaped(&name));
        self.at = if is_named { self.at } else { start };
        let field = own.as_ref().or(field);
        self.skip_space();
        let clause = if self.take("(") {
            let group = self.group(field, depth + 1)?;
            if matches!(&group, Lucene::Group(clauses) if clauses.is_empty()) {
                return Err(self.error("expected a term"));
            }
            self.expect(")")?;
            group
        } else {
            Lucene::Term(field.cloned(), self.term()?)
        };
        // A boost changes scores alone.
        if self.take("^") && self.until(ends_word).parse::<f64>().is_err() {
            return Err(self.error("expected a number after `^`"));
        }
        if self.rest().starts_with('~') {
            return Err(self.error("fuzzy and proximity searches (`~`) are not supported"));
        }
        Ok(clause)
    }

    fn term(&mut self) -> Result<Term> {
        for (mark, is_lower, is_included) in
            [(">=", true, true), (">", true, false), ("<=", false, true), ("<", false, false)]
        {
            if self.take(mark) {
                return Ok(Term::Range(vec![End {
                    literal: self.value()?,
                    is_lower,
                    is_included,
                }]));
            }
        }
        if self.rest().starts_with("{!") {
            return Err(self.error("local parameters (`{!`) are not supported"));
        } else if self.rest().starts_with(['[', '{']) {
            return self.range();
        } else if self.rest().starts_with('"') {
            return self.value().map(Term::Phrase);
        } else if self.take("/") {
            let regexp = self.until(|c| c == '/');
            return self.expect("/").map(|()| Term::Regexp(regexp));
        }
        let start = self.at;
        self.until(|c| ends_word(c) || "*?".contains(c));
        let has_wildcard = self.rest().starts_with(['*', '?']);
        self.at = start;
        match has_wildcard.then(|| self.until(ends_word)) {
            Some(word) if word.as_str() == "*" => Ok(Term::Any),
            Some(word) => Ok(Term::Wildcard(word)),
            None => self.value().map(Term::Word),
        }
    }

    fn range(&mut self) -> Result<Term> {
        let has_lower = self.rest().starts_with('[');
        self.at += 1;
        let lower = self.bound()?;
        self.expect("TO")?;
        let upper = self.bound()?;
        let has_upper = !self.take("}") && self.expect("]").map(|()| true)?;
        let ends = [(lower, true, has_lower), (upper, false, has_upper)].into_iter();
        let end = |(literal, is_lower, is_included): (Option<Text>, _, _)| {
            Some(End { literal: literal?, is_lower, is_included })
        };
        Ok(Term::Range(ends.filter_map(end).collect()))
    }

    fn bound(&mut self) -> Result<Option<Text>> {
        let is_open = self.skip_space().starts_with('*');
        let value = self.value()?;
        self.skip_space();
        Ok(Some(value).filter(|value| !(is_open && value.as_str() == "*")))
    }

    /// A word, or any text in quotes.
    fn value(&mut self) -> Result<Text> {
        let is_quoted = self.take("\"");
        let value = self.until(|c| if is_quoted { c == '"' } else { ends_word(c) });
        if is_quoted {
            self.expect("\"")?;
        } else if value.is_empty() {
            return Err(self.error("expected a term"));
        }
        Ok(unescaped(&value))
    }

    /// The text up to a character that has no backslash before it.
    fn until(&mut self, stops: impl Fn(char) -> bool) -> Text {
        let (start, mut is_escaped) = (self.at, false);
        let end = self.rest().find(|character| {
            let stops = !is_escaped && stops(character);
            is_escaped = !is_escaped && character == '\\';
            stops
        });
        self.at += end.unwrap_or(self.rest().len());
        // A place of its own would cost each word a comparison of the whole query.
        self.text.reworded(&self.text[start..self.at])
    }

    fn rest(&self) -> &'a str {
        &self.text[self.at..]
    }

    fn skip_space(&mut self) -> &'a str {
        self.at = self.text.len() - self.rest().trim_start().len();
        self.rest()
    }

    fn take(&mut self, mark: &str) -> bool {
        let is_next = self.rest().starts_with(mark);
        self.at += if is_next { mark.len() } else { 0 };
        is_next
    }

    fn take_word(&mut self, word: &str) -> bool {
        let after = self.rest().strip_prefix(word);
        after.is_some_and(|after| after.chars().next().is_none_or(ends_word)) && self.take(word)
    }

    fn expect(&mut self, mark: &str) -> Result<()> {
        if self.take(mark) { Ok(()) } else { Err(self.error(&format!("expected `{mark}`"))) }
    }

    fn error(&self, cause: &str) -> Error {
        let end = self.text.ceil_char_boundary(self.at + 1);
        let place = if self.at == end { 0..end } else { self.at..end };
        Error::job(format!("cannot read the query '{}': {cause}", self.text))
            .at(self.text.locate(place))
    }
}

fn ends_word(character: char) -> bool {
    character.is_whitespace() || "()[]{}\"^~".contains(character)
}

fn unescaped(text: &Text) -> Text {
    let (mut plain, mut rest) = (String::new(), text.chars());
    while let Some(character) = rest.next() {
        plain.push(if character == '\\' { rest.next().unwrap_or(character) } else { character });
    }
    text.reworded(plain)
}
