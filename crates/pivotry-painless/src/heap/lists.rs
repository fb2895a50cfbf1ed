//! Lists, and what all collections have in common.

use std::cmp::Ordering;

use super::{Heap, Object};
use crate::value::Part;
use crate::{Error, Id, Result, Value};

/// Some values in a row, which is also how arrays, streams, entries and iterators are kept.
#[derive(Clone)]
pub(crate) struct List {
    pub(crate) items: Vec<Value>,
    /// What it was taken from: a sublist's list, an entry's map, an iterator's collection, a field's name.
    pub(crate) owner: Value,
    /// Where a sublist starts in its owner, or how far an iterator has come.
    pub(crate) offset: usize,
}

impl Heap {
    /// A new list.
    pub fn list(&mut self, items: Vec<Value>) -> Value {
        Value::List(self.owned_list(items, Value::Null, 0))
    }

    pub(crate) fn owned_list(&mut self, items: Vec<Value>, owner: Value, offset: usize) -> Id {
        self.add(Object::List(List { items, owner, offset }))
    }

    /// The items of anything that is kept as a list.
    #[inline]
    pub fn slice(&self, id: Id) -> &[Value] {
        match self.object(id) {
            Object::List(list) => &list.items,
            _ => &[],
        }
    }

    /// A list's [`owner`](List::owner) and [`offset`](List::offset).
    pub(crate) fn origin(&self, id: Id) -> (Value, usize) {
        match self.object(id) {
            Object::List(list) => (list.owner, list.offset),
            _ => (Value::Null, 0),
        }
    }

    /// Changes the items of a list. The list that a sublist was taken from changes with it.
    pub fn edit_list(&mut self, list: Value, edit: impl FnOnce(&mut Vec<Value>)) -> Result<()> {
        let (Value::List(mut id) | Value::Array(mut id, _)) = list else {
            let message = "the values of a field cannot be changed; change a copy";
            return Err(Error::thrown("UnsupportedOperationException", message));
        };
        let mut length = self.edit_items(id, edit)?;
        while let (Value::List(owner), start) = self.origin(id) {
            let (items, end) = (self.slice(id).to_vec(), self.slice(owner).len());
            self.spend(end + items.len())?;
            let part = start.min(end)..(start + length).min(end);
            length = self.edit_items(owner, |own| drop(own.splice(part, items)))?;
            id = owner;
        }
        Ok(())
    }

    /// Gives the length before the change.
    fn edit_items(&mut self, id: Id, edit: impl FnOnce(&mut Vec<Value>)) -> Result<usize> {
        let length = self.slice(id).len();
        self.edit(id, |object| {
            if let Object::List(list) = object {
                edit(&mut list.items);
            }
            length
        })
    }

    /// The number of items or entries.
    pub(crate) fn size(&self, collection: Value) -> usize {
        match collection.id().map(|id| self.object(id)) {
            Some(Object::List(list)) => list.items.len(),
            Some(Object::Table(table)) => table.len(),
            _ => 0,
        }
    }

    /// The items that a collection or a stream has now.
    pub fn items(&mut self, collection: Value) -> Result<Vec<Value>> {
        let (map, part) = match collection {
            Value::List(id) | Value::Array(id, _) | Value::Field(id) | Value::Stream(id) => {
                self.spend(self.slice(id).len())?;
                return Ok(self.slice(id).to_vec());
            }
            Value::Set(id) => (id, Part::Keys),
            Value::View(id, part) => (id, part),
            other => return Err(other.mismatch("a collection")),
        };
        let entries = self.entries(map)?.into_iter();
        Ok(Vec::from_iter(entries.map(|(key, value)| match part {
            Part::Keys => key,
            Part::Values => value,
            Part::Entries => Value::Entry(self.owned_list(vec![key, value], Value::Map(map), 0)),
        })))
    }

    /// Whether a collection has an item that equals this one.
    pub fn contains(&mut self, collection: Value, item: Value) -> Result<bool> {
        match collection {
            Value::Set(id) | Value::View(id, Part::Keys) => Ok(self.get(id, item)?.is_some()),
            _ => Ok(self.index_of(collection, item)?.is_some()),
        }
    }

    pub(crate) fn index_of(&mut self, collection: Value, item: Value) -> Result<Option<usize>> {
        let id = match collection {
            Value::List(id) | Value::Field(id) => id,
            _ => {
                let items = self.items(collection)?;
                self.owned_list(items, Value::Null, 0)
            }
        };
        for at in 0..self.slice(id).len() {
            if self.equal(self.slice(id)[at], item)? {
                return Ok(Some(at));
            }
        }
        Ok(None)
    }
}

/// A stable merge sort. Unlike the standard one, it lets a comparison fail or contradict itself.
pub(crate) fn sorted<T: Copy>(
    mut items: Vec<T>,
    mut compare: impl FnMut(T, T) -> Result<Ordering>,
) -> Result<Vec<T>> {
    let (mut merged, mut width) = (Vec::with_capacity(items.len()), 1);
    while width < items.len() {
        for pair in items.chunks(2 * width) {
            let (mut left, mut right) = pair.split_at(width.min(pair.len()));
            while let (Some(&a), Some(&b)) = (left.first(), right.first()) {
                let side = if compare(b, a)?.is_lt() { &mut right } else { &mut left };
                merged.extend(side.split_off_first());
            }
            merged.extend(left.iter().chain(right));
        }
        std::mem::swap(&mut items, &mut merged);
        merged.clear();
        width *= 2;
    }
    Ok(items)
}
