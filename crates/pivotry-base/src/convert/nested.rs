//! Converting structs, lists and maps, leaf by leaf.

use std::sync::Arc;

use arrow::array::{
    Array, ArrayRef, AsArray, LargeListArray, MapArray, StructArray, new_null_array,
};
use arrow::buffer::OffsetBuffer;
use arrow::datatypes::{ArrowNativeType, DataType, Field, Fields};

use super::{exact, quoted_for, unrelated};
use crate::coded::plain;
use crate::types::{list_item, type_name};
use crate::{Error, Result};

pub(super) fn convert(array: &ArrayRef, to: &DataType) -> Result<ArrayRef> {
    let from = array.data_type();
    if let (Some(from_item), Some(item)) = (list_item(from), list_item(to)) {
        let lists = plain(array, &DataType::LargeList(Arc::clone(from_item)))?;
        let lists = lists.as_list::<i64>();
        let (offsets, items) = used_items(lists.offsets(), lists.values());
        let items = child(&items, from_item, item)?;
        let lists =
            LargeListArray::try_new(Arc::clone(item), offsets, items, lists.nulls().cloned())?;
        return plain(&(Arc::new(lists) as ArrayRef), to);
    }
    match (from, to) {
        (DataType::Struct(_), DataType::Struct(fields)) => by_name(array.as_struct(), fields),
        (DataType::Map(..), DataType::Map(entry, sorted)) => {
            let DataType::Struct(parts) = entry.data_type() else {
                return Err(unrelated(from, to));
            };
            let maps = array.as_map();
            let (offsets, entries) = used_items(maps.offsets(), maps.entries());
            // Writers disagree on the names of a map's key and value, so these go by position.
            let columns = entries.as_struct().columns().iter().zip(maps.entries().fields());
            let columns = columns.zip(parts).map(|((column, own), part)| child(column, own, part));
            let entries =
                StructArray::try_new(parts.clone(), columns.collect::<Result<_>>()?, None)?;
            let nulls = maps.nulls().cloned();
            Ok(Arc::new(MapArray::try_new(Arc::clone(entry), offsets, entries, nulls, *sorted)?))
        }
        _ => Err(unrelated(from, to)),
    }
}

fn child(array: &ArrayRef, from: &Field, to: &Field) -> Result<ArrayRef> {
    exact(&quoted_for(array, from, to)?, to.data_type())
}

/// The offsets and items of lists, without the items that slicing has left behind.
fn used_items<O>(offsets: &OffsetBuffer<O>, items: &dyn Array) -> (OffsetBuffer<O>, ArrayRef)
where
    O: ArrowNativeType + std::ops::Sub<Output = O>,
{
    let (first, last) = (offsets[0], offsets[offsets.len() - 1]);
    let from_zero = offsets.iter().map(|&offset| offset - first).collect();
    (OffsetBuffer::new(from_zero), items.slice(first.as_usize(), (last - first).as_usize()))
}

fn by_name(structs: &StructArray, to: &Fields) -> Result<ArrayRef> {
    // Flattening hides the values that lie under null structs.
    let (fields, columns) = structs.flatten();
    let mut converted = vec![None; to.len()];
    for (at, (field, column)) in fields.iter().zip(&columns).enumerate() {
        let in_place = to.get(at).filter(|twin| twin.name() == field.name()).map(|twin| (at, twin));
        match in_place.or_else(|| to.find(field.name())) {
            Some((place, twin)) => converted[place] = Some(child(column, field, twin)?),
            None if column.logical_null_count() == column.len() => {}
            None => {
                let (name, to) = (field.name(), type_name(&DataType::Struct(to.clone())));
                return Err(Error::data(format!(
                    "converting to {to} would lose the field '{name}'"
                )));
            }
        }
    }
    let absent = |data_type| new_null_array(data_type, structs.len());
    let columns = converted.into_iter().zip(to);
    let columns =
        columns.map(|(column, field)| column.unwrap_or_else(|| absent(field.data_type())));
    let nulls = structs.nulls().cloned();
    Ok(Arc::new(StructArray::try_new_with_length(
        to.clone(),
        columns.collect(),
        nulls,
        structs.len(),
    )?))
}
