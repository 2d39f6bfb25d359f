"""One answer, judged. It is small, so that hours of them fit in memory."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from enum import Enum
from typing import NamedTuple

import numpy as np

from metricloc.answer import Answer, Status
from metricloc.evaluation.truth import GroundTruth
from metricloc.geometry import Pose

_CHI2_95 = 5.991  # the 95% quantile for two degrees of freedom


class Result(str, Enum):
    RIGHT = "right match"
    WRONG = "wrong match"
    MISSED = "on the map, not accepted"
    OFF_MAP = "off the map, not accepted"
    UNKNOWN = "no ground truth"


class Query(NamedTuple):
    """A frame without its picture."""

    number: int
    name: str
    stamp_ns: int | None
    pose: Pose | None


class PoseError(NamedTuple):
    metres: float
    keyframe_metres: float | None  # had the matched place's own pose been given
    radians: float | None
    in_ellipse: bool | None  # the truth lies in the 95% ellipse of x and y


@dataclass(frozen=True, slots=True)
class Outcome:
    query: Query
    result: Result
    confidence: float
    reason: str
    best: int | None  # the best guess's place id; None for an unusable frame
    nearest: int | None  # the nearest right place's id; None off the map
    rank: int | None  # of the first right candidate, from 1
    stage_ranks: dict[str, int | None]
    timings_ms: dict[str, float]
    error: PoseError | None
    age_ms: float | None

    @property
    def on_map(self) -> bool:
        return self.nearest is not None


def judge(truth: GroundTruth, query: Query, answer: Answer, age_ms: float | None = None) -> Outcome:
    places = truth.right_places(query.number, query.name, query.pose)
    right = set(places or ())

    def first_right(ids: Iterable[int]) -> int | None:
        return next((rank for rank, place in enumerate(ids, 1) if place in right), None)

    rank = first_right(candidate.place_id for candidate in answer.candidates)
    if places is None:
        result = Result.UNKNOWN
    elif answer.status is Status.MATCH:
        result = Result.RIGHT if rank == 1 else Result.WRONG
    else:
        result = Result.MISSED if places else Result.OFF_MAP
    return Outcome(
        query=query,
        result=result,
        confidence=answer.confidence,
        reason=answer.reason,
        best=answer.candidates[0].place_id if answer.candidates else None,
        nearest=places[0] if places else None,
        rank=rank,
        stage_ranks={stage: first_right(ids) for stage, ids in answer.rankings.items()},
        timings_ms=answer.timings_ms,
        error=_pose_error(truth, query.pose, answer),
        age_ms=age_ms,
    )


def _pose_error(truth: GroundTruth, actual: Pose | None, answer: Answer) -> PoseError | None:
    if not truth.compares_poses or actual is None or answer.pose is None:
        return None
    keyframe = truth.map.place(answer.candidates[0].place_id).pose
    in_ellipse = None
    if answer.covariance is not None and np.linalg.det(answer.covariance[:2, :2]) > 0:
        offset = np.subtract(answer.pose.position[:2], actual.position[:2])
        in_ellipse = bool(offset @ np.linalg.solve(answer.covariance[:2, :2], offset) <= _CHI2_95)
    return PoseError(
        answer.pose.distance(actual),
        keyframe.distance(actual) if keyframe else None,
        answer.pose.angle(actual) if answer.pose.orientation and actual.orientation else None,
        in_ellipse,
    )
