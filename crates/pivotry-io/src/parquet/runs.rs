//! Parquet's mix of repeated and bit-packed runs, which holds levels and dictionary codes.

use arrow::buffer::{BooleanBuffer, Buffer};
use bytes::Bytes;

use super::bits::{
    Unpacker, append_positions, bits_at, pack, read_varint, vectorised, width_of, write_varint,
};

/// Reads runs. Its methods give `None` where the bytes end early or make no sense.
pub(super) struct RunReader {
    bytes: Bytes,
    /// Where the run after the current one starts.
    next: usize,
    width: usize,
    unpacker: Unpacker,
    /// What is left of the current run.
    run: Run,
    left: usize,
}

#[derive(Clone, Copy)]
enum Run {
    Repeated(u32),
    /// The position of its next value, in bits.
    Packed(usize),
}

impl RunReader {
    pub(super) fn new(bytes: Bytes, width: usize) -> Option<Self> {
        let unpacker = (width <= 32).then(|| Unpacker::new(width))?;
        Some(Self { bytes, next: 0, width, unpacker, run: Run::Repeated(0), left: 0 })
    }

    /// The next values of one run: at least one, and at most `most`.
    #[inline(always)]
    fn take(&mut self, most: usize) -> Option<(Run, usize)> {
        while self.left == 0 {
            let mut rest = self.bytes.get(self.next..)?;
            let header = u32::try_from(read_varint(&mut rest)?).ok()? as usize;
            let (start, count) = (self.bytes.len() - rest.len(), header >> 1);
            if header & 1 == 0 {
                let size = self.width.div_ceil(8);
                let value =
                    (rest.len() >= size).then(|| bits_at(rest, 0) & ((1 << (8 * size)) - 1))?;
                (self.run, self.left, self.next) =
                    (Run::Repeated(value as u32), count, start + size);
            } else {
                let size = count * self.width;
                // Some writers leave out the padding of the last run.
                self.left = if size > rest.len() { rest.len() * 8 / self.width } else { count * 8 };
                (self.run, self.next) = (Run::Packed(start * 8), start + size);
            }
        }
        let (run, count) = (self.run, self.left.min(most));
        self.left -= count;
        if let Run::Packed(bit) = &mut self.run {
            *bit += count * self.width;
        }
        Some((run, count))
    }

    /// Appends the next values.
    pub(super) fn read(&mut self, count: usize, out: &mut Vec<u32>) -> Option<()> {
        let start = out.len();
        out.resize(start + count, 0);
        let mut rest = &mut out[start..];
        while !rest.is_empty() {
            let (run, count) = self.take(rest.len())?;
            match run {
                Run::Repeated(value) => rest[..count].fill(value),
                Run::Packed(bit) => self.unpacker.unpack(&self.bytes, bit, &mut rest[..count]),
            }
            rest = &mut rest[count..];
        }
        Some(())
    }
}

/// Reads levels as one mask for each level from 1 to `greatest`, set where a level is at least that.
/// A mask that would be set throughout is `None`.
pub(super) fn read_levels(
    bytes: Bytes,
    greatest: usize,
    count: usize,
) -> Option<Vec<Option<BooleanBuffer>>> {
    let mut reader = RunReader::new(bytes, width_of(greatest as u64))?;
    let mut masks = vec![vec![0u64; count / 64 + 2]; greatest];
    let (mut done, mut levels) = (0, [0; 64]);
    while done < count {
        let (run, length) = reader.take(count - done)?;
        // Steps of 56 bits, which one load at any position yields.
        let steps = (0..length).step_by(56).map(|at| (at, (length - at).min(56)));
        match run {
            Run::Repeated(level) if level as usize > greatest => return None,
            Run::Repeated(level) if level as usize == greatest && length == count => {
                return Some(vec![None; greatest]);
            }
            Run::Repeated(level) => {
                for mask in &mut masks[..level as usize] {
                    steps.clone().for_each(|(at, step)| set_bits(mask, done + at, u64::MAX, step));
                }
            }
            Run::Packed(bit) if greatest == 1 => steps.for_each(|(at, step)| {
                set_bits(&mut masks[0], done + at, bits_at(&reader.bytes, bit + at), step);
            }),
            Run::Packed(bit) => steps.for_each(|(at, step)| {
                reader.unpacker.unpack(&reader.bytes, bit + at * reader.width, &mut levels[..step]);
                for (mask, below) in masks.iter_mut().zip(0..) {
                    let reached =
                        levels[..step].iter().rev().map(|&level| u64::from(level > below));
                    set_bits(mask, done + at, reached.fold(0, |bits, bit| bits << 1 | bit), step);
                }
            }),
        }
        done += length;
    }
    let masks =
        masks.into_iter().map(|words| BooleanBuffer::new(Buffer::from_vec(words), 0, count));
    Some(masks.map(|mask| (mask.count_set_bits() < count).then_some(mask)).collect())
}

#[inline(always)]
fn set_bits(words: &mut [u64], position: usize, bits: u64, count: usize) {
    let shifted = u128::from(bits & ((1 << count) - 1)) << (position % 64);
    words[position / 64] |= shifted as u64;
    words[position / 64 + 1] |= (shifted >> 64) as u64;
}

/// Appends one repeated run.
#[inline]
pub(super) fn write_repeated(value: u32, count: usize, width: usize, out: &mut Vec<u8>) {
    write_varint((count as u64) << 1, out);
    out.extend_from_slice(&value.to_le_bytes());
    out.truncate(out.len() - 4 + width.div_ceil(8));
}

/// The bits that a short repeated run takes.
pub(super) fn repeated_bits(width: usize) -> usize {
    8 + width.next_multiple_of(8)
}

/// Appends values as repeated runs or as one packed run, whichever is smaller. Not mixing the two
/// keeps the loops free of branches; long repeats within a packed run are left to the codec.
pub(super) fn write_values(values: &[u32], width: usize, out: &mut Vec<u8>) {
    /// Changes are counted in one stretch of 64 values out of so many.
    const SAMPLED: usize = 8;
    let Some(last) = values.len().checked_sub(1) else { return };
    let ends = vectorised(
        #[inline(always)]
        || {
            let mut saving = 0;
            for first in (0..last).step_by(64 * SAMPLED) {
                let runs = changes_from(&values[first..]).count_ones() as usize;
                saving += (last - first).min(64) as isize * width as isize
                    - (runs * repeated_bits(width)) as isize;
            }
            if saving <= 0 {
                return None;
            }
            let mut ends = Vec::with_capacity(values.len() / 2);
            for first in (0..last).step_by(64) {
                append_positions(changes_from(&values[first..]), first as u32, &mut ends);
            }
            ends.push(last as u32);
            Some(ends)
        },
    );
    match ends.filter(|ends| ends.len() * repeated_bits(width) < values.len() * width) {
        Some(ends) => write_runs(values, &ends, width, out),
        None => {
            write_varint((values.len().div_ceil(8) as u64) << 1 | 1, out);
            pack(values, width, out);
        }
    }
}

/// Appends repeated runs, given the place of each one's last value.
fn write_runs(values: &[u32], ends: &[u32], width: usize, out: &mut Vec<u8>) {
    let (mut start, mut length, size) = (0, out.len(), width.div_ceil(8));
    // Each run is stored as a whole word, whose excess the next one overwrites.
    out.resize(length + ends.len() * (1 + size) + values.len() / 64 + 8, 0);
    let bytes = &mut out[..];
    for &end in ends {
        let mut header = u64::from(end + 1 - start) << 1;
        while header >= 0x80 {
            bytes[length] = header as u8 | 0x80;
            (header, length) = (header >> 7, length + 1);
        }
        let run = u64::from(values[end as usize]) << 8 | header;
        bytes[length..][..8].copy_from_slice(&run.to_le_bytes());
        (start, length) = (end + 1, length + 1 + size);
    }
    out.truncate(length);
}

/// A bit for each of the first 64 values that the next one differs from.
#[inline(always)]
fn changes_from(values: &[u32]) -> u64 {
    let Some(window) = values.first_chunk::<65>() else {
        return values
            .windows(2)
            .rev()
            .fold(0, |bits, pair| bits << 1 | u64::from(pair[0] != pair[1]));
    };
    let differs: [u8; 64] =
        std::array::from_fn(|place| u8::from(window[place] != window[place + 1]));
    // The product gathers the lowest bit of each byte in its highest byte.
    let bytes = differs
        .as_chunks()
        .0
        .iter()
        .map(|&eight| u64::from_le_bytes(eight).wrapping_mul(0x0102_0408_1020_4080) >> 56);
    bytes.rev().fold(0, |bits, byte| bits << 8 | byte)
}

/// Appends levels that are 0 or 1.
pub(super) fn write_mask(mask: &BooleanBuffer, out: &mut Vec<u8>) {
    let ones = mask.count_set_bits();
    if 2 * ones.min(mask.len() - ones) * repeated_bits(1) > mask.len() {
        write_varint((mask.len().div_ceil(8) as u64) << 1 | 1, out);
        return out.extend_from_slice(&mask.sliced()[..mask.len().div_ceil(8)]);
    }
    let mut done = 0;
    for (start, end) in mask.set_slices().chain([(mask.len(), mask.len())]) {
        for (level, count) in [(0, start - done), (1, end - start)] {
            if count > 0 {
                write_repeated(level, count, 1, out);
            }
        }
        done = end;
    }
}
