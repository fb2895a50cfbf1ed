//! An expression as DataFusion's, from its leaves up.

use arrow::datatypes::DataType;
use datafusion::common::tree_node::TreeNode;
use datafusion::common::{DFSchema, ScalarValue};
use datafusion::logical_expr::{Expr, Operator, SortExpr, lit};
use pivotry_base::Error;
use pivotry_base::types::type_name;
use recursive::recursive;

use super::Binder;
use super::fault::{At, Result, refuse};
use super::scope::Scope;
use crate::language::tree::{self, Case, Kind, Like, SortKey, Span, Unary};
use crate::reshape::constant;

impl Scope<'_> {
    #[recursive]
    pub fn expr(&self, expr: &tree::Expr) -> Result<Expr> {
        self.node(&expr.kind).at(&expr.span)
    }

    pub fn exprs<'e>(&self, exprs: impl IntoIterator<Item = &'e tree::Expr>) -> Result<Vec<Expr>> {
        exprs.into_iter().map(|expr| self.expr(expr)).collect()
    }

    pub fn condition(&self, expr: &tree::Expr) -> Result<Expr> {
        self.values().condition(self.expr(expr)?).at(&expr.span)
    }

    /// The condition of a clause that sees one row at a time.
    pub fn row_condition(&self, expr: &tree::Expr, clause: &str) -> Result<Expr> {
        let condition = self.condition(expr)?;
        check_per_row(&condition, clause, &expr.span).map(|()| condition)
    }

    pub fn sort_keys(&self, keys: &[SortKey]) -> Result<Vec<SortExpr>> {
        let key = |key: &SortKey| Ok(self.expr(&key.expr)?.sort(key.is_ascending, key.nulls_first));
        keys.iter().map(key).collect()
    }

    /// Calls an operator or a scalar function.
    pub fn apply(&self, name: &str, arguments: impl Into<Vec<Expr>>) -> Result<Expr> {
        Ok(self.values().call(name, arguments)?)
    }

    fn node(&self, kind: &Kind) -> Result<Expr> {
        match kind {
            Kind::Literal(value) => Ok(lit(value.clone())),
            Kind::Typed(data_type, text) => self.typed(data_type, text),

            Kind::Path(path) => self.path(path),
            Kind::Field(value, name) => self.field(self.expr(value)?, name),
            Kind::Subscript(value, index) => self.subscript(value, index),
            Kind::Unary(operator, value) => self.unary(*operator, self.expr(value)?),
            Kind::Binary(left, operator, right) => {
                self.apply(&symbol(*operator), [self.expr(left)?, self.expr(right)?])
            }
            Kind::Logic(operator, operands) => self.joined(*operator, self.exprs(operands)?),
            Kind::Between(parts) => self.apply("between", self.exprs(&**parts)?),
            Kind::In(value, list) => {
                self.apply("in", self.exprs([&**value].into_iter().chain(list))?)
            }
            Kind::Like(like) => self.like(like),
            Kind::Case(case) => self.case(case),
            Kind::Cast { value, to, is_try } => self.cast(self.expr(value)?, to, *is_try),
            Kind::Struct(items) => self.structure(items),
            Kind::Call(call) => self.call(call),
            Kind::Subquery(query) => self.scalar_subquery(query),
            Kind::InSubquery(value, query) => self.in_subquery(value, query),
            Kind::Exists(query) => self.exists(query),
            Kind::Star { .. } => Err(Error::job("* can stand only for a list of columns").into()),
            Kind::Lambda(..) => Err(Error::job("no lambda can stand here")
                .with_help("transform, filter, exists and forall take one")
                .into()),
        }
    }

    fn cast(&self, value: Expr, to: &DataType, is_try: bool) -> Result<Expr> {
        let to = match to {
            DataType::Timestamp(_, Some(_)) => &self.binder.settings.timestamp(),
            other => other,
        };
        Ok(self.values().written_cast(value, to, is_try)?)
    }

    /// Unlike a cast, which gives null, this must succeed.
    fn typed(&self, data_type: &DataType, text: &str) -> Result<Expr> {
        let value = constant(self.cast(lit(text), data_type, true)?)?;
        let name = if *data_type == DataType::Date32 { "date" } else { "timestamp" };
        let error = || Error::job(format!("'{text}' is no {name}")).into();
        value.filter(|value| !value.is_null()).map(lit).ok_or_else(error)
    }

    fn unary(&self, operator: Unary, value: Expr) -> Result<Expr> {
        match operator {
            Unary::Plus => self.apply("positive", [value]),
            Unary::Minus => self.apply("negative", [value]),
            Unary::Complement => self.apply("~", [value]),
            Unary::Not => self.apply("not", [value]),
            Unary::IsNull => Ok(value.is_null()),
            Unary::IsNotNull => Ok(value.is_not_null()),
        }
    }

    /// Joins one or more conditions into a balanced tree, which stays low however many there are.
    pub fn joined(&self, operator: Operator, mut conditions: Vec<Expr>) -> Result<Expr> {
        if conditions.len() == 1 {
            return Ok(conditions.remove(0));
        }
        let later = conditions.split_off(conditions.len().div_ceil(2));
        let halves = [self.joined(operator, conditions)?, self.joined(operator, later)?];
        self.apply(&symbol(operator), halves)
    }

    fn like(&self, like: &Like) -> Result<Expr> {
        let (name, value) =
            (if like.ignores_case { "ilike" } else { "like" }, self.expr(&like.value)?);
        let matches = like.patterns.iter().map(|pattern| {
            let mut arguments = vec![value.clone(), self.expr(pattern)?];
            arguments.extend(like.escape.map(|escape| lit(escape.to_string())));
            let matched = self.apply(name, arguments)?;
            if like.is_negated { self.apply("not", [matched]) } else { Ok(matched) }
        });
        self.joined(like.joiner, matches.collect::<Result<_>>()?)
    }

    fn case(&self, case: &Case) -> Result<Expr> {
        let subject = case.subject.as_ref().map(|subject| self.expr(subject)).transpose()?;
        let mut arguments = Vec::new();
        for (when, then) in &case.branches {
            let condition = match &subject {
                Some(subject) => {
                    self.apply("=", [subject.clone(), self.expr(when)?]).at(&when.span)?
                }
                None => self.condition(when)?,
            };
            arguments.extend([condition, self.expr(then)?]);
        }
        arguments.extend(self.exprs(&case.otherwise)?);
        self.apply("case", arguments)
    }

    /// The value of an expression that reads no column, in a given type.
    pub fn constant(&self, expr: Expr, to: &DataType, what: &str) -> Result<ScalarValue> {
        let value = constant(self.values().cast(expr, to)?)?;
        value.ok_or_else(|| Error::job(format!("{what} must be a constant")).into())
    }
}

impl Binder<'_> {
    /// A constant whole number.
    pub(super) fn integer(self, expr: &tree::Expr, what: &str) -> Result<i64> {
        let scope = self.scope(&[], DFSchema::empty_ref());
        let value = scope.expr(expr)?;
        let given = scope.type_of(&value)?;
        match scope.constant(value, &DataType::Int64, what).at(&expr.span)? {
            ScalarValue::Int64(Some(value)) if given.is_integer() => Ok(value),
            _ => refuse(
                &expr.span,
                Error::job(format!("{what} must be a whole number, not {}", type_name(&given))),
            ),
        }
    }

    /// A constant number of rows.
    pub(super) fn count(self, expr: &tree::Expr, what: &str) -> Result<usize> {
        let count = usize::try_from(self.integer(expr, what)?);
        count.map_err(|_| Error::job(format!("{what} cannot be negative"))).at(&expr.span)
    }
}

/// An operator as Spark writes it.
pub(super) fn symbol(operator: Operator) -> String {
    match operator {
        Operator::IsNotDistinctFrom => "<=>".to_owned(),
        Operator::NotEq => "<>".to_owned(),
        Operator::BitwiseXor => "^".to_owned(),
        other => other.to_string().to_lowercase(),
    }
}

/// Whether any node of an expression passes a test. Subqueries are not entered.
pub(super) fn holds(expr: &Expr, test: fn(&Expr) -> bool) -> bool {
    expr.exists(|node| Ok(test(node))).unwrap_or(false)
}

pub(super) fn is_aggregate(node: &Expr) -> bool {
    matches!(node, Expr::AggregateFunction(_))
}

pub(super) fn is_window(node: &Expr) -> bool {
    matches!(node, Expr::WindowFunction(_))
}

pub(super) fn check_no_window(expr: &Expr, place: &str, span: &Span) -> Result<()> {
    if holds(expr, is_window) {
        let error = Error::job(format!("a window function cannot stand in {place}"));
        return refuse(span, error.with_help("compute it in a subquery, and use it outside"));
    }
    Ok(())
}

/// Fails if an expression needs more than one row.
pub(super) fn check_per_row(expr: &Expr, place: &str, span: &Span) -> Result<()> {
    if holds(expr, is_aggregate) {
        let help = match place {
            "WHERE" => "a condition on groups goes in HAVING",
            _ => "compute it in a subquery, and use it outside",
        };
        let error = Error::job(format!("an aggregate cannot stand in {place}"));
        return refuse(span, error.with_help(help));
    }
    check_no_window(expr, place, span)
}
