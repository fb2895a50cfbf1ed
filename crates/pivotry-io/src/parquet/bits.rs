//! The innermost loops: integers packed into a fixed number of bits, least significant first, and codes.

/// Runs plain loops compiled for AVX2 where the processor has it. The closure must be marked
/// `#[inline(always)]`, or it keeps its portable code.
#[inline(always)]
pub(super) fn vectorised<T>(work: impl FnOnce() -> T) -> T {
    #[cfg(target_arch = "x86_64")]
    if let Some(avx2) = avx2::Avx2::detect() {
        return avx2.run(work);
    }
    work()
}

/// Whether every code is the place of one of so many entries.
pub(super) fn are_within(codes: &[u32], entries: usize) -> bool {
    let greatest = vectorised(
        #[inline(always)]
        || codes.iter().fold(0, |greatest, &code| code.max(greatest)),
    );
    codes.is_empty() || (greatest as usize) < entries
}

/// Appends the entry of each code, or gives `None` if one has none.
#[allow(unsafe_code)]
pub(super) fn look_up<T: Copy>(entries: &[T], codes: &[u32], out: &mut Vec<T>) -> Option<()> {
    // SAFETY: the codes are checked first. Doing so in a pass of its own lets this loop be unrolled,
    // which makes it twice as fast.
    let entry = |&code: &u32| unsafe { *entries.get_unchecked(code as usize) };
    are_within(codes, entries.len()).then(|| out.extend(codes.iter().map(entry)))
}

/// The bits that a number needs.
pub(super) fn width_of(greatest: u64) -> usize {
    (u64::BITS - greatest.leading_zeros()) as usize
}

/// At least 57 bits from a position on, with zeros past the end.
#[inline(always)]
pub(super) fn bits_at(packed: &[u8], bit: usize) -> u64 {
    let rest = packed.get(bit / 8..).unwrap_or_default();
    let word = match rest.first_chunk() {
        Some(&bytes) => u64::from_le_bytes(bytes),
        None => rest.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte)),
    };
    word >> (bit % 8)
}

/// Appends the positions of a word's set bits, counted from `first`.
#[inline(always)]
pub(super) fn append_positions(mut word: u64, first: u32, out: &mut Vec<u32>) {
    // Eight at a time, so that the loop's end is easier to predict. The excess is taken back.
    let end = out.len() + word.count_ones() as usize;
    while word != 0 {
        out.extend_from_slice(&std::array::from_fn::<_, 8, _>(|_| {
            let position = first + word.trailing_zeros();
            word &= word.wrapping_sub(1);
            position
        }));
    }
    out.truncate(end);
}

/// Unpacks values of one width, of at most 32 bits.
pub(super) struct Unpacker {
    width: usize,
    #[cfg(target_arch = "x86_64")]
    shuffle: Option<avx2::Shuffle>,
}

impl Unpacker {
    pub(super) fn new(width: usize) -> Self {
        Self {
            width,
            #[cfg(target_arch = "x86_64")]
            shuffle: avx2::Shuffle::new(width),
        }
    }

    /// Fills `values` from a position on.
    pub(super) fn unpack(&self, packed: &[u8], mut bit: usize, mut values: &mut [u32]) {
        #[cfg(target_arch = "x86_64")]
        if let Some(shuffle) = &self.shuffle {
            let is_aligned = |head: &usize| (bit + head * self.width).is_multiple_of(8);
            let head = (0..8).find(is_aligned).unwrap_or(values.len()).min(values.len());
            self.unpack_singly(packed, bit, &mut values[..head]);
            let aligned = packed.get((bit + head * self.width) / 8..).unwrap_or_default();
            let done = head + shuffle.unpack(aligned, &mut values[head..]);
            (bit, values) = (bit + done * self.width, &mut values[done..]);
        }
        self.unpack_singly(packed, bit, values);
    }

    fn unpack_singly(&self, packed: &[u8], first_bit: usize, values: &mut [u32]) {
        let mask = (1 << self.width) - 1;
        for (place, value) in values.iter_mut().enumerate() {
            *value = (bits_at(packed, first_bit + place * self.width) & mask) as u32;
        }
    }
}

/// Appends values that fit a width of at most 32 bits, padded with zeros to a multiple of eight.
pub(super) fn pack(values: &[u32], width: usize, out: &mut Vec<u8>) {
    /// Each group is stored as whole words, whose excess the next group overwrites.
    const SLACK: usize = 40;
    let (start, bytes) = (out.len(), values.len().div_ceil(8) * width);
    out.resize(start + bytes + SLACK, 0);
    let (groups, rest) = values.as_chunks();
    let mut last = [0; 8];
    last[..rest.len()].copy_from_slice(rest);
    macro_rules! for_widths {
        ($($width:literal)*) => {
            match width {
                $($width => pack_groups::<$width>,)*
                _ => |_: &[[u32; 8]], _: &mut [u8]| (),
            }
        };
    }
    let pack_groups: fn(&[[u32; 8]], &mut [u8]) = for_widths!(
        1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31 32
    );
    pack_groups(groups, &mut out[start..]);
    pack_groups(&[last], &mut out[start + groups.len() * width..]);
    out.truncate(start + bytes);
}

fn pack_groups<const WIDTH: usize>(groups: &[[u32; 8]], out: &mut [u8]) {
    for (place, group) in groups.iter().enumerate() {
        let mut words = [0u64; 5];
        for (index, &value) in group.iter().enumerate() {
            let (word, shift) = (index * WIDTH / 64, index * WIDTH % 64);
            let shifted = u128::from(value) << shift;
            words[word] |= shifted as u64;
            words[word + 1] |= (shifted >> 64) as u64;
        }
        let (out, _) = out[place * WIDTH..][..WIDTH.next_multiple_of(8)].as_chunks_mut();
        out.iter_mut().zip(words).for_each(|(out, word)| *out = word.to_le_bytes());
    }
}

/// Appends values that fit a width of up to 64 bits. Their count must be a multiple of eight.
pub(super) fn pack_wide(values: impl Iterator<Item = u64>, width: usize, out: &mut Vec<u8>) {
    let (mut pending, mut bits) = (0u128, 0);
    for value in values {
        pending |= u128::from(value) << bits;
        bits += width;
        if bits >= 64 {
            out.extend_from_slice(&(pending as u64).to_le_bytes());
            (pending, bits) = (pending >> 64, bits - 64);
        }
    }
    out.extend_from_slice(&pending.to_le_bytes()[..bits / 8]);
}

/// Appends a number in groups of seven bits.
#[inline]
pub(super) fn write_varint(mut number: u64, out: &mut Vec<u8>) {
    while number >= 0x80 {
        out.push(number as u8 | 0x80);
        number >>= 7;
    }
    out.push(number as u8);
}

/// Takes a number in groups of seven bits from the front of some bytes.
#[inline]
pub(super) fn read_varint(bytes: &mut &[u8]) -> Option<u64> {
    let mut number = 0;
    for shift in (0..64).step_by(7) {
        let byte = *bytes.split_off_first()?;
        number |= u64::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            return Some(number);
        }
    }
    None
}

#[cfg(target_arch = "x86_64")]
#[allow(unsafe_code)]
mod avx2 {
    use std::arch::x86_64::*;
    use std::array;

    /// Proof that the processor has AVX2, and the bit instructions that came with it.
    #[derive(Clone, Copy)]
    pub(super) struct Avx2(());

    impl Avx2 {
        #[inline]
        pub(super) fn detect() -> Option<Self> {
            let present = is_x86_feature_detected!("avx2")
                && is_x86_feature_detected!("bmi1")
                && is_x86_feature_detected!("bmi2")
                && is_x86_feature_detected!("popcnt");
            present.then_some(Self(()))
        }

        #[inline(always)]
        pub(super) fn run<T>(self, work: impl FnOnce() -> T) -> T {
            #[target_feature(enable = "avx2,bmi1,bmi2,popcnt")]
            fn run<T>(work: impl FnOnce() -> T) -> T {
                work()
            }
            // SAFETY: `self` exists only where these features do.
            unsafe { run(work) }
        }
    }

    /// Moves each of eight packed values into a lane: first the four bytes around it, then its bits.
    pub(super) struct Shuffle {
        width: usize,
        bytes: [u32; 8],
        shifts: [u32; 8],
    }

    impl Shuffle {
        /// A wider value can straddle five bytes.
        const GREATEST_WIDTH: usize = 25;

        pub(super) fn new(width: usize) -> Option<Self> {
            Avx2::detect().filter(|_| (1..=Self::GREATEST_WIDTH).contains(&width))?;
            // The upper four lanes are loaded from the byte in which their first value starts.
            let bit = |lane: usize| (lane * width - lane / 4 * (width / 2 * 8)) as u32;
            let bytes = array::from_fn(|lane| bit(lane) / 8 * 0x0101_0101 + 0x0302_0100);
            Some(Self { width, bytes, shifts: array::from_fn(|lane| bit(lane) % 8) })
        }

        /// Unpacks groups of eight while whole vectors can be loaded, and returns how many values.
        pub(super) fn unpack(&self, packed: &[u8], values: &mut [u32]) -> usize {
            // SAFETY: `new` has detected AVX2.
            unsafe { self.unpack_groups(packed, values.as_chunks_mut().0) }
        }

        #[target_feature(enable = "avx2")]
        fn unpack_groups(&self, packed: &[u8], groups: &mut [[u32; 8]]) -> usize {
            // SAFETY: the array is as large as the vector, and the load needs no alignment.
            let load = |lanes: &[u32; 8]| unsafe { _mm256_loadu_si256(lanes.as_ptr().cast()) };
            let (bytes, shifts) = (load(&self.bytes), load(&self.shifts));
            let width = self.width;
            let mask = _mm256_set1_epi32((1 << width) - 1);
            let fit = groups.len() * width + 32 <= packed.len();
            let count = if fit { groups.len() } else { packed.len().saturating_sub(32) / width };
            for (place, group) in groups[..count].iter_mut().enumerate() {
                // SAFETY: `count` leaves 32 bytes from each group's start, and the upper half ends
                // within 28 of them. The group is as large as the vector. Nothing needs alignment.
                unsafe {
                    let low = packed.as_ptr().add(place * width);
                    let halves = _mm256_loadu2_m128i(low.add(width / 2).cast(), low.cast());
                    let lanes = _mm256_srlv_epi32(_mm256_shuffle_epi8(halves, bytes), shifts);
                    _mm256_storeu_si256(group.as_mut_ptr().cast(), _mm256_and_si256(lanes, mask));
                }
            }
            8 * count
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_width_unpacks_from_every_position() {
        for width in 0..=32 {
            let scattered = (1..=203u64).map(|n| n.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32);
            let values: Vec<_> = scattered.map(|n| (n >> (32 - width)) as u32).collect();
            let (mut packed, mut singly) = (Vec::new(), Vec::new());
            pack(&values, width, &mut packed);
            pack_wide(values.iter().map(|&value| value.into()).chain([0; 5]), width, &mut singly);
            assert_eq!(packed, singly, "width {width}");
            for first in 0..10 {
                let mut unpacked = vec![u32::MAX; values.len() - first];
                Unpacker::new(width).unpack(&packed, first * width, &mut unpacked);
                assert_eq!(unpacked, values[first..], "width {width} from {first}");
            }
        }
    }
}
