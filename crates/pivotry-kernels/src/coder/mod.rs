//! Coders turn key columns into dense ids: equal keys get one id, and `n` distinct keys get the ids
//! `0..n`, in no promised order.
//!
//! They hash as little as they can. A dictionary's entries are coded once and its rows looked up
//! ([`column`]); integers of a narrow range index a table ([`words`]); several keys combine by
//! arithmetic into one such integer ([`pairs`]).

mod bytes;
mod column;
mod hash;
mod pairs;
mod slots;
mod words;

use arrow::array::ArrayRef;
use arrow::datatypes::DataType;
use pivotry_base::{Error, Result};

use crate::Thresholds;
pub(crate) use column::ColumnCoder;
pub(crate) use hash::KeyHasher;
pub(crate) use pairs::PairCoder;

/// Stands where a table has no id yet.
pub(crate) const NO_ID: u32 = u32::MAX;

/// The most ids of one coder. They also serve as Arrow's signed dictionary keys.
pub(crate) const MAX_IDS: usize = i32::MAX as usize;

/// Codes the combinations of any number of columns. With none, every row has the id 0.
pub(crate) struct KeyCoder {
    columns: Vec<ColumnCoder>,
    /// `pairs[i]` joins the combination of `columns[..=i]` with `columns[i + 1]`.
    pairs: Vec<PairCoder>,
    len: usize,
}

impl KeyCoder {
    pub(crate) fn new<'a>(
        types: impl IntoIterator<Item = &'a DataType>,
        thresholds: &Thresholds,
    ) -> Result<Self> {
        let columns = types.into_iter().map(|data_type| ColumnCoder::new(data_type, thresholds));
        let columns = columns.collect::<Result<Vec<_>>>()?;
        let pairs = columns.iter().skip(1).map(|_| PairCoder::new(thresholds)).collect();
        Ok(Self { columns, pairs, len: 0 })
    }

    /// The number of distinct keys so far.
    pub(crate) fn len(&self) -> usize {
        self.len
    }

    pub(crate) fn encode(&mut self, columns: &[ArrayRef], rows: usize) -> Result<Vec<u32>> {
        let Some((first, others)) = self.columns.split_first_mut() else {
            self.len = self.len.max(usize::from(rows > 0));
            return Ok(vec![0; rows]);
        };
        check_room(self.len, rows)?;
        let mut ids = first.encode(&columns[0])?;
        self.len = first.len();
        for ((coder, pairs), column) in others.iter_mut().zip(&mut self.pairs).zip(&columns[1..]) {
            let right = coder.encode(column)?;
            ids = pairs.encode(&ids, &right, coder.len());
            self.len = pairs.len();
        }
        Ok(ids)
    }

    /// The keys that these ids stand for, as columns of the value types that may be coded.
    pub(crate) fn keys(&self, ids: &[u32]) -> Result<Vec<ArrayRef>> {
        let mut keys = Vec::with_capacity(self.columns.len());
        let mut ids = ids.to_vec();
        for (coder, pairs) in self.columns.iter().skip(1).zip(&self.pairs).rev() {
            let right: Vec<u32>;
            (ids, right) = ids.iter().map(|&id| pairs.pair(id)).unzip();
            keys.push(coder.keys(&right)?);
        }
        if let Some(first) = self.columns.first() {
            keys.push(first.keys(&ids)?);
        }
        keys.reverse();
        Ok(keys)
    }
}

/// Fails if a batch could take a table past the ids that there are.
pub(crate) fn check_room(ids: usize, rows: usize) -> Result<()> {
    if ids + rows > MAX_IDS {
        let error =
            Error::data(format!("one thread met more than {MAX_IDS} distinct keys or cells"));
        return Err(error.with_help("run with more threads, or split the input by a key"));
    }
    Ok(())
}
