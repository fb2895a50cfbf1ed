"""Jobs of other products, which Pivotry runs as they are."""

from typing import Any

import polars as pl

from .forms import Frame, Job, with_sql


def xmpro_count() -> Job:
    keys, values = ["store", "channel"], range(1, 6)
    stage = {
        "staticColumns": keys,
        "pivotColumn": "qty",
        "aggregateType": "Count",
        "possiblePivotValues": list(values),
        "includeTotalColumn": True,
    }
    total = pl.sum_horizontal(f"qty_{value}" for value in values).alias("Total")

    def polars_direct(t: Any) -> Any:
        counts = ((pl.col("qty") == value).sum().alias(f"qty_{value}") for value in values)
        return t.group_by(keys).agg(counts).with_columns(total)

    def polars_cells(t: Any) -> Any:
        counts = (pl.col("len").filter(pl.col("qty") == value).sum().alias(f"qty_{value}") for value in values)
        return t.group_by(*keys, "qty").len().group_by(keys).agg(counts).with_columns(total)

    def query(count: str, table: str) -> str:
        counts = ", ".join(f"{count.format(value)} AS qty_{value}" for value in values)
        rows = f"SELECT store, channel, {counts} FROM {table} GROUP BY store, channel"
        return f'SELECT *, {" + ".join(f"qty_{value}" for value in values)} AS "Total" FROM ({rows})'

    job = Job("xmpro-count", "sales.parquet", [], stage=stage, polars=[polars_direct, polars_cells])
    cells = "(SELECT store, channel, qty, count(*) AS n FROM t GROUP BY store, channel, qty)"
    with_sql(job, lambda _: query("count(qty) FILTER (WHERE qty = {})", "t"))
    return with_sql(job, lambda _: query("sum(CASE WHEN qty = {} THEN n ELSE 0 END)", cells))


def streamsets(name: str, source: str, stage: dict[str, Any], column: str, item: str) -> Job:
    """Null and empty lists give no row."""
    job = Job(name, source, [], stage=stage)
    job.polars.append(lambda t: t.explode(column, empty_as_null=False, keep_nulls=False).rename({column: item}))
    functions = {"duckdb": "unnest", "datafusion": "unnest", "clickhouse": "arrayJoin"}
    return with_sql(job, lambda peer: f"SELECT id, store, {functions[peer]}({column}) AS {item} FROM t")


def datastage_horizontal() -> Job:
    """The stage keeps each input row's outputs together, so the peers must too."""
    weeks = [f"wk{week:04d}" for week in range(20)]
    grid = [{"name": "id"}, {"name": "store"}, {"name": "amount", "derivation": weeks}]
    stage = {"pivotType": "Horizontal", "pivotIndex": True, "pivotProperties": grid}
    job = Job("datastage-horizontal", "wide.parquet", [], stage=stage, is_ordered=True)
    index = pl.int_range(pl.len()) % len(weeks)

    def exploding(row: Any) -> Frame:
        return lambda t: t.select("id", "store", amount=row).explode("amount").with_columns(Pivot_index=index)

    job.polars += [exploding(pl.concat_arr(weeks)), exploding(pl.concat_list(weeks))]
    values, places = f"[{', '.join(weeks)}]", list(range(len(weeks)))
    unnested = f'SELECT id, store, unnest({values}) AS amount, unnest({places}) AS "Pivot_index" FROM t'
    numbered = ", ".join(f"{week} AS '{place}'" for place, week in enumerate(weeks))
    job.duckdb += [
        unnested,
        f"SELECT id, store, amount, n::BIGINT AS Pivot_index FROM t UNPIVOT INCLUDE NULLS (amount FOR n IN ({numbered}))",
    ]
    job.datafusion.append(unnested)
    job.clickhouse.append(
        f"SELECT id, store, amount, Pivot_index FROM t ARRAY JOIN {values} AS amount, {places} AS Pivot_index"
    )
    return job


def datastage_vertical() -> Job:
    """A group's rows must fill its arrays in input order, which of the peers only DuckDB and Polars can promise."""
    size = 4
    names = ["amount", *(f"amount_{slot}" for slot in range(1, size))]
    grid = [{"name": "customer", "groupBy": True}, {"name": "amount", "pivot": True, "aggregationFunctions": ["Sum"]}]
    stage = {"pivotType": "Vertical", "arraySize": size, "pivotIndex": True, "pivotProperties": grid}

    def polars_numbered(t: Any) -> Any:
        rows = t.select("customer", "amount", n=pl.int_range(pl.len()).over("customer"))
        slots = (
            pl.when(pl.col("n") % size == slot).then("amount").max().alias(name) for slot, name in enumerate(names)
        )
        return rows.group_by("customer", Pivot_index=pl.col("n") // size).agg(*slots, amount_sum=pl.sum("amount"))

    def polars_lists(t: Any) -> Any:
        arrays = pl.int_ranges((pl.col("amount").list.len() + size - 1) // size)
        rows = t.group_by("customer").agg("amount").with_columns(Pivot_index=arrays).explode("Pivot_index")
        item = pl.col("amount").list.get
        slots = (
            item(pl.col("Pivot_index") * size + slot, null_on_oob=True).alias(name) for slot, name in enumerate(names)
        )
        return rows.select("customer", "Pivot_index", *slots).with_columns(amount_sum=pl.sum_horizontal(names))

    rows = "SELECT customer, amount AS v, row_number() OVER () AS line FROM t"
    numbered = f"SELECT customer, v, row_number() OVER (PARTITION BY customer ORDER BY line) - 1 AS n FROM ({rows})"
    slots = ", ".join(f"max(v) FILTER (n % {size} = {slot}) AS {name}" for slot, name in enumerate(names))
    sql = f"SELECT customer, n // {size} AS Pivot_index, {slots}, sum(v) AS amount_sum FROM ({numbered}) GROUP BY 1, 2"
    return Job(
        "datastage-vertical", "sales.parquet", [], stage=stage, duckdb=[sql], polars=[polars_numbered, polars_lists]
    )


def transform(name: str, group_by: dict[str, Any], aggregations: dict[str, Any]) -> Job:
    """A transform gives its rows in the order of their keys, so the peers must too."""
    stage = {"source": {"index": "events"}, "pivot": {"group_by": group_by, "aggregations": aggregations}}
    return Job(name, "events.parquet", [], stage=stage, is_ordered=True)


def elasticsearch_pivot() -> Job:
    day = {"date_histogram": {"field": "ts", "calendar_interval": "day"}}
    kinds = {"total": "sum", "mean": "avg", "most": "max", "n": "value_count"}
    fields = {"total": "value", "mean": "value", "most": "value", "n": "patchy"}
    metrics = {name: {kind: {"field": fields[name]}} for name, kind in kinds.items()}
    job = transform("elasticsearch-pivot", {"kind": {"terms": {"field": "kind"}}, "day": day}, metrics)
    value = pl.col("value")
    job.polars.append(
        lambda t: (
            t.drop_nulls(["kind", "ts"])
            .group_by("kind", day=pl.col("ts").dt.truncate("1d"))
            .agg(total=value.sum(), mean=value.mean(), most=value.max(), n=pl.col("patchy").count())
            .sort("kind", "day")
        )
    )
    sql = """SELECT kind, date_trunc('day', ts) AS day, sum(value) AS total, avg(value) AS mean, max(value) AS most,
        count(patchy) AS n FROM t WHERE kind IS NOT NULL AND ts IS NOT NULL GROUP BY kind, day ORDER BY kind, day"""
    return with_sql(job, lambda _: sql)


def elasticsearch_script() -> Job:
    """The peers have no scripts, so they use their own sum."""
    scripts = {
        "init_script": "state.total = 0.0",
        "map_script": "state.total += doc['value'].value",
        "combine_script": "return state.total",
        "reduce_script": "double total = 0; for (part in states) { total += part } return total",
    }
    job = transform(
        "elasticsearch-script", {"kind": {"terms": {"field": "kind"}}}, {"total": {"scripted_metric": scripts}}
    )
    job.polars.append(lambda t: t.group_by("kind").agg(total=pl.sum("value")).sort("kind"))
    return with_sql(job, lambda _: "SELECT kind, sum(value) AS total FROM t GROUP BY kind ORDER BY kind")


JOBS = [
    xmpro_count(),
    streamsets("streamsets-pivot", "tagged.parquet", {"fieldToPivot": "tags", "newFieldName": "tag"}, "tags", "tag"),
    streamsets("streamsets-pivoter", "orders.parquet", {"listPath": "/items", "newPath": "/item"}, "items", "item"),
    datastage_horizontal(),
    datastage_vertical(),
    elasticsearch_pivot(),
    elasticsearch_script(),
]
