//! A job as the YAML that a person would write: no defaults, few quotes, and a line for what fits one.

use std::fmt::Write;

use pivotry_base::{Error, Result};
use serde::Serialize;
use serde_json::{Map, Value};

use super::{
    Aggregate, Collection, Explode, Ingest, Job, Pivot, Require, Spread, Sql, Step, Unpivot, params,
};

/// The longest line that holds a whole list or map.
const WIDTH: usize = 100;

/// The job must have no foreign steps.
pub(crate) fn yaml(job: &Job) -> Result<String> {
    let mut keys = changed(job)?;
    keys.shift_remove("steps");
    keys.shift_remove("collection");
    let mut text = String::new();
    keys.iter().for_each(|(key, value)| entry(&mut text, "", key, value));
    if let Some(collection) = &job.collection {
        text += "collection:\n";
        let keys = changed(&Collection { rollup: Vec::new(), ..collection.clone() })?;
        keys.iter().for_each(|(key, value)| entry(&mut text, "  ", key, value));
        if !collection.rollup.is_empty() {
            text += "  rollup:\n";
            text.extend(steps(&collection.rollup)?.lines().map(|line| format!("  {line}\n")));
        }
    }
    text += if job.steps.is_empty() { "steps: []\n" } else { "steps:\n" };
    Ok(text + &steps(&job.steps)?)
}

fn steps(steps: &[Step]) -> Result<String> {
    let mut text = String::new();
    for each in steps {
        match each {
            Step::Ingest(ingest) => text += &pipeline(ingest),
            _ => step(each)?.iter().for_each(|(key, value)| entry(&mut text, "  - ", key, value)),
        }
    }
    Ok(text)
}

/// A line of comment, which no text can end early.
pub(crate) fn comment(text: &str) -> String {
    format!("# {}\n", escaped(text))
}

/// An `ingest` step. Each processor is a line of JSON, in which neither a list of one nor the quotes
/// around a text mean the same as their absence.
fn pipeline(Ingest { processors, on_failure, pipelines }: &Ingest) -> String {
    let json = |value: &Value| escaped(&params::escaped(&value.to_string()));
    let mut text = "  - ingest:\n".to_owned();
    for (key, list) in [("processors", processors), ("on_failure", on_failure)] {
        text += &format!("      {key}:{}\n", if list.is_empty() { " []" } else { "" });
        text.extend(list.iter().map(|processor| format!("        - {}\n", json(processor))));
    }
    text += if pipelines.is_empty() { "" } else { "      pipelines:\n" };
    for (id, pipeline) in pipelines {
        text += &format!("        {}: {}\n", scalar(id, false), json(pipeline));
    }
    text.replace("      on_failure: []\n", "")
}

/// A map of one key, which is the step's name.
fn step(step: &Step) -> Result<Map<String, Value>> {
    let mut named = keys(step)?;
    let own = match step {
        Step::Require(step) => changed::<Require>(step)?,
        Step::Aggregate(step) => changed::<Aggregate>(step)?,
        Step::Pivot(step) => changed::<Pivot>(step)?,
        Step::Unpivot(step) => changed::<Unpivot>(step)?,
        Step::Explode(step) => changed::<Explode>(step)?,
        Step::Spread(step) => changed::<Spread>(step)?,
        Step::Sql(step) => changed::<Sql>(step)?,
        _ => return Ok(named),
    };
    named.values_mut().for_each(|keys| *keys = Value::Object(own.clone()));
    Ok(named)
}

fn keys(value: &impl Serialize) -> Result<Map<String, Value>> {
    match serde_json::to_value(value) {
        Ok(Value::Object(keys)) => Ok(keys),
        Ok(other) => Err(Error::internal(format!("{other} has no keys"))),
        Err(error) => Err(Error::job(format!("cannot print the job: {error}"))),
    }
}

/// The keys that are not at their default.
fn changed<T: Serialize + Default>(value: &T) -> Result<Map<String, Value>> {
    fn prune(keys: &mut Map<String, Value>, defaults: &Map<String, Value>) {
        keys.retain(|key, value| defaults.get(key) != Some(value));
        for (key, value) in keys {
            if let (Value::Object(keys), Some(Value::Object(defaults))) = (value, defaults.get(key))
            {
                prune(keys, defaults);
            }
        }
    }
    let mut own = keys(value)?;
    prune(&mut own, &keys(&T::default())?);
    Ok(own)
}

/// Writes `key: value` after `lead`, on one line if it fits.
fn entry(text: &mut String, lead: &str, key: &str, value: &Value) {
    let (head, value) = (format!("{lead}{}:", scalar(key, false)), shortened(value));
    let line = format!("{head} {}\n", flow(value, false));
    let indent = " ".repeat(lead.len() + 2);
    match value {
        Value::String(lines) if is_block(lines) => {
            *text += &format!("{head} |-\n");
            params::escaped(lines)
                .split('\n')
                .for_each(|line| *text += &format!("{indent}{line}\n"));
        }
        Value::Object(keys) if line.chars().count() > WIDTH => {
            *text += &format!("{head}\n");
            keys.iter().for_each(|(key, value)| entry(text, &indent, key, value));
        }
        Value::Array(items) if line.chars().count() > WIDTH => {
            *text += &format!("{head}\n");
            items.iter().for_each(|item| *text += &format!("{indent}- {}\n", flow(item, false)));
        }
        _ => *text += &line,
    }
}

/// Whether a text has several lines, which YAML can show as they are.
fn is_block(text: &str) -> bool {
    text.contains('\n') && text.trim() == text && text.chars().all(|c| c == '\n' || is_visible(c))
}

/// A single value stands for a list of one.
fn shortened(value: &Value) -> &Value {
    match value.as_array().map(Vec::as_slice) {
        Some([only]) if shortened(only).is_string() => shortened(only),
        _ => value,
    }
}

fn flow(value: &Value, is_in_brackets: bool) -> String {
    match shortened(value) {
        Value::String(text) => scalar(text, is_in_brackets),
        Value::Array(items) => {
            format!("[{}]", Vec::from_iter(items.iter().map(|item| flow(item, true))).join(", "))
        }
        Value::Object(keys) => {
            let pair = |(key, value): (&String, _)| {
                format!("{}: {}", scalar(key, true), flow(value, true))
            };
            format!("{{{}}}", Vec::from_iter(keys.iter().map(pair)).join(", "))
        }
        other => other.to_string(),
    }
}

fn scalar(text: &str, is_in_brackets: bool) -> String {
    let text = params::escaped(text);
    let marks = if is_in_brackets { " _.()*+-/=<>'\"" } else { " _.()*+-/=<>'\"," };
    let is_plain = text.starts_with(|first: char| first.is_alphanumeric() || "_/".contains(first))
        && text.chars().all(|c| c.is_alphanumeric() || marks.contains(c))
        && !text.ends_with(' ')
        && !text.eq_ignore_ascii_case("null");
    if is_plain {
        text
    } else if text.chars().all(is_visible) && (text.contains(['"', '\\']) || !text.contains('\'')) {
        format!("'{}'", text.replace('\'', "''"))
    } else {
        format!("\"{}\"", escaped(&text.replace('\\', "\\\\").replace('"', "\\\"")))
    }
}

/// Whether a terminal shows a character, rather than obeys it.
fn is_visible(c: char) -> bool {
    !c.is_control()
        && !matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}')
}

fn escaped(text: &str) -> String {
    text.chars().fold(String::new(), |mut shown, c| {
        let _ =
            if is_visible(c) { shown.write_char(c) } else { write!(shown, "\\u{:04x}", c as u32) };
        shown
    })
}
