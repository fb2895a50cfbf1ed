//! The functions that take a lambda and apply it to each item of a list.

use std::sync::Arc;

use arrow::datatypes::{DataType, Field};
use datafusion::functions::core::expr_fn::get_field;
use datafusion::functions_nested::array_any_match::array_any_match_higher_order_function;
use datafusion::functions_nested::array_filter::array_filter_higher_order_function;
use datafusion::functions_nested::array_transform::array_transform_higher_order_function;
use datafusion::functions_nested::expr_fn::{arrays_zip, range};
use datafusion::logical_expr::expr::{HigherOrderFunction, Lambda, LambdaVariable};
use datafusion::logical_expr::{Expr, HigherOrderUDF, lit};
use pivotry_base::Error;
use pivotry_base::types::{list_item, type_name};

use super::fault::{Result, refuse};
use super::scope::Scope;
use crate::language::tree::{self, Name};

impl Scope<'_> {
    /// `function(list, item -> body)`, or `function(list, (item, index) -> body)`.
    pub fn with_lambda(
        &self,
        function: &Name,
        list: Expr,
        parameters: &[Name],
        body: &tree::Expr,
    ) -> Result<Expr> {
        let name = function.text.as_str();
        let has_index = match (name, parameters) {
            ("transform" | "filter" | "exists" | "forall", [_]) => false,
            ("transform" | "filter", [_, _]) => true,
            _ => {
                let error = Error::job(format!("{name} cannot take this lambda"));
                let help = "transform, filter, exists and forall take one, as in x -> x > 0";
                return refuse(&function.span, error.with_help(help));
            }
        };
        let list = if has_index { self.indexed(list)? } else { list };
        let value = |item: Expr| {
            let given = if has_index { self.members(item)? } else { vec![item] };
            let own = parameters.iter().zip(given);
            let parameters: Vec<_> = self.parameters.iter().cloned().chain(own).collect();
            let inside = Scope { parameters: &parameters, ..*self };
            if name == "transform" { inside.expr(body) } else { inside.condition(body) }
        };
        match name {
            "transform" => self.mapped(list, value),
            "exists" => self.each(array_any_match_higher_order_function(), list, value),
            "forall" => {
                let fails = |item| self.apply("not", [value(item)?]);
                self.apply(
                    "not",
                    [self.each(array_any_match_higher_order_function(), list, fails)?],
                )
            }
            _ => match self.each(array_filter_higher_order_function(), list, value)? {
                pairs if has_index => self.mapped(pairs, |pair| Ok(self.members(pair)?.remove(0))),
                kept => Ok(kept),
            },
        }
    }

    /// The list of what becomes of each item.
    pub fn mapped(&self, list: Expr, change: impl FnOnce(Expr) -> Result<Expr>) -> Result<Expr> {
        self.each(array_transform_higher_order_function(), list, change)
    }

    pub fn each(
        &self,
        function: Arc<HigherOrderUDF>,
        list: Expr,
        body: impl FnOnce(Expr) -> Result<Expr>,
    ) -> Result<Expr> {
        // Named by depth alone, so that a lambda in the select list equals the same in GROUP BY.
        let (name, item) = (format!("item#{}#0", self.parameters.len()), self.item_of(&list)?);
        let field = Arc::new(item.with_name(&name));
        let body = body(Expr::LambdaVariable(LambdaVariable::new(name.clone(), Some(field))))?;
        let lambda = Expr::Lambda(Lambda::new(vec![name], body));
        Ok(Expr::HigherOrderFunction(HigherOrderFunction::new(function, vec![list, lambda])))
    }

    pub fn item_of(&self, list: &Expr) -> Result<Field> {
        let given = self.type_of(list)?;
        let error = || Error::schema(format!("a lambda needs a list, not {}", type_name(&given)));
        Ok(list_item(&given).ok_or_else(error)?.as_ref().clone())
    }

    /// Pairs each item with its index, since DataFusion's lambdas take only the item.
    fn indexed(&self, list: Expr) -> Result<Expr> {
        self.item_of(&list)?;
        let size =
            self.values().cast(self.apply("array_size", [list.clone()])?, &DataType::Int64)?;
        Ok(arrays_zip(vec![list, range(lit(0_i64), size, lit(1_i64))]))
    }

    fn members(&self, pair: Expr) -> Result<Vec<Expr>> {
        let DataType::Struct(fields) = self.type_of(&pair)? else { return Ok(vec![pair]) };
        let [item, index] = [0, 1].map(|at| get_field(pair.clone(), fields[at].name()));
        Ok(vec![item, self.values().cast(index, &DataType::Int32)?])
    }
}
