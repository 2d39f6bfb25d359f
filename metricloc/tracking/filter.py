"""A causal Bayes filter over the map's places and one more state, off the map."""

from __future__ import annotations

from collections import deque
from dataclasses import dataclass

import numpy as np

from metricloc.geometry import Pose
from metricloc.map.reader import Map
from metricloc.map.route import ELSEWHERE, SAME_PLACE, Doubles, nearness, same_view
from metricloc.matching.units import Floats, Rows
from metricloc.sources.limits import MAX_CAMERAS
from metricloc.tracking.belief import PACES, USUAL_PACES, Belief
from metricloc.tracking.transition import advance

_ENTRY = 0.03  # share of its odds that counts for a place that the frames before did not lead to
# Frames in a row share their light and their look-alikes, so their odds count by a power below 1.
_FORESEEN_POWER = 0.25
_RANK_POWER = 0.25  # of a foreseen place's odds against the frame's best
# A look-alike draws frame after frame to one place, and only the true route moves on with them.
_GAINS = np.interp(np.abs(PACES), (0, 0.4, 1), (1, 1.7, 4))
_DWELL, _FADING = 2.0, 0.9  # views that one place may hold, and what the next view leaves of them
_LARGE_MAP = 30.0  # steps; in a smaller one, a foreseen place comes up more often by chance
# Odds that are usual at night mean, on a clear day, that the robot has been carried off.
_DROP, _DROP_POWER = 4.0, 0.5  # log odds below the track's level that are free, and the rest's cost
_OUTRIGHT = 0.12  # share of a frame's own odds that counts for a foreseen place in any map
_HIDDEN = 0.05  # what is left of a foreseen place that the frame does not show

_KEPT = 12  # places that are followed to the next view
_VIEWS = 8  # that each camera remembers
_SPARED = 4  # views in a row from other cameras that may show less than the leading one
_REWIND_NS = 10**9  # by which a camera's first stamp may lag the others' on one clock
_BLIND_NS, _BLIND = 5 * 10**9, 0.5  # a time without a usable frame, and what it leaves of a belief


@dataclass(frozen=True)
class Sighting:
    """What the filter needs of one frame."""

    rows: Rows  # its candidates
    log_odds: Doubles
    patches: Floats
    camera: str = ""
    odometry: Pose | None = None


@dataclass(frozen=True)
class _View:
    """A view that has been counted, and the belief that it led to."""

    patches: Floats
    odometry: Pose | None
    belief: Belief


def single_frame(site: Map, rows: Rows, log_odds: Doubles) -> Doubles:
    """The probabilities of `rows` for a robot that knew nothing before this frame."""
    odds = _odds_by_step(site, rows, log_odds)
    return odds / (1 + odds.sum())


def _odds_by_step(site: Map, rows: Rows, log_odds: Doubles) -> Doubles:
    """Places that crowd into one step share its odds."""
    return np.asarray(np.exp(log_odds) * site.calibration.shares[rows])


class SequenceFilter:
    """Call `predict`, then `update`, for each frame.

    It moves on by views, not by frames. That makes it the same at any frame rate, and a view that
    it has already counted can shift that view's belief between neighbours but adds nothing to it.
    """

    def __init__(self, site: Map) -> None:
        self._site = site
        self._gains = _GAINS * min(
            site.route.widths(np.arange(len(site.positions))).sum() / _LARGE_MAP, 1
        )
        self.reset()

    def reset(self) -> None:
        self._belief: Belief | None = None  # as of the last change of view
        self._odometry: Pose | None = None  # as of the last change of its best place
        self._dwelt = Belief()  # the beliefs of the views so far, added up and fading
        self._level = 0.0  # the log odds that the tracked places have lately had
        self._leader, self._spared = "", 0
        self._views: dict[str, deque[_View]] = {}  # by camera, the latest first
        self._stamps: dict[str, int] = {}
        self._now_ns = self._seen_ns = 0  # of this frame, and of the last usable one

    def observe_clock(self, camera: str, stamp_ns: int | None) -> None:
        """Forget everything if time went back, as when a bag loops."""
        if max(len(self._stamps), len(self._views)) > MAX_CAMERAS:
            self.reset()
        if stamp_ns is None:
            return
        latest = max(self._stamps.values(), default=stamp_ns)
        if stamp_ns < self._stamps.get(camera, latest - _REWIND_NS):
            self.reset()
        self._stamps[camera] = self._now_ns = stamp_ns

    def predict(self, odometry: Pose | None) -> Belief:
        """Where the robot may be by now, if it has stayed on the map."""
        move = self._odometry.inverse() @ odometry if odometry and self._odometry else None
        belief = advance(self._site, (self._belief or Belief()).best(_KEPT), move)
        blind = self._now_ns - self._seen_ns > _BLIND_NS
        return Belief(belief.rows, belief.paced * _BLIND) if blind else belief

    def update(self, predicted: Belief, sighting: Sighting) -> Doubles:
        """The probabilities of the sighting's rows."""
        self._seen_ns = self._now_ns
        views = self._views.setdefault(sighting.camera, deque(maxlen=_VIEWS))
        age = next((n for n, view in enumerate(views) if self._repeats(view, sighting)), None)
        if age == 0:
            return self._shift(views[0].belief, sighting).sum(axis=1)
        paced = self._weigh(predicted, sighting)
        if age is None:
            view = _View(sighting.patches, sighting.odometry, Belief.ranked(sighting.rows, paced))
        else:
            view = views[age]
            del views[age]
            paced = self._return_to(view.belief, paced, sighting)
        views.appendleft(view)
        self._keep(Belief.ranked(sighting.rows, paced), sighting)
        return paced.sum(axis=1)

    def _repeats(self, view: _View, sighting: Sighting) -> bool:
        """Unless the wheels say that this is another spot, however alike it looks."""
        then, now, step = view.odometry, sighting.odometry, self._site.spacing or 1.0
        driven = then and now and now.distance(then) > step
        return not driven and bool(same_view(view.patches, sighting.patches))

    def _weigh(self, predicted: Belief, sighting: Sighting) -> Doubles:
        rows, log_odds = sighting.rows, sighting.log_odds
        if self._belief is None:
            return single_frame(self._site, rows, log_odds)[:, None] * USUAL_PACES
        odds, foreseen = np.exp(log_odds), predicted.at(rows)
        lost = 1 - foreseen.sum()
        fit = odds**_FORESEEN_POWER * (odds / odds.max()) ** _RANK_POWER
        fit *= np.exp(_DROP_POWER * np.minimum(log_odds + _DROP - self._level, 0))
        fit *= np.exp(np.minimum(_DWELL - self._dwell(rows, foreseen.sum(axis=1) * fit), 0))
        weights = foreseen * (fit[:, None] * self._gains + _OUTRIGHT * odds[:, None] + _HIDDEN)
        entries = _ENTRY * _odds_by_step(self._site, rows, log_odds)
        weights += lost * entries[:, None] * USUAL_PACES
        return np.asarray(weights / (lost + weights.sum()))

    def _dwell(self, rows: Rows, weights: Doubles) -> Doubles:
        """The views for which the track through each place has stood still.

        One figure for a whole stretch, or the belief would be pushed on to the next place.
        """
        ways, _ = self._site.route.ways(rows, self._dwelt.rows)
        dwells = nearness(2 * ways) @ self._dwelt.paced.sum(axis=1)
        stretch = (self._site.route.steps(rows, rows) <= ELSEWHERE) * (weights + 1e-300)
        return np.asarray(stretch @ dwells / stretch.sum(axis=1))

    def _shift(self, belief: Belief, sighting: Sighting) -> Doubles:
        """Each place of the belief hands its mass to the neighbours that fit the frame."""
        steps = self._site.route.steps(belief.rows, sighting.rows)
        kernel = nearness(2 * steps) * (steps <= ELSEWHERE) * np.exp(sighting.log_odds)
        kernel /= np.maximum(kernel.sum(axis=1, keepdims=True), 1e-300)
        return np.asarray(kernel.T @ belief.paced)

    def _return_to(self, earlier: Belief, weighed: Doubles, sighting: Sighting) -> Doubles:
        """An earlier view again. If the track has led elsewhere since, it may be a twin of it."""
        far = self._site.route.steps(earlier.rows[:1], sighting.rows)[0] > SAME_PLACE
        twin = weighed * far[:, None] / 2
        return np.asarray((1 - twin.sum()) * self._shift(earlier, sighting) + twin)

    def _keep(self, belief: Belief, sighting: Sighting) -> None:
        """A camera that faces a blank wall, or was never mapped, must not lose another's track."""
        weaker = self._belief is not None and belief.on_map < self._belief.on_map
        if weaker and sighting.camera != self._leader and self._spared < _SPARED:
            self._spared += 1
        else:
            # While the track holds one place the odometry adds up, and so comes to contradict it.
            if not (self._belief and self._odometry and self._belief.rows[0] == belief.rows[0]):
                self._odometry = sighting.odometry
            self._belief = belief
            self._leader, self._spared = sighting.camera, 0
            rows = np.union1d(self._dwelt.rows, belief.rows)
            dwelt = _FADING * (self._dwelt.at(rows) + belief.at(rows))
            self._dwelt = Belief.ranked(rows, dwelt).best(4 * _KEPT)
            mass = belief.at(sighting.rows).sum(axis=1)
            self._level += (np.average(sighting.log_odds, weights=mass + 1e-300) - self._level) / 2
