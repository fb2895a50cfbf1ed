//! Recognising a file's separator, and which of its first rows is the header.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::sample::{Look, Row, Sample, look};
use super::tokens::Dialect;
use crate::text::values::Origin;
use crate::text::values::evidence::Setting;
use crate::text::window::Window;

/// The separators that are recognised. Where two fit alike the later wins, as the earlier is the
/// more likely to stand within a value.
pub(in crate::text) const SEPARATORS: [u8; 4] = *b"|,;\t";

/// The top of a table.
pub(super) struct Top {
    pub sample: Sample,
    /// The rows above the header.
    pub titles: usize,
    /// The fields in each row of data.
    pub width: usize,
}

impl Top {
    /// The layout that fits best, with the given separator or any that is recognised.
    pub fn sniff(window: &Window, separator: Option<u8>, setting: Setting) -> Self {
        let with = |separator| Self::with_separator(window, separator, setting);
        if let Some(separator) = separator {
            return with(separator);
        }
        let occurs = |separator: &u8| memchr::memchr(*separator, window.text()).is_some();
        let candidates = SEPARATORS.into_iter().filter(occurs).map(with);
        let best = candidates.filter(Self::has_columns).reduce(|best, next| {
            let order = next.sound_rows().cmp(&best.sound_rows());
            let order = order.then_with(|| best.unsplit(setting).cmp(&next.unsplit(setting)));
            if order.is_ge() { next } else { best }
        });
        best.unwrap_or_else(|| with(b','))
    }

    fn with_separator(window: &Window, separator: u8, setting: Setting) -> Self {
        let setting = Setting { origin: Origin::Delimited(separator), ..setting };
        let split =
            |is_padded| Self::new(Sample::new(window, Dialect { separator, is_padded }), setting);
        let may_be_padded =
            separator != b' ' && memchr::memmem::find(window.text(), &[separator, b' ']).is_some();
        let is_padded = |top: &Self| {
            let table = &top.sample.rows[top.titles..];
            table.first().is_some_and(|head| head.reach > 1)
                && table.iter().all(|row| row.is_padded)
        };
        may_be_padded.then(|| split(true)).filter(is_padded).unwrap_or_else(|| split(false))
    }

    fn new(sample: Sample, setting: Setting) -> Self {
        let options = &setting.rules.options;
        let is_stated = options.skip.is_some() || options.no_header;
        let titles = if is_stated { 0 } else { title_rows(&sample, setting).unwrap_or(0) };
        let width = match &sample.rows[titles..] {
            [] => 0,
            [head, below @ ..] => agreed_width(head, below).unwrap_or(head.width()),
        };
        Self { sample, titles, width }
    }

    /// Whether the separator splits the header and most rows.
    fn has_columns(&self) -> bool {
        let rows = &self.sample.rows[self.titles..];
        self.width > 1 && 2 * rows.iter().filter(|row| row.width() > 1).count() > rows.len()
    }

    fn sound_rows(&self) -> usize {
        1 + self.sample.rows[self.titles + 1..]
            .iter()
            .filter(|row| row.width() == self.width)
            .count()
    }

    /// The values that still hold a separator, and are no number or date.
    fn unsplit(&self, setting: Setting) -> usize {
        let values = self.sample.rows.iter().flat_map(|row| self.sample.values(row));
        let values = values.filter(|value| value.iter().any(|byte| SEPARATORS.contains(byte)));
        values.filter(|value| look(value, setting) == Look::Label).count()
    }
}

/// The width of all rows, if the header differs from it only by a separator at the end of lines.
fn agreed_width(head: &Row, below: &[Row]) -> Option<usize> {
    let width = below.first()?.width();
    let agrees = |row: &Row| row.width() == width && row.reach <= head.width();
    (width.abs_diff(head.width()) <= 1 && head.reach <= width && below.iter().all(agrees))
        .then_some(width)
}

/// The rows above the header, if the first row is too narrow for the table and a later one plainly
/// is its header. In doubt the first row is the header, and the rows that do not fit it are errors.
fn title_rows(sample: &Sample, setting: Setting) -> Option<usize> {
    let rows = &sample.rows;
    let mut fields_by_width = BTreeMap::<usize, usize>::new();
    for row in rows.iter().filter(|row| row.width() > 1) {
        *fields_by_width.entry(row.width()).or_default() += row.width();
    }
    let (width, _) = fields_by_width.into_iter().max_by_key(|&(_, fields)| fields)?;
    // Spreadsheets pad a title with separators, so the filled part of a row counts too.
    let mut reaches: Vec<_> =
        rows.iter().filter(|row| row.width() == width).map(|row| row.reach).collect();
    reaches.sort_unstable_by_key(|&reach| Reverse(reach));
    let reach = reaches[reaches.len() / 4];
    let spans_table = |at: &usize| {
        let (row, below) = (&rows[*at], &rows[at + 1..]);
        row.reach >= reach && (row.width() == width || agreed_width(row, below) == Some(width))
    };
    let (titles, [head, below @ ..]) = rows.split_at((0..rows.len()).find(spans_table)?) else {
        return None;
    };
    let sound = below.iter().filter(|row| row.width() == width).count();
    if titles.is_empty() || below.first()?.width() != width || 2 * sound <= below.len() {
        return None;
    }

    let stand_apart = head.follows_blank || titles[1..].iter().any(|row| row.follows_blank);
    let are_lone = titles.iter().all(|row| row.filled <= 1);
    let are_narrow = titles.iter().all(|row| row.width() != width || 2 * row.filled <= reach);
    let looks = sample.values(head).map(|value| (value, look(value, setting)));
    let has_label = looks.clone().any(|(_, look)| look == Look::Label);
    let mut values =
        looks.filter(|(_, look)| *look == Look::Value).map(|(value, _)| value).peekable();
    let is_header = if values.peek().is_some() {
        head.follows_blank && are_narrow || are_lone && width > 2 && values.all(is_period)
    } else {
        let is_prose = |row: &Row| sample.value(row, 0).contains(&b' ');
        let has_contrast = || sample.labels_over_values(head, below, setting).next().is_some();
        head.follows_blank
            || are_lone && sound == below.len() && (width > 2 || titles.iter().any(is_prose))
            || (are_narrow || stand_apart) && has_contrast()
    };
    (has_label && is_header).then_some(titles.len())
}

/// Whether a value starts with a year, as the heads of a table over time do.
fn is_period(value: &[u8]) -> bool {
    matches!(value, [b'1', b'9', _, _] | [b'2', b'0', _, _] | [b'1' | b'2', _, _, _, b'-', ..])
}
