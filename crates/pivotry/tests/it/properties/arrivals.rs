//! However the rows are split into arrivals, an incremental job gives what a fresh run does.

use std::sync::Arc;

use arrow::array::{ArrayRef, Date32Array, RecordBatch};
use arrow::datatypes::{DataType, Field, Schema};
use fastrand::Rng;
use pivotry::{Aggregate, Result, Run, Step, Update};

use super::{Case, assert_outcome, for_all, settings, stream};
use crate::generate::{Draft, FUNCTIONS, Family, plain_array};
use crate::incremental::Site;
use crate::reference::{Measure, Table, Value};

/// The last day of January 1970 on which a row is dated, or the clock stands.
const DAYS: i32 = 8;

/// Some rows as an Arrow stream, with a `day` for each.
fn file(rng: &mut Rng, table: &Table, site: &Site) -> Vec<u8> {
    let fields = table.columns.iter().map(|c| Field::new(&c.name, c.data_type.clone(), true));
    let fields: Vec<_> = fields.chain([Field::new("day", DataType::Date32, true)]).collect();
    let latest = rng.i32(0..DAYS);
    let days = Date32Array::from_iter_values((0..table.rows).map(|_| rng.i32(0..=latest)));
    let columns = table.columns.iter().map(|c| plain_array(&c.data_type, &c.values));
    let columns = columns.chain([Arc::new(days) as ArrayRef]).collect();
    let batch = RecordBatch::try_new(Arc::new(Schema::new(fields)), columns).unwrap();
    let path = site.path("file.arrows");
    Run::from_batches(batch.schema(), vec![batch]).output(&path).threads(1).write().unwrap();
    std::fs::read(path).unwrap()
}

/// Cuts the table into files that arrive in any order, and compares after each arrival.
fn check_arrivals(draft: &mut Draft, step: &Step) {
    let (rng, rows) = (&mut draft.rng, draft.table.rows);
    let mut cuts: Vec<_> = (0..rng.usize(1..5)).map(|_| rng.usize(..=rows)).collect();
    cuts.extend([0, rows]);
    cuts.sort_unstable();
    let mut files: Vec<_> = cuts.windows(2).enumerate().collect();
    rng.shuffle(&mut files);

    let (keep_deleted, hold) = (rng.bool(), if rng.bool() { "hold: {time: day}" } else { "" });
    let mut site = Site::new(&format!("keep_deleted: {keep_deleted}\n{hold}"));
    let (settings, mut day) = (settings(rng).collect::<Vec<_>>(), 1);
    for (arrival, (number, cut)) in files.into_iter().enumerate() {
        let _case = Case(&|| format!("{step:?}, {hold}, {keep_deleted}, {cuts:?}, {number}"));
        let (name, rows) = (format!("{number}.arrows"), Vec::from_iter(cut[0]..cut[1]));
        site.write(&name, file(rng, &draft.table.take(&rows), &site));
        day += rng.i32(0..4);
        site.now = format!("1970-01-{day:02}");

        let (thresholds, threads) = settings[arrival % settings.len()];
        let result = |run: Run, output: &str| -> Result<_> {
            let run = run.step(step.clone()).thresholds(thresholds).threads(threads);
            let update = run.output(site.path(output)).write()?.update;
            Ok((stream(Run::from_files([site.path(output)]).threads(1))?, update))
        };
        match (result(site.fresh(), "fresh.arrows"), result(site.incremental(), "out.arrows")) {
            (Ok((mut fresh, _)), Ok((actual, update))) => {
                // A second file widens the keys of dictionaries.
                let is_widened = |why: &str| why.contains("changed its type");
                assert!(!matches!(&update, Some(Update::Rebuilt(why)) if !is_widened(why)));
                assert!(!matches!(&update, Some(Update::Afresh(why)) if !why.contains("approx")));
                for value in fresh.columns.iter_mut().flat_map(|column| &mut column.values) {
                    *value =
                        value.map_floats(|float| Value::Near(float, 1e-9 * float.abs().max(1.0)));
                }
                assert_outcome(&fresh, Ok(actual));
                if keep_deleted && rng.bool() {
                    site.delete(&name);
                }
            }
            (Err(fresh), Err(actual)) => assert_eq!(fresh.message(), actual.message()),
            (fresh, actual) => panic!("{:?}, but {:?}", fresh.map(drop), actual.map(drop)),
        }
    }
}

#[test]
fn every_aggregate_merges_over_any_arrivals() {
    for function in FUNCTIONS {
        for_all(4, |draft| {
            // Each function gets other cases from the same seeds.
            draft
                .rng
                .seed(draft.rng.get_seed() ^ function.name().bytes().map(u64::from).sum::<u64>());
            let by: Vec<_> = (0..draft.rng.usize(..2)).map(|_| draft.key(Family::Any, 8)).collect();
            let measure: Measure = draft.measure(function);
            check_arrivals(draft, &Aggregate::new().by(by).agg([measure.to_string()]).into());
        });
    }
}

#[test]
fn pivots_merge_over_any_arrivals() {
    for_all(25, |draft| {
        let mut pivot = draft.pivot(Family::Literal);
        draft.decorate(&mut pivot);
        check_arrivals(draft, &pivot.step());
    });
}
