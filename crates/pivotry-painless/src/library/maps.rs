//! Maps and their entries.

use super::collections::to_copy;
use super::{Function, Method, no_element};
use crate::machine::Run;
use crate::value::Part;
use crate::{Result, Value};

fn get(run: &mut Run, map: Value, key: Value) -> Result<Value> {
    Ok(run.heap.get(map.object()?, key)?.unwrap_or(Value::Null))
}

fn put(run: &mut Run, map: Value, key: Value, value: Value) -> Result<Value> {
    Ok(run.heap.put(map.object()?, key, value)?.unwrap_or(Value::Null))
}

/// Stores what a function computed, where null means that the key is to go.
fn store(run: &mut Run, map: Value, key: Value, value: Value) -> Result<Value> {
    match value {
        Value::Null => run.heap.remove(map.object()?, key).and(Ok(value)),
        _ => put(run, map, key, value).and(Ok(value)),
    }
}

fn entries(run: &mut Run, map: Value) -> Result<Vec<(Value, Value)>> {
    let Value::Map(id) = map else { return Err(map.mismatch("a Map")) };
    run.heap.entries(id)
}

fn put_all(run: &mut Run, to: Value, from: Value) -> Result<Value> {
    entries(run, from)?
        .into_iter()
        .try_for_each(|(key, value)| put(run, to, key, value).map(drop))?;
    Ok(Value::Null)
}

/// Stores a value, or what `combine` makes of the old one and this.
pub(super) fn merge(
    run: &mut Run,
    map: Value,
    key: Value,
    value: Value,
    combine: Value,
) -> Result<Value> {
    let new = match get(run, map, key)? {
        Value::Null => value,
        old => run.call(combine, &[old, value])?,
    };
    store(run, map, key, new)
}

pub(super) fn method(name: &str, arguments: usize) -> Option<Method> {
    Some(match (name, arguments) {
        ("size", 0) => |run, this, _| Ok(Value::size(run.heap.size(this))),
        ("isEmpty", 0) => |run, this, _| Ok(Value::Bool(run.heap.size(this) == 0)),
        ("get", 1) => |run, this, a| get(run, this, a[0]),
        ("getOrDefault", 2) => {
            |run, this, a| Ok(run.heap.get(this.object()?, a[0])?.unwrap_or(a[1]))
        }
        ("containsKey", 1) => {
            |run, this, a| Ok(Value::Bool(run.heap.get(this.object()?, a[0])?.is_some()))
        }
        ("containsValue", 1) => |run, this, a| {
            run.heap.contains(Value::View(this.object()?, Part::Values), a[0]).map(Value::Bool)
        },
        ("put", 2) => |run, this, a| put(run, this, a[0], a[1]),
        ("putAll", 1) => |run, this, a| put_all(run, this, a[0]),
        ("putIfAbsent", 2) => |run, this, a| match get(run, this, a[0])? {
            Value::Null => put(run, this, a[0], a[1]),
            old => Ok(old),
        },
        ("replace", 2) => |run, this, a| match run.heap.get(this.object()?, a[0])? {
            Some(_) => put(run, this, a[0], a[1]),
            None => Ok(Value::Null),
        },
        ("computeIfAbsent", 2) => |run, this, a| match get(run, this, a[0])? {
            Value::Null => run.call(a[1], &a[..1]).and_then(|new| store(run, this, a[0], new)),
            old => Ok(old),
        },
        ("computeIfPresent", 2) => |run, this, a| match get(run, this, a[0])? {
            Value::Null => Ok(Value::Null),
            old => run.call(a[1], &[a[0], old]).and_then(|new| store(run, this, a[0], new)),
        },
        ("compute", 2) => |run, this, a| {
            let old = get(run, this, a[0])?;
            run.call(a[1], &[a[0], old]).and_then(|new| store(run, this, a[0], new))
        },
        ("merge", 3) => |run, this, a| merge(run, this, a[0], a[1], a[2]),
        ("remove", 1) => {
            |run, this, a| Ok(run.heap.remove(this.object()?, a[0])?.unwrap_or(Value::Null))
        }
        ("clear", 0) => |run, this, _| run.heap.clear_table(this.object()?).map(|()| Value::Null),
        ("keySet", 0) => |_, this, _| Ok(Value::View(this.object()?, Part::Keys)),
        ("values", 0) => |_, this, _| Ok(Value::View(this.object()?, Part::Values)),
        ("entrySet", 0) => |_, this, _| Ok(Value::View(this.object()?, Part::Entries)),
        ("forEach" | "each", 1) => |run, this, a| {
            let mut entries = entries(run, this)?.into_iter();
            entries.try_fold(Value::Null, |none, entry| {
                run.call(a[0], &[entry.0, entry.1]).and(Ok(none))
            })
        },
        ("replaceAll", 1) => |run, this, a| {
            for (key, old) in entries(run, this)? {
                run.call(a[0], &[key, old]).and_then(|new| put(run, this, key, new))?;
            }
            Ok(Value::Null)
        },
        ("firstKey", 0) => |run, this, _| Ok(entries(run, this)?.first().ok_or_else(no_element)?.0),
        ("lastKey", 0) => |run, this, _| Ok(entries(run, this)?.last().ok_or_else(no_element)?.0),
        ("firstEntry", 0) => |run, this, _| {
            let entries = run.heap.items(Value::View(this.object()?, Part::Entries))?;
            Ok(entries.first().copied().unwrap_or(Value::Null))
        },
        ("lastEntry", 0) => |run, this, _| {
            Ok(run
                .heap
                .items(Value::View(this.object()?, Part::Entries))?
                .pop()
                .unwrap_or(Value::Null))
        },
        _ => return None,
    })
}

/// An entry's key, at 0, or its value, at 1.
pub(super) fn entry_part(run: &Run, entry: Value, part: usize) -> Result<Value> {
    let Value::Entry(id) = entry else { return Err(entry.mismatch("a Map.Entry")) };
    Ok(run.heap.slice(id)[part])
}

pub(super) fn entry_method(name: &str, arguments: usize) -> Option<Method> {
    Some(match (name, arguments) {
        ("getKey", 0) => |run, this, _| entry_part(run, this, 0),
        ("getValue", 0) => |run, this, _| entry_part(run, this, 1),
        ("setValue", 1) => |run, this, a| {
            let (id, key) = (this.object()?, entry_part(run, this, 0)?);
            run.heap.edit_list(Value::List(id), |pair| pair[1] = a[0])?;
            put(run, run.heap.origin(id).0, key, a[0])
        },
        _ => return None,
    })
}

fn new_map(run: &mut Run, arguments: &[Value], is_sorted: bool) -> Result<Value> {
    let map = Value::Map(run.heap.table_of(is_sorted));
    to_copy(arguments)?.map_or(Ok(map), |source| put_all(run, map, source).and(Ok(map)))
}

pub(super) fn function(class: &str, name: &str, arguments: usize) -> Option<Function> {
    Some(match (class, name, arguments) {
        ("HashMap" | "LinkedHashMap", "new", 0 | 1) | ("Collections", "emptyMap", 0) => {
            |run, a| new_map(run, a, false)
        }
        ("TreeMap", "new", 0 | 1) => |run, a| new_map(run, a, true),
        _ => return None,
    })
}
