//! The compression of pages.

use std::io::{self, Write};

use bytes::Bytes;
use parquet::basic::{BrotliLevel, Compression, GzipLevel, ZstdLevel};
use pivotry_base::{Error, Result};

use super::bits::{read_varint, write_varint};

/// The longest [literal prefix](Compressor::literal_prefix).
pub(super) const MOST_PREFIX_BYTES: usize = 12;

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
    pub(super) codec: Codec,
    snappy: snap::raw::Encoder,
    zstd: Option<zstd::bulk::Compressor<'static>>,
}

impl Compressor {
    pub(super) fn new(codec: Codec) -> Self {
        Self { codec, snappy: snap::raw::Encoder::new(), zstd: None }
    }

    pub(super) fn compress(&mut self, page: &[u8]) -> io::Result<Vec<u8>> {
        match self.codec.compression {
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

    /// Whether compressing a page gained enough to go on with the next. Packed bits rarely do, and
    /// snappy, whose users want speed, is at its slowest where it finds a few short matches in them.
    pub(super) fn is_worthwhile(&self, size: usize, compressed: usize) -> bool {
        let one_part_in = if self.codec.compression == Compression::SNAPPY { 10 } else { 50 };
        self.codec.has_level || size.saturating_sub(compressed) * one_part_in >= size
    }

    /// What goes before so many bytes to make them valid without compressing them, if anything can.
    pub(super) fn literal_prefix(&self, length: usize) -> Option<Vec<u8>> {
        const SNAPPY_LITERAL_WITH_LONG_LENGTH: u8 = 63 << 2;
        const ZSTD_FRAME_WITH_LONG_LENGTH: [u8; 5] = [0x28, 0xb5, 0x2f, 0xfd, 0xa0];
        const ZSTD_LAST_RAW_BLOCK: u32 = 1;
        const ZSTD_BLOCK_BYTES: u32 = 128 * 1024;
        let mut prefix = Vec::with_capacity(MOST_PREFIX_BYTES);
        match (self.codec.compression, u32::try_from(length).ok()?) {
            (Compression::SNAPPY, length @ 1..) => {
                write_varint(length.into(), &mut prefix);
                prefix.push(SNAPPY_LITERAL_WITH_LONG_LENGTH);
                prefix.extend((length - 1).to_le_bytes());
            }
            (Compression::ZSTD(_), length @ ..=ZSTD_BLOCK_BYTES) => {
                prefix.extend(ZSTD_FRAME_WITH_LONG_LENGTH.into_iter().chain(length.to_le_bytes()));
                prefix.extend(&(length << 3 | ZSTD_LAST_RAW_BLOCK).to_le_bytes()[..3]);
            }
            _ => return None,
        }
        Some(prefix)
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
