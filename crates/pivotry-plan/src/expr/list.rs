//! Comma-separated lists of names and expressions.

use std::ops::Range;

use arrow::datatypes::Schema;

use super::column_index;
use crate::job::Text;

/// The items of a list. A comma does not separate inside brackets or quotes, nor in a text that is
/// exactly a column's name. Items are trimmed unless they are exactly a name, and empty ones left out.
pub fn split_list(text: &Text, schema: &Schema) -> Vec<Text> {
    let is_name = |text: &str| !text.is_empty() && column_index(schema, text).is_some();
    if text.contains(',') && is_name(text) {
        return vec![text.clone()];
    }
    let items = split_at_commas(text).into_iter().map(|item| text.slice(item));
    let items = items.map(|item| {
        if item.trim() != item.as_str() && !is_name(&item) { item.trimmed() } else { item }
    });
    items.filter(|item| !item.is_empty()).collect()
}

/// The pieces between the commas that are outside brackets and quotes.
pub(crate) fn split_at_commas(text: &str) -> Vec<Range<usize>> {
    let (mut pieces, mut start, mut depth, mut quoted_until) = (Vec::new(), 0, 0_usize, 0);
    for (at, mark) in text.char_indices() {
        match mark {
            _ if at < quoted_until => {}
            // The marks in `men's` and `12"` open nothing.
            '\'' | '"' if !text[..at].ends_with(char::is_alphanumeric) => {
                quoted_until = text[at + 1..].find(mark).map_or(at, |length| at + length + 2);
            }
            '(' | '[' | '{' => depth += 1,
            ')' | ']' | '}' => depth = depth.saturating_sub(1),
            ',' if depth == 0 => {
                pieces.push(start..at);
                start = at + 1;
            }
            _ => {}
        }
    }
    pieces.push(start..text.len());
    pieces
}
