//! Painless in jobs: the function `painless`, the aggregate `scripted_metric` and the step `ingest`.
//!
//! A call names no columns. `arguments` compiles its scripts and adds the fields that they read as
//! further operands, so that the planner prunes a scan for a script as for any other call.

mod arguments;
mod column;
mod function;
mod ingest;
mod metric;
mod rows;

use pivotry_base::{Error, Result};
use pivotry_painless::{Context, Program};
use serde_json::{Map, Value as Json};

use crate::job::Text;
pub(crate) use function::{FUNCTION, call};
pub(crate) use ingest::{Ingested, Pipeline, called_pipelines};
pub(crate) use metric::{AGGREGATE, aggregate};

/// What a script is for, which decides what it can see.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// That of `painless(...)`.
    Row,
    /// The first of `scripted_metric(...)`, which fills a new `state`.
    Init,
    /// The second, which runs on each row.
    Map,
    /// The third, which runs on the finished `state`.
    Combine,
    /// The last, which runs on `states`.
    Reduce,
}

impl Role {
    /// The variable that it is given.
    fn variable(self) -> &'static str {
        match self {
            Self::Row => "_value",
            Self::Init | Self::Map | Self::Combine => "state",
            Self::Reduce => "states",
        }
    }

    fn has_row(self) -> bool {
        matches!(self, Self::Row | Self::Map)
    }

    fn context<'a>(self, variables: &'a [&'a str], params: &'a Map<String, Json>) -> Context<'a> {
        let (has_row, may_emit) = (self.has_row(), self == Self::Row);
        Context { variables, params: Some(params), has_row, may_emit }
    }
}

/// What a script shows without any data.
#[derive(Debug)]
pub struct Checked {
    /// The fields of `doc` that it names.
    pub fields: Vec<String>,
    /// Whether it also reads fields whose names it computes.
    pub computes_names: bool,
    /// False if it is sure to give at most one value.
    pub may_give_many: bool,
}

/// Compiles a script, whose `params` are JSON or empty, and points into it if that fails.
pub fn check(source: &Text, params: &str, role: Role) -> Result<Checked> {
    let (mut program, params) = (Program::new(0), parsed_params(params)?);
    let script = program.compile(source, &role.context(&[role.variable()], &params));
    let script = script.map_err(|error| {
        let place = source.locate(error.span().unwrap_or(0..source.len()));
        Error::job(error.describe(source)).at(place)
    })?;
    let reads = program.reads();
    Ok(Checked {
        fields: reads.fields.clone(),
        computes_names: reads.computed_fields,
        may_give_many: script.may_give_many(),
    })
}

fn parsed_params(json: &str) -> Result<Map<String, Json>> {
    serde_json::from_str(if json.is_empty() { "{}" } else { json })
        .map_err(|error| Error::job(format!("a script's params must be a JSON object: {error}")))
}

/// One of our errors, on its way through a script.
fn within_script(error: Error) -> pivotry_painless::Error {
    pivotry_painless::Error::fatal(error.message())
}
