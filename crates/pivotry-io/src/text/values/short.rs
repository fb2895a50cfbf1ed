//! The usual spellings of numbers and dates, read 64 values at a time.
//!
//! Each value is loaded as one word and parsed without a branch, numbers four at a time. Every
//! function returns a mask of the cells that it leaves to the full parsers, and accepts nothing that
//! those would read otherwise.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, f64x4, i64x4, mask64x4, u8x32, u16x16, u32x8, u64x4};

use crate::text::cells::{Cell, ONES, load};

/// The most cells of one call.
pub(in crate::text) const GROUP: usize = 64;

/// The numbers in one vector.
const LANES: usize = 4;

/// Reads integers of up to eight characters.
pub(in crate::text) fn integers(text: &[u8], cells: &[Cell], values: &mut [i64]) -> u64 {
    let words = Words::load(text, cells);
    dispatch!(Level::new(), simd => words.parse(simd, values, integer_lanes))
}

/// Reads numbers of up to eight characters, with this decimal mark and no exponent.
pub(in crate::text) fn floats(text: &[u8], cells: &[Cell], mark: u8, values: &mut [f64]) -> u64 {
    let words = Words::load(text, cells);
    dispatch!(Level::new(), simd => {
        words.parse(simd, values, #[inline(always)] |numbers| float_lanes(numbers, mark))
    })
}

/// The first eight bytes of each cell, and its length.
struct Words {
    words: [u64; GROUP],
    lens: [u64; GROUP],
}

/// Numbers without their signs.
struct Unsigned<S: Simd> {
    /// The characters less `'0'`, the last one in the highest byte and zeros below the first.
    word: u64x4<S>,
    len: u64x4<S>,
    negative: mask64x4<S>,
}

impl Words {
    #[inline]
    fn load(text: &[u8], cells: &[Cell]) -> Self {
        let (mut words, mut lens) = ([0; GROUP], [0; GROUP]);
        for ((word, len), cell) in words.iter_mut().zip(&mut lens).zip(cells) {
            (*word, *len) = (u64::from_le_bytes(load(text, cell.start())), cell.len() as u64);
        }
        Self { words, lens }
    }

    #[inline(always)]
    fn parse<S: Simd, T: Copy + Default>(
        &self,
        simd: S,
        values: &mut [T],
        parse: impl Fn(Unsigned<S>) -> ([T; LANES], mask64x4<S>),
    ) -> u64 {
        let (mut parsed, mut accepted) = ([T::default(); GROUP], 0);
        for at in (0..values.len().min(GROUP)).step_by(LANES) {
            let word = u64x4::from_slice(simd, &self.words[at..at + LANES]);
            let signed_len = u64x4::from_slice(simd, &self.lens[at..at + LANES]);
            let negative = (word & 0xff).simd_eq(u64::from(b'-'));
            let word = negative.select(word >> 8, word) ^ (ONES * u64::from(b'0'));
            let len = negative.select(signed_len - 1, signed_len);
            let is_short = (((signed_len - 1) | (len - 1)) >> 3).simd_eq(0);
            let is_code = (word & 0xf0ff).simd_eq(0) & !len.simd_eq(1);
            let word = word << (((!len + 1) << 3) & 63);
            let (lanes, is_number) = parse(Unsigned { word, len, negative });
            parsed[at..at + LANES].copy_from_slice(&lanes);
            accepted |= (is_short & is_number & !is_code).to_bitmask() << at;
        }
        values.copy_from_slice(&parsed[..values.len()]);
        !accepted & u64::MAX >> (GROUP - values.len())
    }
}

#[inline(always)]
fn integer_lanes<S: Simd>(
    Unsigned { word, negative, .. }: Unsigned<S>,
) -> ([i64; LANES], mask64x4<S>) {
    let value: i64x4<S> = eight_digits(word).bitcast();
    (*negative.select(-value, value), all_digits(word))
}

#[inline(always)]
fn float_lanes<S: Simd>(numbers: Unsigned<S>, mark: u8) -> ([f64; LANES], mask64x4<S>) {
    let Unsigned { word, len, negative } = numbers;
    let (simd, bytes) = (word.simd, word.bitcast::<u8x32<S>>());
    let marks = bytes.simd_eq(mark ^ b'0').select(u8x32::splat(simd, 1), u8x32::splat(simd, 0));
    let marks: u64x4<S> = marks.bitcast();
    let is_whole = marks.simd_eq(0);
    // The digits before the first mark move into its place, which becomes that of the units.
    let moved = (marks ^ (marks - 1)) << 7 | 0x7f;
    let digits = is_whole.select(word, (word << 8 & moved) | (word & !moved));
    let one = is_whole.select(u64x4::splat(simd, 1 << 56), marks);
    // Both sides are exact, so the one division rounds correctly.
    let value = small_float(eight_digits(digits)) / small_float(eight_digits(one));
    (*negative.select(-value, value), all_digits(digits) & (is_whole | !len.simd_eq(1)))
}

/// The value of eight digits, the first in the lowest byte.
#[inline(always)]
fn eight_digits<S: Simd>(word: u64x4<S>) -> u64x4<S> {
    let pairs = (word.bitcast::<u16x16<S>>() * (10 << 8 | 1)) >> 8;
    let fours: u64x4<S> = ((pairs.bitcast::<u32x8<S>>() * (100 << 16 | 1)) >> 16).bitcast();
    (fours & 0xffff_ffff) * 10_000 + (fours >> 32)
}

#[inline(always)]
fn all_digits<S: Simd>(word: u64x4<S>) -> mask64x4<S> {
    (((word + ONES * (0x80 - 10)) | word) & (ONES * 0x80)).simd_eq(0)
}

/// Integers below 2^52 as floats: set into the bits of that power of two, they add to it.
#[inline(always)]
fn small_float<S: Simd>(integers: u64x4<S>) -> f64x4<S> {
    const POWER: f64 = (1_u64 << 52) as f64;
    (integers | POWER.to_bits()).bitcast::<f64x4<S>>() - POWER
}

/// Reads dates spelt exactly `2025-01-02`, in the years from 1901 to 2099, as days since 1970.
pub(in crate::text) fn dates(text: &[u8], cells: &[Cell], values: &mut [i32]) -> u64 {
    let mut left = 0;
    for (at, (value, cell)) in values.iter_mut().zip(cells).enumerate() {
        let head = u64::from_le_bytes(load(text, cell.start())) ^ u64::from_le_bytes(*b"0000-00-");
        let day = u64::from(u16::from_le_bytes(load(text, cell.start() + 8)) ^ 0x3030);
        let digits = (head & 0xffff_ffff) | (head >> 8 & 0xffff << 32) | day << 48;
        let pairs = digits.wrapping_mul(10).wrapping_add(digits >> 8);
        let pair = |at: u32| usize::from((pairs >> (16 * at)) as u8);
        let (years, month, day) = ((pair(0) * 100 + pair(1)).wrapping_sub(1901), pair(2), pair(3));
        let (first, len) = MONTHS[years % 4][month % 16];
        *value = (years % 256 / 4 * 1461 + usize::from(first) + day) as i32 - DAYS_TO_1970;
        let is_date = (cell.len() == 10)
            & (head & 0xff00_00ff << 32 == 0)
            & ((digits.wrapping_add(ONES * (0x80 - 10)) | digits) & (ONES * 0x80) == 0)
            & (years <= 2099 - 1901)
            & (month < 16)
            & (day.wrapping_sub(1) < len.into());
        left |= u64::from(!is_date) << at;
    }
    left
}

/// From the last day of 1900.
const DAYS_TO_1970: i32 = 25_203;

/// For four years of which the last is a leap year: the days before each month, and its length.
const MONTHS: [[(u16, u16); 16]; 4] = {
    const LENGTHS: [u16; 12] = [31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31];
    let (mut months, mut before, mut at) = ([[(0, 0); 16]; 4], 0, 0);
    while at < 48 {
        let len = LENGTHS[at % 12] + (at == 37) as u16;
        months[at / 12][at % 12 + 1] = (before, len);
        (before, at) = (before + len, at + 1);
    }
    months
};

/// A mask of all these cells.
pub(super) fn all(cells: &[Cell]) -> u64 {
    u64::MAX >> (GROUP - cells.len())
}

/// A mask of the cells that stood in quotes.
pub(super) fn quoted(cells: &[Cell]) -> u64 {
    cells.iter().rfold(0, |mask, cell| mask << 1 | u64::from(cell.is_quoted()))
}

/// The places of a mask's set bits.
pub(super) fn places(mut mask: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let place = (mask != 0).then(|| mask.trailing_zeros() as usize)?;
        mask &= mask - 1;
        Some(place)
    })
}
