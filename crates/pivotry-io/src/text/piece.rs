//! A few megabytes of a text file, which one thread turns into batches.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch, new_null_array};
use arrow::datatypes::SchemaRef;
use pivotry_base::coded::coded_batch;
use pivotry_base::{Batches, Cause, Error, ErrorKind, Notes, Result, batch_rows};

use super::file::{Decoder, TextFile, surprise};
use super::shape::{Layout, Shape};
use super::survey::{Survey, cut, pieces};
use super::window::Windows;
use crate::{Fetch, Piece};

/// What is read past the end of a piece, to find where its last record ends.
const OVERHANG_BYTES: u64 = 64 << 10;

/// What all pieces of one scan read.
pub(super) struct Projection {
    pub schema: SchemaRef,
    /// One for each column of the schema.
    pub layouts: Vec<Layout>,
    /// The columns of the whole input.
    pub shape: Arc<Shape>,
    pub is_settled: bool,
    pub notes: Notes,
}

/// The part of its file that a piece reads.
enum Spans {
    /// The records that start in about this span.
    Near(Range<u64>),
    /// These spans, which a survey found to hold whole, good records.
    Exact(Vec<Range<u64>>),
}

pub(super) struct TextPiece {
    pub file: Arc<TextFile>,
    /// Whether it lies in its file's [tail](TextFile::tail).
    pub is_tail: bool,
    survey: Arc<Survey>,
    spans: Spans,
    /// The parts of its file that the scan reads.
    wanted: Vec<Range<u64>>,
    projection: Arc<Projection>,
}

/// The pieces of a file's records within the `wanted` spans, which start and end with a record.
pub(super) fn pieces_of(
    file: &Arc<TextFile>,
    survey: &Arc<Survey>,
    wanted: &[Range<u64>],
    projection: &Arc<Projection>,
) -> Vec<Arc<TextPiece>> {
    let spans: Vec<_> = match &survey.spans {
        Some(spans) => spans.iter().map(|span| without_rejects(span, survey)).collect(),
        None => pieces(file).into_iter().map(Spans::Near).collect(),
    };
    let pieces = spans.into_iter().map(|spans| {
        let (file, survey) = (Arc::clone(file), Arc::clone(survey));
        let (wanted, projection) = (wanted.to_vec(), Arc::clone(projection));
        let is_tail = matches!((&spans, file.tail), (Spans::Exact(spans), Some(tail)) if spans[0].start >= tail);
        Arc::new(TextPiece { file, is_tail, survey, spans, wanted, projection })
    });
    pieces.collect()
}

fn without_rejects(span: &Range<u64>, survey: &Survey) -> Spans {
    let before = |offset| survey.rejects.partition_point(|fault| fault.at < offset);
    let rejects = &survey.rejects[before(span.start)..before(span.end)];
    let (mut kept, mut start) = (Vec::new(), span.start);
    for record in rejects.iter().filter_map(|fault| fault.record.as_ref()) {
        kept.push(start..record.start);
        start = record.end.min(span.end);
    }
    kept.push(start..span.end);
    Spans::Exact(kept)
}

impl Piece for TextPiece {
    fn batches(self: Arc<Self>) -> Batches {
        let mut reader = Some(Reader::new(Arc::clone(&self)));
        Box::new(std::iter::from_fn(move || {
            let mut current = match reader.take()? {
                Ok(current) => current,
                Err(error) => return Some(Err(error)),
            };
            let batch = current.next_batch().map_err(|error| self.explained(error)).transpose()?;
            reader = batch.is_ok().then_some(Ok(current));
            Some(batch)
        }))
    }

    fn bytes(&self) -> u64 {
        self.spans().iter().map(|span| span.end - span.start).sum()
    }

    fn fetch(&self) -> Option<Fetch> {
        let (first, last) = self.spans().first().zip(self.spans().last())?;
        self.file.content.fetch(first.start.saturating_sub(1)..last.end + OVERHANG_BYTES)
    }
}

impl TextPiece {
    fn spans(&self) -> &[Range<u64>] {
        match &self.spans {
            Spans::Near(span) => std::slice::from_ref(span),
            Spans::Exact(spans) => spans,
        }
    }

    /// After a survey of everything, another survey would not help.
    fn explained(&self, error: Error) -> Error {
        if error.kind() != ErrorKind::Retype || !self.projection.is_settled {
            return error;
        }
        Error::data(format!("{} changed while it was being read", self.file.content.name()))
    }
}

struct Reader {
    piece: Arc<TextPiece>,
    /// The spans after the current one.
    spans: std::vec::IntoIter<Range<u64>>,
    windows: Windows,
    decoder: Box<dyn Decoder>,
    /// For each column, whether this file has it.
    is_present: Vec<bool>,
    batch_rows: usize,
    /// Decoded columns, and their rows that are still to be handed out.
    pending: (Vec<ArrayRef>, Range<usize>),
}

impl Reader {
    fn new(piece: Arc<TextPiece>) -> Result<Self> {
        let TextPiece { file, survey, projection, spans, wanted, .. } = &*piece;
        let spans = match spans {
            Spans::Near(near) => vec![cut(file, near)?],
            Spans::Exact(spans) => spans.clone(),
        };
        if spans.iter().any(|span| span.start > span.end) {
            return Err(surprise());
        }
        let spans = spans.iter().flat_map(|span| {
            wanted.iter().map(|wanted| span.start.max(wanted.start)..span.end.min(wanted.end))
        });
        let spans: Vec<_> = spans.filter(|span| !span.is_empty()).collect();
        let names = projection.schema.fields().iter().map(|field| field.name().as_str());
        let has =
            |name: &str| file.origin.has_late_columns() || survey.shape.member(name).is_some();
        let columns: Vec<_> =
            names.clone().zip(&projection.layouts).filter(|(name, _)| has(name)).collect();
        Ok(Self {
            spans: spans.into_iter(),
            windows: Windows::new(file.window_size()),
            decoder: file.syntax.decoder(
                Arc::clone(file),
                &survey.shape,
                &projection.shape,
                &columns,
            ),
            is_present: names.map(has).collect(),
            batch_rows: batch_rows(projection.layouts.iter().map(Layout::leaves).sum()),
            pending: (Vec::new(), 0..0),
            piece,
        })
    }

    fn next_batch(&mut self) -> Result<Option<RecordBatch>> {
        if self.pending.1.is_empty() {
            let rows = self.decode()?;
            if rows == 0 {
                return Ok(None);
            }
            self.pending = (self.decoder.finish()?, 0..rows);
        }
        let (decoded, rest) = &mut self.pending;
        let rows = if rest.len() < 2 * self.batch_rows { rest.len() } else { self.batch_rows };
        let mut decoded = decoded.iter().map(|column| column.slice(rest.start, rows));
        let schema = &self.piece.projection.schema;
        let mut nulls = HashMap::new();
        let columns = schema.fields().iter().zip(&self.is_present).map(|(field, is_present)| {
            is_present.then(|| decoded.next()).flatten().unwrap_or_else(|| {
                let null = || new_null_array(field.data_type(), rows);
                Arc::clone(nulls.entry(field.data_type()).or_insert_with(null))
            })
        });
        let batch = coded_batch(schema, columns.collect(), rows)?;
        rest.start += rows;
        Ok(Some(batch))
    }

    /// Decodes windows until a batch is full or nothing is left. Returns the rows.
    fn decode(&mut self) -> Result<usize> {
        let TextPiece { file, projection, spans, .. } = &*self.piece;
        let (mut rows, mut last_rows) = (0, 0);
        while rows + last_rows / 2 < self.batch_rows {
            if self.windows.rest.is_empty() {
                let Some(span) = self.spans.next() else { break };
                let is_exact = matches!(spans, Spans::Exact(_));
                let closed_at = if is_exact { span.end } else { file.body.end };
                self.windows.start(span, closed_at);
                continue;
            }
            let found_record = self.windows.step(&file.content, |window| {
                let decoded = self.decoder.decode(window, self.batch_rows - rows)?;
                projection.notes.leave_out(Cause::BlankRows, decoded.blank_rows as u64);
                (rows, last_rows) = (rows + decoded.rows, decoded.rows);
                Ok(decoded.bytes)
            })?;
            // The last record runs past the span, so the next piece does not start with one.
            if !found_record {
                return Err(surprise());
            }
        }
        Ok(rows)
    }
}
