//! A horizontal pivot, which is an `unpivot` with `sets`.

use std::collections::HashSet;

use pivotry_base::{Result, names};

use super::stage::{Pivoted, Row, Stage};
use crate::dialects::columns::{Column, Columns, widened};
use crate::dialects::sql;
use crate::job::{Step, Text, Unpivot};

/// A row of the grid, with the columns of its derivation. One column is a key, and more are a set.
type Derived<'a> = (&'a Row, Vec<Column>);

pub(super) fn translate(stage: &Stage, input: Columns) -> Result<Pivoted> {
    let grid = stage.grid.iter().map(|row| Ok((row, derivation(row, input)?)));
    let grid = grid.collect::<Result<Vec<Derived>>>()?;
    let (keys, sets): (Vec<_>, Vec<_>) = grid.iter().partition(|(_, columns)| columns.len() == 1);
    let used = distinct(grid.iter().flat_map(|(_, columns)| columns).map(|column| &column.name));
    let own = Vec::from_iter(stage.grid.iter().map(|row| &row.name).chain(&stage.index).cloned());
    let unused = unused(stage, input, &used, &own);
    let has_unknown = input.fields().is_none() && stage.mapping.is_none();

    // Without keys or a mapping, what an unpivot keeps by default is right.
    let keep = (!keys.is_empty() || stage.mapping.is_some()).then(|| {
        let unknown = has_unknown.then(|| sql::all_except(&used));
        let keys = keys.iter().map(|(row, columns)| row.typed(&columns[0], &row.name));
        Vec::from_iter(
            unknown.into_iter().chain(written(stage, &unused).map(sql::item)).chain(keys),
        )
    });
    let step = if sets.is_empty() {
        let index = stage.index.iter().map(|index| sql::named("0", index));
        Step::Select(keep.into_iter().flatten().chain(index).collect())
    } else {
        Unpivot { keep, position: stage.index.clone(), ..unpivot(&sets)? }.into()
    };
    let made = keys.iter().chain(&sets).map(|(row, _)| &row.name).chain(&stage.index);
    let made = written(stage, &unused).chain(made).cloned().collect();
    Ok(Pivoted { step, made, columns: [unused, own].concat(), has_unknown })
}

fn distinct<'a>(names: impl Iterator<Item = &'a Text>) -> Vec<Text> {
    let mut seen = HashSet::new();
    names.filter(|name| seen.insert(name.as_str())).cloned().collect()
}

/// The input's columns that no derivation uses. If the input is not known, a mapping tells of some.
fn unused(stage: &Stage, input: Columns, used: &[Text], own: &[Text]) -> Vec<Text> {
    if input.fields().is_some() {
        let used: HashSet<_> = used.iter().map(Text::as_str).collect();
        return input.names().filter(|name| !used.contains(name)).map(Text::from).collect();
    }
    let is_new =
        |name: &&Text| !used.iter().chain(own).any(|known| names::same_letters(known, name));
    distinct(stage.mapping.iter().flatten().map(|(_, source)| source).filter(is_new))
}

/// Those of some columns that reach the output.
fn written<'a>(stage: &'a Stage, columns: &'a [Text]) -> impl Iterator<Item = &'a Text> {
    columns.iter().filter(|column| {
        let is_source = |(_, source): &(Text, Text)| names::same_letters(source, column);
        stage.mapping.as_ref().is_none_or(|mapping| mapping.iter().any(is_source))
    })
}

fn derivation(row: &Row, input: Columns) -> Result<Vec<Column>> {
    match row.derivation.as_slice() {
        [] => Ok(vec![input.find("pivotProperties", &row.name)?]),
        names => names.iter().map(|name| input.find("derivation", name)).collect(),
    }
}

fn unpivot(sets: &[&Derived]) -> Result<Unpivot> {
    let mut unpivot = Unpivot::new();
    let casts = |(row, columns): &&Derived| columns.iter().any(|column| row.casts(column));
    if sets.iter().all(|(row, _)| row.is_text()) && sets.iter().any(casts) {
        unpivot = unpivot.cast("text");
    }
    for (row, columns) in sets {
        if !row.is_text() {
            let help = format!("to make them all text, give {} the sqlType VarChar", row.name);
            widened(columns).map_err(|error| error.context("derivation").with_help(help))?;
        }
        let source = |column: &Column| match unpivot.cast.is_none() && row.casts(column) {
            true => column.name.reworded(sql::as_text(&column.name)),
            false => sql::item(&column.name),
        };
        let sources = columns.iter().map(source).collect();
        unpivot.sets.push((row.name.clone(), sources));
    }
    Ok(unpivot)
}
