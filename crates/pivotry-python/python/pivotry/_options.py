"""The keywords that every function takes: the program's shared flags, with `_` for `-`."""

from __future__ import annotations

import datetime
import os
from collections.abc import Iterable, Mapping
from typing import Literal, NamedTuple, TypeAlias, TypedDict

Path: TypeAlias = str | os.PathLike[str]
#: Names or expressions. A text may hold several between commas, unless it is exactly a column's name.
Items: TypeAlias = str | Iterable[str | int]
Format: TypeAlias = Literal["parquet", "csv", "tsv", "jsonl", "json", "arrow", "xlsx"]


class ReadOptions(TypedDict, total=False):
    """How files are read. What is not given is recognised."""

    from_: Format | None
    filename: str | None
    delimiter: str | None
    skip: int | None
    skip_units: bool
    skip_footer: int | None
    no_header: bool
    keep_blank_rows: bool
    null: str | Iterable[str] | None
    decimal: str | None
    thousands: str | None
    date_format: str | None
    encoding: str | None
    sheet: str | int | None
    type: Mapping[str, str] | None
    rejects: Path | None


class WriteOptions(TypedDict, total=False):
    """How the output is written."""

    to: Format | Literal["html"] | None
    compression: str | None
    row_group_size: int | None
    partition_by: str | Iterable[str] | None


class Options(ReadOptions, WriteOptions, total=False):
    """The keywords that every function takes, beside `output` and those for reading and writing files.

    Attributes:
        where: Keep the input rows for which this condition is true.
        flatten: Turn the fields of the result's structs into columns such as `customer.town`.
        select: Keep these columns or expressions of the result.
        having: Keep the rows of the result for which this condition is true.
        sort: Sort the result, with nulls last; `-name` is descending.
        limit: Keep the first rows of the result.
        timezone: The zone of times that carry none; by default UTC.
        now: Fix the clock.
        threads: The threads to work on; by default one for each core.
        memory_limit: Past this, in bytes or as in `"2GB"`, use temporary files.
        temp_dir: The folder for those; by default the system's.
    """

    where: str | list[str] | tuple[str, ...] | None
    flatten: bool | None
    select: Items | None
    having: str | list[str] | tuple[str, ...] | None
    sort: Items | None
    limit: int | None
    timezone: str | None
    now: str | datetime.date | None
    threads: int | None
    memory_limit: int | str | None
    temp_dir: Path | None


class Settings(NamedTuple):
    """The options that belong to a run, and not to its job."""

    threads: int | None = None
    memory_limit: str | None = None
    temp_dir: str | None = None
    now: str | None = None
    reset: bool = False
