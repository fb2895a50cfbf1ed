//! Adds the reshaping clauses to a session of the user's own.

use std::ops::{ControlFlow, Deref};
use std::sync::Arc;

use datafusion::common::plan_err;
use datafusion::error::{DataFusionError, Result};
use datafusion::prelude::{DataFrame, SessionContext};
use datafusion::sql::parser::{CopyToSource, CopyToStatement, Statement};
use sqlparser::ast::{
    Expr, FunctionArguments, Join, JoinConstraint, JoinOperator, LateralView, Select, TableAlias,
    TableAliasColumnDef, TableFactor, TableWithJoins, VisitMut, VisitorMut,
};

use super::relations::Planner;
use crate::error::carried;
use crate::native::with_kernels;

/// Adds `PIVOT`, `UNPIVOT` and `LATERAL VIEW` to a DataFusion session, to run on Pivotry's kernels.
///
/// The session keeps its tables, functions, dialect and rules for names. From now on its own `sql` takes
/// the first two clauses. DataFusion refuses `LATERAL VIEW` before it asks any extension, so that needs
/// the [`sql`](Reshaping::sql) of what this call returns.
///
/// ```
/// use datafusion::prelude::SessionContext;
///
/// # tokio::runtime::Builder::new_multi_thread().build()?.block_on(async {
/// let context = pivotry_sql::register(&SessionContext::new())?;
/// context.sql("CREATE TABLE posts (blog TEXT, tags TEXT[]) AS VALUES ('a', ['x', 'y']), ('a', ['x'])").await?;
///
/// let query = "SELECT * FROM (SELECT blog, tag FROM posts LATERAL VIEW explode(tags) t AS tag)
///              PIVOT (count(*) FOR tag IN ('x', 'y'))";
/// let rows = context.sql(query).await?.collect().await?;
///
/// datafusion::assert_batches_eq!(
///     ["+------+---+---+", "| blog | x | y |", "+------+---+---+", "| a    | 2 | 1 |", "+------+---+---+"],
///     &rows
/// );
/// # Ok::<(), datafusion::error::DataFusionError>(())
/// # })?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn register(context: &SessionContext) -> Result<Reshaping> {
    let state = with_kernels(context.state()).map_err(carried)?;
    *context.state_ref().write() = state.with_session_id(context.session_id()).build();
    context.register_relation_planner(Arc::new(Planner))?;
    Ok(Reshaping(context.clone()))
}

/// A session to which [`register`] has added the reshaping clauses. It derefs to that session.
#[derive(Clone)]
pub struct Reshaping(SessionContext);

impl Reshaping {
    /// As the session's own `sql`, but with `LATERAL VIEW` too.
    pub async fn sql(&self, sql: &str) -> Result<DataFrame> {
        let state = self.0.state();
        let mut statement =
            state.sql_to_statement(sql, &state.config_options().sql_parser.dialect)?;
        let mut innermost = &mut statement;
        while let Statement::Explain(explained) = innermost {
            innermost = &mut explained.statement;
        }
        let rewritten = match innermost {
            Statement::Statement(statement) => statement.visit(&mut Views),
            Statement::CopyTo(CopyToStatement { source: CopyToSource::Query(query), .. }) => {
                query.visit(&mut Views)
            }
            _ => ControlFlow::Continue(()),
        };
        rewritten.break_value().map_or(Ok(()), Err)?;
        self.0.execute_logical_plan(state.statement_to_plan(statement).await?).await
    }
}

impl Deref for Reshaping {
    type Target = SessionContext;

    fn deref(&self) -> &SessionContext {
        &self.0
    }
}

/// Turns `FROM a LATERAL VIEW f(x) t AS c` into `FROM (a CROSS APPLY f(x) AS t(c))`, which reaches our planner.
struct Views;

impl VisitorMut for Views {
    type Break = DataFusionError;

    fn pre_visit_select(&mut self, select: &mut Select) -> ControlFlow<DataFusionError> {
        for view in std::mem::take(&mut select.lateral_views) {
            match applied(std::mem::take(&mut select.from), view) {
                Ok(relation) => select.from.push(TableWithJoins { relation, joins: Vec::new() }),
                Err(error) => return ControlFlow::Break(error),
            }
        }
        ControlFlow::Continue(())
    }
}

fn applied(from: Vec<TableWithJoins>, view: LateralView) -> Result<TableFactor> {
    let crossed = |left, right| joined(left, JoinOperator::CrossJoin(JoinConstraint::None), right);
    let Some(rows) = from.into_iter().map(bracketed).reduce(crossed) else {
        return plan_err!("LATERAL VIEW needs a table in FROM");
    };
    let (name, args) = match &view.lateral_view {
        Expr::Function(call) if let FunctionArguments::List(list) = &call.args => {
            (call.name.clone(), list.args.clone())
        }
        other => return plan_err!("LATERAL VIEW needs a generator such as explode, not {other}"),
    };
    let columns = view
        .lateral_col_alias
        .into_iter()
        .map(|name| TableAliasColumnDef { name, data_type: None });
    let table = view.lateral_view_name.0.last().and_then(|part| part.as_ident().cloned());
    let alias =
        table.map(|name| TableAlias { explicit: true, name, columns: columns.collect(), at: None });
    let generator =
        TableFactor::Function { lateral: false, name, args, with_ordinality: false, alias };
    Ok(joined(
        rows,
        if view.outer { JoinOperator::OuterApply } else { JoinOperator::CrossApply },
        generator,
    ))
}

fn joined(left: TableFactor, join_operator: JoinOperator, relation: TableFactor) -> TableFactor {
    bracketed(TableWithJoins {
        relation: left,
        joins: vec![Join { relation, global: false, join_operator }],
    })
}

fn bracketed(tables: TableWithJoins) -> TableFactor {
    TableFactor::NestedJoin { table_with_joins: Box::new(tables), alias: None }
}
