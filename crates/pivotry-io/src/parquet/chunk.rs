//! A column chunk that is ready to be appended to a file.

use bytes::Bytes;
use parquet::basic::Encoding;
use parquet::column::page::Page;
use parquet::errors::Result;
use parquet::file::metadata::{ColumnChunkMetaData, ColumnChunkMetaDataBuilder, PageEncodingStats};
use parquet::file::statistics::Statistics;
use parquet::schema::types::ColumnDescPtr;

/// The bytes of a chunk, and its metadata as if it were at the start of the file.
#[derive(Clone)]
pub(super) struct Chunk {
    pub(super) bytes: Bytes,
    /// The entries of a dictionary that we built, or else 0.
    pub(super) entries: usize,
    metadata: ColumnChunkMetaData,
}

impl Chunk {
    /// A chunk whose dictionary page, if it has one, takes so many of its first bytes.
    pub(super) fn new(
        bytes: Bytes,
        dictionary_bytes: i64,
        mut metadata: ColumnChunkMetaDataBuilder,
        pages: Vec<PageEncodingStats>,
        statistics: Option<Statistics>,
    ) -> Result<Self> {
        if let Some(statistics) = statistics {
            metadata = metadata.set_statistics(statistics);
        }
        let metadata = metadata
            .set_encodings(
                pages.iter().map(|pages| pages.encoding).chain([Encoding::RLE]).collect(),
            )
            .set_page_encoding_stats(pages)
            .set_total_compressed_size(bytes.len() as i64)
            .set_data_page_offset(dictionary_bytes);
        Ok(Self { bytes, entries: 0, metadata: metadata.build()? })
    }

    /// A chunk of another file, as one of this leaf.
    pub(super) fn like(
        other: &ColumnChunkMetaData,
        leaf: &ColumnDescPtr,
        bytes: Bytes,
        pages: Vec<PageEncodingStats>,
        statistics: Option<Statistics>,
    ) -> Result<Self> {
        let metadata = ColumnChunkMetaData::builder(ColumnDescPtr::clone(leaf))
            .set_compression_codec(other.compression_codec())
            .set_total_uncompressed_size(other.uncompressed_size())
            .set_num_values(other.num_values());
        let dictionary_bytes = other.data_page_offset() - other.byte_range().0 as i64;
        Self::new(bytes, dictionary_bytes, metadata, pages, statistics)
    }

    /// The metadata, once the chunk has a place in the file.
    pub(super) fn placed_at(self, offset: i64) -> Result<ColumnChunkMetaData> {
        let dictionary_bytes = self.metadata.data_page_offset();
        let metadata = self.metadata.into_builder().set_data_page_offset(offset + dictionary_bytes);
        metadata.set_dictionary_page_offset((dictionary_bytes > 0).then_some(offset)).build()
    }
}

/// Counts a page by its type and encoding, which tells readers whether a chunk is all codes.
pub(super) fn count_page(counts: &mut Vec<PageEncodingStats>, page: &Page) {
    let (page_type, encoding) = (page.page_type(), page.encoding());
    match counts.iter_mut().find(|pages| (pages.page_type, pages.encoding) == (page_type, encoding))
    {
        Some(pages) => pages.count += 1,
        None => counts.push(PageEncodingStats { page_type, encoding, count: 1 }),
    }
}
