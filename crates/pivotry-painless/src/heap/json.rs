//! Values from and to JSON.

use serde_json::Value as Json;

use super::{Heap, Object};
use crate::time::{Form, spell_instant};
use crate::{Error, Result, Value};

/// The one key of the object that stands for an instant in JSON: `{"$date": "2024-01-05T09:15:00Z"}`.
pub const DATE_KEY: &str = "$date";

impl Heap {
    /// A JSON value as maps and lists. A whole number is an `int` if it fits one, as in Elasticsearch.
    pub fn parsed(&mut self, json: &Json) -> Result<Value> {
        self.parsed_at(json, 0)
    }

    fn parsed_at(&mut self, json: &Json, depth: usize) -> Result<Value> {
        let depth = self.descend(depth)?;
        Ok(match json {
            Json::Null => Value::Null,
            Json::Bool(value) => Value::Bool(*value),
            Json::Number(number) => match number.as_i64() {
                Some(long) => i32::try_from(long).map_or(Value::Long(long), Value::Int),
                None => number.as_f64().map_or(Value::Null, Value::Double),
            },
            Json::String(text) => self.text(text.as_str()),
            Json::Array(items) => {
                let items = items.iter().map(|item| self.parsed_at(item, depth));
                let items = items.collect::<Result<_>>()?;
                self.list(items)
            }
            Json::Object(members) => {
                let map = self.map();
                for (key, value) in members {
                    let (key, value) = (self.text(key.as_str()), self.parsed_at(value, depth)?);
                    self.put(map, key, value)?;
                }
                Value::Map(map)
            }
        })
    }

    /// A value as JSON text. NaN and infinities are null, and instants are under a [`DATE_KEY`].
    pub fn to_json(&mut self, value: Value) -> Result<String> {
        let mut out = String::new();
        self.write_json(value, &mut out, 0)?;
        Ok(out)
    }

    fn write_json(&mut self, value: Value, out: &mut String, depth: usize) -> Result<()> {
        let depth = self.descend(depth)?;
        let date = |text: &str| serde_json::json!({ DATE_KEY: text });
        let scalar = match (value, value.id().map(|id| self.object(id))) {
            (Value::Null, _) => Json::Null,
            (Value::Bool(value), _) => value.into(),
            (Value::Int(value), _) => value.into(),
            (Value::Long(value), _) => value.into(),
            (Value::Double(value), _) => value.into(),
            // Through its digits, so that 0.1f stays 0.1.
            (Value::Float(value), _) => value.to_string().parse::<f64>().ok().into(),
            (Value::Text(_), Some(Object::Text { text, is_instant: true })) => date(text),
            (Value::Time(micros, _, Form::Zoned | Form::Instant), _) => {
                date(&spell_instant(micros)?)
            }
            (Value::Map(id), _) => {
                let entries = self.entries(id)?;
                return self.write_object(&entries, out, depth);
            }
            (Value::Entry(_), Some(Object::List(pair))) => {
                return self.write_object(&[(pair.items[0], pair.items[1])], out, depth);
            }
            _ if value.is_collection() => {
                out.push('[');
                for (index, item) in self.items(value)?.into_iter().enumerate() {
                    out.push_str(if index == 0 { "" } else { "," });
                    self.write_json(item, out, depth)?;
                }
                return self.append("]", out);
            }
            (Value::Stream(_) | Value::Optional(_) | Value::Iterator(_) | Value::Doc, _)
            | (Value::Function(_) | Value::Matcher(_) | Value::Formatter(..), _) => {
                return Err(Error::argument(format!("{} cannot be a result", value.class_name())));
            }
            _ => self.print(value)?.into(),
        };
        self.append(&self.with_original(value, scalar).to_string(), out)
    }

    fn write_object(
        &mut self,
        entries: &[(Value, Value)],
        out: &mut String,
        depth: usize,
    ) -> Result<()> {
        let are_texts = entries.iter().all(|(key, _)| matches!(key, Value::Text(_)));
        let mut names = std::collections::HashSet::new();
        out.push('{');
        for (index, &(key, value)) in entries.iter().enumerate() {
            let name = self.print(key)?;
            if !are_texts && !names.insert(name.clone()) {
                return Err(Error::argument(format!("two keys of a map are both spelt '{name}'")));
            }
            out.push_str(if index == 0 { "" } else { "," });
            self.append(&format!("{}:", Json::from(name)), out)?;
            self.write_json(value, out, depth)?;
        }
        self.append("}", out)
    }
}
