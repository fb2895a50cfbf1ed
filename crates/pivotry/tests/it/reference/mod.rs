//! A naive engine over rows of plain values. It is slow so that it can be obviously right, and the
//! properties hold every path of the real engine against it.
//!
//! It shares one piece of logic with the real engine: how a value is spelt as text.

mod functions;
mod grouping;
mod reshaping;
pub mod signals;
mod table;
mod value;

pub use functions::{Call, Function, Measure};
pub use grouping::{Pivot, Spread};
pub use table::{Column, Table};
pub use value::Value;

use arrow::datatypes::DataType;

/// A value as CSV spells it. Null stays null.
pub fn spell(value: &Value, data_type: &DataType) -> Option<String> {
    let array = crate::generate::plain_array(data_type, std::slice::from_ref(value));
    pivotry_base::spell::spell(&array).unwrap().iter().next().flatten().map(str::to_owned)
}
