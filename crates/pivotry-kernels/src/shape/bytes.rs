//! Values of any length, as bytes that order as the values do.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, Int32Array, LargeBinaryBuilder, new_null_array};
use arrow::buffer::NullBuffer;
use arrow::datatypes::DataType;
use pivotry_base::Result;
use pivotry_base::coded::{plain, unwrapped};
use smallvec::SmallVec;

use super::{OrderKeys, Purpose, Shape, codes_of};

/// Bytes that an accumulator keeps. Short ones need no allocation.
pub(crate) type OwnedBytes = SmallVec<[u8; 16]>;

/// The byte shape of one type. Text and binary are their own bytes; nested values, long decimals and
/// intervals go through Arrow's row format.
#[derive(Clone, Debug)]
pub(crate) struct Bytes {
    data_type: DataType,
    encoded: Option<Arc<Encoded>>,
}

#[derive(Debug)]
struct Encoded {
    keys: OrderKeys,
    null: Vec<u8>,
}

impl Bytes {
    pub(crate) fn of(data_type: &DataType, purpose: Purpose) -> Result<Self> {
        use DataType as T;
        let encoded = match data_type {
            T::Utf8 | T::LargeUtf8 | T::Utf8View => None,
            T::Binary | T::LargeBinary | T::BinaryView | T::FixedSizeBinary(_) => None,
            _ => {
                let keys = OrderKeys::new([(data_type.clone(), false)], purpose)?;
                let null = keys.encode(&[new_null_array(data_type, 1)])?.row(0).data().to_vec();
                Some(Arc::new(Encoded { keys, null }))
            }
        };
        Ok(Self { data_type: data_type.clone(), encoded })
    }

    /// Whether the values are their own bytes.
    pub(crate) fn is_verbatim(&self) -> bool {
        self.encoded.is_none()
    }
}

impl Shape for Bytes {
    type Borrowed<'a> = &'a [u8];
    type Owned = OwnedBytes;

    fn read<R>(
        &self,
        array: &ArrayRef,
        with: impl for<'a> FnOnce(&[Self::Borrowed<'a>], Option<&NullBuffer>) -> R,
    ) -> Result<R> {
        let nulls = array.logical_nulls();
        let (rows, entries);
        let slices = if let Some(encoded) = &self.encoded {
            rows = encoded.keys.encode(std::slice::from_ref(array))?;
            rows.iter().map(|row| row.data()).collect()
        } else {
            let (codes, values) = codes_of(array)?.unzip();
            entries = unwrapped(values.unwrap_or(array))?;
            slices(&entries, codes.as_ref())
        };
        Ok(with(&slices, nulls.as_ref()))
    }

    fn write<'a>(
        &self,
        values: impl ExactSizeIterator<Item = Option<Self::Borrowed<'a>>>,
    ) -> Result<ArrayRef> {
        if let Some(encoded) = &self.encoded {
            let rows = values.map(|value| value.unwrap_or(&encoded.null));
            return Ok(encoded.keys.decode(rows)?.remove(0));
        }
        let mut builder = LargeBinaryBuilder::with_capacity(values.len(), 8 * values.len());
        builder.extend(values);
        plain(&(Arc::new(builder.finish()) as ArrayRef), &self.data_type)
    }

    fn borrow(value: &OwnedBytes) -> &[u8] {
        value
    }

    fn heap_bytes(value: &OwnedBytes) -> usize {
        if value.spilled() { value.capacity() } else { 0 }
    }

    fn assign_if(condition: bool, target: &mut OwnedBytes, value: &[u8]) {
        if condition {
            target.clear();
            target.extend_from_slice(value);
        }
    }
}

/// The bytes of each row of a text or binary array, or of the rows that `codes` pick from it.
fn slices<'a>(array: &'a ArrayRef, codes: Option<&Int32Array>) -> Vec<&'a [u8]> {
    fn gather<'a>(
        rows: usize,
        codes: Option<&Int32Array>,
        value: impl Fn(usize) -> &'a [u8],
    ) -> Vec<&'a [u8]> {
        // The code under a null may point anywhere.
        let entry = |&code: &i32| if (code as usize) < rows { value(code as usize) } else { &[] };
        match codes {
            Some(codes) => codes.values().iter().map(entry).collect(),
            None => (0..rows).map(value).collect(),
        }
    }
    macro_rules! from {
        ($typed:expr) => {{
            let typed = $typed;
            gather(typed.len(), codes, |row| typed.value(row).as_ref())
        }};
    }
    match array.data_type() {
        DataType::Utf8 => from!(array.as_string::<i32>()),
        DataType::LargeUtf8 => from!(array.as_string::<i64>()),
        DataType::Utf8View => from!(array.as_string_view()),
        DataType::Binary => from!(array.as_binary::<i32>()),
        DataType::LargeBinary => from!(array.as_binary::<i64>()),
        DataType::BinaryView => from!(array.as_binary_view()),
        _ => from!(array.as_fixed_size_binary()),
    }
}
