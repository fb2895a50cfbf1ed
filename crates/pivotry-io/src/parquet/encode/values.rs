//! A leaf's values in their physical type: words of 32 or 64 bits, or strings of bytes.

use std::hash::{BuildHasher, Hasher as _};
use std::ops::{BitAnd, BitOr, BitXor, Shr};

use ahash::RandomState;
use arrow::array::{Array, ArrayRef, AsArray, BinaryArray, FixedSizeBinaryArray};
use arrow::buffer::ScalarBuffer;
use arrow::compute::cast;
use arrow::datatypes::{ArrowNativeType, DataType, Decimal128Type, Int32Type, ToByteSlice};
use parquet::schema::types::ColumnDescriptor;
use pivotry_base::Result;
use pivotry_base::coded::plain;

use super::levels::Shredded;
use crate::parquet::bits::look_up;

/// The bits of a number of any type that has this size.
pub(super) trait Word:
    ArrowNativeType
    + Ord
    + Into<i64>
    + BitAnd<Output = Self>
    + BitOr<Output = Self>
    + BitXor<Output = Self>
    + Shr<usize, Output = Self>
{
    const BITS: usize;
    const MIN: Self;
    const MAX: Self;

    /// The low bits of a number.
    fn truncated(number: i64) -> Self;

    fn minus(self, other: Self) -> Self;

    fn unsigned(self) -> u64;

    fn write_plain(words: &[Self], out: &mut Vec<u8>) {
        out.extend_from_slice(words.to_byte_slice());
    }
}

macro_rules! word {
    ($signed:ty, $unsigned:ty) => {
        impl Word for $signed {
            const BITS: usize = <$signed>::BITS as usize;
            const MIN: Self = <$signed>::MIN;
            const MAX: Self = <$signed>::MAX;

            #[inline(always)]
            fn truncated(number: i64) -> Self {
                number as Self
            }

            #[inline(always)]
            fn minus(self, other: Self) -> Self {
                self.wrapping_sub(other)
            }

            #[inline(always)]
            fn unsigned(self) -> u64 {
                (self as $unsigned).into()
            }
        }
    };
}

word!(i32, u32);
word!(i64, u64);

/// An array in a physical type.
pub(super) trait Stored: Clone + 'static {
    type Value<'a>: Copy + Eq + Default;

    fn from_array(array: &ArrayRef, leaf: &ColumnDescriptor) -> Result<Self>;

    fn count(&self) -> usize;

    fn at(&self, place: usize) -> Self::Value<'_>;

    /// A hash whose upper half is good.
    fn hash(value: Self::Value<'_>, hasher: &Hasher) -> u64;

    fn are_equal<'a>(left: Self::Value<'a>, right: Self::Value<'a>) -> bool {
        left == right
    }

    fn plain_bytes(value: Self::Value<'_>) -> usize;

    fn write_plain(value: Self::Value<'_>, out: &mut Vec<u8>);
}

/// Random keys, so that no input can be made to collide.
pub(super) struct Hasher {
    bytes: RandomState,
    words: [u64; 2],
}

impl Hasher {
    pub(super) fn new() -> Self {
        let bytes = RandomState::new();
        Self { words: [bytes.hash_one(0), bytes.hash_one(1) | 1], bytes }
    }
}

impl<W: Word> Stored for ScalarBuffer<W> {
    type Value<'a> = W;

    fn from_array(array: &ArrayRef, _: &ColumnDescriptor) -> Result<Self> {
        fn resized<T: ArrowNativeType + Into<i128>, W: Word>(array: &dyn Array) -> ScalarBuffer<W> {
            let data = array.to_data();
            let numbers = data.buffer::<T>(0)[..data.len()].iter();
            numbers.map(|&number| W::truncated(number.into() as i64)).collect()
        }
        Ok(match (array.data_type().primitive_width(), array.data_type().is_unsigned_integer()) {
            (Some(width), _) if 8 * width == W::BITS => {
                let data = array.to_data();
                Self::new(data.buffers()[0].clone(), data.offset(), data.len())
            }
            (Some(1), true) => resized::<u8, W>(array),
            (Some(2), true) => resized::<u16, W>(array),
            (Some(1), _) => resized::<i8, W>(array),
            (Some(2), _) => resized::<i16, W>(array),
            // The rest are decimals, which are stored in the size that their precision needs.
            (Some(8), _) => resized::<i64, W>(array),
            _ => resized::<i128, W>(array),
        })
    }

    fn count(&self) -> usize {
        self.len()
    }

    #[inline(always)]
    fn at(&self, place: usize) -> W {
        self[place]
    }

    #[inline(always)]
    fn hash(word: W, hasher: &Hasher) -> u64 {
        const GOLDEN_RATIO: u64 = 0x9e37_79b9_7f4a_7c15;
        let product = u128::from(word.unsigned() ^ hasher.words[0]) * u128::from(hasher.words[1]);
        (product as u64 ^ (product >> 64) as u64).wrapping_mul(GOLDEN_RATIO)
    }

    fn plain_bytes(_: W) -> usize {
        W::BITS / 8
    }

    #[inline(always)]
    fn write_plain(word: W, out: &mut Vec<u8>) {
        W::write_plain(&[word], out);
    }
}

impl Stored for BinaryArray {
    type Value<'a> = &'a [u8];

    fn from_array(array: &ArrayRef, _: &ColumnDescriptor) -> Result<Self> {
        Ok(plain(array, &DataType::Binary)?.as_binary().clone())
    }

    fn count(&self) -> usize {
        self.len()
    }

    #[inline(always)]
    fn at(&self, place: usize) -> &[u8] {
        self.value(place)
    }

    #[inline(always)]
    fn hash(string: &[u8], hasher: &Hasher) -> u64 {
        let mut state = hasher.bytes.build_hasher();
        state.write(string);
        state.finish()
    }

    /// Two overlapping words cover a short string, without a call to `memcmp`.
    #[inline(always)]
    fn are_equal<'a>(left: Self::Value<'a>, right: Self::Value<'a>) -> bool {
        match left.len() {
            length if length != right.len() => false,
            8..=16 => {
                left.first_chunk::<8>() == right.first_chunk()
                    && left.last_chunk::<8>() == right.last_chunk()
            }
            4..8 => {
                left.first_chunk::<4>() == right.first_chunk()
                    && left.last_chunk::<4>() == right.last_chunk()
            }
            ..4 => left.iter().eq(right),
            _ => left == right,
        }
    }

    fn plain_bytes(string: &[u8]) -> usize {
        4 + string.len()
    }

    #[inline(always)]
    fn write_plain(string: &[u8], out: &mut Vec<u8>) {
        out.extend_from_slice(&(string.len() as u32).to_le_bytes());
        out.extend_from_slice(string);
    }
}

impl Stored for FixedSizeBinaryArray {
    type Value<'a> = &'a [u8];

    fn from_array(array: &ArrayRef, leaf: &ColumnDescriptor) -> Result<Self> {
        let Some(decimals) = array.as_primitive_opt::<Decimal128Type>() else {
            return Ok(array.as_fixed_size_binary().clone());
        };
        let size = leaf.type_length() as usize;
        let mut bytes = Vec::with_capacity(decimals.len() * size + 16);
        for decimal in decimals.values() {
            bytes.extend_from_slice(&(decimal << (128 - 8 * size)).to_be_bytes());
            bytes.truncate(bytes.len() - 16 + size);
        }
        Ok(Self::try_new(size as i32, bytes.into(), None)?)
    }

    fn count(&self) -> usize {
        self.len()
    }

    #[inline(always)]
    fn at(&self, place: usize) -> &[u8] {
        self.value(place)
    }

    #[inline(always)]
    fn hash(string: &[u8], hasher: &Hasher) -> u64 {
        BinaryArray::hash(string, hasher)
    }

    #[inline(always)]
    fn are_equal<'a>(left: Self::Value<'a>, right: Self::Value<'a>) -> bool {
        BinaryArray::are_equal(left, right)
    }

    fn plain_bytes(string: &[u8]) -> usize {
        string.len()
    }

    #[inline(always)]
    fn write_plain(string: &[u8], out: &mut Vec<u8>) {
        out.extend_from_slice(string);
    }
}

/// Successive values of a leaf, none of them null.
pub(super) struct Segment<S> {
    /// The values themselves, or the entries that `keys` pick from.
    pub(super) entries: S,
    pub(super) keys: Option<ScalarBuffer<u32>>,
    /// Its keys pick from the same entries as those of the segment before it.
    pub(super) shares_entries: bool,
    /// Some entries are null, and so hold no value. No key picks those.
    pub(super) has_null_entries: bool,
}

impl<S: Stored> Segment<S> {
    pub(super) fn len(&self) -> usize {
        self.keys.as_ref().map_or(self.entries.count(), |keys| keys.len())
    }

    #[inline(always)]
    pub(super) fn at(&self, place: usize) -> S::Value<'_> {
        self.entries.at(self.keys.as_ref().map_or(place, |keys| keys[place] as usize))
    }

    pub(super) fn values(&self) -> impl ExactSizeIterator<Item = S::Value<'_>> {
        (0..self.len()).map(|place| self.at(place))
    }
}

/// A segment for each part of a leaf.
pub(super) fn segments<S: Stored>(
    parts: &[Shredded],
    leaf: &ColumnDescriptor,
) -> Result<Vec<Segment<S>>> {
    let mut segments: Vec<Segment<S>> = Vec::with_capacity(parts.len());
    let mut last_entries = None;
    for Shredded { values, .. } in parts {
        let coded = values.as_any_dictionary_opt();
        let entries = coded.map_or(values, |coded| coded.values());
        let identity = coded.map(|_| entries.to_data());
        let shares_entries =
            identity.as_ref().zip(last_entries).is_some_and(|(own, last)| own.ptr_eq(&last));
        let keys = coded.map(|coded| cast(coded.keys(), &DataType::Int32)).transpose()?;
        segments.push(Segment {
            entries: match segments.last().filter(|_| shares_entries) {
                Some(last) => last.entries.clone(),
                None => S::from_array(entries, leaf)?,
            },
            keys: keys.map(|keys| keys.as_primitive::<Int32Type>().values().inner().clone().into()),
            shares_entries,
            has_null_entries: entries.null_count() > 0,
        });
        last_entries = identity;
    }
    Ok(segments)
}

/// The values of some segments as one slice, which is in `buffer` unless they are one already.
pub(super) fn gather<'a, W: Word>(
    segments: &'a [Segment<ScalarBuffer<W>>],
    buffer: &'a mut Vec<W>,
) -> &'a [W] {
    if let [Segment { entries, keys: None, .. }] = segments {
        return entries;
    }
    buffer.clear();
    for Segment { entries, keys, .. } in segments {
        match keys {
            Some(keys) => append_picked(entries, keys, buffer),
            None => buffer.extend_from_slice(entries),
        }
    }
    buffer
}

/// Appends what the keys of a coded array pick from its entries, or from a list as long as those.
pub(super) fn append_picked<T: Copy>(entries: &[T], keys: &[u32], out: &mut Vec<T>) {
    look_up(entries, keys, out).expect("Arrow keeps the keys of a dictionary within its entries");
}
