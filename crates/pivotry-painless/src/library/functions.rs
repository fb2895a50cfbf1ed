//! Calling and composing functions, comparators among them.

use std::cmp::Ordering;
use std::sync::Arc;

use super::maps::entry_part;
use super::{Function, Method};
use crate::machine::Run;
use crate::{Error, Result, Value};

/// A function value made of others, which `code` gets before its own `N` arguments.
pub(super) fn composed<const N: usize>(
    run: &mut Run,
    parts: &[Value],
    code: fn(&mut Run, &[Value], [Value; N]) -> Result<Value>,
) -> Result<Value> {
    let checked = move |run: &mut Run, parts: &[Value], given: &[Value]| {
        let mismatch = |_| {
            Error::argument(format!(
                "a function of {N} parameters is given {} arguments",
                given.len()
            ))
        };
        code(run, parts, given.try_into().map_err(mismatch)?)
    };
    Ok(run.heap.function(Arc::new(checked), parts))
}

/// The order of two values by a comparator, or else their natural one.
pub(super) fn compare(
    run: &mut Run,
    comparator: Option<&Value>,
    a: Value,
    b: Value,
) -> Result<Ordering> {
    match comparator {
        None | Some(Value::Null) => run.heap.order(a, b),
        Some(comparator) => {
            let sign = run.call(*comparator, &[a, b])?.double()?;
            Ok(sign.partial_cmp(&0.0).unwrap_or(Ordering::Equal))
        }
    }
}

fn sign(run: &mut Run, comparator: Option<&Value>, a: Value, b: Value) -> Result<Value> {
    compare(run, comparator, a, b).map(|order| Value::Int(order as i32))
}

fn reversed(run: &mut Run, comparator: &[Value]) -> Result<Value> {
    composed(run, comparator, |run, parts, [a, b]| sign(run, parts.first(), b, a))
}

/// Compares by a key, perhaps with a comparator for the keys.
fn comparing(run: &mut Run, parts: &[Value]) -> Result<Value> {
    composed(run, parts, |run, parts, [a, b]| {
        let (a, b) = (run.call(parts[0], &[a])?, run.call(parts[0], &[b])?);
        sign(run, parts.get(1), a, b)
    })
}

fn then(run: &mut Run, first: Value, second: Value) -> Result<Value> {
    composed(run, &[first, second], |run, parts, [a, b]| match sign(run, parts.first(), a, b)? {
        // Java tells a comparator from a key by its type; here only trying shows which it is.
        Value::Int(0) => match sign(run, parts.get(1), a, b) {
            Err(error) if !error.is_fatal() => {
                let by_key = comparing(run, &parts[1..])?;
                sign(run, Some(&by_key), a, b)
                    .map_err(|other| if other.is_fatal() { other } else { error })
            }
            sign => sign,
        },
        sign => Ok(sign),
    })
}

pub(super) fn method(name: &str, arguments: usize) -> Option<Method> {
    Some(match (name, arguments) {
        ("apply" | "test" | "accept" | "applyAsDouble" | "applyAsInt" | "applyAsLong", 1 | 2)
        | ("get", 0)
        | ("compare", 2) => |run, this, a| run.call(this, a),
        ("reversed", 0) => |run, this, _| reversed(run, &[this]),
        ("thenComparing", 1) => |run, this, a| then(run, this, a[0]),
        ("thenComparing", 2)
        | ("thenComparingInt" | "thenComparingLong" | "thenComparingDouble", 1) => {
            |run, this, a| comparing(run, a).and_then(|second| then(run, this, second))
        }
        ("negate", 0) => |run, this, _| {
            composed(run, &[this], |run, parts, [a]| {
                Ok(Value::Bool(!run.call(parts[0], &[a])?.boolean()?))
            })
        },
        ("andThen", 1) => |run, this, a| {
            composed(run, &[this, a[0]], |run, parts, [a]| {
                run.call(parts[0], &[a]).and_then(|between| run.call(parts[1], &[between]))
            })
        },
        _ => return None,
    })
}

pub(super) fn function(class: &str, name: &str, arguments: usize) -> Option<Function> {
    Some(match (class, name, arguments) {
        ("Function", "identity", 0) => |run, _| composed(run, &[], |_, _, [a]| Ok(a)),
        ("Comparator", "naturalOrder", 0) => {
            |run, _| composed(run, &[], |run, _, [a, b]| sign(run, None, a, b))
        }
        ("Comparator" | "Collections", "reverseOrder", 0 | 1) => reversed,
        ("Comparator", "comparing", 1 | 2)
        | ("Comparator", "comparingInt" | "comparingLong" | "comparingDouble", 1) => comparing,
        ("Map.Entry", "comparingByKey", 0 | 1) => |run, a| {
            composed(run, a, |run, parts, [a, b]| {
                sign(run, parts.first(), entry_part(run, a, 0)?, entry_part(run, b, 0)?)
            })
        },
        ("Map.Entry", "comparingByValue", 0 | 1) => |run, a| {
            composed(run, a, |run, parts, [a, b]| {
                sign(run, parts.first(), entry_part(run, a, 1)?, entry_part(run, b, 1)?)
            })
        },
        _ => return None,
    })
}
