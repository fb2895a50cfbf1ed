//! Shredding a nested column into leaves: values without nulls, and the levels that place them.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BooleanArray, BooleanBufferBuilder, OffsetSizeTrait};
use arrow::buffer::BooleanBuffer;
use arrow::compute::filter;
use arrow::datatypes::{DataType, Field};
use pivotry_base::{Error, Result};

use crate::parquet::bits::width_of;
use crate::parquet::runs::{write_mask, write_repeated, write_values};

/// Some whole rows of one leaf.
pub(super) struct Shredded {
    pub(super) levels: Levels,
    /// No nulls, but it may be coded.
    pub(super) values: ArrayRef,
}

/// The levels of a field. Those at the greatest definition level have an element in its array.
#[derive(Clone)]
pub(super) struct Levels {
    pub(super) count: usize,
    greatest_definition: u32,
    definitions: Definitions,
    greatest_repetition: u32,
    /// Empty outside lists.
    repetitions: Vec<u32>,
}

#[derive(Clone)]
enum Definitions {
    AllGreatest,
    ZeroOrOne(BooleanBuffer),
    Each(Vec<u32>),
}

/// The leaves of some rows of a column.
pub(super) fn shred(field: &Field, array: ArrayRef) -> Result<Vec<Shredded>> {
    let levels = Levels {
        count: array.len(),
        greatest_definition: 0,
        definitions: Definitions::AllGreatest,
        greatest_repetition: 0,
        repetitions: Vec::new(),
    };
    let mut leaves = Vec::new();
    shred_into(field, array, levels, &mut leaves)?;
    Ok(leaves)
}

fn shred_into(
    field: &Field,
    mut array: ArrayRef,
    mut levels: Levels,
    leaves: &mut Vec<Shredded>,
) -> Result<()> {
    let valid = array
        .logical_nulls()
        .filter(|nulls| nulls.null_count() > 0)
        .map(|nulls| nulls.into_inner());
    if field.is_nullable() {
        levels.enter_optional(valid.as_ref());
    } else if valid.is_some() {
        return Err(Error::data(format!(
            "'{}' has nulls, although its schema rules them out",
            field.name()
        )));
    }
    if let Some(valid) = valid {
        array = filter(&array, &BooleanArray::from(valid))?;
    }
    let (item, items) = match field.data_type() {
        DataType::Struct(fields) => {
            let mut children = fields.iter().zip(array.as_struct().columns());
            return children.try_for_each(|(field, child)| {
                shred_into(field, Arc::clone(child), levels.clone(), leaves)
            });
        }
        DataType::List(item) => {
            let list = array.as_list::<i32>();
            (item, levels.enter_list(list.offsets(), list.values()))
        }
        DataType::LargeList(item) => {
            let list = array.as_list::<i64>();
            (item, levels.enter_list(list.offsets(), list.values()))
        }
        DataType::Map(entry, _) => {
            (entry, levels.enter_list(array.as_map().offsets(), array.as_map().entries()))
        }
        _ => {
            leaves.push(Shredded { levels, values: array });
            return Ok(());
        }
    };
    shred_into(item, items, levels, leaves)
}

impl Levels {
    fn append_definitions(&self, out: &mut Vec<u32>) {
        match &self.definitions {
            Definitions::AllGreatest => {
                out.resize(out.len() + self.count, self.greatest_definition)
            }
            Definitions::ZeroOrOne(mask) => out.extend(mask.iter().map(u32::from)),
            Definitions::Each(definitions) => out.extend(definitions),
        }
    }

    /// Goes down into an optional field, given which of its elements are not null.
    fn enter_optional(&mut self, valid: Option<&BooleanBuffer>) {
        self.definitions = match (&self.definitions, valid) {
            (Definitions::AllGreatest, None) => Definitions::AllGreatest,
            (_, Some(valid)) if self.greatest_definition == 0 => {
                Definitions::ZeroOrOne(valid.clone())
            }
            _ => {
                let mut definitions = Vec::new();
                self.append_definitions(&mut definitions);
                let present =
                    definitions.iter_mut().filter(|level| **level == self.greatest_definition);
                for (element, level) in present.enumerate() {
                    *level += u32::from(valid.is_none_or(|valid| valid.value(element)));
                }
                Definitions::Each(definitions)
            }
        };
        self.greatest_definition += 1;
    }

    /// Goes down into lists that are not null, and returns their items.
    fn enter_list<O: OffsetSizeTrait>(&mut self, offsets: &[O], values: &dyn Array) -> ArrayRef {
        let (first, last) = (offsets[0].as_usize(), offsets[offsets.len() - 1].as_usize());
        let mut outer = Vec::new();
        self.append_definitions(&mut outer);
        let list_level = self.greatest_definition;
        self.greatest_definition += 1;
        self.greatest_repetition += 1;
        // Most levels are those of a later item, so only the first of each list needs setting.
        let mut definitions = vec![self.greatest_definition; self.count + last - first];
        let mut repetitions = vec![self.greatest_repetition; definitions.len()];
        let mut lengths = offsets.windows(2).map(|ends| (ends[1] - ends[0]).as_usize());
        self.count = 0;
        for (place, level) in outer.into_iter().enumerate() {
            let length = if level == list_level { lengths.next().unwrap_or(0) } else { 0 };
            definitions[self.count] = level + u32::from(length > 0);
            repetitions[self.count] = self.repetitions.get(place).copied().unwrap_or(0);
            self.count += length.max(1);
        }
        definitions.truncate(self.count);
        repetitions.truncate(self.count);
        self.repetitions = repetitions;
        let all_are_items = self.count == last - first;
        self.definitions =
            if all_are_items { Definitions::AllGreatest } else { Definitions::Each(definitions) };
        values.slice(first, last - first)
    }
}

/// Appends the levels of a page that is made of these parts, of which there is at least one.
pub(super) fn write(parts: &[Shredded], out: &mut Vec<u8>) {
    let all = || parts.iter().map(|part| &part.levels);
    let Levels { greatest_definition, greatest_repetition, .. } = parts[0].levels;
    if greatest_repetition > 0 {
        let repetitions = all().map(|levels| &levels.repetitions[..]).collect::<Vec<_>>().concat();
        with_length(out, |out| {
            write_values(&repetitions, width_of(greatest_repetition.into()), out)
        });
    }
    if greatest_definition == 0 {
        return;
    }
    let (count, width) =
        (all().map(|levels| levels.count).sum(), width_of(greatest_definition.into()));
    with_length(out, |out| {
        if all().all(|levels| matches!(levels.definitions, Definitions::AllGreatest)) {
            write_repeated(greatest_definition, count, width, out);
        } else if greatest_definition == 1 && greatest_repetition == 0 {
            let mut mask = BooleanBufferBuilder::new(count);
            all().for_each(|levels| match &levels.definitions {
                Definitions::ZeroOrOne(valid) => mask.append_buffer(valid),
                _ => mask.append_n(levels.count, true),
            });
            write_mask(&mask.build(), out);
        } else {
            let mut definitions = Vec::with_capacity(count);
            all().for_each(|levels| levels.append_definitions(&mut definitions));
            write_values(&definitions, width, out);
        }
    });
}

/// Appends something after its length in four bytes.
fn with_length(out: &mut Vec<u8>, write: impl FnOnce(&mut Vec<u8>)) {
    let start = out.len() + 4;
    out.resize(start, 0);
    write(out);
    let length = (out.len() - start) as u32;
    out[start - 4..start].copy_from_slice(&length.to_le_bytes());
}
