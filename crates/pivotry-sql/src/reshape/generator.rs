//! Generators, the functions that make rows: `explode`, `posexplode`, `inline` and `stack`.

use arrow::datatypes::{DataType, Field};
use datafusion::common::{Column, DFSchema, ScalarValue, plan_err};
use datafusion::error::Result;
use datafusion::functions::core::expr_fn::get_field;
use datafusion::logical_expr::{Expr, ExprSchemable, LogicalPlan, lit};
use pivotry_base::types::{list_item, type_name};

use super::nodes::{explode, stack};
use super::plans::{Unify, constant, projected, stackable};

const OVER_LISTS: [&str; 3] = ["explode", "posexplode", "inline"];
const OUTER: &str = "_outer";
/// Each row of `stack` is written out in the plan, even one of nulls.
const MOST_STACKED: i64 = 100_000;

/// A call of a generator, checked against the rows that it will read.
pub(crate) struct Generator {
    /// The list, or the values of each stacked column in turn.
    pub arguments: Vec<Expr>,
    kind: Kind,
    fields: Vec<Field>,
}

enum Kind {
    /// With `members`, each item is a struct whose fields of these names become columns.
    Explode {
        has_position: bool,
        is_outer: bool,
        members: Option<Vec<String>>,
    },
    Stack {
        rows: usize,
    },
}

impl Generator {
    pub(crate) fn exists(name: &str) -> bool {
        name == "stack" || OVER_LISTS.contains(&name.strip_suffix(OUTER).unwrap_or(name))
    }

    /// With `is_outer`, as with a name that ends so, an empty or null list gives one row of nulls.
    pub(crate) fn new(
        name: &str,
        arguments: Vec<Expr>,
        is_outer: bool,
        schema: &DFSchema,
        unify: Unify,
    ) -> Result<Self> {
        match (name, &arguments[..]) {
            _ if !Self::exists(name) => {
                plan_err!("{name} makes no rows; use explode, posexplode, inline or stack")
            }
            ("stack", [rows, values @ ..]) if !values.is_empty() => {
                Self::stack(rows, values, schema, unify)
            }
            ("stack", _) => plan_err!("stack takes a number of rows, and then their values"),
            (_, [list]) => {
                let (plain, given) = (name.trim_end_matches(OUTER), list.get_type(schema)?);
                Self::explode(plain, arguments, &given, is_outer || plain != name)
            }
            _ => plan_err!("{name} takes one argument"),
        }
    }

    fn explode(name: &str, arguments: Vec<Expr>, given: &DataType, is_outer: bool) -> Result<Self> {
        let column = |name: &str, data_type: &DataType| Field::new(name, data_type.clone(), true);
        let (members, made): (_, Vec<_>) =
            match (name, given, list_item(given).map(|it| it.data_type())) {
                ("inline", _, Some(DataType::Struct(members))) => (
                    Some(members),
                    members.iter().map(|it| column(it.name(), it.data_type())).collect(),
                ),
                ("inline", ..) => {
                    return plan_err!("inline takes a list of structs, not {}", type_name(given));
                }
                (_, DataType::Map(entries, _), _)
                    if let DataType::Struct(members) = entries.data_type() =>
                {
                    let made = ["key", "value"].into_iter().zip(members);
                    (
                        Some(members),
                        made.map(|(name, member)| column(name, member.data_type())).collect(),
                    )
                }
                (.., Some(item)) => (None, vec![column("col", item)]),
                _ => return plan_err!("{name} takes a list or a map, not {}", type_name(given)),
            };
        let has_position = name == "posexplode";
        let fields =
            has_position.then(|| column("pos", &DataType::Int32)).into_iter().chain(made).collect();
        let members = members.map(|members| members.iter().map(|it| it.name().clone()).collect());
        Ok(Self { arguments, kind: Kind::Explode { has_position, is_outer, members }, fields })
    }

    /// The values fill the rows one after another, and nulls fill the rest.
    fn stack(rows: &Expr, values: &[Expr], schema: &DFSchema, unify: Unify) -> Result<Self> {
        let rows = constant(rows.clone())?.filter(|rows| rows.data_type().is_integer());
        let rows = match rows.map(|rows| rows.cast_to(&DataType::Int64)).transpose()? {
            Some(ScalarValue::Int64(Some(rows @ 1..=MOST_STACKED))) => rows as usize,
            _ => {
                return plan_err!(
                    "stack first takes a constant number of rows, from 1 to {MOST_STACKED}"
                );
            }
        };
        let (width, mut arguments, mut fields) =
            (values.len().div_ceil(rows), Vec::new(), Vec::new());
        for column in 0..width {
            let value =
                |row| values.get(row * width + column).cloned().unwrap_or(lit(ScalarValue::Null));
            let sources = stackable((0..rows).map(value).collect(), schema, unify)?;
            fields.push(Field::new(format!("col{column}"), sources[0].get_type(schema)?, true));
            arguments.extend(sources);
        }
        Ok(Self { arguments, kind: Kind::Stack { rows }, fields })
    }

    /// The columns that it makes, with their default names.
    pub(crate) fn fields(&self) -> &[Field] {
        &self.fields
    }

    /// The input's columns, and then its own under these names.
    pub(crate) fn plan(
        mut self,
        input: LogicalPlan,
        mut names: Vec<String>,
    ) -> Result<LogicalPlan> {
        let (has_position, is_outer, members) = match self.kind {
            Kind::Explode { has_position, is_outer, members } => (has_position, is_outer, members),
            Kind::Stack { rows } => {
                let values = names.into_iter().zip(self.arguments.chunks(rows).map(<[_]>::to_vec));
                return stack(input, Vec::new(), values.collect(), false);
            }
        };
        let (list, position) = (self.arguments.remove(0), has_position.then(|| names.remove(0)));
        let Some(members) = members else {
            return explode(input, list, names.remove(0), position, is_outer);
        };
        let item = Column::new_unqualified("generated item#0");
        let rows = explode(input, list, item.name.clone(), position, is_outer)?;
        let kept =
            rows.schema().columns().into_iter().filter(|column| *column != item).map(Expr::Column);
        let made = members
            .into_iter()
            .zip(names)
            .map(|(member, name)| get_field(item.clone().into(), member).alias(name));
        projected(rows, kept.chain(made).collect())
    }
}
