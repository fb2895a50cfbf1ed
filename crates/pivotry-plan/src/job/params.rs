//! `${name}` in job files.
//!
//! Parameters are filled into values after the file is parsed, so they cannot change its structure.
//! YAML would take the braces in `[${column}]` for a map, so before parsing each reference is masked
//! with characters of the same length that mean nothing to YAML.

use std::collections::BTreeMap;

use pivotry_base::{Error, Result};

/// Stands for `${`. Unicode leaves this two-byte character unassigned.
const OPEN: char = '\u{7fb}';
/// Stands for the `}` that follows.
const CLOSE: char = '$';

/// The file with its references masked, and every other byte in its place.
pub(super) fn masked(file: &str) -> String {
    let mut pieces = file.split("${");
    let mut masked = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let is_name = |name: &str| name.chars().all(|c| c.is_alphanumeric() || "_-.".contains(c));
        match piece.split_once('}').filter(|(name, _)| !name.is_empty() && is_name(name)) {
            Some((name, rest)) => masked.push_str(&format!("{OPEN}{name}{CLOSE}{rest}")),
            None => masked.extend(["${", piece]),
        }
    }
    masked
}

/// A masked value as the file has it.
pub(super) fn unmasked(value: &str) -> String {
    with_openings(value, "${")
}

/// A value as a file has to spell it, so that nothing in it is taken for a reference.
pub(super) fn escaped(value: &str) -> String {
    with_openings(&masked(value), "$${")
}

fn with_openings(masked: &str, opening: &str) -> String {
    let mut pieces = masked.split(OPEN);
    let first = pieces.next().unwrap_or_default().to_owned();
    pieces.fold(first, |text, piece| text + opening + &piece.replacen(CLOSE, "}", 1))
}

/// A masked value with its parameters filled in; `$${name}` is `${name}` itself.
///
/// In `sql`, a parameter between quotes has those quotes doubled, so that it cannot end them.
pub(super) fn filled(value: &str, params: &BTreeMap<String, String>, sql: bool) -> Result<String> {
    let (mut filled, mut rest, mut quote) = (String::new(), value, None);
    while let Some((before, after)) = rest.split_once(OPEN)
        && let Some((name, after)) = after.split_once(CLOSE)
    {
        filled.push_str(before);
        rest = after;
        for mark in before.chars().filter(|c| sql && matches!(c, '\'' | '"')) {
            quote = if quote == Some(mark) { None } else { quote.or(Some(mark)) };
        }
        if before.ends_with('$') {
            filled.push_str(&format!("{{{name}}}"));
            continue;
        }
        let param = params.get(name).ok_or_else(|| missing(name))?;
        match quote.filter(|&mark| rest.contains(mark)) {
            Some(mark) => filled.push_str(&param.replace(mark, &format!("{mark}{mark}"))),
            None => filled.push_str(param),
        }
    }
    Ok(filled + rest)
}

fn missing(name: &str) -> Error {
    Error::job(format!("the parameter '{name}' has no value"))
        .with_help(format!("give it with --param {name}=VALUE"))
}
