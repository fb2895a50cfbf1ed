"""Each kind of source comes back as that kind."""

import datetime
import decimal

import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import pivotry

KEYS = {"by": "store", "on": "month", "agg": "sum(amount)"}
PIVOTED = {"store": ["Quay", "Mill"], "feb": [40, None], "jan": [10, 15]}

KINDS = {
    "table": lambda table: table,
    "batch": lambda table: table.to_batches()[0] if len(table) else pa.RecordBatch.from_pylist([], table.schema),
    "reader": lambda table: table.to_reader(),
    "polars": pl.DataFrame,
    "lazy": lambda table: pl.DataFrame(table).lazy(),
    "pandas": lambda table: table.to_pandas(),
}


def rows(result):
    return pa.table(result.collect() if isinstance(result, pl.LazyFrame) else result).to_pydict()


@pytest.mark.parametrize("kind", KINDS)
def test_a_frame_comes_back_as_its_kind(sales, kind):
    source = KINDS[kind](sales)
    result = pivotry.pivot(source, **KEYS)
    assert type(result) is type(source)
    assert rows(result) == PIVOTED


@pytest.mark.parametrize("kind", KINDS)
def test_an_empty_frame_keeps_its_columns(sales, kind):
    result = pivotry.aggregate(KINDS[kind](sales.slice(0, 0)), by="store", agg="sum(amount)")
    assert rows(result) == {"store": [], "sum_amount": []}


@pytest.mark.parametrize("kind", KINDS)
def test_an_output_gives_a_report(sales, kind, tmp_path):
    report = pivotry.pivot(KINDS[kind](sales), **KEYS, output=tmp_path / "out.parquet", compression="zstd")
    assert (report.rows_read, report.rows_written) == (4, 2)
    assert pq.read_table(tmp_path / "out.parquet").to_pydict() == PIVOTED
    assert pq.read_metadata(tmp_path / "out.parquet").row_group(0).column(0).compression == "ZSTD"


def test_paths_give_a_stream_that_any_library_takes(sales, tmp_path):
    paths = [tmp_path / "a.csv", str(tmp_path / "b.parquet")]
    pivotry.convert(sales.slice(0, 2), output=paths[0])
    pivotry.convert(sales.slice(2), output=paths[1])
    stream = pivotry.Stream
    for take in (stream.to_pyarrow, stream.to_polars, stream.to_pandas, pa.table, pl.DataFrame, duckdb.from_arrow):
        assert rows(take(pivotry.pivot(paths, **KEYS))) == PIVOTED


def test_any_arrow_object_gives_a_stream_and_streams_chain(sales):
    wide = pivotry.pivot(duckdb.from_arrow(sales), **KEYS)
    long = pivotry.unpivot(wide, keep="store", drop_nulls=True)
    assert long.report is None
    assert "['store', 'variable', 'value']" in repr(long)
    assert long.to_pyarrow()["value"].to_pylist() == [40, 10, 15]
    assert long.report.left_out == {"drop_nulls": 1}
    with pytest.raises(pivotry.JobError, match="has been read"):
        long.to_pyarrow()


def test_columns_are_not_copied():
    def address(table):
        return pa.table(table)["x"].chunk(0).buffers()[1].address

    for frame in (pa.table({"x": range(1000)}), pl.DataFrame({"x": range(1000)})):
        assert address(pivotry.convert(frame)) == address(frame)
    frame = pd.DataFrame({"x": range(1000)})
    from pivotry._from_pandas import to_table

    assert address(to_table(frame)[0]) == frame["x"].to_numpy().ctypes.data


def test_a_large_frame_in_chunks_is_scanned_for_each_column():
    wide = pa.concat_tables([pa.table({"a": range(50_000), "b": range(50_000, 100_000)})] * 3)
    long = pivotry.unpivot(wide, order="columns")
    assert long["value"].to_pylist() == wide["a"].to_pylist() + wide["b"].to_pylist()


def test_polars_keeps_its_types():
    frame = pl.DataFrame(
        {
            "size": pl.Series(["large", "small", None], dtype=pl.Enum(["small", "large"])),
            "town": pl.Series(["Oake", "Pim", "Oake"], dtype=pl.Categorical),
            "price": [decimal.Decimal("1.50"), None, decimal.Decimal("2.25")],
            "at": pl.Series([datetime.datetime(2025, 1, 1, 12)] * 3).dt.replace_time_zone("Europe/Paris"),
            "tags": [["a"], [], None],
            "point": [{"x": 1}, None, {"x": None}],
            "pair": pl.Series([[1, 2]] * 3, dtype=pl.Array(pl.Int8, 2)),
            "nothing": [None] * 3,
            "nothings": [[{"x": None}], [], None],
        }
    )
    for result in (pivotry.convert(frame), pivotry.aggregate(frame, by=frame.columns)):
        assert result.schema == frame.schema
        assert result.equals(frame)
    assert pivotry.convert(frame.slice(1)).equals(frame.slice(1))
    assert pivotry.pivot(frame, by="town", on="size").columns == ["town", "small", "large", "null"]


@pytest.mark.parametrize("column", [pl.Series([object()]), pl.Series([[1]], dtype=pl.List(pl.Int128))])
def test_what_arrow_lacks_is_refused(column):
    with pytest.raises(pivotry.SchemaError, match="the column 'x' holds"):
        pivotry.convert(pl.DataFrame({"x": column}))


@pytest.mark.parametrize("source", [None, 3, {"a": [1]}, [{"a": 1}]])
def test_what_is_no_source_is_refused(source):
    with pytest.raises(TypeError, match="source"):
        pivotry.convert(source)


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        (pa.array([2**31 - 1], pa.date32()), "out of range"),
        (pa.array([[3_000_000]], pa.list_(pa.date32())), "out of range"),
        (pa.array([-(2**63)], pa.timestamp("us")), "out of range"),
        (pa.array([1001], pa.time64("ns")), "nanoseconds"),
        (pa.StructArray.from_arrays([[1], [2]], ["a", "a"]), "same name"),
        (pa.array([(1, 2, 3)], pa.month_day_nano_interval()), "interval"),
    ],
)
def test_what_pandas_cannot_hold_is_refused(values, cause):
    stream = pivotry.convert(pa.chunked_array([pa.StructArray.from_arrays([values], ["x"])]))
    with pytest.raises(pivotry.DataError, match=f"pandas cannot hold the column 'x': .*{cause}"):
        stream.to_pandas()


def test_a_series_is_no_frame():
    for series in (pd.Series([1]), pl.Series([1])):
        with pytest.raises(TypeError, match="to_frame"):
            pivotry.convert(series)


def test_null_rows_do_not_become_zeros():
    with pytest.raises(pivotry.DataError, match="an array with nulls is no table"):
        pivotry.convert(pa.chunked_array([[{"a": 1}, None]]))
