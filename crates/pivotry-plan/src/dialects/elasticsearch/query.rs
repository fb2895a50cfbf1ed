//! Reading the query language.

use pivotry_base::{Error, Result};

use super::query_string;
use super::script::Script;
use super::settings::{entries, of_type, one_of, only_entry, optional, refuse, required, zone};
use crate::dialects::search::compare::{End, Range};
use crate::dialects::search::moment::Formats;
use crate::dialects::search::pattern::Pattern;
use crate::dialects::values::choice;
use crate::job::{At, Keys, Text};

#[derive(Debug)]
pub(super) enum Query {
    Always(bool),
    Bool {
        must: Vec<Query>,
        must_not: Vec<Query>,
        should: Vec<Query>,
        least: usize,
    },
    /// Holds if any of the fields passes. A field that a literal does not suit is an error, unless the
    /// query `is_lenient` or names it by a pattern.
    Fields {
        fields: Vec<Text>,
        test: Test,
        is_lenient: bool,
    },
    Script(Script),
}

#[derive(Debug)]
pub(super) enum Test {
    Exists,
    Equals(Vec<Text>),
    Range(Range),
    /// Any of the patterns. `by_word` applies to analysed text.
    Like {
        patterns: Vec<Pattern>,
        ignores_case: bool,
        by_word: bool,
    },
    Match {
        text: Text,
        words: Words,
        if_no_words: bool,
    },
}

/// What analysed text must have of a query's words.
#[derive(Clone, Debug)]
pub(super) enum Words {
    AtLeast(Share),
    Phrase,
}

/// A `minimum_should_match`: amounts, each for more clauses than its threshold.
#[derive(Clone, Debug)]
pub(super) struct Share(Vec<(usize, Amount)>);

#[derive(Clone, Copy, Debug)]
enum Amount {
    Count(i32),
    Percent(i32),
}

/// Options that change scores or speed alone.
const SCORING: &[&str] = &[
    "boost",
    "_name",
    "rewrite",
    "tie_breaker",
    "max_determinized_states",
    "auto_generate_synonyms_phrase_query",
    "fuzzy_transpositions",
    "fuzzy_rewrite",
    "max_expansions",
    "prefix_length",
];

type Reader = fn(At) -> Result<Query>;

const TYPES: &[(&str, Reader)] = &[
    ("bool", boolean),
    ("term", |at| of_field(at, &["value"], |value| Ok(Test::Equals(vec![value])))),
    ("terms", terms),
    ("prefix", |at| of_field(at, &["value"], |value| Ok(like(Pattern::prefix(&value))))),
    ("wildcard", |at| {
        of_field(at, &["value", "wildcard"], |value| Ok(like(Pattern::wildcard(&value))))
    }),
    ("regexp", regexp),
    ("range", range),
    ("exists", |at| Ok(Query::field(plain(at, |keys| keys.require("field"))?, Test::Exists))),
    ("ids", |at| {
        let ids = plain(at, |keys| keys.take("values"))?;
        Ok(Query::field(at.standing_for("_id"), Test::Equals(ids)))
    }),
    ("match_all", |at| plain(at, |_| Query::Always(true))),
    ("match_none", |at| plain(at, |_| Query::Always(false))),
    ("constant_score", |at| {
        Query::read(required(at, "filter", plain(at, |keys| keys.value("filter"))?)?)
    }),
    ("script", |at| {
        Script::read(required(at, "script", plain(at, |keys| keys.value("script"))?)?)
            .map(Query::Script)
    }),
    ("match", |at| matching(at, false)),
    ("match_phrase", |at| matching(at, true)),
    ("multi_match", multi_match),
    ("query_string", query_string::read),
];

impl Query {
    pub fn read(at: At) -> Result<Self> {
        let (name, body) = only_entry(at, "the type of a query")?;
        let (name, read) = of_type("query", &name, TYPES)?;
        read(body.called(name))
    }

    pub fn field(field: Text, test: Test) -> Self {
        Self::Fields { fields: vec![field], test, is_lenient: false }
    }

    /// Without a required clause, one of the optional ones must hold.
    pub fn boolean(
        must: Vec<Self>,
        must_not: Vec<Self>,
        should: Vec<Self>,
        share: Option<&Share>,
    ) -> Self {
        let usual = usize::from(must.is_empty() && !should.is_empty());
        let least = share.map_or(0, |share| share.of(should.len())).max(usual);
        Self::Bool { must, must_not, should, least }
    }
}

impl Share {
    pub fn read(at: At) -> Result<Self> {
        let text: String = at.read()?;
        let rule = |rule: &str| {
            let (threshold, amount) = rule.split_once('<').unwrap_or(("0", rule));
            let amount = match amount.strip_suffix('%') {
                Some(percent) => Amount::Percent(percent.parse().ok()?),
                None => Amount::Count(amount.parse().ok()?),
            };
            Some((threshold.parse().ok()?, amount))
        };
        text.split_whitespace().map(rule).collect::<Option<_>>().map(Self).ok_or_else(|| {
            at.error(format!("'{}' takes a number or a percentage, not '{text}'", at.key))
        })
    }

    pub fn all_or_any(is_all: bool) -> Self {
        Self(vec![(0, if is_all { Amount::Percent(100) } else { Amount::Count(1) })])
    }

    /// How many of so many clauses must hold. A negative amount is how many may fail.
    pub fn of(&self, clauses: usize) -> usize {
        let (amount, is_negative) = match self.0.iter().rfind(|(threshold, _)| clauses > *threshold)
        {
            Some((_, Amount::Count(count))) => (count.unsigned_abs() as usize, *count < 0),
            Some((_, Amount::Percent(percent))) => {
                (clauses * percent.unsigned_abs() as usize / 100, *percent < 0)
            }
            None => (clauses, false),
        };
        if is_negative { clauses.saturating_sub(amount) } else { amount }
    }
}

/// Reads the keys of a query beside those that do not matter.
pub(super) fn plain<'a, T>(at: At<'a>, take: impl FnOnce(&mut Keys<'a>) -> T) -> Result<T> {
    at.keys(|keys| {
        keys.ignore(SCORING);
        take(keys)
    })
}

fn like(pattern: Pattern) -> Test {
    Test::Like { patterns: vec![pattern], ignores_case: false, by_word: false }
}

fn boolean(at: At) -> Result<Query> {
    let (clauses, share) = plain(at, |keys| {
        keys.ignore(&["adjust_pure_negative"]);
        (
            ["must", "filter", "must_not", "should"].map(|key| keys.value(key)),
            keys.value("minimum_should_match"),
        )
    })?;
    let [must, filter, must_not, should] = clauses
        .map(|at| at.into_iter().flat_map(At::items).map(Query::read).collect::<Result<Vec<_>>>());
    let must = must?.into_iter().chain(filter?).collect();
    Ok(Query::boolean(must, must_not?, should?, share.map(Share::read).transpose()?.as_ref()))
}

/// `{field: value}`, or `{field: {value: …}}` with options.
fn of_field(
    at: At,
    spellings: &[&'static str],
    test: impl FnOnce(Text) -> Result<Test>,
) -> Result<Query> {
    let (field, body) = only_entry(at, "the field of a query")?;
    if body.node.is_null() {
        return Err(Error::job(format!("the query on '{field}' has no value"))
            .with_help("rows without a value are those of must_not: {exists: …}")
            .at(field.location()));
    } else if !body.is_map() {
        return Ok(Query::field(field, test(body.read()?)?));
    }
    let (value, ignores_case) = plain(body, |keys| {
        keys.ignore(if at.key == "regexp" { &["flags", "flags_value"] } else { &[] });
        (keys.value_of_any(spellings), keys.take::<bool>("case_insensitive"))
    })?;
    let test = match test(required(body, "value", value)?.read()?)? {
        Test::Equals(literals) if ignores_case => {
            let patterns = literals.iter().map(|literal| Pattern::exactly(literal)).collect();
            Test::Like { patterns, ignores_case, by_word: false }
        }
        Test::Like { patterns, by_word, .. } => Test::Like { patterns, ignores_case, by_word },
        other => other,
    };
    Ok(Query::field(field, test))
}

fn regexp(at: At) -> Result<Query> {
    let (_, body) = only_entry(at, "the field of a query")?;
    let has_operators = !body.text("flags").eq_ignore_ascii_case("none")
        && body.text("flags_value").as_str() != "0";
    of_field(at, &["value"], |value| Pattern::regexp(&value, has_operators).map(like))
}

fn terms(at: At) -> Result<Query> {
    let mut fields = entries(at)?;
    let ignores_case = optional(at.get("case_insensitive"))?.unwrap_or(false);
    fields.retain(|(name, own)| {
        own.is_list() || !["boost", "_name", "case_insensitive"].contains(&name.as_str())
    });
    let (field, list) = one_of(at, fields, "the field of a query")?;
    if list.is_map() {
        return Err(Error::job(format!("the terms lookup for '{field}' is not supported"))
            .with_help("list the terms")
            .at(list.location()));
    }
    let literals: Vec<Text> = list.read()?;
    let patterns = literals.iter().map(|literal| Pattern::exactly(literal));
    Ok(Query::field(
        field,
        match ignores_case {
            true => Test::Like { patterns: patterns.collect(), ignores_case, by_word: false },
            false => Test::Equals(literals),
        },
    ))
}

fn range(at: At) -> Result<Query> {
    let (field, body) = only_entry(at, "the field of a query")?;
    let (ends, format, time_zone) = plain(body, |keys| {
        keys.ignore(&["relation"]);
        let [has_lower, has_upper] = ["include_lower", "include_upper"]
            .map(|key| keys.take::<Option<bool>>(key).unwrap_or(true));
        let ends = [
            ("gte", true, true),
            ("gt", true, false),
            ("from", true, has_lower),
            ("lte", false, true),
            ("lt", false, false),
            ("to", false, has_upper),
        ];
        let ends = ends.into_iter().filter_map(|(key, is_lower, is_included)| {
            Some(End { literal: keys.take::<Option<Text>>(key)?, is_lower, is_included })
        });
        (ends.collect(), keys.take::<Option<Text>>("format"), keys.value("time_zone"))
    })?;
    let formats = format.as_ref().map(Formats::parse).transpose()?.unwrap_or_default();
    Ok(Query::field(field, Test::Range(Range { ends, formats, zone: zone(time_zone)? })))
}

fn matching(at: At, is_phrase: bool) -> Result<Query> {
    let (field, body) = only_entry(at, "the field of a query")?;
    if body.is_map() {
        return matching_in(body, &[], vec![field], is_phrase);
    }
    let words = if is_phrase { Words::Phrase } else { Words::AtLeast(Share::all_or_any(false)) };
    Ok(Query::field(field, Test::Match { text: body.read()?, words, if_no_words: false }))
}

fn multi_match(at: At) -> Result<Query> {
    // `cross_fields` differs from the others only where several words are needed.
    let needs_one_word = !needs_all(at.get("operator"))? && !at.has("minimum_should_match");
    let harmless = ["best_fields", "most_fields", "phrase", "cross_fields"];
    refuse(at.get("type"), &harmless[..if needs_one_word { 4 } else { 3 }])?;
    let fields = searched_fields(at, at.get("fields"))?;
    matching_in(at, &["type", "fields"], fields, at.text("type").as_str() == "phrase")
}

/// The fields that a list names, without their boosts; by default all.
pub(super) fn searched_fields(query: At, list: Option<At>) -> Result<Vec<Text>> {
    let fields: Vec<Text> = optional(list)?.unwrap_or_default();
    let unboosted = |field: &Text| field.slice(0..field.find('^').unwrap_or(field.len()));
    Ok(if fields.is_empty() {
        vec![query.standing_for("*")]
    } else {
        fields.iter().map(unboosted).collect()
    })
}

fn matching_in(
    at: At,
    taken: &[&'static str],
    fields: Vec<Text>,
    is_phrase: bool,
) -> Result<Query> {
    let (text, [operator, share, zero_terms], unsupported, is_lenient) = plain(at, |keys| {
        keys.ignore(taken);
        (
            keys.require("query"),
            ["operator", "minimum_should_match", "zero_terms_query"].map(|key| keys.value(key)),
            ["fuzziness", "slop", "analyzer"].map(|key| keys.value(key)),
            keys.take("lenient"),
        )
    })?;
    unsupported.into_iter().try_for_each(|option| refuse(option, &["0", "standard"]))?;
    let words = match (needs_all(operator)?, share) {
        _ if is_phrase => Words::Phrase,
        (false, Some(share)) => Words::AtLeast(Share::read(share)?),
        (is_all, _) => Words::AtLeast(Share::all_or_any(is_all)),
    };
    let if_no_words = zero_terms
        .map_or(Ok(false), |at| choice(at.key, &at.read()?, &[("none", false), ("all", true)]))?;
    Ok(Query::Fields { fields, test: Test::Match { text, words, if_no_words }, is_lenient })
}

/// Whether an operator is `and`.
pub(super) fn needs_all(operator: Option<At>) -> Result<bool> {
    operator.map_or(Ok(false), |at| choice(at.key, &at.read()?, &[("or", false), ("and", true)]))
}
