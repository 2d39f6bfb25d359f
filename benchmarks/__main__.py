"""Runs every benchmark in turn, each in a process of its own, and redraws the manual's plots."""

import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.trials import DATA

ROOT = Path(__file__).resolve().parents[1]

with TemporaryDirectory() as folder:
    large = Path(folder) / "map"
    for name, *arguments in (
        ["frame"],
        ["peers", "--plot", "docs/peers.png"],
        ["accuracy"],
        ["confidence", "--plot", "docs/reliability.png"],
        ["pose"],
        ["decoding"],
        ["commands"],
        ["scale"],
        ["scale", "--save", large],
        ["node"],
        ["node", "--hz", "15"],
        ["node", "--hz", "45"],
        ["node", "--map", large, "--frames", DATA / "london/train/query"],
        ["node", "--soak"],
        ["training_methods"],
    ):
        print(f"\n## {name}\n", flush=True)
        subprocess.run(
            [sys.executable, "-m", f"benchmarks.{name}", *arguments], cwd=ROOT, check=True
        )
