//! What to group by, what to compute, and how to lay it out.

use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch};
use arrow::datatypes::{DataType, Field, Schema, SchemaRef};
use pivotry_base::Result;
use pivotry_base::coded::{concat_batches, plain_batch, value_type};
use rayon::prelude::*;

use super::Grouping;
use super::heading::Heading;
use super::setup::Setup;
use crate::aggregate::{Call, Position};
use crate::expr::Expr;
use crate::{Named, Thresholds};

/// The default limit on the columns that a pivot or spread makes.
pub const MAX_COLUMNS: usize = 20_000;

/// An aggregate, a pivot or a spread: one row for each distinct `by`, in order of first appearance.
#[derive(Clone, Debug)]
pub struct GroupBy {
    /// The row keys. With none, an aggregate or pivot gives exactly one row.
    pub by: Vec<Named>,
    /// What is computed for each cell of a pivot, and otherwise for each row.
    pub agg: Vec<Measure>,
    /// What runs across the columns.
    pub across: Across,
}

/// What runs across the columns of a [`GroupBy`].
#[derive(Clone, Debug)]
pub enum Across {
    /// Nothing: a plain aggregate.
    Nothing,
    /// The values of other keys.
    Values(Pivot),
    /// The successive rows of each group.
    Rows(Spread),
}

/// The columns of a pivot.
#[derive(Clone, Debug)]
pub struct Pivot {
    /// The column keys. Only combinations that occur become columns.
    pub on: Vec<Named>,
    /// Fixes the columns and their order: one array for each `on`, in its value type.
    pub values: Option<Vec<ArrayRef>>,
    /// Orders the columns by these measures of each one's rows, and then by value; `true` is descending.
    pub order: Vec<(Measure, bool)>,
    /// Shows only the first columns of that order. Totals and shares still cover the others.
    pub top: Option<usize>,
    /// Fail on a row with a value outside `values`, rather than leave it out of every cell.
    pub refuse_others: bool,
    /// The template of the columns' names, with `{value}`, `{agg}`, `{column}` and `{position}`.
    pub names: Option<String>,
    /// One value for the cells that no row reached; it is converted to their type.
    pub fill: Option<ArrayRef>,
    /// Add a column with each row's total.
    pub total_column: bool,
    /// Add a last row with each column's total.
    pub total_row: bool,
    /// The most columns to make.
    pub max_columns: usize,
}

/// The columns of a spread.
#[derive(Clone, Debug)]
pub struct Spread {
    /// Each gives the columns `name_1` to `name_N`.
    pub columns: Vec<Named>,
    /// The rows of a group that share one output row; by default, all of them.
    pub size: Option<usize>,
    /// Names the columns `name`, `name_1` and so on instead.
    pub bare_first: bool,
    /// The name of a last column that numbers a group's output rows from 0.
    pub position: Option<String>,
    /// The most columns to make.
    pub max_columns: usize,
}

/// One item of `agg`: a call of an aggregate function, or an expression over several.
#[derive(Clone, Debug)]
pub struct Measure {
    /// The name of its column.
    pub name: String,
    /// Exactly one, unless there is a formula.
    pub calls: Vec<Call>,
    /// An expression over the [results](Self::results) of the calls.
    pub formula: Option<Expr>,
}

impl Pivot {
    /// A pivot on these keys, with every default.
    pub fn on(on: impl Into<Vec<Named>>) -> Self {
        Self {
            on: on.into(),
            values: None,
            order: Vec::new(),
            top: None,
            refuse_others: false,
            names: None,
            fill: None,
            total_column: false,
            total_row: false,
            max_columns: MAX_COLUMNS,
        }
    }
}

impl Spread {
    /// A spread of these columns, with every default.
    pub fn of(columns: impl Into<Vec<Named>>) -> Self {
        Self {
            columns: columns.into(),
            size: None,
            bare_first: false,
            position: None,
            max_columns: MAX_COLUMNS,
        }
    }
}

impl Measure {
    /// A measure that is one call.
    pub fn new(name: impl Into<String>, call: Call) -> Self {
        Self { name: name.into(), calls: vec![call], formula: None }
    }

    /// The schema that a formula reads: one column for each call, named by its text.
    pub fn results(calls: &[Call]) -> Result<Schema> {
        let fields =
            calls.iter().map(|call| Ok(Field::new(call.to_string(), call.shown_type()?, true)));
        Ok(Schema::new(fields.collect::<Result<Vec<_>>>()?))
    }

    /// The type of its column.
    pub fn result_type(&self) -> Result<DataType> {
        match &self.formula {
            Some(formula) => Ok(value_type(formula.data_type()).clone()),
            None => self.calls[0].shown_type(),
        }
    }
}

impl GroupBy {
    /// Groups batches that are in memory, on the current `rayon` pool. For a stream, use a [`Grouping`].
    pub fn apply(&self, input: &Schema, batches: &[RecordBatch]) -> Result<RecordBatch> {
        let grouping = Grouping::new(self, input, &Thresholds::default())?;
        let routed = batches.par_iter().enumerate().filter_map(|(piece, batch)| {
            Position::new(piece, 0)
                .and_then(|position| grouping.absorb(batch, position))
                .transpose()
        });
        grouping.deliver(&routed.collect::<Result<Vec<_>>>()?)?;
        let grouped = grouping.finish()?;
        let schema = grouped.schema();
        let batches = (0..grouped.batches()).into_par_iter().map(|index| grouped.batch(index));
        let batches = batches.chain(grouped.total_row().transpose());
        let batches = batches.map(|batch| plain_batch(&batch?, &schema));
        concat_batches(&schema, &batches.collect::<Result<Vec<_>>>()?)
    }

    /// Checks all that can be checked without rows, and gives the result's schema unless its columns
    /// come from the data.
    pub fn schema(&self, input: &Schema) -> Result<Option<SchemaRef>> {
        let setup = Setup::new(self, input, &Thresholds::default())?;
        let heading = match &self.across {
            Across::Nothing => Heading::new(&setup, &[], 1)?,
            Across::Values(Pivot { values: Some(values), .. }) => {
                Heading::new(&setup, values, values[0].len())?
            }
            Across::Rows(Spread { size: Some(size), .. }) => Heading::new(&setup, &[], *size)?,
            _ => return Ok(None),
        };
        Ok(Some(Arc::clone(&heading.schema)))
    }

    /// Every expression over the input's rows.
    pub fn exprs(&self) -> impl Iterator<Item = &Expr> {
        let across = match &self.across {
            Across::Nothing => &[][..],
            Across::Values(pivot) => &pivot.on,
            Across::Rows(spread) => &spread.columns,
        };
        self.by.iter().chain(across).map(|key| &key.expr).chain(self.calls().flat_map(Call::exprs))
    }

    /// Every call of an aggregate function: those of `agg`, then those of a pivot's `order`.
    pub fn calls(&self) -> impl Iterator<Item = &Call> {
        let order = self.order().iter().map(|(measure, _)| measure);
        self.agg.iter().chain(order).flat_map(|measure| &measure.calls)
    }

    /// A pivot's `order`.
    pub fn order(&self) -> &[(Measure, bool)] {
        self.pivot().map_or(&[], |pivot| &pivot.order)
    }

    /// Every expression over the input's rows, to be [rebased](Expr::rebase) or replaced.
    pub fn exprs_mut(&mut self) -> impl Iterator<Item = &mut Expr> {
        let (across, order): (&mut [_], &mut [_]) = match &mut self.across {
            Across::Nothing => (&mut [], &mut []),
            Across::Values(pivot) => (&mut pivot.on, &mut pivot.order),
            Across::Rows(spread) => (&mut spread.columns, &mut []),
        };
        let order = order.iter_mut().map(|(measure, _)| measure);
        let calls = self.agg.iter_mut().chain(order).flat_map(|measure| &mut measure.calls);
        self.by
            .iter_mut()
            .chain(across)
            .map(|key| &mut key.expr)
            .chain(calls.flat_map(Call::exprs_mut))
    }

    /// The pivot, if this is one.
    pub fn pivot(&self) -> Option<&Pivot> {
        match &self.across {
            Across::Values(pivot) => Some(pivot),
            _ => None,
        }
    }
}
