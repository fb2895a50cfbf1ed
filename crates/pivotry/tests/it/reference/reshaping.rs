//! Unpivot and explode: list the output's rows, then look each value up.

use std::ops::Deref;

use arrow::datatypes::DataType;
use pivotry::{ErrorKind, Explode, Order, Unpivot};
use pivotry_base::types::list_item;
use regex::Regex;

use super::{Column, Table, Value};

/// What an unpivot makes of one input row: an output row for each slot.
struct Slots {
    /// Columns with one value for each slot.
    labels: Vec<Column>,
    /// Each value column, with its source in each slot.
    stacks: Vec<(String, Vec<Option<String>>)>,
}

impl Table {
    /// Takes plain names only, no globs or ranges.
    pub fn unpivot(&self, step: &Unpivot) -> Self {
        let keep = step.keep.as_deref().map(strings);
        let Slots { labels, stacks } = self.slots(step, keep.as_deref().unwrap_or_default());
        let is_source = |name: &String| {
            stacks.iter().any(|(_, sources)| sources.iter().flatten().any(|source| source == name))
        };
        let keep = keep.unwrap_or(self.names().into_iter().filter(|c| !is_source(c)).collect());

        let slots = stacks[0].1.len();
        let mut pairs: Vec<_> =
            (0..self.rows).flat_map(|row| (0..slots).map(move |slot| (row, slot))).collect();
        if step.order == Order::Columns {
            pairs.sort_by_key(|&(_, slot)| slot);
        }
        let (rows, slots): (Vec<_>, Vec<_>) = pairs.iter().copied().unzip();

        let mut result = self.select(&keep).take(&rows);
        result.columns.extend(labels.iter().map(|label| label.take(&slots)));
        let stacks: Vec<_> =
            stacks.iter().map(|(name, sources)| self.stack(name, sources, &pairs)).collect();
        result.columns.extend(stacks.clone());
        if let Some(name) = &step.position {
            let positions = slots.into_iter().map(Value::count);
            result.columns.push(Column::new(&**name, &DataType::Int64, positions));
        }
        let has_value = |row: usize| stacks.iter().any(|stack| !stack.values[row].is_null());
        result.filter(|row| !step.drop_nulls || has_value(row))
    }

    fn slots(&self, step: &Unpivot, keep: &[String]) -> Slots {
        if let Some(longest) = step.sets.iter().map(|(_, set)| set.len()).max() {
            let stacks = step.sets.iter().map(|(name, set)| {
                let sources = (0..longest).map(|slot| set.get(slot).map(ToString::to_string));
                (name.to_string(), sources.collect())
            });
            return Slots { labels: Vec::new(), stacks: stacks.collect() };
        }
        // The plain unpivot is a pattern with one group, which is the whole name.
        let whole = format!("(?<{}>.*)", step.names_to.first().map_or("variable", |name| name));
        let pattern = format!("(?s)^(?:{})$", step.pattern.as_deref().unwrap_or(&whole));
        let pattern = Regex::new(&pattern).unwrap();
        let columns = step.columns.as_deref().map(strings).unwrap_or_else(|| {
            let others = self.names().into_iter().filter(|name| !keep.contains(name));
            others.filter(|name| pattern.is_match(name)).collect()
        });
        let groups: Vec<_> = pattern.capture_names().flatten().filter(|g| *g != "value").collect();
        let value_name = step.values_to.as_deref().unwrap_or("value");

        let (mut slots, mut names, mut places) = (Vec::new(), Vec::new(), Vec::new());
        for column in &columns {
            let found = pattern.captures(column).unwrap();
            let labels: Vec<_> = groups.iter().map(|group| found[*group].to_owned()).collect();
            let name = found.name("value").map_or(value_name, |name| name.as_str());
            places.push((place(&mut names, name), place(&mut slots, labels)));
        }
        let labels = groups.iter().enumerate().map(|(index, group)| {
            let texts = slots.iter().map(|labels| labels[index].clone());
            if strings(&step.names_to).contains(&format!("{group}:integer")) {
                let integers = texts.map(|text| Value::count(text.parse().unwrap()));
                return Column::new(*group, &DataType::Int64, integers);
            }
            Column::new(*group, &DataType::Utf8, texts.map(Value::Text))
        });
        let stacks = names.iter().enumerate().map(|(stack, name)| {
            let source = |slot| places.iter().position(|&place| place == (stack, slot));
            let sources = (0..slots.len()).map(|slot| Some(columns[source(slot)?].clone()));
            (name.to_string(), sources.collect())
        });
        Slots { labels: labels.collect(), stacks: stacks.collect() }
    }

    fn stack(&self, name: &str, sources: &[Option<String>], pairs: &[(usize, usize)]) -> Column {
        let sources: Vec<_> =
            sources.iter().map(|name| Some(self.column(name.as_ref()?))).collect();
        let widest = sources.iter().flatten().map(Column::value_type).max_by_key(|data_type| {
            (**data_type != DataType::Null, data_type.is_floating(), data_type.primitive_width())
        });
        let widest = widest.unwrap();
        let value = |&(row, slot): &(usize, usize)| match &sources[slot] {
            Some(source) => widen(&source.values[row], widest),
            None => Value::Null,
        };
        Column::new(name, widest, pairs.iter().map(value))
    }

    /// Takes top-level columns only.
    pub fn explode(&self, step: &Explode) -> Self {
        let names = strings(&step.column);
        let lists: Vec<_> = names.iter().map(|name| as_list(self.column(name), step)).collect();
        let mut outputs = Vec::new();
        for row in 0..self.rows {
            let longest = lists.iter().map(|list| list.values[row].parts().len()).max().unwrap();
            outputs.extend((0..longest).map(|position| (row, Some(position))));
            if longest == 0 && !step.drop_empty {
                outputs.push((row, None));
            }
        }
        let mut result = self.take(&outputs.iter().map(|&(row, _)| row).collect::<Vec<_>>());
        for (index, list) in lists.iter().enumerate() {
            let item = |&(row, position): &(usize, Option<usize>)| {
                position.and_then(|at| list.values[row].parts().get(at).cloned())
            };
            let field = match list.value_type() {
                DataType::Map(entries, _) => entries,
                other => list_item(other).unwrap(),
            };
            let name = step.as_.get(index).map_or(list.name.clone(), ToString::to_string);
            let items = outputs.iter().map(|output| item(output).unwrap_or(Value::Null));
            let items = Column::new(name, field.data_type(), items);
            match self.names().iter().position(|name| *name == list.name) {
                Some(place) if !step.keep => result.columns[place] = items,
                _ => result.columns.push(items),
            }
        }
        if let Some(name) = &step.position {
            let positions = outputs.iter().map(|(_, at)| at.map_or(Value::Null, Value::count));
            result.columns.push(Column::new(&**name, &DataType::Int64, positions));
        }
        result
    }
}

fn strings(texts: &[impl Deref<Target = str>]) -> Vec<String> {
    texts.iter().map(|text| text.to_string()).collect()
}

/// Where an item stands among those seen so far, to which it is added if it is new.
fn place<T: PartialEq>(seen: &mut Vec<T>, item: T) -> usize {
    seen.iter().position(|known| *known == item).unwrap_or_else(|| {
        seen.push(item);
        seen.len() - 1
    })
}

/// An integer joins floats only if one of them is exactly that integer.
fn widen(value: &Value, to: &DataType) -> Value {
    match value {
        Value::Int(int) if to.is_floating() => match int.as_i128() as f64 {
            float if float as i128 == int.as_i128() => Value::Float(float),
            _ => Value::Fails(ErrorKind::NoCommonType),
        },
        other => other.clone(),
    }
}

fn as_list(column: Column, step: &Explode) -> Column {
    let Some(separator) = &step.split else { return column };
    let piece = |piece: &str| Value::Text(if step.trim { piece.trim() } else { piece }.into());
    let lists = column.values.iter().map(|value| match value {
        Value::Text(text) => Value::List(text.split(separator).map(piece).collect()),
        _ => Value::Null,
    });
    Column::new(&column.name, &DataType::new_list(DataType::Utf8, true), lists)
}
