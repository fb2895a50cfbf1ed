"""Tells type checkers that a result has the kind of its source."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, Concatenate, ParamSpec, Protocol, TypeAlias, TypeVar, cast, overload

from ._options import Path

if TYPE_CHECKING:
    from ._report import Report
    from ._stream import Stream


class ArrowStream(Protocol):
    def __arrow_c_stream__(self, requested_schema: Any = None) -> object: ...


class ArrowArray(Protocol):
    def __arrow_c_array__(self, requested_schema: Any = None) -> object: ...


class NamedColumns(Protocol):
    """What the frames of pyarrow, Polars, pandas and Spark have in common, without importing any."""

    @property
    def columns(self) -> Any: ...

    def filter(self, *arguments: Any, **keywords: Any) -> Any: ...

    def drop(self, *arguments: Any, **keywords: Any) -> Any: ...


Frame = TypeVar("Frame", bound=NamedColumns)
Streamed: TypeAlias = Path | Sequence[Path] | ArrowStream | ArrowArray
Source: TypeAlias = Streamed | NamedColumns
Keys = ParamSpec("Keys")


class Step(Protocol[Keys]):
    """A function that takes a source and the keys of a step."""

    @overload
    def __call__(self, source: Source, /, *, output: Path, **keys: Any) -> Report: ...  # type: ignore[overload-overlap]
    @overload
    def __call__(self, source: Frame, /, *args: Keys.args, **keys: Keys.kwargs) -> Frame: ...
    @overload
    def __call__(self, source: Streamed, /, *args: Keys.args, **keys: Keys.kwargs) -> Stream: ...


def same_kind(function: Callable[Concatenate[Source, Keys], Any]) -> Step[Keys]:
    return cast("Step[Keys]", function)
