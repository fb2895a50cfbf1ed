//! The ways of writing a value that several products share.

use pivotry_base::{Error, Result, names};

use crate::job::{At, Read, Text};

/// A list, or one text of trimmed parts between commas. The items of a real list are never split.
#[derive(Default)]
pub(super) struct Listed(pub Vec<Text>);

impl Read for Listed {
    fn read(at: At) -> Result<Self> {
        if at.is_list() {
            return at.read().map(Self);
        }
        let (text, mut start): (Text, _) = (at.read()?, 0);
        let parts = text.split(',').map(|part| {
            let range = start..start + part.len();
            start = range.end + 1;
            text.slice(range).trimmed()
        });
        Ok(Self(parts.filter(|part| !part.is_empty()).collect()))
    }
}

/// The choice that a word under a key names, in any letter case.
pub(super) fn choice<T: Copy>(key: &str, word: &Text, choices: &[(&str, T)]) -> Result<T> {
    let found = choices.iter().find(|(name, _)| name.eq_ignore_ascii_case(word.trim()));
    found.map(|&(_, choice)| choice).ok_or_else(|| {
        let all = Vec::from_iter(choices.iter().map(|&(name, _)| name));
        Error::job(format!("'{key}' cannot be '{word}'"))
            .with_help(format!("it takes one of {}", names::list(&all)))
            .at(word.location())
    })
}
