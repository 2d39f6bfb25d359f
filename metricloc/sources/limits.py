"""The most that one input may hold. Each limit is checked before the memory is spent."""

from __future__ import annotations

from pathlib import Path

from metricloc.errors import ImageError, MetriclocError

MAX_PIXELS = 250_000_000
MAX_IMAGE_BYTES = 512 * 2**20
MAX_TEXT_BYTES = 512 * 2**20
MAX_CAMERAS = 64  # remembered at once; more come from a driver that counts frames in its frame id


def check_pixels(width: int, height: int) -> None:
    if width <= 0 or height <= 0:
        raise ImageError(f"the image is empty ({width} x {height})")
    if width * height > MAX_PIXELS:
        raise ImageError(f"{width} x {height} is over the limit of {MAX_PIXELS:,} pixels")


def read_whole(path: Path, limit: int, error: type[MetriclocError] = MetriclocError) -> bytes:
    try:
        if (size := path.stat().st_size) > limit:
            raise error(f"{path}: {size:,} bytes is over the limit of {limit >> 20} MiB")
        return path.read_bytes()
    except OSError as cause:
        raise error(f"{path}: {cause.strerror}") from None
