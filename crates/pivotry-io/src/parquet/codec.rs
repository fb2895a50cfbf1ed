//! The compression of pages.

use std::io::{self, Write};

use bytes::Bytes;
use parquet::basic::{BrotliLevel, Compression, GzipLevel, ZstdLevel};
use pivotry_base::{Error, Result};

use super::bits::{read_varint, write_varint};

/// The longest [literal prefix](Compressor::literal_prefix).
pub(super) const MOST_PREFIX_BYTES: usize = 10;

/// A codec and its level.
#[derive(Clone, Copy)]
pub(crate) struct Codec {
    pub(super) compression: Compression,
    /// The user chose the level, so that a chunk which is merely in the same codec will not do.
    pub(super) has_level: bool,
}

impl Default for Codec {
    fn default() -> Self {
        Self { compression: Compression::SNAPPY, has_level: false }
    }
}

impl Codec {
    /// Reads `CODEC` or `CODEC:LEVEL`.
    pub(crate) fn parse(text: &str) -> Result<Self> {
        let lower = text.to_lowercase();
        let (name, level) = lower.split_once(':').map_or((&*lower, None), |(a, b)| (a, Some(b)));
        let compression = match (name, level) {
            ("none" | "uncompressed", None) => Some(Compression::UNCOMPRESSED),
            ("snappy", None) => Some(Compression::SNAPPY),
            ("lz4" | "lz4_raw", None) => Some(Compression::LZ4_RAW),
            ("zstd", _) => leveled(level, ZstdLevel::try_new).map(Compression::ZSTD),
            ("gzip", _) => leveled(level, GzipLevel::try_new).map(Compression::GZIP),
            ("brotli", _) => leveled(level, BrotliLevel::try_new).map(Compression::BROTLI),
            _ => None,
        };
        let compression = compression.ok_or_else(|| {
            Error::job(format!("unknown compression '{text}'"))
                .with_help("use snappy, zstd[:1-22], gzip[:0-9], brotli[:0-11], lz4 or none")
        })?;
        Ok(Self { compression, has_level: level.is_some() })
    }
}

fn leveled<N: std::str::FromStr, L: Default, E>(
    level: Option<&str>,
    new: fn(N) -> Result<L, E>,
) -> Option<L> {
    level.map_or(Some(L::default()), |level| new(level.parse().ok()?).ok())
}

/// Compresses pages, and keeps the codec's tables from one to the next.
pub(super) struct Compressor {
    pub(super) compression: Compression,
    snappy: snap::raw::Encoder,
    zstd: Option<zstd::bulk::Compressor<'static>>,
}

impl Compressor {
    pub(super) fn new(codec: Codec) -> Self {
        Self { compression: codec.compression, snappy: snap::raw::Encoder::new(), zstd: None }
    }

    pub(super) fn compress(&mut self, page: &[u8]) -> io::Result<Vec<u8>> {
        match self.compression {
            Compression::SNAPPY => Ok(self.snappy.compress_vec(page)?),
            Compression::ZSTD(level) => match &mut self.zstd {
                Some(zstd) => zstd.compress(page),
                none => none
                    .insert(zstd::bulk::Compressor::new(level.compression_level())?)
                    .compress(page),
            },
            Compression::LZ4_RAW => Ok(lz4_flex::block::compress(page)),
            Compression::GZIP(level) => {
                let level = flate2::Compression::new(level.compression_level());
                let mut gzip = flate2::write::GzEncoder::new(Vec::new(), level);
                gzip.write_all(page)?;
                gzip.finish()
            }
            Compression::BROTLI(level) => {
                const WINDOW_BITS: u32 = 22;
                let level = level.compression_level();
                let mut brotli =
                    brotli::CompressorWriter::new(Vec::new(), 4096, level, WINDOW_BITS);
                brotli.write_all(page)?;
                Ok(brotli.into_inner())
            }
            _ => Ok(page.to_vec()),
        }
    }

    /// What goes before so many bytes to make them valid without compressing them, for snappy. Whoever
    /// chooses that codec wants speed, and it is slowest on packed bits, where it gains next to nothing.
    pub(super) fn literal_prefix(&self, length: usize) -> Option<Vec<u8>> {
        const LITERAL_WITH_FOUR_BYTES_OF_LENGTH: u8 = 63 << 2;
        let last = u32::try_from(length).ok()?.checked_sub(1)?;
        (self.compression == Compression::SNAPPY).then(|| {
            let mut prefix = Vec::with_capacity(MOST_PREFIX_BYTES);
            write_varint(length as u64, &mut prefix);
            prefix.push(LITERAL_WITH_FOUR_BYTES_OF_LENGTH);
            prefix.extend_from_slice(&last.to_le_bytes());
            prefix
        })
    }
}

/// Decompresses snappy. Packed codes rarely compress, so many pages are one literal, which needs no copy.
pub(super) fn expand_snappy(page: &Bytes) -> io::Result<Bytes> {
    /// Three bytes stand for at most 64.
    const GREATEST_RATIO: usize = 22;
    let mut rest = &page[..];
    let size = read_varint(&mut rest).unwrap_or(0) as usize;
    if size / GREATEST_RATIO > page.len() {
        return Err(io::Error::other("a page claims more bytes than it can expand to"));
    }
    // A literal's tag is followed by its length less one, in as many bytes as the tag says.
    let is_one_literal = rest.split_first().is_some_and(|(&tag, rest)| {
        let bytes = usize::from(tag >> 2).wrapping_sub(59);
        tag & 3 == 0
            && (1..=4).contains(&bytes)
            && rest.len() == bytes + size
            && rest[..bytes] == (size as u64).wrapping_sub(1).to_le_bytes()[..bytes]
    });
    if is_one_literal || page.is_empty() {
        return Ok(page.slice(page.len() - size..));
    }
    Ok(snap::raw::Decoder::new().decompress_vec(page)?.into())
}
