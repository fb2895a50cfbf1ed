//! What a run remembers of a file, so that the next need not read it again. This is a stored format.

use std::sync::Arc;

use arrow::datatypes::Schema;
use arrow_ipc::reader::StreamReader;
use arrow_ipc::writer::StreamWriter;
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use pivotry_base::{Error, Format, Result};
use serde::{Deserialize, Serialize};

use crate::text::{Reject, Seen};

/// How far a file has been read, and what it has shown of its columns.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Bookmark {
    pub(crate) format: Format,
    /// The file's first bytes that must stay as they are for this bookmark to hold.
    pub bytes: u64,
    /// `None` only in a stored list of bookmarks, where it stands for those of the one before.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub columns: Option<Columns>,
    /// For text that can go on.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) place: Option<Place>,
    /// The file ends in a record that may not be whole, and that is therefore read again each time.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub has_tail: bool,
    /// The columns with that record, if it is counted.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) with_tail: Option<Seen>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) rejects: Vec<Reject>,
}

/// What a file has shown of its columns.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Columns {
    /// The types that it stores.
    Stored(SavedSchema),
    /// What its values allow.
    Text(Seen),
}

/// Where reading goes on in a text.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Place {
    /// Where the first unread record starts, once the text is decompressed and decoded.
    pub(crate) offset: u64,
    /// How the records were found to be laid out. More rows may show something else.
    pub(crate) layout: Vec<u64>,
}

impl Bookmark {
    pub(crate) fn new(format: Format, bytes: u64, columns: Columns) -> Self {
        let (columns, rejects) = (Some(columns), Vec::new());
        Self { format, bytes, columns, place: None, has_tail: false, with_tail: None, rejects }
    }

    pub(crate) fn columns(&self) -> Result<&Columns> {
        self.columns.as_ref().ok_or_else(|| Error::internal("a bookmark has no columns"))
    }
}

/// A schema as an Arrow stream without rows, in Base64.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct SavedSchema(String);

impl SavedSchema {
    /// Saves the fields, but not what a writer said of the whole table, which differs between files.
    pub fn of(schema: &Schema) -> Result<Self> {
        let writer = StreamWriter::try_new(Vec::new(), &Schema::new(schema.fields().clone()))?;
        Ok(Self(BASE64_STANDARD.encode(writer.into_inner()?)))
    }

    /// The schema again.
    pub fn load(&self) -> Result<Arc<Schema>> {
        let bytes = BASE64_STANDARD.decode(&self.0);
        let bytes = bytes.map_err(|error| Error::data(format!("a stored schema: {error}")))?;
        Ok(StreamReader::try_new(bytes.as_slice(), None)?.schema())
    }
}
