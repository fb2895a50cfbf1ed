//! The traits that every aggregate function implements.

use std::any::Any;
use std::ops::{Deref, DerefMut};

use arrow::array::ArrayRef;
use arrow::datatypes::DataType;
use arrow::error::ArrowError;
use pivotry_base::coded::plain;
use pivotry_base::{Error, Result};

use crate::expr::Expr;

/// An aggregate function of your own.
pub trait AggregateFunction: Send + Sync {
    /// The name by which jobs call it, in lower case.
    fn name(&self) -> &str;

    /// A new state with no cells, or an error if the arguments do not suit the function. Each argument
    /// knows its [type](Expr::data_type) and, if it is a constant, its [value](Expr::as_literal).
    fn state(&self, arguments: &[Expr]) -> Result<State>;

    /// Any text that changes whenever the results or the exported states do. Without it, an incremental
    /// job cannot trust what an earlier run computed, and reads everything again.
    fn version(&self) -> Option<&str> {
        None
    }
}

/// The states of one aggregate for many cells, which are numbered from 0.
pub trait Accumulator: Send + Sync {
    /// Adds empty cells until there are this many. The number never falls.
    fn resize(&mut self, cells: usize);

    /// Roughly the memory that it holds, which is asked for after each batch so that the memory limit can
    /// hold. An answer of 0 is taken for 64 bytes a cell.
    fn bytes(&self) -> usize {
        0
    }

    /// Adds each row to its cell. This runs under a lock, so it must not wait for `rayon` tasks.
    fn update(&mut self, rows: &Rows) -> Result<()>;

    /// The result for each of these cells, which may be empty or named twice. The array's type must be
    /// the same in every call, also for no cells at all.
    fn finish(&self, cells: &[u32]) -> Result<ArrayRef, Fault>;
}

/// An accumulator whose states can be taken apart and combined. This is what lets each thread keep
/// states of its own, and what totals are computed from.
pub trait Mergeable: Accumulator + Any {
    /// The states of these cells, as arrays with one row for each and with the same types in every call.
    fn export(&self, cells: &[u32]) -> Result<Vec<ArrayRef>>;

    /// Which of the exported arrays holds [`Positions`], as 64-bit integers or lists of them. A later run
    /// numbers the rows anew, and must change these to match.
    fn positions(&self) -> Option<usize> {
        None
    }

    /// Adds each row of exported states to a cell. Several rows may name one cell.
    fn import(&mut self, cells: &[u32], states: &[ArrayRef]) -> Result<()>;

    /// Adds the cells `from` of another accumulator of the same call to the cells `to` of this one. For a
    /// shorter way than through arrays, cast `other` to `&dyn Any` and on to your own type.
    fn merge(&mut self, to: &[u32], other: &dyn Mergeable, from: &[u32]) -> Result<()> {
        self.import(to, &other.export(from)?)
    }
}

/// An accumulator, and what the engine may assume about it.
pub enum State {
    /// Rows and states may arrive in any order; their [`Positions`] tell the order of the input.
    Mergeable(Box<dyn Mergeable>),
    /// All the rows of a cell reach one accumulator, in input order.
    Sequential(Box<dyn Accumulator>),
}

impl State {
    pub(crate) fn of(accumulator: impl Mergeable + 'static) -> Result<Self> {
        Ok(Self::Mergeable(Box::new(accumulator)))
    }

    pub(crate) fn mergeable(&self) -> Result<&dyn Mergeable> {
        match self {
            Self::Mergeable(accumulator) => Ok(accumulator.as_ref()),
            Self::Sequential(_) => Err(cannot_merge()),
        }
    }

    pub(crate) fn mergeable_mut(&mut self) -> Result<&mut dyn Mergeable> {
        match self {
            Self::Mergeable(accumulator) => Ok(accumulator.as_mut()),
            Self::Sequential(_) => Err(cannot_merge()),
        }
    }
}

fn cannot_merge() -> Error {
    Error::job("an aggregate that is not mergeable has no state to export or import")
}

impl Deref for State {
    type Target = dyn Accumulator;

    fn deref(&self) -> &Self::Target {
        match self {
            Self::Mergeable(accumulator) => accumulator.as_ref(),
            Self::Sequential(accumulator) => accumulator.as_ref(),
        }
    }
}

impl DerefMut for State {
    fn deref_mut(&mut self) -> &mut Self::Target {
        match self {
            Self::Mergeable(accumulator) => accumulator.as_mut(),
            Self::Sequential(accumulator) => accumulator.as_mut(),
        }
    }
}

/// A batch of rows on their way into cells.
pub struct Rows<'a> {
    /// The cell of each row.
    pub cells: &'a [u32],
    /// Where each row stands in the input.
    pub positions: Positions<'a>,
    /// The arguments, which may be coded.
    pub(crate) columns: &'a [ArrayRef],
    pub(crate) types: &'a [DataType],
}

impl<'a> Rows<'a> {
    /// Rows for a [state](super::Call::new_state) that you drive yourself. The `columns`, which may be
    /// coded, are the call's [inputs](super::Call::inputs), and `types` their logical types.
    pub fn new(
        cells: &'a [u32],
        positions: Positions<'a>,
        columns: &'a [ArrayRef],
        types: &'a [DataType],
    ) -> Self {
        Self { cells, positions, columns, types }
    }

    /// The values of an argument, nulls included, in exactly the argument's type.
    pub fn argument(&self, index: usize) -> Result<ArrayRef> {
        plain(&self.columns[index], &self.types[index])
    }
}

/// Where a row stands in the input: its piece, then its row in the piece. No piece needs to know how
/// long the earlier ones are, so all can be read at once.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Position(pub(crate) i64);

impl Position {
    const ROW_BITS: u32 = 35;
    const PIECE_BITS: u32 = 27;

    /// Fails past 2^27 pieces, or 2^35 rows in one.
    pub fn new(piece: usize, row: u64) -> Result<Self> {
        if piece >> Self::PIECE_BITS != 0 || row >> Self::ROW_BITS != 0 {
            return Err(Error::data(
                "the input has more than 2^27 pieces, or a piece of 2^35 rows",
            ));
        }
        Ok(Self((piece as i64) << Self::ROW_BITS | row as i64))
    }

    /// The position that a number in exported states stands for.
    pub fn from_number(number: i64) -> Self {
        Self(number)
    }

    /// The number that stands for it in exported states.
    pub fn number(self) -> i64 {
        self.0
    }

    /// The piece, and the row in it.
    pub fn parts(self) -> (usize, u64) {
        ((self.0 >> Self::ROW_BITS) as usize, self.0 as u64 % (1 << Self::ROW_BITS))
    }
}

/// For each row, a number from 0 that is greater for each later row of the input.
#[derive(Clone, Copy, Debug)]
pub enum Positions<'a> {
    /// The rows are adjacent, and the first has this number.
    From(i64),
    /// The number of each row.
    Each(&'a [i64]),
}

impl Positions<'_> {
    /// The number of one row.
    #[inline]
    pub fn get(&self, row: usize) -> i64 {
        match self {
            Self::From(first) => first + row as i64,
            Self::Each(each) => each[row],
        }
    }
}

/// Why a result cannot be given. The engine adds the call and the cell's keys to the message.
#[derive(Debug)]
pub struct Fault {
    /// The index, in the list given to [`Accumulator::finish`], of the cell at fault.
    pub index: Option<usize>,
    /// What is wrong, worded to follow the call: "found a second row".
    pub error: Error,
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        Self { index: None, error }
    }
}

impl From<ArrowError> for Fault {
    fn from(error: ArrowError) -> Self {
        Error::from(error).into()
    }
}
