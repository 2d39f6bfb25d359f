"""Chooses the camera topic of a bag."""

from __future__ import annotations

import re
from itertools import islice

from metricloc.errors import MetriclocError
from metricloc.sources.bag import Bag, Topic
from metricloc.sources.messages import DEPTH, why_no_picture

_RAW, _COMPRESSED = "sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage"
_VIDEO_TYPES = re.compile(r"FFMPEGPacket$|CompressedVideo$|^theora_image_transport/")
_PROBES = 5  # a driver's first messages may be empty


def choose_camera(bag: Bag, topic: str | None = None) -> Topic:
    """The topic that was asked for, or else the bag's only colour or mono camera."""
    named = find_topic(bag, topic) if topic else None
    if named:
        if refusal := _refusal(bag, named):
            raise MetriclocError(f"{bag.path}: {named.name} holds {refusal}")
        return named
    cameras, others = {}, []
    for name, candidate in sorted(bag.topics.items()):
        if candidate.type in (_RAW, _COMPRESSED) or _VIDEO_TYPES.search(candidate.type):
            if refusal := _refusal(bag, candidate) or _depth_by_name(bag, candidate):
                others.append(f"{name} holds {refusal}")
            else:
                cameras[name] = candidate
    if topic:
        # As in image_transport, a camera's name also stands for its compressed form.
        if packed := find_topic(bag, f"{topic}/compressed"):
            return choose_camera(bag, packed.name)
        known = ", ".join(cameras) or "none"
        raise MetriclocError(f"{bag.path}: no messages on {topic}; its camera topics are: {known}")
    for name in list(cameras):  # one camera in two forms is still one camera
        if twin := cameras.get(f"{name}/compressed"):
            del cameras[name if twin.count > cameras[name].count else twin.name]
    if len(cameras) == 1:
        return next(iter(cameras.values()))
    if cameras:
        listed = ", ".join(f"{name} ({camera.count} frames)" for name, camera in cameras.items())
        raise MetriclocError(f"{bag.path}: several cameras; choose one with --topic: {listed}")
    found = others or [f"its topics are: {', '.join(sorted(bag.topics)) or 'none'}"]
    raise MetriclocError(f"{bag.path}: no camera topic; {'; '.join(found + bag.notes)}")


def has_camera(bag: Bag) -> bool:
    return any(_refusal(bag, topic) is None for topic in bag.topics.values())


def find_topic(bag: Bag, name: str) -> Topic | None:
    """With or without the leading slash."""
    bare = name.strip("/")
    return bag.topics.get(f"/{bare}") or bag.topics.get(bare)


def _refusal(bag: Bag, topic: Topic) -> str | None:
    if _VIDEO_TYPES.search(topic.type):
        return f"a video stream ({topic.type}), not a camera picture"
    if topic.type not in (_RAW, _COMPRESSED):
        return f"{topic.type}, not images"
    refusal = None
    for message in islice(bag.messages([topic.name]), _PROBES):
        try:
            refusal = why_no_picture(message.decode())
        except MetriclocError:
            refusal = "damaged messages"
        if refusal is None:
            break
    return refusal


def _depth_by_name(bag: Bag, topic: Topic) -> str | None:
    """Some drivers publish depth as mono16, which only the topic's name gives away."""
    if "depth" not in re.split(r"[/_]", topic.name.lower()):
        return None
    try:
        first = next(bag.messages([topic.name])).decode()
    except MetriclocError:
        return None
    stated = first.encoding if topic.type == _RAW else first.format
    return f"{DEPTH} (mono16), not a camera picture" if stated.startswith("mono16") else None
