"""Jobs that do not fit their memory limit, beside DuckDB under the same limit, and very wide or long shapes."""

import math
import tempfile
from pathlib import Path

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from . import data, forms, measure
from .forms import Job
from .peers import Task

AMOUNT = forms.measure("sum", "amount")
SPILLING = [
    forms.aggregate("aggregate", "", ["key"], [AMOUNT]),
    forms.pivot("pivot", "", ["key"], "month", AMOUNT),
]
# How many times --rows keys there are, each with two rows, and the limit in MB.
SIZES = [(1, 300), (10, 2048)]


def write_keys(path: Path, keys: int, seed: int) -> None:
    """Each key comes once in either half, in another order. It is written in pieces, as it may not fit."""
    rng = np.random.default_rng(seed)
    schema = pa.schema({"key": pa.int64(), "month": pa.string(), "amount": pa.float64()})
    with pq.ParquetWriter(path, schema) as writer:
        for _ in range(2):
            for some in np.array_split(rng.permutation(keys), -(-keys // data.ROW_GROUP)):
                columns = [some * 2654435761, data.labels(rng, "m", 12, len(some)), data.money(rng, len(some))]
                writer.write_table(pa.table(columns, schema=schema))


def write_sparse(path: Path, rows: int, seed: int) -> None:
    rng = np.random.default_rng(seed)
    columns = {"key": rng.integers(0, rows // 5, rows), "gene": data.labels(rng, "gene", 5000, rows)}
    pq.write_table(pa.table(columns | {"amount": data.money(rng, rows)}), path)


def write_list(path: Path, items: int, seed: int) -> None:
    values = np.random.default_rng(seed).integers(0, 10**9, items)
    pq.write_table(pa.table({"id": [1], "items": pa.ListArray.from_arrays([0, items], values)}), path)


def digest(path: Path) -> list[float]:
    """The rows, a hash of the keys and the total of each other column, whatever their order."""
    names = sorted(set(pq.read_schema(path).names) - {"key"})
    totals = ", ".join(f'sum("{name}" * (key % 7))' for name in names)
    query = f"SELECT count(*), bit_xor(hash(key)) % 999983, {totals} FROM '{path}'"
    return [float(value) for value in duckdb.sql(query).fetchall()[0]]


def is_identical(one: Path, other: Path) -> bool:
    names = pq.read_schema(one).names
    columns = ((pq.read_table(path, columns=[name]) for path in (one, other)) for name in names)
    return names == pq.read_schema(other).names and all(mine.equals(theirs) for mine, theirs in columns)


def spill(build: Path, job: Job, source: Path, limit: int, runs: int, with_unlimited: bool) -> bool:
    """Prints one line, and says whether the answers agree."""
    with tempfile.TemporaryDirectory() as folder:
        ours, free, theirs = (Task(job, source, Path(folder, f"{name}.parquet"), False) for name in "abc")
        limited = measure.pivotry(build, ours, runs, "--memory-limit", f"{limit}MB")
        line, is_right = f"{job.name:10}{limit:6} MB {limited}", True
        if with_unlimited:
            line += f"   with no limit {measure.pivotry(build, free, runs)}"
            is_right = is_identical(ours.output, free.output)
        # The other peers' formulations are functions, which cannot be sent to a process.
        theirs.job = Job(job.name, job.source, [], duckdb=job.duckdb)
        theirs.duckdb_settings = {
            "memory_limit": f"{limit}MiB",
            "temp_directory": str(Path(folder, "spill")),
            "preserve_insertion_order": False,
        }
        try:
            line += f"   DuckDB {measure.apart(measure.peer, 'duckdb', 0, theirs, runs, math.inf)}"
            is_right &= np.allclose(digest(ours.output), digest(theirs.output), rtol=1e-9)
        except duckdb.Error as error:
            line += f"   DuckDB failed: {str(error).splitlines()[0][:60]}"
        print(line if is_right else f"{line}\n  WRONG", flush=True)
        return is_right


def run(build: Path, inputs: Path, rows: int, seed: int, runs: int) -> bool:
    is_right = True
    for times, limit in SIZES:
        print(f"\n{2 * times * rows:,} rows with {times * rows:,} keys")
        source = data.kept(inputs / f"keys-{times}.parquet", write_keys, times * rows, seed)
        for job in SPILLING:
            is_right &= spill(build, job, source, limit, runs if times == 1 else 1, with_unlimited=times == 1)
    sparse = data.kept(inputs / "sparse.parquet", write_sparse, rows // 10, seed)
    long = data.kept(inputs / "one-list.parquet", write_list, 2 * rows, seed)
    pivot = forms.pivot("", "", ["key"], "gene", AMOUNT)
    shapes = [
        (f"{rows // 10:,} rows into {rows // 50:,} keys by 5,000 columns", pivot, sparse, []),
        ("the same, sorted", pivot, sparse, ["--sort", "key"]),
        (f"a list of {2 * rows:,} items exploded", forms.explode("", "", "items"), long, []),
    ]
    print()
    for name, job, source, flags in shapes:
        with tempfile.TemporaryDirectory() as folder:
            print(
                f"{name:52}{measure.pivotry(build, Task(job, source, Path(folder, 'out.parquet'), False), 1, *flags)}"
            )
    return is_right
