//! A window's records as a table, from which any column can be taken without touching the others.

use std::ops::Range;

use pivotry_base::Error;

use super::tokens::{Dialect, Record, Tokens, raw_field, unpadded, unquoted, within_quotes};
use crate::text::cells::{Cell, load, show};
use crate::text::content::{Content, after_line, is_line_break, line_break_len};
use crate::text::file::Fault;
use crate::text::window::Window;

/// What a file's rows look like.
#[derive(Clone, Copy, Debug)]
pub(super) struct RowShape {
    pub dialect: Dialect,
    pub width: usize,
    pub keeps_blank_rows: bool,
}

/// The good rows at the start of a window, up to the first bad one.
pub(super) struct Rows {
    shape: RowShape,
    tokens: Tokens,
    /// Where the rows' fields start, if the tokens alone do not form a grid.
    gathered: Option<Vec<u32>>,
    /// How far apart in the grid two successive rows are.
    stride: usize,
    pub len: usize,
    pub blank_rows: usize,
    /// The bytes of these rows, and of the bad one if there is one.
    pub bytes: usize,
    pub fault: Option<Fault>,
}

impl Rows {
    pub fn new(shape: RowShape) -> Self {
        let (tokens, gathered, fault) = (Tokens::default(), None, None);
        Self { shape, tokens, gathered, stride: 0, len: 0, blank_rows: 0, bytes: 0, fault }
    }

    pub fn split(&mut self, window: &Window) {
        self.tokens.scan(window, self.shape.dialect);
        (self.gathered, self.blank_rows, self.fault) = (None, 0, None);
        if !self.take_as_grid(window) {
            self.gather(window);
        }
    }

    /// The first bytes of the rows that are not text in the file's encoding.
    pub fn undecodable(&self, window: &Window, content: &Content) -> Option<Fault> {
        self.tokens.seen.non_ascii.then(|| window.undecodable(self.bytes, content))?
    }

    /// Fills `cells` with a column's values. This resolves escapes, so it is done once a column.
    pub fn column(&self, column: usize, text: &mut [u8], cells: &mut Vec<Cell>) {
        cells.clear();
        if self.len == 0 {
            return;
        }
        let grid = &self.grid()[column..column + (self.len - 1) * self.stride + 2];
        let fields = grid.windows(2).step_by(self.stride);
        cells.extend(fields.map(|bounds| raw_field(bounds[0], bounds[1])));
        if self.shape.dialect.is_padded && column > 0 {
            cells.iter_mut().for_each(|cell| *cell = unpadded(*cell, text));
        }
        if self.tokens.seen.quotes {
            cells.iter_mut().for_each(|cell| *cell = unquoted(*cell, text, self.tokens.seen));
        }
    }

    /// A row's bytes, with its line break.
    pub fn span(&self, row: usize, text: &[u8]) -> Range<usize> {
        let bounds = &self.grid()[row * self.stride..];
        let end = bounds[self.shape.width] as usize - 1;
        bounds[0] as usize..end + line_break_len(&text[end..])
    }

    fn grid(&self) -> &[u32] {
        self.gathered.as_deref().unwrap_or(self.tokens.starts())
    }

    /// The usual case: each row has the right fields and the same line break, so that the tokens
    /// are a grid already.
    fn take_as_grid(&mut self, window: &Window) -> bool {
        let (starts, text, width) = (self.tokens.starts(), window.text(), self.shape.width);
        let Some(&first_end) = starts.get(width) else { return false };
        let first_break = &text[first_end as usize - 1..];
        let break_len = line_break_len(first_break);
        let line_break = &first_break[..break_len];
        let stride = width + break_len - 1;
        let rows = (starts.len() - 1) / stride;
        let grid = &starts[..=rows * stride];
        let is_grid = is_line_break(line_break[0])
            && self.tokens.seen.breaks == rows * break_len
            && !self.tokens.seen.stray_quotes
            && (!window.is_closed || grid[rows * stride] as usize == text.len())
            && self.shape.are_filled_lines(&window.buffer, grid, line_break);
        (self.stride, self.len, self.bytes) = (stride, rows, starts[rows * stride] as usize);
        is_grid
    }

    fn gather(&mut self, window: &Window) {
        let (text, width) = (window.text(), self.shape.width);
        let mut grid = Vec::with_capacity(self.tokens.starts().len());
        self.bytes = 0;
        for record in self.tokens.records(text) {
            if !self.shape.is_blank(&text[record.span.clone()]) {
                self.fault = self.check(&record, window);
                if self.fault.is_some() {
                    break;
                }
                grid.extend_from_slice(record.bounds);
            } else if self.shape.keeps_blank_rows {
                grid.extend(std::iter::repeat_n(record.bounds[0], width + 1));
            } else {
                self.blank_rows += 1;
            }
            self.bytes = record.span.end;
            // Kept blank lines are far larger in the grid than in the text.
            if grid.len() > 2 * text.len() {
                break;
            }
        }
        let is_exhausted = grid.len() <= 2 * text.len();
        if self.fault.is_none() && window.is_closed && self.bytes < text.len() && is_exhausted {
            let fault = unclosed_quote(self.bytes, window);
            self.fault = Some(Fault { error: fault.error.cut_short(true), ..fault });
        }
        if let Some(record) = self.fault.as_ref().and_then(|fault| fault.record.as_ref()) {
            self.bytes = (record.end - window.offset) as usize;
        }
        (self.stride, self.len) = (width + 1, grid.len() / (width + 1));
        self.gathered = Some(grid);
    }

    fn check(&self, record: &Record, window: &Window) -> Option<Fault> {
        let (text, span) = (window.text(), record.span.clone());
        // A quote that some later field's opening quote closes has swallowed the lines between.
        let swallows_lines = |bounds: &[u32]| {
            let field = raw_field(bounds[0], bounds[1]).bytes(text);
            field.iter().copied().any(is_line_break)
                && within_quotes(field.trim_ascii_start()).is_none()
        };
        if self.tokens.seen.stray_quotes && record.bounds.windows(2).any(swallows_lines) {
            return Some(unclosed_quote(span.start, window));
        }
        let (found, width) = (record.bounds.len() - 1, self.shape.width);
        (found != width).then(|| {
            let (amount, remedy) = match found > width {
                true => ("many", "put quotes around a value that holds the separator"),
                false => ("few", "leave out notes below the table with --skip-footer N"),
            };
            let row = show(text[span.clone()].trim_ascii_end());
            let error =
                Error::data(format!("too {amount} fields, {found} instead of {width}: {row}"));
            let help = format!(
                "{remedy}, skip lines above the header with --skip N, or set such rows aside with \
                 --rejects FILE"
            );
            window.fault(span.clone(), span.start, error.with_help(help))
        })
    }
}

impl RowShape {
    /// Whether each row of a grid ends with this line break, and none is blank.
    fn are_filled_lines(&self, text: &[u8], grid: &[u32], line_break: &[u8]) -> bool {
        let (break_len, separator) = (line_break.len(), self.dialect.separator);
        let stride = self.width + break_len - 1;
        let (first, last) = (line_break[0], line_break[break_len - 1]);
        let starts_blank = |byte: u8| (byte <= b' ') | (byte == separator);
        let (mut differences, mut may_be_blank) = (0, starts_blank(text[0]));
        for row in grid[1..].chunks_exact(stride) {
            let bytes: [u8; 3] = load(text, row[self.width - 1] as usize - 1);
            let (end, next) =
                if break_len == 1 { (bytes[0], bytes[1]) } else { (bytes[1], bytes[2]) };
            differences |= (bytes[0] ^ first) | (end ^ last);
            // The zero after the text starts no row.
            may_be_blank |= starts_blank(next) & (next != 0);
        }
        let is_blank = |row: &[u32]| self.is_blank(&text[row[0] as usize..row[stride] as usize]);
        differences == 0
            && !(may_be_blank && grid.windows(stride + 1).step_by(stride).any(is_blank))
    }

    fn is_blank(&self, row: &[u8]) -> bool {
        row.iter().all(|&byte| self.dialect.is_blank(byte))
    }
}

impl Dialect {
    /// Whether a blank row may hold this byte.
    pub fn is_blank(self, byte: u8) -> bool {
        byte == self.separator || byte.is_ascii_whitespace()
    }
}

/// Only the record's first line is at fault: the lines after it are rows of their own.
fn unclosed_quote(start: usize, window: &Window) -> Fault {
    let line = start..after_line(window.text(), start).unwrap_or(window.len);
    let row = show(window.text()[line.clone()].trim_ascii_end());
    let error = Error::data(format!("a quote is never closed: {row}")).with_help(
        "close the quote, double a quote within quotes, or set such rows aside with --rejects FILE",
    );
    window.fault(line, start, error)
}
