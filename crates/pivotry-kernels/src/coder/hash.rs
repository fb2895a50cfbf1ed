//! Hashes of whole keys, by which groups are dealt to partitions.

use ahash::RandomState;
use arrow::array::{Array, ArrayRef};
use arrow::buffer::NullBuffer;
use arrow::datatypes::DataType;
use pivotry_base::Result;

use super::bytes::digest;
use crate::shape::{AnyShape, Purpose, Shape, codes_of};

const NULL_HASH: u64 = 0;

/// Words that differ only in so many low bits go to one partition, as their ids share a cache line there.
const NEIGHBOUR_BITS: u32 = 4;

/// Gives equal keys equal hashes, however their columns are coded. Hashes differ from run to run, so
/// they must never be stored or decide an order.
pub(crate) struct KeyHasher {
    shapes: Vec<AnyShape>,
    hasher: RandomState,
    neighbour_bits: u32,
}

impl KeyHasher {
    pub(crate) fn new<'a>(types: impl IntoIterator<Item = &'a DataType>) -> Result<Self> {
        let shapes = types.into_iter().map(|data_type| AnyShape::of(data_type, Purpose::Key));
        Ok(Self {
            shapes: shapes.collect::<Result<_>>()?,
            hasher: RandomState::new(),
            neighbour_bits: NEIGHBOUR_BITS,
        })
    }

    /// The same, but any two keys may go to different partitions.
    pub(crate) fn parting_neighbours(self) -> Self {
        Self { neighbour_bits: 0, ..self }
    }

    pub(crate) fn hash(&self, columns: &[ArrayRef], rows: usize) -> Result<Vec<u64>> {
        let mut each =
            self.shapes.iter().zip(columns).map(|(shape, column)| self.column(shape, column));
        let mut hashes = each.next().unwrap_or_else(|| Ok(vec![NULL_HASH; rows]))?;
        for next in each {
            for (hash, next) in hashes.iter_mut().zip(next?) {
                *hash = self.hasher.hash_one((*hash, next));
            }
        }
        Ok(hashes)
    }

    fn column(&self, shape: &AnyShape, column: &ArrayRef) -> Result<Vec<u64>> {
        if let Some((codes, entries)) = codes_of(column)?
            && entries.len() < codes.len()
        {
            let entries = self.column(shape, entries)?;
            let hash = |&code: &i32| entries.get(code as usize).copied().unwrap_or(NULL_HASH);
            return Ok(hash_all(codes.values(), codes.nulls(), hash));
        }
        let (hasher, bits) = (&self.hasher, self.neighbour_bits);
        match shape {
            AnyShape::Words(shape) => shape.read(column, |words, nulls| {
                hash_all(words, nulls, |word| {
                    hasher.hash_one(word >> bits) ^ (word & ((1 << bits) - 1)) as u64
                })
            }),
            AnyShape::Bytes(shape) => shape.read(column, |keys, nulls| {
                hash_all(keys, nulls, |key| hasher.hash_one(digest(key, hasher)))
            }),
        }
    }
}

fn hash_all<T>(values: &[T], nulls: Option<&NullBuffer>, hash: impl Fn(&T) -> u64) -> Vec<u64> {
    let mut hashes: Vec<u64> = values.iter().map(hash).collect();
    if let Some(nulls) = nulls {
        (!nulls.inner()).set_indices().for_each(|row| hashes[row] = NULL_HASH);
    }
    hashes
}
