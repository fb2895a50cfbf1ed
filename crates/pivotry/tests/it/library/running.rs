//! Callers' readers and pools, cancellation, and the report.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicI64, Ordering};
use std::sync::{Arc, Mutex};
use std::thread;

use arrow::array::{ArrayRef, RecordBatch, RecordBatchIterator, new_null_array};
use arrow::datatypes::DataType;
use arrow::error::ArrowError;
use pivotry::extend::{Accumulator, AggregateFunction, Expr, Fault, Rows, State};
use pivotry::{Aggregate, Cancel, Cause, Error, ErrorKind, Explode, Pivot, Run, Unpivot};
use rayon::{ThreadPool, ThreadPoolBuilder};

use super::{in_pieces, lines, numbers, sales};

const BATCH_ROWS: i64 = 10_000;

/// A run on an endless reader of one batch over and over, which calls `on_pull` with each batch's number.
fn endless(mut on_pull: impl FnMut(i64) -> Result<(), ArrowError> + Send + 'static) -> Run {
    let batch = numbers(0..BATCH_ROWS);
    let batches = (0..).map(move |at| on_pull(at).map(|()| batch.clone()));
    let reader = RecordBatchIterator::new(batches, numbers(0..0).schema());
    Run::from_reader(reader).threads(2)
}

fn sum_by_key() -> Aggregate {
    Aggregate::new().by(["key"]).agg(["sum(n)"])
}

#[test]
fn a_reader_is_pulled_on_the_calling_thread_and_only_as_needed() {
    let (caller, pulls) = (thread::current().id(), Arc::new(AtomicI64::new(0)));
    let counter = Arc::clone(&pulls);
    let run = endless(move |_| {
        assert_eq!(thread::current().id(), caller);
        counter.fetch_add(1, Ordering::Relaxed);
        Ok(())
    });
    let mut reader = run.unpivot(Unpivot::new().keep(["key"])).reader().unwrap();
    assert_eq!(pulls.load(Ordering::Relaxed), 0);
    let rows: usize = reader.by_ref().take(300).map(|batch| batch.unwrap().num_rows()).sum();
    let ahead = pulls.load(Ordering::Relaxed) - rows as i64 / BATCH_ROWS;
    assert!((0..100).contains(&ahead), "{ahead} batches were read ahead");
}

#[test]
fn a_limit_ends_an_endless_input() {
    assert_eq!(lines(endless(|_| Ok(())).filter("key = 3").limit(2)), ["key n", "3 3", "3 13"]);
}

#[test]
fn a_readers_error_comes_through() {
    let failing =
        || endless(|at| if at < 20 { Ok(()) } else { Err(ArrowError::ParseError("torn".into())) });
    for run in [failing(), failing().aggregate(sum_by_key()), failing().sort(["n"])] {
        let error = run.collect().unwrap_err();
        assert!(error.message().contains("torn"), "{error}");
    }
    let mut reader = failing().reader().unwrap();
    assert!(reader.by_ref().find_map(Result::err).unwrap().to_string().contains("torn"));
    assert!(reader.next().is_none());
}

#[test]
fn a_batch_that_breaks_its_readers_schema_is_an_error() {
    let reader = RecordBatchIterator::new([Ok(sales())], numbers(0..0).schema());
    let error = Run::from_reader(reader).aggregate(sum_by_key()).collect().unwrap_err();
    assert_ne!(error.kind(), ErrorKind::Internal, "{error}");
}

#[test]
fn cancelling_stops_any_kind_of_step() {
    let steps: [fn(Run) -> Run; 4] = [
        |run| run.filter("n < 0"),
        |run| run.sort(["n"]),
        |run| run.aggregate(sum_by_key()),
        |run| run.pivot(Pivot::new().by(["n"]).on(["key"])),
    ];
    for step in steps {
        let cancel = Cancel::default();
        let switch = cancel.clone();
        let run = endless(move |at| {
            if at == 20 {
                switch.cancel();
            }
            Ok(())
        });
        assert_eq!(step(run).cancel(cancel).collect().unwrap_err().kind(), ErrorKind::Cancelled);
    }
}

/// Notes the names of the threads on which it is updated.
#[derive(Clone, Default)]
struct ThreadNames(Arc<Mutex<BTreeSet<String>>>);

impl AggregateFunction for ThreadNames {
    fn name(&self) -> &str {
        "note_thread"
    }

    fn state(&self, _: &[Expr]) -> Result<State, Error> {
        Ok(State::Sequential(Box::new(self.clone())))
    }
}

impl Accumulator for ThreadNames {
    fn resize(&mut self, _: usize) {}

    fn update(&mut self, _: &Rows) -> Result<(), Error> {
        self.0.lock().unwrap().insert(thread::current().name().unwrap_or_default().into());
        Ok(())
    }

    fn finish(&self, cells: &[u32]) -> Result<ArrayRef, Fault> {
        Ok(new_null_array(&DataType::Int64, cells.len()))
    }
}

fn pool(threads: usize) -> Arc<ThreadPool> {
    let builder = ThreadPoolBuilder::new().num_threads(threads).thread_name(|_| "mine".into());
    Arc::new(builder.build().unwrap())
}

#[test]
fn the_work_is_done_on_the_callers_pool() {
    let names = ThreadNames::default();
    let run = in_pieces(&numbers(0..200), 10).aggregate_function(Arc::new(names.clone()));
    let run = run.aggregate(Aggregate::new().by(["key"]).agg(["note_thread(n)"]));
    run.thread_pool(pool(3)).collect().unwrap();
    assert_eq!(*names.0.lock().unwrap(), ["mine".to_owned()].into());
}

#[test]
fn a_run_may_be_started_from_the_only_thread_of_its_pool() {
    let (pool, folder) = (pool(1), tempfile::tempdir().unwrap());
    let path = folder.path().join("sums.parquet");
    pool.install(|| {
        let run = endless(|_| Ok(())).limit(200).aggregate(sum_by_key());
        run.output(&path).thread_pool(Arc::clone(&pool)).write().unwrap();
        let run = Run::from_files([&path]).sort(["-sum_n"]).limit(1);
        assert_eq!(lines(run.thread_pool(Arc::clone(&pool))), ["key sum_n", "9 2080"]);
    });
}

#[test]
fn the_report_counts_rows_by_their_fate() {
    let input = arrow::array::record_batch!(
        ("id", Int64, [1, 2, 3, 4]),
        ("tags", Utf8, [Some("a,b,c"), None, Some("b,c"), Some("a")])
    );
    let input: RecordBatch = input.unwrap();
    for threads in [1, 7] {
        let run = in_pieces(&input, 1)
            .threads(threads)
            .filter("id < 4")
            .explode(Explode::new().column(["tags"]).split(",").drop_empty(true))
            .pivot(Pivot::new().by(["id"]).on(["tags"]).agg(["max(id)"]).values(["a", "b"]))
            .unpivot(Unpivot::new().keep(["id"]).drop_nulls(true));
        let (_, report) = run.collect().unwrap();
        assert_eq!((report.rows_read, report.rows_written), (4, 3));
        let causes = [
            (Cause::Filter, 1),
            (Cause::DropEmpty, 1),
            (Cause::OtherValues, 2),
            (Cause::DropNulls, 1),
        ];
        assert_eq!(report.left_out, causes.into());
    }
}

#[test]
fn rows_count_once_although_an_unpivot_by_columns_scans_them_again() {
    let unpivot = Unpivot::new().keep(["month"]).order(pivotry::Order::Columns);
    let mut reader =
        in_pieces(&sales(), 2).filter("store < 100").unpivot(unpivot).reader().unwrap();
    assert_eq!(reader.by_ref().map(|batch| batch.unwrap().num_rows()).sum::<usize>(), 8);
    let report = reader.report();
    assert_eq!((report.rows_read, report.rows_written), (5, 8));
    assert_eq!(report.left_out, [(Cause::Filter, 1)].into());
}
