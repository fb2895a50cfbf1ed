//! Turns the threads' tables and the partitions into tables with no group in common.
//!
//! A group moves to the partition of its hash only if another table may hold it too. With sorted or
//! unique keys few do, and nearly all states stay where they are.

use std::sync::{Mutex, PoisonError};

use pivotry_base::{Result, lock};
use rayon::prelude::*;

use super::route::partition_of;
use super::table::Table;
use crate::buckets::sort_by_bucket;
use crate::coder::KeyHasher;

/// The size of the sieve that finds the rows which several tables may hold.
const BITS_PER_ROW: usize = 32;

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

/// Tables with no group in common.
pub(super) fn separate(
    mut locals: Vec<Table>,
    partitions: Vec<Mutex<Table>>,
    hasher: &KeyHasher,
) -> Result<Vec<Share>> {
    locals.retain(|table| !table.first.is_empty());
    let were_routed = partitions.iter().any(|table| !lock(table).first.is_empty());
    let mut shares = match locals.len() {
        1 if !were_routed => locals.into_iter().map(|table| Share::new(table, [])).collect(),
        _ => move_groups(locals, &partitions, hasher, were_routed)?,
    };
    let partitions = partitions
        .into_par_iter()
        .map(|table| table.into_inner().unwrap_or_else(PoisonError::into_inner));
    shares.par_extend(partitions.map(|table| Share::new(table, [])));
    shares.retain(|share| !share.rows.is_empty());
    Ok(shares)
}

/// Moves all groups to their partitions, or those that several tables may hold. Returns what is left.
pub(super) fn move_groups(
    locals: Vec<Table>,
    partitions: &[Mutex<Table>],
    hasher: &KeyHasher,
    all: bool,
) -> Result<Vec<Share>> {
    let locals = locals.into_par_iter().map(|table| Dealt::new(table, partitions.len(), hasher));
    let locals = locals.collect::<Result<Vec<_>>>()?;
    let moved = partitions.par_iter().enumerate().map(|(partition, table)| {
        let (moving, mut table) = (moving_rows(&locals, partition, all), lock(table));
        // Each partition starts at another table, so that they do not all wait for one to be indexed.
        let mut moves = locals.iter().zip(&moving).cycle().skip(partition).take(locals.len());
        moves.try_for_each(|(local, rows)| table.merge(&local.table, rows))?;
        Ok(moving)
    });
    let moved = moved.collect::<Result<Vec<_>>>()?;
    let left = locals.into_par_iter().enumerate().filter(|_| !all).map(|(index, local)| {
        Share::new(local.table, moved.iter().flat_map(|moving| &moving[index]).copied())
    });
    Ok(left.collect())
}

/// For each thread's table, the rows that must move to this partition.
fn moving_rows(locals: &[Dealt], partition: usize, all: bool) -> Vec<Vec<u32>> {
    let mut moving: Vec<Vec<u32>> =
        locals.iter().map(|local| local.rows_of(partition).to_vec()).collect();
    let count: usize = moving.iter().map(Vec::len).sum();
    if all {
        return moving;
    }
    // A row whose hash has a bit to itself is in no other table. That clears most unshared rows at
    // once, and a second sieve with other bits clears nearly all the rest.
    for shift in [0, 24] {
        let bits =
            (BITS_PER_ROW * moving.iter().map(Vec::len).sum::<usize>()).next_power_of_two().max(64);
        let place =
            |local: &Dealt, row: u32| (local.hashes[row as usize] >> shift) as usize & (bits - 1);
        let mut seen = vec![[0u64; 2]; bits / 64];
        for (local, rows) in locals.iter().zip(&moving) {
            for place in rows.iter().map(|&row| place(local, row)) {
                let [once, twice] = &mut seen[place / 64];
                *twice |= *once & 1 << (place % 64);
                *once |= 1 << (place % 64);
            }
        }
        for (local, rows) in locals.iter().zip(&mut moving) {
            rows.retain(|&row| {
                seen[place(local, row) / 64][1] >> (place(local, row) % 64) & 1 == 1
            });
        }
        if 2 * moving.iter().map(Vec::len).sum::<usize>() > count {
            break;
        }
    }
    moving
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
        let mut rows: Vec<u32> =
            (0..stays.len() as u32).filter(|&row| stays[row as usize]).collect();
        if !rows.is_empty() && !table.first.is_sorted() {
            // Rows were numbered nearly in order, and this sort merges runs.
            let mut firsts: Vec<_> =
                rows.iter().map(|&row| (table.first[row as usize], row)).collect();
            firsts.sort_by_key(|&(first, _)| first);
            rows.iter_mut().zip(firsts).for_each(|(row, (_, sorted))| *row = sorted);
        }
        Self { table, rows }
    }

    /// The rows whose first positions lie in a range.
    pub(super) fn between(&self, positions: std::ops::Range<i64>) -> &[u32] {
        let at = |bound| self.rows.partition_point(|&row| self.table.first[row as usize] < bound);
        &self.rows[at(positions.start)..at(positions.end)]
    }
}
