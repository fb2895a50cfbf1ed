//! One growing dictionary for each dictionary column, since an Arrow file cannot replace one.

use std::collections::HashMap;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, UInt64Array, make_array, new_empty_array};
use arrow::compute::{concat, take};
use arrow::datatypes::DataType;
use arrow::row::{RowConverter, SortField};
use pivotry_base::{Error, Result, convert};

/// The dictionaries of one column and of the columns nested in it.
#[derive(Default)]
pub(super) struct Dictionaries {
    own: Option<Entries>,
    nested: Vec<Dictionaries>,
}

impl Dictionaries {
    /// A column with the same values, each of whose dictionaries starts with its earlier entries.
    pub(super) fn unify(&mut self, array: &ArrayRef) -> Result<ArrayRef> {
        if let DataType::Dictionary(_, value_type) = array.data_type() {
            let entries = match &mut self.own {
                Some(entries) => entries,
                none => none.insert(Entries::new(value_type)?),
            };
            return entries.recode(array);
        }
        if !array.data_type().is_nested() {
            return Ok(Arc::clone(array));
        }
        let data = array.to_data();
        self.nested.resize_with(data.child_data().len(), Self::default);
        let children = self.nested.iter_mut().zip(data.child_data());
        let children =
            children.map(|(nested, child)| Ok(nested.unify(&make_array(child.clone()))?.to_data()));
        let children = children.collect::<Result<Vec<_>>>()?;
        if children.iter().zip(data.child_data()).all(|(new, old)| new.ptr_eq(old)) {
            return Ok(Arc::clone(array));
        }
        Ok(make_array(data.into_builder().child_data(children).build()?))
    }
}

struct Entries {
    values: ArrayRef,
    converter: RowConverter,
    codes: HashMap<Vec<u8>, u64, ahash::RandomState>,
    /// The last batch's own dictionary, and the code of each of its entries.
    last: Option<(ArrayRef, UInt64Array)>,
}

impl Entries {
    fn new(value_type: &DataType) -> Result<Self> {
        let converter = RowConverter::new(vec![SortField::new(value_type.clone())])?;
        Ok(Self {
            values: new_empty_array(value_type),
            converter,
            codes: HashMap::default(),
            last: None,
        })
    }

    fn recode(&mut self, array: &ArrayRef) -> Result<ArrayRef> {
        let (keys, own) = (array.as_any_dictionary().keys(), array.as_any_dictionary().values());
        let codes = match self.last.take() {
            Some((last, codes)) if last.to_data().ptr_eq(&own.to_data()) => codes,
            _ => self.add(own)?,
        };
        let recoded =
            convert::exact(&take(&codes, keys, None)?, keys.data_type()).map_err(|_| {
                Error::data("a dictionary column has more distinct values than its keys can number")
                    .with_help("cast it to the type of its values, or write a stream (.arrows)")
            })?;
        self.last = Some((Arc::clone(own), codes));
        let data = recoded.to_data().into_builder().data_type(array.data_type().clone());
        Ok(make_array(data.child_data(vec![self.values.to_data()]).build()?))
    }

    /// The code of each entry, after adding those that are new.
    fn add(&mut self, entries: &ArrayRef) -> Result<UInt64Array> {
        let rows = self.converter.convert_columns(std::slice::from_ref(entries))?;
        let mut new = Vec::new();
        let codes = rows.iter().zip(0..).map(|(row, place)| {
            let next = self.codes.len() as u64;
            *self.codes.entry(row.as_ref().to_vec()).or_insert_with(|| {
                new.push(place);
                next
            })
        });
        let codes = UInt64Array::from_iter_values(codes);
        if !new.is_empty() {
            self.values = concat(&[&self.values, &take(entries, &UInt64Array::from(new), None)?])?;
        }
        Ok(codes)
    }
}
