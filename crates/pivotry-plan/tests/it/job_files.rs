//! Reading job files.

use std::collections::BTreeMap;

use insta::assert_snapshot;
use pivotry_base::{Format, Result};
use pivotry_plan::job::{
    Aggregate, Explode, Job, Order, Others, Pivot, PivotValue, Spread, Step, Totals, Unpivot,
};

use crate::table::{binder, explained, table};

fn parse(text: &str) -> Result<Job> {
    let params = [("column", "a], limit: [1"), ("name", "O'Brien"), ("n", "3")];
    Job::parse(
        text,
        Some("job.yaml"),
        &BTreeMap::from(params.map(|(key, value)| (key.into(), value.into()))),
    )
}

fn steps(text: &str) -> Vec<Step> {
    parse(text).unwrap().steps
}

#[test]
fn keys_and_builder_methods_make_the_same_steps() {
    let file = steps(
        "steps:
  - aggregate: {by: &keys [a, b], agg: count(*)}
  - pivot: {by: [], on: k, agg: v, values: [007, null, [a, b]], others: error, names: '{value}', fill: 0.50, totals: both, max_columns: 9}
  - unpivot: {keep: [2022], columns: 'wk*', names_to: n, values_to: v, pattern: p, sets: {z: [z1, z2], a: a1}, position: i, drop_nulls: true, cast: text, order: columns}
  - explode: {column: c, as: item, keep: true, position: i, drop_empty: true, split: ' ', trim: true}
  - spread: {by: *keys, columns: c, size: 2, agg: sum(c), position: i, max_columns: 9}
  - flatten:
  - limit: 5",
    );
    let values = [PivotValue::from("007"), None.into(), ["a", "b"].into()];
    let pivot = Pivot::new().by([""; 0]).on(["k"]).agg(["v"]).values(values).others(Others::Error);
    let unpivot =
        Unpivot::new().keep(["2022"]).columns(["wk*"]).names_to(["n"]).values_to("v").pattern("p");
    let unpivot = unpivot.set("z", ["z1", "z2"]).set("a", ["a1"]).position("i").drop_nulls(true);
    let explode = Explode::new().column(["c"]).as_(["item"]).keep(true).position("i");
    let spread = Spread::new().by(["a", "b"]).columns(["c"]).size(2).agg(["sum(c)"]);
    let built = [
        Aggregate::new().by(["a", "b"]).agg(["count(*)"]).into(),
        pivot.names("{value}").fill("0.50").totals(Totals::Both).max_columns(9).into(),
        unpivot.cast("text").order(Order::Columns).into(),
        explode.drop_empty(true).split(" ").trim(true).into(),
        spread.position("i").max_columns(9).into(),
        Step::Flatten(Vec::new()),
        Step::Limit(5),
    ];
    assert_eq!(file, built);
}

#[test]
fn json_and_what_other_programs_write_are_read() {
    let pivot = [Step::from(Pivot::new().on(["k"]))];
    assert_eq!(steps("{\n\t\"steps\":[{\"pivot\":{\"on\":[\"\\u006b\"],\"by\":null}}]\n}"), pivot);
    assert_eq!(steps("\u{feff}---\r\nsteps:\r\n- pivot:\r\n    true: k\r\n---\r\n"), pivot);
}

#[test]
fn read_and_write_options_keep_their_spelling() {
    let job = parse(
        "read: {null: [NULL, -999], sheet: 2, type: {zip: text}, decimal: ','}\nwrite: {to: jsonl}",
    )
    .unwrap();
    assert_eq!(job.read.null, ["NULL", "-999"]);
    assert_eq!((job.read.sheet.as_deref(), job.read.decimal), (Some("2"), Some(',')));
    assert_eq!((job.read.types["zip"].as_str(), job.write.to), ("text", Some(Format::Jsonl)));
}

#[test]
fn a_parameter_stays_one_value() {
    let job = parse("input: ${name}'s.csv\nsteps: [{drop: [${column}, $${n}]}, {filter: who = '${name}'}, {limit: ${n}}]").unwrap();
    assert_eq!(job.input[0].to_str(), Some("O'Brien's.csv"));
    let dropped = Step::Drop(vec!["a], limit: [1".into(), "${n}".into()]);
    assert_eq!(job.steps, [dropped, Step::Filter("who = 'O''Brien'".into()), Step::Limit(3)]);
}

#[test]
fn paths_start_at_the_job_file() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("job.yaml");
    std::fs::write(&file, "input: [a.csv, '-', /b.csv]\noutput: out.csv\nread: {rejects: bad.csv}")
        .unwrap();
    let job = Job::from_file(&file, &BTreeMap::new()).unwrap();
    assert_eq!(job.input, [folder.path().join("a.csv"), "-".into(), "/b.csv".into()]);
    assert_eq!(job.output, Some(folder.path().join("out.csv")));
    assert_eq!(job.read.rejects, Some(folder.path().join("bad.csv")));
}

#[test]
fn a_mistake_in_an_expression_is_placed_in_the_file() {
    let [Step::Filter(text)] = &steps("# é\nsteps:\n  - filter: \"word = 'é' and mony > 0\"")[..]
    else {
        panic!()
    };
    let error = binder(None).filter(text, &table().schema()).unwrap_err();
    assert_eq!(error.to_string(), "job.yaml:3: unknown column 'mony'\nhelp: did you mean 'money'?");
    assert!(explained(&error).contains("at `mony`"));
}

#[test]
fn mistakes_are_shown_at_their_place() {
    let laughs: String = (1..30).map(|n| format!("k{n}: &k{n} [*k{0}, *k{0}]\n", n - 1)).collect();
    let jobs = [
        "",
        "- filter: a",
        "step: []",
        "steps: [{pivott: {}}]",
        "steps: [{pivot: {by: a}}]",
        "steps: [{pivot: {onn: a}}]",
        "steps: [{pivot: {on: a, totals: all}}]",
        "steps:\n- explode:\n  column: a",
        "steps: [{explode: {column: a, keep: yes}}]",
        "steps: [{limit: -1}]",
        "steps: [{filter: [a, b]}]",
        "steps: [{pivot: {on: a, names: {value}}}]",
        "steps: [limit]",
        "steps:\n- filter: \"a b\" > 0",
        "input: a\ninput: b",
        "input: ${nme}",
        "write: {to: xls}",
        "input: a\n---\ninput: b",
        &"[".repeat(100_000),
        &format!("k0: &k0 a\n{laughs}"),
    ];
    assert_snapshot!(jobs.map(|job| explained(&parse(job).unwrap_err())).join("\n"));
}

#[test]
fn values_on_a_command_line_are_split_once() {
    let values = PivotValue::parse_list("jan, 'Smith, J',null,'null',(none)", 1);
    assert_eq!(
        values,
        [Some("jan"), Some("Smith, J"), None, Some("null"), Some("(none)")].map(Into::into)
    );
    assert_eq!(PivotValue::parse_list("(1,a),[2, b]", 2), [["1", "a"].into(), ["2", "b"].into()]);
}

#[test]
fn the_schema_offers_only_keys_that_are_read() {
    let schema = Job::json_schema();
    let places = [
        ("ReadOptions", "read: {KEY: }".to_owned()),
        ("WriteOptions", "write: {KEY: }".to_owned()),
    ];
    let steps = ["Require", "Aggregate", "Pivot", "Unpivot", "Explode", "Spread"];
    let steps =
        steps.map(|step| (step, format!("steps: [{{{}: {{KEY: }}}}]", step.to_lowercase())));
    for (definition, job) in places.into_iter().chain(steps) {
        for key in schema["definitions"][definition]["properties"].as_object().unwrap().keys() {
            let refusal =
                parse(&job.replace("KEY", key)).err().map(|error| error.message().to_owned());
            assert!(
                refusal.as_ref().is_none_or(|refusal| refusal.contains("needs the key")),
                "{refusal:?}"
            );
        }
    }
}
