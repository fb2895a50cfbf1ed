//! `readOptions`: those of spark-solr that choose rows or columns. The others only tune Solr.

use pivotry_base::{Error, Result};

use super::parameters::Pair;
use crate::job::Text;

const USUAL_SHARE: f64 = 0.1;

#[derive(Default)]
pub(super) struct Options {
    pub queries: Vec<Text>,
    /// Each column's name and the field that it is, or twice a pattern with `*`. None is all.
    pub fields: Vec<(Text, Text)>,
    pub max_rows: Option<usize>,
    /// The seed, and the share of the rows.
    pub sample: Option<(i64, f64)>,
    /// The first key under which a second run would choose other rows than a single one.
    pub partial: Option<Text>,
}

impl Options {
    pub fn read(pairs: &[Pair]) -> Result<Self> {
        let (mut options, mut seed, mut share) = (Self::default(), None, USUAL_SHARE);
        for pair @ Pair { key, value } in pairs.iter().filter(|pair| !pair.value.trim().is_empty())
        {
            match key.as_str() {
                "query" => options.queries.push(value.clone()),
                "filters" => options.queries.extend(split(value, ',')),
                "solr.params" => {
                    let filter =
                        |part: Text| part.starts_with("fq=").then(|| part.slice(3..part.len()));
                    options.queries.extend(split(value, '&').into_iter().filter_map(filter));
                }
                "fields" => {
                    options.fields = split(value, ',').iter().map(field).collect::<Result<_>>()?;
                }
                "max_rows" => options.max_rows = Some(number(pair, "a whole number", |_| true)?),
                "sample_seed" => seed = Some(number(pair, "a whole number", |_| true)?),
                "sample_pct" => {
                    share = number(pair, "a share from 0 to 1", |own| (0.0..=1.0).contains(own))?;
                }
                _ => {}
            }
            if ["max_rows", "sample_seed"].contains(&key.as_str()) {
                options.partial.get_or_insert_with(|| key.clone());
            }
        }
        Ok(Self { sample: seed.map(|seed| (seed, share)), ..options })
    }
}

/// The trimmed parts between the separators that are neither in double quotes, escaped nor doubled,
/// as the operator `&&` is.
fn split(text: &Text, separator: char) -> Vec<Text> {
    let (mut parts, mut start, mut is_quoted) = (Vec::new(), 0, false);
    let mut rest = text.char_indices().peekable();
    while let Some((at, character)) = rest.next() {
        match character {
            '\\' => _ = rest.next(),
            '"' => is_quoted = !is_quoted,
            '&' if text[at..].starts_with("&&") && !text[at..].starts_with("&&fq=") => {
                rest.next();
            }
            _ if character == separator && !is_quoted => {
                parts.push(text.slice(std::mem::replace(&mut start, at + 1)..at).trimmed());
            }
            _ => {}
        }
    }
    parts.push(text.slice(start..text.len()).trimmed());
    parts.retain(|part| !part.is_empty());
    parts
}

fn field(item: &Text) -> Result<(Text, Text)> {
    if item.contains(['(', ')', '[', '{']) {
        return Err(Error::job(format!("'fields' takes fields, not the function query '{item}'"))
            .with_help("compute it in the SQL")
            .at(item.location()));
    }
    Ok(match item.find(':') {
        Some(at) => (item.slice(0..at).trimmed(), item.slice(at + 1..item.len()).trimmed()),
        None => (item.clone(), item.clone()),
    })
}

fn number<T: std::str::FromStr>(
    Pair { key, value }: &Pair,
    wanted: &str,
    is_valid: impl Fn(&T) -> bool,
) -> Result<T> {
    value.trim().parse().ok().filter(is_valid).ok_or_else(|| {
        Error::job(format!("'{key}' takes {wanted}, not '{value}'")).at(value.location())
    })
}
