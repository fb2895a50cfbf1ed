//! Values of types that scripts lack, such as decimals and dates. A script sees a double or a string,
//! and if that ends up in JSON as it was, the original is written beside it.

use std::sync::Arc;

use serde_json::Value as Json;

use super::Heap;
use crate::{Error, Id, Result, Value};

/// The one key of the object that stands for such a value in JSON. It holds the name of the type, the
/// spelling, and the same value in plain JSON: `{"$typed": ["Decimal128(9, 2)", "2.5", 2.5]}`.
pub const TYPED_KEY: &str = "$typed";

/// How a value is recognised again. A double is no object, so it has only its bits.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Identity {
    Text(Id),
    Double(u64),
}

#[derive(Clone)]
pub(super) struct Original {
    type_name: Arc<str>,
    spelling: String,
    /// Whether it has digits that the double lacks.
    is_rounded: bool,
}

impl Identity {
    fn of(value: Value) -> Option<Self> {
        match value {
            Value::Text(id) => Some(Self::Text(id)),
            Value::Double(double) => Some(Self::Double(double.to_bits())),
            _ => None,
        }
    }
}

impl Heap {
    /// Makes a string stand for a value of another type. The caller keeps it from being collected.
    pub fn typed_text(&mut self, text: Value, type_name: &Arc<str>, spelling: &str) -> Value {
        let (type_name, spelling) = (Arc::clone(type_name), spelling.to_owned());
        let original = Original { type_name, spelling, is_rounded: false };
        self.originals.extend(Identity::of(text).zip(Some(original)));
        text
    }

    /// A double that stands for a number of another type, which is spelt without an exponent.
    pub fn typed_number(&mut self, type_name: &Arc<str>, spelling: &str) -> Result<Value> {
        let spelling = match spelling.contains('.') {
            true => spelling.trim_end_matches('0').trim_end_matches('.'),
            false => spelling,
        };
        let mut double: f64 =
            spelling.parse().map_err(|_| Error::fatal(format!("'{spelling}' is no number")))?;
        // Numbers that round to one double get its neighbours, so that neither is taken for the other.
        while self.original(Value::Double(double)).is_some_and(|other| other.spelling != spelling) {
            self.spend(1)?;
            double = double.next_up();
        }
        self.originals.entry(Identity::Double(double.to_bits())).or_insert_with(|| Original {
            type_name: Arc::clone(type_name),
            spelling: spelling.to_owned(),
            is_rounded: double.to_string() != spelling,
        });
        Ok(Value::Double(double))
    }

    /// From now on, no value stands for another.
    pub fn forget_originals(&mut self) {
        self.originals.clear();
    }

    fn original(&self, value: Value) -> Option<&Original> {
        self.originals.get(&Identity::of(value)?)
    }

    /// All the digits of the number that a double stands for, if it lacks some.
    pub(super) fn unrounded(&self, value: Value) -> Option<&str> {
        self.original(value).filter(|own| own.is_rounded).map(|own| own.spelling.as_str())
    }

    /// A value's JSON, under a [`TYPED_KEY`] if it stands for another.
    pub(super) fn with_original(&self, value: Value, json: Json) -> Json {
        let Some(Original { type_name, spelling, .. }) = self.original(value) else { return json };
        let plain = self.unrounded(value).map_or(json, Json::from);
        serde_json::json!({ TYPED_KEY: [&**type_name, spelling, plain] })
    }
}
