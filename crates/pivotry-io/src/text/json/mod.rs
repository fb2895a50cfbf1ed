//! JSON: objects one after another, or one array of them.

mod decode;
mod records;
mod survey;
mod tape;

use std::sync::Arc;

use pivotry_base::{Error, Result};

use self::decode::RecordDecoder;
use self::records::{Framing, Records, next_unindented};
use self::survey::RecordSurveyor;
use self::tape::is_space;
use super::content::Content;
use super::file::{Decoder, Surveyor, Syntax, TextFile};
use super::rules::Rules;
use super::shape::{Layout, Shape};
use super::values::Origin;
use super::window::Window;

/// How much of the first record is looked at for its first key.
const LEAD_BYTES: u64 = 256;

pub(super) fn open(content: Content, index: usize, rules: &Arc<Rules>) -> Result<TextFile> {
    let mut start = content.start;
    for _ in 0..rules.options.skip.unwrap_or(0) {
        start = content.next_line(start)?;
    }
    let byte = |at: u64| Ok::<_, Error>(content.read(at..at + 1)?[0]);
    let trim = |span: std::ops::Range<u64>| {
        let first = content.find(span.clone(), |byte| !is_space(byte))?;
        let last = content.find_last(span.clone(), |byte| !is_space(byte))?;
        Ok::<_, Error>(first.zip(last).map_or(span.end..span.end, |(first, last)| first..last + 1))
    };
    let (mut framing, mut body) = (Framing::Lines, trim(start..content.len())?);
    if !body.is_empty() && byte(body.start)? == b'[' {
        let refuse = |cause, at| {
            content.locate(Error::data(format!("the JSON does not parse: {cause}")), at)
        };
        if byte(body.end - 1)? != b']' {
            return Err(refuse(
                "its array is never closed, so the file may be truncated",
                body.end - 1,
            )
            .cut_short(true));
        }
        (framing, body) = (Framing::Array, trim(body.start + 1..body.end - 1)?);
        if !body.is_empty() && byte(body.end - 1)? == b',' {
            return Err(refuse("a comma follows the last record", body.end - 1));
        }
    }
    let first = content.read(body.start..body.end.min(body.start + LEAD_BYTES))?;
    let lead = first.split(|&byte| byte == b':').next().unwrap_or_default().to_vec();
    Ok(TextFile {
        content,
        index,
        origin: Origin::Json,
        body,
        may_go_on: false,
        tail: None,
        left_out: Vec::new(),
        units_row: None,
        total_row: None,
        warnings: Vec::new(),
        rules: Arc::clone(rules),
        syntax: Box::new(Json { framing, lead }),
    })
}

struct Json {
    framing: Framing,
    /// The first record up to the end of its first key, which later records are likely to share.
    lead: Vec<u8>,
}

impl Json {
    /// The first item that starts with `lead`, and is followed by items up to the window's end. The
    /// items of an inner array soon meet its closing bracket.
    fn item_start(&self, window: &Window, lead: &[u8]) -> Option<usize> {
        let text = window.text();
        let mut records = Records::new(self.framing);
        let mut tried = 0;
        memchr::memmem::find_iter(text, lead).find(|&at| {
            if at <= tried || !text[..at].trim_ascii_end().ends_with(b",") {
                return false;
            }
            records.split(window, at, usize::MAX);
            tried = records
                .fault
                .as_ref()
                .map_or(text.len(), |fault| (fault.at - window.offset) as usize);
            records.fault.is_none() && !records.roots.is_empty()
        })
    }
}

impl Syntax for Json {
    fn columns(&self) -> usize {
        0
    }

    fn shape(&self) -> Shape {
        Shape::table([])
    }

    fn layout(&self) -> Option<Vec<u64>> {
        (self.framing == Framing::Lines).then(Vec::new)
    }

    fn open_end(&self, file: &TextFile) -> u64 {
        file.content.len()
    }

    fn record_start(&self, window: &Window) -> Option<usize> {
        match self.framing {
            Framing::Lines => next_unindented(window.text(), 0).or_else(|| {
                // Lines that are all indented, unlike the lines within one record.
                let lines = memchr::memmem::find_iter(window.text(), &self.lead);
                let mut lines =
                    lines.filter(|&at| window.text()[..at].trim_ascii_end().ends_with(b"}"));
                lines.next()
            }),
            Framing::Array => {
                self.item_start(window, &self.lead).or_else(|| self.item_start(window, b"{"))
            }
        }
    }

    fn surveyor<'a>(&'a self, file: &'a TextFile) -> Box<dyn Surveyor + 'a> {
        Box::new(RecordSurveyor::new(file, self.framing))
    }

    fn decoder(
        &self,
        file: Arc<TextFile>,
        _: &Shape,
        all: &Shape,
        columns: &[(&str, &Layout)],
    ) -> Box<dyn Decoder> {
        Box::new(RecordDecoder::new(file, self.framing, all, columns))
    }
}
