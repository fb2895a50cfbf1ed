//! A plan, and the names by which a query knows its columns.

use std::collections::HashSet;
use std::sync::Arc;

use datafusion::common::Column;
use datafusion::logical_expr::{Expr, Filter, LogicalPlan, LogicalPlanBuilder};

use super::Binder;
use super::fault::Result;
use crate::reshape::{extended, projected};

/// The plan may have columns without a name, and several names may stand for one column.
pub(super) struct Relation {
    pub plan: LogicalPlan,
    pub columns: Vec<Named>,
}

#[derive(Clone)]
pub(super) struct Named {
    pub table: Option<String>,
    pub name: String,
    pub column: Column,
    pub reach: Reach,
}

/// The ways to get at a column.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Reach {
    Any,
    /// Not by `*`.
    ByName,
    /// Only through its table, since `USING` has merged it with another.
    ByTable,
}

impl Named {
    pub fn new(name: impl Into<String>, column: impl Into<Column>) -> Self {
        Self { table: None, name: name.into(), column: column.into(), reach: Reach::Any }
    }

    pub fn expr(&self) -> Expr {
        Expr::Column(self.column.clone())
    }
}

impl Relation {
    /// One row without columns, which is what a `SELECT` without `FROM` reads.
    pub fn one_row() -> Result<Self> {
        Ok(Self { plan: LogicalPlanBuilder::empty(true).build()?, columns: Vec::new() })
    }

    /// The columns that `*` stands for.
    pub fn shown(&self) -> impl Iterator<Item = &Named> {
        self.columns.iter().filter(|named| named.reach == Reach::Any)
    }

    pub fn filtered(self, condition: Expr) -> Result<Self> {
        Ok(Self { plan: filtered(self.plan, condition)?, ..self })
    }

    pub fn limited(self, skip: usize, fetch: Option<usize>) -> Result<Self> {
        Ok(Self { plan: LogicalPlanBuilder::new(self.plan).limit(skip, fetch)?.build()?, ..self })
    }
}

pub(super) fn filtered(plan: LogicalPlan, condition: Expr) -> Result<LogicalPlan> {
    Ok(LogicalPlan::Filter(Filter::try_new(condition, Arc::new(plan))?))
}

impl Binder<'_> {
    /// A column that the plan does not have yet.
    pub(super) fn new_column(self, name: &str) -> Named {
        Named::new(name, Column::new_unqualified(self.fresh(name)))
    }

    /// The relation with one more column in its plan, which the caller may add to its names.
    pub(super) fn with_column(
        self,
        relation: Relation,
        name: &str,
        expr: Expr,
    ) -> Result<(Relation, Named)> {
        let named = self.new_column(name);
        let plan = extended(relation.plan, [expr.alias(&named.column.name)])?;
        Ok((Relation { plan, ..relation }, named))
    }

    /// A plan that has one column for each name, in their order, and no other.
    pub(super) fn exactly(self, relation: Relation) -> Result<LogicalPlan> {
        let mut taken = HashSet::new();
        let exprs = relation.columns.iter().map(|named| match taken.insert(&named.column) {
            true => named.expr(),
            false => named.expr().alias(self.fresh(&named.name)),
        });
        Ok(projected(relation.plan, exprs.collect())?)
    }
}
