"""The answer to one frame. The ROS message and the JSON both come from it."""

from __future__ import annotations

from dataclasses import asdict, dataclass, field
from enum import Enum
from typing import Any

import numpy as np
from numpy.typing import NDArray

from metricloc.geometry import Pose


class Status(str, Enum):
    MATCH = "match"
    AMBIGUOUS = "ambiguous"
    NO_MATCH = "no_match"


@dataclass(frozen=True)
class Candidate:
    """A place that the frame may show. A score is None where that stage did not see the place."""

    place_id: int
    image: str
    recording: str
    label: str
    similarity: float  # cosine of the global descriptors
    dtw_distance: float | None  # mean distance along the strips' alignment
    votes: float | None  # patches that agree on one motion between the two pictures
    score: float  # the stages fused, for this frame alone
    belief: float  # probability of this very place, given the frames so far


@dataclass(frozen=True)
class Answer:
    image: str
    stamp_ns: int | None
    status: Status
    reason: str  # why the status is what it is, in one line
    confidence: float  # probability that `candidates[0]` is right
    candidates: tuple[Candidate, ...] = ()  # best first; empty only for an unusable frame
    pose: Pose | None = None  # the base in the map's frame; only for a match in a posed map
    covariance: NDArray[np.float64] | None = None  # (6, 6): x, y, z, then turns about x, y, z
    rankings: dict[str, tuple[int, ...]] = field(default_factory=dict)  # stage -> best place ids
    timings_ms: dict[str, float] = field(default_factory=dict)  # stage -> time

    @classmethod
    def refusal(cls, image: str, stamp_ns: int | None, reason: str) -> Answer:
        """For a frame that is broken or shows nothing."""
        return cls(image, stamp_ns, Status.NO_MATCH, reason, 0.0)

    @property
    def latency_ms(self) -> float:
        return sum(self.timings_ms.values())

    def to_dict(self) -> dict[str, Any]:
        return {
            "image": self.image,
            "stamp_ns": self.stamp_ns,
            "status": self.status.value,
            "reason": self.reason,
            "confidence": self.confidence,
            "pose": self.pose.to_dict() if self.pose else None,
            "covariance": None if self.covariance is None else self.covariance.ravel().tolist(),
            "candidates": [asdict(candidate) for candidate in self.candidates],
            "latency_ms": self.latency_ms,
        }
