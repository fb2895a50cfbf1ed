//! The functions whose lambda takes two values: a total and an item, two items, or a key and a value.

use std::sync::Arc;

use arrow::datatypes::Field;
use datafusion::functions::core::expr_fn::get_field;
use datafusion::functions_nested::array_filter::array_filter_higher_order_function;
use datafusion::logical_expr::expr::{HigherOrderFunction, Lambda, LambdaVariable};
use datafusion::logical_expr::{Expr, lit};
use pivotry_base::Error;

use super::fault::{Result, refuse};
use super::scope::Scope;
use crate::language::tree::{self, Call, Kind};
use crate::values::{self, type_name};

impl Scope<'_> {
    /// The call, if it is of one of these functions.
    pub fn with_pairs(&self, call: &Call) -> Option<Result<Expr>> {
        Some(match (call.name.text.as_str(), &call.arguments[..]) {
            ("aggregate" | "reduce", [list, start, step]) => self.folded(list, start, step),
            ("aggregate" | "reduce", [list, start, step, finish]) => {
                self.folded(list, start, step).and_then(|total| self.applied(finish, [total]))
            }
            ("zip_with", [left, right, lambda]) => self.zipped(left, right, lambda),
            (name @ ("map_filter" | "transform_keys" | "transform_values"), [map, lambda]) => {
                self.over_entries(name, map, lambda)
            }
            _ => return None,
        })
    }

    /// The body of a lambda, with values for its parameters.
    fn applied<const N: usize>(&self, lambda: &tree::Expr, given: [Expr; N]) -> Result<Expr> {
        match &lambda.kind {
            Kind::Lambda(names, body) if names.len() == N => {
                let own = names.iter().zip(given);
                let parameters: Vec<_> = self.parameters.iter().cloned().chain(own).collect();
                Scope { parameters: &parameters, ..*self }.expr(body)
            }
            _ => {
                let example = if N == 1 { "x -> x + 1" } else { "(a, b) -> a + b" };
                refuse(&lambda.span, Error::job(format!("this must be a lambda like {example}")))
            }
        }
    }

    fn folded(&self, list: &tree::Expr, start: &tree::Expr, step: &tree::Expr) -> Result<Expr> {
        let (list, start) = (self.apply("concat", [self.expr(list)?])?, self.expr(start)?);
        let total = self.type_of(&start)?;
        let names = ["total", "item"].map(|name| format!("{name}#{}#0", self.parameters.len()));
        let fields = [Field::new("", total.clone(), true), self.item_of(&list)?];
        let variables = [0, 1].map(|at| {
            let field = fields[at].clone().with_name(&names[at]).with_nullable(true);
            Expr::LambdaVariable(LambdaVariable::new(names[at].clone(), Some(Arc::new(field))))
        });
        let body = self.applied(step, variables)?;
        let given = self.type_of(&body)?;
        if type_name(&given) != type_name(&total) && !(given.is_integer() && total.is_integer()) {
            let (given, total) = (type_name(&given), type_name(&total));
            let error = Error::schema(format!("the lambda gives {given}, but starts from {total}"));
            return refuse(&step.span, error.with_help(format!("cast the start to {given}")));
        }
        let lambda = Expr::Lambda(Lambda::new(names.into(), self.values().cast(body, &total)?));
        Ok(Expr::HigherOrderFunction(HigherOrderFunction::new(
            values::fold(),
            vec![list, start, lambda],
        )))
    }

    fn zipped(&self, left: &tree::Expr, right: &tree::Expr, lambda: &tree::Expr) -> Result<Expr> {
        // Copies, which are numbered, where two columns might have one name.
        let copy = |list| self.apply("concat", [self.expr(list)?]);
        let pairs = self.apply("arrays_zip", [copy(left)?, copy(right)?])?;
        self.mapped(pairs, |pair| self.applied(lambda, fields(&pair, ["0", "1"])))
    }

    fn over_entries(&self, name: &str, map: &tree::Expr, lambda: &tree::Expr) -> Result<Expr> {
        let entries = self.apply("map_entries", [self.expr(map)?])?;
        let result = |entry: &Expr| self.applied(lambda, fields(entry, ["key", "value"]));
        let entries = match name {
            "map_filter" => self.each(array_filter_higher_order_function(), entries, |entry| {
                Ok(self.values().condition(result(&entry)?)?)
            })?,
            _ => self.mapped(entries, |entry| {
                let mut pair = fields(&entry, ["key", "value"]);
                pair[usize::from(name == "transform_values")] = result(&entry)?;
                let [key, value] = pair;
                self.apply("named_struct", [lit("key"), key, lit("value"), value])
            })?,
        };
        self.apply("map_from_entries", [entries])
    }
}

fn fields(pair: &Expr, names: [&str; 2]) -> [Expr; 2] {
    names.map(|name| get_field(pair.clone(), name))
}
