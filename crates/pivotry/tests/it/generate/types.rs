//! Arrow types, by family.

use std::sync::Arc;

use arrow::datatypes::DataType::{self, *};
use arrow::datatypes::TimeUnit::{Microsecond, Millisecond, Nanosecond, Second};
use arrow::datatypes::{Field, i256};
use pivotry_base::types::{decimal_shape, nanoseconds};

use super::Draft;

const DAY: i128 = 86_400;
const INTEGERS: [DataType; 8] = [Int8, Int16, Int32, Int64, UInt8, UInt16, UInt32, UInt64];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Family {
    Integer,
    Float,
    Decimal,
    /// Any of the three above.
    Number,
    Time,
    Text,
    Binary,
    /// Types whose values can be written in a job.
    Literal,
    List,
    Any,
}

impl Draft {
    /// A type of the family, which is now and then behind a dictionary or run ends.
    pub fn data_type(&mut self, family: Family) -> DataType {
        self.encoded(family, 0)
    }

    fn encoded(&mut self, family: Family, depth: usize) -> DataType {
        let values = self.plain(family, depth);
        // Arrow's Parquet reader gives back only dictionaries of text, and its row format takes no
        // dictionary of lists or structs inside another value.
        let can_code =
            if self.is_for_parquet { values == Utf8 } else { depth == 0 || !values.is_nested() };
        match self.rng.usize(..8) {
            0 | 1 if can_code => {
                // The items of a batch's lists may be more than 8 bits can number.
                let keys = if depth == 0 { self.pick(&INTEGERS) } else { Int32 };
                Dictionary(keys.into(), values.into())
            }
            2 if !self.is_for_parquet => {
                let ends = if depth == 0 { self.pick(&[Int16, Int32, Int64]) } else { Int32 };
                let ends = Field::new("run_ends", ends, false);
                RunEndEncoded(ends.into(), Field::new("values", values, true).into())
            }
            _ => values,
        }
    }

    fn plain(&mut self, family: Family, depth: usize) -> DataType {
        use Family as F;
        let family = match family {
            F::Integer => return self.pick(&INTEGERS),
            F::Float => return self.pick(&[Float16, Float32, Float64, Float64]),
            F::Decimal => {
                return self.pick(&[
                    Decimal32(9, 2),
                    Decimal64(18, 0),
                    Decimal128(12, 3),
                    Decimal128(38, 2),
                    Decimal256(20, 1),
                    Decimal256(70, 2),
                ]);
            }
            F::Time => return self.time(),
            F::Text => return self.pick(&[Utf8, Utf8, LargeUtf8, Utf8View]),
            F::Binary => {
                let fixed = FixedSizeBinary(self.pick(&[1, 8, 20]));
                return self.pick(&[Binary, LargeBinary, BinaryView, fixed]);
            }
            F::List => return self.list(depth),
            F::Number => self.pick(&[F::Integer, F::Integer, F::Float, F::Decimal]),
            F::Literal if self.one_in(12) => return Boolean,
            F::Literal => self.pick(&[F::Number, F::Number, F::Time, F::Text, F::Text]),
            F::Any => match self.rng.usize(..24) {
                0 => return Null,
                1 | 2 => F::Binary,
                3..6 if depth < 2 => F::List,
                6..8 if depth < 2 => return self.record(depth),
                _ => F::Literal,
            },
        };
        self.plain(family, depth)
    }

    fn time(&mut self) -> DataType {
        let unit = self.pick(&[Second, Millisecond, Microsecond, Nanosecond]);
        let zone = self.pick(&["UTC", "+05:30", "America/New_York"]);
        let time = if unit <= Millisecond { Time32(unit) } else { Time64(unit) };
        let zoned = Timestamp(unit, Some(zone.into()));
        self.pick(&[Date32, Date64, time, Timestamp(unit, None), zoned, Duration(unit)])
    }

    fn record(&mut self, depth: usize) -> DataType {
        let names = &["a", "b", "c"][..self.rng.usize(1..=3)];
        let fields = names.iter().map(|name| (name, self.encoded(Family::Any, depth + 1)));
        Struct(fields.map(|(name, data_type)| Field::new(*name, data_type, true)).collect())
    }

    fn list(&mut self, depth: usize) -> DataType {
        let items = self.encoded(Family::Any, depth + 1);
        let item = Arc::new(Field::new_list_field(items.clone(), true));
        match self.rng.usize(..7) {
            0 => LargeList(item),
            1 => ListView(item),
            2 => LargeListView(item),
            3 => FixedSizeList(item, self.rng.i32(1..=3)),
            4 => {
                let key = Field::new("key", self.pick(&[Utf8, Int32]), false);
                let entries = Struct(vec![key, Field::new("value", items, true)].into());
                Map(Field::new("entries", entries, false).into(), false)
            }
            _ => List(item),
        }
    }
}

/// The least and greatest value of a type that is counted in integers. Dates keep to years of four digits.
pub fn bounds(data_type: &DataType) -> (i256, i256) {
    if let Some((precision, _)) = decimal_shape(data_type) {
        let most = i256::from(10).wrapping_pow(precision as u32) - i256::ONE;
        return (-most, most);
    }
    let (first_day, last_day) = (-719_000, 2_932_000);
    let day = |unit| DAY * 1_000_000_000 / i128::from(nanoseconds(unit));
    let bits = 8 * data_type.primitive_width().unwrap();
    let (least, most) = match *data_type {
        Date32 => (first_day, last_day),
        Date64 => (first_day * day(Millisecond), last_day * day(Millisecond)),
        Timestamp(unit, _) if unit != Nanosecond => (first_day * day(unit), last_day * day(unit)),
        Time32(unit) | Time64(unit) => (0, day(unit) - 1),
        _ if data_type.is_unsigned_integer() => (0, (1 << bits) - 1),
        _ => (-1 << (bits - 1), (1 << (bits - 1)) - 1),
    };
    (i256::from_i128(least), i256::from_i128(most))
}

/// The distance between neighbouring values of a type that is counted in integers.
pub fn tick(data_type: &DataType) -> i128 {
    if *data_type == Date64 { DAY * 1000 } else { 1 }
}
