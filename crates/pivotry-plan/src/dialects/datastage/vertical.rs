//! A vertical pivot, which is a `spread`.

use pivotry_base::{Error, Result};
use pivotry_kernels::MAX_COLUMNS;

use super::stage::{Function, Pivoted, Row, Stage};
use crate::dialects::columns::Columns;
use crate::dialects::sql;
use crate::job::Spread;

pub(super) fn check(grid: &[Row]) -> Result<()> {
    if let Some(Row { name, .. }) = grid.iter().find(|row| row.is_key && row.is_pivot) {
        return Err(Error::job(format!("the column '{name}' is both a key and pivoted"))
            .with_help("give it only one of 'groupBy' and 'pivot'")
            .at(name.location()));
    }
    if !grid.iter().any(|row| row.is_key || row.is_pivot || !row.functions.is_empty()) {
        return Err(Error::job("no row of 'pivotProperties' has a role")
            .with_help("set 'groupBy', 'pivot' or 'aggregationFunctions'")
            .at(grid.first().and_then(|row| row.name.location())));
    }
    grid.iter().flat_map(|row| &row.functions).try_for_each(|word| Function::named(word).map(drop))
}

pub(super) fn translate(stage: &Stage, size: usize, input: Columns) -> Result<Pivoted> {
    let mut spread = Spread { size: Some(size), position: stage.index.clone(), ..Spread::new() };
    let (mut pivoted, mut columns) = (Vec::new(), Vec::new());
    let (mut keys, mut arrays, mut results) = (Vec::new(), Vec::new(), Vec::new());
    for row in &stage.grid {
        let column = input.find("pivotProperties", &row.name)?;
        let name = &column.name;
        if row.is_key {
            spread.by.push(row.typed(&column, name));
            keys.push(name.clone());
            columns.push(name.clone());
        }
        if row.is_pivot {
            pivoted.push(row.typed(&column, name));
            if pivoted.len() * size > MAX_COLUMNS {
                let message = format!("'arraySize' {size} makes more than {MAX_COLUMNS} columns");
                return Err(Error::job(message).at(name.location()));
            }
            let later = (1..size).map(|slot| name.reworded(format!("{name}_{slot}")));
            let array = [name.clone()].into_iter().chain(later);
            arrays.extend(array.clone());
            columns.extend(array);
        }
        for word in &row.functions {
            let function = Function::named(word)?;
            if function.needs_numbers {
                column.check_numeric(function.name)?;
            }
            let result = word.reworded(format!("{name}_{}", function.name.to_lowercase()));
            spread
                .agg
                .push(sql::named(&format!("{}({})", function.native, sql::name(name)), &result));
            results.push(result.clone());
            columns.push(result);
        }
    }
    columns.extend(stage.index.clone());
    Ok(Pivoted {
        step: spread.bare_first(!pivoted.is_empty()).columns(pivoted).into(),
        made: [keys, arrays, results].into_iter().flatten().chain(stage.index.clone()).collect(),
        columns,
        has_unknown: false,
    })
}
