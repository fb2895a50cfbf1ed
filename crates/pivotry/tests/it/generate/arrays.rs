//! Values as Arrow arrays, laid out as untidily as Arrow allows: sliced at any depth, with litter
//! under their nulls, and with dictionaries whose entries repeat, go unused or are null.

use std::sync::Arc;

use arrow::array::*;
use arrow::buffer::{Buffer, NullBuffer, OffsetBuffer};
use arrow::compute::cast;
use arrow::datatypes::{DataType, Field, FieldRef, Schema, SchemaRef};
use fastrand::Rng;

use super::values::value;
use super::{Style, one_in, pick};
use crate::reference::{Table, Value};

/// The table in batches of uneven sizes, some of them empty. With no rows there may be no batch.
pub fn batches(rng: &mut Rng, table: &Table) -> (SchemaRef, Vec<RecordBatch>) {
    let fields = table.columns.iter().map(|column| {
        let is_nullable = rng.bool() || column.values.iter().any(Value::is_null);
        Field::new(&column.name, column.data_type.clone(), is_nullable)
    });
    let schema = Arc::new(Schema::new(fields.collect::<Vec<_>>()));
    let longest = pick(rng, &[4, 12, 30, 200]);
    let mut ranges = Vec::new();
    let mut start = 0;
    while start < table.rows || one_in(rng, 4) {
        let end = table.rows.min(start + rng.usize(..=longest));
        ranges.push(std::mem::replace(&mut start, end)..end);
    }
    // Slices of one batch share their dictionaries, while separate batches each have their own.
    let are_slices = one_in(rng, 3);
    let mut batch = |rows: std::ops::Range<usize>| {
        let columns = table.columns.iter();
        let columns = columns.map(|c| array(rng, &c.data_type, &c.values[rows.clone()]));
        RecordBatch::try_new(schema.clone(), columns.collect()).unwrap()
    };
    let batches = if are_slices {
        let whole = batch(0..table.rows);
        ranges.into_iter().map(|rows| whole.slice(rows.start, rows.len())).collect()
    } else {
        ranges.into_iter().map(batch).collect()
    };
    (schema, batches)
}

/// An array for when the layout does not matter.
pub fn plain_array(data_type: &DataType, values: &[Value]) -> ArrayRef {
    array(&mut Rng::with_seed(0), data_type, values)
}

fn array(rng: &mut Rng, data_type: &DataType, values: &[Value]) -> ArrayRef {
    let (before, after) = if one_in(rng, 3) { (rng.usize(1..10), rng.usize(..3)) } else { (0, 0) };
    let padded = [&litter(rng, data_type, before), values, &litter(rng, data_type, after)].concat();
    let array = match data_type {
        DataType::Null => new_null_array(data_type, padded.len()),
        DataType::Dictionary(keys, entries) => dictionary(rng, keys, entries, &padded),
        DataType::RunEndEncoded(ends, runs) => run_ends(rng, ends, runs, &padded),
        _ => {
            let has_nulls = padded.iter().any(Value::is_null) || one_in(rng, 8);
            let nulls = has_nulls.then(|| padded.iter().map(|value| !value.is_null()).collect());
            let slots = padded.into_iter().map(|slot| match slot {
                Value::Null => value(rng, data_type, Style::Wild),
                slot => slot,
            });
            let slots: Vec<_> = slots.collect();
            with_nulls(rng, data_type, &slots, nulls)
        }
    };
    array.slice(before, values.len())
}

fn litter(rng: &mut Rng, data_type: &DataType, count: usize) -> Vec<Value> {
    (0..count).map(|_| value(rng, data_type, Style::Wild)).collect()
}

/// An array from slots that all hold something.
fn with_nulls(
    rng: &mut Rng,
    data_type: &DataType,
    slots: &[Value],
    nulls: Option<NullBuffer>,
) -> ArrayRef {
    use DataType::*;
    let mut items = |item: &Field| {
        let items: Vec<_> = slots.iter().flat_map(Value::parts).cloned().collect();
        array(rng, item.data_type(), &items)
    };
    match data_type {
        List(item) => Arc::new(ListArray::new(item.clone(), offsets(slots), items(item), nulls)),
        LargeList(item) => {
            Arc::new(LargeListArray::new(item.clone(), offsets(slots), items(item), nulls))
        }
        FixedSizeList(item, size) => {
            Arc::new(FixedSizeListArray::new(item.clone(), *size, items(item), nulls))
        }
        Map(item, _) => {
            let entries = items(item).as_struct().clone();
            Arc::new(MapArray::new(item.clone(), offsets(slots), entries, nulls, false))
        }
        ListView(item) => list_view::<i32>(rng, item, slots, nulls),
        LargeListView(item) => list_view::<i64>(rng, item, slots, nulls),
        Struct(fields) => {
            let columns = fields.iter().enumerate().map(|(index, field)| {
                let values: Vec<_> = slots.iter().map(|slot| slot.parts()[index].clone()).collect();
                array(rng, field.data_type(), &values)
            });
            Arc::new(StructArray::new(fields.clone(), columns.collect(), nulls))
        }
        _ => make_array(
            flat(data_type, slots).to_data().into_builder().nulls(nulls).build().unwrap(),
        ),
    }
}

fn flat(data_type: &DataType, slots: &[Value]) -> ArrayRef {
    use DataType::*;
    let width = data_type.primitive_width().unwrap_or_default();
    let bytes = slots.iter().map(|slot| match slot {
        Value::Text(text) => text.clone().into_bytes(),
        Value::Bytes(bytes) => bytes.clone(),
        exact => exact.int().to_le_bytes()[..width].to_vec(),
    });
    let array: ArrayRef = match data_type {
        Boolean => {
            let flags = slots.iter().map(|slot| matches!(slot, Value::Bool(true)));
            Arc::new(BooleanArray::from(flags.collect::<Vec<_>>()))
        }
        Float16 | Float32 | Float64 => {
            Arc::new(Float64Array::from_iter_values(slots.iter().map(|slot| slot.float(data_type))))
        }
        _ if width == 0 => Arc::new(BinaryArray::from_iter_values(bytes)),
        _ => {
            let buffer = Buffer::from(bytes.flatten().collect::<Vec<_>>());
            let data = ArrayData::builder(data_type.clone()).len(slots.len()).add_buffer(buffer);
            make_array(data.align_buffers(true).build().unwrap())
        }
    };
    cast(&array, data_type).unwrap()
}

fn offsets<O: OffsetSizeTrait>(lists: &[Value]) -> OffsetBuffer<O> {
    OffsetBuffer::from_lengths(lists.iter().map(|list| list.parts().len()))
}

/// The lists' items lie in any order.
fn list_view<O: OffsetSizeTrait>(
    rng: &mut Rng,
    item: &FieldRef,
    lists: &[Value],
    nulls: Option<NullBuffer>,
) -> ArrayRef {
    let mut order: Vec<_> = (0..lists.len()).collect();
    if rng.bool() {
        rng.shuffle(&mut order);
    }
    let (mut items, mut starts) = (Vec::new(), vec![O::zero(); lists.len()]);
    for row in order {
        starts[row] = O::usize_as(items.len());
        items.extend_from_slice(lists[row].parts());
    }
    let sizes = lists.iter().map(|list| O::usize_as(list.parts().len())).collect();
    let items = array(rng, item.data_type(), &items);
    Arc::new(GenericListViewArray::new(item.clone(), starts.into(), sizes, items, nulls))
}

fn dictionary(rng: &mut Rng, keys: &DataType, entry: &DataType, values: &[Value]) -> ArrayRef {
    let unused = rng.usize(..3);
    let mut entries = litter(rng, entry, unused);
    let has_null_entry = rng.bool() && values.iter().any(Value::is_null);
    let mut is_valid = Vec::new();
    let indices = values.iter().map(|value| {
        is_valid.push(!value.is_null() || has_null_entry && rng.bool());
        if is_valid.ends_with(&[false]) {
            // The key under a null need not be that of an entry.
            return Value::count(rng.usize(..=entries.len()));
        }
        let known = entries.iter().rposition(|entry| entry.accepts(value));
        Value::count(known.filter(|_| !one_in(rng, 8)).unwrap_or_else(|| {
            entries.push(value.clone());
            entries.len() - 1
        }))
    });
    let indices: Vec<_> = indices.collect();
    let data_type = DataType::Dictionary(keys.clone().into(), entry.clone().into());
    let data = with_nulls(rng, keys, &indices, Some(is_valid.into()))
        .to_data()
        .into_builder()
        .data_type(data_type);
    make_array(data.child_data(vec![array(rng, entry, &entries).to_data()]).build().unwrap())
}

fn run_ends(rng: &mut Rng, ends: &FieldRef, run: &FieldRef, values: &[Value]) -> ArrayRef {
    let is_end = |&end: &usize| {
        end == values.len() || !values[end].accepts(&values[end - 1]) || one_in(rng, 8)
    };
    let positions: Vec<_> = (1..=values.len()).filter(is_end).collect();
    let runs: Vec<_> = positions.iter().map(|end| values[end - 1].clone()).collect();
    let positions: Vec<_> = positions.into_iter().map(Value::count).collect();
    let children = [flat(ends.data_type(), &positions), array(rng, run.data_type(), &runs)];
    let data = ArrayData::builder(DataType::RunEndEncoded(ends.clone(), run.clone()))
        .len(values.len())
        .child_data(children.iter().map(|child| child.to_data()).collect());
    make_array(data.build().unwrap())
}
