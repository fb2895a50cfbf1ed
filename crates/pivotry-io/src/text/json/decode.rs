//! Turning JSON records into columns, a column at a time.

use std::sync::Arc;

use ahash::RandomState;
use arrow::array::{ArrayRef, ListArray, StructArray};
use arrow::buffer::OffsetBuffer;
use arrow::datatypes::Field;
use indexmap::IndexMap;
use pivotry_base::Result;

use super::records::{Framing, Records, visit_members};
use super::tape::{ABSENT, Kind, Tape};
use crate::text::cells::{Cell, Cells};
use crate::text::file::{Decoded, Decoder, TextFile, surprise};
use crate::text::shape::{Layout, Shape};
use crate::text::values::Origin;
use crate::text::values::column::{Column, NullRows, Reading, Spelling};
use crate::text::window::Window;

pub(super) struct RecordDecoder {
    file: Arc<TextFile>,
    records: Records,
    columns: Members,
}

impl RecordDecoder {
    pub fn new(
        file: Arc<TextFile>,
        framing: Framing,
        all: &Shape,
        wanted: &[(&str, &Layout)],
    ) -> Self {
        let spelling =
            Spelling { rules: Arc::clone(&file.rules), origin: Origin::Json, has_comma: false };
        let mut columns = Members::new(all, wanted.iter().copied(), &spelling);
        for (name, node) in &mut columns.nodes {
            if let Node::Flat { takes_json, .. } = node {
                *takes_json = file.rules.named_type(name).is_some();
            }
        }
        Self { file, records: Records::new(framing), columns }
    }
}

impl Decoder for RecordDecoder {
    fn decode(&mut self, window: &mut Window, room: usize) -> Result<Decoded> {
        let Self { file, records, columns } = self;
        records.split(window, 0, room);
        if records.fault.is_some() || window.undecodable(records.bytes, &file.content).is_some() {
            return Err(surprise());
        }
        let (text, nulls) = (&mut window.buffer[..], &file.rules.options.null[..]);
        let mut parsed = Parsed { tape: &mut records.tape, text, nulls, cells: Vec::new() };
        columns.append(&records.roots, &mut parsed)?;
        Ok(Decoded { bytes: records.bytes, rows: records.roots.len(), blank_rows: 0 })
    }

    fn finish(&mut self) -> Result<Vec<ArrayRef>> {
        self.columns.nodes.iter_mut().map(|(_, node)| node.finish()).collect()
    }
}

/// A window and its tokens.
struct Parsed<'a> {
    tape: &'a mut Tape,
    text: &'a mut [u8],
    nulls: &'a [String],
    cells: Vec<Cell>,
}

/// A column, or a part of one, that is being built.
enum Node {
    Flat {
        column: Box<dyn Column>,
        /// Whether an array or object is read as its text.
        takes_json: bool,
    },
    Json(Box<dyn Column>),
    List {
        /// Zero, and where each list ends.
        ends: Vec<i32>,
        nulls: NullRows,
        field: Field,
        items: Box<Node>,
    },
    Struct {
        rows: usize,
        nulls: NullRows,
        fields: Vec<Field>,
        members: Members,
    },
}

impl Node {
    fn new(layout: &Layout, shape: Option<&Shape>, spelling: &Spelling) -> Self {
        match layout {
            Layout::Flat(reading) => {
                Self::Flat { column: spelling.clone().column(reading), takes_json: false }
            }
            Layout::Json => Self::Json(spelling.clone().column(&Reading::Text)),
            Layout::List(items) => Self::List {
                ends: vec![0],
                nulls: NullRows::default(),
                field: items.field(Field::LIST_FIELD_DEFAULT_NAME),
                items: Box::new(Self::new(
                    items,
                    shape.and_then(|list| list.items.as_deref()),
                    spelling,
                )),
            },
            Layout::Struct(members) => Self::Struct {
                rows: 0,
                nulls: NullRows::default(),
                fields: members.iter().map(|(name, member)| member.field(name)).collect(),
                members: Members::new(
                    shape.unwrap_or(&Shape::default()),
                    members.iter().map(|(name, member)| (name.as_ref(), member)),
                    spelling,
                ),
            },
        }
    }

    fn append(&mut self, values: &[u32], parsed: &mut Parsed) -> Result<()> {
        let Parsed { tape, text, nulls: null_words, cells } = parsed;
        cells.clear();
        match self {
            Self::Flat { column, takes_json } => {
                let (mut misfits, mut is_nested) = (Vec::new(), false);
                cells.extend(values.iter().map(|&value| match tape.get(value).kind {
                    Kind::Array | Kind::Object => {
                        is_nested = true;
                        tape.json(value, text)
                    }
                    _ => tape.cell(value, text),
                }));
                column.append(Cells::new(text, cells, 0, null_words), &mut misfits)?;
                if !misfits.is_empty() || is_nested && !*takes_json {
                    return Err(surprise());
                }
                Ok(())
            }
            Self::Json(column) => {
                cells.extend(values.iter().map(|&value| tape.json(value, text)));
                column.append(Cells::new(text, cells, 0, &[]), &mut Vec::new())
            }
            Self::List { ends, nulls, items, .. } => {
                let (first, mut all) = (ends[ends.len() - 1], Vec::new());
                for &value in values {
                    match parsed.container(value, Kind::Array)? {
                        true => all.extend(parsed.tape.items(value)),
                        false => nulls.push(ends.len() - 1),
                    }
                    ends.push(first + all.len() as i32);
                }
                items.append(&all, parsed)
            }
            Self::Struct { rows, nulls, members, .. } => {
                for &value in values {
                    if !parsed.container(value, Kind::Object)? {
                        nulls.push(*rows);
                    }
                    *rows += 1;
                }
                members.append(values, parsed)
            }
        }
    }

    fn finish(&mut self) -> Result<ArrayRef> {
        let field_of = |field: &Field, array: &ArrayRef| {
            field.clone().with_data_type(array.data_type().clone())
        };
        Ok(match self {
            Self::Flat { column, .. } | Self::Json(column) => column.finish()?,
            Self::List { ends, nulls, field, items } => {
                let (nulls, items) = (nulls.finish(ends.len() - 1), items.finish()?);
                let offsets = OffsetBuffer::new(std::mem::replace(ends, vec![0]).into());
                Arc::new(ListArray::try_new(field_of(field, &items).into(), offsets, items, nulls)?)
            }
            Self::Struct { rows, nulls, fields, members } => {
                let arrays = members.nodes.iter_mut().map(|(_, node)| node.finish());
                let arrays = arrays.collect::<Result<Vec<_>>>()?;
                let fields =
                    fields.iter().zip(&arrays).map(|(field, array)| field_of(field, array));
                let (fields, rows) = (fields.collect(), std::mem::take(rows));
                Arc::new(StructArray::try_new_with_length(
                    fields,
                    arrays,
                    nulls.finish(rows),
                    rows,
                )?)
            }
        })
    }
}

impl Parsed<'_> {
    /// Whether a value is an array or object of the expected kind rather than null.
    #[inline]
    fn container(&mut self, value: u32, kind: Kind) -> Result<bool> {
        if self.tape.get(value).kind == kind {
            return Ok(true);
        }
        let mut cell = [self.tape.cell(value, self.text)];
        let is_null = Cells::new(self.text, &mut cell, 0, self.nulls).cells[0].is_null();
        if is_null { Ok(false) } else { Err(surprise()) }
    }
}

/// The members of objects.
struct Members {
    /// Each key that the survey saw, and the place of its node if it is read.
    known: IndexMap<Arc<str>, Option<usize>, RandomState>,
    nodes: Vec<(Arc<str>, Node)>,
    /// For each node in turn, its value in each object.
    values: Vec<u32>,
}

impl Members {
    fn new<'a>(
        shape: &Shape,
        wanted: impl Iterator<Item = (&'a str, &'a Layout)>,
        spelling: &Spelling,
    ) -> Self {
        let mut known: IndexMap<_, _, _> =
            shape.members().map(|(name, _)| (Arc::clone(name), None)).collect();
        let nodes = wanted.enumerate().map(|(place, (name, layout))| {
            known.insert(name.into(), Some(place));
            (name.into(), Node::new(layout, shape.member(name), spelling))
        });
        Self { nodes: nodes.collect(), known, values: Vec::new() }
    }

    fn append(&mut self, objects: &[u32], parsed: &mut Parsed) -> Result<()> {
        let Self { known, nodes, values } = self;
        let rows = objects.len();
        values.clear();
        values.resize(nodes.len() * rows, ABSENT);
        for (row, &object) in objects.iter().enumerate() {
            if parsed.tape.get(object).kind != Kind::Object {
                continue;
            }
            let keep = |_, node: &Option<usize>, value| {
                let earlier =
                    node.map(|node| std::mem::replace(&mut values[node * rows + row], value));
                earlier.is_none_or(|earlier| earlier == ABSENT).then_some(())
            };
            visit_members((parsed.tape, parsed.text), object, known, |_, _| None, keep)
                .ok_or_else(surprise)?;
        }
        let mut nodes = nodes.iter_mut().zip(values.chunks(rows.max(1)));
        nodes.try_for_each(|((_, node), values)| node.append(values, parsed))
    }
}
