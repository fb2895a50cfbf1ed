"""Exceptions and warnings, in the program's words but with keywords in place of its flags."""

from __future__ import annotations

import os
import re
import sys
import warnings
from collections.abc import Iterable
from types import FrameType


class Error(Exception):
    """Why a job failed. Its text is the cause, and then the way out where there is one.

    Attributes:
        kind: The Rust library's `ErrorKind`, such as `"Overflow"` or `"SecondValue"`.
        help: The way out.
    """

    kind: str = "Internal"
    help: str | None = None


class JobError(Error, ValueError):
    """The job is wrong whatever its input: bad syntax, an unknown key or function."""


class SchemaError(Error, ValueError):
    """The job does not fit its input's columns: an unknown name, a wrong type."""


class DataError(Error, ValueError):
    """The input is malformed, or holds values that the job cannot use."""


class FileError(Error, OSError):
    """Reading or writing failed."""


class MemoryLimitError(Error, MemoryError):
    """One group needs more memory than the limit allows."""


class PivotryWarning(UserWarning):
    """Something that a run did without the job asking for it in so many words, such as leaving rows out."""


_CLASSES: dict[str, type[Error]] = {
    "Job": JobError,
    "Schema": SchemaError,
    "NoCommonType": SchemaError,
    "Data": DataError,
    "Overflow": DataError,
    "SecondValue": DataError,
    "TooManyColumns": DataError,
    "Io": FileError,
    "ClosedOutput": FileError,
    "Memory": MemoryLimitError,
}

_KEYWORDS = {"i": "source", "o": "output", "from": "from_", "as": "as_", "param": "params", "table": "tables"}
_SWITCHES = {"skip_units", "no_header", "keep_blank_rows", "reset", "drop_nulls", "drop_empty", "trim"}
_MAPPINGS = {"type", "params", "tables"}

_QUOTED = r"""'[^']*'|"[^"]*\""""
# A flag that is shown in use, as after "with", may have a bare word as its value. Elsewhere that is prose.
_FLAG = re.compile(
    rf"""(?<!\w)(?:{_QUOTED})
    | (?P<lead>\b(?:with|as|or|example|else)\ )?(?<![^\s(])-(?:-(?P<long>[a-z][a-z-]*[a-z])|(?P<short>[io])\b)
      (?:\ (?P<value>{_QUOTED}|\d+\b|[A-Z]+(?:=[A-Z]+)?\b|(?(lead)(?!(?:or|and)\b)[^\s,;]+|(?!))))?""",
    re.VERBOSE,
)

#: More of a job than this is no help in finding the fault.
_LONGEST_QUOTE = 200


def error(
    kind: str, message: str, help: str | None = None, line: str | None = None, at_fault: str | None = None
) -> Error:
    """The exception for an error of the engine's, which may name a `line` of a job file and the text at fault."""
    text = in_keywords(message)
    if line:
        text = f"{line}: {text}"
    elif at_fault and at_fault not in message and len(at_fault) <= _LONGEST_QUOTE:
        text += f"\nat: {at_fault}"
    help = help and in_keywords(help)
    made = _CLASSES.get(kind, Error)(f"{text}\nhelp: {help}" if help else text)
    made.kind, made.help = kind, help
    return made


def warn(messages: Iterable[str]) -> None:
    """Issues a report's messages as warnings at the line that called this package."""
    for message in messages:
        frame: FrameType | None = sys._getframe()
        level = 1
        while frame and frame.f_code.co_filename.startswith(os.path.dirname(__file__) + os.sep):
            frame, level = frame.f_back, level + 1
        warnings.warn(in_keywords(message), PivotryWarning, stacklevel=level)


def in_keywords(message: str) -> str:
    """A message with `null='NA'` for `--null NA`. What it quotes, such as the user's own data, stays as it is."""
    return _FLAG.sub(_keyword, message.replace("with -o -", "without -o"))


def _keyword(flag: re.Match[str]) -> str:
    name = flag["long"] or flag["short"]
    if not name:
        return flag[0]
    lead, value = flag["lead"] or "", flag["value"]
    keyword = _KEYWORDS.get(name, name.replace("-", "_"))
    if keyword in _SWITCHES:
        return f"{lead}{keyword}=True" + (f" {value}" if value else "")
    if not value:
        return f"{lead}`{keyword}`"
    if value.isdigit() or value == "N":
        return f"{lead}{keyword}={value}"
    value = value[1:-1] if re.fullmatch(_QUOTED, value) else value
    key, equals, entry = value.rpartition("=")
    return f"{lead}{keyword}={ ({key: entry} if equals and keyword in _MAPPINGS else value)!r}"
