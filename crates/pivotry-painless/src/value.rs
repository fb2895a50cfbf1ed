//! The values that scripts compute with.

use crate::time::{Constant, Form, Zone};
use crate::types::Type;
use crate::{Error, Result};

/// The place of an object in a [`Heap`](crate::Heap).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Id(pub(crate) u32);

/// A number, a time, or a reference to an object. `==` is identity, as `===` is in a script.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Value {
    /// `null`.
    Null,
    /// A `boolean`.
    Bool(bool),
    /// A `char`: one unit of UTF-16.
    Char(u16),
    /// An `int`, a `short` or a `byte`.
    Int(i32),
    /// A `long`.
    Long(i64),
    /// A `float`.
    Float(f32),
    /// A `double`.
    Double(f64),
    /// A `String`.
    Text(Id),
    /// A `StringBuilder`.
    Builder(Id),
    /// A `List`.
    List(Id),
    /// An array, and the type of its items.
    Array(Id, Type),
    /// A `Set`.
    Set(Id),
    /// A `Map`.
    Map(Id),
    /// The keys, values or entries of a map, which follow its changes.
    View(Id, Part),
    /// A `Map.Entry`.
    Entry(Id),
    /// An `Iterator`.
    Iterator(Id),
    /// A `Stream`, whose items have all been computed.
    Stream(Id),
    /// An `Optional`.
    Optional(Id),
    /// `doc`.
    Doc,
    /// The values of one field of `doc`.
    Field(Id),
    /// A lambda, a method reference, a comparator or a collector.
    Function(Id),
    /// A regular expression.
    Pattern(Id),
    /// A `Matcher`.
    Matcher(Id),
    /// An exception: its message, and its place in the list of exceptions.
    Exception(Id, u8),
    /// A point in time, in microseconds since 1970.
    Time(i64, Zone, Form),
    /// A `Duration`, in microseconds.
    Duration(i64),
    /// A `ZoneId`.
    Zone(Zone),
    /// A `DateTimeFormatter`: its pattern, and its zone if it has one.
    Formatter(Id, Option<Zone>),
    /// A member of an enumeration, such as `MONDAY`.
    Constant(Constant),
}

/// What a view shows of a map.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    Keys,
    Values,
    Entries,
}

impl Value {
    /// A `ZonedDateTime` in UTC, from microseconds since 1970.
    pub fn time(micros: i64) -> Self {
        Self::Time(micros, Zone::UTC, Form::Zoned)
    }

    /// The name of its class.
    pub fn class_name(self) -> &'static str {
        match self {
            Self::Null => "null",
            Self::Bool(_) => "boolean",
            Self::Char(_) => "char",
            Self::Int(_) => "int",
            Self::Long(_) => "long",
            Self::Float(_) => "float",
            Self::Double(_) => "double",
            Self::Text(_) => "String",
            Self::Builder(_) => "StringBuilder",
            Self::List(_) | Self::Field(_) => "List",
            Self::Array(..) => "array",
            Self::Set(_) | Self::View(_, Part::Keys | Part::Entries) => "Set",
            Self::Map(_) => "Map",
            Self::View(_, Part::Values) => "Collection",
            Self::Entry(_) => "Map.Entry",
            Self::Iterator(_) => "Iterator",
            Self::Stream(_) => "Stream",
            Self::Optional(_) => "Optional",
            Self::Doc => "doc",
            Self::Function(_) => "Function",
            Self::Pattern(_) => "Pattern",
            Self::Matcher(_) => "Matcher",
            Self::Exception(..) => "Exception",
            Self::Time(_, _, form) => form.class_name(),
            Self::Duration(_) => "Duration",
            Self::Zone(_) => "ZoneId",
            Self::Formatter(..) => "DateTimeFormatter",
            Self::Constant(constant) => constant.class_name(),
        }
    }

    /// The object that it refers to.
    pub(crate) fn id(mut self) -> Option<Id> {
        self.id_mut().copied()
    }

    pub(crate) fn id_mut(&mut self) -> Option<&mut Id> {
        match self {
            Self::Text(id)
            | Self::Builder(id)
            | Self::List(id)
            | Self::Array(id, _)
            | Self::Set(id)
            | Self::Map(id)
            | Self::View(id, _)
            | Self::Entry(id)
            | Self::Iterator(id)
            | Self::Stream(id)
            | Self::Optional(id)
            | Self::Field(id)
            | Self::Function(id)
            | Self::Pattern(id)
            | Self::Matcher(id)
            | Self::Exception(id, _)
            | Self::Formatter(id, _) => Some(id),
            _ => None,
        }
    }

    /// The object of a method's receiver, whose class has been checked.
    pub(crate) fn object(self) -> Result<Id> {
        self.id().ok_or_else(|| self.mismatch("an object"))
    }

    /// Whether it is a list, a set, an array or a view.
    pub fn is_collection(self) -> bool {
        matches!(
            self,
            Self::List(_) | Self::Array(..) | Self::Set(_) | Self::View(..) | Self::Field(_)
        )
    }

    /// The error for using it where something else is `wanted`.
    #[cold]
    pub fn mismatch(self, wanted: &str) -> Error {
        let class = if self == Self::Null { "NullPointerException" } else { "ClassCastException" };
        Error::thrown(class, format!("expected {wanted}, found {}", self.class_name()))
    }

    /// It as a condition.
    #[inline]
    pub fn boolean(self) -> Result<bool> {
        match self {
            Self::Bool(value) => Ok(value),
            other => Err(other.mismatch("a boolean")),
        }
    }

    /// Its value, if it is of an integer type.
    #[inline]
    pub fn as_long(self) -> Option<i64> {
        match self {
            Self::Char(value) => Some(value.into()),
            Self::Int(value) => Some(value.into()),
            Self::Long(value) => Some(value),
            _ => None,
        }
    }

    /// The nearest double, if it is a number.
    #[inline]
    pub fn as_double(self) -> Option<f64> {
        match self {
            Self::Double(value) => Some(value),
            Self::Float(value) => Some(value.into()),
            other => other.as_long().map(|value| value as f64),
        }
    }

    pub(crate) fn long(self) -> Result<i64> {
        self.as_long().ok_or_else(|| self.mismatch("a whole number"))
    }

    pub(crate) fn double(self) -> Result<f64> {
        self.as_double().ok_or_else(|| self.mismatch("a number"))
    }

    /// It as a position from 0 that is below `end`.
    pub(crate) fn position(self, end: usize) -> Result<usize> {
        let index = self.long()?;
        usize::try_from(index).ok().filter(|&index| index < end).ok_or_else(|| {
            Error::thrown("IndexOutOfBoundsException", format!("index {index} is out of bounds"))
        })
    }

    /// It as a subscript, which counts from the end if it is negative.
    pub(crate) fn subscript(self, length: usize) -> Result<usize> {
        match self.long()? {
            index @ ..0 if index + length as i64 >= 0 => Ok((index + length as i64) as usize),
            _ => self.position(length),
        }
    }

    /// A size or a position as an `int`.
    pub(crate) fn size(size: usize) -> Self {
        Self::Int(size as i32)
    }

    /// A position that was searched for, or -1.
    pub(crate) fn found(position: Option<usize>) -> Self {
        position.map_or(Self::Int(-1), Self::size)
    }
}
