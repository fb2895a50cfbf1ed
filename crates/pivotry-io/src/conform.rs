//! Bringing stored columns into the shape that a scan asks for.
//!
//! Columns and struct fields are matched by name at any depth: those not asked for are left out, those
//! missing are null, and narrower types are widened. What needs no change is not copied, and coded
//! columns stay coded.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use arrow::array::{
    Array, ArrayRef, AsArray, RecordBatch, StructArray, make_array, new_null_array,
};
use arrow::datatypes::{DataType, Field, FieldRef, Fields, Schema, SchemaRef};
use pivotry_base::coded::{coded_batch, field_for, plain, value_type};
use pivotry_base::convert::quoted_for;
pub(crate) use pivotry_base::types::with_item_field;
use pivotry_base::{Error, Result, convert, types};

/// A batch that follows the logical schema `stored`, as one that follows `wanted`.
pub fn conform(batch: &RecordBatch, stored: &Schema, wanted: &SchemaRef) -> Result<RecordBatch> {
    if batch.num_columns() != stored.fields().len() {
        return Err(Error::data("a batch has other columns than its schema"));
    }
    let rows = batch.num_rows();
    let columns = conform_fields(batch.columns(), stored.fields(), wanted.fields(), rows)?;
    coded_batch(wanted, columns, rows)
}

fn conform_fields(
    columns: &[ArrayRef],
    stored: &Fields,
    wanted: &Fields,
    rows: usize,
) -> Result<Vec<ArrayRef>> {
    let places = places(stored, wanted);
    let column = |(place, field): (Option<usize>, &FieldRef)| match place {
        None => Ok(new_null_array(field.data_type(), rows)),
        Some(place) => conform_field(&quoted_for(&columns[place], &stored[place], field)?, field),
    };
    places.into_iter().zip(wanted).map(column).collect()
}

/// For each wanted field, the place of the stored one with its name.
pub(crate) fn places(stored: &Fields, wanted: &Fields) -> Vec<Option<usize>> {
    if stored.iter().map(|field| field.name()).eq(wanted.iter().map(|field| field.name())) {
        return (0..stored.len()).map(Some).collect();
    }
    let by_name: HashMap<_, _, ahash::RandomState> =
        stored.iter().enumerate().map(|(place, field)| (field.name(), place)).collect();
    wanted.iter().map(|field| by_name.get(field.name()).copied()).collect()
}

/// A column in the logical type of a field, or coded over it.
pub(crate) fn conform_field(array: &ArrayRef, wanted: &Field) -> Result<ArrayRef> {
    conform_column(array, wanted.data_type())
        .map_err(|error| error.context(format_args!("column '{}'", wanted.name())))
}

fn conform_column(array: &ArrayRef, wanted: &DataType) -> Result<ArrayRef> {
    match (array.data_type(), wanted) {
        (found, _) if follows(found, wanted) => Ok(Arc::clone(array)),
        (DataType::Null, _) => Ok(new_null_array(wanted, array.len())),
        (DataType::Struct(stored), DataType::Struct(fields)) => {
            let (rows, nulls) = (array.len(), array.nulls().cloned());
            let columns = conform_fields(array.as_struct().columns(), stored, fields, rows)?;
            let fields = fields.iter().zip(&columns).map(|(field, array)| field_for(field, array));
            Ok(Arc::new(StructArray::try_new_with_length(fields.collect(), columns, nulls, rows)?))
        }
        (DataType::Map(..), DataType::Map(entries, _)) => {
            // Writers name a map's key and value as they like, so these are matched by place.
            let (map, DataType::Struct(fields)) = (array.as_map(), entries.data_type()) else {
                return Err(Error::data("a map's entries are not structs"));
            };
            let pairs = map.entries().columns().iter().zip(map.entries().fields()).zip(fields);
            let columns = pairs.map(|((array, own), field)| {
                conform_column(&quoted_for(array, own, field)?, field.data_type())
            });
            let columns = columns.collect::<Result<Vec<_>>>()?;
            let fields = fields.iter().zip(&columns).map(|(field, array)| field_for(field, array));
            let items = StructArray::try_new(fields.collect(), columns, None)?;
            with_items(array, wanted, entries, Arc::new(items))
        }
        (found, _) => match (item_field(found), item_field(wanted)) {
            (Some(own), Some(field)) if with_item_field(found, field) == *wanted => {
                let items = make_array(array.to_data().child_data()[0].clone());
                let items = quoted_for(&items, own, field)?;
                with_items(array, wanted, field, conform_column(&items, field.data_type())?)
            }
            (Some(_), Some(field)) => {
                let items_conformed = conform_column(array, &with_item_field(found, field))?;
                convert::exact(&items_conformed, wanted)
            }
            _ if value_type(found) == value_type(wanted) => plain(array, wanted),
            _ => convert::exact(array, wanted),
        },
    }
}

/// Whether a type is a logical one, but for coded leaves.
fn follows(found: &DataType, logical: &DataType) -> bool {
    let field_follows = |found: &FieldRef, logical: &FieldRef| {
        (found.name(), found.is_nullable(), found.metadata())
            == (logical.name(), logical.is_nullable(), logical.metadata())
            && follows(found.data_type(), logical.data_type())
    };
    match (found, logical) {
        (DataType::Dictionary(key, values), flat) if !flat.is_nested() && **values == *flat => {
            **key == DataType::Int32
        }
        (DataType::Struct(found), DataType::Struct(logical)) => {
            found.len() == logical.len()
                && found.iter().zip(logical).all(|(a, b)| field_follows(a, b))
        }
        (DataType::List(found), DataType::List(logical))
        | (DataType::LargeList(found), DataType::LargeList(logical)) => {
            field_follows(found, logical)
        }
        _ => found == logical,
    }
}

/// A list or map with other items, one for each of its own.
fn with_items(
    array: &ArrayRef,
    logical: &DataType,
    field: &FieldRef,
    items: ArrayRef,
) -> Result<ArrayRef> {
    let data_type = with_item_field(logical, &field_for(field, &items));
    let data = array.to_data().into_builder().data_type(data_type);
    Ok(make_array(data.child_data(vec![items.to_data()]).build()?))
}

/// The items of any kind of list, or the entries of a map.
pub(crate) fn item_field(data_type: &DataType) -> Option<&FieldRef> {
    match data_type {
        DataType::Map(entries, _) => Some(entries),
        other => types::list_item(other),
    }
}

/// The stored fields that wanted ones draw on, without the struct fields that are not wanted.
pub(crate) fn narrow(stored: &Fields, wanted: &Fields) -> Fields {
    let mut pairs: Vec<_> = places(stored, wanted).into_iter().zip(wanted).collect();
    pairs.sort_by_key(|&(place, _)| place);
    let pairs = pairs.into_iter().filter_map(|(place, wanted)| Some((&stored[place?], wanted)));
    pairs.map(|(stored, wanted)| narrow_field(stored, wanted)).collect()
}

fn narrow_field(stored: &FieldRef, wanted: &FieldRef) -> FieldRef {
    let data_type = match (stored.data_type(), wanted.data_type()) {
        (DataType::Struct(stored), DataType::Struct(wanted)) => {
            DataType::Struct(narrow(stored, wanted))
        }
        (list, other) => match (types::list_item(list), types::list_item(other)) {
            (Some(item), Some(wanted)) => with_item_field(list, &narrow_field(item, wanted)),
            _ => return Arc::clone(stored),
        },
    };
    retyped(stored, data_type)
}

/// A field with another type.
pub(crate) fn retyped(field: &FieldRef, data_type: DataType) -> FieldRef {
    if *field.data_type() == data_type {
        return Arc::clone(field);
    }
    Arc::new(field.as_ref().clone().with_data_type(data_type))
}

/// A field with each leaf changed in turn. Leaves are what is not a list, a map or a struct with fields.
pub(crate) fn map_leaves(
    field: &FieldRef,
    change: &mut dyn FnMut(&FieldRef) -> FieldRef,
) -> FieldRef {
    let data_type = match (field.data_type(), item_field(field.data_type())) {
        (DataType::Struct(fields), _) if !fields.is_empty() => {
            DataType::Struct(fields.iter().map(|field| map_leaves(field, change)).collect())
        }
        (list, Some(item)) => with_item_field(list, &map_leaves(item, change)),
        _ => return change(field),
    };
    retyped(field, data_type)
}

/// A schema in which each repeat of a name has a number added: `id`, `id_2`.
pub fn with_distinct_names(schema: SchemaRef) -> SchemaRef {
    let mut taken: HashSet<String> = schema.fields().iter().map(|f| f.name().clone()).collect();
    if taken.len() == schema.fields().len() {
        return schema;
    }
    let mut last_number = HashMap::new();
    let fields = schema.fields().iter().map(|field| {
        let number = last_number.entry(field.name()).or_insert(0);
        loop {
            *number += 1;
            let name = format!("{}_{number}", field.name());
            if *number == 1 {
                return Arc::clone(field);
            } else if taken.insert(name.clone()) {
                return Arc::new(field.as_ref().clone().with_name(name));
            }
        }
    });
    Arc::new(Schema::new_with_metadata(fields.collect::<Fields>(), schema.metadata().clone()))
}
