"""What a run did."""

from __future__ import annotations

import dataclasses
import json
from typing import Any


@dataclasses.dataclass(frozen=True)
class Report:
    """What a run did, with the keys of the program's JSON report.

    Attributes:
        rows_read: The input's rows, counting those that statistics let the run skip.
        rows_skipped: Of those, the rows that were never decoded.
        rows_written: The result's rows.
        bytes_spilled: What went to temporary files, to keep within the memory limit.
        left_out: The rows that did not reach the result, by cause.
        warnings: Anything else that you should know.
        phases: Where the time went, as a `name` and `seconds` for each part of the run.
        unmet: The rows that `require` steps dropped, by what was wrong with them.
        update: What an incremental job did with its state, as a `kind` and perhaps a `cause`.
    """

    rows_read: int
    rows_skipped: int
    rows_written: int
    bytes_spilled: int
    left_out: dict[str, int]
    warnings: list[str]
    phases: list[dict[str, Any]] = dataclasses.field(repr=False)
    unmet: dict[str, int] = dataclasses.field(default_factory=dict)
    update: dict[str, str] | None = None


def from_json(text: str) -> Report:
    return Report(**json.loads(text))
