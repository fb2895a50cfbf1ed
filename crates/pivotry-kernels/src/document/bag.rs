//! Putting the values that several routes reached into one list for each row.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::sync::Arc;

use arrow::array::{
    Array, ArrayRef, AsArray, ListArray, UInt64Array, make_comparator, new_empty_array,
};
use arrow::compute::{SortOptions, concat, take};
use arrow::datatypes::{DataType, Field};
use pivotry_base::Result;
use pivotry_base::convert::exact;
use pivotry_base::spell::{Notation, Speller};
use pivotry_base::types::{common_type, is_text};

use super::json::{json_field, unquoted};
use super::walk::Reached;
use crate::aggregate::lists::offsets;

/// How a row's values stand in its list.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Arrangement {
    AsFound,
    /// Sorted, with each text once.
    Bag,
    /// Sorted, with each value once.
    Set,
}

/// A list for each of so many rows. Its type depends only on the types that were reached.
pub(crate) fn collect(
    reached: Vec<Reached>,
    rows: usize,
    arrangement: Arrangement,
) -> Result<ArrayRef> {
    let is_json = reached.iter().any(|route| route.is_json);
    let values = united(&reached, is_json)?;
    let mut places = Vec::from_iter(reached.iter().flat_map(|route| &route.rows).copied().zip(0..));
    if reached.len() > 1 {
        places.sort_unstable();
    }
    if arrangement != Arrangement::AsFound && !values.is_empty() {
        let keeps_numbers = arrangement == Arrangement::Bag;
        if is_json {
            let keys = Vec::from_iter(values.as_string::<i32>().iter().flatten().map(JsonKey::of));
            let may_repeat = |at: usize| keeps_numbers && matches!(keys[at], JsonKey::Number(_));
            arrange(&mut places, |a, b| keys[a].order(&keys[b]), may_repeat);
        } else {
            let may_repeat = keeps_numbers && !is_text(values.data_type());
            let order = make_comparator(&values, &values, SortOptions::default())?;
            arrange(&mut places, order, |_| may_repeat);
        }
    }
    let mut lengths = vec![0; rows];
    places.iter().for_each(|&(row, _)| lengths[row] += 1);
    let picked = UInt64Array::from_iter_values(places.iter().map(|&(_, at)| at as u64));
    let item = match is_json {
        true => json_field(Field::LIST_FIELD_DEFAULT_NAME),
        false => Field::new_list_field(values.data_type().clone(), true),
    };
    let (ends, items) = (offsets(lengths.into_iter())?, take(&values, &picked, None)?);
    Ok(Arc::new(ListArray::try_new(item.into(), ends, items, None)?))
}

/// All the values in one type, which is text where they have none in common.
fn united(reached: &[Reached], is_json: bool) -> Result<ArrayRef> {
    let mut types = reached.iter().map(|route| route.values.data_type());
    let common = types.try_fold(DataType::Null, |common, own| common_type(&common, own));
    let common = common.unwrap_or(DataType::Utf8);
    let converted = reached.iter().map(|Reached { values, is_json: was_json, .. }| {
        Ok(match (is_json, was_json) {
            (true, true) => Arc::clone(values),
            (true, false) => {
                Arc::new(Speller::new(values, None, Notation::Json)?.all(values.len())?)
            }
            _ => exact(values, &common)?,
        })
    });
    Ok(match &converted.collect::<Result<Vec<ArrayRef>>>()?[..] {
        [] => new_empty_array(&common),
        parts => concat(&Vec::from_iter(parts.iter().map(AsRef::as_ref)))?,
    })
}

/// Sorts the values of each row, and drops their repeats.
fn arrange(
    places: &mut Vec<(usize, usize)>,
    order: impl Fn(usize, usize) -> Ordering,
    may_repeat: impl Fn(usize) -> bool,
) {
    for row in places.chunk_by_mut(|a, b| a.0 == b.0) {
        row.sort_unstable_by(|a, b| order(a.1, b.1));
    }
    places.dedup_by(|a, b| a.0 == b.0 && !may_repeat(a.1) && order(a.1, b.1).is_eq());
}

enum JsonKey<'a> {
    /// The whole part tells apart the integers that one float stands for.
    Number((f64, Option<i128>)),
    Text(Cow<'a, str>),
}

impl<'a> JsonKey<'a> {
    fn of(json: &'a str) -> Self {
        let number = json.parse().map(|float| (float, json.parse().ok()));
        number.map_or_else(|_| Self::Text(unquoted(json)), Self::Number)
    }

    fn order(&self, other: &Self) -> Ordering {
        match (self, other) {
            (Self::Number(a), Self::Number(b)) => a.0.total_cmp(&b.0).then(a.1.cmp(&b.1)),
            (Self::Text(a), Self::Text(b)) => a.cmp(b),
            (Self::Number(_), _) => Ordering::Less,
            _ => Ordering::Greater,
        }
    }
}
