//! Rows as the documents of a search engine, in which a field is a dotted name and holds any number
//! of values.
//!
//! `a.b` may be a member of a struct, a column whose name has a dot, a member of each item of a list,
//! a key of a map or of JSON text, or several of these at once.

mod bag;
mod json;
pub(crate) mod point;
mod walk;

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, StringArray};
use arrow::datatypes::{DataType, Field, FieldRef, Fields, Schema};
use pivotry_base::Result;
use pivotry_base::coded::value_type;
use pivotry_base::types::list_item;
use unicode_segmentation::UnicodeSegmentation;

use crate::expr::{Expr, Zone};
pub(crate) use bag::{Arrangement, collect};
pub use json::json_entries;
pub(crate) use json::{json_field, unquoted};
pub use pivotry_base::types::is_json;
pub(crate) use walk::walk;

/// The last part of a name that stands for the field before it, unless there is such a member.
pub const KEYWORD: &str = ".keyword";

/// One way from a row to values of a field.
pub struct Route {
    /// A column, and members of structs in it.
    pub path: Vec<String>,
    /// What is left of the name where a list, a map or JSON text is reached.
    pub rest: String,
    /// Whether `path` leads straight to at most one value.
    pub is_single: bool,
}

/// Every way to a field, whose name must match in letter case too.
pub fn routes(schema: &Schema, name: &str) -> Vec<Route> {
    let mut found = Vec::new();
    add_routes(schema.fields(), &[], name, &mut found);
    match name.strip_suffix(KEYWORD) {
        Some(name) if found.is_empty() => routes(schema, name),
        _ => found,
    }
}

fn add_routes(fields: &Fields, above: &[String], name: &str, found: &mut Vec<Route>) {
    for field in fields {
        let Some(rest) = walk::beyond(field.name(), name) else { continue };
        let path = [above, std::slice::from_ref(field.name())].concat();
        match value_type(field.data_type()) {
            DataType::Struct(members) if !rest.is_empty() => {
                add_routes(members, &path, rest, found);
            }
            data_type if walk::reaches(field, rest) => {
                let is_plain = list_item(data_type).is_none() && !is_json(field);
                let is_single = data_type.is_null() || is_plain && rest.is_empty();
                found.push(Route { path, rest: rest.to_owned(), is_single });
            }
            _ => {}
        }
    }
}

/// The values of a field, unless it is unknown. Where a row can have only one, this is the column or
/// member itself, and otherwise a [bag](bag_of).
pub fn field(schema: &Schema, name: &str) -> Result<Option<Expr>> {
    let (routes, mut ends) = (routes(schema, name), Vec::new());
    for Route { path, rest, is_single } in &routes {
        let column = Expr::named(schema, &path[0])?;
        let end = path[1..].iter().try_fold(column, |parent, name| parent.member(name))?;
        if *is_single && routes.len() == 1 {
            return Ok(Some(end));
        }
        let inside = Expr::literal(Arc::new(StringArray::from(vec![rest.as_str()])));
        ends.push(match rest.is_empty() {
            true => end,
            false => Expr::builtin("values_at", vec![end, inside], &Zone::default())?,
        });
    }
    (!ends.is_empty()).then(|| bag_of(ends)).transpose()
}

/// All that some expressions hold, as a `List` that is never null: flat, without nulls, sorted, and
/// with each text once. Its items are [JSON text](is_json) if any of the values are.
pub fn bag_of(values: Vec<Expr>) -> Result<Expr> {
    Expr::builtin("sorted_values", values, &Zone::default())
}

/// The [bag](bag_of) of a field in each of some rows, for a name that is known only at run time.
pub fn values_at(root: &ArrayRef, name: &str) -> Result<ArrayRef> {
    let field = Arc::new(Field::new("", root.data_type().clone(), true));
    let name = match name.strip_suffix(KEYWORD) {
        Some(short) if !walk::reaches(&field, name) => short,
        _ => name,
    };
    collect(walk(root, &field, name)?, root.len(), Arrangement::Bag)
}

/// The names of the fields that are not objects, as far as the types tell.
pub fn leaves(schema: &Schema) -> Vec<String> {
    fn add(field: &FieldRef, name: String, found: &mut Vec<String>) {
        match value_type(field.data_type()) {
            DataType::Struct(members) => members
                .iter()
                .for_each(|member| add(member, format!("{name}.{}", member.name()), found)),
            other if let Some(item) = list_item(other) => add(item, name, found),
            _ => found.push(name),
        }
    }
    let mut found = Vec::new();
    schema.fields().iter().for_each(|field| add(field, field.name().clone(), &mut found));
    found
}

/// The words of a text, by Unicode's rules and in lower case.
pub fn words(text: &str) -> impl Iterator<Item = String> {
    text.unicode_words().map(str::to_lowercase)
}

/// The runs of letters and digits in a text, in lower case.
pub fn tokens(text: &str) -> impl Iterator<Item = String> {
    let runs = text.split(|letter: char| !letter.is_alphanumeric());
    runs.filter(|run| !run.is_empty()).map(str::to_lowercase)
}
