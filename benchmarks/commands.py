"""Times the command line as a user meets it, one new process a command, on synthetic bags."""

from __future__ import annotations

import os
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import NamedTuple

SHORT, LONG = 190, 1900  # frames: one lap of the demo's street, and ten


class Cost(NamedTuple):
    seconds: float
    megabytes: float  # peak resident memory


def measure(folder: Path, command: str) -> Cost:
    start = time.perf_counter()
    with tempfile.TemporaryFile() as log:
        words = [sys.executable, "-m", "metricloc", *(w.format(folder) for w in command.split())]
        process = subprocess.Popen(words, stdout=subprocess.DEVNULL, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            log.seek(0)
            raise RuntimeError(f"{command}: {log.read().decode()}")
    return Cost(time.perf_counter() - start, usage.ru_maxrss / 1024)


def record(folder: Path) -> None:
    """Every lap keeps to another line, so that a long bag is not one lap repeated."""
    from metricloc.demo.camera import DUSK, NOON
    from metricloc.demo.record import record_drive
    from metricloc.demo.site import STREET, drive

    for frames in (SHORT, LONG):
        for name, light, side in (("noon", NOON, 0.0), ("dusk", DUSK, 0.2)):
            lines = [side + 0.2 * lap * (-1) ** lap for lap in range(frames // SHORT)]
            poses = [pose for line in lines for pose in drive(STREET, 0.6, line)[:SHORT]]
            record_drive(folder / f"{name}{frames}", poses, light)


def commands(folder: Path, frames: int) -> dict[str, Cost]:
    map, dusk = f"{{0}}/map{frames}", f"{{0}}/dusk{frames}"
    lines = {
        "`map build`": f"map build {{0}}/noon{frames} -o {map}",
        "`map info`": f"map info {map}",
        "`map info --plot`": f"map info {map} --plot {{0}}/route.png",
        "`query`, one image": f"query {map} docs/demo.png",
        "`query --json`": f"query {map} {dusk} --json",
        "`eval --report`": f"eval {map} {dusk} --report {{0}}/report{frames}.html",
        f"`map add` of {SHORT} frames": f"map add {map} {{0}}/dusk{SHORT}",
    }
    return {name: measure(folder, line) for name, line in lines.items()}


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        # A child's peak memory starts at its parent's, so the parent must stay small.
        with ProcessPoolExecutor(1, get_context("spawn")) as pool:
            pool.submit(record, folder).result()
        measure(folder, "doctor --provider cpu")  # fetches the model and fills the disk cache
        starts = {
            line: statistics.median(measure(folder, line).seconds for _ in range(7))
            for line in ("--version", "--help", "train --help")
        }
        short, long = commands(folder, SHORT), commands(folder, LONG)
        sizes = [(folder / f"report{n}.html").stat().st_size / 1e3 for n in (SHORT, LONG)]
    print(f"| Command, on synthetic bags | {SHORT} frames | {LONG} frames | Time | Peak memory |")
    print("|---|---|---|---|---|")
    for name, a in short.items():
        b = long[name]
        cells = [f"{cost.seconds:.1f} s, {cost.megabytes:.0f} MB" for cost in (a, b)]
        ratios = f"x{b.seconds / a.seconds:.1f} | x{b.megabytes / a.megabytes:.2f}"
        print(f"| {name} | {' | '.join(cells)} | {ratios} |")
    print(f"| The report's size | {sizes[0]:.0f} kB | {sizes[1]:.0f} kB | | |")
    print("\n| Start-up | Median of 7 |\n|---|---|")
    for line, seconds in starts.items():
        print(f"| `metricloc {line}` | {seconds:.2f} s |")


if __name__ == "__main__":
    main()
