//! Regular expressions in Java's syntax, run by an engine that never backtracks.

use std::fmt::Write;

use regex::{Captures, Regex, RegexBuilder};

use crate::{Error, Heap, Result};

/// The most memory for one compiled expression, which also bounds the work for each byte searched.
const MOST_BYTES: usize = 1 << 20;

/// Java's names for classes of ASCII characters, which are POSIX's but for their letter case.
const POSIX_CLASSES: [&str; 13] = [
    "Alnum", "Alpha", "ASCII", "Blank", "Cntrl", "Digit", "Graph", "Lower", "Print", "Punct",
    "Space", "Upper", "XDigit",
];

/// A compiled regular expression.
#[derive(Debug)]
pub struct Pattern {
    pub(crate) source: String,
    anywhere: Regex,
    whole: Regex,
}

impl Pattern {
    /// Compiles an expression, with the letters that may follow it in a script.
    pub fn new(source: &str, flags: &str) -> Result<Self> {
        if let Some(flag) = flags.chars().find(|flag| !"cilmsUux".contains(*flag)) {
            return Err(Error::fatal(format!("a regular expression has no flag '{flag}'")));
        }
        let has = |flag| flags.contains(flag);
        let translated = if has('l') { regex::escape(source) } else { translate(source, has('U')) };
        let build = |text: &str| {
            RegexBuilder::new(text)
                .case_insensitive(has('i'))
                .multi_line(has('m'))
                .dot_matches_new_line(has('s'))
                .ignore_whitespace(has('x'))
                .size_limit(MOST_BYTES)
                .build()
                .map_err(|error| {
                    let error = error.to_string();
                    let cause = error.rsplit("error: ").next().unwrap_or_default();
                    Error::fatal(format!("cannot use the regular expression: {cause}"))
                })
        };
        // The line break ends any comment, and is itself ignored.
        let (anywhere, whole) =
            (build(&translated)?, build(&format!("\\A(?:{translated}(?x)\n)\\z"))?);
        Ok(Self { source: source.to_owned(), anywhere, whole })
    }

    pub(crate) fn regex(&self) -> &Regex {
        &self.anywhere
    }

    /// The expression that matches only a whole text.
    pub(crate) fn whole(&self) -> &Regex {
        &self.whole
    }

    /// The pieces between matches. As in Java, empty ones at the end count only if asked for.
    pub fn split<'a>(&self, text: &'a str, keeps_trailing: bool) -> Vec<&'a str> {
        let mut pieces: Vec<_> = self.anywhere.split(text).collect();
        if pieces.len() > 1 && self.anywhere.find(text).is_some_and(|first| first.end() == 0) {
            pieces.remove(0);
        }
        while !keeps_trailing && !text.is_empty() && pieces.pop_if(|last| last.is_empty()).is_some()
        {
        }
        pieces
    }

    /// A text with its first `most` matches replaced. In `template`, `$1` and `${name}` are groups.
    pub fn replace(
        &self,
        text: &str,
        template: &str,
        most: usize,
        heap: &mut Heap,
    ) -> Result<String> {
        self.replace_by(text, most, |groups, out| {
            heap.spend_bytes(template.len())?;
            expand(template, groups, out, heap)
        })
    }

    pub(crate) fn replace_by(
        &self,
        text: &str,
        most: usize,
        mut write: impl FnMut(&Captures, &mut String) -> Result<()>,
    ) -> Result<String> {
        let (mut out, mut done) = (String::new(), 0);
        for groups in self.anywhere.captures_iter(text).take(most) {
            out.push_str(&text[done..groups.get_match().start()]);
            write(&groups, &mut out)?;
            done = groups.get_match().end();
        }
        Ok(out + &text[done..])
    }
}

fn expand(template: &str, groups: &Captures, out: &mut String, heap: &Heap) -> Result<()> {
    let mut rest = template.chars().peekable();
    while let Some(next) = rest.next() {
        heap.make_room(out.len())?;
        if next != '$' {
            out.extend(if next == '\\' { rest.next() } else { Some(next) });
            continue;
        }
        let group = if rest.next_if_eq(&'{').is_some() {
            groups.name(&rest.by_ref().take_while(|&next| next != '}').collect::<String>())
        } else {
            // A digit belongs to the number for as long as there is such a group.
            let mut number = None;
            while let Some(longer) = (rest.peek().and_then(|digit| digit.to_digit(10)))
                .map(|digit| number.unwrap_or(0) * 10 + digit as usize)
                .filter(|&longer| longer < groups.len())
            {
                (number, _) = (Some(longer), rest.next());
            }
            let unknown = || Error::argument(format!("a `$` in '{template}' names no group"));
            groups.get(number.ok_or_else(unknown)?)
        };
        out.push_str(group.map_or("", |group| group.as_str()));
    }
    heap.make_room(out.len())
}

/// Respells what Java reads differently: its classes are ASCII, and it escapes any punctuation.
fn translate(source: &str, is_unicode: bool) -> String {
    let (mut out, mut rest) = (String::new(), source);
    while let Some((before, after)) = rest.split_once('\\') {
        out.push_str(before);
        let mut chars = after.chars();
        let Some(escaped) = chars.next() else { return out + "\\" };
        rest = chars.as_str();
        let not = if escaped.is_uppercase() { "^" } else { "" };
        let posix = (rest.strip_prefix('{').and_then(|name| name.split_once('}')))
            .filter(|(name, _)| POSIX_CLASSES.contains(name));
        _ = match (escaped, posix) {
            ('d' | 'D', _) if !is_unicode => write!(out, "[{not}0-9]"),
            ('w' | 'W', _) if !is_unicode => write!(out, "[{not}0-9A-Za-z_]"),
            ('s' | 'S', _) if !is_unicode => write!(out, "[{not}[:space:]]"),
            ('h' | 'H', _) => write!(out, "[{not}\\t\\p{{Zs}}]"),
            ('Z', _) => write!(out, "\\z"),
            ('<' | '>', _) => write!(out, "{escaped}"),
            ('p' | 'P', Some((name, after))) => {
                rest = after;
                write!(out, "[{not}[:{}:]]", name.to_lowercase())
            }
            ('Q', _) => {
                let (literal, after) = rest.split_once("\\E").unwrap_or((rest, ""));
                rest = after;
                write!(out, "{}", regex::escape(literal))
            }
            _ => write!(out, "\\{escaped}"),
        };
    }
    out + rest
}
