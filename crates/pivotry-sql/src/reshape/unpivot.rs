//! `UNPIVOT`: one row for each set of columns.

use datafusion::common::plan_err;
use datafusion::error::Result;
use datafusion::logical_expr::{Expr, LogicalPlan};

use super::nodes::stack;
use super::plans::{Unify, stackable};

pub(crate) struct Unpivot {
    /// The label of each set, and its source for each column of values.
    pub sets: Vec<(String, Vec<Expr>)>,
    /// That of the column of labels, then those of the columns of values.
    pub names: Vec<String>,
    /// Whether a set whose values are all null gives a row.
    pub keeps_nulls: bool,
}

impl Unpivot {
    /// All the input's columns, then the labels, then the values.
    pub(crate) fn plan(mut self, input: LogicalPlan, unify: Unify) -> Result<LogicalPlan> {
        let (label, width) = (self.names.remove(0), self.names.len());
        if let Some((name, sources)) = self.sets.iter().find(|(_, sources)| sources.len() != width)
        {
            let given = sources.len();
            return plan_err!(
                "'{name}' needs as many columns as stand before FOR: {width}, not {given}"
            );
        }
        let values = self.names.into_iter().enumerate().map(|(at, name)| {
            let sources = self.sets.iter().map(|(_, sources)| sources[at].clone()).collect();
            Ok((name, stackable(sources, input.schema(), unify)?))
        });
        let values = values.collect::<Result<_>>()?;
        let labels = self.sets.into_iter().map(|(label, _)| label.into()).collect();
        stack(input, vec![(label, labels)], values, !self.keeps_nulls)
    }
}
