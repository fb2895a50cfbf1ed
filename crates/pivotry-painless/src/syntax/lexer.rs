//! Cutting a script into tokens.

use crate::error::Span;
use crate::{Result, Value};

/// Longer ones first, so that the first that fits is the right one.
const MARKS: &[&str] = &[
    ">>>=", "===", "!==", "==~", "<<=", ">>=", ">>>", "==", "!=", "=~", "<=", ">=", "&&", "||",
    "++", "--", "+=", "-=", "*=", "/=", "%=", "&=", "|=", "^=", "<<", ">>", "->", "::", "?.", "?:",
    "+", "-", "*", "/", "%", "&", "|", "^", "~", "!", "<", ">", "=", "?", ":", ".", ",", ";", "(",
    ")", "[", "]", "{", "}",
];

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Token<'a> {
    /// A name, a keyword or a mark.
    Plain(&'a str),
    /// Not yet read, since whether it fits its type depends on a minus before it.
    Number(&'a str),
    Text(String),
    Regex(&'a str, &'a str),
    End,
}

pub(super) fn is_word(text: &str) -> bool {
    text.starts_with(|first: char| first.is_alphabetic() || first == '_' || first == '$')
}

/// The tokens, of which the last is [`Token::End`].
pub(super) fn tokens(source: &str) -> Result<Vec<(Token<'_>, Span)>> {
    let (mut tokens, mut rest) = (Vec::<(Token, Span)>::new(), source.trim_start());
    while let Some(first) = rest.chars().next() {
        let start = source.len() - rest.len();
        let here = Span { start, end: start + first.len_utf8() };
        let unclosed = |what| Span { start, end: source.len() }.error(format!("{what} never ends"));
        let (token, length) = if rest.starts_with("//") {
            (None, rest.find('\n').unwrap_or(rest.len()))
        } else if let Some(comment) = rest.strip_prefix("/*") {
            (None, comment.find("*/").ok_or_else(|| unclosed("a comment"))? + "/**/".len())
        } else if first == '\'' || first == '"' {
            let end = closing(rest, first).ok_or_else(|| unclosed("a string"))?;
            (Some(Token::Text(unescaped(&rest[1..end]))), end + 1)
        } else if first == '/' && !tokens.last().is_some_and(|(last, _)| ends_operand(last)) {
            let end = closing(rest, first).ok_or_else(|| unclosed("a regular expression"))?;
            let flags = word(&rest[end + 1..]);
            (Some(Token::Regex(&rest[1..end], flags)), end + 1 + flags.len())
        } else if first.is_ascii_digit() {
            let digits = number(rest);
            (Some(Token::Number(digits)), digits.len())
        } else {
            let mark = || MARKS.iter().copied().find(|mark| rest.starts_with(mark));
            let plain = if is_word(rest) { Some(word(rest)) } else { mark() };
            let plain =
                plain.ok_or_else(|| here.error(format!("unexpected character {first:?}")))?;
            (Some(Token::Plain(plain)), plain.len())
        };
        tokens.extend(token.map(|token| (token, Span { start, end: start + length })));
        rest = rest[length..].trim_start();
    }
    tokens.push((Token::End, Span { start: source.len(), end: source.len() }));
    Ok(tokens)
}

/// Whether a slash after this token divides, rather than opens a regular expression.
fn ends_operand(token: &Token) -> bool {
    match token {
        Token::Plain(")" | "]" | "++" | "--") => true,
        Token::Plain(plain) => is_word(plain) && !matches!(*plain, "return" | "else"),
        _ => true,
    }
}

fn word(text: &str) -> &str {
    let is_part = |next: char| next.is_alphanumeric() || next == '_' || next == '$';
    &text[..text.find(|next| !is_part(next)).unwrap_or(text.len())]
}

fn number(text: &str) -> &str {
    let mut end = word(text).len();
    let digit_after = |end: usize, marks: &[char]| {
        let rest = text[end..].strip_prefix(marks)?;
        rest.starts_with(|next: char| next.is_ascii_digit()).then(|| end + 1 + word(rest).len())
    };
    end = digit_after(end, &['.']).unwrap_or(end);
    if text[..end].ends_with(['e', 'E']) && !text.starts_with("0x") {
        end = digit_after(end, &['+', '-']).unwrap_or(end);
    }
    &text[..end]
}

/// The position of the next `quote` after the first that has no backslash before it.
fn closing(text: &str, quote: char) -> Option<usize> {
    let mut chars = text.char_indices().skip(1);
    loop {
        match chars.next()? {
            (_, '\\') => drop(chars.next()),
            (at, next) if next == quote => return Some(at),
            _ => {}
        }
    }
}

/// Painless itself has only the escapes of quotes and the backslash.
fn unescaped(text: &str) -> String {
    let (mut out, mut chars) = (String::new(), text.chars().peekable());
    while let Some(next) = chars.next() {
        match chars.next_if(|escaped| next == '\\' && "\\'\"nrt".contains(*escaped)) {
            Some('n') => out.push('\n'),
            Some('r') => out.push('\r'),
            Some('t') => out.push('\t'),
            escaped => out.push(escaped.unwrap_or(next)),
        }
    }
    out
}

/// The value of a number token with its sign, unless it is malformed or does not fit its type.
pub(super) fn number_value(sign: &str, text: &str) -> Option<Value> {
    let text = text.to_ascii_lowercase();
    let is_hex = text.starts_with("0x");
    if !is_hex && (text.contains(['.', 'e']) || text.ends_with(['f', 'd'])) {
        return match text.strip_suffix('f') {
            Some(digits) => format!("{sign}{digits}").parse().ok().map(Value::Float),
            None => {
                let digits = text.strip_suffix('d').unwrap_or(&text);
                format!("{sign}{digits}").parse().ok().map(Value::Double)
            }
        };
    }
    let digits = text.strip_suffix('l').unwrap_or(&text);
    let (digits, radix) = match digits.strip_prefix("0x") {
        Some(digits) => (digits, 16),
        None => (digits, if digits.starts_with('0') { 8 } else { 10 }),
    };
    let long = i64::from_str_radix(&format!("{sign}{digits}"), radix).ok()?;
    if text.ends_with('l') { Some(Value::Long(long)) } else { long.try_into().ok().map(Value::Int) }
}
