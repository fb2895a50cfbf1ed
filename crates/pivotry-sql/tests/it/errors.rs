//! What a wrong query is told, and which part of it the error points at.

use insta::assert_snapshot;

use crate::spark::run;

/// Each query, with its place underlined and its error below.
fn errors(queries: &[&str]) -> String {
    let shown = queries.iter().map(|query| {
        let error = run(query).collect().expect_err(query);
        let span = error.location().map_or(0..0, |location| location.span.clone());
        let (before, width) = (query[..span.start].chars().count(), query[span].chars().count());
        format!("{query}\n{}{}\n{error}\n", " ".repeat(before), "^".repeat(width.max(1)))
    });
    shown.collect::<Vec<_>>().join("\n")
}

#[test]
fn only_one_query_over_its_own_tables_runs() {
    assert_snapshot!(errors(&[
        "DROP TABLE t",
        "create table x as select 1",
        "WITH a AS (SELECT 1) INSERT INTO t SELECT * FROM a",
        "COPY t TO 'x.csv'",
        "SET spark.sql.ansi.enabled = true",
        "EXPLAIN SELECT 1",
        "SELECT * INTO copy FROM t",
        "SELECT 1; SELECT 2",
        "SELECT * FROM parquet.`x.parquet`",
        "SELECT * FROM 'x.csv'",
        "SELECT * FROM read_csv('x.csv')",
        "SELECT * FROM information_schema.tables",
    ]));
}

#[test]
fn bad_syntax() {
    assert_snapshot!(errors(&[
        "SELEC 1",
        "SELECT g, FROM t",
        "SELECT 'größe, g FROM t",
        "SELECT (n + 1 FROM t",
        "SELECT n) FROM t",
        "SELECT n AS 'total' FROM t",
        "SELECT n FROM t WHERE",
        "SELECT n FROM t WHERE g = ${kind}",
        "SELECT * FROM t OUTER JOIN u",
        "SELECT CAST(n AS NUMBER) FROM t",
        "SELECT 300Y",
        "SELECT ts + INTERVAL '3' FROM t",
        "SELECT DATE '2024-13-01'",
    ]));
}

#[test]
fn unknown_and_ambiguous_names() {
    assert_snapshot!(errors(&[
        "SELECT * FROM nestde",
        "SELECT 'größe', usrId FROM t",
        "SELECT t.label FROM t",
        "SELECT t.id FROM t AS other",
        "SELECT params.page FROM odd",
        "SELECT home.twon FROM nested",
        "SELECT g FROM t JOIN u ON n = m",
        "SELECT uper(g) FROM t",
        "SELECT sum(n) OVER w FROM t",
        "SELECT id FROM t ORDER BY 2",
    ]));
}

#[test]
fn clauses_that_do_not_fit() {
    assert_snapshot!(errors(&[
        "SELECT g, n + 1 FROM t GROUP BY g",
        "SELECT g FROM t WHERE count(*) > 1",
        "SELECT id FROM t WHERE n",
        "SELECT id, g FROM t UNION SELECT m FROM u",
        "SELECT id FROM t UNION SELECT tags FROM nested",
        "SELECT rand() AS r, r * 2",
        "SELECT (SELECT m FROM u)",
        "SELECT (SELECT label FROM u WHERE u.g = t.g) FROM t",
        "SELECT explode(nums) + 1 FROM nested",
        "SELECT id FROM nested LATERAL VIEW explode(id) v AS a",
        "SELECT id FROM nested LATERAL VIEW posexplode(tags) v AS a",
        "SELECT * FROM u PIVOT (m FOR g IN ('a'))",
        "SELECT * FROM u PIVOT (sum(m) FOR g IN (SELECT g FROM t))",
        "SELECT * FROM wide UNPIVOT (v FOR k IN (q1, note1))",
    ]));
}
