//! Unpivot: columns become rows.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use arrow::array::{Array, ArrayRef, Int32Array, RecordBatch, StringArray, new_null_array};
use arrow::buffer::NullBuffer;
use arrow::compute::{concat, take};
use arrow::datatypes::{DataType, Field, Schema, SchemaRef};
use pivotry_base::coded::{coded_batch, value_type};
use pivotry_base::convert::{exact, quoted_for};
use pivotry_base::types::{as_json, common_type, is_json, type_name};
use pivotry_base::{Batches, Cause, Error, ErrorKind, Notes, Result};

use crate::expr::Expr;
use crate::fields::{check_distinct, evaluate, like};
use crate::repeat::{Repeat, rows_per_batch};
use crate::{Named, Thresholds};

/// Turns each input row into one output row for each *slot*. The output has the kept columns, the
/// labels, the value columns and the position, in that order.
#[derive(Clone, Debug)]
pub struct Unpivot {
    /// The number of slots.
    pub slots: usize,
    /// Repeated on each output row.
    pub keep: Vec<Named>,
    /// What tells the slots apart: the names of their columns, or parts of those.
    pub labels: Vec<Label>,
    /// The value columns.
    pub values: Vec<Stack>,
    /// A last label, which numbers the slots.
    pub position: Option<Label>,
    /// Drop rows whose values are all null.
    pub drop_nulls: bool,
}

/// An output column that depends on the slot alone.
#[derive(Clone, Debug)]
pub struct Label {
    /// Its name.
    pub name: String,
    /// Its value in each slot.
    pub values: ArrayRef,
}

/// An output column that takes its values from another input column in each slot.
#[derive(Clone, Debug)]
pub struct Stack {
    field: Field,
    /// The source in each slot; with none, the value is null.
    pub sources: Vec<Option<Expr>>,
    /// A source that made the type wider than the others', to name if one of their values does not fit.
    widened_by: String,
}

impl Stack {
    /// Widens the sources' types to a common one.
    pub fn new(name: &str, sources: Vec<Option<Expr>>) -> Result<Self> {
        let (mut common, mut widest) = (DataType::Null, None::<&Expr>);
        for source in sources.iter().flatten() {
            let Some(wider) = common_type(&common, source.value_type()) else {
                let [a, b] = [widest.unwrap_or(source), source]
                    .map(|expr| format!("{expr} ({})", type_name(expr.data_type())));
                return Err(Error::new(
                    ErrorKind::NoCommonType,
                    format!("the columns {a} and {b} have no common type"),
                ));
            };
            if wider != common {
                (common, widest) = (wider, Some(source));
            }
        }
        let plain = Field::new(name, value_type(&common).clone(), true);
        let typed = sources.iter().flatten().filter(|source| !source.value_type().is_null());
        let fields = typed.map(|source| source.field(name));
        let mut alike = fields.clone().map(|source| like(&source, plain.clone()));
        let field = match alike.next().filter(|first| alike.all(|other| other == *first)) {
            _ if fields.clone().any(|source| is_json(&source)) => as_json(plain),
            shared => shared.unwrap_or(plain),
        };
        let floats = sources.iter().flatten().find(|source| source.value_type().is_floating());
        let widened_by = floats.or(widest).map(ToString::to_string).unwrap_or_default();
        Ok(Self { field, sources, widened_by })
    }

    /// The output column.
    pub fn field(&self) -> &Field {
        &self.field
    }

    /// The values of one slot, in the common type. They stay coded if that needs no conversion.
    fn column(&self, slot: usize, batch: &RecordBatch) -> Result<ArrayRef> {
        let data_type = self.field.data_type();
        let Some(source) = &self.sources[slot] else {
            return Ok(new_null_array(data_type, batch.num_rows()));
        };
        let mut column = source.evaluate(batch)?;
        if is_json(&self.field) {
            column = quoted_for(&column, &source.field(self.field.name()), &self.field)?;
        }
        if source.data_type() == data_type {
            return Ok(column);
        }
        exact(&column, data_type).map_err(|error| {
            let message = format!(
                "the columns {source} and {} have no common type that holds their values",
                self.widened_by
            );
            Error::new(ErrorKind::NoCommonType, format!("{message}: {}", error.message()))
        })
    }
}

impl Unpivot {
    /// The usual unpivot: the columns' names go into `variable`, and their values into `value`.
    pub fn new(keep: Vec<Named>, columns: Vec<Named>) -> Result<Self> {
        let names =
            Arc::new(StringArray::from_iter_values(columns.iter().map(|column| &column.name)));
        Ok(Self {
            slots: columns.len(),
            keep,
            labels: vec![Label { name: "variable".into(), values: names }],
            values: vec![Stack::new(
                "value",
                columns.into_iter().map(|column| Some(column.expr)).collect(),
            )?],
            position: None,
            drop_nulls: false,
        })
    }

    /// The unpivot that gives the rows of one slot alone. Running each in turn orders the rows by column.
    pub fn slot(&self, slot: usize) -> Self {
        let label =
            |label: &Label| Label { name: label.name.clone(), values: label.values.slice(slot, 1) };
        let stack = |stack: &Stack| Stack {
            field: stack.field.clone(),
            sources: vec![stack.sources[slot].clone()],
            widened_by: stack.widened_by.clone(),
        };
        Self {
            slots: 1,
            keep: self.keep.clone(),
            labels: self.labels.iter().map(label).collect(),
            values: self.values.iter().map(stack).collect(),
            position: self.position.as_ref().map(label),
            drop_nulls: self.drop_nulls,
        }
    }

    /// Checks it and makes it ready to run.
    pub fn bind(self, thresholds: &Thresholds) -> Result<Unpivoter> {
        let labels = || self.labels.iter().chain(&self.position);
        let mut lengths = labels()
            .map(|label| label.values.len())
            .chain(self.values.iter().map(|stack| stack.sources.len()));
        if self.slots == 0 || lengths.any(|length| length != self.slots) {
            return Err(Error::job(
                "an unpivot needs at least one slot, and each label and value column must fill them all",
            ));
        }
        let label = |label: &Label| Field::new(&label.name, label.values.data_type().clone(), true);
        let kept = self.keep.iter().map(|column| (column.field(), "a kept column"));
        let (fields, origins): (Vec<_>, Vec<_>) = kept
            .chain(self.labels.iter().map(|each| (label(each), "`names_to`")))
            .chain(self.values.iter().map(|stack| (stack.field.clone(), "a value column")))
            .chain(self.position.iter().map(|each| (label(each), "`position`")))
            .unzip();
        check_distinct(&fields, |column| origins[column].to_owned())?;
        let schema = Arc::new(Schema::new(fields));
        Ok(Unpivoter {
            spec: Arc::new(self),
            schema,
            batch_rows: thresholds.batch_rows,
            usual: Arc::default(),
        })
    }
}

/// An [`Unpivot`] that is ready to run.
#[derive(Clone, Debug)]
pub struct Unpivoter {
    spec: Arc<Unpivot>,
    schema: SchemaRef,
    batch_rows: usize,
    /// The layout of a whole stack that leaves no row out, which nearly every batch has.
    usual: Arc<OnceLock<Layout>>,
}

/// The columns of an input batch.
struct Input {
    rows: usize,
    kept: Vec<ArrayRef>,
    /// For each value column, its sources end to end.
    stacked: Vec<ArrayRef>,
    /// Which places in the stacked columns give a row, unless all do.
    present: Option<NullBuffer>,
}

/// For each output row, its input row, its slot, and its place in the stacked columns.
#[derive(Clone, Debug)]
struct Layout {
    rows: Repeat,
    slots: Repeat,
    places: Int32Array,
}

impl Layout {
    fn new(input: &Input, slots: usize, rows: Range<usize>) -> Self {
        let mut row_of = vec![0; rows.len() * slots];
        let mut slot_of = (0..slots as i32).collect::<Vec<_>>().repeat(rows.len());
        row_of.chunks_mut(slots).zip(0..).for_each(|(outputs, row)| outputs.fill(row));
        let place = |row: i32, slot: i32| slot * input.rows as i32 + rows.start as i32 + row;
        if let Some(present) = &input.present {
            let mut kept = 0;
            for index in 0..row_of.len() {
                let (row, slot) = (row_of[index], slot_of[index]);
                (row_of[kept], slot_of[kept]) = (row, slot);
                kept += usize::from(present.is_valid(place(row, slot) as usize));
            }
            row_of.truncate(kept);
            slot_of.truncate(kept);
        }
        let places: Vec<_> =
            row_of.iter().zip(&slot_of).map(|(&row, &slot)| place(row, slot)).collect();
        Self { rows: Repeat::new(row_of), slots: Repeat::new(slot_of), places: places.into() }
    }
}

impl Unpivoter {
    /// The result's logical schema.
    pub fn schema(&self) -> SchemaRef {
        Arc::clone(&self.schema)
    }

    /// What it does.
    pub fn spec(&self) -> &Unpivot {
        &self.spec
    }

    /// The output for one batch, with each input row's outputs together. It is built as it is pulled,
    /// and its columns may be [coded](pivotry_base::coded).
    pub fn apply(&self, batch: &RecordBatch, notes: &Notes) -> Batches {
        let (this, batch, notes) = (self.clone(), batch.clone(), notes.clone());
        let step = self.rows_to_stack();
        Box::new((0..batch.num_rows()).step_by(step).flat_map(move |start| -> Batches {
            let input = match this.input(&batch.slice(start, step.min(batch.num_rows() - start))) {
                Ok(input) => input,
                Err(error) => return Box::new(std::iter::once(Err(error))),
            };
            notes.leave_out(
                Cause::DropNulls,
                input.present.as_ref().map_or(0, |present| present.null_count() as u64),
            );
            // The rounding above must not leave a tiny batch after each full one.
            let most = this.batch_rows + this.batch_rows / 4;
            let rows = (rows_per_batch(&input.kept, most) / this.spec.slots).max(1);
            let this = this.clone();
            Box::new(
                (0..input.rows)
                    .step_by(rows)
                    .map(move |start| this.output(&input, start, rows.min(input.rows - start))),
            )
        }))
    }

    /// The input rows whose values are stacked at once: few enough to stay in the cache. The count is an
    /// odd multiple of eight, or else all the slots' values for one row would compete for one cache set.
    fn rows_to_stack(&self) -> usize {
        match self.spec.slots {
            1 => usize::MAX,
            slots => (self.batch_rows / slots).max(self.batch_rows / 64) & !15 | 8,
        }
    }

    fn input(&self, batch: &RecordBatch) -> Result<Input> {
        let stacked = self.spec.values.iter().map(|stack| {
            if self.spec.slots == 1 {
                return stack.column(0, batch);
            }
            let columns = (0..self.spec.slots)
                .map(|slot| exact(&stack.column(slot, batch)?, stack.field.data_type()));
            let columns = columns.collect::<Result<Vec<_>>>()?;
            Ok(concat(&columns.iter().map(AsRef::as_ref).collect::<Vec<_>>())?)
        });
        let stacked = stacked.collect::<Result<Vec<_>>>()?;
        let valid =
            stacked.iter().filter(|_| self.spec.drop_nulls).map(|values| values.logical_nulls());
        let present = valid.reduce(|a, b| Some(NullBuffer::new(a?.inner() | b?.inner()))).flatten();
        Ok(Input {
            rows: batch.num_rows(),
            kept: evaluate(&self.spec.keep, batch)?,
            stacked,
            present,
        })
    }

    /// The output for some rows of the input.
    fn output(&self, input: &Input, start: usize, rows: usize) -> Result<RecordBatch> {
        let slots = self.spec.slots;
        let kept = input.kept.iter().map(|column| column.slice(start, rows));
        if slots == 1 && input.present.is_none() {
            let values = input.stacked.iter().map(|column| column.slice(start, rows));
            return self.batch(kept.collect(), values.collect(), &Repeat::new(vec![0; rows]));
        }
        let is_usual = input.present.is_none()
            && (rows, input.rows) == (self.rows_to_stack(), self.rows_to_stack());
        let layout = match is_usual {
            true => {
                self.usual.get_or_init(|| Layout::new(input, slots, start..start + rows)).clone()
            }
            false => Layout::new(input, slots, start..start + rows),
        };
        let values = input.stacked.iter().map(|column| Ok(take(column, &layout.places, None)?));
        let kept = kept.map(|column| layout.rows.apply(&column));
        self.batch(kept.collect::<Result<_>>()?, values.collect::<Result<_>>()?, &layout.slots)
    }

    fn batch(
        &self,
        kept: Vec<ArrayRef>,
        values: Vec<ArrayRef>,
        slots: &Repeat,
    ) -> Result<RecordBatch> {
        let rows = slots.rows().len();
        let label = |label: &Label| slots.apply(&label.values);
        let columns = kept.into_iter().map(Ok).chain(self.spec.labels.iter().map(label));
        let columns =
            columns.chain(values.into_iter().map(Ok)).chain(self.spec.position.iter().map(label));
        coded_batch(&self.schema, columns.collect::<Result<_>>()?, rows)
    }
}
