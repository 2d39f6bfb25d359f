"""What the user sees while waiting. It all goes to standard error."""

from __future__ import annotations

import sys

from tqdm import tqdm

from metricloc.text import printable


def bar(title: str, total: float | None, unit: str, shown: bool = True) -> tqdm:
    """A progress bar, where there is a terminal to draw it."""
    return tqdm(desc=title, total=total, unit=unit, leave=False, disable=None if shown else True)


def say(line: str) -> None:
    tqdm.write(printable(line), sys.stderr)
