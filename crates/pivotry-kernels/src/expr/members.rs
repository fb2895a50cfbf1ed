//! The fields of structs: reading one, setting one and removing one.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BooleanArray, StructArray};
use arrow::compute::nullif;
use arrow::datatypes::{DataType, FieldRef, Fields};
use pivotry_base::coded::{field_for, plain, unwrapped};
use pivotry_base::types::list_item;
use pivotry_base::{Error, Result, names};

use super::{Expr, Node};

impl Expr {
    /// A field of this struct, named by the rules of [`names::find`]. It is null where the struct is.
    pub fn member(&self, name: &str) -> Result<Self> {
        if self.value_type().is_null() {
            return Ok(self.clone());
        }
        let position = self.position_of(name)?;
        Ok(self.member_at(position, &self.members(name)?[position]))
    }

    /// This struct with the field at `path` replaced, or added last. A null struct stays null.
    pub fn with_member(&self, path: &[String], value: Expr) -> Result<Self> {
        match path {
            [] => Ok(value),
            [name] => self.edited(name, Some(value)),
            [name, rest @ ..] => {
                self.edited(name, Some(self.member(name)?.with_member(rest, value)?))
            }
        }
    }

    /// This struct without the field at `path`.
    pub fn without_member(&self, path: &[String]) -> Result<Self> {
        match path {
            [] => Ok(self.clone()),
            [name] => self.edited(name, None),
            [name, rest @ ..] => self.edited(name, Some(self.member(name)?.without_member(rest)?)),
        }
    }

    pub(super) fn member_at(&self, position: usize, field: &FieldRef) -> Self {
        let node = Node::Member(position, Arc::clone(field));
        Self::new(node, vec![self.clone()], field.data_type().clone())
    }

    /// The fields of this struct, of which the user wants one.
    pub(super) fn members(&self, wanted: &str) -> Result<&Fields> {
        let error = || self.mismatch(&format!("the field '{wanted}'"), "a struct", None);
        match self.value_type() {
            DataType::Struct(fields) => Ok(fields),
            DataType::Map(..) => Err(error().with_help(format!("write {self}['{wanted}']"))),
            other if list_item(other).is_some() => {
                Err(error().with_help(format!("explode {self} first, to get a row for each item")))
            }
            other if other.is_string() => Err(error().with_help(
                "CSV holds nested values as JSON text: write with --to arrow instead, or use the step `parse_json`",
            )),
            _ => Err(error()),
        }
    }

    fn position_of(&self, name: &str) -> Result<usize> {
        let names = self.members(name)?.iter().map(|field| field.name().as_str());
        names::find(name, names).map_err(|error| error.context(format!("in the struct {self}")))
    }

    fn edited(&self, name: &str, value: Option<Expr>) -> Result<Self> {
        let mut fields = self.members(name)?.to_vec();
        let name = match self.position_of(name) {
            Ok(position) => fields[position].name().clone(),
            Err(_) if value.is_some() => name.to_owned(),
            Err(unknown) => return Err(unknown),
        };
        let position = fields.iter().position(|field| field.name() == &name);
        let place = position.map_or(fields.len()..fields.len(), |position| position..position + 1);
        fields.splice(place, value.iter().map(|value| Arc::new(value.field(&name))));
        let operands = std::iter::once(self.clone()).chain(value).collect();
        Ok(Self::new(Node::Edit(name), operands, DataType::Struct(fields.into())))
    }
}

/// A field's column, which is at `position` unless other fields were left unread.
fn column<'a>(structs: &'a StructArray, position: usize, name: &str) -> Result<&'a ArrayRef> {
    let in_place = structs.fields().get(position).is_some_and(|field| field.name() == name);
    let found =
        if in_place { Some(structs.column(position)) } else { structs.column_by_name(name) };
    found.ok_or_else(|| Error::internal(format!("the field '{name}' was not read")))
}

pub(super) fn read(structs: &ArrayRef, position: usize, field: &FieldRef) -> Result<ArrayRef> {
    let structs = unwrapped(structs)?;
    let column = column(structs.as_struct(), position, field.name())?;
    let Some(nulls) = structs.nulls().filter(|nulls| nulls.null_count() > 0) else {
        return Ok(Arc::clone(column));
    };
    let absent = BooleanArray::from(!nulls.inner());
    match column.data_type() {
        // These types have no null mask to add to.
        DataType::Null | DataType::Union(..) => Ok(Arc::clone(column)),
        DataType::RunEndEncoded(..) => {
            plain(&nullif(&unwrapped(column)?, &absent)?, field.data_type())
        }
        _ => Ok(nullif(column, &absent)?),
    }
}

/// Structs of the type `edited`, whose field `name`, if they have it, is `member`.
pub(super) fn edit(
    structs: &ArrayRef,
    edited: &DataType,
    name: &str,
    member: Option<ArrayRef>,
) -> Result<ArrayRef> {
    let structs = unwrapped(structs)?;
    let DataType::Struct(fields) = edited else { return Err(Error::internal("edited no struct")) };
    let columns = fields.iter().enumerate().map(|(position, field)| match &member {
        Some(member) if field.name() == name => Ok(Arc::clone(member)),
        _ => column(structs.as_struct(), position, field.name()).cloned(),
    });
    let columns = columns.collect::<Result<Vec<_>>>()?;
    let fields = fields.iter().zip(&columns).map(|(field, column)| field_for(field, column));
    let (fields, nulls) = (fields.collect(), structs.nulls().cloned());
    Ok(Arc::new(StructArray::try_new_with_length(fields, columns, nulls, structs.len())?))
}
