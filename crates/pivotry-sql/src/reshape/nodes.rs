//! The nodes that stand for Pivotry's reshaping kernels in a logical plan.

use std::cmp::Ordering;
use std::collections::{HashMap, HashSet};
use std::fmt;
use std::sync::Arc;

use arrow::datatypes::{DataType, Field};
use datafusion::common::{DFSchema, DFSchemaRef, ScalarValue, plan_datafusion_err};
use datafusion::error::Result;
use datafusion::logical_expr::{
    Expr, ExprSchemable, Extension, LogicalPlan, UserDefinedLogicalNodeCore,
};
use pivotry_base::types::{list_item, type_name};

/// A reshaping of the rows of one input.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Reshape {
    pub(crate) input: Arc<LogicalPlan>,
    pub(crate) kind: Kind,
    /// The list to explode, or the sources of each stacked column in turn.
    pub(crate) exprs: Vec<Expr>,
    /// The columns that it makes, which follow those that it keeps.
    names: Arc<[String]>,
    schema: DFSchemaRef,
}

/// Each list of values is shared, since the optimizer copies a node for each of its rules.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd)]
pub(crate) enum Kind {
    Explode { has_position: bool, is_outer: bool },
    Stack { slots: usize, labels: Arc<[Vec<ScalarValue>]>, drop_nulls: bool },
    Widen { keys: usize, on: usize, values: Arc<[Vec<ScalarValue>]> },
}

/// One row for each item of a list or map: the input's columns, then the `position` from 0, then the
/// item. With `is_outer`, an empty or null list gives a row of nulls.
pub(crate) fn explode(
    input: LogicalPlan,
    list: Expr,
    item: String,
    position: Option<String>,
    is_outer: bool,
) -> Result<LogicalPlan> {
    let kind = Kind::Explode { has_position: position.is_some(), is_outer };
    Reshape::plan(input, kind, vec![list], position.into_iter().chain([item]))
}

/// One row for each input row and slot: the input's columns, then the labels, then the values. Each of
/// those has an entry for each slot, all of one type. `drop_nulls` drops rows whose values are all null.
pub(crate) fn stack(
    input: LogicalPlan,
    labels: Vec<(String, Vec<ScalarValue>)>,
    values: Vec<(String, Vec<Expr>)>,
    drop_nulls: bool,
) -> Result<LogicalPlan> {
    let (label_names, labels): (Vec<_>, Vec<_>) = labels.into_iter().unzip();
    let (names, sources): (Vec<_>, Vec<_>) = values.into_iter().unzip();
    let slots = sources.first().map_or(0, Vec::len);
    let kind = Kind::Stack { slots, labels: labels.into(), drop_nulls };
    Reshape::plan(input, kind, sources.concat(), label_names.into_iter().chain(names))
}

/// Lays cells out side by side. The input has a row for each cell: so many `keys`, so many `on` columns,
/// and then measures. The output has the keys, and then each measure for each of the `values`, which
/// have the types of the `on` columns.
pub(crate) fn widen(
    input: LogicalPlan,
    keys: usize,
    on: usize,
    values: Vec<Vec<ScalarValue>>,
    names: Vec<String>,
) -> Result<LogicalPlan> {
    Reshape::plan(input, Kind::Widen { keys, on, values: values.into() }, Vec::new(), names)
}

impl Reshape {
    /// The reshaping that a plan is, if it is one.
    pub(crate) fn of(plan: &LogicalPlan) -> Option<&Self> {
        match plan {
            LogicalPlan::Extension(extension) => extension.node.as_any().downcast_ref(),
            _ => None,
        }
    }

    /// How many of the input's first columns are also the output's.
    pub(crate) fn kept(&self) -> usize {
        self.schema.fields().len() - self.names.len()
    }

    fn plan(
        input: LogicalPlan,
        kind: Kind,
        exprs: Vec<Expr>,
        names: impl IntoIterator<Item = String>,
    ) -> Result<LogicalPlan> {
        let node = Self::new(Arc::new(input), kind, exprs, names.into_iter().collect())?;
        Ok(LogicalPlan::Extension(Extension { node: Arc::new(node) }))
    }

    fn new(
        input: Arc<LogicalPlan>,
        kind: Kind,
        exprs: Vec<Expr>,
        names: Arc<[String]>,
    ) -> Result<Self> {
        let before = input.schema();
        let (kept, types) = kind.output(before, &exprs)?;
        let kept = before.iter().take(kept).map(|(table, field)| (table.cloned(), field.clone()));
        let made = names.iter().zip(types.into_iter().cycle());
        let made = made.map(|(name, data_type)| (None, Field::new(name, data_type, true).into()));
        let schema = DFSchema::new_with_metadata(kept.chain(made).collect(), HashMap::new())?;
        Ok(Self { input, kind, exprs, names, schema: Arc::new(schema) })
    }
}

impl Kind {
    /// How many columns it keeps, and the types that those which it makes take in turn.
    fn output(&self, input: &DFSchema, exprs: &[Expr]) -> Result<(usize, Vec<DataType>)> {
        let all = input.fields().len();
        Ok(match self {
            Self::Explode { has_position, .. } => {
                let position = has_position.then_some(DataType::Int32);
                (all, position.into_iter().chain([item_type(exprs[0].get_type(input)?)?]).collect())
            }
            Self::Stack { slots, labels, .. } => {
                let labels = labels.iter().map(|label| Ok(label[0].data_type()));
                let values = exprs.iter().step_by(*slots).map(|source| source.get_type(input));
                (all, labels.chain(values).collect::<Result<_>>()?)
            }
            Self::Widen { keys, on, .. } => {
                let measures = &input.fields()[keys + on..];
                (*keys, measures.iter().map(|field| field.data_type().clone()).collect())
            }
        })
    }
}

fn item_type(list: DataType) -> Result<DataType> {
    match &list {
        DataType::Null => Ok(DataType::Null),
        DataType::Map(entries, _) => Ok(entries.data_type().clone()),
        _ => list_item(&list).map(|item| item.data_type().clone()).ok_or_else(|| {
            plan_datafusion_err!("explode takes a list or a map, not {}", type_name(&list))
        }),
    }
}

impl UserDefinedLogicalNodeCore for Reshape {
    fn name(&self) -> &str {
        match self.kind {
            Kind::Explode { .. } => "Explode",
            Kind::Stack { .. } => "Unpivot",
            Kind::Widen { .. } => "Pivot",
        }
    }

    fn inputs(&self) -> Vec<&LogicalPlan> {
        vec![&self.input]
    }

    fn schema(&self) -> &DFSchemaRef {
        &self.schema
    }

    fn expressions(&self) -> Vec<Expr> {
        self.exprs.clone()
    }

    fn prevent_predicate_push_down_columns(&self) -> HashSet<String> {
        self.names.iter().cloned().collect()
    }

    fn fmt_for_explain(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}: {}", self.name(), pivotry_base::names::list(&self.names))
    }

    fn with_exprs_and_inputs(
        &self,
        exprs: Vec<Expr>,
        mut inputs: Vec<LogicalPlan>,
    ) -> Result<Self> {
        let input = Arc::new(inputs.swap_remove(0));
        if input.schema() == self.input.schema() && exprs == self.exprs {
            return Ok(Self { input, ..self.clone() });
        }
        Self::new(input, self.kind.clone(), exprs, Arc::clone(&self.names))
    }

    fn necessary_children_exprs(&self, outputs: &[usize]) -> Option<Vec<Vec<usize>>> {
        let kept = outputs.iter().copied().filter(|&column| column < self.kept());
        (!matches!(self.kind, Kind::Widen { .. })).then(|| vec![kept.collect()])
    }
}

impl PartialOrd for Reshape {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        let parts = |node: &Self| (node.input.clone(), node.kind.clone(), node.exprs.clone());
        parts(self).partial_cmp(&parts(other)).filter(|order| order.is_ne() || self == other)
    }
}
