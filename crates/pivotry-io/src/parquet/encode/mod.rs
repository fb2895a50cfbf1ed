//! The fast path for writing: numbers, text and bytes, plain or coded, in any structs, lists and maps.
//!
//! A column is [shredded](levels) into leaves. Each leaf's [values] then get the encoding that a
//! [sample](choice) predicts to be smallest, and go out as [pages](writer).

mod bounds;
mod choice;
mod delta;
mod dictionary;
mod levels;
mod table;
mod values;
mod writer;

use arrow::array::{Array, ArrayRef, BinaryArray, FixedSizeBinaryArray};
use arrow::buffer::ScalarBuffer;
use arrow::datatypes::{DataType, FieldRef};
use parquet::basic::{Encoding, Type as Physical};
use parquet::schema::types::ColumnDescPtr;
use pivotry_base::coded::value_type;
use pivotry_base::{BATCH_ROWS, Result};

use self::bounds::{ByteBounds, WordBounds};
use self::dictionary::Dictionary;
use self::levels::Shredded;
use self::values::{Segment, Stored, Word, segments};
use self::writer::ChunkWriter;
use super::chunk::Chunk;
use super::codec::Compressor;

/// The most rows of one array that go into one page.
const PAGE_ROWS: usize = 4 * BATCH_ROWS;

/// Whether a column is one for the fast path.
pub(super) fn is_supported(data_type: &DataType) -> bool {
    use DataType::*;
    match value_type(data_type) {
        Struct(fields) => fields.iter().all(|field| is_supported(field.data_type())),
        List(item) | LargeList(item) | Map(item, _) => is_supported(item.data_type()),
        Null | Boolean | Float16 | Interval(_) | Decimal256(..) | FixedSizeBinary(0) => false,
        other => !other.is_nested(),
    }
}

/// Encodes the successive arrays of a supported column as a chunk for each of its leaves.
pub(super) fn column(
    field: &FieldRef,
    leaves: &[ColumnDescPtr],
    arrays: &[ArrayRef],
    compressor: &mut Compressor,
) -> Result<Vec<Chunk>> {
    let mut shredded: Vec<Vec<Shredded>> = leaves.iter().map(|_| Vec::new()).collect();
    for array in arrays {
        for start in (0..array.len()).step_by(PAGE_ROWS) {
            let rows = array.slice(start, PAGE_ROWS.min(array.len() - start));
            let parts = levels::shred(field, rows)?;
            shredded.iter_mut().zip(parts).for_each(|(leaf, part)| leaf.push(part));
        }
    }
    let fields = super::schema::leaves(field);
    let chunks = shredded.iter().zip(leaves).zip(fields).map(|((parts, leaf), field)| {
        // A column whose own type is a dictionary keeps all its entries, in their order.
        let keeps_entries = matches!(field.data_type(), DataType::Dictionary(..));
        let writer = ChunkWriter::new(leaf, parts, compressor);
        match leaf.physical_type() {
            Physical::INT32 | Physical::FLOAT => {
                words::<i32>(writer, &segments(parts, leaf)?, keeps_entries)
            }
            Physical::INT64 | Physical::DOUBLE => {
                words::<i64>(writer, &segments(parts, leaf)?, keeps_entries)
            }
            Physical::BYTE_ARRAY => {
                byte_strings::<BinaryArray>(writer, &segments(parts, leaf)?, keeps_entries)
            }
            _ => {
                byte_strings::<FixedSizeBinaryArray>(writer, &segments(parts, leaf)?, keeps_entries)
            }
        }
    });
    chunks.collect()
}

fn words<W: Word>(
    mut writer: ChunkWriter,
    segments: &[Segment<ScalarBuffer<W>>],
    keeps_entries: bool,
) -> Result<Chunk> {
    let mut bounds = WordBounds::new(writer.leaf());
    let spelt_out = choice::for_words(segments, bounds.is_float());
    if let Some(dictionary) = dictionary(segments, spelt_out.bits, keeps_entries) {
        writer.write_coded(&dictionary)?;
        if !dictionary.has_unused_entries {
            bounds.add(&dictionary.entries);
        }
    } else {
        let mut gathered = Vec::new();
        writer.write_pages(spelt_out.encoding, |page, out| {
            let words = values::gather(&segments[page], &mut gathered);
            match spelt_out.encoding {
                Encoding::PLAIN => W::write_plain(words, out),
                _ if delta::write(words, out) => return bounds.add_ascending(words),
                _ => {}
            }
            bounds.add(words);
        })?;
    }
    let statistics = bounds.statistics(writer.null_count());
    writer.finish(statistics)
}

fn byte_strings<S: for<'a> Stored<Value<'a> = &'a [u8]>>(
    mut writer: ChunkWriter,
    segments: &[Segment<S>],
    keeps_entries: bool,
) -> Result<Chunk> {
    let mut bounds = ByteBounds::new(writer.leaf());
    if let Some(dictionary) = dictionary(segments, choice::plain_bits(segments), keeps_entries) {
        writer.write_coded(&dictionary)?;
        if !dictionary.has_unused_entries {
            dictionary.entries.iter().for_each(|entry| bounds.add(entry));
        }
    } else {
        writer.write_pages(Encoding::PLAIN, |page, out| {
            for string in segments[page].iter().flat_map(Segment::values) {
                bounds.add(string);
                S::write_plain(string, out);
            }
        })?;
    }
    let statistics = bounds.statistics(writer.null_count());
    writer.finish(statistics)
}

/// A dictionary, if one is required or would take fewer bits for a value than these.
fn dictionary<S: Stored>(
    segments: &[Segment<S>],
    other_bits: f64,
    keeps_entries: bool,
) -> Option<Dictionary<'_, S>> {
    let entries = choice::dictionary_entries(segments, other_bits).or(keeps_entries.then_some(0))?;
    Dictionary::of(segments, entries, keeps_entries)
}
