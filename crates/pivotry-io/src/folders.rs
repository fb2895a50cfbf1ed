//! Folders named `key=value`, as Hive, Spark and pyarrow write them.

use std::ffi::OsStr;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode, utf8_percent_encode};
use pivotry_base::{Error, Result};

/// The value that stands for null.
const NULL: &str = "__HIVE_DEFAULT_PARTITION__";

/// All but the characters that are harmless in a name on every file system.
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');

/// A column's name, and its value in every row below a folder.
pub type FolderKey = (String, Option<String>);

/// The key and value in a folder's name, if it has that form.
pub(crate) fn parse(name: &OsStr) -> Result<Option<FolderKey>> {
    let bytes = name.as_encoded_bytes();
    let Some(equals @ 1..) = bytes.iter().position(|&byte| byte == b'=') else { return Ok(None) };
    let decode = |part| match percent_decode(part).decode_utf8() {
        Ok(text) => Ok(text.into_owned()),
        Err(_) => Err(Error::data(format!("the folder name {} is not UTF-8", name.display()))),
    };
    let (key, value) = (&bytes[..equals], &bytes[equals + 1..]);
    let value = (value != NULL.as_bytes()).then(|| decode(value)).transpose()?;
    Ok(Some((decode(key)?, value)))
}

/// The name of the folder for a value. It is always one ordinary component of a path.
pub(crate) fn name(key: &str, value: Option<&str>) -> String {
    let key = escape(key, key.starts_with(['_', '.']));
    let value = value.map_or(NULL.to_owned(), |value| escape(value, value == NULL));
    format!("{key}={value}")
}

/// Escapes text. Its first character too, where it would hide a folder or make a value null.
fn escape(text: &str, first_too: bool) -> String {
    let (first, rest) = text.split_at(usize::from(first_too));
    utf8_percent_encode(first, NON_ALPHANUMERIC).chain(utf8_percent_encode(rest, ESCAPED)).collect()
}
