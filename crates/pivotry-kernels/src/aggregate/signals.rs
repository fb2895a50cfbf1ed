//! Aggregates of signals, such as clicks: `time_decay`, `weighted_sum` and `session_keywords`.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, Float64Array, LargeStringBuilder};
use arrow::datatypes::{DataType, Schema};
use hashbrown::HashSet;
use pivotry_base::Result;
use pivotry_base::coded::plain;
use pivotry_base::convert::exact;

use super::gather::{Gathered, gathering};
use super::{Accumulator, Arguments, Fault, Mergeable, Rows, State, floats};
use crate::document::tokens;
use crate::expr::{Expr, OnFailure, Zone};

pub(super) fn time_decay(arguments: &Arguments) -> Result<State> {
    sum_of(Expr::builtin("decayed", inputs(arguments), &Zone::default())?)
}

pub(super) fn weighted_sum(arguments: &Arguments) -> Result<State> {
    arguments.need_number(0)?;
    let (mut inputs, zone) = (inputs(arguments), &Zone::default());
    let weight = Expr::builtin("weight_of", inputs.split_off(1), zone)?;
    let value = inputs[0].written_cast(&DataType::Float64, OnFailure::Error, zone)?;
    let zero = Expr::literal(Arc::new(Float64Array::from(vec![0.0])));
    sum_of(Expr::coalesce(vec![Expr::builtin("*", vec![value, weight], zone)?, zero], zone)?)
}

/// The arguments as the columns of [`Rows`], but for constants, which stay what they are.
fn inputs(arguments: &Arguments) -> Vec<Expr> {
    let fields = arguments.values.iter().map(|value| {
        value.field(&value.path().map_or_else(|| value.to_string(), |path| path.join(".")))
    });
    let schema = Schema::new(Vec::from_iter(fields));
    let input = |(at, value): (usize, &Expr)| match value.as_literal() {
        Some(_) => value.clone(),
        None => Expr::column(&schema, at),
    };
    arguments.values.iter().enumerate().map(input).collect()
}

fn sum_of(term: Expr) -> Result<State> {
    State::of(SumOf { term, sum: floats::sum()? })
}

/// A float sum of what an expression makes of each row's arguments.
struct SumOf {
    term: Expr,
    sum: State,
}

impl Accumulator for SumOf {
    fn resize(&mut self, cells: usize) {
        self.sum.resize(cells);
    }

    fn bytes(&self) -> usize {
        self.sum.bytes()
    }

    fn update(&mut self, rows: &Rows) -> Result<()> {
        let terms = self.term.of_columns(rows.columns, rows.cells.len())?;
        self.sum.update(&Rows { columns: &[terms], types: &[DataType::Float64], ..*rows })
    }

    fn finish(&self, cells: &[u32]) -> Result<ArrayRef, Fault> {
        self.sum.finish(cells)
    }
}

impl Mergeable for SumOf {
    fn export(&self, cells: &[u32]) -> Result<Vec<ArrayRef>> {
        self.sum.mergeable()?.export(cells)
    }

    fn import(&mut self, cells: &[u32], states: &[ArrayRef]) -> Result<()> {
        self.sum.mergeable_mut()?.import(cells, states)
    }
}

pub(super) fn session_keywords(arguments: &Arguments) -> Result<State> {
    Expr::builtin("tokenize", inputs(arguments), &Zone::default())?;
    gathering([arguments.value_type(0)], |Gathered { offsets, columns }| {
        let texts = exact(&columns[0], &DataType::LargeUtf8)?;
        let mut texts = texts.as_string::<i64>().iter();
        let (mut keywords, mut joined) = (LargeStringBuilder::new(), String::new());
        for length in offsets.lengths() {
            let mut seen = HashSet::<_, ahash::RandomState>::default();
            joined.clear();
            for word in texts.by_ref().take(length).flatten().flat_map(tokens) {
                if !seen.contains(&word) {
                    joined.extend([if seen.is_empty() { "" } else { " " }, &word]);
                    seen.insert(word);
                }
            }
            keywords.append_option((length > 0).then_some(&joined));
        }
        Ok(plain(&(Arc::new(keywords.finish()) as ArrayRef), &DataType::Utf8)?)
    })
}
