//! Drives the accumulators of a list of measures: rows in, and one array for each measure out.

use std::cell::LazyCell;
use std::sync::Arc;

use arrow::array::{ArrayRef, BooleanArray, RecordBatch, Scalar, StructArray};
use arrow::compute::filter_record_batch;
use arrow::compute::kernels::zip::zip;
use arrow::datatypes::{DataType, Field, SchemaRef};
use pivotry_base::coded::{coded_batch, plain, unwrapped};
use pivotry_base::convert::exact;
use pivotry_base::{Error, Result};

use super::Measure;
use crate::Thresholds;
use crate::aggregate::{Call, Fault, Positions, Rows, State};
use crate::fields::like;

/// Measures, whose calls each have one [`State`] in the slices that these methods take.
pub(crate) struct Measures {
    measures: Vec<Checked>,
    /// How many of them are [shown](Chosen::Shown). They come first.
    shown: usize,
    /// The types of each call's inputs.
    input_types: Vec<Vec<DataType>>,
}

/// Some of a list's measures.
#[derive(Clone, Copy)]
pub(super) enum Chosen {
    /// Those that have a place in the result.
    Shown,
    /// Those of them that have a share among their calls.
    Shares,
    /// Those that only order a pivot's columns.
    Order,
}

pub(super) struct Checked {
    pub(super) measure: Measure,
    results: SchemaRef,
    field: Field,
    fill: Option<Scalar<ArrayRef>>,
}

/// A batch, with the cell and position of each row.
#[derive(Clone, Copy)]
pub(crate) struct Placed<'a> {
    pub(crate) batch: &'a RecordBatch,
    pub(crate) cells: &'a [u32],
    pub(crate) positions: Positions<'a>,
}

impl Placed<'_> {
    /// Calls `with` on the rows that a mask without nulls keeps.
    pub(crate) fn kept(
        self,
        mask: &BooleanArray,
        with: impl FnOnce(Placed) -> Result<()>,
    ) -> Result<()> {
        let rows = mask.values().set_indices();
        let (cells, positions): (Vec<_>, Vec<_>) =
            rows.map(|row| (self.cells[row], self.positions.get(row))).unzip();
        let batch = &filter_record_batch(self.batch, mask)?;
        with(Placed { batch, cells: &cells, positions: Positions::Each(&positions) })
    }
}

impl Measures {
    pub(crate) fn new(measures: Vec<Measure>, fill: Option<&ArrayRef>) -> Result<Self> {
        let calls = measures.iter().flat_map(|measure| &measure.calls);
        let input_types = calls
            .map(|call| call.inputs().map(|input| input.data_type().clone()).collect())
            .collect();
        let measures = measures.into_iter().map(|measure| Checked::new(measure, fill));
        Ok(Self { shown: measures.len(), measures: measures.collect::<Result<_>>()?, input_types })
    }

    /// Adds the measures that order a pivot's columns.
    pub(super) fn with_order(mut self, order: &[(Measure, bool)]) -> Result<Self> {
        let order = Self::new(order.iter().map(|(measure, _)| measure.clone()).collect(), None)?;
        self.measures.extend(order.measures);
        self.input_types.extend(order.input_types);
        Ok(self)
    }

    /// The number of those that are shown.
    pub(crate) fn len(&self) -> usize {
        self.shown
    }

    /// Those that have [shares](Chosen::Shares), each with its index.
    pub(super) fn with_shares(&self) -> impl Iterator<Item = (usize, &Checked)> {
        self.measures.iter().enumerate().filter(|(_, checked)| checked.has_shares())
    }

    /// The column of each measure, under the measure's own name.
    pub(crate) fn fields(&self) -> impl Iterator<Item = &Field> {
        self.measures[..self.shown].iter().map(|checked| &checked.field)
    }

    pub(crate) fn calls(&self) -> impl Iterator<Item = &Call> {
        self.measures.iter().flat_map(|checked| &checked.measure.calls)
    }

    pub(crate) fn states(&self, thresholds: &Thresholds) -> Result<Vec<State>> {
        self.calls().map(|call| call.state(thresholds)).collect()
    }

    pub(crate) fn update(&self, states: &mut [State], rows: Placed) -> Result<()> {
        for ((call, types), state) in self.calls().zip(&self.input_types).zip(states) {
            let mut update = |Placed { batch, cells, positions }: Placed| {
                let columns =
                    call.inputs().map(|input| input.evaluate(batch)).collect::<Result<Vec<_>>>()?;
                state.update(&Rows { cells, positions, columns: &columns, types })
            };
            match &call.filter {
                Some(filter) => rows.kept(&filter.keeps(rows.batch)?, update)?,
                None => update(rows)?,
            }
        }
        Ok(())
    }

    /// Each measure's value in a cell that no row has reached.
    pub(crate) fn empty_cell(&self, thresholds: &Thresholds) -> Result<Vec<ArrayRef>> {
        let mut states = self.states(thresholds)?;
        states.iter_mut().for_each(|state| state.resize(1));
        self.finish(&states, &[0], |_| false, |_| String::new())?.iter().map(unwrapped).collect()
    }

    /// Each measure's values for these cells. The closures take an index into `cells`; `describe`
    /// gives the cell's keys for an error.
    pub(crate) fn finish(
        &self,
        states: &[State],
        cells: &[u32],
        is_reached: impl Fn(usize) -> bool,
        describe: impl Fn(usize) -> String,
    ) -> Result<Vec<ArrayRef>> {
        self.finish_chosen(Chosen::Shown, states, cells, is_reached, describe)
    }

    /// The same for any of the measures. One with [shares](super::shares) waits for its wholes, as a struct
    /// of each call's result and of whether the cell was reached.
    pub(super) fn finish_chosen(
        &self,
        chosen: Chosen,
        mut states: &[State],
        cells: &[u32],
        is_reached: impl Fn(usize) -> bool,
        describe: impl Fn(usize) -> String,
    ) -> Result<Vec<ArrayRef>> {
        let reached = LazyCell::new(|| (0..cells.len()).map(is_reached).collect::<BooleanArray>());
        let mut finished = Vec::new();
        for (index, checked) in self.measures.iter().enumerate() {
            let own;
            (own, states) = states.split_at(checked.measure.calls.len());
            let is_chosen = match chosen {
                Chosen::Shown => index < self.shown,
                Chosen::Shares => checked.has_shares(),
                Chosen::Order => index >= self.shown,
            };
            if !is_chosen {
                continue;
            }
            let each = checked.measure.calls.iter().zip(own).map(|(call, state)| {
                state.finish(cells).map_err(|fault| explain(fault, call, &describe))
            });
            let each = each.collect::<Result<Vec<_>>>()?;
            finished.push(match checked.has_shares() {
                true => bundle(each, &reached)?,
                false => checked.values(each, cells.len(), || &reached)?,
            });
        }
        Ok(finished)
    }
}

fn bundle(mut results: Vec<ArrayRef>, reached: &BooleanArray) -> Result<ArrayRef> {
    results.push(Arc::new(reached.clone()));
    let results = results.iter().map(unwrapped).collect::<Result<Vec<_>>>()?;
    let field =
        |(at, own): (usize, &ArrayRef)| Field::new(at.to_string(), own.data_type().clone(), true);
    let fields = results.iter().enumerate().map(field).collect();
    Ok(Arc::new(StructArray::try_new(fields, results, None)?))
}

/// Roughly the memory that states with so many cells hold.
pub(crate) fn bytes_of(states: &[State], cells: usize) -> usize {
    const GUESS: usize = 64;
    states
        .iter()
        .map(|state| Some(state.bytes()).filter(|&bytes| bytes > 0).unwrap_or(GUESS * cells))
        .sum()
}

/// Adds the cells `from` of other states of the same calls to the cells `to` of these.
pub(crate) fn merge(
    states: &mut [State],
    to: &[u32],
    others: &[State],
    from: &[u32],
) -> Result<()> {
    states
        .iter_mut()
        .zip(others)
        .try_for_each(|(state, other)| state.mergeable_mut()?.merge(to, other.mergeable()?, from))
}

impl Checked {
    fn has_shares(&self) -> bool {
        self.measure.calls.iter().any(|call| call.share_of.is_some())
    }

    /// The measure's values in so many cells, given each call's results there.
    pub(super) fn values<'a>(
        &self,
        mut each: Vec<ArrayRef>,
        cells: usize,
        reached: impl FnOnce() -> &'a BooleanArray,
    ) -> Result<ArrayRef> {
        let data_type = self.field.data_type();
        let values = match &self.measure.formula {
            Some(formula) => {
                plain(&formula.evaluate(&coded_batch(&self.results, each, cells)?)?, data_type)?
            }
            None => each.remove(0),
        };
        let Some(fill) = &self.fill else { return Ok(values) };
        Ok(zip(reached(), &plain(&values, data_type)?, fill)?)
    }

    fn new(measure: Measure, fill: Option<&ArrayRef>) -> Result<Self> {
        if measure.formula.is_none() && measure.calls.len() != 1 {
            return Err(Error::job(format!(
                "the measure {} needs one call, or a formula",
                measure.name
            )));
        }
        let mut field = Field::new(&measure.name, measure.result_type()?, true);
        if let (None, [argument]) =
            (&measure.formula, measure.calls.first().map_or(&[][..], |call| &call.arguments))
            && measure.calls[0].share_of.is_none()
            && ["only", "first", "last", "min", "max"].contains(&measure.calls[0].name())
        {
            field = like(&argument.field(&measure.name), field);
        }
        let fill = fill.map(|fill| {
            // Cells without any values have no type of their own yet.
            if field.data_type().is_null() {
                field.set_data_type(fill.data_type().clone());
            }
            let fill = exact(fill, field.data_type());
            fill.map(Scalar::new).map_err(|error| {
                error.context(format_args!("`fill` does not suit {}", measure.name))
            })
        });
        let results = Arc::new(Measure::results(&measure.calls)?);
        Ok(Self { fill: fill.transpose()?, measure, results, field })
    }
}

fn explain(
    Fault { index, error }: Fault,
    call: &Call,
    describe: impl Fn(usize) -> String,
) -> Error {
    let Some(index) = index else { return error.context(call) };
    let keys = describe(index);
    let place = if keys.is_empty() { keys } else { format!(" for {keys}") };
    let explained = Error::new(error.kind(), format!("{call} {}{place}", error.message()))
        .at(error.location().cloned());
    match error.help() {
        Some(help) => explained.with_help(help),
        None => explained,
    }
}
