//! Scripts, as a definition holds them.

use pivotry_base::{Error, Result};
use pivotry_kernels::document::KEYWORD;
use serde_json::{Map, Value};

use super::settings::required;
use crate::job::{At, Text};
use crate::scripts::{Checked, Role, check};

/// A script whose syntax has been checked.
#[derive(Debug)]
pub(super) struct Script {
    pub source: Text,
    /// A JSON object, or nothing.
    pub params: String,
    pub shown: Checked,
}

impl Script {
    /// A script that runs for each row, or for each group.
    pub fn read(at: At) -> Result<Self> {
        let (source, params) = parts(at)?;
        Self::checked(source, spelt(params), Role::Row)
    }

    pub fn checked(source: Text, params: String, role: Role) -> Result<Self> {
        Ok(Self { shown: check(&source, &params, role)?, source, params })
    }

    /// Whether it reads a field by its name.
    pub fn names(&self, field: &str) -> bool {
        self.shown.fields.iter().any(|own| own == field || own.strip_suffix(KEYWORD) == Some(field))
    }

    /// Whether a text in it, or in its parameters, starts with a field's name.
    pub fn quotes(&self, field: &str) -> bool {
        let is_quoted =
            |text: &str| ['\'', '"'].iter().any(|quote| text.contains(&format!("{quote}{field}")));
        is_quoted(&self.source) || is_quoted(&self.params)
    }
}

/// The source and the parameters of a script, which is a text or a map.
pub(super) fn parts(at: At) -> Result<(Text, Map<String, Value>)> {
    if !at.is_map() {
        return Ok((at.read()?, Map::new()));
    }
    let (id, source, lang, params) = at.keys(|keys| {
        keys.ignore(&["options"]);
        let source = keys.value_of_any(&["source", "inline"]);
        (keys.value("id"), source, keys.take::<Option<Text>>("lang"), keys.value("params"))
    })?;
    if let Some(id) = id {
        let name: Text = id.read()?;
        return Err(id
            .error(format!("the stored script '{name}' (script.id) is not supported"))
            .with_help("put its text under 'source'"));
    } else if let Some(lang) = lang.filter(|lang| lang.as_str() != "painless") {
        let message = format!("the script language '{lang}' is not supported, only painless is");
        return Err(Error::job(message).at(lang.location()));
    }
    Ok((required(at, "source", source)?.read()?, parameters(params)?))
}

pub(super) fn parameters(at: Option<At>) -> Result<Map<String, Value>> {
    let Some(at) = at else { return Ok(Map::new()) };
    match at.read()? {
        Value::Object(params) => Ok(params),
        _ => Err(at.error("'params' takes keys and values")),
    }
}

pub(super) fn spelt(params: Map<String, Value>) -> String {
    if params.is_empty() { String::new() } else { Value::Object(params).to_string() }
}
