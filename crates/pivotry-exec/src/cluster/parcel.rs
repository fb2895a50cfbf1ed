//! Parcels: what the tasks of a cluster send each other, as rows of a number and some bytes.
//!
//! The bytes are a batch in Arrow's stream format, so any engine can shuffle them, and it handles a few
//! long rows in place of one for each cell. They mean something only to the release that made them.

use std::collections::HashMap;
use std::sync::Arc;

use arrow::array::{
    Array, ArrayRef, AsArray, BinaryBuilder, Int32Array, RecordBatch, RecordBatchOptions,
};
use arrow::datatypes::{DataType, Field, Schema, SchemaRef};
use arrow_ipc::MetadataVersion;
use arrow_ipc::reader::StreamReader;
use arrow_ipc::writer::{IpcWriteOptions, StreamWriter};
use pivotry_base::coded::plain;
use pivotry_base::{Error, Noted, Result, trimmed};

/// The part of a parcel that is a summary: a pivot's values, and what there is to report.
pub const SUMMARY_PART: i32 = -1;

/// The key under which a summary's schema has the notes.
const NOTED: &str = "pivotry.noted";

/// The least that Arrow allows, since many parcels are short.
const ALIGNMENT: usize = 8;

pub(super) enum Content {
    States(RecordBatch),
    Summary(Vec<ArrayRef>, Noted),
}

/// The columns of parcels: `part`, by which they are shuffled, and `content`. A null content is none.
pub fn parcel_schema() -> SchemaRef {
    let fields = [("part", DataType::Int32), ("content", DataType::Binary)];
    Arc::new(Schema::new(fields.map(|(name, own)| Field::new(name, own, true)).to_vec()))
}

pub(super) fn of_states(parts: &[(usize, RecordBatch)]) -> Result<RecordBatch> {
    parcels(parts.iter().map(|(part, states)| (*part as i32, states)))
}

pub(super) fn of_summary(values: Vec<ArrayRef>, noted: &Noted) -> Result<RecordBatch> {
    let fields = values.iter().map(|values| Field::new("on", values.data_type().clone(), true));
    let metadata = HashMap::from([(NOTED.to_owned(), serde_json::json!(noted).to_string())]);
    let schema = Arc::new(Schema::new(fields.collect::<Vec<_>>()).with_metadata(metadata));
    let rows = RecordBatchOptions::new().with_row_count(Some(values.first().map_or(0, Array::len)));
    parcels([(SUMMARY_PART, &RecordBatch::try_new_with_options(schema, values, &rows)?)])
}

fn parcels<'a>(each: impl IntoIterator<Item = (i32, &'a RecordBatch)>) -> Result<RecordBatch> {
    let options = IpcWriteOptions::try_new(ALIGNMENT, false, MetadataVersion::V5)?;
    let (mut parts, mut contents) = (Vec::new(), BinaryBuilder::new());
    for (part, batch) in each {
        let mut writer =
            StreamWriter::try_new_with_options(&mut contents, batch.schema_ref(), options.clone())?;
        writer.write(&trimmed(batch)?)?;
        writer.finish()?;
        drop(writer);
        contents.append_value([]);
        parts.push(part);
    }
    let columns: Vec<ArrayRef> =
        vec![Arc::new(Int32Array::from(parts)), Arc::new(contents.finish())];
    Ok(RecordBatch::try_new(parcel_schema(), columns)?)
}

/// Opens each parcel of a batch when it is asked for.
pub(super) fn contents(
    parcels: &RecordBatch,
) -> Result<impl Iterator<Item = Result<Content>> + Send + use<>> {
    let contents = parcels.column_by_name("content").ok_or_else(not_parcels)?;
    let contents = plain(contents, &DataType::LargeBinary)?.as_binary::<i64>().clone();
    let rows = Vec::from_iter((0..contents.len()).filter(|&row| contents.is_valid(row)));
    Ok(rows.into_iter().map(move |row| open(contents.value(row))))
}

pub(super) fn open(content: &[u8]) -> Result<Content> {
    let batch = StreamReader::try_new(content, None)?.next().ok_or_else(not_parcels)??;
    let Some(noted) = batch.schema_ref().metadata().get(NOTED) else {
        return Ok(Content::States(batch));
    };
    let noted = serde_json::from_str(noted).map_err(|_| not_parcels())?;
    Ok(Content::Summary(batch.columns().to_vec(), noted))
}

fn not_parcels() -> Error {
    Error::data("these are not the parcels of a task")
}
