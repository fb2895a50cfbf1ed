//! Joins on equal keys whose one side fits in memory, as links of the other side's pipeline.
//!
//! DataFusion's join would spell out the coded text of both sides, and lose the order of the rows.

use std::sync::{Arc, OnceLock};

use arrow::array::{Array, ArrayRef, AsArray, BooleanArray};
use arrow::datatypes::DataType;
use datafusion::common::NullEquality;
use datafusion::logical_expr::{ExprSchemable, Join, JoinType, LogicalPlan};
use pivotry_base::coded::unwrapped;
use pivotry_base::{Batches, Error, ErrorKind, Result};
use pivotry_kernels::expr::{Expr, Kernel, Value};
use pivotry_kernels::{Explode, Exploded, Lookup, LookupBuilder, Named, Thresholds};

use super::pipeline::{Pipeline, columns_of, named};
use super::scalar::{converted, is_plain, is_self_contained};
use super::stretch::Stretch;

/// The side of a join that is read first, and held.
pub(super) struct Held {
    /// It gives the keys, and then the other columns.
    pub(super) stretch: Stretch,
    types: Vec<DataType>,
    keys: usize,
    lookup: Slot,
}

/// Where the links that find rows get their lookup from, once it has been built.
#[derive(Clone, Default)]
struct Slot(Arc<OnceLock<Lookup>>);

impl Slot {
    /// An expression that is computed with the lookup.
    fn expr(
        &self,
        (text, data_type): (&str, DataType),
        operands: Vec<Expr>,
        compute: impl Fn(&Lookup, Vec<ArrayRef>) -> Result<ArrayRef> + Send + Sync + 'static,
    ) -> Result<Expr> {
        let slot = self.clone();
        let kernel = Kernel::new(data_type, move |values: &[Value], rows| {
            let lookup = slot.0.get().ok_or_else(|| Error::internal("a join has no lookup yet"))?;
            compute(lookup, values.iter().map(|value| value.expanded(rows)).collect::<Result<_>>()?)
        });
        Expr::foreign(text, kernel.seeing_nulls(), operands)
    }
}

impl Held {
    pub(super) fn new(stretch: Stretch, keys: usize) -> Self {
        let types = stretch.chain.schema().fields().iter().map(|field| field.data_type().clone());
        Self { types: types.collect(), stretch, keys, lookup: Slot::default() }
    }

    /// Builds the lookup from some rows, unless an earlier run of the leaf has.
    pub(super) fn build(
        &self,
        rows: impl FnOnce() -> Result<Batches>,
        most_bytes: usize,
        thresholds: &Thresholds,
    ) -> Result<()> {
        if self.lookup.0.get().is_some() {
            return Ok(());
        }
        let (keys, columns) = self.types.split_at(self.keys);
        let mut builder = LookupBuilder::new(keys, columns, thresholds)?;
        for batch in rows()? {
            let batch = batch?;
            let (keys, columns) = batch.columns().split_at(self.keys);
            builder.add(keys, columns)?;
            if builder.bytes() > most_bytes {
                let message = "one side of a join does not fit within the memory limit";
                return Err(Error::new(ErrorKind::Memory, message)
                    .with_help("raise --memory-limit, or put the smaller table on the right"));
            }
        }
        _ = self.lookup.0.set(builder.finish()?);
        Ok(())
    }
}

/// Whether a join is one that a lookup can do.
pub(super) fn is_by_lookup(join: &Join) -> bool {
    let is_key = |key, side: &LogicalPlan| {
        is_self_contained(key)
            && ExprSchemable::get_type(key, side.schema()).is_ok_and(|at| is_plain(&at))
    };
    let takes_kind = match join.join_type {
        JoinType::Inner => join.filter.iter().all(is_self_contained),
        JoinType::Left | JoinType::Right | JoinType::LeftSemi => join.filter.is_none(),
        JoinType::LeftAnti => join.filter.is_none() && (!join.null_aware || join.on.len() == 1),
        _ => false,
    };
    takes_kind
        && join.null_equality == NullEquality::NullEqualsNothing
        && !join.on.is_empty()
        && join
            .on
            .iter()
            .all(|(left, right)| is_key(left, &join.left) && is_key(right, &join.right))
}

/// Whether a join's result has the columns of the side that is held.
pub(super) fn keeps_both(join: &Join) -> bool {
    !matches!(join.join_type, JoinType::LeftSemi | JoinType::LeftAnti)
}

impl Pipeline<'_> {
    /// Ends it as the side of a join that is held: with these keys, and its columns if they are kept.
    pub(super) fn into_held(mut self, keys: Vec<Expr>, keeps_columns: bool) -> Result<Stretch> {
        let columns = if keeps_columns { self.columns() } else { &[] };
        let all = [&keys, columns].concat().into_iter().map(|expr| {
            let values = expr.value_type().clone();
            converted(expr, &values)
        });
        let all = named(numbered(), all.collect::<Result<_>>()?);
        self.chain.project(all)?;
        Ok(Stretch { start: self.start, chain: self.chain, held: self.held })
    }

    /// Joins its rows, by these keys, to those of a side that is held. That side's columns follow its
    /// own, unless `is_swapped`.
    pub(super) fn join(
        &mut self,
        join: &Join,
        keys: Vec<Expr>,
        held: Held,
        is_swapped: bool,
    ) -> Result<()> {
        let (slot, types) = (held.lookup.clone(), held.types[held.keys..].to_vec());
        self.held.push(Arc::new(held));
        let find = ("the rows that match", Lookup::matches_type());
        let matches = slot.expr(find, keys.clone(), |lookup, keys| lookup.matches(&keys))?;
        match join.join_type {
            JoinType::LeftSemi => return self.chain.filter(matches.is_null()?.negated()?),
            JoinType::LeftAnti if join.null_aware => {
                return self.chain.filter(not_in(&slot, keys)?);
            }
            JoinType::LeftAnti => return self.chain.filter(matches.is_null()?),
            _ => {}
        }
        let row = self.pair(matches, join.join_type == JoinType::Inner)?;
        let fetched = types.into_iter().enumerate().map(|(at, data_type)| {
            slot.expr(("a joined column", data_type), vec![row.clone()], move |lookup, rows| {
                let values = lookup.column(at, rows[0].as_primitive())?;
                // A single value may stand for a constant, which is never coded.
                if values.len() > 1 { Ok(values) } else { unwrapped(&values) }
            })
        });
        let (mut own, mut other) = (self.columns().to_vec(), fetched.collect::<Result<Vec<_>>>()?);
        if is_swapped {
            std::mem::swap(&mut own, &mut other);
        }
        self.select([own, other].concat(), &join.schema)?;
        let Some(condition) = &join.filter else { return Ok(()) };
        self.chain.filter(self.scope(&join.schema).lower(condition)?)
    }

    /// Makes a row for each match, and gives the number of the held row.
    fn pair(&mut self, matches: Expr, drops_unmatched: bool) -> Result<Expr> {
        let count = self.columns().len();
        self.chain.project(named(numbered(), [self.columns(), &[matches]].concat()))?;
        let mut columns = columns_of(&self.chain);
        let lists = columns.split_off(count);
        if drops_unmatched {
            self.chain.filter(lists[0].is_null()?.negated()?)?;
        }
        let kept = columns.into_iter().map(|column| Exploded::Kept(Named::from(column)));
        let columns = kept.chain([Exploded::Item(0, "row".to_owned())]).collect();
        self.chain.explode(Explode { lists, columns, drop_empty: false, split: None })?;
        let mut columns = columns_of(&self.chain);
        let row = columns.remove(count);
        self.pick(columns);
        Ok(row)
    }
}

fn numbered() -> impl Iterator<Item = String> {
    (0..).map(|at| format!("#{at}"))
}

/// `NOT IN` is true of a value only if it surely differs from every other, which a null does not.
fn not_in(slot: &Slot, key: Vec<Expr>) -> Result<Expr> {
    slot.expr(("NOT IN", DataType::Boolean), key, |lookup, key| {
        let (matches, nulls) = (lookup.matches(&key)?, key[0].logical_nulls());
        let differs = |row| {
            let is_known =
                !lookup.has_null_key() && nulls.as_ref().is_none_or(|at| at.is_valid(row));
            lookup.is_empty() || is_known && matches.is_null(row)
        };
        Ok(Arc::new(BooleanArray::from_iter((0..matches.len()).map(|row| Some(differs(row))))))
    })
}
