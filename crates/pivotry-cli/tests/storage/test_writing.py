"""An object appears whole or not at all."""

import signal
import threading

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from servers import Reply


@pytest.fixture
def copy(folder, wide, tmp_path):
    """The arguments for an output of four parts, over an earlier object."""
    (tmp_path / "wide.parquet").write_bytes(wide)
    return ["convert", "wide.parquet", "--compression", "none", "-o", folder.put("out.parquet", "earlier")]


@pytest.mark.parametrize("arrives", [True, False])
def test_an_upload_survives_a_cut_in_each_first_request(pivotry, proxy, folder, wide, copy, arrives):
    seen = set()

    def answer(request):
        if request.path in seen:
            return request.forward()
        seen.add(request.path)
        if arrives and "uploadId" in request.path:
            request.forward()

    proxy.answer = answer
    pivotry(*copy)
    assert proxy.count("partNumber") == 8
    assert pq.read_table(pa.BufferReader(folder.get("out.parquet"))) == pq.read_table(pa.BufferReader(wide))


def test_an_upload_that_is_always_cut_leaves_the_earlier_object(pivotry, proxy, folder, copy):
    proxy.answer = lambda request: None if "partNumber=3" in request.path else request.forward()
    assert f"error: cannot write {copy[-1]}: connection" in pivotry.error(*copy)
    assert (folder.get("out.parquet"), folder.uploads()) == (b"earlier", [])


def test_ctrl_c_takes_an_upload_back(pivotry, proxy, folder, copy):
    reached, ended = threading.Event(), threading.Event()
    hang = lambda: (reached.set(), ended.wait(), None)[-1]
    proxy.answer = lambda request: hang() if "partNumber=3" in request.path else request.forward()
    with pivotry.start([pivotry.path, *copy]) as process:
        assert reached.wait(120)
        assert folder.uploads()
        process.send_signal(signal.SIGINT)
        assert process.wait() == 130
    ended.set()
    assert (folder.get("out.parquet"), folder.uploads()) == (b"earlier", [])


def test_a_partitioned_output_is_the_earlier_one_or_the_new_or_refused(pivotry, proxy, folder, tmp_path):
    def write(text, fails=lambda request: False):
        (tmp_path / "in.csv").write_text(text)
        proxy.answer = lambda request: Reply(403) if fails(request) else request.forward()
        pivotry.run(["convert", "in.csv", "--partition-by", "k", "-o", folder.url], [0, 1])

    write("n,k\n1,a/é\n2,b\n")
    assert folder.names() == ["k=a%2F%C3%A9/pivotry-00000000.parquet", "k=b/pivotry-00000001.parquet"]
    write("n,k\n3,b\n4,late\n", fails=lambda request: "late" in request.path)
    assert "403" in pivotry.notes
    assert pivotry("convert", folder.url) == "n,k\n1,a/é\n2,b\n"
    write("n,k\n3,b\n", fails=lambda request: "delete" in request.path)
    assert "has not been finished" in pivotry.error("convert", f"{folder.url}/k=b/*")
    write("n,k\n5,c\n")
    assert pivotry("convert", folder.url) == "n,k\n5,c\n"
    folder.put("k=c/mine.parquet", "mine")
    write("n,k\n6,c\n")
    assert "mine.parquet is not from a partitioned output" in pivotry.notes
    assert [path.name for path in tmp_path.iterdir()] == ["in.csv"]


@pytest.mark.parametrize(
    ("given", "flags", "cause"),
    [
        ("s3://shop/a.csv", ["-o", "s3://shop/a.csv"], "would overwrite the input"),
        ("s3://shop/t", ["-o", "s3://shop/t/u/a.csv"], "the next run would read"),
        ("s3://shop/t/*.csv", ["-o", "s3://shop/t/a.csv"], "the next run would read"),
        ("s3://shop/t/k=1/*", ["-o", "s3://shop/t/", "--partition-by", "k"], "would overwrite the input"),
        ("in.csv", ["-o", "s3://shop/t/", "--to", "csv"], "it is a folder"),
        ("in.csv", ["--report", "s3://shop/r.json"], "--report cannot be a URL"),
        ("in.csv", ["--rejects", "s3://shop/r.csv"], "--rejects cannot be a URL"),
    ],
)
def test_wrong_outputs_are_refused_without_a_request(pivotry, proxy, tmp_path, given, flags, cause):
    (tmp_path / "in.csv").write_text("n\n1\n")
    assert cause in pivotry.error("convert", given, *flags)
    assert not proxy.requests
