//! Carrying out processors, and handling their failures.

use pivotry_painless::{Error, NoRow, Program, Result, Script, Value};
use serde_json::Value as Json;

use super::document::{Document, missing};
use super::edit::Edit;

/// Processors, and those that run in place of the rest if one fails.
#[derive(Default)]
pub(super) struct Block {
    pub(super) processors: Vec<Processor>,
    pub(super) on_failure: Vec<Processor>,
}

pub(super) struct Processor {
    /// Its type, such as `set`.
    pub(super) kind: String,
    pub(super) tag: Option<String>,
    /// How errors speak of it.
    pub(super) name: String,
    pub(super) condition: Option<Script>,
    pub(super) action: Action,
    pub(super) ignores_failure: bool,
    pub(super) on_failure: Vec<Processor>,
}

/// Each name of a field is a template.
pub(super) enum Action {
    Set { field: String, from: Source, overrides: bool, ignores_empty: bool },
    Append { field: String, value: Json, allows_duplicates: bool },
    Remove { fields: Vec<String>, ignores_missing: bool },
    Rename { field: String, target: String, ignores_missing: bool, overrides: bool },
    Edit { field: String, target: String, ignores_missing: bool, edit: Edit },
    Script(Script),
    Pipeline(Block),
    Fail(String),
    Drop,
}

pub(super) enum Source {
    Value(Json),
    Field(String),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Flow {
    Next,
    Dropped,
}

pub(super) struct Failure<'a> {
    processor: &'a Processor,
    script: Option<&'a Script>,
    error: Error,
}

type Outcome<'a> = std::result::Result<Flow, Failure<'a>>;

impl<'a> Failure<'a> {
    pub(super) fn into_error(self) -> pivotry_base::Error {
        let cause = self.error.describe(self.script.map_or("", Script::source));
        pivotry_base::Error::data(cause).context(format!("{} failed", self.processor.name))
    }

    /// Runs the handlers, which see the failure under `_ingest`. A limit that was reached is final.
    fn handle(
        self,
        handlers: &'a [Processor],
        program: &Program,
        document: &mut Document,
    ) -> Outcome<'a> {
        if handlers.is_empty() || self.error.is_fatal() {
            return Err(self);
        }
        let Processor { kind, tag, .. } = self.processor;
        let facts = [
            ("message", self.error.message()),
            ("processor_type", kind),
            ("processor_tag", tag.as_deref().unwrap_or_default()),
        ];
        for (name, fact) in facts {
            let fact = document.heap().text(fact);
            let noted = document.set(&format!("_ingest.on_failure_{name}"), fact);
            noted.map_err(|error| Failure { error, script: None, ..self })?;
        }
        run_all(handlers, program, document)
    }
}

fn run_all<'a>(
    processors: &'a [Processor],
    program: &Program,
    document: &mut Document,
) -> Outcome<'a> {
    for processor in processors {
        if processor.run(program, document)? == Flow::Dropped {
            return Ok(Flow::Dropped);
        }
    }
    Ok(Flow::Next)
}

impl Block {
    pub(super) fn run(&self, program: &Program, document: &mut Document) -> Outcome<'_> {
        run_all(&self.processors, program, document)
            .or_else(|failure| failure.handle(&self.on_failure, program, document))
    }
}

impl Processor {
    fn run(&self, program: &Program, document: &mut Document) -> Outcome<'_> {
        let failure = |script| move |error| Failure { processor: self, script, error };
        let mut run =
            |script| document.machine.run(program, script, &[Value::Map(document.row)], &NoRow);
        if let Some(condition) = &self.condition
            && !run(condition).and_then(Value::boolean).map_err(failure(Some(condition)))?
        {
            return Ok(Flow::Next);
        }
        let outcome = match &self.action {
            Action::Drop => Ok(Flow::Dropped),
            Action::Script(script) => {
                run(script).and(Ok(Flow::Next)).map_err(failure(Some(script)))
            }
            Action::Pipeline(block) => block.run(program, document),
            action => action.change(document).and(Ok(Flow::Next)).map_err(failure(None)),
        };
        outcome.or_else(|failure| match self.ignores_failure && !failure.error.is_fatal() {
            true => Ok(Flow::Next),
            false => failure.handle(&self.on_failure, program, document),
        })
    }
}

/// What a processor does about a field that is not there.
fn absent(field: &str, is_ignored: bool) -> Result<()> {
    if is_ignored { Ok(()) } else { Err(missing(field)) }
}

impl Action {
    fn change(&self, document: &mut Document) -> Result<()> {
        match self {
            Self::Set { field, from, overrides, ignores_empty } => {
                let field = document.render(field)?;
                if !overrides && document.present(&field)?.is_some() {
                    return Ok(());
                }
                let value = match from {
                    Source::Value(value) => document.value(value)?,
                    Source::Field(from) => match document.get(from)? {
                        Some(value) => document.heap().duplicate(value)?,
                        None => return absent(from, *ignores_empty),
                    },
                };
                match value {
                    Value::Null if *ignores_empty => Ok(()),
                    Value::Text(text) if *ignores_empty && document.heap().str(text).is_empty() => {
                        Ok(())
                    }
                    _ => document.set(&field, value),
                }
            }
            Self::Append { field, value, allows_duplicates } => {
                let (field, new) = (document.render(field)?, document.value(value)?);
                append(document, &field, new, *allows_duplicates)
            }
            Self::Remove { fields, ignores_missing } => fields.iter().try_for_each(|field| {
                let field = document.render(field)?;
                document
                    .remove(&field)?
                    .map_or_else(|| absent(&field, *ignores_missing), |_| Ok(()))
            }),
            Self::Rename { field, target, ignores_missing, overrides } => {
                let (field, target) = (document.render(field)?, document.render(target)?);
                let Some(value) = document.get(&field)? else {
                    return absent(&field, *ignores_missing);
                };
                if !overrides && document.present(&target)?.is_some() {
                    return Err(Error::argument(format!("the field '{target}' exists already")));
                }
                // The old name goes first, since the new one may lead through it.
                document.remove(&field)?;
                document
                    .set(&target, value)
                    .or_else(|error| document.set(&field, value).and(Err(error)))
            }
            Self::Edit { field, target, ignores_missing, edit } => {
                let (field, target) = (document.render(field)?, document.render(target)?);
                let Some(old) = document.present(&field)? else {
                    return absent(&field, *ignores_missing);
                };
                let new =
                    edit.apply(old, document.heap()).map_err(|error| match error.is_fatal() {
                        true => error,
                        false => Error::argument(format!("the field '{field}': {error}")),
                    })?;
                document.set(&target, new)
            }
            Self::Fail(message) => Err(Error::argument(document.render(message)?)),
            Self::Script(_) | Self::Pipeline(_) | Self::Drop => Ok(()),
        }
    }
}

fn append(document: &mut Document, field: &str, new: Value, allows_duplicates: bool) -> Result<()> {
    let (old, heap) = (document.present(field)?, document.heap());
    let mut items =
        |value: Value| if value.is_collection() { heap.items(value) } else { Ok(vec![value]) };
    let (new, before) = (items(new)?, old.map(items).transpose()?.unwrap_or_default());
    let (count, list) = (before.len(), heap.list(before));
    let mut added = 0;
    for item in new {
        if allows_duplicates || !heap.contains(list, item)? {
            heap.edit_list(list, |items| items.push(item))?;
            added += 1;
        }
    }
    // A single value that gains no company stays single.
    if added == 0 && count > 0 { Ok(()) } else { document.set(field, list) }
}
