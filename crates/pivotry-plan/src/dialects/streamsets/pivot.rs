//! Transformer's Pivot: each list in turn becomes a new column of its items.

use pivotry_base::coded::value_type;
use pivotry_base::types::list_item;
use pivotry_base::{Error, Result};

use super::path::{Explosion, Path};
use crate::dialects::Foreign;
use crate::dialects::columns::Columns;
use crate::dialects::foreign::{Translate, job_of};
use crate::job::{At, Job, Keys, Step, Text};

pub(super) const BY_HAND: &str = "for Transformer's Pivot, copy its settings into a YAML file: \
    {pivots: [{fieldToPivot: tags, newFieldName: tag, keepPivotedField: false}]}";

/// The keys of the stage that have no bearing on its rows.
const IGNORED: &[&str] = &["name", "description", "cacheData"];

#[derive(Debug)]
struct Pivot {
    field: Text,
    new_name: Text,
    keeps_field: bool,
}

pub(super) fn read(root: At) -> Result<Job> {
    let root = root.called("a Pivot");
    let entries = match root.has("pivots") {
        true => root.keys(|keys| {
            keys.ignore(IGNORED);
            Vec::from_iter(keys.value("pivots").into_iter().flat_map(At::items))
        })?,
        false => vec![root],
    };
    if entries.is_empty() {
        return Err(root.error("'pivots' needs at least one entry").with_help(BY_HAND));
    }
    let stages = entries.into_iter().map(|entry| {
        let pivot = entry.called("a Pivot").keys(Pivot::take)?;
        if pivot.new_name.is_empty() {
            return Err(Error::job("'newFieldName' cannot be empty").at(pivot.new_name.location()));
        }
        Ok(Foreign::new(pivot, entry.location()))
    });
    Ok(job_of(stages.collect::<Result<Vec<_>>>()?))
}

impl Pivot {
    fn take(keys: &mut Keys) -> Self {
        keys.ignore(IGNORED);
        Self {
            field: keys.require("fieldToPivot"),
            new_name: keys.require("newFieldName"),
            keeps_field: keys.take("keepPivotedField"),
        }
    }
}

impl Translate for Pivot {
    fn translate(&self, input: Columns) -> Result<Vec<Step>> {
        let path = |key, text: &Text, parts| Path { parts, key, text: text.clone() };
        let parts = match input.has(&self.field) {
            true => vec![self.field.to_string()],
            false => self.field.split('.').map(str::to_owned).collect(),
        };
        let (list, field) = path("fieldToPivot", &self.field, parts).find(input)?;
        if let Some(field) = field
            && let data_type = value_type(field.data_type())
            && !(data_type.is_null() || list_item(data_type).is_some())
        {
            return Err(list.is_no_list(&field, "a list"));
        }
        let target = path("newFieldName", &self.new_name, vec![self.new_name.to_string()]);
        let removes_list = !self.keeps_field;
        let steps = |target| Explosion { list: &list, target, removes_list }.steps(input, true);
        if list.is_column() || !removes_list || list.parts.join(".") != self.new_name.as_str() {
            return Ok(steps(&target));
        }
        // A column that is called as the list's path would hide the list, so it is named last.
        let item = list.scratch("item", input, &[]);
        let naming = [Step::Set(vec![target.set_to(&item.sql())]), Step::Drop(vec![item.item()])];
        Ok([steps(&item), naming.into()].concat())
    }
}
