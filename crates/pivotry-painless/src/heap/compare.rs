//! `equals`, hashing and `compareTo`. An `int` and a `long` of one value count as the same, since files
//! do not say which of the two Elasticsearch would have made of a number.

use std::cmp::Ordering;

use ahash::RandomState;

use super::Heap;
use crate::number::compare_doubles;
use crate::value::Part;
use crate::{Error, Result, Value};

/// Fixed, so that a constant's hash holds in every heap. No order depends on it.
static HASHER: RandomState = RandomState::with_seeds(1, 2, 3, 4);

impl Heap {
    /// Whether two values have the same contents.
    pub fn equal(&mut self, a: Value, b: Value) -> Result<bool> {
        self.equal_at(a, b, 0)
    }

    pub(super) fn equal_at(&mut self, a: Value, b: Value, depth: usize) -> Result<bool> {
        let depth = self.descend(depth)?;
        Ok(match (a, b) {
            (Value::Double(a), Value::Double(b)) => compare_doubles(a, b).is_eq(),
            (Value::Float(a), Value::Float(b)) => compare_doubles(a.into(), b.into()).is_eq(),
            _ if a == b => true,
            (Value::Int(_) | Value::Long(_), Value::Int(_) | Value::Long(_)) => {
                a.as_long() == b.as_long()
            }
            (Value::Text(a), Value::Text(b)) => {
                self.spend_bytes(self.str(a).len().min(self.str(b).len()))?;
                self.str(a) == self.str(b)
            }
            _ if self.size(a) != self.size(b) => false,
            (Value::List(a) | Value::Field(a), Value::List(b) | Value::Field(b))
            | (Value::Entry(a), Value::Entry(b))
            | (Value::Optional(a), Value::Optional(b)) => {
                for at in 0..self.slice(a).len() {
                    if !self.equal_at(self.slice(a)[at], self.slice(b)[at], depth)? {
                        return Ok(false);
                    }
                }
                true
            }
            (Value::Map(own), Value::Map(other))
            | (
                Value::Set(own) | Value::View(own, Part::Keys),
                Value::Set(other) | Value::View(other, Part::Keys),
            ) => {
                for (key, value) in self.entries(own)? {
                    let key = self.key(key)?;
                    let Some(found) = self.get_at(other, key, depth)? else { return Ok(false) };
                    if matches!(a, Value::Map(_)) && !self.equal_at(value, found, depth)? {
                        return Ok(false);
                    }
                }
                true
            }
            _ => false,
        })
    }

    pub(super) fn hash(&mut self, value: Value, depth: usize) -> Result<u64> {
        let depth = self.descend(depth)?;
        let bits = match value {
            Value::Text(id) => {
                self.spend_bytes(self.str(id).len())?;
                return Ok(HASHER.hash_one(self.str(id)));
            }
            Value::Char(_) | Value::Int(_) | Value::Long(_) => value.long()? as u64,
            Value::Float(_) | Value::Double(_) => {
                Some(value.double()?).filter(|value| !value.is_nan()).map_or(0, f64::to_bits)
            }
            Value::Bool(value) => value.into(),
            Value::Time(micros, ..) | Value::Duration(micros) => micros as u64,
            Value::Constant(constant) => constant.ordinal.into(),
            Value::List(id) | Value::Field(id) | Value::Entry(id) | Value::Optional(id) => {
                let mut bits = 0;
                for at in 0..self.slice(id).len() {
                    bits = HASHER.hash_one((bits, self.hash(self.slice(id)[at], depth)?));
                }
                bits
            }
            Value::Map(id) | Value::Set(id) | Value::View(id, Part::Keys) => {
                let mut bits = 0;
                for (key, own) in self.entries(id)? {
                    let own = if matches!(value, Value::Map(_)) { own } else { Value::Null };
                    bits ^= HASHER.hash_one((self.hash(key, depth)?, self.hash(own, depth)?));
                }
                bits
            }
            // What is equal only to itself may still move to another heap, so its id is no hash.
            _ => 0,
        };
        Ok(HASHER.hash_one(bits))
    }

    /// The natural order.
    pub(crate) fn order(&mut self, a: Value, b: Value) -> Result<Ordering> {
        Ok(self.compare_to(a, b)?.cmp(&0))
    }

    /// What `compareTo` gives, which for strings is more than a sign.
    pub(crate) fn compare_to(&mut self, a: Value, b: Value) -> Result<i32> {
        self.spend(1)?;
        let order = match (a, b) {
            (Value::Text(a), Value::Text(b)) => {
                self.spend_bytes(self.str(a).len() + self.str(b).len())?;
                let (a, b) = (self.str(a).encode_utf16(), self.str(b).encode_utf16());
                return Ok(match a.clone().zip(b.clone()).find(|(a, b)| a != b) {
                    Some((a, b)) => i32::from(a) - i32::from(b),
                    None => a.count() as i32 - b.count() as i32,
                });
            }
            (Value::Bool(a), Value::Bool(b)) => a.cmp(&b),
            (Value::Time(a, ..), Value::Time(b, ..)) | (Value::Duration(a), Value::Duration(b)) => {
                a.cmp(&b)
            }
            (Value::Constant(a), Value::Constant(b)) => {
                return Ok(i32::from(a.ordinal) - i32::from(b.ordinal));
            }
            _ => match (a.as_long().zip(b.as_long()), a.as_double().zip(b.as_double())) {
                (Some((a, b)), _) => a.cmp(&b),
                (_, Some((a, b))) => compare_doubles(a, b),
                _ => {
                    let message = format!("cannot order {} and {}", a.class_name(), b.class_name());
                    return Err(Error::thrown("ClassCastException", message));
                }
            },
        };
        Ok(order as i32)
    }
}
