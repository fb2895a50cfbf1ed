//! The reshaping clauses in a DataFusion session of the user's own.

use datafusion::arrow::util::pretty::pretty_format_batches;
use datafusion::error::Result;
use datafusion::prelude::SessionContext;
use insta::assert_snapshot;

const TABLE: &str = "CREATE TABLE sales (store TEXT, kind TEXT, a INT, b DOUBLE, tags TEXT[]) AS VALUES
    ('Leeds', 'tea', 1, 0.5, ['x', 'y']), ('Leeds', 'tea', 2, NULL, []), ('York', 'jam', NULL, 1.5, ['x'])";

/// What each query gives through the returned session, or else through the user's own.
fn answers(queries: &[&str], is_own: bool) -> String {
    let answers = async {
        let own = SessionContext::new();
        own.sql(TABLE).await?;
        let (reshaping, mut shown) = (pivotry_sql::register(&own)?, String::new());
        for query in queries {
            let planned = if is_own { own.sql(query).await } else { reshaping.sql(query).await };
            let answer = match planned {
                Ok(rows) => pretty_format_batches(&rows.collect().await?)?.to_string(),
                Err(error) => error.strip_backtrace(),
            };
            shown += &format!("{query}\n{answer}\n\n");
        }
        Result::<_>::Ok(shown)
    };
    tokio::runtime::Builder::new_multi_thread().build().unwrap().block_on(answers).unwrap()
}

#[test]
fn the_session_itself_gains_pivot_and_unpivot() {
    let queries = [
        "SELECT * FROM (SELECT store, kind, a FROM sales) PIVOT (SUM(a) AS Total, count(*) FOR kind IN ('tea', 'jam' AS J)) ORDER BY store",
        "SELECT p.store, p.tea / 2 AS half FROM (SELECT store, kind, a FROM sales) PIVOT (sum(a) FOR kind IN ('tea')) p ORDER BY 1",
        "SELECT store, k, v FROM sales UNPIVOT (v FOR k IN (a, b AS bee)) ORDER BY v",
        "SELECT k, count(*) FROM sales UNPIVOT INCLUDE NULLS (v FOR k IN (a, b)) GROUP BY k ORDER BY k",
        "SELECT * FROM sales UNPIVOT (v FOR k IN (a, kind))",
    ];
    assert_snapshot!(answers(&queries, true));
}

#[test]
fn the_returned_session_has_lateral_view_too() {
    let queries = [
        "SELECT store, t.tag FROM sales LATERAL VIEW explode(tags) t AS tag WHERE tag = 'x' ORDER BY store",
        "SELECT s.a, pos, col FROM sales s LATERAL VIEW OUTER posexplode(s.tags) t WHERE a > 0 ORDER BY a, pos",
        "SELECT k, sum(v) FROM sales LATERAL VIEW stack(2, 'a', a, 'b', b) t AS k, v GROUP BY k ORDER BY k",
        "SELECT * FROM sales LATERAL VIEW upper(kind) t",
    ];
    assert_snapshot!(answers(&queries, false));
}
