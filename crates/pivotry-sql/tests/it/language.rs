//! What Spark's answers cannot show: where we differ on purpose, and the limits of a query.

use pivotry::arrow::array::{Array, StructArray, record_batch};
use pivotry::{Run, Sql};
use pivotry_base::spell::spell;

use crate::spark::run;

/// The rows as JSON objects.
fn answer(run: Run) -> Vec<String> {
    let rows = spell(&StructArray::from(run.collect().unwrap().0)).unwrap();
    (0..rows.len()).map(|row| rows.value(row).to_owned()).collect()
}

fn refusal(query: &str) -> String {
    run(query).collect().unwrap_err().message().to_owned()
}

#[test]
fn columns_that_differ_only_in_case_are_an_error_only_if_named() {
    let rows = record_batch!(("id", Int64, [1]), ("v", Int64, [2]), ("V", Int64, [3])).unwrap();
    let run = |query| Run::from_batches(rows.schema(), vec![rows.clone()]).sql(Sql::new(query));
    assert_eq!(answer(run("SELECT * FROM input WHERE ID = 1")), [r#"{"id":1,"v":2,"V":3}"#]);
    assert_eq!(answer(run("SELECT b FROM input AS r(a, b, c)")), [r#"{"b":2}"#]);
    let error = run("SELECT v FROM input").collect().unwrap_err();
    assert_eq!(error.message(), "the column name 'v' is ambiguous");
}

#[test]
fn a_repeated_name_gets_a_number_that_is_free() {
    let query = "SELECT n, n, id AS n_2 FROM t WHERE id = 1";
    assert_eq!(answer(run(query)), [r#"{"n":10,"n_3":10,"n_2":1}"#]);
}

#[test]
fn in_with_a_subquery_is_null_where_it_cannot_be_known() {
    let query = "SELECT n IN (SELECT m FROM u) AS a FROM t WHERE id IN (1, 4) ORDER BY id";
    assert_eq!(answer(run(query)), [r#"{"a":true}"#, r#"{"a":null}"#]);
}

#[test]
fn a_left_join_to_a_generator_keeps_every_row() {
    let query = "SELECT id, col FROM nested LEFT JOIN LATERAL explode(tags) WHERE id = 2";
    assert_eq!(answer(run(query)), [r#"{"id":2,"col":null}"#]);
}

#[test]
fn nesting_past_the_limit_is_refused() {
    let forms = [
        ("(", ")"),
        ("abs(", ")"),
        ("NOT ", ""),
        ("- ", ""),
        ("CASE WHEN true THEN ", " END"),
        ("(SELECT ", ")"),
        ("a[", "]"),
        ("a -> ", ""),
        ("* FROM (SELECT ", ")"),
    ];
    for (open, close) in forms {
        let query = format!("SELECT {}1{}", open.repeat(1000), close.repeat(1000));
        assert_eq!(refusal(&query), "the query is nested more than 256 deep", "{open}");
    }
}

#[test]
fn deep_nesting_within_the_limit_runs() {
    let calls =
        format!("SELECT {}id{} AS a FROM t WHERE id = 1", "abs(".repeat(120), ")".repeat(120));
    let queries = format!("{}SELECT 1 AS a{}", "SELECT * FROM (".repeat(250), ")".repeat(250));
    for query in [calls, queries] {
        assert_eq!(answer(run(&query)), [r#"{"a":1}"#]);
    }
}

#[test]
fn long_chains_run_or_are_refused() {
    let sum =
        |terms: usize| format!("SELECT id{} AS a FROM t WHERE id = 1", " + id".repeat(terms - 1));
    assert_eq!(answer(run(&sum(120))), [r#"{"a":120}"#]);
    for query in [sum(20_000), format!("SELECT 1 FROM t{}", " JOIN t".repeat(20_000))] {
        assert!(refusal(&query).starts_with("the query chains more than"));
    }
    let choices: Vec<_> = (7..600).map(|id| format!("id BETWEEN {id} AND {id}")).collect();
    let query = format!("SELECT id FROM t WHERE {}", choices.join(" OR "));
    assert_eq!(answer(run(&query)), [r#"{"id":7}"#]);
}

#[test]
fn a_short_query_cannot_stand_for_a_vast_plan() {
    let doubled = |n: usize| format!(", t{n} AS (TABLE t{m} UNION ALL TABLE t{m})", m = n - 1);
    let query =
        format!("WITH t0 AS (SELECT 1){} TABLE t40", (1..=40).map(doubled).collect::<String>());
    assert!(refusal(&query).contains("more than 10000 subqueries"));

    let doubled = |n: usize| format!(", a{m} + a{m} AS a{n}", m = n - 1);
    let query = format!("SELECT id AS a0{} FROM t", (1..=40).map(doubled).collect::<String>());
    assert!(refusal(&query).ends_with("is too long an expression"));
}

#[test]
fn a_random_table_cannot_be_named_twice() {
    for draw in ["SELECT id, uuid() FROM t", "SELECT id FROM t WHERE rand() < 2"] {
        let with = format!("WITH a AS ({draw}), b AS (SELECT id FROM a)");
        assert_eq!(answer(run(&format!("{with} SELECT max(id) AS n FROM b"))), [r#"{"n":7}"#]);
        for rest in ["a JOIN b USING (id)", "b WHERE id NOT IN (SELECT id FROM b)"] {
            let message = refusal(&format!("{with} SELECT id FROM {rest}"));
            assert!(message.contains("is drawn at random"), "{message}");
        }
    }
}

#[test]
fn a_plan_is_explained_in_the_words_of_the_query() {
    let plan = run("SELECT g, sum(n * (id + 1)) AS s FROM t GROUP BY g").explain().unwrap();
    assert!(plan.contains("sum(n * (id + 1)) as sum#"), "{plan}");
}
