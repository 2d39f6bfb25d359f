"""Decodes every image once before training, so that a bad one cannot end a run hours later."""

from __future__ import annotations

import hashlib
import zlib
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
from metricloc_training.data.scene import Scene
from metricloc_training.progress import bar

from metricloc.errors import ImageError, MetriclocError
from metricloc.sources.frame import Frame, Size

_CHUNK = 256


def readable(scene: Scene, size: Size, notes: list[str]) -> tuple[Scene, str]:
    """The scene without its unreadable images, and a digest of its pixels and labels."""
    results: list[int | str] = []
    with ThreadPoolExecutor() as pool, bar("Checking", len(scene), "image") as progress:
        for start in range(0, len(scene), _CHUNK):
            results += pool.map(partial(_checksum, size), scene.frames[start : start + _CHUNK])
            progress.update(len(results) - start)
    if errors := [result for result in results if isinstance(result, str)]:
        if len(errors) == len(scene):
            raise MetriclocError(f"no image is readable; the first is {errors[0]}")
        notes.append(f"Skipped {len(errors)} unreadable images; the first is {errors[0]}")
        scene = scene.take(np.array([isinstance(result, int) for result in results]))
    digest = hashlib.sha256(str([result for result in results if isinstance(result, int)]).encode())
    for labels in (scene.positions, scene.orientations, scene.passes):
        digest.update(labels.tobytes())
    return scene, digest.hexdigest()[:16]


def _checksum(size: Size, frame: Frame) -> int | str:
    try:
        return zlib.crc32(frame.load(size).tobytes())
    except ImageError as error:
        return str(error)
