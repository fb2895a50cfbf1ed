//! XMPro's Pivot Table agent, which counts the listed values of a column, or adds that column up.

use std::collections::HashSet;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, StringArray};
use arrow::datatypes::DataType;
use pivotry_base::convert::exact;
use pivotry_base::spell::spell;
use pivotry_base::{Error, Result, names};

use super::columns::{Column, Columns, check_distinct};
use super::foreign::{Translate, job_of};
use super::values::{Listed, choice};
use super::{Foreign, Form, sql};
use crate::job::{Aggregate, At, Job, Pivot, PivotValue, Step, Text};

pub(super) const AGENT: Form = Form {
    name: "an XMPro Pivot Table",
    keys: &[
        "staticColumns",
        "pivotColumn",
        "aggregateType",
        "possiblePivotValues",
        "includeTotalColumn",
        "pivotColumnPrefix",
    ],
    mark: "the key 'pivotColumn'",
    fits: |root| root.has("pivotColumn"),
    read,
};

pub(super) const BY_HAND: &str = "copy the agent's settings into a YAML file: {staticColumns: [Store], \
    pivotColumn: Quantity, aggregateType: Count, possiblePivotValues: [1, 2], includeTotalColumn: true}";

/// The most terms that are added without brackets, which keeps a long sum from nesting too deep.
const TERMS: usize = 100;

#[derive(Debug)]
struct Agent {
    static_columns: Vec<Text>,
    pivot_column: Text,
    aggregation: Aggregation,
}

#[derive(Debug)]
enum Aggregation {
    Sum { name: Text },
    Count { values: Vec<Value>, has_total: bool },
}

/// One of the possible pivot values, as the job spells it.
#[derive(Debug)]
struct Value {
    text: Text,
    is_null: bool,
}

fn read(root: At) -> Result<Job> {
    let (Listed(static_columns), pivot_column, aggregate_type, values, has_total, prefix) =
        root.called("a Pivot Table").keys(|keys| {
            keys.ignore(&["collection", "name"]);
            (
                keys.take("staticColumns"),
                keys.require::<Text>("pivotColumn"),
                keys.require::<Text>("aggregateType"),
                keys.value("possiblePivotValues"),
                keys.take("includeTotalColumn"),
                keys.take::<Text>("pivotColumnPrefix"),
            )
        })?;
    let aggregation =
        if choice("aggregateType", &aggregate_type, &[("Count", true), ("Sum", false)])? {
            let values = values.map_or(Ok(Vec::new()), possible_values)?;
            if values.iter().all(|value| value.is_null) {
                return Err(Error::job(
                    "Count needs 'possiblePivotValues', with at least one value",
                )
                .with_help(
                    "list the values that get a column, as in possiblePivotValues: [1, 2, 3]",
                )
                .at(aggregate_type.location()));
            }
            check_listed_once(values.iter().map(|value| (&value.text, value.text.as_str())))?;
            Aggregation::Count { values, has_total }
        } else if prefix.is_empty() {
            Aggregation::Sum { name: aggregate_type.reworded("Generated") }
        } else {
            Aggregation::Sum { name: prefix }
        };
    Ok(job_of([Foreign::new(Agent { static_columns, pivot_column, aggregation }, root.location())]))
}

fn possible_values(at: At) -> Result<Vec<Value>> {
    if at.is_list() {
        let value = |item: At| Ok(Value { text: item.read()?, is_null: item.node.is_null() });
        return at.items().map(value).collect();
    }
    Ok(at.read::<Listed>()?.0.into_iter().map(|text| Value { text, is_null: false }).collect())
}

/// Takes each listed value with the spelling that it is compared by.
fn check_listed_once<'a>(mut values: impl Iterator<Item = (&'a Text, &'a str)>) -> Result<()> {
    let mut seen = HashSet::new();
    values.find(|(_, spelling)| !seen.insert(*spelling)).map_or(Ok(()), |(listed, spelling)| {
        Err(Error::job(format!("'possiblePivotValues' lists {spelling} twice"))
            .at(listed.location()))
    })
}

impl Translate for Agent {
    fn translate(&self, input: Columns) -> Result<Vec<Step>> {
        let keys =
            self.static_columns.iter().map(|name| Ok(input.find("staticColumns", name)?.name));
        let keys = keys.collect::<Result<Vec<_>>>()?;
        let column = input.find("pivotColumn", &self.pivot_column)?;
        match &self.aggregation {
            Aggregation::Sum { name } => {
                column.check_numeric("Sum")?;
                check_distinct(keys.iter().chain([name]))?;
                let sum = sql::named(&format!("sum({})", sql::name(&column.name)), name);
                Ok(vec![Aggregate::new().by(keys.iter().map(sql::item)).agg([sum]).into()])
            }
            Aggregation::Count { values, has_total } => {
                let (on, counts) = counts(values, &column);
                let total = has_total.then(|| self.pivot_column.reworded("Total"));
                check_distinct(
                    total.iter().chain(&keys).chain(counts.iter().map(|count| &count.name)),
                )?;
                let mut steps = counting(input, &keys, &column.name, on, &counts)?;
                steps.extend(total.map(|name| Step::Set(vec![sql::named(&sum(&counts), &name)])));
                Ok(steps)
            }
        }
    }

    fn groups(&self) -> bool {
        true
    }

    fn assumption(&self) -> Option<String> {
        let Aggregation::Count { values, .. } = &self.aggregation else { return None };
        // Only a number, a time or a boolean has a second spelling.
        let may_differ = |value: &Value| {
            value.text.contains(|c: char| c.is_ascii_digit())
                || value.text.eq_ignore_ascii_case("true")
        };
        values.iter().any(may_differ).then(|| {
            format!("the values of {} are spelt as in possiblePivotValues", self.pivot_column)
        })
    }
}

/// The column of one possible value.
struct Count {
    name: Text,
    /// The value as the column's type spells it, unless it can match no row.
    value: Option<Text>,
}

impl Count {
    fn new(Value { text, is_null }: &Value, column: &Text, data_type: Option<&DataType>) -> Self {
        let respelt = |to: &DataType| {
            let listed: ArrayRef = Arc::new(StringArray::from(vec![text.as_str()]));
            let spelt = spell(&exact(&listed, to).ok()?).ok()?;
            spelt.is_valid(0).then(|| text.reworded(spelt.value(0)))
        };
        let value = match data_type {
            _ if *is_null => None,
            None | Some(DataType::Null) => Some(text.clone()),
            Some(data_type) => respelt(data_type),
        };
        Self { name: text.reworded(format!("{column}_{text}")), value }
    }
}

/// What the pivot is on, and the column of each value.
fn counts(values: &[Value], Column { name, data_type, .. }: &Column) -> (Text, Vec<Count>) {
    let typed = |data_type| Vec::from_iter(values.iter().map(|v| Count::new(v, name, data_type)));
    let counts = typed(data_type.as_ref());
    if counts.iter().any(|count| count.value.is_some()) {
        return (sql::item(name), counts);
    }
    // A pivot needs a value, if only to report the rows that have none of them.
    (sql::named(&sql::as_text(name), name), typed(None))
}

/// The steps that give the keys and the counts.
fn counting(
    input: Columns,
    keys: &[Text],
    column: &Text,
    on: Text,
    counts: &[Count],
) -> Result<Vec<Step>> {
    let by = || keys.iter().map(sql::item);
    let values = Vec::from_iter(counts.iter().filter_map(|count| count.value.as_ref()));
    check_listed_once(values.iter().map(|&value| (value, value.as_str())))?;
    // Unless it is told to count rows, a pivot takes a value that is a column's name for a mistake.
    let is_name = |value: &&Text| input.names().any(|name| names::same_letters(name, value));
    let agg = values.iter().any(is_name).then_some("count(*)");
    let listed = values.into_iter().map(|value| PivotValue(vec![Some(value.clone())]));
    let pivot = Pivot::new().by(by()).on([on]).agg(agg).values(listed).names("{column}_{value}");
    let made = |count: &Count| Some(Text::from(format!("{column}_{}", count.value.as_ref()?)));
    if counts.iter().all(|count| made(count).as_ref() == Some(&count.name)) {
        return Ok(vec![pivot.into()]);
    }
    let as_listed = counts.iter().map(|count| match made(count) {
        Some(made) => sql::renamed(&made, &count.name),
        None => sql::named("0", &count.name),
    });
    Ok(vec![pivot.into(), Step::Select(by().chain(as_listed).collect())])
}

fn sum(counts: &[Count]) -> String {
    let terms = Vec::from_iter(counts.iter().map(|count| sql::name(&count.name)));
    let sums = Vec::from_iter(terms.chunks(TERMS).map(|terms| terms.join(" + ")));
    if sums.len() == 1 { sums.concat() } else { format!("({})", sums.join(") + (")) }
}
