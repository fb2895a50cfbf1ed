//! Explode: the items of lists become rows.

mod lists;

use std::sync::Arc;

use arrow::array::{ArrayRef, Int64Array, RecordBatch, UInt64Array};
use arrow::buffer::{BooleanBuffer, NullBuffer};
use arrow::datatypes::{DataType, Field, Schema, SchemaRef};
use pivotry_base::coded::coded_batch;
use pivotry_base::{Batches, Cause, Error, Notes, Result};

use crate::expr::Expr;
use crate::fields::check_distinct;
use crate::repeat::{Repeat, rows_per_batch};
use crate::{Named, Thresholds};
use lists::Lists;
pub use lists::Split;

/// Gives one row for each first-level item of some lists, side by side, in input order.
#[derive(Clone, Debug)]
pub struct Explode {
    /// Lists of any Arrow layout, maps, or text to [split](Self::split). Shorter ones are padded with null.
    pub lists: Vec<Expr>,
    /// The output's columns.
    pub columns: Vec<Exploded>,
    /// A row whose lists are all null or empty gives no row, rather than one with null items.
    pub drop_empty: bool,
    /// How text becomes a list.
    pub split: Option<Split>,
}

/// A column of an [`Explode`]'s output.
#[derive(Clone, Debug)]
pub enum Exploded {
    /// The same value for all the items of a row.
    Kept(Named),
    /// The items of the list with this index, under this name.
    Item(usize, String),
    /// The item's place in its list, from 0, under this name.
    Position(String),
}

impl Exploded {
    /// The column's name.
    pub fn name(&self) -> &str {
        match self {
            Self::Kept(Named { name, .. }) | Self::Item(_, name) | Self::Position(name) => name,
        }
    }
}

impl Explode {
    /// The usual explode: the items take the place and the name of one list column.
    pub fn new(input: &Schema, column: &str) -> Result<Self> {
        let list = Expr::named(input, column)?;
        let columns =
            (0..input.fields().len()).map(|index| match Named::from(Expr::column(input, index)) {
                column if column.expr.path() == list.path() => Exploded::Item(0, column.name),
                column => Exploded::Kept(column),
            });
        Ok(Self { columns: columns.collect(), lists: vec![list], drop_empty: false, split: None })
    }

    /// Checks it and makes it ready to run.
    pub fn bind(self, thresholds: &Thresholds) -> Result<Exploder> {
        let items = self.lists.iter().map(|list| lists::item_field(list, self.split.as_ref()));
        let items = items.collect::<Result<Vec<_>>>()?;
        let fields = self.columns.iter().map(|column| match column {
            Exploded::Kept(column) => Ok(column.field()),
            Exploded::Position(name) => Ok(Field::new(name, DataType::Int64, true)),
            Exploded::Item(list, name) => match items.get(*list) {
                Some(item) => Ok(item.clone().with_name(name).with_nullable(true)),
                None => Err(Error::job(format!("the item {name} has no list"))),
            },
        });
        let fields = fields.collect::<Result<Vec<_>>>()?;
        check_distinct(&fields, |column| match &self.columns[column] {
            Exploded::Kept(column) => format!("the column {}", column.expr),
            Exploded::Item(list, _) => format!("the items of {}", self.lists[*list]),
            Exploded::Position(_) => "`position`".to_owned(),
        })
        .map_err(|error| error.with_help("name the items with `as`, or the position otherwise"))?;
        let schema = Arc::new(Schema::new(fields));
        Ok(Exploder { spec: Arc::new(self), schema, batch_rows: thresholds.batch_rows })
    }
}

/// An [`Explode`] that is ready to run.
#[derive(Clone, Debug)]
pub struct Exploder {
    spec: Arc<Explode>,
    schema: SchemaRef,
    batch_rows: usize,
}

/// An input batch, and the output rows that each of its rows gives.
struct Input {
    kept: Vec<ArrayRef>,
    /// Each list, and where its items start if they lie in exactly the order of the output's rows.
    lists: Vec<(Lists, Option<usize>)>,
    /// The items in each row's longest list.
    longest: Vec<usize>,
    /// Where each row's outputs start, and where the last one's end.
    starts: Vec<usize>,
}

impl Exploder {
    /// The result's logical schema.
    pub fn schema(&self) -> SchemaRef {
        Arc::clone(&self.schema)
    }

    /// What it does.
    pub fn spec(&self) -> &Explode {
        &self.spec
    }

    /// The output for one batch. It is built as it is pulled, so even one huge list comes in batches of
    /// the usual size. Its columns may be [coded](pivotry_base::coded).
    pub fn apply(&self, batch: &RecordBatch, notes: &Notes) -> Batches {
        let input = match self.input(batch) {
            Ok(input) => input,
            Err(error) => return Box::new(std::iter::once(Err(error))),
        };
        if self.spec.drop_empty {
            notes.leave_out(
                Cause::DropEmpty,
                input.longest.iter().filter(|&&items| items == 0).count() as u64,
            );
        }
        let (this, total) = (self.clone(), input.starts[batch.num_rows()]);
        let rows = rows_per_batch(&input.kept, self.batch_rows);
        Box::new(
            (0..total)
                .step_by(rows)
                .map(move |start| this.output(&input, start, rows.min(total - start))),
        )
    }

    fn input(&self, batch: &RecordBatch) -> Result<Input> {
        let kept = self.spec.columns.iter().filter_map(|column| match column {
            Exploded::Kept(column) => Some(column.expr.evaluate(batch)),
            _ => None,
        });
        let lists = self
            .spec
            .lists
            .iter()
            .map(|list| Lists::new(&list.evaluate(batch)?, self.spec.split.as_ref()));
        let lists = lists.collect::<Result<Vec<_>>>()?;
        let mut longest = vec![0; batch.num_rows()];
        for list in &lists {
            longest
                .iter_mut()
                .zip(&list.lengths)
                .for_each(|(longest, &length)| *longest = length.max(*longest));
        }
        let (least, mut total) = (usize::from(!self.spec.drop_empty), 0);
        let mut starts = vec![0];
        starts.extend(longest.iter().map(|&items| {
            total += items.max(least);
            total
        }));
        let lists = lists.into_iter().map(|list| {
            let first = list.lies_as(&starts);
            (list, first)
        });
        Ok(Input { kept: kept.collect::<Result<_>>()?, lists: lists.collect(), longest, starts })
    }

    /// The output rows `start..start + rows`.
    fn output(&self, input: &Input, start: usize, rows: usize) -> Result<RecordBatch> {
        let first = input.starts.partition_point(|&each| each <= start) - 1;
        let end = input.starts.partition_point(|&each| each < start + rows);
        // Marking where each parent starts and adding up the marks needs no loop of unpredictable length.
        let mut parents = vec![0i32; rows];
        input.starts[first + 1..end].iter().for_each(|&each| parents[each - start] += 1);
        parents.iter_mut().fold(0, |before, mark| {
            *mark += before;
            *mark
        });
        let repeat = Repeat::new(parents);
        // The input row of an output row, and the place of its item.
        let place = |row: usize| {
            let parent = first + repeat.rows()[row] as usize;
            (parent, start + row - input.starts[parent])
        };
        let within = |lengths: &[usize]| {
            let is_item = |row| place(row).1 < lengths[place(row).0];
            Some(NullBuffer::new(BooleanBuffer::collect_bool(rows, is_item)))
                .filter(|nulls| nulls.null_count() > 0)
        };
        let mut kept = input.kept.iter();
        let is_one_for_one =
            end - first == rows && repeat.rows().iter().copied().eq(0..rows as i32);
        let columns = self.spec.columns.iter().filter_map(|column| match column {
            Exploded::Kept(_) => {
                let column = kept.next()?.slice(first, end - first);
                Some(if is_one_for_one { Ok(column) } else { repeat.apply(&column) })
            }
            Exploded::Position(_) => {
                let positions = (0..rows).map(|row| place(row).1 as i64).collect();
                Some(Ok(Arc::new(Int64Array::new(positions, within(&input.longest))) as ArrayRef))
            }
            Exploded::Item(list, _) => Some(match &input.lists[*list] {
                (list, Some(first)) => Ok(list.items.slice(first + start, rows)),
                (list, None) => {
                    let item = |(parent, place)| {
                        if place < list.lengths[parent] { list.starts[parent] + place } else { 0 }
                    };
                    let items = (0..rows).map(|row| item(place(row)) as u64).collect();
                    list.take(&UInt64Array::new(items, within(&list.lengths)))
                }
            }),
        });
        coded_batch(&self.schema, columns.collect::<Result<_>>()?, rows)
    }
}
