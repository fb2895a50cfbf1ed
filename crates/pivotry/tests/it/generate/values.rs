//! Values of any type.

use arrow::datatypes::{DataType, i256};
use fastrand::Rng;
use pivotry_base::coded::value_type;
use pivotry_base::types::{decimal_shape, list_item};

use super::{bounds, one_in, pick, tick};
use crate::reference::Value;

/// Which of its type's values a column has.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Style {
    /// Small numbers, whose sums and products lose no digits, and short text.
    Tame,
    /// Neighbours at the low end of the type, and text with a long common start.
    Lowest,
    /// The same at the high end.
    Highest,
    /// Anything, the extremes above all.
    Wild,
}

/// A value that is not null, if the type has one.
pub fn value(rng: &mut Rng, data_type: &DataType, style: Style) -> Value {
    use DataType::*;
    let part = |rng: &mut Rng, field: &arrow::datatypes::Field| match field.is_nullable() {
        true if one_in(rng, 5) => Value::Null,
        _ => value(rng, field.data_type(), style),
    };
    match value_type(data_type) {
        Null => Value::Null,
        Boolean => Value::Bool(rng.bool()),
        float if float.is_floating() => Value::Float(self::float(rng, float, style)),
        Utf8 | LargeUtf8 | Utf8View => Value::Text(text(rng, style)),
        Binary | LargeBinary | BinaryView => {
            Value::Bytes(text(rng, style).bytes().map(|byte| byte.wrapping_sub(b'b')).collect())
        }
        FixedSizeBinary(width) => {
            Value::Bytes((0..*width).map(|_| pick(rng, &[0, 0, 1, 127, 128, 255])).collect())
        }
        Struct(fields) => Value::Struct(fields.iter().map(|field| part(rng, field)).collect()),
        FixedSizeList(item, size) => Value::List((0..*size).map(|_| part(rng, item)).collect()),
        Map(entries, _) => {
            let mut entries: Vec<_> = (0..rng.usize(..4)).map(|_| part(rng, entries)).collect();
            entries.sort_by(|a, b| a.compare(b, false));
            entries.dedup_by(|a, b| a.parts()[0].is_same_key(&b.parts()[0]));
            Value::List(entries)
        }
        other => match list_item(other) {
            Some(item) => {
                let length = pick(rng, &[0, 0, 1, 1, 2, 2, 3, 7]);
                Value::List((0..length).map(|_| part(rng, item)).collect())
            }
            None => Value::Int(integer(rng, other, style)),
        },
    }
}

/// What the literal `1` is in a type, if it is anything.
pub fn one(data_type: &DataType) -> Option<Value> {
    match decimal_shape(data_type) {
        Some((_, scale)) => Some(Value::count(10usize.pow(scale as u32))),
        None if data_type.is_integer() => Some(Value::count(1)),
        None if data_type.is_floating() => Some(Value::Float(1.0)),
        None => data_type.is_string().then(|| Value::Text("1".into())),
    }
}

fn integer(rng: &mut Rng, data_type: &DataType, style: Style) -> i256 {
    let (least, most) = bounds(data_type);
    let tick = i256::from_i128(tick(data_type));
    let steps = i256::from(rng.i64(0..120)) * tick;
    match style {
        Style::Tame => least.max(i256::from(-20) * tick) + steps,
        Style::Lowest => least + steps,
        Style::Highest => most - steps,
        Style::Wild => {
            let end = pick(rng, &[least, most]);
            let bits = rng.u32(..63);
            let divisor = if rng.bool() { 1 } else { rng.i64(1..=1 << bits) };
            end / tick / i256::from(divisor) * tick
        }
    }
}

fn float(rng: &mut Rng, data_type: &DataType, style: Style) -> f64 {
    let small = f64::from(rng.i32(-40..200)) / 4.0;
    let odd = [f64::NAN, -f64::NAN, f64::INFINITY, f64::NEG_INFINITY, 0.0, -0.0];
    match (style, data_type) {
        (Style::Tame, _) => small,
        _ if one_in(rng, 3) => pick(rng, &odd),
        (Style::Wild, DataType::Float64) => small * 10f64.powi(rng.i32(-300..300)),
        (Style::Wild, DataType::Float32) => f64::from(small as f32 * 10f32.powi(rng.i32(-30..30))),
        _ => small,
    }
}

fn text(rng: &mut Rng, style: Style) -> String {
    // Views keep up to 12 bytes inline, and short keys are packed into words of 8 or 16.
    let (start, letters) = match style {
        Style::Tame => (0, &['a', 'b', 'c', 'B', 'é'][..]),
        Style::Lowest => (pick(rng, &[5, 6, 10, 14]), &['a', 'b', '\0'][..]),
        Style::Highest => (pick(rng, &[30, 70]), &['a', 'b', 'c'][..]),
        Style::Wild => (pick(rng, &[0, 0, 7, 11, 15]), &['a', ',', ' ', '\0', '"', '語', '🦀'][..]),
    };
    let end: String = (0..rng.usize(..4)).map(|_| pick(rng, letters)).collect();
    "x".repeat(start) + &end
}
