//! The steps whose columns take their types from the values: `parse_json` and `ingest`.
//!
//! Both go over their rows twice. The first time, the values are JSON text and each batch is
//! [surveyed](Settle::survey) on its own. The merged [`Survey`] [settles](Settle::settled) the schema,
//! and the second time builds the columns. In between, the executor keeps the batches.

mod build;
mod shape;

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BooleanArray, RecordBatch, StructArray};
use arrow::compute::filter_record_batch;
use arrow::datatypes::{DataType, Field, FieldRef, Schema, SchemaRef};
use pivotry_base::coded::{plain_batch, unwrapped};
use pivotry_base::convert::{exact, quote};
use pivotry_base::{Cause, Error, ErrorKind, Notes, Result, compact};
use pivotry_kernels::MAX_COLUMNS;
use pivotry_kernels::expr::Expr;
use serde_json::Value;

use crate::scripts::{Ingested, Pipeline};
use build::{build, member};
use shape::{Members, Shape, merge_members};

/// The field by which a later row of a pipeline replaces an earlier one.
const ID: &str = "_id";

/// A step that has to see all its rows to know its schema.
#[derive(Clone)]
pub struct Settle {
    input: SchemaRef,
    how: How,
}

#[derive(Clone)]
enum How {
    /// Columns, or members of structs, that hold JSON text.
    Parse(Vec<Expr>),
    Ingest(Arc<Pipeline>),
}

/// What some successive rows have shown.
#[derive(Default)]
pub struct Survey {
    rows: usize,
    /// Of a pipeline's fields by name, and of parsed columns by their number.
    shapes: Members,
    /// The names of the input's columns that a pipeline has changed in some row.
    changed: HashSet<String>,
    /// The last row so far with each [`ID`], and the rows that others have replaced.
    ids: HashMap<String, usize>,
    replaced: HashSet<usize>,
}

/// A step whose schema is known.
pub struct Settled {
    step: Settle,
    survey: Survey,
}

impl Settle {
    pub(crate) fn parse(input: &SchemaRef, columns: Vec<Expr>) -> Self {
        Self { input: Arc::clone(input), how: How::Parse(columns) }
    }

    pub(crate) fn ingest(input: &SchemaRef, pipeline: Pipeline) -> Self {
        Self { input: Arc::clone(input), how: How::Ingest(Arc::new(pipeline)) }
    }

    /// The step's name, and what it works on.
    pub(crate) fn describe(&self) -> (&'static str, Vec<String>) {
        match &self.how {
            How::Parse(columns) => ("parse_json", columns.iter().map(Expr::to_string).collect()),
            How::Ingest(_) => ("ingest", vec!["each row".to_owned()]),
        }
    }

    /// What to keep of a batch for [`Settled::apply`], and what its rows show.
    pub fn survey(&self, batch: &RecordBatch, notes: &Notes) -> Result<(RecordBatch, Survey)> {
        let batch = plain_batch(&compact(&self.input, std::slice::from_ref(batch))?, &self.input)?;
        let mut survey = Survey::default();
        let kept = match &self.how {
            How::Parse(columns) => {
                for (number, column) in columns.iter().enumerate() {
                    let shape = survey.shapes.entry(number.to_string()).or_default();
                    parsed(&column.evaluate(&batch)?).try_for_each(|value| {
                        value
                            .map(|value| shape.merge(Shape::of(&value)))
                            .map_err(|error| error.context(column))
                    })?;
                }
                batch
            }
            How::Ingest(pipeline) => {
                let Ingested { kept, rows, changed } = pipeline.apply(&batch)?;
                notes.leave_out(Cause::Filter, kept.false_count() as u64);
                let changed =
                    self.input.fields().iter().zip(changed).filter(|(_, is_changed)| *is_changed);
                survey.changed = changed.map(|(field, _)| field.name().clone()).collect();
                let rows: ArrayRef = Arc::new(rows);
                parsed(&rows)
                    .enumerate()
                    .try_for_each(|(at, row)| row.map(|row| survey.add_row(at, &row)))?;
                with_last_column(&filter_record_batch(&batch, &kept)?, rows)?
            }
        };
        survey.rows = kept.num_rows();
        Ok((kept, survey))
    }

    /// The step, given the survey of all its rows.
    pub fn settled(&self, mut survey: Survey, notes: &Notes) -> Settled {
        survey.shapes.values_mut().for_each(|shape| *shape = std::mem::take(shape).settled());
        // An `_id` that came with the rows and stayed as it was is a column like any other.
        if !survey.changed.contains(ID) && self.input.index_of(ID).is_ok() {
            survey.replaced.clear();
        }
        notes.leave_out(Cause::Replaced, survey.replaced.len() as u64);
        Settled { step: self.clone(), survey }
    }
}

impl Survey {
    fn add_row(&mut self, at: usize, row: &Value) {
        let fields = row.as_object().into_iter().flatten();
        merge_members(
            &mut self.shapes,
            fields.map(|(name, value)| (name.clone(), Shape::of(value))),
        );
        if let Some(id) = row.get(ID).filter(|id| !id.is_null()) {
            self.add_id(id.as_str().map_or_else(|| id.to_string(), str::to_owned), at);
        }
    }

    fn add_id(&mut self, id: String, row: usize) {
        self.replaced.extend(self.ids.insert(id, row));
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// Adds the survey of the rows that come next.
    pub fn merge(&mut self, next: Self) -> Result<()> {
        merge_members(&mut self.shapes, next.shapes);
        self.changed.extend(next.changed);
        self.replaced.extend(next.replaced.iter().map(|row| self.rows + row));
        next.ids.into_iter().for_each(|(id, row)| self.add_id(id, self.rows + row));
        self.rows += next.rows;
        if self.shapes.len() > MAX_COLUMNS {
            let message = format!("the rows have more than {MAX_COLUMNS} fields between them");
            return Err(Error::new(ErrorKind::TooManyColumns, message)
                .with_help("put such fields into an object"));
        }
        Ok(())
    }
}

impl Settled {
    /// The schema of the result.
    pub fn schema(&self) -> Result<SchemaRef> {
        let none = RecordBatch::new_empty(Arc::clone(&self.step.input));
        Ok(self.apply(&self.step.survey(&none, &Notes::default())?.0, 0)?.schema())
    }

    /// The result for a batch that was kept, before which came so many rows.
    pub fn apply(&self, batch: &RecordBatch, rows_before: usize) -> Result<RecordBatch> {
        let Survey { shapes, replaced, .. } = &self.survey;
        let columns = match &self.step.how {
            How::Parse(columns) => {
                let mut result = StructArray::from(batch.clone());
                for (number, column) in columns.iter().enumerate() {
                    let values = parsed(&column.evaluate(batch)?).collect::<Result<Vec<_>>>()?;
                    let shape = shapes.get(&number.to_string()).unwrap_or(&Shape::Null);
                    let typed = build("", shape, &Vec::from_iter(&values))?;
                    result = with_member(&result, &column.path().unwrap_or_default(), typed)?;
                }
                return Ok(result.into());
            }
            How::Ingest(_) => self.ingested(batch)?,
        };
        let (fields, arrays): (Vec<_>, _) = columns.into_iter().unzip();
        let stays = (0..batch.num_rows()).map(|row| Some(!replaced.contains(&(rows_before + row))));
        let result = RecordBatch::try_new(Arc::new(Schema::new(fields)), arrays)?;
        Ok(filter_record_batch(&result, &BooleanArray::from_iter(stays))?)
    }

    /// A column that no row has changed is taken as it came, and so keeps its exact type and values.
    fn ingested(&self, batch: &RecordBatch) -> Result<Vec<(Field, ArrayRef)>> {
        let (input, Survey { rows, shapes, changed, .. }) = (&self.step.input, &self.survey);
        let as_it_came = |at: usize| (input.field(at).clone(), Arc::clone(batch.column(at)));
        if *rows == 0 {
            return Ok((0..input.fields().len()).map(as_it_came).collect());
        }
        if shapes.is_empty() {
            return Err(Error::data("the pipeline leaves no field in any row"));
        }
        let rows = parsed(batch.column(input.fields().len())).collect::<Result<Vec<_>>>()?;
        let rows = Vec::from_iter(&rows);
        let columns = shapes.iter().map(|(name, shape)| match input.index_of(name) {
            Ok(at) if !changed.contains(name) => Ok(as_it_came(at)),
            _ => member(name, shape, &rows),
        });
        columns.collect()
    }
}

/// The value of each JSON text.
fn parsed(column: &ArrayRef) -> impl Iterator<Item = Result<Value>> + use<> {
    let (rows, texts) = (column.len(), exact(column, &DataType::Utf8));
    (0..rows).map(move |row| {
        let texts = texts.as_ref().map_err(Error::clone)?.as_string::<i32>();
        serde_json::from_str(if texts.is_null(row) { "null" } else { texts.value(row) })
            .map_err(|error| Error::data(format!("{} is not JSON: {error}", quote(texts, row))))
    })
}

fn with_last_column(batch: &RecordBatch, column: ArrayRef) -> Result<RecordBatch> {
    let field = Arc::new(Field::new("", column.data_type().clone(), true));
    let fields = Vec::from_iter(batch.schema_ref().fields().iter().cloned().chain([field]));
    Ok(RecordBatch::try_new(Arc::new(Schema::new(fields)), [batch.columns(), &[column]].concat())?)
}

/// Structs with another column at a path.
fn with_member(
    structs: &StructArray,
    path: &[String],
    new: (Field, ArrayRef),
) -> Result<StructArray> {
    let (fields, mut columns, nulls) = structs.clone().into_parts();
    let (at, old) = (path.first().and_then(|name| fields.find(name)))
        .ok_or_else(|| Error::internal("a column to parse was not found"))?;
    let (field, column) = match &path[1..] {
        [] => (new.0.with_name(old.name()), new.1),
        deeper => {
            let inner = with_member(unwrapped(&columns[at])?.as_struct(), deeper, new)?;
            (
                old.as_ref().clone().with_data_type(inner.data_type().clone()),
                Arc::new(inner) as ArrayRef,
            )
        }
    };
    let mut fields: Vec<FieldRef> = fields.to_vec();
    (fields[at], columns[at]) = (Arc::new(field), column);
    Ok(StructArray::try_new(fields.into(), columns, nulls)?)
}
