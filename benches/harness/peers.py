"""How each peer runs a formulation, from a file to a file or on an Arrow table in memory."""

import os
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import polars as pl
import pyarrow.parquet as pq

from .forms import Frame, Job, Sql

Attempt = Callable[[], object]


@dataclass
class Task:
    job: Job
    source: Path
    output: Path
    in_memory: bool
    duckdb_settings: dict[str, Any] = field(default_factory=dict)

    @property
    def files(self) -> str:
        return str(self.source / "*.parquet" if self.source.is_dir() else self.source)

    def by_format(self, **choices: Any) -> Any:
        return choices[self.files.rsplit(".", 1)[1]]


def text_of(sql: Sql, first_column: Callable[[str], list[Any]]) -> str:
    return sql if isinstance(sql, str) else sql(first_column)


def with_polars(query: Frame, task: Task) -> Attempt:
    if task.in_memory:
        frame = pl.DataFrame(pq.read_table(task.source))
        return lambda: query(frame.lazy()).lazy().collect()

    def attempt() -> None:
        scan = task.by_format(parquet=pl.scan_parquet, csv=pl.scan_csv, jsonl=pl.scan_ndjson)
        result = query(scan(task.files, try_parse_dates=True) if scan is pl.scan_csv else scan(task.files))
        write = getattr(result, f"{'sink' if isinstance(result, pl.LazyFrame) else 'write'}_{task.job.output}")
        write(task.output, **({"compression": task.job.codec} if task.job.output == "parquet" else {}))

    return attempt


def with_pandas(query: Frame, task: Task) -> Attempt:
    import pandas as pd

    def read() -> Any:
        return task.by_format(
            parquet=lambda: pd.read_parquet(task.source, columns=task.job.columns),
            csv=lambda: pd.read_csv(task.source, usecols=task.job.columns, engine="pyarrow"),
            jsonl=lambda: pd.read_json(task.source, lines=True, engine="pyarrow"),
        )()

    if task.in_memory:
        frame = read()
        return lambda: query(frame)
    if task.job.output == "csv":
        return lambda: query(read()).to_csv(task.output, index=False)
    return lambda: query(read()).to_parquet(task.output, index=False, compression=task.job.codec)


def with_duckdb(sql: Sql, task: Task) -> Attempt:
    import duckdb

    table = pq.read_table(task.source) if task.in_memory else None

    def attempt() -> None:
        with duckdb.connect(config=task.duckdb_settings) as db:
            db.execute("SET enable_progress_bar = false")
            if task.in_memory:
                db.register("t", table)
            else:
                db.execute(f"CREATE VIEW t AS FROM '{task.files}'")
            query = text_of(sql, lambda query: [row[0] for row in db.execute(query).fetchall()])
            if task.in_memory:
                db.sql(query).to_arrow_table()
            else:
                options = f"(COMPRESSION {task.job.codec})" if task.job.output == "parquet" else ""
                db.execute(f"COPY ({query}) TO '{task.output}' {options}")

    return attempt


def with_datafusion(sql: Sql, task: Task) -> Attempt:
    import datafusion

    batches = pq.read_table(task.source).to_batches() if task.in_memory else []

    def attempt() -> None:
        db = datafusion.SessionContext()
        if task.in_memory:
            db.register_record_batches("t", [[batch] for batch in batches])
        elif task.source.suffix == ".jsonl":
            db.register_json("t", str(task.source), file_extension=".jsonl")
        else:
            task.by_format(parquet=db.register_parquet, csv=db.register_csv)("t", str(task.source))
        result = db.sql(text_of(sql, lambda query: db.sql(query).to_arrow_table()[0].to_pylist()))
        if task.in_memory:
            result.collect()
        elif task.job.output == "csv":
            result.write_csv(str(task.output), with_header=True)
        else:
            result.write_parquet(str(task.output), compression=task.job.codec)

    return attempt


def with_clickhouse(sql: Sql, task: Task) -> Attempt:
    import chdb

    # ClickHouse finds this by its name, among the variables of its caller.
    globals()["arrow_input"] = pq.read_table(task.source) if task.in_memory else None
    table = "FROM Python(arrow_input)" if task.in_memory else f"FROM file('{task.files}')"

    def run(query: str) -> Any:
        return chdb.query(query.replace("FROM t", table), "ArrowTable")

    def attempt() -> None:
        query = text_of(sql, lambda query: run(query)[0].to_pylist())
        if task.in_memory:
            run(query)
            return
        form = "Parquet" if task.job.output == "parquet" else "CSVWithNames"
        settings = f"engine_file_truncate_on_insert = 1, output_format_parquet_compression_method = '{task.job.codec}'"
        query = query.replace("FROM t", table)
        chdb.query(f"INSERT INTO FUNCTION file('{task.output}', {form}) SETTINGS {settings} {query}")

    return attempt


def with_spark(sql: Sql, task: Task) -> Attempt:
    from pyspark.sql import SparkSession

    settings = {
        "spark.master": "local[*]",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.memory": "8g",
        "spark.log.level": "ERROR",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.sql.ansi.enabled": "false",
        "spark.sql.shuffle.partitions": str(os.cpu_count()),
    }
    spark = SparkSession.builder.config(map=dict(settings)).getOrCreate()

    def attempt() -> None:
        spark.read.parquet(str(task.source)).createOrReplaceTempView("t")
        spark.sql(str(sql)).write.mode("overwrite").parquet(f"{task.output}.parts")

    # Its compiler needs two runs to warm up.
    attempt()
    attempt()
    return attempt


PEERS: dict[str, Callable[[Any, Task], Attempt]] = {
    "duckdb": with_duckdb,
    "polars": with_polars,
    "datafusion": with_datafusion,
    "clickhouse": with_clickhouse,
    "pandas": with_pandas,
    "spark": with_spark,
}
