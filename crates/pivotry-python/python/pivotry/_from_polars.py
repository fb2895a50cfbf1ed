"""A Polars frame as Arrow data.

Polars gives an array of the type Null a buffer, which Arrow's layout does not have and its Rust library refuses. So
such arrays travel as booleans, beside the frame that has their true types.
"""

from __future__ import annotations

from typing import Any

import polars as pl

from . import _native


def to_source(frame: pl.DataFrame) -> _native.Source:
    types = {name: _without_null(dtype) for name, dtype in frame.schema.items()}
    if types == dict(frame.schema):
        return "frame", frame
    return "frame with nulls", (frame.clear(), pl.DataFrame([column.cast(types[column.name]) for column in frame]))


def _without_null(dtype: Any) -> Any:
    if isinstance(dtype, pl.List):
        return pl.List(_without_null(dtype.inner))
    if isinstance(dtype, pl.Array):
        return pl.Array(_without_null(dtype.inner), dtype.size)
    if isinstance(dtype, pl.Struct):
        return pl.Struct({field.name: _without_null(field.dtype) for field in dtype.fields})
    return pl.Boolean() if dtype == pl.Null else dtype
