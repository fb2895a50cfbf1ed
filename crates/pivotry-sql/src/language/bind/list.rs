//! The select list: its stars, its generators, and the names of its columns.

use arrow::datatypes::DataType;
use datafusion::common::{DFSchema, ScalarValue};
use datafusion::functions::core::expr_fn::get_field;
use datafusion::logical_expr::Expr;
use pivotry_base::Error;
use pivotry_base::types::type_name;

use super::fault::{At, Result, refuse};
use super::nested::only_alias;
use super::relation::{Named, Reach};
use super::reshaping::{Generated, is_generator};
use super::scope::Scope;
use crate::language::tree::{self, Item, Kind, Name, Span};

/// A column of a result.
pub(super) struct Output {
    pub name: String,
    pub expr: Expr,
    pub span: Span,
}

pub(super) struct List {
    pub outputs: Vec<Output>,
    pub generators: Vec<Generated>,
    /// The input's columns, and then those that the generators make.
    pub schema: DFSchema,
}

impl Output {
    pub fn of(named: &Named, span: &Span) -> Self {
        Self { name: named.name.clone(), expr: named.expr(), span: span.clone() }
    }
}

impl Scope<'_> {
    /// Each item can name those before it.
    pub fn list(&self, items: &[Item]) -> Result<List> {
        let mut list =
            List { outputs: Vec::new(), generators: Vec::new(), schema: self.schema.clone() };
        for Item { expr, aliases } in items {
            let scope = Scope { aliases: &list.outputs, schema: &list.schema, ..*self };
            if let Kind::Call(call) = &expr.kind
                && is_generator(&call.name.text)
            {
                let generated = scope.generator(call, aliases, false)?;
                list.outputs
                    .extend(generated.columns.iter().map(|named| Output::of(named, &expr.span)));
                list.schema = list.schema.join(&generated.schema()?)?;
                list.generators.push(generated);
            } else if aliases.is_empty()
                && let Some(columns) = scope.star(expr)?
            {
                list.outputs.extend(columns);
            } else {
                let value = scope.expr(expr)?;
                let name = only_alias(aliases)?
                    .map_or_else(|| scope.column_name(expr), |it| it.text.clone());
                list.outputs.push(Output { name, expr: value, span: expr.span.clone() });
            }
        }
        Ok(list)
    }

    /// The columns that an expression stands for, if it is a `*`.
    pub fn star(&self, expr: &tree::Expr) -> Result<Option<Vec<Output>>> {
        let (Kind::Star { of, except }, span) = (&expr.kind, &expr.span) else { return Ok(None) };
        let named: Vec<_> = match &of[..] {
            [] => self.columns.iter().filter(|named| named.reach == Reach::Any).collect(),
            [table] => self.of_table(table).filter(|named| named.reach != Reach::ByName).collect(),
            _ => Vec::new(),
        };
        let mut columns = match named.is_empty() && !of.is_empty() {
            true => self.fields(of, span).at(span)?,
            false => named.into_iter().map(|named| Output::of(named, span)).collect(),
        };
        for unwanted in except {
            let before = columns.len();
            match &unwanted.kind {
                Kind::Path(path) if path.len() == 1 => columns.retain(|it| !path[0].is(&it.name)),
                _ => {}
            }
            if columns.len() == before {
                let value = self.expr(unwanted)?;
                columns.retain(|column| column.expr != value);
            }
            if columns.len() == before {
                return refuse(
                    &unwanted.span,
                    Error::job("EXCEPT takes only columns that the * stands for"),
                );
            }
        }
        if columns.is_empty() {
            return refuse(span, Error::job("this * stands for no columns"));
        }
        Ok(Some(columns))
    }

    fn fields(&self, path: &[Name], span: &Span) -> Result<Vec<Output>> {
        let value = self.path(path)?;
        let fields = match self.type_of(&value)? {
            DataType::Struct(fields) => fields,
            other => {
                return Err(Error::schema(format!(
                    ".* takes a table or a struct, not {}",
                    type_name(&other)
                ))
                .into());
            }
        };
        let output = |name: &String| Output {
            name: name.clone(),
            expr: get_field(value.clone(), name),
            span: span.clone(),
        };
        Ok(fields.iter().map(|field| output(field.name())).collect())
    }

    /// The item that a key of `GROUP BY` or `ORDER BY` means, if that is its number or just its name.
    pub fn item(&self, key: &tree::Expr) -> Result<Option<&Output>> {
        match &key.kind {
            Kind::Path(path) if path.len() == 1 => self.alias(&path[0]),
            Kind::Literal(ScalarValue::Int32(Some(number))) => {
                let item =
                    usize::try_from(*number).ok().and_then(|n| self.aliases.get(n.checked_sub(1)?));
                let count = self.aliases.len();
                let error = || {
                    Error::job(format!("there is no column {number}: the select list has {count}"))
                };
                item.map(Some).ok_or_else(error).at(&key.span)
            }
            _ => Ok(None),
        }
    }
}
