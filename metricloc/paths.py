"""Paths as users type them."""

from __future__ import annotations

import os
from pathlib import Path


def expanded(path: str | Path) -> Path:
    """With ~ as the home folder. A name such as ~draft, which is nobody's home, stays as it is."""
    return Path(os.path.expanduser(path))  # noqa: PTH111
