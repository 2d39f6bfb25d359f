"""The robot's recent odometry, to be looked up at an image's stamp."""

from __future__ import annotations

import bisect
import threading
from collections import deque
from typing import Any

from nav_msgs.msg import Odometry
from rclpy.node import Node
from rclpy.qos import qos_profile_sensor_data

from metricloc.geometry import Pose
from metricloc.sources import messages
from metricloc.sources.trajectory import Trajectory
from metricloc_ros.convert import read_pose

_KEPT = 1000  # samples: 5 s at 200 Hz
_MOST_LAG_NS = 100_000_000  # odometry may trail the camera by this much, and still stand for it
_MISSES = 5  # frames in a row without odometry, after which that is reported


class RecentOdometry:
    def __init__(self, node: Node) -> None:
        self._node = node
        self._topic = ""
        self._subscription: Any = None
        self._misses = 0
        self._lock = threading.Lock()
        self._samples: deque[tuple[int, Pose]] = deque(maxlen=_KEPT)

    def follow(self, topic: str) -> None:
        """Listen to this topic, or with "" to none."""
        if topic == self._topic:
            return
        if self._subscription is not None:
            self._node.destroy_subscription(self._subscription)
        with self._lock:
            self._samples.clear()
        self._topic, self._subscription = topic, None
        if topic:
            qos = qos_profile_sensor_data
            self._subscription = self._node.create_subscription(Odometry, topic, self.add, qos)

    def add(self, message: Odometry) -> None:
        stamp_ns, pose = messages.stamp_ns(message.header), read_pose(message.pose.pose)
        if pose is None or pose.orientation is None:
            return
        with self._lock:
            if self._samples and stamp_ns < self._samples[-1][0]:  # a bag loops
                self._samples.clear()
            self._samples.append((stamp_ns, pose))

    def at(self, stamp_ns: int) -> Pose | None:
        pose = self._look_up(stamp_ns)
        self._misses = self._misses + 1 if pose is None and self._topic else 0
        return pose

    def problem(self) -> str | None:
        if self._misses < _MISSES or not self._topic:
            return None
        topic = self._node.resolve_topic_name(self._topic)
        return f"No odometry on {topic} at the images' stamps; answering without it"

    def _look_up(self, stamp_ns: int) -> Pose | None:
        with self._lock:
            after = bisect.bisect_right(self._samples, stamp_ns, key=lambda sample: sample[0])
            if after == 0:
                return None
            start, first = self._samples[after - 1]
            if start == stamp_ns or after == len(self._samples):
                return first if stamp_ns - start <= _MOST_LAG_NS else None
            end, second = self._samples[after]
        pair = Trajectory()
        pair.add(start, first)
        pair.add(end, second)
        return pair.at(stamp_ns)
