//! `painless(source, type, options...)`: a script that runs on each row.

use std::sync::Arc;

use arrow::array::{
    ArrayBuilder, ArrayRef, BooleanBuilder, Float64Builder, Int64Builder, ListArray, StringBuilder,
    TimestampMicrosecondBuilder,
};
use arrow::buffer::OffsetBuffer;
use arrow::datatypes::{Field, Schema};
use pivotry_base::{Error, Result};
use pivotry_kernels::expr::{self, Call, Expr, Kernel, ScalarFunction};
use pivotry_painless::{self as painless, Heap, Machine, Script, Value, parse_instant};

use super::Role;
use super::arguments::{Options, Shared, text};
use super::rows::{At, Batch};
use crate::expr::Binder;

pub(crate) const FUNCTION: &str = "painless";

/// Lists may hold lists, but a script can also make one that holds itself.
const DEEPEST_LIST: usize = 8;

#[derive(Clone)]
struct Scripted {
    compiled: Shared,
    /// The name of the results' type, without brackets.
    item: String,
    is_list: bool,
}

/// The results so far.
enum Results {
    Keyword(StringBuilder),
    Json(StringBuilder),
    Long(Int64Builder),
    Double(Float64Builder),
    Boolean(BooleanBuilder),
    Date(TimestampMicrosecondBuilder),
}

/// A call of [`FUNCTION`] with these arguments, over an input of this schema.
pub(crate) fn call(arguments: &[Expr], binder: &Binder, schema: &Schema) -> Result<Expr> {
    let [source, result, options @ ..] = arguments else {
        return Err(Error::job("painless takes a script and the type of its result")
            .with_help("write painless('doc[\"price\"].value * 2', 'double')"));
    };
    let (sources, result) =
        ([(Role::Row, text(source, "a script")?)], text(result, "a script's type")?);
    let mut operands =
        Vec::from_iter(arguments.iter().filter(|own| own.as_literal().is_some()).cloned());
    let compiled =
        Arc::new(Options::read(options)?.compile(&sources, (binder, schema), &mut operands)?);
    let item = result.strip_suffix("[]").unwrap_or(&result).to_owned();
    Expr::call(&Scripted { compiled, is_list: item != result, item }, operands, binder.zone())
}

impl ScalarFunction for Scripted {
    fn name(&self) -> &str {
        FUNCTION
    }

    fn bind(&self, _: &mut Call) -> Result<Kernel> {
        let (own, data_type) =
            (self.clone(), self.column(Results::new(&self.item)?, Vec::new())?.data_type().clone());
        let kernel = Kernel::new(data_type, move |operands, rows| own.compute(operands, rows))
            .seeing_nulls();
        Ok(if self.item == "json" && !self.is_list { kernel.giving_json() } else { kernel })
    }
}

impl Scripted {
    fn compute(&self, operands: &[expr::Value], rows: usize) -> Result<ArrayRef> {
        let batch = Batch::new(&self.compiled, rows, |at| operands[at].expanded(rows))?;
        let (mut machine, script) =
            (Machine::new(&self.compiled.program), self.compiled.scripts[0].as_ref());
        let (mut results, mut counts, mut variables) =
            (Results::new(&self.item)?, Vec::new(), batch.variables());
        for row in 0..rows {
            let done = script.map_or(Ok(()), |script| {
                self.run(script, &mut machine, At(&batch, row), &mut variables)
            });
            let count = done.and_then(|()| self.store(&mut machine, &mut results));
            counts.push(count.map_err(|error| self.compiled.failure(script, &error))?);
        }
        self.column(results, counts)
    }

    /// Leaves what the script gives for a row among the machine's kept values.
    fn run(
        &self,
        script: &Script,
        machine: &mut Machine,
        row: At,
        variables: &mut [Value],
    ) -> painless::Result<()> {
        let values = row.0.value.as_ref().map(|values| values.bag(row.1));
        for at in values.as_ref().map_or(0..1, |(_, own)| own.clone()) {
            if let Some((values, _)) = values {
                variables[0] = values.get(at, &mut machine.heap)?;
            }
            row.0.set_inputs(row.1, &mut machine.heap, variables)?;
            let returned = machine.run(&self.compiled.program, script, variables, &row)?;
            if script.emits() {
                machine.kept.append(&mut machine.emitted)
            } else {
                machine.kept.push(returned)
            }
        }
        Ok(())
    }

    /// Moves a row's values into the results, and counts them.
    fn store(&self, machine: &mut Machine, results: &mut Results) -> painless::Result<usize> {
        let before = results.builder().len();
        for value in machine.kept.drain(..) {
            results.add_all(value, &mut machine.heap, 0)?;
        }
        match (results.builder().len() - before, self.is_list) {
            (0, false) => results.add_null(),
            (count @ 2.., false) => {
                let message = format!(
                    "the script gives {count} values for a row, and so needs the type '{}[]'",
                    self.item
                );
                return Err(painless::Error::fatal(message));
            }
            _ => {}
        }
        Ok(results.builder().len() - before)
    }

    fn column(&self, mut results: Results, counts: Vec<usize>) -> Result<ArrayRef> {
        let items = results.builder().finish();
        if !self.is_list {
            return Ok(items);
        }
        let item = Field::new_list_field(items.data_type().clone(), true);
        let item = if self.item == "json" { pivotry_base::types::as_json(item) } else { item };
        let ends = OffsetBuffer::try_from_lengths(counts).map_err(|_| too_much())?;
        Ok(Arc::new(ListArray::try_new(item.into(), ends, items, None)?))
    }
}

fn too_much() -> Error {
    Error::data("a script's results for one batch of rows take more than 2 GB")
}

/// Adds a text to a column, whose offsets must not overflow.
pub(super) fn add_text(texts: &mut StringBuilder, text: &str) -> painless::Result<()> {
    if texts.values_slice().len() + text.len() > i32::MAX as usize {
        return Err(super::within_script(too_much()));
    }
    texts.append_value(text);
    Ok(())
}

impl Results {
    fn new(name: &str) -> Result<Self> {
        Ok(match name {
            "keyword" => Self::Keyword(StringBuilder::new()),
            "json" => Self::Json(StringBuilder::new()),
            "long" => Self::Long(Int64Builder::new()),
            "double" => Self::Double(Float64Builder::new()),
            "boolean" => Self::Boolean(BooleanBuilder::new()),
            "date" => Self::Date(TimestampMicrosecondBuilder::new().with_timezone("UTC")),
            _ => {
                return Err(Error::job(format!(
                    "a script's result cannot be of the type '{name}'"
                ))
                .with_help(
                    "there are keyword, long, double, boolean, date and json, each also with []",
                ));
            }
        })
    }

    fn builder(&mut self) -> &mut dyn ArrayBuilder {
        match self {
            Self::Keyword(results) | Self::Json(results) => results,
            Self::Long(results) => results,
            Self::Double(results) => results,
            Self::Boolean(results) => results,
            Self::Date(results) => results,
        }
    }

    fn add_null(&mut self) {
        match self {
            Self::Keyword(results) | Self::Json(results) => results.append_null(),
            Self::Long(results) => results.append_null(),
            Self::Double(results) => results.append_null(),
            Self::Boolean(results) => results.append_null(),
            Self::Date(results) => results.append_null(),
        }
    }

    fn add_all(&mut self, value: Value, heap: &mut Heap, depth: usize) -> painless::Result<()> {
        match value {
            Value::Null => Ok(()),
            _ if value.is_collection()
                && depth < DEEPEST_LIST
                && !matches!(self, Self::Json(_)) =>
            {
                heap.items(value)?
                    .into_iter()
                    .try_for_each(|item| self.add_all(item, heap, depth + 1))
            }
            _ => self.add(value, heap),
        }
    }

    fn add(&mut self, value: Value, heap: &mut Heap) -> painless::Result<()> {
        let number = match value {
            Value::Bool(value) => Value::Int(value.into()),
            Value::Time(micros, ..) => Value::Long(micros.div_euclid(1000)),
            // Files have no mapping, so a date may have arrived as text.
            Value::Text(text) if matches!(self, Self::Long(_) | Self::Double(_)) => {
                parse_instant(heap.str(text))
                    .map_or(value, |micros| Value::Long(micros.div_euclid(1000)))
            }
            other => other,
        };
        let whole = || {
            let exact = number.as_double().filter(|double| *double == (*double as i64) as f64);
            number.as_long().or(exact.map(|double| double as i64))
        };
        let misfit = |wanted| {
            painless::Error::fatal(format!(
                "the script must give {wanted}, not {}",
                value.class_name()
            ))
        };
        match self {
            Self::Keyword(results) => match value {
                Value::Text(text) => add_text(results, heap.str(text))?,
                _ => add_text(results, &heap.print(value)?)?,
            },
            Self::Json(results) => add_text(results, &heap.to_json(value)?)?,
            Self::Long(results) => {
                results.append_value(whole().ok_or_else(|| misfit("a whole number"))?)
            }
            Self::Double(results) => {
                results.append_value(number.as_double().ok_or_else(|| misfit("a number"))?)
            }
            Self::Boolean(results) => {
                results.append_value(value.boolean().map_err(|_| misfit("a boolean"))?)
            }
            Self::Date(results) => {
                let micros = match value {
                    Value::Time(micros, ..) => Some(micros),
                    Value::Text(text) => parse_instant(heap.str(text)),
                    _ => whole().and_then(|millis| millis.checked_mul(1000)),
                };
                results.append_value(micros.ok_or_else(|| misfit("a date"))?);
            }
        }
        Ok(())
    }
}
