//! A [`GroupBy`] that has been checked, with what every table of it shares.

use std::collections::HashSet;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, RecordBatch};
use arrow::datatypes::{DataType, Field, Schema, SchemaRef};
use pivotry_base::coded::value_type;
use pivotry_base::convert::quote;
use pivotry_base::{Error, ErrorKind, Result};

use super::heading::Template;
use super::measures::Measures;
use super::{Across, GroupBy, Measure};
use crate::aggregate::{Call, Whole};
use crate::coder::KeyCoder;
use crate::{Named, Thresholds};

pub(super) struct Setup {
    /// Reads the input's `used` columns alone, so that routing moves no others.
    pub(super) spec: GroupBy,
    used: Vec<usize>,
    /// Those columns, and then a row's position.
    pub(super) routed: SchemaRef,
    /// Whether tables can be merged. If not, all the rows of a group must reach one table in order.
    pub(super) is_mergeable: bool,
    pub(super) thresholds: Thresholds,
    /// What each cell holds: `agg`, or a spread's `columns`.
    pub(super) per_cell: Measures,
    /// A spread's `agg`.
    pub(super) per_row: Measures,
}

impl Setup {
    pub(super) fn new(spec: &GroupBy, input: &Schema, thresholds: &Thresholds) -> Result<Self> {
        let names =
            spec.exprs().flat_map(|expr| expr.paths()).filter_map(|path| path.into_iter().next());
        let names: HashSet<String> = names.collect();
        let used: Vec<_> = (0..input.fields().len())
            .filter(|&at| names.contains(input.field(at).name()))
            .collect();
        let (mut spec, input) = (spec.clone(), input.project(&used)?);
        for expr in spec.exprs_mut() {
            *expr = expr.rebase(&input)?;
        }
        let (per_cell, per_row) = match &spec.across {
            Across::Rows(spread) => {
                let only = |column: &Named| {
                    Ok(Measure::new(&column.name, Call::new("only", [column.expr.clone()])?))
                };
                (spread.columns.iter().map(only).collect::<Result<_>>()?, spec.agg.clone())
            }
            _ => (spec.agg.clone(), Vec::new()),
        };
        let fill = spec.pivot().and_then(|pivot| pivot.fill.as_ref());
        let per_cell = Measures::new(per_cell, fill)?.with_order(spec.order())?;
        let per_row = Measures::new(per_row, None)?;
        let is_mergeable = !matches!(spec.across, Across::Rows(_))
            && per_cell.states(thresholds)?.iter().all(|state| state.mergeable().is_ok());
        let position = Arc::new(Field::new("position", DataType::Int64, false));
        let routed = Arc::new(Schema::new([&input.fields()[..], &[position]].concat()));
        let setup =
            Self { spec, used, routed, is_mergeable, thresholds: *thresholds, per_cell, per_row };
        setup.check()?;
        Ok(setup)
    }

    fn check(&self) -> Result<()> {
        self.coder(&self.spec.by)?;
        self.check_shares()?;
        match &self.spec.across {
            Across::Nothing if self.spec.by.is_empty() && self.spec.agg.is_empty() => {
                Err(Error::job("an aggregate needs `by`, `agg` or both"))
            }
            Across::Nothing => Ok(()),
            Across::Rows(spread) if spread.size == Some(0) => {
                Err(Error::job("`size` must be at least 1"))
            }
            Across::Rows(spread) => self.check_width(spread.size.unwrap_or(0)),
            Across::Values(pivot) => {
                if pivot.on.is_empty() || self.spec.agg.is_empty() {
                    return Err(Error::job("a pivot needs `on` and `agg`"));
                }
                if pivot.total_row && self.spec.by.is_empty() {
                    let error =
                        Error::job("a row of totals needs a `by` column to hold the word Total");
                    return Err(error.with_help("with no `by`, the one row is the total already"));
                }
                if (pivot.total_row || pivot.total_column) && !self.is_mergeable {
                    return Err(Error::job("totals need aggregates whose states can be merged"));
                }
                if pivot.values.is_some() && (!pivot.order.is_empty() || pivot.top.is_some()) {
                    return Err(Error::job(
                        "`values` fixes the columns and their order, so it cannot go with `order` or `top`",
                    ));
                }
                if pivot.top.is_some_and(|top| top == 0 || pivot.order.is_empty()) {
                    return Err(Error::job("`top` must be at least 1, and have an `order`"));
                }
                Template::of(&self.spec)?;
                self.check_width(self.column_coder()?.0.len())
            }
        }
    }

    fn check_shares(&self) -> Result<()> {
        let mut order = self.spec.order().iter().flat_map(|(measure, _)| &measure.calls);
        let (cause, help) = match &self.spec.across {
            _ if order.any(|call| call.share_of.is_some()) => {
                ("`order` cannot hold a share", "order by the aggregate itself")
            }
            Across::Rows(_) if self.has_shares() => {
                ("a spread has no shares", "take them in an aggregate or a pivot")
            }
            Across::Nothing if self.has_share_of(Whole::Row) => {
                ("row_share needs the columns of a pivot", "a group's share of all is share(…)")
            }
            _ if self.needs_wholes() && !self.is_mergeable => (
                "shares and `order` need aggregates whose states can be merged",
                "compute the others in a job of their own",
            ),
            _ => return Ok(()),
        };
        Err(Error::job(cause).with_help(help))
    }

    /// The columns of an input batch that the grouping uses.
    pub(super) fn project(&self, batch: &RecordBatch) -> Result<RecordBatch> {
        if self.used.len() == batch.num_columns() {
            return Ok(batch.clone());
        }
        Ok(batch.project(&self.used)?)
    }

    pub(super) fn keeps_rows(&self) -> bool {
        self.per_cell.calls().any(Call::keeps_rows)
    }

    pub(super) fn has_total_row(&self) -> bool {
        self.spec.pivot().is_some_and(|pivot| pivot.total_row)
    }

    pub(super) fn has_total_column(&self) -> bool {
        self.spec.pivot().is_some_and(|pivot| pivot.total_column)
    }

    pub(super) fn has_shares(&self) -> bool {
        self.spec.calls().any(|call| call.share_of.is_some())
    }

    pub(super) fn has_share_of(&self, whole: Whole) -> bool {
        self.spec.calls().any(|call| call.share_of == Some(whole))
    }

    /// Whether the totals of the columns must be known before the first batch.
    pub(super) fn needs_wholes(&self) -> bool {
        self.has_shares() || !self.spec.order().is_empty()
    }

    pub(super) fn on(&self) -> &[Named] {
        self.spec.pivot().map_or(&[], |pivot| &pivot.on)
    }

    /// The `by` keys, then the `on` keys.
    pub(super) fn keys(&self) -> impl Iterator<Item = &Named> {
        self.spec.by.iter().chain(self.on())
    }

    /// The number of columns that `values` fixes.
    pub(super) fn fixed_columns(&self) -> Option<usize> {
        Some(self.spec.pivot()?.values.as_ref()?.first()?.len())
    }

    pub(super) fn coder(&self, keys: &[Named]) -> Result<KeyCoder> {
        KeyCoder::new(keys.iter().map(|key| key.expr.data_type()), &self.thresholds)
    }

    /// A coder for `on` in which the fixed `values` have the lowest ids, and those ids in their order.
    pub(super) fn column_coder(&self) -> Result<(KeyCoder, Vec<u32>)> {
        let mut coder = self.coder(self.on())?;
        let Some(values) = self.spec.pivot().and_then(|pivot| pivot.values.as_ref()) else {
            return Ok((coder, Vec::new()));
        };
        let count = self.fixed_columns().unwrap_or(0);
        let fits = |(values, key): (&ArrayRef, &Named)| {
            values.len() == count && values.data_type() == value_type(key.expr.data_type())
        };
        if count == 0 || values.len() != self.on().len() || !values.iter().zip(self.on()).all(fits)
        {
            return Err(Error::job(
                "`values` needs at least one value, with a part for each `on` column",
            ));
        }
        let ids = coder.encode(values, count)?;
        let mut seen = HashSet::new();
        match ids.iter().position(|id| !seen.insert(id)) {
            Some(twice) => Err(Error::job(format!(
                "`values` has {} twice",
                describe(self.on(), values, twice)
            ))),
            None => Ok((coder, ids)),
        }
    }

    /// Fails if so many values of `on`, or slots of a spread, make too many columns.
    pub(super) fn check_width(&self, width: usize) -> Result<()> {
        let names = |keys: &[Named]| match keys {
            [] => "nothing".to_owned(),
            keys => keys.iter().map(|key| key.name.as_str()).collect::<Vec<_>>().join(", "),
        };
        let (by, columns) = (&self.spec.by, width.saturating_mul(self.per_cell.len().max(1)));
        let (message, help) = match &self.spec.across {
            Across::Values(pivot) if columns > pivot.max_columns => (
                format!(
                    "the pivot on {} makes more than {} columns",
                    names(&pivot.on),
                    pivot.max_columns
                ),
                format!(
                    "`on` becomes the columns and `by` ({}) the rows: swap them, list `values`, or raise `max_columns`",
                    names(by)
                ),
            ),
            Across::Rows(spread) if columns > spread.max_columns => (
                format!(
                    "the spread by {} makes more than {} columns",
                    names(by),
                    spread.max_columns
                ),
                "set a smaller `size`, add keys to `by`, or raise `max_columns`".to_owned(),
            ),
            _ => return Ok(()),
        };
        Err(Error::new(ErrorKind::TooManyColumns, message).with_help(help))
    }
}

/// One row of keys for a message: `store = 'Leeds', year = 2024`.
pub(super) fn describe(keys: &[Named], columns: &[ArrayRef], row: usize) -> String {
    let parts = keys
        .iter()
        .zip(columns)
        .map(|(key, column)| format!("{} = {}", key.name, quote(column, row)));
    parts.collect::<Vec<_>>().join(", ")
}
