//! Walking the graph of objects, without recursion: to free garbage, and to copy a value.

use std::sync::Arc;

use ahash::AHashMap;

use super::{Heap, Object};
use crate::{Id, Result, Value};

/// The garbage that may pile up between runs however little lives: about what stays in the cache.
const LEAST_GARBAGE: usize = 256 << 10;

impl Object {
    /// Visits each reference, and may change it.
    fn each_id(&mut self, mut visit: impl FnMut(&mut Id)) {
        let mut visit = |value: &mut Value| value.id_mut().into_iter().for_each(&mut visit);
        match self {
            Self::List(list) => list.items.iter_mut().chain([&mut list.owner]).for_each(visit),
            Self::Table(table) => table.entries.iter_mut().for_each(|entry| {
                visit(&mut entry.key);
                visit(&mut entry.value);
            }),
            Self::Function(function) => {
                Arc::make_mut(&mut function.captured).iter_mut().for_each(visit);
            }
            _ => {}
        }
    }
}

impl Heap {
    /// Whether there may be as much garbage as there is else.
    #[inline]
    pub(crate) fn is_untidy(&self) -> bool {
        self.bytes > 2 * self.lived + LEAST_GARBAGE
    }

    /// Whether the script that is running has made enough for a collection to be due.
    #[inline]
    pub(crate) fn is_crowded(&self) -> bool {
        self.bytes > self.crowded_at
    }

    /// Frees what cannot be reached from the `roots`, nor from any of the first `spared` objects made.
    ///
    /// Sparing is what lets a function collect while its callers hold values that no one can list.
    pub(crate) fn collect(&mut self, roots: &[&[Value]], spared: u64) {
        let is_spared = |at: &usize| *at < self.constants || self.births[*at] < spared;
        let mut pending: Vec<_> = (0..self.objects.len()).filter(is_spared).collect();
        pending.extend(roots.iter().copied().flatten().filter_map(|root| Some(root.id()?.index())));
        let mut is_alive = vec![false; self.objects.len()];
        while let Some(at) = pending.pop() {
            if !std::mem::replace(&mut is_alive[at], true) {
                self.objects[at]
                    .each_id(|id| pending.extend((!is_alive[id.index()]).then_some(id.index())));
            }
        }
        self.free.clear();
        self.lived = 0;
        for (at, object) in self.objects.iter_mut().enumerate().rev() {
            if is_alive[at] && !matches!(object, Object::Free) {
                self.lived += object.bytes();
            } else {
                *object = Object::Free;
                self.free.push(Id(at as u32));
            }
        }
        self.bytes = self.lived;
        // A collection takes time for each place, free or not, so as much must be made before the next.
        self.lived = self.lived.max(self.objects.len() * size_of::<Object>() / 4);
        let room = self.most_bytes.saturating_sub(self.bytes);
        self.crowded_at = self.bytes + (room / 2).min(self.lived).max(self.limits.bytes / 16);
    }

    /// A copy of a value of another heap of the same program. What is shared within it stays shared.
    pub fn import(&mut self, from: &Self, value: Value) -> Value {
        let constants = self.constants;
        self.copy(value, |_, id| (id.index() >= constants).then(|| from.object(id).clone()))
    }

    /// A value that can be changed: itself, unless it is a part of `params`.
    pub(crate) fn thawed(&mut self, value: Value) -> Result<Value> {
        match value {
            Value::List(id) | Value::Map(id) if id.index() < self.constants => {
                self.duplicate(value)
            }
            _ => Ok(value),
        }
    }

    /// A copy that shares nothing that can be changed.
    pub fn duplicate(&mut self, value: Value) -> Result<Value> {
        let before = self.bytes;
        let copy = self.copy(value, |heap, id| {
            Some(heap.object(id)).filter(|object| !matches!(object, Object::Text { .. })).cloned()
        });
        self.spend_bytes(self.bytes - before).map(|()| copy)
    }

    /// Copies each object that `original` gives, and keeps the references to the others.
    fn copy(&mut self, mut value: Value, original: impl Fn(&Self, Id) -> Option<Object>) -> Value {
        let (mut copies, mut pending) = (AHashMap::new(), Vec::new());
        let mut redirect = |heap: &mut Self, id: &mut Id, pending: &mut Vec<Id>| {
            *id = *copies.entry(*id).or_insert_with(|| {
                let copy = original(heap, *id).map(|object| heap.add(object));
                pending.extend(copy);
                copy.unwrap_or(*id)
            });
        };
        value.id_mut().into_iter().for_each(|id| redirect(self, id, &mut pending));
        while let Some(copy) = pending.pop() {
            let mut object = std::mem::replace(&mut self.objects[copy.index()], Object::Free);
            object.each_id(|id| redirect(self, id, &mut pending));
            self.objects[copy.index()] = object;
        }
        value
    }
}
