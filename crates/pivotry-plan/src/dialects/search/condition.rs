//! Conditions in SQL for a logic with no third value: null counts as false, under a negation too.

use std::fmt;

use crate::dialects::sql;

/// A condition, which knows where it needs brackets.
#[derive(Clone, Debug, PartialEq)]
pub(in crate::dialects) enum Condition {
    Always(bool),
    /// A comparison or a call.
    Test(String),
    All(Vec<Condition>),
    Any(Vec<Condition>),
}

impl Condition {
    pub fn all(parts: impl IntoIterator<Item = Self>) -> Self {
        Self::joined(parts, true)
    }

    pub fn any(parts: impl IntoIterator<Item = Self>) -> Self {
        Self::joined(parts, false)
    }

    /// Whether at least so many of the parts hold.
    pub fn at_least(least: usize, parts: Vec<Self>) -> Self {
        match least {
            0 => Self::Always(true),
            1 => Self::any(parts),
            _ if least == parts.len() => Self::all(parts),
            _ if least > parts.len() => Self::Always(false),
            _ => {
                let terms = Vec::from_iter(parts.iter().map(|part| format!("if({part}, 1, 0)")));
                Self::Test(format!("{} >= {least}", terms.join(" + ")))
            }
        }
    }

    pub fn negated(self) -> Self {
        match self {
            Self::Always(holds) => Self::Always(!holds),
            other => Self::Test(format!("({other}) is not true")),
        }
    }

    fn has_script(&self) -> bool {
        match self {
            Self::Always(_) => false,
            Self::Test(test) => sql::has_script(test),
            Self::All(parts) | Self::Any(parts) => parts.iter().any(Self::has_script),
        }
    }

    fn joined(parts: impl IntoIterator<Item = Self>, is_all: bool) -> Self {
        let mut kept = Vec::new();
        for part in parts {
            match (part, is_all) {
                (Self::Always(holds), _) if holds == is_all => {}
                (settles @ Self::Always(_), _) => return settles,
                (Self::All(inner), true) | (Self::Any(inner), false) => kept.extend(inner),
                (other, _) => kept.push(other),
            }
        }
        match (kept.len(), is_all) {
            (0, _) => Self::Always(is_all),
            (1, _) => kept.remove(0),
            (_, true) => Self::All(kept),
            (_, false) => Self::Any(kept),
        }
    }
}

impl fmt::Display for Condition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (parts, word) = match self {
            Self::Always(holds) => return holds.fmt(f),
            Self::Test(test) => return test.fmt(f),
            Self::All(parts) if self.has_script() && !parts.iter().all(Self::has_script) => {
                // A script may count on the other clauses to keep rows from it, wherever they stand.
                // `and` alone would run it where they are null.
                let (scripts, others) = parts.iter().cloned().partition(Self::has_script);
                let (scripts, others) = (Self::All(scripts), Self::All(others));
                return write!(f, "{others} and if({others}, {scripts}, false)");
            }
            Self::All(parts) => (parts, " and "),
            Self::Any(parts) => (parts, " or "),
        };
        let operand = |part: &Self| match part {
            Self::All(_) | Self::Any(_) => format!("({part})"),
            _ => part.to_string(),
        };
        Vec::from_iter(parts.iter().map(operand)).join(word).fmt(f)
    }
}
