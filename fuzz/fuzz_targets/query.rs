//! Running a query of Elasticsearch over a few rows, for the targets that make one.

use std::sync::{Arc, LazyLock};

use pivotry::arrow::array::RecordBatch;
use pivotry::rayon::{ThreadPool, ThreadPoolBuilder};
use pivotry::{ErrorKind, Job, Run};
use serde_json::{Value, json};

const ROWS: &str = r#"
{"i": 9223372036854775807, "s": "é x", "message": "A b", "b": true, "d": "9999-12-31", "t": "2025-03-30T01:30:00Z", "l": [1.5], "j": 1}
{"i": -1, "s": "2024-01-01", "d": "0001-01-01", "t": "1969-12-31T23:59:59.5Z", "l": [], "j": ["x"]}
{}"#;

static INPUT: LazyLock<RecordBatch> = LazyLock::new(|| {
    let file = tempfile::Builder::new().suffix(".jsonl").tempfile().unwrap();
    std::fs::write(&file, ROWS).unwrap();
    Run::from_files([file.path()]).collect().unwrap().0
});

static POOL: LazyLock<Arc<ThreadPool>> =
    LazyLock::new(|| Arc::new(ThreadPoolBuilder::new().num_threads(1).build().unwrap()));

/// The query may be refused, but what it is translated to must be SQL.
pub fn run(query: &Value) {
    let pivot = json!({"group_by": {"b": {"terms": {"field": "b"}}}});
    let transform = json!({"source": {"index": "t", "query": query}, "pivot": pivot});
    let Ok(job) = Job::parse(&transform.to_string(), None, &Default::default()) else { return };
    let run = Run::from_batches(INPUT.schema(), vec![INPUT.clone()]).thread_pool(Arc::clone(&POOL));
    let run = job.steps.into_iter().fold(run.now("2024-03-31T00:30:00Z"), Run::step);
    if let Err(error) = POOL.install(|| run.collect()) {
        assert_ne!(error.kind(), ErrorKind::Internal, "{error}");
        assert!(!error.message().starts_with("cannot read the expression"), "{error}");
    }
}
