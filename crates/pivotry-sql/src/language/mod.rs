//! From the text of a query to a logical plan.

use std::sync::Arc;

use datafusion::execution::{SessionState, SessionStateBuilder};
use datafusion::logical_expr::{LogicalPlan, TableSource};
use datafusion::prelude::SessionContext;
use datafusion::sql::parser::{DFParser, Statement};
use futures::FutureExt;
use pivotry_base::{Error, Result};
use pivotry_plan::job::Text;

use crate::error::ours;

/// One query, parsed.
pub(crate) struct Query(Statement);

pub(crate) fn configure(builder: SessionStateBuilder) -> SessionStateBuilder {
    builder
}

impl Query {
    pub(crate) fn parse(text: &Text) -> Result<Self> {
        match DFParser::parse_sql(text).map_err(ours)?.pop_front() {
            Some(Statement::Statement(query))
                if matches!(*query, sqlparser::ast::Statement::Query(_)) =>
            {
                Ok(Self(Statement::Statement(query)))
            }
            _ => Err(Error::job("only a query can run")),
        }
    }

    /// The tables that it names, other than its own `WITH` tables.
    pub(crate) fn tables(&self) -> Vec<Text> {
        let tables = datafusion::sql::resolve::resolve_table_references(&self.0, true);
        tables.into_iter().flat_map(|(tables, _)| tables).map(|at| at.table().into()).collect()
    }

    /// The plan before analysis, and the names of its columns.
    pub(crate) fn plan(
        &self,
        state: &SessionState,
        tables: &[(String, Arc<dyn TableSource>)],
    ) -> Result<(LogicalPlan, Vec<String>)> {
        let context = SessionContext::new_with_state(state.clone());
        for (name, table) in tables {
            let provider = datafusion::datasource::source_as_provider(table).map_err(ours)?;
            context
                .register_table(datafusion::common::TableReference::bare(&**name), provider)
                .map_err(ours)?;
        }
        let plan = state.statement_to_plan(self.0.clone()).now_or_never();
        let plan = plan.ok_or_else(|| Error::internal("planning waited"))?.map_err(ours)?;
        let names = plan.schema().fields().iter().map(|field| field.name().clone()).collect();
        Ok((plan, names))
    }
}
