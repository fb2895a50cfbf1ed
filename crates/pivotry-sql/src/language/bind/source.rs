//! The rows of `FROM`: tables, `VALUES`, `range`, samples and aliases.

use std::sync::Arc;

use arrow::datatypes::{DataType, Field, Schema};
use datafusion::common::{Column, DFSchema, TableReference};
use datafusion::functions_nested::expr_fn::range;
use datafusion::logical_expr::{Expr, LogicalPlan, LogicalPlanBuilder, Values, lit};
use pivotry_base::Error;
use recursive::recursive;

use super::Binder;
use super::call::check_plain;
use super::expression::{check_per_row, holds};
use super::fault::{At, Result, refuse};
use super::relation::{Named, Reach, Relation};
use super::reshaping::is_generator;
use super::subquery::is_subquery;
use crate::language::tree::{self, Alias, Call, Name, Sample, Source};
use crate::reshape::explode;
use crate::tables::HIDDEN;

/// `range` is made as one list.
const MOST_IN_RANGE: i128 = 10_000_000;

impl Binder<'_> {
    #[recursive]
    pub(super) fn source(self, source: &Source) -> Result<Relation> {
        match source {
            Source::Table(name) => self.with_table(name).unwrap_or_else(|| self.table(name)),
            Source::Query(query) => self.query(query),
            Source::Values(rows) => self.values(rows),
            Source::Function(call) => self.function(call).at(&call.name.span),
            Source::Aliased(source, alias) => self.source(source)?.aliased(alias),
            Source::Join(join) => self.join(join),
            Source::Pivot(source, pivot) => self.pivot(self.source(source)?, pivot),
            Source::Unpivot(source, unpivot) => self.unpivot(self.source(source)?, unpivot),
            Source::View(source, view) => self.lateral_view(self.source(source)?, view),
            Source::Sample(source, sample) => self.sample(self.source(source)?, sample),
        }
    }

    fn table(self, name: &Name) -> Result<Relation> {
        let found = self.tables.iter().find(|(known, _)| name.is(known));
        let (known, source) = found.ok_or_else(|| Error::internal("a table was not opened"))?;
        let is_first = self.counts.scanned.borrow_mut().insert(known.clone());
        let table = TableReference::bare(if is_first { known.clone() } else { self.fresh(known) });
        let plan = LogicalPlanBuilder::scan(table, Arc::clone(source), None)?.build()?;
        let columns = plan.schema().iter().map(|(table, field)| Named {
            table: Some(name.text.clone()),
            name: field.name().clone(),
            column: Column::from((table, field)),
            reach: if field.metadata().contains_key(HIDDEN) { Reach::ByName } else { Reach::Any },
        });
        Ok(Relation { columns: columns.collect(), plan })
    }

    fn values(self, rows: &[tree::Expr]) -> Result<Relation> {
        let scope = self.scope(&[], DFSchema::empty_ref());
        let mut cells = vec![Vec::new(); rows[0].members().len()];
        for row in rows {
            let values = scope.exprs(row.members())?;
            if values.len() != cells.len() {
                let message = format!(
                    "each row needs as many values as the first, which has {}",
                    cells.len()
                );
                return refuse(&row.span, Error::job(message));
            }
            if values.iter().any(|value| holds(value, is_subquery)) {
                return refuse(&row.span, Error::job("a subquery cannot stand in VALUES"));
            }
            values.iter().try_for_each(|value| check_per_row(value, "VALUES", &row.span))?;
            cells.iter_mut().zip(values).for_each(|(column, value)| column.push(value));
        }
        let (mut columns, mut fields) = (Vec::new(), Vec::new());
        let mut values = vec![Vec::<Expr>::new(); rows.len()];
        for (number, column) in (1..).zip(cells) {
            let column = scope.values().unify(column).at(&rows[0].span)?;
            let named = self.new_column(&format!("col{number}"));
            fields.push(Field::new(&named.column.name, scope.type_of(&column[0])?, true));
            columns.push(named);
            values.iter_mut().zip(column).for_each(|(row, value)| row.push(value));
        }
        let schema = Arc::new(DFSchema::try_from(Schema::new(fields))?);
        Ok(Relation { plan: LogicalPlan::Values(Values { schema, values }), columns })
    }

    fn function(self, call: &Call) -> Result<Relation> {
        let (name, row) = (call.name.text.as_str(), Relation::one_row()?);
        if name == "range" {
            return self.range(call);
        }
        if !is_generator(name) {
            let help = "FROM takes range and generators such as explode; name a file with --table NAME=PATH";
            return Err(Error::job(format!("{name} is no function that gives a table"))
                .with_help(help)
                .into());
        }
        let generated = self.over(&row).generator(call, &[], false)?;
        Ok(Relation { columns: generated.columns.clone(), plan: generated.plan(row.plan)? })
    }

    fn range(self, call: &Call) -> Result<Relation> {
        check_plain(call)?;
        let numbers =
            call.arguments.iter().map(|number| self.integer(number, "each argument of range"));
        let (start, end, step) = match numbers.collect::<Result<Vec<_>>>()?[..] {
            [end] => (0, end, 1),
            [start, end] => (start, end, 1),
            [start, end, step] | [start, end, step, _] if step != 0 => (start, end, step),
            _ => {
                return Err(Error::job(
                    "range takes an end, or a start, an end and a step other than 0",
                )
                .into());
            }
        };
        if (i128::from(end) - i128::from(start)) / i128::from(step) > MOST_IN_RANGE {
            return Err(Error::job(format!("range can make at most {MOST_IN_RANGE} rows")).into());
        }
        let (id, ids) = (self.new_column("id"), range(lit(start), lit(end), lit(step)));
        let plan = explode(Relation::one_row()?.plan, ids, id.column.name.clone(), None, false)?;
        Ok(Relation { plan, columns: vec![id] })
    }

    fn sample(self, rows: Relation, sample: &Sample) -> Result<Relation> {
        let percent = match sample {
            Sample::Rows(count) => {
                return rows.limited(0, Some(self.count(count, "a sample's size")?));
            }
            Sample::Percent(percent) => percent,
        };
        let scope = self.scope(&[], DFSchema::empty_ref());
        let share = scope.constant(scope.expr(percent)?, &DataType::Float64, "a sample's size");
        let share =
            f64::try_from(share.at(&percent.span)?).ok().filter(|it| (0.0..=100.0).contains(it));
        let share =
            share.ok_or_else(|| Error::job("a sample takes 0 to 100 percent")).at(&percent.span)?;
        rows.filtered(scope.apply("rand", [])?.lt(lit(share / 100.0)))
    }
}

impl Relation {
    pub fn aliased(mut self, alias: &Alias) -> Result<Self> {
        self.columns.retain(|named| named.reach != Reach::ByTable);
        self.columns.iter_mut().for_each(|named| named.table = Some(alias.table.text.clone()));
        let shown = self.columns.iter_mut().filter(|named| named.reach == Reach::Any);
        rename(shown.collect(), &alias.columns)?;
        Ok(self)
    }
}

/// Gives each column its name, if there are any names.
pub(super) fn rename(columns: Vec<&mut Named>, names: &[Name]) -> Result<()> {
    if let [first, ..] = names
        && names.len() != columns.len()
    {
        let own = pivotry_base::names::list(&columns.iter().map(|it| &it.name).collect::<Vec<_>>());
        let error = Error::schema(format!("there must be one name for each of the columns {own}"));
        return refuse(&(first.span.start..names[names.len() - 1].span.end), error);
    }
    columns.into_iter().zip(names).for_each(|(named, name)| named.name.clone_from(&name.text));
    Ok(())
}
