//! Spark's types as Arrow types, and its rules for bringing two of them together.

use std::sync::Arc;

use arrow::datatypes::DataType::{self, *};
use arrow::datatypes::{Field, Fields, IntervalUnit, TimeUnit};
use pivotry_base::coded::value_type;
use pivotry_base::types::{is_binary, list_item};

/// The most digits that a decimal has.
pub const MOST_DIGITS: i32 = 38;

/// `INTERVAL YEAR TO MONTH`.
pub const MONTHS: DataType = Interval(IntervalUnit::YearMonth);
/// `INTERVAL DAY`, which moves a date to a date.
pub const DAYS: DataType = Interval(IntervalUnit::DayTime);
/// `INTERVAL DAY TO SECOND`.
pub const ELAPSED: DataType = Duration(TimeUnit::Microsecond);
/// An interval of months, days and time together.
pub const MIXED: DataType = Interval(IntervalUnit::MonthDayNano);
/// `TIMESTAMP_NTZ`.
pub const WALL_TIME: DataType = Timestamp(TimeUnit::Microsecond, None);

/// A list of these items.
pub fn list_of(item: DataType) -> DataType {
    DataType::new_list(item, true)
}

/// A map of these keys and values.
pub fn map_of(key: DataType, value: DataType) -> DataType {
    let entry = vec![Field::new("key", key, false), Field::new("value", value, true)];
    Map(Arc::new(Field::new_struct("entries", entry, false)), false)
}

/// The types of a map's keys and values.
pub fn entry_types(map: &DataType) -> Option<(&DataType, &DataType)> {
    let Map(entries, _) = map else { return None };
    let Struct(entry) = entries.data_type() else { return None };
    Some((entry[0].data_type(), entry[1].data_type()))
}

/// The type of a list's items.
pub fn item_type(list: &DataType) -> Option<&DataType> {
    list_item(list).map(|item| item.data_type())
}

/// The one layout in which functions get the values of a type. Unsigned integers widen, as they do
/// when Spark reads them. Timestamps are in microseconds, unless they have nanoseconds.
pub fn usual(data_type: &DataType) -> DataType {
    laid_out(data_type, TimeUnit::Nanosecond)
}

/// The same with every timestamp in microseconds, as Spark has them.
pub fn coarse(data_type: &DataType) -> DataType {
    laid_out(data_type, TimeUnit::Microsecond)
}

fn laid_out(data_type: &DataType, finest: TimeUnit) -> DataType {
    let usual = |inner: &DataType| laid_out(inner, finest);
    match value_type(data_type) {
        UInt8 => Int16,
        UInt16 => Int32,
        UInt32 => Int64,
        UInt64 => Decimal128(20, 0),
        Float16 => Float32,
        Decimal32(digits, scale) | Decimal64(digits, scale) | Decimal256(digits, scale) => {
            decimal((*digits).into(), (*scale).into())
        }
        LargeUtf8 | Utf8View => Utf8,
        Date64 => Date32,
        Timestamp(unit, zone) => {
            Timestamp((*unit).clamp(TimeUnit::Microsecond, finest), zone.clone())
        }
        Duration(_) => ELAPSED,
        Struct(fields) => struct_of(fields, fields.iter().map(|field| usual(field.data_type()))),
        bytes if is_binary(bytes) => Binary,
        map if let Some((key, value)) = entry_types(map) => map_of(usual(key), usual(value)),
        list if let Some(item) = item_type(list) => list_of(usual(item)),
        other => other.clone(),
    }
}

fn struct_of(names: &Fields, types: impl IntoIterator<Item = DataType>) -> DataType {
    let field = |(named, data_type): (&Arc<Field>, _)| Field::new(named.name(), data_type, true);
    Struct(names.iter().zip(types).map(field).collect())
}

/// A decimal of this shape, cut to the most digits that there can be.
pub fn decimal(digits: i32, scale: i32) -> DataType {
    Decimal128(digits.clamp(1, MOST_DIGITS) as u8, scale.min(MOST_DIGITS) as i8)
}

/// The digits and scale of the decimal that stands for an integer or decimal type.
pub fn shape(data_type: &DataType) -> Option<(i32, i32)> {
    Some(match data_type {
        Int8 => (3, 0),
        Int16 => (5, 0),
        Int32 => (10, 0),
        Int64 => (20, 0),
        Decimal128(digits, scale) => ((*digits).into(), (*scale).into()),
        _ => return None,
    })
}

/// Whether a type is a span of time.
pub fn is_interval(data_type: &DataType) -> bool {
    matches!(data_type, Interval(_) | Duration(_))
}

/// The type that holds the values of all these types, as in `UNION`, `CASE` and `IN`. Text wins over
/// numbers and times.
pub fn common_type(types: &[DataType]) -> Option<DataType> {
    let mut present = types.iter().filter(|data_type| !data_type.is_null());
    let first = present.next().unwrap_or(&Null);
    if present.all(|other| other == first) {
        return Some(first.clone());
    }
    // Text goes first, since it joins types that have nothing else in common.
    let mut types = Vec::from_iter(types.iter().map(usual));
    types.sort_by_key(|data_type| *data_type != Utf8);
    types.iter().try_fold(Null, |common, next| wider(&common, next))
}

/// The type in which two values are compared. Text is read as the other side's type.
pub fn compared_type(left: &DataType, right: &DataType) -> Option<DataType> {
    match (usual(left), usual(right)) {
        _ if left == right => Some(left.clone()),
        (Utf8, Decimal128(..)) | (Decimal128(..), Utf8) => Some(Float64),
        (Utf8, other) | (other, Utf8) if !other.is_null() && !other.is_nested() => Some(other),
        (left, right) => wider(&left, &right),
    }
}

/// The wider of two usual types.
pub fn wider(left: &DataType, right: &DataType) -> Option<DataType> {
    const NUMBERS: [DataType; 6] = [Int8, Int16, Int32, Int64, Float32, Float64];
    let rank = |data_type| NUMBERS.iter().position(|number| number == data_type);
    if let (Some(left), Some(right)) = (rank(left), rank(right)) {
        return Some(NUMBERS[left.max(right)].clone());
    }
    Some(match (left, right) {
        _ if left == right => left.clone(),
        (Null, other) | (other, Null) => other.clone(),
        _ if let (Some(a), Some(b)) = (shape(left), shape(right)) => {
            let (whole, scale) = ((a.0 - a.1).max(b.0 - b.1), a.1.max(b.1));
            decimal(whole + scale, scale.min((MOST_DIGITS - whole).max(0)))
        }
        _ if left.is_numeric() && right.is_numeric() => Float64,
        (Utf8, other) | (other, Utf8) if other.is_numeric() || other.is_temporal() => Utf8,
        (Timestamp(unit, zone), Timestamp(other_unit, other_zone)) => {
            Timestamp(*unit.max(other_unit), zone.clone().or_else(|| other_zone.clone()))
        }
        (time @ Timestamp(..), Date32) | (Date32, time @ Timestamp(..)) => time.clone(),
        (&DAYS, &ELAPSED) | (&ELAPSED, &DAYS) => ELAPSED,
        _ if is_interval(left) && is_interval(right) => MIXED,
        (List(a), List(b)) => list_of(wider(a.data_type(), b.data_type())?),
        (Struct(a), Struct(b)) if a.len() == b.len() => {
            let types = a.iter().zip(b).map(|(a, b)| wider(a.data_type(), b.data_type()));
            struct_of(a, types.collect::<Option<Vec<_>>>()?)
        }
        _ => {
            let (a, b) = entry_types(left).zip(entry_types(right))?;
            map_of(wider(a.0, b.0)?, wider(a.1, b.1)?)
        }
    })
}

/// A type as Spark's SQL spells it.
pub fn name(data_type: &DataType) -> String {
    match &usual(data_type) {
        Null => "void",
        Boolean => "boolean",
        Int8 => "tinyint",
        Int16 => "smallint",
        Int32 => "int",
        Int64 => "bigint",
        Float32 => "float",
        Float64 => "double",
        Utf8 => "string",
        Binary => "binary",
        Date32 => "date",
        Timestamp(_, Some(_)) => "timestamp",
        Timestamp(_, None) => "timestamp_ntz",
        &MONTHS => "interval year to month",
        &DAYS => "interval day",
        &ELAPSED => "interval day to second",
        &MIXED => "interval",
        Decimal128(digits, scale) => return format!("decimal({digits},{scale})"),
        List(item) => return format!("array<{}>", name(item.data_type())),
        Struct(fields) => {
            let field =
                |field: &Arc<Field>| format!("{}:{}", field.name(), name(field.data_type()));
            return format!("struct<{}>", Vec::from_iter(fields.iter().map(field)).join(","));
        }
        map if let Some((key, value)) = entry_types(map) => {
            return format!("map<{},{}>", name(key), name(value));
        }
        other => return pivotry_base::types::type_name(other),
    }
    .to_owned()
}
