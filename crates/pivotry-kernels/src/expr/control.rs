//! Conditions and choices: `and`, `or`, `not`, `is null`, `in`, `case` and `coalesce`.

use std::sync::Arc;

use arrow::array::{Array, BooleanArray};
use arrow::datatypes::DataType;
use pivotry_base::{Error, Result};

use super::coerce::unify;
use super::functions::membership;
use super::{Expr, Node, Spelling, Zone};

impl Expr {
    /// This expression as a condition of `user`, such as "a filter". Fails unless it is true or false.
    pub fn into_condition(self, user: &str) -> Result<Self> {
        match self.value_type() {
            DataType::Boolean => Ok(self),
            DataType::Null => self.cast(&DataType::Boolean),
            _ => Err(self.mismatch(user, "a condition", None)),
        }
    }

    /// Whether all the terms hold. A term is evaluated only for rows that the earlier ones left open.
    pub fn all(terms: Vec<Expr>) -> Result<Self> {
        Self::connected(Node::And, "'and'", terms)
    }

    /// Whether any term holds. A term is evaluated only for rows that the earlier ones left open.
    pub fn any(terms: Vec<Expr>) -> Result<Self> {
        Self::connected(Node::Or, "'or'", terms)
    }

    /// The opposite of this condition; null stays null.
    pub fn negated(self) -> Result<Self> {
        Self::folded(Node::Not, vec![self.into_condition("'not'")?], DataType::Boolean)
    }

    /// Whether the value is null.
    pub fn is_null(&self) -> Result<Self> {
        Self::folded(Node::IsNull, vec![self.clone()], DataType::Boolean)
    }

    /// Whether the value equals one of the items.
    pub fn is_in(&self, items: Vec<Expr>, zone: &Zone) -> Result<Self> {
        let constant = |item: &Expr| {
            item.adopted(self.value_type(), zone).filter(|item| {
                item.as_literal().is_some_and(|value| value.logical_null_count() == 0)
            })
        };
        if let Some(constants) = items.iter().map(constant).collect::<Option<Vec<_>>>()
            && let Some(kernel) = membership(&constants)?
        {
            let operands = std::iter::once(self.clone()).chain(constants).collect();
            return Self::computed(Spelling::Named("in".into()), kernel, operands);
        }
        let equal = |item| Self::builtin("=", vec![self.clone(), item], zone);
        Self::any(items.into_iter().map(equal).collect::<Result<_>>()?)
    }

    /// The result of the first branch whose condition holds, or else `otherwise`.
    pub fn case(branches: Vec<(Expr, Expr)>, otherwise: Option<Expr>, zone: &Zone) -> Result<Self> {
        let (conditions, mut results): (Vec<_>, Vec<_>) = branches.into_iter().unzip();
        results.push(otherwise.unwrap_or_else(|| Self::null(&DataType::Null)));
        let data_type = unify("case", &mut results, zone)?;
        let mut conditions = conditions.into_iter();
        let mut operands = Vec::new();
        for result in results {
            operands
                .extend(conditions.next().map(|when| when.into_condition("'when'")).transpose()?);
            operands.push(result);
        }
        Self::folded(Node::Case, operands, data_type)
    }

    /// The first value that is not null.
    pub fn coalesce(mut values: Vec<Expr>, zone: &Zone) -> Result<Self> {
        if values.is_empty() {
            return Err(Error::job("coalesce takes at least 1 argument, not 0"));
        }
        let data_type = unify("coalesce", &mut values, zone)?;
        Self::folded(Node::Coalesce, values, data_type)
    }

    fn connected(node: Node, word: &str, terms: Vec<Expr>) -> Result<Self> {
        if terms.is_empty() {
            return Ok(Self::literal(Arc::new(BooleanArray::from(vec![matches!(
                node,
                Node::And
            )]))));
        }
        let terms = terms.into_iter().map(|term| term.into_condition(word));
        Self::folded(node, terms.collect::<Result<_>>()?, DataType::Boolean)
    }
}
