"""What is fetched, and what becomes of a read that is disturbed."""

import gzip
import io
import itertools
import json
import signal
import threading

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from servers import Reply

PIVOT = ["--by", "c3", "--on", "c9", "--agg", "max(c15)"]


@pytest.fixture
def expected(pivotry, wide, tmp_path):
    (tmp_path / "wide.parquet").write_bytes(wide)
    return pivotry("pivot", "wide.parquet", *PIVOT)


def test_a_pivot_fetches_little_more_than_its_columns(pivotry, proxy, folder, wide, expected):
    footer = pq.read_metadata(io.BytesIO(wide))
    needed = sum(footer.row_group(g).column(c).total_compressed_size for g in range(4) for c in (3, 9, 15))
    tail = f"-{len(wide) - 1}"
    proxy.expect_together(12, lambda request: not request.headers.get("Range", tail).endswith(tail))
    assert pivotry("pivot", folder.put("wide.parquet", wide), *PIVOT) == expected
    print(f"fetched {proxy.bytes} bytes for {needed} of {len(wide)}, in {len(proxy.requests)} requests")
    assert proxy.bytes < 1.02 * needed


def test_a_copy_within_a_low_limit_fetches_each_byte_once(pivotry, proxy, folder, wide, tmp_path):
    url = folder.put("wide.parquet", wide)
    pivotry("convert", url, "-o", "copy.parquet", "--compression", "none", "--memory-limit", "64MB")
    assert pq.read_table(tmp_path / "copy.parquet") == pq.read_table(pa.BufferReader(wide))
    assert proxy.bytes < 1.01 * len(wide)


@pytest.mark.parametrize("ending", ["csv", "tsv", "json", "jsonl", "parquet", "arrow", "arrows", "xlsx"])
def test_every_format_is_written_and_read(pivotry, folder, ending):
    pivotry("convert", folder.put("in.gz", gzip.compress(b"n,t\n1,a\n")), "-o", f"{folder.url}/ü +%.{ending}")
    assert folder.names() == ["in.gz", f"ü +%.{ending}"]
    assert pivotry("convert", f"{folder.url}/ü +%.{ending}") == "n,t\n1,a\n"


def test_a_long_text_takes_few_requests(pivotry, proxy, folder):
    text = "n,t\n" + "".join(f"{n},{'x' * 200}\n" for n in range(60_000))
    url = folder.put("long.csv", text)
    assert pivotry("aggregate", url, "--agg", "sum(n) as n") == f"n\n{sum(range(60_000))}\n"
    assert pivotry("convert", url) == text
    assert proxy.bytes < 2.1 * len(text)
    assert len(proxy.requests) < 40


@pytest.mark.parametrize("fault", ["before", "within", "busy"])
def test_a_read_survives_a_fault_in_each_first_request(pivotry, proxy, folder, wide, expected, fault):
    ends = set()

    def answer(request):
        reply, end = request.forward(), request.headers.get("Range", "").split("-")[-1]
        if end in ends:
            return reply
        ends.add(end)
        reply.cut_at = len(reply.body) // 2
        return {"before": None, "within": reply, "busy": Reply(503)}[fault]

    proxy.answer = answer
    assert pivotry("pivot", folder.put("wide.parquet", wide), *PIVOT) == expected


def test_a_read_that_is_always_cut_is_an_error(pivotry, proxy, folder, wide, tmp_path):
    url, numbers = folder.put("wide.parquet", wide), itertools.count()
    proxy.answer = lambda request: request.forward() if next(numbers) < 6 else None
    assert f"error: cannot read {url}: connection" in pivotry.error("pivot", url, *PIVOT, "-o", "out.csv")
    assert not list(tmp_path.iterdir())


def test_an_object_that_is_replaced_is_an_error(pivotry, proxy, folder, wide):
    url = folder.put("wide.parquet", wide)

    def answer(request):
        reply = request.forward()
        if reply.body.endswith(b"PAR1"):
            folder.put("wide.parquet", wide[:100] + bytes(8) + wide[108:])
        return reply

    proxy.answer = answer
    assert f"{url}: it changed while it was being read" in pivotry.error("pivot", url, *PIVOT)


def test_ctrl_c_stops_a_read_from_a_silent_server(pivotry, proxy):
    asked, ended = threading.Event(), threading.Event()
    proxy.answer = lambda request: (asked.set(), ended.wait(), None)[-1]
    with pivotry.start([pivotry.path, "convert", "s3://shop/a.csv"]) as process:
        assert asked.wait(120)
        process.send_signal(signal.SIGINT)
        assert "cancelled" in process.communicate()[1]
    ended.set()


@pytest.mark.parametrize("has_length", [True, False])
def test_a_web_server_may_ignore_ranges(pivotry, proxy, wide, expected, has_length):
    numbers = itertools.count()
    is_cut = lambda: has_length and next(numbers) == 1
    proxy.answer = lambda request: Reply(body=wide, has_length=has_length, cut_at=2_000_000 if is_cut() else None)
    assert pivotry("pivot", f"{proxy.url}/wide", *PIVOT) == expected


def test_an_incremental_job_reads_only_new_objects(pivotry, proxy, folder, tmp_path):
    job = {"input": folder.url, "output": "out.csv", "incremental": True, "steps": [{"aggregate": {"agg": "sum(n)"}}]}
    (tmp_path / "job.yaml").write_text(json.dumps(job))

    def total():
        proxy.requests.clear()
        pivotry("run", "job.yaml")
        return int((tmp_path / "out.csv").read_text().split()[1])

    folder.put("a.csv", "n\n1\n")
    assert total() == 1
    (tmp_path / "b.csv").write_text("n\n10\n")
    pivotry("convert", "b.csv", "-o", f"{folder.url}/b.parquet")
    assert (total(), proxy.count("a.csv")) == (11, 0)
    folder.put("a.csv", "n\n1\n2\n")
    assert (total(), proxy.count("b.parquet"), pivotry.notes) == (13, 0, "")
    (tmp_path / "b.csv").write_text("n\n20\n")
    pivotry("convert", "b.csv", "-o", f"{folder.url}/b.parquet")
    assert total() == 23
    assert "b.parquet has changed" in pivotry.notes
    assert "cannot be in a bucket" in pivotry.error("run", "job.yaml", "-o", "s3://shop/out.csv")
