//! Lucene's prefixes, wildcards and regular expressions, each of which must match a whole value.

use pivotry_base::{Error, Result};

use super::condition::Condition;
use crate::dialects::sql;
use crate::job::Text;

#[derive(Clone, Debug)]
pub(in crate::dialects) enum Pattern {
    /// As SQL's `like` takes it.
    Like(String),
    /// As `regexp_matches` takes it.
    Regex(String),
}

impl Pattern {
    pub fn exactly(text: &str) -> Self {
        Self::Like(text.chars().map(like_literal).collect())
    }

    pub fn prefix(text: &str) -> Self {
        Self::Like(text.chars().map(like_literal).chain(["%".to_owned()]).collect())
    }

    /// `*` is any text and `?` any character, unless a backslash stands before them.
    pub fn wildcard(text: &str) -> Self {
        let (mut like, mut rest) = (String::new(), text.chars());
        while let Some(character) = rest.next() {
            like += &match character {
                '*' => "%".to_owned(),
                '?' => "_".to_owned(),
                '\\' => like_literal(rest.next().unwrap_or('\\')),
                other => like_literal(other),
            };
        }
        Self::Like(like)
    }

    /// Without `has_operators`, the characters `@ # ~ & <` stand for themselves.
    pub fn regexp(text: &Text, has_operators: bool) -> Result<Self> {
        let refused = |cause: String| {
            Error::job(format!("cannot use the regular expression '{text}': {cause}"))
                .at(text.location())
        };
        let literal = |character: char| regex::escape(character.encode_utf8(&mut [0; 4]));
        let (mut regex, mut rest, mut is_in_class) = (String::new(), text.chars(), false);
        while let Some(character) = rest.next() {
            regex += &match character {
                '\\' => match rest.next().unwrap_or('\\') {
                    class @ ('d' | 'D' | 's' | 'S' | 'w' | 'W') => ascii_class(class),
                    other => literal(other),
                },
                '^' if is_in_class && regex.ends_with('[') => "^".to_owned(),
                '-' if is_in_class => "-".to_owned(),
                '[' | ']' if is_in_class == (character == ']') => {
                    is_in_class = !is_in_class;
                    character.to_string()
                }
                _ if is_in_class => literal(character),
                '"' => rest.by_ref().take_while(|&next| next != '"').map(literal).collect(),
                '@' if has_operators => "(?:.*)".to_owned(),
                '#' if has_operators => r"[^\s\S]".to_owned(),
                '~' | '&' | '<' if has_operators => {
                    return Err(refused(format!("the operator {character} is not supported"))
                        .with_help("a backslash makes it a plain character"));
                }
                '(' => "(?:".to_owned(),
                '.' | '?' | '+' | '*' | '{' | '}' | '|' | ')' => character.to_string(),
                other => literal(other),
            };
        }
        // Checked on its own, a `)` cannot close the group around it.
        regex::Regex::new(&regex).map_err(|error| {
            refused(error.to_string().rsplit("error: ").next().unwrap_or_default().to_owned())
        })?;
        Ok(Self::Regex(format!("(?s)^(?:{regex})$")))
    }

    pub fn matches(&self, x: &str, ignores_case: bool) -> Condition {
        Condition::Test(match (self, ignores_case) {
            (Self::Like(like), false) => format!("{x} like {}", sql::text(like)),
            (Self::Like(like), true) => format!("{x} ilike {}", sql::text(like)),
            (Self::Regex(regex), false) => format!("regexp_matches({x}, {})", sql::text(regex)),
            (Self::Regex(regex), true) => format!("regexp_matches({x}, {}, 'i')", sql::text(regex)),
        })
    }
}

fn like_literal(character: char) -> String {
    if "%_\\".contains(character) { format!("\\{character}") } else { character.to_string() }
}

fn ascii_class(letter: char) -> String {
    let name = match letter.to_ascii_lowercase() {
        'd' => "digit",
        's' => "space",
        _ => "word",
    };
    format!("[[:{}{name}:]]", if letter.is_ascii_uppercase() { "^" } else { "" })
}
