//! Scripts and pipelines beside threads, memory limits, scans and the types that JSON lacks.

use std::sync::Arc;

use arrow::array::{
    ArrayRef, Date32Array, Decimal128Array, Int8Array, RecordBatch, Time32SecondArray,
    TimestampMillisecondArray, TimestampNanosecondArray, UInt64Array,
};
use pivotry::{Aggregate, Error, ErrorKind, Ingest, Run, Step};
use serde_json::{Value, json};

use super::{in_pieces, lines, numbers, sales};

fn pipeline(processors: Value) -> Ingest {
    Ingest { processors: serde_json::from_value(processors).unwrap(), ..Ingest::default() }
}

#[test]
fn results_depend_on_neither_threads_nor_memory() {
    // Only the last group has a fraction, and each has a key of its own.
    let metric = "scripted_metric('state.all = []', 'state.all.add(doc[\"n\"].value)',
        'def n = state.all[0]; [\"all\": state.all, \"size\": n == 99 ? 0.5 : n, \"by\": [\"k\" + n: 1]]',
        'states[0]') as m";
    let ids = json!([{"script": "ctx._id = ctx.g % 98; if (ctx.g > 50) ctx['x' + ctx.g % 2] = ctx.m.size"}]);
    let result = |run: Run| {
        let run = run.aggregate(Aggregate::new().by(["n % 100 as g"]).agg([metric]));
        run.step(Step::ParseJson(vec!["m".into()])).step(pipeline(ids.clone())).collect().unwrap()
    };
    let input = numbers(0..400);
    let (expected, _) = result(Run::from_batches(input.schema(), vec![input.clone()]).threads(1));
    let first = Run::from_batches(expected.schema(), vec![expected.slice(0, 1)]);
    assert_eq!(
        lines(first.select(["g, m.all[4] as last, m.by['k2'] as k, x1"])),
        ["g last k x1", "2 302 1 -"]
    );
    assert_eq!(expected.num_rows(), 98);
    for threads in [1, 2, 7] {
        assert_eq!(result(in_pieces(&input, 7).threads(threads)).0, expected);
        let (limited, report) = result(in_pieces(&input, 7).threads(threads).memory_limit(1));
        assert_eq!(limited, expected);
        assert!(report.bytes_spilled > 0);
    }
}

#[test]
fn only_the_fields_that_a_script_names_are_read() {
    let read = |script: &str| {
        let run = in_pieces(&sales(), 5).select([format!("painless('{script}', 'keyword') as x")]);
        run.explain().unwrap().lines().find(|line| line.contains("read")).unwrap().to_owned()
    };
    assert!(
        read("doc.store.value + params._source.month").ends_with("2 of 3 columns: store, month")
    );
    assert!(read("params._source.size()").contains("3 of 3"));
}

#[test]
fn a_column_that_a_pipeline_leaves_alone_keeps_its_type() {
    let exact =
        Decimal128Array::from(vec![10_i128.pow(30) + 1]).with_precision_and_scale(38, 2).unwrap();
    let columns: [(_, ArrayRef); 2] =
        [("exact", Arc::new(exact)), ("small", Arc::new(Int8Array::from(vec![1])))];
    let input = RecordBatch::try_from_iter(columns).unwrap();
    let run = in_pieces(&input, 1).now("2025-03-01").step(pipeline(json!([
        {"set": {"field": "at", "value": "{{_ingest.timestamp}}"}},
    ])));
    let (result, _) = run.collect().unwrap();
    assert_eq!(result.project(&[0, 1]).unwrap(), input);
    assert_eq!(lines(in_pieces(&result, 1).select(["year(at) as year"])), ["year", "2025"]);
}

#[test]
fn a_value_that_a_pipeline_only_moves_keeps_its_type_and_digits() {
    let decimal = |units: i128| -> ArrayRef {
        Arc::new(Decimal128Array::from(vec![units]).with_precision_and_scale(38, 2).unwrap())
    };
    let nanos = TimestampNanosecondArray::from(vec![1_700_000_000_123_456_789]);
    let columns: [(_, ArrayRef); 8] = [
        ("price", decimal(250)),
        ("id", decimal(10_i128.pow(30) + 1)),
        ("next", decimal(10_i128.pow(30) + 2)),
        ("day", Arc::new(Date32Array::from(vec![19_724]))),
        ("nanos", Arc::new(nanos.with_timezone("Europe/Berlin"))),
        ("local", Arc::new(TimestampMillisecondArray::from(vec![1_700_000_000_123]))),
        ("clock", Arc::new(Time32SecondArray::from(vec![3_601]))),
        ("large", Arc::new(UInt64Array::from(vec![u64::MAX]))),
    ];
    let input = RecordBatch::try_from_iter(columns).unwrap();
    let through = |processors| in_pieces(&input, 1).step(pipeline(processors));
    let moved = json!([{"script": "def all = new HashMap(ctx); ctx.clear(); ctx.all = all"}]);
    assert_eq!(through(moved).select(["all.*"]).collect().unwrap().0.columns(), input.columns());

    let [cents, mills] =
        [2, 3].map(|scale| format!("cast(n * {scale} as decimal(9,{scale})) as d{scale}"));
    let alike = in_pieces(&numbers(0..2), 1).select([cents, mills]);
    let renamed = alike.step(pipeline(json!([{"rename": {"field": "d3", "target_field": "d"}}])));
    assert_eq!(lines(renamed.select(["cast(d as text) as d"])), ["d", "0.000", "3.000"]);

    let used = through(json!([
        {"script": "ctx.price *= 3; ctx.both = [ctx.id, 0.5]"},
        {"set": {"field": "id", "value": "#{{id}}"}},
    ]));
    let id = "10000000000000000000000000000.01";
    assert_eq!(
        lines(used.select(["price, id, json_text(json(both[1])) as first"]))[1],
        format!("7.5 #{id} {id}")
    );
}

#[test]
fn an_unhandled_failure_stops_the_job() {
    let error =
        |processors| in_pieces(&sales(), 2).step(pipeline(processors)).collect().unwrap_err();
    assert_eq!(
        error(
            json!([{"trim": {"field": "month"}}, {"convert": {"field": "month", "type": "long"}}])
        )
        .message(),
        "processor 2 (convert) of the pipeline failed: the field 'month': cannot convert 'jan' to long"
    );
    assert_eq!(
        error(json!([{"script": {"source": "ctx.amount += 1", "tag": "add"}}])).message(),
        "the processor 'add' (script) of the pipeline failed: expected a number, found null, \
         in `ctx.amount += 1` on line 1 of the script"
    );
    let runaway = json!([{"script": {"source": "int f() { f() } f()", "ignore_failure": true}}]);
    assert!(error(runaway).message().contains("more than 1000 calls deep"));
}

#[test]
fn loading_a_pipeline_follows_its_calls() {
    let find = |id: &str| match id {
        "a" => Ok(json!({"processors": [{"drop": {"on_failure": [{"pipeline": {"name": "b"}}]}}]})),
        "b" => Ok(
            json!({"processors": [{"pipeline": {"name": "c", "ignore_missing_pipeline": true}}]}),
        ),
        "d" => Ok(json!({"processors": [{"pipeline": {"name": "c"}}]})),
        _ => Err(Error::new(ErrorKind::Io, format!("no file for {id}"))),
    };
    assert_eq!(Vec::from_iter(Ingest::load("a", find).unwrap().pipelines.keys()), ["b"]);
    assert_eq!(Ingest::load("d", find).unwrap_err().message(), "the pipeline 'd': no file for c");
}
