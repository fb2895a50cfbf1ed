//! `GROUP BY`, its sets of keys, and the aggregates above it.

use std::sync::Arc;

use arrow::datatypes::DataType;
use datafusion::common::tree_node::{TreeNode, TreeNodeRecursion};
use datafusion::common::{Column, ScalarValue};
use datafusion::functions_aggregate::count::count;
use datafusion::functions_aggregate::grouping::grouping_udaf;
use datafusion::logical_expr::expr::AggregateFunction;
use datafusion::logical_expr::{Aggregate, Expr, GroupingSet, LogicalPlan, cast, lit};
use pivotry_base::Error;

use super::Binder;
use super::expression::{check_per_row, holds, is_aggregate, is_window};
use super::fault::{At, Result};
use super::lifted::{Lifted, replace};
use super::relation::{Relation, filtered};
use super::scope::Scope;
use super::subquery::is_subquery;
use crate::language::tree::{GroupBy, Grouping, Kind, Span};
use crate::reshape::extended;

/// As in Spark.
const MOST_SETS: usize = 4096;
/// DataFusion gives each key a bit of one word, and keeps some bits to tell equal sets apart.
const MOST_KEYS_IN_SETS: usize = 52;

/// What the rows are grouped by.
#[derive(Default)]
pub(super) struct Keys {
    /// Each once, in the order in which the sets first have them.
    exprs: Vec<Expr>,
    /// The positions of the keys of each set, if the query has `ROLLUP` or its kin.
    sets: Option<Sets>,
}

type Sets = Vec<Vec<usize>>;

impl Scope<'_> {
    pub fn keys(&self, group_by: &GroupBy) -> Result<Keys> {
        let mut keys = Keys::default();
        match group_by {
            GroupBy::All => {
                let items = self.aliases.iter().map(|output| &output.expr);
                for item in items.filter(|it| !holds(it, is_aggregate) && !holds(it, is_window)) {
                    keys.position(item.clone());
                }
            }
            GroupBy::Keys(grouping) => {
                let sets = self.sets(grouping, &mut keys)?;
                let is_plain = matches!(grouping, Grouping::Product(parts)
                    if parts.iter().all(|part| matches!(part, Grouping::Key(_))));
                keys.sets = (!is_plain && !keys.exprs.is_empty()).then_some(sets);
            }
        }
        if keys.sets.is_some() && keys.exprs.len() > MOST_KEYS_IN_SETS {
            let message = format!("grouping sets can have at most {MOST_KEYS_IN_SETS} keys");
            return Err(Error::job(message).into());
        }
        Ok(keys)
    }

    fn sets(&self, grouping: &Grouping, keys: &mut Keys) -> Result<Sets> {
        let mut each = |parts: &[Grouping]| -> Result<Vec<Sets>> {
            parts.iter().map(|part| self.sets(part, keys)).collect()
        };
        match grouping {
            Grouping::Key(key) => {
                let is_column =
                    matches!(&key.kind, Kind::Path(path) if self.column(&path[0])?.is_some());
                let item = if is_column { None } else { self.item(key)? };
                let expr = item.map_or_else(|| self.expr(key), |item| Ok(item.expr.clone()))?;
                check_per_row(&expr, "GROUP BY", &key.span)?;
                Ok(vec![vec![keys.position(expr)]])
            }
            Grouping::Sets(parts) => within_limit(each(parts)?.concat()),
            Grouping::Product(parts) => product(each(parts)?),
            Grouping::Cube(parts) => product(
                each(parts)?.into_iter().map(|part| vec![part.concat(), Vec::new()]).collect(),
            ),
            Grouping::Rollup(parts) => {
                let parts = each(parts)?;
                within_limit(
                    (0..=parts.len()).rev().map(|n| parts[..n].concat().concat()).collect(),
                )
            }
        }
    }

    /// `grouping(key)` or `grouping_id(keys)`, until the keys are known.
    pub fn grouping(&self, name: &str, mut keys: Vec<Expr>) -> Result<Expr> {
        if name == "grouping" && keys.len() != 1 {
            return Err(Error::job("grouping takes one key").into());
        }
        if keys.is_empty() {
            keys.push(lit(ScalarValue::Null));
        }
        Ok(cast(grouping_udaf().call(keys), DataType::Int64))
    }
}

fn product(parts: Vec<Sets>) -> Result<Sets> {
    parts.into_iter().try_fold(vec![Vec::new()], |sets: Sets, part| {
        let pairs =
            sets.iter().flat_map(|set| part.iter().map(move |more| [&set[..], more].concat()));
        within_limit(pairs.take(MOST_SETS + 1).collect())
    })
}

fn within_limit(sets: Sets) -> Result<Sets> {
    if sets.len() > MOST_SETS {
        return Err(
            Error::job(format!("GROUP BY can have at most {MOST_SETS} grouping sets")).into()
        );
    }
    Ok(sets)
}

impl Keys {
    fn position(&mut self, key: Expr) -> usize {
        self.find(&key).unwrap_or_else(|| {
            self.exprs.push(key);
            self.exprs.len() - 1
        })
    }

    fn find(&self, expr: &Expr) -> Option<usize> {
        self.exprs.iter().position(|key| key == expr)
    }

    /// The columns that an expression reads outside all keys and aggregates.
    pub fn loose_columns<'e>(&self, expr: &'e Expr) -> Result<Vec<&'e Column>> {
        let mut loose = Vec::new();
        expr.apply(|node| {
            if is_aggregate(node) || self.find(node).is_some() {
                return Ok(TreeNodeRecursion::Jump);
            }
            loose.extend(node.try_as_col());
            Ok(TreeNodeRecursion::Continue)
        })?;
        Ok(loose)
    }

    /// Fails if an expression asks `grouping` about something that it cannot tell.
    pub fn check_groupings(&self, expr: &Expr, span: &Span) -> Result<()> {
        let is_wrong =
            |node: &Expr| as_grouping(node).is_some_and(|call| self.bits(call).is_none());
        if expr.exists(|node| Ok(is_wrong(node)))? {
            let message = "grouping and grouping_id take keys of ROLLUP, CUBE or GROUPING SETS";
            return Err(Error::job(message)).at(span);
        }
        Ok(())
    }

    /// A number with a bit for each key asked about, which is set where the row's set lacks that key.
    fn bits(&self, call: &AggregateFunction) -> Option<Expr> {
        self.sets.as_ref()?;
        let asked: Vec<_> = match &call.params.args[..] {
            [Expr::Literal(ScalarValue::Null, _)] => (0..self.exprs.len()).collect(),
            keys => keys.iter().map(|key| self.find(key)).collect::<Option<_>>()?,
        };
        let id = Expr::Column(Column::new_unqualified(Aggregate::INTERNAL_GROUPING_ID));
        let bit = |key: usize| {
            let shift = (self.exprs.len() - 1 - key) as u64;
            cast((cast(id.clone(), DataType::UInt64) >> lit(shift)) & lit(1_u64), DataType::Int64)
        };
        asked.into_iter().map(bit).reduce(|higher, bit| higher * lit(2_i64) + bit)
    }
}

fn as_grouping(node: &Expr) -> Option<&AggregateFunction> {
    match node {
        Expr::AggregateFunction(call) if call.func == grouping_udaf() => Some(call),
        _ => None,
    }
}

impl Binder<'_> {
    /// Groups the rows, and rewrites expressions over them into expressions over the groups.
    pub(super) fn aggregated(
        self,
        rows: LogicalPlan,
        keys: &Keys,
        exprs: &mut [&mut Expr],
    ) -> Result<LogicalPlan> {
        let (mut before, mut aggregates) = (Lifted::new(self), Lifted::new(self));
        let columns: Vec<_> = keys.exprs.iter().map(|key| before.column(key)).collect();
        for expr in exprs {
            replace(expr, |node| match node {
                _ if let Some(call) = as_grouping(node) => keys.bits(call),
                Expr::AggregateFunction(_) => Some(aggregates.column(node)),
                // A function may need its constant argument to stay one.
                Expr::Literal(..) if keys.sets.is_none() => None,
                _ => keys.find(node).map(|key| columns[key].clone()),
            })?;
        }
        // DataFusion runs most subqueries only in a projection or a filter.
        let mut aggregates = aggregates.into_exprs();
        for aggregate in &mut aggregates {
            replace(aggregate, |node| is_subquery(node).then(|| before.column(node)))?;
        }
        let rows = Arc::new(extended(rows, before.into_exprs())?);
        match &keys.sets {
            None if columns.is_empty() && aggregates.is_empty() => Ok(Relation::one_row()?.plan),
            None => Ok(LogicalPlan::Aggregate(Aggregate::try_new(rows, columns, aggregates)?)),
            Some(sets) => self.by_sets(rows, sets, &columns, aggregates),
        }
    }

    fn by_sets(
        self,
        rows: Arc<LogicalPlan>,
        sets: &Sets,
        columns: &[Expr],
        mut aggregates: Vec<Expr>,
    ) -> Result<LogicalPlan> {
        let keys = |set: &Vec<usize>| {
            let kept = columns.iter().enumerate().filter(|(key, _)| set.contains(key));
            kept.map(|(_, column)| column.clone()).collect()
        };
        let sets = Expr::GroupingSet(GroupingSet::GroupingSets(sets.iter().map(keys).collect()));
        // Spark has no row of totals where there are no rows.
        let size = self.new_column("rows");
        aggregates.push(count(lit(1)).alias(&size.column.name));
        let groups = LogicalPlan::Aggregate(Aggregate::try_new(rows, vec![sets], aggregates)?);
        filtered(groups, size.expr().gt(lit(0_i64)))
    }
}
