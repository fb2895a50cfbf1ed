//! A chunk's dictionary. Plain values are looked up one by one, but coded ones only once for each entry.

use arrow::buffer::ScalarBuffer;

use super::values::{Hasher, Segment, Stored};

/// Past this size a dictionary is given up: the sample misled, and readers hold all of it at once.
const MOST_BYTES: usize = 16 << 20;

/// The distinct values of a chunk in order of appearance, and each segment's codes.
pub(super) struct Dictionary<'a, S: Stored> {
    pub(super) entries: Vec<S::Value<'a>>,
    pub(super) codes: Vec<ScalarBuffer<u32>>,
    /// Entries that no row has were kept, so they say nothing about the rows.
    pub(super) has_unused_entries: bool,
}

impl<'a, S: Stored> Dictionary<'a, S> {
    /// Unless `keeps_entries` is set, it has only the values of the rows: an entry that a filter has
    /// left unused must not reach the file.
    pub(super) fn of(segments: &'a [Segment<S>], keeps_entries: bool) -> Option<Self> {
        let (mut table, mut codes, mut has_unused_entries) = (Table::<S>::new(), Vec::new(), false);
        for sharing in segments.chunk_by(|_, next| next.shares_entries) {
            let Segment { entries, keys, has_null_entries, .. } = &sharing[0];
            let count: usize = sharing.iter().map(Segment::len).sum();
            let keeps_entries = keeps_entries && !has_null_entries;
            if keys.is_none() || entries.count() > 4 * count && !keeps_entries {
                codes.extend(sharing.iter().map(|segment| table.codes_of(segment)));
            } else {
                let all_keys = || sharing.iter().filter_map(|segment| segment.keys.as_ref());
                let used = used_entries(entries.count(), all_keys());
                has_unused_entries |= keeps_entries && used.contains(&false);
                let recoded = used.into_iter().enumerate().map(|(key, is_used)| {
                    match is_used || keeps_entries {
                        true => table.code_of(entries.at(key)),
                        false => key as u32,
                    }
                });
                let recoded: Vec<_> = recoded.collect();
                let is_unchanged = recoded.iter().copied().eq(0..recoded.len() as u32);
                codes.extend(all_keys().map(|keys| match is_unchanged {
                    true => keys.clone(),
                    false => keys.iter().map(|&key| recoded[key as usize]).collect(),
                }));
            }
            if table.bytes > MOST_BYTES && !keeps_entries {
                return None;
            }
        }
        (!table.entries.is_empty()).then_some(Self {
            entries: table.entries,
            codes,
            has_unused_entries,
        })
    }
}

fn used_entries<'a>(
    count: usize,
    all_keys: impl Iterator<Item = &'a ScalarBuffer<u32>>,
) -> Vec<bool> {
    let (mut used, mut known) = (vec![false; count], 0);
    for keys in all_keys {
        keys.iter().for_each(|&key| used[key as usize] = true);
        known += used[known..].iter().take_while(|&&is_used| is_used).count();
        if known == count {
            break;
        }
    }
    used
}

/// A hash table with open addressing, sparse enough for nearly every look-up to end at its first slot.
struct Table<'a, S: Stored> {
    entries: Vec<S::Value<'a>>,
    bytes: usize,
    /// The code of an entry, or `EMPTY`.
    slots: Vec<u32>,
    /// How far a hash is shifted to give a slot.
    shift: u32,
    hasher: Hasher,
}

const EMPTY: u32 = u32::MAX;

impl<'a, S: Stored> Table<'a, S> {
    const FIRST_SLOT_BITS: u32 = 10;
    const SLOTS_FOR_AN_ENTRY: usize = 4;

    fn new() -> Self {
        let (slots, shift) =
            (vec![EMPTY; 1 << Self::FIRST_SLOT_BITS], u64::BITS - Self::FIRST_SLOT_BITS);
        Self { entries: Vec::new(), bytes: 0, slots, shift, hasher: Hasher::new() }
    }

    fn codes_of(&mut self, segment: &'a Segment<S>) -> ScalarBuffer<u32> {
        segment.values().map(|value| self.code_of(value)).collect::<Vec<_>>().into()
    }

    #[inline(always)]
    fn code_of(&mut self, value: S::Value<'a>) -> u32 {
        let mut slot = (S::hash(value, &self.hasher) >> self.shift) as usize;
        loop {
            let code = self.slots[slot];
            match self.entries.get(code as usize) {
                Some(&entry) if entry == value => return code,
                Some(_) => slot = (slot + 1) & (self.slots.len() - 1),
                None => return self.add(value, slot),
            }
        }
    }

    #[inline(always)]
    fn add(&mut self, value: S::Value<'a>, slot: usize) -> u32 {
        let code = self.entries.len() as u32;
        self.slots[slot] = code;
        self.entries.push(value);
        self.bytes += S::plain_bytes(value);
        if self.entries.len() * Self::SLOTS_FOR_AN_ENTRY > self.slots.len() {
            self.grow();
        }
        code
    }

    #[cold]
    fn grow(&mut self) {
        self.shift -= 2;
        self.slots = vec![EMPTY; 4 * self.slots.len()];
        for (&value, code) in self.entries.iter().zip(0..) {
            let mut slot = (S::hash(value, &self.hasher) >> self.shift) as usize;
            while self.slots[slot] != EMPTY {
                slot = (slot + 1) & (self.slots.len() - 1);
            }
            self.slots[slot] = code;
        }
    }
}
