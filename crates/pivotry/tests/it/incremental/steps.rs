//! Which jobs can be merged, and what is said of the others.

use std::sync::Arc;

use arrow::datatypes::DataType;
use pivotry::extend::{Call, Kernel, ScalarFunction};
use pivotry::{Cause, Result, Update};

use super::{LISTS, Site, has_note};

/// Runs a job over one file and then two, and says what the second run did.
fn second_update(steps: &str) -> Update {
    let mut site = Site::new(&format!("steps: [{steps}]"));
    site.write("b.csv", "k,v,w,day\na,1,5,2025-01-01\nb,2,6,2025-01-02\n");
    site.run();
    site.write("a.csv", "k,v,w,day\nc,3,7,2025-01-03\na,4,8,2025-01-01\n");
    site.now = "2025-01-03".into();
    site.run().update.unwrap()
}

#[test]
fn steps_before_and_after_the_grouping_are_merged() {
    for steps in [
        "filter: v > 1, pivot: {by: k, on: day, agg: sum(v), totals: both}, sort: -Total, limit: 2",
        "aggregate: {by: k, agg: sum(v) as s}, filter: s > 2, aggregate: {agg: [count(*), list(k)]}",
        "unpivot: {columns: [v, w]}, aggregate: {by: variable, agg: [list(value), last(k)]}",
        "explode: {column: day, split: '-'}, aggregate: {by: day, agg: first(k)}",
        "pivot: {by: k, on: v, agg: max(w)}, unpivot: {keep: k, order: columns}",
        "filter: v > 9, aggregate: {agg: count(*)}",
        "aggregate: {by: k, agg: max(day) as last}, filter: last >= today()",
    ] {
        assert_eq!(second_update(steps), Update::Merged, "{steps}");
    }
}

#[test]
fn a_job_that_cannot_be_merged_is_run_afresh_and_says_why() {
    for (steps, words) in [
        ("", "no aggregate or pivot"),
        ("unpivot: {columns: [v, w], order: columns}", "no aggregate or pivot"),
        ("spread: {by: k, columns: v}", "a spread"),
        ("sort: -v, aggregate: {by: k, agg: first(w)}", "a sort"),
        ("filter: day < today(), aggregate: {agg: sum(v)}", "today() may answer differently"),
        ("aggregate: {agg: 'sum(v) filter (where day < now())'}", "now() may answer"),
    ] {
        let update = second_update(steps);
        assert!(matches!(&update, Update::Afresh(why) if why.contains(words)), "{update:?}");
    }
}

#[test]
fn a_job_that_reads_the_clock_is_never_left_as_it_is() {
    for steps in [
        "filter: day < today(), aggregate: {agg: count(*)}",
        "pivot: {by: day, on: k}, filter: day < current_date",
    ] {
        let mut site = Site::new(&format!("steps: [{steps}]"));
        site.write("a.csv", "k,day\na,2025-01-05\n");
        site.run();
        let before = site.read("out.csv");
        site.now = "2025-02-01".into();
        site.run();
        assert_ne!(site.read("out.csv"), before);
    }
}

#[test]
fn rows_left_out_are_counted_over_all_runs() {
    let pivot = "pivot: {by: '', on: k, values: [a], agg: sum(v)}";
    let require = "require: {condition: v < 9, otherwise: drop}";
    let site = Site::new(&format!("steps: [filter: v > 0, {require}, {pivot}]"));
    site.write("a.parquet", site.encoded("a.parquet", "k,v\nb,0\n"));
    site.write("b.csv", "k,v\na,1\nb,2\nb,0\na,9\n");
    site.run();
    site.append("b.csv", "c,3\nb,4");
    for _ in 0..2 {
        site.write("c.csv", "k,v\n");
        let (report, fresh) = (site.run(), site.fresh().write().unwrap());
        assert_eq!((&report.left_out, &report.unmet), (&fresh.left_out, &fresh.unmet));
        assert_eq!(report.left_out[&Cause::OtherValues], 3);
    }
    assert_eq!(site.incremental().status().unwrap().rows_counted, 7);
}

#[test]
fn a_changed_job_rebuilds() {
    let mut site = Site::new(LISTS);
    site.write("a.csv", "k,v\na,1\n");
    site.merges(1);
    for change in ["timezone: Asia/Tokyo", "read: {null: '1'}"] {
        site.job = format!("{change}\n{LISTS}");
        site.rebuilds("the job has changed");
    }
    assert!(has_note(&site.incremental().limit(1).write().unwrap(), "rebuilt from all rows"));
}

struct Same(Option<&'static str>);

impl ScalarFunction for Same {
    fn name(&self) -> &str {
        "same"
    }

    fn bind(&self, _: &mut Call) -> Result<Kernel> {
        Ok(Kernel::new(DataType::Int64, |values, _| Ok(Arc::clone(values[0].array()))))
    }

    fn version(&self) -> Option<&str> {
        self.0
    }
}

#[test]
fn a_function_of_your_own_is_trusted_by_its_version() {
    let site = Site::new("steps: [aggregate: {agg: sum(same(v))}]");
    site.write("a.csv", "v\n1\n");
    let run = |version| {
        site.incremental().scalar_function(Arc::new(Same(version))).write().unwrap().update.unwrap()
    };
    assert!(matches!([run(None), run(None)], [Update::Afresh(_), Update::Afresh(_)]));
    assert!(matches!([run(Some("1")), run(Some("1"))], [Update::Rebuilt(_), Update::Unchanged]));
    assert!(matches!(run(Some("2")), Update::Rebuilt(_)));
}
