"""Which files of a folder count, and in what order."""

from __future__ import annotations

import os
import re
from collections.abc import Collection
from pathlib import Path

from metricloc.errors import MetriclocError

IMAGE_SUFFIXES = frozenset(
    {".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".bmp", ".ppm", ".pgm", ".tif", ".tiff", ".webp"}
)
UNREAD_PHOTOS = (".heic", ".heif", ".avif", ".jxl", ".dng", ".cr2", ".cr3", ".nef", ".arw")
BAG_SUFFIXES = (".mcap", ".db3", ".mcap.zstd", ".db3.zstd", ".bag", ".bag.active")
VIDEO_SUFFIXES = (".mp4", ".mov", ".m4v", ".mkv", ".webm", ".avi", ".mts", ".ts", ".mpg", ".h264")
# In seconds since 1970, the digits after the point are a fraction: .5 comes after .25.
_NUMBERS = re.compile(r"(\d{9,10}\.\d+|\d+)", re.ASCII)


def natural_key(name: str) -> tuple[list[str | tuple[int, str]], str]:
    """Sorts 2.jpg before 10.jpg, whatever the letter case."""
    key: list[str | tuple[int, str]] = []
    for position, part in enumerate(_NUMBERS.split(name.casefold())):
        whole, _, fraction = part.partition(".")
        key.append((int(whole), fraction) if position % 2 else part)
    return key, name


def list_files(folder: Path, suffixes: Collection[str]) -> list[Path]:
    """In natural order. Hidden files, such as the "._" twins that macOS leaves, do not count."""
    try:
        with os.scandir(folder) as entries:
            names = [
                entry.name
                for entry in entries
                if not entry.name.startswith(".")
                and entry.name.lower().endswith(tuple(suffixes))
                and (entry.is_file() or (entry.is_symlink() and not Path(entry).exists()))
            ]
    except OSError as error:
        raise MetriclocError(f"{folder}: {error.strerror}") from None
    return [folder / name for name in sorted(names, key=natural_key)]


def list_images(folder: Path) -> list[Path]:
    return list_files(folder, IMAGE_SUFFIXES)
