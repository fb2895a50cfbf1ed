//! The text of one input as UTF-8, however it is stored, and the lines of that text.

use std::io::{self, Read};
use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;
use encoding_rs::{Encoding, UTF_8};
use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::read::MultiGzDecoder;
use pivotry_base::{Error, Result};

use super::rules::Rules;
use crate::Fetch;
use crate::store::{Store, in_memory, spool};

const GZIP_MAGIC: &[u8] = &[0x1f, 0x8b];
const ZSTD_MAGIC: &[u8] = &[0x28, 0xb5, 0x2f, 0xfd];

/// How files start that would otherwise be blamed on their encoding, what they are, and the way out.
const NOT_TEXT: &[(&[u8], &str, &str)] = &[
    (
        b"PK\x03\x04",
        "a zip archive or a workbook",
        "unpack it, or pipe it in with `unzip -p`; a workbook takes --from xlsx",
    ),
    (b"\xfd7zX", "compressed with xz", "unpack it, or pipe it in with `xzcat`"),
    (b"\xd0\xcf\x11\xe0", "an old or encrypted workbook", "save it as xlsx, with no password"),
];

/// Decoded text up to this size stays in memory, so that many small files hold no file open.
const IN_MEMORY_BYTES: u64 = 256 << 10;

/// Text that can be read in any order.
pub(super) struct Content {
    store: Arc<dyn Store>,
    /// Where the text starts, after a byte order mark.
    pub start: u64,
    /// Whether the text was decoded from another encoding, which turns bad bytes into U+FFFD.
    pub is_transcoded: bool,
    /// Whether the text is the file's own bytes.
    pub is_stored: bool,
    /// If the text stands for a worksheet, where each of its rows starts.
    sheet_rows: Option<Vec<u64>>,
}

impl Content {
    /// Decompresses and decodes an input, if it needs that.
    pub fn open(store: Arc<dyn Store>, rules: &Rules) -> Result<Self> {
        let first_bytes = |store: &Arc<dyn Store>| read(store.as_ref(), 0..store.len().min(4));
        let head = first_bytes(&store)?;
        if let Some((_, what, help)) = NOT_TEXT.iter().find(|(magic, ..)| head.starts_with(magic)) {
            return Err(
                Error::data(format!("{} is not text, but {what}", store.name())).with_help(*help)
            );
        }
        let is_stored = !head.starts_with(GZIP_MAGIC) && !head.starts_with(ZSTD_MAGIC);
        let store = if head.starts_with(GZIP_MAGIC) {
            keep(&store, MultiGzDecoder::new(Reader::new(&store)), rules)?
        } else if head.starts_with(ZSTD_MAGIC) {
            keep(&store, zstd::Decoder::new(Reader::new(&store))?, rules)?
        } else {
            store
        };
        let stated = (rules.encoding.unwrap_or(UTF_8), 0);
        let (encoding, mark) = Encoding::for_bom(&first_bytes(&store)?).unwrap_or(stated);
        if encoding == UTF_8 {
            return Ok(Self {
                store,
                start: mark as u64,
                is_transcoded: false,
                is_stored,
                sheet_rows: None,
            });
        }
        let mut decoder = DecodeReaderBytesBuilder::new();
        let decoder =
            decoder.encoding(Some(encoding)).bom_override(true).build(Reader::new(&store));
        // Read into a buffer of under four bytes, the decoder loses the end of its last character.
        let store = keep(&store, std::io::BufReader::new(decoder), rules)?;
        Ok(Self { store, start: 0, is_transcoded: true, is_stored: false, sheet_rows: None })
    }

    /// A worksheet that has been spelt as text.
    pub fn of_sheet(name: String, text: Vec<u8>, rows: Vec<u64>) -> Self {
        let store = in_memory(name, text);
        Self { store, start: 0, is_transcoded: false, is_stored: false, sheet_rows: Some(rows) }
    }

    /// Stands for a file that is not read.
    pub fn empty(name: &str) -> Self {
        Self { sheet_rows: None, ..Self::of_sheet(name.to_owned(), Vec::new(), Vec::new()) }
    }

    pub fn name(&self) -> &str {
        self.store.name()
    }

    pub fn len(&self) -> u64 {
        self.store.len()
    }

    pub fn read(&self, range: Range<u64>) -> Result<Bytes> {
        read(self.store.as_ref(), range)
    }

    pub fn read_into(&self, offset: u64, buffer: &mut [u8]) -> Result<()> {
        self.store.read_into(offset, buffer)
    }

    /// Starts to fetch a range, if it is far away.
    pub fn fetch(&self, range: Range<u64>) -> Option<Fetch> {
        self.store.fetch(&mut std::iter::once(range))
    }

    /// The first place in a range whose byte is `wanted`.
    pub fn find(&self, range: Range<u64>, wanted: impl Fn(u8) -> bool) -> Result<Option<u64>> {
        for start in range.clone().step_by(SEARCH_BYTES) {
            let block = self.read(start..range.end.min(start + SEARCH_BYTES as u64))?;
            if let Some(found) = block.iter().position(|&byte| wanted(byte)) {
                return Ok(Some(start + found as u64));
            }
        }
        Ok(None)
    }

    /// The last place in a range whose byte is `wanted`.
    pub fn find_last(&self, range: Range<u64>, wanted: impl Fn(u8) -> bool) -> Result<Option<u64>> {
        let mut end = range.end;
        while end > range.start {
            let start = end.saturating_sub(SEARCH_BYTES as u64).max(range.start);
            if let Some(found) = self.read(start..end)?.iter().rposition(|&byte| wanted(byte)) {
                return Ok(Some(start + found as u64));
            }
            end = start;
        }
        Ok(None)
    }

    /// Where the line after the one at `offset` starts, or the end of the text.
    pub fn next_line(&self, offset: u64) -> Result<u64> {
        if let Some(rows) = &self.sheet_rows {
            let next = rows.get(rows.partition_point(|&row| row <= offset));
            return Ok(next.copied().unwrap_or(self.len()));
        }
        let Some(end) = self.find(offset..self.len(), is_line_break)? else {
            return Ok(self.len());
        };
        Ok(end + line_break_len(&self.read(end..self.len().min(end + 2))?) as u64)
    }

    /// Where the line at `offset` starts.
    pub fn line_start(&self, offset: u64) -> Result<u64> {
        match &self.sheet_rows {
            Some(rows) => Ok(rows[rows.partition_point(|&row| row <= offset) - 1]),
            None => Ok(self.find_last(0..offset, is_line_break)?.map_or(0, |end| end + 1)),
        }
    }

    /// A counter of lines, for places in ascending order.
    pub fn lines(&self) -> Lines<'_> {
        Lines { content: self, offset: 0, line: 1 }
    }

    /// The file and line of a place, for a message.
    pub fn place(&self, offset: u64) -> Result<String> {
        let unit = if self.sheet_rows.is_some() { "row" } else { "line" };
        Ok(format!("{}, {unit} {}", self.name(), self.lines().at(offset)?))
    }

    /// An error that says where it was found.
    pub fn locate(&self, error: Error, offset: u64) -> Error {
        self.place(offset).map_or_else(|unreadable| unreadable, |place| error.context(place))
    }
}

/// A range of a store, which is not troubled for an empty one.
pub(super) fn read(store: &dyn Store, range: Range<u64>) -> Result<Bytes> {
    if range.is_empty() { Ok(Bytes::new()) } else { store.read(range) }
}

/// What a search reads at a time: most find what they seek within a line.
const SEARCH_BYTES: usize = 4096;

#[inline]
pub(super) fn is_line_break(byte: u8) -> bool {
    byte == b'\n' || byte == b'\r'
}

/// The length of the line break that text starts with.
pub(super) fn line_break_len(text: &[u8]) -> usize {
    if text.starts_with(b"\r\n") { 2 } else { 1 }
}

/// Where the line after the one at `from` starts, if the text holds that line's end.
pub(super) fn after_line(text: &[u8], from: usize) -> Option<usize> {
    let end = from + memchr::memchr2(b'\n', b'\r', &text[from..])?;
    Some(end + line_break_len(&text[end..]))
}

/// Finds line numbers by counting, which only messages need and so no scan pays for.
pub(super) struct Lines<'a> {
    content: &'a Content,
    offset: u64,
    line: u64,
}

impl Lines<'_> {
    /// The line of a place, from 1.
    pub fn at(&mut self, offset: u64) -> Result<u64> {
        const BLOCK_BYTES: u64 = 1 << 20;
        if let Some(rows) = &self.content.sheet_rows {
            return Ok(rows.partition_point(|&row| row <= offset) as u64);
        }
        let offset = offset.min(self.content.len());
        while self.offset < offset {
            let end = offset.min(self.offset + BLOCK_BYTES);
            // One more byte shows whether a last carriage return is half of a line break.
            let block = self.content.read(self.offset..self.content.len().min(end + 1))?;
            let breaks = memchr::memchr2_iter(b'\n', b'\r', &block[..(end - self.offset) as usize]);
            self.line += breaks.filter(|&at| line_break_len(&block[at..]) == 1).count() as u64;
            self.offset = end;
        }
        Ok(self.line)
    }
}

/// Keeps what a decoder makes of an input, under that input's name.
fn keep(input: &Arc<dyn Store>, mut decoder: impl Read, rules: &Rules) -> Result<Arc<dyn Store>> {
    let name = input.name().to_owned();
    let mut head = Vec::new();
    if let Err(error) = decoder.by_ref().take(IN_MEMORY_BYTES).read_to_end(&mut head) {
        let error = match error.downcast() {
            Ok(unreadable) => return Err(unreadable),
            Err(error) => error,
        };
        let message = format!("{name} is truncated or damaged: {error}");
        return Err(Error::data(message).cut_short(error.kind() == io::ErrorKind::UnexpectedEof));
    }
    if (head.len() as u64) < IN_MEMORY_BYTES {
        head.shrink_to_fit();
        return Ok(in_memory(name, head));
    }
    spool(name, head.chain(decoder), &rules.context)
}

/// A store from start to end.
struct Reader<'a> {
    store: &'a dyn Store,
    offset: u64,
}

impl<'a> Reader<'a> {
    fn new(store: &'a Arc<dyn Store>) -> Self {
        Self { store: store.as_ref(), offset: 0 }
    }
}

impl Read for Reader<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let len = (self.store.len() - self.offset).min(buffer.len() as u64);
        self.store.read_into(self.offset, &mut buffer[..len as usize]).map_err(io::Error::other)?;
        self.offset += len;
        Ok(len as usize)
    }
}
