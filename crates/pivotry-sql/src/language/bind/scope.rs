//! What a name in an expression stands for.

use std::collections::HashSet;

use arrow::datatypes::DataType;
use datafusion::common::tree_node::{TreeNode, TreeNodeRecursion};
use datafusion::common::{DFSchema, ExprSchema};
use datafusion::logical_expr::{Expr, ExprSchemable};
use pivotry_base::{Error, names};

use super::Binder;
use super::fault::{At, Result, refuse};
use super::list::Output;
use super::relation::{Named, Reach, Relation};
use super::time_window::TimeWindow;
use crate::language::tree::{Name, Window};
use crate::values;

/// The functions that need no brackets, unless a column has their name.
const BARE_FUNCTIONS: [&str; 2] = ["current_date", "current_timestamp"];
/// An alias stands for a copy of its expression, so a chain of aliases can double in size at each link.
const MOST_ALIAS_NODES: usize = 1000;

/// All that an expression can name.
#[derive(Clone, Copy)]
pub(super) struct Scope<'a> {
    pub binder: Binder<'a>,
    pub columns: &'a [Named],
    pub schema: &'a DFSchema,
    /// The items of the select list so far.
    pub aliases: &'a [Output],
    /// Whether an alias hides a column of the same name, as it does in `ORDER BY`.
    pub prefers_aliases: bool,
    /// Those of the lambdas around it, the innermost last.
    pub parameters: &'a [(&'a Name, Expr)],
    pub windows: &'a [(Name, Window)],
    pub time_window: Option<&'a TimeWindow>,
}

/// What the first name of a path can stand for.
#[derive(PartialEq)]
pub(super) enum Origin {
    Table,
    Column,
    Alias,
    Parameter,
    Function,
}

/// A value, and how many names of a path it took to find it. The others are its fields.
type Found = Option<(Expr, usize)>;

impl<'a> Binder<'a> {
    pub(super) fn scope(self, columns: &'a [Named], schema: &'a DFSchema) -> Scope<'a> {
        Scope {
            binder: self,
            columns,
            schema,
            aliases: &[],
            prefers_aliases: false,
            parameters: &[],
            windows: &[],
            time_window: None,
        }
    }

    pub(super) fn over(self, relation: &'a Relation) -> Scope<'a> {
        self.scope(&relation.columns, relation.plan.schema())
    }
}

impl Scope<'_> {
    pub fn values(&self) -> values::Scope<'_> {
        values::Scope::new(self.binder.settings, self.schema)
    }

    pub fn type_of(&self, expr: &Expr) -> Result<DataType> {
        Ok(expr.get_type(self.schema)?)
    }

    /// The value of `column`, `table.column`, or a field of either.
    pub fn path(&self, path: &[Name]) -> Result<Expr> {
        let Some((value, taken)) = self.find(path)? else {
            return match (path, BARE_FUNCTIONS.iter().find(|name| path[0].is(name))) {
                ([_], Some(name)) => self.apply(name, []),
                ([only], _) if only.is("grouping__id") => self.grouping("grouping_id", Vec::new()),
                _ => self.unknown(path),
            };
        };
        path[taken..].iter().try_fold(value, |value, name| self.field(value, name))
    }

    /// What a path begins with.
    pub fn origin(&self, path: &[Name]) -> Origin {
        match (Scope { aliases: &[], ..*self }).find(path) {
            Ok(Some((_, 2))) => Origin::Table,
            _ if self.parameters.iter().any(|(name, _)| name.is(&path[0].text)) => {
                Origin::Parameter
            }
            Ok(None) if BARE_FUNCTIONS.iter().any(|name| path[0].is(name)) => Origin::Function,
            Ok(None) if matches!(self.alias(&path[0]), Ok(Some(_))) => Origin::Alias,
            _ => Origin::Column,
        }
    }

    fn find(&self, path: &[Name]) -> Result<Found> {
        let first = &path[0];
        if let Some((_, value)) = self.parameters.iter().rfind(|(name, _)| name.is(&first.text)) {
            return Ok(Some((value.clone(), 1)));
        }
        if let [table, name, ..] = path
            && let Some(named) = one_of(self.of_table(table), name)?
        {
            return Ok(Some((named.expr(), 2)));
        }
        let column = || Ok(self.column(first)?.map(Named::expr));
        let alias = || self.alias(first)?.map(|output| copy(output, first)).transpose();
        let places: [&dyn Fn() -> Result<Option<Expr>>; 2] =
            if self.prefers_aliases { [&alias, &column] } else { [&column, &alias] };
        match places.iter().find_map(|place| place().transpose()) {
            Some(value) => Ok(Some((value?, 1))),
            None => self.find_outside(path),
        }
    }

    fn find_outside(&self, path: &[Name]) -> Result<Found> {
        let Some(outer) = self.binder.outer else { return Ok(None) };
        Ok(match (Scope { aliases: &[], parameters: &[], ..*outer }).find(path)? {
            Some((Expr::Column(column), taken)) => {
                let field = outer.schema.field_from_column(&column)?.clone();
                Some((Expr::OuterReferenceColumn(field, column), taken))
            }
            further => further,
        })
    }

    pub fn of_table(&self, table: &Name) -> impl Iterator<Item = &Named> {
        self.columns.iter().filter(|named| named.table.as_ref().is_some_and(|its| table.is(its)))
    }

    /// The column that a name stands for without a table.
    pub fn column(&self, name: &Name) -> Result<Option<&Named>> {
        one_of(self.columns.iter().filter(|named| named.reach != Reach::ByTable), name)
    }

    /// The item of the select list that has a name.
    pub fn alias(&self, name: &Name) -> Result<Option<&Output>> {
        let mut alike = self.aliases.iter().filter(|output| name.is(&output.name));
        let Some(first) = alike.next() else { return Ok(None) };
        if alike.any(|other| other.expr != first.expr) {
            let error =
                Error::schema(format!("the select list has several columns '{}'", name.text));
            return refuse(&name.span, error.with_help("give them different names with AS"));
        }
        Ok(Some(first))
    }

    pub fn unknown<T>(&self, path: &[Name]) -> Result<T> {
        let whole = path.iter().map(|name| name.text.as_str()).collect::<Vec<_>>().join(".");
        let columns = self.columns.iter().map(|named| named.name.as_str());
        let tables = self.columns.iter().filter_map(|named| named.table.as_deref());
        let (span, mut known) = (path[0].span.start..path[path.len() - 1].span.end, Vec::new());
        let error = match path {
            [_, _, ..] if columns.clone().any(|name| names::same_letters(name, &whole)) => {
                Error::schema(format!("unknown column '{whole}'"))
                    .with_help(format!("a name with a dot in it goes in backticks: `{whole}`"))
            }
            [table, name, ..] if self.of_table(table).next().is_some() => {
                known.extend(self.of_table(table).map(|named| named.name.as_str()));
                return refuse(&name.span, unknown("column", name, known));
            }
            [table, _, ..] => unknown("table", table, tables.collect()),
            _ => {
                known.extend(columns.chain(self.aliases.iter().map(|output| output.name.as_str())));
                unknown("column", &path[0], known)
            }
        };
        refuse(&span, error)
    }
}

/// The error for a name that is none of the known ones.
pub(super) fn unknown(what: &str, name: &Name, mut known: Vec<&str>) -> Error {
    let mut seen = HashSet::new();
    known.retain(|name| seen.insert(*name));
    let help = match names::nearest(&name.text, known.iter().copied()) {
        Some(near) => format!("did you mean '{near}'?"),
        None if known.is_empty() => format!("no {what} can be named here"),
        None => format!("the {what}s here are {}", names::list(&known)),
    };
    Error::schema(format!("unknown {what} '{}'", name.text)).with_help(help)
}

/// The one column with a name, in any letter case.
fn one_of<'a>(columns: impl Iterator<Item = &'a Named>, name: &Name) -> Result<Option<&'a Named>> {
    let alike: Vec<_> = columns.filter(|named| name.is(&named.name)).collect();
    if alike.iter().all(|named| named.column == alike[0].column) {
        return Ok(alike.first().copied());
    }
    let spell = |named: &&Named| match &named.table {
        Some(table) => format!("{table}.{}", named.name),
        None => named.name.clone(),
    };
    let choices = names::list(&alike.iter().map(spell).collect::<Vec<_>>());
    let help = match alike[0].table != alike[1].table {
        true => format!("say which of {choices} you mean"),
        false => format!("it matches {choices}; rename one of them, or of their tables, first"),
    };
    Err(Error::schema(format!("the column name '{}' is ambiguous", name.text)).with_help(help))
        .at(&name.span)
}

/// The expression of an item, for use in another.
fn copy(output: &Output, name: &Name) -> Result<Expr> {
    let mut nodes = 0;
    output.expr.apply(|_| {
        nodes += 1;
        Ok(TreeNodeRecursion::Continue)
    })?;
    let flaw = match nodes > MOST_ALIAS_NODES {
        true => "is too long an expression",
        false if output.expr.is_volatile() => "is random, and so cannot be computed twice",
        false => return Ok(output.expr.clone()),
    };
    let error = Error::job(format!("'{}' {flaw}", name.text));
    refuse(&name.span, error.with_help("compute it in a subquery, and use it outside"))
}
