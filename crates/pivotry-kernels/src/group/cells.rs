//! Gives each pair of a row and a column its cell: its place in the accumulators.

use std::sync::OnceLock;

use crate::Thresholds;
use crate::buckets::sort_by_bucket;
use crate::coder::{MAX_IDS, NO_ID, TupleCoder};

/// The numbers of rows and columns of a table.
#[derive(Clone, Copy)]
pub(super) struct Extent {
    pub(super) rows: usize,
    pub(super) columns: usize,
}

pub(super) enum Cells {
    /// With no columns to tell apart, a row is its own cell.
    Rows(usize),
    Dense(Dense),
    Sparse(Sparse),
}

/// `row * stride + column`: nothing to look up, but room for every pair.
pub(super) struct Dense {
    stride: usize,
    len: usize,
    /// A bit for each cell that a row has reached.
    reached: Vec<u64>,
    /// Counting those bits takes a pass, so it waits until the grid is this large.
    review_at: usize,
}

/// A cell only for each pair that occurs.
pub(super) struct Sparse {
    pairs: TupleCoder,
    rows: usize,
    /// Where each row's cells start, and the cells in the order of their rows.
    by_row: OnceLock<(Vec<u32>, Vec<u32>)>,
}

/// The cells of some rows that were reached, as parallel lists.
#[derive(Default)]
pub(super) struct Occupied {
    /// Indices into the list of rows that was asked for.
    pub(super) rows: Vec<u32>,
    pub(super) columns: Vec<u32>,
    pub(super) cells: Vec<u32>,
}

impl Occupied {
    /// Those whose column is among the first so many.
    pub(super) fn below(mut self, columns: usize) -> Self {
        let is_kept: Vec<bool> = self.columns.iter().map(|&id| (id as usize) < columns).collect();
        if is_kept.contains(&false) {
            for list in [&mut self.rows, &mut self.columns, &mut self.cells] {
                let mut is_kept = is_kept.iter();
                list.retain(|_| is_kept.next() == Some(&true));
            }
        }
        self
    }
}

impl Cells {
    pub(super) fn dense(stride: usize) -> Self {
        Self::Dense(Dense { stride, len: 0, reached: Vec::new(), review_at: 0 })
    }

    pub(super) fn sparse(thresholds: &Thresholds) -> Self {
        Self::Sparse(Sparse {
            pairs: TupleCoder::new(2, thresholds),
            rows: 0,
            by_row: OnceLock::new(),
        })
    }

    /// The number of cells. Accumulators keep one more, with this id, that stays empty.
    pub(super) fn len(&self) -> usize {
        match self {
            Self::Rows(len) | Self::Dense(Dense { len, .. }) => *len,
            Self::Sparse(sparse) => sparse.pairs.len(),
        }
    }

    /// The memory that it holds, or will once its rows are read.
    pub(super) fn bytes(&self) -> usize {
        match self {
            Self::Rows(_) => 0,
            Self::Dense(dense) => dense.len / 8,
            Self::Sparse(sparse) => sparse.pairs.bytes() + 4 * (sparse.pairs.len() + sparse.rows),
        }
    }

    /// The rows that have been given cells.
    pub(super) fn rows(&self) -> usize {
        match self {
            Self::Rows(rows) | Self::Sparse(Sparse { rows, .. }) => *rows,
            Self::Dense(dense) => dense.len / dense.stride.max(1),
        }
    }

    /// A layout to change to before `incoming` more rows arrive, if this one will not do.
    pub(super) fn replacement(
        &mut self,
        extent: Extent,
        incoming: usize,
        thresholds: &Thresholds,
    ) -> Option<Self> {
        match self {
            Self::Rows(_) => None,
            Self::Dense(dense) => {
                let fits = extent.columns <= dense.stride;
                let stride =
                    if fits { dense.stride } else { extent.columns.max(dense.stride * 3 / 2) };
                let len = extent.rows * stride;
                if fits && len <= dense.review_at {
                    return None;
                }
                let allowed = MAX_IDS.min(thresholds.dense_slack * (dense.occupied() + incoming));
                if len > allowed {
                    return Some(Self::sparse(thresholds));
                }
                dense.review_at = allowed.max(len + len / 4).min(MAX_IDS);
                (!fits).then(|| Self::dense(stride))
            }
            // The way back has a stricter bound, so that a table does not change to and fro.
            Self::Sparse(sparse) => {
                let allowed = MAX_IDS.min(thresholds.dense_slack * sparse.pairs.len() / 2);
                (extent.rows * extent.columns <= allowed).then(|| Self::dense(extent.columns))
            }
        }
    }

    /// The cell of each pair, which counts as reached from now on.
    pub(super) fn locate(
        &mut self,
        mut rows: Vec<u32>,
        columns: &[u32],
        extent: Extent,
    ) -> Vec<u32> {
        match self {
            Self::Rows(len) => *len = extent.rows,
            Self::Dense(dense) => {
                let stride = dense.stride as u32;
                rows.iter_mut()
                    .zip(columns)
                    .for_each(|(row, column)| *row = *row * stride + column);
                dense.mark(&rows, extent);
            }
            Self::Sparse(sparse) => {
                sparse.rows = extent.rows;
                sparse.by_row.take();
                return sparse.pairs.encode(&[(&rows, extent.rows), (columns, extent.columns)]);
            }
        }
        rows
    }

    pub(super) fn is_reached(&self, cell: u32) -> bool {
        match self {
            Self::Dense(dense) => dense.is_reached(cell),
            _ => (cell as usize) < self.len(),
        }
    }

    pub(super) fn occupied(&self, rows: &[u32]) -> Occupied {
        let mut occupied = Occupied::default();
        for (&row, index) in rows.iter().zip(0..) {
            self.visit_row(row, |column, cell| {
                occupied.rows.push(index);
                occupied.columns.push(column);
                occupied.cells.push(cell);
            });
        }
        occupied
    }

    /// The cells of these rows for one column after the other. A column may be [`NO_ID`]; where there
    /// is no cell, the empty one stands in.
    pub(super) fn grid(&self, rows: &[u32], columns: &[u32]) -> Vec<u32> {
        let mut grid = vec![self.len() as u32; rows.len() * columns.len()];
        let present = columns.iter().copied().enumerate().filter(|&(_, column)| column != NO_ID);
        if let Self::Dense(Dense { stride, .. }) = *self {
            for (place, column) in present.filter(|&(_, column)| (column as usize) < stride) {
                let cells = grid[place * rows.len()..].iter_mut();
                cells.zip(rows).for_each(|(cell, row)| *cell = row * stride as u32 + column);
            }
            return grid;
        }
        let mut places =
            vec![None; present.clone().map(|(_, column)| column as usize + 1).max().unwrap_or(0)];
        present.for_each(|(place, column)| places[column as usize] = Some(place));
        for (index, &row) in rows.iter().enumerate() {
            self.visit_row(row, |column, cell| {
                if let Some(Some(place)) = places.get(column as usize) {
                    grid[place * rows.len() + index] = cell;
                }
            });
        }
        grid
    }

    /// Visits the column and cell of each reached cell of a row.
    #[inline]
    fn visit_row(&self, row: u32, mut visit: impl FnMut(u32, u32)) {
        match self {
            Self::Rows(_) => visit(0, row),
            Self::Dense(dense) => {
                let (first, end) = (row as usize * dense.stride, (row as usize + 1) * dense.stride);
                for word in first / 64..end.div_ceil(64).min(dense.reached.len()) {
                    let (skipped, left) = (first.saturating_sub(64 * word), end - 64 * word);
                    let within = u64::MAX << skipped & u64::MAX >> (64 - left.min(64));
                    let mut bits = dense.reached[word] & within;
                    while bits != 0 {
                        let cell = 64 * word + bits.trailing_zeros() as usize;
                        visit((cell - first) as u32, cell as u32);
                        bits &= bits - 1;
                    }
                }
            }
            Self::Sparse(sparse) => {
                let (starts, cells) = sparse.by_row.get_or_init(|| sparse.sort_by_row());
                let cells =
                    &cells[starts[row as usize] as usize..starts[row as usize + 1] as usize];
                cells.iter().for_each(|&cell| visit(sparse.pairs.pair(cell).1, cell));
            }
        }
    }
}

impl Dense {
    fn occupied(&self) -> usize {
        self.reached.iter().map(|bits| bits.count_ones() as usize).sum()
    }

    fn is_reached(&self, cell: u32) -> bool {
        self.reached.get(cell as usize / 64).is_some_and(|bits| bits >> (cell % 64) & 1 == 1)
    }

    fn mark(&mut self, cells: &[u32], extent: Extent) {
        self.len = extent.rows * self.stride;
        self.reached.resize(self.len.div_ceil(64), 0);
        // A small grid is soon full, and then counting its bits is cheaper than setting them again.
        if self.len > 8 * cells.len() || self.occupied() < extent.rows * extent.columns {
            let reached = self.reached.as_mut_slice();
            cells.iter().for_each(|&cell| reached[cell as usize / 64] |= 1 << (cell % 64));
        }
    }
}

impl Sparse {
    fn sort_by_row(&self) -> (Vec<u32>, Vec<u32>) {
        let rows: Vec<u32> =
            (0..self.pairs.len() as u32).map(|cell| self.pairs.pair(cell).0).collect();
        sort_by_bucket(&rows, self.rows)
    }
}
