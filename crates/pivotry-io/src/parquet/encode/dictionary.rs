//! A chunk's dictionary. Plain values are looked up one by one, but coded ones only once for each entry.

use arrow::buffer::ScalarBuffer;

use super::table::Table;
use super::values::{Segment, Stored, append_picked};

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
    pub(super) fn of(
        segments: &'a [Segment<S>],
        expected_entries: usize,
        keeps_entries: bool,
    ) -> Option<Self> {
        let (mut table, mut codes, mut has_unused_entries) =
            (Table::<S>::new(expected_entries), Vec::new(), false);
        for sharing in segments.chunk_by(|_, next| next.shares_entries) {
            let Segment { entries, keys, has_null_entries, .. } = &sharing[0];
            let count: usize = sharing.iter().map(Segment::len).sum();
            let keeps_entries = keeps_entries && !has_null_entries;
            if keys.is_none() || entries.count() > 4 * count && !keeps_entries {
                codes.extend(sharing.iter().map(|segment| table.codes_of_segment(segment).into()));
            } else {
                let all_keys = || sharing.iter().filter_map(|segment| segment.keys.as_ref());
                let used = used_entries(entries.count(), all_keys());
                has_unused_entries |= keeps_entries && used.contains(&false);
                let mut recoded: Vec<_> = (0..entries.count() as u32).collect();
                let mut needed = recoded.clone();
                needed.retain(|&key| keeps_entries || used[key as usize]);
                let codes_needed =
                    table.codes_of(needed.len(), |place| entries.at(needed[place] as usize));
                needed
                    .iter()
                    .zip(codes_needed)
                    .for_each(|(&key, code)| recoded[key as usize] = code);
                let is_unchanged = recoded.iter().copied().eq(0..recoded.len() as u32);
                codes.extend(all_keys().map(|keys| match is_unchanged {
                    true => keys.clone(),
                    false => {
                        let mut codes = Vec::new();
                        append_picked(&recoded, keys, &mut codes);
                        codes.into()
                    }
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
    for keys in all_keys.flat_map(|keys| keys.chunks(4096)) {
        keys.iter().for_each(|&key| used[key as usize] = true);
        known += used[known..].iter().take_while(|&&is_used| is_used).count();
        if known == count {
            break;
        }
    }
    used
}
