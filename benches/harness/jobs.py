"""The jobs: the main ones, and a broader set so that nothing is left slow."""

from typing import Any

import polars as pl

from .forms import Job, Measure, aggregate, convert, explode, measure, pivot, unpivot, with_sql

SALES, EVENTS, GROUPS = "sales.parquet", "events.parquet", "groups.parquet"
AMOUNT, VALUE = measure("sum", "amount"), measure("sum", "value")
ROWS = Measure("count(*)", [], pl.len())


def explode_pivot() -> Job:
    def polars(t: Any) -> Any:
        items = t.select("store", "items").explode("items").unnest("items")
        cells = items.group_by("store", "category").agg(pl.col("price").sum()).collect()
        return cells.pivot("category", index="store", values="price")

    steps: list[dict[str, Any]] = [
        {"explode": {"column": "items", "as": "item"}},
        {"pivot": {"by": "store", "on": "item.category", "agg": "sum(item.price)"}},
    ]
    sql = "PIVOT (SELECT store, unnest(items, recursive := true) FROM t) ON category USING sum(price) GROUP BY store"
    return Job("explode-pivot", "orders.parquet", steps, duckdb=[sql], polars=[polars])


def totals() -> Job:
    cells = """SELECT coalesce(store, 'Total') AS store, coalesce(month, 'Total') AS month, avg(amount) AS cell
        FROM t GROUP BY CUBE (t.store, t.month)"""
    sql = f"PIVOT ({cells}) ON month USING first(cell) GROUP BY store"

    def polars(t: Any) -> Any:
        sums = t.group_by("store", "month").agg(pl.col("amount").sum(), pl.len()).collect()
        for key in ("store", "month"):
            sums = pl.concat([sums, sums.with_columns(pl.lit("Total").alias(key))])
        means = sums.group_by("store", "month").agg(pl.col("amount").sum() / pl.col("len").sum())
        return means.pivot("month", index="store", values="amount")

    steps = [{"pivot": {"by": "store", "on": "month", "agg": "avg(amount)", "totals": "both"}}]
    return Job("totals", SALES, steps, duckdb=[sql], polars=[polars])


def spread() -> Job:
    def polars(t: Any) -> Any:
        lists = t.group_by("customer").agg("amount").collect()
        slots = range(lists["amount"].list.len().max())
        items = (pl.col("amount").list.get(i, null_on_oob=True).alias(f"amount_{i + 1}") for i in slots)
        return lists.select("customer", *items)

    return Job("spread", SALES, [{"spread": {"by": "customer", "columns": "amount"}}], polars=[polars])


def sort(name: str, keys: list[str], limit: int | None = None) -> Job:
    columns = ["ts", "kind", "skewed", "value"]
    steps: list[dict[str, Any]] = [{"select": columns}, {"sort": keys}, *([{"limit": limit}] if limit else [])]
    job = Job(name, EVENTS, steps, columns=columns, is_ordered=True)
    job.polars.append(lambda t: t.select(columns).sort(keys).slice(0, limit))
    job.pandas.append(lambda t: t.sort_values(keys)[:limit])
    sql = f"SELECT {', '.join(columns)} FROM t ORDER BY {', '.join(keys)}" + (f" LIMIT {limit}" if limit else "")
    return with_sql(job, lambda _: sql)


def expressions() -> Job:
    where, key, total = "qty > 2 and channel <> 'channel0'", "upper(store)", "sum(amount * qty * 1.2)"
    steps: list[dict[str, Any]] = [{"filter": where}, {"aggregate": {"by": f"{key} as k", "agg": f"{total} as a"}}]
    job = Job("expressions", SALES, steps)
    job.polars.append(
        lambda t: (
            t.filter((pl.col("qty") > 2) & (pl.col("channel") != "channel0"))
            .group_by(k=pl.col("store").str.to_uppercase())
            .agg(a=(pl.col("amount") * pl.col("qty") * 1.2).sum())
        )
    )
    return with_sql(job, lambda _: f"SELECT {key} AS k, {total} AS a FROM t WHERE {where} GROUP BY {key}")


def filtered() -> Job:
    where = "amount > 100 and month = 'm03'"
    job = Job("filter", SALES, [{"filter": where}])
    job.polars.append(lambda t: t.filter((pl.col("amount") > 100) & (pl.col("month") == "m03")))
    return with_sql(job, lambda _: f"SELECT * FROM t WHERE {where}")


def db_benchmark() -> list[Job]:
    """Its group-by questions, but for the eighth, which needs a window."""
    v1, v3 = measure("sum", "v1"), measure("sum", "v3")
    gap = Measure("max(v1) - min(v2)", ["v1", "v2"], pl.col("v1").max() - pl.col("v2").min())
    r2 = Measure("power(corr(v1, v2), 2)", ["v1", "v2"], pl.corr("v1", "v2") ** 2, clickhouse=None)
    questions = {
        1: (["id1"], [v1]),
        2: (["id1", "id2"], [v1]),
        3: (["id3"], [v1, measure("avg", "v3")]),
        4: (["id4"], [measure("avg", column) for column in ("v1", "v2", "v3")]),
        5: (["id6"], [v1, measure("sum", "v2"), v3]),
        6: (["id4", "id5"], [measure("median", "v3"), measure("stddev", "v3")]),
        7: (["id3"], [gap]),
        9: (["id2", "id4"], [r2]),
        10: ([f"id{i}" for i in range(1, 7)], [v3, ROWS]),
    }
    return [aggregate(f"db-benchmark-{n}", GROUPS, by, measures) for n, (by, measures) in questions.items()]


MAIN = [
    pivot("pivot-small", SALES, ["store"], "month", AMOUNT),
    pivot("pivot-tall", SALES, ["customer"], "month", AMOUNT),
    pivot("pivot-wide", SALES, ["store"], "day", measure("sum", "qty"), few_columns=False),
    pivot("pivot-text", SALES, ["sku"], "channel", measure("avg", "amount")),
    pivot("pivot-sensors", "readings.parquet", ["ts"], "sensor", measure("first", "value")),
    pivot("pivot-csv", "sales.csv", ["store"], "month", AMOUNT),
    aggregate("aggregate", SALES, ["store", "day"], [AMOUNT, measure("avg", "qty"), measure("max", "amount")]),
    aggregate("distinct", SALES, ["store"], [measure("count_distinct", "customer")]),
    unpivot("unpivot-rows", "wide.parquet", "rows"),
    unpivot("unpivot-columns", "wide.parquet", "columns"),
    explode("explode-text", "tagged.parquet", "tags"),
    explode("explode-struct", "orders.parquet", "items"),
    explode_pivot(),
    convert("convert-csv", "sales.csv"),
    convert("convert-zstd", SALES, codec="zstd"),
]

LAST = Measure(
    "last(value order by ts)",
    ["value", "ts"],
    pl.col("value").get(pl.col("ts").arg_max()),
    duckdb="arg_max(value, ts)",
    datafusion="last_value(value ORDER BY ts)",
    clickhouse="argMax(value, ts)",
)
LIST = Measure("list(qty)", ["qty"], pl.col("qty"), datafusion="array_agg(qty)", clickhouse="groupArray(qty)")
ESTIMATE = Measure(
    "approx_count_distinct(customer)",
    ["customer"],
    pl.col("customer").approx_n_unique(),
    datafusion="approx_distinct(customer)",
    clickhouse="uniqHLL12(customer)",
)
STORAGES = ["polars.parquet", "duckdb.parquet", "zstd.parquet", "plain.parquet", "one-group.parquet", "files", "jsonl"]

BREADTH = [
    pivot("median", SALES, ["store"], "month", measure("median", "amount")),
    aggregate("stddev", SALES, ["store"], [measure("stddev", "amount"), measure("min", "amount")]),
    aggregate("distinct-text", SALES, ["month"], [measure("count_distinct", "sku")]),
    # DuckDB's estimate is the least exact.
    aggregate("distinct-estimate", SALES, ["store"], [ESTIMATE], tolerance=0.2),
    aggregate("list", SALES, ["sku"], [LIST]),
    aggregate("ordered-last", EVENTS, ["random_id"], [LAST]),
    totals(),
    spread(),
    sort("sort", ["ts"]),
    sort("sort-two-keys", ["kind", "ts"]),
    sort("sort-top", ["ts"], limit=100),
    filtered(),
    expressions(),
    pivot("several-keys", SALES, ["store", "channel", "qty"], "month", AMOUNT),
    *(pivot(f"{key}-keys", EVENTS, [key], "kind", VALUE) for key in ("random_id", "url", "skewed", "sorted")),
    aggregate("unique-keys", EVENTS, ["unique"], [VALUE]),
    pivot("nulls", EVENTS, ["region"], "kind", measure("avg", "patchy")),
    pivot("decimals", EVENTS, ["region"], "kind", measure("sum", "price")),
    pivot("sparse-columns", "genes.parquet", ["cell"], "gene", measure("sum", "reads"), few_columns=False),
    unpivot("unpivot-2000-rows", "wider.parquet", "rows"),
    unpivot("unpivot-2000-columns", "wider.parquet", "columns"),
    explode("long-lists", "series.parquet", "points"),
    convert("csv-out", SALES, output="csv"),
    *(pivot(f"from-{how.split('.')[0]}", f"sales.{how}", ["store"], "month", AMOUNT) for how in STORAGES),
    *db_benchmark(),
]

IN_MEMORY = [job for job in MAIN if job.name.startswith("pivot-") and job.source.endswith(".parquet")]
