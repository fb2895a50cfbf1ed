"""Arrow data as a pandas frame, with or without pyarrow. Integers with nulls stay integers."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from . import _native
from ._errors import error
from ._from_pandas import Origin
from ._native import Column

_MASKED = {"b": pd.arrays.BooleanArray, "i": pd.arrays.IntegerArray, "u": pd.arrays.IntegerArray}
_NOT_IN_NUMPY = {"text", "category", "ordered category", "coded", "list", "map", "struct", "interval", "object"}


def to_frame(table: _native.Table, origins: Mapping[str, Origin]) -> Any:
    """A frame whose rows are numbered from 0. If all the `origins` were Arrow's, so are its columns."""
    is_arrow = bool(origins) and all(isinstance(origin.dtype, pd.ArrowDtype) for origin in origins.values())
    arrays = {}
    for column in _native.columns(table):
        origin = origins.get(column.name)
        origin = origin if origin and origin.kind == column.kind else None
        try:
            array = _as_arrow(column) if is_arrow else _array(column, origin)
        except ValueError as cause:
            message = f"pandas cannot hold the column '{column.name}': {cause}"
            raise error("Data", message, "write cast(... as text), or take the result as Arrow") from None
        # pandas would guess at a bare array of objects.
        arrays[column.name] = pd.Series(array, dtype=object, copy=False) if array.dtype == object else array
    return pd.DataFrame(arrays, copy=False)


def _as_arrow(column: Column) -> Any:
    import pyarrow

    return pd.arrays.ArrowExtensionArray(pyarrow.chunked_array(column.to_arrow()))


@functools.cache
def _text_dtype() -> Any:
    return pd.Series([""]).dtype


def _array(column: Column, origin: Origin | None = None) -> Any:
    kind, dtype = column.kind, origin.dtype if origin else None
    if isinstance(dtype, pd.ArrowDtype):
        return _as_arrow(column)
    if kind == "text":
        return _texts(column, _text_dtype() if dtype is None else dtype)
    if kind.endswith("category"):
        return _categories(column, origin)
    if kind == "coded":
        return _array(column.parts()[0])
    if kind in _NOT_IN_NUMPY:
        return np.fromiter(_objects(column), object, len(column))
    values, nulls = _values(column), column.nulls()
    is_masked = hasattr(dtype, "numpy_dtype")
    if is_masked or nulls is not None and values.dtype.kind in _MASKED:
        masked = _MASKED.get(values.dtype.kind, pd.arrays.FloatingArray)
        return masked(values, np.zeros(len(values), bool) if nulls is None else nulls)
    if nulls is not None:
        np.putmask(values, nulls, values.dtype.type("nat" if values.dtype.kind in "mM" else "nan"))
    if values.dtype.kind in "mM":
        _check_none_lost(int(np.count_nonzero(np.isnat(values))), nulls)
    return pd.array(values).tz_localize("UTC").tz_convert(column.zone) if column.zone else values


def _check_none_lost(missing: int, nulls: Any) -> None:
    """Refuses values that have become null on their way, as DuckDB's date `infinity` would."""
    if missing > (0 if nulls is None else np.count_nonzero(nulls)):
        raise ValueError("a date or time is out of range")


def _values(column: Column) -> Any:
    values = np.empty(len(column), column.kind)
    column.copy_to(values.view(np.uint8))
    return values


def _texts(column: Column, dtype: Any) -> Any:
    if getattr(dtype, "storage", None) == "pyarrow":
        return dtype.__from_arrow__(_as_arrow(column).__arrow_array__().cast("large_string"))
    texts = np.fromiter(column.objects(), object, len(column))
    return pd.array(texts, dtype, copy=False) if isinstance(dtype, pd.StringDtype) else texts


def _categories(column: Column, origin: Origin | None) -> Any:
    codes, entries = column.parts()
    # Each chunk has entries of its own, which may repeat those of the others.
    places, categories = pd.Index(_array(entries)).factorize()
    if origin and origin.labelled and all(label in origin.labelled for label in categories):
        categories = pd.Index([origin.labelled[label] for label in categories])
    numbers, nulls = _values(codes), codes.nulls()
    if nulls is not None:
        numbers[nulls] = -1
    made = pd.Categorical.from_codes(np.append(places, -1)[numbers], categories, ordered=column.kind != "category")
    if origin is None:
        return made
    if isinstance(origin.dtype, pd.CategoricalDtype):
        return made.set_categories(origin.dtype.categories) if categories.isin(origin.dtype.categories).all() else made
    return made.astype(origin.dtype) if categories.dtype == origin.dtype or categories.empty else made


def _objects(column: Column) -> list[Any]:
    """Python's values, with `None` for null."""
    kind, values = column.kind, list[Any]()
    if kind == "interval":
        raise ValueError("it has no type for an interval")
    if kind == "text":
        return column.objects()
    if kind == "object":
        values = column.objects()
        _check_none_lost(sum(value is None for value in values), column.nulls())
        return values
    if kind == "struct":
        parts = column.parts()
        fields = {field.name: _objects(field) for field in parts}
        if len(fields) < len(parts):
            raise ValueError("two fields of a struct have the same name")
        values = [{name: field[row] for name, field in fields.items()} for row in range(len(column))]
    elif kind in ("list", "map"):
        offsets, items = column.parts()
        each = _objects(items) if kind == "list" else list(zip(*map(_objects, items.parts()), strict=True))
        values = [each[start:end] for start, end in itertools.pairwise(_values(offsets).tolist())]
        if kind == "map" and _have_plain_keys(values, items.parts()[0]):
            values = [dict(pairs) for pairs in values]
    elif kind == "coded":
        return _objects(column.parts()[0])
    else:
        values = pd.Series(_array(column), copy=False).astype(object).tolist()
    nulls = column.nulls()
    return values if nulls is None else [None if null else value for value, null in zip(values, nulls, strict=True)]


def _have_plain_keys(maps: list[Any], keys: Column) -> bool:
    """Whether dicts would hold all the pairs."""
    return keys.kind not in ("list", "map", "struct") and all(len(dict(pairs)) == len(pairs) for pairs in maps)
