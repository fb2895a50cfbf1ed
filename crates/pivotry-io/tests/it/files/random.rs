//! Seeded columns of many types and distributions.

use std::sync::Arc;

use arrow::array::*;
use arrow::buffer::{NullBuffer, OffsetBuffer};
use arrow::compute::{cast, nullif};
use arrow::datatypes::{DataType, Field, FieldRef, Fields, Schema, SchemaRef, TimeUnit};
use pivotry_base::coded::{coded_batch, field_for};

pub(super) struct Random(pub(super) u64);

impl Random {
    fn next(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mix = |bits: u64| (bits ^ bits >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        mix(mix(self.0)).rotate_left(32)
    }

    pub(super) fn below(&mut self, bound: usize) -> usize {
        (self.next() % bound as u64) as usize
    }

    pub(super) fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())].clone()
    }

    pub(super) fn schema(&mut self, columns: usize) -> SchemaRef {
        Arc::new(Schema::new(self.fields(columns, 3)))
    }

    fn fields(&mut self, count: usize, depth: usize) -> Fields {
        (0..count).map(|place| self.field(&format!("c{place}"), depth)).collect()
    }

    fn field(&mut self, name: &str, depth: usize) -> FieldRef {
        use DataType::*;
        let instant = Timestamp(TimeUnit::Microsecond, Some("UTC".into()));
        let flat = [
            Int8,
            UInt16,
            Int32,
            UInt32,
            Int64,
            Int64,
            UInt64,
            Float32,
            Float64,
            Date32,
            instant,
            Utf8,
            Utf8,
            Utf8View,
            LargeUtf8,
            Binary,
            Boolean,
            Decimal128(9, 2),
            Decimal128(18, 0),
            Decimal128(20, 1),
            Decimal128(38, 4),
            FixedSizeBinary(3),
        ];
        let data_type = match if depth > 0 { self.below(10) } else { 9 } {
            0 | 1 => List(self.field("element", depth - 1)),
            2 => LargeList(self.field("element", depth - 1)),
            3 | 4 => Struct(self.fields(2, depth - 1)),
            5 => {
                let parts = vec![Arc::new(Field::new("key", Utf8, false)), self.field("value", 0)];
                Map(Arc::new(Field::new("key_value", Struct(parts.into()), false)), false)
            }
            _ => self.pick(&flat),
        };
        Arc::new(Field::new(name, data_type, self.below(4) > 0))
    }

    /// With `may_code`, any leaf may be coded, with entries that repeat and entries that no row has.
    pub(super) fn batch(&mut self, schema: &SchemaRef, rows: usize, may_code: bool) -> RecordBatch {
        let columns = schema
            .fields()
            .iter()
            .map(|field| self.column(field, rows + 3, may_code).slice(3, rows));
        coded_batch(schema, columns.collect(), rows).unwrap()
    }

    fn column(&mut self, field: &FieldRef, rows: usize, may_code: bool) -> ArrayRef {
        let percent = if field.is_nullable() { self.pick(&[0, 0, 0, 1, 30, 99, 100]) } else { 0 };
        let nulls = (percent > 0)
            .then(|| NullBuffer::from_iter((0..rows).map(|_| self.below(100) >= percent)));
        let shortest = self.below(2);
        let lengths: Vec<_> = (0..rows).map(|_| shortest + self.below(3)).collect();
        let (count, offsets) =
            (lengths.iter().sum(), OffsetBuffer::<i32>::from_lengths(lengths.clone()));
        match field.data_type() {
            DataType::Struct(fields) => {
                let arrays: Vec<_> =
                    fields.iter().map(|field| self.column(field, rows, may_code)).collect();
                let fields =
                    fields.iter().zip(&arrays).map(|(field, array)| field_for(field, array));
                Arc::new(StructArray::new(fields.collect(), arrays, nulls))
            }
            DataType::List(item) => {
                let items = self.column(item, count, may_code);
                Arc::new(ListArray::new(field_for(item, &items), offsets, items, nulls))
            }
            DataType::LargeList(item) => {
                let (items, offsets) =
                    (self.column(item, count, may_code), OffsetBuffer::from_lengths(lengths));
                Arc::new(LargeListArray::new(field_for(item, &items), offsets, items, nulls))
            }
            DataType::Map(entry, _) => {
                let entries = self.column(entry, count, may_code).as_struct().clone();
                Arc::new(MapArray::new(field_for(entry, &entries), offsets, entries, nulls, false))
            }
            flat if may_code && self.below(2) == 0 => {
                let (count, run) = (1 + self.below(2 * rows + 1), self.pick(&[1, 5, 100]));
                let keys = self.numbers(rows, run).into_iter().map(|n| (n as usize % count) as i32);
                let keys = Int32Array::new(keys.collect(), nulls);
                Arc::new(DictionaryArray::new(keys, self.flat(flat, count)))
            }
            flat => {
                let values = self.flat(flat, rows);
                nulls.map_or(Arc::clone(&values), |nulls| {
                    nullif(&values, &(!nulls.inner()).into()).unwrap()
                })
            }
        }
    }

    /// Numbers that ascend or are drawn from a few or from all, each repeated `run` times.
    fn numbers(&mut self, count: usize, run: usize) -> Vec<i64> {
        let start = self.pick(&[0, -40, i64::MAX - 40, i32::MAX as i64 - 40]);
        let (step, bits) = (self.pick(&[0, 0, 1, 1000]), self.pick(&[0, 1, 4, 11, 20, 40, 64]));
        let distinct = (0..).map(|place: i64| {
            let noise = self.next().checked_shr(64 - bits).unwrap_or(0) as i64;
            start.wrapping_add(place * step).wrapping_add(noise)
        });
        distinct.flat_map(|number| std::iter::repeat_n(number, run)).take(count).collect()
    }

    fn flat(&mut self, data_type: &DataType, count: usize) -> ArrayRef {
        let run = self.pick(&[1, 1, 1, 4, 200]);
        let numbers = self.numbers(count, run);
        let each = numbers.iter().copied();
        match data_type {
            DataType::Boolean => Arc::new(BooleanArray::from_iter(each.map(|n| Some(n % 2 == 0)))),
            DataType::Decimal128(precision, _) => {
                let values = each.map(|n| i128::from(n) % 10i128.pow((*precision).into()));
                Arc::new(
                    Decimal128Array::from_iter_values(values).with_data_type(data_type.clone()),
                )
            }
            _ if data_type.is_primitive() || data_type == &DataType::FixedSizeBinary(3) => {
                let width = data_type.primitive_width().unwrap_or(3);
                let bytes: Vec<_> =
                    each.flat_map(|n| n.to_le_bytes().into_iter().take(width)).collect();
                let data =
                    ArrayData::builder(data_type.clone()).len(count).add_buffer(bytes[..].into());
                make_array(data.build().unwrap())
            }
            _ => {
                let texts = each.map(|n| format!("é{n}").repeat(n.rem_euclid(5) as usize));
                cast(&StringArray::from_iter_values(texts), data_type).unwrap()
            }
        }
    }
}
