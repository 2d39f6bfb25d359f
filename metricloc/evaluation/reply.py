"""What the node said about one frame, read back from its PlaceMatch message."""

from __future__ import annotations

import math
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from metricloc.answer import Answer, Candidate, Status
from metricloc.geometry import Pose
from metricloc.sources.messages import frame_id, stamp_ns


@dataclass(frozen=True)
class Reply:
    answer: Answer
    camera: str = ""  # the image's frame id
    age_ms: float | None = None  # from the image to the answer, waiting included

    @classmethod
    def from_message(cls, message: Any) -> Reply:
        """`message` is a metricloc_ros/msg/PlaceMatch, from rclpy or from rosbags."""
        posed = message.has_pose
        answer = Answer(
            image=message.image,
            stamp_ns=stamp_ns(message.header),
            status=Status(message.status),
            reason=message.reason,
            confidence=message.confidence,
            candidates=tuple(map(_candidate, message.candidates)),
            pose=_pose(message.pose.pose, message.has_heading) if posed else None,
            covariance=np.array(message.pose.covariance, float).reshape(6, 6) if posed else None,
            rankings={s.name: tuple(map(int, s.ranking)) for s in message.stages if len(s.ranking)},
            timings_ms={stage.name: stage.duration_ms for stage in message.stages},
        )
        return cls(answer, frame_id(message.header.frame_id), message.age_ms)


def _candidate(message: Any) -> Candidate:
    values: dict[str, Any] = {f.name: getattr(message, f.name) for f in fields(Candidate)}
    unseen = [name for name, v in values.items() if isinstance(v, float) and math.isnan(v)]
    return Candidate(**{**values, **dict.fromkeys(unseen)})


def _pose(message: Any, has_heading: bool) -> Pose:
    p, q = message.position, message.orientation
    return Pose((p.x, p.y, p.z), (q.x, q.y, q.z, q.w) if has_heading else None)
