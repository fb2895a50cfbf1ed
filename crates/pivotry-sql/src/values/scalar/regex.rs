//! Functions that take Java's regular expressions.

use std::fmt::Write;

use arrow::datatypes::DataType::{Boolean, Int32};
use datafusion::logical_expr::Expr;
use pivotry_base::{Error, Result};
use regex::{Regex, RegexBuilder};

use crate::values::call::Wants::{Int, Text};
use crate::values::call::{Call, Function};
use crate::values::rows::Row;

pub const FUNCTIONS: &[Function] = &[
    Function(&["rlike", "regexp", "regexp_like"], |call| {
        let call = call.takes(&[Text, Text])?;
        let regex = call.compiled(1, compile)?;
        call.gives(Boolean, move |row| regex.with(row, |regex| Some(regex.is_match(row.text(0)))))
    }),
    Function(&["regexp_count"], |call| number(call, |regex, text| regex.find_iter(text).count())),
    Function(&["regexp_instr"], |call| {
        number(call, |regex, text| {
            regex.find(text).map_or(0, |found| text[..found.start()].chars().count() + 1)
        })
    }),
    Function(&["regexp_substr"], |call| {
        let call = call.takes(&[Text, Text])?;
        let regex = call.compiled(1, compile)?;
        call.gives_text(move |row, out| {
            let found = regex
                .with(row, |regex| regex.find(row.text(0)).filter(|found| !found.is_empty()))?;
            out.write_str(found.as_str()).ok()
        })
    }),
    Function(&["regexp_extract"], |call| {
        let call = call.or(2, 1).takes(&[Text, Text, Int])?;
        let regex = call.compiled(1, compile)?;
        call.gives_text(move |row, out| {
            regex.with(row, |regex| {
                groups(row, regex).next().unwrap_or(Some("")).map(|group| *out += group)
            })
        })
    }),
    Function(&["regexp_extract_all"], |call| {
        let call = call.or(2, 1).takes(&[Text, Text, Int])?;
        let regex = call.compiled(1, compile)?;
        call.gives_texts(move |row, out| {
            regex.with(row, |regex| {
                groups(row, regex).try_for_each(|group| group.map(|it| out.append_value(it)))
            })
        })
    }),
    Function(&["regexp_replace"], replace),
    Function(&["split"], split),
    Function(&["str_to_map"], |call| {
        let call = call.or(1, ",").or(2, ":").takes(&[Text; 3])?;
        call.scope
            .call("map_from_arrays", [halves(&call, "keys_in", 0)?, halves(&call, "values_in", 1)?])
    }),
];

fn number(call: Call, count: fn(&Regex, &str) -> usize) -> Result<Expr> {
    let call = call.takes(&[Text, Text])?;
    let regex = call.compiled(1, compile)?;
    call.gives(Int32, move |row| regex.with(row, |regex| Some(count(regex, row.text(0)) as i32)))
}

/// For each match, the group that the third argument names.
fn groups<'a>(row: &Row<'a>, regex: &Regex) -> impl Iterator<Item = Option<&'a str>> {
    regex.captures_iter(row.text(0)).map(|found| {
        let group = row.check(checked_group(regex, row.int(2) as usize))?;
        Some(found.get(group).map_or("", |group| group.as_str()))
    })
}

fn checked_group(regex: &Regex, group: usize) -> Result<usize> {
    let error = || {
        Error::data(format!("the pattern has no group {}", group as i64))
            .with_help("group 0 is the whole match")
    };
    (group < regex.captures_len()).then_some(group).ok_or_else(error)
}

/// Visits where each match starts and ends. Unlike Rust, Java also finds an empty match right after another.
fn each_match(
    regex: &Regex,
    text: &str,
    mut visit: impl FnMut(usize, usize) -> Option<()>,
) -> Option<()> {
    let mut from = 0;
    while let Some(found) = (from <= text.len()).then(|| regex.find_at(text, from)).flatten() {
        visit(found.start(), found.end())?;
        let step = text[found.end()..].chars().next().map_or(1, char::len_utf8);
        from = found.end() + if found.is_empty() { step } else { 0 };
    }
    Some(())
}

fn replace(call: Call) -> Result<Expr> {
    let call = call.or(3, 1).takes(&[Text, Text, Text, Int])?;
    let regex = call.compiled(1, compile)?;
    call.gives_text(move |row, out| {
        let (text, new, mut done) = (row.text(0), row.text(2), 0);
        let first = text
            .char_indices()
            .nth(row.int(3).max(1) as usize - 1)
            .map_or(text.len(), |(at, _)| at);
        let (kept, text) = text.split_at(first);
        let is_plain = !new.contains(['$', '\\']);
        *out += kept;
        regex.with(row, |regex| {
            each_match(regex, text, |start, end| {
                *out += &text[std::mem::replace(&mut done, end)..start];
                match is_plain {
                    true => out.write_str(new).ok(),
                    false => row.check(expand(regex, &regex.captures_at(text, start)?, new, out)),
                }
            })
        })?;
        out.write_str(&text[done..]).ok()
    })
}

/// Writes a replacement, in which `$1` and `${name}` are groups and a backslash quotes a character.
fn expand(regex: &Regex, found: &regex::Captures, new: &str, out: &mut String) -> Result<()> {
    let fault = || {
        Error::data(format!("the replacement '{new}' is not valid"))
            .with_help("write \\\\$ for a dollar sign")
    };
    let mut letters = new.chars().peekable();
    while let Some(letter) = letters.next() {
        match letter {
            '\\' => out.push(letters.next().ok_or_else(fault)?),
            '$' if letters.next_if_eq(&'{').is_some() => {
                let name: String = letters.by_ref().take_while(|letter| *letter != '}').collect();
                let group =
                    regex.capture_names().position(|own| own == Some(&name)).ok_or_else(fault)?;
                out.extend(found.get(group).map(|group| group.as_str()));
            }
            '$' => {
                let mut group =
                    letters.next().and_then(|digit| digit.to_digit(10)).ok_or_else(fault)? as usize;
                // Further digits belong to the number as long as there is such a group.
                while let Some(digit) = letters.peek().and_then(|digit| digit.to_digit(10))
                    && group * 10 + (digit as usize) < regex.captures_len()
                {
                    group = group * 10 + digit as usize;
                    letters.next();
                }
                out.extend(found.get(checked_group(regex, group)?).map(|group| group.as_str()));
            }
            _ => out.push(letter),
        }
    }
    Ok(())
}

/// Visits the parts between the matches, of which there are at most `limit` if that is positive.
fn each_part<'a>(regex: &Regex, text: &'a str, limit: i64, mut visit: impl FnMut(&'a str)) {
    let (mut done, mut left) = (0, if limit > 0 { limit } else { i64::MAX });
    // The empty pattern gives the characters, with no empty text after them.
    let last = if regex.as_str().is_empty() { text.len() } else { usize::MAX };
    each_match(regex, text, |start, end| {
        if end > 0 {
            (left > 1 && start < last).then(|| left -= 1)?;
            visit(&text[std::mem::replace(&mut done, end)..start]);
        }
        Some(())
    });
    visit(&text[done..]);
}

fn split(call: Call) -> Result<Expr> {
    let call = call.or(2, -1).takes(&[Text, Text, Int])?;
    let regex = call.compiled(1, compile)?;
    call.gives_texts(move |row, out| {
        regex.with(row, |regex| {
            each_part(regex, row.text(0), row.int(2), |part| out.append_value(part));
            Some(())
        })
    })
}

/// The first or second half of each pair in a text such as `a:1,b:2`.
fn halves(call: &Call, name: &str, half: usize) -> Result<Expr> {
    let (between, within) = (call.compiled(1, compile)?, call.compiled(2, compile)?);
    Call::new(call.scope, name, call.args.clone())?.gives_texts(move |row, out| {
        between.with(row, |between| {
            within.with(row, |within| {
                each_part(between, row.text(0), 0, |pair| {
                    out.append_option(within.splitn(pair, 2).nth(half))
                });
                Some(())
            })
        })
    })
}

/// Java's names for classes of ASCII characters, as in `\p{Alpha}`.
const ASCII_CLASSES: [&str; 13] = [
    "Lower", "Upper", "ASCII", "Alpha", "Digit", "Alnum", "Punct", "Graph", "Print", "Blank",
    "Cntrl", "XDigit", "Space",
];

/// Compiles a pattern of Java's, whose classes and word boundaries know only ASCII.
fn compile(pattern: &str) -> Result<Regex> {
    let (mut own, mut rest) = (String::new(), pattern);
    while let Some((before, after)) = rest.split_once('\\') {
        let mut letters = after.chars();
        let letter = letters.next();
        (own, rest) = (own + before, letters.as_str());
        let class = |name: &str| {
            format!("[[:{}{name}:]]", if letter.is_some_and(char::is_uppercase) { "^" } else { "" })
        };
        own += &match letter {
            Some('d' | 'D') => class("digit"),
            Some('w' | 'W') => class("word"),
            Some('s' | 'S') => class("space"),
            Some('h') => r"[\t\p{Zs}]".to_owned(),
            Some('R') => r"(?:\r\n|[\n-\r\x85\u2028\u2029])".to_owned(),
            Some(boundary @ ('b' | 'B')) => format!(r"(?-u:\{boundary})"),
            Some('p' | 'P')
                if let Some((name, after)) =
                    rest.strip_prefix('{').and_then(|rest| rest.split_once('}'))
                    && ASCII_CLASSES.contains(&name) =>
            {
                rest = after;
                class(&name.to_lowercase())
            }
            Some('Q') => {
                let quoted;
                (quoted, rest) = rest.split_once(r"\E").unwrap_or((rest, ""));
                regex::escape(quoted)
            }
            Some(sign) if !sign.is_ascii_alphanumeric() => regex::escape(&sign.to_string()),
            other => String::from_iter(['\\'].into_iter().chain(other)),
        };
    }
    // Doubled, these signs would combine classes.
    let own = (own + rest).replace("--", r"-\x2d").replace("~~", r"~\x7e");
    RegexBuilder::new(&own).crlf(true).build().map_err(|error| {
        let error = error.to_string();
        let cause = error.rsplit("error: ").next().unwrap_or_default();
        Error::job(format!("the regular expression '{pattern}' cannot be used: {cause}"))
    })
}
