//! Functions that are written for one row, and the loops that run them over columns.

use std::cell::{Cell, OnceCell};
use std::sync::{Arc, Mutex};

use arrow::array::{
    Array, ArrayRef, AsArray, BooleanArray, Int64Array, ListArray, ListBuilder, PrimitiveArray,
    StringArray, StringBuilder, make_array,
};
use arrow::buffer::{NullBuffer, OffsetBuffer, ScalarBuffer};
use arrow::datatypes::{
    ArrowNativeType, DataType, Decimal128Type, Field, Float64Type, Int32Type, Int64Type,
};
use datafusion::logical_expr::Expr;
use pivotry_base::{Error, ErrorKind, Result, lock};
use pivotry_kernels::expr::Value;

use super::call::Call;
use super::scope::described;
use super::types;

/// The most bytes of text that one batch can hold.
pub const MOST_BYTES: usize = i32::MAX as usize;

/// One row of a function's arguments, none of which is null.
pub struct Row<'a> {
    columns: Vec<Column<'a>>,
    at: usize,
    failure: OnceCell<Error>,
    is_unreadable: Cell<bool>,
}

struct Column<'a> {
    array: &'a ArrayRef,
    cells: Cells<'a>,
    /// All ones, or for a constant 0, which leads every row to its one element.
    mask: usize,
}

enum Cells<'a> {
    Texts(&'a StringArray),
    Ints(ScalarBuffer<i32>),
    Longs(ScalarBuffer<i64>),
    Doubles(&'a [f64]),
    Decimals(&'a [i128]),
    Other,
}

impl<'a> Column<'a> {
    fn of(value: &'a Value) -> Self {
        let array = value.array();
        let cells = match array.data_type() {
            DataType::Utf8 => Cells::Texts(array.as_string()),
            DataType::Int32 | DataType::Date32 => Cells::Ints(natives(array)),
            DataType::Int64 | DataType::Timestamp(..) | DataType::Duration(_) => {
                Cells::Longs(natives(array))
            }
            DataType::Float64 => Cells::Doubles(array.as_primitive::<Float64Type>().values()),
            DataType::Decimal128(..) => {
                Cells::Decimals(array.as_primitive::<Decimal128Type>().values())
            }
            _ => Cells::Other,
        };
        Self { array, cells, mask: if value.is_constant() { 0 } else { !0 } }
    }
}

fn natives<N: ArrowNativeType>(array: &ArrayRef) -> ScalarBuffer<N> {
    let data = array.to_data();
    ScalarBuffer::new(data.buffers()[0].clone(), data.offset(), data.len())
}

/// Defines a reader of an argument. Each function converts its arguments first, so another type is a bug.
macro_rules! reader {
    ($(#[$doc:meta])* $name:ident -> $to:ty, $at:ident, $($cells:pat => $value:expr),+) => {
        $(#[$doc])*
        #[inline]
        pub fn $name(&self, argument: usize) -> $to {
            let column = &self.columns[argument];
            let $at = self.at & column.mask;
            match &column.cells {
                $($cells => $value,)+
                _ => unreachable!("an argument is {}", column.array.data_type()),
            }
        }
    };
}

impl<'a> Row<'a> {
    reader!(text -> &'a str, at, Cells::Texts(texts) => texts.value(at));
    reader!(double -> f64, at, Cells::Doubles(doubles) => doubles[at]);
    reader!(
        /// A decimal, without its point.
        decimal -> i128, at, Cells::Decimals(decimals) => decimals[at]
    );
    reader!(
        /// An integer, the days of a date, or the microseconds of a timestamp or duration.
        int -> i64, at, Cells::Ints(ints) => ints[at].into(), Cells::Longs(longs) => longs[at]
    );

    /// The array of an argument of any type, and the row's place in it.
    pub fn cell(&self, argument: usize) -> (&'a ArrayRef, usize) {
        let column = &self.columns[argument];
        (column.array, self.at & column.mask)
    }

    /// The value, or else the end of the query with its error.
    pub fn check<T>(&self, result: Result<T>) -> Option<T> {
        result.map_err(|error| self.failure.get_or_init(|| error)).ok()
    }

    /// The value, or else the end of the query, because a result does not fit its type.
    #[inline]
    pub fn fits<T>(&self, value: Option<T>) -> Option<T> {
        value.or_else(|| {
            self.check(Err(Error::new(ErrorKind::Overflow, "a result is out of range")))
        })
    }

    /// The value, or else null with a warning that the first argument's text could not be read.
    pub fn read<T>(&self, value: Option<T>) -> Option<T> {
        self.is_unreadable.set(self.is_unreadable.get() | value.is_none());
        value
    }
}

/// What a function of one row can give.
pub trait Output: Sized + 'static {
    /// The values as an array of a type that is stored as `Self`.
    fn array(values: impl Iterator<Item = Option<Self>>, to: &DataType) -> Result<ArrayRef>;
}

impl Output for bool {
    fn array(values: impl Iterator<Item = Option<Self>>, _: &DataType) -> Result<ArrayRef> {
        Ok(Arc::new(values.collect::<BooleanArray>()))
    }
}

macro_rules! outputs {
    ($($native:ty: $arrow:ty),+) => {$(
        impl Output for $native {
            fn array(values: impl Iterator<Item = Option<Self>>, to: &DataType) -> Result<ArrayRef> {
                retyped(&values.collect::<PrimitiveArray<$arrow>>(), to)
            }
        }
    )+};
}
outputs!(i32: Int32Type, i64: Int64Type, f64: Float64Type, i128: Decimal128Type);

/// The same bits as another type of the same width.
pub fn retyped(array: &dyn Array, to: &DataType) -> Result<ArrayRef> {
    Ok(make_array(array.to_data().into_builder().data_type(to.clone()).build()?))
}

/// Steps through the rows of a batch.
struct Rows<'a> {
    row: Row<'a>,
    count: usize,
    nulls: Option<NullBuffer>,
}

impl<'a> Rows<'a> {
    fn new(values: &'a [Value], count: usize) -> Self {
        let nulls = values.iter().fold(None, |nulls, value| match value.array().logical_nulls() {
            Some(own) if !value.is_constant() => NullBuffer::union(nulls.as_ref(), Some(&own)),
            Some(own) if own.is_null(0) => Some(NullBuffer::new_null(count)),
            _ => nulls,
        });
        let columns = values.iter().map(Column::of).collect();
        let row = Row { columns, at: 0, failure: OnceCell::new(), is_unreadable: Cell::new(false) };
        Self { row, count, nulls }
    }

    /// A row, unless one of its arguments is null.
    #[inline]
    fn at(&mut self, at: usize) -> Option<&Row<'a>> {
        self.row.at = at;
        self.nulls.as_ref().is_none_or(|nulls| nulls.is_valid(at)).then_some(&self.row)
    }
}

impl Call<'_> {
    /// Computes a number, boolean, date or time for each row. A null argument gives null.
    pub fn gives<T: Output>(
        self,
        to: DataType,
        value: impl Fn(&Row) -> Option<T> + Send + Sync + 'static,
    ) -> Result<Expr> {
        self.by_rows(to.clone(), move |rows| {
            T::array((0..rows.count).map(|at| value(rows.at(at)?)), &to)
        })
    }

    /// Computes a text for each row, by writing it to an empty buffer.
    pub fn gives_text(
        self,
        write: impl Fn(&Row, &mut String) -> Option<()> + Send + Sync + 'static,
    ) -> Result<Expr> {
        self.by_rows(DataType::Utf8, move |rows| {
            texts(rows.count, |at, text| write(rows.at(at)?, text))
        })
    }

    /// Computes a list of texts for each row.
    pub fn gives_texts(
        self,
        write: impl Fn(&Row, &mut StringBuilder) -> Option<()> + Send + Sync + 'static,
    ) -> Result<Expr> {
        self.by_rows(types::list_of(DataType::Utf8), move |rows| {
            let mut lists = ListBuilder::with_capacity(StringBuilder::new(), rows.count);
            for at in 0..rows.count {
                let written = rows.at(at).and_then(|row| write(row, lists.values()));
                lists.append(written.is_some());
            }
            Ok(Arc::new(lists.finish()))
        })
    }

    /// Computes for each row a list of items that are stored as 64-bit integers.
    pub fn gives_numbers(
        self,
        item: DataType,
        write: impl Fn(&Row, &mut Vec<i64>) -> Option<()> + Send + Sync + 'static,
    ) -> Result<Expr> {
        self.by_rows(types::list_of(item.clone()), move |rows| {
            let (mut items, mut lengths) = (Vec::new(), Vec::new());
            for at in 0..rows.count {
                let before = items.len();
                lengths.push(
                    rows.at(at)
                        .and_then(|row| write(row, &mut items))
                        .map(|()| items.len() - before),
                );
                if items.len() > MOST_BYTES / size_of::<i64>() {
                    return Err(too_long());
                }
            }
            lists(&lengths, retyped(&Int64Array::from(items), &item)?)
        })
    }

    fn by_rows(
        self,
        to: DataType,
        compute: impl Fn(&mut Rows) -> Result<ArrayRef> + Send + Sync + 'static,
    ) -> Result<Expr> {
        let notes = self.scope.settings.notes.clone();
        let source = self.args.first().map(described).unwrap_or_default();
        self.computes(to.clone(), move |values, count| {
            let mut rows = Rows::new(values, count);
            let result = compute(&mut rows)?;
            if rows.row.is_unreadable.get() {
                notes.warn(unreadable(&source, &to));
            }
            rows.row.failure.into_inner().map_or(Ok(result), Err)
        })
    }

    /// A text argument, such as a pattern, in compiled form. A constant is compiled now.
    pub fn compiled<T>(&self, at: usize, compile: fn(&str) -> Result<T>) -> Result<Compiled<T>> {
        let constant = self.constant_text(at).ok().map(compile).transpose()?;
        Ok(Compiled { at, compile, constant, last: Mutex::new(None) })
    }
}

/// The warning for text that became null.
pub fn unreadable(source: &str, to: &DataType) -> String {
    format!("text that is no {} became null: {source}", types::name(to))
}

/// A column of what `write` puts in an empty buffer for each row.
pub fn texts(
    rows: usize,
    mut write: impl FnMut(usize, &mut String) -> Option<()>,
) -> Result<ArrayRef> {
    let (mut texts, mut text) = (StringBuilder::with_capacity(rows, rows * 8), String::new());
    for at in 0..rows {
        text.clear();
        let written = write(at, &mut text);
        if texts.values_slice().len() + text.len() > MOST_BYTES {
            return Err(too_long());
        }
        texts.append_option(written.map(|()| &text));
    }
    Ok(Arc::new(texts.finish()))
}

/// Lists of these lengths, or nulls, over the items of them all.
pub fn lists(lengths: &[Option<usize>], items: ArrayRef) -> Result<ArrayRef> {
    let field = Arc::new(Field::new_list_field(items.data_type().clone(), true));
    let offsets = OffsetBuffer::from_lengths(lengths.iter().map(|length| length.unwrap_or(0)));
    let nulls = lengths.iter().map(Option::is_some).collect();
    Ok(Arc::new(ListArray::try_new(field, offsets, items, Some(nulls))?))
}

/// The error for a result of more than [`MOST_BYTES`].
pub fn too_long() -> Error {
    Error::new(ErrorKind::Overflow, "the results for one batch of rows take more than 2 GB")
}

/// What [`Call::compiled`] gives.
pub struct Compiled<T> {
    at: usize,
    compile: fn(&str) -> Result<T>,
    constant: Option<T>,
    /// Where the text comes from a column, it seldom changes from row to row.
    last: Mutex<Option<(String, Arc<T>)>>,
}

impl<T> Compiled<T> {
    /// Lends the compiled form of a row's text.
    #[inline]
    pub fn with<R>(&self, row: &Row, action: impl FnOnce(&T) -> Option<R>) -> Option<R> {
        match &self.constant {
            Some(constant) => action(constant),
            None => action(&*row.check(self.of(row.text(self.at)))?),
        }
    }

    fn of(&self, text: &str) -> Result<Arc<T>> {
        let mut last = lock(&self.last);
        if let Some((_, compiled)) = last.as_ref().filter(|(known, _)| known == text) {
            return Ok(Arc::clone(compiled));
        }
        Ok(Arc::clone(&last.insert((text.to_owned(), Arc::new((self.compile)(text)?))).1))
    }
}
