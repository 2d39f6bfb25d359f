"""Subscriptions that follow what the cameras publish, and the reason when one is silent."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import CompressedImage, Image

from metricloc.sources.messages import frame_id
from metricloc.sources.pixels import BitDepth
from metricloc_ros.worker import Arrival

IMAGE_TYPES = {"sensor_msgs/msg/Image": Image, "sensor_msgs/msg/CompressedImage": CompressedImage}
PATIENCE_S = 2.0  # the silence after which a camera is reported
_QUEUE = 5  # frames are dropped by the worker, which counts them, rather than by the middleware


@dataclass(frozen=True)
class _Offer:
    topic: str
    kind: str
    reliability: ReliabilityPolicy


class Camera:
    """One entry of `image_topics`. Use it on the executor's thread only."""

    def __init__(self, node: Node, name: str, deliver: Callable[[Arrival], None]) -> None:
        self.earlier: list[Camera] = []  # those before it in the list
        self.frame_id = ""  # as last heard
        self._node = node
        self._name = name
        self._deliver = deliver
        self._resolved = node.resolve_topic_name(name)
        self._offer: _Offer | None = None
        self._subscription: Any = None
        self._count = 0
        self._depth = BitDepth()
        self._heard = time.monotonic()

    def refresh(self) -> None:
        """Subscribe as the publishers now require. With none, keep waiting for the last one."""
        offer = self._find(self._name) or self._find(f"{self._resolved}/compressed")
        if offer is None or offer == self._offer:
            return
        if self._subscription is not None:
            self.close()  # DDS frees the topic for another type only once the executor lets go
            return
        qos = QoSProfile(depth=_QUEUE, reliability=offer.reliability)
        kind = IMAGE_TYPES[offer.kind]
        self._subscription = self._node.create_subscription(kind, offer.topic, self._receive, qos)
        self._offer = offer

    def close(self) -> None:
        if self._subscription is not None:
            self._node.destroy_subscription(self._subscription)
        self._subscription = self._offer = None

    def silence(self) -> str | None:
        """Why no image arrives, or None while they do."""
        if time.monotonic() - self._heard < PATIENCE_S:
            return None
        topic = self._offer.topic if self._offer else self._name
        types = {info.topic_type for info in self._node.get_publishers_info_by_topic(topic)}
        if not types:
            cause = "it has no publisher"
        elif not types & IMAGE_TYPES.keys():
            cause = f"wrong type: it carries {', '.join(sorted(types))}"
        elif self._offer and self._offer.reliability == ReliabilityPolicy.BEST_EFFORT:
            cause = "its best-effort publisher is silent, or its frames need config/fastdds.xml"
        else:
            cause = "its publisher is silent"
        return f"No image on {self._node.resolve_topic_name(topic)}: {cause}."

    def _find(self, topic: str) -> _Offer | None:
        everyone = self._node.get_publishers_info_by_topic(topic)
        kind = min((p.topic_type for p in everyone if p.topic_type in IMAGE_TYPES), default=None)
        if kind is None:
            return None
        # Best effort hears every publisher, but loses half of the large frames. So it is used
        # only where a publisher offers nothing better.
        offered = {p.qos_profile.reliability for p in everyone if p.topic_type == kind}
        reliable = offered == {ReliabilityPolicy.RELIABLE}
        return _Offer(
            topic, kind, ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT
        )

    def _receive(self, message: Any) -> None:
        self._heard, self.frame_id = time.monotonic(), frame_id(message.header.frame_id)
        unclear = any(self.frame_id in ("", other.frame_id) for other in self.earlier)
        name, first = self._resolved if unclear else self.frame_id, not self.earlier
        self._deliver(
            Arrival(self._resolved, self._count, message, self._heard, self._depth, name, first)
        )
        self._count += 1


class Cameras:
    def __init__(self, node: Node, deliver: Callable[[Arrival], None]) -> None:
        self._node = node
        self._deliver = deliver
        self._cameras: dict[str, Camera] = {}

    def follow(self, topics: Sequence[str]) -> None:
        """Listen to these topics and to no others."""
        for topic in self._cameras.keys() - set(topics):
            self._cameras.pop(topic).close()
        for number, topic in enumerate(topics):
            if topic not in self._cameras:
                self._cameras[topic] = Camera(self._node, topic, self._deliver)
            self._cameras[topic].earlier = [self._cameras[other] for other in topics[:number]]
            self._cameras[topic].refresh()

    def silence(self) -> str | None:
        causes = [cause for camera in self._cameras.values() if (cause := camera.silence())]
        if not causes:
            return None
        own = self._node.resolve_topic_name("~") + "/"
        others = sorted(
            topic
            for topic, types in self._node.get_topic_names_and_types()
            if IMAGE_TYPES.keys() & set(types)
            and not topic.startswith(own)
            and self._node.count_publishers(topic)
        )
        return " ".join([*causes, f"Image topics that exist: {', '.join(others) or 'none'}."])
