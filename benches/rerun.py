#!/usr/bin/env python3
"""Times an incremental job after 1% more rows have arrived, beside a run over all of them.

It makes its own input in a temporary folder, and needs nothing but Python and a built program.
"""

import argparse
import os
import random
import subprocess
import tempfile
import time
from pathlib import Path

# The shares of the input that the first run finds. One more arrives for each rerun.
SHARES = 100
RERUNS = 5

# A run waits for a file that was written a moment ago, in case it is still being written.
SETTLING_SECONDS = 0.05

HEADER = b"store,product,amount\n"
STEPS = "steps: [pivot: {by: store, on: product, agg: sum(amount)}]"


def sales(rows: int) -> bytes:
    """Lines of sales, in 200 stores and of 12 products."""
    draw = random.Random(1).randrange
    lines = (f"store-{draw(200)},product-{draw(12)},{draw(10_000)}\n" for _ in range(rows))
    return "".join(lines).encode()


def arrive(folder: Path, way: str, number: int, share: bytes) -> None:
    """Adds one share, as a file of its own or at the end of the only one."""
    name = "log.csv" if way == "appended" else f"{number:03}.{way}"
    with (folder / "in" / name).open("ab") as file:
        file.write(HEADER if way != "parquet" and file.tell() == 0 else b"")
        file.write(share)
        file.flush()
        # Or else a commit would wait for the input to reach the disk.
        os.fsync(file.fileno())


def milliseconds(program: Path, job: Path) -> float:
    time.sleep(SETTLING_SECONDS)
    start = time.perf_counter()
    run = subprocess.run([program, "run", job], check=True, capture_output=True)
    elapsed = time.perf_counter() - start
    assert not run.stderr, run.stderr
    return elapsed * 1000


def measure(program: Path, folder: Path, way: str, share: bytes) -> tuple[float, float, float]:
    """The times of a run without a state, of the first incremental run, and of a rerun."""
    (folder / "in").mkdir()
    fresh, merged = folder / "fresh.yaml", folder / "merged.yaml"
    fresh.write_text(f"input: in\noutput: fresh.csv\n{STEPS}")
    merged.write_text(f"input: in\noutput: merged.csv\nincremental: true\n{STEPS}")
    for number in range(SHARES):
        arrive(folder, way, number, share)
    first, wholes, reruns = milliseconds(program, merged), [], []
    for number in range(SHARES, SHARES + RERUNS):
        arrive(folder, way, number, share)
        reruns.append(milliseconds(program, merged))
        wholes.append(milliseconds(program, fresh))
        assert (folder / "merged.csv").read_bytes() == (folder / "fresh.csv").read_bytes()
    return min(wholes), first, min(reruns)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--program", type=Path, default=Path("target/release/pivotry"))
    parser.add_argument("--rows", type=int, default=50_000_000)
    arguments = parser.parse_args()
    program, lines = arguments.program.resolve(), sales(arguments.rows // SHARES)
    convert = [program, "convert", "-", "--to", "parquet"]
    parquet = subprocess.run(convert, input=HEADER + lines, check=True, capture_output=True).stdout

    print(f"{arguments.rows:,} rows, then 1% more; in ms, the best of {RERUNS}\n")
    print("new rows as      no state  first run   rerun  rerun / no state")
    for label, way, share in [
        ("a Parquet file", "parquet", parquet),
        ("a CSV file", "csv", lines),
        ("appended lines", "appended", lines),
    ]:
        with tempfile.TemporaryDirectory() as folder:
            whole, first, rerun = measure(program, Path(folder), way, share)
        print(f"{label:15} {whole:9.0f} {first:10.0f} {rerun:7.1f} {rerun / whole:17.1%}")


if __name__ == "__main__":
    main()
