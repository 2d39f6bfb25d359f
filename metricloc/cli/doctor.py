"""`metricloc doctor`."""

from __future__ import annotations

import argparse
import os
import platform
import re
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
from metricloc.model.options import AUTO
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
# The messages' compiled part loads only when it is first used.
_LOAD_NODE = """
import metricloc_ros.node, metricloc_ros.msg, rclpy.type_support
rclpy.type_support.check_for_type_support(metricloc_ros.msg.PlaceMatch)
"""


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
        *_ros(problems),
    ]
    provider = None
    try:
        provider, timings = _time_frames(args.map, args.provider)
        rows += timings
    except ImportError as error:
        problems.append(explain(error))
    except MetriclocError as error:
        problems.append(str(error))
    problems += runtime_problems(list(runtimes), gpu if args.provider == AUTO else None, provider)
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
            if not problems:  # one command installs them all
                problems.append(explain(error))
            yield name, "does not load"


def _ros(problems: list[str]) -> Iterator[tuple[str, str]]:
    """Only the node needs ROS, so what is amiss is a problem only where the node is built."""
    distribution, failure = os.environ.get("ROS_DISTRO"), _failure_of("import rclpy")
    if distribution:
        yield "ROS", f"{distribution}; rclpy {f'does not load ({failure})' if failure else 'loads'}"
    else:
        yield "ROS", f"none is sourced{'' if failure else ', but rclpy loads'}"
    prefixes = filter(None, os.environ.get("AMENT_PREFIX_PATH", "").split(os.pathsep))
    if not any(Path(prefix, "share/metricloc_ros").is_dir() for prefix in prefixes):
        yield "node", "not in a sourced workspace; only live cameras and replay need it"
    elif failure := _failure_of(_LOAD_NODE):
        yield "node", "does not load"
        problems.append(
            f"the node does not load ({failure}). It needs the Python that your ROS was built "
            "for, and the set-up in docs/install.md."
        )
    else:
        yield "node", "loads, with its messages"


def _failure_of(code: str) -> str | None:
    """In a process of its own, which keeps ROS out of this one, and away from any checkout."""
    ended = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, cwd="/")
    if not ended.returncode:
        return None
    errors = [line for line in ended.stderr.splitlines() if re.match(r"[\w.]+: ", line)]
    return errors[-1] if errors else f"Python ended with the code {ended.returncode}"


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
