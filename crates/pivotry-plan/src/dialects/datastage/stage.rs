//! The stage's settings, however they were written, and its output mapping.

use pivotry_base::{Error, Result, names};

use super::{horizontal, vertical};
use crate::dialects::columns::{Column, Columns, check_distinct};
use crate::dialects::foreign::Translate;
use crate::dialects::sql;
use crate::dialects::values::choice;
use crate::job::{At, Step, Text};

/// The name of the index, unless a flow gives it another.
pub(super) const INDEX: &str = "Pivot_index";

#[derive(Debug)]
pub(super) struct Stage {
    pub direction: Direction,
    pub grid: Vec<Row>,
    /// The name of the pivot index, if there is one.
    pub index: Option<Text>,
    /// Each output, with the column of the stage that it comes from.
    pub mapping: Option<Vec<(Text, Text)>>,
}

#[derive(Debug)]
pub(super) enum Direction {
    Horizontal,
    Vertical { array_size: usize },
}

/// A row of the Pivot Properties grid.
#[derive(Debug)]
pub(super) struct Row {
    pub name: Text,
    pub sql_type: Text,
    pub derivation: Vec<Text>,
    pub is_key: bool,
    pub is_pivot: bool,
    pub functions: Vec<Text>,
}

/// A step that does the pivot, and how its columns differ from the stage's.
pub(super) struct Pivoted {
    pub step: Step,
    /// The step's columns.
    pub made: Vec<Text>,
    /// The same and perhaps more, in the stage's order.
    pub columns: Vec<Text>,
    /// Whether columns of the input, whose names are not known, come before those.
    pub has_unknown: bool,
}

#[derive(Clone, Copy)]
pub(super) struct Function {
    pub name: &'static str,
    pub native: &'static str,
    pub needs_numbers: bool,
}

impl Function {
    pub fn named(word: &Text) -> Result<Self> {
        let function = |name, native, needs_numbers| (name, Self { name, native, needs_numbers });
        let all = [
            function("Average", "avg", true),
            function("Count", "count", false),
            function("First", "first", false),
            function("Last", "last", false),
            function("Max", "max", false),
            function("Median", "median", true),
            function("Min", "min", false),
            function("Sum", "sum", true),
        ];
        choice("aggregationFunctions", word, &all)
    }
}

impl Direction {
    /// The vertical one, with the array size that a key may give.
    pub fn vertical(array_size: Option<At>) -> Result<Self> {
        let Some(at) = array_size else { return Ok(Self::Vertical { array_size: 1 }) };
        match at.read()? {
            array_size @ 1..=pivotry_kernels::MAX_COLUMNS => Ok(Self::Vertical { array_size }),
            _ => Err(at.error(format!(
                "'{}' must be at least 1 and at most {}",
                at.key,
                pivotry_kernels::MAX_COLUMNS
            ))),
        }
    }
}

impl Row {
    /// Whether the row's type turns a column's values into text.
    pub fn casts(&self, column: &Column) -> bool {
        self.is_text() && !column.is_text()
    }

    pub fn is_text(&self) -> bool {
        ["Char", "VarChar"].iter().any(|text| self.sql_type.trim().eq_ignore_ascii_case(text))
    }

    /// For each setting that only the other direction has, whether the row has it: a derivation, a
    /// key, a pivot and functions.
    pub fn misplaced(&self, is_vertical: bool) -> [bool; 4] {
        match is_vertical {
            true => [self.derivation.iter().any(|own| *own != self.name), false, false, false],
            false => [false, self.is_key, self.is_pivot, !self.functions.is_empty()],
        }
    }

    /// A column's values in the row's type, under a name.
    pub fn typed(&self, column: &Column, name: &Text) -> Text {
        match self.casts(column) {
            true => sql::named(&sql::as_text(&column.name), name),
            false => sql::renamed(&column.name, name),
        }
    }
}

impl Stage {
    /// Checks what needs no columns. `place` is where an error about the whole points.
    pub fn checked(self, place: At) -> Result<Self> {
        if self.grid.is_empty() {
            return Err(place.error("'pivotProperties' needs at least one row"));
        }
        if self.mapping.as_ref().is_some_and(Vec::is_empty) {
            return Err(place.error("'mapping' needs at least one column, or else leave it out"));
        }
        if let Some(row) = self.grid.iter().find(|row| row.name.is_empty()) {
            return Err(place
                .error("a row of 'pivotProperties' has no 'name'")
                .at(row.name.location()));
        }
        if matches!(self.direction, Direction::Vertical { .. }) {
            vertical::check(&self.grid)?;
        }
        Ok(self)
    }

    /// Each output with its column of the stage.
    fn outputs(&self, columns: &[Text]) -> Result<Vec<(Text, Text)>> {
        let Some(mapping) = &self.mapping else {
            return Ok(columns.iter().map(|column| (column.clone(), column.clone())).collect());
        };
        check_distinct(mapping.iter().map(|(output, _)| output))?;
        let source = |(output, source): &(Text, Text)| {
            let unknown = |error: Error| {
                error
                    .context("the mapping can name only the stage's own columns")
                    .at(source.location())
            };
            let place = names::find(source, columns.iter().map(Text::as_str)).map_err(unknown)?;
            Ok((output.clone(), source.reworded(columns[place].as_str())))
        };
        mapping.iter().map(source).collect()
    }
}

impl Translate for Stage {
    fn translate(&self, input: Columns) -> Result<Vec<Step>> {
        let Pivoted { step, made, columns, has_unknown } = match self.direction {
            Direction::Horizontal => horizontal::translate(self, input)?,
            Direction::Vertical { array_size } => vertical::translate(self, array_size, input)?,
        };
        check_distinct(&columns)?;
        let outputs = self.outputs(&columns)?;
        if outputs
            .iter()
            .map(|(output, source)| [output, source])
            .eq(made.iter().map(|made| [made; 2]))
        {
            return Ok(vec![step]);
        }
        let unknown = has_unknown.then(|| sql::all_except(&made));
        let outputs = outputs.iter().map(|(output, source)| sql::renamed(source, output));
        Ok(vec![step, Step::Select(unknown.into_iter().chain(outputs).collect())])
    }

    fn groups(&self) -> bool {
        matches!(self.direction, Direction::Vertical { .. })
    }

    fn combines_rows(&self) -> bool {
        self.groups() && self.grid.iter().any(|row| !row.functions.is_empty())
    }
}
