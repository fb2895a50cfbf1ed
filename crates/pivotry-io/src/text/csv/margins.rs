//! The first and last rows of a table, which people use for units and for totals.

use std::ops::Range;

use pivotry_base::Result;

use super::sample::{Look, Row, Sample, look};
use super::tokens::Dialect;
use crate::text::cells::show;
use crate::text::content::Content;
use crate::text::values::evidence::Setting;
use crate::text::window::Window;

/// What a row of totals is called, in lower case.
const TOTAL_LABELS: [&str; 14] = [
    "total",
    "totals",
    "grand total",
    "subtotal",
    "sum",
    "gesamt",
    "gesamtergebnis",
    "summe",
    "totale",
    "totaal",
    "total general",
    "total général",
    "итого",
    "合计",
];

/// The longest last line that is looked at.
const LAST_LINE_BYTES: u64 = 1 << 20;

/// A warning if the first of these rows has only labels where all the others have values.
pub(super) fn units(sample: &Sample, rows: &[Row], setting: Setting) -> Option<String> {
    let (first, below) = rows.split_first()?;
    if sample.values(first).any(|value| look(value, setting) == Look::Value) {
        return None;
    }
    let column = sample.labels_over_values(first, below, setting).next()?;
    Some(format!(
        "{} stands above numbers or dates and makes them text; if the row holds units or more of \
         the header, leave it out with --skip-units",
        show(sample.value(first, column))
    ))
}

/// The last line of a span that is not blank, with its line break.
pub(super) fn last_line(
    content: &Content,
    span: Range<u64>,
    dialect: Dialect,
) -> Result<Option<Range<u64>>> {
    let Some(last) = content.find_last(span.clone(), |byte| !dialect.is_blank(byte))? else {
        return Ok(None);
    };
    Ok(Some(content.line_start(last)?.max(span.start)..content.next_line(last)?.min(span.end)))
}

/// The label of a line that looks like a row of totals.
pub(super) fn total_label(
    content: &Content,
    line: Range<u64>,
    dialect: Dialect,
    setting: Setting,
) -> Result<Option<String>> {
    if line.end - line.start > LAST_LINE_BYTES {
        return Ok(None);
    }
    let mut window = Window::default();
    window.fill(content, line.clone(), line.end)?;
    let sample = Sample::new(&window, dialect);
    let Some(row) = sample.rows.first() else { return Ok(None) };
    let with_look = |wanted| sample.values(row).find(|value| look(value, setting) == wanted);
    let label = with_look(Look::Value).and(with_look(Look::Label)).filter(|label| {
        let label = String::from_utf8_lossy(label).to_lowercase();
        let label = label.trim_end_matches([':', ' ']);
        TOTAL_LABELS.contains(&label) || label.starts_with("total ")
    });
    Ok(label.map(show))
}
