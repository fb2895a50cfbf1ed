//! The keys of a Field Pivoter, and the checks that need no columns.

use pivotry_base::{Error, Result};

use super::path::Path;
use super::pivoter::{Destination, OnError, Pivoter};
use crate::dialects::values::choice;
use crate::job::{At, Keys, Read, Text};

/// Each setting's label in camel case, and its key in an export.
pub(super) const KEYS: [[&str; 2]; 10] = [
    ["fieldToPivot", "listPath"],
    ["copyAllFields", "copyFields"],
    ["pivotedItemsPath", "newPath"],
    ["removePivotField", "replaceListField"],
    ["saveOriginalFieldName", "saveOriginalFieldName"],
    ["originalFieldNamePath", "originalFieldNamePath"],
    ["fieldDoesNotExist", "onStagePreConditionFailure"],
    ["onRecordError", "stageOnRecordError"],
    ["requiredFields", "stageRequiredFields"],
    ["preconditions", "stageRecordPreconditions"],
];

const IS_ERROR: &[(&str, bool)] = &[
    ("Send to Error", true),
    ("Include without Processing", false),
    ("TO_ERROR", true),
    ("CONTINUE", false),
];

const ON_ERROR: &[(&str, OnError)] = &[
    ("Send to Error", OnError::Report),
    ("Discard", OnError::Discard),
    ("Stop Pipeline", OnError::Stop),
    ("TO_ERROR", OnError::Report),
    ("STOP_PIPELINE", OnError::Stop),
];

/// The value of each of the [`KEYS`] that is set.
pub(super) struct Settings<'a> {
    values: [Option<At<'a>>; KEYS.len()],
    /// Whether the list is removed unless a setting says otherwise.
    pub removes_by_default: bool,
}

impl<'a> Settings<'a> {
    pub fn take(keys: &mut Keys<'a>) -> Self {
        Self {
            values: KEYS.map(|spellings| keys.value_of_any(&spellings)),
            removes_by_default: true,
        }
    }

    /// `stage` is where an error about the whole points.
    pub fn check(self, stage: At) -> Result<Pivoter> {
        let [list, copy, item, remove, save, name, missing, on_error, required, preconditions] =
            self.values;
        for condition in preconditions.into_iter().flat_map(At::items) {
            if !condition.read::<Text>()?.trim().is_empty() {
                return Err(condition
                    .error(format!("'{}' are not supported", condition.key))
                    .with_help("remove them, and keep the same rows with --where CONDITION"));
            }
        }
        let unset = || stage.error("a Field Pivoter needs a path as 'fieldToPivot' or 'listPath'");
        let list = path(list)?.ok_or_else(unset)?;
        let (item, copies) = (path(item)?, or(copy, true)?);
        let name = if or(save, false)? { Some(name_path(name, stage)?) } else { None };
        let destination = match item.clone().unwrap_or_else(|| list.clone()) {
            item if copies && !item.is_root() => {
                check_apart(&list, &item, name.as_ref())?;
                Destination::Field {
                    item,
                    name: name.map(Box::new),
                    removes_list: or(remove, self.removes_by_default)?,
                }
            }
            _ if let Some(name) = name => {
                let message = "'saveOriginalFieldName' needs 'copyAllFields' ('copyFields'), and an \
                    item's path other than /, or else the item is the whole record";
                return Err(Error::job(message).at(name.text.location()));
            }
            _ => Destination::Record { name: item.and_then(|mut item| item.parts.pop()) },
        };
        let required = required.into_iter().flat_map(At::items);
        let required = required.filter_map(|field| path(Some(field)).transpose());
        Ok(Pivoter {
            list,
            destination,
            missing_is_error: word(missing, IS_ERROR)?,
            on_error: word(on_error, ON_ERROR)?,
            required: required.collect::<Result<_>>()?,
        })
    }
}

fn or<T: Read>(value: Option<At>, default: T) -> Result<T> {
    value.map_or(Ok(default), At::read)
}

/// The first choice is the default.
fn word<T: Copy>(value: Option<At>, choices: &[(&str, T)]) -> Result<T> {
    value.map_or(Ok(choices[0].1), |at| choice(at.key, &at.read()?, choices))
}

/// An empty text is no path.
fn path(value: Option<At>) -> Result<Option<Path>> {
    let Some(at) = value else { return Ok(None) };
    let text: Text = at.read()?;
    (!text.trim().is_empty()).then(|| Path::parse(at.key, text)).transpose()
}

fn name_path(value: Option<At>, stage: At) -> Result<Path> {
    path(value)?.filter(|path| !path.is_root()).ok_or_else(|| {
        let message =
            "'saveOriginalFieldName' needs the path of a field as 'originalFieldNamePath'";
        value.unwrap_or(stage).error(message)
    })
}

fn check_apart(list: &Path, item: &Path, name: Option<&Path>) -> Result<()> {
    let refuse = |path: &Path, cause: String, help: &str| {
        let error = Error::job(format!("'{}' cannot be {}: {cause}", path.key, path.text));
        Err(error.with_help(help).at(path.text.location()))
    };
    match name {
        Some(name) if item.is_within(name) => refuse(
            name,
            format!("the item goes to {}", item.text),
            "give the name a path of its own",
        ),
        _ if list.is_root() => refuse(
            item,
            "the items of the list / are the records themselves".to_owned(),
            "leave that key out",
        ),
        _ => Ok(()),
    }
}
