//! Seeded inputs.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{
    ArrayRef, Decimal128Array, DictionaryArray, Float64Array, Int32Array, Int64Array, ListArray,
    RecordBatch, StringArray, StructArray,
};
use arrow::buffer::OffsetBuffer;
use arrow::datatypes::{Field, Schema, SchemaRef};
use fastrand::Rng;
use pivotry_base::BATCH_ROWS;
use pivotry_base::coded::{coded_batch, value_type};
use pivotry_kernels::aggregate::Call;
use pivotry_kernels::expr::Expr;
use pivotry_kernels::{Across, GroupBy, Measure, Named};

/// An unoptimised build only checks that the benchmarks run.
pub const ROWS: usize = if cfg!(debug_assertions) { 2_000 } else { 2_000_000 };

/// What a column holds. A number is how many distinct values it has, drawn evenly.
#[derive(Clone, Copy)]
pub enum Column {
    /// Integers from 0, which index a table directly.
    Narrow(usize),
    /// The same in ascending order, so that each repeats in a run.
    Sorted(usize),
    /// Integers from the whole range, which are hashed.
    Scattered(usize),
    /// Text of a few bytes.
    ShortText(usize),
    /// Text of about 40 bytes with a long common start.
    LongText(usize),
    /// Short text as codes into one dictionary, as Parquet gives it.
    CodedText(usize),
    Floats,
    /// Floats of which a tenth are null.
    FloatsWithNulls,
    Decimals,
    /// Two to four words between commas.
    Words,
    /// A struct with a word and a price.
    Records,
    /// Lists of so many items.
    Lists(&'static Range<usize>, &'static Column),
}

/// Batches of the usual size, and their logical schema.
pub struct Input {
    pub schema: SchemaRef,
    pub batches: Vec<RecordBatch>,
}

impl Input {
    pub fn new(columns: &[(&str, Column)]) -> Self {
        let mut rng = Rng::with_seed(1);
        let arrays: Vec<_> = columns.iter().map(|(_, kind)| kind.array(&mut rng, ROWS)).collect();
        let fields = columns.iter().zip(&arrays).map(|((name, _), array)| {
            Field::new(*name, value_type(array.data_type()).clone(), true)
        });
        let schema = Arc::new(Schema::new(fields.collect::<Vec<_>>()));
        let whole = coded_batch(&schema, arrays, ROWS).unwrap();
        let starts = (0..ROWS).step_by(BATCH_ROWS);
        let batches =
            starts.map(|start| whole.slice(start, BATCH_ROWS.min(ROWS - start))).collect();
        Self { schema, batches }
    }

    pub fn column(&self, name: &str) -> Expr {
        Expr::named(&self.schema, name).unwrap()
    }

    /// The columns whose names have this start.
    pub fn columns(&self, start: &str) -> Vec<Named> {
        let fields = self.schema.fields().iter().filter(|field| field.name().starts_with(start));
        fields.map(|field| self.column(field.name()).into()).collect()
    }

    /// A call on the columns named `x...`.
    pub fn call(&self, function: &str) -> Call {
        let arguments = self.columns("x").into_iter().map(|column| column.expr);
        Call::new(function, arguments.collect::<Vec<_>>()).unwrap()
    }

    /// Groups by the columns named `by...`.
    pub fn group(&self, call: Option<Call>, across: Across) -> RecordBatch {
        let agg = call.into_iter().map(|call| Measure::new("result", call)).collect();
        GroupBy { by: self.columns("by"), agg, across }.apply(&self.schema, &self.batches).unwrap()
    }
}

impl Column {
    fn array(self, rng: &mut Rng, rows: usize) -> ArrayRef {
        match self {
            Self::Narrow(distinct) => integers((0..rows).map(|_| rng.usize(..distinct))),
            Self::Sorted(distinct) => integers((0..rows).map(|row| row * distinct / rows)),
            Self::Scattered(distinct) => {
                integers((0..rows).map(|_| Rng::with_seed(rng.u64(..distinct as u64)).usize(..)))
            }
            Self::ShortText(distinct) => texts((0..rows).map(|_| word(rng.usize(..distinct)))),
            Self::LongText(distinct) => texts(
                (0..rows)
                    .map(|_| format!("warehouse/north/aisle/shelf/{:012}", rng.usize(..distinct))),
            ),
            Self::CodedText(distinct) => {
                let codes =
                    Int32Array::from_iter_values((0..rows).map(|_| rng.i32(0..distinct as i32)));
                Arc::new(DictionaryArray::new(codes, texts((0..distinct).map(word))))
            }
            Self::Floats => Arc::new(Float64Array::from_iter_values((0..rows).map(|_| rng.f64()))),
            Self::FloatsWithNulls => {
                let floats = (0..rows).map(|_| Some(rng.f64()).filter(|&float| float > 0.1));
                Arc::new(floats.collect::<Float64Array>())
            }
            Self::Decimals => {
                let cents =
                    Decimal128Array::from_iter_values((0..rows).map(|_| rng.i128(0..100_000)));
                Arc::new(cents.with_precision_and_scale(12, 2).unwrap())
            }
            Self::Words => texts((0..rows).map(|_| {
                (0..rng.usize(2..=4)).map(|_| word(rng.usize(..500))).collect::<Vec<_>>().join(",")
            })),
            Self::Records => {
                let fields = [("word", Self::ShortText(500)), ("price", Self::Floats)];
                let fields = fields.map(|(name, kind)| (name, kind.array(rng, rows)));
                Arc::new(StructArray::try_from(fields.to_vec()).unwrap())
            }
            Self::Lists(lengths, item) => {
                let offsets =
                    OffsetBuffer::from_lengths((0..rows).map(|_| rng.usize(lengths.clone())));
                let items = item.array(rng, offsets.lengths().sum());
                let field = Field::new_list_field(items.data_type().clone(), true);
                Arc::new(ListArray::new(field.into(), offsets, items, None))
            }
        }
    }
}

fn word(number: usize) -> String {
    format!("w{number}")
}

fn integers(values: impl Iterator<Item = usize>) -> ArrayRef {
    Arc::new(Int64Array::from_iter_values(values.map(|value| value as i64)))
}

fn texts(values: impl Iterator<Item = String>) -> ArrayRef {
    Arc::new(StringArray::from_iter_values(values))
}
