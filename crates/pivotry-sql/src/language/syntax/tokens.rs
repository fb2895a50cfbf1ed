//! Cuts a query into words, numbers, texts and symbols, and pairs its brackets.

use pivotry_base::{Error, Result};
use pivotry_plan::job::Text;

use super::tree::Span;

/// Longer ones come first. `>>` is two symbols, since it also ends two types.
const SYMBOLS: [&str; 33] = [
    "<=>", "<=", ">=", "<>", "!=", "==", "!<", "!>", "||", "::", "->", "<<", "<", ">", "=", "!",
    "+", "-", "*", "/", "%", "&", "|", "^", "~", "(", ")", "[", "]", ",", ".", ":", ";",
];

pub(super) struct Token {
    pub kind: Lexeme,
    pub span: Span,
}

#[derive(PartialEq)]
pub(super) enum Lexeme {
    Word,
    Number,
    Symbol,
    /// `(`, with the index of the token that closes it.
    Open(Option<usize>),
    Backticked(String),
    Text(String),
    End,
}

/// The tokens of a text, the last of which is its end.
pub(super) fn tokens(text: &Text) -> Result<Vec<Token>> {
    let (mut tokens, mut open, mut start) = (Vec::<Token>::new(), Vec::new(), 0);
    while start < text.len() {
        let rest = &text[start..];
        let fault = |message: String| {
            let width = rest.chars().next().map_or(0, char::len_utf8);
            Error::job(message).at(text.locate(start..start + width))
        };
        let is_attached = text[..start].ends_with(|c| is_in_word(c) || "`)]".contains(c));
        let (kind, length) = next(rest, is_attached).map_err(fault)?;
        match kind {
            Some(Lexeme::Open(_)) => open.push(tokens.len()),
            Some(Lexeme::Symbol) if rest.starts_with(')') => {
                let opening = open.pop().ok_or_else(|| fault("this ')' closes nothing".into()))?;
                tokens[opening].kind = Lexeme::Open(Some(tokens.len()));
            }
            _ => {}
        }
        tokens.extend(kind.map(|kind| Token { kind, span: start..start + length }));
        start += length;
    }
    let end = tokens.last().map_or(0, |last| last.span.end);
    tokens.push(Token { kind: Lexeme::End, span: end..end });
    Ok(tokens)
}

/// What a text starts with, which is nothing for white space and comments, and its length.
fn next(rest: &str, is_attached: bool) -> Result<(Option<Lexeme>, usize), String> {
    let unclosed = |what: &str| format!("this {what} is never closed");
    let (kind, length) = match rest.as_bytes() {
        [b'-', b'-', ..] => return Ok((None, run(rest, |c| c != '\n' && c != '\r'))),
        [b'/', b'*', ..] => return Ok((None, comment(rest).ok_or_else(|| unclosed("comment"))?)),
        _ if rest.starts_with(is_blank) => return Ok((None, run(rest, is_blank))),
        [b'`', ..] => {
            let (name, length) = quoted(rest, false).ok_or_else(|| unclosed("backtick"))?;
            (Lexeme::Backticked(name), length)
        }
        [b'\'' | b'"', ..] => {
            let (value, length) = quoted(rest, true).ok_or_else(|| unclosed("quote"))?;
            (Lexeme::Text(value), length)
        }
        [b'r' | b'R', quote @ (b'\'' | b'"'), ..] => {
            let raw = rest[2..].split_once(char::from(*quote)).ok_or_else(|| unclosed("quote"))?.0;
            (Lexeme::Text(raw.to_owned()), raw.len() + 3)
        }
        [b'(', ..] => (Lexeme::Open(None), 1),
        _ if !is_attached && let Some(length) = number(rest) => (Lexeme::Number, length),
        _ if rest.starts_with(is_in_word) => (Lexeme::Word, run(rest, is_in_word)),
        _ => {
            let symbol = SYMBOLS.iter().find(|symbol| rest.starts_with(**symbol));
            let stray =
                || format!("{:?} has no meaning in SQL", rest.chars().next().unwrap_or(' '));
            (Lexeme::Symbol, symbol.ok_or_else(stray)?.len())
        }
    };
    Ok((Some(kind), length))
}

fn is_in_word(letter: char) -> bool {
    letter.is_alphanumeric() || letter == '_'
}

fn is_blank(letter: char) -> bool {
    letter.is_whitespace() || letter == '\u{feff}'
}

/// The length of the leading characters that pass a test.
fn run(text: &str, belongs: impl Fn(char) -> bool) -> usize {
    text.len() - text.trim_start_matches(belongs).len()
}

/// The length of a comment in `/* */`, which may hold others. A hint is just a comment.
fn comment(text: &str) -> Option<usize> {
    let (mut depth, mut at) = (1, 2);
    while depth > 0 {
        (depth, at) = match text.as_bytes().get(at..at + 2)? {
            b"/*" => (depth + 1, at + 2),
            b"*/" => (depth - 1, at + 2),
            _ => (depth, at + 1),
        };
    }
    Some(at)
}

/// The length of a number with its suffix. Digits that run on into other letters begin a name.
fn number(text: &str) -> Option<usize> {
    let digits = |from: usize| from + run(&text[from..], |c| c.is_ascii_digit());
    let mut end = digits(0);
    if text[end..].starts_with('.') {
        end = digits(end + 1);
    }
    if matches!(&text[..end], "" | ".") {
        return None;
    }
    if text[end..].starts_with(['e', 'E']) {
        let exponent = end + 1 + usize::from(text[end + 1..].starts_with(['+', '-']));
        end = Some(digits(exponent)).filter(|&after| after > exponent).unwrap_or(end);
    }
    let suffix = &text[end..end + run(&text[end..], is_in_word)];
    let is_known = ["", "L", "S", "Y", "D", "F", "BD"].map(|s| s.eq_ignore_ascii_case(suffix));
    is_known.contains(&true).then_some(end + suffix.len())
}

/// What stands between a quote and its match, and their whole length. A doubled quote stands for one.
fn quoted(text: &str, has_escapes: bool) -> Option<(String, usize)> {
    let (quote, mut rest) = (text.chars().next()?, &text[1..]);
    let mut value = String::new();
    loop {
        let at = rest.find(|c| c == quote || (has_escapes && c == '\\'))?;
        value += &rest[..at];
        let after = &rest[at + 1..];
        rest = if !rest[at..].starts_with(quote) {
            &after[unescape(after, &mut value)?..]
        } else if let Some(after) = after.strip_prefix(quote) {
            value.push(quote);
            after
        } else {
            return Some((value, text.len() - after.len()));
        };
    }
}

/// Appends what the text after a backslash stands for, and gives the length of the escape.
fn unescape(text: &str, value: &mut String) -> Option<usize> {
    if let Some((letter, length)) = numbered_escape(text) {
        value.push(letter);
        return Some(length);
    }
    let letter = text.chars().next()?;
    // These keep their backslash for LIKE.
    if matches!(letter, '%' | '_') {
        value.push('\\');
    }
    value.push(match letter {
        '0' => '\0',
        'b' => '\u{8}',
        'n' => '\n',
        'r' => '\r',
        't' => '\t',
        'Z' => '\u{1a}',
        other => other,
    });
    Some(letter.len_utf8())
}

/// `101`, `u0041`, `U00000041`, or the two halves of a UTF-16 pair.
fn numbered_escape(text: &str) -> Option<(char, usize)> {
    let code = |digits: Span, radix| {
        let digits = text.get(digits).filter(|digits| !digits.starts_with('+'))?;
        u32::from_str_radix(digits, radix).ok()
    };
    let pair = || {
        let low = code(7..11, 16).filter(|_| text.get(5..7) == Some("\\u"))?;
        Some((char::decode_utf16([code(1..5, 16)? as u16, low as u16]).next()?.ok()?, 11))
    };
    match text.as_bytes().first()? {
        b'0' | b'1' => Some((char::from_u32(code(0..3, 8)?)?, 3)),
        b'U' => Some((char::from_u32(code(1..9, 16)?)?, 9)),
        b'u' => char::from_u32(code(1..5, 16)?).map(|letter| (letter, 5)).or_else(pair),
        _ => None,
    }
}
