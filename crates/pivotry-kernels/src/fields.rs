//! Rules for the columns of any result.

use std::collections::HashMap;

use arrow::array::{ArrayRef, RecordBatch};
use arrow::datatypes::Field;
use pivotry_base::{Error, Result};

use crate::expr::Expr;

/// An expression, and the name of the column that it becomes.
#[derive(Clone, Debug)]
pub struct Named {
    /// The column's name.
    pub name: String,
    /// Its values.
    pub expr: Expr,
}

impl From<Expr> for Named {
    /// A column or a struct's member keeps its own name; anything else is named by its text.
    fn from(expr: Expr) -> Self {
        let name = expr.path().and_then(|mut path| path.pop()).unwrap_or_else(|| expr.to_string());
        Self { name, expr }
    }
}

impl Named {
    /// The column that it becomes.
    pub fn field(&self) -> Field {
        self.expr.field(&self.name)
    }
}

pub(crate) fn evaluate(columns: &[Named], batch: &RecordBatch) -> Result<Vec<ArrayRef>> {
    columns.iter().map(|column| column.expr.evaluate(batch)).collect()
}

/// Fails if two columns have one name. `origin` says where the column with an index came from.
pub fn check_distinct(fields: &[Field], origin: impl Fn(usize) -> String) -> Result<()> {
    let mut seen = HashMap::with_capacity(fields.len());
    for (index, field) in fields.iter().enumerate() {
        if let Some(earlier) = seen.insert(field.name(), index) {
            let (name, earlier, later) = (field.name(), origin(earlier), origin(index));
            let error = Error::schema(format!(
                "two columns would be called '{name}': {earlier}, and {later}"
            ));
            return Err(error.with_help("give one of them another name"));
        }
    }
    Ok(())
}

/// Gives a new column the extension type of the one that its values come from. Other metadata, such as
/// a field id, describes that column alone.
pub(crate) fn like(source: &Field, mut field: Field) -> Field {
    if source.data_type() == field.data_type() {
        for (key, value) in
            source.metadata().iter().filter(|(key, _)| key.starts_with("ARROW:extension:"))
        {
            field.metadata_mut().insert(key.clone(), value.clone());
        }
    }
    field
}
