//! The pages of a stored column chunk: fetched one at a time, checked, and found by row.

use std::io::{self, Read};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock};

use arrow::datatypes::{DataType, TimeUnit};
use bytes::{Buf, Bytes};
use parquet::basic::{Compression, ConvertedType, Encoding, Type as Physical};
use parquet::column::page::{Page, PageMetadata, PageReader};
use parquet::errors::{ParquetError, Result};
use parquet::file::metadata::{ColumnChunkMetaData, ColumnChunkMetaDataBuilder, RowGroupMetaData};
use parquet::file::page_index::index_reader::decode_offset_index;
use parquet::file::page_index::offset_index::PageLocation;
use parquet::file::reader::{ChunkReader, Length};
use parquet::file::serialized_reader::SerializedPageReader;
use parquet::schema::types::{ColumnDescPtr, ColumnDescriptor};
use pivotry_base::lock;

use super::bits::read_varint;
use super::codec::expand_snappy;
use super::file::ParquetFile;
use super::runs::read_levels;
use super::to_parquet;
use crate::store::Store;

/// Bytes fetched beyond a page, so that the next page's header comes with it.
const LOOKAHEAD: u64 = 256;

/// The least that is fetched at once, which spares tiny pages a system call each.
const LEAST_FETCH: u64 = 4096;

/// A chunk, or the end of one, of at most this size is fetched whole.
const WHOLE_FETCH: u64 = 32 * 1024;

/// A page may claim this size unchecked, as some writers get the size of its chunk wrong.
const UNCHECKED_PAGE_BYTES: i64 = 16 << 20;

/// The size at which most writers end a page. Some, such as DuckDB, make one of a whole chunk.
const USUAL_PAGE_BYTES: i64 = 1 << 20;

/// The start of a page's header, up to the size that the page expands to.
const SIZES_BYTES: u64 = 8;

/// One row group of a file.
pub(super) struct RowGroup {
    pub(super) file: Arc<ParquetFile>,
    pub(super) index: usize,
    /// For a group that several pieces share, where each leaf's pages start.
    locations: Vec<OnceLock<Option<Vec<PageLocation>>>>,
}

impl RowGroup {
    pub(super) fn new(file: Arc<ParquetFile>, index: usize, is_shared: bool) -> Self {
        let leaves = if is_shared { file.metadata.row_group(index).num_columns() } else { 0 };
        Self { file, index, locations: vec![OnceLock::new(); leaves] }
    }

    pub(super) fn metadata(&self) -> &RowGroupMetaData {
        self.file.metadata.row_group(self.index)
    }

    pub(super) fn rows(&self) -> usize {
        self.metadata().num_rows() as usize
    }

    /// The decompressed pages of a leaf that is decoded as `data_type`, for a reader that will skip
    /// to `first_row`.
    pub(super) fn pages(
        &self,
        leaf: usize,
        data_type: &DataType,
        first_row: usize,
    ) -> Result<Pages> {
        let chunk = self.metadata().column(leaf);
        let locations = self.locations.get(leaf).filter(|_| first_row > 0);
        let locations =
            locations.and_then(|known| known.get_or_init(|| self.locate(chunk)).clone());
        let bytes = Arc::new(ChunkBytes::new(&self.file.store, chunk));
        let is_snappy = chunk.compression() == Compression::SNAPPY;
        let unexpanded = is_snappy.then(|| as_stored(chunk).build()).transpose()?;
        Ok(Pages {
            reader: SerializedPageReader::new(
                bytes,
                unexpanded.as_ref().unwrap_or(chunk),
                self.rows(),
                locations,
            )?,
            is_snappy,
            leaf: chunk.column_descr_ptr(),
            chunk_values: chunk.num_values(),
            in_nanoseconds: matches!(data_type, DataType::Timestamp(TimeUnit::Nanosecond, _)),
        })
    }

    /// Roughly the memory that reading a chunk holds: its dictionary and a page, stored and expanded.
    pub(super) fn page_bytes(&self, chunk: &ColumnChunkMetaData) -> usize {
        let ((start, stored), expanded) = (chunk.byte_range(), chunk.uncompressed_size());
        let size_at = |at: u64| expanded_size(&self.file.store.read(at..at + SIZES_BYTES).ok()?);
        let first_pages = || match chunk.data_page_offset().max(0) as u64 {
            data if data > start => Some(size_at(start)?.saturating_add(size_at(data)?)),
            _ => size_at(start),
        };
        let held = (expanded > USUAL_PAGE_BYTES).then(first_pages).flatten();
        let share = held.map_or(1.0, |held| (held as f64 / expanded as f64).min(1.0));
        (share * (stored as f64 + expanded as f64)) as usize
    }

    /// The bytes of a chunk, and its pages as they are stored. Their checksums are verified.
    pub(super) fn stored_pages(&self, leaf: usize) -> Result<(Bytes, Vec<Page>)> {
        let chunk = self.metadata().column(leaf);
        let (start, length) = chunk.byte_range();
        let bytes = self.file.store.read(start..start + length).map_err(to_parquet)?;
        let alone =
            as_stored(chunk).set_dictionary_page_offset(None).set_data_page_offset(0).build()?;
        let pages = SerializedPageReader::new(Arc::new(bytes.clone()), &alone, self.rows(), None)?;
        Ok((bytes, pages.collect::<Result<_>>()?))
    }

    /// The place and first row of each data page, unless rows straddle pages. Without them, each
    /// piece would pass over all the pages before its own.
    fn locate(&self, chunk: &ColumnChunkMetaData) -> Option<Vec<PageLocation>> {
        let lists = chunk.column_descr().max_rep_level() as usize;
        if let Some(range) = chunk.offset_index_range().filter(|_| lists > 0) {
            return Some(
                decode_offset_index(&self.file.store.read(range).ok()?).ok()?.page_locations,
            );
        }
        let bytes = Arc::new(ChunkBytes::new(&self.file.store, chunk));
        let mut pages =
            SerializedPageReader::new(Arc::clone(&bytes), chunk, self.rows(), None).ok()?;
        let (mut starts, mut rows) = (Vec::new(), 0);
        while let Some(header) = pages.peek_next_page().ok()? {
            if !header.is_dict {
                starts.push((bytes.0.last_header.load(Relaxed) as i64, rows as i64));
            }
            if header.is_dict || lists == 0 || header.num_rows.is_some() {
                rows += header.num_rows.or(header.num_levels).unwrap_or(0);
                pages.skip_next_page().ok()?;
            } else {
                let page = PageParts::of(&pages.get_next_page().ok()??, chunk.column_descr())?;
                let continues = read_levels(page.repetitions, lists, page.count)?.swap_remove(0)?;
                rows += (!continues.value(0)).then(|| page.count - continues.count_set_bits())?;
            }
        }
        let ends = starts.iter().skip(1).map(|&(start, _)| start).chain([bytes.0.end as i64]);
        let locations = starts.iter().zip(ends).map(|(&(offset, first_row_index), end)| {
            PageLocation { offset, compressed_page_size: (end - offset) as i32, first_row_index }
        });
        (rows == self.rows()).then(|| locations.collect())
    }
}

/// What a page's header says that the page expands to.
fn expanded_size(header: &[u8]) -> Option<u64> {
    let [0x15, _, 0x15, size @ ..] = header else { return None };
    Some(read_varint(&mut &size[..])? / 2)
}

/// Metadata with which the page reader hands out a chunk's pages without decompressing them.
fn as_stored(chunk: &ColumnChunkMetaData) -> ColumnChunkMetaDataBuilder {
    chunk.clone().into_builder().set_compression(Compression::UNCOMPRESSED)
}

/// The sections of a decompressed page.
pub(super) struct PageParts {
    /// Its levels, or the entries of a dictionary.
    pub(super) count: usize,
    pub(super) repetitions: Bytes,
    pub(super) definitions: Bytes,
    pub(super) values: Bytes,
}

impl PageParts {
    /// `None` for a damaged page, or one whose levels have a long obsolete encoding.
    pub(super) fn of(page: &Page, leaf: &ColumnDescriptor) -> Option<Self> {
        let mut values = page.buffer().clone();
        let take = |bytes: &mut Bytes, size: u32| {
            (size as usize <= bytes.len()).then(|| bytes.split_to(size as usize))
        };
        let (repetitions, definitions) = match *page {
            Page::DictionaryPage { .. } => (Bytes::new(), Bytes::new()),
            Page::DataPageV2 { rep_levels_byte_len, def_levels_byte_len, .. } => {
                (take(&mut values, rep_levels_byte_len)?, take(&mut values, def_levels_byte_len)?)
            }
            Page::DataPage { rep_level_encoding, def_level_encoding, .. } => {
                let mut levels = |greatest, encoding| match (greatest, encoding) {
                    (0, _) => Some(Bytes::new()),
                    (_, Encoding::RLE) => {
                        let size = values.try_get_u32_le().ok()?;
                        take(&mut values, size)
                    }
                    _ => None,
                };
                let repetitions = levels(leaf.max_rep_level(), rep_level_encoding)?;
                (repetitions, levels(leaf.max_def_level(), def_level_encoding)?)
            }
        };
        Some(Self { count: page.num_values() as usize, repetitions, definitions, values })
    }
}

/// A chunk's decompressed pages. Any that would make a decoder allocate wildly, or change a value in
/// silence, is an error.
pub(super) struct Pages {
    reader: SerializedPageReader<ChunkBytes>,
    /// The reader leaves the pages compressed, for [`expand_snappy`].
    is_snappy: bool,
    leaf: ColumnDescPtr,
    chunk_values: i64,
    in_nanoseconds: bool,
}

impl Pages {
    fn check(&self, page: &Page) -> Result<()> {
        let most_values = match page {
            Page::DictionaryPage { buf, .. } => 8 * buf.len() as i64 + 1,
            _ => self.chunk_values,
        };
        let fault = if i64::from(page.num_values()) > most_values {
            "has a damaged page"
        } else if self.leaf.converted_type() == ConvertedType::INTERVAL
            && self.any_value(page, |value| value[..4] != [0; 4])
        {
            "has intervals of months, which cannot be read"
        } else if self.leaf.physical_type() == Physical::INT96
            && self.in_nanoseconds
            && self.any_value(page, is_beyond_nanoseconds)
        {
            "has a time outside the years 1677 to 2262, which nanoseconds cannot hold"
        } else {
            return Ok(());
        };
        Err(ParquetError::General(format!("column {} {fault}", self.leaf.path())))
    }

    /// Whether any 12-byte value that a page spells out passes a test.
    fn any_value(&self, page: &Page, test: fn(&[u8; 12]) -> bool) -> bool {
        (page.is_dictionary_page() || page.encoding() == Encoding::PLAIN)
            && PageParts::of(page, &self.leaf)
                .is_some_and(|page| page.values.as_chunks().0.iter().any(test))
    }
}

fn is_beyond_nanoseconds(time: &[u8; 12]) -> bool {
    const JULIAN_DAY_OF_1970: i128 = 2_440_588;
    const NANOSECONDS_IN_A_DAY: i128 = 86_400_000_000_000;
    let mut time = &time[..];
    let (nanoseconds, day) = (i128::from(time.get_i64_le()), i128::from(time.get_i32_le()));
    i64::try_from((day - JULIAN_DAY_OF_1970) * NANOSECONDS_IN_A_DAY + nanoseconds).is_err()
}

impl PageReader for Pages {
    fn get_next_page(&mut self) -> Result<Option<Page>> {
        let Some(mut page) = self.reader.get_next_page()? else { return Ok(None) };
        match &mut page {
            _ if !self.is_snappy => {}
            Page::DataPageV2 { is_compressed: false, .. } => {}
            Page::DataPageV2 { buf, def_levels_byte_len, rep_levels_byte_len, .. } => {
                let (levels, values) = buf.split_at(
                    buf.len().min((*def_levels_byte_len + *rep_levels_byte_len) as usize),
                );
                *buf = [levels, &expand_snappy(&buf.slice_ref(values))?].concat().into();
            }
            Page::DataPage { buf, .. } | Page::DictionaryPage { buf, .. } => {
                *buf = expand_snappy(buf)?
            }
        }
        self.check(&page)?;
        Ok(Some(page))
    }

    fn peek_next_page(&mut self) -> Result<Option<PageMetadata>> {
        self.reader.peek_next_page()
    }

    fn skip_next_page(&mut self) -> Result<()> {
        self.reader.skip_next_page()
    }

    fn at_record_boundary(&mut self) -> Result<bool> {
        self.reader.at_record_boundary()
    }
}

impl Iterator for Pages {
    type Item = Result<Page>;

    fn next(&mut self) -> Option<Self::Item> {
        self.get_next_page().transpose()
    }
}

/// The bytes of one chunk. They are fetched page by page, so each is decoded while it is in the cache.
#[derive(Clone)]
struct ChunkBytes(Arc<Window>);

struct Window {
    store: Arc<dyn Store>,
    end: u64,
    greatest_page: u64,
    /// The bytes last fetched, and where they start.
    held: Mutex<(u64, Bytes)>,
    /// Where the last page header starts, which the page reader does not tell.
    last_header: AtomicU64,
}

impl ChunkBytes {
    fn new(store: &Arc<dyn Store>, chunk: &ColumnChunkMetaData) -> Self {
        let (start, length) = chunk.byte_range();
        Self(Arc::new(Window {
            store: Arc::clone(store),
            end: start + length,
            greatest_page: chunk.uncompressed_size().max(UNCHECKED_PAGE_BYTES) as u64,
            held: Mutex::default(),
            last_header: AtomicU64::new(0),
        }))
    }

    /// At least `length` bytes from `start` on.
    fn fetch(&self, start: u64, length: u64) -> pivotry_base::Result<Bytes> {
        let (held_from, held) = &mut *lock(&self.0.held);
        let end = start.saturating_add(length);
        if start < *held_from || end > *held_from + held.len() as u64 {
            let least = if self.0.end.saturating_sub(start) <= WHOLE_FETCH {
                WHOLE_FETCH
            } else {
                LEAST_FETCH
            };
            let ahead = end.saturating_add(LOOKAHEAD).max(start.saturating_add(least));
            (*held_from, *held) =
                (start, self.0.store.read(start..ahead.min(self.0.end).max(end))?);
        }
        Ok(held.slice((start - *held_from) as usize..))
    }
}

impl Length for ChunkBytes {
    fn len(&self) -> u64 {
        self.0.store.len()
    }
}

impl ChunkReader for ChunkBytes {
    type T = HeaderReader;

    fn get_read(&self, start: u64) -> Result<HeaderReader> {
        self.0.last_header.store(start, Relaxed);
        let held = self.fetch(start, SIZES_BYTES).map_err(to_parquet)?;
        // The page reader allocates whatever a header's second field says the page expands to.
        if expanded_size(&held).is_some_and(|size| size > self.0.greatest_page) {
            return Err(ParquetError::General("a page claims to be larger than its column".into()));
        }
        Ok(HeaderReader { chunk: self.clone(), next: start + held.len() as u64, held })
    }

    fn get_bytes(&self, start: u64, length: usize) -> Result<Bytes> {
        Ok(self.fetch(start, length as u64).map_err(to_parquet)?.slice(..length))
    }
}

struct HeaderReader {
    chunk: ChunkBytes,
    held: Bytes,
    /// Where the bytes after `held` start.
    next: u64,
}

impl Read for HeaderReader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.held.is_empty() {
            self.held = self.chunk.fetch(self.next, 1).map_err(io::Error::other)?;
            self.next += self.held.len() as u64;
        }
        let count = buffer.len().min(self.held.len());
        self.held.copy_to_slice(&mut buffer[..count]);
        Ok(count)
    }
}
