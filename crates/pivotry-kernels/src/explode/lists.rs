//! Brings lists of every layout, maps and split text to one form.

use std::sync::Arc;

use arrow::array::{
    Array, ArrayRef, AsArray, GenericListViewArray, NullArray, OffsetSizeTrait, StringBuilder,
    UInt64Array, new_null_array,
};
use arrow::buffer::OffsetBuffer;
use arrow::compute::take;
use arrow::datatypes::{DataType, Field, Fields};
use pivotry_base::coded::{field_for, plain, unwrapped};
use pivotry_base::types::{list_item, type_name};
use pivotry_base::{Error, Result};

use crate::expr::Expr;

/// How text becomes a list.
#[derive(Clone, Debug)]
pub struct Split {
    /// The literal text between the items.
    pub separator: String,
    /// Strip the white space around each item.
    pub trim: bool,
}

/// For each row, a range of one array of items. A null list is empty.
pub(super) struct Lists {
    pub(super) items: ArrayRef,
    pub(super) starts: Vec<usize>,
    pub(super) lengths: Vec<usize>,
}

/// The logical field of a list's items.
pub(super) fn item_field(list: &Expr, split: Option<&Split>) -> Result<Field> {
    match (list.value_type(), split) {
        (_, Some(split)) if split.separator.is_empty() => {
            Err(Error::job("`split` cannot be empty"))
        }
        (DataType::Null, _) => Ok(Field::new_list_field(DataType::Null, true)),
        (text, Some(_)) if text.is_string() => Ok(Field::new_list_field(DataType::Utf8, true)),
        (DataType::Map(entries, _), _) => match entries.data_type() {
            DataType::Struct(fields) => {
                Ok(Field::new_list_field(DataType::Struct(entry_fields(fields)), true))
            }
            other => Err(Error::data(format!("{list} is a map whose entries are {other}"))),
        },
        (other, _) => list_item(other).map(|item| item.as_ref().clone()).ok_or_else(|| {
            let error = Error::schema(format!(
                "{list} cannot be exploded: it is {}, not a list",
                type_name(other)
            ));
            match other {
                DataType::Struct(_) => {
                    error.with_help("to turn a struct's fields into columns, use `flatten`")
                }
                _ => error.with_help("to cut text into items, give their separator as `split`"),
            }
        }),
    }
}

/// Writers name a map's two parts in different ways.
fn entry_fields(fields: &Fields) -> Fields {
    fields
        .iter()
        .zip(["key", "value"])
        .map(|(field, name)| field.as_ref().clone().with_name(name))
        .collect()
}

impl Lists {
    pub(super) fn new(column: &ArrayRef, split: Option<&Split>) -> Result<Self> {
        let column = unwrapped(column)?;
        let rows = column.len();
        let mut lists = match (column.data_type(), split) {
            (DataType::List(_), _) => Self::of_offsets(
                column.as_list::<i32>().offsets(),
                column.as_list::<i32>().values(),
            ),
            (DataType::LargeList(_), _) => Self::of_offsets(
                column.as_list::<i64>().offsets(),
                column.as_list::<i64>().values(),
            ),
            (DataType::ListView(_), _) => Self::of_views(column.as_list_view::<i32>()),
            (DataType::LargeListView(_), _) => Self::of_views(column.as_list_view::<i64>()),
            (&DataType::FixedSizeList(_, size), _) => Self {
                items: Arc::clone(column.as_fixed_size_list().values()),
                starts: (0..rows).map(|row| row * size as usize).collect(),
                lengths: vec![size as usize; rows],
            },
            (DataType::Map(..), _) => {
                let (fields, parts, nulls) = column.as_map().entries().clone().into_parts();
                let fields = entry_fields(&fields)
                    .iter()
                    .zip(&parts)
                    .map(|(field, part)| field_for(field, part))
                    .collect();
                let entries: ArrayRef =
                    Arc::new(arrow::array::StructArray::try_new(fields, parts, nulls)?);
                Self::of_offsets(column.as_map().offsets(), &entries)
            }
            (text, Some(split)) if text.is_string() => Self::of_text(&column, split)?,
            _ => Self {
                items: Arc::new(NullArray::new(0)),
                starts: vec![0; rows],
                lengths: vec![0; rows],
            },
        };
        if let Some(nulls) = column.nulls() {
            (!nulls.inner()).set_indices().for_each(|row| lists.lengths[row] = 0);
        }
        Ok(lists)
    }

    fn of_offsets<O: OffsetSizeTrait>(offsets: &OffsetBuffer<O>, items: &ArrayRef) -> Self {
        let starts = offsets[..offsets.len() - 1].iter().map(|start| start.as_usize()).collect();
        Self { items: Arc::clone(items), starts, lengths: offsets.lengths().collect() }
    }

    fn of_views<O: OffsetSizeTrait>(views: &GenericListViewArray<O>) -> Self {
        let widen = |numbers: &[O]| numbers.iter().map(|number| number.as_usize()).collect();
        Self {
            items: Arc::clone(views.values()),
            starts: widen(views.offsets()),
            lengths: widen(views.sizes()),
        }
    }

    fn of_text(column: &ArrayRef, Split { separator, trim }: &Split) -> Result<Self> {
        let texts = plain(column, &DataType::Utf8)?;
        let texts = texts.as_string::<i32>();
        let finder = memchr::memmem::Finder::new(separator);
        let (mut items, mut count) =
            (StringBuilder::with_capacity(2 * texts.len(), 16 * texts.len()), 0);
        let (mut starts, mut lengths) =
            (Vec::with_capacity(texts.len()), Vec::with_capacity(texts.len()));
        for text in texts {
            let (start, mut rest) = (count, text);
            while let Some(text) = rest {
                let end = finder.find(text.as_bytes());
                let item = &text[..end.unwrap_or(text.len())];
                items.append_value(if *trim { item.trim() } else { item });
                rest = end.map(|end| &text[end + separator.len()..]);
                count += 1;
            }
            starts.push(start);
            lengths.push(count - start);
        }
        Ok(Self { items: Arc::new(items.finish()), starts, lengths })
    }

    /// Where the items start, if they lie exactly as output rows with these starts do. Then the items
    /// are handed on uncopied.
    pub(super) fn lies_as(&self, starts: &[usize]) -> Option<usize> {
        let first = *self.starts.first()?;
        let mut rows = self.starts.iter().zip(&self.lengths).zip(starts.windows(2));
        rows.all(|((&start, &length), output)| {
            start == first + output[0] && length == output[1] - output[0]
        })
        .then_some(first)
    }

    /// The items at these places, or null where the place is.
    pub(super) fn take(&self, places: &UInt64Array) -> Result<ArrayRef> {
        if self.items.is_empty() {
            return Ok(new_null_array(self.items.data_type(), places.len()));
        }
        Ok(take(&self.items, places, None)?)
    }
}
