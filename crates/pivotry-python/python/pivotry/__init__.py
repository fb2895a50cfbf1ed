"""Pivot, unpivot, explode and aggregate frames, streams and files, without changing a value in silence.

Each function takes a source and gives the same kind back: a pyarrow, Polars, pandas or Spark frame for a frame, and a
pyarrow reader for a reader. A path, or any other object with Arrow's PyCapsule interface, gives a `Stream`. With
`output=`, the result is written there and a `Report` comes back. Every function also takes the `Options`.
"""

from ._errors import DataError, Error, FileError, JobError, MemoryLimitError, PivotryWarning, SchemaError
from ._jobs import run, sql
from ._native import VERSION as __version__
from ._options import Options
from ._report import Report
from ._steps import aggregate, convert, explode, pivot, spread, unpivot
from ._stream import Stream

__all__ = [
    "DataError",
    "Error",
    "FileError",
    "JobError",
    "MemoryLimitError",
    "Options",
    "PivotryWarning",
    "Report",
    "SchemaError",
    "Stream",
    "__version__",
    "aggregate",
    "convert",
    "explode",
    "pivot",
    "run",
    "spread",
    "sql",
    "unpivot",
]
