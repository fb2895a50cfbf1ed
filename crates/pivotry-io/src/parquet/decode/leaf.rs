//! Reading the levels and values of one leaf, across its pages.

use arrow::array::{ArrayRef, BooleanBufferBuilder, Int32Array};
use arrow::buffer::{BooleanBuffer, Buffer, NullBuffer, ScalarBuffer};
use arrow::datatypes::DataType;
use bytes::{Buf, Bytes};
use parquet::basic::Encoding;
use parquet::column::page::PageReader;
use parquet::schema::types::ColumnDescPtr;
use pivotry_base::BATCH_ROWS;

use super::plain::{Plain, spread};
use super::{Amount, Depth, Levels, Opening};
use crate::parquet::bits::{append_positions, vectorised};
use crate::parquet::general::is_all_coded;
use crate::parquet::pages::{PageParts, Pages};
use crate::parquet::runs::{RunReader, read_levels};

/// Numbers stay coded only if each entry stands for at least so many, or the codes would save nothing.
const VALUES_FOR_AN_ENTRY: usize = 4;

/// Codes that are unpacked in one go: few enough to stay in the first cache until they are used.
const CODES_AT_ONCE: usize = 2048;

pub(super) struct LeafReader {
    pages: Pages,
    leaf: ColumnDescPtr,
    data_type: DataType,
    depth: Depth,
    /// An empty buffer of the leaf's physical type.
    empty: Plain,
    dictionary: Plain,
    /// The dictionary as the entries of coded batches, if batches are to be coded.
    entries: Option<ArrayRef>,
    most_entries: usize,
    page: Option<OpenPage>,
    /// In a list, about how many values to expect, going by the last batch.
    expected_values: usize,
}

struct OpenPage {
    levels: usize,
    /// The levels that have been read.
    done: usize,
    repetitions: Bytes,
    /// In a list, the levels that start a row, once they are needed.
    row_starts: Option<BooleanBuffer>,
    reached: Vec<Option<BooleanBuffer>>,
    values: PageValues,
}

enum PageValues {
    Plain(Bytes),
    Codes(RunReader),
}

/// A batch's values so far: first those that are spelt out, then those that are still codes.
struct Values {
    plain: Plain,
    codes: Vec<u32>,
}

impl Values {
    fn spell_out(&mut self, dictionary: &Plain) -> Option<()> {
        self.plain.append_entries(dictionary, &self.codes)?;
        self.codes.clear();
        Some(())
    }
}

impl OpenPage {
    /// Adds the starts of rows, counted from `first`, until there are so many, and returns the levels
    /// that they take from this page.
    fn find_rows(&mut self, rows: usize, first: usize, starts: &mut Vec<u32>) -> Option<usize> {
        if self.row_starts.is_none() {
            self.row_starts =
                Some(match &read_levels(self.repetitions.clone(), 1, self.levels)?[0] {
                    Some(continues) => !continues,
                    None => BooleanBuffer::new_unset(self.levels),
                });
        }
        let left = self.row_starts.as_ref()?.slice(self.done, self.levels - self.done);
        let mut found = std::mem::take(starts);
        found.reserve(rows + 64 - found.len());
        *starts = vectorised(
            #[inline(always)]
            || {
                for (word, at) in left.bit_chunks().iter_padded().zip((first..).step_by(64)) {
                    append_positions(word, at as u32, &mut found);
                    if found.len() > rows {
                        break;
                    }
                }
                found
            },
        );
        let taken =
            starts.get(rows).map_or(Some(left.len()), |&next| (next as usize).checked_sub(first));
        starts.truncate(rows);
        taken
    }
}

impl LeafReader {
    pub(super) fn open(
        opening: &Opening,
        leaf: usize,
        data_type: &DataType,
        depth: Depth,
    ) -> Option<Self> {
        use Encoding::*;
        let chunk = opening.group.metadata().column(leaf);
        let empty = Plain::new(chunk.column_descr(), data_type)?;
        let levels = (chunk.column_descr().max_def_level(), chunk.column_descr().max_rep_level());
        // The last is obsolete, but writers list it for levels that do not exist.
        #[expect(deprecated)]
        let is_known = |encoding| {
            matches!(encoding, PLAIN | PLAIN_DICTIONARY | RLE_DICTIONARY | RLE | BIT_PACKED)
        };
        if !chunk.encodings().all(is_known)
            || levels != (depth.value as i16, i16::from(depth.slot > 0))
        {
            return None;
        }
        let most_entries = match empty {
            Plain::Bytes(_) => usize::MAX,
            _ if opening.keep_codes
                && (chunk.page_encoding_stats_mask().is_none() || is_all_coded(chunk)) =>
            {
                chunk.num_values() as usize / VALUES_FOR_AN_ENTRY
            }
            _ => 0,
        };
        let mut reader = Self {
            pages: opening.group.pages(leaf, data_type, opening.first_row).ok()?,
            leaf: chunk.column_descr_ptr(),
            data_type: data_type.clone(),
            depth,
            dictionary: empty.clone(),
            empty,
            entries: None,
            most_entries,
            page: None,
            expected_values: 0,
        };
        reader.skip(opening.first_row)?;
        Some(reader)
    }

    /// Passes over whole pages as far as their rows are known, and reads the rest.
    fn skip(&mut self, mut rows: usize) -> Option<()> {
        while rows > 0 {
            let header = self.pages.peek_next_page().ok()??;
            match header.num_rows.or(header.num_levels.filter(|_| self.depth.slot == 0)) {
                _ if header.is_dict => self.next_page().map(drop)?,
                Some(page_rows) if page_rows <= rows => {
                    self.pages.skip_next_page().ok()?;
                    rows -= page_rows;
                }
                _ => break,
            }
        }
        steps(rows, BATCH_ROWS).try_for_each(|step| self.gather(Amount::Rows(step)).map(drop))
    }

    pub(super) fn read(&mut self, amount: Amount) -> Option<(ArrayRef, Levels)> {
        let (mut values, levels) = self.gather(amount)?;
        let nulls = levels.nulls(self.depth);
        let array = match &self.entries {
            Some(entries) if values.plain.len() == 0 => coded(values.codes, nulls, entries)?,
            _ => {
                values.spell_out(&self.dictionary)?;
                values.plain.into_array(&self.data_type, nulls)?
            }
        };
        Some((array, levels))
    }

    pub(super) fn is_at_end(&mut self) -> bool {
        self.fill_page() == Some(false)
    }

    /// The levels of the next rows, and those of their values that are not null.
    fn gather(&mut self, amount: Amount) -> Option<(Values, Levels)> {
        let (wanted, finds_rows) = match amount {
            Amount::Rows(rows) => (rows, self.depth.slot > 0),
            Amount::Levels(levels) => (levels, false),
        };
        let mut values = Values { plain: self.empty.clone(), codes: Vec::new() };
        let mut reached: Vec<Option<BooleanBufferBuilder>> =
            (0..self.depth.value).map(|_| None).collect();
        let (mut count, mut row_starts) = (0, Vec::new());
        // A list's last row ends only where another starts, which may be on a later page.
        while (finds_rows || count < wanted) && self.fill_page()? {
            if count == 0 && self.entries.is_some() {
                values.codes.reserve(self.expected_values.max(wanted) + 1);
            } else if count == 0 {
                values.plain.reserve(self.expected_values.max(wanted) + 1);
            }
            let page = self.page.as_mut()?;
            let left = page.levels - page.done;
            let taken = match finds_rows {
                true => page.find_rows(wanted, count, &mut row_starts)?,
                false => left.min(wanted - count),
            };
            let mut present = taken;
            for (so_far, of_page) in reached.iter_mut().zip(&page.reached) {
                let of_page = of_page.as_ref().map(|mask| mask.slice(page.done, taken));
                present = of_page.as_ref().map_or(taken, BooleanBuffer::count_set_bits);
                append_mask(so_far, count, of_page, taken);
            }
            match &mut page.values {
                PageValues::Codes(codes) => {
                    for step in steps(present, CODES_AT_ONCE) {
                        codes.read(step, &mut values.codes)?;
                        if self.entries.is_none() {
                            values.spell_out(&self.dictionary)?;
                        }
                    }
                }
                PageValues::Plain(bytes) => {
                    values.spell_out(&self.dictionary)?;
                    values.plain.append_stored(bytes, present)?;
                }
            }
            (page.done, count) = (page.done + taken, count + taken);
            if taken < left {
                break;
            }
        }
        self.expected_values = if finds_rows { count + count / 8 } else { 0 };
        let found = if finds_rows { row_starts.len() } else { count };
        let reached =
            reached.into_iter().map(|mask| mask.map(BooleanBufferBuilder::build)).collect();
        (found == wanted && count <= i32::MAX as usize)
            .then_some((values, Levels { count, reached, row_starts }))
    }

    /// Opens pages until one has levels left, and tells whether one has.
    fn fill_page(&mut self) -> Option<bool> {
        while self.page.as_ref().is_none_or(|page| page.done == page.levels) {
            if !self.next_page()? {
                return Some(false);
            }
        }
        Some(true)
    }

    /// Opens the next page of either kind, and tells whether there was one.
    fn next_page(&mut self) -> Option<bool> {
        let Some(page) = self.pages.get_next_page().ok()? else { return Some(false) };
        let PageParts { count, repetitions, definitions, mut values } =
            PageParts::of(&page, &self.leaf)?;
        let values = match page.encoding() {
            Encoding::PLAIN | Encoding::PLAIN_DICTIONARY if page.is_dictionary_page() => {
                return self.set_dictionary(values, count).map(|()| true);
            }
            _ if page.is_dictionary_page() => return None,
            Encoding::PLAIN => PageValues::Plain(values),
            Encoding::PLAIN_DICTIONARY | Encoding::RLE_DICTIONARY => {
                let width = values.try_get_u8().unwrap_or(0);
                PageValues::Codes(RunReader::new(values, width.into())?)
            }
            _ => return None,
        };
        let reached = match self.depth.value {
            0 => Vec::new(),
            greatest => read_levels(definitions, greatest, count)?,
        };
        self.page = Some(OpenPage {
            levels: count,
            done: 0,
            repetitions,
            row_starts: None,
            reached,
            values,
        });
        Some(true)
    }

    fn set_dictionary(&mut self, mut stored: Bytes, count: usize) -> Option<()> {
        if self.page.is_some() || self.dictionary.len() > 0 {
            return None;
        }
        self.dictionary.append_stored(&mut stored, count)?;
        if (1..=self.most_entries).contains(&count) {
            self.entries = Some(self.dictionary.clone().into_array(&self.data_type, None)?);
        }
        Some(())
    }
}

/// Counts of at most `step` that add up to `total`.
fn steps(total: usize, step: usize) -> impl Iterator<Item = usize> {
    (0..total).step_by(step).map(move |done| step.min(total - done))
}

/// Adds `count` bits to a mask of `length`. Either is `None` where it is set throughout.
fn append_mask(
    mask: &mut Option<BooleanBufferBuilder>,
    length: usize,
    more: Option<BooleanBuffer>,
    count: usize,
) {
    match (mask, more) {
        (None, None) => {}
        (Some(mask), None) => mask.append_n(count, true),
        (mask, Some(more)) => {
            let mask = mask.get_or_insert_with(|| BooleanBufferBuilder::new(length + count));
            mask.append_n(length - mask.len(), true);
            mask.append_buffer(&more);
        }
    }
}

fn coded(mut codes: Vec<u32>, nulls: Option<NullBuffer>, entries: &ArrayRef) -> Option<ArrayRef> {
    if let Some(nulls) = &nulls {
        codes.push(0);
        codes = spread(&codes, nulls)?;
    }
    let keys = Int32Array::new(ScalarBuffer::from(Buffer::from_vec(codes)), nulls);
    pivotry_base::coded::coded(keys, entries).ok()
}
