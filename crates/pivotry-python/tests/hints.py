"""What a type checker should make of calls. mypy checks this file, and nothing runs it."""

import polars as pl
from typing_extensions import assert_type

import pivotry

frame = pl.DataFrame()

assert_type(pivotry.pivot(frame, on="month", threads=1), pl.DataFrame)
assert_type(pivotry.unpivot(frame.lazy(), keep=["town"]), pl.LazyFrame)
assert_type(pivotry.explode("posts.jsonl", column="tags"), pivotry.Stream)
assert_type(pivotry.convert(frame, output="out.csv"), pivotry.Report)
assert_type(pivotry.sql("SELECT 1", frame), pl.DataFrame)
pivotry.pivot(frame, on="month", totals="rows")  # type: ignore[call-overload]
