//! Expressions that take names as well as values: a new struct, and a function of a list's items.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BooleanArray, ListArray, StructArray};
use arrow::datatypes::{DataType, Field, FieldRef, Fields, Schema};
use pivotry_base::coded::{plain, value_type};
use pivotry_base::types::list_item;
use pivotry_base::{Error, Result};

use super::value::holds;
use super::{Expr, Kernel, Spelling};
use crate::aggregate::lists::{items, offsets};
use crate::{Named, check_distinct};

impl Expr {
    /// A struct of these fields, which is never null.
    pub fn structure(members: Vec<Named>) -> Result<Self> {
        let field = |member: &Named| {
            member.field().with_data_type(member.expr.value_type().clone()).with_nullable(true)
        };
        let fields = Vec::from_iter(members.iter().map(field));
        check_distinct(&fields, |at| members[at].expr.brief())?;
        if fields.is_empty() {
            return Err(Error::job("a struct needs at least one field"));
        }
        let fields = Fields::from(fields);
        let kernel = Kernel::new(DataType::Struct(fields.clone()), move |values, rows| {
            let columns = values.iter().map(|value| value.expanded(rows)).collect::<Result<_>>()?;
            Ok(Arc::new(StructArray::try_new(fields.clone(), columns, None)?))
        });
        let values = members.into_iter().map(|member| member.expr).collect();
        Self::computed(Spelling::Struct, kernel.seeing_nulls(), values)
    }

    /// A schema of one column with this name, which holds the items of this list.
    pub fn item_schema(&self, user: &str, name: &str) -> Result<Schema> {
        let item = match self.value_type() {
            DataType::Null => Field::new(name, DataType::Null, true),
            other if let Some(item) = list_item(other) => item.as_ref().clone().with_name(name),
            _ => return Err(self.mismatch(user, "a list", None)),
        };
        Ok(Schema::new(vec![item.with_nullable(true)]))
    }

    /// This list with each item replaced. `body` reads the [`item_schema`](Self::item_schema).
    pub fn transformed(&self, item: &Schema, body: Expr) -> Result<Self> {
        let field = body.field(Field::LIST_FIELD_DEFAULT_NAME).with_nullable(true);
        let field = Arc::new(field.with_data_type(body.value_type().clone()));
        let to = DataType::List(Arc::clone(&field));
        self.over_items("list_transform", item, body, to, move |lists, results| {
            let (ends, nulls) = (offsets(lists.offsets().lengths())?, lists.nulls().cloned());
            Ok(Arc::new(ListArray::try_new(Arc::clone(&field), ends, results, nulls)?))
        })
    }

    /// Whether a condition, which reads the [`item_schema`](Self::item_schema), is true for any item.
    pub fn any_item(&self, item: &Schema, condition: Expr) -> Result<Self> {
        let condition = condition.into_condition("list_any")?;
        self.over_items("list_any", item, condition, DataType::Boolean, |lists, results| {
            let holds = holds(results.as_boolean());
            let mut holds = holds.iter();
            let count = |length| holds.by_ref().take(length).filter(|&holds| holds).count();
            let any = lists.offsets().lengths().map(count).map(|count| count > 0).collect();
            Ok(Arc::new(BooleanArray::new(any, lists.nulls().cloned())))
        })
    }

    fn over_items(
        &self,
        function: &'static str,
        item: &Schema,
        body: Expr,
        to: DataType,
        combine: impl Fn(&ListArray, ArrayRef) -> Result<ArrayRef> + Send + Sync + 'static,
    ) -> Result<Self> {
        let item = Arc::clone(&item.fields()[0]);
        let spelling = Spelling::Lambda(function, format!("{} -> {body}", item.name()).into());
        let kernel = Kernel::new(to, move |values, _| {
            let lists = as_lists(values[0].array(), &item)?;
            let items = items(&lists);
            let results = body.of_columns(std::slice::from_ref(&items), items.len())?;
            combine(lists.as_list(), plain(&results, value_type(body.data_type()))?)
        });
        Self::computed(spelling, kernel, vec![self.clone()])
    }
}

/// Lists of any layout as a `List`.
pub(crate) fn as_lists(lists: &ArrayRef, item: &FieldRef) -> Result<ArrayRef> {
    let item = list_item(value_type(lists.data_type())).unwrap_or(item);
    plain(lists, &DataType::List(Arc::clone(item)))
}
