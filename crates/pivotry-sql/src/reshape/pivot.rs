//! `PIVOT`: a grouping by the other columns and the pivoted ones, whose cells are then laid side by side.

use std::collections::HashSet;
use std::sync::Arc;

use arrow::datatypes::DataType;
use datafusion::common::tree_node::{Transformed, TreeNode, TreeNodeRecursion};
use datafusion::common::{Column, DFSchema, ScalarValue, plan_err};
use datafusion::error::Result;
use datafusion::logical_expr::utils::find_aggregate_exprs;
use datafusion::logical_expr::{Aggregate, Expr, ExprSchemable, LogicalPlan, lit, when};

use super::nodes::widen;
use super::plans::{constant, extended, projected};

pub(crate) struct Pivot {
    /// The columns that are kept.
    pub keys: Vec<Column>,
    pub on: Vec<Expr>,
    /// Each is an aggregate, or an expression over several.
    pub measures: Vec<Expr>,
    /// Each has a part for each of `on`, in its type.
    pub values: Vec<Vec<ScalarValue>>,
    /// One for each value and measure.
    pub names: Vec<String>,
}

impl Pivot {
    /// The keys, and then each measure for each value.
    pub(crate) fn plan(self, input: LogicalPlan) -> Result<LogicalPlan> {
        let blanks = blanks(&self.measures, input.schema())?;
        let own = |role: &str, at: usize| format!("pivot {role}#{at}");
        let mut taken = HashSet::new();
        let keys = self.keys.into_iter().filter(|key| taken.insert(key.clone()));
        let mut columns: Vec<_> = keys.map(Expr::Column).collect();
        let (keys, on) = (columns.len(), self.on.len());
        columns.extend((0..on).map(|at| named(own("column", at))));
        let input = extended(
            input,
            self.on.into_iter().enumerate().map(|(at, on)| on.alias(own("column", at))),
        )?;

        let calls = find_aggregate_exprs(&self.measures);
        let aggregates =
            calls.iter().enumerate().map(|(at, call)| call.clone().alias(own("aggregate", at)));
        let cells = Aggregate::try_new(Arc::new(input), columns.clone(), aggregates.collect())?;
        for (at, measure) in self.measures.into_iter().enumerate() {
            let result = |call: &Expr| {
                Ok(named(own("aggregate", calls.iter().position(|it| it == call).unwrap_or(0))))
            };
            columns.push(match with_aggregates(measure, result)? {
                Expr::Column(column) if !columns.contains(&Expr::Column(column.clone())) => {
                    column.into()
                }
                other => other.alias(own("measure", at)),
            });
        }
        let cells = projected(LogicalPlan::Aggregate(cells), columns)?;
        let wide = widen(cells, keys, on, self.values, self.names)?;

        let blanks = std::iter::repeat_n(&None, keys).chain(blanks.iter().cycle());
        let filled = wide.schema().columns().into_iter().zip(blanks).map(|(column, blank)| {
            let (name, cell) = (column.name.clone(), Expr::Column(column));
            let Some(blank) = blank else { return Ok(cell) };
            Ok(when(cell.clone().is_null(), lit(blank.clone())).otherwise(cell)?.alias(name))
        });
        projected(wide, filled.collect::<Result<_>>()?)
    }
}

fn named(name: String) -> Expr {
    Expr::Column(Column::new_unqualified(name))
}

/// A measure with something else in the place of each aggregate.
fn with_aggregates(measure: Expr, other: impl Fn(&Expr) -> Result<Expr>) -> Result<Expr> {
    let replaced = measure.transform_down(|node| match node {
        Expr::AggregateFunction(_) => {
            Ok(Transformed::new(other(&node)?, true, TreeNodeRecursion::Jump))
        }
        _ => Ok(Transformed::no(node)),
    });
    Ok(replaced?.data)
}

/// What each measure has in a cell that no row reaches, if not null. Spark has null as long as all measures
/// are numbers or booleans, and otherwise the value for no rows, such as 0 for a count.
fn blanks(measures: &[Expr], schema: &DFSchema) -> Result<Vec<Option<ScalarValue>>> {
    let types =
        measures.iter().map(|measure| measure.get_type(schema)).collect::<Result<Vec<_>>>()?;
    if types.iter().all(|given| given.is_numeric() || *given == DataType::Boolean) {
        return Ok(vec![None; measures.len()]);
    }
    let of_no_rows = |node: &Expr| match node {
        Expr::AggregateFunction(call) => call.func.default_value(&node.get_type(schema)?).map(lit),
        other => Ok(other.clone()),
    };
    let blanks =
        measures.iter().map(|measure| constant(with_aggregates(measure.clone(), of_no_rows)?));
    blanks.map(|blank| Ok(blank?.filter(|blank| !blank.is_null()))).collect()
}

/// Fails unless an expression has one value for a whole cell.
pub(crate) fn check_measure(measure: &Expr) -> Result<()> {
    let has_aggregate = !find_aggregate_exprs([measure]).is_empty();
    if !has_aggregate || with_aggregates(measure.clone(), |_| Ok(lit(0)))?.any_column_refs() {
        return plan_err!("PIVOT needs an aggregate here, such as sum(x) or first(x)");
    }
    Ok(())
}

/// The name of a value without an alias, from its parts as text.
pub(crate) fn value_name(parts: &[ScalarValue]) -> String {
    let parts: Vec<_> =
        parts.iter().map(|part| part.try_as_str().flatten().unwrap_or("null")).collect();
    match parts[..] {
        [only] => only.to_owned(),
        _ => format!("{{{}}}", parts.join(", ")),
    }
}

/// The names of the new columns. A measure's name is part of them only if there are several.
pub(crate) fn cell_names(values: &[String], measures: &[String]) -> Vec<String> {
    if measures.len() == 1 {
        return values.to_vec();
    }
    values
        .iter()
        .flat_map(|value| measures.iter().map(move |measure| format!("{value}_{measure}")))
        .collect()
}
