//! Checking a syntax tree against a schema.

use std::sync::Arc;

use arrow::array::AsArray;
use arrow::datatypes::{DataType, Int64Type, Schema};
use pivotry_base::types::list_item;
use pivotry_base::{Error, Result};
use pivotry_kernels::Named;
use pivotry_kernels::expr::{Expr, OnFailure, builtin};

use super::syntax::{Call, Kind, Syntax};
use super::{Binder, column_index, unknown_column};
use crate::job::Text;
use crate::scripts;

/// What is written as a call but is no `ScalarFunction`, mostly because it leaves arguments unevaluated.
pub(super) const FORMS: &[&str] = &[
    scripts::FUNCTION,
    "cast",
    "try_cast",
    "extract",
    "coalesce",
    "ifnull",
    "nullif",
    "if",
    "date",
    "now",
    "today",
    "first_run",
    "run_id",
    "finite",
    "struct",
    "list_transform",
    "list_any",
    "unnest",
];

/// After a pivot on years, `2025 - 2024` is far more likely about two columns than a way to write 1.
fn refuse_year_as_number(syntax: &Syntax, text: &Text, schema: &Schema) -> Result<()> {
    const LEAST_DIGITS: usize = 4;
    let is_constant = |operand: &Syntax| matches!(operand.kind, Kind::Literal(_));
    if !matches!(syntax.kind, Kind::Operator(_)) || !syntax.operands.iter().all(is_constant) {
        return Ok(());
    }
    let mut spelt = syntax
        .operands
        .iter()
        .filter_map(|operand| Some((text.get(operand.span.clone())?, operand)));
    match spelt.find(|(number, _)| number.len() >= LEAST_DIGITS && schema.index_of(number).is_ok())
    {
        Some((number, operand)) => {
            Err(Error::job(format!("{number} is a number here, and not the column"))
                .with_help(format!("put the column's name in double quotes: \"{number}\""))
                .at(text.locate(operand.span.clone())))
        }
        None => Ok(()),
    }
}

/// It would be null in every row, where most languages give the first item.
fn is_item_zero(list: &Expr, position: &Expr) -> bool {
    let position =
        position.as_literal().and_then(|literal| literal.as_primitive_opt::<Int64Type>());
    list_item(list.value_type()).is_some() && position.is_some_and(|own| own.iter().eq([Some(0)]))
}

impl Binder {
    #[recursive::recursive]
    pub(super) fn bind(&self, syntax: &Syntax, text: &Text, schema: &Schema) -> Result<Expr> {
        if let Kind::Call(call) = &syntax.kind {
            self.check_scalar_call(call, text)?;
        }
        refuse_year_as_number(syntax, text, schema)?;
        let expr = match (&syntax.kind, &syntax.operands[..]) {
            (Kind::Call(call), [list, Syntax { kind: Kind::Lambda(item), operands, .. }])
                if ["list_transform", "list_any"].contains(&call.name.as_str()) =>
            {
                let list = self.bind(list, text, schema)?;
                let item = list.item_schema(&call.name, item)?;
                let body = self.bind(&operands[0], text, &item)?;
                if call.name == "list_any" {
                    list.any_item(&item, body)
                } else {
                    list.transformed(&item, body)
                }
            }
            (Kind::Lambda(_), _) => Err(Error::job(
                "`->` stands only in the second argument of list_transform or list_any",
            )),
            (kind, operands) => {
                let operands = operands.iter().map(|operand| self.bind(operand, text, schema));
                self.combine(kind, operands.collect::<Result<_>>()?, schema)
            }
        };
        let place = Some(text.locate(syntax.span.clone()));
        match expr {
            Ok(expr) => Ok(expr.at(place)),
            Err(error) => Err(error.at(place)),
        }
    }

    fn check_scalar_call(&self, call: &Call, text: &Text) -> Result<()> {
        let (name, place) = (&call.name, || text.locate(call.name_span.clone()));
        if self.is_aggregate(call) {
            return Err(Error::job(format!("{name} is an aggregate, which cannot be used here"))
                .with_help("aggregates go in `agg`, and not inside one another")
                .at(place()));
        }
        if !self.function_names().any(|known| known.eq_ignore_ascii_case(name)) {
            return Err(self.unknown_function(call, text));
        }
        if call.star && name != "struct"
            || call.distinct
            || call.filtered
            || !call.descending.is_empty()
        {
            let cause = format!(
                "{name} is no aggregate, so it takes no `*`, `distinct`, `order by` or `filter`"
            );
            return Err(Error::job(cause).at(place()));
        }
        Ok(())
    }

    pub(super) fn is_aggregate(&self, call: &Call) -> bool {
        self.aggregate_names.contains(&call.name)
    }

    fn combine(&self, kind: &Kind, mut operands: Vec<Expr>, schema: &Schema) -> Result<Expr> {
        let zone = &self.zone;
        match kind {
            Kind::Name(parts) => self.name(parts, schema),
            Kind::Aggregated(position) => Ok(Expr::column(schema, *position)),
            Kind::Literal(value) => Ok(Expr::literal(Arc::clone(value))),
            Kind::Member(name) => operands[0].member(name),
            Kind::Subscript if is_item_zero(&operands[0], &operands[1]) => {
                Err(Error::job("a list has no item 0")
                    .with_help(format!("items count from 1, so the first is {}[1]", operands[0])))
            }
            Kind::Subscript => {
                match operands[1].as_literal().and_then(|key| key.as_string_opt::<i32>()) {
                    Some(key) if matches!(operands[0].value_type(), DataType::Struct(_)) => {
                        operands[0].member(key.value(0))
                    }
                    _ => Expr::builtin("element_at", operands, zone),
                }
            }
            Kind::Struct(names) => {
                let named = |(name, expr): (&String, _)| Named { name: name.clone(), expr };
                Expr::structure(names.iter().zip(operands).map(named).collect())
            }
            Kind::Lambda(_) => Err(Error::internal("a function of items was bound as a value")),
            Kind::Call(call) if call.star => {
                let columns = (0..schema.fields().len()).map(|at| Expr::column(schema, at).into());
                Expr::structure(columns.collect())
            }
            Kind::Call(call) if call.name == scripts::FUNCTION => {
                scripts::call(&operands, self, schema)
            }
            Kind::Call(call) => self.call(&call.name, operands),
            Kind::Operator(name) => Expr::builtin(name, operands, zone),
            Kind::Cast(to, on_failure) => operands[0].written_cast(to, *on_failure, zone),
            Kind::And => Expr::all(operands),
            Kind::Or => Expr::any(operands),
            Kind::Not => operands.remove(0).negated(),
            Kind::IsNull => operands[0].is_null(),
            Kind::In => operands.remove(0).is_in(operands, zone),
            Kind::Between => {
                let bound = |test, at: usize| {
                    Expr::builtin(test, vec![operands[0].clone(), operands[at].clone()], zone)
                };
                Expr::all(vec![bound(">=", 1)?, bound("<=", 2)?])
            }
            Kind::Case { subject } => {
                let subject = subject.then(|| operands.remove(0));
                let otherwise = if operands.len() % 2 == 1 { operands.pop() } else { None };
                let branches = operands.chunks(2).map(|branch| {
                    let equal = |subject: &Expr| {
                        Expr::builtin("=", vec![subject.clone(), branch[0].clone()], zone)
                    };
                    Ok((
                        subject.as_ref().map_or_else(|| Ok(branch[0].clone()), equal)?,
                        branch[1].clone(),
                    ))
                });
                Expr::case(branches.collect::<Result<_>>()?, otherwise, zone)
            }
        }
    }

    /// The longest run of parts that is a column's name, then members of that column.
    fn name(&self, parts: &[String], schema: &Schema) -> Result<Expr> {
        for length in (1..=parts.len()).rev() {
            if let Some(index) = column_index(schema, &parts[..length].join(".")) {
                let column = Expr::column(schema, index);
                return parts[length..].iter().try_fold(column, |parent, name| parent.member(name));
            }
        }
        match parts.join(".").to_lowercase().as_str() {
            "current_timestamp" => self.call("now", Vec::new()),
            "current_date" => self.call("today", Vec::new()),
            _ if schema.fields().iter().any(|field| field.name().contains('.')) => {
                Err(unknown_column(&parts.join("."), schema))
            }
            _ => Err(unknown_column(&parts[0], schema)),
        }
    }

    fn call(&self, name: &str, arguments: Vec<Expr>) -> Result<Expr> {
        let zone = &self.zone;
        let own =
            self.functions.iter().rfind(|function| function.name().eq_ignore_ascii_case(name));
        if own.is_some_and(|own| own.version().is_none()) {
            self.note_unsteady(name);
        }
        if let Some(function) = own.map(|function| &**function).or(builtin(name)) {
            return Expr::call(function, arguments, zone);
        }
        let date = |time: &Expr| time.written_cast(&DataType::Date32, OnFailure::Error, zone);
        match (name, &arguments[..]) {
            ("coalesce", _) | ("ifnull", [_, _]) => Expr::coalesce(arguments, zone),
            ("nullif", [value, _]) => {
                let equal = Expr::builtin("=", arguments.clone(), zone)?;
                Expr::case(vec![(equal, Expr::null(&DataType::Null))], Some(value.clone()), zone)
            }
            ("if", [when, then, otherwise]) => {
                Expr::case(vec![(when.clone(), then.clone())], Some(otherwise.clone()), zone)
            }
            ("finite", [number]) if !number.value_type().is_floating() => Ok(number.clone()),
            ("finite", [number]) => {
                let is_finite = Expr::builtin("isfinite", arguments.clone(), zone)?;
                Expr::case(vec![(is_finite, number.clone())], None, zone)
            }
            ("struct", [_, ..]) => {
                Expr::structure(arguments.into_iter().map(Named::from).collect())
            }
            ("unnest", _) => {
                Err(Error::job("unnest stands only around an aggregate's first argument")
                    .with_help("the step `explode` makes a row for each item"))
            }
            ("list_transform" | "list_any", _) => {
                Err(Error::job(format!("{name} takes a list and a function of its items"))
                    .with_help(format!("write {name}(scores, x -> x > 5)")))
            }
            ("date", [time]) => date(time),
            ("today", []) => date(&self.read_clock(name)),
            ("first_run", []) => Ok(self.instant(self.first_run())),
            ("run_id", []) => Ok(self.read_run_id(name)),
            ("now", []) => Ok(self.read_clock(name)),
            _ => Err(Error::job(format!("{name} cannot take {} arguments", arguments.len()))),
        }
    }
}
