//! Rows that are held in memory and found by key: the right side of a join.
//!
//! The join itself needs no kernel. [`Lookup::matches`] gives each row a list of the held rows with its
//! key, an [`Explode`](crate::Explode) makes a row of each, and [`Lookup::column`] fetches their values.
//! So the left side keeps its order and its coded columns.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, Int32Array, ListViewArray, new_empty_array, new_null_array};
use arrow::buffer::{BooleanBuffer, NullBuffer};
use arrow::compute::{concat, take};
use arrow::datatypes::{DataType, Field, FieldRef};
use pivotry_base::coded::{coded, plain};
use pivotry_base::{Error, ErrorKind, Result, bytes_of};
use smallvec::SmallVec;

use crate::Thresholds;
use crate::buckets::sort_by_bucket;
use crate::coder::{ByteCoder, ColumnCoder, MAX_IDS, NO_ID};
use crate::shape::{AnyShape, Purpose, Shape};

/// A [`Lookup`] that is still taking rows.
pub struct LookupBuilder {
    keys: Keys,
    /// The id of each row's key, or [`NO_ID`] if a part of it is null.
    ids: Vec<u32>,
    columns: Vec<(DataType, Gathered)>,
    thresholds: Thresholds,
}

/// Rows by key. A key of which any part is null equals no other.
pub struct Lookup {
    keys: Keys,
    /// Where the rows of each key start among `rows`.
    starts: Vec<u32>,
    rows: ArrayRef,
    has_null_key: bool,
    /// The values of each column, and their codes if they repeat.
    columns: Vec<(ArrayRef, Option<Vec<u32>>)>,
}

struct Keys {
    shapes: Vec<AnyShape>,
    coder: ByteCoder,
}

enum Gathered {
    Plain(Vec<ArrayRef>, usize),
    /// Text, so that what follows the join looks at each distinct value once.
    Coded(Box<ColumnCoder>, Vec<u32>),
}

impl Keys {
    /// Lends each row's key as bytes.
    fn read<R>(
        shapes: &[AnyShape],
        columns: &[ArrayRef],
        with: impl FnOnce(&[&[u8]]) -> R,
    ) -> Result<R> {
        if let ([AnyShape::Bytes(shape)], [column]) = (shapes, columns) {
            return shape.read(column, |keys, _| with(keys));
        }
        let mut joined = vec![SmallVec::<[u8; 24]>::new(); columns[0].len()];
        for (shape, column) in shapes.iter().zip(columns) {
            match shape {
                AnyShape::Words(shape) => shape.read(column, |words, _| {
                    for (key, word) in joined.iter_mut().zip(words) {
                        key.extend_from_slice(&word.to_le_bytes());
                    }
                }),
                AnyShape::Bytes(shape) => shape.read(column, |parts, _| {
                    for (key, part) in joined.iter_mut().zip(parts) {
                        key.extend_from_slice(&(part.len() as u32).to_le_bytes());
                        key.extend_from_slice(part);
                    }
                }),
            }?;
        }
        Ok(with(&Vec::from_iter(joined.iter().map(|key| &key[..]))))
    }
}

/// Gives [`NO_ID`] to the rows that have a null among their keys.
fn without_nulls(mut ids: Vec<u32>, keys: &[ArrayRef]) -> Vec<u32> {
    for nulls in keys.iter().filter_map(|key| key.logical_nulls()) {
        (!nulls.inner()).set_indices().for_each(|row| ids[row] = NO_ID);
    }
    ids
}

impl LookupBuilder {
    /// For at least one key, and any number of other columns, of these types.
    pub fn new(keys: &[DataType], columns: &[DataType], thresholds: &Thresholds) -> Result<Self> {
        let shapes = keys.iter().map(|key| AnyShape::of(key, Purpose::Key));
        let plain = |data_type: &DataType| (data_type.clone(), Gathered::Plain(Vec::new(), 0));
        Ok(Self {
            keys: Keys { shapes: shapes.collect::<Result<_>>()?, coder: ByteCoder::new() },
            ids: Vec::new(),
            columns: columns.iter().map(plain).collect(),
            thresholds: *thresholds,
        })
    }

    /// Takes some more rows, whose columns may be coded.
    pub fn add(&mut self, keys: &[ArrayRef], columns: &[ArrayRef]) -> Result<()> {
        if self.ids.len() + keys[0].len() > MAX_IDS {
            return Err(Error::new(ErrorKind::Memory, "one side of a join has too many rows"));
        }
        let Keys { shapes, coder } = &mut self.keys;
        // What lies under a null must not become a key.
        let mut ids = without_nulls(vec![0; keys[0].len()], keys);
        let valid = Keys::read(shapes, keys, |keys| {
            let valid = keys.iter().zip(&ids).filter(|(_, id)| **id != NO_ID);
            coder.encode(&Vec::from_iter(valid.map(|(key, _)| *key)))
        })?;
        ids.iter_mut().filter(|id| **id != NO_ID).zip(valid).for_each(|(id, own)| *id = own);
        self.ids.extend(ids);
        for ((data_type, gathered), column) in self.columns.iter_mut().zip(columns) {
            if data_type.is_string() && matches!(gathered, Gathered::Plain(..)) {
                let coder = ColumnCoder::new(data_type, &self.thresholds)?;
                *gathered = Gathered::Coded(Box::new(coder), Vec::new());
            }
            match gathered {
                Gathered::Coded(coder, codes) => codes.extend(coder.encode(column)?),
                Gathered::Plain(parts, bytes) => {
                    parts.push(plain(column, data_type)?);
                    *bytes += bytes_of(&parts[parts.len() - 1]);
                }
            }
        }
        Ok(())
    }

    /// Roughly the most memory that it takes, until it is finished and afterwards.
    pub fn bytes(&self) -> usize {
        let columns = self.columns.iter().map(|(_, gathered)| match gathered {
            Gathered::Plain(_, bytes) => 2 * bytes,
            Gathered::Coded(coder, codes) => 2 * coder.bytes() + size_of_val(&codes[..]),
        });
        self.keys.coder.bytes() + 3 * size_of_val(&self.ids[..]) + columns.sum::<usize>()
    }

    /// Makes the rows ready to be found, from any number of threads.
    pub fn finish(mut self) -> Result<Lookup> {
        // The rows with a null key come last, under an id that is never found.
        let last = self.keys.coder.len();
        self.ids.iter_mut().for_each(|id| *id = (*id).min(last as u32));
        let (starts, rows) = sort_by_bucket(&self.ids, last + 1);
        let columns = self.columns.into_iter().map(|(data_type, gathered)| match gathered {
            Gathered::Plain(parts, _) if parts.is_empty() => {
                Ok((new_empty_array(&data_type), None))
            }
            Gathered::Plain(parts, _) => {
                Ok((concat(&Vec::from_iter(parts.iter().map(AsRef::as_ref)))?, None))
            }
            Gathered::Coded(coder, codes) => {
                Ok((coder.keys(&Vec::from_iter(0..coder.len() as u32))?, Some(codes)))
            }
        });
        Ok(Lookup {
            has_null_key: starts[last] < starts[last + 1],
            rows: Arc::new(Int32Array::from_iter_values(rows.into_iter().map(|row| row as i32))),
            starts,
            keys: self.keys,
            columns: columns.collect::<Result<_>>()?,
        })
    }
}

impl Lookup {
    /// The type of [`matches`](Self::matches).
    pub fn matches_type() -> DataType {
        DataType::ListView(row_field())
    }

    /// Whether it has no rows.
    pub fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }

    /// Whether a part of any row's key is null.
    pub fn has_null_key(&self) -> bool {
        self.has_null_key
    }

    /// For each key, the numbers of the rows that have it, in their order, or null if there are none.
    pub fn matches(&self, keys: &[ArrayRef]) -> Result<ArrayRef> {
        let ids = Keys::read(&self.keys.shapes, keys, |keys| self.keys.coder.find(keys))?;
        let ids = without_nulls(ids, keys);
        // Where each key has one row, its id is the place of that row.
        let is_unique = self.rows.len() == self.keys.coder.len() && !self.has_null_key;
        let range = |&id: &u32| match id {
            NO_ID => (0, 0),
            _ if is_unique => (id as i32, 1),
            _ => {
                let (start, end) = (self.starts[id as usize], self.starts[id as usize + 1]);
                (start as i32, (end - start) as i32)
            }
        };
        let (starts, sizes): (Vec<_>, Vec<_>) = ids.iter().map(range).unzip();
        let nulls =
            Some(NullBuffer::new(BooleanBuffer::collect_bool(ids.len(), |row| ids[row] != NO_ID)));
        let rows = Arc::clone(&self.rows);
        Ok(Arc::new(ListViewArray::try_new(row_field(), starts.into(), sizes.into(), rows, nulls)?))
    }

    /// The values of a column in some of the rows, or null where the row is. They may be coded.
    pub fn column(&self, column: usize, rows: &Int32Array) -> Result<ArrayRef> {
        let (values, codes) = &self.columns[column];
        match codes {
            _ if self.is_empty() => Ok(new_null_array(values.data_type(), rows.len())),
            None => Ok(take(values, rows, None)?),
            Some(codes) => {
                let code = |row: i32| codes.get(row as usize).map_or(0, |&code| code as i32);
                coded(rows.unary(code), values)
            }
        }
    }
}

fn row_field() -> FieldRef {
    Arc::new(Field::new_list_field(DataType::Int32, true))
}
