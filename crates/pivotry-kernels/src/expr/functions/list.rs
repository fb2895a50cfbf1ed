//! Functions of lists and maps. Items are numbered from 1.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{
    Array, ArrayRef, AsArray, BooleanArray, Int64Array, LargeListBuilder, ListArray,
    StringViewBuilder, UInt64Array, make_comparator,
};
use arrow::compute::{SortOptions, take};
use arrow::datatypes::{DataType, Int64Type};
use pivotry_base::Result;
use pivotry_base::coded::{plain, unwrapped, value_type};
use pivotry_base::types::{is_text, list_item};

use super::Builtin;
use super::text::signature;
use crate::aggregate::lists::offsets;
use crate::expr::{Call, Kernel, Value};

pub(super) const FUNCTIONS: &[Builtin] = &[
    Builtin(&["length", "len", "char_length", "cardinality"], length),
    Builtin(&["element_at"], element),
    Builtin(&["list_slice"], slice),
    Builtin(&["split", "string_split"], split),
];

/// Lists of any layout, or maps, as ranges of items.
struct Lists<'a> {
    value: &'a Value,
    offsets: Vec<usize>,
    /// The items, or a map's keys.
    items: ArrayRef,
}

impl<'a> Lists<'a> {
    fn new(value: &'a Value) -> Result<Self> {
        let (offsets, items) = match list_item(value.array().data_type()) {
            Some(item) => {
                let lists = plain(value.array(), &DataType::LargeList(Arc::clone(item)))?;
                let lists = lists.as_list::<i64>();
                (
                    lists.offsets().iter().map(|&end| end as usize).collect(),
                    unwrapped(lists.values())?,
                )
            }
            None => {
                let maps = value.array().as_map();
                (maps.offsets().iter().map(|&end| end as usize).collect(), unwrapped(maps.keys())?)
            }
        };
        Ok(Self { value, offsets, items })
    }

    fn range(&self, row: usize) -> Option<Range<usize>> {
        let row = self.value.index(row);
        self.value.array().is_valid(row).then(|| self.offsets[row]..self.offsets[row + 1])
    }

    /// For each row, `None` if the list or the wanted value is null, or else where the list has it.
    fn find(
        &self,
        wanted: &Value,
        rows: usize,
    ) -> Result<impl Iterator<Item = Option<Option<usize>>>> {
        let order = make_comparator(&self.items, wanted.array(), SortOptions::default())?;
        let present = wanted.present(rows);
        Ok((0..rows).map(move |row| {
            let mut items = self.range(row).filter(|_| present.value(row))?;
            Some(items.find(|&item| order(item, wanted.index(row)).is_eq()))
        }))
    }
}

fn length(call: &mut Call) -> Result<Kernel> {
    call.takes(1..=1)?;
    let given = call.data_type(0);
    if list_item(&given).is_none() && !matches!(given, DataType::Map(..)) {
        call.text(0)?;
    }
    Ok(Kernel::new(DataType::Int64, |values, rows| {
        let lengths: Int64Array = if is_text(values[0].array().data_type()) {
            let texts = values[0].texts();
            (0..rows).map(|row| Some(texts(row)?.chars().count() as i64)).collect()
        } else {
            let lists = Lists::new(&values[0])?;
            (0..rows).map(|row| Some(lists.range(row)?.len() as i64)).collect()
        };
        Ok(Arc::new(lengths))
    }))
}

/// `list[position]` and `map[key]`, which are null where there is no such item.
fn element(call: &mut Call) -> Result<Kernel> {
    call.takes(2..=2)?;
    let given = call.data_type(0);
    if let DataType::Map(entry, _) = &given
        && let DataType::Struct(parts) = entry.data_type()
    {
        call.convert(1, value_type(parts[0].data_type()))?;
        return Ok(Kernel::new(value_type(parts[1].data_type()).clone(), |values, rows| {
            let maps = Lists::new(&values[0])?;
            let entries = maps.find(&values[1], rows)?.map(|entry| Some(entry?? as u64));
            let all = values[0].array().as_map().values();
            unwrapped(&take(all, &entries.collect::<UInt64Array>(), None)?)
        }));
    }
    if given.is_null() {
        return Ok(Kernel::new(given, |values, rows| values[0].expanded(rows)));
    }
    let item = list_item(&given).ok_or_else(|| call.mismatch(0, "a list or a map", None))?;
    call.integer(1)?;
    Ok(Kernel::new(value_type(item.data_type()).clone(), |values, rows| {
        let (lists, positions) = (Lists::new(&values[0])?, values[1].numbers::<Int64Type>());
        let item = |row| {
            let (mut items, position) = (lists.range(row)?, positions(row)?);
            let skipped = (position.unsigned_abs() as usize).checked_sub(1)?;
            if position > 0 { items.nth(skipped) } else { items.nth_back(skipped) }
        };
        let items: UInt64Array = (0..rows).map(|row| Some(item(row)? as u64)).collect();
        Ok(take(&lists.items, &items, None)?)
    }))
}

/// `contains` for a list.
pub(super) fn contains(call: &mut Call) -> Result<Kernel> {
    match list_item(&call.data_type(0)).map(|item| value_type(item.data_type())) {
        Some(DataType::Null) | None => {
            call.convert(0, &DataType::new_large_list(call.data_type(1), true))?
        }
        Some(item) => call.convert(1, item)?,
    }
    Ok(Kernel::new(DataType::Boolean, |values, rows| {
        let lists = Lists::new(&values[0])?;
        let found = lists.find(&values[1], rows)?.map(|item| Some(item?.is_some()));
        Ok(Arc::new(found.collect::<BooleanArray>()))
    }))
}

/// The items from one position to another, both included.
fn slice(call: &mut Call) -> Result<Kernel> {
    call.takes(3..=3)?;
    let given = call.data_type(0);
    let item = list_item(&given).ok_or_else(|| call.mismatch(0, "a list", None))?;
    let item = Arc::new(item.as_ref().clone().with_data_type(value_type(item.data_type()).clone()));
    let skipped = (call.constant_integer(1)?.max(1) - 1) as usize;
    let last = call.constant_integer(2)?.max(0) as usize;
    Ok(Kernel::new(DataType::List(Arc::clone(&item)), move |values, rows| {
        let lists = Lists::new(&values[0])?;
        let kept = |row| lists.range(row).unwrap_or_default().take(last).skip(skipped);
        let places = UInt64Array::from_iter_values((0..rows).flat_map(kept).map(|at| at as u64));
        let ends = offsets((0..rows).map(|row| kept(row).len()))?;
        let (items, nulls) = (take(&lists.items, &places, None)?, values[0].array().nulls());
        Ok(Arc::new(ListArray::try_new(Arc::clone(&item), ends, items, nulls.cloned())?))
    }))
}

fn split(call: &mut Call) -> Result<Kernel> {
    signature(call, "tt", 2)?;
    Ok(Kernel::new(DataType::new_list(DataType::Utf8, true), move |values, rows| {
        let [texts, separators] = [0, 1].map(|at| values[at].texts());
        text_lists((0..rows).map(|row| {
            let (text, separator) = texts(row).zip(separators(row))?;
            // An empty separator also matches before the first character and after the last.
            Some(
                text.split(separator)
                    .filter(move |part| !(part.is_empty() && separator.is_empty())),
            )
        }))
    }))
}

/// A column of lists of text.
pub(super) fn text_lists(
    rows: impl Iterator<Item = Option<impl Iterator<Item = impl AsRef<str>>>>,
) -> Result<ArrayRef> {
    // The wide layouts cannot overflow while they grow, and narrowing them is checked.
    let mut lists = LargeListBuilder::new(StringViewBuilder::new());
    rows.for_each(|texts| lists.append_option(texts.map(|texts| texts.map(Some))));
    plain(&(Arc::new(lists.finish()) as ArrayRef), &DataType::new_list(DataType::Utf8, true))
}
