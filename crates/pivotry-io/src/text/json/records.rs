//! The records of a JSON window, and the members of their objects.

use std::ops::Range;
use std::sync::Arc;

use ahash::RandomState;
use indexmap::IndexMap;
use pivotry_base::Error;

use super::tape::{Cause, Stop, Tape, expect, is_space, skip_spaces};
use crate::text::cells::show;
use crate::text::content::{after_line, is_line_break};
use crate::text::file::Fault;
use crate::text::limits::DEPTH;
use crate::text::window::Window;

/// The longest token that a window's end can cut so that it looks wrong: a pair of `\u` escapes.
const LONGEST_TOKEN: usize = 12;

/// What a message may show of the text at a fault.
const QUOTED_BYTES: usize = 256;

/// How records follow each other.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Framing {
    /// One after another, usually one on each line.
    Lines,
    /// As the items of one array.
    Array,
}

/// The good records at the start of a window, up to the first bad one.
pub(super) struct Records {
    framing: Framing,
    pub tape: Tape,
    /// The token of each record.
    pub roots: Vec<u32>,
    /// Where each record ends, with what separates it from the next.
    ends: Vec<usize>,
    /// The bytes of these records, and of the bad one if there is one.
    pub bytes: usize,
    pub fault: Option<Fault>,
}

impl Records {
    pub fn new(framing: Framing) -> Self {
        Self {
            framing,
            tape: Tape::new(),
            roots: Vec::new(),
            ends: Vec::new(),
            bytes: 0,
            fault: None,
        }
    }

    /// Parses up to `most` records from a place in the window.
    pub fn split(&mut self, window: &Window, from: usize, most: usize) {
        self.tape.truncate(0);
        self.roots.clear();
        self.ends.clear();
        (self.bytes, self.fault) = (skip_spaces(&window.buffer, from), None);
        while self.bytes < window.len && self.roots.len() < most {
            let root = self.tape.len();
            match self.record(window, self.bytes) {
                Ok(end) => self.bytes = end,
                Err(stop) => return self.stopped(window, stop),
            }
            self.roots.push(root);
            self.ends.push(self.bytes);
        }
    }

    /// The record that a token is part of, and that record's bytes.
    pub fn record_of(&self, token: u32) -> (usize, Range<usize>) {
        let record = self.roots.partition_point(|&root| root <= token) - 1;
        (record, self.tape.get(self.roots[record]).start as usize..self.ends[record])
    }

    fn record(&mut self, window: &Window, start: usize) -> Result<usize, Stop> {
        let text = &window.buffer[..];
        expect(text[start] == b'{', start, "an object, as each record must be")?;
        let end = self.tape.parse(text, start, 0)?;
        let next = skip_spaces(text, end);
        match self.framing {
            Framing::Lines => {
                let is_apart =
                    text[next] == b'{' || text[end..next].iter().copied().any(is_line_break);
                expect(is_apart, next, "the end of the line").map(|()| next)
            }
            Framing::Array if next == window.len && window.is_closed => Ok(next),
            Framing::Array => {
                expect(text[next] == b',', next, "',' between records")?;
                Ok(skip_spaces(text, next + 1))
            }
        }
    }

    /// Makes a fault of a stop, unless the window's end is the only reason for it.
    fn stopped(&mut self, window: &Window, Stop { at, cause }: Stop) {
        let (text, start) = (window.text(), self.bytes);
        if !window.is_closed && at + LONGEST_TOKEN > text.len() {
            return;
        }
        let first_line = after_line(text, start).map(|end| start..end);
        let is_indented =
            first_line.clone().is_some_and(|line| text[line].trim_ascii_end() == b"{");
        let end = match self.framing {
            // Enough to quote, and no part of a character.
            Framing::Array => (at + QUOTED_BYTES..text.len())
                .find(|&end| text[end] & 0xc0 != 0x80)
                .or(window.is_closed.then_some(text.len())),
            Framing::Lines if is_indented => {
                next_unindented(text, start).or(window.is_closed.then_some(text.len()))
            }
            Framing::Lines => first_line.map(|line| line.end),
        };
        let Some(end) = end else { return };
        let error = match cause {
            Cause::TooDeep => {
                Error::data(format!("the JSON nests deeper than {DEPTH}, which is the limit"))
            }
            Cause::Expected(_) if at >= end => {
                Error::data("the JSON does not parse: the record is never closed").cut_short(true)
            }
            Cause::Expected(wanted) => {
                let rest = text.get(at..end).unwrap_or_default();
                let found = match rest.split(|&byte| is_line_break(byte)).next() {
                    Some(line @ [_, ..]) => show(line),
                    _ => "the end of the line".to_owned(),
                };
                Error::data(format!("the JSON does not parse: expected {wanted}, found {found}"))
                    .cut_short(self.framing == Framing::Array && at + 1 >= text.len())
            }
        };
        let last = text[..end].iter().rposition(|&byte| !is_space(byte)).unwrap_or(start);
        self.bytes = end;
        self.fault = Some(match self.framing {
            Framing::Array => window.fatal(at.min(last), error),
            Framing::Lines => {
                let help = "mend the record, or set such records aside with --rejects FILE";
                window.fault(start..end, at.min(last), error.with_help(help))
            }
        });
    }
}

/// The next line after `from` that starts with a brace.
pub(super) fn next_unindented(text: &[u8], from: usize) -> Option<usize> {
    let mut braces = memchr::memchr_iter(b'{', &text[from + 1..]).map(|at| from + 1 + at);
    braces.find(|&at| is_line_break(text[at - 1]))
}

/// Calls `visit` with the place in `known` and the value of each of an object's members. For a key
/// that is not known, `add` is asked for a place first. Stops where either gives `None`.
#[inline]
pub(super) fn visit_members<T>(
    (tape, text): (&mut Tape, &mut [u8]),
    object: u32,
    known: &mut IndexMap<Arc<str>, T, RandomState>,
    mut add: impl FnMut(&mut IndexMap<Arc<str>, T, RandomState>, &str) -> Option<usize>,
    mut visit: impl FnMut(usize, &T, u32) -> Option<()>,
) -> Option<()> {
    let (mut key, end) = (object + 1, tape.get(object).next);
    // Most objects have their keys in the order of the last, which saves hashing them.
    let mut place = 0;
    while key < end {
        let name = tape.cell(key, text).bytes(text);
        if known.get_index(place).is_none_or(|(expected, _)| expected.as_bytes() != name) {
            let name = std::str::from_utf8(name).ok()?;
            place = known.get_index_of(name).or_else(|| add(known, name))?;
        }
        visit(place, &known[place], key + 1)?;
        (key, place) = (tape.get(key + 1).next, place + 1);
    }
    Some(())
}
