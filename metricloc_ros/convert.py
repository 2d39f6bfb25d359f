"""Answers and poses as ROS messages.

Every number is cast, because rclpy sends an int or a NumPy scalar in a float field as garbage.
"""

from __future__ import annotations

import math

from builtin_interfaces.msg import Time
from geometry_msgs.msg import Pose as PoseMessage
from std_msgs.msg import Header

from metricloc import answer as answers
from metricloc.geometry import Pose
from metricloc.sources.transforms import rigid
from metricloc_ros.msg import Candidate, PlaceMatch, Stage


def place_match(answer: answers.Answer, header: Header, coordinate_frame: str | None) -> PlaceMatch:
    message = PlaceMatch(
        header=header,
        image=answer.image,
        status=answer.status.value,
        reason=answer.reason,
        confidence=float(answer.confidence),
        coordinate_frame=coordinate_frame or "",
        candidates=[_candidate(candidate) for candidate in answer.candidates],
        stages=[
            Stage(name=name, duration_ms=float(ms), ranking=_ranking(answer, name))
            for name, ms in answer.timings_ms.items()
        ],
        latency_ms=float(answer.latency_ms),
    )
    if answer.status is answers.Status.MATCH:
        message.place_id = message.candidates[0].place_id
        message.label = message.candidates[0].label
    if answer.pose is not None:
        message.has_pose = True
        message.has_heading = answer.pose.orientation is not None
        write_pose(answer.pose, message.pose.pose)
    if answer.covariance is not None:
        message.pose.covariance = answer.covariance.astype(float).ravel()
    return message


def write_pose(pose: Pose, message: PoseMessage) -> None:
    at, turn = message.position, message.orientation
    at.x, at.y, at.z = map(float, pose.position)
    turn.x, turn.y, turn.z, turn.w = map(float, pose.orientation or (0, 0, 0, 1))


def read_pose(message: PoseMessage) -> Pose | None:
    """None if it is not finite."""
    return rigid(message.position, message.orientation)


def to_time(stamp_ns: int) -> Time:
    return Time(sec=stamp_ns // 10**9, nanosec=stamp_ns % 10**9)


def _ranking(answer: answers.Answer, stage: str) -> list[int]:
    return [int(place) for place in answer.rankings.get(stage, ())]


def _candidate(candidate: answers.Candidate) -> Candidate:
    scores = {
        name: math.nan if (score := getattr(candidate, name)) is None else float(score)
        for name in ("similarity", "dtw_distance", "votes", "score", "belief")
    }
    return Candidate(
        place_id=int(candidate.place_id),
        image=candidate.image,
        recording=candidate.recording,
        label=candidate.label,
        **scores,
    )
