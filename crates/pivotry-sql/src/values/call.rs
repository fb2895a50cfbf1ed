//! A call that is being checked: its arguments are converted, and then it says how to compute.

use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch, RecordBatchOptions};
use arrow::datatypes::{DataType, Field, Schema, SchemaRef};
use datafusion::common::ScalarValue;
use datafusion::logical_expr::{Expr, Literal, ScalarUDF};
use pivotry_base::{Error, Result};
use pivotry_kernels::expr::{self as kernel, Clock, ScalarFunction, Value};

use super::computed::Computed;
use super::scope::{Scope, described, refused};
use super::time::nanos::is_fine;
use super::types;

/// A function's names, and what it makes of a call.
pub struct Function(pub &'static [&'static str], pub fn(Call) -> Result<Expr>);

/// What a function wants of an argument. Other types are converted where Spark converts them.
#[derive(Clone, Copy, PartialEq)]
pub enum Wants {
    /// Any value, in its [usual](types::usual) layout.
    Any,
    /// The same, but with any timestamps in microseconds.
    Coarse,
    Bool,
    /// An `Int32`.
    Int,
    /// An `Int64`.
    Long,
    Double,
    /// A number of any usual type.
    Number,
    Text,
    Bytes,
    Date,
    /// A timestamp in microseconds, in the job's zone or in none.
    Time,
    List,
    Map,
}

/// A function's name and its arguments, numbered from 0.
#[derive(Clone)]
pub struct Call<'a> {
    pub scope: Scope<'a>,
    pub name: &'a str,
    pub args: Vec<Expr>,
    pub types: Vec<DataType>,
    reports: bool,
}

impl<'a> Call<'a> {
    pub fn new(scope: Scope<'a>, name: &'a str, args: Vec<Expr>) -> Result<Self> {
        let args = args.into_iter().map(|arg| scope.sorted_interval(arg));
        let args = args.collect::<Result<Vec<_>>>()?;
        let types = args.iter().map(|arg| scope.type_of(arg)).collect::<Result<_>>()?;
        Ok(Self { scope, name, args, types, reports: false })
    }

    /// Declares that the function [reads](super::rows::Row::read) text, and may warn.
    pub fn reading(self) -> Self {
        Self { reports: true, ..self }
    }

    /// Supplies the argument `at` if the call ends just before it.
    pub fn or(mut self, at: usize, value: impl Literal) -> Self {
        if self.args.len() == at {
            let value = value.lit();
            self.types.extend(value.as_literal().map(ScalarValue::data_type));
            self.args.push(value);
        }
        self
    }

    /// Checks the number of arguments and converts each.
    pub fn takes(self, wanted: &[Wants]) -> Result<Self> {
        self.counts(self.args.len() == wanted.len())?;
        wanted.iter().enumerate().try_fold(self, |call, (at, wants)| call.wants(at, *wants))
    }

    /// Converts each of `least` or more arguments.
    pub fn takes_many(self, least: usize, wants: Wants) -> Result<Self> {
        let count = self.args.len().max(least);
        self.takes(&vec![wants; count])
    }

    /// Fails unless the number of arguments is right.
    pub fn counts(&self, is_right: bool) -> Result<()> {
        let (name, count) = (self.name, self.args.len());
        let plural = if count == 1 { "" } else { "s" };
        let error = || Error::job(format!("{name} does not take {count} argument{plural}"));
        is_right.then_some(()).ok_or_else(error)
    }

    /// Converts one argument.
    pub fn wants(mut self, at: usize, wants: Wants) -> Result<Self> {
        use DataType::*;
        self.counts(at < self.args.len())?;
        let given = self.kind(at);
        let is_loose = matches!(given, Null | Utf8);
        let is_number = is_loose || given.is_numeric();
        let is_time = is_loose || matches!(given, Date32 | Timestamp(..));
        let (fits, to, what) = match wants {
            Wants::Any => (true, given, ""),
            Wants::Coarse => (true, types::coarse(&given), ""),
            Wants::Bool => (matches!(given, Null | Boolean), Boolean, "a boolean"),
            Wants::Int => (is_number, Int32, "a number"),
            Wants::Long => (is_number, Int64, "a number"),
            Wants::Number if given.is_numeric() => (true, given, ""),
            Wants::Double | Wants::Number => (is_number, Float64, "a number"),
            Wants::Text => (!given.is_nested(), Utf8, "a string"),
            Wants::Bytes => (is_loose || given == Binary, Binary, "a string or binary"),
            Wants::Date => (is_time, Date32, "a date"),
            Wants::Time if matches!(given, Timestamp(_, None)) => (true, types::WALL_TIME, ""),
            Wants::Time => (is_time, self.scope.settings.timestamp(), "a timestamp"),
            Wants::List if given.is_null() => (true, types::list_of(Utf8), ""),
            Wants::List => (matches!(given, List(_)), given, "an array"),
            Wants::Map if given.is_null() => (true, types::map_of(Utf8, Utf8), ""),
            Wants::Map => (matches!(given, Map(..)), given, "a map"),
        };
        // Such a function reads no finer part of a time, or is `moving` it.
        if wants == Wants::Time && is_fine(&self.types[at]) {
            self.args[at] = self.scope.try_cast(std::mem::take(&mut self.args[at]), &to)?;
            self.types[at] = to.clone();
        }
        if fits { self.cast(at, &to) } else { Err(self.mismatch(at, what)) }
    }

    /// Converts one argument to a type.
    pub fn cast(mut self, at: usize, to: &DataType) -> Result<Self> {
        if self.types[at] != *to {
            self.args[at] = self.scope.cast(std::mem::take(&mut self.args[at]), to)?;
            self.types[at] = to.clone();
        }
        Ok(self)
    }

    /// Converts all arguments to their common type.
    pub fn unified(self) -> Result<Self> {
        Self::new(self.scope, self.name, self.scope.unify(self.args)?)
    }

    /// The usual type of an argument, or `Null` if there is no such argument.
    pub fn kind(&self, at: usize) -> DataType {
        self.types.get(at).map_or(DataType::Null, types::usual)
    }

    /// The error for an argument of the wrong type.
    pub fn mismatch(&self, at: usize, wanted: &str) -> Error {
        let (name, given) = (self.name, types::name(&self.types[at]));
        Error::schema(format!("argument {} of {name} must be {wanted}, not {given}", at + 1))
    }

    /// The error for arguments whose types do not suit each other.
    pub fn unsuited(&self) -> Error {
        let given = Vec::from_iter(self.types.iter().map(types::name)).join(" and ");
        Error::schema(format!("'{}' cannot take {given}", self.name))
    }

    /// An argument that must be a constant other than null, as a `T`.
    pub fn constant<T: TryFrom<ScalarValue>>(&self, at: usize) -> Result<T> {
        let value = self.args[at].as_literal().and_then(|value| value.clone().try_into().ok());
        value.ok_or_else(|| self.not_constant(at))
    }

    /// An argument that must be a constant text.
    pub fn constant_text(&self, at: usize) -> Result<&str> {
        let text = self.args.get(at).and_then(|arg| arg.as_literal()?.try_as_str()?);
        text.ok_or_else(|| self.not_constant(at))
    }

    fn not_constant(&self, at: usize) -> Error {
        Error::job(format!("argument {} of {} must be a constant", at + 1, self.name))
    }

    /// The clock on which a timestamp argument is read.
    pub fn clock(&self, at: usize) -> Clock {
        self.scope.settings.clock(&self.types[at])
    }

    /// The arguments, of which there must be `N`.
    pub fn apart<const N: usize>(self) -> Result<[Expr; N]> {
        self.counts(self.args.len() == N)?;
        self.args.try_into().map_err(|_| Error::internal("the arguments were counted"))
    }

    /// Makes the result from the arguments by other functions.
    pub fn means<const N: usize>(
        self,
        build: impl FnOnce(Scope, [Expr; N]) -> Result<Expr>,
    ) -> Result<Expr> {
        build(self.scope, self.apart()?)
    }

    /// The value of the only argument, as converted so far.
    pub fn itself(self) -> Result<Expr> {
        self.means(|_, [value]| Ok(value))
    }

    /// Computes by a closure, which gets whole arguments and the number of rows.
    pub fn computes(
        self,
        to: DataType,
        compute: impl Fn(&[Value], usize) -> Result<ArrayRef> + Send + Sync + 'static,
    ) -> Result<Expr> {
        let mut function = Computed::new(self.name, to, compute);
        function.reports = self.reports;
        Ok(function.call(self.args))
    }

    /// Computes by one of DataFusion's functions.
    pub fn by(self, function: Arc<ScalarUDF>) -> Result<Expr> {
        let result = function.call(self.args);
        let to = types::usual(&self.scope.type_of(&result)?);
        self.scope.cast(result, &to)
    }

    /// The same, for a function whose result has another type in Spark.
    pub fn by_as(self, function: Arc<ScalarUDF>, to: &DataType) -> Result<Expr> {
        self.scope.cast(function.call(self.args), to)
    }

    /// Computes by a built-in function of our own expressions.
    pub fn by_built_in(self, name: &str) -> Result<Expr> {
        let function = kernel::builtin(name).ok_or_else(|| self.scope.unknown(name))?;
        self.by_function(function)
    }

    /// Computes by a function of our own expressions.
    pub fn by_function(self, function: &dyn ScalarFunction) -> Result<Expr> {
        let (schema, operands) = self.operands()?;
        let is_column = Vec::from_iter(operands.iter().map(|it| it.as_literal().is_none()));
        let result = kernel::Expr::call(function, operands, &self.scope.settings.timezone)?;
        self.computes(result.value_type().clone(), move |values, rows| {
            let columns = values.iter().zip(&is_column).filter(|(_, is_column)| **is_column);
            let columns = columns.map(|(value, _)| value.expanded(rows)).collect::<Result<_>>()?;
            let options = RecordBatchOptions::new().with_row_count(Some(rows));
            result.evaluate(&RecordBatch::try_new_with_options(schema.clone(), columns, &options)?)
        })
    }

    /// The arguments as our own expressions: literals, and the columns of a schema of all the others.
    pub fn operands(&self) -> Result<(SchemaRef, Vec<kernel::Expr>)> {
        let columns = self.args.iter().zip(&self.types).filter(|it| it.0.as_literal().is_none());
        let field =
            |(arg, data_type): (_, &DataType)| Field::new(described(arg), data_type.clone(), true);
        let schema = Schema::new(Vec::from_iter(columns.map(field)));
        let mut columns = 0;
        let operands = self.args.iter().map(|arg| match arg.as_literal() {
            Some(value) => Ok(kernel::Expr::literal(value.to_array().map_err(refused)?)),
            None => {
                columns += 1;
                Ok(kernel::Expr::column(&schema, columns - 1))
            }
        });
        let operands = operands.collect::<Result<_>>()?;
        Ok((Arc::new(schema), operands))
    }
}
