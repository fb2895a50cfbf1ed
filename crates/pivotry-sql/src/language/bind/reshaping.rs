//! `PIVOT`, `UNPIVOT` and generators, with Spark's names. [`reshape`] has the plans.

use std::collections::HashSet;

use arrow::datatypes::{DataType, Fields, Schema};
use datafusion::common::{DFSchema, ScalarValue};
use datafusion::logical_expr::{Expr, LogicalPlan, lit};
use pivotry_base::Error;

use super::Binder;
use super::call::check_plain;
use super::expression::{check_no_window, check_per_row};
use super::fault::{At, Result, refuse};
use super::nested::only_alias;
use super::relation::{Named, Relation};
use super::scope::Scope;
use super::source::rename;
use crate::error::carried;
use crate::language::tree::{Call, Item, Kind, LateralView, Name, Pivot, Span, Unpivot};
use crate::reshape::{self, Generator};

/// A generator, and the columns that it will make.
pub(super) struct Generated {
    pub generator: Generator,
    pub columns: Vec<Named>,
    pub span: Span,
}

pub(super) fn is_generator(name: &str) -> bool {
    name == "json_tuple" || Generator::exists(name)
}

impl Generated {
    /// That of its own columns.
    pub fn schema(&self) -> Result<DFSchema> {
        let fields = self.generator.fields().iter().zip(&self.columns);
        let fields = fields.map(|(field, named)| field.clone().with_name(&named.column.name));
        Ok(Schema::new(fields.collect::<Fields>()).try_into()?)
    }

    pub fn plan(self, rows: LogicalPlan) -> Result<LogicalPlan> {
        for argument in &self.generator.arguments {
            check_per_row(argument, "this generator", &self.span)?;
        }
        let names = self.columns.into_iter().map(|named| named.column.name).collect();
        self.generator.plan(rows, names).at(&self.span)
    }

    /// Adds its columns to a relation, as those of a table.
    pub fn beside(self, mut rows: Relation, table: Option<&Name>) -> Result<Relation> {
        let table = table.map(|table| table.text.clone());
        rows.columns
            .extend(self.columns.iter().map(|it| Named { table: table.clone(), ..it.clone() }));
        Ok(Relation { plan: self.plan(rows.plan)?, columns: rows.columns })
    }
}

impl Scope<'_> {
    pub fn generator(&self, call: &Call, names: &[Name], is_outer: bool) -> Result<Generated> {
        check_plain(call)?;
        let (name, span, arguments) =
            (call.name.text.as_str(), &call.name.span, self.arguments(call)?);
        let generator = match (name, &arguments[..]) {
            ("json_tuple", [json, keys @ ..]) => self.json_tuple(json, keys),
            _ => Ok(Generator::new(name, arguments, is_outer, self.schema, &|it| self.unify(it))
                .at(span)?),
        };
        let generator = generator.at(span)?;
        let mut columns: Vec<_> =
            generator.fields().iter().map(|it| self.binder.new_column(it.name())).collect();
        if name == "json_tuple" {
            columns.iter_mut().enumerate().for_each(|(at, named)| named.name = format!("c{at}"));
        }
        rename(columns.iter_mut().collect(), names)?;
        Ok(Generated { generator, columns, span: span.clone() })
    }

    /// One row, with a column for each key of a JSON object.
    fn json_tuple(&self, json: &Expr, keys: &[Expr]) -> Result<Generator> {
        let mut arguments = vec![lit(1)];
        for key in keys {
            let key = self.constant(key.clone(), &DataType::Utf8, "a key of json_tuple")?;
            arguments
                .push(self.apply("get_json_object", [json.clone(), lit(format!("$['{key}']"))])?);
        }
        Ok(Generator::new("stack", arguments, false, self.schema, &Ok)?)
    }

    fn unify(&self, exprs: Vec<Expr>) -> datafusion::error::Result<Vec<Expr>> {
        self.values().unify(exprs).map_err(carried)
    }

    /// One of a pivot's values in the types of the columns that it is for, and its name.
    fn pivot_value(&self, item: &Item, types: &[DataType]) -> Result<(Vec<ScalarValue>, String)> {
        let parts = if types.len() == 1 { vec![&item.expr] } else { item.expr.members() };
        if parts.len() != types.len() {
            return Err(Error::job(format!(
                "each value needs {} parts, one for each column after FOR",
                types.len()
            ))
            .into());
        }
        let (parts, what) = (self.exprs(parts)?, "a value of PIVOT");
        let converted =
            parts.iter().zip(types).map(|(part, to)| self.constant(part.clone(), to, what));
        let value = converted.collect::<Result<_>>()?;
        let spelt = parts.into_iter().map(|part| self.constant(part, &DataType::Utf8, what));
        let name = match only_alias(&item.aliases)? {
            Some(alias) => alias.text.clone(),
            None => reshape::value_name(&spelt.collect::<Result<Vec<_>>>()?),
        };
        Ok((value, name))
    }
}

impl Binder<'_> {
    pub(super) fn lateral_view(self, rows: Relation, view: &LateralView) -> Result<Relation> {
        let generated =
            self.over(&rows).generator(&view.generator, &view.columns, view.is_outer)?;
        generated.beside(rows, view.table.as_ref())
    }

    pub(super) fn pivot(self, rows: Relation, pivot: &Pivot) -> Result<Relation> {
        let scope = self.over(&rows);
        let on = scope.exprs(&pivot.on)?;
        on.iter()
            .zip(&pivot.on)
            .try_for_each(|(on, given)| check_per_row(on, "FOR", &given.span))?;
        let (mut measures, mut labels) = (Vec::new(), Vec::new());
        for Item { expr, aliases } in &pivot.measures {
            let measure = scope.expr(expr)?;
            check_no_window(&measure, "PIVOT", &expr.span)?;
            reshape::check_measure(&measure).at(&expr.span)?;
            measures.push(measure);
            labels
                .push(only_alias(aliases)?.map_or_else(|| scope.spelt(expr), |it| it.text.clone()));
        }
        let types = on.iter().map(|on| scope.type_of(on)).collect::<Result<Vec<_>>>()?;
        let values =
            pivot.values.iter().map(|item| scope.pivot_value(item, &types).at(&item.expr.span));
        let (values, names): (Vec<_>, Vec<_>) = values.collect::<Result<_>>()?;
        let cells: Vec<_> =
            reshape::cell_names(&names, &labels).iter().map(|it| self.new_column(it)).collect();
        let mut columns = unused(&rows, on.iter().chain(&measures));
        let keys = columns.iter().map(|named| named.column.clone()).collect();
        let names = cells.iter().map(|cell| cell.column.name.clone()).collect();
        let plan = reshape::Pivot { keys, on, measures, values, names }.plan(rows.plan)?;
        columns.extend(cells);
        Ok(Relation { plan, columns })
    }

    pub(super) fn unpivot(self, rows: Relation, unpivot: &Unpivot) -> Result<Relation> {
        let (scope, mut sets) = (self.over(&rows), Vec::new());
        for Item { expr, aliases } in &unpivot.sets {
            let (mut sources, mut names) = (Vec::new(), Vec::new());
            for member in expr.members() {
                let (Kind::Path(path), source @ Expr::Column(_)) =
                    (&member.kind, scope.expr(member)?)
                else {
                    let error = Error::job("UNPIVOT takes only columns");
                    return refuse(&member.span, error.with_help("compute this one in a subquery"));
                };
                names.push(path[path.len() - 1].text.as_str());
                sources.push(source);
            }
            sets.push((
                only_alias(aliases)?.map_or_else(|| names.join("_"), |it| it.text.clone()),
                sources,
            ));
        }
        let mut columns = unused(&rows, sets.iter().flat_map(|(_, sources)| sources));
        let made: Vec<_> = [&unpivot.label]
            .into_iter()
            .chain(&unpivot.values)
            .map(|it| self.new_column(&it.text))
            .collect();
        let names = made.iter().map(|named| named.column.name.clone()).collect();
        let planned = reshape::Unpivot { sets, names, keeps_nulls: unpivot.keeps_nulls };
        let span =
            unpivot.sets[0].expr.span.start..unpivot.sets[unpivot.sets.len() - 1].expr.span.end;
        let plan = planned.plan(rows.plan.clone(), &|it| scope.unify(it)).at(&span)?;
        columns.extend(made);
        Ok(Relation { plan, columns })
    }
}

/// The columns of `*` that no expression reads.
fn unused<'e>(rows: &Relation, exprs: impl Iterator<Item = &'e Expr>) -> Vec<Named> {
    let used: HashSet<_> = exprs.flat_map(Expr::column_refs).collect();
    rows.shown().filter(|named| !used.contains(&named.column)).cloned().collect()
}
