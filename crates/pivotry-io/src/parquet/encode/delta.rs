//! DELTA_BINARY_PACKED: the differences between integers, less the least of their block, bit-packed.

use super::values::Word;
use crate::parquet::bits::{pack, pack_wide, vectorised, width_of, write_varint};

/// Differences that share a width.
pub(super) const MINIBLOCK: usize = 128;
const MINIBLOCKS: usize = 4;
const BLOCK: usize = MINIBLOCKS * MINIBLOCK;

/// Appends the values of one page, and tells whether they are known to ascend in small steps: so small
/// that they can wrap around only by ending below their start.
pub(super) fn write<W: Word>(words: &[W], out: &mut Vec<u8>) -> bool {
    for number in [BLOCK, MINIBLOCKS, words.len()] {
        write_varint(number as u64, out);
    }
    write_signed(words.first().map_or(0, |&first| first.into()), out);
    let later = words.get(1..).unwrap_or_default();
    let step_bits = vectorised(
        #[inline(always)]
        || {
            let mut step_bits = 0;
            let (mut differences, mut narrow) = ([W::default(); BLOCK], [0; MINIBLOCK]);
            for (earlier, later) in words.chunks(BLOCK).zip(later.chunks(BLOCK)) {
                let mut least = W::MAX;
                for (difference, (&a, &b)) in differences.iter_mut().zip(earlier.iter().zip(later))
                {
                    *difference = b.minus(a);
                    least = least.min(*difference);
                }
                differences[later.len()..].fill(least);
                write_signed(least.into(), out);
                let widths = out.len();
                out.extend([0; MINIBLOCKS]);
                let miniblocks = differences.as_chunks::<MINIBLOCK>().0;
                for (place, miniblock) in
                    miniblocks[..later.len().div_ceil(MINIBLOCK)].iter().enumerate()
                {
                    let mut all_bits = W::default();
                    for (narrow, difference) in narrow.iter_mut().zip(miniblock) {
                        all_bits = all_bits | difference.minus(least);
                        *narrow = difference.minus(least).unsigned() as u32;
                    }
                    step_bits |= least.unsigned() | all_bits.unsigned();
                    let width = width_of(all_bits.unsigned());
                    out[widths + place] = width as u8;
                    match width {
                        ..=32 => pack(&narrow, width, out),
                        _ => pack_wide(
                            miniblock.iter().map(|wide| wide.minus(least).unsigned()),
                            width,
                            out,
                        ),
                    }
                }
            }
            step_bits
        },
    );
    width_of(step_bits) + 1 + width_of(words.len() as u64) < W::BITS
}

fn write_signed(number: i64, out: &mut Vec<u8>) {
    write_varint((number << 1 ^ number >> 63) as u64, out);
}
