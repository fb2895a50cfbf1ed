//! `String` and `StringBuilder`. Scripts count in units of UTF-16, while texts are kept in UTF-8.

use std::ops::Range;

use super::{Function, Method};
use crate::heap::Object;
use crate::machine::Run;
use crate::types::Type;
use crate::{Error, Result, Value};

/// The length in units.
pub(super) fn units(text: &str) -> usize {
    if text.is_ascii() { text.len() } else { text.encode_utf16().count() }
}

/// The byte at which a unit starts, or else the next character does.
fn byte_at(text: &str, unit: usize) -> usize {
    if text.is_ascii() {
        return unit.min(text.len());
    }
    let mut passed = 0;
    let mut chars = text.char_indices().skip_while(|(_, next)| {
        passed += next.len_utf16();
        passed - next.len_utf16() < unit
    });
    chars.next().map_or(text.len(), |(at, _)| at)
}

/// The bytes from a first position to a second, or else to the end.
fn part(text: &str, bounds: &[Value]) -> Result<Range<usize>> {
    let length = units(text) as i64;
    let (start, end) = (bounds[0].long()?, bounds.get(1).map_or(Ok(length), |end| end.long())?);
    if !(0 <= start && start <= end && end <= length) {
        let message = format!("{start} to {end} is out of bounds for a text of length {length}");
        return Err(Error::thrown("StringIndexOutOfBoundsException", message));
    }
    Ok(byte_at(text, start as usize)..byte_at(text, end as usize))
}

/// A string, or a `char` as one.
fn piece(run: &mut Run, value: Value) -> Result<std::sync::Arc<str>> {
    match value {
        Value::Char(_) => run.heap.print(value).map(Into::into),
        _ => run.heap.string(value),
    }
}

fn test(run: &mut Run, this: Value, other: Value, holds: fn(&str, &str) -> bool) -> Result<Value> {
    Ok(Value::Bool(holds(&run.heap.string(this)?, &piece(run, other)?)))
}

fn changed(run: &mut Run, this: Value, change: fn(&str) -> String) -> Result<Value> {
    let text = run.heap.string(this)?;
    Ok(run.heap.text(change(&text)))
}

/// A `String[]`.
pub(super) fn array_of<'a>(run: &mut Run, pieces: impl Iterator<Item = &'a str>) -> Result<Value> {
    let items = pieces.map(|piece| run.heap.spend(1).map(|()| run.heap.text(piece)));
    let items = items.collect::<Result<_>>()?;
    Ok(Value::Array(run.heap.list(items).object()?, Type::named("String").unwrap_or(Type::ANY)))
}

pub(super) fn method(name: &str, arguments: usize) -> Option<Method> {
    Some(match (name, arguments) {
        ("length", 0) => |run, this, _| Ok(Value::size(units(&run.heap.string(this)?))),
        ("isEmpty", 0) => |run, this, _| Ok(Value::Bool(run.heap.str(this.object()?).is_empty())),
        ("isBlank", 0) => |run, this, _| Ok(Value::Bool(run.heap.string(this)?.trim().is_empty())),
        ("charAt", 1) => |run, this, a| {
            let text = run.heap.string(this)?;
            let at = a[0].position(units(&text))?;
            let unit = if text.is_ascii() {
                Some(text.as_bytes()[at].into())
            } else {
                text.encode_utf16().nth(at)
            };
            Ok(Value::Char(unit.unwrap_or_default()))
        },
        ("toCharArray", 0) => |run, this, _| {
            let text = run.heap.string(this)?;
            run.heap.spend(text.len())?;
            let items = run.heap.list(text.encode_utf16().map(Value::Char).collect());
            Ok(Value::Array(items.object()?, Type::of_value(Value::Char(0))))
        },
        ("substring" | "subSequence", 1 | 2) => |run, this, a| {
            let text = run.heap.string(this)?;
            Ok(run.heap.text(&text[part(&text, a)?]))
        },
        ("indexOf", 1 | 2) => |run, this, a| {
            let (text, wanted) = (run.heap.string(this)?, piece(run, a[0])?);
            let start = byte_at(&text, a.get(1).map_or(Ok(0), |from| from.long())?.max(0) as usize);
            Ok(Value::found(text[start..].find(&*wanted).map(|at| units(&text[..start + at]))))
        },
        ("lastIndexOf", 1 | 2) => |run, this, a| {
            let (text, wanted) = (run.heap.string(this)?, piece(run, a[0])?);
            let last = usize::try_from(a.get(1).map_or(Ok(i64::MAX), |from| from.long())?).ok();
            let end =
                last.map(|last| text.floor_char_boundary(byte_at(&text, last) + wanted.len()));
            let found = end.and_then(|end| text[..end].rfind(&*wanted));
            Ok(Value::found(found.map(|at| units(&text[..at]))))
        },
        ("contains", 1) => |run, this, a| test(run, this, a[0], |text, part| text.contains(part)),
        ("startsWith", 1) => {
            |run, this, a| test(run, this, a[0], |text, part| text.starts_with(part))
        }
        ("endsWith", 1) => |run, this, a| test(run, this, a[0], |text, part| text.ends_with(part)),
        ("equalsIgnoreCase", 1) => |run, this, a| match a[0] {
            Value::Null => Ok(Value::Bool(false)),
            other => test(run, this, other, |a, b| a.to_lowercase() == b.to_lowercase()),
        },
        ("compareToIgnoreCase", 1) => |run, this, a| {
            let (own, other) =
                (changed(run, this, str::to_lowercase)?, changed(run, a[0], str::to_lowercase)?);
            run.heap.compare_to(own, other).map(Value::Int)
        },
        ("concat", 1) => |run, this, a| run.heap.joined(&[this, a[0]], ""),
        ("trim", 0) => {
            |run, this, _| changed(run, this, |text| text.trim_matches(|c| c <= ' ').to_owned())
        }
        ("strip", 0) => |run, this, _| changed(run, this, |text| text.trim().to_owned()),
        ("toLowerCase", 0 | 1) => |run, this, _| changed(run, this, str::to_lowercase),
        ("toUpperCase", 0 | 1) => |run, this, _| changed(run, this, str::to_uppercase),
        ("replace", 2) => |run, this, a| {
            let (text, old, new) = (run.heap.string(this)?, piece(run, a[0])?, piece(run, a[1])?);
            let added = text.matches(&*old).count().saturating_mul(new.len());
            run.heap.make_room(added)?;
            run.heap.spend_bytes(added)?;
            Ok(run.heap.text(text.replace(&*old, &new)))
        },
        ("splitOnToken", 1 | 2) => |run, this, a| {
            let (text, token) = (run.heap.string(this)?, piece(run, a[0])?);
            let most = usize::try_from(a.get(1).map_or(Ok(0), |most| most.long())?).ok();
            let most = if token.is_empty() { Some(1) } else { most.filter(|&most| most > 0) };
            array_of(run, text.splitn(most.unwrap_or(usize::MAX), &*token))
        },
        ("hashCode", 0) => |run, this, _| {
            let add = |hash: i32, unit| hash.wrapping_mul(31).wrapping_add(i32::from(unit));
            Ok(Value::Int(run.heap.string(this)?.encode_utf16().fold(0, add)))
        },
        _ => return None,
    })
}

/// Replaces some bytes of a builder, and gives the builder.
fn splice(run: &mut Run, this: Value, bytes: Range<usize>, new: &str) -> Result<Value> {
    run.heap.edit(this.object()?, |object| {
        if let Object::Builder(text) = object {
            text.replace_range(bytes, new);
        }
    })?;
    Ok(this)
}

pub(super) fn builder_method(name: &str, arguments: usize) -> Option<Method> {
    Some(match (name, arguments) {
        ("append", 1) => |run, this, a| {
            let (new, end) = (run.heap.print(a[0])?, run.heap.str(this.object()?).len());
            splice(run, this, end..end, &new)
        },
        // It is asked for in loops that append, where copying the text each time would add up.
        ("length", 0) => |run, this, _| {
            run.heap.spend_bytes(run.heap.str(this.object()?).len() / 16)?;
            Ok(Value::size(units(run.heap.str(this.object()?))))
        },
        ("insert", 2) => |run, this, a| {
            let (new, at) = (run.heap.print(a[1])?, part(&run.heap.string(this)?, &a[..1])?.start);
            splice(run, this, at..at, &new)
        },
        ("setLength", 1) | ("delete", 2) => |run, this, a| {
            let bytes = part(&run.heap.string(this)?, a)?;
            splice(run, this, bytes, "")
        },
        ("deleteCharAt", 1) => |run, this, a| {
            let bytes =
                part(&run.heap.string(this)?, &[a[0], Value::Long(a[0].long()?.wrapping_add(1))])?;
            splice(run, this, bytes, "")
        },
        ("reverse", 0) => |run, this, _| {
            let text = run.heap.string(this)?;
            splice(run, this, 0..text.len(), &text.chars().rev().collect::<String>())
        },
        _ => return None,
    })
}

pub(super) fn function(class: &str, name: &str, arguments: usize) -> Option<Function> {
    Some(match (class, name, arguments) {
        ("String", "valueOf" | "new", 1) => |run, a| run.heap.printed(a[0]),
        ("String", "join", 2) => |run, a| {
            let (separator, items) = (run.heap.string(a[0])?, run.heap.items(a[1])?);
            run.heap.joined(&items, &separator)
        },
        ("StringBuilder", "new", 0 | 1) => |run, a| {
            let start = a.first().filter(|start| start.as_long().is_none());
            let text = start.map(|start| run.heap.string(*start)).transpose()?.unwrap_or_default();
            Ok(Value::Builder(run.heap.add(Object::Builder(text.to_string()))))
        },
        _ => return None,
    })
}
