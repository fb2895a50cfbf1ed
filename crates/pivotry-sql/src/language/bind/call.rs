//! Calls: which kind of function a name is, and what each kind takes.

use datafusion::common::ScalarValue;
use datafusion::logical_expr::{Expr, lit};
use pivotry_base::Error;

use super::expression::check_per_row;
use super::fault::{At, Result, refuse};
use super::reshaping::is_generator;
use super::scope::Scope;
use crate::language::syntax;
use crate::language::tree::{self, Call, Kind};
use crate::values::Aggregation;

impl Scope<'_> {
    pub fn call(&self, call: &Call) -> Result<Expr> {
        let name = call.name.text.as_str();
        if self.binder.settings.is_aggregate(name) {
            return self.aggregate(call);
        }
        check_plain(call)?;
        match (name, &call.arguments[..]) {
            _ if is_generator(name) => refuse(
                &call.name.span,
                Error::job(format!("{name} makes rows, and so cannot be part of an expression"))
                    .with_help("make it a whole item of the select list, or use LATERAL VIEW"),
            ),
            _ if let Some(result) = self.with_pairs(call) => result,
            ("from_json", [text, schema]) => {
                self.apply(name, [self.expr(text)?, self.typed_null(schema).at(&schema.span)?])
            }
            ("window", _) => self.time_window(call),
            ("grouping" | "grouping_id", keys) => {
                self.grouping(name, Scope { prefers_aliases: false, ..*self }.exprs(keys)?)
            }
            (_, [list, tree::Expr { kind: Kind::Lambda(parameters, body), .. }]) => {
                self.with_lambda(&call.name, self.expr(list)?, parameters, body)
            }

            _ => self.apply(name, self.arguments(call)?),
        }
    }

    /// The arguments, with each `*` spelt out.
    pub fn arguments(&self, call: &Call) -> Result<Vec<Expr>> {
        let mut arguments = Vec::new();
        for argument in &call.arguments {
            match self.star(argument)? {
                Some(columns) => arguments.extend(columns.into_iter().map(|column| column.expr)),
                None => arguments.push(self.expr(argument)?),
            }
        }
        Ok(arguments)
    }

    /// A null of the type that a constant text spells.
    fn typed_null(&self, schema: &tree::Expr) -> Result<Expr> {
        let schema = self.expr(schema)?;
        let text = schema.as_literal().and_then(|text| text.try_as_str()?);
        let text =
            text.ok_or_else(|| Error::job("a schema must be a text like 'a INT, b STRING'"))?;
        let data_type = syntax::parse_schema(text)?;
        Ok(self.values().cast(lit(ScalarValue::Null), &data_type)?)
    }

    /// An aggregate or a window function.
    fn aggregate(&self, call: &Call) -> Result<Expr> {
        let inside = Scope { prefers_aliases: false, ..*self };
        let filter = call.filter.as_ref().map(|filter| inside.row_condition(filter, "FILTER"));
        let aggregation = Aggregation {
            args: if counts_rows(call) { vec![lit(1)] } else { inside.arguments(call)? },
            distinct: call.is_distinct,
            filter: filter.transpose()?,
            order_by: inside.sort_keys(&call.within_group)?,
            ignore_nulls: call.ignores_nulls,
            over: call.over.as_ref().map(|over| inside.over(call, over)).transpose()?,
        };
        if call.over.is_none() {
            let span = &call.name.span;
            aggregation.args.iter().try_for_each(|it| check_per_row(it, "an aggregate", span))?;
        }
        self.values().aggregate(&call.name.text, aggregation).at(&call.name.span)
    }
}

/// Whether it is `count(*)`.
pub(super) fn counts_rows(call: &Call) -> bool {
    let is_star =
        |kind: &Kind| matches!(kind, Kind::Star { of, except } if of.len() + except.len() == 0);
    call.name.text == "count"
        && !call.is_distinct
        && matches!(&call.arguments[..], [only] if is_star(&only.kind))
}

/// Fails if the call has a clause that is for aggregates.
pub(super) fn check_plain(call: &Call) -> Result<()> {
    let Some(clause) = call.modifier() else { return Ok(()) };
    let name = &call.name.text;
    let message =
        format!("{clause} needs an aggregate or a window function, and {name} is neither");
    refuse(&call.name.span, Error::job(message))
}
