"""Scores a bag of /place_match, as recorded on a robot."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from metricloc.errors import MetriclocError
from metricloc.evaluation.metrics import Evaluation
from metricloc.evaluation.reply import Reply
from metricloc.evaluation.scoring import score_replies
from metricloc.evaluation.truth import GroundTruth
from metricloc.sources.bag import Bag, open_bag
from metricloc.sources.bag_source import bag_trajectory
from metricloc.sources.cameras import find_topic, has_camera
from metricloc.sources.frame import Frame, Source
from metricloc.sources.messages import refuse
from metricloc.sources.opening import open_source

if TYPE_CHECKING:
    from metricloc.map.reader import Map

PLACE_MATCH = "metricloc_ros/msg/PlaceMatch"

# Humble's bags hold no definitions, and pip installs no msg/. A test keeps these equal to it.
_FIELDS = {
    PLACE_MATCH: (
        "std_msgs/Header header, string image, string status, string reason, float64 confidence, "
        "int64 place_id, string label, bool has_pose, bool has_heading, string coordinate_frame, "
        "geometry_msgs/PoseWithCovariance pose, Candidate[] candidates, Stage[] stages, "
        "float64 latency_ms, float64 age_ms"
    ),
    "metricloc_ros/msg/Candidate": (
        "int64 place_id, string image, string recording, string label, float64 similarity, "
        "float64 dtw_distance, float64 votes, float64 score, float64 belief"
    ),
    "metricloc_ros/msg/Stage": "string name, float64 duration_ms, int64[] ranking",
}
DEFINITIONS = {name: fields.replace(", ", "\n") for name, fields in _FIELDS.items()}


def score_recorded(
    map: Map,
    answers: Path,
    answers_topic: str | None,
    source: Path,
    *,
    topic: str | None = None,
    poses: str | None = None,
    radius: float | None = None,
    frames: int | None = None,
    pairs: Path | None = None,
) -> Evaluation:
    """`source` holds the ground truth, with or without the images, and may be `answers` itself."""
    with open_bag(answers, DEFINITIONS) as bag, open_bag(source) as recording:
        replies = partial(_replies, bag, _choose_topic(bag, answers_topic))
        if topic or has_camera(recording):
            truth = GroundTruth(map, open_source(source, topic, poses), radius, frames, pairs)
            evaluation = score_replies(truth, replies())
        elif frames is not None or pairs is not None:
            raise MetriclocError(f"{source}: it has no images to number; only poses can score it")
        else:
            asked, dropped = _frames_answered(replies())
            truth = GroundTruth(map, _without_images(source, asked, poses), radius)
            evaluation = score_replies(truth, replies())
            evaluation.dropped = dropped
    evaluation.notes += [note for note in bag.notes if note not in truth.source.notes]
    return evaluation


def _choose_topic(bag: Bag, name: str | None) -> str:
    found = sorted(topic.name for topic in bag.topics.values() if topic.type == PLACE_MATCH)
    if not found:
        raise MetriclocError(f"{bag.path}: no {PLACE_MATCH} was recorded; record /place_match too")
    named = find_topic(bag, name) if name else None
    if named and named.name in found:
        return named.name
    if name or len(found) > 1:
        raise MetriclocError(f"{bag.path}: pass one of {', '.join(found)} as --recorded-topic")
    return found[0]


def _replies(bag: Bag, topic: str) -> Iterator[Reply]:
    for message in bag.messages([topic]):
        try:
            reply = Reply.from_message(message.decode())
        except (AttributeError, ValueError) as error:
            raise MetriclocError(f"{bag.path}: {topic} is of another version ({error})") from None
        yield reply


def _frames_answered(replies: Iterator[Reply]) -> tuple[list[tuple[str, int, str]], int]:
    """Each reply's (name, stamp, camera), and the frames between them, which the node dropped."""
    asked, dropped = [], 0
    previous: dict[str, int] = {}
    for reply in replies:
        asked.append((reply.answer.image, reply.answer.stamp_ns or 0, reply.camera))
        if reply.answer.image.isdecimal():
            number = int(reply.answer.image)
            dropped += max(number - previous.get(reply.camera, number) - 1, 0)
            previous[reply.camera] = number
    return asked, dropped


def _without_images(path: Path, asked: list[tuple[str, int, str]], poses: str | None) -> Source:
    way = bag_trajectory(path, [stamp for _, stamp, _ in asked], poses)
    if way is None:
        raise MetriclocError(
            f"{path}: no ground truth, as it has no poses at the answers' stamps; record /tf too, "
            f"or pass --poses FILE"
        )
    load = partial(refuse, "the images were not recorded")
    frames = [Frame(name, load, stamp, way.at(stamp), camera=lens) for name, stamp, lens in asked]
    return Source(path, partial(iter, frames), len(frames), True, way.coordinate_frame)
