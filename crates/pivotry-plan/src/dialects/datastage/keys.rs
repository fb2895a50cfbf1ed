//! The stage as a job of its own, with the labels of its screen as keys.

use pivotry_base::Result;

use super::stage::{Direction, INDEX, Row, Stage};
use crate::dialects::Foreign;
use crate::dialects::foreign::job_of;
use crate::dialects::values::{Listed, choice};
use crate::job::{At, Entries, Job, Text};

pub(super) fn read(root: At) -> Result<Job> {
    let root = root.called("a Pivot Enterprise stage");
    let (pivot_type, grid, array_size, has_index, mapping) = root.keys(|keys| {
        keys.ignore(&["name", "description"]);
        (
            keys.require::<Text>("pivotType"),
            keys.value("pivotProperties"),
            keys.value("arraySize"),
            keys.take::<bool>("pivotIndex"),
            keys.take::<Option<Entries<Text>>>("mapping"),
        )
    })?;
    let is_vertical =
        choice("pivotType", &pivot_type, &[("Horizontal", false), ("Vertical", true)])?;
    let rows = grid.into_iter().flat_map(At::items).map(|at| row(at, is_vertical));
    let stage = Stage {
        direction: if is_vertical {
            Direction::vertical(array_size)?
        } else {
            Direction::Horizontal
        },
        grid: rows.collect::<Result<_>>()?,
        index: root.get("pivotIndex").filter(|_| has_index).map(|at| at.standing_for(INDEX)),
        mapping: mapping.map(|Entries(mapping)| mapping),
    };
    Ok(job_of([Foreign::new(stage.checked(root)?, root.location())]))
}

fn row(at: At, is_vertical: bool) -> Result<Row> {
    let row = at.called("a row of 'pivotProperties'").keys(|keys| {
        keys.ignore(&["length", "scale"]);
        Row {
            name: keys.require("name"),
            sql_type: keys.take("sqlType"),
            derivation: keys.take::<Listed>("derivation").0,
            is_key: keys.take("groupBy"),
            is_pivot: keys.take("pivot"),
            functions: keys.take::<Listed>("aggregationFunctions").0,
        }
    })?;
    let keys = ["derivation", "groupBy", "pivot", "aggregationFunctions"];
    match keys.into_iter().zip(row.misplaced(is_vertical)).find(|&(_, is_set)| is_set) {
        Some((key, _)) => {
            let other = if is_vertical { "Horizontal" } else { "Vertical" };
            Err(at.get(key).unwrap_or(at).error(format!("'{key}' needs the 'pivotType' {other}")))
        }
        None => Ok(row),
    }
}
