//! A query as a condition in SQL.

use pivotry_base::Result;
use pivotry_kernels::document;

use super::fields::Fields;
use super::query::{Query, Test, Words};
use crate::dialects::search::compare::{equals, is_among};
use crate::dialects::search::condition::Condition;
use crate::dialects::search::values::{Kind, Values};
use crate::dialects::sql;

impl Query {
    /// `label` names the query in the errors of its scripts.
    pub fn condition(&self, input: &Fields, label: &str) -> Result<Condition> {
        let each = |queries: &[Self]| -> Result<Vec<_>> {
            queries.iter().map(|query| query.condition(input, label)).collect()
        };
        match self {
            Self::Always(holds) => Ok(Condition::Always(*holds)),
            Self::Bool { must, must_not, should, least } => {
                let others = [
                    Condition::at_least(*least, each(should)?),
                    Condition::any(each(must_not)?).negated(),
                ];
                Ok(Condition::all(each(must)?.into_iter().chain(others)))
            }
            Self::Fields { fields, test, is_lenient } => {
                let mut passes = Vec::new();
                for field in fields {
                    if field.contains('*') {
                        let names = input.matching(field)?;
                        passes.extend(names.iter().filter_map(|name| test.of(name, input).ok()));
                        continue;
                    }
                    match test.of(field, input) {
                        Ok(condition) => passes.push(condition),
                        Err(_) if *is_lenient => {}
                        Err(error) => {
                            return Err(error.context(format_args!("the query on '{field}'")));
                        }
                    }
                }
                Ok(Condition::any(passes))
            }
            Self::Script(script) => input
                .scripted(script, Kind::Boolean, label, &[], false)?
                .any(|holds| Ok(Condition::Test(holds.to_owned()))),
        }
    }
}

impl Test {
    fn of(&self, field: &str, input: &Fields) -> Result<Condition> {
        let is_analysed = |values: &Values| {
            input.is_analysed(field)
                && matches!(values.kind, Kind::Text | Kind::Json | Kind::Unknown)
        };
        let values = || input.values(field);
        match self {
            Self::Exists => input.exists(field),
            Self::Equals(literals) => equals(&values()?, literals),
            Self::Range(range) => range.holds(&values()?),
            Self::Like { patterns, ignores_case, by_word } => {
                let values = values()?;
                let by_word = *by_word && is_analysed(&values);
                let texts = if by_word { words_of(&values) } else { values.texts() };
                let ignores_case = *ignores_case || by_word;
                texts.any(|x| {
                    Ok(Condition::any(patterns.iter().map(|like| like.matches(x, ignores_case))))
                })
            }
            Self::Match { text, words, if_no_words } => match values()? {
                values if !is_analysed(&values) => equals(&values, std::slice::from_ref(text)),
                _ if document::words(text).next().is_none() => Ok(Condition::Always(*if_no_words)),
                values => has_words(&values, text, words),
            },
        }
    }
}

fn words_of(values: &Values) -> Values {
    let words = values.texts().map(Kind::Text, |x| format!("words({x})"));
    // The words of several texts are a list of lists, which this flattens.
    Values::list(words.distinct().sql, Kind::Text)
}

fn has_words(values: &Values, text: &str, words: &Words) -> Result<Condition> {
    let Words::AtLeast(share) = words else {
        return values
            .texts()
            .any(|x| Ok(Condition::Test(format!("contains_phrase({x}, {})", sql::text(text)))));
    };
    let (own, wanted) =
        (words_of(values), Vec::from_iter(document::words(text).map(|word| sql::text(&word))));
    match share.of(wanted.len()) {
        least if least > 1 && wanted.len() > 1 => {
            let has = |word: &String| Condition::Test(format!("contains({}, {word})", own.sql));
            Ok(Condition::at_least(least, wanted.iter().map(has).collect()))
        }
        _ => own.any(|x| Ok(is_among(x, &wanted))),
    }
}
