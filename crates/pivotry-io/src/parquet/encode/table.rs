//! Gives a chunk's values their codes.

use pivotry_base::ids::{IdTable, Keys, STRETCH};
use pivotry_base::memory::prefetch;

use super::values::{Hasher, Segment, Stored};

/// Distinct values in order of appearance, and a table to find them.
pub(super) struct Table<'a, S: Stored> {
    pub(super) entries: Vec<S::Value<'a>>,
    /// The size of the entries in a page.
    pub(super) bytes: usize,
    codes: IdTable,
    hasher: Hasher,
}

struct Stretch<'t, 'a, S: Stored> {
    values: &'t [S::Value<'a>; STRETCH],
    entries: &'t mut Vec<S::Value<'a>>,
    bytes: &'t mut usize,
    hasher: &'t Hasher,
}

fn hash<S: Stored>(value: S::Value<'_>, hasher: &Hasher) -> u32 {
    (S::hash(value, hasher) >> 32) as u32
}

impl<S: Stored> Keys for Stretch<'_, '_, S> {
    fn count(&self) -> usize {
        self.entries.len()
    }

    fn hash_of(&self, code: usize) -> Option<u32> {
        Some(hash::<S>(self.entries[code], self.hasher))
    }

    #[inline(always)]
    fn fetch(&self, code: usize) {
        prefetch(self.entries, code);
    }

    #[inline(always)]
    fn is(&self, place: usize, code: usize) -> bool {
        S::are_equal(self.entries[code], self.values[place])
    }

    #[inline(always)]
    fn add(&mut self, place: usize) {
        self.entries.push(self.values[place]);
        *self.bytes += S::plain_bytes(self.values[place]);
    }
}

impl<'a, S: Stored> Table<'a, S> {
    pub(super) fn new(expected_entries: usize) -> Self {
        // The estimate is often too low, and a sparse table is a quick one.
        let codes = IdTable::expecting(2 * expected_entries);
        Self {
            entries: Vec::with_capacity(expected_entries),
            bytes: 0,
            codes,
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
        let Self { entries, bytes, hasher, .. } = self;
        let mut codes = vec![0; count];
        let (mut values, mut hashes) = ([S::Value::default(); STRETCH], [0; STRETCH]);
        for (codes, first) in codes.chunks_mut(STRETCH).zip((0..).step_by(STRETCH)) {
            for ((value, hashed), place) in values.iter_mut().zip(&mut hashes).zip(first..count) {
                *value = value_at(place);
                *hashed = hash::<S>(*value, hasher);
            }
            self.codes.encode(
                &hashes,
                codes,
                &mut Stretch::<S> { values: &values, entries, bytes, hasher },
            );
        }
        codes
    }
}
