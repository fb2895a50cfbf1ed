//! What the processors do that make a new value of one field's old one.

use pivotry_painless::{Error, Heap, Pattern, Result, Value};

pub(super) enum Edit {
    Convert(Conversion),
    Split { separator: Pattern, keeps_trailing: bool },
    Join(String),
    Substitute(Pattern, String),
    Text(fn(&str) -> String),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Conversion {
    Integer,
    Long,
    Float,
    Double,
    String,
    Boolean,
    Auto,
}

impl Edit {
    pub(super) fn apply(&self, value: Value, heap: &mut Heap) -> Result<Value> {
        match self {
            Self::Join(separator) => {
                heap.items(value).and_then(|items| heap.joined(&items, separator))
            }
            Self::Convert(_) | Self::Substitute(..) | Self::Text(_) if value.is_collection() => {
                let items =
                    heap.items(value)?.into_iter().map(|item| self.apply_to_one(item, heap));
                items.collect::<Result<_>>().map(|items| heap.list(items))
            }
            _ => self.apply_to_one(value, heap),
        }
    }

    fn apply_to_one(&self, value: Value, heap: &mut Heap) -> Result<Value> {
        if let Self::Convert(conversion) = self {
            return conversion.apply(value, heap);
        }
        let text = heap.string(value)?;
        Ok(match self {
            Self::Split { separator, keeps_trailing } => {
                let pieces = separator.split(&text, *keeps_trailing).into_iter();
                let pieces = pieces.map(|piece| heap.make_room(0).map(|()| heap.text(piece)));
                pieces.collect::<Result<_>>().map(|pieces| heap.list(pieces))?
            }
            Self::Substitute(pattern, replacement) => {
                pattern.replace(&text, replacement, usize::MAX, heap).map(|new| heap.text(new))?
            }
            Self::Text(change) => heap.text(change(&text)),
            Self::Convert(_) | Self::Join(_) => value,
        })
    }
}

impl Conversion {
    pub(super) const WORDS: &[(&str, Self)] = &[
        ("integer", Self::Integer),
        ("long", Self::Long),
        ("float", Self::Float),
        ("double", Self::Double),
        ("string", Self::String),
        ("boolean", Self::Boolean),
        ("auto", Self::Auto),
    ];

    /// Every conversion goes through the value's text, so 4.5 is no integer, and nor is 4.0.
    fn apply(self, value: Value, heap: &mut Heap) -> Result<Value> {
        let text = heap.print(value)?;
        match (self, value) {
            (Self::String, Value::Null) => Err(value.mismatch("a value")),
            (Self::String, _) => Ok(heap.text(text)),
            (Self::Auto, Value::Text(_)) => {
                let mut tried = [Self::Boolean, Self::Long, Self::Double].into_iter();
                Ok(tried.find_map(|conversion| conversion.parse(&text)).unwrap_or(value))
            }
            (Self::Auto, _) => Ok(value),
            _ => self.parse(&text).ok_or_else(|| {
                let word =
                    Self::WORDS.iter().find(|(_, own)| *own == self).map_or("", |(word, _)| word);
                Error::argument(format!("cannot convert '{text}' to {word}"))
            }),
        }
    }

    fn parse(self, text: &str) -> Option<Value> {
        let long = || match text.split_once("0x") {
            Some((sign @ ("" | "-"), digits)) => {
                i64::from_str_radix(&format!("{sign}{digits}"), 16).ok()
            }
            _ => text.parse().ok(),
        };
        let fraction = Some(text.trim()).filter(|text| text.contains(|c: char| c.is_ascii_digit()));
        match self {
            Self::Integer => long()?.try_into().ok().map(Value::Int),
            Self::Long => long().map(Value::Long),
            Self::Float => fraction?.parse().ok().map(Value::Float),
            Self::Double => fraction?.parse().ok().map(Value::Double),
            Self::Boolean => text.to_ascii_lowercase().parse().ok().map(Value::Bool),
            Self::String | Self::Auto => None,
        }
    }
}
