"""Streams, threads, signals and forks."""

import itertools
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pyarrow as pa
import pytest

import pivotry

BATCH = pa.record_batch({"a": np.arange(10_000), "b": np.arange(10_000)})


def reader(batches):
    return pa.RecordBatchReader.from_batches(BATCH.schema, batches)


def test_an_endless_reader_is_pulled_only_as_needed():
    long = pivotry.unpivot(reader(itertools.repeat(BATCH)))
    assert long.read_next_batch()["value"][:4].to_pylist() == [0, 0, 1, 1]


def test_a_reader_is_pulled_by_the_calling_thread():
    database = sqlite3.connect(":memory:")

    def batches():
        for _ in database.execute("select 1 union all select 2"):
            yield BATCH

    assert pivotry.aggregate(reader(batches()), agg="count(*)").read_all()["count"].to_pylist() == [20_000]
    database.close()


def test_a_readers_exception_arrives_as_it_is_and_nothing_is_written(tmp_path):
    def batches():
        yield BATCH
        raise LookupError("the source broke")

    with pytest.raises(LookupError, match="the source broke"):
        pivotry.convert(reader(batches()), output=tmp_path / "out.parquet")
    assert list(tmp_path.iterdir()) == []


def test_a_late_error_keeps_its_class():
    late = pivotry.run([{"require": {"condition": "a < 5"}}], reader([BATCH]))
    with pytest.raises(pivotry.DataError, match="a < 5"):
        late.read_all()


def test_other_threads_run_meanwhile(python):
    # The run waits on a pipe that only another Python thread can fill.
    script = """
        import os, threading, time, pivotry
        read, write = os.pipe()
        os.dup2(read, 0)
        def fill():
            time.sleep(0.2)
            os.write(write, b"a\\n1\\n")
            os.close(write)
        threading.Thread(target=fill).start()
        print(pivotry.convert("-", from_="csv", output=os.devnull, to="csv").rows_read)
    """
    assert python(script) == "1"


def test_threads_may_call_at_once(sales):
    with ThreadPoolExecutor(4) as threads:
        sums = threads.map(lambda n: pivotry.aggregate(sales, agg=f"sum(amount + {n}) as n")["n"][0].as_py(), range(40))
    assert list(sums) == [65 + 4 * n for n in range(40)]


def test_ctrl_c_stops_a_run_and_leaves_no_file(python, tmp_path):
    # Its million million rows would take hours.
    script = f"""
        import os, signal, threading, pivotry, pyarrow as pa
        wide = pa.table({{"a": [list(range(10_000))] * 100, "b": [list(range(10_000))] * 100}})
        wide = pa.concat_tables([wide] * 100)
        steps = [{{"explode": {{"column": name}}}} for name in "ab"] + [{{"aggregate": {{"agg": "sum(a + b)"}}}}]
        # A job in the background starts with the signal ignored.
        signal.signal(signal.SIGINT, signal.default_int_handler)
        try:
            threading.Timer(0.5, os.kill, [os.getpid(), signal.SIGINT]).start()
            pivotry.run(steps, wide, output={str(tmp_path / "out.parquet")!r})
        except KeyboardInterrupt:
            print(len(pivotry.convert(wide.slice(0, 3))))
    """
    assert python(script) == "3"
    assert list(tmp_path.iterdir()) == []


@pytest.mark.skipif(sys.platform == "win32", reason="there is no fork")
def test_a_forked_process_can_run_jobs(python):
    script = """
        import multiprocessing, pivotry, pyarrow as pa
        def total(rows):
            return pivotry.aggregate(pa.table({"n": [1] * rows}), agg="sum(n)")[0][0].as_py()
        total(3), total(200_000)
        with multiprocessing.get_context("fork").Pool(2) as pool:
            print(pool.map(total, [3, 200_000]))
    """
    assert python(script) == "[3, 200000]"


@pytest.mark.skipif(sys.platform == "win32", reason="there is no fork")
def test_a_forked_process_can_read_urls_after_its_parent_has(python, root):
    script = f"""
        import functools, http.server, multiprocessing, os, pivotry, threading
        files = functools.partial(http.server.SimpleHTTPRequestHandler, directory={str(root / "testdata")!r})
        server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), files)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        def stores(name):
            url = f"http://127.0.0.1:{{server.server_port}}/{{name}}"
            return pivotry.aggregate(url, by="store", output=os.devnull, to="csv").rows_written
        first = stores("sales.csv")
        with multiprocessing.get_context("fork").Pool(2) as pool:
            print(first, pool.map(stores, ["sales.csv"] * 2))
    """
    assert python(script) == "3 [3, 3]"


def test_a_memory_limit_spills(tmp_path):
    table = pa.table({"k": np.arange(400_000)})
    report = pivotry.aggregate(table, by="k", agg="avg(k)", memory_limit="1MB", output=tmp_path / "out.arrow")
    assert report.rows_written == 400_000
    assert report.bytes_spilled > 0


def test_no_frame_library_is_needed(python, root):
    script = f"""
        import os, sys, pivotry
        report = pivotry.pivot({str(root / "testdata/sales.csv")!r}, by="store", on="month", output=os.devnull, to="csv")
        print(report.rows_written, sys.modules.keys() & {{"numpy", "pandas", "polars", "pyarrow", "pyspark"}})
    """
    assert python(script) == "3 set()"


def test_the_command_is_the_program(root):
    def command(*arguments):
        line = [sys.executable, "-m", "pivotry", *arguments]
        return subprocess.run(line, cwd=root, capture_output=True, text=True, check=False)

    assert command("aggregate", "testdata/sales.csv", "--agg", "count(*)").stdout == "count\n10\n"
    assert command("--version").stdout == f"pivotry {pivotry.__version__}\n"
    wrong = command("pivot", "testdata/sales.csv")
    assert (wrong.returncode, "Usage: pivotry pivot" in wrong.stderr) == (2, True)
