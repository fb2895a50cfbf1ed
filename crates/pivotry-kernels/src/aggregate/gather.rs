//! Keeps all the rows of each cell, for functions that need them at the end: `list`, `string_agg`,
//! and any function under `order by` or `distinct`.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, Int64Array, UInt32Array, new_empty_array};
use arrow::buffer::OffsetBuffer;
use arrow::compute::{interleave, take_arrays};
use arrow::datatypes::{DataType, Int64Type};
use pivotry_base::Result;
use pivotry_base::coded::{plain, value_type};
use smallvec::SmallVec;

use super::lists::{cells_of_items, items, lists, offsets};
use super::per_cell::PerCell;
use super::{Accumulator, Call, Fault, Mergeable, Positions, Rows, State};
use crate::Thresholds;
use crate::coder::KeyCoder;
use crate::shape::{OrderKeys, Purpose};

/// The rows of some cells: one cell after the other, each in input order.
pub(super) struct Gathered {
    pub(super) offsets: OffsetBuffer<i32>,
    /// In their value types.
    pub(super) columns: Vec<ArrayRef>,
    positions: Vec<i64>,
}

type Finish = Box<dyn Fn(Gathered) -> Result<ArrayRef, Fault> + Send + Sync>;

/// A state that keeps the first `types.len()` inputs of each row, and hands them to `finish`.
pub(super) fn gathering<'a>(
    types: impl IntoIterator<Item = &'a DataType>,
    finish: impl Fn(Gathered) -> Result<ArrayRef, Fault> + Send + Sync + 'static,
) -> Result<State> {
    // An empty first chunk gives each column its type even if no row comes.
    let columns = types.into_iter().map(|data_type| vec![new_empty_array(value_type(data_type))]);
    State::of(Gather {
        columns: columns.collect(),
        chunks: 1,
        rows: PerCell::default(),
        finish: Box::new(finish),
    })
}

struct Gather {
    /// For each column, the arrays as they arrived.
    columns: Vec<Vec<ArrayRef>>,
    chunks: u32,
    rows: PerCell<SmallVec<[Row; 1]>>,
    finish: Finish,
}

#[derive(Clone, Copy)]
struct Row {
    position: i64,
    chunk: u32,
    index: u32,
}

impl Gather {
    fn add(&mut self, cells: &[u32], columns: &[ArrayRef], positions: Positions) -> Result<()> {
        for (chunks, column) in self.columns.iter_mut().zip(columns) {
            chunks.push(plain(column, chunks[0].data_type())?);
        }
        let chunk = self.chunks;
        self.rows.update(cells, None, |rows, index| {
            rows.push(Row { position: positions.get(index), chunk, index: index as u32 })
        });
        self.chunks += 1;
        Ok(())
    }

    fn gathered(&self, cells: &[u32]) -> Result<Gathered> {
        let offsets = offsets(self.rows.of(cells).map(SmallVec::len))?;
        let mut rows = Vec::with_capacity(offsets[cells.len()] as usize);
        for &cell in cells {
            let start = rows.len();
            rows.extend_from_slice(&self.rows[cell]);
            // Each thread's rows are in order already, and this sort merges such runs.
            rows[start..].sort_by_key(|row| row.position);
        }
        let places: Vec<_> =
            rows.iter().map(|row| (row.chunk as usize, row.index as usize)).collect();
        let columns = self.columns.iter().map(|chunks| {
            Ok(interleave(&chunks.iter().map(AsRef::as_ref).collect::<Vec<_>>(), &places)?)
        });
        let positions = rows.iter().map(|row| row.position).collect();
        Ok(Gathered { offsets, columns: columns.collect::<Result<_>>()?, positions })
    }
}

impl Accumulator for Gather {
    fn resize(&mut self, cells: usize) {
        self.rows.resize(cells, SmallVec::new());
    }

    fn update(&mut self, rows: &Rows) -> Result<()> {
        self.add(rows.cells, rows.columns, rows.positions)
    }

    fn finish(&self, cells: &[u32]) -> Result<ArrayRef, Fault> {
        (self.finish)(self.gathered(cells)?)
    }
}

impl Mergeable for Gather {
    /// A list of positions for each cell, then a list for each column.
    fn export(&self, cells: &[u32]) -> Result<Vec<ArrayRef>> {
        let Gathered { offsets, columns, positions } = self.gathered(cells)?;
        let positions: ArrayRef = Arc::new(Int64Array::from(positions));
        [positions]
            .into_iter()
            .chain(columns)
            .map(|items| lists(offsets.clone(), items, None))
            .collect()
    }

    fn import(&mut self, cells: &[u32], states: &[ArrayRef]) -> Result<()> {
        let columns: Vec<_> = states.iter().map(items).collect();
        let positions = Positions::Each(columns[0].as_primitive::<Int64Type>().values());
        self.add(&cells_of_items(cells, &states[0]), &columns[1..], positions)
    }
}

/// A state for a call with `order by` or `distinct`: at the end it sorts each cell's rows, drops the
/// repeats, and feeds what is left to `inner`, the same call without those clauses.
pub(super) fn replaying(call: &Call, inner: Call, thresholds: &Thresholds) -> Result<State> {
    let order =
        (!call.order_by.is_empty()).then(|| OrderKeys::new(call.order_types(), Purpose::Key));
    let (order, distinct, thresholds) = (order.transpose()?, call.distinct, *thresholds);
    gathering(
        call.inputs().map(|input| input.data_type()),
        move |Gathered { offsets, columns, .. }| {
            let (arguments, keys) = columns.split_at(inner.arguments.len());
            let types: Vec<_> =
                inner.arguments.iter().map(|argument| argument.data_type().clone()).collect();
            let cell_of =
                offsets.lengths().zip(0..).flat_map(|(rows, cell)| std::iter::repeat_n(cell, rows));
            let cell_of: Vec<u32> = cell_of.collect();
            let mut rows: Vec<u32> = (0..cell_of.len() as u32).collect();
            if let Some(order) = &order {
                let keys = order.encode(keys)?;
                for cell in offsets.windows(2) {
                    rows[cell[0] as usize..cell[1] as usize]
                        .sort_by_key(|&row| keys.row(row as usize));
                }
            }
            if distinct {
                let mut coder = KeyCoder::new(&types, &thresholds)?;
                let ids = coder.encode(arguments, rows.len())?;
                let mut last_seen_in = vec![None; coder.len()];
                rows.retain(|&row| {
                    let cell = cell_of[row as usize];
                    last_seen_in[ids[row as usize] as usize].replace(cell) != Some(cell)
                });
            }
            let cells: Vec<u32> = rows.iter().map(|&row| cell_of[row as usize]).collect();
            let columns = take_arrays(arguments, &UInt32Array::from(rows), None)?;
            let all: Vec<u32> = (0..offsets.len() as u32 - 1).collect();
            let mut state = inner.state(&thresholds)?;
            state.resize(all.len());
            state.update(&Rows {
                cells: &cells,
                positions: Positions::From(0),
                columns: &columns,
                types: &types,
            })?;
            state.finish(&all)
        },
    )
}
