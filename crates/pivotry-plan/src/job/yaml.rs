//! A YAML or JSON document as a tree that remembers where each value stood.
//!
//! Scalars keep their spelling and get a type only from the key that they belong to, so `007` and `on`
//! stay what the user wrote.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;
use std::rc::Rc;
use std::sync::Arc;

use granit_parser::{Event, Parser, ScalarStyle, ScanError, options};
use pivotry_base::{Error, Location, Result};

use super::params;
use crate::expr::DEEPEST;

/// The most values in a document, counting those behind an alias once for each use.
const MOST_VALUES: usize = 1_000_000;

/// The most characters in a key. YAML stops at 1,024, which is too few for JSON.
const LONGEST_KEY: usize = 1 << 20;

/// A job file and the parameters that it is read with.
pub(crate) struct Document<'a> {
    pub file: Option<&'a str>,
    pub text: Arc<str>,
    pub params: &'a BTreeMap<String, String>,
    /// Whether `${name}` takes a parameter. In the jobs of other products it stays as it is.
    pub fills_params: bool,
}

#[derive(Clone)]
pub(crate) struct Node {
    pub value: Rc<Value>,
    pub span: Range<usize>,
}

pub(crate) enum Value {
    Scalar {
        text: String,
        quoted: bool,
    },
    List(Vec<Node>),
    /// Keys and values in turn.
    Map(Vec<Node>),
}

/// A list or map whose end has not been reached.
struct Open {
    items: Vec<Node>,
    start: Range<usize>,
    anchor: usize,
    values_before: usize,
}

impl Document<'_> {
    pub fn locate(&self, span: Range<usize>) -> Location {
        let span =
            self.text.floor_char_boundary(span.start)..self.text.ceil_char_boundary(span.end);
        Location { file: self.file.map(str::to_owned), text: Arc::clone(&self.text), span }
    }

    pub fn parse(&self) -> Result<Node> {
        let masked = params::masked(&self.text);
        let (mut open, mut anchors) = (Vec::<Open>::new(), HashMap::<usize, (Node, usize)>::new());
        let (mut root, mut values) = (None, 0);
        let (printable, options) =
            (printable(&masked), options! { simple_key_max_lookahead: LONGEST_KEY });
        for event in Parser::new_from_str_with_options(&printable, options) {
            let (event, span) = event.map_err(|error| self.syntax_error(&error))?;
            let span = span.byte_range().unwrap_or_default();
            let refuse = |cause: &str| Error::job(cause).at(self.locate(span.clone()));
            let (node, anchor, size) = match event {
                Event::Scalar { value, style, anchor_id, .. } => {
                    // The parser spells a value that was left out as `~`.
                    let text = if span.is_empty() && value == "~" {
                        String::new()
                    } else if let Some(source) =
                        masked.get(span.clone()).filter(|source| source.contains(is_json_only))
                    {
                        let cause = "a control character can stand only in a JSON string";
                        serde_json::from_str(source).map_err(|_| refuse(cause))?
                    } else {
                        value.into_owned()
                    };
                    let scalar =
                        Value::Scalar { text, quoted: !matches!(style, ScalarStyle::Plain { .. }) };
                    values += 1;
                    (Node { value: Rc::new(scalar), span: span.clone() }, anchor_id, 1)
                }
                Event::Alias { anchor_id, .. } => {
                    let (node, size) = anchors
                        .get(&anchor_id)
                        .ok_or_else(|| refuse("an alias cannot stand inside its own anchor"))?;
                    values += size;
                    (node.clone(), 0, *size)
                }
                Event::SequenceStart { anchor_id, .. } | Event::MappingStart { anchor_id, .. } => {
                    if open.len() == DEEPEST {
                        return Err(refuse(&format!("the job nests more than {DEEPEST} deep")));
                    }
                    open.push(Open {
                        items: Vec::new(),
                        start: span,
                        anchor: anchor_id,
                        values_before: values,
                    });
                    values += 1;
                    continue;
                }
                Event::SequenceEnd { .. } | Event::MappingEnd { .. } => {
                    let Some(Open { items, start, anchor, values_before }) = open.pop() else {
                        continue;
                    };
                    let last = items.last().map_or(start.end, |item| item.span.end.max(start.end));
                    let whole =
                        start.start..if span.is_empty() { last } else { span.end.max(last) };
                    let is_list = matches!(event, Event::SequenceEnd { .. });
                    let value = if is_list { Value::List(items) } else { Value::Map(items) };
                    (Node { value: Rc::new(value), span: whole }, anchor, values - values_before)
                }
                _ => continue,
            };
            if values > MOST_VALUES {
                return Err(refuse(&format!("the job has more than {MOST_VALUES} values")));
            }
            if anchor != 0 {
                anchors.insert(anchor, (node.clone(), size));
            }
            match open.last_mut() {
                Some(parent) => parent.items.push(node),
                None if root.is_none() => root = Some(node),
                None if node.is_null() => {}
                None => {
                    return Err(Error::job("a job file holds one document, but here is a second")
                        .at(self.locate(node.span)));
                }
            }
        }
        root.filter(|root| !root.is_null())
            .ok_or_else(|| Error::job("the job is empty").at(self.locate(0..0)))
    }

    fn syntax_error(&self, error: &ScanError) -> Error {
        let at = self
            .text
            .char_indices()
            .nth(error.marker().index())
            .map_or(self.text.len(), |(at, _)| at);
        let at = error.marker().byte_offset().unwrap_or(at);
        Error::job(format!("the job is not valid YAML or JSON: {}", error.info()))
            .with_help(
                "a value needs quotes around it if it starts with a quote or `*`, or holds `: `",
            )
            .at(self.locate(at..at + 1))
    }
}

/// Whether JSON allows a character as it is, although YAML does not.
fn is_json_only(c: char) -> bool {
    matches!(c, '\u{7f}'..='\u{84}' | '\u{86}'..='\u{9f}' | '\u{fffe}' | '\u{ffff}')
}

/// A text with stand-ins for those characters, and every other byte in its place.
fn printable(text: &str) -> String {
    text.chars().fold(String::with_capacity(text.len()), |mut printable, c| {
        let (c, count) = if is_json_only(c) { ('_', c.len_utf8()) } else { (c, 1) };
        printable.extend(std::iter::repeat_n(c, count));
        printable
    })
}

impl Node {
    /// The spelling of a scalar that is not in quotes.
    pub fn plain(&self) -> Option<&str> {
        match &*self.value {
            Value::Scalar { text, quoted: false } => Some(text),
            _ => None,
        }
    }

    pub fn is_null(&self) -> bool {
        matches!(self.plain(), Some("" | "~" | "null"))
    }
}
