"""Results go to standard output, all else to standard error, and no file over an input."""

from __future__ import annotations

import json
import math
import os
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from metricloc.errors import MetriclocError
from metricloc.text import printable

REPORT_SUFFIXES = (".html", ".htm")


def tell(line: str) -> None:
    print(printable(line), file=sys.stderr)


def shows_progress() -> bool:
    return sys.stderr.isatty()


def print_json(value: Any) -> None:
    """One line of strict JSON, which has null where Python would write NaN or Infinity."""
    print(json.dumps(_finite(value), allow_nan=False), flush=True)


def _finite(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _finite(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_finite(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def check_output(
    path: str | Path, suffixes: Sequence[str], inputs: Iterable[str | Path | None]
) -> None:
    """Refuse, before any long work, a file that cannot be written or that is an input."""
    path = Path(path)
    target = path.resolve()
    for given in map(Path, filter(None, inputs)):
        if not (path.exists() and given.exists()):
            continue
        # A report beside the photos that it is about may be written again; nothing else may.
        inside = given.resolve() in target.parents and target.suffix not in REPORT_SUFFIXES
        if inside or path.samefile(given):
            raise MetriclocError(f"{path}: writing it would overwrite the input {given}")
    if path.suffix.lower() not in suffixes:
        raise MetriclocError(f"{path}: the name must end in {' or '.join(suffixes)}")
    if path.is_dir():
        raise MetriclocError(f"{path}: is a folder")
    path.parent.mkdir(parents=True, exist_ok=True)
    if not os.access(path if path.exists() else path.parent, os.W_OK):
        raise MetriclocError(f"{path}: no permission to write it")
