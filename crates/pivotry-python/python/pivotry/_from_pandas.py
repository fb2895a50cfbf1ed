"""A pandas frame as Arrow data, with or without pyarrow. Numbers, times and Arrow's own arrays are not copied."""

from __future__ import annotations

import datetime
import decimal
import itertools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from . import _native
from ._errors import error
from ._labels import label_text
from ._native import Column

#: The digits of Arrow's usual decimal.
_PRECISION = 38
_EPOCH = datetime.date(1970, 1, 1).toordinal()


class Origin(NamedTuple):
    """What a column was in the frame, so that one of its name and kind can become that again."""

    dtype: Any
    kind: str
    #: The periods or intervals that went as text, by that text.
    labelled: dict[str, Any]


class _Unfit(Exception):
    """Values that no one column can hold, in words that follow the column's name."""


def to_table(frame: Any) -> tuple[_native.Table, dict[str, Origin]]:
    """The frame's columns, after those levels of its index that hold data."""
    columns, origins = [], dict[str, Origin]()
    own = [(label_text(label), values) for label, values in frame.items()]
    for name, values in [*_index_levels(frame.index, own), *own]:
        labelled: dict[str, Any] = {}
        try:
            column = _column(values.array, labelled)
        except (_Unfit, UnicodeEncodeError) as cause:
            help = "give it one type, as with astype(str), or leave it out of the frame"
            what = cause if isinstance(cause, _Unfit) else "holds text that is not valid Unicode"
            raise error("Data", f"the column '{name}' {what}", help) from None
        columns.append((name, column))
        origins.setdefault(name, Origin(values.dtype, column.kind, labelled))
    return _native.table(columns, len(frame)), origins


def _index_levels(index: Any, columns: list[tuple[str, Any]]) -> list[tuple[str, Any]]:
    """Those that are no column too. A last level of integers with no name only numbers the rows."""
    levels = []
    for level, label in enumerate(index.names):
        values = index.get_level_values(level)
        are_numbers = values.dtype.kind in "iu" or index.empty and values.dtype == object
        if label is None and are_numbers and level == index.nlevels - 1:
            continue
        name = label_text(label) if label is not None else "index" if index.nlevels == 1 else f"level_{level}"
        namesake = next((column for own, column in columns if own == name), None)
        if namesake is None:
            levels.append((name, values))
        elif not values.equals(pd.Index(namesake)):
            cause = f"'{name}' is both a level of the index and a column with other values"
            raise error("Schema", cause, "rename the level with rename_axis(), or drop it with reset_index(drop=True)")
    return levels


def _column(array: Any, labelled: dict[str, Any]) -> Column:
    dtype = array.dtype
    if isinstance(array, pd.arrays.ArrowExtensionArray):
        return Column.of_arrow(array.__arrow_array__())
    if isinstance(dtype, pd.PeriodDtype | pd.IntervalDtype):
        return _column(pd.Categorical(array, ordered=True), labelled)
    if isinstance(dtype, pd.CategoricalDtype):
        entries = dtype.categories
        if isinstance(entries.dtype, pd.PeriodDtype | pd.IntervalDtype):
            labelled.update((str(entry), entry) for entry in entries)
            entries = pd.Index(list(labelled), dtype=object)
        codes, kind = array.codes.astype(np.int32), "ordered category" if dtype.ordered else "category"
        return Column(kind, len(array), _valid(codes < 0), [_bytes(codes)], [("", _column(entries.array, labelled))])
    if isinstance(dtype, pd.DatetimeTZDtype):
        return _of_numpy(array.tz_convert(None).to_numpy(), None, _zone(dtype.tz))
    if isinstance(array, pd.arrays.IntegerArray | pd.arrays.FloatingArray | pd.arrays.BooleanArray):
        return _of_numpy(array.to_numpy(dtype.numpy_dtype, na_value=0), array.isna())
    values = np.asarray(array)
    if values.dtype.kind in "biufmM":
        return _of_numpy(values, None)
    if isinstance(dtype, pd.StringDtype):
        return _texts(array.to_numpy(object, na_value=None).tolist(), None)
    return _of_objects(values.tolist())


def _zone(zone: Any) -> str:
    """A name from the zone database, or else a fixed offset."""
    if name := getattr(zone, "key", None) or getattr(zone, "zone", None):
        return str(name)
    if zone.utcoffset(None) is None:
        raise _Unfit(f"has the time zone {zone}, which has no name")
    return datetime.datetime(2000, 1, 1, tzinfo=zone).isoformat()[19:].replace("+00:00", "UTC")


def _bytes(values: Any) -> Any:
    return np.ascontiguousarray(values).view(np.uint8)


def _valid(nulls: Any) -> Any:
    return np.packbits(~nulls, bitorder="little") if nulls is not None and nulls.any() else None


def _of_numpy(values: Any, nulls: Any, zone: str | None = None) -> Column:
    """Without `nulls`, NaN and NaT are null, as they are to pandas."""
    values = values.astype(values.dtype.newbyteorder("="), copy=False)
    dtype, rows = values.dtype, len(values)
    if nulls is None and dtype.kind in "fmM":
        nulls = np.isnan(values)
    if dtype.kind == "b":
        return Column("Boolean", rows, _valid(nulls), [np.packbits(values, bitorder="little")])
    if dtype.kind in "mM":
        unit = np.datetime_data(dtype)[0].replace("u", "µ")
        kind = f"Duration({unit})" if dtype.kind == "m" else f"Timestamp({unit})"
        kind = f'Timestamp({unit}, "{zone}")' if zone else kind
    elif dtype.itemsize > 8:
        raise _Unfit(f"holds {dtype}, which Arrow does not have")
    else:
        kind = {"i": "Int", "u": "UInt", "f": "Float"}[dtype.kind] + str(8 * dtype.itemsize)
    return Column(kind, rows, _valid(nulls), [_bytes(values)])


def _of_objects(values: list[Any]) -> Column:
    """A column of the one type that holds each of Python's values exactly."""
    if any(value is not None for value in values) and (text := Column.of_text(values)) is not None:
        return text
    nulls = pd.isna(np.fromiter(values, object, len(values)))
    values = [None if is_null else value for value, is_null in zip(values, nulls.tolist(), strict=True)]
    classes = set(map(type, values)) - {type(None)}
    if not classes:
        return Column("Null", len(values))
    for accepted, build in _BUILDERS:
        if all(issubclass(each, accepted) for each in classes):
            return build(values, nulls)
    raise _Unfit("holds values of the types " + " and ".join(sorted(each.__name__ for each in classes)))


def _texts(values: list[Any], nulls: Any) -> Column:
    column = Column.of_text(values)
    assert column is not None
    return column


def _booleans(values: list[Any], nulls: Any) -> Column:
    return _of_numpy(np.array([bool(value) for value in values]), nulls)


def _refuse_booleans(numbers: list[Any]) -> None:
    if any(isinstance(number, bool) for number in numbers):
        raise _Unfit("holds both numbers and booleans")


def _numbers(values: list[Any], nulls: Any) -> Column:
    _refuse_booleans(values)
    numbers = [value.item() if isinstance(value, np.generic) else 0 if value is None else value for value in values]
    if all(isinstance(number, int) for number in numbers):
        for dtype in (np.int64, np.uint64):
            if np.iinfo(dtype).min <= min(numbers) and max(numbers) <= np.iinfo(dtype).max:
                return _of_numpy(np.array(numbers, dtype), nulls)
        return _decimals(numbers, nulls)
    if any(isinstance(number, int) and (abs(number) >> 1023 or float(number) != number) for number in numbers):
        raise _Unfit("holds floats, and an integer that would be rounded as a float")
    return _of_numpy(np.array(numbers, np.float64), nulls)


def _decimals(values: list[Any], nulls: Any) -> Column:
    _refuse_booleans(values)
    numbers = [decimal.Decimal(value or 0) for value in values]
    if not all(number.is_finite() for number in numbers):
        raise _Unfit("holds an infinite decimal")
    scale = max(0, *(-int(number.as_tuple().exponent) for number in numbers))
    if scale + max(0, *(number.adjusted() + 1 for number in numbers if number), 0) > _PRECISION:
        raise _Unfit(f"needs more than {_PRECISION} digits")
    exact = decimal.Context(prec=_PRECISION)
    words = b"".join(int(number.scaleb(scale, exact)).to_bytes(16, "little", signed=True) for number in numbers)
    return Column(f"Decimal128({_PRECISION}, {scale})", len(values), _valid(nulls), [np.frombuffer(words, np.uint8)])


def _datetimes(values: list[Any], nulls: Any) -> Column:
    zones = {getattr(value, "tzinfo", None) for value in values if value is not None}
    if None in zones and len(zones) > 1:
        raise _Unfit("holds times both with and without a zone")
    return _column(pd.to_datetime(values, utc=len(zones) > 1).array, {})


def _dates(values: list[Any], nulls: Any) -> Column:
    if any(isinstance(value, datetime.datetime) for value in values):
        raise _Unfit("holds both dates and times")
    days = np.array([value.toordinal() - _EPOCH if value else 0 for value in values], np.int32)
    return Column("Date32", len(values), _valid(nulls), [_bytes(days)])


def _times(values: list[Any], nulls: Any) -> Column:
    times = [value or datetime.time() for value in values]
    if any(time.tzinfo for time in times):
        raise _Unfit("holds times of day with a zone")
    ticks = [((time.hour * 60 + time.minute) * 60 + time.second) * 10**6 + time.microsecond for time in times]
    return Column("Time64(µs)", len(values), _valid(nulls), [_bytes(np.array(ticks, np.int64))])


def _offsets(values: list[Any]) -> Any:
    return _bytes(np.cumsum([0, *(0 if value is None else len(value) for value in values)], dtype=np.int64))


def _binaries(values: list[Any], nulls: Any) -> Column:
    joined = np.frombuffer(b"".join(filter(None, values)), np.uint8)
    return Column("LargeBinary", len(values), _valid(nulls), [_offsets(values), joined])


def _lists(values: list[Any], nulls: Any) -> Column:
    items = list(itertools.chain.from_iterable(value for value in values if value is not None))
    return Column("list", len(values), _valid(nulls), [_offsets(values)], [("item", _of_objects(items))])


def _structs(values: list[Any], nulls: Any) -> Column:
    keys = dict.fromkeys(key for value in values if value for key in value)
    if not all(isinstance(key, str) for key in keys):
        raise _Unfit("holds dicts with keys that are not text")
    fields = [(key, _of_objects([value.get(key) if value else None for value in values])) for key in keys]
    return Column("struct", len(values), _valid(nulls), [], fields)


#: The first that accepts all the values is taken.
_BUILDERS: list[tuple[Any, Callable[[list[Any], Any], Column]]] = [
    (str, _texts),
    (bool | np.bool_, _booleans),
    (datetime.timedelta | np.timedelta64, lambda values, _: _column(pd.to_timedelta(values).array, {})),
    (int | float | np.integer | np.floating, _numbers),
    (int | decimal.Decimal, _decimals),
    (datetime.datetime | np.datetime64, _datetimes),
    (datetime.date, _dates),
    (datetime.time, _times),
    (bytes, _binaries),
    (list | tuple | np.ndarray, _lists),
    (dict, _structs),
]
