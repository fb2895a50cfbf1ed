//! Streams, which compute each stage at once, their collectors, and `Optional`.

use std::cmp::Ordering;

use super::collections::{add, extreme, filtered, in_order, mapped, new_set, to_array};
use super::functions::composed;
use super::maps::merge;
use super::{Function, Method, no_element};
use crate::machine::Run;
use crate::number::Operator;
use crate::{Error, Result, Value};

pub(super) fn stream(run: &mut Run, items: Vec<Value>) -> Result<Value> {
    run.heap.list(items).object().map(Value::Stream)
}

fn optional(run: &mut Run, item: Option<Value>) -> Result<Value> {
    let items = item.into_iter().filter(|item| *item != Value::Null).collect();
    run.heap.list(items).object().map(Value::Optional)
}

fn sum(run: &mut Run, items: Value) -> Result<Value> {
    let mut items = run.heap.items(items)?.into_iter();
    let first = items.next().unwrap_or(Value::Int(0));
    items.try_fold(first, |sum, item| item.double().and(Operator::Add.apply(sum, item, run.heap)))
}

fn to_list(run: &mut Run, items: Value) -> Result<Value> {
    run.heap.items(items).map(|items| run.heap.list(items))
}

/// A stream of numbers of one type.
fn numbers(
    run: &mut Run,
    this: Value,
    arguments: &[Value],
    typed: fn(Value) -> Result<Value>,
) -> Result<Value> {
    let items =
        mapped(run, this, arguments.first())?.into_iter().map(typed).collect::<Result<_>>()?;
    stream(run, items)
}

/// The items before a position, and those from it on.
fn split(run: &mut Run, this: Value, at: Value) -> Result<(Vec<Value>, Vec<Value>)> {
    let mut items = run.heap.items(this)?;
    let rest = items.split_off(at.position(usize::MAX)?.min(items.len()));
    Ok((items, rest))
}

pub(super) fn method(name: &str, arguments: usize) -> Option<Method> {
    Some(match (name, arguments) {
        ("filter", 1) => {
            |run, this, a| filtered(run, this, a[0]).and_then(|items| stream(run, items))
        }
        ("map" | "mapToObj", 1) | ("boxed", 0) => |run, this, a| numbers(run, this, a, Ok),
        ("mapToDouble", 1) => {
            |run, this, a| numbers(run, this, a, |item| item.double().map(Value::Double))
        }
        ("mapToLong", 1) => {
            |run, this, a| numbers(run, this, a, |item| item.long().map(Value::Long))
        }
        ("mapToInt", 1) => {
            |run, this, a| numbers(run, this, a, |item| Ok(Value::Int(item.long()? as i32)))
        }
        ("flatMap", 1) => |run, this, a| {
            let all = run.heap.list(Vec::new());
            for part in mapped(run, this, a.first())? {
                run.heap.items(part).and_then(|items| add(run, all, &items))?;
            }
            all.object().map(Value::Stream)
        },
        ("sorted", 0 | 1) => {
            |run, this, a| in_order(run, this, a.first()).and_then(|items| stream(run, items))
        }
        ("distinct", 0) => |run, this, _| {
            let set = new_set(run, &[this], false)?;
            run.heap.items(set).and_then(|items| stream(run, items))
        },
        ("limit", 1) => {
            |run, this, a| split(run, this, a[0]).and_then(|(first, _)| stream(run, first))
        }
        ("skip", 1) => {
            |run, this, a| split(run, this, a[0]).and_then(|(_, rest)| stream(run, rest))
        }
        ("count", 0) => |run, this, _| Ok(Value::Long(run.heap.size(this) as i64)),
        ("sum", 0) => |run, this, _| sum(run, this),
        ("average", 0) => |run, this, _| {
            let items = run.heap.items(this)?;
            let sum = items.iter().map(|item| item.double()).sum::<Result<f64>>()?;
            optional(run, items.first().map(|_| Value::Double(sum / items.len() as f64)))
        },
        ("min", 0 | 1) => |run, this, a| {
            extreme(run, this, a.first(), Ordering::Less).and_then(|item| optional(run, item))
        },
        ("max", 0 | 1) => |run, this, a| {
            extreme(run, this, a.first(), Ordering::Greater).and_then(|item| optional(run, item))
        },
        ("findFirst" | "findAny", 0) => {
            |run, this, _| optional(run, run.heap.slice(this.object()?).first().copied())
        }
        ("anyMatch", 1) => |run, this, a| Ok(Value::Bool(has(run, this, a[0], true)?)),
        ("allMatch", 1) => |run, this, a| Ok(Value::Bool(!has(run, this, a[0], false)?)),
        ("noneMatch", 1) => |run, this, a| Ok(Value::Bool(!has(run, this, a[0], true)?)),
        ("reduce", 1) => |run, this, a| {
            let mut items = run.heap.items(this)?.into_iter();
            let result = items
                .next()
                .map(|first| items.try_fold(first, |all, item| run.call(a[0], &[all, item])));
            optional(run, result.transpose()?)
        },
        ("reduce", 2) => |run, this, a| {
            run.heap
                .items(this)?
                .into_iter()
                .try_fold(a[0], |all, item| run.call(a[1], &[all, item]))
        },
        ("forEach", 1) => |run, this, a| mapped(run, this, a.first()).and(Ok(Value::Null)),
        ("toArray", 0) => to_array,
        ("toList", 0) => |run, this, _| to_list(run, this),
        ("collect", 1) => |run, this, a| run.call(a[0], &[this]),
        _ => return None,
    })
}

/// Whether a test has this `outcome` for any item. It stops at the first.
fn has(run: &mut Run, items: Value, test: Value, outcome: bool) -> Result<bool> {
    let mut items = run.heap.items(items)?.into_iter();
    items.try_fold(false, |found, item| Ok(found || run.call(test, &[item])?.boolean()? == outcome))
}

fn held(run: &Run, optional: Value) -> Result<Option<Value>> {
    Ok(run.heap.slice(optional.object()?).first().copied())
}

pub(super) fn optional_method(name: &str, arguments: usize) -> Option<Method> {
    Some(match (name, arguments) {
        ("get" | "getAsDouble" | "getAsLong" | "getAsInt", 0) => {
            |run, this, _| held(run, this)?.ok_or_else(no_element)
        }
        ("isPresent", 0) => |run, this, _| Ok(Value::Bool(held(run, this)?.is_some())),
        ("orElse", 1) => |run, this, a| Ok(held(run, this)?.unwrap_or(a[0])),
        ("map" | "ifPresent", 1) => |run, this, a| {
            let new = held(run, this)?.map(|item| run.call(a[0], &[item])).transpose()?;
            optional(run, new)
        },
        _ => return None,
    })
}

/// Items by their key, each group as a list or else as a further collector makes it.
fn grouped(run: &mut Run, parts: &[Value], [items]: [Value; 1]) -> Result<Value> {
    let groups = run.heap.map();
    for item in run.heap.items(items)? {
        let key = run.call(parts[0], &[item])?;
        let group = run.heap.get(groups, key)?.unwrap_or_else(|| run.heap.list(Vec::new()));
        add(run, group, &[item]).and(run.heap.put(groups, key, group))?;
    }
    if let Some(&collector) = parts.get(1) {
        for (key, group) in run.heap.entries(groups)? {
            run.call(collector, &[group]).and_then(|result| run.heap.put(groups, key, result))?;
        }
    }
    Ok(Value::Map(groups))
}

fn to_map(run: &mut Run, parts: &[Value], [items]: [Value; 1]) -> Result<Value> {
    let refuse = |_: &mut Run, _: &[Value], _: [Value; 2]| {
        Err(Error::thrown("IllegalStateException", "two items have the same key"))
    };
    let combine =
        parts.get(2).map_or_else(|| composed(run, &[], refuse), |combine| Ok(*combine))?;
    let map = parts
        .get(3)
        .map(|new| run.call(*new, &[]))
        .unwrap_or_else(|| Ok(Value::Map(run.heap.map())))?;
    for item in run.heap.items(items)? {
        let (key, value) = (run.call(parts[0], &[item])?, run.call(parts[1], &[item])?);
        merge(run, map, key, value, combine)?;
    }
    Ok(map)
}

/// A collector is a function of all the items.
pub(super) fn function(class: &str, name: &str, arguments: usize) -> Option<Function> {
    Some(match (class, name, arguments) {
        ("Optional", "of" | "ofNullable", 1) | ("Optional", "empty", 0) => {
            |run, a| optional(run, a.first().copied())
        }
        ("Arrays", "stream", 1) => {
            |run, a| run.heap.items(a[0]).and_then(|items| stream(run, items))
        }
        ("Collectors", "toList", 0) => {
            |run, a| composed(run, a, |run, _, [items]| to_list(run, items))
        }
        ("Collectors", "toSet", 0) => {
            |run, a| composed(run, a, |run, _, [items]| new_set(run, &[items], false))
        }
        ("Collectors", "toCollection", 1) => |run, a| {
            composed(run, a, |run, parts, [items]| {
                let (collection, items) = (run.call(parts[0], &[])?, run.heap.items(items)?);
                add(run, collection, &items).and(Ok(collection))
            })
        },
        ("Collectors", "counting", 0) => |run, a| {
            composed(run, a, |run, _, [items]| Ok(Value::Long(run.heap.size(items) as i64)))
        },
        ("Collectors", "joining", 0 | 1) => |run, a| {
            composed(run, a, |run, parts, [items]| {
                let separator = parts.first().map(|text| run.heap.string(*text)).transpose()?;
                let items = run.heap.items(items)?;
                run.heap.joined(&items, &separator.unwrap_or_default())
            })
        },
        ("Collectors", "groupingBy", 1 | 2) => |run, a| composed(run, a, grouped),
        ("Collectors", "toMap", 2..=4) => |run, a| composed(run, a, to_map),
        _ => return None,
    })
}
