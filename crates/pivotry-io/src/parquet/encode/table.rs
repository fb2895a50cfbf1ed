//! The hash table that gives a chunk's values their codes.
//!
//! Values go through it in stretches, and each stretch in two passes. The first tries only each value's
//! first slot and has no branch to mispredict, so that its cache misses overlap. The second deals with
//! what that left over: new values, and the few that were pushed to a later slot.

use super::values::{Hasher, Segment, Stored};

/// Values in a stretch: few enough that the first pass leaves their slots in the cache for the second.
const STRETCH: usize = 256;

/// A small table is kept very sparse, so that hardly any value misses its first slot.
const LEAST_SLOTS: usize = 8 * 1024;
const SLOTS_FOR_AN_ENTRY: usize = 2;

/// Distinct values in order of appearance, and a table with open addressing to find them.
pub(super) struct Table<'a, S: Stored> {
    pub(super) entries: Vec<S::Value<'a>>,
    /// The size of the entries in a page.
    pub(super) bytes: usize,
    /// Zero, or an entry's code plus one. The bits that no code needs hold those of its hash.
    slots: Vec<u32>,
    hasher: Hasher,
}

impl<'a, S: Stored> Table<'a, S> {
    pub(super) fn new(expected_entries: usize) -> Self {
        let slots =
            (2 * SLOTS_FOR_AN_ENTRY * expected_entries).next_power_of_two().max(LEAST_SLOTS);
        Self {
            entries: Vec::with_capacity(expected_entries),
            bytes: 0,
            slots: vec![0; slots],
            hasher: Hasher::new(),
        }
    }

    pub(super) fn codes_of_segment(&mut self, segment: &'a Segment<S>) -> Vec<u32> {
        match &segment.keys {
            None => self.codes_of(segment.len(), |place| segment.entries.at(place)),
            Some(keys) => {
                self.codes_of(keys.len(), |place| segment.entries.at(keys[place] as usize))
            }
        }
    }

    /// The codes of so many values, after adding those that are new.
    pub(super) fn codes_of(
        &mut self,
        count: usize,
        value_at: impl Fn(usize) -> S::Value<'a>,
    ) -> Vec<u32> {
        let mut codes = vec![0; count];
        let (mut values, mut hashes) = ([S::Value::default(); STRETCH], [0; STRETCH]);
        for (codes, first) in codes.chunks_mut(STRETCH).zip((0..).step_by(STRETCH)) {
            for ((value, hash), place) in values.iter_mut().zip(&mut hashes).zip(first..count) {
                *value = value_at(place);
                *hash = (S::hash(*value, &self.hasher) >> 32) as u32;
            }
            self.look_up(&values, &hashes, codes);
        }
        codes
    }

    fn look_up(
        &mut self,
        values: &[S::Value<'a>; STRETCH],
        hashes: &[u32; STRETCH],
        codes: &mut [u32],
    ) {
        if (self.entries.len() + STRETCH) * SLOTS_FOR_AN_ENTRY > self.slots.len() {
            self.grow();
        }
        let mask = (self.slots.len() - 1) as u32;
        // The places whose first slot has the bits of their hash, and all the other places.
        let (mut likely, mut others) = ([0u8; STRETCH], [0u8; STRETCH]);
        let (mut likely_count, mut other_count) = (0, 0);
        for (place, (code, &hash)) in codes.iter_mut().zip(hashes).enumerate() {
            *code = (self.slots[(hash & mask) as usize] ^ hash & !mask).wrapping_sub(1);
            (likely[likely_count % STRETCH], others[other_count % STRETCH]) =
                (place as u8, place as u8);
            likely_count += usize::from(*code < mask);
            other_count += usize::from(*code >= mask);
        }
        for &place in &likely[..likely_count] {
            if !S::are_equal(self.entries[codes[place as usize] as usize], values[place as usize]) {
                others[other_count] = place;
                other_count += 1;
            }
        }
        // Codes must follow the order of appearance, whatever the hashes are.
        if !others[..other_count].is_sorted() {
            others[..other_count].sort_unstable();
        }
        for place in others[..other_count].iter().map(|&place| usize::from(place)) {
            codes[place] = self.find_or_add(values[place], hashes[place]);
        }
    }

    #[inline(always)]
    fn find_or_add(&mut self, value: S::Value<'a>, hash: u32) -> u32 {
        let mask = (self.slots.len() - 1) as u32;
        let mut slot = hash & mask;
        while let held @ 1.. = self.slots[slot as usize] {
            let code = (held ^ hash & !mask).wrapping_sub(1);
            if code < mask && S::are_equal(self.entries[code as usize], value) {
                return code;
            }
            slot = (slot + 1) & mask;
        }
        self.entries.push(value);
        self.bytes += S::plain_bytes(value);
        self.slots[slot as usize] = hash & !mask | self.entries.len() as u32;
        self.entries.len() as u32 - 1
    }

    #[cold]
    fn grow(&mut self) {
        self.slots = vec![0; 2 * self.slots.len()];
        self.bytes = 0;
        let entries = std::mem::replace(
            &mut self.entries,
            Vec::with_capacity(self.slots.len() / SLOTS_FOR_AN_ENTRY),
        );
        for value in entries {
            self.find_or_add(value, (S::hash(value, &self.hasher) >> 32) as u32);
        }
    }
}
