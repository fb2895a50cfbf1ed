"""Asks Spark the queries in the topic files here, and writes each answer under its query.

    python answer.py [TOPIC...]   the named topics, or all of them
    python answer.py --new        only the queries that have no answer yet
    python answer.py --tables     also writes tables/ again from tables.sql

It needs pyspark, pyarrow and Java. README.md describes the files.
"""

import argparse
import datetime
import decimal
import json
import logging
import math
import os
import re
import time
from pathlib import Path

import pyarrow.parquet
from py4j.protocol import Py4JError
from pyspark.errors import PySparkException
from pyspark.sql import Row, SparkSession

HERE = Path(__file__).parent
TABLES = HERE / "tables.sql"
# A query starts a line and goes on over indented ones. Its answer follows.
ENTRY = re.compile(r"^(?P<query>(?!--|[=|!?] )\S.*\n(?: +.*\n)*)(?P<answer>(?:[=|!] .*\n)*)", re.MULTILINE)
SETTINGS = {
    "spark.master": "local[1]",
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
    "spark.sql.ansi.enabled": "false",
    "spark.sql.session.timeZone": "UTC",
    "spark.sql.shuffle.partitions": "1",
    "spark.sql.adaptive.enabled": "false",
    "spark.sql.codegen.wholeStage": "false",
}


def spell(value: object) -> str:
    """A value as JSON, in the way that Pivotry writes it."""
    match value:
        case Row():
            return spell(value.asDict())
        case dict():
            members = (f"{spell(k if isinstance(k, str) else spell(k))}: {spell(v)}" for k, v in value.items())
            return "{" + ", ".join(members) + "}"
        case list():
            return "[" + ", ".join(map(spell, value)) + "]"
        case decimal.Decimal():
            return f"{value:f}"
        case float() if not math.isfinite(value):
            return f'"{json.dumps(value)}"'
        case datetime.datetime():
            digits = "milliseconds" if value.microsecond % 1000 == 0 < value.microsecond else "auto"
            return spell(value.isoformat(timespec=digits) + "Z")
        case datetime.date() | datetime.timedelta():
            return spell(str(value))
        case bytes() | bytearray():
            return spell(value.hex())
        case _:
            return json.dumps(value, ensure_ascii=False)


def answer(spark: SparkSession, query: str) -> str:
    """The lines that stand under a query."""
    try:
        result = spark.sql(query)
        rows = result.collect()
    except (PySparkException, Py4JError) as error:
        condition = error.getCondition() if isinstance(error, PySparkException) else None
        return f"! {condition or type(error).__name__}\n"
    heads = [result.columns, [field.dataType.simpleString() for field in result.schema]]
    lines = [f"= {spell(head)[1:-1]}\n" for head in heads] + [f"| {spell(list(row))[1:-1]}\n" for row in rows]
    return "".join(lines)


def start() -> SparkSession:
    """A session on the loopback interface that has the tables."""
    os.environ.update(TZ="UTC", SPARK_LOCAL_IP="127.0.0.1")
    time.tzset()
    logging.disable()
    spark = SparkSession.builder.config(map=SETTINGS).getOrCreate()
    spark.sparkContext.setLogLevel("OFF")
    for statement in TABLES.read_text().split(";\n")[:-1]:
        spark.sql(statement)
    return spark


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("topics", nargs="*")
    parser.add_argument("--new", action="store_true")
    parser.add_argument("--tables", action="store_true")
    arguments = parser.parse_args()
    spark = start()

    def answered(entry: re.Match[str]) -> str:
        return entry[0] if arguments.new and entry["answer"] else entry["query"] + answer(spark, entry["query"])

    if arguments.tables:
        for name in re.findall(r"VIEW (\w+)", TABLES.read_text()):
            pyarrow.parquet.write_table(spark.table(name).toArrow(), HERE / "tables" / f"{name}.parquet")
    for path in [HERE / f"{topic}.txt" for topic in arguments.topics] or sorted(HERE.glob("*.txt")):
        path.write_text(ENTRY.sub(answered, path.read_text()))
    spark.stop()


if __name__ == "__main__":
    main()
