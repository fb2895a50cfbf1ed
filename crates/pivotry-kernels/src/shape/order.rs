//! Several columns as one run of bytes for each row, which compares as the columns do.

use arrow::array::{Array, ArrayData, ArrayRef, make_array};
use arrow::compute::SortOptions;
use arrow::datatypes::DataType;
use arrow::row::{RowConverter, Rows, SortField};
use pivotry_base::Result;
use pivotry_base::coded::{plain, value_type};

use super::{Purpose, Words};

/// Arrow's row format with Pivotry's order: nulls last in both directions, and one NaN, after every
/// other float.
#[derive(Debug)]
pub(crate) struct OrderKeys {
    converter: RowConverter,
    types: Vec<DataType>,
    purpose: Purpose,
}

impl OrderKeys {
    /// Takes each column's logical type, and whether it is descending.
    pub(crate) fn new(
        columns: impl IntoIterator<Item = (DataType, bool)>,
        purpose: Purpose,
    ) -> Result<Self> {
        let (types, fields) = columns
            .into_iter()
            .map(|(logical, descending)| {
                let values = value_type(&logical).clone();
                let options = SortOptions { descending, nulls_first: false };
                (values.clone(), SortField::new_with_options(values, options))
            })
            .unzip();
        Ok(Self { converter: RowConverter::new(fields)?, types, purpose })
    }

    pub(crate) fn encode(&self, columns: &[ArrayRef]) -> Result<Rows> {
        let columns = columns.iter().zip(&self.types).map(|(column, data_type)| {
            let column = plain(column, data_type)?;
            Ok(self.with_one_nan(&column.to_data())?.map_or(column, make_array))
        });
        Ok(self.converter.convert_columns(&columns.collect::<Result<Vec<_>>>()?)?)
    }

    /// The columns, in their value types, of rows that [`encode`](Self::encode) made.
    pub(crate) fn decode<'a>(&self, rows: impl Iterator<Item = &'a [u8]>) -> Result<Vec<ArrayRef>> {
        let parser = self.converter.parser();
        let columns = self.converter.convert_rows(rows.map(|row| parser.parse(row)))?;
        columns
            .iter()
            .zip(&self.types)
            .map(|(column, data_type)| plain(column, data_type))
            .collect()
    }

    /// The row format tells floats apart by their bits, so floats at any depth pass through words
    /// first. Gives `None` where there are none.
    fn with_one_nan(&self, data: &ArrayData) -> Result<Option<ArrayData>> {
        if data.data_type().is_floating()
            && let Some(shape) = Words::of(data.data_type(), self.purpose)
        {
            let (words, nulls) = shape.words(&make_array(data.clone()))?;
            return Ok(Some(shape.array(words.to_vec(), nulls)?.to_data()));
        }
        let changed = data.child_data().iter().map(|child| self.with_one_nan(child));
        let changed = changed.collect::<Result<Vec<_>>>()?;
        if changed.iter().all(Option::is_none) {
            return Ok(None);
        }
        let children = changed.into_iter().zip(data.child_data());
        let children = children.map(|(changed, child)| changed.unwrap_or_else(|| child.clone()));
        Ok(Some(data.clone().into_builder().child_data(children.collect()).build()?))
    }
}
