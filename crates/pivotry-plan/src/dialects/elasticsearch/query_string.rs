//! `query_string`: Lucene's syntax as the queries that it stands for.

use pivotry_base::Result;

use super::query::{Query, Share, Test, Words, needs_all, plain, searched_fields};
use super::settings::{refuse, zone};
use crate::dialects::search::compare::Range;
use crate::dialects::search::lucene::{self, Lucene, Occur, Term};
use crate::dialects::search::pattern::Pattern;
use crate::job::{At, Text};

struct Options {
    default_fields: Vec<Text>,
    needs_all: bool,
    zone: Option<String>,
    is_lenient: bool,
}

pub(super) fn read(at: At) -> Result<Query> {
    let (text, fields, [operator, share, time_zone], unsupported, is_lenient) =
        plain(at, |keys| {
            keys.ignore(&[
                "analyze_wildcard",
                "allow_leading_wildcard",
                "enable_position_increments",
                "fuzziness",
                "fuzzy_max_expansions",
                "fuzzy_prefix_length",
            ]);
            (
                keys.require::<Text>("query"),
                keys.value_of_any(&["default_field", "fields"]),
                ["default_operator", "minimum_should_match", "time_zone"]
                    .map(|key| keys.value(key)),
                ["type", "phrase_slop", "escape", "analyzer", "quote_analyzer"]
                    .map(|key| keys.value(key)),
                keys.take("lenient"),
            )
        })?;
    let harmless = ["best_fields", "most_fields", "0", "false", "standard"];
    unsupported.into_iter().try_for_each(|option| refuse(option, &harmless))?;
    let options = Options {
        default_fields: searched_fields(at, fields)?,
        needs_all: needs_all(operator)?,
        zone: zone(time_zone)?,
        is_lenient,
    };
    let usual = if options.needs_all { Occur::Required } else { Occur::Optional };
    options.query(lucene::parse(&text, usual)?, share.map(Share::read).transpose()?.as_ref())
}

impl Options {
    fn query(&self, syntax: Lucene, share: Option<&Share>) -> Result<Query> {
        let clauses = match syntax {
            Lucene::Term(field, term) => return self.term(field, term),
            Lucene::Group(clauses) if clauses.is_empty() => return Ok(Query::Always(false)),
            Lucene::Group(clauses) => clauses,
        };
        let (mut must, mut must_not, mut should) = (Vec::new(), Vec::new(), Vec::new());
        // A lone clause stands for the whole query.
        let (own, inner) = if clauses.len() == 1 { (None, share) } else { (share, None) };
        for (occur, clause) in clauses {
            match occur {
                Occur::Required => must.push(self.query(clause, inner)?),
                Occur::Forbidden => must_not.push(self.query(clause, None)?),
                Occur::Optional => should.push(self.query(clause, inner)?),
            }
        }
        Ok(Query::boolean(must, must_not, should, own))
    }

    fn term(&self, field: Option<Text>, term: Term) -> Result<Query> {
        let fields = field.map_or_else(|| self.default_fields.clone(), |field| vec![field]);
        let like =
            |pattern| Test::Like { patterns: vec![pattern], ignores_case: false, by_word: true };
        let matching = |text, words| Test::Match { text, words, if_no_words: false };
        let test = match (fields[0].as_str(), term) {
            ("*", Term::Any) => return Ok(Query::Always(true)),
            ("_exists_", Term::Word(field) | Term::Phrase(field) | Term::Wildcard(field)) => {
                return Ok(Query::field(field, Test::Exists));
            }
            (_, Term::Any) => Test::Exists,
            (_, Term::Word(text)) => {
                matching(text, Words::AtLeast(Share::all_or_any(self.needs_all)))
            }
            (_, Term::Phrase(text)) => matching(text, Words::Phrase),
            (_, Term::Wildcard(text)) => like(Pattern::wildcard(&text)),
            (_, Term::Regexp(text)) => like(Pattern::regexp(&text, true)?),
            (_, Term::Range(ends)) => {
                Test::Range(Range { ends, zone: self.zone.clone(), ..Range::default() })
            }
        };
        Ok(Query::Fields { fields, test, is_lenient: self.is_lenient })
    }
}
