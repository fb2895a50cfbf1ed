//! Functions that read and write JSON text.

use std::borrow::Cow;
use std::fmt::Write;

use arrow::array::{Array, ArrayRef, AsArray};
use arrow::datatypes::DataType::*;
use arrow::datatypes::TimestampMicrosecondType;
use datafusion::logical_expr::Expr;
use pivotry_base::{Error, Result};
use pivotry_kernels::document::json_entries;
use pivotry_kernels::expr::Zone;
use serde_json::{Deserializer, Value};

use crate::values::call::Wants::{Coarse, Text};
use crate::values::call::{Call, Function};
use crate::values::cast::spell::{self, Writer, joined, or_null, range};
use crate::values::rows::texts;
use crate::values::time::{clock, pattern::Pattern};

pub const FUNCTIONS: &[Function] = &[
    Function(&["get_json_object"], extract),
    Function(&["json_array_length"], |call| {
        call.takes(&[Text])?
            .gives(Int32, |row| Some(entries(&standard(row.text(0)), '[')?.len() as i32))
    }),
    Function(&["json_object_keys"], |call| {
        call.takes(&[Text])?.gives_texts(|row, out| {
            entries(&standard(row.text(0)), '{')
                .map(|entries| out.extend(entries.into_iter().map(|(key, _)| key)))
        })
    }),
    Function(&["from_json"], super::from_json::from_json),
    Function(&["to_json"], |call| {
        let (zone, call) = (call.scope.settings.timezone.clone(), call.takes(&[Coarse])?);
        if !call.types[0].is_nested() {
            return Err(call.mismatch(0, "a struct, an array or a map"));
        }
        call.computes(Utf8, move |values, rows| {
            let array = values[0].array();
            let write = writer(array, &zone)?;
            texts(rows, |row, text| array.is_valid(row).then(|| write(row, text)))
        })
    }),
];

/// A text as standard JSON. Spark also takes single quotes.
pub fn standard(text: &str) -> Cow<'_, str> {
    match text.trim() {
        text if text.contains('"') || !text.contains('\'') => text.into(),
        text => text.replace('\'', "\"").into(),
    }
}

/// The keys and the spelt values of an object or an array, whichever opens with this bracket.
pub fn entries(json: &str, bracket: char) -> Option<Vec<(Option<String>, &str)>> {
    json_entries(Some(json).filter(|json| json.starts_with(bracket))?)
}

enum Step {
    Member(String),
    Index(usize),
    Every,
}

/// The steps of a path such as `$.a[0]['b c'][*]`, if it is one.
fn steps(path: &str) -> Option<Vec<Step>> {
    let (mut steps, mut rest) = (Vec::new(), path.strip_prefix('$')?);
    while !rest.is_empty() {
        let inside;
        if let Some(after) = rest.strip_prefix('.') {
            (inside, rest) = after.split_at(after.find(['.', '[']).unwrap_or(after.len()));
            steps.push(Step::Member(inside.to_owned()));
        } else if let Some(after) = rest.strip_prefix("['") {
            (inside, rest) = after.split_once("']")?;
            steps.push(Step::Member(inside.to_owned()));
        } else {
            (inside, rest) = rest.strip_prefix('[')?.split_once(']')?;
            steps.push(if inside == "*" { Step::Every } else { Step::Index(inside.parse().ok()?) });
        }
    }
    Some(steps)
}

/// Adds the values at the end of a path, as they are spelt.
fn follow<'a>(json: &'a str, steps: &[Step], found: &mut Vec<&'a str>) {
    let Some((step, rest)) = steps.split_first() else { return found.push(json) };
    let bracket = if matches!(step, Step::Member(_)) { '{' } else { '[' };
    let entries = entries(json, bracket).unwrap_or_default().into_iter();
    match step {
        Step::Member(name) => {
            let members =
                entries.filter(|(key, value)| key.as_ref() == Some(name) && *value != "null");
            members.take(1).for_each(|(_, value)| follow(value, rest, found));
        }
        Step::Index(index) => {
            entries.skip(*index).take(1).for_each(|(_, item)| follow(item, rest, found))
        }
        Step::Every => entries.for_each(|(_, item)| follow(item, rest, found)),
    }
}

/// Writes valid JSON as Spark does: without spaces, and with fractions as doubles.
fn compact(mut json: &str, out: &mut String) -> Option<()> {
    while let Some(first) = json.chars().next() {
        let mut length = first.len_utf8();
        match first {
            '"' => {
                let mut texts = Deserializer::from_str(json).into_iter::<Value>();
                write!(out, "{}", texts.next()?.ok()?).ok()?;
                length = texts.byte_offset();
            }
            '-' | '0'..='9' => {
                length =
                    json.find(|next: char| !"+-.eE0123456789".contains(next)).unwrap_or(json.len());
                match &json[..length] {
                    fraction if fraction.contains(['.', 'e', 'E']) => {
                        spell::float(fraction.parse::<f64>().ok()?, out)
                    }
                    whole => *out += whole,
                }
            }
            _ => out.extend(Some(first).filter(|first| !first.is_whitespace())),
        }
        json = &json[length..];
    }
    Some(())
}

fn extract(call: Call) -> Result<Expr> {
    let call = call.takes(&[Text, Text])?;
    let path = call.compiled(1, |path| {
        steps(path).ok_or_else(|| {
            Error::job(format!("'{path}' is no JSON path"))
                .with_help("write one like $.items[0].name")
        })
    })?;
    call.gives_text(move |row, out| {
        path.with(row, |steps| {
            let (json, mut found) = (standard(row.text(0)), Vec::new());
            // A step checks the whole text as it goes.
            if steps.is_empty() {
                serde_json::from_str::<Value>(&json).ok()?;
            }
            follow(&json, steps, &mut found);
            let is_single = !steps.iter().any(|step| matches!(step, Step::Every));
            match found[..] {
                [] => None,
                [text] if is_single && text.starts_with('"') => {
                    serde_json::from_str(text).ok().map(|text| *out = text)
                }
                [only] => compact(only, out),
                _ => compact(&format!("[{}]", found.join(",")), out),
            }
        })
    })
}

/// Writes what another writer does, as a JSON string.
fn quoted(write: Writer) -> Writer {
    Box::new(move |row, text| {
        let mut plain = String::new();
        write(row, &mut plain);
        _ = write!(text, "{}", Value::String(plain));
    })
}

/// Like [`spell::writer`], for JSON. The null fields of a struct are left out.
fn writer<'a>(array: &'a ArrayRef, zone: &Zone) -> Result<Writer<'a>> {
    let write: Writer = match array.data_type() {
        Struct(fields) => {
            let members = fields.iter().zip(array.as_struct().columns()).map(|(field, column)| {
                Ok((
                    format!("{}:", Value::from(field.name().as_str())),
                    column.logical_nulls(),
                    writer(column, zone)?,
                ))
            });
            let members = members.collect::<Result<Vec<_>>>()?;
            Box::new(move |row, text| {
                let present = members
                    .iter()
                    .filter(|(_, nulls, _)| nulls.as_ref().is_none_or(|it| it.is_valid(row)));
                joined(text, ["{", ",", "}"], present, |(name, _, write), text| {
                    *text += name;
                    write(row, text);
                });
            })
        }
        List(_) => {
            let lists = array.as_list::<i32>();
            let item = writer(lists.values(), zone)?;
            Box::new(move |row, text| {
                joined(text, ["[", ",", "]"], range(lists.offsets(), row), &item)
            })
        }
        Map(..) => {
            let maps = array.as_map();
            spell::entries(
                maps,
                quoted(spell::writer(maps.keys(), zone)?),
                [",", ":"],
                writer(maps.values(), zone)?,
            )
        }
        Timestamp(_, own) => {
            let pattern = Pattern::new(if own.is_some() {
                "yyyy-MM-dd'T'HH:mm:ss.SSSXXX"
            } else {
                "yyyy-MM-dd'T'HH:mm:ss.SSS"
            })?;
            let (times, clock) =
                (array.as_primitive::<TimestampMicrosecondType>(), clock(array.data_type(), zone));
            quoted(Box::new(move |row, text| _ = pattern.write(times.value(row), clock, text)))
        }
        Binary => {
            return Err(
                Error::schema("to_json cannot write binary").with_help("apply base64 to it first")
            );
        }
        kind if kind.is_numeric() || *kind == Boolean => {
            let write = spell::writer(array, zone)?;
            Box::new(move |row, text| {
                let start = text.len();
                write(row, text);
                if text.ends_with("NaN") || text.ends_with("Infinity") {
                    text.insert(start, '"');
                    text.push('"');
                }
            })
        }
        _ => quoted(spell::writer(array, zone)?),
    };
    Ok(or_null(array, write))
}
