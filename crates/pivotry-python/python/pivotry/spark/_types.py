"""Between Spark's types and Arrow's."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator
from typing import TypeAlias

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql.pandas.types import from_arrow_type, to_arrow_schema
from pyspark.sql.types import StructField, StructType

from .._errors import error

Task: TypeAlias = Callable[[Iterable[pa.RecordBatch]], Iterator[pa.RecordBatch]]

_MOST_DIGITS = 38

#: The types that Spark lacks, but whose values one of its own holds.
_WIDER = {
    pa.uint8(): pa.int16(),
    pa.uint16(): pa.int32(),
    pa.uint32(): pa.int64(),
    pa.uint64(): pa.decimal128(20, 0),
    pa.float16(): pa.float32(),
    pa.string_view(): pa.string(),
    pa.binary_view(): pa.binary(),
    pa.date64(): pa.date32(),
}


def to_arrow(frame: DataFrame) -> pa.Schema:
    """Timestamps are in the session's zone, so that dates and hours are those that Spark shows."""
    zone = str(frame.sparkSession.conf.get("spark.sql.session.timeZone"))
    zone = _as_offset(zone) or zone

    def in_arrow(field: StructField) -> pa.Field:
        try:
            return to_arrow_schema(StructType([field]), timezone=zone).field(0)
        except TypeError:
            cause = f"Spark cannot hand over the column '{field.name}', which is {field.dataType.simpleString()}"
            raise error("Schema", cause, "cast it or drop it, with the frame's own methods") from None

    return pa.schema(map(in_arrow, frame.schema))


def _as_offset(zone: str) -> str | None:
    """A fixed offset in Arrow's one spelling. Spark has many, such as `GMT+8` and `Z`."""
    if offset := re.fullmatch(r"(?:GMT|UTC?)?([+-])(\d\d?)(?::?(\d\d?))?", zone):
        return f"{offset[1]}{offset[2]:0>2}:{offset[3] or 0:0>2}"
    return "UTC" if zone in ("Z", "UT") else None


def to_spark(schema: pa.Schema) -> tuple[StructType, Callable[[pa.RecordBatch], pa.RecordBatch]]:
    """Spark's schema for a result, and what brings a batch into it. That fails rather than changes a value."""
    fields = []
    for field in schema:
        try:
            fields.append(StructField(field.name, from_arrow_type(_in_spark(field.type))))
        except TypeError:
            cause = f"Spark has no type for the column '{field.name}', which is {field.type}"
            raise error("Schema", cause, "convert it, as in cast(... as text)") from None
    spark_schema = StructType(fields)
    target = to_arrow_schema(spark_schema, timezone="UTC")

    def cast(batch: pa.RecordBatch) -> pa.RecordBatch:
        if batch.schema.names != target.names:
            raise error("Data", "the input changed after its pivot's columns were found", "persist the input")
        pairs = zip(batch.columns, target.types, strict=True)
        return (
            pa.record_batch([own if own.type == to else own.cast(to) for own, to in pairs], target) if target else batch
        )

    return spark_schema, cast


def _in_spark(own: pa.DataType) -> pa.DataType:
    def field(inner: pa.Field) -> pa.Field:
        # pyarrow takes the fields of a null struct for nulls, even where none are allowed.
        return inner.with_type(_in_spark(inner.type)).with_nullable(True)

    if isinstance(own, pa.BaseExtensionType):
        return _in_spark(own.storage_type)
    if pa.types.is_struct(own):
        return pa.struct([field(inner) for inner in own])
    if pa.types.is_map(own):
        return pa.map_(_in_spark(own.key_type), field(own.item_field))
    if hasattr(own, "value_field"):
        return pa.list_(field(own.value_field))
    if pa.types.is_decimal(own) and (own.precision > _MOST_DIGITS or own.scale < 0):
        raise TypeError(own)
    return _WIDER.get(own, own)
