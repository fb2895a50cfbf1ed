//! The values that flow between the nodes of an expression.

use std::sync::Arc;

use arrow::array::{
    Array, ArrayRef, ArrowPrimitiveType, AsArray, BooleanArray, Datum, Int32Array, PrimitiveArray,
};
use arrow::buffer::{BooleanBuffer, NullBuffer};
use arrow::compute::take;
use arrow::datatypes::DataType;
use pivotry_base::Result;
use pivotry_base::coded::plain;

/// One argument of a function: a column, or a constant that stands for all its rows.
///
/// It is an Arrow [`Datum`], so Arrow's own kernels take it as it is.
#[derive(Clone, Debug)]
pub struct Value {
    array: ArrayRef,
    constant: bool,
}

impl Value {
    /// A column, or with `constant` one element that stands for all rows.
    pub fn new(array: ArrayRef, constant: bool) -> Self {
        Self { array, constant }
    }

    /// The column, or the constant's one element.
    pub fn array(&self) -> &ArrayRef {
        &self.array
    }

    /// Whether one element stands for all rows.
    pub fn is_constant(&self) -> bool {
        self.constant
    }

    /// The element of [`array`](Self::array) that holds a row's value.
    #[inline]
    pub fn index(&self, row: usize) -> usize {
        if self.constant { 0 } else { row }
    }

    /// A column of so many rows, repeating a constant.
    pub fn expanded(&self, rows: usize) -> Result<ArrayRef> {
        if !self.constant || rows == 1 {
            return Ok(Arc::clone(&self.array));
        }
        Ok(take(&self.array, &Int32Array::from_value(0, rows), None)?)
    }

    /// Reads an argument of the primitive type `T` by row.
    pub fn numbers<T: ArrowPrimitiveType>(&self) -> impl Fn(usize) -> Option<T::Native> {
        let array = self.array.as_primitive::<T>();
        move |row| array.is_valid(self.index(row)).then(|| array.value(self.index(row)))
    }

    /// Reads a text argument, in any layout, by row.
    pub fn texts<'a>(&'a self) -> impl Fn(usize) -> Option<&'a str> {
        let (array, nulls) = (&self.array, self.array.nulls());
        let layouts = (array.as_string_opt::<i32>(), array.as_string_view_opt());
        move |row| {
            let row = self.index(row);
            nulls.is_none_or(|nulls| nulls.is_valid(row)).then(|| match layouts {
                (Some(texts), _) => texts.value(row),
                (_, Some(texts)) => texts.value(row),
                _ => array.as_string::<i64>().value(row),
            })
        }
    }

    /// The same column or constant with other contents.
    pub(super) fn map(&self, change: impl FnOnce(&ArrayRef) -> Result<ArrayRef>) -> Result<Self> {
        Ok(Self::new(change(&self.array)?, self.constant))
    }

    /// The values in exactly a type that they are a coded form of.
    pub(super) fn plain(&self, data_type: &DataType) -> Result<Self> {
        self.map(|array| plain(array, data_type))
    }

    /// A condition as a plain column.
    pub(super) fn booleans(&self, rows: usize) -> Result<BooleanArray> {
        Ok(self.plain(&DataType::Boolean)?.expanded(rows)?.as_boolean().clone())
    }

    /// The rows that have a value.
    pub(super) fn present(&self, rows: usize) -> BooleanBuffer {
        match self.array.logical_nulls() {
            Some(nulls) if !self.constant => nulls.into_inner(),
            Some(nulls) if nulls.is_null(0) => BooleanBuffer::new_unset(rows),
            _ => BooleanBuffer::new_set(rows),
        }
    }
}

impl Datum for Value {
    fn get(&self) -> (&dyn Array, bool) {
        (&self.array, self.constant)
    }
}

/// The rows for which a condition is true, and not false or null.
pub(super) fn holds(condition: &BooleanArray) -> BooleanBuffer {
    condition.nulls().map_or_else(|| condition.values().clone(), |n| condition.values() & n.inner())
}

/// The nulls of a function of two arguments, neither of which is a null constant.
pub(super) fn either_null(left: &Value, right: &Value) -> Option<NullBuffer> {
    let nulls = |value: &Value| value.array.logical_nulls().filter(|_| !value.constant);
    NullBuffer::union(nulls(left).as_ref(), nulls(right).as_ref())
}

/// Applies a cheap operation to each pair of values, null or not, in a loop that can be vectorised.
pub(super) fn pairwise<T: ArrowPrimitiveType>(
    left: &Value,
    right: &Value,
    operation: impl Fn(T::Native, T::Native) -> T::Native,
) -> PrimitiveArray<T> {
    let (a, b) =
        (left.array.as_primitive::<T>().values(), right.array.as_primitive::<T>().values());
    let values = match (left.constant, right.constant) {
        (true, false) => b.iter().map(|&b| operation(a[0], b)).collect(),
        (false, true) => a.iter().map(|&a| operation(a, b[0])).collect(),
        _ => a.iter().zip(b).map(|(&a, &b)| operation(a, b)).collect(),
    };
    PrimitiveArray::new(values, either_null(left, right))
}
