"""`metricloc doctor`."""

from __future__ import annotations

import argparse
import platform
import shutil
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from metricloc import __version__
from metricloc.cli.arguments import add_command, add_provider, path
from metricloc.cli.dependencies import explain, pip_command
from metricloc.errors import MetriclocError
from metricloc.text import aligned, printable

if TYPE_CHECKING:
    from metricloc.cli.arguments import Commands

_EXAMPLES = """
metricloc doctor
metricloc doctor site.map
"""
_RUNTIMES = ("onnxruntime", "onnxruntime-gpu", "onnxruntime-openvino")
_LIBRARIES = ("numpy", "scipy", "cv2", "faiss", "onnx", "onnxruntime", "rosbags", "matplotlib")
_FRAMES = 12


def register(commands: Commands) -> None:
    parser = add_command(commands, "doctor", run, _EXAMPLES)
    parser.add_argument(
        "map", nargs="?", type=path, metavar="MAP", help="time this map, which needs no network"
    )
    add_provider(parser)


def run(args: argparse.Namespace) -> int:
    """Check the installation, and time a frame.

    Exits with 1 if it finds a problem.
    """
    problems: list[str] = []
    gpu, runtimes = _gpu(), {name: v for name in _RUNTIMES if (v := _installed(name))}
    rows = [
        ("metricloc", __version__),
        ("python", f"{platform.python_version()} at {sys.executable}"),
        ("system", platform.platform()),
        ("GPU", gpu or "none found"),
        *_libraries(problems),
        ("runtime package", ", ".join(runtimes) or "-"),
        ("torch", _installed("torch") or "not installed; only `train` needs it"),
    ]
    provider = None
    try:
        provider, timings = _time_frames(args.map, args.provider)
        rows += timings
    except ImportError as error:
        problems.append(explain(error))
    except MetriclocError as error:
        problems.append(str(error))
    problems += runtime_problems(list(runtimes), gpu if args.provider == "auto" else None, provider)
    print(aligned(rows), end="\n\n")
    for problem in dict.fromkeys(problems):
        print(f"Problem: {printable(problem)}")
    if not problems:
        print("No problem found.")
    return 1 if problems else 0


def runtime_problems(runtimes: list[str], gpu: str | None, provider: str | None) -> Iterator[str]:
    if len(runtimes) > 1:
        yield (
            f"{' and '.join(runtimes)} are installed at once, and overwrite each other's files. "
            f"Run `{pip_command('uninstall', *runtimes)}`, then install only one."
        )
    elif gpu and provider == "cpu":
        cause = "cannot load CUDA or cuDNN" if "onnxruntime-gpu" in runtimes else "is not installed"
        yield f"the GPU ({gpu}) is unused: onnxruntime-gpu {cause}. docs/gpu.md has the set-up."


def _installed(distribution: str) -> str | None:
    from importlib import metadata

    try:
        return metadata.version(distribution)
    except metadata.PackageNotFoundError:
        return None


def _libraries(problems: list[str]) -> Iterator[tuple[str, str]]:
    """Each is really imported: being installed does not mean that it loads."""
    from importlib import import_module

    for name in _LIBRARIES:
        try:
            if name == "onnxruntime":  # this way in switches its telemetry off
                module = import_module("metricloc.model.runtime").ort
            else:
                module = import_module(name)
            yield name, getattr(module, "__version__", None) or _installed(name) or "loads"
        except ImportError as error:
            problems.append(explain(error))
            yield name, "does not load"


def _gpu() -> str | None:
    if shutil.which("nvidia-smi"):
        command = ["nvidia-smi", "--query-gpu=name", "--format=csv,noheader"]
        with suppress(subprocess.SubprocessError):
            listed = subprocess.run(command, capture_output=True, text=True, timeout=20, check=True)
            return ", ".join(listed.stdout.splitlines()) or None
    return "Jetson" if "tegra" in platform.release() else None


def _time_frames(map_path: Path | None, provider: str) -> tuple[str, list[tuple[str, str]]]:
    """Whole frames, from JPEG to answer, in the given map or in a small synthetic one."""
    from metricloc import Localizer, build_map, open_source
    from metricloc.demo.camera import DUSK, HEIGHT, NOON, WIDTH
    from metricloc.demo.record import record_drive
    from metricloc.demo.site import STREET, drive

    with tempfile.TemporaryDirectory(prefix="metricloc-doctor-") as scratch:
        folder, poses = Path(scratch), drive(STREET, 2.0)[:_FRAMES]
        record_drive(folder / "dusk", poses, DUSK)
        if map_path is None:
            record_drive(folder / "noon", poses, NOON)
            map_path = folder / "map"
            build_map([folder / "noon"], map_path, provider=provider)
        localizer = Localizer(map_path, provider=provider)
        times = [localizer.localize(frame).latency_ms for frame in open_source(folder / "dusk")]
        what = f"{WIDTH} x {HEIGHT} JPEG to answer, among {len(localizer.map)} places"
        return localizer.provider, [
            ("model", localizer.map.model_name),
            ("provider", f"{localizer.provider}, {localizer.precision}"),
            ("one frame", f"{statistics.median(times):.0f} ms ({what})"),
        ]
