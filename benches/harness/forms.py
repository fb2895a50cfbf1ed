"""One job as Pivotry's steps and as every peer's formulations. A peer is credited with its fastest.

Peers may give their rows in any order, which spares them work that Pivotry does.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import polars as pl

# A query over the table `t`, or a function that makes one and may run others first.
Sql = str | Callable[[Callable[[str], list[Any]]], str]
Frame = Callable[[Any], Any]


@dataclass
class Job:
    name: str
    source: str
    steps: list[dict[str, Any]]
    duckdb: list[Sql] = field(default_factory=list)
    datafusion: list[Sql] = field(default_factory=list)
    clickhouse: list[Sql] = field(default_factory=list)
    spark: list[Sql] = field(default_factory=list)
    polars: list[Frame] = field(default_factory=list)
    pandas: list[Frame] = field(default_factory=list)
    # The job of another product, which Pivotry then runs in place of the steps.
    stage: dict[str, Any] | None = None
    # The native steps that a query stands for, which are timed beside it.
    native: list[dict[str, Any]] | None = None
    # Further flags of `pivotry run`.
    flags: list[str] = field(default_factory=list)
    # Columns that only Pivotry's result has.
    unchecked: list[str] = field(default_factory=list)
    # What pandas reads, as it cannot work that out itself.
    columns: list[str] | None = None
    output: str = "parquet"
    codec: str = "snappy"
    is_ordered: bool = False
    tolerance: float = 1e-9


@dataclass
class Measure:
    """One aggregate. Text that is left out is the same as Pivotry's; `None` means that a peer has none."""

    pivotry: str
    columns: list[str]
    polars: Any
    pandas: str | None = None
    duckdb: str = ""
    datafusion: str | None = ""
    clickhouse: str | None = ""

    def sql(self, peer: str) -> str | None:
        text: str | None = getattr(self, peer)
        return self.pivotry if text == "" else text


# Pivotry's name, then those of Polars, pandas, DuckDB and DataFusion, and ClickHouse.
FUNCTIONS = {
    "sum": ("sum", "sum", "sum({})", "sum({})"),
    "avg": ("mean", "mean", "avg({})", "avg({})"),
    "min": ("min", "min", "min({})", "min({})"),
    "max": ("max", "max", "max({})", "max({})"),
    "count": ("count", "count", "count({})", "count({})"),
    "first": ("first", "first", "first_value({})", "any({})"),
    "median": ("median", "median", "median({})", "quantileExactInclusive(0.5)({})"),
    "stddev": ("std", "std", "stddev({})", "stddevSamp({})"),
    "count_distinct": ("n_unique", "nunique", "count(DISTINCT {})", "uniqExact({})"),
}


def measure(function: str, column: str) -> Measure:
    polars, pandas, sql, clickhouse = FUNCTIONS[function]
    expr, sql = getattr(pl.col(column), polars)(), sql.format(column)
    duckdb = sql.replace("first_value", "first")
    return Measure(f"{function}({column})", [column], expr, pandas, duckdb, sql, clickhouse.format(column))


def with_sql(job: Job, query: Callable[[str], Sql | None]) -> Job:
    """Adds the query that a function gives for each SQL peer, where it gives one."""
    for peer in ("duckdb", "datafusion", "clickhouse"):
        if sql := query(peer):
            getattr(job, peer).append(sql)
    return job


def quoted(names: Sequence[str]) -> str:
    return ", ".join(f'"{name}"' for name in names)


def aggregate(name: str, source: str, by: list[str], measures: list[Measure], **options: Any) -> Job:
    def query(peer: str) -> str | None:
        calls = [each.sql(peer) for each in measures]
        named = ", ".join(f"{call} AS a{i}" for i, call in enumerate(calls))
        return None if None in calls else f"SELECT {quoted(by)}, {named} FROM t GROUP BY {quoted(by)}"

    steps = [{"aggregate": {"by": by, "agg": [f"{each.pivotry} as a{i}" for i, each in enumerate(measures)]}}]
    columns = list(dict.fromkeys(by + [column for each in measures for column in each.columns]))
    job = Job(name, source, steps, columns=columns, **options)
    job.polars.append(lambda t: t.group_by(by).agg(each.polars.alias(f"a{i}") for i, each in enumerate(measures)))
    if all(each.pandas for each in measures):
        named = {f"a{i}": (each.columns[0], each.pandas) for i, each in enumerate(measures)}
        job.pandas.append(lambda t: t.groupby(by, sort=False, dropna=False, as_index=False).agg(**named))
    return with_sql(job, query)


def pivot(name: str, source: str, by: list[str], on: str, cell: Measure, few_columns: bool = True) -> Job:
    """Peers with no pivot get an aggregate with a filter for each value, unless there are very many."""

    def filtered(peer: str) -> Sql | None:
        def query(run: Callable[[str], list[Any]]) -> str:
            texts = [str(each).replace("'", "''") for each in run(f'SELECT DISTINCT "{on}" FROM t') if each is not None]
            cells = ", ".join(f"""{call} FILTER (WHERE "{on}" = '{text}') AS "{text}" """ for text in texts)
            return f"SELECT {quoted(by)}, {cells} FROM t GROUP BY {quoted(by)}"

        call = cell.sql(peer)
        return query if call and few_columns and peer != "duckdb" else None

    def polars_cells(t: Any) -> Any:
        return t.group_by(*by, on).agg(cell.polars.alias("_value")).collect().pivot(on, index=by, values="_value")

    job = Job(name, source, [{"pivot": {"by": by, "on": on, "agg": cell.pivotry}}], columns=[*by, on, *cell.columns])
    job.duckdb.append(f'PIVOT t ON "{on}" USING {cell.sql("duckdb")} GROUP BY {quoted(by)}')
    job.polars.append(polars_cells)
    if reduce := cell.pandas:
        value = cell.columns[0]
        job.pandas.append(
            lambda t: t.groupby([*by, on], sort=False)[value].agg(reduce).unstack().rename(columns=str).reset_index()
        )
    if few_columns and cell.pandas in ("sum", "mean", "min", "max", "first", "median"):
        keys = {"index": by, "values": cell.columns[0], "aggregate_function": cell.pandas}
        job.polars.append(lambda t: t.select(job.columns).collect().pivot(on, **keys))
        job.polars.append(lambda t: t.pivot(on, t.select(pl.col(on).unique()).collect().to_series(), **keys))
    return with_sql(job, filtered)


def unpivot(name: str, source: str, order: str) -> Job:
    keep = ["id", "store"]
    job = Job(name, source, [{"unpivot": {"keep": keep, "order": order}}])
    job.duckdb.append("SELECT * FROM t UNPIVOT INCLUDE NULLS (value FOR variable IN (COLUMNS('wk.*')))")
    # Polars and pandas have only the order by columns.
    if order == "columns":
        job.polars.append(lambda t: t.unpivot(index=keep))
        job.pandas.append(lambda t: t.melt(keep))
    return job


def explode(name: str, source: str, column: str) -> Job:
    job = Job(name, source, [{"explode": {"column": column}}])
    job.polars.append(lambda t: t.explode(column))
    job.pandas.append(lambda t: t.explode(column))
    functions = {"duckdb": "unnest", "datafusion": "unnest", "clickhouse": "arrayJoin"}
    return with_sql(job, lambda peer: f"SELECT id, store, {functions[peer]}({column}) AS {column} FROM t")


def convert(name: str, source: str, **options: Any) -> Job:
    job = Job(name, source, [], polars=[lambda t: t], pandas=[lambda t: t], **options)
    return with_sql(job, lambda _: "SELECT * FROM t")
