//! Just enough of Spark's SQL to tell its words from its quotes and comments. Any text can be cut so,
//! also one with placeholders or mistakes.

use std::ops::Range;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    /// A name, a keyword or a number.
    Word,
    /// A name in backticks.
    Name,
    /// A text in these quotes, in which a backslash escapes.
    Text(char),
    /// The same after `r`, where it does not.
    RawText(char),
    Comment,
    /// Any other character but white space.
    Mark,
}

#[derive(Clone, Debug)]
pub(super) struct Token<'a> {
    pub kind: Kind,
    /// With its quotes.
    pub text: &'a str,
    pub span: Range<usize>,
}

impl Token<'_> {
    /// Whether it is this keyword or mark.
    pub fn is(&self, word: &str) -> bool {
        self.text.eq_ignore_ascii_case(word)
    }

    /// What it names, if it could be a name.
    pub fn name(&self) -> Option<&str> {
        match self.kind {
            Kind::Word if !self.text.starts_with(char::is_numeric) => Some(self.text),
            Kind::Name => Some(self.text.trim_matches('`')),
            _ => None,
        }
    }
}

pub(super) fn is_in_word(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

pub(super) fn tokens(sql: &str) -> impl Iterator<Item = Token<'_>> {
    let mut at = 0;
    std::iter::from_fn(move || {
        let rest = sql[at..].trim_start();
        let (kind, length) = first(rest)?;
        let start = sql.len() - rest.len();
        at = start + length;
        Some(Token { kind, text: &rest[..length], span: start..at })
    })
}

/// Whether a query has a name anywhere, in any letter case.
pub(super) fn mentions(sql: &str, name: &str) -> bool {
    tokens(sql).any(|token| token.name().is_some_and(|own| own.eq_ignore_ascii_case(name)))
}

/// The kind and length of the first token. What is left open runs to the end.
fn first(sql: &str) -> Option<(Kind, usize)> {
    let mut characters = sql.chars();
    Some(match (characters.next()?, characters.next()) {
        ('-', Some('-')) => (Kind::Comment, sql.find(['\n', '\r']).unwrap_or(sql.len())),
        ('/', Some('*')) => (Kind::Comment, comment(sql)),
        ('`', _) => (Kind::Name, quoted(sql, '`', false)),
        (quote @ ('\'' | '"'), _) => (Kind::Text(quote), quoted(sql, quote, true)),
        ('r' | 'R', Some(quote @ ('\'' | '"'))) => {
            (Kind::RawText(quote), 1 + quoted(&sql[1..], quote, false))
        }
        (letter, _) if is_in_word(letter) => {
            (Kind::Word, sql.find(|next| !is_in_word(next)).unwrap_or(sql.len()))
        }
        (mark, _) => (Kind::Mark, mark.len_utf8()),
    })
}

fn quoted(sql: &str, quote: char, has_escapes: bool) -> usize {
    let mut is_escaped = false;
    let end = sql[1..].find(|character| {
        let ends = character == quote && !is_escaped;
        is_escaped = has_escapes && !is_escaped && character == '\\';
        ends
    });
    end.map_or(sql.len(), |end| end + 2)
}

/// Comments in brackets nest.
fn comment(sql: &str) -> usize {
    let (mut at, mut depth) = (2, 1);
    while depth > 0 && at < sql.len() {
        (at, depth) = match sql.as_bytes()[at..] {
            [b'/', b'*', ..] => (at + 2, depth + 1),
            [b'*', b'/', ..] => (at + 2, depth - 1),
            _ => (at + 1, depth),
        };
    }
    at
}
