//! Parquet files for the properties to read, and what they expect of those that they write.

use std::fs::File;
use std::path::Path;

use arrow::array::{RecordBatch, RecordBatchReader};
use arrow::datatypes::{DataType, Field, FieldRef, SchemaRef, TimeUnit, i256};
use fastrand::Rng;
use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;
use parquet::file::properties::{WriterProperties, WriterVersion};
use pivotry_base::types::list_item;

use crate::generate::pick;
use crate::reference::{Column, Table, Value};

pub fn write(rng: &mut Rng, path: &Path, schema: &SchemaRef, batches: &[RecordBatch]) {
    let properties = WriterProperties::builder()
        .set_max_row_group_row_count(Some(pick(rng, &[5, 20, 1000])))
        .set_data_page_row_count_limit(pick(rng, &[3, 1000]))
        .set_write_batch_size(3)
        .set_dictionary_enabled(rng.bool())
        .set_dictionary_page_size_limit(pick(rng, &[40, 1 << 20]))
        .set_writer_version(pick(rng, &[WriterVersion::PARQUET_1_0, WriterVersion::PARQUET_2_0]));
    let file = File::create(path).unwrap();
    let mut writer = ArrowWriter::try_new(file, schema.clone(), Some(properties.build())).unwrap();
    batches.iter().for_each(|batch| writer.write(batch).unwrap());
    writer.close().unwrap();
}

/// Reads with the `parquet` crate alone, so that a fault in our writer cannot hide behind our reader.
pub fn read(path: &Path) -> Table {
    let reader = ParquetRecordBatchReaderBuilder::try_new(File::open(path).unwrap()).unwrap();
    let reader = reader.build().unwrap();
    Table::from_batches(&reader.schema(), &reader.map(Result::unwrap).collect::<Vec<_>>())
}

/// Gives a column the units and the inner names that Parquet's specification has.
pub fn store(column: &mut Column) {
    column.values.iter_mut().for_each(|value| store_value(value, &column.data_type));
    column.data_type = stored_type(&column.data_type);
}

fn stored_type(data_type: &DataType) -> DataType {
    use DataType::*;
    let stored = |field: &Field, name: &str| -> FieldRef {
        field.clone().with_name(name).with_data_type(stored_type(field.data_type())).into()
    };
    match data_type {
        Timestamp(TimeUnit::Second, zone) => Timestamp(TimeUnit::Millisecond, zone.clone()),
        Time32(TimeUnit::Second) => Time32(TimeUnit::Millisecond),
        Date64 => Date32,
        Struct(fields) => Struct(fields.iter().map(|field| stored(field, field.name())).collect()),
        List(item) => List(stored(item, "element")),
        LargeList(item) => LargeList(stored(item, "element")),
        ListView(item) => ListView(stored(item, "element")),
        LargeListView(item) => LargeListView(stored(item, "element")),
        FixedSizeList(item, size) => FixedSizeList(stored(item, "element"), *size),
        Map(entries, is_sorted) => Map(stored(entries, "key_value"), *is_sorted),
        other => other.clone(),
    }
}

fn store_value(value: &mut Value, data_type: &DataType) {
    use DataType::*;
    match (value, data_type) {
        (Value::Int(ticks), Timestamp(TimeUnit::Second, _) | Time32(TimeUnit::Second)) => {
            *ticks *= i256::from(1000);
        }
        (Value::Int(ticks), Date64) => *ticks /= i256::from(86_400_000),
        (Value::Struct(parts), Struct(fields)) => {
            parts
                .iter_mut()
                .zip(fields)
                .for_each(|(part, field)| store_value(part, field.data_type()));
        }
        (Value::List(items), list) => {
            let item = if let Map(entries, _) = list { entries } else { list_item(list).unwrap() };
            items.iter_mut().for_each(|value| store_value(value, item.data_type()));
        }
        _ => {}
    }
}
