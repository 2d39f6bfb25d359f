"""Plays one camera of a bag into a waiting `vpr` node, and hears its answers.

It publishes on topics of its own, so a robot on the same network takes none of it for real.
"""

from __future__ import annotations

import struct
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from lifecycle_msgs.msg import State, Transition
from lifecycle_msgs.srv import ChangeState
from nav_msgs.msg import Odometry
from rcl_interfaces.srv import SetParametersAtomically
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.parameter import Parameter
from std_srvs.srv import Trigger

from metricloc.errors import MetriclocError
from metricloc.geometry import Pose
from metricloc.sources.bag import open_bag
from metricloc.sources.cameras import choose_camera
from metricloc.sources.frame import Source
from metricloc.sources.messages import refuse, stamp_ns
from metricloc_ros.cameras import IMAGE_TYPES
from metricloc_ros.convert import to_time, write_pose
from metricloc_ros.discovery import announcing
from metricloc_ros.handshake import shake_hands
from metricloc_ros.msg import PlaceMatch

_PATIENCE_S = 60.0  # for the node to appear, and for an answer
_SLICE_S = 0.1  # Python handles Ctrl-C only between two waits

Listener = Callable[[PlaceMatch, int, float], None]
"""Takes an answer, its frame's number, and the milliseconds since that was published."""


class Player(Node):
    """`source` is the bag as `eval` reads it, so the node gets the same stamps and odometry."""

    def __init__(self, source: Source, topic: str | None = None) -> None:
        with announcing():
            super().__init__("player")
        self._bag = open_bag(source.path)
        self._camera = choose_camera(self._bag, topic)
        unread = partial(refuse, "the player keeps no pictures")  # a bag's would fill the memory
        self.frames = [replace(frame, load=unread) for frame in source]
        self._images = self.create_publisher(IMAGE_TYPES[self._camera.type], "~/image", 10)
        self._odometry = self.create_publisher(Odometry, "~/odom", 10)
        self._sent: dict[int, tuple[int, float]] = {}  # by stamp: the frame's number, and when
        self._on_answer: Listener = lambda *_: None
        self.create_subscription(PlaceMatch, "place_match", self._hear, 100)
        self._spinner = SingleThreadedExecutor()
        self._spinner.add_node(self)

    def connect(self, map_path: Path) -> None:
        """Give the map and these topics to a node that runs with autostart off, and activate it."""
        state = self._meet()
        if state.id != State.PRIMARY_STATE_UNCONFIGURED:
            raise MetriclocError(f"the node vpr is {state.label}: start it with autostart:=false")
        moves = any(frame.odometry for frame in self.frames)
        settings = {
            "map": str(map_path.absolute()),
            "image_topics": [self._images.topic_name],
            "odom_topic": self._odometry.topic_name if moves else "",
            "relocalize_on_start": False,
        }
        values = [Parameter(k, value=v).to_parameter_msg() for k, v in settings.items()]
        result = self._call(SetParametersAtomically, "set_parameters_atomically", parameters=values)
        if not result.result.successful:
            raise MetriclocError(result.result.reason)
        for step in (Transition.TRANSITION_CONFIGURE, Transition.TRANSITION_ACTIVATE):
            if not self._transition(step):
                raise MetriclocError(f"{map_path}: the node could not start; its log says why")
        for publisher in (self._images, self._odometry) if moves else (self._images,):
            self._expect(publisher.get_subscription_count, f"listen to {publisher.topic_name}")

    def play(self, on_answer: Listener, rate: float, *, live: bool = False) -> None:
        """`rate` 1 is the bag's own pace. At 0, each frame waits for the last one's answer.

        `live` moves the stamps to the present.
        """
        self._call(Trigger, "reset")
        self._on_answer = on_answer
        shift = self.get_clock().now().nanoseconds - (self.frames[0].stamp_ns or 0) if live else 0
        frames = [((frame.stamp_ns or 0) + shift, frame.odometry) for frame in self.frames]
        self._publish_odometry(*frames[0])
        self._wait(lambda: False, _SLICE_S)
        start, first_ns, last = time.monotonic(), None, None
        for number, message in enumerate(self._bag.messages([self._camera.name])):
            # One frame ahead, because DDS keeps no order between topics.
            for ahead in frames[number + 1 : number + 2]:
                self._publish_odometry(*ahead)
            try:
                message.decode()
            except MetriclocError as error:
                self.get_logger().warning(str(error))
                continue
            last, first_ns = frames[number][0], first_ns or message.time_ns
            data = restamped(message.cdr(), last)
            if rate:
                due = start + (message.time_ns - first_ns) / 1e9 / rate
                self._wait(lambda: False, due - time.monotonic())
            self._sent[last] = number, time.monotonic()
            self._images.publish(data)
            if not rate:
                self._expect(lambda: not self._sent, "answer")
        self._expect(lambda: last not in self._sent, "answer")  # the newest frame is never dropped
        self._sent.clear()

    def disconnect(self) -> None:
        """Deactivate the node, which would otherwise report a silent camera."""
        self._transition(Transition.TRANSITION_DEACTIVATE)

    def _transition(self, step: int) -> bool:
        return self._call(ChangeState, "change_state", transition=Transition(id=step)).success

    def _publish_odometry(self, stamp: int, pose: Pose | None) -> None:
        if pose is not None:
            message = Odometry()
            message.header.stamp = to_time(stamp)
            write_pose(pose, message.pose.pose)
            self._odometry.publish(message)

    def _hear(self, match: PlaceMatch) -> None:
        if (sent := self._sent.pop(stamp_ns(match.header), None)) is not None:
            self._on_answer(match, sent[0], (time.monotonic() - sent[1]) * 1e3)

    def _call(self, kind: Any, name: str, **request: Any) -> Any:
        client = self.create_client(kind, f"vpr/{name}")
        self._expect(client.service_is_ready, f"offer {name}")
        self._meet()
        future = client.call_async(kind.Request(**request))
        while not self._wait(future.done, 1.0):  # a TensorRT engine may take minutes to build
            if not client.service_is_ready():
                raise MetriclocError("the node vpr has ended")
        self.destroy_client(client)
        return future.result()

    def _meet(self) -> State:
        state = shake_hands(self, partial(self._spinner.spin_once, _SLICE_S), _PATIENCE_S)
        if state is None:
            raise self._late("answer")
        return state

    def _expect(self, done: Callable[[], Any], what: str) -> None:
        if not self._wait(done, _PATIENCE_S):
            raise self._late(what)

    def _late(self, what: str) -> MetriclocError:
        node = self.resolve_topic_name("vpr")
        return MetriclocError(f"the node {node} did not {what} within {_PATIENCE_S:g} s")

    def _wait(self, done: Callable[[], Any], seconds: float) -> bool:
        """Receive until `done()`, or for this long; a player that is late receives once."""
        end = time.monotonic() + seconds
        while not done():
            self._spinner.spin_once(min(max(end - time.monotonic(), 0), _SLICE_S))
            if time.monotonic() >= end:
                return bool(done())
        return True


def restamped(cdr: bytes, stamp: int) -> bytes:
    """An image's header comes first, after four bytes that give the byte order."""
    field = struct.pack("<iI" if cdr[1] & 1 else ">iI", *divmod(stamp, 10**9))
    return cdr if cdr[4:12] == field else cdr[:4] + field + cdr[12:]
