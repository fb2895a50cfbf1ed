//! Running `sqlparser` on one expression: its tokens, their places, and its errors.

use std::collections::BTreeMap;
use std::ops::Range;

use pivotry_base::{Error, Result};
use sqlparser::ast;
use sqlparser::keywords::Keyword;
use sqlparser::parser::{Parser, ParserError};
use sqlparser::tokenizer::{Location, Span, Token, TokenWithSpan, Tokenizer, Whitespace};

use super::DEEPEST;
use super::dialect::Expressions;
use crate::job::Text;

/// The most operators in an expression. The parser limits nesting but not chains such as `a + b + …`,
/// whose tree is as deep as they are long and is dropped recursively.
const MOST_OPERATORS: usize = 4_096;

/// Where the tokens of a text stand in it.
pub(super) struct Places<'a> {
    pub text: &'a Text,
    /// The byte at which each character of each line starts, and the line's end.
    lines: Vec<Vec<usize>>,
    /// For the start of each function's name, the end of its call.
    call_ends: BTreeMap<usize, usize>,
}

/// Parses `expression [as name]`.
pub(super) fn parse(text: &Text) -> Result<(ast::Expr, Option<Vec<String>>, Places<'_>)> {
    let mut places = Places::new(text);
    let mut tokens = Tokenizer::new(&Expressions, text)
        .tokenize_with_location()
        .map_err(|error| places.syntax_error(&error.message, places.byte(error.location)))?;
    if let Some(comment) = tokens.iter().find(|token| is_two_signs(&token.token)) {
        let error = places.syntax_error("`--` starts a comment", places.byte(comment.span.start));
        return Err(error.with_help("put a space between two minus signs, or after `--`"));
    }
    tokens.retain(|token| !matches!(token.token, Token::Whitespace(_)));
    free_names(&mut tokens);
    if tokens.iter().filter(|token| is_operator(&token.token)).count() > MOST_OPERATORS
        || depth(&tokens) > DEEPEST
    {
        return Err(too_deep(text));
    }
    places.find_calls(&tokens);
    let parser = Parser::new(&Expressions).with_recursion_limit(DEEPEST + 2);
    match item(&mut parser.with_tokens_with_locations(tokens)) {
        Ok((expr, alias)) => Ok((expr, alias, places)),
        Err(error) => Err(places.parser_error(error)),
    }
}

fn item(parser: &mut Parser) -> Result<(ast::Expr, Option<Vec<String>>), ParserError> {
    let expr = parser.parse_expr()?;
    let mut alias = Vec::new();
    while if alias.is_empty() {
        parser.parse_keyword(Keyword::AS)
    } else {
        parser.consume_token(&Token::Period)
    } {
        let name = parser.next_token();
        match name.token {
            Token::Word(word) => alias.push(word.value),
            Token::SingleQuotedString(name) | Token::Number(name, false) => alias.push(name),
            _ => return parser.expected("a name", name),
        }
    }
    match parser.next_token() {
        TokenWithSpan { token: Token::EOF, .. } => {
            Ok((expr, Some(alias).filter(|alias| !alias.is_empty())))
        }
        extra if alias.is_empty() => parser.expected("an operator or `as`", extra),
        extra => parser.expected("one word, or a name in double quotes", extra),
    }
}

pub(super) fn too_deep(text: &Text) -> Error {
    Error::job(format!("the expression is too long, or nests more than {DEEPEST} deep"))
        .with_help("compute its parts in an earlier `set` step")
        .at(text.location())
}

/// Whether a comment is more likely a minus before a negative number, as in `a--1`.
fn is_two_signs(token: &Token) -> bool {
    matches!(token, Token::Whitespace(Whitespace::SingleLineComment { comment, .. })
        if !comment.starts_with(char::is_whitespace))
}

/// How deep brackets and `case` nest. The parser has a limit too, but at it may read `case` as a name.
fn depth(tokens: &[TokenWithSpan]) -> usize {
    let depths = tokens.iter().scan(0_usize, |depth, token| {
        *depth = match (&token.token, keyword(&token.token)) {
            (Token::LParen | Token::LBrace, _) | (_, Keyword::CASE) => *depth + 1,
            (Token::RParen | Token::RBrace, _) | (_, Keyword::END) => depth.saturating_sub(1),
            _ => *depth,
        };
        Some(*depth)
    });
    depths.max().unwrap_or(0)
}

fn keyword(token: &Token) -> Keyword {
    if let Token::Word(word) = token { word.keyword } else { Keyword::NoKeyword }
}

fn is_operator(token: &Token) -> bool {
    match token {
        Token::Word(word) => {
            ![Keyword::NoKeyword, Keyword::WHEN, Keyword::THEN].contains(&word.keyword)
        }
        Token::Number(..) | Token::SingleQuotedString(_) | Token::Comma | Token::Colon => false,
        _ => !matches!(token, Token::LParen | Token::RParen),
    }
}

/// Makes plain names of the keywords that start no syntax of ours where they stand, so that columns
/// may be called `user`, `interval` or `case`.
fn free_names(tokens: &mut [TokenWithSpan]) {
    use Keyword as K;

    let has_when = tokens.iter().any(|token| keyword(&token.token) == K::WHEN);
    for at in 0..tokens.len() {
        let next = tokens.get(at + 1).map_or(&Token::EOF, |next| &next.token);
        let previous = at.checked_sub(1).map_or(&Token::LParen, |at| &tokens[at].token);
        let is_name = previous == &Token::Period
            || match keyword(&tokens[at].token) {
                K::USER
                | K::CURRENT_USER
                | K::SESSION_USER
                | K::CURRENT_CATALOG
                | K::CURRENT_DATE
                | K::CURRENT_TIME
                | K::CURRENT_TIMESTAMP
                | K::LOCALTIME
                | K::LOCALTIMESTAMP => true,
                K::CEIL
                | K::FLOOR
                | K::CONVERT
                | K::OVERLAY
                | K::LAMBDA
                | K::MATCH
                | K::EXISTS
                | K::STRUCT
                | K::ARRAY
                | K::MAP
                | K::ALL
                | K::ANY
                | K::SOME
                | K::SELECT
                | K::UNNEST => true,
                K::CAST | K::TRY_CAST | K::EXTRACT | K::SUBSTR | K::SUBSTRING | K::TRIM => {
                    next != &Token::LParen
                }
                K::INTERVAL => !matches!(next, Token::SingleQuotedString(_) | Token::Number(..)),
                K::CASE => !has_when,
                K::FROM | K::WITH => matches!(previous, Token::LParen | Token::Comma),
                _ => false,
            };
        // The parser would take `{d: …` and `{t: …` for ODBC's dates and times.
        if previous == &Token::LBrace
            && let Token::Word(word) = &mut tokens[at].token
        {
            (word.keyword, word.quote_style) = (K::NoKeyword, Some('"'));
        } else if is_name && let Token::Word(word) = &mut tokens[at].token {
            word.keyword = K::NoKeyword;
        }
    }
}

impl<'a> Places<'a> {
    fn new(text: &'a Text) -> Self {
        let mut lines = vec![Vec::new()];
        for (at, character) in text.char_indices().chain([(text.len(), '\n')]) {
            lines.last_mut().into_iter().for_each(|line| line.push(at));
            if character == '\n' {
                lines.push(Vec::new());
            }
        }
        Self { text, lines, call_ends: BTreeMap::new() }
    }

    /// The bytes of a span, which are none if the parser did not record it.
    pub fn bytes(&self, span: Span) -> Range<usize> {
        self.byte(span.start)..self.byte(span.end)
    }

    /// The bytes of a whole call, from those of its function's name.
    pub fn call(&self, name: &Range<usize>) -> Range<usize> {
        name.start..self.call_ends.get(&name.start).copied().unwrap_or(name.end)
    }

    /// The bytes of the innermost call around a span, for calls whose name the parser drops.
    pub fn call_around(&self, inner: Range<usize>) -> Range<usize> {
        let around = self.call_ends.range(..inner.start).rfind(|&(_, &end)| end > inner.end);
        around.map_or(inner, |(&start, &end)| start..end)
    }

    /// A span with the brackets that stand directly around it.
    pub fn bracketed(&self, inner: Range<usize>) -> Range<usize> {
        let before = self.text[..inner.start].trim_end().strip_suffix('(');
        let after = self.text[inner.end..].trim_start().strip_prefix(')');
        before
            .zip(after)
            .map_or(inner, |(before, after)| before.len()..self.text.len() - after.len())
    }

    fn byte(&self, location: Location) -> usize {
        let [line, column] =
            [location.line, location.column].map(|from_one| (from_one as usize).wrapping_sub(1));
        self.lines.get(line).and_then(|line| line.get(column)).copied().unwrap_or(self.text.len())
    }

    fn find_calls(&mut self, tokens: &[TokenWithSpan]) {
        let (mut open, mut last_closed) = (Vec::new(), None);
        for pair in tokens.windows(2) {
            match (&pair[0].token, &pair[1].token) {
                // `filter (…)` belongs to the call before it.
                (Token::Word(word), Token::LParen) if word.keyword == Keyword::FILTER => {
                    open.push(last_closed);
                }
                (Token::Word(_), Token::LParen) => open.push(Some(self.byte(pair[0].span.start))),
                (_, Token::LParen) => open.push(None),
                (_, Token::RParen) => {
                    last_closed = open.pop().flatten();
                    let end = self.byte(pair[1].span.end);
                    self.call_ends.extend(last_closed.map(|name| (name, end)));
                }
                _ => {}
            }
        }
    }

    /// The parser's errors are text, which ends with their place if they have one.
    fn parser_error(&self, error: ParserError) -> Error {
        let (ParserError::ParserError(message) | ParserError::TokenizerError(message)) = error
        else {
            return too_deep(self.text);
        };
        let place = message.rsplit_once(" at Line: ").and_then(|(cause, place)| {
            let (line, column) = place.split_once(", Column: ")?;
            Some((cause, self.byte(Location::new(line.parse().ok()?, column.parse().ok()?))))
        });
        let (cause, at) = place.unwrap_or((&message, self.text.len()));
        let cause = cause.replace("Expected:", "expected").replace("found: EOF", "found the end");
        self.syntax_error(&cause.replace("found:", "found"), at)
    }

    fn syntax_error(&self, cause: &str, at: usize) -> Error {
        let mut cause = cause.to_owned();
        cause.get_mut(..1).into_iter().for_each(str::make_ascii_lowercase);
        let rest = &self.text[at..];
        let word = rest.find(|c: char| !c.is_alphanumeric()).unwrap_or(rest.len());
        let end = self.text.ceil_char_boundary(at + word.max(1));
        Error::job(format!("cannot read the expression: {cause}")).at(self.text.locate(at..end))
    }
}
