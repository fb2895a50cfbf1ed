//! What happens to the rows of the result: an ingest pipeline, and then the retention policy.

use std::path::Path;
use std::time::Duration;

use pivotry_base::{Error, ErrorKind, Result};

use super::fields::{Fields, Mapping};
use crate::dialects::columns::Columns;
use crate::dialects::foreign::Translate;
use crate::dialects::search::condition::Condition;
use crate::dialects::search::date_math::interval;
use crate::dialects::search::values::{Kind, Values};
use crate::dialects::sql;
use crate::job::{Ingest, Otherwise, Require, Step, Tables, Text};

/// The pipeline with an id, which is read once the data folder is known.
#[derive(Debug)]
pub(super) struct Pipeline(pub Text);

impl Translate for Pipeline {
    fn translate(&self, _: Columns) -> Result<Vec<Step>> {
        Err(Error::internal("a pipeline was not loaded"))
    }

    fn load(&self, folder: &Path) -> Result<Option<Step>> {
        let document = |id: &str| {
            Tables::check_name(id)?;
            let path = folder.join("_ingest").join("pipeline").join(format!("{id}.json"));
            let text = std::fs::read_to_string(&path).map_err(|error| {
                Error::new(
                    ErrorKind::Io,
                    format!("cannot read the pipeline '{id}' from {}: {error}", path.display()),
                )
            })?;
            serde_json::from_str(text.trim_start_matches('\u{feff}')).map_err(|error| {
                Error::job(format!("the pipeline {} is not valid JSON: {error}", path.display()))
            })
        };
        Ingest::load(&self.0, document).map(|ingest| Some(Step::Ingest(ingest)))
    }
}

#[derive(Debug)]
pub(super) struct Retention {
    pub field: Text,
    pub max_age: Duration,
    /// Whether a pipeline comes before, which may give the field to no row.
    pub follows_pipeline: bool,
}

impl Retention {
    fn step(&self, fields: &Fields) -> Result<Step> {
        let Self { field, max_age, follows_pipeline } = self;
        let values = match fields.schema {
            None if *follows_pipeline => {
                Values::list(format!("values_at(struct(*), {})", sql::text(field)), Kind::Unknown)
            }
            _ => fields.values(field)?,
        };
        let times = if values.kind.is_date() { values } else { values.instants() };
        let is_old =
            times.any(|x| Ok(Condition::Test(format!("{x} < now() - {}", interval(*max_age)))))?;
        let require = Require::new().condition(field.reworded(is_old.negated().to_string()));
        let message = format!("'{field}' is older than the retention policy allows");
        Ok(require.otherwise(Otherwise::Drop).message(message).into())
    }
}

impl Translate for Retention {
    fn translate(&self, input: Columns) -> Result<Vec<Step>> {
        Ok(vec![self.step(&Fields::new(&Mapping::default(), input.schema()))?])
    }

    fn warnings(&self, input: Columns) -> Vec<String> {
        let mapping = Mapping::default();
        let fields = Fields::new(&mapping, input.schema());
        self.step(&fields).map_or(Vec::new(), |_| fields.into_warnings())
    }
}
