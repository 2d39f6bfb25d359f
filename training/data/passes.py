"""Recordings of one site, each a pass: bags, videos and posed folders."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from metricloc_training.data.scene import MAX_TURN, STREET_RADII, Scene
from metricloc_training.progress import bar
from numpy.typing import NDArray

from metricloc.errors import MetriclocError
from metricloc.geometry import Pose
from metricloc.map.keyframes import Keyframe, Tally, keyframes
from metricloc.map.route import radius_of, spacing_of
from metricloc.model.spec import ModelSpec
from metricloc.sources.frame import Frame, Image, Size, Source, is_odometric

_STEP = 0.25  # between a recording's kept frames, in positive radii

Track = list[tuple[Frame, Pose]]


def read_passes(
    sources: Sequence[Source], spec: ModelSpec, radii: tuple[float, float] | None
) -> Scene:
    """`radii` of None follow the site's scale. Folders are kept whole, and recordings thinned."""
    _require_one_frame(sources)
    spool = _Spool(spec)
    tracks = [_track(source, spec, spool) for source in sources]
    radii = radii or _site_radii([np.array([pose.position for _, pose in t]) for t in tracks])
    # A camera's heading is comparable between passes only if all of them know its mount.
    mounted = all(source.mounts for source in sources)
    frames, poses, passes = [], [], []
    for number, (source, track) in enumerate(zip(sources, tracks, strict=True)):
        for frame, pose in _spaced(track, _STEP * radii[0]) if source.is_sequence else track:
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


def _site_radii(tracks: Sequence[NDArray[np.float64]]) -> tuple[float, float]:
    """A larger site has longer views: 0.3 m in a kitchen, 4 m in an office, 25 m in a town.

    A map's own tolerance is the least, so that sparse photos still find positives.
    """
    extent = float(np.linalg.norm(np.ptp(np.concatenate(tracks), axis=0)))
    tolerance = radius_of(min(filter(None, map(spacing_of, tracks)), default=1.0))
    negative = min(STREET_RADII[1], max(0.2 * extent**0.75, tolerance))
    return negative * STREET_RADII[0] / STREET_RADII[1], negative


def _track(source: Source, spec: ModelSpec, spool: _Spool) -> Track:
    """A folder's posed images, or a recording's keyframes."""
    frames: Iterable[Frame] = source
    with bar(f"Reading {source.path.name}", source.count, "frame") as progress:
        tally = Tally(on_frame=progress.update)
        if source.is_sequence:
            frames = map(spool.keep, keyframes(source, spec, tally))
        track = [(frame, frame.pose) for frame in frames if frame.pose]
    if tally.skipped:
        source.notes.append(f"{source.path}: skipped {tally.skipped} unreadable frames")
    if not track:
        raise MetriclocError(f"{source.path}: has no usable frame with a pose")
    return track


def _spaced(track: Track, step: float) -> Track:
    """A map wants closer keyframes than are worth training on."""
    kept = track[:1]
    for frame, pose in track:
        if pose.distance(kept[-1][1]) >= step or pose.angle(kept[-1][1]) >= MAX_TURN / 4:
            kept.append((frame, pose))
    return kept


class _Spool:
    """Holds frames on disk at the network's size. A bag's own would fill the memory."""

    def __init__(self, spec: ModelSpec) -> None:
        self._spec = spec
        self._file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115 - it lives with its frames

    def __del__(self) -> None:
        self._file.close()

    def keep(self, keyframe: Keyframe) -> Frame:
        offset = self._file.tell()
        keyframe.picture.tofile(self._file)
        return replace(keyframe.frame, load=partial(self._read, offset))

    def _read(self, offset: int, _at_least: Size | None) -> Image:
        width, height = self._spec.size
        data = os.pread(self._file.fileno(), width * height * 3, offset)
        return np.frombuffer(data, np.uint8).reshape(height, width, 3)
