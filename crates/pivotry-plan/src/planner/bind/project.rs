//! `select`, `set`, `ensure`, `drop` and `flatten`, which all become a list of output columns.

use std::collections::HashSet;
use std::sync::Arc;

use arrow::datatypes::DataType;
use pivotry_base::names::same_letters;
use pivotry_base::types::type_name;
use pivotry_base::{Error, Result};
use pivotry_kernels::Named;
use pivotry_kernels::expr::Expr;

use super::Input;
use crate::job::Text;
use crate::planner::node::Node;

pub(super) fn select(input: Input, items: &[Text]) -> Result<Node> {
    let columns = input.columns(items, &[])?;
    if columns.is_empty() {
        return Err(Error::job("`select` needs at least one column"));
    }
    Ok(Node::Project(columns))
}

/// Each item reads the step's input, so `a as b, b as a` swaps. An item that names a column which only
/// an earlier item makes starts another node.
pub(super) fn set(input: Input, items: &[Text]) -> Result<Vec<Node>> {
    let (mut nodes, mut schema) = (Vec::new(), Arc::clone(input.schema));
    let (mut columns, mut is_changed): (Vec<Named>, _) = (input.all().collect(), false);
    for item in input.items(items) {
        let mut bound = input.binder().scalar(&item, &schema);
        if bound.is_err() && is_changed {
            let node = Node::Project(columns);
            schema = Input { schema: &schema, ..input }
                .output(&node)?
                .unwrap_or_else(|| Arc::clone(&schema));
            nodes.push(node);
            columns = Input { schema: &schema, ..input }.all().collect();
            bound = input.binder().scalar(&item, &schema);
        }
        let (bound, whole) = (bound?, item.locate(0..item.len()));
        if !bound.aliased && bound.expr.path().is_none() {
            let error = Error::job("`set` needs the name of the column to set");
            return Err(error.with_help(format!("write `{item} as NAME`")).at(whole));
        }
        let is_parent = |column: &Named| {
            column.name == bound.target[0]
                && matches!(column.expr.value_type(), DataType::Struct(_))
        };
        let target = match columns.iter().position(|column| column.name == bound.name) {
            Some(place) => Some((place, &[][..])),
            None => columns.iter().position(is_parent).map(|place| (place, &bound.target[1..])),
        };
        match target {
            Some((place, path)) => {
                columns[place].expr = columns[place]
                    .expr
                    .with_member(path, bound.expr)
                    .map_err(|error| error.at(whole))?;
            }
            None => columns.push(Named { name: bound.name, expr: bound.expr }),
        }
        is_changed = true;
    }
    nodes.push(Node::Project(columns));
    Ok(nodes)
}

/// No node at all if the input has every column, in any letter case.
pub(super) fn ensure(input: Input, items: &[Text]) -> Result<Vec<Node>> {
    let mut columns: Vec<Named> = input.all().collect();
    for item in input.items(items) {
        let bound = input.binder().scalar(&item, input.schema)?;
        if !bound.aliased {
            let error = Error::job("`ensure` needs a value and the name of its column");
            return Err(error.with_help("write `0 as NAME`").at(item.locate(0..item.len())));
        } else if !columns.iter().any(|column| same_letters(&column.name, &bound.name)) {
            columns.push(Named { name: bound.name, expr: bound.expr });
        }
    }
    let adds_any = columns.len() > input.schema.fields().len();
    Ok(Vec::from_iter(adds_any.then_some(Node::Project(columns))))
}

pub(super) fn drop(input: Input, items: &[Text]) -> Result<Node> {
    let path = |Named { expr, .. }| {
        Expr::path(&expr).ok_or_else(|| {
            Error::job(format!("`drop` takes columns, not an expression such as {expr}"))
        })
    };
    let paths = input.columns(items, &[])?.into_iter().map(path).collect::<Result<Vec<_>>>()?;
    let dropped: HashSet<_> =
        paths.iter().filter(|path| path.len() == 1).map(|path| &path[0]).collect();
    let mut columns: Vec<_> =
        input.all().filter(|column| !dropped.contains(&column.name)).collect();
    for path in paths.iter().filter(|path| path.len() > 1) {
        if let Some(column) = columns.iter_mut().find(|column| column.name == path[0]) {
            column.expr = column.expr.without_member(&path[1..])?;
        }
    }
    if columns.is_empty() {
        return Err(Error::schema("`drop` would leave no column"));
    }
    Ok(Node::Project(columns))
}

pub(super) fn flatten(input: Input, items: &[Text]) -> Result<Node> {
    let mut chosen = HashSet::new();
    for column in input.columns(items, &[])? {
        let is_column = column.expr.path().is_some_and(|path| path.len() == 1);
        if !is_column || !matches!(column.expr.value_type(), DataType::Struct(_) | DataType::Null) {
            let (expr, is) = (
                &column.expr,
                if is_column { type_name(column.expr.data_type()) } else { "no column".to_owned() },
            );
            return Err(Error::schema(format!(
                "`flatten` takes columns that are structs, but {expr} is {is}"
            )));
        }
        chosen.insert(column.name);
    }
    let mut columns = Vec::new();
    for column in input.all() {
        if chosen.is_empty() || chosen.contains(&column.name) {
            add_leaves(column, &mut columns)?;
        } else {
            columns.push(column);
        }
    }
    Ok(Node::Project(columns))
}

fn add_leaves(column: Named, columns: &mut Vec<Named>) -> Result<()> {
    match column.expr.value_type() {
        DataType::Struct(fields) if !fields.is_empty() => fields.iter().try_for_each(|field| {
            let name = format!("{}.{}", column.name, field.name());
            add_leaves(Named { name, expr: column.expr.member(field.name())? }, columns)
        }),
        _ => {
            columns.push(column);
            Ok(())
        }
    }
}
