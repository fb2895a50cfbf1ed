//! A whole query: its `WITH` tables, its body, and its limit.

use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::logical_expr::{Expr, LogicalPlan};
use pivotry_base::Error;
use recursive::recursive;

use super::fault::{At, Result, refuse};
use super::relation::Relation;
use super::{Binder, With};
use crate::language::tree::{Body, Name, Query};

/// A `WITH` table counts wherever it is named, so a few lines can stand for a vast plan.
const MOST_DEPTH: usize = 256;
const MOST_QUERIES: usize = 10_000;

impl Binder<'_> {
    #[recursive]
    pub(super) fn query(self, query: &Query) -> Result<Relation> {
        self.counts.queries.update(|count| count + 1);
        if self.depth > MOST_DEPTH || self.counts.queries.get() > MOST_QUERIES {
            let message = format!(
                "with its WITH tables written out, the query has more than {MOST_QUERIES} subqueries \
                 or is nested more than {MOST_DEPTH} deep"
            );
            return refuse(
                &query.span,
                Error::job(message).with_help("split it into several steps"),
            );
        }
        let with = With { tables: &query.with, around: self };
        let binder = Binder { with: Some(&with), depth: self.depth + 1, ..self };
        let rows = match &query.body {
            Body::Select(select) => binder.select(select, Some(query)),
            other => binder.body(other).and_then(|rows| binder.sorted(rows, query)),
        };
        let rows = rows.at(&query.span)?;
        let skip = query.offset.as_ref().map(|offset| self.count(offset, "OFFSET")).transpose()?;
        let fetch = query.limit.as_ref().map(|limit| self.count(limit, "LIMIT")).transpose()?;
        if skip.or(fetch).is_some() { rows.limited(skip.unwrap_or(0), fetch) } else { Ok(rows) }
    }

    #[recursive]
    pub(super) fn body(self, body: &Body) -> Result<Relation> {
        match body {
            Body::Select(select) => self.select(select, None),
            Body::Source(source) => {
                let rows = self.source(source)?;
                Ok(Relation { columns: rows.shown().cloned().collect(), plan: rows.plan })
            }
            Body::Set(set) => self.set(set).at(&set.span),
        }
    }

    /// The rows of the nearest `WITH` table that has a name. It sees only the tables before it.
    pub(super) fn with_table(self, name: &Name) -> Option<Result<Relation>> {
        let mut withs = std::iter::successors(self.with, |with| with.around.with);
        let (with, at) = withs.find_map(|with| {
            Some((with, with.tables.iter().position(|table| table.alias.table.is(&name.text))?))
        })?;
        let (table, earlier) = (&with.tables[at], With { tables: &with.tables[..at], ..*with });
        let binder = Binder { with: Some(&earlier), depth: self.depth, ..with.around };
        let first = *self.counts.named.borrow_mut().entry(table).or_insert(name);
        Some(binder.query(&table.query).and_then(|rows| {
            if !std::ptr::eq(first, name) && is_random(&rows.plan)? {
                let message = format!(
                    "'{}' is drawn at random, and would have other rows each time that it is named",
                    name.text
                );
                let help = "draw it in a step of its own, or use a hash such as xxhash64(id)";
                return refuse(&name.span, Error::job(message).with_help(help));
            }
            rows.aliased(&table.alias)
        }))
    }
}

/// Whether a plan has `rand`, `uuid` or a sample anywhere.
fn is_random(plan: &LogicalPlan) -> Result<bool> {
    let mut is_random = false;
    plan.apply_with_subqueries(|node| {
        is_random |= node.expressions().iter().any(Expr::is_volatile);
        Ok(TreeNodeRecursion::Continue)
    })?;
    Ok(is_random)
}
