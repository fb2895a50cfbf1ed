//! Joins, with `ON`, `USING` or `NATURAL`, and those whose right side is `LATERAL`.

use datafusion::common::{DFSchema, TableReference};
use datafusion::logical_expr::{Expr, JoinType, LogicalPlan, LogicalPlanBuilder, Operator, lit};
use pivotry_base::Error;

use super::Binder;
use super::fault::{At, Result, refuse};
use super::relation::{Named, Reach, Relation};
use super::reshaping::is_generator;
use super::subquery::subquery;
use crate::language::tree::{Alias, Call, Condition, Join, Name, Source};

impl Binder<'_> {
    pub(super) fn join(self, join: &Join) -> Result<Relation> {
        let left = self.source(&join.left)?;
        let right = match generator(&join.right) {
            Some((call, alias)) if join.is_lateral => {
                return self.generated(left, call, alias, join);
            }
            _ if join.is_lateral => self.lateral(&left, &join.right)?,
            _ => self.source(&join.right)?,
        };
        let schema = left.plan.schema().join(right.plan.schema())?;
        let columns = [&left.columns[..], &right.columns].concat();
        let (condition, pairs) = match &join.condition {
            Condition::Always => (None, Vec::new()),
            Condition::On(on) => {
                (Some(self.scope(&columns, &schema).row_condition(on, "ON")?), Vec::new())
            }
            Condition::Using(names) => self.equal(names, [&left, &right], &schema)?,
            Condition::Natural => {
                self.equal(&shared_names(&left, &right), [&left, &right], &schema)?
            }
        };
        let builder = LogicalPlanBuilder::new(left.plan);
        let plan = match (join.kind, condition) {
            (JoinType::Inner, None) => builder.cross_join(right.plan),
            (kind, condition) => {
                builder.join_on(right.plan, kind, [condition.unwrap_or(lit(true))])
            }
        };
        let keeps_right = !matches!(join.kind, JoinType::LeftSemi | JoinType::LeftAnti);
        let columns = if keeps_right { columns } else { left.columns };
        self.merged(Relation { plan: plan?.build()?, columns }, pairs, join.kind)
    }

    /// The condition that the two sides agree in some columns, and those columns.
    fn equal(
        self,
        names: &[Name],
        sides: [&Relation; 2],
        schema: &DFSchema,
    ) -> Result<(Option<Expr>, Vec<[Named; 2]>)> {
        let (both, mut tests, mut pairs) = (self.scope(&[], schema), Vec::new(), Vec::new());
        for name in names {
            let [left, right] = sides.map(|side| {
                let scope = self.over(side);
                scope
                    .column(name)?
                    .cloned()
                    .map_or_else(|| scope.unknown(std::slice::from_ref(name)), Ok)
            });
            let pair = [left?, right?];
            tests.push(both.apply("=", pair.each_ref().map(Named::expr)).at(&name.span)?);
            pairs.push(pair);
        }
        let condition = (!tests.is_empty()).then(|| both.joined(Operator::And, tests));
        Ok((condition.transpose()?, pairs))
    }

    /// Puts one column for each pair in front.
    fn merged(
        self,
        mut rows: Relation,
        pairs: Vec<[Named; 2]>,
        kind: JoinType,
    ) -> Result<Relation> {
        let mut merged = Vec::new();
        for pair in pairs {
            for named in &mut rows.columns {
                if pair.iter().any(|key| key.column == named.column && key.name == named.name) {
                    named.reach = Reach::ByTable;
                }
            }
            let [left, right] = pair;
            let key = match kind {
                JoinType::Right => right,
                JoinType::Full => {
                    let either = self.over(&rows).apply("coalesce", [left.expr(), right.expr()])?;
                    let key;
                    (rows, key) = self.with_column(rows, &left.name, either)?;
                    key
                }
                _ => left,
            };
            merged.push(Named::new(key.name, key.column));
        }
        // `table.*` has the keys first too.
        rows.columns.sort_by_key(|named| named.reach != Reach::ByTable);
        rows.columns.splice(..0, merged);
        Ok(rows)
    }

    /// A source that may name the columns to its left.
    fn lateral(self, left: &Relation, source: &Source) -> Result<Relation> {
        let row = self.over(left);
        let mut right = Binder { outer: Some(&row), ..self }.source(source)?;
        if right.plan.all_out_ref_exprs().is_empty() {
            return Ok(right);
        }
        // DataFusion needs a table's name here, to put on the columns that it adds.
        let (table, before) =
            (TableReference::bare(self.fresh("lateral")), right.plan.schema().clone());
        let plan = LogicalPlanBuilder::new(LogicalPlan::Subquery(subquery(right.plan)))
            .alias(table)?
            .build()?;
        let after = plan.schema().columns();
        for named in &mut right.columns {
            named.column = after[before.index_of_column(&named.column)?].clone();
        }
        Ok(Relation { plan, columns: right.columns })
    }

    /// `JOIN LATERAL explode(…)`, which is another way to write `LATERAL VIEW`.
    fn generated(
        self,
        left: Relation,
        call: &Call,
        alias: Option<&Alias>,
        join: &Join,
    ) -> Result<Relation> {
        let names = alias.map_or(&[][..], |alias| &alias.columns);
        let generated = self.over(&left).generator(call, names, join.kind == JoinType::Left)?;
        let rows = generated.beside(left, alias.map(|alias| &alias.table))?;
        let condition = match &join.condition {
            Condition::Always => Some(lit(true)),
            Condition::On(on) => Some(self.over(&rows).row_condition(on, "ON")?),
            _ => None,
        };
        match (join.kind, condition) {
            (JoinType::Inner | JoinType::Left, Some(always)) if always == lit(true) => Ok(rows),
            (JoinType::Inner, Some(condition)) => rows.filtered(condition),
            _ => refuse(
                &call.name.span,
                Error::job(
                    "a LATERAL generator takes an inner join, or a left join without a condition",
                ),
            ),
        }
    }
}

fn generator(source: &Source) -> Option<(&Call, Option<&Alias>)> {
    match source {
        Source::Function(call) if is_generator(&call.name.text) => Some((call, None)),
        Source::Aliased(source, alias) => Some((generator(source)?.0, Some(alias))),
        _ => None,
    }
}

fn shared_names(left: &Relation, right: &Relation) -> Vec<Name> {
    let names = left.shown().map(|named| Name { text: named.name.clone(), span: 0..0 });
    names.filter(|name| right.shown().any(|named| name.is(&named.name))).collect()
}
