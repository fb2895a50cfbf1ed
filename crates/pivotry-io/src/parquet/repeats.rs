//! Chunks that are copied again and again, such as the kept columns of an unpivot by columns.
//!
//! Copying a chunk once is cheaper than encoding it. When it comes back, it is encoded once after all,
//! since an id column often shrinks to a hundredth, and the smaller form serves from then on.

use std::collections::HashMap;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock};

use pivotry_base::{Result, lock};

use super::chunk::Chunk;
use super::file::ParquetFile;
use super::pages::RowGroup;

/// The most that is kept. Past it, chunks are copied each time.
const MOST_BYTES: usize = 32 << 20;

#[derive(Default)]
pub(super) struct Repeats {
    /// By the address of the file, the row group, and the stored and the output column.
    seen: Mutex<HashMap<[usize; 4], Arc<Seen>, ahash::RandomState>>,
    bytes: AtomicUsize,
}

struct Seen {
    /// Keeps the address from being used again.
    _file: Arc<ParquetFile>,
    kept: OnceLock<Result<Vec<Chunk>>>,
}

impl Repeats {
    /// The chunks of a stored column for an output column, given the two ways of making them.
    pub(super) fn chunks(
        &self,
        group: &RowGroup,
        [stored, output]: [usize; 2],
        copy: impl Fn() -> Result<Vec<Chunk>>,
        encode: impl FnOnce() -> Result<Vec<Chunk>>,
    ) -> Result<Vec<Chunk>> {
        let key = [Arc::as_ptr(&group.file).addr(), group.index, stored, output];
        let mut is_first = false;
        let seen = Arc::clone(lock(&self.seen).entry(key).or_insert_with(|| {
            is_first = true;
            Arc::new(Seen { _file: Arc::clone(&group.file), kept: OnceLock::new() })
        }));
        if is_first || seen.kept.get().is_none() && self.bytes.load(Relaxed) > MOST_BYTES {
            return copy();
        }
        let smaller = || {
            let size =
                |chunks: &Vec<Chunk>| chunks.iter().map(|chunk| chunk.bytes.len()).sum::<usize>();
            let smaller = std::cmp::min_by_key(copy()?, encode()?, size);
            self.bytes.fetch_add(size(&smaller), Relaxed);
            Ok(smaller)
        };
        seen.kept.get_or_init(smaller).clone()
    }
}
