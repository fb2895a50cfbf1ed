//! The columns of a result, and the objects that dotted names make.

use pivotry_base::{Error, Result};

use crate::dialects::search::values::{Kind, Values};
use crate::dialects::sql;
use crate::expr::DEEPEST;
use crate::job::Text;

/// A value of a result row, as SQL.
#[derive(Clone)]
pub(super) struct Output {
    pub sql: String,
    pub kind: Kind,
    /// The members that a path may name, if it is an object.
    pub members: Vec<(String, Kind)>,
    /// The paths within it to JSON text, which gets its type once all rows are known.
    pub untyped: Vec<Vec<String>>,
}

impl From<Values> for Output {
    fn from(Values { sql, kind, .. }: Values) -> Self {
        let untyped = Vec::from_iter((kind == Kind::Json).then(Vec::new));
        Self { sql, kind, members: Vec::new(), untyped }
    }
}

impl Output {
    pub fn new(sql: String, kind: Kind) -> Self {
        Values::single(sql, kind).into()
    }

    pub fn object(members: Vec<(String, Self)>) -> Self {
        let fields =
            members.iter().map(|(name, value)| format!("{}: {}", sql::label(name), value.sql));
        let untyped = members.iter().flat_map(|(name, value)| {
            value.untyped.iter().map(move |path| [std::slice::from_ref(name), path].concat())
        });
        Self {
            sql: format!("{{{}}}", Vec::from_iter(fields).join(", ")),
            kind: Kind::Object,
            untyped: untyped.collect(),
            members: members.iter().map(|(name, value)| (name.clone(), value.kind)).collect(),
        }
    }

    /// A list or a map of these values. No path leads into one, so it is typed as a whole or not at all.
    pub fn collected(&self, sql: String) -> Self {
        match self.untyped.is_empty() {
            true => Self::new(sql, Kind::Object),
            false => Self::new(format!("to_json({sql})"), Kind::Json),
        }
    }
}

/// Refuses names that cannot all be places in one object.
pub(super) fn check_names(names: &[&Text]) -> Result<()> {
    if let Some(name) = names.iter().find(|name| name.split('.').count() > DEEPEST) {
        return Err(Error::job(format!("a name has more than {DEEPEST} parts")).at(name.location()));
    }
    if let Some(name) = names.iter().find(|name| name.split('.').any(str::is_empty)) {
        let message = format!(
            "the name '{name}' is empty, or has a dot at its start, at its end or after another"
        );
        return Err(Error::job(message).at(name.location()));
    }
    let mut sorted =
        Vec::from_iter(names.iter().map(|&name| (Vec::from_iter(name.split('.')), name)));
    sorted.sort_by(|a, b| a.0.cmp(&b.0));
    match sorted.windows(2).find(|pair| pair[1].0.starts_with(&pair[0].0)) {
        Some([(_, first), (_, second)]) => Err(Error::job(match first == second {
            true => format!("the name '{first}' is a duplicate: two outputs have it"),
            false => {
                format!("'{first}' cannot be both a value and an object that holds '{second}'")
            }
        })
        .at(second.location())),
        _ => Ok(()),
    }
}

/// The members of an object, where each dotted name stands inside an object at its first member's place.
pub(super) fn nested(outputs: Vec<(&str, Output)>) -> Vec<(String, Output)> {
    let mut groups: Vec<(&str, Vec<(&str, Output)>)> = Vec::new();
    for (name, output) in outputs {
        let (first, rest) = name.split_once('.').unwrap_or((name, ""));
        match groups.iter_mut().find(|(known, _)| *known == first) {
            Some((_, members)) => members.push((rest, output)),
            None => groups.push((first, vec![(rest, output)])),
        }
    }
    let member = |(name, mut members): (&str, Vec<(&str, Output)>)| {
        let is_value = members[0].0.is_empty();
        (
            name.to_owned(),
            if is_value { members.remove(0).1 } else { Output::object(nested(members)) },
        )
    };
    groups.into_iter().map(member).collect()
}
