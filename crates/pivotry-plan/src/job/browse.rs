//! Looking around in a document without checking it, as exports need: most of one is about other things.

use super::Text;
use super::keys::At;
use super::yaml::{Node, Value};

impl<'a> At<'a> {
    /// The same value, which errors then speak of in these words.
    pub fn called(self, words: &'static str) -> Self {
        Self { key: words, ..self }
    }

    pub fn is_list(self) -> bool {
        matches!(*self.node.value, Value::List(_))
    }

    pub fn is_map(self) -> bool {
        matches!(*self.node.value, Value::Map(_))
    }

    /// The items of a list. A single value stands for a list of one.
    pub fn items(self) -> impl Iterator<Item = Self> {
        let items = match &*self.node.value {
            Value::List(items) => items,
            _ => std::slice::from_ref(self.node),
        };
        items.iter().map(move |node| Self { node, ..self })
    }

    /// Whether it is a map with this key.
    pub fn has(self, key: &str) -> bool {
        self.node_at(key).is_some()
    }

    /// The value under a key, unless that is absent or null.
    pub fn get(self, key: &'static str) -> Option<Self> {
        self.node_at(key).filter(|node| !node.is_null()).map(|node| Self { node, key, ..self })
    }

    /// The items under a key, if there are any.
    pub fn list(self, key: &'static str) -> impl Iterator<Item = Self> {
        self.get(key).into_iter().flat_map(Self::items)
    }

    /// The text under a key, or an empty one.
    pub fn text(self, key: &'static str) -> Text {
        self.get(key).and_then(|value| value.read().ok()).unwrap_or_default()
    }

    /// A text that the value implies, at the value's place.
    pub fn standing_for(self, text: &str) -> Text {
        Text::located(text.to_owned(), self.location())
    }

    fn node_at(self, key: &str) -> Option<&'a Node> {
        let Value::Map(items) = &*self.node.value else { return None };
        let is_key =
            |node: &Node| matches!(&*node.value, Value::Scalar { text, .. } if text == key);
        items.chunks_exact(2).find(|entry| is_key(&entry[0])).map(|entry| &entry[1])
    }
}
