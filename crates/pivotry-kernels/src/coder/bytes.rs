//! Ids for runs of bytes. Short ones sit in the hash table itself, so finding them follows no pointer.

use ahash::RandomState;

use super::slots::Slots;

/// The longest key that fits in a slot beside its length.
const INLINE: usize = 15;

pub(super) struct ByteCoder {
    slots: Slots<(u64, u64)>,
    hasher: RandomState,
    /// The key of id `i` is `bytes[bounds[i]..bounds[i + 1]]`.
    bytes: Vec<u8>,
    bounds: Vec<usize>,
}

impl ByteCoder {
    pub(super) fn new() -> Self {
        let slots = Slots::with_capacity(0);
        Self { slots, hasher: RandomState::new(), bytes: Vec::new(), bounds: vec![0] }
    }

    pub(super) fn len(&self) -> usize {
        self.bounds.len() - 1
    }

    pub(super) fn key(&self, id: u32) -> &[u8] {
        &self.bytes[self.bounds[id as usize]..self.bounds[id as usize + 1]]
    }

    /// Sets an id aside, for null.
    pub(super) fn reserve_id(&mut self) -> u32 {
        self.bounds.push(self.bytes.len());
        self.len() as u32 - 1
    }

    pub(super) fn encode(&mut self, batch: &[&[u8]]) -> Vec<u32> {
        let Self { slots, hasher, bytes, bounds } = self;
        let digests: Vec<_> = batch.iter().map(|key| digest(key, hasher)).collect();
        slots.encode(&digests, |row, found| {
            let key = batch[row];
            let Some(id) = found else {
                bytes.extend_from_slice(key);
                bounds.push(bytes.len());
                return Some(bounds.len() as u32 - 2);
            };
            let stored = || &bytes[bounds[id as usize]..bounds[id as usize + 1]];
            (key.len() <= INLINE || stored() == key).then_some(id)
        })
    }
}

/// Two words that are equal for equal keys, and for short keys only for those. The top byte holds a
/// short key's length. Overlapping loads stand in for a copy of variable length, which is far slower.
#[inline]
pub(super) fn digest(key: &[u8], hasher: &RandomState) -> (u64, u64) {
    let length = key.len() as u64;
    if key.len() > INLINE {
        (hasher.hash_one(key), u64::MAX)
    } else if let (Some(head), Some(tail)) = (key.first_chunk(), key.last_chunk()) {
        (u64::from_le_bytes(*head), u64::from_le_bytes(*tail) >> 8 | length << 56)
    } else if let (Some(head), Some(tail)) = (key.first_chunk(), key.last_chunk()) {
        let (head, tail) = (u32::from_le_bytes(*head), u32::from_le_bytes(*tail));
        (u64::from(head) | u64::from(tail) << 32, length << 56)
    } else {
        (key.iter().fold(0, |word, &byte| word << 8 | u64::from(byte)), length << 56)
    }
}
