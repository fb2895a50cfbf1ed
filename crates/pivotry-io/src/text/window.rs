//! Reading a span of a file in windows that fit the cache.

use std::ops::Range;

use encoding_rs::Encoding;
use pivotry_base::{Error, Result};

use super::cells::PADDING;
use super::content::{Content, is_line_break};
use super::file::Fault;
use super::limits::RECORD_BYTES;

/// Text that starts where a record does. Formats resolve escapes in it in place.
#[derive(Default)]
pub(super) struct Window {
    /// The text, then [`PADDING`] zeros.
    pub buffer: Vec<u8>,
    pub len: usize,
    /// Where in its file the text starts.
    pub offset: u64,
    /// Whether no record goes on past the text. If so, the text ends with a line break.
    pub is_closed: bool,
}

impl Window {
    /// Reads a range of a file, whose records end at `end`.
    pub fn fill(&mut self, content: &Content, range: Range<u64>, end: u64) -> Result<()> {
        let mut len = (range.end - range.start) as usize;
        if self.buffer.len() <= len + PADDING {
            self.buffer = vec![0; len + 1 + PADDING];
        }
        content.read_into(range.start, &mut self.buffer[..len])?;
        (self.offset, self.is_closed) = (range.start, range.end == end);
        match self.buffer[..len].last() {
            Some(&last) if self.is_closed && !is_line_break(last) => {
                self.buffer[len] = b'\n';
                len += 1;
            }
            // The line feed that may follow belongs in the same window.
            Some(b'\r')
                if !self.is_closed
                    && content.read(range.end..content.len().min(range.end + 1))? == b"\n"[..] =>
            {
                len -= 1;
            }
            _ => {}
        }
        self.buffer[len..len + PADDING].fill(0);
        self.len = len;
        Ok(())
    }

    pub fn text(&self) -> &[u8] {
        &self.buffer[..self.len]
    }

    /// A fault in the record that takes up a part of the window.
    pub fn fault(&self, record: Range<usize>, at: usize, error: Error) -> Fault {
        let place = |at: usize| self.offset + at as u64;
        Fault { record: Some(place(record.start)..place(record.end)), at: place(at), error }
    }

    /// A fault that no file of rejects can take.
    pub fn fatal(&self, at: usize, error: Error) -> Fault {
        Fault { record: None, at: self.offset + at as u64, error }
    }

    /// The first bytes of `..end` that were not text in the file's encoding.
    pub fn undecodable(&self, end: usize, content: &Content) -> Option<Fault> {
        let text = &self.buffer[..end];
        let (at, cause) = if content.is_transcoded {
            let at = memchr::memmem::find(text, "\u{fffd}".as_bytes())?;
            (at, "some bytes are not text in the file's encoding".to_owned())
        } else {
            let at = Encoding::utf8_valid_up_to(text);
            (at, format!("the byte 0x{:02X} is not UTF-8 text", text.get(at)?))
        };
        Some(self.fatal(at, Error::data(cause).with_help(ENCODING_HELP)))
    }
}

pub(super) const ENCODING_HELP: &str =
    "name the file's encoding, for example --encoding windows-1252 or --encoding utf-16le";

/// Successive windows over a span. Each starts at the first record that the last one left unused.
pub(super) struct Windows {
    pub window: Window,
    /// What has not been used yet.
    pub rest: Range<u64>,
    /// Where the records end, which may be past the span.
    end: u64,
    usual_size: usize,
    size: usize,
}

impl Windows {
    pub fn new(size: usize) -> Self {
        Self { window: Window::default(), rest: 0..0, end: 0, usual_size: size, size }
    }

    /// Moves to a span of the records that end at `end`.
    pub fn start(&mut self, span: Range<u64>, end: u64) {
        (self.rest, self.end) = (span, end);
    }

    /// Hands the next window to `parse`, which says how many bytes it used, and grows the window
    /// while that is none. Returns false if no whole record is left.
    pub fn step(
        &mut self,
        content: &Content,
        mut parse: impl FnMut(&mut Window) -> Result<usize>,
    ) -> Result<bool> {
        while !self.rest.is_empty() && self.size <= 2 * RECORD_BYTES {
            let size = self.size.min(RECORD_BYTES) as u64;
            let range = self.rest.start..self.rest.end.min(self.rest.start + size);
            self.window.fill(content, range.clone(), self.end)?;
            let used = parse(&mut self.window)?;
            if used > 0 {
                self.rest.start = range.end.min(range.start + used as u64);
                // Parsing that stops early, as at a bad row, must not cost a whole window each time.
                self.size = (used * 4).clamp(self.usual_size / 64 + 1, self.usual_size.max(used));
                return Ok(true);
            }
            if range.end == self.rest.end {
                break;
            }
            self.size = if self.size < RECORD_BYTES { self.size * 2 } else { usize::MAX };
        }
        Ok(false)
    }

    /// Whether reading stopped at a record that is past the limit.
    pub fn met_giant(&self) -> bool {
        self.size == usize::MAX
    }
}
