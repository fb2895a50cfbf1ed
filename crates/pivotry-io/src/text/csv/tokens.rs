//! The tokenizer: where the fields of delimited text start, found 64 bytes at a time.
//!
//! Each block becomes bit masks of its separators, line breaks and quotes. A running parity of the
//! quotes marks what lies within them, and the separators and line breaks outside are the tokens.

use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, u8x64};

use crate::text::cells::Cell;
use crate::text::content::{is_line_break, line_break_len};
use crate::text::window::Window;

const BLOCK: usize = 64;

/// The bytes between two checks that there is room for the tokens.
const STRIP: usize = 64 * BLOCK;

/// How a file separates its fields.
#[derive(Clone, Copy, Debug)]
pub(super) struct Dialect {
    pub separator: u8,
    /// Whether spaces follow each separator, which then are no part of the field.
    pub is_padded: bool,
}

/// The tokens of one window.
#[derive(Default)]
pub(super) struct Tokens {
    /// Zero, then the place after each separator, carriage return and line feed, then spare room.
    starts: Vec<u32>,
    count: usize,
    pub seen: Seen,
}

/// What a window holds besides plain fields.
#[derive(Clone, Copy, Default)]
pub(super) struct Seen {
    /// Carriage returns and line feeds outside quotes.
    pub breaks: usize,
    pub quotes: bool,
    /// A quote within quotes.
    pub doubled_quotes: bool,
    /// Text after a closing quote.
    pub stray_quotes: bool,
    pub non_ascii: bool,
}

/// A line, or several if it has line breaks within quotes.
#[derive(Clone)]
pub(super) struct Record<'a> {
    /// Where each field starts, and the place after the last one's line break begins.
    pub bounds: &'a [u32],
    /// Its bytes, with the line break.
    pub span: Range<usize>,
}

impl Tokens {
    pub fn scan(&mut self, window: &Window, dialect: Dialect) {
        dispatch!(Level::new(), simd => self.scan_with(simd, &window.buffer, window.len, dialect));
    }

    pub fn starts(&self) -> &[u32] {
        &self.starts[..self.count]
    }

    /// The whole records, one at a time.
    pub fn records<'a>(&'a self, text: &'a [u8]) -> impl Iterator<Item = Record<'a>> {
        let mut rest = self.starts();
        std::iter::from_fn(move || {
            let last = rest[1..].iter().position(|&end| is_line_break(text[end as usize - 1]))? + 1;
            let bounds = &rest[..=last];
            rest = &rest[last - 1 + line_break_len(&text[bounds[last] as usize - 1..])..];
            Some(Record { bounds, span: bounds[0] as usize..rest[0] as usize })
        })
    }

    #[inline(always)]
    fn scan_with<S: Simd>(&mut self, simd: S, buffer: &[u8], len: usize, dialect: Dialect) {
        let [separator, line_feed, carriage_return, quote] =
            [dialect.separator, b'\n', b'\r', b'"'].map(
                #[inline(always)]
                |byte| u8x64::splat(simd, byte),
            );
        let mut quoting = Quoting::new(&buffer[..len], dialect);
        let (mut count, mut breaks, mut all_bytes) = (1, 0, u8x64::splat(simd, 0));
        self.starts.resize(self.starts.len().max(1), 0);
        // The zeros after the text fill its last block.
        for (strip, bytes) in buffer[..len.next_multiple_of(BLOCK)].chunks(STRIP).enumerate() {
            if self.starts.len() < count + STRIP + BLOCK {
                self.starts.resize(count + STRIP + BLOCK, 0);
            }
            let starts = &mut self.starts[..];
            for (block, bytes) in bytes.chunks_exact(BLOCK).enumerate() {
                let (at, bytes) = (strip * STRIP + block * BLOCK, u8x64::from_slice(simd, bytes));
                all_bytes |= bytes;
                let ends_line = bytes.simd_eq(line_feed) | bytes.simd_eq(carriage_return);
                let mut ends_line = ends_line.to_bitmask();
                let mut tokens = ends_line | bytes.simd_eq(separator).to_bitmask();
                let quotes = bytes.simd_eq(quote);
                if quotes.any_true() | (quoting.open | quoting.just_closed != 0) {
                    tokens &= !quoting.inside(at, quotes.to_bitmask(), tokens);
                    ends_line &= tokens;
                }
                breaks += ends_line.count_ones() as usize;
                write_places(tokens, at as u32 + 1, &mut starts[count..count + BLOCK]);
                count += tokens.count_ones() as usize;
            }
        }
        let non_ascii = !all_bytes.as_slice().is_ascii();
        (self.count, self.seen) = (count, Seen { breaks, non_ascii, ..quoting.seen });
    }
}

/// Writes `base` plus the place of each set bit, and then some rubbish. A loop that stopped at the
/// last bit would mispredict its end in most blocks.
#[inline(always)]
fn write_places(mut bits: u64, base: u32, out: &mut [u32]) {
    const ALWAYS: usize = 10;
    const THEN: usize = 6;
    let (first, rest) = out.split_at_mut(ALWAYS);
    for place in first {
        (*place, bits) = (base + bits.trailing_zeros(), bits & bits.wrapping_sub(1));
    }
    for places in rest.chunks_exact_mut(THEN) {
        if bits == 0 {
            return;
        }
        for place in places {
            (*place, bits) = (base + bits.trailing_zeros(), bits & bits.wrapping_sub(1));
        }
    }
}

/// Follows the quotes from block to block.
struct Quoting<'a> {
    text: &'a [u8],
    dialect: Dialect,
    /// All ones if the last block ended within quotes.
    open: u64,
    /// One if the last block ended with a closing quote.
    just_closed: u64,
    seen: Seen,
}

impl<'a> Quoting<'a> {
    fn new(text: &'a [u8], dialect: Dialect) -> Self {
        Self { text, dialect, open: 0, just_closed: 0, seen: Seen::default() }
    }

    /// The bytes of a block that lie within quotes.
    #[inline(always)]
    fn inside(&mut self, at: usize, mut quotes: u64, bounds: u64) -> u64 {
        let mut may_open = bounds << 1 | u64::from(at == 0 || self.is_bound(self.text[at - 1]));
        let (inside, closers, after_closers) = loop {
            let inside = parity(quotes) ^ self.open;
            let closers = quotes & !inside;
            let after_closers = closers << 1 | self.just_closed;
            let misplaced = quotes & inside & !(may_open | after_closers);
            if misplaced == 0 {
                break (inside, closers, after_closers);
            }
            // A quote opens only at a field's start. Any other, such as an inch mark, is text.
            let first = misplaced.trailing_zeros();
            if self.dialect.is_padded && self.follows_padding(at + first as usize) {
                may_open |= 1 << first;
            } else {
                quotes ^= 1 << first;
            }
        };
        self.seen.quotes |= quotes != 0;
        self.seen.doubled_quotes |= after_closers & quotes != 0;
        self.seen.stray_quotes |= after_closers & !(quotes | bounds) != 0;
        (self.open, self.just_closed) = (((inside as i64) >> 63) as u64, closers >> 63);
        inside
    }

    fn is_bound(&self, byte: u8) -> bool {
        byte == self.dialect.separator || is_line_break(byte)
    }

    fn follows_padding(&self, at: usize) -> bool {
        self.text[..at].iter().rfind(|&&byte| byte != b' ') == Some(&self.dialect.separator)
    }
}

/// For each bit, whether an odd number of bits is set up to and including it.
#[inline(always)]
fn parity(bits: u64) -> u64 {
    [1, 2, 4, 8, 16, 32].into_iter().fold(bits, |bits, shift| bits ^ bits << shift)
}

/// The field that starts at `start`, before the one at `next`, as it stands.
#[inline]
pub(super) fn raw_field(start: u32, next: u32) -> Cell {
    Cell::bare(start, (next - start).saturating_sub(1))
}

/// A field without the spaces that follow its separator.
pub(super) fn unpadded(field: Cell, text: &[u8]) -> Cell {
    let spaces = field.bytes(text).iter().take_while(|&&byte| byte == b' ').count();
    Cell::bare((field.start() + spaces) as u32, (field.len() - spaces) as u32)
}

/// What stands within a field's quotes, unless they close before the field ends.
pub(super) fn within_quotes(field: &[u8]) -> Option<&[u8]> {
    let inner = field.strip_prefix(b"\"")?.trim_ascii_end().strip_suffix(b"\"")?;
    let mut quotes = memchr::memchr_iter(b'"', inner);
    while let Some(first) = quotes.next() {
        quotes.next().filter(|&second| second == first + 1)?;
    }
    Some(inner)
}

/// A field's value, with doubled quotes made single in place. A field such as `"5" disc` is text as
/// it stands.
#[inline]
pub(super) fn unquoted(field: Cell, text: &mut [u8], seen: Seen) -> Cell {
    if field.is_null() || text[field.start()] != b'"' {
        field
    } else if seen.doubled_quotes || seen.stray_quotes {
        unescaped(field, text)
    } else {
        Cell::quoted(field.start() as u32 + 1, field.len() as u32 - 2)
    }
}

fn unescaped(field: Cell, text: &mut [u8]) -> Cell {
    let Some(len) = within_quotes(field.bytes(text)).map(<[u8]>::len) else { return field };
    let start = field.start() + 1;
    let inner = &mut text[start..start + len];
    let (mut read, mut kept) = (0, 0);
    while read < len {
        let end = memchr::memchr(b'"', &inner[read..]).map_or(len, |quote| read + quote + 1);
        inner.copy_within(read..end, kept);
        (read, kept) = (end + 1, kept + end - read);
    }
    Cell::quoted(start as u32, kept as u32)
}
