//! Ids for runs of bytes. A short one is kept in a fixed place, so comparing it follows no pointer.

use ahash::RandomState;
use arrow::array::{GenericStringArray, MAX_INLINE_VIEW_LEN, OffsetSizeTrait, StringViewArray};
use pivotry_base::ids::{IdTable, Keys, STRETCH};
use pivotry_base::memory::{make_room, prefetch};

use super::NO_ID;

/// The longest key that fits in a record beside its length.
const INLINE: usize = 15;

/// A short key, padded with zeros, and then its length. For a long key: where it starts among the long
/// ones, its hash, and [`LONG`].
type Record = [u8; INLINE + 1];

const LONG: u8 = u8::MAX;
const RESERVED: Record = [LONG - 1; INLINE + 1];

pub(crate) struct ByteCoder {
    table: IdTable,
    known: Known,
}

struct Known {
    hasher: RandomState,
    records: Vec<Record>,
    /// Each long key, after its length.
    long: Vec<u8>,
}

struct Stretch<'a, K> {
    known: &'a mut Known,
    /// The key at each place.
    key: K,
    digests: &'a [u128; STRETCH],
}

impl Known {
    #[inline(always)]
    fn is<'k>(&self, id: usize, digest: u128, key: impl FnOnce() -> &'k [u8]) -> bool {
        let record = u128::from_le_bytes(self.records[id]);
        match (digest >> (8 * INLINE)) as u8 {
            LONG => digest >> 64 == record >> 64 && self.key(id) == key(),
            _ => digest == record,
        }
    }

    #[inline]
    fn key(&self, id: usize) -> &[u8] {
        let record = &self.records[id];
        if record[INLINE] != LONG {
            return record.get(..record[INLINE].into()).unwrap_or_default();
        }
        let start = u128::from_le_bytes(*record) as u64 as usize;
        self.long[start..]
            .split_first_chunk()
            .map_or(&[], |(length, rest)| &rest[..usize::from_le_bytes(*length)])
    }
}

impl<'k, K: Fn(usize) -> &'k [u8]> Keys for Stretch<'_, K> {
    fn count(&self) -> usize {
        self.known.records.len()
    }

    fn hash_of(&self, id: usize) -> Option<u32> {
        let record = self.known.records[id];
        (record != RESERVED).then(|| hash_of(u128::from_le_bytes(record), &self.known.hasher))
    }

    #[inline(always)]
    fn fetch(&self, id: usize) {
        prefetch(&self.known.records, id);
    }

    #[inline(always)]
    fn is(&self, place: usize, id: usize) -> bool {
        self.known.is(id, self.digests[place], || (self.key)(place))
    }

    fn add(&mut self, place: usize) {
        let (key, Known { records, long, .. }) = ((self.key)(place), &mut *self.known);
        let start = if key.len() > INLINE { long.len() } else { 0 };
        records.push((self.digests[place] | start as u128).to_le_bytes());
        if key.len() > INLINE {
            long.extend_from_slice(&key.len().to_le_bytes());
            long.extend_from_slice(key);
        }
    }
}

impl ByteCoder {
    pub(crate) fn new() -> Self {
        let known = Known { hasher: RandomState::new(), records: Vec::new(), long: Vec::new() };
        Self { table: IdTable::default(), known }
    }

    pub(crate) fn len(&self) -> usize {
        self.known.records.len()
    }

    pub(crate) fn bytes(&self) -> usize {
        self.table.bytes() + size_of::<Record>() * self.len() + self.known.long.len()
    }

    pub(super) fn key(&self, id: u32) -> &[u8] {
        self.known.key(id as usize)
    }

    /// Sets an id aside, for null.
    pub(super) fn reserve_id(&mut self) -> u32 {
        self.known.records.push(RESERVED);
        self.len() as u32 - 1
    }

    pub(crate) fn encode(&mut self, batch: &[&[u8]]) -> Vec<u32> {
        self.encode_by(batch.len(), |row| batch[row], |row, hasher| digest(batch[row], hasher))
    }

    /// The id of each key, or [`NO_ID`] where it has none.
    pub(crate) fn find(&self, batch: &[&[u8]]) -> Vec<u32> {
        let (mut ids, known) = (vec![NO_ID; batch.len()], &self.known);
        let (mut digests, mut hashes) = ([0; STRETCH], [0; STRETCH]);
        for (ids, keys) in ids.chunks_mut(STRETCH).zip(batch.chunks(STRETCH)) {
            for ((digested, hash), key) in digests.iter_mut().zip(&mut hashes).zip(keys) {
                *digested = digest(key, &known.hasher);
                *hash = hash_of(*digested, &known.hasher);
            }
            let is = |place: usize, id| known.is(id, digests[place], || keys[place]);
            self.table.look_up(&hashes, ids, |id| prefetch(&known.records, id), is);
        }
        ids
    }

    /// For views, which hold a short key themselves, padded as it is here.
    pub(super) fn encode_views(&mut self, texts: &StringViewArray) -> Vec<u32> {
        let (views, key) = (&texts.views()[..], |row: usize| texts.value(row).as_bytes());
        self.encode_by(
            views.len(),
            key,
            #[inline(always)]
            |row, hasher| match views[row] as u32 {
                length @ ..=MAX_INLINE_VIEW_LEN => {
                    views[row] >> 32 | u128::from(length) << (8 * INLINE)
                }
                _ => digest(key(row), hasher),
            },
        )
    }

    /// For keys that lie end to end, where a short one takes one load and no branch on its length.
    pub(super) fn encode_packed<O: OffsetSizeTrait>(
        &mut self,
        texts: &GenericStringArray<O>,
    ) -> Vec<u32> {
        let (offsets, bytes) = (texts.value_offsets(), texts.value_data());
        let key = |row: usize| &bytes[offsets[row].as_usize()..offsets[row + 1].as_usize()];
        self.encode_by(
            offsets.len() - 1,
            key,
            #[inline(always)]
            |row, hasher| {
                let (start, end) = (offsets[row].as_usize(), offsets[row + 1].as_usize());
                match (bytes.get(start..start + 16), SHORT_KEYS.get(end.wrapping_sub(start))) {
                    (Some(padded), Some([mask, length])) => {
                        u128::from_le_bytes(padded.try_into().unwrap_or_default()) & mask | length
                    }
                    _ => digest(key(row), hasher),
                }
            },
        )
    }

    #[inline(always)]
    fn encode_by<'k>(
        &mut self,
        rows: usize,
        key: impl Fn(usize) -> &'k [u8],
        digest: impl Fn(usize, &RandomState) -> u128,
    ) -> Vec<u32> {
        let (most, known) = (self.len() + rows, &mut self.known);
        make_room(&mut known.records, most);
        let (mut ids, hasher) = (vec![0; rows], known.hasher.clone());
        let (mut digests, mut hashes) = ([0; STRETCH], [0; STRETCH]);
        for (ids, first) in ids.chunks_mut(STRETCH).zip((0..).step_by(STRETCH)) {
            for ((digested, hash), row) in digests.iter_mut().zip(&mut hashes).zip(first..rows) {
                *digested = digest(row, &hasher);
                *hash = hash_of(*digested, &hasher);
            }
            let key = |place| key(first + place);
            self.table.encode(&hashes, ids, &mut Stretch { known, key, digests: &digests });
        }
        ids
    }
}

/// For each length of a short key, the bits of its [`Record`] that it fills, and those of that length.
static SHORT_KEYS: [[u128; 2]; INLINE + 1] = {
    let (mut keys, mut length) = ([[0; 2]; INLINE + 1], 0);
    while length <= INLINE {
        keys[length] = [(1 << (8 * length)) - 1, (length as u128) << (8 * INLINE)];
        length += 1;
    }
    keys
};

/// A key's [`Record`], less a long key's start. Overlapping loads stand in for a copy of variable length,
/// which is far slower.
#[inline(always)]
pub(super) fn digest(key: &[u8], hasher: &RandomState) -> u128 {
    let length = key.len();
    let (low, high) = if length > INLINE {
        (0, hasher.hash_one(key) | u64::from(LONG) << 56)
    } else if let (Some(head), Some(tail)) = (key.first_chunk(), key.last_chunk()) {
        (u64::from_le_bytes(*head), u64::from_le_bytes(*tail) >> 8 >> (8 * (INLINE - length)))
    } else if let (Some(head), Some(tail)) = (key.first_chunk(), key.last_chunk()) {
        let (head, tail) = (u32::from_le_bytes(*head), u32::from_le_bytes(*tail));
        (u64::from(head) | u64::from(tail) << (8 * (length - 4)), 0)
    } else if let [first, .., last] | [first @ last] = key {
        let placed = |byte: u8, place: usize| u64::from(byte) << (8 * place);
        (placed(*first, 0) | placed(key[length / 2], length / 2) | placed(*last, length - 1), 0)
    } else {
        (0, 0)
    };
    u128::from(high | (length as u64) << 56) << 64 | u128::from(low)
}

#[inline(always)]
fn hash_of(record: u128, hasher: &RandomState) -> u32 {
    match (record >> (8 * INLINE)) as u8 {
        LONG => (record >> 64) as u32,
        _ => hasher.hash_one(record) as u32,
    }
}
