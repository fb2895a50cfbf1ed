//! Maps and sets.

use super::table::{Entry, Order, Table};
use super::{Heap, Object};
use crate::{Error, Id, Result, Value};

/// A key with its hash, which for a constant is computed once.
#[derive(Clone, Copy)]
pub(crate) struct Key {
    pub(crate) value: Value,
    hash: u64,
}

impl Heap {
    /// A new, empty map.
    pub fn map(&mut self) -> Id {
        self.table_of(false)
    }

    /// A new map or set, which lists its keys sorted or else as they came.
    pub(crate) fn table_of(&mut self, is_sorted: bool) -> Id {
        let mut table = Table::default();
        table.order = if is_sorted { Order::Sorted } else { Order::Insertion };
        self.add(Object::Table(table))
    }

    #[inline(always)]
    fn table(&self, id: Id) -> Result<&Table> {
        match self.object(id) {
            Object::Table(table) => Ok(table),
            _ => Err(no_map()),
        }
    }

    fn edit_table(&mut self, id: Id, edit: impl FnOnce(&mut Table)) -> Result<()> {
        self.edit(id, |object| {
            if let Object::Table(table) = object {
                edit(table);
            }
        })
    }

    pub(crate) fn key(&mut self, value: Value) -> Result<Key> {
        Ok(Key { value, hash: self.hash(value, 0)? | 1 })
    }

    /// The position of a key that is the very object that was stored, as equal constants are.
    #[inline(always)]
    fn position_by_identity(table: &Table, key: Key) -> Option<usize> {
        let Value::Text(id) = key.value else { return None };
        table.find(key.hash, |_, own| matches!(own, Value::Text(own) if *own == id))
    }

    pub(super) fn position(&mut self, map: Id, key: Key, depth: usize) -> Result<Option<usize>> {
        let table = self.table(map)?;
        if let Value::Text(id) = key.value {
            let is_equal = |own: Id| own == id || self.str(own) == self.str(id);
            return Ok(
                table.find(key.hash, |_, own| matches!(own, Value::Text(own) if is_equal(*own)))
            );
        }
        // Comparing needs the whole heap, so the table is searched again after each miss.
        let mut tried = Vec::new();
        while let Some(at) = self.table(map)?.find(key.hash, |at, _| !tried.contains(&at)) {
            if self.equal_at(self.table(map)?.entries[at].key, key.value, depth)? {
                return Ok(Some(at));
            }
            tried.push(at);
            self.spend(tried.len() * tried.len())?;
        }
        Ok(None)
    }

    /// The value under a key.
    pub fn get(&mut self, map: Id, key: Value) -> Result<Option<Value>> {
        let key = self.key(key)?;
        self.get_at(map, key, 0)
    }

    pub(super) fn get_at(&mut self, map: Id, key: Key, depth: usize) -> Result<Option<Value>> {
        let position = self.position(map, key, depth)?;
        position.map(|at| Ok(self.table(map)?.entries[at].value)).transpose()
    }

    /// The value under a constant key, or null.
    #[inline(always)]
    pub(crate) fn member(&mut self, map: Id, key: Key) -> Result<Value> {
        let table = self.table(map)?;
        match Self::position_by_identity(table, key) {
            Some(at) => Ok(table.entries[at].value),
            None => Ok(self.get_at(map, key, 0)?.unwrap_or(Value::Null)),
        }
    }

    /// The value under a constant key, if it is found without reading any text.
    #[inline(always)]
    pub(crate) fn peek(&self, map: &Value, key: Key) -> Option<&Value> {
        let Value::Map(map) = map else { return None };
        let Object::Table(table) = self.object(*map) else { return None };
        Some(&table.entries[Self::position_by_identity(table, key)?].value)
    }

    /// The same, to be replaced by a number.
    #[inline(always)]
    pub(crate) fn peek_mut(&mut self, map: Id, key: Key) -> Option<&mut Value> {
        let is_frozen = map.index() < self.constants;
        let Object::Table(table) = &mut self.objects[map.index()] else { return None };
        let at = Self::position_by_identity(table, key).filter(|_| !is_frozen)?;
        Some(&mut table.entries[at].value)
    }

    /// Starts to fetch a map into the cache. Doing so for many in a row overlaps the waits.
    #[inline]
    pub fn warm(&self, map: &Value) {
        if let Value::Map(map) = map
            && let Object::Table(table) = self.object(*map)
            && let Some(first) = table.entries.first()
        {
            std::hint::black_box((first.hash, matches!(first.value, Value::Null)));
        }
    }

    /// Sets the value under a key, and gives the one that was there.
    pub fn put(&mut self, map: Id, key: Value, value: Value) -> Result<Option<Value>> {
        let key = self.key(key)?;
        self.put_key(map, key, value)
    }

    pub(crate) fn put_key(&mut self, map: Id, key: Key, value: Value) -> Result<Option<Value>> {
        let value = self.thawed(value)?;
        let Some(at) = self.position(map, key, 0)? else {
            if self.table(map)?.order != Order::Insertion {
                self.order(key.value, key.value)?;
            }
            let entry = Entry { hash: key.hash, key: key.value, value };
            return self.edit_table(map, |table| table.push(entry)).map(|()| None);
        };
        let old = self.table(map)?.entries[at].value;
        self.edit_table(map, |table| table.entries[at].value = value).map(|()| Some(old))
    }

    /// Removes a key, and gives the value that it had.
    pub fn remove(&mut self, map: Id, key: Value) -> Result<Option<Value>> {
        let key = self.key(key)?;
        let Some(at) = self.position(map, key, 0)? else { return Ok(None) };
        let old = self.table(map)?.entries[at].value;
        self.edit_table(map, |table| table.remove(at)).map(|()| Some(old))
    }

    pub(crate) fn clear_table(&mut self, map: Id) -> Result<()> {
        self.edit_table(map, |table| table.replace(Vec::new()))
    }

    /// The keys and values of a map, in its order.
    pub fn entries(&mut self, map: Id) -> Result<Vec<(Value, Value)>> {
        self.spend(self.table(map)?.len())?;
        if self.table(map)?.order == Order::Unsorted {
            let entries = self.table(map)?.iter().copied().collect();
            let sorted = super::lists::sorted(entries, |a: Entry, b| self.order(a.key, b.key))?;
            self.edit_table(map, |table| {
                table.replace(sorted);
                table.order = Order::Sorted;
            })?;
        }
        Ok(self.table(map)?.iter().map(|entry| (entry.key, entry.value)).collect())
    }
}

#[cold]
fn no_map() -> Error {
    Error::argument("expected a Map")
}
