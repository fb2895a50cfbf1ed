"""Results as lines, as JSON and as a chart."""

import json
import os
import platform
import re
import statistics
from dataclasses import asdict, dataclass
from html import escape
from importlib.metadata import version
from pathlib import Path

from .measure import Figures

HEADING = (
    f"{'job':22}{'ratio':>7}{'ms':>8}{'MB':>6}{'file':>7}   "
    f"{'fastest peer':13}{'ms':>7}{'file':>7}   leanest peer's MB; other peers' ms"
)


@dataclass
class Result:
    name: str
    pivotry: Figures
    peers: dict[str, Figures]
    wrong: str | None
    native: Figures | None = None

    @property
    def fastest(self) -> str:
        return min(self.peers, key=lambda peer: self.peers[peer].seconds)

    @property
    def ratio(self) -> float:
        return self.peers[self.fastest].seconds / self.pivotry.seconds

    def line(self) -> str:
        ours, best = self.pivotry, self.peers[self.fastest]
        leanest = min(peer.peak_bytes for peer in self.peers.values())
        others = ", ".join(f"{name} {peer.seconds * 1e3:.0f}" for name, peer in self.peers.items() if peer is not best)
        if self.native:
            others += f"; {ours.seconds / self.native.seconds:.2f}x the time of the native step"
        return (
            f"{self.name:22}{self.ratio:6.1f}x{ours.seconds * 1e3:8.0f}{ours.peak_bytes / 2**20:6.0f}"
            f"{ours.output_bytes / 2**20:7.1f}   {self.fastest:13}{best.seconds * 1e3:7.0f}"
            f"{best.output_bytes / 2**20:7.1f}   {leanest / 2**20:.0f}; {others}"
        ) + (f"\n  WRONG: {self.wrong}" if self.wrong else "")


def summary(results: list[Result]) -> str:
    least = min(results, key=lambda result: result.ratio)
    mean = statistics.geometric_mean(result.ratio for result in results)
    return f"{mean:.2f}x the fastest peer (geometric mean); least {least.ratio:.2f}x, on {least.name}"


def write_json(path: Path, sets: dict[str, list[Result]], settings: dict[str, int]) -> None:
    processor = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    document = {
        "machine": {"processor": processor[1] if processor else platform.machine(), "cores": os.cpu_count()},
        "versions": {name: version(name) for name in ("polars", "duckdb", "datafusion", "chdb", "pandas", "pyarrow")},
        "settings": settings,
        "sets": {name: [asdict(each) | {"ratio": each.ratio} for each in results] for name, results in sets.items()},
    }
    path.write_text(json.dumps(document, indent=1) + "\n")


def write_chart(path: Path, results: list[Result]) -> None:
    """A bar for each job: how many times as fast as the fastest peer Pivotry is."""
    left, top, step, width = 130, 44, 22, 720
    unit = (width - left - 220) / max(1, *(result.ratio for result in results))
    height = top + step * len(results) + 26
    style = 'font-family="system-ui, sans-serif" font-size="13" fill="#1f2328"'
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" width="{width}" {style}>',
        f'<rect width="{width}" height="{height}" rx="6" fill="#fff"/>',
        '<text x="12" y="24" font-size="15" font-weight="600">Times as fast as the fastest peer</text>',
    ]
    for index, result in enumerate(sorted(results, key=lambda result: -result.ratio)):
        y, end = top + index * step, left + result.ratio * unit
        times = (
            f"{result.pivotry.seconds * 1e3:.0f} ms; {result.fastest} {result.peers[result.fastest].seconds * 1e3:.0f}"
        )
        parts += [
            f'<text x="{left - 8}" y="{y + 12}" text-anchor="end">{escape(result.name)}</text>',
            f'<rect x="{left}" y="{y}" width="{end - left:.1f}" height="16" rx="2" fill="#2f6fdb"/>',
            f'<text x="{end + 6:.1f}" y="{y + 12}">{result.ratio:.1f}×<tspan dx="8" fill="#656d76">{times}</tspan></text>',
        ]
    parts += [
        f'<path d="M{left + unit:.1f} {top - 4}V{height - 24}" stroke="#1f2328" stroke-dasharray="3 3"/>',
        f'<text x="{left + unit:.1f}" y="{height - 10}" text-anchor="middle" fill="#656d76">1×</text></svg>\n',
    ]
    path.write_text("\n".join(parts))
