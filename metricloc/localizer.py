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

from metricloc.answer import Answer
from metricloc.errors import ImageError, MetriclocError
from metricloc.map.reader import Map
from metricloc.matching import dtw
from metricloc.matching.codebook import View
from metricloc.matching.look import Eye, Look
from metricloc.matching.presets import DEFAULT_PRESET, PRESETS
from metricloc.matching.units import Floats, Rows
from metricloc.model.encoder import Encoder, Features
from metricloc.model.options import AUTO
from metricloc.sources.frame import Frame, Image
from metricloc.tracking.belief import Belief
from metricloc.tracking.compose import CANDIDATES, compose
from metricloc.tracking.evidence import Evidence
from metricloc.tracking.filter import SequenceFilter, Sighting, single_frame
from metricloc.tracking.verdict import best_first, tracked_first

_ON_TRACK = 0.85  # probability of being where the filter foresees


class Localizer:
    """Says where in a map each frame was taken. One thread at a time uses it, but for `look`.

    With `sequence`, frames are taken to follow one another; without, each stands alone.
    With `overlap`, it is tuned for a second thread that calls `look` meanwhile.
    """

    def __init__(
        self,
        map: Map | str | Path,
        *,
        sequence: bool = True,
        preset: str = DEFAULT_PRESET,
        provider: str = AUTO,
        precision: str = AUTO,
        threads: int | None = None,
        overlap: bool = False,
    ) -> None:
        if preset not in PRESETS:
            raise MetriclocError(f"preset {preset!r}: choose from {', '.join(PRESETS)}")
        self.map = map if isinstance(map, Map) else Map.open(map)
        self._preset = PRESETS[preset]
        self.sequence = sequence and self._preset.tracks
        model, known = self.map.load_model(), self.map.reference
        encoder = Encoder(model, provider, precision, threads, reference=known, overlap=overlap)
        self.provider, self.precision = encoder.provider, encoder.precision
        self._eye = Eye(encoder, skips=self.sequence)
        self.picture: Image | None = None  # the last frame, perhaps at a reduced size
        self._evidence = Evidence(self.map.calibration, bool(self._preset.verified))
        self._filter = SequenceFilter(self.map)
        self._pools = ThreadpoolController()
        self.reset()

    def reset(self) -> None:
        """Forget the frames so far."""
        self._filter.reset()
        self._eye.forget()
        self._view: View | None = None

    def look(self, frame: Frame | Image) -> Look:
        """Decode and encode a frame for `localize`. Any thread may call this at any time."""
        return self._eye.look(frame if isinstance(frame, Frame) else _as_frame(frame))

    def localize(self, frame: Frame | Image | Look) -> Answer:
        """Answer a frame, or an RGB or grey uint8 array. Raises `ImageError` for a broken one."""
        self.picture = self._view = None
        look = frame if isinstance(frame, Look) else self.look(frame)
        # The matrices after the encoder are small, and idle BLAS threads would spin on its cores.
        with self._pools.limit(limits=1):
            return self._localize(look)

    def localize_all(self, frames: Iterable[Frame]) -> Iterator[Answer]:
        """One answer for each frame. A broken one gets `no_match`, with the cause as its reason."""
        for frame in frames:
            try:
                yield self.localize(frame)
            except ImageError as error:
                yield Answer.refusal(frame.name, frame.stamp_ns, str(error))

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

    def _localize(self, look: Look) -> Answer:
        frame, log, search = look.frame, _Log(self.map, look.timings_ms), self.map.search
        self.picture = look.picture
        self._filter.observe_clock(frame.camera, frame.stamp_ns)
        if isinstance(look.features, str):
            refusal = Answer.refusal(frame.name, frame.stamp_ns, look.features)
            return replace(refusal, timings_ms=log.ms)

        view = self._view = self._view_of(look.features)
        log.stage("encode")

        predicted = self._filter.predict(frame.odometry) if self.sequence else Belief()
        shortlist = search.retrieve(view, self._preset.shortlist, predicted.likely[:CANDIDATES])
        log.stage("retrieve", shortlist.rows)

        shortlist = search.rerank(view, shortlist)
        log.stage("rerank", shortlist.rows)

        if self._preset.verified:
            on_track = predicted.on_map > _ON_TRACK
            count = self._preset.verified_on_track if on_track else self._preset.verified
            shortlist = search.verify(view, shortlist, count, predicted.likely)
        steps = self.map.route.steps(shortlist.rows, shortlist.rows)
        log_odds = self._evidence.log_odds(shortlist, steps)
        mass = single_frame(self.map, shortlist.rows, log_odds)
        order = np.arange(len(mass))
        if self._preset.verified:
            order = best_first(mass, steps)
            log.stage("verify", shortlist.rows[order])

        if self.sequence:
            sighting = Sighting(
                shortlist.rows, log_odds, view.patches, frame.camera, frame.odometry
            )
            alone, mass = mass, self._filter.update(predicted, sighting)
            order = tracked_first(mass, alone, log_odds, steps)
        answer = compose(self.map, frame, view.patches, shortlist, log_odds, mass, steps, order)
        log.finish("track" if self.sequence else "", answer)
        return replace(answer, rankings=log.rankings, timings_ms=log.ms)

    def _view_of(self, features: Features) -> View:
        views = self.map.codebook.view(features)
        view = View(views.patches[0], views.strips[0], views.descriptor[0])
        if not np.isfinite(view.patches.sum() + view.strips.sum() + view.descriptor.sum()):
            raise ImageError(f"the model overflows on this frame in {self.precision}; use fp32")
        return view


class _Log:
    """The time that each stage took, and the best places after it."""

    def __init__(self, site: Map, so_far_ms: dict[str, float]) -> None:
        self._ids = site.ids
        self._last = time.perf_counter()
        self.ms = dict(so_far_ms)
        self.rankings: dict[str, tuple[int, ...]] = {}

    def stage(self, name: str, rows: Rows | None = None) -> None:
        if rows is not None:
            self.rankings[name] = tuple(self._ids[rows[:CANDIDATES]].tolist())
        start, self._last = self._last, time.perf_counter()
        self.ms[name] = self.ms.get(name, 0.0) + (self._last - start) * 1e3

    def finish(self, name: str, answer: Answer) -> None:
        """The last stage, which composed `answer`. With no name, it is the one before."""
        name = name or list(self.ms)[-1]
        self.stage(name)
        self.rankings[name] = tuple(candidate.place_id for candidate in answer.candidates)


def _as_frame(array: NDArray[Any]) -> Frame:
    shape, kind = np.shape(array), getattr(array, "dtype", type(array).__name__)
    if kind != np.uint8 or not array.size or len(shape) < 2 or shape[2:] not in ((), (3,)):
        raise ImageError(
            f"expected uint8 (height, width, 3) or (height, width), got {kind} {shape}"
        )
    image = cv2.cvtColor(array, cv2.COLOR_GRAY2RGB) if array.ndim == 2 else array
    return Frame("", lambda _: np.asarray(image, np.uint8))
