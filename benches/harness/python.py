"""The Python package: beside the Rust library and Polars on frames in memory, and beside Spark on its cluster."""

import importlib
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import polars as pl
import pyarrow.parquet as pq

from . import check, measure
from .local_cluster import local_cluster
from .peers import Task

PACKAGE = Path(__file__).parents[2] / "crates/pivotry-python/python"
FRAMES_HEADING = (
    f"{'job, ms':16}{'Rust':>7}{'pyarrow':>9}{'of Rust':>9}{'Polars':>8}{'of Rust':>9}"
    f"{'its pivot':>11}{'ratio':>7}{'its fastest':>13}{'ratio':>7}"
)
CLUSTER_HEADING = f"{'job':16}{'ratio':>7}{'Pivotry, s':>12}{'shuffled, MB':>14}{'Spark, s':>10}{'shuffled, MB':>14}"
SMALL_ROWS, SMALL_CALLS = 100, 2000


def package(build: Path, folder: Path) -> str:
    """Puts the package together with a build's native module, and gives the folder to import it from."""
    (folder / "pivotry").mkdir()
    for part in (PACKAGE / "pivotry").iterdir():
        if part.suffix != ".so":
            (folder / "pivotry" / part.name).symlink_to(part)
    (folder / "pivotry/_native.abi3.so").symlink_to((build / "lib_native.so").resolve())
    return str(folder)


def load(path: str) -> Any:
    sys.path.insert(0, path)
    return importlib.import_module("pivotry")


def seconds(call: Callable[[], object]) -> float:
    """The result is freed after the clock has stopped, as in the Rust library's timing."""
    start = time.perf_counter()
    _result = call()
    return time.perf_counter() - start


def ours_in_memory(path: str, source: Path, steps: list[Any], is_polars: bool, runs: int) -> float:
    pivotry, table = load(path), pq.read_table(source)
    frame = pl.DataFrame(table) if is_polars else table
    return min(seconds(lambda: pivotry.run(steps, frame)) for _ in range(runs))


def polars_pivot(source: Path, keys: dict[str, Any], runs: int) -> float:
    frame = pl.DataFrame(pq.read_table(source))
    function, column = keys["agg"].rstrip(")").split("(")
    options: Any = {"index": keys["by"], "values": column, "aggregate_function": function.replace("avg", "mean")}
    return min(seconds(lambda: frame.pivot(keys["on"], **options)) for _ in range(runs))


def frames_line(path: str, build: Path, task: Task, fastest: float, runs: int) -> str:
    """`fastest` is the time of Polars' best formulation, which need not be its `pivot`."""
    rust, steps = measure.pivotry(build, task, runs).seconds, task.job.steps
    arrow, polars = (measure.apart(ours_in_memory, path, task.source, steps, kind, runs) for kind in (False, True))
    own = measure.apart(polars_pivot, task.source, steps[0]["pivot"], runs)
    return (
        f"{task.job.name:16}{rust * 1e3:7.0f}{arrow * 1e3:9.0f}{arrow / rust:9.0%}{polars * 1e3:8.0f}{polars / rust:9.0%}"
        f"{own * 1e3:11.0f}{own / polars:6.1f}x{fastest * 1e3:13.0f}{fastest / polars:6.1f}x"
    )


def small_call(path: str, source: Path, keys: dict[str, Any]) -> str:
    pivotry, table = load(path), pq.read_table(source).slice(0, SMALL_ROWS)

    def median(frame: Any) -> float:
        return statistics.median(seconds(lambda: pivotry.pivot(frame, **keys)) for _ in range(SMALL_CALLS))

    frames = {"pyarrow": table, "Polars": pl.DataFrame(table), "pandas": table.to_pandas()}
    times = ", ".join(f"{name} {median(frame) * 1e3:.2f} ms" for name, frame in frames.items())
    return f"A pivot of {SMALL_ROWS} rows, the median of {SMALL_CALLS} calls: {times}"


def on_cluster(path: str, tasks: list[Task], runs: int) -> bool:
    """Times each pivot from Parquet to Parquet, after a run that warms the JVMs. Says whether the answers agree."""
    pivotry, is_right = load(path), True
    with local_cluster({"spark.executorEnv.PYTHONPATH": path}) as spark:
        for task in tasks:
            keys = task.job.steps[0]["pivot"]

            def ours(frame: Any, keys: Any = keys) -> Any:
                return pivotry.pivot(frame, **keys)

            def theirs(frame: Any, keys: Any = keys) -> Any:
                from pyspark.sql.functions import expr

                return frame.groupBy(*keys["by"]).pivot(keys["on"]).agg(expr(keys["agg"]))

            outputs = [task.output.with_name(f"{task.job.name}-{engine}") for engine in ("pivotry", "spark")]
            (own, own_bytes), (other, other_bytes) = (
                timed(spark, pivot, task.source, output, runs)
                for pivot, output in zip((ours, theirs), outputs, strict=True)
            )
            wrong = check.difference(task.job, *(output / "*.parquet" for output in outputs))
            is_right &= wrong is None
            print(
                f"{task.job.name:16}{other / own:6.1f}x{own:12.2f}{own_bytes / 2**20:14.2f}"
                f"{other:10.2f}{other_bytes / 2**20:14.2f}" + (f"\n  WRONG: {wrong}" if wrong else ""),
                flush=True,
            )
    return is_right


def timed(spark: Any, pivot: Callable[[Any], Any], source: Path, output: Path, runs: int) -> tuple[float, float]:
    """The best time, and the bytes that a run shuffles."""

    def attempt() -> None:
        pivot(spark.read.parquet(str(source))).write.mode("overwrite").parquet(str(output))
        spark.catalog.clearCache()

    before = shuffled(spark)
    attempt()
    once = shuffled(spark) - before
    return min(seconds(attempt) for _ in range(runs)), once


def shuffled(spark: Any) -> int:
    context = spark.sparkContext._jsc.sc()
    context.listenerBus().waitUntilEmpty()
    executors = context.statusStore().executorList(True)
    return sum(executors.apply(index).totalShuffleWrite() for index in range(executors.size()))
