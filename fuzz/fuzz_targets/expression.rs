//! Any text as an expression, a filter, an aggregate or a job file: it may be refused, but compiling and
//! running it never panics.
//!
//! Run it with `cargo +nightly fuzz run expression`. The first byte chooses where the text goes.

#![no_main]

use std::sync::{Arc, LazyLock};

use libfuzzer_sys::fuzz_target;
use pivotry::arrow::array::RecordBatch;
use pivotry::rayon::{ThreadPool, ThreadPoolBuilder};
use pivotry::{Aggregate, ErrorKind, Job, Pivot, Run};

const ROWS: &str = r#"
{"i": 9223372036854775807, "f": 1e308, "t": "é x,y", "b": true, "d": "9999-12-31", "ts": "2025-03-30T01:30:00Z", "l": [1, null], "s": {"a": 1}}
{"i": -9223372036854775808, "f": -0.0, "t": "", "b": false, "d": "0001-01-01", "ts": "1969-12-31T23:59:59.5Z", "l": [], "s": {"a": null}}
{"i": 3, "f": 2.5, "t": "12", "n": null}
{}"#;

static INPUT: LazyLock<RecordBatch> = LazyLock::new(|| {
    let file = tempfile::Builder::new().suffix(".jsonl").tempfile().unwrap();
    std::fs::write(&file, ROWS).unwrap();
    Run::from_files([file.path()])
        .set(["cast(f / 1e300 as decimal(18,2)) as m"])
        .collect()
        .unwrap()
        .0
});

static POOL: LazyLock<Arc<ThreadPool>> =
    LazyLock::new(|| Arc::new(ThreadPoolBuilder::new().num_threads(1).build().unwrap()));

fuzz_target!(|bytes: &[u8]| {
    let Some((choice, Ok(text))) =
        bytes.split_first().map(|(&first, rest)| (first, str::from_utf8(rest)))
    else {
        return;
    };
    let run = Run::from_batches(INPUT.schema(), vec![INPUT.clone()]).thread_pool(Arc::clone(&POOL));
    let run = match choice % 5 {
        0 => run.select([text]),
        1 => run.filter(text),
        2 => run.aggregate(Aggregate::new().by(["b"]).agg([text])),
        3 => run.pivot(Pivot::new().by(["t"]).on([text])),
        _ => match Job::parse(text, None, &Default::default()) {
            Ok(job) => job.steps.into_iter().fold(run, Run::step),
            Err(_) => return,
        },
    };
    if let Err(error) = POOL.install(|| run.collect()) {
        assert_ne!(error.kind(), ErrorKind::Internal, "{error}");
    }
});
