//! The JSON parser: it checks records and lists their values as places in the text, decoding none.
//!
//! Numbers keep their digits that way, so that their type can be chosen from all of them.

use crate::text::cells::{Cell, ONES, load};
use crate::text::limits::DEPTH;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Null,
    /// A number or a boolean.
    Literal,
    String,
    /// A string with backslashes.
    Escaped,
    /// Its items follow.
    Array,
    /// Its keys follow, each with its value.
    Object,
}

#[derive(Clone, Copy)]
pub(super) struct Token {
    pub kind: Kind,
    /// The value's bytes, quotes and brackets included.
    pub start: u32,
    pub end: u32,
    /// The token after this value and all within it.
    pub next: u32,
}

/// Where and why parsing stopped.
pub(super) struct Stop {
    pub at: usize,
    pub cause: Cause,
}

pub(super) enum Cause {
    Expected(&'static str),
    TooDeep,
}

/// The token of a key that an object lacks.
pub(super) const ABSENT: u32 = 0;

/// Values in the order of the text.
pub(super) struct Tape(Vec<Token>);

impl Tape {
    pub fn new() -> Self {
        Self(vec![Token { kind: Kind::Null, start: 0, end: 0, next: 1 }])
    }

    pub fn len(&self) -> u32 {
        self.0.len() as u32
    }

    /// Forgets the tokens from `len` on.
    pub fn truncate(&mut self, len: u32) {
        self.0.truncate(len.max(ABSENT + 1) as usize);
    }

    #[inline]
    pub fn get(&self, token: u32) -> Token {
        self.0[token as usize]
    }

    /// The items of an array.
    pub fn items(&self, array: u32) -> impl Iterator<Item = u32> {
        let (mut next, end) = (array + 1, self.get(array).next);
        std::iter::from_fn(move || {
            let item = Some(next).filter(|&item| item < end)?;
            next = self.get(item).next;
            Some(item)
        })
    }

    /// A value as a cell: a string's contents, with escapes resolved in place, or else its JSON.
    #[inline]
    pub fn cell(&mut self, token: u32, text: &mut [u8]) -> Cell {
        let token = &mut self.0[token as usize];
        if token.kind == Kind::Escaped {
            let len = unescape(&mut text[token.start as usize + 1..token.end as usize - 1]);
            (token.kind, token.end) = (Kind::String, token.start + len as u32 + 2);
        }
        match token.kind {
            Kind::Null => Cell::NULL,
            Kind::String => Cell::quoted(token.start + 1, token.end - token.start - 2),
            _ => Cell::bare(token.start, token.end - token.start),
        }
    }

    /// A value as JSON on one line, made so in place. Nothing within it may have been decoded.
    pub fn json(&self, token: u32, text: &mut [u8]) -> Cell {
        let Token { kind, start, end, .. } = self.get(token);
        let value = &mut text[start as usize..end as usize];
        let (mut kept, mut in_string, mut escaped) = (0, false, false);
        for read in 0..value.len() {
            let byte = value[read];
            in_string ^= byte == b'"' && !escaped;
            escaped = byte == b'\\' && !escaped;
            value[kept] = byte;
            kept += usize::from(in_string || !is_space(byte));
        }
        if kind == Kind::Null { Cell::NULL } else { Cell::bare(start, kept as u32) }
    }

    /// Parses the value at `at`, and returns where it ends. The text ends with a zero and padding.
    pub fn parse(&mut self, text: &[u8], at: usize, depth: usize) -> Result<usize, Stop> {
        match text[at] {
            b'{' => self.container(text, at, depth, Kind::Object),
            b'[' => self.container(text, at, depth, Kind::Array),
            _ => self.scalar(text, at),
        }
    }

    fn container(
        &mut self,
        text: &[u8],
        start: usize,
        depth: usize,
        kind: Kind,
    ) -> Result<usize, Stop> {
        if depth == DEPTH {
            return Err(Stop { at: start, cause: Cause::TooDeep });
        }
        let (closer, wanted) = match kind {
            Kind::Object => (b'}', "',' or '}'"),
            _ => (b']', "',' or ']'"),
        };
        let token = self.0.len();
        self.push(kind, start, start);
        let mut at = skip_spaces(text, start + 1);
        let mut has_more = text[at] != closer;
        while has_more {
            if kind == Kind::Object {
                expect(text[at] == b'"', at, "a key in quotes")?;
                at = skip_spaces(text, self.string(text, at)?);
                expect(text[at] == b':', at, "':'")?;
                at = skip_spaces(text, at + 1);
            }
            at = match text[at] {
                b'{' | b'[' => self.parse(text, at, depth + 1)?,
                _ => self.scalar(text, at)?,
            };
            at = skip_spaces(text, at);
            has_more = text[at] == b',';
            if has_more {
                at = skip_spaces(text, at + 1);
            }
        }
        expect(text[at] == closer, at, wanted)?;
        (self.0[token].end, self.0[token].next) = (at as u32 + 1, self.len());
        Ok(at + 1)
    }

    #[inline(always)]
    fn scalar(&mut self, text: &[u8], at: usize) -> Result<usize, Stop> {
        let (kind, end) = match text[at..] {
            [b'"', ..] => return self.string(text, at),
            [b'n', b'u', b'l', b'l', ..] => (Kind::Null, at + 4),
            [b't', b'r', b'u', b'e', ..] => (Kind::Literal, at + 4),
            [b'f', b'a', b'l', b's', b'e', ..] => (Kind::Literal, at + 5),
            _ => (Kind::Literal, number_end(text, at)?),
        };
        self.push(kind, at, end);
        Ok(end)
    }

    #[inline(always)]
    fn string(&mut self, text: &[u8], start: usize) -> Result<usize, Stop> {
        let (mut kind, mut at) = (Kind::String, start + 1);
        loop {
            at = next_special(text, at);
            if text[at] == b'"' {
                self.push(kind, start, at + 1);
                return Ok(at + 1);
            }
            expect(text[at] == b'\\', at, "a closing quote")?;
            let cause = Cause::Expected("an escape such as \\n or \\u00e9");
            (kind, at) = (Kind::Escaped, at + escape(&text[at..]).ok_or(Stop { at, cause })?.1);
        }
    }

    #[inline]
    fn push(&mut self, kind: Kind, start: usize, end: usize) {
        self.0.push(Token { kind, start: start as u32, end: end as u32, next: self.len() + 1 });
    }
}

#[inline]
pub(super) fn expect(holds: bool, at: usize, wanted: &'static str) -> Result<(), Stop> {
    if holds { Ok(()) } else { Err(Stop { at, cause: Cause::Expected(wanted) }) }
}

#[inline]
pub(super) fn is_space(byte: u8) -> bool {
    matches!(byte, b' ' | b'\n' | b'\r' | b'\t')
}

#[inline]
pub(super) fn skip_spaces(text: &[u8], mut at: usize) -> usize {
    while is_space(text[at]) {
        at += 1;
    }
    at
}

/// The first place from `at` on whose byte has its high bit set in what `flags` makes of its word.
#[inline]
fn find_flagged(text: &[u8], mut at: usize, flags: impl Fn(u64) -> u64) -> usize {
    loop {
        let found = flags(u64::from_le_bytes(load(text, at))) & (ONES * 0x80);
        if found != 0 {
            return at + found.trailing_zeros() as usize / 8;
        }
        at += 8;
    }
}

/// The next quote, backslash or control character.
#[inline]
fn next_special(text: &[u8], at: usize) -> usize {
    let below = |word: u64, limit: u8| word.wrapping_sub(ONES * u64::from(limit)) & !word;
    let equal = |word: u64, byte: u8| below(word ^ (ONES * u64::from(byte)), 1);
    find_flagged(text, at, |word| equal(word, b'"') | equal(word, b'\\') | below(word, b' '))
}

#[inline]
fn number_end(text: &[u8], start: usize) -> Result<usize, Stop> {
    let digits = |at: usize, wanted| {
        let end = find_flagged(text, at, |word| {
            let digits = word ^ (ONES * u64::from(b'0'));
            digits.wrapping_add(ONES * (0x80 - 10)) | digits
        });
        expect(end > at, at, wanted).map(|()| end)
    };
    let first = start + usize::from(text[start] == b'-');
    let mut at = digits(first, "a value")?;
    expect(text[first] != b'0' || at == first + 1, first, "a number without a leading zero")?;
    if text[at] == b'.' {
        at = digits(at + 1, "a digit")?;
    }
    if matches!(text[at], b'e' | b'E') {
        at = digits(at + 1 + usize::from(matches!(text[at + 1], b'+' | b'-')), "a digit")?;
    }
    Ok(at)
}

/// The character that the escape at the start of `text` stands for, and the escape's length.
fn escape(text: &[u8]) -> Option<(char, usize)> {
    let unit = |at: usize| {
        let digits = text.get(at..at + 6)?.strip_prefix(b"\\u")?;
        digits
            .iter()
            .try_fold(0, |unit, &digit| Some(unit << 4 | char::from(digit).to_digit(16)? as u16))
    };
    let character = match *text.get(1)? {
        b'u' => {
            let character = char::decode_utf16([0, 6].into_iter().map_while(unit)).next()?.ok()?;
            return Some((character, 6 * character.len_utf16()));
        }
        byte @ (b'"' | b'\\' | b'/') => byte.into(),
        b'b' => '\u{8}',
        b'f' => '\u{c}',
        b'n' => '\n',
        b'r' => '\r',
        b't' => '\t',
        _ => return None,
    };
    Some((character, 2))
}

/// Resolves a checked string's escapes, each of which is longer than its character. Returns the length.
fn unescape(text: &mut [u8]) -> usize {
    let (mut read, mut kept) = (0, 0);
    loop {
        let plain = memchr::memchr(b'\\', &text[read..]).unwrap_or(text.len() - read);
        text.copy_within(read..read + plain, kept);
        (read, kept) = (read + plain, kept + plain);
        let Some((character, len)) = escape(&text[read..]) else { return kept };
        kept += character.encode_utf8(&mut text[kept..]).len();
        read += len;
    }
}
