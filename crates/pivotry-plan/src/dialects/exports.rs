//! What exports of whole pipelines share: picking the stages that run, and naming those that do not.

use pivotry_base::{Error, Result, names};

use crate::job::{At, Text};

/// The parameter that picks one stage.
const PARAM: &str = "stage";

/// The stage that `--param stage=NAME` picks among these, if that is given.
pub(super) fn picked(root: At, kind: &str, stages: &[Text]) -> Result<Option<usize>> {
    let Some(wanted) = root.document.params.get(PARAM) else { return Ok(None) };
    let mut places = (0..stages.len()).filter(|&at| stages[at].as_str() == wanted);
    let (message, at) = match (places.next(), places.next()) {
        (Some(only), None) => return Ok(Some(only)),
        (_, Some(second)) => (format!("more than one {kind} is called '{wanted}'"), second),
        (None, _) => (format!("no {kind} is called '{wanted}'"), 0),
    };
    let help = format!("give --param {PARAM}= one of {}", names::list(stages));
    Err(Error::job(message).with_help(help).at(stages[at].location()))
}

/// The error for several stages of which the user has to pick one, by what the product calls `name`.
pub(super) fn ambiguous(cause: &str, name: &str, stages: &[Text]) -> Error {
    Error::job(cause)
        .with_help(format!("pick one with --param {PARAM}={name}, of {}", names::list(stages)))
        .at(stages.last().and_then(Text::location))
}

/// The warning that names the stages which would have changed the rows too, if there are any.
pub(super) fn left_out(kind: &str, others: impl Iterator<Item = Text>) -> Option<String> {
    let others = Vec::from_iter(others.map(|name| format!("'{name}'")));
    (!others.is_empty()).then(|| format!("only the {kind} runs, and not {}", others.join(", ")))
}
