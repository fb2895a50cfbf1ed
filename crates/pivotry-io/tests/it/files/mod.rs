//! Parquet, Arrow, many files as one table, and safe output.

mod damage;
mod inputs;
mod ipc;
mod outputs;
mod parquet_read;
mod parquet_write;
mod random;
mod urls;

use std::fs::{self, File};
use std::path::Path;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, Int64Array, RecordBatch, RecordBatchReader, StringArray};
use arrow::compute::concat_batches;
use arrow::datatypes::SchemaRef;
use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;
use parquet::file::metadata::{ParquetMetaData, ParquetMetaDataReader};
use parquet::file::properties::WriterProperties;
use pivotry_base::coded::plain_batch;
use pivotry_base::spell::spell;
use pivotry_base::{Notes, ReadOptions, Result, Scan, WriteOptions};
use pivotry_io::{Block, Context, Input, Output, Source};

fn batch<const N: usize>(columns: [(&str, ArrayRef); N]) -> RecordBatch {
    RecordBatch::try_from_iter_with_nullable(columns.map(|(name, array)| (name, array, true)))
        .unwrap()
}

fn integers(values: impl IntoIterator<Item = i64>) -> ArrayRef {
    Arc::new(Int64Array::from_iter_values(values))
}

fn texts<const N: usize>(values: [&str; N]) -> ArrayRef {
    Arc::new(StringArray::from_iter_values(values))
}

fn open_with(paths: &[&Path], options: &ReadOptions) -> Result<Arc<dyn Source>> {
    let inputs: Vec<_> = paths.iter().map(|path| Input::Path(path.into())).collect();
    pivotry_io::open(&inputs, options, &Context::default())
}

fn open(path: &Path) -> Result<Arc<dyn Source>> {
    open_with(&[path], &ReadOptions::default())
}

fn scan_of(schema: SchemaRef) -> Scan {
    Scan { schema, condition: None, keep_codes: false }
}

/// The batches of a scan as they come, which may be coded.
fn batches(source: &dyn Source, scan: &Scan) -> Result<Vec<RecordBatch>> {
    let pieces = source.scan(scan, &Notes::default())?.pieces.collect::<Result<Vec<_>>>()?;
    pieces.into_iter().flat_map(|piece| piece.batches()).collect()
}

/// Batches as one, in exactly their logical schema.
fn joined(schema: &SchemaRef, batches: &[RecordBatch]) -> Result<RecordBatch> {
    let batches: Result<Vec<_>> = batches.iter().map(|batch| plain_batch(batch, schema)).collect();
    Ok(concat_batches(schema, &batches?)?)
}

fn scanned(source: &dyn Source, scan: &Scan) -> Result<RecordBatch> {
    joined(&scan.schema, &batches(source, scan)?)
}

fn read(path: &Path) -> Result<RecordBatch> {
    let source = open(path)?;
    scanned(source.as_ref(), &scan_of(source.schema()))
}

/// Writes each list of batches as a block.
fn write_blocks(
    path: &Path,
    schema: &SchemaRef,
    blocks: &[&[RecordBatch]],
    options: &WriteOptions,
) -> Result<()> {
    let sink = pivotry_io::create(
        &Output::Path(path.into()),
        Arc::clone(schema),
        options,
        &Notes::default(),
        &Context::default(),
    )?;
    for batches in blocks {
        sink.encode(Block { batches: batches.to_vec(), copied: None })?()?;
    }
    sink.finish()
}

/// Writes a file in the format that its name says, and any folders above it.
fn write(path: &Path, batch: &RecordBatch) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    write_blocks(
        path,
        batch.schema_ref(),
        &[std::slice::from_ref(batch)],
        &WriteOptions::default(),
    )
    .unwrap();
}

fn write_with_parquet_crate(path: &Path, batch: &RecordBatch, properties: WriterProperties) {
    let file = File::create(path).unwrap();
    let mut writer = ArrowWriter::try_new(file, batch.schema(), Some(properties)).unwrap();
    writer.write(batch).unwrap();
    writer.close().unwrap();
}

fn read_with_parquet_crate(path: &Path) -> RecordBatch {
    let reader = ParquetRecordBatchReaderBuilder::try_new(File::open(path).unwrap())
        .unwrap()
        .build()
        .unwrap();
    let schema = reader.schema();
    concat_batches(&schema, &reader.map(Result::unwrap).collect::<Vec<_>>()).unwrap()
}

fn footer(path: &Path) -> ParquetMetaData {
    ParquetMetaDataReader::new().parse_and_finish(&File::open(path).unwrap()).unwrap()
}

/// The names and then each row, with values between commas and null as `-`.
fn lines(batch: &RecordBatch) -> Vec<String> {
    let names: Vec<_> =
        batch.schema_ref().fields().iter().map(|field| field.name().as_str()).collect();
    let columns: Vec<_> = batch.columns().iter().map(|column| spell(column).unwrap()).collect();
    let rows = (0..batch.num_rows()).map(|row| {
        let values =
            columns.iter().map(|column| if column.is_null(row) { "-" } else { column.value(row) });
        values.collect::<Vec<_>>().join(",")
    });
    [names.join(",")].into_iter().chain(rows).collect()
}

/// The message of a failure, with paths relative to a folder.
fn failure<T>(outcome: Result<T>, folder: &Path) -> String {
    let Err(error) = outcome else { panic!("it did not fail") };
    error.message().replace(&format!("{}/", folder.display()), "")
}

fn names_in(folder: &Path) -> Vec<String> {
    let names = fs::read_dir(folder)
        .unwrap()
        .map(|entry| entry.unwrap().file_name().into_string().unwrap());
    let mut names: Vec<_> = names.collect();
    names.sort();
    names
}
