//! What a scalar function is: a check of its arguments, made once, that yields a kernel.

use std::ops::RangeInclusive;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray};
use arrow::datatypes::{DataType, Int64Type};
use pivotry_base::convert::exact;
use pivotry_base::types::is_text;
use pivotry_base::{Error, Result, Wanted};

use super::{Expr, Node, Spelling, Value, Zone, builtin};

/// A function from the values of one row to one value.
///
/// The result must depend on the arguments alone: a call on literals runs once, a call on a coded
/// column runs on its entries, and a call that fails may run again on fewer rows.
///
/// ```
/// use std::sync::Arc;
///
/// use arrow::array::AsArray;
/// use arrow::datatypes::{DataType, Float64Type};
/// use pivotry_base::Result;
/// use pivotry_kernels::expr::{Call, Kernel, ScalarFunction};
///
/// struct Fahrenheit;
///
/// impl ScalarFunction for Fahrenheit {
///     fn name(&self) -> &str {
///         "fahrenheit"
///     }
///
///     fn bind(&self, call: &mut Call) -> Result<Kernel> {
///         call.takes(1..=1)?;
///         call.float(0)?;
///         Ok(Kernel::new(DataType::Float64, |arguments, _rows| {
///             let celsius = arguments[0].array().as_primitive::<Float64Type>();
///             Ok(Arc::new(celsius.unary::<_, Float64Type>(|degrees| degrees * 1.8 + 32.0)))
///         }))
///     }
/// }
/// ```
pub trait ScalarFunction: Send + Sync {
    /// The name that expressions call it by, in any letter case.
    fn name(&self) -> &str;

    /// Checks the arguments, converts them to the types that it wants, and says how to compute.
    fn bind(&self, call: &mut Call) -> Result<Kernel>;

    /// Any text that changes whenever the results do. Without it, an incremental job cannot trust what
    /// an earlier run computed, and reads everything again.
    fn version(&self) -> Option<&str> {
        None
    }
}

type Compute = dyn Fn(&[Value], usize) -> Result<ArrayRef> + Send + Sync;

/// The computation of one call, for arguments of known types.
#[derive(Clone)]
pub struct Kernel {
    pub(super) data_type: DataType,
    pub(super) compute: Arc<Compute>,
    pub(super) sees_nulls: bool,
    pub(super) is_json: bool,
    pub(super) sees_each_row: bool,
}

impl Kernel {
    /// A kernel that gives null wherever an argument is null.
    ///
    /// `compute` takes the arguments, never coded and never a null constant, and the number of rows,
    /// which is 1 if all are constants. It returns that many values of `data_type`.
    pub fn new(
        data_type: DataType,
        compute: impl Fn(&[Value], usize) -> Result<ArrayRef> + Send + Sync + 'static,
    ) -> Self {
        let compute = Arc::new(compute);
        Self { data_type, compute, sees_nulls: false, is_json: false, sees_each_row: false }
    }

    /// Declares that null arguments can give a value, so `compute` also gets null constants.
    #[must_use]
    pub fn seeing_nulls(self) -> Self {
        Self { sees_nulls: true, ..self }
    }

    /// Declares that `compute` must see the rows themselves, and never just the constants or the entries
    /// of a coded column: it draws random numbers, or reports what it meets.
    #[must_use]
    pub fn seeing_each_row(self) -> Self {
        Self { sees_each_row: true, ..self }
    }

    /// Declares that the result, a `Utf8`, is JSON text.
    #[must_use]
    pub fn giving_json(self) -> Self {
        Self { is_json: true, ..self }
    }
}

/// A call that is being checked. Arguments are numbered from 0.
pub struct Call<'a> {
    pub(super) name: &'a str,
    pub(super) arguments: Vec<Expr>,
    pub(super) zone: &'a Zone,
}

impl Call<'_> {
    /// The arguments, as converted so far.
    pub fn arguments(&self) -> &[Expr] {
        &self.arguments
    }

    /// The type in which the kernel will get an argument.
    pub fn data_type(&self, at: usize) -> DataType {
        self.arguments[at].value_type().clone()
    }

    /// Checks the number of arguments, and returns it.
    pub fn takes(&self, counts: RangeInclusive<usize>) -> Result<usize> {
        let given = self.arguments.len();
        if counts.contains(&given) {
            return Ok(given);
        }
        let wanted = match counts.into_inner() {
            (1, 1) => "1 argument".to_owned(),
            (1, usize::MAX) => "at least 1 argument".to_owned(),
            (least, usize::MAX) => format!("at least {least} arguments"),
            (least, most) if least == most => format!("{least} arguments"),
            (least, most) => format!("{least} to {most} arguments"),
        };
        Err(Error::job(format!("{} takes {wanted}, not {given}", self.name)))
    }

    /// Converts an argument to a type. The call fails at a value that would change.
    pub fn convert(&mut self, at: usize, to: &DataType) -> Result<()> {
        self.arguments[at] = self.arguments[at].implied(to, self.zone)?;
        Ok(())
    }

    /// Makes an argument text, in any layout; see [`Value::texts`].
    pub fn text(&mut self, at: usize) -> Result<()> {
        match self.data_type(at) {
            given if is_text(&given) => Ok(()),
            given if given.is_nested() => Err(self.mismatch(at, "text", None)),
            _ => self.convert(at, &DataType::Utf8),
        }
    }

    /// Makes an argument a number of any type, and returns that type.
    pub fn number(&mut self, at: usize) -> Result<DataType> {
        if self.data_type(at).is_null() {
            self.convert(at, &DataType::Int64)?;
        }
        Some(self.data_type(at))
            .filter(DataType::is_numeric)
            .ok_or_else(|| self.mismatch(at, "a number", Some(Wanted::Number)))
    }

    /// Makes an argument an `Int64`.
    pub fn integer(&mut self, at: usize) -> Result<()> {
        self.number(at)?;
        self.convert(at, &DataType::Int64)
    }

    /// Makes an argument the nearest `Float64`.
    pub fn float(&mut self, at: usize) -> Result<()> {
        self.number(at)?;
        self.arguments[at] = self.arguments[at].nearest_float()?;
        Ok(())
    }

    /// An argument that must be a literal text.
    pub fn constant_text(&self, at: usize) -> Result<String> {
        let value = self.constant(at, &DataType::Utf8, "a text in single quotes")?;
        Ok(value.as_string::<i32>().value(0).to_owned())
    }

    /// An argument that must be a literal integer.
    pub fn constant_integer(&self, at: usize) -> Result<i64> {
        let value = self.constant(at, &DataType::Int64, "a whole number")?;
        Ok(value.as_primitive::<Int64Type>().value(0))
    }

    fn constant(&self, at: usize, to: &DataType, wanted: &str) -> Result<ArrayRef> {
        let argument = &self.arguments[at];
        let value = argument.as_literal().and_then(|value| exact(value, to).ok());
        value.filter(|value| value.is_valid(0)).ok_or_else(|| {
            let (name, position) = (self.name, at + 1);
            Error::job(format!("argument {position} of {name} must be {wanted}, not {argument}"))
                .at(argument.0.location.clone())
        })
    }

    /// The error for an argument of the wrong type, such as where "a number" is `wanted`.
    pub fn mismatch(&self, at: usize, wanted: &str, text_use: Option<Wanted>) -> Error {
        let user = if self.name.starts_with(char::is_alphabetic) {
            self.name.to_owned()
        } else {
            format!("'{}'", self.name)
        };
        self.arguments[at].mismatch(&user, wanted, text_use)
    }
}

impl Expr {
    /// A call of a function. `zone` is that of times which carry none.
    pub fn call(function: &dyn ScalarFunction, arguments: Vec<Expr>, zone: &Zone) -> Result<Self> {
        let mut call = Call { name: function.name(), arguments, zone };
        let kernel = function.bind(&mut call)?;
        Self::computed(Spelling::Named(function.name().into()), kernel, call.arguments)
    }

    /// A call of a [built-in](builtin) function or operator, such as `round` or `<=`.
    pub fn builtin(name: &str, arguments: Vec<Expr>, zone: &Zone) -> Result<Self> {
        let unknown = || Error::job(format!("unknown function '{name}'"));
        Self::call(builtin(name).ok_or_else(unknown)?, arguments, zone)
    }

    /// What another engine computes of some operands, and writes as `text`.
    pub fn foreign(text: &str, kernel: Kernel, operands: Vec<Expr>) -> Result<Self> {
        Self::computed(Spelling::Foreign(text.into()), kernel, operands)
    }

    pub(super) fn computed(
        spelling: Spelling,
        kernel: Kernel,
        operands: Vec<Expr>,
    ) -> Result<Self> {
        let data_type = kernel.data_type.clone();
        Self::folded(Node::Call(spelling, kernel), operands, data_type)
    }
}
