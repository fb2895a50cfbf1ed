//! One `SELECT`. All its expressions are first bound over the rows of `FROM`. Each later step of the plan
//! then takes its parts out of them: the aggregates, the generators, and the window functions.

use std::collections::HashSet;
use std::sync::Arc;

use datafusion::common::Column;
use datafusion::logical_expr::{Distinct, Expr, LogicalPlan, Sort, SortExpr};
use pivotry_base::Error;

use super::Binder;
use super::expression::{check_no_window, check_per_row, holds, is_aggregate};
use super::fault::{At, Result, refuse};
use super::grouping::Keys;
use super::lifted::{Lifted, replace};
use super::list::{List, Output};
use super::relation::{Named, Relation, filtered};
use super::reshaping::Generated;
use super::scope::Scope;
use crate::language::tree::{self, Kind, Query, Select, SortKey, Span};
use crate::reshape::{extended, projected};

/// What is computed after `WHERE`, each with its place.
struct Later {
    outputs: Vec<Output>,
    generators: Vec<Generated>,
    having: Option<(Expr, Span)>,
    qualify: Option<(Expr, Span)>,
    order: Vec<(SortExpr, Span)>,
}

impl Binder<'_> {
    /// With the order of the query whose whole body it is, since that can name more than the result has.
    pub(super) fn select(self, select: &Select, query: Option<&Query>) -> Result<Relation> {
        let mut rows =
            select.from.as_ref().map_or_else(Relation::one_row, |from| self.source(from))?;
        if let Some(filter) = &select.filter {
            let condition = self.over(&rows).row_condition(filter, "WHERE")?;
            rows = self.kept(rows, condition)?;
        }
        let (rows, time_window) = self.with_time_window(select, rows)?;
        let scope = Scope {
            windows: &select.windows,
            time_window: time_window.as_ref(),
            ..self.over(&rows)
        };
        let List { outputs, generators, schema } = scope.list(&select.items)?;
        let scope = Scope { aliases: &outputs, schema: &schema, ..scope };
        let keys =
            select.grouping.as_ref().map(|it| scope.keys(it)).transpose()?.unwrap_or_default();
        let having = select.having.as_ref().map(|it| scope.having(it, &keys)).transpose()?;
        let qualify = select
            .qualify
            .as_ref()
            .map(|it| scope.condition(it).map(|test| (test, it.span.clone())));
        let (qualify, order) = (qualify.transpose()?, scope.order(query)?);
        let mut later = Later { outputs, generators, having, qualify, order };

        let mut plan = rows.plan;
        let is_grouped = select.grouping.is_some() || select.having.is_some();
        if is_grouped || later.exprs().iter().any(|expr| holds(expr, is_aggregate)) {
            later.check_grouped(&keys, &rows.columns)?;
            plan = self.aggregated(plan, &keys, &mut later.exprs())?;
        }
        if let Some((condition, _)) = later.having.take() {
            plan = filtered(plan, condition)?;
        }
        for generated in std::mem::take(&mut later.generators) {
            plan = generated.plan(plan)?;
        }
        plan = self.windowed(plan, &mut later.exprs())?;
        if let Some((condition, _)) = later.qualify.take() {
            plan = filtered(plan, condition)?;
        }
        self.result(plan, later.outputs, select.is_distinct, later.order)
    }

    /// Sorts the result of anything other than a `SELECT`.
    pub(super) fn sorted(self, rows: Relation, query: &Query) -> Result<Relation> {
        let outputs: Vec<_> = rows.shown().map(|named| Output::of(named, &query.span)).collect();
        let order = Scope { aliases: &outputs, ..self.over(&rows) }.order(Some(query))?;
        for (key, span) in &order {
            check_per_row(&key.expr, "this ORDER BY", span)?;
        }
        self.result(rows.plan, outputs, false, order)
    }

    fn result(
        self,
        plan: LogicalPlan,
        outputs: Vec<Output>,
        is_distinct: bool,
        mut order: Vec<(SortExpr, Span)>,
    ) -> Result<Relation> {
        let (mut exprs, mut columns) = (Vec::new(), Vec::<Named>::new());
        let mut taken = HashSet::new();
        for Output { name, expr, .. } in &outputs {
            let named = expr
                .try_as_col()
                .map_or_else(|| self.new_column(name), |it| Named::new(name, it.clone()));
            if taken.insert(named.column.clone()) {
                exprs.push(if *expr == named.expr() {
                    named.expr()
                } else {
                    expr.clone().alias(&named.column.name)
                });
            }
            columns.push(named);
        }
        order.retain(|(key, _)| key.expr.as_literal().is_none());
        for (key, span) in &mut order {
            let output = |node: &Expr| {
                let at = outputs.iter().position(|output| output.expr == *node)?;
                node.as_literal().is_none().then(|| columns[at].expr())
            };
            replace(&mut key.expr, output)?;
            for column in
                key.expr.column_refs().into_iter().filter(|it| taken.insert((*it).clone()))
            {
                if is_distinct {
                    return refuse(
                        span,
                        Error::job("with SELECT DISTINCT, ORDER BY can use only what is selected"),
                    );
                }
                exprs.push(Expr::Column(column.clone()));
            }
        }
        let mut plan = projected(plan, exprs)?;
        if is_distinct {
            plan = LogicalPlan::Distinct(Distinct::All(Arc::new(plan)));
        }
        if !order.is_empty() {
            let mut keys = Lifted::new(self);
            let expr = order.iter().map(|(key, _)| key.with_expr(keys.column(&key.expr))).collect();
            let input = Arc::new(extended(plan, keys.into_exprs())?);
            plan = LogicalPlan::Sort(Sort { expr, input, fetch: None });
        }
        Ok(Relation { plan, columns })
    }
}

impl Scope<'_> {
    /// A name means the column if that is grouped, and else the alias.
    fn having(&self, having: &tree::Expr, keys: &Keys) -> Result<(Expr, Span)> {
        let condition = match self.condition(having) {
            Ok(condition) if keys.loose_columns(&condition)?.is_empty() => condition,
            _ => Scope { prefers_aliases: true, ..*self }.condition(having)?,
        };
        check_no_window(&condition, "HAVING", &having.span)?;
        Ok((condition, having.span.clone()))
    }

    fn order(&self, query: Option<&Query>) -> Result<Vec<(SortExpr, Span)>> {
        let Some(query) = query else { return Ok(Vec::new()) };
        let scope = Scope { prefers_aliases: true, ..*self };
        scope.exprs(&query.distribution)?;
        let sorted = |key: &SortKey, expr: Expr| {
            (expr.sort(key.is_ascending, key.nulls_first), key.expr.span.clone())
        };
        if let [only] = &query.order[..]
            && matches!(&only.expr.kind, Kind::Path(path) if path[0].is("all") && scope.path(path).is_err())
        {
            return Ok(self
                .aliases
                .iter()
                .map(|output| sorted(only, output.expr.clone()))
                .collect());
        }
        let key = |key: &SortKey| match scope.item(&key.expr)? {
            Some(item) => Ok(sorted(key, item.expr.clone())),
            None => Ok(sorted(key, scope.expr(&key.expr)?)),
        };
        query.order.iter().map(key).collect()
    }
}

impl Later {
    fn placed(&mut self) -> impl Iterator<Item = (&mut Expr, &Span)> {
        let outputs = self.outputs.iter_mut().map(|output| (&mut output.expr, &output.span));
        let arguments = self.generators.iter_mut().flat_map(|generated| {
            generated.generator.arguments.iter_mut().map(|argument| (argument, &generated.span))
        });
        let conditions =
            self.having.iter_mut().chain(&mut self.qualify).map(|(it, span)| (it, &*span));
        let keys = self.order.iter_mut().map(|(key, span)| (&mut key.expr, &*span));
        outputs.chain(arguments).chain(conditions).chain(keys)
    }

    fn exprs(&mut self) -> Vec<&mut Expr> {
        self.placed().map(|(expr, _)| expr).collect()
    }

    /// Fails if anything needs a column that has no single value in a group.
    fn check_grouped(&mut self, keys: &Keys, columns: &[Named]) -> Result<()> {
        let named = |column: &Column| columns.iter().find(|named| named.column == *column);
        for (expr, span) in self.placed() {
            keys.check_groupings(expr, span)?;
            if let Some(Named { name, .. }) = keys.loose_columns(expr)?.into_iter().find_map(named)
            {
                return Err(Error::schema(format!(
                    "the column '{name}' is neither grouped nor aggregated"
                ))
                .with_help(format!(
                    "add it to GROUP BY, or use an aggregate such as first({name})"
                )))
                .at(span);
            }
        }
        Ok(())
    }
}
