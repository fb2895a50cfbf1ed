//! The checks of a stage against its input's columns, with errors that point at the user's own words.

use std::collections::HashSet;

use arrow::datatypes::{DataType, Field, FieldRef, Schema};
use pivotry_base::coded::value_type;
use pivotry_base::types::{common_type, is_json, type_name};
use pivotry_base::{Error, ErrorKind, Result, Wanted, names};

use crate::job::Text;

/// The columns that reach a stage. `import` may not know them, and then every check passes.
#[derive(Clone, Copy)]
pub(super) struct Columns<'a>(Option<&'a Schema>);

/// A column that a job names.
#[derive(Clone)]
pub(super) struct Column {
    /// In the input's spelling, at its place in the job.
    pub name: Text,
    /// The type of its values, if that is known.
    pub data_type: Option<DataType>,
    is_json: bool,
}

impl<'a> Columns<'a> {
    pub fn new(schema: Option<&'a Schema>) -> Self {
        Self(schema)
    }

    pub fn schema(self) -> Option<&'a Schema> {
        self.0
    }

    pub fn fields(self) -> Option<&'a [FieldRef]> {
        self.0.map(|schema| &**schema.fields())
    }

    /// The names that are known.
    pub fn names(self) -> impl Iterator<Item = &'a str> {
        self.fields().unwrap_or_default().iter().map(|field| field.name().as_str())
    }

    /// Whether a column is known to have exactly this name.
    pub fn has(self, name: &str) -> bool {
        self.names().any(|own| own == name)
    }

    /// The column that stands under one of the product's keys.
    pub fn find(self, key: &str, name: &Text) -> Result<Column> {
        let Some(fields) = self.fields() else {
            return Ok(Column { name: name.clone(), data_type: None, is_json: false });
        };
        let place = names::find(name, self.names());
        let field = &fields[place.map_err(|error| error.context(key).at(name.location()))?];
        Ok(Column::new(name.reworded(field.name()), field))
    }
}

impl Column {
    pub fn new(name: Text, field: &Field) -> Self {
        let data_type = Some(value_type(field.data_type()).clone());
        Self { name, data_type, is_json: is_json(field) }
    }

    /// Whether it is plain text, which JSON text is not.
    pub fn is_text(&self) -> bool {
        !self.is_json && self.data_type.as_ref().is_some_and(DataType::is_string)
    }

    /// Fails unless a function of numbers can take it.
    pub fn check_numeric(&self, function: &str) -> Result<()> {
        let Some(other) = self.data_type.as_ref().filter(|own| !own.is_numeric() && !own.is_null())
        else {
            return Ok(());
        };
        let (name, other) = (&self.name, type_name(other));
        let message = format!("{function} needs a numeric column, but '{name}' is {other}");
        // In a text file one value may be at fault, which the source then adds.
        let error = match self.is_text() {
            true => Error::data(message).with_text_use(name.as_str(), Wanted::Number),
            false => Error::schema(message),
        };
        Err(error.at(name.location()))
    }
}

/// The type that the values of several columns widen to.
pub(super) fn widened(columns: &[Column]) -> Result<DataType> {
    let (mut common, mut widest) = (DataType::Null, 0);
    for (at, column) in columns.iter().enumerate() {
        let Some(own) = &column.data_type else { continue };
        let Some(wider) = common_type(&common, own) else {
            let (first, name) = (&columns[widest], &column.name);
            let (a, b) = (type_name(&common), type_name(own));
            let message = format!("'{}' ({a}) and '{name}' ({b}) have no common type", first.name);
            let error = Error::new(ErrorKind::NoCommonType, message).at(name.location());
            let text = [first, column].into_iter().find(|column| column.is_text());
            return Err(match text.filter(|_| common.is_numeric() || own.is_numeric()) {
                Some(text) => error.with_text_use(text.name.as_str(), Wanted::Number),
                None => error,
            });
        };
        if wider != common {
            (common, widest) = (wider, at);
        }
    }
    Ok(common)
}

/// Fails if two of a stage's output columns share a name.
pub(super) fn check_distinct<'a>(names: impl IntoIterator<Item = &'a Text>) -> Result<()> {
    let mut seen = HashSet::new();
    match names.into_iter().find(|name| !seen.insert(name.as_str())) {
        Some(name) => Err(Error::schema(format!("two output columns would be called '{name}'"))
            .at(name.location())),
        None => Ok(()),
    }
}
