//! Lists, sets, the views of maps, iterators, and the functions of `Collections`.

use std::cmp::Ordering;

use super::functions::compare;
use super::{Function, Method, no_element};
use crate::heap::{Object, sorted};
use crate::machine::Run;
use crate::types::Type;
use crate::value::Part;
use crate::{Error, Result, Value};

/// Adds items at the end, and says whether there are more than before.
pub(super) fn add(run: &mut Run, to: Value, items: &[Value]) -> Result<Value> {
    let before = run.heap.size(to);
    match to {
        Value::Set(set) => {
            items.iter().try_for_each(|item| run.heap.put(set, *item, Value::Null).map(drop))?
        }
        Value::List(_) | Value::Field(_) => run.heap.edit_list(to, |own| own.extend(items))?,
        _ => return Err(to.mismatch("a List or a Set")),
    }
    Ok(Value::Bool(run.heap.size(to) > before))
}

/// Removes the items that are `unwanted`, from a view's map too, and says whether there were any.
fn remove_where(
    run: &mut Run,
    from: Value,
    mut unwanted: impl FnMut(&mut Run, Value) -> Result<bool>,
) -> Result<Value> {
    let (items, mut kept) = (run.heap.items(from)?, Vec::new());
    let keys = match from {
        Value::Set(id) | Value::View(id, _) => Some(run.heap.items(Value::View(id, Part::Keys))?),
        _ => None,
    };
    for (at, &item) in items.iter().enumerate() {
        match (unwanted(run, item)?, &keys) {
            (false, _) => kept.push(item),
            (true, Some(keys)) => _ = run.heap.remove(from.object()?, keys[at])?,
            (true, None) => {}
        }
    }
    let is_changed = kept.len() < items.len();
    if keys.is_none() {
        run.heap.edit_list(from, |own| *own = kept)?;
    }
    Ok(Value::Bool(is_changed))
}

/// The items for which a function is true.
pub(super) fn filtered(run: &mut Run, items: Value, test: Value) -> Result<Vec<Value>> {
    let items = run.heap.items(items)?.into_iter();
    let tested = items.map(|item| Ok(run.call(test, &[item])?.boolean()?.then_some(item)));
    tested.filter_map(Result::transpose).collect()
}

/// What a function makes of each item, or else the items themselves.
pub(super) fn mapped(run: &mut Run, items: Value, function: Option<&Value>) -> Result<Vec<Value>> {
    let items = run.heap.items(items)?.into_iter();
    items.map(|item| function.map_or(Ok(item), |function| run.call(*function, &[item]))).collect()
}

pub(super) fn in_order(
    run: &mut Run,
    items: Value,
    comparator: Option<&Value>,
) -> Result<Vec<Value>> {
    sorted(run.heap.items(items)?, |a, b| compare(run, comparator, a, b))
}

/// The first item that no other is on this `side` of.
pub(super) fn extreme(
    run: &mut Run,
    items: Value,
    comparator: Option<&Value>,
    side: Ordering,
) -> Result<Option<Value>> {
    run.heap.items(items)?.into_iter().try_fold(None, |best, item| match best {
        Some(best) if compare(run, comparator, item, best)? != side => Ok(Some(best)),
        _ => Ok(Some(item)),
    })
}

fn sort(run: &mut Run, list: Value, comparator: Option<&Value>) -> Result<Value> {
    let items = in_order(run, list, comparator)?;
    run.heap.edit_list(list, |own| *own = items).map(|()| Value::Null)
}

/// What all collections have.
pub(super) fn method(name: &str, arguments: usize) -> Option<Method> {
    Some(match (name, arguments) {
        ("size" | "getLength", 0) => |run, this, _| Ok(Value::size(run.heap.size(this))),
        ("isEmpty", 0) => |run, this, _| Ok(Value::Bool(run.heap.size(this) == 0)),
        ("contains", 1) => |run, this, a| run.heap.contains(this, a[0]).map(Value::Bool),
        ("containsAll", 1) => |run, this, a| {
            let mut items = run.heap.items(a[0])?.into_iter();
            items
                .try_fold(true, |all, item| Ok(all && run.heap.contains(this, item)?))
                .map(Value::Bool)
        },
        ("add", 1) => add,
        ("addAll", 1) => {
            |run, this, a| run.heap.items(a[0]).and_then(|items| add(run, this, &items))
        }
        ("clear", 0) => {
            |run, this, _| remove_where(run, this, |_, _| Ok(true)).and(Ok(Value::Null))
        }
        ("remove", 1) => |run, this, a| {
            let mut is_done = false;
            remove_where(run, this, |run, item| {
                Ok(!is_done && run.heap.equal(item, a[0]).inspect(|is_it| is_done = *is_it)?)
            })
        },
        ("removeIf", 1) => {
            |run, this, a| remove_where(run, this, |run, item| run.call(a[0], &[item])?.boolean())
        }
        ("removeAll", 1) => {
            |run, this, a| remove_where(run, this, |run, item| run.heap.contains(a[0], item))
        }
        ("retainAll", 1) => |run, this, a| {
            remove_where(run, this, |run, item| Ok(!run.heap.contains(a[0], item)?))
        },
        ("forEach" | "each", 1) => |run, this, a| mapped(run, this, a.first()).and(Ok(Value::Null)),
        ("collect", 1) | ("asList", 0) => {
            |run, this, a| mapped(run, this, a.first()).map(|items| run.heap.list(items))
        }
        ("findAll", 1) => {
            |run, this, a| filtered(run, this, a[0]).map(|items| run.heap.list(items))
        }
        ("find", 1) => {
            |run, this, a| Ok(filtered(run, this, a[0])?.first().copied().unwrap_or(Value::Null))
        }
        ("any", 1) => |run, this, a| Ok(Value::Bool(!filtered(run, this, a[0])?.is_empty())),
        ("every", 1) => {
            |run, this, a| Ok(Value::Bool(filtered(run, this, a[0])?.len() == run.heap.size(this)))
        }
        ("sum", 0 | 1) => |run, this, a| {
            let mut items = mapped(run, this, a.first())?.into_iter();
            items.try_fold(0.0, |sum, item| Ok(sum + item.double()?)).map(Value::Double)
        },
        ("join", 1) => |run, this, a| {
            let (separator, items) = (run.heap.string(a[0])?, run.heap.items(this)?);
            run.heap.joined(&items, &separator)
        },
        ("stream", 0) => {
            |run, this, _| run.heap.items(this).and_then(|items| super::streams::stream(run, items))
        }
        ("toArray", 0 | 1) => to_array,
        ("iterator", 0) => |run, this, _| {
            let items = run.heap.items(this)?;
            Ok(Value::Iterator(run.heap.owned_list(items, this, 0)))
        },
        _ => return None,
    })
}

pub(super) fn to_array(run: &mut Run, this: Value, arguments: &[Value]) -> Result<Value> {
    let item = if let [Value::Array(_, item)] = arguments { *item } else { Type::ANY };
    let items = run.heap.items(this)?;
    Ok(Value::Array(run.heap.list(items).object()?, item))
}

/// Replaces so many items from a position, and gives the first of them.
fn splice(run: &mut Run, list: Value, at: Value, removed: usize, new: &[Value]) -> Result<Value> {
    let items = run.heap.slice(list.object()?);
    let at = at.position(items.len() + 1 - removed)?;
    let old = items[at..at + removed].first().copied().unwrap_or(Value::Null);
    let moved = if removed == new.len() { 0 } else { size_of_val(&items[at..]) };
    run.heap.spend_bytes(moved / 16)?;
    run.heap
        .edit_list(list, |own| drop(own.splice(at..at + removed, new.iter().copied())))
        .map(|()| old)
}

pub(super) fn list_method(name: &str, arguments: usize) -> Option<Method> {
    Some(match (name, arguments) {
        ("get", 1) => |run, this, a| {
            let items = run.heap.slice(this.object()?);
            Ok(items[a[0].position(items.len())?])
        },
        ("set", 2) => |run, this, a| splice(run, this, a[0], 1, &a[1..]),
        ("add", 2) => |run, this, a| splice(run, this, a[0], 0, &a[1..]),
        ("addAll", 2) => {
            |run, this, a| run.heap.items(a[1]).and_then(|new| splice(run, this, a[0], 0, &new))
        }
        // Painless has only the form that takes a position.
        ("remove", 1) => |run, this, a| splice(run, this, a[0], 1, &[]),
        ("indexOf", 1) => |run, this, a| run.heap.index_of(this, a[0]).map(Value::found),
        ("lastIndexOf", 1) => |run, this, a| {
            let mut items = run.heap.items(this)?.into_iter().enumerate();
            let last = items.try_fold(None, |last, (at, item)| {
                Ok(run.heap.equal(item, a[0])?.then_some(at).or(last))
            });
            last.map(Value::found)
        },
        ("sort", 1) => |run, this, a| sort(run, this, a.first()),
        ("replaceAll", 1) => |run, this, a| {
            let items = mapped(run, this, a.first())?;
            run.heap.edit_list(this, |own| *own = items).map(|()| Value::Null)
        },
        ("subList", 2) => |run, this, a| {
            let items = run.heap.slice(this.object()?);
            let end = a[1].position(items.len() + 1)?;
            let start = a[0].position(end + 1)?;
            let part = items[start..end].to_vec();
            run.heap.spend(part.len())?;
            Ok(Value::List(run.heap.owned_list(part, this, start)))
        },
        _ => return None,
    })
}

pub(super) fn set_method(name: &str, arguments: usize) -> Option<Method> {
    Some(match (name, arguments) {
        ("remove", 1) => {
            |run, this, a| Ok(Value::Bool(run.heap.remove(this.object()?, a[0])?.is_some()))
        }
        ("first", 0) => {
            |run, this, _| run.heap.items(this)?.first().copied().ok_or_else(no_element)
        }
        ("last", 0) => |run, this, _| run.heap.items(this)?.pop().ok_or_else(no_element),
        _ => return None,
    })
}

/// An iterator is a copy of the items, with the number that it has passed.
pub(super) fn iterator_method(name: &str, arguments: usize) -> Option<Method> {
    Some(match (name, arguments) {
        ("hasNext", 0) => {
            |run, this, _| Ok(Value::Bool(run.heap.origin(this.object()?).1 < run.heap.size(this)))
        }
        ("next", 0) => |run, this, _| {
            let next = run.heap.edit(this.object()?, |object| {
                let Object::List(list) = object else { return None };
                list.items.get(list.offset).copied().inspect(|_| list.offset += 1)
            });
            next?.ok_or_else(no_element)
        },
        ("remove", 0) => |run, this, _| {
            let (owner, passed) = run.heap.origin(this.object()?);
            // What it has removed so far has moved the later items forward.
            let last = (passed + run.heap.size(owner)).checked_sub(run.heap.size(this) + 1);
            let last = last.ok_or_else(|| {
                Error::thrown("IllegalStateException", "there is no item to remove")
            })?;
            let mut positions = 0..;
            remove_where(run, owner, |_, _| Ok(positions.next() == Some(last))).and(Ok(Value::Null))
        },
        _ => return None,
    })
}

/// What a constructor is given to copy: nothing, if it is given only a capacity.
pub(super) fn to_copy(arguments: &[Value]) -> Result<Option<Value>> {
    match arguments.first() {
        Some(Value::Function(_)) => Err(Error::fatal(
            "a collection with its own comparator is not supported; sort a list with it",
        )),
        source => Ok(source.copied().filter(|source| source.as_long().is_none())),
    }
}

fn copied(run: &mut Run, arguments: &[Value]) -> Result<Vec<Value>> {
    to_copy(arguments)?.map_or(Ok(Vec::new()), |source| run.heap.items(source))
}

pub(super) fn new_set(run: &mut Run, arguments: &[Value], is_sorted: bool) -> Result<Value> {
    let (items, set) = (copied(run, arguments)?, Value::Set(run.heap.table_of(is_sorted)));
    add(run, set, &items).and(Ok(set))
}

pub(super) fn function(class: &str, name: &str, arguments: usize) -> Option<Function> {
    Some(match (class, name, arguments) {
        ("ArrayList" | "LinkedList", "new", 0 | 1) => {
            |run, a| copied(run, a).map(|items| run.heap.list(items))
        }
        ("HashSet" | "LinkedHashSet", "new", 0 | 1) | ("Collections", "emptySet", 0) => {
            |run, a| new_set(run, a, false)
        }
        ("TreeSet", "new", 0 | 1) => |run, a| new_set(run, a, true),
        ("Arrays", "asList", _) | ("List", "of", _) => |run, a| match a {
            [Value::Array(..)] => copied(run, a).map(|items| run.heap.list(items)),
            items => Ok(run.heap.list(items.to_vec())),
        },
        ("Collections", "emptyList", 0) | ("Collections", "singletonList", 1) => {
            |run, a| Ok(run.heap.list(a.to_vec()))
        }
        ("Collections", "unmodifiableList" | "unmodifiableSet" | "unmodifiableMap", 1) => {
            |_, a| Ok(a[0])
        }
        ("Collections" | "Arrays", "sort", 1 | 2) => |run, a| sort(run, a[0], a.get(1)),
        ("Arrays", "toString", 1) => |run, a| run.heap.printed(a[0]),
        ("Collections", "min", 1 | 2) => {
            |run, a| extreme(run, a[0], a.get(1), Ordering::Less)?.ok_or_else(no_element)
        }
        ("Collections", "max", 1 | 2) => {
            |run, a| extreme(run, a[0], a.get(1), Ordering::Greater)?.ok_or_else(no_element)
        }
        ("Collections", "reverse", 1) => |run, a| {
            run.heap.spend(run.heap.size(a[0]))?;
            run.heap.edit_list(a[0], |items| items.reverse()).map(|()| Value::Null)
        },
        ("Collections", "frequency", 2) => |run, a| {
            let mut items = run.heap.items(a[0])?.into_iter();
            items
                .try_fold(0, |count, item| Ok(count + i32::from(run.heap.equal(item, a[1])?)))
                .map(Value::Int)
        },
        _ => return None,
    })
}
