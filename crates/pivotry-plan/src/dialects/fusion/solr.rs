//! A query for Solr's standard parser, as a condition on the input's columns.

use arrow::datatypes::Schema;
use pivotry_base::{Error, Result};
use pivotry_kernels::document::tokens;

use super::signals::{instants, kind_by_suffix};
use super::times::Bound;
use crate::dialects::search::compare::{End, constant};
use crate::dialects::search::condition::Condition;
use crate::dialects::search::lucene::{self, Lucene, Occur, Term};
use crate::dialects::search::pattern::Pattern;
use crate::dialects::search::values::{Kind, Values};
use crate::dialects::sql;
use crate::job::Text;

/// The endings of the fields that are matched by their words.
const WORDED: [&str; 2] = ["_t", "_txt"];

/// What stands between two words, in a regular expression.
const GAP: &str = r"[^\p{Alphabetic}\p{N}]";

/// What `NOW` is at the lower end of a range, and at the upper.
type Clocks<'a> = [&'a str; 2];

pub(super) struct Query {
    pub text: Text,
    syntax: Lucene,
}

impl Query {
    /// Finds the faults that no input would mend.
    pub fn read(text: Text) -> Result<Self> {
        let query = Self { syntax: lucene::parse(&text, Occur::Optional)?, text };
        query.condition(None, "now()")?;
        Ok(query)
    }

    /// `start` is the clock of the ends that signals would fall out of as time passes.
    pub fn condition(&self, schema: Option<&Schema>, start: &str) -> Result<Condition> {
        condition(&self.syntax, schema, [start, "now()"]).map_err(|error| {
            error.context(format_args!("in the query '{}'", self.text)).at(self.text.location())
        })
    }
}

fn condition(syntax: &Lucene, schema: Option<&Schema>, clocks: Clocks) -> Result<Condition> {
    let clauses = match syntax {
        Lucene::Group(clauses) => clauses,
        Lucene::Term(field, term) => {
            return match (field.as_deref(), term) {
                (None | Some("*"), Term::Any) => Ok(Condition::Always(true)),
                (None | Some("*"), _) => Err(Error::job("a term has no field")
                    .with_help("write field:value, with quotes around a value of several words")),
                (Some(field), _) => test(field, term, schema, clocks),
            };
        }
    };
    let those = |wanted: Occur| {
        let those = clauses.iter().filter(|(occur, _)| *occur == wanted);
        let clocks = if wanted == Occur::Forbidden { [clocks[1], clocks[0]] } else { clocks };
        those.map(|(_, clause)| condition(clause, schema, clocks)).collect::<Result<Vec<_>>>()
    };
    let (mut needed, optional) = (those(Occur::Required)?, those(Occur::Optional)?);
    if needed.is_empty() && !optional.is_empty() {
        needed.push(Condition::any(optional));
    }
    needed.extend(those(Occur::Forbidden)?.into_iter().map(Condition::negated));
    Ok(Condition::all(needed))
}

fn test(field: &str, term: &Term, schema: Option<&Schema>, clocks: Clocks) -> Result<Condition> {
    let Some(mut values) = Values::of_field(schema, field)? else {
        return Ok(Condition::Always(false));
    };
    values = match (values.kind, kind_by_suffix(field)) {
        (_, Some(Kind::Instant)) | (Kind::Time, _) => instants(&values),
        (Kind::Unknown, kind) => Values { kind: kind.unwrap_or(Kind::Text), ..values },
        (Kind::Json, _) => values.texts(),
        _ => values,
    };
    let is_worded = WORDED.iter().any(|ending| field.ends_with(ending));
    let like = |pattern: Pattern| match is_worded {
        true => any_word(&values, |word| pattern.matches(word, true)),
        false => values.texts().any(|x| Ok(pattern.matches(x, false))),
    };
    match term {
        Term::Any => Ok(values.is_present()),
        Term::Range(ends) if ends.is_empty() => Ok(values.is_present()),
        Term::Wildcard(text) => like(Pattern::wildcard(text)),
        Term::Regexp(text) => like(Pattern::regexp(text, true)?),
        Term::Phrase(text) if is_worded => has_phrase(&values, &Vec::from_iter(tokens(text))),
        Term::Word(text) if is_worded => {
            let each = tokens(text).map(|word| has_phrase(&values, &[word]));
            Ok(Condition::any(each.collect::<Result<Vec<_>>>()?))
        }
        Term::Range(ends) if is_worded => any_word(&values, |word| {
            let holds = |end: &End| end.holds(word, &sql::text(&end.literal.to_lowercase()));
            Condition::all(ends.iter().map(holds))
        }),
        Term::Word(text) | Term::Phrase(text) => values.any(|x| match values.kind {
            Kind::Instant => Ok(within(x, Bound::both(text)?, clocks)),
            kind => Ok(Condition::Test(format!("{x} = {}", literal(text, kind)?))),
        }),
        Term::Range(ends) => values.any(|x| match values.kind {
            Kind::Instant => {
                Ok(within(x, ends.iter().map(Bound::read).collect::<Result<_>>()?, clocks))
            }
            kind => {
                let ends = ends.iter().map(|end| Ok(end.holds(x, &literal(&end.literal, kind)?)));
                Ok(Condition::all(ends.collect::<Result<Vec<_>>>()?))
            }
        }),
    }
}

fn literal(text: &Text, kind: Kind) -> Result<String> {
    let text = if kind == Kind::Boolean { &text.reworded(text.to_lowercase()) } else { text };
    Ok(constant(text, kind)?.sql)
}

fn within(time: &str, bounds: Vec<Bound>, [lower, upper]: Clocks) -> Condition {
    Condition::all(
        bounds.iter().map(|end| end.holds(time, if end.is_lower { lower } else { upper })),
    )
}

fn any_word(values: &Values, test: impl Fn(&str) -> Condition) -> Result<Condition> {
    let any = |x: &str| format!("list_any(tokenize({x}), word -> {})", test("word"));
    values.texts().any(|x| Ok(Condition::Test(any(x))))
}

fn has_phrase(values: &Values, words: &[String]) -> Result<Condition> {
    if words.is_empty() {
        return Ok(Condition::Always(false));
    }
    let pattern = Pattern::Regex(format!("(^|{GAP}){}($|{GAP})", words.join(&format!("{GAP}+"))));
    values.texts().any(|x| Ok(pattern.matches(&format!("lower({x})"), false)))
}
