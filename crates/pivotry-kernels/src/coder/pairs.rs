//! Ids for pairs of ids.

use super::words::WordCoder;
use crate::Thresholds;

/// Packs a pair into one word, as tightly as the right ids allow, so that the words of two small
/// coders have a narrow range and need no hashing.
pub(crate) struct PairCoder {
    words: WordCoder,
    right_bits: u32,
}

impl PairCoder {
    pub(crate) fn new(thresholds: &Thresholds) -> Self {
        Self { words: WordCoder::new(thresholds), right_bits: 0 }
    }

    pub(crate) fn len(&self) -> usize {
        self.words.len()
    }

    /// Every id in `right` is below `right_len`.
    pub(crate) fn encode(&mut self, left: &[u32], right: &[u32], right_len: usize) -> Vec<u32> {
        let (old, new) = (self.right_bits, right_len.next_power_of_two().trailing_zeros());
        if new > old {
            self.words.rewrite(|word| pack(unpack(word, old), new));
            self.right_bits = new;
        }
        let pairs = left.iter().copied().zip(right.iter().copied());
        let words: Vec<i64> = pairs.map(|pair| pack(pair, self.right_bits)).collect();
        self.words.encode(&words)
    }

    pub(crate) fn pair(&self, id: u32) -> (u32, u32) {
        unpack(self.words.word(id), self.right_bits)
    }
}

fn pack((left, right): (u32, u32), right_bits: u32) -> i64 {
    i64::from(left) << right_bits | i64::from(right)
}

fn unpack(word: i64, right_bits: u32) -> (u32, u32) {
    ((word >> right_bits) as u32, (word & ((1 << right_bits) - 1)) as u32)
}
