"""One frame's way: encode, retrieve, re-rank, verify, track, answer."""

from __future__ import annotations

import time
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from threadpoolctl import ThreadpoolController

from metricloc.answer import Answer, Status
from metricloc.errors import ImageError, MetriclocError
from metricloc.map.reader import Map
from metricloc.matching import dtw
from metricloc.matching.codebook import View
from metricloc.matching.glance import Glance
from metricloc.matching.presets import PRESETS
from metricloc.matching.units import Floats, Rows
from metricloc.model.encoder import Encoder, prepare
from metricloc.sources.frame import Frame, Image
from metricloc.tracking.belief import Belief
from metricloc.tracking.compose import CANDIDATES, compose
from metricloc.tracking.evidence import Evidence
from metricloc.tracking.filter import SequenceFilter, Sighting, single_frame
from metricloc.tracking.verdict import best_first

_ON_TRACK = 0.85  # probability of being where the filter foresees
_MOST_CAMERAS = 64  # more come from a driver that counts frames in its frame id


class Localizer:
    """Says where in a map each frame was taken. Use it from one thread at a time.

    With `sequence`, frames are taken to follow one another; without, each stands alone.
    """

    def __init__(
        self,
        map: Map | str | Path,
        *,
        sequence: bool = True,
        preset: str = "default",
        provider: str = "auto",
        precision: str = "auto",
        threads: int | None = None,
    ) -> None:
        if preset not in PRESETS:
            raise MetriclocError(f"preset {preset!r}: choose from {', '.join(PRESETS)}")
        self.map = map if isinstance(map, Map) else Map.open(map)
        self._preset = PRESETS[preset]
        self.sequence = sequence and self._preset.tracks
        self._encoder = Encoder(
            self.map.load_model(), provider, precision, threads, reference=self.map.reference
        )
        self.provider, self.precision = self._encoder.provider, self._encoder.precision
        self.picture: Image | None = None  # the last frame, perhaps at a reduced size
        self._evidence = Evidence(self.map.calibration, bool(self._preset.verified))
        self._filter = SequenceFilter(self.map)
        self._pools = ThreadpoolController()
        self.reset()

    def reset(self) -> None:
        """Forget the frames so far."""
        self._filter.reset()
        self._view: View | None = None
        self._encoded: dict[str, tuple[Glance, View]] = {}  # by camera

    def localize(self, frame: Frame | Image) -> Answer:
        """Answer a frame, or an RGB or grey uint8 array. Raises `ImageError` for a broken one."""
        frame = frame if isinstance(frame, Frame) else _as_frame(frame)
        # The matrices after the encoder are small, and idle BLAS threads would spin on its cores.
        with self._pools.limit(limits=1):
            return self._localize(frame)

    def localize_all(self, frames: Iterable[Frame]) -> Iterator[Answer]:
        """One answer for each frame. A broken one gets `no_match`, with the cause as its reason."""
        for frame in frames:
            try:
                yield self.localize(frame)
            except ImageError as error:
                yield Answer(frame.name, frame.stamp_ns, Status.NO_MATCH, str(error), 0.0)

    def alignment(self, place_id: int) -> list[tuple[int, int]]:
        """The DTW path from the last frame's strips to a place's."""
        if self._view is None:
            return []
        costs = self.map.search.strip_costs(self._view, np.array([self.map.row(place_id)]))
        return [(int(ours), int(theirs)) for ours, theirs in np.argwhere(dtw.paths(costs)[0])]

    def similarities(self) -> Floats:
        """The last frame's global cosine to every place, in the order of `map.ids`."""
        if self._view is None:
            return np.zeros(len(self.map), np.float32)
        with self._pools.limit(limits=1):
            return self.map.search.index.similarities(self._view.descriptor, slice(None))

    def _localize(self, frame: Frame) -> Answer:
        log, search = _Log(self.map), self.map.search
        if len(self._encoded) > _MOST_CAMERAS:
            self.reset()
        self.picture = self._view = None
        self._filter.observe_clock(frame.camera, frame.stamp_ns)

        self.picture = frame.load(self._encoder.spec.size)
        picture = prepare(self.picture, self._encoder.spec)
        glance = Glance(picture)
        log.stage("decode")
        if fault := glance.fault():
            return Answer(
                frame.name, frame.stamp_ns, Status.NO_MATCH, fault, 0.0, timings_ms=log.ms
            )

        view = self._view = self._encode(picture, glance, frame.camera)
        log.stage("encode")

        predicted = self._filter.predict(frame.odometry) if self.sequence else Belief()
        shortlist = search.retrieve(view, self._preset.shortlist, predicted.rows[:CANDIDATES])
        log.stage("retrieve", shortlist.rows)

        shortlist = search.rerank(view, shortlist)
        log.stage("rerank", shortlist.rows)

        if self._preset.verified:
            on_track = predicted.on_map > _ON_TRACK
            count = self._preset.verified_on_track if on_track else self._preset.verified
            shortlist = search.verify(view, shortlist, count, predicted.rows)
        steps = self.map.route.steps(shortlist.rows, shortlist.rows)
        log_odds = self._evidence.log_odds(shortlist, steps)
        mass = single_frame(self.map, shortlist.rows, log_odds)
        if self._preset.verified:
            log.stage("verify", shortlist.rows[best_first(mass, steps)])

        if self.sequence:
            sighting = Sighting(
                shortlist.rows, log_odds, view.patches, frame.camera, frame.odometry
            )
            mass = self._filter.update(predicted, sighting)
        answer = compose(self.map, frame, view.patches, shortlist, log_odds, mass, steps)
        log.finish("track" if self.sequence else "", answer)
        return replace(answer, rankings=log.rankings, timings_ms=log.ms)

    def _encode(self, picture: Image, glance: Glance, camera: str) -> View:
        if self.sequence and camera in self._encoded and glance.is_same(self._encoded[camera][0]):
            return self._encoded[camera][1]
        views = self.map.codebook.view(self._encoder.encode(picture[None]))
        view = View(views.patches[0], views.strips[0], views.descriptor[0])
        if not np.isfinite(view.patches.sum() + view.strips.sum() + view.descriptor.sum()):
            raise ImageError(f"the model overflows on this frame in {self.precision}; use fp32")
        self._encoded[camera] = glance, view
        return view


class _Log:
    """The time that each stage took, and the best places after it."""

    def __init__(self, site: Map) -> None:
        self._ids = site.ids
        self._last = time.perf_counter()
        self.ms: dict[str, float] = {}
        self.rankings: dict[str, tuple[int, ...]] = {}

    def stage(self, name: str, rows: Rows | None = None) -> None:
        if rows is not None:
            self.rankings[name] = tuple(self._ids[rows[:CANDIDATES]].tolist())
        start, self._last = self._last, time.perf_counter()
        self.ms[name] = (self._last - start) * 1e3

    def finish(self, name: str, answer: Answer) -> None:
        """The last stage, which composed `answer`. With no name, it is the one before."""
        name = name or list(self.ms)[-1]
        earlier = self.ms.get(name, 0.0)
        self.stage(name)
        self.ms[name] += earlier
        self.rankings[name] = tuple(candidate.place_id for candidate in answer.candidates)


def _as_frame(array: NDArray[Any]) -> Frame:
    shape, kind = np.shape(array), getattr(array, "dtype", type(array).__name__)
    if kind != np.uint8 or not array.size or len(shape) < 2 or shape[2:] not in ((), (3,)):
        raise ImageError(
            f"expected uint8 (height, width, 3) or (height, width), got {kind} {shape}"
        )
    image = cv2.cvtColor(array, cv2.COLOR_GRAY2RGB) if array.ndim == 2 else array
    return Frame("", lambda _: np.asarray(image, np.uint8))
