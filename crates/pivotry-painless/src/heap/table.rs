//! The entries of a map or a set, in the order in which they came. Only the heap can hash or compare keys.

use hashbrown::HashTable;

use crate::Value;

/// Up to this many entries are searched one by one, which is what a script's `state` mostly needs.
const MOST_SCANNED: usize = 8;

#[derive(Clone, Default)]
pub(crate) struct Table {
    pub(super) entries: Vec<Entry>,
    /// The position of each entry, if there are many.
    index: Option<Box<HashTable<u32>>>,
    removed: u32,
    pub(super) order: Order,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Order {
    #[default]
    Insertion,
    Sorted,
    /// To be sorted before it is next listed.
    Unsorted,
}

#[derive(Clone, Copy)]
pub(super) struct Entry {
    /// Odd, unless the entry has been removed.
    pub(super) hash: u64,
    pub(super) key: Value,
    pub(super) value: Value,
}

impl Table {
    pub(super) fn len(&self) -> usize {
        self.entries.len() - self.removed as usize
    }

    pub(super) fn bytes(&self) -> usize {
        self.entries.capacity() * size_of::<Entry>()
            + self.index.as_ref().map_or(0, |index| index.allocation_size())
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = &Entry> {
        self.entries.iter().filter(|entry| entry.hash != 0)
    }

    /// The position of the first entry with this hash that is `wanted`.
    #[inline(always)]
    pub(super) fn find(
        &self,
        hash: u64,
        mut wanted: impl FnMut(usize, &Value) -> bool,
    ) -> Option<usize> {
        let mut is_it =
            |at: usize| self.entries[at].hash == hash && wanted(at, &self.entries[at].key);
        match &self.index {
            None => (0..self.entries.len()).find(|&at| is_it(at)),
            Some(index) => {
                index.find(slot_hash(hash), |&at| is_it(at as usize)).map(|&at| at as usize)
            }
        }
    }

    pub(super) fn push(&mut self, entry: Entry) {
        if self.entries.capacity() == 0 {
            self.entries.reserve_exact(2);
        }
        self.entries.push(entry);
        if self.order == Order::Sorted {
            self.order = Order::Unsorted;
        }
        if self.index.is_some() {
            self.index_entry(self.entries.len() - 1);
        } else if self.entries.len() > MOST_SCANNED {
            self.rebuild();
        }
    }

    /// Leaves a gap, so that removing many entries takes no longer than adding them did.
    pub(super) fn remove(&mut self, at: usize) {
        let gap = Entry { hash: 0, key: Value::Null, value: Value::Null };
        let hash = std::mem::replace(&mut self.entries[at], gap).hash;
        if let Some(index) = &mut self.index
            && let Ok(found) = index.find_entry(slot_hash(hash), |&own| own as usize == at)
        {
            found.remove();
        }
        self.removed += 1;
        if self.removed as usize > self.len() {
            self.rebuild();
        }
    }

    pub(super) fn replace(&mut self, entries: Vec<Entry>) {
        self.entries = entries;
        self.rebuild();
    }

    fn rebuild(&mut self) {
        self.entries.retain(|entry| entry.hash != 0);
        self.removed = 0;
        self.index = (self.entries.len() > MOST_SCANNED).then(Box::default);
        (0..self.entries.len()).for_each(|at| self.index_entry(at));
    }

    fn index_entry(&mut self, at: usize) {
        let hash = |&at: &u32| slot_hash(self.entries[at as usize].hash);
        if let Some(index) = &mut self.index {
            index.insert_unique(hash(&(at as u32)), at as u32, hash);
        }
    }
}

/// Moves the bit that is always set to where the index does not look.
#[inline]
fn slot_hash(hash: u64) -> u64 {
    hash.rotate_right(16)
}
