//! Text that remembers where the user wrote it.

use std::borrow::Cow;
use std::fmt;
use std::ops::{Deref, Range};
use std::sync::Arc;

use pivotry_base::Location;
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::{Serialize, Serializer};

use crate::expr::split_at_commas;

/// A name, an expression or a list of them, and its place if it came from a job file.
///
/// Two texts are equal if they say the same, wherever they stood.
#[derive(Clone, Default)]
pub struct Text {
    value: Arc<str>,
    location: Option<Location>,
}

impl Text {
    /// A value that the text at `location` stands for, perhaps through quotes, escapes or parameters.
    pub(super) fn located(value: String, mut location: Location) -> Self {
        if let Some(start) =
            location.text[location.span.clone()].find(&value).filter(|_| !value.is_empty())
        {
            location.span.start += start;
            location.span.end = location.span.start + value.len();
        }
        Self { value: value.into(), location: Some(location) }
    }

    /// Another text in its place, such as its translation.
    pub(crate) fn reworded(&self, value: impl AsRef<str>) -> Self {
        Self { value: value.as_ref().into(), location: self.location() }
    }

    /// What it says.
    pub fn as_str(&self) -> &str {
        &self.value
    }

    /// Its place in the job file.
    pub fn location(&self) -> Option<Location> {
        self.location.clone()
    }

    /// The place of some of its bytes: in the job file, or else in this text itself.
    pub fn locate(&self, part: Range<usize>) -> Location {
        let Some(mut location) = self.location() else {
            return Location { file: None, text: Arc::clone(&self.value), span: part };
        };
        // Where the file spells the value differently, its bytes cannot be told apart.
        if location.text[location.span.clone()] == *self.value {
            location.span = location.span.start + part.start..location.span.start + part.end;
        }
        location
    }

    /// Some of its bytes, which keep their place.
    #[must_use]
    pub fn slice(&self, part: Range<usize>) -> Self {
        let location = self.location.is_some().then(|| self.locate(part.clone()));
        Self { value: self.value[part].into(), location }
    }

    /// The trimmed items between the commas that are outside brackets and quotes, but no empty ones.
    pub fn items(&self) -> Vec<Self> {
        let items = split_at_commas(self).into_iter().map(|item| self.slice(item).trimmed());
        items.filter(|item| !item.is_empty()).collect()
    }

    /// What stands between its single or double quotes, if it is in quotes.
    pub fn unquoted(&self) -> Option<Self> {
        let quote = ["'", "\""].into_iter().find(|quote| self.starts_with(quote))?;
        let value = self[1..].strip_suffix(quote)?.replace(&quote.repeat(2), quote);
        Some(Self { value: value.into(), location: self.location() })
    }

    /// The text without the white space around it.
    #[must_use]
    pub fn trimmed(&self) -> Self {
        let start = self.len() - self.trim_start().len();
        self.slice(start..start + self.trim().len())
    }
}

impl Deref for Text {
    type Target = str;

    fn deref(&self) -> &str {
        &self.value
    }
}

impl AsRef<str> for Text {
    fn as_ref(&self) -> &str {
        self
    }
}

impl From<String> for Text {
    fn from(value: String) -> Self {
        value.as_str().into()
    }
}

impl From<&str> for Text {
    fn from(value: &str) -> Self {
        Self { value: value.into(), location: None }
    }
}

impl From<&String> for Text {
    fn from(value: &String) -> Self {
        value.as_str().into()
    }
}

impl PartialEq for Text {
    fn eq(&self, other: &Self) -> bool {
        self.value == other.value
    }
}

impl Eq for Text {}

impl fmt::Display for Text {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.value.fmt(f)
    }
}

impl fmt::Debug for Text {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.value.fmt(f)
    }
}

impl Serialize for Text {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self)
    }
}

impl JsonSchema for Text {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        "Text".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        String::json_schema(generator)
    }
}
