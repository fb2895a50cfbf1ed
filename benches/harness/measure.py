"""Times one engine on one job."""

import json
import math
import multiprocessing
import re
import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from .peers import PEERS, Task

T = TypeVar("T")


@dataclass
class Figures:
    seconds: float
    peak_bytes: int
    output_bytes: int
    processor_seconds: float = 0

    def __str__(self) -> str:
        return f"{self.seconds:6.2f} s{self.peak_bytes / 2**20:6.0f} MB"


def apart(function: Callable[..., T], *args: Any) -> T:
    """Calls a function in a process of its own, so that no engine inherits another's memory or threads."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *args).result()


def best_of(runs: int, attempt: Callable[[], float], output: Path, to_beat: float = math.inf) -> float:
    """An engine that takes over twice as long as the fastest peer so far gets only one run."""
    best = math.inf
    for _ in range(runs):
        output.unlink(missing_ok=True)
        best = min(best, attempt())
        if best > 2 * to_beat:
            break
    return best


def memory(field: str) -> int:
    found = re.search(rf"{field}:\s*(\d+) kB", Path("/proc/self/status").read_text())
    return int(found[1]) * 1024 if found else 0


def size(output: Path) -> int:
    return output.stat().st_size if output.exists() else 0


def peer(name: str, formulation: int, task: Task, runs: int, to_beat: float) -> Figures:
    """Runs inside a warm Python process, whose memory before the first run is not counted."""
    run = PEERS[name](getattr(task.job, name)[formulation], task)
    Path("/proc/self/clear_refs").write_text("5")
    before, peaks = memory("VmRSS"), []

    def attempt() -> float:
        start = time.perf_counter()
        run()
        seconds = time.perf_counter() - start
        peaks.append(memory("VmHWM") - before)
        return seconds

    return Figures(best_of(runs, attempt, task.output, to_beat), peaks[0], size(task.output))


def pivotry(build: Path, task: Task, runs: int, *flags: str) -> Figures:
    """From file to file it is timed as a whole process, start-up included."""
    job = task.output.with_name("job.json")
    write = {"compression": task.job.codec} if task.job.output == "parquet" else {}
    keys = {"input": str(task.source), "output": str(task.output), "write": write, "steps": task.job.steps}
    job.write_text(json.dumps(task.job.stage or keys))
    command: list[str | Path] = [build / "pivotry", "run", job, "-i", task.source, "-o", task.output]
    command += [*task.job.flags, *flags]
    if task.in_memory:
        return Figures(float(subprocess.check_output([build / "examples/in_memory", job, str(runs)])), 0, 0)
    peaks, processor = [], {}

    def attempt() -> float:
        launch = Path(__file__).with_name("launch.py")
        seconds, peak, busy = subprocess.check_output([sys.executable, "-IS", launch, *command]).split()
        peaks.append(int(peak))
        processor[float(seconds)] = float(busy)
        return float(seconds)

    best = best_of(runs, attempt, task.output)
    return Figures(best, max(peaks), size(task.output), processor[best])
