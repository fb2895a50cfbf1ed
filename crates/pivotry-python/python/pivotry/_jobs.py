"""The functions that take a whole job, or a query, before their source."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, TypeAlias, overload

from . import _native
from ._call import call, path, step, to_json
from ._hints import Frame, Source, Streamed
from ._options import Options, Path

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from ._report import Report
    from ._stream import Stream

Job: TypeAlias = Path | Mapping[str, Any] | list[Any]


class SqlOptions(Options, total=False):
    as_: str | None
    tables: Mapping[str, Path] | str | Iterable[str] | None
    data: Path | None


def run(
    job: Job,
    source: Source | None = None,
    *,
    params: Mapping[str, object] | None = None,
    data: Path | None = None,
    reset: bool = False,
    output: Path | None = None,
    **options: Unpack[Options],
) -> Any:
    """Runs a job of several steps, native or of another product. If it has an output, a `Report` comes back.

        pivotry.run("revenue.yaml", params={"year": 2025})
        pivotry.run([{"explode": {"column": "items"}}, {"aggregate": {"by": "items.product"}}], orders)

    Args:
        job: The path of a job file, what such a file holds as a dict, or a list of steps.
        source: Read this in place of the job's own input.
        params: The value of each `${name}` in the job. Without this, `${name}` in a dict or list is just text.
        data: The folder in which the job's tables lie; by default, the current one.
        reset: Make an incremental job give up what it has counted, and start afresh.
        output: Write the result here, in place of the job's own output.
        options: See `Options`. They override the job's own keys.
    """
    texts = None if params is None else {name: str(value) for name, value in params.items()}
    if isinstance(job, str | os.PathLike):
        parsed = _native.Job.from_file(path(job), texts or {})
    elif isinstance(job, Mapping | list):
        parsed = _native.Job(to_json({"steps": job} if isinstance(job, list) else job), texts)
    else:
        raise TypeError(f"a job is a path, a dict or a list of steps, not a {type(job).__name__}; the source is second")
    return call(parsed, source, {"output": output, "data": data, **options}, reset)


@overload
def sql(query: str, source: Source, *, output: Path, **options: Unpack[SqlOptions]) -> Report: ...
@overload
def sql(query: str, source: Frame, **options: Unpack[SqlOptions]) -> Frame: ...
@overload
def sql(query: str, source: Streamed, **options: Unpack[SqlOptions]) -> Stream: ...
def sql(
    query: str,
    source: Source,
    *,
    as_: str | None = None,
    tables: Mapping[str, Path] | str | Iterable[str] | None = None,
    data: Path | None = None,
    output: Path | None = None,
    **options: Unpack[Options],
) -> Any:
    """Runs one query in Spark's SQL.

        pivotry.sql("SELECT * FROM input JOIN stores USING (store)", sales, tables={"stores": "stores.csv"})

    Args:
        query: The query.
        source: A frame, a stream, a path or a list of paths, which is the table `input`.
        as_: Another name for that table.
        tables: The other tables that the query may read: their paths by name, or names in `data`, or `*` for any.
        data: The folder of the tables that have no path; by default, the current one.
        output: Write the result here, and return a `Report`.
        options: See `Options`.
    """
    if not isinstance(query, str):
        raise TypeError(f"a query is text, not a {type(query).__name__}; the source is second")
    if isinstance(tables, Mapping):
        tables = [f"{name}={path(place)}" for name, place in tables.items()]
    return step("sql", source, {"output": output, "data": data, **options}, query=query, as_=as_, tables=tables)
