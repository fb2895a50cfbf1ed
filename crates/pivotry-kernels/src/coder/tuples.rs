//! Ids for tuples of ids.

use super::words::WordCoder;
use crate::Thresholds;

/// The bits of any id, and of a word that is not negative.
const ID_BITS: u32 = 31;
const WORD_BITS: u32 = 63;

/// Packs a tuple into one word, as tightly as its parts allow, so that the words of a few small coders
/// have a narrow range and need no hashing. Parts that do not fit go into a further word, with the id of
/// the one before.
pub(crate) struct TupleCoder {
    /// The bits of each part.
    widths: Vec<u32>,
    /// At least one.
    levels: Vec<Level>,
    thresholds: Thresholds,
}

struct Level {
    /// The parts in its word below the leading one, which is part 0 or the id of the level before.
    parts: std::ops::Range<usize>,
    words: WordCoder,
}

impl TupleCoder {
    pub(crate) fn new(parts: usize, thresholds: &Thresholds) -> Self {
        Self::with_widths(vec![0; parts], thresholds)
    }

    fn with_widths(widths: Vec<u32>, thresholds: &Thresholds) -> Self {
        let level = |first| Level { parts: first..first, words: WordCoder::new(thresholds) };
        let (mut levels, mut open, mut used) = (Vec::new(), level(1), widths[0]);
        for (part, width) in widths.iter().enumerate().skip(1) {
            if used + width > WORD_BITS {
                levels.push(std::mem::replace(&mut open, level(part)));
                used = ID_BITS;
            }
            (open.parts.end, used) = (part + 1, used + width);
        }
        levels.push(open);
        Self { widths, levels, thresholds: *thresholds }
    }

    pub(crate) fn len(&self) -> usize {
        self.levels[self.levels.len() - 1].words.len()
    }

    pub(crate) fn bytes(&self) -> usize {
        self.levels.iter().map(|level| level.words.bytes()).sum()
    }

    /// Takes each part's ids, and the number of ids that there are of it.
    pub(crate) fn encode(&mut self, parts: &[(&[u32], usize)]) -> Vec<u32> {
        let needed = parts.iter().map(|(_, ids)| ids.next_power_of_two().trailing_zeros());
        let widths: Vec<u32> =
            needed.zip(&self.widths).map(|(needed, &width)| needed.max(width)).collect();
        if widths != self.widths {
            self.widen(widths);
        }
        self.encode_fitting(&parts.iter().map(|(ids, _)| *ids).collect::<Vec<_>>())
    }

    /// Coding the known tuples again in the order of their ids gives them the same ids.
    #[cold]
    fn widen(&mut self, widths: Vec<u32>) {
        let mut wider = Self::with_widths(widths, &self.thresholds);
        // The leading part may grow without moving any other.
        if wider.widths[1..] == self.widths[1..] && wider.levels[0].parts == self.levels[0].parts {
            self.widths = wider.widths;
            return;
        }
        let known = self.parts(&(0..self.len() as u32).collect::<Vec<_>>());
        wider.encode_fitting(&known.iter().map(Vec::as_slice).collect::<Vec<_>>());
        *self = wider;
    }

    fn encode_fitting(&mut self, parts: &[&[u32]]) -> Vec<u32> {
        let mut ids = None::<Vec<u32>>;
        for level in &mut self.levels {
            let leading = ids.as_deref().unwrap_or(parts[0]);
            let mut words: Vec<i64> = leading.iter().map(|&id| id.into()).collect();
            for (part, &width) in
                parts[level.parts.clone()].iter().zip(&self.widths[level.parts.clone()])
            {
                words
                    .iter_mut()
                    .zip(*part)
                    .for_each(|(word, &id)| *word = *word << width | i64::from(id));
            }
            ids = Some(level.words.encode(&words));
        }
        ids.unwrap_or_default()
    }

    /// For each part, its ids in these tuples.
    pub(crate) fn parts(&self, ids: &[u32]) -> Vec<Vec<u32>> {
        let mut parts = vec![Vec::new(); self.widths.len()];
        parts[0] = ids.to_vec();
        for level in self.levels.iter().rev() {
            let mut words: Vec<i64> = parts[0].iter().map(|&id| level.words.word(id)).collect();
            for part in level.parts.clone().rev() {
                let width = self.widths[part];
                parts[part] = words.iter().map(|word| (word & ((1 << width) - 1)) as u32).collect();
                words.iter_mut().for_each(|word| *word >>= width);
            }
            parts[0] = words.into_iter().map(|word| word as u32).collect();
        }
        parts
    }

    /// The parts of a tuple of two, which always fit one word.
    #[inline]
    pub(crate) fn pair(&self, id: u32) -> (u32, u32) {
        let (word, width) = (self.levels[0].words.word(id), self.widths[1]);
        ((word >> width) as u32, (word & ((1 << width) - 1)) as u32)
    }
}
