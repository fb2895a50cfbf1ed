//! The hash table under the coders: open addressing, with each key stored beside its id.
//!
//! A general table such as `hashbrown` reads a control byte, then a bucket, and cannot be told to
//! fetch either ahead. This one costs a single cache miss for each look-up, and overlaps the misses
//! of a batch. In return it stays at most half full, and never removes a key.

use std::hash::Hash;

use ahash::RandomState;

use super::NO_ID;
use crate::memory::prefetch;

/// Keys that are hashed together, after making sure of room for them all.
const GROUP: usize = 256;

/// How many keys ahead a slot is fetched: enough to cover the wait for main memory.
const AHEAD: usize = 16;

pub(super) struct Slots<K> {
    slots: Vec<(K, u32)>,
    len: usize,
    hasher: RandomState,
}

impl<K: Copy + Default + Eq + Hash> Slots<K> {
    pub(super) fn with_capacity(keys: usize) -> Self {
        let slots = vec![(K::default(), NO_ID); (2 * keys + 1).next_power_of_two()];
        Self { slots, len: 0, hasher: RandomState::new() }
    }

    /// The id of each key. `resolve(row, candidate)` has the last word: given the id stored under an
    /// equal key, it returns that id to accept it or `None` to search on; given `None`, a new id.
    #[inline]
    pub(super) fn encode(
        &mut self,
        keys: &[K],
        mut resolve: impl FnMut(usize, Option<u32>) -> Option<u32>,
    ) -> Vec<u32> {
        let mut ids = Vec::with_capacity(keys.len());
        let mut homes = [0; GROUP + AHEAD];
        for group in keys.chunks(GROUP) {
            while 2 * (self.len + group.len()) > self.slots.len() {
                self.grow();
            }
            let mask = self.slots.len() - 1;
            for (home, key) in homes.iter_mut().zip(group) {
                *home = self.hasher.hash_one(key) as usize & mask;
            }
            homes[..AHEAD].iter().for_each(|&home| prefetch(&self.slots, home));
            for ((&home, &later), &key) in homes.iter().zip(&homes[AHEAD..]).zip(group) {
                prefetch(&self.slots, later);
                let (row, mut at) = (ids.len(), home);
                ids.push(loop {
                    let slot = &mut self.slots[at];
                    if slot.1 == NO_ID {
                        *slot = (key, resolve(row, None).unwrap_or(NO_ID));
                        self.len += 1;
                        break slot.1;
                    }
                    if slot.0 == key && resolve(row, Some(slot.1)).is_some() {
                        break slot.1;
                    }
                    at = (at + 1) & mask;
                });
            }
        }
        ids
    }

    /// Adds a key that is known to be new, to a table that has room for it.
    pub(super) fn insert(&mut self, key: K, id: u32) {
        let mask = self.slots.len() - 1;
        let mut at = self.hasher.hash_one(key) as usize & mask;
        while self.slots[at].1 != NO_ID {
            at = (at + 1) & mask;
        }
        self.slots[at] = (key, id);
        self.len += 1;
    }

    /// Keys move in the order of their slots, so both tables are walked from front to back.
    #[cold]
    fn grow(&mut self) {
        let doubled = vec![(K::default(), NO_ID); 2 * self.slots.len()];
        self.len = 0;
        for (key, id) in std::mem::replace(&mut self.slots, doubled) {
            if id != NO_ID {
                self.insert(key, id);
            }
        }
    }
}
