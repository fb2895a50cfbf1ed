//! Data Collector's Field Pivoter: a record for each item of a list, or each entry of a map or object.

use std::sync::Arc;

use arrow::datatypes::{DataType, Field, FieldRef};
use pivotry_base::coded::value_type;
use pivotry_base::types::{is_json, list_item, type_name};
use pivotry_base::{Result, names};

use super::path::{Explosion, Path};
use crate::dialects::columns::{Column, Columns, widened};
use crate::dialects::foreign::Translate;
use crate::dialects::sql;
use crate::job::{Otherwise, Require, Step, Unpivot};

#[derive(Debug)]
pub(super) struct Pivoter {
    pub list: Path,
    pub destination: Destination,
    /// Whether a record without the list is an error record, rather than just dropped.
    pub missing_is_error: bool,
    pub on_error: OnError,
    pub required: Vec<Path>,
}

/// Where an item goes.
#[derive(Debug)]
pub(super) enum Destination {
    /// It is the whole record. Unless it is a struct, it is one column, by default named as the list.
    Record { name: Option<String> },
    /// Into a copy of the record, which may also get the item's name.
    Field { item: Path, name: Option<Box<Path>>, removes_list: bool },
}

/// What happens to error records.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum OnError {
    Report,
    Discard,
    Stop,
}

/// What kind of thing is pivoted.
enum Kind {
    List,
    Map {
        has_text_keys: bool,
    },
    Struct,
    /// JSON text: objects with no keys or very many, or a mixture of kinds.
    Json,
}

/// The steps so far, with the field to pivot as the input has it.
struct Translation<'a> {
    pivoter: &'a Pivoter,
    input: Columns<'a>,
    list: Path,
    kind: Kind,
    item_type: Option<DataType>,
    steps: Vec<Step>,
}

/// How the step after the pivot reads an item and its name, and what it has to drop.
struct Pivoted {
    item: String,
    name: String,
    spent: Vec<Path>,
}

impl Translate for Pivoter {
    fn translate(&self, input: Columns) -> Result<Vec<Step>> {
        let required = self.required.iter().filter(|path| !path.is_root()).map(|path| {
            let condition =
                path.text.reworded(format!("{} is not null", path.find(input)?.0.sql()));
            let fault = format!("the required field {} does not exist", path.text);
            Ok(Require::new().condition(condition).otherwise(Otherwise::Drop).message(fault).into())
        });
        let steps = required.collect::<Result<Vec<Step>>>()?;
        if self.list.is_root() {
            return Ok(steps);
        }
        let (list, field) = self.list.find(input)?;
        let (kind, item_type) =
            field.map_or(Ok((Kind::List, None)), |field| kind(&list, &field))?;
        let mut translation = Translation { pivoter: self, input, list, kind, item_type, steps };
        translation.check_records();
        match &self.destination {
            Destination::Record { name } => translation.make_records(name.as_ref())?,
            Destination::Field { item, name, removes_list } => {
                translation.fill_fields(item, name.as_deref(), *removes_list)?;
            }
        }
        Ok(translation.steps)
    }

    fn assumption(&self) -> Option<String> {
        let items =
            if matches!(self.destination, Destination::Record { .. }) { " of objects" } else { "" };
        (!self.list.is_root()).then(|| format!("{} is a list{items}", self.list.text))
    }
}

/// What kind of thing a field is, and the type of its items.
fn kind(path: &Path, field: &FieldRef) -> Result<(Kind, Option<DataType>)> {
    let type_of = |field: &FieldRef| Some(value_type(field.data_type()).clone());
    Ok(match value_type(field.data_type()) {
        DataType::Null => (Kind::List, Some(DataType::Null)),
        DataType::Map(entries, _) if let DataType::Struct(parts) = entries.data_type() => {
            let has_text_keys = value_type(parts[0].data_type()).is_string();
            (Kind::Map { has_text_keys }, type_of(&parts[1]))
        }
        DataType::Struct(fields) => {
            let member = |field: &FieldRef| {
                Column::new(path.text.reworded(path.child(field.name()).parts.join(".")), field)
            };
            let common = widened(&Vec::from_iter(fields.iter().map(member))).map_err(|error| {
                error.with_help(
                    "the items share a column: convert them in a native `unpivot` with `cast`",
                )
            })?;
            (Kind::Struct, Some(common))
        }
        _ if is_json(field) => (Kind::Json, Some(DataType::Utf8)),
        other => match list_item(other) {
            Some(item) => (Kind::List, type_of(item)),
            None => return Err(path.is_no_list(field, "a list or a map")),
        },
    })
}

impl Translation<'_> {
    /// The pivot itself drops the records that it can do nothing with, so discarding takes no step.
    fn check_records(&mut self) {
        let (list, text) = (self.list.sql(), self.list.text.clone());
        if self.pivoter.on_error == OnError::Discard {
            return;
        }
        if self.pivoter.missing_is_error {
            self.require(format!("{list} is not null"), format!("the field {text} does not exist"));
        }
        if matches!(self.kind, Kind::Json) {
            let condition = format!("{list} is null or json_entries({list}) is not null");
            self.require(condition, format!("the field {text} is no list or map"));
        }
    }

    /// Makes error records of those that do not meet a condition.
    fn require(&mut self, condition: String, fault: String) {
        let condition = self.list.text.reworded(condition);
        let require = Require::new().condition(condition.clone());
        self.steps.push(match self.pivoter.on_error {
            OnError::Report => require
                .otherwise(Otherwise::Drop)
                .message(format!("{fault} (error records)"))
                .into(),
            OnError::Discard => Step::Filter(condition),
            OnError::Stop => require.message(format!("{fault}, which stops the pipeline")).into(),
        });
    }

    fn make_records(&mut self, name: Option<&String>) -> Result<()> {
        let Pivoted { item, .. } = self.pivot(&self.list.clone(), true, &[])?;
        let name = self.list.text.reworded(name.or(self.list.parts.last()).map_or("", |name| name));
        self.steps.push(Step::Select(vec![match &self.item_type {
            None | Some(DataType::Struct(_)) => name.reworded(self.fields_of(&item)),
            _ if item == sql::name(&name) => sql::item(&name),
            _ => sql::named(&item, &name),
        }]));
        Ok(())
    }

    /// The fields of a struct, in brackets if there are columns that would match as a glob.
    fn fields_of(&self, parent: &str) -> String {
        let start = format!("{parent}.").to_lowercase();
        match self.input.names().any(|name| name.to_lowercase().starts_with(&start)) {
            true => format!("({parent}).*"),
            false => format!("{parent}.*"),
        }
    }

    fn fill_fields(&mut self, item: &Path, name: Option<&Path>, removes_list: bool) -> Result<()> {
        let item = match item.parts == self.pivoter.list.parts {
            true => self.list.clone(),
            false => self.target(item, None, removes_list)?,
        };
        let name = name.map(|name| self.target(name, Some(&item), removes_list)).transpose()?;
        let targets = Vec::from_iter([&item].into_iter().chain(&name));
        let pivoted = self.pivot(&item, removes_list, &targets)?;
        let sets = (pivoted.item != item.sql()).then(|| item.set_to(&pivoted.item)).into_iter();
        let sets = Vec::from_iter(sets.chain(name.iter().map(|name| name.set_to(&pivoted.name))));
        let is_left = |spent: &&Path| !targets.iter().any(|target| spent.is_within(target));
        let drops = Vec::from_iter(pivoted.spent.iter().filter(is_left).map(Path::item));
        self.steps.extend((!sets.is_empty()).then_some(Step::Set(sets)));
        self.steps.extend((!drops.is_empty()).then_some(Step::Drop(drops)));
        Ok(())
    }

    /// Checks that a field can be written, perhaps after the item has been. Gives its path with the
    /// parent in the input's spelling.
    fn target(&mut self, path: &Path, item: Option<&Path>, removes_list: bool) -> Result<Path> {
        let (parent, name) = (path.parent(), &path.parts[path.parts.len() - 1]);
        if parent.is_root() {
            return Ok(path.clone());
        }
        let item = item.filter(|item| parent.is_within(item));
        let (mut found, holder) = match (item, &self.item_type) {
            (Some(item), Some(item_type)) => {
                let depth = item.parts.len() - 1;
                let field = Field::new(&item.parts[depth], item_type.clone(), true);
                parent.find_among(&[Arc::new(field)], depth)?
            }
            _ => parent.find(self.input)?,
        };
        match holder.as_ref().map(|holder| value_type(holder.data_type())) {
            _ if item.is_none() && removes_list && found.is_within(&self.list) => {
                return Err(path.error("lies inside the pivoted field, which is removed"));
            }
            Some(DataType::Struct(fields)) => {
                let mut own = fields.iter().map(|field| field.name());
                if fields.find(name).is_none()
                    && let Some(twin) = own.find(|own| names::same_letters(own, name))
                {
                    return Err(
                        path.error(&format!("differs from the field '{twin}' only in letter case"))
                    );
                }
            }
            None | Some(DataType::Null) => {}
            Some(other) => {
                return Err(
                    path.error(&format!("needs a struct as its parent, not {}", type_name(other)))
                );
            }
        }
        // Where the parent is null there is no place for the value, which must not vanish unnoticed.
        if item.is_none() && !self.list.is_within(&found) {
            let (parent, list) = (found.sql(), self.list.sql());
            let has_no_items = match self.kind {
                Kind::List => format!("coalesce(len({list}), 0) = 0"),
                _ => format!("{list} is null"),
            };
            let condition = format!("{parent} is not null or {has_no_items}");
            self.require(condition, format!("the parent of {} does not exist", path.text));
        }
        found.parts.push(name.clone());
        Ok(found)
    }

    /// Adds the steps that give a row for each item. `targets` are the paths that will be written.
    fn pivot(&mut self, target: &Path, removes_list: bool, targets: &[&Path]) -> Result<Pivoted> {
        let explosion = Explosion { list: &self.list, target, removes_list };
        let (place, path) = (target.sql(), sql::text(&self.list.text));
        let entry = ["key", "value"].map(|part| target.child(part));
        if matches!(self.kind, Kind::Map { .. } | Kind::Json) {
            entry.iter().try_for_each(|part| part.check_unhidden(self.input))?;
        }
        let [key, value] = entry.map(|part| part.sql());
        let steps = || explosion.steps(self.input, false);
        let (steps, item, name) = match self.kind {
            Kind::Struct => {
                return Ok(self.unpivot(removes_list || self.list.is_within(target), targets));
            }
            Kind::List => (steps(), place, path),
            Kind::Map { has_text_keys: true } => (steps(), value, key),
            Kind::Map { has_text_keys: false } => (steps(), value, format!("cast({key} as text)")),
            Kind::Json => {
                let steps = explosion.steps_over(&format!("json_entries({})", self.list.sql()));
                (steps, value, format!("coalesce({key}, {path})"))
            }
        };
        self.steps.extend(steps);
        Ok(Pivoted { item, name, spent: Vec::new() })
    }

    /// The same for a struct, whose keys and values go to columns of their own for a while.
    fn unpivot(&mut self, removes_list: bool, targets: &[&Path]) -> Pivoted {
        let scratch = |stem| self.list.scratch(stem, self.input, targets);
        let [key, value, moved] = ["key", "value", "object"].map(scratch);
        let mut spent = Vec::from_iter(removes_list.then(|| self.list.clone()));
        let mut source = self.list.sql();
        // Left inside its parent, the whole struct would be repeated for each of its fields.
        if removes_list && !self.list.is_column() {
            self.steps.push(Step::Set(vec![moved.set_to(&source), self.list.set_to("null")]));
            source = moved.sql();
            spent.push(moved);
        }
        let (item, name) = (value.sql(), key.sql());
        let fields = self.list.text.reworded(self.fields_of(&source));
        // A column may be called `*`, and would then be all that a bare star keeps.
        let all = if self.input.has("*") { sql::all_except([]) } else { "*".into() };
        let unpivot = Unpivot::new().keep([all]).columns([fields]).drop_nulls(true);
        self.steps.push(unpivot.names_to([&name]).values_to(&item).into());
        spent.extend([key, value]);
        Pivoted { item, name, spent }
    }
}
