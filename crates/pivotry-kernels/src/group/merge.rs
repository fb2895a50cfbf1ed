//! Turns the threads' tables and the partitions into tables with no group in common.
//!
//! A group moves to the partition of its hash only if another table may hold it too. With sorted or
//! unique keys few do, and nearly all states stay where they are.

use hashbrown::HashMap;
use pivotry_base::Result;
use rayon::prelude::*;

use super::route::partition_of;
use super::table::Table;
use crate::buckets::sort_by_bucket;
use crate::coder::KeyHasher;

/// A table, and those of its rows that belong to the result, in order of first appearance.
pub(super) struct Share {
    pub(super) table: Table,
    pub(super) rows: Vec<u32>,
}

/// A thread's table with its rows sorted by partition.
struct Dealt {
    table: Table,
    hashes: Vec<u64>,
    starts: Vec<u32>,
    rows: Vec<u32>,
}

pub(super) fn separate(
    mut locals: Vec<Table>,
    mut partitions: Vec<Table>,
    hasher: &KeyHasher,
) -> Result<Vec<Share>> {
    locals.retain(|table| !table.first.is_empty());
    let were_routed = partitions.iter().any(|table| !table.first.is_empty());
    if locals.len() == 1 && !were_routed {
        return Ok(locals.into_iter().map(|table| Share::new(table, [])).collect());
    }
    let locals = locals.into_par_iter().map(|table| Dealt::new(table, partitions.len(), hasher));
    let locals = locals.collect::<Result<Vec<_>>>()?;
    let moved = partitions.par_iter_mut().enumerate().map(|(partition, table)| {
        let moving = moving_rows(&locals, partition, were_routed);
        locals.iter().zip(&moving).try_for_each(|(local, rows)| table.merge(&local.table, rows))?;
        Ok(moving)
    });
    let moved = moved.collect::<Result<Vec<_>>>()?;
    let locals = locals.into_par_iter().enumerate().map(|(index, local)| {
        Share::new(local.table, moved.iter().flat_map(|moving| &moving[index]).copied())
    });
    let partitions = partitions.into_par_iter().map(|table| Share::new(table, []));
    Ok(locals.chain(partitions).filter(|share| !share.rows.is_empty()).collect())
}

/// For each thread's table, the rows that must move to this partition.
fn moving_rows(locals: &[Dealt], partition: usize, all: bool) -> Vec<Vec<u32>> {
    let mut holders: HashMap<u64, bool, ahash::RandomState> = HashMap::default();
    if !all {
        holders
            .reserve(locals.iter().map(|local| local.rows_of(partition).len()).max().unwrap_or(0));
        for local in locals {
            for &row in local.rows_of(partition) {
                holders
                    .entry(local.hashes[row as usize])
                    .and_modify(|several| *several = true)
                    .or_insert(false);
            }
        }
    }
    let moving = locals.iter().map(|local| {
        let rows = local.rows_of(partition).iter().copied();
        rows.filter(|&row| all || holders[&local.hashes[row as usize]]).collect()
    });
    moving.collect()
}

impl Dealt {
    fn new(table: Table, partitions: usize, hasher: &KeyHasher) -> Result<Self> {
        let all: Vec<u32> = (0..table.first.len() as u32).collect();
        let hashes = all.par_chunks(table.setup.thresholds.batch_rows);
        let hashes = hashes.map(|rows| hasher.hash(&table.row_keys(rows)?, rows.len()));
        let hashes = hashes.collect::<Result<Vec<_>>>()?.concat();
        let targets: Vec<u32> = hashes.iter().map(|&hash| partition_of(hash, partitions)).collect();
        let (starts, rows) = sort_by_bucket(&targets, partitions);
        Ok(Self { table, hashes, starts, rows })
    }

    fn rows_of(&self, partition: usize) -> &[u32] {
        &self.rows[self.starts[partition] as usize..self.starts[partition + 1] as usize]
    }
}

impl Share {
    fn new(table: Table, moved: impl IntoIterator<Item = u32>) -> Self {
        let mut stays = vec![true; table.first.len()];
        moved.into_iter().for_each(|row| stays[row as usize] = false);
        let rows = table.first.iter().copied().zip(0..).filter(|&(_, row)| stays[row as usize]);
        let mut rows: Vec<(i64, u32)> = rows.collect();
        // Rows were numbered nearly in order, and this sort merges runs.
        rows.sort_by_key(|&(first, _)| first);
        Self { table, rows: rows.into_iter().map(|(_, row)| row).collect() }
    }

    /// The rows whose first positions lie in a range.
    pub(super) fn between(&self, positions: std::ops::Range<i64>) -> &[u32] {
        let at = |bound| self.rows.partition_point(|&row| self.table.first[row as usize] < bound);
        &self.rows[at(positions.start)..at(positions.end)]
    }
}
