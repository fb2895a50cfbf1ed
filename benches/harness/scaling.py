"""How Pivotry's time changes with a second thread, and with ten times the rows."""

import dataclasses
import tempfile
from pathlib import Path

from . import measure
from .peers import Task

HEADING = f"{'job':22}{'1 thread, ms':>14}{'2 threads':>11}{'gain':>7}{'on one thread':>15}{'10x the rows':>14}"


def line(build: Path, task: Task, runs: int) -> str:
    """The larger input is the same file ten times over, so it has the same keys."""
    one, two = (measure.pivotry(build, task, runs, "--threads", str(threads)) for threads in (1, 2))
    with tempfile.TemporaryDirectory(dir=task.source.parent) as folder:
        for copy in range(10):
            Path(folder, f"{copy}{task.source.suffix}").hardlink_to(task.source)
        larger = measure.pivotry(build, dataclasses.replace(task, source=Path(folder)), 1, "--threads", "2")
    # While both threads work, the processor's time runs twice as fast as the clock.
    alone = max(0, 2 - two.processor_seconds / two.seconds)
    return (
        f"{task.job.name:22}{one.seconds * 1e3:14.0f}{two.seconds * 1e3:11.0f}{one.seconds / two.seconds:6.2f}x"
        f"{alone:15.0%}{larger.seconds / two.seconds:13.1f}x"
    )
