//! Types in the user's words, and the type that several columns widen to.

use std::collections::HashMap;
use std::sync::Arc;

use arrow::array::timezone::Tz;
use arrow::datatypes::{DataType, Field, FieldRef, Fields, TimeUnit};

use crate::coded::value_type;
use crate::{Error, Result, names};

/// The types that are one word: first the name that we print, then its other spellings.
const WORDS: [(&[&str], DataType); 20] = [
    (&["text", "string", "str", "varchar", "char", "character varying", "utf8"], DataType::Utf8),
    (&["integer", "int", "bigint", "long", "int64"], DataType::Int64),
    (&["float", "double", "double precision", "float64", "float8", "number"], DataType::Float64),
    (&["boolean", "bool"], DataType::Boolean),
    (&["date"], DataType::Date32),
    (
        &["timestamp", "datetime", "timestamp without time zone"],
        DataType::Timestamp(TimeUnit::Microsecond, None),
    ),
    (&["time"], DataType::Time64(TimeUnit::Microsecond)),
    (&["duration"], DataType::Duration(TimeUnit::Microsecond)),
    (&["decimal(18,3)", "decimal", "numeric"], DataType::Decimal128(18, 3)),
    (&["binary", "blob", "bytea", "varbinary"], DataType::Binary),
    (&["int8", "tinyint"], DataType::Int8),
    (&["int16", "smallint", "int2"], DataType::Int16),
    (&["int32", "int4"], DataType::Int32),
    (&["uint8", "utinyint"], DataType::UInt8),
    (&["uint16", "usmallint"], DataType::UInt16),
    (&["uint32", "uinteger"], DataType::UInt32),
    (&["uint64", "ubigint"], DataType::UInt64),
    (&["float16"], DataType::Float16),
    (&["float32", "real", "float4"], DataType::Float32),
    (&["null"], DataType::Null),
];

const JSON_EXTENSION: &str = "arrow.json";

const UNITS: [(&str, &str, TimeUnit); 4] = [
    ("s", "0", TimeUnit::Second),
    ("ms", "3", TimeUnit::Millisecond),
    ("us", "6", TimeUnit::Microsecond),
    ("ns", "9", TimeUnit::Nanosecond),
];

/// A type as users write it. Layouts that hold the same values, such as views, share one name.
pub fn type_name(data_type: &DataType) -> String {
    use DataType::*;
    let data_type = value_type(data_type);
    if let Some((words, _)) = WORDS.iter().find(|(_, known)| known == data_type) {
        return words[0].to_owned();
    }
    if let Some((precision, scale)) = decimal_shape(data_type) {
        return format!("decimal({precision},{scale})");
    }
    if let Some(item) = list_item(data_type) {
        return format!("list<{}>", type_name(item.data_type()));
    }
    let unit = |unit: &TimeUnit| UNITS.iter().find(|known| known.2 == *unit).map_or("", |u| u.0);
    let list = |fields: &Fields, show: fn(&FieldRef) -> String| {
        fields.iter().map(show).collect::<Vec<_>>().join(", ")
    };
    match data_type {
        LargeUtf8 | Utf8View => "text".to_owned(),
        LargeBinary | BinaryView | FixedSizeBinary(_) => "binary".to_owned(),
        Date64 => "date".to_owned(),
        Timestamp(precision, None) => format!("timestamp({})", unit(precision)),
        Timestamp(precision, Some(zone)) => format!("timestamp({}, {zone})", unit(precision)),
        Time32(precision) | Time64(precision) => format!("time({})", unit(precision)),
        Duration(precision) => format!("duration({})", unit(precision)),
        Interval(_) => "interval".to_owned(),
        Struct(fields) => {
            let show =
                |field: &FieldRef| format!("{}: {}", field.name(), type_name(field.data_type()));
            format!("struct<{}>", list(fields, show))
        }
        Map(entries, _) => match entries.data_type() {
            Struct(parts) => format!("map<{}>", list(parts, |part| type_name(part.data_type()))),
            _ => "map".to_owned(),
        },
        other => other.to_string().to_lowercase(),
    }
}

/// The type that a user named: one of [`type_name`]'s flat types or lists, or a usual SQL spelling.
pub fn parse_type(text: &str) -> Result<DataType> {
    let text = text.trim();
    let depth = text.matches(['<', '[']).count();
    (depth <= 256).then(|| read_type(text)).flatten().ok_or_else(|| {
        let words = WORDS.iter().flat_map(|(words, _)| words.iter().copied());
        let help = names::nearest(text, words).map_or_else(
            || {
                "the types are text, integer, float, boolean, date, timestamp and decimal(p,s)"
                    .into()
            },
            |near| format!("did you mean '{near}'?"),
        );
        Error::job(format!("unknown type '{text}'")).with_help(help)
    })
}

fn read_type(text: &str) -> Option<DataType> {
    let lower = text.to_ascii_lowercase();
    if let Some((_, known)) = WORDS.iter().find(|(words, _)| words.contains(&lower.as_str())) {
        return Some(known.clone());
    }
    if ["timestamptz", "timestamp with time zone"].contains(&lower.as_str()) {
        return Some(DataType::Timestamp(TimeUnit::Microsecond, Some("UTC".into())));
    }
    let item = if lower.starts_with("list<") {
        text[5..].strip_suffix('>')
    } else {
        text.strip_suffix("[]")
    };
    if let Some(item) = item {
        return Some(DataType::new_list(read_type(item.trim())?, true));
    }
    let (name, arguments) = text.strip_suffix(')')?.split_once('(')?;
    let arguments: Vec<_> = arguments.split(',').map(str::trim).collect();
    let unit = |word: &str| UNITS.iter().find(|u| u.0 == word || u.1 == word).map(|u| u.2);
    match (read_type(name.trim())?, arguments.as_slice()) {
        (DataType::Utf8, [length]) => length.parse::<u64>().ok().map(|_| DataType::Utf8),
        (DataType::Decimal128(..), [precision]) => decimal(precision.parse().ok()?, 0),
        (DataType::Decimal128(..), [precision, scale]) => {
            decimal(precision.parse().ok()?, scale.parse().ok()?)
        }
        (DataType::Timestamp(_, zone), [word]) => Some(DataType::Timestamp(unit(word)?, zone)),
        (DataType::Timestamp(..), [word, zone]) if zone.parse::<Tz>().is_ok() => {
            Some(DataType::Timestamp(unit(word)?, Some((*zone).into())))
        }
        (DataType::Time64(_), [word]) => unit(word).map(time),
        (DataType::Duration(_), [word]) => unit(word).map(DataType::Duration),
        _ => None,
    }
}

/// The narrowest usual decimal type of this shape, if there is one.
pub fn decimal(precision: i32, scale: i32) -> Option<DataType> {
    let shape = (u8::try_from(precision).ok()?, i8::try_from(scale).ok()?);
    match precision {
        _ if scale > precision => None,
        1..=38 => Some(DataType::Decimal128(shape.0, shape.1)),
        39..=76 => Some(DataType::Decimal256(shape.0, shape.1)),
        _ => None,
    }
}

fn time(unit: TimeUnit) -> DataType {
    if unit <= TimeUnit::Millisecond { DataType::Time32(unit) } else { DataType::Time64(unit) }
}

/// The nanoseconds in one unit.
pub fn nanoseconds(unit: TimeUnit) -> i64 {
    match unit {
        TimeUnit::Second => 1_000_000_000,
        TimeUnit::Millisecond => 1_000_000,
        TimeUnit::Microsecond => 1_000,
        TimeUnit::Nanosecond => 1,
    }
}

/// Whether the type is text, in any layout.
pub fn is_text(data_type: &DataType) -> bool {
    matches!(data_type, DataType::Utf8 | DataType::LargeUtf8 | DataType::Utf8View)
}

/// Whether a field's text is JSON already, and so is written into JSON as it stands.
pub fn is_json(field: &Field) -> bool {
    field.extension_type_name() == Some(JSON_EXTENSION)
}

/// A field of text, marked as JSON.
pub fn as_json(mut field: Field) -> Field {
    for (key, value) in [("name", JSON_EXTENSION), ("metadata", "")] {
        field.metadata_mut().insert(format!("ARROW:extension:{key}"), value.to_owned());
    }
    field
}

/// Whether the type is bytes, in any layout.
pub fn is_binary(data_type: &DataType) -> bool {
    use DataType::*;
    matches!(data_type, Binary | LargeBinary | BinaryView | FixedSizeBinary(_))
}

/// The items of a list, in any layout.
pub fn list_item(data_type: &DataType) -> Option<&FieldRef> {
    use DataType::*;
    match data_type {
        List(item) | LargeList(item) | ListView(item) | LargeListView(item) => Some(item),
        FixedSizeList(item, _) => Some(item),
        _ => None,
    }
}

/// The same kind of list or map, of other items.
pub fn with_item_field(data_type: &DataType, item: &FieldRef) -> DataType {
    let item = Arc::clone(item);
    match data_type {
        DataType::List(_) => DataType::List(item),
        DataType::LargeList(_) => DataType::LargeList(item),
        DataType::ListView(_) => DataType::ListView(item),
        DataType::LargeListView(_) => DataType::LargeListView(item),
        DataType::FixedSizeList(_, size) => DataType::FixedSizeList(item, *size),
        DataType::Map(_, sorted) => DataType::Map(item, *sorted),
        other => other.clone(),
    }
}

/// The precision and scale of a decimal type, of any width.
pub fn decimal_shape(data_type: &DataType) -> Option<(i32, i32)> {
    use DataType::*;
    match data_type {
        Decimal32(p, s) | Decimal64(p, s) | Decimal128(p, s) | Decimal256(p, s) => {
            Some((i32::from(*p), i32::from(*s)))
        }
        _ => None,
    }
}

/// The precision and scale of the decimal that holds every value of an integer or decimal type.
pub fn exact_shape(data_type: &DataType) -> Option<(i32, i32)> {
    use DataType::*;
    match data_type {
        Int8 | UInt8 => Some((3, 0)),
        Int16 | UInt16 => Some((5, 0)),
        Int32 | UInt32 => Some((10, 0)),
        Int64 => Some((19, 0)),
        UInt64 => Some((20, 0)),
        other => decimal_shape(other),
    }
}

/// The type that the values of two types widen to, if they have one.
///
/// Single values may still not fit, such as a huge integer among floats, which is for
/// [`exact`](crate::convert::exact) to find.
pub fn common_type(left: &DataType, right: &DataType) -> Option<DataType> {
    use DataType::*;
    if left == right {
        return Some(left.clone());
    }
    Some(match (value_type(left), value_type(right)) {
        (a, b) if a == b => a.clone(),
        (Null, other) | (other, Null) => other.clone(),
        (a, b) if a.is_numeric() && b.is_numeric() => common_number(a, b)?,
        (a, b) if is_text(a) && is_text(b) => {
            if a == &LargeUtf8 || b == &LargeUtf8 {
                LargeUtf8
            } else {
                Utf8View
            }
        }
        (a, b) if is_binary(a) && is_binary(b) => LargeBinary,
        (Date32 | Date64, Date32 | Date64) => Date64,
        (Date32 | Date64, stamp @ Timestamp(..)) | (stamp @ Timestamp(..), Date32 | Date64) => {
            stamp.clone()
        }
        // A time with no zone is no instant, so it has nothing in common with one that has.
        (Timestamp(a, a_zone), Timestamp(b, b_zone)) if a_zone.is_some() == b_zone.is_some() => {
            Timestamp(*a.max(b), if a_zone == b_zone { a_zone.clone() } else { Some("UTC".into()) })
        }
        (Time32(a) | Time64(a), Time32(b) | Time64(b)) => time(*a.max(b)),
        (Duration(a), Duration(b)) => Duration(*a.max(b)),
        (Struct(a), Struct(b)) => Struct(common_fields(a, b)?),
        (Map(a, _), Map(b, _)) => {
            let (Struct(a_parts), Struct(b_parts)) = (a.data_type(), b.data_type()) else {
                return None;
            };
            let parts = a_parts.iter().zip(b_parts).map(|(a, b)| common_field(a, b));
            let entries = Struct(parts.collect::<Option<_>>()?);
            Map(Arc::new(Field::new(a.name(), entries, false)), false)
        }
        (a, b) => {
            let item = common_field(list_item(a)?, list_item(b)?)?;
            let large = |list: &DataType| matches!(list, LargeList(_) | LargeListView(_));
            if large(a) || large(b) { LargeList(item) } else { List(item) }
        }
    })
}

fn common_number(left: &DataType, right: &DataType) -> Option<DataType> {
    use DataType::*;
    if left.is_integer() && right.is_integer() {
        let signed = left.is_signed_integer() || right.is_signed_integer();
        let bytes = |integer: &DataType| {
            let room_for_sign = if signed && integer.is_unsigned_integer() { 2 } else { 1 };
            integer.primitive_width().unwrap_or(8) * room_for_sign
        };
        return Some(match (signed, bytes(left).max(bytes(right))) {
            (true, 2) => Int16,
            (true, 4) => Int32,
            (true, 8) => Int64,
            (true, _) => Decimal128(20, 0),
            (false, 2) => UInt16,
            (false, 4) => UInt32,
            (false, _) => UInt64,
        });
    }
    match (exact_shape(left), exact_shape(right)) {
        (Some((a_digits, a_scale)), Some((b_digits, b_scale))) => {
            let scale = a_scale.max(b_scale);
            let digits = (a_digits - a_scale).max(b_digits - b_scale) + scale;
            // Few tools read more than 38 digits, so we go past that only if an input does.
            decimal(digits.min(if a_digits.max(b_digits) > 38 { 76 } else { 38 }), scale)
        }
        (None, None) if left != &Float64 && right != &Float64 => Some(Float32),
        _ => Some(Float64),
    }
}

/// The [`common_type`] of two fields. JSON text also holds structs and lists, which are then spelt as JSON.
pub fn common_field_type(left: &Field, right: &Field) -> Option<DataType> {
    let holding = |json: &Field, other: &Field| {
        (is_json(json) && value_type(other.data_type()).is_nested()).then_some(DataType::Utf8)
    };
    let common = common_type(left.data_type(), right.data_type());
    common.or_else(|| holding(left, right)).or_else(|| holding(right, left))
}

fn common_field(left: &FieldRef, right: &FieldRef) -> Option<FieldRef> {
    let data_type = common_field_type(left, right)?;
    let nullable = left.is_nullable() || right.is_nullable();
    let field = if &data_type == left.data_type() {
        left.as_ref().clone().with_nullable(nullable)
    } else {
        Field::new(left.name(), data_type, nullable)
    };
    Some(Arc::new(if is_json(left) || is_json(right) { as_json(field) } else { field }))
}

/// The fields of both structs, united by name in order of first appearance.
fn common_fields(left: &Fields, right: &Fields) -> Option<Fields> {
    let optional = |field: &FieldRef| Arc::new(field.as_ref().clone().with_nullable(true));
    let mut unmatched: HashMap<_, _> = right.iter().map(|field| (field.name(), field)).collect();
    let mut fields = Vec::with_capacity(left.len());
    for field in left {
        fields.push(match unmatched.remove(field.name()) {
            Some(twin) => common_field(field, twin)?,
            None => optional(field),
        });
    }
    fields.extend(right.iter().filter(|field| unmatched.contains_key(field.name())).map(optional));
    Some(fields.into())
}
