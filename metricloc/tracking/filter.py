"""A causal Bayes filter over the map's places and one more state, off the map."""

from __future__ import annotations

from collections import deque
from dataclasses import dataclass, field

import numpy as np
from scipy.spatial.transform import Rotation

from metricloc.geometry import Pose
from metricloc.map.reader import Map
from metricloc.map.route import ELSEWHERE, Doubles, same_view
from metricloc.matching.units import Floats, Rows

_CARRIED = 0.03  # chance that a new view follows from no move along the map
_GAIN = 12.0  # how much likelier a foreseen place is than an unforeseen one, before looking
_ENTRY = 0.5  # what a frame's odds are worth while the frames before it were off the map
_UNSEEN = -5.0  # log odds for a foreseen place that the frame did not bring up
_STRIDE = 1.6  # steps that the robot may have moved either way, when it has no odometry
_KEPT = 12  # places that the belief holds on to
_VIEWS = 8  # that each camera remembers
_REWIND_NS = 10**9  # cameras' stamps interleave, so only a jump this far back is a new clock


@dataclass(frozen=True)
class Belief:
    """Probabilities of some places, best first. What they leave of 1 is off the map."""

    rows: Rows = field(default_factory=lambda: np.empty(0, np.intp))
    mass: Doubles = field(default_factory=lambda: np.empty(0))

    @classmethod
    def ranked(cls, rows: Rows, mass: Doubles, most: int | None = None) -> Belief:
        order = np.argsort(-mass, kind="stable")[:most]
        return cls(rows[order], mass[order])

    def of(self, rows: Rows) -> Doubles:
        return (rows[:, None] == self.rows) @ self.mass


@dataclass(frozen=True)
class Sighting:
    """What the filter needs of one frame."""

    rows: Rows  # its candidates
    log_odds: Doubles
    patches: Floats
    camera: str = ""
    odometry: Pose | None = None


def single_frame(rows: Rows, log_odds: Doubles) -> Belief:
    """The belief of a robot that knew nothing before this frame."""
    odds = np.exp(log_odds)
    return Belief.ranked(rows, odds / (1 + odds.sum()))


class SequenceFilter:
    """Call `predict`, then `update`, for each frame.

    It moves on by views, not by frames. That makes it the same at any frame rate, and a view that
    it has already counted can shift the belief between neighbours but adds nothing to it.
    """

    def __init__(self, site: Map) -> None:
        self._site = site
        self.reset()

    def reset(self) -> None:
        self._belief: Belief | None = None  # as of the last change of view
        self._odometry: Pose | None = None  # likewise
        self._views: dict[str, deque[Floats]] = {}
        self._stamps: dict[str, int] = {}

    def observe_clock(self, camera: str, stamp_ns: int | None) -> None:
        """Forget everything if time went back, as when a bag loops."""
        if stamp_ns is None:
            return
        latest = max(self._stamps.values(), default=stamp_ns)
        if stamp_ns < self._stamps.get(camera, latest - _REWIND_NS):
            self.reset()
        self._stamps[camera] = stamp_ns

    def predict(self, odometry: Pose | None) -> Belief:
        """Where the robot may be by now, if it has stayed on the map."""
        belief, route = self._belief, self._site.route
        if belief is None or not len(belief.rows):
            return Belief()
        rows = route.around(belief.rows)
        kernel = np.exp(-0.5 * (route.steps(belief.rows, rows) / _STRIDE) ** 2)
        if odometry and self._odometry:
            kernel = self._by_odometry(
                belief.rows, rows, self._odometry.inverse() @ odometry, kernel
            )
        kernel *= self._site.calibration.shares[rows]
        kernel /= np.maximum(kernel.sum(axis=1, keepdims=True), 1e-9)
        return Belief.ranked(rows, belief.mass @ kernel)

    def update(self, predicted: Belief, sighting: Sighting) -> Belief:
        seen, log_odds, patches, camera, odometry = vars(sighting).values()
        views = self._views.setdefault(camera, deque(maxlen=_VIEWS))
        age = next((n for n, view in enumerate(reversed(views)) if same_view(view, patches)), None)
        if age is None or self._has_driven(odometry):
            belief = self._weigh(predicted, seen, log_odds)
        else:
            belief = self._shift(predicted, seen, log_odds)
            if age == 0:
                return belief
            del views[-1 - age]
        views.append(patches)
        self._belief, self._odometry = Belief.ranked(belief.rows, belief.mass, _KEPT), odometry
        return belief

    def _weigh(self, predicted: Belief, seen: Rows, log_odds: Doubles) -> Belief:
        if self._belief is None:
            return single_frame(seen, log_odds)
        rows, odds = self._joined(predicted, seen, log_odds)
        followed = (1 - _CARRIED) * predicted.of(rows)
        lost = 1 - followed.sum()
        unforeseen = lost * _ENTRY * (np.arange(len(rows)) < len(seen))
        weights = odds * (_GAIN * followed + unforeseen)
        return Belief.ranked(rows, weights / (lost + weights.sum()))

    def _shift(self, predicted: Belief, seen: Rows, log_odds: Doubles) -> Belief:
        """Each place of the last belief hands its mass to the neighbours that fit the frame."""
        assert self._belief is not None
        rows, odds = self._joined(predicted, seen, log_odds)
        steps = self._site.route.steps(self._belief.rows, rows)
        kernel = np.exp(-0.5 * (steps / _STRIDE) ** 2) * (steps <= ELSEWHERE) * odds
        kernel /= np.maximum(kernel.sum(axis=1, keepdims=True), 1e-300)
        return Belief.ranked(rows, self._belief.mass @ kernel)

    def _joined(self, predicted: Belief, seen: Rows, log_odds: Doubles) -> tuple[Rows, Doubles]:
        unseen = predicted.rows[(predicted.rows[:, None] != seen).all(axis=1)]
        floor = np.full(len(unseen), min(_UNSEEN, log_odds.min()))
        return np.concatenate([seen, unseen]), np.exp(np.concatenate([log_odds, floor]))

    def _has_driven(self, odometry: Pose | None) -> bool:
        """Whether the wheels say that this is another spot, however alike it looks."""
        if not (odometry and self._odometry and self._site.spacing):
            return False
        return odometry.distance(self._odometry) > self._site.spacing

    def _by_odometry(self, origins: Rows, rows: Rows, move: Pose, plain: Doubles) -> Doubles:
        route, poses = self._site.route, self._site.table["pose"][origins]
        if np.isnan(poses[:, 0]).any() or np.isnan(route.positions[rows]).any():
            return plain
        length = np.linalg.norm(move.position) / route.strides[origins, None]
        if np.isnan(poses[:, 6]).any():
            misses = route.steps(origins, rows) - length
        else:
            ends = poses[:, :3] + Rotation.from_quat(poses[:, 3:]).apply(move.position)
            metres = np.linalg.norm(ends[:, None] - route.positions[rows], axis=2)
            misses = metres / route.strides[origins, None]
        # Wheels slip, and a camera may look backwards: the plain guess keeps a share.
        return np.asarray(np.exp(-0.5 * (misses / (0.8 + 0.2 * length)) ** 2) + 0.1 * plain)
