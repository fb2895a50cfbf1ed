//! `doc` and its fields as values of their own, for where the compiler could not see through them.

use super::Method;
use crate::machine::Run;
use crate::{Error, Result, Value};

#[cold]
pub(crate) fn no_value(field: &str) -> Error {
    let message = format!("a row has no value for '{field}' (test doc['{field}'].size() first)");
    Error::thrown("IllegalStateException", message)
}

pub(crate) fn field_list(run: &mut Run, name: Value, values: Vec<Value>) -> Result<Value> {
    run.heap.spend(values.len())?;
    Ok(Value::Field(run.heap.owned_list(values, name, 0)))
}

pub(crate) fn field_named(run: &mut Run, name: Value) -> Result<Value> {
    let values = run.row.values_named(&run.heap.string(name)?, run.heap)?;
    field_list(run, name, values.unwrap_or_default())
}

pub(super) fn doc_method(name: &str, arguments: usize) -> Option<Method> {
    Some(match (name, arguments) {
        ("get", 1) => |run, _, a| field_named(run, a[0]),
        ("containsKey", 1) => |run, _, a| {
            Ok(Value::Bool(run.row.values_named(&run.heap.string(a[0])?, run.heap)?.is_some()))
        },
        _ => return None,
    })
}

pub(super) fn method(name: &str, arguments: usize) -> Option<Method> {
    Some(match (name, arguments) {
        ("getValues", 0) => |_, this, _| Ok(this),
        ("getValue", 0) => |run, this, _| match run.heap.slice(this.object()?).first() {
            Some(value) => Ok(*value),
            None => Err(no_value(&run.heap.string(run.heap.origin(this.object()?).0)?)),
        },
        _ => return None,
    })
}
