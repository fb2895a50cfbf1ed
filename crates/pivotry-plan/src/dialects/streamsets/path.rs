//! The path to a field, and the steps that explode the list at one path into another.

use arrow::datatypes::{DataType, FieldRef};
use pivotry_base::coded::value_type;
use pivotry_base::types::type_name;
use pivotry_base::{Error, Result, names};

use crate::dialects::columns::Columns;
use crate::dialects::sql;
use crate::job::{Explode, Step, Text};

/// A column, a field inside structs, or with no parts the whole record.
#[derive(Clone, Debug)]
pub(super) struct Path {
    pub parts: Vec<String>,
    /// The key that the job has it under, and how it is written there.
    pub key: &'static str,
    pub text: Text,
}

impl Path {
    /// Reads Data Collector's `/a/b` and `/'odd name'`.
    pub fn parse(key: &'static str, text: Text) -> Result<Self> {
        let refuse = |cause: &str, help: &str| {
            Error::job(format!("'{key}' cannot be {text}: {cause}"))
                .with_help(help)
                .at(text.location())
        };
        if text.contains("${") {
            return Err(refuse("expressions are not supported", "write the path itself"));
        }
        let (mut parts, mut rest) = (Vec::new(), text.trim());
        while let Some(after) = rest.strip_prefix('/').filter(|_| text.trim() != "/") {
            let unnamed =
                || refuse("a name is empty, or its quote is not closed", "write it as /a/'b c'");
            let (part, after) = first_name(after).ok_or_else(unnamed)?;
            parts.push(part);
            rest = after;
        }
        match rest {
            "" | "/" => Ok(Self { parts, key, text }),
            _ if rest.starts_with('[') => Err(refuse(
                "an index is not supported",
                "pivot the outer list first, or put quotes around a name with brackets: /'a[0]'",
            )),
            _ => Err(refuse("each name in a path follows a slash", "write it as /a/'b c'")),
        }
    }

    pub fn is_root(&self) -> bool {
        self.parts.is_empty()
    }

    pub fn is_column(&self) -> bool {
        self.parts.len() == 1
    }

    /// Whether it is the other path, or lies inside it.
    pub fn is_within(&self, other: &Self) -> bool {
        self.parts.starts_with(&other.parts)
    }

    pub fn with_parts(&self, parts: &[String]) -> Self {
        Self { parts: parts.to_vec(), ..self.clone() }
    }

    pub fn child(&self, name: &str) -> Self {
        self.with_parts(&[self.parts.as_slice(), &[name.to_owned()]].concat())
    }

    /// A column to hold something for a while, which is neither the input's nor a target.
    pub fn scratch(&self, stem: &str, input: Columns, targets: &[&Self]) -> Self {
        let mut name = format!("_{stem}");
        while input.has(&name) || targets.iter().any(|target| target.parts[0] == name) {
            name.insert(0, '_');
        }
        self.with_parts(&[name])
    }

    pub fn parent(&self) -> Self {
        self.with_parts(&self.parts[..self.parts.len().saturating_sub(1)])
    }

    /// The path in the input's spelling, and its field if that is known.
    pub fn find(&self, input: Columns) -> Result<(Self, Option<FieldRef>)> {
        let Some(fields) = input.fields() else { return Ok((self.clone(), None)) };
        let (found, field) = self.find_among(fields, 0)?;
        found.check_unhidden(input)?;
        Ok((found, field))
    }

    /// Fails if an expression would take it for a column with dots in its name.
    pub fn check_unhidden(&self, input: Columns) -> Result<()> {
        let dotted = self.parts.join(".");
        if !self.is_column() && input.has(&dotted) {
            let error = self.error(&format!("cannot be told from the column '{dotted}'"));
            return Err(error.with_help("rename that column"));
        }
        Ok(())
    }

    /// Finds the rest of it, where the first parts have led to these fields.
    pub fn find_among(&self, fields: &[FieldRef], skip: usize) -> Result<(Self, Option<FieldRef>)> {
        let (mut found, mut field) = (self.clone(), None::<&FieldRef>);
        for part in &mut found.parts[skip..] {
            let fields = match field.map(|field| (field.name(), value_type(field.data_type()))) {
                None => fields,
                Some((_, DataType::Struct(fields))) => fields,
                // No row has the parent, which says nothing of its fields.
                Some((_, DataType::Null)) => break,
                Some((name, other)) => {
                    let other = type_name(other);
                    return Err(self.error(&format!(
                        "leads through '{name}', which is {other} and no struct"
                    )));
                }
            };
            let place = names::find(part, fields.iter().map(|field| field.name().as_str()));
            let context = format!("{} {}", self.key, self.text);
            let place = place.map_err(|error| error.context(context).at(self.text.location()))?;
            part.clone_from(field.insert(&fields[place]).name());
        }
        Ok((found, field.cloned()))
    }

    /// An error that goes on from the key and the path.
    pub fn error(&self, predicate: &str) -> Error {
        Error::schema(format!("{} {} {predicate}", self.key, self.text)).at(self.text.location())
    }

    /// The error for a field of a type that cannot be pivoted.
    pub fn is_no_list(&self, field: &FieldRef, wanted: &str) -> Error {
        self.error(&format!("is {}, not {wanted}", type_name(field.data_type())))
    }

    /// Its value, inside an expression.
    pub fn sql(&self) -> String {
        let parts = self.parts.iter().enumerate();
        let parts =
            parts.map(|(at, part)| if at == 0 { sql::name(part) } else { sql::label(part) });
        Vec::from_iter(parts).join(".")
    }

    /// As an item of a list of columns.
    pub fn item(&self) -> Text {
        match self.parts.as_slice() {
            [column] => sql::item(&self.text.reworded(column)),
            _ => self.text.reworded(self.sql()),
        }
    }

    /// The item of a `set` that writes to it.
    pub fn set_to(&self, expression: &str) -> Text {
        let parts = Vec::from_iter(self.parts.iter().map(|part| sql::label(part)));
        self.text.reworded(format!("{expression} as {}", parts.join(".")))
    }
}

/// The name at the start of a path, and what follows it. In quotes, `\` escapes any character.
fn first_name(path: &str) -> Option<(String, &str)> {
    let Some(quote) = path.chars().next().filter(|first| matches!(first, '\'' | '"')) else {
        let (name, rest) = path.split_at(path.find(['/', '[']).unwrap_or(path.len()));
        return (!name.is_empty() || rest.starts_with('[')).then(|| (name.to_owned(), rest));
    };
    let (mut name, mut characters) = (String::new(), path[1..].chars());
    loop {
        match characters.next()? {
            '\\' => name.push(characters.next()?),
            end if end == quote => return Some((name, characters.as_str())),
            other => name.push(other),
        }
    }
}

/// Gives each item of a list a row, in which it overwrites `target` or else is added last.
pub(super) struct Explosion<'a> {
    pub list: &'a Path,
    pub target: &'a Path,
    /// Whether the list goes, if the item does not overwrite it.
    pub removes_list: bool,
}

impl Explosion<'_> {
    /// The fewest steps that do it. With `may_take_place`, a new column may stand where the list did.
    pub fn steps(&self, input: Columns, may_take_place: bool) -> Vec<Step> {
        let Self { list, target, removes_list } = *self;
        if list.parts == target.parts {
            return vec![explode(list).into()];
        }
        let name = target.text.reworded(target.parts.concat());
        let is_new_column = target.is_column() && !input.has(&name) && !list.is_within(target);
        // A list that stayed in its struct until after the explode would be repeated for each item.
        if !is_new_column || name.items() != [name.clone()] || removes_list && !list.is_column() {
            return self.steps_over(&list.sql());
        }
        let explode = explode(list).as_([name]);
        let is_last = input.names().last() == list.parts.first().map(String::as_str);
        match removes_list {
            false => vec![explode.keep(true).into()],
            true if may_take_place || is_last => vec![explode.into()],
            true => vec![explode.keep(true).into(), Step::Drop(vec![list.item()])],
        }
    }

    /// The steps that put some list of the items at the target, and explode it there.
    pub fn steps_over(&self, items: &str) -> Vec<Step> {
        let mut steps = vec![Step::Set(vec![self.target.set_to(items)])];
        if self.removes_list && !self.list.is_within(self.target) {
            steps.push(Step::Drop(vec![self.list.item()]));
        }
        steps.push(explode(self.target).into());
        steps
    }
}

fn explode(list: &Path) -> Explode {
    Explode::new().column([list.item()]).drop_empty(true)
}
