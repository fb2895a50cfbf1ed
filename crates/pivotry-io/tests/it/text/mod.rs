//! Text, workbooks and pages.

mod faults;
mod json;
mod layout;
mod people;
mod round_trip;
mod types;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::compute::concat_batches;
use pivotry_base::coded::plain_batch;
use pivotry_base::types::type_name;
use pivotry_base::{
    Cause, Error, Noted, Notes, ReadOptions, Result, Scan, TextUse, Wanted, WriteOptions,
};
use pivotry_io::{Block, Context, Input, Output, Source, create, open};
use serde_json::{Value, json};
use tempfile::TempDir;

/// Files in a folder of their own, and the options to read them by.
struct Files {
    folder: TempDir,
    inputs: Vec<Input>,
    options: ReadOptions,
    context: Context,
}

/// What was read.
struct Table {
    batch: RecordBatch,
    noted: Noted,
}

fn csv(text: impl AsRef<[u8]>) -> Files {
    file("in.csv", text)
}

fn file(name: &str, bytes: impl AsRef<[u8]>) -> Files {
    let folder = tempfile::tempdir().unwrap();
    Files {
        folder,
        inputs: Vec::new(),
        options: ReadOptions::default(),
        context: Context::default(),
    }
    .and(name, bytes)
}

impl Files {
    fn and(mut self, name: &str, bytes: impl AsRef<[u8]>) -> Self {
        std::fs::write(self.path(name), bytes).unwrap();
        self.inputs.push(Input::Path(self.path(name)));
        self
    }

    /// Sets the keys that a job has under `read:`.
    fn with(mut self, options: Value) -> Self {
        self.options = serde_json::from_value(options).unwrap();
        self.options.rejects = self.options.rejects.take().map(|name| self.path(name));
        self
    }

    fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.folder.path().join(name)
    }

    fn source(&self) -> Result<Arc<dyn Source>> {
        let source = open(&self.inputs, &self.options, &self.context)?;
        Ok(source.settled()?.unwrap_or(source))
    }

    fn read(&self) -> Table {
        self.scan().unwrap()
    }

    /// Reads for a job that aggregates.
    fn read_to_sum(mut self) -> Table {
        self.context.combines_rows = true;
        self.read()
    }

    fn scan(&self) -> Result<Table> {
        let (source, notes) = (self.source()?, Notes::default());
        let schema = source.schema();
        let scan = Scan { schema: Arc::clone(&schema), condition: None, keep_codes: false };
        let mut batches = Vec::new();
        for piece in source.scan(&scan, &notes)?.pieces {
            for batch in piece?.batches() {
                batches.push(plain_batch(&batch?, &schema)?);
            }
        }
        let mut noted = notes.so_far();
        noted.warnings =
            noted.warnings.iter().map(|warning| self.without_folder(warning)).collect();
        Ok(Table { batch: concat_batches(&schema, &batches)?, noted })
    }

    fn error(&self) -> String {
        self.without_folder(self.scan().err().expect("an error"))
    }

    /// The error for a job that needs a text column to be something else.
    fn why_text(&self, column: &str, wanted: Wanted) -> String {
        let outcome = self.source().unwrap().reread(&TextUse { column: column.into(), wanted });
        self.without_folder(outcome.err().expect("an error"))
    }

    fn without_folder(&self, message: impl ToString) -> String {
        message.to_string().replace(&self.path("").display().to_string(), "")
    }
}

impl Table {
    fn names(&self) -> Vec<&str> {
        self.batch.schema_ref().fields().iter().map(|field| field.name().as_str()).collect()
    }

    fn types(&self) -> Vec<String> {
        self.batch.columns().iter().map(|column| type_name(column.data_type())).collect()
    }

    fn lines(&self) -> String {
        text(&self.batch, "out.jsonl")
    }

    /// Each row as an array.
    fn rows(&self) -> Value {
        let values =
            |record: Value| json!(record.as_object().unwrap().values().collect::<Vec<_>>());
        self.lines().lines().map(|line| values(serde_json::from_str(line).unwrap())).collect()
    }

    fn left_out(&self, cause: Cause) -> u64 {
        self.noted.left_out.get(&cause).copied().unwrap_or(0)
    }

    fn warnings(&self) -> String {
        Vec::from_iter(self.noted.warnings.iter().cloned()).join("\n")
    }
}

/// The bytes of a file of this name, written two rows to a block.
fn write(batch: &RecordBatch, name: &str) -> Result<Vec<u8>, Error> {
    let folder = tempfile::tempdir()?;
    let path = folder.path().join(name);
    let (output, options) = (Output::Path(path.clone()), WriteOptions::default());
    let sink = create(&output, batch.schema(), &options, &Notes::default(), &Context::default())?;
    for start in (0..batch.num_rows()).step_by(2) {
        let batches = vec![batch.slice(start, (batch.num_rows() - start).min(2))];
        sink.encode(Block { batches, copied: None })?()?;
    }
    sink.finish()?;
    Ok(std::fs::read(path)?)
}

fn text(batch: &RecordBatch, name: &str) -> String {
    String::from_utf8(write(batch, name).unwrap()).unwrap()
}
