"""A Spark cluster of two executors with a core and a gigabyte each, on loopback. The tests use it too."""

import contextlib
import os
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

LOOPBACK = "127.0.0.1"


@contextlib.contextmanager
def local_cluster(more: dict[str, str] | None = None) -> Iterator[Any]:
    """Its session, with more settings. A process can start only one."""
    import pyspark

    with tempfile.TemporaryDirectory() as folder:
        # Workers keep their logs in Spark's home, which should not be the installed package.
        for name in ("bin", "jars", "python"):
            Path(folder, name).symlink_to(Path(pyspark.__file__).with_name(name))
        os.environ.update(
            SPARK_HOME=folder,
            SPARK_LOCAL_DIRS=folder,
            SPARK_LOCAL_IP=LOOPBACK,
            SPARK_LOCAL_HOSTNAME=LOOPBACK,
            SPARK_SCALA_VERSION="2.13",
            PYSPARK_PYTHON=sys.executable,
        )
        settings: dict[str, Any] = {
            "spark.master": "local-cluster[2,1,1024]",
            "spark.driver.bindAddress": LOOPBACK,
            "spark.driver.host": LOOPBACK,
            "spark.log.level": "OFF",
            "spark.ui.enabled": "false",
            "spark.ui.showConsoleProgress": "false",
            "spark.sql.session.timeZone": "UTC",
            "spark.sql.warehouse.dir": str(Path(folder, "warehouse")),
        }
        from pyspark.sql import SparkSession

        session = SparkSession.builder.config(map=settings | (more or {})).getOrCreate()
        try:
            yield session
        finally:
            session.stop()
