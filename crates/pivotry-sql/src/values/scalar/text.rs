//! Functions of text. Positions count characters, from 1.

use std::fmt::Write;

use arrow::datatypes::DataType::{Binary, Boolean, Int32, List, Utf8};

use datafusion::functions::{string, unicode};
use datafusion::logical_expr::{Expr, lit};
use datafusion_spark::function::string as spark;
use pivotry_base::{Error, Result};

use crate::values::call::Wants::{Bytes, Int, Long, Text};
use crate::values::call::{Call, Function};

use crate::values::rows::{MOST_BYTES, Row, too_long};
use crate::values::types;

pub const FUNCTIONS: &[Function] = &[
    Function(&["lower", "lcase"], |call| call.takes(&[Text])?.by(string::lower())),
    Function(&["upper", "ucase"], |call| call.takes(&[Text])?.by(string::upper())),
    Function(&["initcap"], capitalised),
    Function(&["length", "len", "char_length", "character_length"], |call| {
        text_or_bytes(call)?.by(spark::length())
    }),
    Function(&["octet_length"], |call| text_or_bytes(call)?.takes(&[Bytes])?.by(spark::length())),
    Function(&["bit_length"], |call| {
        call.means(|scope, [text]| scope.call("*", [scope.call("octet_length", [text])?, lit(8)]))
    }),
    Function(&["btrim"], |call| call.or(1, " ").takes(&[Text, Text])?.by(string::btrim())),
    Function(&["trim"], |call| trimming(call)?.by(string::btrim())),
    Function(&["ltrim"], |call| trimming(call)?.by(string::ltrim())),
    Function(&["rtrim"], |call| trimming(call)?.by(string::rtrim())),
    Function(&["substring", "substr"], |call| {
        let call = call.or(2, i32::MAX).takes(&[Text, Int, Int])?;
        call.gives_text(|row, out| {
            out.write_str(substring(row.text(0), row.int(1), row.int(2))).ok()
        })
    }),
    Function(&["left"], |call| {
        call.means(|scope, [text, n]| scope.call("substring", [text, lit(1), n]))
    }),
    Function(&["right"], |call| {
        let call = call.takes(&[Text, Int])?;
        call.gives_text(|row, out| {
            let text = if row.int(1) > 0 { row.text(0) } else { "" };
            out.write_str(substring(text, -row.int(1), row.int(1))).ok()
        })
    }),
    Function(&["substring_index"], |call| {
        call.takes(&[Text, Text, Long])?.by(unicode::substr_index())
    }),
    Function(&["split_part"], split_part),
    Function(&["overlay"], overlay),
    Function(&["lpad", "rpad"], pad),
    Function(&["repeat"], |call| {
        call.takes(&[Text, Int])?.gives_text(|row, out| {
            let (text, times) = (row.text(0), row.int(1).max(0) as usize);
            room(row, text.len() * times).map(|()| *out = text.repeat(times))
        })
    }),
    Function(&["space"], |call| call.means(|scope, [n]| scope.call("repeat", [lit(" "), n]))),
    Function(&["concat", "||"], concat),
    Function(&["concat_ws"], concat_with),
    Function(&["replace"], |call| call.or(2, "").takes(&[Text; 3])?.by(string::replace())),
    Function(&["translate"], |call| call.takes(&[Text; 3])?.by(unicode::translate())),
    Function(&["instr"], |call| call.takes(&[Text, Text])?.by(unicode::strpos())),
    Function(&["locate", "position"], locate),
    Function(&["find_in_set"], |call| call.takes(&[Text, Text])?.by(unicode::find_in_set())),
    Function(&["contains"], |call| test(call, |text, part| text.contains(part))),
    Function(&["startswith"], |call| test(call, |text, part| text.starts_with(part))),
    Function(&["endswith"], |call| test(call, |text, part| text.ends_with(part))),
    Function(&["levenshtein"], |call| call.takes(&[Text, Text])?.by(string::levenshtein())),
    Function(&["soundex"], |call| call.takes(&[Text])?.by(spark::soundex())),
    Function(&["ascii"], |call| call.takes(&[Text])?.by(string::ascii())),
    Function(&["char", "chr"], |call| call.takes(&[Long])?.by(spark::char())),
    Function(&["elt"], |call| {
        let mut call = call.wants(0, Int)?;
        let index = call.scope.call("-", [call.args.remove(0), lit(1)])?;
        let texts = call.args.into_iter().map(|arg| call.scope.cast(arg, &Utf8));
        call.scope
            .call("get", [call.scope.call("array", texts.collect::<Result<Vec<_>>>()?)?, index])
    }),
    Function(&["uuid"], |call| call.takes(&[])?.by(string::uuid())),
];

fn text_or_bytes(call: Call) -> Result<Call> {
    let wants = if call.kind(0) == Binary { Bytes } else { Text };
    call.takes(&[wants])
}

/// These name the characters to remove before the text.
fn trimming(mut call: Call) -> Result<Call> {
    call.args.reverse();
    call.types.reverse();
    call.or(1, " ").takes(&[Text, Text])
}

fn test(call: Call, holds: fn(&str, &str) -> bool) -> Result<Expr> {
    call.takes(&[Text, Text])?.gives(Boolean, move |row| Some(holds(row.text(0), row.text(1))))
}

fn room(row: &Row, bytes: usize) -> Option<()> {
    row.check(if bytes > MOST_BYTES { Err(too_long()) } else { Ok(()) })
}

fn capitalised(call: Call) -> Result<Expr> {
    call.takes(&[Text])?.gives_text(|row, out| {
        for word in row.text(0).to_lowercase().split_inclusive(' ') {
            let mut letters = word.chars();
            let mut capital = letters.next()?.to_uppercase();
            out.extend(capital.next());
            out.extend(capital.flat_map(char::to_lowercase));
            *out += letters.as_str();
        }
        Some(())
    })
}

/// A text cut after so many characters.
fn cut(text: &str, characters: i64) -> (&str, &str) {
    let characters = characters.max(0) as usize;
    text.split_at(match text.as_bytes().get(..characters) {
        None => text.len(),
        Some(front) if front.is_ascii() => characters,
        Some(_) => text.char_indices().nth(characters).map_or(text.len(), |(at, _)| at),
    })
}

/// A negative start counts from the end, and may lie before the text.
fn substring(text: &str, start: i64, length: i64) -> &str {
    let skipped = if start < 0 { text.chars().count() as i64 + start } else { (start - 1).max(0) };
    cut(cut(text, skipped).1, length + skipped.min(0)).0
}

fn overlay(call: Call) -> Result<Expr> {
    call.or(3, -1).takes(&[Text, Text, Int, Int])?.gives_text(|row, out| {
        let (text, new, start) = (row.text(0), row.text(1), row.int(2));
        let length = if row.int(3) < 0 { new.chars().count() as i64 } else { row.int(3) };
        out.extend([
            substring(text, 1, start - 1),
            new,
            substring(text, start + length, i32::MAX.into()),
        ]);
        Some(())
    })
}

fn split_part(call: Call) -> Result<Expr> {
    call.takes(&[Text, Text, Int])?.gives_text(|row, out| {
        let (text, separator, position) = (row.text(0), row.text(1), row.int(2));
        let part = match position {
            0 => return row.check(Err(Error::data("parts count from 1, or back from -1"))),
            _ if separator.is_empty() => (position.abs() == 1).then_some(text),
            1.. => text.split(separator).nth(position as usize - 1),
            _ => {
                let index = text.split(separator).count().checked_sub(-position as usize);
                index.and_then(|index| text.split(separator).nth(index))
            }
        };
        out.write_str(part.unwrap_or_default()).ok()
    })
}

fn pad(call: Call) -> Result<Expr> {
    let is_left = call.name == "lpad";
    call.or(2, " ").takes(&[Text, Int, Text])?.gives_text(move |row, out| {
        let text = cut(row.text(0), row.int(1)).0;
        let missing = row.int(1).max(0) as usize - text.chars().count();
        room(row, missing)?;
        *out += if is_left { "" } else { text };
        out.extend(row.text(2).chars().cycle().take(missing));
        out.write_str(if is_left { text } else { "" }).ok()
    })
}

fn locate(call: Call) -> Result<Expr> {
    call.or(2, 1).takes(&[Text, Text, Int])?.gives(Int32, |row| {
        let (part, start) = (row.text(0), row.int(2));
        if start < 1 || part.is_empty() {
            return Some(i32::from(start >= 1));
        }
        let rest = cut(row.text(1), start - 1).1;
        Some(rest.find(part).map_or(0, |at| (start as usize + rest[..at].chars().count()) as i32))
    })
}

fn concat(call: Call) -> Result<Expr> {
    if matches!(call.kind(0), List(_)) {
        return super::lists::concat(call);
    }
    let count = call.args.len();
    call.takes_many(0, Text)?
        .gives_text(move |row, out| (0..count).try_for_each(|at| out.write_str(row.text(at)).ok()))
}

/// Skips nulls, and takes the items of lists.
fn concat_with(call: Call) -> Result<Expr> {
    let call = (0..call.args.len().max(1)).try_fold(call, |call, at| match call.kind(at) {
        List(_) if at > 0 => call.cast(at, &types::list_of(Utf8)),
        _ => call.wants(at, Text),
    })?;
    call.by(spark::concat_ws())
}
