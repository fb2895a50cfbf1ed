//! Building an Arrow column from cells, by the reading that was chosen for them.

use std::sync::Arc;

use arrow::array::{
    ArrayRef, ArrowPrimitiveType, BooleanArray, BooleanBufferBuilder, NullArray, PrimitiveArray,
};
use arrow::buffer::NullBuffer;
use arrow::datatypes::{
    DataType, Date32Type, Float64Type, Int64Type, TimeUnit, TimestampMicrosecondType,
    TimestampNanosecondType,
};
use pivotry_base::Result;

use super::dictionary::Texts;
use super::number::{Number, NumberStyle};
use super::short::{self, GROUP};
use super::stated::Stated;
use super::time::{Moment, Order};
use super::{Origin, boolean, stands_for_null};
use crate::text::cells::{Cell, Cells};
use crate::text::rules::Rules;

/// How the values of a column are read.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(in crate::text) enum Reading {
    /// There are no values.
    Null,
    /// Each value is known to stand for null.
    Ignored,
    Boolean,
    Integer,
    Float,
    Date(Option<Order>),
    /// The flag says whether the times are instants, which are kept in UTC.
    Timestamp(Option<Order>, TimeUnit, bool),
    Text,
    /// The user gave the type, so that `007` is an integer if need be.
    Stated(Option<Order>, DataType),
}

impl Reading {
    pub fn data_type(&self) -> DataType {
        match self {
            Self::Null | Self::Ignored => DataType::Null,
            Self::Boolean => DataType::Boolean,
            Self::Integer => DataType::Int64,
            Self::Float => DataType::Float64,
            Self::Date(_) => DataType::Date32,
            Self::Timestamp(_, unit, zoned) => {
                DataType::Timestamp(*unit, zoned.then(|| "UTC".into()))
            }
            Self::Text => DataType::Utf8,
            Self::Stated(_, data_type) => data_type.clone(),
        }
    }
}

/// A column that grows a window at a time.
pub(in crate::text) trait Column: Send {
    /// Adds values. Those that do not fit become null, and their places in `cells` go to `misfits`.
    fn append(&mut self, cells: Cells, misfits: &mut Vec<usize>) -> Result<()>;

    /// Takes the values added since the last call.
    fn finish(&mut self) -> Result<ArrayRef>;
}

/// How one column of one file spells its values.
#[derive(Clone)]
pub(in crate::text) struct Spelling {
    pub rules: Arc<Rules>,
    pub origin: Origin,
    /// Whether its numbers were found to have a decimal comma.
    pub has_comma: bool,
}

impl Spelling {
    /// The style of a number in or out of quotes.
    pub fn numbers(&self, quoted: bool) -> NumberStyle {
        let found = if self.has_comma { NumberStyle::COMMA } else { NumberStyle::POINT };
        match self.origin {
            Origin::Json | Origin::Sheet if !quoted => NumberStyle::POINT,
            _ => self.rules.numbers.unwrap_or(found),
        }
    }

    pub fn moment(&self, text: &[u8]) -> Option<Moment> {
        Moment::parse(text, self.rules.date_format.as_ref())
    }

    /// Whether a value may be a number, a boolean or null, and the spaces around it mean nothing.
    fn is_literal(&self, quoted: bool) -> bool {
        !quoted || self.origin != Origin::Json
    }

    fn number(&self, text: &[u8], quoted: bool) -> Option<Number> {
        self.numbers(quoted).parse(text).filter(|_| self.is_literal(quoted))
    }

    /// An empty column with this spelling.
    pub fn column(self, reading: &Reading) -> Box<dyn Column> {
        let mark = self.numbers(false).decimal;
        // Where quotes matter, they are left to the full parser.
        let any_quotes = matches!(self.origin, Origin::Delimited(_));
        let quoted = move |cells: &[Cell]| if any_quotes { 0 } else { short::quoted(cells) };
        let has_format = self.rules.date_format.is_some();
        match *reading {
            Reading::Null => Box::new(Nulls { rows: 0, checked: true }),
            Reading::Ignored => Box::new(Nulls { rows: 0, checked: false }),
            Reading::Text => Box::new(Texts::new()),
            Reading::Stated(order, ref data_type) => Box::new(Stated::new(self, order, data_type)),
            Reading::Boolean => self.parsed(
                |_, cells, _| short::all(cells),
                |spelling, text, quoted| boolean(text).filter(|_| spelling.is_literal(quoted)),
                |values, nulls| Arc::new(BooleanArray::new(values.into(), nulls)),
            ),
            Reading::Integer => self.parsed(
                move |text, cells, values| short::integers(text, cells, values) | quoted(cells),
                |spelling, text, quoted| match spelling.number(text, quoted)? {
                    Number::Integer(value) => Some(value),
                    Number::Float(_) | Number::Word(_) => None,
                },
                primitive::<Int64Type>(reading),
            ),
            Reading::Float => self.parsed(
                move |text, cells, values| short::floats(text, cells, mark, values) | quoted(cells),
                |spelling, text, quoted| spelling.number(text, quoted)?.float(),
                primitive::<Float64Type>(reading),
            ),
            Reading::Date(order) => self.parsed(
                move |text, cells, values| {
                    if has_format { short::all(cells) } else { short::dates(text, cells, values) }
                },
                move |spelling, text, _| {
                    spelling.moment(text).filter(|moment| moment.clock.is_none())?.days(order)
                },
                primitive::<Date32Type>(reading),
            ),
            Reading::Timestamp(order, unit, zoned) => self.parsed(
                |_, cells, _| short::all(cells),
                move |spelling, text, _| {
                    let zone = zoned.then_some(&spelling.rules.zone);
                    let (seconds, nanos) = spelling.moment(text)?.timestamp(order, zone)?;
                    let (per_second, fraction) = match unit {
                        TimeUnit::Nanosecond => (1_000_000_000, nanos),
                        _ => (1_000_000, nanos.is_multiple_of(1_000).then_some(nanos / 1_000)?),
                    };
                    seconds.checked_mul(per_second)?.checked_add(fraction.into())
                },
                match unit {
                    TimeUnit::Nanosecond => primitive::<TimestampNanosecondType>(reading),
                    _ => primitive::<TimestampMicrosecondType>(reading),
                },
            ),
        }
    }

    fn parsed<T: Copy + Default + Send + 'static>(
        self,
        quick: impl Fn(&[u8], &[Cell], &mut [T]) -> u64 + Send + 'static,
        full: impl Fn(&Self, &[u8], bool) -> Option<T> + Send + 'static,
        wrap: impl Fn(Vec<T>, Option<NullBuffer>) -> ArrayRef + Send + 'static,
    ) -> Box<dyn Column> {
        let (values, nulls) = (Vec::new(), NullRows::default());
        Box::new(Parsed { spelling: self, values, nulls, quick, full, wrap: Box::new(wrap) })
    }
}

/// Makes an array of values and nulls.
type Wrap<T> = Box<dyn Fn(Vec<T>, Option<NullBuffer>) -> ArrayRef + Send>;

fn primitive<T: ArrowPrimitiveType>(reading: &Reading) -> Wrap<T::Native> {
    let data_type = reading.data_type();
    Box::new(move |values, nulls| {
        Arc::new(PrimitiveArray::<T>::new(values.into(), nulls).with_data_type(data_type.clone()))
    })
}

/// Fixed-width values: `quick` reads a [group](short) of usual spellings, and `full` the others.
struct Parsed<T, Quick, Full> {
    spelling: Spelling,
    values: Vec<T>,
    nulls: NullRows,
    quick: Quick,
    full: Full,
    wrap: Wrap<T>,
}

impl<T, Quick, Full> Column for Parsed<T, Quick, Full>
where
    T: Copy + Default + Send,
    Quick: Fn(&[u8], &[Cell], &mut [T]) -> u64 + Send,
    Full: Fn(&Spelling, &[u8], bool) -> Option<T> + Send,
{
    fn append(&mut self, Cells { text, cells, .. }: Cells, misfits: &mut Vec<usize>) -> Result<()> {
        let Self { spelling, values, nulls, quick, full, .. } = self;
        let first = values.len();
        values.resize(first + cells.len(), T::default());
        let groups = cells.chunks(GROUP).zip(values[first..].chunks_mut(GROUP));
        for (group, (cells, values)) in groups.enumerate() {
            for at in short::places(quick(text, cells, values)) {
                let (whole, quoted) = (cells[at].bytes(text), cells[at].is_quoted());
                let text = if spelling.is_literal(quoted) { whole.trim_ascii() } else { whole };
                let value = if text.is_empty() { None } else { full(spelling, text, quoted) };
                values[at] = value.unwrap_or_default();
                if value.is_none() {
                    nulls.push(first + group * GROUP + at);
                    if !(spelling.is_literal(quoted) && stands_for_null(text)) {
                        misfits.push(group * GROUP + at);
                    }
                }
            }
        }
        Ok(())
    }

    fn finish(&mut self) -> Result<ArrayRef> {
        let values = take_reserving(&mut self.values);
        let nulls = self.nulls.finish(values.len());
        Ok((self.wrap)(values, nulls))
    }
}

/// Takes a batch's values, and leaves room for as many again.
pub(super) fn take_reserving<T>(values: &mut Vec<T>) -> Vec<T> {
    std::mem::replace(values, Vec::with_capacity(values.len() + values.len() / 16))
}

/// The rows that are null. A list costs the other rows nothing.
#[derive(Default)]
pub(in crate::text) struct NullRows(Vec<usize>);

impl NullRows {
    pub fn push(&mut self, row: usize) {
        self.0.push(row);
    }

    pub fn finish(&mut self, rows: usize) -> Option<NullBuffer> {
        (!self.0.is_empty()).then(|| {
            let mut valid = BooleanBufferBuilder::new(rows);
            valid.append_n(rows, true);
            self.0.drain(..).for_each(|row| valid.set_bit(row, false));
            valid.finish().into()
        })
    }
}

struct Nulls {
    rows: usize,
    checked: bool,
}

impl Column for Nulls {
    fn append(&mut self, Cells { cells, .. }: Cells, misfits: &mut Vec<usize>) -> Result<()> {
        if self.checked {
            misfits.extend((0..cells.len()).filter(|&row| !cells[row].is_null()));
        }
        self.rows += cells.len();
        Ok(())
    }

    fn finish(&mut self) -> Result<ArrayRef> {
        Ok(Arc::new(NullArray::new(std::mem::take(&mut self.rows))))
    }
}
