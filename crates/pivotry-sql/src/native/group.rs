//! Aggregates and pivots on our grouping kernel.

use std::collections::HashMap;
use std::sync::Arc;

use arrow::array::NullArray;
use datafusion::common::{Column, DFSchema, ScalarValue};
use datafusion::logical_expr::{Aggregate, Expr as Logical, LogicalPlan};
use pivotry_base::Result;
use pivotry_base::coded::plain;
use pivotry_kernels::aggregate::Call;
use pivotry_kernels::expr::Expr;
use pivotry_kernels::{Across, GroupBy, Measure, Named, Pivot};

use super::pipeline::{Pipeline, columns_of, distinct_names, named};
use super::scalar::{Scope, converted};
use crate::error::ours;
use crate::values::native_aggregate;

/// A guess at the rows that a group stands for.
const ROWS_IN_A_GROUP: f64 = 8.0;

/// An aggregate node in our terms.
pub(super) struct Grouping<'a> {
    node: &'a Aggregate,
    keys: Vec<Expr>,
    aggregates: Vec<Call>,
}

/// The row keys, the column keys and the measures of a pivot.
pub(super) struct Cells {
    keys: Vec<Expr>,
    measures: Vec<Measure>,
}

impl<'a> Grouping<'a> {
    /// `None` if our kernels lack one of its functions, or do not take its types.
    pub(super) fn new(node: &'a Aggregate, pipeline: &Pipeline) -> Result<Option<Self>> {
        if node.group_expr.iter().any(|key| matches!(key, Logical::GroupingSet(_))) {
            return Ok(None);
        }
        let scope = pipeline.scope(node.input.schema());
        let aggregates = node.aggr_expr.iter().map(|call| aggregate(call, scope));
        let Some(aggregates) = aggregates.collect::<Result<Option<_>>>()? else { return Ok(None) };
        let grouping = Self { node, keys: scope.lower_all(&node.group_expr)?, aggregates };
        Ok(grouping.spec().schema(pipeline.chain.schema()).is_ok().then_some(grouping))
    }

    pub(super) fn extend(self, pipeline: &mut Pipeline) -> Result<()> {
        pipeline.chain.group(self.spec())?;
        let columns = columns_of(&pipeline.chain);
        (pipeline.share, pipeline.is_sorted) = (pipeline.share / ROWS_IN_A_GROUP, false);
        pipeline.take_columns(columns, &self.node.schema)
    }

    fn spec(&self) -> GroupBy {
        let mut names = distinct_names(self.node.schema.fields()).into_iter();
        let by = named(names.by_ref().take(self.keys.len()), self.keys.clone());
        let measures =
            names.zip(&self.aggregates).map(|(name, call)| Measure::new(name, call.clone()));
        GroupBy { by, agg: measures.collect(), across: Across::Nothing }
    }

    /// The cells that these expressions over its result make, so that grouping and pivoting are one
    /// step. `None` unless they are its keys, each once, and then measures of its aggregates alone.
    pub(super) fn cells(&self, exprs: &[Logical], pipeline: &Pipeline) -> Result<Option<Cells>> {
        let (schema, count) = (&self.node.schema, self.keys.len());
        let place = |column| schema.maybe_index_of_column(column);
        let Some((keys, measures)) = exprs.split_at_checked(count) else { return Ok(None) };
        let keys = keys.iter().map(|key| unaliased(key).try_as_col().and_then(place));
        let Some(keys) = keys.collect::<Option<Vec<_>>>() else { return Ok(None) };
        let mut read = measures.iter().flat_map(Logical::column_refs);
        if !(0..count).all(|key| keys.contains(&key)) || read.any(|at| place(at) < Some(count)) {
            return Ok(None);
        }
        let measures = measures.iter().map(|expr| self.measure(expr, pipeline));
        let Some(measures) = measures.collect::<Result<Option<_>>>()? else { return Ok(None) };
        Ok(Some(Cells { keys: keys.iter().map(|&key| self.keys[key].clone()).collect(), measures }))
    }

    fn measure(&self, expr: &Logical, pipeline: &Pipeline) -> Result<Option<Measure>> {
        let (schema, read) = (&self.node.schema, expr.column_refs());
        let is_read = |at: &usize| read.contains(&Column::from(schema.qualified_field(*at)));
        let used: Vec<_> = (self.keys.len()..schema.fields().len()).filter(is_read).collect();
        let calls: Vec<_> =
            used.iter().map(|at| self.aggregates[at - self.keys.len()].clone()).collect();
        let results = Measure::results(&calls)?;

        let mut columns: Vec<_> =
            schema.fields().iter().map(|at| Expr::null(at.data_type())).collect();
        for (result, at) in used.into_iter().enumerate() {
            columns[at] = converted(Expr::column(&results, result), schema.field(at).data_type())?;
        }
        let formula =
            Scope { schema, columns: &columns, properties: pipeline.properties }.lower(expr)?;
        let formula = Some(formula).filter(|formula| calls.len() > 1 || formula.path().is_none());
        Ok((!calls.is_empty()).then(|| Measure { name: String::new(), calls, formula }))
    }
}

fn aggregate(expr: &Logical, scope: Scope) -> Result<Option<Call>> {
    let Logical::AggregateFunction(call) = unaliased(expr) else { return Ok(None) };
    let Some(mut own) = native_aggregate(call, scope.lower_all(&call.params.args)?)? else {
        return Ok(None);
    };
    own.filter = call.params.filter.as_deref().map(|filter| scope.lower(filter)).transpose()?;
    Ok(Some(own))
}

fn unaliased(expr: &Logical) -> &Logical {
    match expr {
        Logical::Alias(alias) => unaliased(&alias.expr),
        _ => expr,
    }
}

impl Cells {
    /// Cells that are the pipeline's rows already, with so many keys.
    pub(super) fn of_rows(pipeline: &Pipeline, keys: usize) -> Result<Self> {
        let (keys, measures) = pipeline.columns().split_at(keys);
        let measure = |value: &Expr| Ok(Measure::new("", Call::new("first", [value.clone()])?));
        Ok(Self {
            keys: keys.to_vec(),
            measures: measures.iter().map(measure).collect::<Result<_>>()?,
        })
    }

    /// Pivots on all but so many of the keys, into the columns of a schema.
    pub(super) fn extend(
        mut self,
        pipeline: &mut Pipeline,
        (input, schema): (&LogicalPlan, &DFSchema),
        by: usize,
        values: &[Vec<ScalarValue>],
    ) -> Result<()> {
        let names = distinct_names(input.schema().fields());
        let mut keys = named(names.iter().cloned(), self.keys);
        for (measure, name) in self.measures.iter_mut().zip(&names[keys.len()..]) {
            measure.name.clone_from(name);
        }
        let (distinct, places) = without_repeats(values);
        let pivot = pivot(keys.split_off(by), &distinct, &self.measures)?;
        let measures = self.measures.len();
        pipeline.chain.group(GroupBy {
            by: keys,
            agg: self.measures,
            across: Across::Values(pivot),
        })?;
        let results = columns_of(&pipeline.chain);
        let cells =
            places.into_iter().flat_map(|place| &results[by + place * measures..][..measures]);
        (pipeline.share, pipeline.is_sorted) = (pipeline.share / ROWS_IN_A_GROUP, false);
        pipeline.take_columns(results[..by].iter().chain(cells).cloned().collect(), schema)
    }
}

/// The distinct values, and the place among those of each one.
fn without_repeats(values: &[Vec<ScalarValue>]) -> (Vec<&Vec<ScalarValue>>, Vec<usize>) {
    let (mut distinct, mut known) = (Vec::new(), HashMap::new());
    let places = values.iter().map(|value| {
        *known.entry(value).or_insert_with(|| {
            distinct.push(value);
            distinct.len() - 1
        })
    });
    let places = places.collect();
    (distinct, places)
}

fn pivot(on: Vec<Named>, values: &[&Vec<ScalarValue>], measures: &[Measure]) -> Result<Pivot> {
    let columns = on.iter().enumerate().map(|(at, key)| {
        let column = ScalarValue::iter_to_array(values.iter().map(|value| value[at].clone()));
        plain(&column.map_err(ours)?, key.expr.value_type())
    });
    // In SQL a cell that no row reached is null, even that of a count. Filling costs a pass.
    let is_null_anyway = |measure: &Measure| {
        let name = measure.calls[0].name();
        measure.formula.is_none() && ["sum", "avg", "min", "max", "first", "last"].contains(&name)
    };
    Ok(Pivot {
        values: Some(columns.collect::<Result<_>>()?),
        names: Some("{agg} #{position}".to_owned()),
        fill: (!measures.iter().all(is_null_anyway)).then(|| Arc::new(NullArray::new(1)) as _),
        max_columns: usize::MAX,
        ..Pivot::on(on)
    })
}
