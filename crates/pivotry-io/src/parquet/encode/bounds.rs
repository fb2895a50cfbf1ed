//! The least and greatest value of a chunk, for its statistics.

use parquet::basic::{SortOrder, Type as Physical};
use parquet::data_type::{ByteArray, FixedLenByteArray};
use parquet::file::statistics::{Statistics, ValueStatistics};
use parquet::schema::types::ColumnDescriptor;

use super::values::Word;
use crate::parquet::bits::vectorised;

/// The longest bound that is stored whole.
const MOST_BYTES: usize = 64;

/// Bounds of numbers, kept as keys: words that compare as signed integers in the numbers' order.
pub(super) struct WordBounds<W> {
    physical: Physical,
    is_unsigned: bool,
    least: W,
    greatest: W,
}

impl<W: Word> WordBounds<W> {
    pub(super) fn new(leaf: &ColumnDescriptor) -> Self {
        let is_unsigned = leaf.sort_order() == SortOrder::UNSIGNED;
        Self { physical: leaf.physical_type(), is_unsigned, least: W::MAX, greatest: W::MIN }
    }

    pub(super) fn is_float(&self) -> bool {
        matches!(self.physical, Physical::FLOAT | Physical::DOUBLE)
    }

    /// Turns a number into its key, and a key back into its number.
    fn key(&self) -> impl Fn(W) -> W + use<W> {
        let always = if self.is_unsigned { W::MIN } else { W::default() };
        let if_negative = if self.is_float() { W::MAX } else { W::default() };
        move |word| word ^ always ^ (word >> (W::BITS - 1) & if_negative)
    }

    pub(super) fn add(&mut self, words: &[W]) {
        let (key, so_far) = (self.key(), (self.least, self.greatest));
        (self.least, self.greatest) = vectorised(
            #[inline(always)]
            || {
                words
                    .iter()
                    .map(|&word| key(word))
                    .fold(so_far, |(a, b), key| (a.min(key), b.max(key)))
            },
        );
    }

    /// Adds integers that ascend, unless they wrap around and so end below their start.
    pub(super) fn add_ascending(&mut self, words: &[W]) {
        match *words {
            [first, .., last] if self.key()(first) <= self.key()(last) => self.add(&[first, last]),
            _ => self.add(words),
        }
    }

    pub(super) fn statistics(&self, nulls: u64) -> Statistics {
        let bounds =
            (self.least <= self.greatest).then(|| [self.least, self.greatest].map(self.key()));
        let bounds = bounds.map(|bounds| bounds.map(Into::<i64>::into));
        let is_signed = !self.is_unsigned;
        match self.physical {
            Physical::INT32 => {
                of(bounds.map(|bits| bits.map(|bits| bits as i32)), nulls, is_signed).into()
            }
            Physical::INT64 => of(bounds, nulls, is_signed).into(),
            Physical::FLOAT => {
                of_floats(bounds.map(|bits| bits.map(|bits| f32::from_bits(bits as u32))), nulls)
                    .into()
            }
            _ => of_floats(bounds.map(|bits| bits.map(|bits| f64::from_bits(bits as u64))), nulls)
                .into(),
        }
    }
}

fn of<T>(bounds: Option<[T; 2]>, nulls: u64, is_signed: bool) -> ValueStatistics<T> {
    let (least, greatest) = bounds.map(|[least, greatest]| (least, greatest)).unzip();
    ValueStatistics::new(least, greatest, None, Some(nulls), false)
        .with_backwards_compatible_min_max(is_signed)
}

/// A NaN has the least or the greatest key. Readers disagree on its place, so it leaves no bounds.
fn of_floats<T: PartialOrd>(bounds: Option<[T; 2]>, nulls: u64) -> ValueStatistics<T> {
    let bounds = bounds.filter(|[least, greatest]| least <= greatest);
    let nans = bounds.as_ref().map(|_| 0);
    of(bounds, nulls, true).with_nan_count(nans)
}

/// Bounds of byte strings.
pub(super) struct ByteBounds<'a> {
    /// Each bound after its [`prefix`].
    bounds: Option<[(u128, &'a [u8]); 2]>,
    order: SortOrder,
    is_fixed: bool,
}

impl<'a> ByteBounds<'a> {
    pub(super) fn new(leaf: &ColumnDescriptor) -> Self {
        Self {
            bounds: None,
            order: leaf.sort_order(),
            is_fixed: leaf.physical_type() == Physical::FIXED_LEN_BYTE_ARRAY,
        }
    }

    #[inline(always)]
    pub(super) fn add(&mut self, string: &'a [u8]) {
        // Signed strings are decimals of one size, which compare alike once their sign is flipped.
        let sign = u128::from(self.order == SortOrder::SIGNED) << 127;
        let next = (prefix(string) ^ sign, string);
        let [least, greatest] = self.bounds.get_or_insert([next; 2]);
        if next < *least {
            *least = next;
        } else if next > *greatest {
            *greatest = next;
        }
    }

    pub(super) fn statistics(&self, nulls: u64) -> Statistics {
        let bounds = self.bounds.filter(|_| self.order != SortOrder::UNDEFINED);
        if self.is_fixed {
            let bounds = bounds.filter(|[(_, least), _]| least.len() <= MOST_BYTES);
            let bounds = bounds
                .map(|bounds| bounds.map(|(_, bound)| FixedLenByteArray::from(bound.to_vec())));
            return of(bounds, nulls, false).into();
        }
        let shortened = bounds.and_then(|[(_, least), (_, greatest)]| {
            let exact = [least, greatest].map(|bound| bound.len() <= MOST_BYTES);
            Some((
                [shorten(least).to_vec(), shorten_upwards(greatest)?].map(ByteArray::from),
                exact,
            ))
        });
        let (bounds, exact) = shortened.unzip();
        let [least, greatest] = exact.unwrap_or_default();
        of(bounds, nulls, false).with_min_is_exact(least).with_max_is_exact(greatest).into()
    }
}

/// The first bytes as a number, which settles most comparisons without a call to `memcmp`.
#[inline(always)]
fn prefix(string: &[u8]) -> u128 {
    let start = &string[..string.len().min(16)];
    match (start.first_chunk(), start.last_chunk()) {
        // Where the two words overlap, they agree.
        (Some(&first), Some(&last)) => {
            let [first, last] = [first, last].map(|word| u128::from(u64::from_be_bytes(word)));
            first << 64 | last << (8 * (16 - start.len()))
        }
        _ => {
            u128::from(
                start.iter().rev().fold(0, |prefix, &byte| prefix >> 8 | u64::from(byte) << 56),
            ) << 64
        }
    }
}

/// The start of a long string, cut between characters.
fn shorten(string: &[u8]) -> &[u8] {
    let starts_character = |&end: &usize| string.get(end).is_none_or(|byte| byte & 0xc0 != 0x80);
    &string[..(0..=MOST_BYTES.min(string.len())).rfind(starts_character).unwrap_or(0)]
}

/// A short string that is no less than this one, and is UTF-8 if this one is.
fn shorten_upwards(string: &[u8]) -> Option<Vec<u8>> {
    if string.len() <= MOST_BYTES {
        return Some(string.to_vec());
    }
    let last = string[..MOST_BYTES].iter().rposition(|&byte| byte < 0x7f)?;
    Some([&string[..last], &[string[last] + 1]].concat())
}
