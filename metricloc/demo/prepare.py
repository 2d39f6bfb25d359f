"""The demo's two bags and its map, made once in a folder that is the demo's own."""

from __future__ import annotations

import os
import tempfile
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from metricloc.errors import MetriclocError

_MARK = ".metricloc-demo"


@dataclass(frozen=True)
class Demo:
    folder: Path
    map: Path
    map_bag: Path
    query_bag: Path


def prepare_demo(
    folder: str | Path | None = None, *, short: bool = False, progress: bool = False
) -> Demo:
    """Make whatever `folder` (by default in the user's cache) still lacks. Nothing is deleted."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    root = Path(folder or cache / "metricloc" / "demo")
    _claim(root)
    home = root / "quick" if short else root
    demo = Demo(home, home / "noon.map", home / "noon", home / "dusk")
    with FileLock(root / _MARK / "lock"):
        home.mkdir(exist_ok=True)
        if missing := [bag for bag in (demo.map_bag, demo.query_bag) if not bag.exists()]:
            from metricloc.demo.record import record_demo

            # A bag gets its name only when it is whole, so an interrupted demo can be run again.
            with tempfile.TemporaryDirectory(dir=root / _MARK) as scratch:
                record_demo(Path(scratch), short=short, progress=progress)
                for bag in missing:
                    Path(scratch, bag.name).rename(bag)
        if not demo.map.exists():
            from metricloc.map.build import build_map

            build_map([demo.map_bag], demo.map, progress=progress)
    return demo


def _claim(root: Path) -> None:
    if root.exists() and not (root / _MARK).is_dir() and (root.is_file() or any(root.iterdir())):
        raise MetriclocError(f"{root}: holds files that are not the demo's; choose another with -o")
    (root / _MARK).mkdir(parents=True, exist_ok=True)
