//! Structs, and the parts of structs, lists and maps.

use arrow::datatypes::{DataType, Fields};
use datafusion::functions::core::expr_fn::get_field;
use datafusion::logical_expr::{Expr, lit};
use pivotry_base::types::{list_item, type_name};
use pivotry_base::{Error, names};

use super::fault::{At, Result, refuse};
use super::scope::{Scope, unknown};
use crate::language::tree::{self, Item, Kind, Name};

impl Scope<'_> {
    /// `value.name`: a field of a struct, a value of a map, or that of each item of a list.
    pub fn field(&self, value: Expr, name: &Name) -> Result<Expr> {
        match self.type_of(&value)? {
            DataType::Struct(fields) => Ok(get_field(value, field_name(&fields, name)?)),
            DataType::Map(..) => self.apply("element_at", [value, lit(&name.text)]),
            list if list_item(&list).is_some() => self.mapped(value, |item| self.field(item, name)),
            other => {
                let message = format!("{} has no field '{}'", type_name(&other), name.text);
                refuse(&name.span, Error::schema(message))
            }
        }
    }

    pub fn subscript(&self, value: &tree::Expr, index: &tree::Expr) -> Result<Expr> {
        let (value, key) = (self.expr(value)?, self.expr(index)?);
        match (self.type_of(&value)?, key.as_literal().and_then(|key| key.try_as_str()?)) {
            (DataType::Map(..), _) => self.apply("element_at", [value, key]),
            (_, Some(text)) if text.parse::<i64>().is_err() => {
                self.field(value, &Name { text: text.to_owned(), span: index.span.clone() })
            }
            (list, _) if list_item(&list).is_some() => self.apply("get", [value, key]),
            (other, _) => {
                Err(Error::schema(format!("[…] takes a list or a map, not {}", type_name(&other)))
                    .into())
            }
        }
    }

    /// `struct(a, b AS c)` or `(a, b)`.
    pub fn structure(&self, items: &[Item]) -> Result<Expr> {
        let mut arguments = Vec::new();
        for Item { expr, aliases } in items {
            if let Some(columns) = self.star(expr)? {
                arguments.extend(columns.into_iter().flat_map(|it| [lit(it.name), it.expr]));
                continue;
            }
            let name = match (only_alias(aliases)?, &expr.kind) {
                (Some(name), _) | (_, Kind::Field(_, name)) => name.text.clone(),
                (_, Kind::Path(path)) => path[path.len() - 1].text.clone(),
                _ => format!("col{}", arguments.len() / 2 + 1),
            };
            arguments.extend([lit(name), self.expr(expr)?]);
        }
        self.apply("named_struct", arguments)
    }
}

/// The alias of something that is one column.
pub(super) fn only_alias(aliases: &[Name]) -> Result<Option<&Name>> {
    match aliases {
        [_, second, ..] => refuse(&second.span, Error::job("one column cannot have several names")),
        _ => Ok(aliases.first()),
    }
}

/// The exact name of the field that a name means.
fn field_name(fields: &Fields, name: &Name) -> Result<String> {
    let known: Vec<_> = fields.iter().map(|field| field.name().as_str()).collect();
    match known.iter().filter(|known| name.is(known)).collect::<Vec<_>>()[..] {
        [only] => Ok((*only).to_owned()),
        [] => Err(unknown("field", name, known)),
        ref alike => Err(Error::schema(format!("the field name '{}' is ambiguous", name.text))
            .with_help(format!("it matches {}", names::list(alike)))),
    }
    .at(&name.span)
}
