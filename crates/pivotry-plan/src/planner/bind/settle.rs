//! `parse_json` and `ingest`, after which the columns' types come from the data.

use pivotry_base::{Error, Result};
use pivotry_kernels::Named;

use super::Input;
use crate::job::{Ingest, Text};
use crate::planner::node::Node;
use crate::scripts::Pipeline;
use crate::settle::Settle;

pub(super) fn parse_json(input: Input, items: &[Text]) -> Result<Node> {
    let column = |Named { expr, .. }| match expr.path() {
        None => {
            Err(Error::job(format!("`parse_json` takes columns, not an expression such as {expr}")))
        }
        Some(_) if expr.value_type().is_string() || expr.value_type().is_null() => Ok(expr),
        Some(_) => Err(Error::schema(format!("`parse_json` takes text, which {expr} is not"))),
    };
    let columns = input.columns(items, &[])?.into_iter().map(column).collect::<Result<_>>()?;
    Ok(Node::Settle(Settle::parse(input.schema, columns)))
}

pub(super) fn ingest(input: Input, step: &Ingest) -> Result<Node> {
    let pipeline = Pipeline::new(step, input.binder().now())?;
    if pipeline.reads_clock {
        input.binder().note_unsteady("now");
    }
    Ok(Node::Settle(Settle::ingest(input.schema, pipeline)))
}
