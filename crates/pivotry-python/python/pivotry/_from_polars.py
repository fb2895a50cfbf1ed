"""A Polars frame as Arrow data.

Polars gives an array of the type Null a buffer, which Arrow's layout does not have and its Rust library refuses. So
such arrays travel as booleans, beside the frame that has their true types.
"""

from __future__ import annotations

from typing import Any

import polars as pl

from . import _native
from ._errors import error

#: Objects would go as their addresses.
_NOT_IN_ARROW = {"Object", "Int128", "UInt128"}


def to_source(frame: pl.DataFrame) -> _native.Source:
    own = dict(frame.schema)
    types = {name: _without_null(name, dtype) for name, dtype in own.items()}
    if types == own:
        return "frame", frame
    return "frame with nulls", (frame.clear(), pl.DataFrame([column.cast(types[column.name]) for column in frame]))


def _without_null(name: str, dtype: Any) -> Any:
    if isinstance(dtype, pl.List):
        return pl.List(_without_null(name, dtype.inner))
    if isinstance(dtype, pl.Array):
        return pl.Array(_without_null(name, dtype.inner), dtype.size)
    if isinstance(dtype, pl.Struct):
        return pl.Struct({field.name: _without_null(name, field.dtype) for field in dtype.fields})
    if type(dtype).__name__ in _NOT_IN_ARROW:
        cause = f"the column '{name}' holds {dtype}, which Arrow does not have"
        raise error("Schema", cause, "cast it, as to pl.Decimal(38, 0) or pl.String, or leave it out of the frame")
    return pl.Boolean() if isinstance(dtype, pl.Null) else dtype
