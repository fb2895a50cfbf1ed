//! Cutting a leaf's parts into pages, and compressing those into a chunk.

use std::ops::Range;

use bytes::Bytes;
use parquet::basic::Encoding;
use parquet::column::page::{CompressedPage, Page, PageWriter};
use parquet::file::metadata::{ColumnChunkMetaData, PageEncodingStats};
use parquet::file::statistics::Statistics;
use parquet::file::writer::{SerializedPageWriter, TrackedWrite};
use parquet::schema::types::ColumnDescPtr;
use pivotry_base::{BATCH_ROWS, Result};

use super::dictionary::Dictionary;
use super::levels::{self, Shredded};
use super::values::Stored;
use crate::parquet::bits::width_of;
use crate::parquet::chunk::{Chunk, count_page};
use crate::parquet::codec::{Compressor, MOST_PREFIX_BYTES};
use crate::parquet::from_parquet;
use crate::parquet::runs::{write_repeated, write_values};

/// Parts are joined until a page has this many levels; a batch of the usual size is a page by itself.
const PAGE_LEVELS: usize = BATCH_ROWS * 3 / 4;

/// Pages that are stored as they are after one that was not worth compressing.
const PAGES_SKIPPED: usize = 15;

/// A smaller page, such as one of nulls, says nothing about the next.
const LEAST_TELLING_BYTES: usize = 1024;

/// The most that is set aside for a chunk on the strength of its first page.
const MOST_RESERVED: usize = 16 << 20;

/// Writes the pages of one chunk.
pub(super) struct ChunkWriter<'a> {
    leaf: &'a ColumnDescPtr,
    parts: &'a [Shredded],
    compressor: &'a mut Compressor,
    bytes: TrackedWrite<Vec<u8>>,
    dictionary_bytes: usize,
    entries: usize,
    uncompressed_bytes: usize,
    pages: Vec<PageEncodingStats>,
    pages_to_skip: usize,
}

impl<'a> ChunkWriter<'a> {
    pub(super) fn new(
        leaf: &'a ColumnDescPtr,
        parts: &'a [Shredded],
        compressor: &'a mut Compressor,
    ) -> Self {
        let bytes = TrackedWrite::new(Vec::new());
        Self {
            leaf,
            parts,
            compressor,
            bytes,
            dictionary_bytes: 0,
            entries: 0,
            uncompressed_bytes: 0,
            pages: Vec::new(),
            pages_to_skip: 0,
        }
    }

    pub(super) fn leaf(&self) -> &ColumnDescPtr {
        self.leaf
    }

    pub(super) fn null_count(&self) -> u64 {
        self.parts.iter().map(|part| (part.levels.count - part.values.len()) as u64).sum()
    }

    /// Writes a dictionary page, and data pages of its codes.
    pub(super) fn write_coded<S: Stored>(&mut self, dictionary: &Dictionary<S>) -> Result<()> {
        let mut body = Vec::new();
        dictionary.entries.iter().for_each(|&entry| S::write_plain(entry, &mut body));
        let page = Page::DictionaryPage {
            buf: self.compressor.compress(&body)?.into(),
            num_values: dictionary.entries.len() as u32,
            encoding: Encoding::PLAIN,
            is_sorted: false,
        };
        self.write(page, body.len())?;
        self.dictionary_bytes = self.bytes.bytes_written();
        self.entries = dictionary.entries.len();
        let width = width_of(dictionary.entries.len() as u64 - 1).max(1);
        self.write_pages(Encoding::RLE_DICTIONARY, |page, out| {
            out.push(width as u8);
            match &dictionary.codes[page] {
                [codes] if dictionary.entries.len() == 1 && !codes.is_empty() => {
                    write_repeated(0, codes.len(), width, out)
                }
                [codes] => write_values(codes, width, out),
                several => write_values(
                    &several.iter().map(AsRef::as_ref).collect::<Vec<&[u32]>>().concat(),
                    width,
                    out,
                ),
            }
        })
    }

    /// Writes the data pages, given a way to append the values of a range of parts.
    pub(super) fn write_pages(
        &mut self,
        encoding: Encoding,
        mut write_values: impl FnMut(Range<usize>, &mut Vec<u8>),
    ) -> Result<()> {
        let (mut first, mut count, mut last_size) = (0, 0, 0);
        for (part, end) in self.parts.iter().zip(1..) {
            count += part.levels.count;
            if count < PAGE_LEVELS && end < self.parts.len() {
                continue;
            }
            let mut body = Vec::with_capacity(last_size + last_size / 8 + 256);
            body.resize(MOST_PREFIX_BYTES, 0);
            levels::write(&self.parts[first..end], &mut body);
            write_values(first..end, &mut body);
            last_size = body.len() - MOST_PREFIX_BYTES;
            let stored = self.compress(body)?;
            if first == 0 {
                let expected = stored.len() * self.level_count() / count;
                self.bytes.inner_mut().reserve((expected + expected / 8).min(MOST_RESERVED));
            }
            let page = Page::DataPage {
                buf: stored,
                num_values: count as u32,
                encoding,
                def_level_encoding: Encoding::RLE,
                rep_level_encoding: Encoding::RLE,
                statistics: None,
            };
            self.write(page, last_size)?;
            (first, count) = (end, 0);
        }
        Ok(())
    }

    /// Compresses the body of a data page, which starts with room for a prefix.
    fn compress(&mut self, mut body: Vec<u8>) -> Result<Bytes> {
        let size = body.len() - MOST_PREFIX_BYTES;
        if self.pages_to_skip > 0
            && let Some(prefix) = self.compressor.literal_prefix(size)
        {
            self.pages_to_skip -= 1;
            let start = MOST_PREFIX_BYTES - prefix.len();
            body[start..MOST_PREFIX_BYTES].copy_from_slice(&prefix);
            return Ok(Bytes::from(body).slice(start..));
        }
        let compressed = self.compressor.compress(&body[MOST_PREFIX_BYTES..])?;
        let is_worthwhile = self.compressor.is_worthwhile(size, compressed.len());
        self.pages_to_skip =
            if is_worthwhile || size < LEAST_TELLING_BYTES { 0 } else { PAGES_SKIPPED };
        Ok(compressed.into())
    }

    fn level_count(&self) -> usize {
        self.parts.iter().map(|part| part.levels.count).sum()
    }

    fn write(&mut self, page: Page, uncompressed_bytes: usize) -> Result<()> {
        count_page(&mut self.pages, &page);
        let page = CompressedPage::new(page, uncompressed_bytes);
        let written = SerializedPageWriter::new(&mut self.bytes).write_page(page);
        self.uncompressed_bytes += written.map_err(from_parquet)?.uncompressed_size;
        Ok(())
    }

    pub(super) fn finish(self, statistics: Statistics) -> Result<Chunk> {
        let metadata = ColumnChunkMetaData::builder(ColumnDescPtr::clone(self.leaf))
            .set_compression(self.compressor.codec.compression)
            .set_total_uncompressed_size(self.uncompressed_bytes as i64)
            .set_num_values(self.level_count() as i64);
        let bytes = self.bytes.into_inner().map_err(from_parquet)?;
        let (dictionary_bytes, statistics) = (self.dictionary_bytes as i64, Some(statistics));
        let mut chunk =
            Chunk::new(bytes.into(), dictionary_bytes, metadata, self.pages, statistics)
                .map_err(from_parquet)?;
        chunk.entries = self.entries;
        Ok(chunk)
    }
}
