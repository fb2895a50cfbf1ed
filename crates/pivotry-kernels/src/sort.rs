//! A stable sort: text by its bytes, NaN after the other floats, and nulls last in both directions.
//!
//! It is a sample sort. Splitters from a sample deal the rows of each batch to parts; each part is then
//! sorted on its own, within the cache and only when it is asked for. No step runs on one thread.

use std::cmp::Ordering;
use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch, UInt32Array};
use arrow::compute::{interleave, take_record_batch};
use arrow::datatypes::SchemaRef;
use arrow::row::Rows;
use pivotry_base::coded::{coded_batch, concat_batches, join, plain_batch};
use pivotry_base::{Batches, Result};
use rayon::prelude::*;

use crate::Thresholds;
use crate::buckets::sort_by_bucket;
use crate::expr::Expr;
use crate::shape::{OrderKeys, Purpose};

/// A part has about this many batches of rows, unless that would make too many parts.
const BATCHES_PER_PART: usize = 4;
const MAX_PARTS: usize = 1024;
const SAMPLES_PER_PART: usize = 16;

/// What to sort by.
#[derive(Clone, Debug)]
pub struct Sort {
    /// The keys, most significant first; `true` is descending.
    pub keys: Vec<(Expr, bool)>,
    /// Only so many of the first rows are needed. The result may have more.
    pub limit: Option<usize>,
}

impl Sort {
    /// Sorts batches that are in memory, on the current `rayon` pool. For a stream, use a [`Sorter`].
    pub fn apply(&self, schema: &SchemaRef, batches: &[RecordBatch]) -> Result<RecordBatch> {
        let sorter = Sorter::new(self, schema, &Thresholds::default())?;
        let sorted = sorter
            .finish(batches.par_iter().map(|batch| sorter.key(batch)).collect::<Result<_>>()?);
        let parts = (0..sorted.parts()).into_par_iter().flat_map_iter(|part| sorted.part(part));
        concat_batches(schema, &parts.collect::<Result<Vec<_>>>()?)
    }
}

/// A [`Sort`] that is ready to run.
pub struct Sorter {
    sort: Sort,
    schema: SchemaRef,
    encoder: OrderKeys,
    batch_rows: usize,
}

/// A batch with its sort keys.
pub struct Keyed {
    batch: RecordBatch,
    keys: Rows,
}

/// A row, with the first bytes of its key so that most comparisons follow no pointer.
#[derive(Clone, Copy)]
struct Entry {
    prefix: [u64; 2],
    batch: u32,
    row: u32,
}

const PREFIX: usize = size_of::<[u64; 2]>();

impl Sorter {
    /// For batches with this logical schema.
    pub fn new(sort: &Sort, schema: &SchemaRef, thresholds: &Thresholds) -> Result<Self> {
        let types =
            sort.keys.iter().map(|(key, descending)| (key.data_type().clone(), *descending));
        let encoder = OrderKeys::new(types, Purpose::Key)?;
        Ok(Self {
            sort: sort.clone(),
            schema: Arc::clone(schema),
            encoder,
            batch_rows: thresholds.batch_rows,
        })
    }

    /// Prepares a batch, whose columns may be coded. Any thread may do this.
    pub fn key(&self, batch: &RecordBatch) -> Result<Keyed> {
        let keys = self.sort.keys.iter().map(|(key, _)| key.evaluate(batch));
        let keys = self.encoder.encode(&keys.collect::<Result<Vec<_>>>()?)?;
        let Some(limit) = self.sort.limit.filter(|&limit| limit < batch.num_rows()) else {
            return Ok(Keyed { batch: plain_batch(batch, &self.schema)?, keys });
        };
        let mut rows: Vec<u32> = (0..batch.num_rows() as u32).collect();
        rows.select_nth_unstable_by_key(limit, |&row| (keys.row(row as usize), row));
        rows.truncate(limit);
        rows.sort_unstable();
        self.key(&take_record_batch(batch, &UInt32Array::from(rows))?)
    }

    /// Takes all the batches, in input order.
    pub fn finish(&self, batches: Vec<Keyed>) -> Sorted {
        let has_long_keys =
            batches.par_iter().any(|keyed| keyed.keys.lengths().any(|length| length > PREFIX));
        let input = Input { batches, has_long_keys };
        let splitters = input.splitters(BATCHES_PER_PART * self.batch_rows);
        let dealt = (0..input.batches.len()).into_par_iter().map(|batch| {
            let entries =
                (0..input.batches[batch].keys.num_rows()).map(|row| input.entry(batch, row));
            let part_of = |entry| {
                splitters.partition_point(|splitter| input.compare(splitter, &entry).is_le()) as u32
            };
            sort_by_bucket(&entries.map(part_of).collect::<Vec<_>>(), splitters.len() + 1)
        });
        let (dealt, parts) = (dealt.collect(), splitters.len() + 1);
        Sorted(Arc::new(Dealt {
            input,
            dealt,
            parts,
            schema: Arc::clone(&self.schema),
            batch_rows: self.batch_rows,
        }))
    }
}

struct Input {
    batches: Vec<Keyed>,
    has_long_keys: bool,
}

impl Input {
    fn key(&self, batch: usize, row: usize) -> &[u8] {
        self.batches[batch].keys.row(row).data()
    }

    fn entry(&self, batch: usize, row: usize) -> Entry {
        let (key, mut prefix) = (self.key(batch, row), [0; PREFIX]);
        let length = key.len().min(PREFIX);
        prefix[..length].copy_from_slice(&key[..length]);
        let prefix = u128::from_be_bytes(prefix);
        Entry {
            prefix: [(prefix >> 64) as u64, prefix as u64],
            batch: batch as u32,
            row: row as u32,
        }
    }

    /// Ties go by input order. That makes the sort stable, and the parts even however keys repeat.
    #[inline]
    fn compare(&self, a: &Entry, b: &Entry) -> Ordering {
        let prefix =
            |entry: &Entry| u128::from(entry.prefix[0]) << 64 | u128::from(entry.prefix[1]);
        let key = |entry: &Entry| self.key(entry.batch as usize, entry.row as usize);
        prefix(a)
            .cmp(&prefix(b))
            .then_with(|| if self.has_long_keys { key(a).cmp(key(b)) } else { Ordering::Equal })
            .then_with(|| (a.batch, a.row).cmp(&(b.batch, b.row)))
    }

    fn splitters(&self, part_rows: usize) -> Vec<Entry> {
        let total: usize = self.batches.iter().map(|keyed| keyed.keys.num_rows()).sum();
        let parts = total.div_ceil(part_rows).clamp(1, MAX_PARTS);
        // An odd step is less likely to keep time with a pattern in the input.
        let step = (total / (parts * SAMPLES_PER_PART)) | 1;
        let rows = self
            .batches
            .iter()
            .enumerate()
            .flat_map(|(batch, keyed)| (0..keyed.keys.num_rows()).map(move |row| (batch, row)));
        let mut sample: Vec<Entry> =
            rows.step_by(step).map(|(batch, row)| self.entry(batch, row)).collect();
        sample.sort_unstable_by(|a, b| self.compare(a, b));
        (1..parts).map(|part| sample[part * sample.len() / parts]).collect()
    }
}

/// Rows that have been dealt to parts, each of which sorts after the one before.
#[derive(Clone)]
pub struct Sorted(Arc<Dealt>);

struct Dealt {
    input: Input,
    /// For each batch, where each part's rows start, and the rows.
    dealt: Vec<(Vec<u32>, Vec<u32>)>,
    parts: usize,
    schema: SchemaRef,
    batch_rows: usize,
}

impl Sorted {
    /// The number of parts.
    pub fn parts(&self) -> usize {
        self.0.parts
    }

    /// Sorts one part and gives its rows. Any thread may do this.
    pub fn part(&self, part: usize) -> Batches {
        let sorted = Arc::clone(&self.0);
        let mut entries = Vec::new();
        for (batch, (starts, rows)) in sorted.dealt.iter().enumerate() {
            let rows = &rows[starts[part] as usize..starts[part + 1] as usize];
            entries.extend(rows.iter().map(|&row| sorted.input.entry(batch, row as usize)));
        }
        entries.sort_unstable_by(|a, b| sorted.input.compare(a, b));
        let step = sorted.batch_rows;
        Box::new(
            (0..entries.len())
                .step_by(step)
                .map(move |start| sorted.gather(&entries[start..entries.len().min(start + step)])),
        )
    }
}

impl Dealt {
    fn gather(&self, entries: &[Entry]) -> Result<RecordBatch> {
        let places: Vec<_> =
            entries.iter().map(|entry| (entry.batch as usize, entry.row as usize)).collect();
        let columns = (0..self.schema.fields().len()).map(|column| {
            let arrays: Vec<_> = self
                .input
                .batches
                .iter()
                .map(|keyed| keyed.batch.column(column).as_ref())
                .collect();
            join(&arrays, |arrays| interleave(arrays, &places))
        });
        coded_batch(&self.schema, columns.collect::<Result<Vec<ArrayRef>>>()?, entries.len())
    }
}
