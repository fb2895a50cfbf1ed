"""A result that is computed as it is read."""

from __future__ import annotations

import reprlib
from collections.abc import Iterator
from typing import TYPE_CHECKING

from . import _native, _report
from ._errors import error, warn

if TYPE_CHECKING:
    import pandas
    import polars
    import pyarrow


class Stream:
    """A result that is computed as it is read, which it can be once. Dropping it stops the run.

    Any library that takes Arrow's PyCapsule interface takes this, as in `pyarrow.table(stream)`, and so does every
    function here.
    """

    def __init__(self, batches: _native.Batches) -> None:
        self._batches = batches
        self._is_taken = False

    @property
    def report(self) -> _report.Report | None:
        """What the run did, once the last row has been read."""
        reported = self._batches.report
        return _report.from_json(reported[0]) if reported else None

    def to_pyarrow(self) -> pyarrow.Table:
        """Reads it all into a pyarrow table."""
        import pyarrow

        return pyarrow.table(self._read_all())

    def to_polars(self) -> polars.DataFrame:
        """Reads it all into a Polars frame."""
        import polars

        return polars.DataFrame(self._read_all())

    def to_pandas(self) -> pandas.DataFrame:
        """Reads it all into a pandas frame."""
        from ._to_pandas import to_frame

        return to_frame(self._read_all(), {})

    def __iter__(self) -> Iterator[_native.Batch]:
        """Its batches, each with `__arrow_c_array__`."""
        # A library may open a stream just for its schema, so only asking for rows takes it.
        if self._is_taken:
            raise error("Job", "this stream has been read", "keep its rows with to_pyarrow(), or run the job again")
        self._is_taken = True
        yield from self._batches
        if self._batches.report:
            warn(self._batches.report[1])

    def __repr__(self) -> str:
        names = [column.name for column in _native.columns(_native.export(self, iter([])))]
        return f"<pivotry.Stream of {reprlib.repr(names)}: read it with to_pyarrow(), to_polars() or to_pandas()>"

    def __arrow_c_schema__(self) -> object:
        return self._batches.schema.__arrow_c_schema__()

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return _native.export(self, iter(self)).__arrow_c_stream__()

    def _read_all(self) -> _native.Table:
        # Read here, an error keeps its class. Through Arrow's C stream only its text would arrive.
        return _native.export(self, iter(list(self)))
