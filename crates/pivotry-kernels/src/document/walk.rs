//! Following a dotted path through arrays of any type.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, LargeStringBuilder, UInt64Array, new_empty_array};
use arrow::compute::take;
use arrow::datatypes::{DataType, FieldRef};
use pivotry_base::Result;
use pivotry_base::coded::{plain, unwrapped};
use pivotry_base::spell::spell;
use pivotry_base::types::list_item;

use super::{is_json, json};

/// Values that one route reached, none of them null, in the order of their rows.
pub(crate) struct Reached {
    /// The row of each value.
    pub rows: Vec<usize>,
    pub values: ArrayRef,
    pub is_json: bool,
}

/// A row, and an element of the array at hand that belongs to it.
type Place = (usize, usize);

/// What is left of a path after a name, if it starts with that name.
pub(super) fn beyond<'a>(name: &str, path: &'a str) -> Option<&'a str> {
    let rest = path.strip_prefix(name)?;
    if rest.is_empty() { Some(rest) } else { rest.strip_prefix('.') }
}

/// Whether a column of this type can have values at a path.
pub(super) fn reaches(field: &FieldRef, path: &str) -> bool {
    walk(&new_empty_array(field.data_type()), field, path).is_ok_and(|ends| !ends.is_empty())
}

/// The values at a path, with every list flattened. The routes depend on the type alone.
pub(crate) fn walk(array: &ArrayRef, field: &FieldRef, path: &str) -> Result<Vec<Reached>> {
    let mut found = Vec::new();
    descend(array, field, (0..array.len()).map(|row| (row, row)).collect(), path, &mut found)?;
    Ok(found)
}

fn descend(
    array: &ArrayRef,
    field: &FieldRef,
    mut places: Vec<Place>,
    path: &str,
    found: &mut Vec<Reached>,
) -> Result<()> {
    let array = unwrapped(array)?;
    if let Some(nulls) = array.logical_nulls() {
        places.retain(|&(_, at)| nulls.is_valid(at));
    }
    match array.data_type() {
        _ if is_json(field) => found.push(inside_json(&array, &places, path)?),
        list if let Some(item) = list_item(list) => {
            let lists = plain(&array, &DataType::LargeList(Arc::clone(item)))?;
            let (lists, ends) = (lists.as_list::<i64>(), lists.as_list::<i64>().offsets());
            let items = inner(&places, |at| ends[at] as usize).collect();
            descend(lists.values(), item, items, path, found)?;
        }
        DataType::Struct(members) if !path.is_empty() => {
            for (member, column) in members.iter().zip(array.as_struct().columns()) {
                if let Some(rest) = beyond(member.name(), path) {
                    descend(column, member, places.clone(), rest, found)?;
                }
            }
        }
        DataType::Map(..) if !path.is_empty() => {
            let maps = array.as_map();
            let (keys, value) = (spell(maps.keys())?, &maps.entries().fields()[1]);
            for end in path.match_indices('.').map(|(at, _)| at).chain([path.len()]) {
                let entries = inner(&places, |at| maps.offsets()[at] as usize);
                let entries = entries.filter(|&(_, at)| keys.value(at) == &path[..end]).collect();
                descend(maps.values(), value, entries, path.get(end + 1..).unwrap_or(""), found)?;
            }
        }
        // A column with no values could be anything.
        data_type if path.is_empty() || data_type.is_null() => {
            let picked = UInt64Array::from_iter_values(places.iter().map(|&(_, at)| at as u64));
            let rows = places.iter().map(|&(row, _)| row).collect();
            found.push(Reached { rows, values: take(&array, &picked, None)?, is_json: false });
        }
        _ => {}
    }
    Ok(())
}

/// The places of the items of lists, given where each list starts.
fn inner(places: &[Place], start: impl Fn(usize) -> usize) -> impl Iterator<Item = Place> {
    places.iter().flat_map(move |&(row, at)| (start(at)..start(at + 1)).map(move |at| (row, at)))
}

fn inside_json(array: &ArrayRef, places: &[Place], path: &str) -> Result<Reached> {
    let texts = plain(array, &DataType::LargeUtf8)?;
    let (mut rows, mut values) = (Vec::new(), LargeStringBuilder::new());
    for &(row, at) in places {
        json::visit(&json::parse(texts.as_string::<i64>().value(at))?, path, &mut |value| {
            rows.push(row);
            values.append_value(value.to_string());
        });
    }
    let values = plain(&(Arc::new(values.finish()) as ArrayRef), &DataType::Utf8)?;
    Ok(Reached { rows, values, is_json: true })
}
