//! Arrow arrays as the values of scripts.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BooleanArray, Float64Array, Int64Array, StringArray};
use arrow::buffer::{NullBuffer, OffsetBuffer};
use arrow::compute::cast;
use arrow::datatypes::{DataType, Field, Float32Type, Int64Type, TimeUnit};
use pivotry_base::Result;
use pivotry_base::coded::unwrapped;
use pivotry_base::convert::exact;
use pivotry_base::spell::spell;
use pivotry_base::types::{decimal_shape, is_json, list_item, nanoseconds};
use pivotry_painless::{self as painless, Heap, Number, Value, parse_instant};

/// As what a script sees a column.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum View {
    /// `doc`, where dates are dates.
    Doc,
    /// `params._source`, where dates are text and what is null is absent.
    Source,
    /// `ctx`, where dates are text and a value that is only moved keeps its type.
    Context,
}

/// An array in one of the few types that scripts have. Its type is looked at once for each batch.
pub(super) struct Column {
    nulls: Option<NullBuffer>,
    values: Values,
}

enum Values {
    Booleans(BooleanArray),
    Longs(Int64Array),
    Doubles(Float64Array),
    /// In microseconds.
    Times(Int64Array, View),
    Texts(StringArray),
    Json(StringArray),
    /// The spellings of values whose type scripts lack, and the name of that type.
    Typed(StringArray, Arc<str>, StandIn),
    Lists(OffsetBuffer<i32>, Box<Column>),
    Maps(OffsetBuffer<i32>, Box<[Column; 2]>),
    Structs(Vec<(Arc<str>, Column)>, View),
}

/// What a pipeline sees in place of a value whose type scripts lack.
#[derive(Clone, Copy)]
enum StandIn {
    Double,
    /// A `long`, or else a double.
    Long,
    /// An instant's text in UTC.
    Instant,
    Text,
}

impl StandIn {
    fn of(data_type: &DataType) -> Option<Self> {
        use DataType::*;
        match data_type {
            Timestamp(TimeUnit::Microsecond, Some(zone)) if &**zone == "UTC" => None,
            Timestamp(..) => Some(Self::Instant),
            Date32 | Date64 | Time32(_) | Time64(_) => Some(Self::Text),
            UInt64 => Some(Self::Long),
            other => decimal_shape(other).map(|_| Self::Double),
        }
    }

    fn value(self, spelt: &str, type_name: &Arc<str>, heap: &mut Heap) -> painless::Result<Value> {
        let has_nanos = || {
            let fraction = spelt.split_once('.').map_or("", |(_, fraction)| fraction);
            fraction.bytes().take_while(u8::is_ascii_digit).skip(6).any(|digit| digit != b'0')
        };
        let text = match self {
            Self::Long if let Ok(long) = spelt.parse() => return Ok(Value::Long(long)),
            Self::Long | Self::Double => return heap.typed_number(type_name, spelt),
            Self::Instant if let Some(micros) = parse_instant(spelt).filter(|_| !has_nanos()) => {
                heap.instant_text(micros)?
            }
            Self::Instant | Self::Text => heap.text(spelt),
        };
        Ok(heap.typed_text(text, type_name, spelt))
    }
}

impl Column {
    pub(super) fn new(array: &ArrayRef, field: &Field, view: View) -> Result<Self> {
        let array = unwrapped(array)?;
        let part = |array: &ArrayRef, field: &Field| Self::new(array, field, view);
        let values = match array.data_type() {
            own if let Some(stand_in) = StandIn::of(own).filter(|_| view == View::Context) => {
                Values::Typed(spell(&array)?, own.to_string().into(), stand_in)
            }
            // Through its digits, so that 0.1 stays 0.1.
            DataType::Float32 if view != View::Doc => {
                let widened = |float: f32| float.to_string().parse().unwrap_or(float.into());
                Values::Doubles(array.as_primitive::<Float32Type>().unary(widened))
            }
            DataType::Boolean => Values::Booleans(array.as_boolean().clone()),
            number if number.is_integer() => {
                Values::Longs(exact(&array, &DataType::Int64)?.as_primitive().clone())
            }
            number if number.is_numeric() => {
                Values::Doubles(cast(&array, &DataType::Float64)?.as_primitive().clone())
            }
            DataType::Timestamp(unit, _) => Values::Times(micros(&array, *unit)?, view),
            DataType::Date32 | DataType::Date64 if view == View::Doc => {
                let unit = TimeUnit::Millisecond;
                Values::Times(micros(&cast(&array, &DataType::Timestamp(unit, None))?, unit)?, view)
            }
            DataType::Struct(fields) => {
                let members = fields.iter().zip(array.as_struct().columns());
                let members =
                    members.map(|(own, array)| Ok((own.name().as_str().into(), part(array, own)?)));
                Values::Structs(members.collect::<Result<_>>()?, view)
            }
            DataType::Map(..) => {
                let (maps, (key, value)) = (array.as_map(), array.as_map().entries_fields());
                let entries = [part(maps.keys(), key)?, part(maps.values(), value)?];
                Values::Maps(maps.offsets().clone(), Box::new(entries))
            }
            list if let Some(item) = list_item(list) => {
                let lists = cast(&array, &DataType::List(Arc::clone(item)))?;
                let lists = lists.as_list::<i32>();
                Values::Lists(lists.offsets().clone(), Box::new(part(lists.values(), item)?))
            }
            _ if is_json(field) => Values::Json(spell(&array)?),
            _ => Values::Texts(spell(&array)?),
        };
        Ok(Self { nulls: array.logical_nulls().filter(|nulls| nulls.null_count() > 0), values })
    }

    #[inline]
    fn is_null(&self, row: usize) -> bool {
        self.nulls.as_ref().is_some_and(|nulls| nulls.is_null(row))
    }

    /// A row's values as a field has them: the items of a list, or else the one value if there is one.
    #[inline]
    pub(super) fn bag(&self, row: usize) -> (&Self, Range<usize>) {
        match &self.values {
            _ if self.is_null(row) => (self, 0..0),
            Values::Lists(ends, items) => (items, between(ends, row)),
            _ => (self, row..row + 1),
        }
    }

    #[inline]
    pub(super) fn get(&self, row: usize, heap: &mut Heap) -> painless::Result<Value> {
        match &self.values {
            _ if self.is_null(row) => Ok(Value::Null),
            Values::Longs(values) => Ok(Value::Long(values.value(row))),
            Values::Doubles(values) => Ok(Value::Double(values.value(row))),
            _ => self.get_other(row, heap),
        }
    }

    /// The first of a row's [values](Self::bag), if it is a number.
    #[inline]
    pub(super) fn number(&self, row: usize) -> Number {
        let (column, own) = self.bag(row);
        match &column.values {
            _ if own.is_empty() => Number::NONE,
            Values::Longs(values) => Number::long(values.value(own.start)),
            Values::Doubles(values) => Number::double(values.value(own.start)),
            _ => Number::NONE,
        }
    }

    fn get_other(&self, row: usize, heap: &mut Heap) -> painless::Result<Value> {
        Ok(match &self.values {
            Values::Longs(_) | Values::Doubles(_) => self.get(row, heap)?,
            Values::Booleans(values) => Value::Bool(values.value(row)),
            Values::Times(micros, View::Doc) => Value::time(micros.value(row)),
            Values::Times(micros, _) => heap.instant_text(micros.value(row))?,
            Values::Texts(texts) => heap.text(texts.value(row)),
            Values::Typed(spelt, name, stand_in) => stand_in.value(spelt.value(row), name, heap)?,
            Values::Json(texts) => {
                let malformed = |error| {
                    painless::Error::fatal(format!(
                        "a value is marked as JSON, but is not: {error}"
                    ))
                };
                heap.parsed(&serde_json::from_str(texts.value(row)).map_err(malformed)?)?
            }
            Values::Lists(ends, items) => {
                let items = between(ends, row).map(|item| items.get(item, heap));
                let items = items.collect::<painless::Result<_>>()?;
                heap.list(items)
            }
            Values::Maps(ends, entries) => {
                let map = heap.map();
                for entry in between(ends, row) {
                    let (key, value) = (entries[0].get(entry, heap)?, entries[1].get(entry, heap)?);
                    heap.put(map, key, value)?;
                }
                Value::Map(map)
            }
            Values::Structs(members, view) => {
                let map = heap.map();
                for (name, member) in members {
                    if *view == View::Context || !member.is_null(row) {
                        let (key, value) = (heap.text(Arc::clone(name)), member.get(row, heap)?);
                        heap.put(map, key, value)?;
                    }
                }
                Value::Map(map)
            }
        })
    }
}

#[inline]
fn between(ends: &OffsetBuffer<i32>, row: usize) -> Range<usize> {
    ends[row] as usize..ends[row + 1] as usize
}

/// A time without a zone counts as UTC.
fn micros(times: &ArrayRef, unit: TimeUnit) -> Result<Int64Array> {
    let (counts, nanos) = (cast(times, &DataType::Int64)?, nanoseconds(unit));
    Ok(counts.as_primitive::<Int64Type>().unary(|count| match unit {
        TimeUnit::Nanosecond => count.div_euclid(1000),
        _ => count.saturating_mul(nanos / 1000),
    }))
}
