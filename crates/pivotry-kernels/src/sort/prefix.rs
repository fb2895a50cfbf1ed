//! Packs a row's keys into one integer that orders as they do.
//!
//! Numbers take only the bits that their range needs, and coded text those of its rank. From the first
//! key that cannot be packed so, the keys form a *tail* of bytes: its start fills the rest of the prefix,
//! and all of it breaks ties.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BinaryArray, Int64Array, UInt32Array};
use arrow::buffer::{NullBuffer, ScalarBuffer};
use arrow::compute::take;
use arrow::datatypes::Schema;
use pivotry_base::Result;
use pivotry_base::coded::value_type;
use rayon::prelude::*;

use super::columns::Stored;
use crate::buckets::order_of;
use crate::shape::{OrderKeys, Purpose, Words};

/// The bits of a prefix. With one to spare, any shift by a key's bits is defined.
const PREFIX_BITS: u32 = u128::BITS - 1;

pub(super) struct Packing {
    packed: Vec<Packed>,
    tail: Option<Tail>,
}

struct Packed {
    source: Source,
    least: i64,
    /// The greatest word less the least. Null is one more than this.
    span: u64,
    descending: bool,
}

/// Where a key's words come from.
struct Source {
    column: usize,
    shape: Words,
    /// For a column of codes, the rank of each entry.
    ranks: Option<Int64Array>,
}

/// The tails are each batch's last column.
struct Tail {
    /// The bytes that they all start with.
    shared: usize,
    bits: u32,
}

/// The keys of some rows.
pub(super) struct Prefixed {
    pub(super) prefixes: Vec<u128>,
    tails: Option<BinaryArray>,
}

impl Source {
    fn new(column: usize, schema: &Schema, stored: &Stored) -> Result<Option<Self>> {
        let data_type = value_type(schema.field(column).data_type());
        let Some(entries) = &stored.entries else {
            return Ok(Words::of(data_type, Purpose::Key).map(|shape| Self {
                column,
                shape,
                ranks: None,
            }));
        };
        let keys = OrderKeys::new([(data_type.clone(), false)], Purpose::Key)?
            .encode(std::slice::from_ref(entries))?;
        let mut order: Vec<usize> = (0..entries.len()).collect();
        order.par_sort_unstable_by_key(|&entry| keys.row(entry));
        let mut ranks = vec![0; order.len()];
        order.into_iter().zip(0..).for_each(|(entry, rank)| ranks[entry] = rank);
        Ok(Some(Self { column, shape: Words::INTEGER, ranks: Some(ranks.into()) }))
    }

    fn words(&self, column: &ArrayRef) -> Result<(ScalarBuffer<i64>, Option<NullBuffer>)> {
        match &self.ranks {
            Some(ranks) => self.shape.words(&take(ranks, column, None)?),
            None => self.shape.words(column),
        }
    }

    /// The least and the greatest word. Whatever stands under a null can only widen them.
    fn bounds(&self, batches: &[Vec<ArrayRef>]) -> Result<(i64, i64)> {
        let none = (i64::MAX, i64::MIN);
        let widen = |(least, most): (i64, i64), (a, b): (i64, i64)| (least.min(a), most.max(b));
        let each = batches.par_iter().map(|columns| {
            Ok(self
                .words(&columns[self.column])?
                .0
                .iter()
                .map(|&word| (word, word))
                .fold(none, widen))
        });
        each.try_reduce(|| none, |a, b| Ok(widen(a, b)))
    }
}

impl Packed {
    fn bits(&self) -> u32 {
        (u128::from(self.span) + 1).ilog2() + 1
    }
}

impl Packing {
    /// Adds the tails to the batches, if there are any.
    pub(super) fn new(
        keys: &[(usize, bool)],
        schema: &Schema,
        stored: &[Stored],
        batches: &mut [Vec<ArrayRef>],
    ) -> Result<Self> {
        let (mut packed, mut bits) = (Vec::new(), PREFIX_BITS);
        for &(column, descending) in keys {
            let Some(source) = Source::new(column, schema, &stored[column])? else { break };
            let (least, most) = source.bounds(batches)?;
            let key = Packed { source, least, span: most.abs_diff(least), descending };
            let Some(left) = bits.checked_sub(key.bits()) else { break };
            bits = left;
            packed.push(key);
        }
        let rest = &keys[packed.len()..];
        if rest.is_empty() || batches.is_empty() {
            return Ok(Self { packed, tail: None });
        }
        let types = rest
            .iter()
            .map(|&(column, descending)| (schema.field(column).data_type().clone(), descending));
        let encoder = OrderKeys::new(types, Purpose::Key)?;
        batches.par_iter_mut().try_for_each(|columns| {
            let keys = rest.iter().map(|&(column, _)| stored[column].restore(&columns[column]));
            let tails = encoder.encode(&keys.collect::<Result<Vec<_>>>()?)?.try_into_binary()?;
            columns.push(Arc::new(tails));
            Ok::<_, pivotry_base::Error>(())
        })?;
        let first = tails_of(&batches[0]).value(0);
        let shared = batches.par_iter().map(|columns| {
            tails_of(columns).iter().flatten().fold(first.len(), |shared, tail| {
                match tail.starts_with(&first[..shared]) {
                    true => shared,
                    false => first.iter().zip(tail).take_while(|(a, b)| a == b).count(),
                }
            })
        });
        Ok(Self { packed, tail: Some(Tail { shared: shared.min().unwrap_or(0), bits }) })
    }

    /// The keys of a batch, or of a part.
    pub(super) fn prefixes(&self, columns: &[ArrayRef]) -> Result<Prefixed> {
        self.prefixes_by(columns, |column| Ok(Arc::clone(column)))
    }

    pub(super) fn prefixes_of_rows(
        &self,
        columns: &[ArrayRef],
        rows: &UInt32Array,
    ) -> Result<Prefixed> {
        self.prefixes_by(columns, |column| Ok(take(column, rows, None)?))
    }

    fn prefixes_by(
        &self,
        columns: &[ArrayRef],
        pick: impl Fn(&ArrayRef) -> Result<ArrayRef>,
    ) -> Result<Prefixed> {
        let mut prefixes = vec![0u128; pick(&columns[columns.len() - 1])?.len()];
        for key @ Packed { source, least, span, descending } in &self.packed {
            let ((words, nulls), bits) =
                (source.words(&pick(&columns[source.column])?)?, key.bits());
            let null_rows = nulls.map(|nulls| !nulls.inner());
            for (prefix, word) in prefixes.iter_mut().zip(&words) {
                // Under a null there may be anything, which must not spill into the keys before it.
                let above = (word.wrapping_sub(*least) as u64).min(*span);
                *prefix =
                    *prefix << bits | u128::from(if *descending { span - above } else { above });
            }
            for row in null_rows.iter().flat_map(|rows| rows.set_indices()) {
                prefixes[row] = prefixes[row] >> bits << bits | (u128::from(*span) + 1);
            }
        }
        let Some(Tail { shared, bits }) = self.tail else {
            return Ok(Prefixed { prefixes, tails: None });
        };
        let tails = pick(&columns[columns.len() - 1])?.as_binary::<i32>().clone();
        for (prefix, tail) in prefixes.iter_mut().zip(tails.iter().flatten()) {
            let start = tail[shared..].first_chunk().copied().unwrap_or_else(|| {
                std::array::from_fn(|at| tail.get(shared + at).copied().unwrap_or(0))
            });
            *prefix = *prefix << bits | u128::from_be_bytes(start).unbounded_shr(u128::BITS - bits);
        }
        Ok(Prefixed { prefixes, tails: Some(tails) })
    }
}

fn tails_of(columns: &[ArrayRef]) -> &BinaryArray {
    columns[columns.len() - 1].as_binary()
}

impl Prefixed {
    pub(super) fn tail(&self, row: usize) -> &[u8] {
        self.tails.as_ref().map_or(&[], |tails| tails.value(row))
    }

    /// The rows' numbers in the order of their keys, and among equal keys in their own.
    pub(super) fn order(&self) -> UInt32Array {
        let prefixes = &self.prefixes;
        let varying = prefixes.iter().fold(0, |varying, prefix| varying | prefix ^ prefixes[0]);
        let shift = u64::BITS.saturating_sub(varying.leading_zeros());
        let leading: Vec<u64> = prefixes.iter().map(|prefix| (prefix >> shift) as u64).collect();
        let mut order = order_of(&leading);
        if shift > 0 || self.tails.is_some() {
            for tied in order.chunk_by_mut(|&a, &b| leading[a as usize] == leading[b as usize]) {
                tied.sort_by_key(|&row| (prefixes[row as usize], self.tail(row as usize)));
            }
        }
        order.into()
    }
}
