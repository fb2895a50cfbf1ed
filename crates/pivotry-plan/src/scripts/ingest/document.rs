//! A row on its way through a pipeline: the paths into it, and the templates that quote it.

use pivotry_painless::{Error, Heap, Id, Machine, Result, Value};
use serde_json::Value as Json;

use crate::scripts::column::Column;

pub(super) struct Document<'a> {
    pub(super) machine: &'a mut Machine,
    /// `ctx`.
    pub(super) row: Id,
    /// A copy of the row as it came.
    pub(super) before: Id,
    /// What paths reach under `_ingest`.
    ingest: Id,
}

/// Each text before a `{{path}}`, with that path; the last has none.
pub(super) fn template_parts(mut template: &str) -> Result<Vec<(&str, Option<&str>)>> {
    let mut parts = Vec::new();
    while let Some((text, rest)) = template.split_once("{{") {
        let (rest, close) = rest.strip_prefix('{').map_or((rest, "}}"), |rest| (rest, "}}}"));
        let (path, rest) = rest
            .split_once(close)
            .ok_or_else(|| Error::fatal(format!("a template lacks its `{close}`")))?;
        if path.trim().starts_with(['#', '^', '/', '!', '>', '=', '&']) {
            return Err(Error::fatal(format!(
                "a template can only name fields, unlike {{{{{path}}}}}"
            )));
        }
        parts.push((text, Some(path.trim())));
        template = rest;
    }
    parts.push((template, None));
    Ok(parts)
}

pub(super) fn missing(path: &str) -> Error {
    Error::argument(format!("the field '{path}' is missing"))
}

/// The position in a list that a part of a path stands for.
fn position(heap: &Heap, list: Id, name: &str) -> Option<usize> {
    name.parse().ok().filter(|&at| at < heap.slice(list).len())
}

impl<'a> Document<'a> {
    pub(super) fn open(
        rows: &Column,
        row: usize,
        now: i64,
        machine: &'a mut Machine,
    ) -> Result<Self> {
        machine.kept.clear();
        machine.tidy(&[]);
        let heap = &mut machine.heap;
        heap.forget_originals();
        let (row, ingest) = (rows.get(row, heap)?, heap.map());
        let (Value::Map(row), Value::Map(before)) = (row, heap.duplicate(row)?) else {
            return Err(row.mismatch("a Map"));
        };
        let (key, now) = (heap.text("timestamp"), heap.instant_text(now)?);
        heap.put(ingest, key, now)?;
        machine.kept.extend([row, before, ingest].map(Value::Map));
        Ok(Self { machine, row, before, ingest })
    }

    pub(super) fn heap(&mut self) -> &mut Heap {
        &mut self.machine.heap
    }

    fn child(&mut self, parent: Value, name: &str) -> Result<Option<Value>> {
        let heap = self.heap();
        match parent {
            Value::Map(map) => {
                let key = heap.text(name);
                heap.get(map, key)
            }
            Value::List(list) => Ok(position(heap, list, name).map(|at| heap.slice(list)[at])),
            _ => Ok(None),
        }
    }

    fn set_child(&mut self, parent: Value, name: &str, value: Value, path: &str) -> Result<()> {
        let heap = self.heap();
        match parent {
            Value::Map(map) => {
                let key = heap.text(name);
                heap.put(map, key, value).map(drop)
            }
            Value::List(list) if let Some(at) = position(heap, list, name) => {
                heap.edit_list(parent, |items| items[at] = value)
            }
            _ => {
                let holder = parent.class_name();
                Err(Error::argument(format!(
                    "cannot set '{path}': a {holder} has no place for '{name}'"
                )))
            }
        }
    }

    /// What holds the last part of a path, and that part. Maps that are missing on the way may be made.
    fn parent<'p>(&mut self, path: &'p str, makes_maps: bool) -> Result<(Value, &'p str)> {
        let (root, mut rest) = match path.strip_prefix("_ingest.") {
            Some(rest) => (self.ingest, rest),
            None => (self.row, path.strip_prefix("_source.").unwrap_or(path)),
        };
        let mut parent = Value::Map(root);
        while let Some((name, deeper)) = rest.split_once('.') {
            let mut child = self.child(parent, name)?.unwrap_or(Value::Null);
            if child == Value::Null && makes_maps {
                child = Value::Map(self.heap().map());
                self.set_child(parent, name, child, path)?;
            }
            (parent, rest) = (child, deeper);
        }
        Ok((parent, rest))
    }

    pub(super) fn get(&mut self, path: &str) -> Result<Option<Value>> {
        let (parent, name) = self.parent(path, false)?;
        self.child(parent, name)
    }

    /// The value at a path, unless it is missing or null.
    pub(super) fn present(&mut self, path: &str) -> Result<Option<Value>> {
        Ok(self.get(path)?.filter(|value| *value != Value::Null))
    }

    pub(super) fn set(&mut self, path: &str, value: Value) -> Result<()> {
        if path.split('.').any(str::is_empty) {
            return Err(Error::argument(format!("cannot set '{path}': a name is empty")));
        }
        let (parent, name) = self.parent(path, true)?;
        self.set_child(parent, name, value, path)
    }

    /// Gives the value that was there.
    pub(super) fn remove(&mut self, path: &str) -> Result<Option<Value>> {
        let (parent, name) = self.parent(path, false)?;
        let (old, heap) = (self.child(parent, name)?, self.heap());
        match parent {
            Value::Map(map) => {
                let key = heap.text(name);
                heap.remove(map, key)
            }
            Value::List(list) if let Some(at) = position(heap, list, name) => {
                heap.edit_list(parent, |items| _ = items.remove(at)).and(Ok(old))
            }
            _ => Ok(None),
        }
    }

    /// A template's text, in which what is missing is empty.
    pub(super) fn render(&mut self, template: &str) -> Result<String> {
        let mut out = String::new();
        for (text, path) in template_parts(template)? {
            out.push_str(text);
            if let Some(value) = path.map(|path| self.present(path)).transpose()?.flatten() {
                out.push_str(&self.heap().print(value)?);
            }
            self.heap().make_room(out.len())?;
        }
        Ok(out)
    }

    /// A processor's `value`, with each text in it taken as a template.
    pub(super) fn value(&mut self, json: &Json) -> Result<Value> {
        Ok(match json {
            Json::String(template) => {
                let text = self.render(template)?;
                match template_parts(template)?[..] {
                    // It is set in nearly every pipeline that keeps it, and is meant as a date.
                    [("", Some(path @ "_ingest.timestamp")), ("", None)] => {
                        self.get(path)?.unwrap_or(Value::Null)
                    }
                    _ => self.heap().text(text),
                }
            }
            Json::Array(items) => {
                let items = items.iter().map(|item| self.value(item)).collect::<Result<_>>()?;
                self.heap().list(items)
            }
            Json::Object(members) => {
                let map = self.heap().map();
                for (name, member) in members {
                    let (name, member) = (self.render(name)?, self.value(member)?);
                    self.set_child(Value::Map(map), &name, member, &name)?;
                }
                Value::Map(map)
            }
            scalar => self.heap().parsed(scalar)?,
        })
    }
}
