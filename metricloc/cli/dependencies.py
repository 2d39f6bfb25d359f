"""Says which command mends a failed import. Needs nothing but the standard library."""

from __future__ import annotations

import platform
import re
import shlex
import sys
import sysconfig
from pathlib import Path

_EXTRAS = {
    "train": ("torch", "torchvision", "timm", "pytorch_metric_learning", "tensorboard", "pydantic"),
    "cluster": ("dask", "distributed"),
}
_OF_ROS = re.compile(r"_?rclpy\w*|rpyutils|(rosidl|ament)_\w+|\w+_(msgs|srvs|interfaces)")


def explain(error: ImportError) -> str:
    module = (error.name or "").partition(".")[0]
    if module.startswith("metricloc"):  # as when --symlink-install has not seen a new file
        return f"the installation is incomplete ({error}). Build or install metricloc again"
    if isinstance(error, ModuleNotFoundError) and module:
        problem = f"{sys.executable} has no module {module}"
    else:
        problem = f"{sys.executable} cannot load a library ({' '.join(str(error).split())})"
    if _OF_ROS.fullmatch(module):  # pip has none of these
        return f"{problem}. Source your ROS 2, and use the Python that it was built for"
    if module == "onnxruntime" and "tegra" in platform.release():
        return (
            f"{problem}. A Jetson needs onnxruntime-gpu; docs/gpu.md names the one for its JetPack"
        )
    extra = next((name for name, modules in _EXTRAS.items() if module in modules), None)
    run = "Activate your environment, or run" if sys.prefix == sys.base_prefix else "Run"
    return f"{problem}. {run}: {pip_command('install', *_requirements(extra))}"


def pip_command(*arguments: str) -> str:
    """For this very interpreter, which under colcon is often not the one on the PATH."""
    managed = Path(sysconfig.get_path("stdlib"), "EXTERNALLY-MANAGED").exists()
    force = ["--break-system-packages"] if managed and sys.prefix == sys.base_prefix else []
    return shlex.join([sys.executable, "-m", "pip", *arguments, *force])


def _requirements(extra: str | None) -> list[str]:
    """Everything at once, with the project's bounds, which keep NumPy 1 on a ROS system."""
    parents = Path(__file__).resolve().parents
    installed = (prefix / "share/metricloc_ros/requirements" for prefix in parents)
    for folder in (parents[2] / "requirements", *installed):
        files = [folder / f"{name}.txt" for name in ("runtime", extra) if name]
        if all(file.is_file() for file in files):
            return [word for file in files for word in ("-r", str(file))]
    # With neither file, pip installed this package, and completes it from its own metadata.
    return [f"metricloc-ros[{extra}]" if extra else "metricloc-ros"]
