//! The objects of running scripts, and the budget of steps and memory that they work within.

mod collect;
mod compare;
mod json;
mod lists;
mod maps;
mod originals;
mod print;
mod table;

use std::ops::Range;
use std::sync::Arc;

use ahash::AHashMap;

use crate::machine::Run;
use crate::time::spell_instant;
use crate::{Error, Id, Limits, Pattern, Result, Value};
pub use json::DATE_KEY;
pub(crate) use lists::{List, sorted};
pub(crate) use maps::Key;
pub use originals::TYPED_KEY;
use originals::{Identity, Original};
use table::Table;

/// How deep a value may nest where it is printed, compared or written. This is also what stops a cycle.
const DEEPEST: usize = 48;

/// How many bytes of text count as one step.
const BYTES_PER_STEP: usize = 256;

/// Holds every object that [`Value`]s refer to.
#[derive(Clone, Default)]
pub struct Heap {
    objects: Vec<Object>,
    /// For each object, how many had been made before it.
    births: Vec<u64>,
    made: u64,
    free: Vec<Id>,
    /// The first so many objects are a program's constants, which never change or die.
    constants: usize,
    /// What lived after the last collection, and all that has been made since.
    bytes: usize,
    lived: usize,
    limits: Limits,
    steps_left: usize,
    most_bytes: usize,
    /// The size at which a running loop has garbage collected.
    crowded_at: usize,
    originals: AHashMap<Identity, Original>,
}

#[derive(Clone)]
pub(crate) enum Object {
    Free,
    Text {
        text: Arc<str>,
        /// Whether it was made from an instant, and so can become one again.
        is_instant: bool,
    },
    Builder(String),
    List(List),
    Table(Table),
    Function(Function),
    Pattern(Arc<Pattern>),
    Matcher(Box<Matcher>),
}

/// What a function does with the values that it captured, and with its arguments.
pub(crate) type Code = dyn Fn(&mut Run, &[Value], &[Value]) -> Result<Value> + Send + Sync;

#[derive(Clone)]
pub(crate) struct Function {
    pub(crate) code: Arc<Code>,
    pub(crate) captured: Arc<[Value]>,
}

#[derive(Clone)]
pub(crate) struct Matcher {
    pub(crate) pattern: Arc<Pattern>,
    pub(crate) text: Arc<str>,
    /// The bytes of each group of the last match; none if there was no match.
    pub(crate) groups: Vec<Option<Range<usize>>>,
    /// Where the next search starts.
    pub(crate) next: usize,
}

impl Object {
    fn bytes(&self) -> usize {
        let held = match self {
            Self::Free | Self::Pattern(_) => 0,
            Self::Text { text, .. } => text.len() + 2 * size_of::<usize>(),
            Self::Builder(text) => text.capacity(),
            Self::List(list) => list.items.capacity() * size_of::<Value>(),
            Self::Table(table) => table.bytes(),
            Self::Function(function) => size_of_val(&*function.captured),
            Self::Matcher(matcher) => size_of::<Matcher>() + size_of_val(&matcher.groups[..]),
        };
        size_of::<Self>() + size_of::<u64>() + held
    }
}

impl Heap {
    /// Roughly the memory that it holds.
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// Starts a new budget.
    #[inline]
    pub fn allow(&mut self, limits: Limits) {
        self.limits = limits;
        self.steps_left = limits.steps;
        self.most_bytes = self.bytes.saturating_add(limits.bytes);
        self.crowded_at = self.bytes + limits.bytes / 16;
    }

    /// Counts work, and fails if the budget is used up.
    #[inline]
    pub(crate) fn spend(&mut self, steps: usize) -> Result<()> {
        self.steps_left = self.steps_left.saturating_sub(steps);
        if self.steps_left == 0 { Err(self.too_long()) } else { self.make_room(0) }
    }

    pub(crate) fn spend_bytes(&mut self, bytes: usize) -> Result<()> {
        self.spend(1 + bytes / BYTES_PER_STEP)
    }

    /// Fails unless the budget has room for so many more bytes.
    #[inline]
    pub fn make_room(&self, bytes: usize) -> Result<()> {
        if self.bytes.saturating_add(bytes) > self.most_bytes {
            Err(self.too_large())
        } else {
            Ok(())
        }
    }

    #[cold]
    fn too_long(&self) -> Error {
        let steps = self.limits.steps;
        Error::fatal(format!("the script has not ended within its limit of {steps} loop steps"))
    }

    #[cold]
    fn too_large(&self) -> Error {
        let megabytes = self.limits.bytes >> 20;
        Error::fatal(format!("the script needs more memory than its limit of {megabytes} MB"))
    }

    /// Counts one step of a walk through a value, and gives the depth of its parts.
    fn descend(&mut self, depth: usize) -> Result<usize> {
        self.spend(1)?;
        match depth {
            DEEPEST => Err(Error::fatal(format!(
                "a value contains itself, or nests more than {DEEPEST} deep"
            ))),
            _ => Ok(depth + 1),
        }
    }

    pub(crate) fn add(&mut self, object: Object) -> Id {
        self.bytes += object.bytes();
        let id = self.free.pop().unwrap_or_else(|| {
            self.objects.push(Object::Free);
            self.births.push(0);
            Id(self.objects.len() as u32 - 1)
        });
        (self.objects[id.index()], self.births[id.index()]) = (object, self.made);
        self.made += 1;
        id
    }

    /// How many objects have been made so far.
    #[inline]
    pub(crate) fn made(&self) -> u64 {
        self.made
    }

    /// Makes every object so far a constant.
    pub(crate) fn freeze(&mut self) {
        self.constants = self.objects.len();
    }

    #[inline]
    pub(crate) fn object(&self, id: Id) -> &Object {
        &self.objects[id.index()]
    }

    /// Changes an object, and counts how much it grows.
    pub(crate) fn edit<T>(&mut self, id: Id, edit: impl FnOnce(&mut Object) -> T) -> Result<T> {
        if id.index() < self.constants {
            let message = "`params` cannot be changed; change a copy, such as `new ArrayList(...)`";
            return Err(Error::thrown("UnsupportedOperationException", message));
        }
        let object = &mut self.objects[id.index()];
        let before = object.bytes();
        let result = edit(object);
        self.bytes += object.bytes().saturating_sub(before);
        Ok(result)
    }

    /// A new string.
    pub fn text(&mut self, text: impl Into<Arc<str>>) -> Value {
        Value::Text(self.add(Object::Text { text: text.into(), is_instant: false }))
    }

    /// An instant as a string in ISO 8601. If that very string ends up in [JSON](Self::to_json), it is
    /// marked there as a date.
    pub fn instant_text(&mut self, micros: i64) -> Result<Value> {
        let text = spell_instant(micros)?.into();
        Ok(Value::Text(self.add(Object::Text { text, is_instant: true })))
    }

    /// The characters of a string or a `StringBuilder`.
    #[inline]
    pub fn str(&self, id: Id) -> &str {
        match self.object(id) {
            Object::Text { text, .. } => text,
            Object::Builder(text) => text,
            _ => "",
        }
    }

    /// A value that must be a string, to be read once from end to end.
    pub fn string(&mut self, value: Value) -> Result<Arc<str>> {
        let text = match (value, value.id().map(|id| self.object(id))) {
            (Value::Text(_), Some(Object::Text { text, .. })) => Arc::clone(text),
            (_, Some(Object::Builder(text))) => text.as_str().into(),
            _ => return Err(value.mismatch("a String")),
        };
        self.spend_bytes(text.len())?;
        Ok(text)
    }

    pub(crate) fn pattern(&self, value: Value) -> Result<Arc<Pattern>> {
        match value.id().map(|id| self.object(id)) {
            Some(Object::Pattern(pattern)) => Ok(Arc::clone(pattern)),
            _ => Err(value.mismatch("a regular expression")),
        }
    }

    pub(crate) fn function(&mut self, code: Arc<Code>, captured: &[Value]) -> Value {
        Value::Function(self.add(Object::Function(Function { code, captured: captured.into() })))
    }
}

impl Id {
    #[inline]
    fn index(self) -> usize {
        self.0 as usize
    }
}
