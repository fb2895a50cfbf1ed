//! One value of any Arrow type, without its layout.

use std::cmp::Ordering;

use arrow::array::{Array, ArrayRef, AsArray, downcast_run_array};
use arrow::compute::cast;
use arrow::datatypes::{DataType, Float64Type, i256};
use pivotry::ErrorKind;
use pivotry_base::types::decimal_shape;

#[derive(Clone, Debug)]
pub enum Value {
    Null,
    Bool(bool),
    /// An integer, the unscaled digits of a decimal, or the ticks of a date, time or duration.
    Int(i256),
    Float(f64),
    Text(String),
    Bytes(Vec<u8>),
    /// A list, or the entries of a map.
    List(Vec<Value>),
    Struct(Vec<Value>),
    /// Expected only: a computed float, and how far rounding may move it.
    Near(f64, f64),
    /// Expected only: a value that cannot be given, so that the whole run must fail.
    Fails(ErrorKind),
}

impl Value {
    pub fn count(count: usize) -> Self {
        Self::Int(i256::from_i128(count as i128))
    }

    pub fn is_null(&self) -> bool {
        matches!(self, Self::Null)
    }

    pub fn int(&self) -> i256 {
        match self {
            Self::Int(int) => *int,
            Self::Bool(flag) => i256::from(i64::from(*flag)),
            other => panic!("{other:?} is not exact"),
        }
    }

    /// The nearest float to a number of this type.
    pub fn float(&self, data_type: &DataType) -> f64 {
        let scale = decimal_shape(data_type).map_or(0, |(_, scale)| scale);
        match self {
            Self::Float(float) => *float,
            exact => format!("{}e{}", exact.int(), -scale).parse().unwrap(),
        }
    }

    /// The items of a list or the fields of a struct; null has none.
    pub fn parts(&self) -> &[Value] {
        match self {
            Self::List(parts) | Self::Struct(parts) => parts,
            _ => &[],
        }
    }

    /// The order of keys: nulls last in both directions, one zero, and one NaN above every other float.
    pub fn compare(&self, other: &Self, descending: bool) -> Ordering {
        let ascending = match (self, other) {
            (Self::Null, _) | (_, Self::Null) => return self.is_null().cmp(&other.is_null()),
            (Self::Bool(a), Self::Bool(b)) => a.cmp(b),
            (Self::Int(a), Self::Int(b)) => a.cmp(b),
            (Self::Float(a), Self::Float(b)) => {
                a.partial_cmp(b).unwrap_or(a.is_nan().cmp(&b.is_nan()))
            }
            (Self::Text(a), Self::Text(b)) => a.cmp(b),
            (Self::Bytes(a), Self::Bytes(b)) => a.cmp(b),
            (Self::List(a), Self::List(b)) | (Self::Struct(a), Self::Struct(b)) => {
                let mut pairs = a.iter().zip(b).map(|(a, b)| a.compare(b, descending));
                match pairs.find(|order| order.is_ne()) {
                    Some(order) => return order,
                    None => a.len().cmp(&b.len()),
                }
            }
            _ => panic!("{self:?} and {other:?} have no order"),
        };
        if descending { ascending.reverse() } else { ascending }
    }

    pub fn is_same_key(&self, other: &Self) -> bool {
        self.compare(other, false).is_eq()
    }

    /// The value with `float` applied to its floats, at any depth.
    pub fn map_floats(&self, float: fn(f64) -> Self) -> Self {
        let parts = || self.parts().iter().map(|part| part.map_floats(float)).collect();
        match self {
            Self::Float(value) => float(*value),
            Self::List(_) => Self::List(parts()),
            Self::Struct(_) => Self::Struct(parts()),
            other => other.clone(),
        }
    }

    /// The value as it comes out of a key column, where -0.0 is 0.0.
    pub fn as_key(&self) -> Self {
        self.map_floats(|float| Self::Float(float + 0.0))
    }

    /// Whether `actual` is this expected value. The sign of a zero counts, unless it was computed.
    pub fn accepts(&self, actual: &Self) -> bool {
        match (self, actual) {
            (Self::Float(a) | Self::Near(a, _), Self::Float(b)) if a.is_nan() => b.is_nan(),
            (Self::Float(a), Self::Float(b)) => a.to_bits() == b.to_bits(),
            (Self::Near(a, slack), Self::Float(b)) => a == b || (a - b).abs() <= *slack,
            (Self::List(a), Self::List(b)) | (Self::Struct(a), Self::Struct(b)) => {
                a.len() == b.len() && a.iter().zip(b).all(|(a, b)| a.accepts(b))
            }
            _ => same_kind(self, actual) && self.is_same_key(actual),
        }
    }

    /// The values of a column.
    pub fn all(array: &dyn Array) -> Vec<Self> {
        let nulls = array.logical_nulls();
        let is_null = |row| nulls.as_ref().is_some_and(|nulls| nulls.is_null(row));
        let values = slots(array).into_iter().enumerate();
        values.map(|(row, value)| if is_null(row) { Self::Null } else { value }).collect()
    }
}

fn same_kind(a: &Value, b: &Value) -> bool {
    std::mem::discriminant(a) == std::mem::discriminant(b)
}

/// What each slot of a column holds, null or not.
fn slots(array: &dyn Array) -> Vec<Value> {
    use DataType::*;
    let rows = 0..array.len();
    let lists = |items: &dyn Fn(usize) -> ArrayRef| {
        rows.clone().map(|row| Value::List(Value::all(&items(row)))).collect()
    };
    let converted = |to| cast(array, &to).unwrap();
    match array.data_type() {
        _ if array.logical_null_count() == array.len() => vec![Value::Null; array.len()],
        Boolean => array.as_boolean().values().iter().map(Value::Bool).collect(),
        Float16 | Float32 | Float64 => {
            let floats = converted(Float64);
            floats.as_primitive::<Float64Type>().values().iter().map(|&x| Value::Float(x)).collect()
        }
        Utf8 | LargeUtf8 | Utf8View => {
            let texts = converted(Utf8);
            rows.map(|row| Value::Text(texts.as_string::<i32>().value(row).into())).collect()
        }
        Binary | LargeBinary | BinaryView | FixedSizeBinary(_) => {
            let bytes = converted(Binary);
            rows.map(|row| Value::Bytes(bytes.as_binary::<i32>().value(row).into())).collect()
        }
        List(_) => lists(&|row| array.as_list::<i32>().value(row)),
        LargeList(_) => lists(&|row| array.as_list::<i64>().value(row)),
        ListView(_) => lists(&|row| array.as_list_view::<i32>().value(row)),
        LargeListView(_) => lists(&|row| array.as_list_view::<i64>().value(row)),
        FixedSizeList(..) => lists(&|row| array.as_fixed_size_list().value(row)),
        Map(..) => lists(&|row| std::sync::Arc::new(array.as_map().value(row))),
        Struct(_) => {
            let fields = array.as_struct().columns().iter().map(|field| Value::all(field));
            let fields: Vec<_> = fields.collect();
            rows.map(|row| Value::Struct(fields.iter().map(|field| field[row].clone()).collect()))
                .collect()
        }
        Dictionary(..) => {
            let dictionary = array.as_any_dictionary();
            let entries = Value::all(dictionary.values());
            dictionary.normalized_keys().iter().map(|&key| entries[key].clone()).collect()
        }
        RunEndEncoded(..) => downcast_run_array!(
            array => {
                let runs = Value::all(array.values());
                rows.map(|row| runs[array.get_physical_index(row)].clone()).collect()
            },
            _ => unreachable!()
        ),
        _ => integers(array),
    }
}

/// Every other type is an integer of some width.
fn integers(array: &dyn Array) -> Vec<Value> {
    let (data, data_type) = (array.to_data(), array.data_type());
    let width = data_type.primitive_width().unwrap();
    let slots = data.buffers()[0].chunks(width).skip(data.offset()).take(data.len());
    let widen = |bytes: &[u8]| {
        let is_negative = !data_type.is_unsigned_integer() && bytes[width - 1] >= 0x80;
        let mut wide = [if is_negative { 0xff } else { 0 }; 32];
        wide[..width].copy_from_slice(bytes);
        Value::Int(i256::from_le_bytes(wide))
    };
    slots.map(widen).collect()
}
