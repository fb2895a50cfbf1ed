//! Values as Java's `toString` writes them.

use super::Heap;
use crate::error::EXCEPTIONS;
use crate::number::spell_fraction;
use crate::{Result, Value, time};

impl Heap {
    /// A value as text.
    pub fn print(&mut self, value: Value) -> Result<String> {
        let mut out = String::new();
        self.write(value, &mut out, 0)?;
        Ok(out)
    }

    /// A value as a string.
    pub fn printed(&mut self, value: Value) -> Result<Value> {
        self.joined(&[value], "")
    }

    /// Several values as one string.
    pub fn joined(&mut self, values: &[Value], separator: &str) -> Result<Value> {
        let mut out = String::new();
        self.write_all(values, separator, &mut out, 0)?;
        Ok(self.text(out))
    }

    fn write_all(
        &mut self,
        values: &[Value],
        separator: &str,
        out: &mut String,
        depth: usize,
    ) -> Result<()> {
        for (index, value) in values.iter().enumerate() {
            self.append(if index == 0 { "" } else { separator }, out)?;
            self.write(*value, out, depth)?;
        }
        Ok(())
    }

    pub(crate) fn append(&mut self, text: &str, out: &mut String) -> Result<()> {
        self.spend_bytes(text.len())?;
        self.make_room(out.len() + text.len())?;
        out.push_str(text);
        Ok(())
    }

    fn write(&mut self, value: Value, out: &mut String, depth: usize) -> Result<()> {
        let depth = self.descend(depth)?;
        let text = match value {
            Value::Text(_) | Value::Builder(_) => {
                let text = self.string(value)?;
                self.make_room(out.len() + text.len())?;
                out.push_str(&text);
                return Ok(());
            }
            Value::Double(_) if let Some(digits) = self.unrounded(value) => digits.to_owned(),
            Value::Bool(value) => value.to_string(),
            Value::Char(unit) => String::from_utf16_lossy(&[unit]),
            Value::Int(value) => value.to_string(),
            Value::Long(value) => value.to_string(),
            Value::Float(value) => spell_fraction(value),
            Value::Double(value) => spell_fraction(value),
            Value::Time(micros, zone, form) => time::spell(micros, zone, form)?,
            Value::Duration(micros) => time::spell_duration(micros),
            Value::Zone(zone) => zone.to_string(),
            Value::Constant(constant) => constant.name().to_owned(),
            Value::Pattern(_) => self.pattern(value)?.source.clone(),
            Value::Exception(message, class) => {
                format!("java.lang.{}: {}", EXCEPTIONS[usize::from(class)].0, self.str(message))
            }
            Value::Entry(id) => {
                let pair = self.slice(id).to_vec();
                return self.write_all(&pair, "=", out, depth);
            }
            Value::Map(id) => {
                out.push('{');
                for (index, (key, value)) in self.entries(id)?.into_iter().enumerate() {
                    out.push_str(if index == 0 { "" } else { ", " });
                    self.write_all(&[key, value], "=", out, depth)?;
                }
                "}".to_owned()
            }
            _ if value.is_collection() => {
                let items = self.items(value)?;
                out.push('[');
                self.write_all(&items, ", ", out, depth)?;
                "]".to_owned()
            }
            _ => value.class_name().to_owned(),
        };
        self.append(&text, out)
    }
}
