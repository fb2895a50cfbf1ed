//! `explode`: where each item goes.

use arrow::datatypes::DataType;
use pivotry_base::{Error, Result};
use pivotry_kernels::expr::Expr;
use pivotry_kernels::{self as kernels, Exploded, Named, Split};

use super::Input;
use crate::job::Explode;
use crate::planner::node::Node;

pub(super) fn check(step: &Explode) -> Result<()> {
    if step.column.iter().all(|column| column.is_empty()) {
        return Err(Error::job("an explode needs `column`: the list to make rows of"));
    }
    if step.trim && step.split.is_none() {
        return Err(Error::job("`trim` strips the pieces of split text, but there is no `split`"));
    }
    Ok(())
}

/// An item that belongs inside a struct. The kernel gives it as a column, and a second node moves it.
struct Inside {
    path: Vec<String>,
    name: String,
    column: String,
}

pub(super) fn bind(input: Input, step: &Explode) -> Result<Vec<Node>> {
    let lists = input.columns(&step.column, &[])?;
    let names = match step
        .as_
        .iter()
        .flat_map(|names| names.items())
        .map(|name| name.to_string())
        .collect::<Vec<_>>()
    {
        names if names.is_empty() => lists.iter().map(|list| list.name.clone()).collect(),
        names if names.len() == lists.len() => names,
        names => {
            let error =
                Error::job(format!("`as` has {} names for {} columns", names.len(), lists.len()));
            return Err(error.at(step.as_[0].location()));
        }
    };
    let mut columns: Vec<_> = input.all().map(Exploded::Kept).collect();
    let mut insides = Vec::new();
    for (index, (list, name)) in lists.iter().zip(names).enumerate() {
        let place = list
            .expr
            .path()
            .filter(|_| !step.keep)
            .and_then(|path| Some((input.schema.index_of(&path[0]).ok()?, path)));
        match place.map(|(place, path)| (&mut columns[place], path)) {
            Some((column @ Exploded::Kept(_), path)) if path.len() == 1 => {
                *column = Exploded::Item(index, name)
            }
            Some((Exploded::Kept(parent), path)) => {
                // Repeating the list for each of its items would take the square of its length.
                parent.expr = parent.expr.with_member(&path[1..], Expr::null(&DataType::Null))?;
                let column = format!("{} (item)", list.expr);
                columns.push(Exploded::Item(index, column.clone()));
                insides.push(Inside { path, name, column });
            }
            _ => columns.push(Exploded::Item(index, name)),
        }
    }
    columns.extend(step.position.iter().map(|name| Exploded::Position(name.to_string())));
    // A file's column may hold only single answers, and so have been read as numbers.
    let as_text = |list: Expr| match list.value_type() {
        flat if step.split.is_some() && !flat.is_nested() && !flat.is_string() => {
            list.cast(&DataType::Utf8)
        }
        _ => Ok(list),
    };
    let explode = Node::Explode(kernels::Explode {
        lists: lists.into_iter().map(|list| as_text(list.expr)).collect::<Result<_>>()?,
        columns,
        drop_empty: step.drop_empty,
        split: step.split.clone().map(|separator| Split { separator, trim: step.trim }),
    });
    match input.output(&explode)?.filter(|_| !insides.is_empty()) {
        Some(schema) => {
            Ok(vec![explode, move_inside(Input { schema: &schema, ..input }, &insides)?])
        }
        None => Ok(vec![explode]),
    }
}

fn move_inside(input: Input, insides: &[Inside]) -> Result<Node> {
    let is_item = |column: &Named| insides.iter().any(|inside| inside.column == column.name);
    let (items, mut columns): (Vec<_>, Vec<_>) = input.all().partition(is_item);
    for (Inside { path, name, .. }, item) in insides.iter().zip(items) {
        let Some(parent) = columns.iter_mut().find(|column| column.name == path[0]) else {
            continue;
        };
        let mut target = path[1..].to_vec();
        if target.last() != Some(name) {
            parent.expr = parent.expr.without_member(&target)?;
            target.pop();
            let holder =
                target.iter().try_fold(parent.expr.clone(), |holder, name| holder.member(name))?;
            if holder.member(name).is_ok() {
                let error = Error::schema(format!(
                    "the struct that holds {} has a field '{name}' already",
                    path.join(".")
                ));
                return Err(error.with_help("give the item another name with `as`"));
            }
            target.push(name.clone());
        }
        parent.expr = parent.expr.with_member(&target, item.expr)?;
    }
    Ok(Node::Project(columns))
}
