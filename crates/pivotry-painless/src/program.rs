//! Compiled scripts, and what they are compiled against.

use std::collections::HashMap;
use std::sync::Arc;

use crate::compile::{self, Body};
use crate::{Heap, Limits, Result, Value};

/// What a script can see.
#[derive(Clone, Copy, Default)]
pub struct Context<'a> {
    /// The variables that each run is given, such as `state` or `ctx`. One that is named `params.x` is
    /// a member of `params`.
    pub variables: &'a [&'a str],
    /// The members of `params` that are the same in every run.
    pub params: Option<&'a serde_json::Map<String, serde_json::Value>>,
    /// Whether there is a row: `doc`, `$` and `params._source`.
    pub has_row: bool,
    /// Whether it may call `emit`.
    pub may_emit: bool,
}

/// What the scripts of a program ask of their [`Row`](crate::Row), and of the world.
#[derive(Clone, Debug, Default)]
pub struct Reads {
    /// The fields of `doc` that are known ahead. A row is asked for them by their position here.
    pub fields: Vec<String>,
    /// Whether the names of other fields are computed as the script runs.
    pub computed_fields: bool,
    /// The members of `params._source` that are known ahead.
    pub source_members: Vec<String>,
    /// Whether `params._source` is used in some other way.
    pub whole_source: bool,
    /// Whether the time of day is read.
    pub clock: bool,
}

/// The constants and functions of scripts that work on the same values.
pub struct Program {
    pub(crate) constants: Heap,
    /// Equal string literals are one object, so that a map mostly finds a key without reading it.
    pub(crate) texts: HashMap<String, Value>,
    pub(crate) functions: Vec<Option<Body>>,
    pub(crate) reads: Reads,
    pub(crate) now: i64,
}

/// One script of a [`Program`].
pub struct Script {
    pub(crate) body: Body,
    pub(crate) source: Arc<str>,
    pub(crate) emits: bool,
    pub(crate) may_give_many: bool,
}

impl Program {
    /// A program without scripts, whose clock stands at so many microseconds since 1970.
    pub fn new(now: i64) -> Self {
        let (texts, functions, reads) = Default::default();
        Self { constants: Heap::default(), texts, functions, reads, now }
    }

    /// Adds a script. Unknown variables, classes, functions and methods are errors here.
    pub fn compile(&mut self, source: &str, context: &Context) -> Result<Script> {
        self.constants.allow(Limits::default());
        compile::script(self, source, context)
    }

    /// A string that every [`Machine`](crate::Machine) of this program has.
    pub(crate) fn text(&mut self, text: &str) -> Value {
        *self.texts.entry(text.to_owned()).or_insert_with(|| self.constants.text(text))
    }

    /// What its scripts read.
    pub fn reads(&self) -> &Reads {
        &self.reads
    }
}

impl Script {
    /// Its text.
    pub fn source(&self) -> &str {
        &self.source
    }

    /// Whether its results are what it gives to `emit`.
    pub fn emits(&self) -> bool {
        self.emits
    }

    /// False only if it is sure to return no collection, or to emit at most once.
    pub fn may_give_many(&self) -> bool {
        self.may_give_many
    }
}
