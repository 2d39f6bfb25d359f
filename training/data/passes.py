"""Recordings of one site, each a pass: bags, videos and posed folders."""

from __future__ import annotations

import math
import os
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from metricloc_training.data.scene import STREET_RADII, Scene
from metricloc_training.progress import bar

from metricloc.errors import ImageError, MetriclocError
from metricloc.geometry import Pose
from metricloc.model.encoder import prepare
from metricloc.model.spec import ModelSpec
from metricloc.sources.frame import Frame, Image, Size, Source, is_odometric

_STEP = 0.25  # between a recording's kept frames, in positive radii
_TURN = math.radians(15)


def read_passes(
    sources: Sequence[Source], spec: ModelSpec, radii: tuple[float, float] | None
) -> Scene:
    """`radii` of None follow the site's scale. Folders are kept whole, and recordings thinned."""
    _require_one_frame(sources)
    radii = radii or _site_radii(sources)
    # A camera's heading is comparable between passes only if all of them know its mount.
    mounted = all(source.mounts for source in sources)
    spool = _Spool(spec)
    frames, poses, passes = [], [], []
    for number, source in enumerate(sources):
        for frame, pose in _posed(source, spool, _STEP * radii[0]):
            mount = source.mounts.get(frame.camera) if mounted else None
            frames.append(frame)
            poses.append(Pose(pose.position, (pose @ mount).orientation) if mount else pose)
            passes.append(number)
    return Scene.of(frames, poses, passes, radii)


def _require_one_frame(sources: Sequence[Source]) -> None:
    for number, source in enumerate(sources):
        frame, first = source.coordinate_frame, sources[0]
        if frame is None:
            raise MetriclocError(f"{source.path}: has no poses; add a poses.csv, or pass --poses")
        if is_odometric(frame):
            raise MetriclocError(
                f"{source.path}: its poses are in {frame}, which starts anew in each recording; "
                f"record a localiser's map frame too, or pass --poses"
            )
        if frame != first.coordinate_frame:
            raise MetriclocError(
                f"{source.path}: its poses are in {frame}, and those of {first.path} in "
                f"{first.coordinate_frame}"
            )
        if any(source.path.samefile(other.path) for other in sources[:number]):
            raise MetriclocError(f"{source.path}: given twice; a positive comes from another pass")


def _site_radii(sources: Sequence[Source]) -> tuple[float, float]:
    tracks = [np.array([f.pose.position for f in source if f.pose]) for source in sources]
    for source, track in zip(sources, tracks, strict=True):
        if not len(track):
            raise MetriclocError(f"{source.path}: none of its frames has a pose")
    extent = float(np.linalg.norm(np.ptp(np.concatenate(tracks), axis=0)))
    negative = min(STREET_RADII[1], max(0.2 * extent**0.75, 0.1))
    return negative * STREET_RADII[0] / STREET_RADII[1], negative


def _posed(source: Source, spool: _Spool, step: float) -> Iterator[tuple[Frame, Pose]]:
    last, unreadable = None, 0
    with bar(f"Reading {source.path.name}", source.count, "frame") as progress:
        for frame in source:
            progress.update()
            if (pose := frame.pose) and not source.is_sequence:
                yield frame, pose
            elif pose and (not last or pose.distance(last) >= step or pose.angle(last) >= _TURN):
                try:
                    yield spool.keep(frame), pose
                    last = pose
                except ImageError:
                    unreadable += 1
    if unreadable:
        source.notes.append(f"{source.path}: skipped {unreadable} unreadable frames")


class _Spool:
    """Holds frames on disk at the network's size. A bag's own would fill the memory."""

    def __init__(self, spec: ModelSpec) -> None:
        self._spec = spec
        self._file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115 - it lives with its frames

    def __del__(self) -> None:
        self._file.close()

    def keep(self, frame: Frame) -> Frame:
        offset = self._file.tell()
        prepare(frame.load(self._spec.size), self._spec).tofile(self._file)
        return replace(frame, load=partial(self._read, offset))

    def _read(self, offset: int, _at_least: Size | None) -> Image:
        width, height = self._spec.size
        data = os.pread(self._file.fileno(), width * height * 3, offset)
        return np.frombuffer(data, np.uint8).reshape(height, width, 3)
