//! The drafts and settings of the properties really reach every path of the grouping core.
//!
//! A spy counts rows like `count(*)`, and tells from the calls that it gets which path it is on.

use std::collections::{BTreeMap, HashSet};
use std::sync::{Arc, Mutex};

use arrow::array::{ArrayRef, AsArray, Int64Array, RecordBatch};
use arrow::datatypes::{DataType, Int64Type};
use pivotry::extend::{Accumulator, AggregateFunction, Expr, Fault, Mergeable, Rows, State};
use pivotry::{Error, Pivot, Run};
use pivotry_kernels::aggregate::Positions;

use super::{for_all, settings};
use crate::generate::{Style, batches};
use crate::reference::Value;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Path {
    Dense,
    Sparse,
    NewLayout,
    Merged,
    Routed,
}

#[derive(Clone, Default)]
struct Spy(Arc<Mutex<Vec<Path>>>);

#[derive(Default)]
struct Counts {
    spy: Spy,
    counts: Vec<i64>,
    /// The row keys and the column keys that it was updated with.
    keys: [HashSet<String>; 2],
    has_imported: bool,
}

impl AggregateFunction for Spy {
    fn name(&self) -> &str {
        "spy"
    }

    fn state(&self, _: &[Expr]) -> Result<State, Error> {
        Ok(State::Mergeable(Box::new(Counts { spy: self.clone(), ..Counts::default() })))
    }
}

impl Counts {
    fn note(&self, path: Path, is_reached: bool) {
        self.spy.0.lock().unwrap().extend(is_reached.then_some(path));
    }
}

impl Accumulator for Counts {
    fn resize(&mut self, cells: usize) {
        self.counts.resize(cells, 0);
    }

    fn update(&mut self, rows: &Rows) -> Result<(), Error> {
        // Otherwise one thread often takes all of so few rows, and leaves nothing to merge.
        std::thread::sleep(std::time::Duration::from_micros(200));
        rows.cells.iter().for_each(|&cell| self.counts[cell as usize] += 1);
        for (argument, keys) in self.keys.iter_mut().enumerate() {
            keys.extend(Value::all(&rows.argument(argument)?).iter().map(|key| format!("{key:?}")));
        }
        // One cell always stays empty.
        let cells = self.counts.len() - 1;
        self.note(Path::Dense, self.counts[..cells].contains(&0));
        self.note(Path::Sparse, cells < self.keys[0].len() * self.keys[1].len());
        self.note(Path::NewLayout, self.has_imported);
        self.note(Path::Routed, matches!(rows.positions, Positions::Each(_)));
        Ok(())
    }

    fn finish(&self, cells: &[u32]) -> Result<ArrayRef, Fault> {
        Ok(self.export(cells)?.remove(0))
    }
}

impl Mergeable for Counts {
    fn export(&self, cells: &[u32]) -> Result<Vec<ArrayRef>, Error> {
        let counts = cells.iter().map(|&cell| self.counts[cell as usize]);
        Ok(vec![Arc::new(Int64Array::from_iter_values(counts))])
    }

    fn import(&mut self, cells: &[u32], states: &[ArrayRef]) -> Result<(), Error> {
        for (&cell, count) in cells.iter().zip(states[0].as_primitive::<Int64Type>().values()) {
            self.note(Path::Merged, self.counts[cell as usize] > 0);
            self.counts[cell as usize] += count;
        }
        self.has_imported = true;
        Ok(())
    }
}

#[test]
fn every_path_of_the_grouping_core_is_reached() {
    let runs_by_path = Mutex::new(BTreeMap::new());
    for_all(40, |draft| {
        let (rows, columns) = (draft.pick(&[3, 8, 30, usize::MAX]), draft.pick(&[2, 5, 12, 40]));
        draft.add_named("key", &DataType::Int32, Style::Tame, rows);
        draft.add_named("value", &DataType::Int32, Style::Tame, columns);
        let (schema, batches) = batches(&mut draft.rng, &draft.table);
        for (thresholds, threads) in settings(&mut draft.rng) {
            let spy = Spy::default();
            let run = |agg: &str| -> RecordBatch {
                let run = Run::from_batches(schema.clone(), batches.clone())
                    .aggregate_function(Arc::new(spy.clone()))
                    .pivot(Pivot::new().by(["key"]).on(["value"]).agg([agg]));
                run.thresholds(thresholds).threads(threads).collect().unwrap().0
            };
            assert_eq!(run("spy(key, value)").columns(), run("count(*)").columns());

            let mut paths = spy.0.lock().unwrap();
            paths.sort();
            paths.dedup();
            for &path in paths.iter() {
                *runs_by_path.lock().unwrap().entry(path).or_insert(0) += 1;
            }
        }
    });
    let runs_by_path = runs_by_path.into_inner().unwrap();
    assert!(runs_by_path.values().filter(|&&runs| runs >= 5).count() == 5, "{runs_by_path:?}");
}
