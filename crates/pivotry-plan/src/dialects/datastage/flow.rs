//! A Cloud Pak for Data flow, of which only the Pivot Enterprise node runs.

use pivotry_base::Result;

use super::BY_HAND;
use super::stage::{Direction, INDEX, Row, Stage};
use crate::dialects::foreign::job_of;
use crate::dialects::values::{Listed, choice};
use crate::dialects::{Foreign, exports};
use crate::job::{At, Job, Read, Text};

const KIND: &str = "Pivot Enterprise stage";

pub(super) fn read(root: At) -> Result<Job> {
    let all = Vec::from_iter(root.list("pipelines").flat_map(|pipeline| pipeline.list("nodes")));
    let pivots =
        Vec::from_iter((0..all.len()).filter(|&at| all[at].text("op").as_str() == "PxPivot"));
    let labels = Vec::from_iter(pivots.iter().map(|&at| label(all[at])));
    if pivots.is_empty() {
        let place = root.get("doc_type").unwrap_or(root);
        return Err(place
            .error(format!("the flow has no {KIND}: no node has 'op: PxPivot'"))
            .with_help(BY_HAND));
    }
    let running = match exports::picked(root, KIND, &labels)? {
        Some(picked) => pivots[picked],
        None if pivots.len() == 1 => pivots[0],
        None => {
            return Err(exports::ambiguous(
                &format!("the flow has more than one {KIND}"),
                "LABEL",
                &labels,
            ));
        }
    };
    let place = all[running].get("op").unwrap_or(root);
    let mut warnings = Vec::new();
    let stage = stage(root, all[running], &mut warnings)?.checked(place)?;
    let mut pivot = Foreign::new(stage, place.location());
    pivot.warn(warnings);
    // Sources and targets are bindings.
    let others =
        (0..all.len()).filter(|&at| at != running && all[at].text("type").as_str() != "binding");
    pivot.warn(exports::left_out(KIND, others.map(|at| label(all[at]))));
    Ok(job_of([pivot]))
}

fn label(node: At) -> Text {
    let label = node.get("app_data").and_then(|data| Some(data.get("ui_data")?.text("label")));
    label.filter(|label| !label.is_empty()).unwrap_or_else(|| node.text("id"))
}

/// The value under a key, or the default if it is absent or null.
fn take<T: Read + Default>(map: At, key: &'static str) -> Result<T> {
    map.get(key).map_or(Ok(T::default()), At::read)
}

/// A flow may keep settings that no longer apply, so those are warned of rather than refused.
fn stage(root: At, node: At, warnings: &mut Vec<String>) -> Result<Stage> {
    let parameters = node.get("parameters").unwrap_or(node);
    let pivot_type: Text = take(parameters, "pivot_type")?;
    let is_vertical = !pivot_type.is_empty()
        && choice("pivot_type", &pivot_type, &[("pivot", false), ("verticalpivot", true)])?;
    let has_index: bool = take(parameters, "pivotIndex")?;
    let mut index =
        parameters.get("pivotIndex").filter(|_| has_index).map(|at| at.standing_for(INDEX));
    let mut grid = Vec::new();
    for at in parameters.list("pivotProperties") {
        if take(at, "isPivotIndex")? {
            let name: Text = take(at, "name")?;
            index = Some(if name.is_empty() { at.standing_for(INDEX) } else { name });
        } else {
            grid.push(row(at)?);
        }
    }
    let own_type = if is_vertical { "verticalpivot" } else { "pivot" };
    for row in &grid {
        let keys = ["derivation", "isGroupingKey", "isPivot", "aggFunction"];
        let misplaced = keys.iter().zip(row.misplaced(is_vertical)).filter(|&(_, is_set)| is_set);
        warnings.extend(misplaced.map(|(key, _)| {
            format!("'{key}' of '{}' has no effect where 'pivot_type' is {own_type}", row.name)
        }));
    }
    let direction = match is_vertical {
        true => Direction::vertical(parameters.get("array_size"))?,
        false => Direction::Horizontal,
    };
    let mapping =
        node.list("outputs").next().map(|output| mapping(root, output, warnings)).transpose()?;
    Ok(Stage { direction, grid, index, mapping: mapping.filter(|mapping| !mapping.is_empty()) })
}

fn row(at: At) -> Result<Row> {
    let mut functions = Vec::new();
    // The product's own library knows both keys, which may then say the same.
    for entry in at.list("aggFunction").chain(at.list("aggregateProperties")) {
        if entry.is_map() && !entry.has("functionName") && !entry.entries()?.is_empty() {
            return Err(entry.error(format!("an entry of '{}' needs 'functionName'", entry.key)));
        }
        let words =
            if entry.is_map() { take(entry, "functionName")? } else { entry.read::<Listed>()? };
        for word in words.0 {
            if !functions.iter().any(|known: &Text| known.eq_ignore_ascii_case(&word)) {
                functions.push(word);
            }
        }
    }
    Ok(Row {
        name: take(at, "name")?,
        sql_type: take(at, "sqlType")?,
        derivation: take::<Listed>(at, "derivation")?.0,
        is_key: take(at, "isGroupingKey")?,
        is_pivot: take(at, "isPivot")?,
        functions,
    })
}

/// The fields of an output link's schema, each with the column of the stage that it comes from.
fn mapping(root: At, output: At, warnings: &mut Vec<String>) -> Result<Vec<(Text, Text)>> {
    let Some(reference) = output.get("schema_ref") else { return Ok(Vec::new()) };
    let id: Text = reference.read()?;
    let schema = root.list("schemas").find(|schema| schema.text("id") == id);
    let schema =
        schema.ok_or_else(|| reference.error(format!("'schemas' has none with the id '{id}'")))?;
    let derivations =
        output.get("parameters").into_iter().flat_map(|all| all.list("valueDerivation"));
    let sources = derivations.filter_map(|derivation| {
        let output = derivation.text("columnName");
        let expression = derivation.text("parsedExpression").trimmed();
        let source = pivoted_column(&expression);
        // `Link_1.k` for the output `k` says what happens anyway.
        let is_own = expression == output || expression.ends_with(&format!(".{output}"));
        if source.is_none() && !is_own && !expression.is_empty() {
            warnings.push(format!(
                "the derivation {expression} has no effect: '{output}' is the stage's column of that name"
            ));
        }
        Some((output, source?))
    });
    let sources = Vec::from_iter(sources);
    let mapped = |field: At| {
        let name: Text = take(field, "name")?;
        let source = sources.iter().find(|(output, _)| *output == name);
        Ok((name.clone(), source.map_or(name, |(_, source)| source.clone())))
    };
    schema.list("fields").map(mapped).collect()
}

/// The `X` of `Pivot(X)` or `VerticalPivot(X)`.
fn pivoted_column(expression: &Text) -> Option<Text> {
    let inner = expression.trim_start_matches("Vertical").strip_prefix("Pivot(")?;
    let start = expression.len() - inner.len();
    Some(expression.slice(start..start + inner.strip_suffix(')')?.len()).trimmed())
}
