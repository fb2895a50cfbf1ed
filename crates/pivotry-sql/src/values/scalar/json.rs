//! Functions that read and write JSON text.

use std::fmt::Write;

use arrow::array::{Array, ArrayRef, AsArray};
use arrow::datatypes::DataType::*;
use arrow::datatypes::TimestampMicrosecondType;
use datafusion::logical_expr::Expr;
use pivotry_base::{Error, Result};
use pivotry_kernels::expr::Zone;
use serde_json::Value;

use crate::values::call::Wants::{Any, Text};
use crate::values::call::{Call, Function};
use crate::values::cast::spell::{self, Writer, joined, or_null, range};
use crate::values::rows::texts;
use crate::values::time::{clock, pattern::Pattern};

pub const FUNCTIONS: &[Function] = &[
    Function(&["get_json_object"], extract),
    Function(&["json_array_length"], |call| {
        call.takes(&[Text])?.gives(Int32, |row| Some(parse(row.text(0))?.as_array()?.len() as i32))
    }),
    Function(&["json_object_keys"], |call| {
        call.takes(&[Text])?.gives_texts(|row, out| {
            parse(row.text(0))?.as_object().map(|object| out.extend(object.keys().map(Some)))
        })
    }),
    Function(&["to_json"], |call| {
        let (zone, call) = (call.scope.settings.timezone.clone(), call.takes(&[Any])?);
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

/// The first value in a text. Spark also takes single quotes.
fn parse(text: &str) -> Option<Value> {
    let first = |text: &str| serde_json::Deserializer::from_str(text).into_iter().next()?.ok();
    first(text).or_else(|| (!text.contains('"')).then(|| first(&text.replace('\'', "\"")))?)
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

fn follow(mut value: Value, steps: &[Step]) -> Option<Value> {
    let Some((step, rest)) = steps.split_first() else { return Some(value) };
    match step {
        Step::Member(name) => {
            follow(Some(value.get_mut(name)?.take()).filter(|it| !it.is_null())?, rest)
        }
        Step::Index(index) => follow(value.get_mut(index)?.take(), rest),
        Step::Every => {
            let items = value.as_array_mut()?.drain(..);
            let found = Vec::from_iter(items.filter_map(|item| follow(item, rest)));
            (!found.is_empty()).then_some(found.into())
        }
    }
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
            let has_many = steps.iter().any(|step| matches!(step, Step::Every));
            match follow(parse(row.text(0))?, steps)? {
                Value::String(text) => out.write_str(&text),
                Value::Array(only) if has_many && only.len() == 1 => write!(out, "{}", only[0]),
                other => write!(out, "{other}"),
            }
            .ok()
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
