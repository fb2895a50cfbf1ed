//! The sizes at which the kernels change strategy.

use pivotry_base::BATCH_ROWS;

/// The sizes at which the kernels change strategy. They never change a result.
///
/// The defaults were measured on the benchmarks. Tests shrink them, so that a hundred rows reach the
/// paths that are meant for millions.
#[derive(Clone, Copy, Debug)]
pub struct Thresholds {
    /// Integer keys index a table directly while their range is at most this many times their number.
    /// An entry has 4 bytes and a hashed key about 48, so this costs little more memory than hashing.
    pub range_slack: usize,
    /// A pivot's cells form a dense grid while it has at most this many cells for each occupied one.
    pub dense_slack: usize,
    /// Threads keep tables of their own unless, between them, their batches will be scattered over more
    /// cells than this. Past it, those copies cost more than routing the rows.
    pub local_cells: usize,
    /// Routed rows that gather for each thread before the partitions take them.
    pub round_rows: usize,
    /// Cells in one batch of a grouping's result, so that it is built within a core's cache.
    pub result_cells: usize,
    /// The most rows in a batch that a kernel makes.
    pub batch_rows: usize,
    /// Values that a median or a distinct count gathers for a cell before it sets them aside in a block.
    pub block_values: usize,
    /// However low the memory limit, a grouping or a sort may hold so many bytes before it spills.
    pub least_bytes: usize,
    /// The size of a chunk of sorted rows on disk. Merging holds one of each run.
    pub chunk_bytes: usize,
}

impl Default for Thresholds {
    fn default() -> Self {
        Self {
            range_slack: 16,
            dense_slack: 24,
            local_cells: 1 << 21,
            round_rows: 256 * 1024,
            result_cells: 64 * 1024,
            batch_rows: BATCH_ROWS,
            block_values: 128,
            least_bytes: 4 << 20,
            chunk_bytes: 128 << 10,
        }
    }
}

impl Thresholds {
    /// Thresholds that a handful of rows cross.
    pub const TINY: Self = Self {
        range_slack: 2,
        dense_slack: 2,
        local_cells: 24,
        round_rows: 4,
        result_cells: 8,
        batch_rows: 3,
        block_values: 2,
        least_bytes: 600,
        chunk_bytes: 40,
    };
}
