"""The other side of the node's topics and services. The node runs in a process of its own."""

import itertools
import json
import signal
import subprocess
import sys
import time
from pathlib import Path

import cv2
import pytest

rclpy = pytest.importorskip("rclpy", reason="no ROS 2 here; `make test` brings one")

from ament_index_python.packages import get_package_prefix
from diagnostic_msgs.msg import DiagnosticArray
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState, GetState
from metricloc_ros.msg import PlaceMatch
from rcl_interfaces.srv import SetParametersAtomically
from rclpy.executors import SingleThreadedExecutor
from rclpy.parameter import Parameter
from sensor_msgs.msg import CompressedImage, Image
from std_srvs.srv import Trigger

from metricloc.demo.record import CAMERA_FRAME
from metricloc_ros.handshake import shake_hands

PROGRAMS = Path(get_package_prefix("metricloc_ros"), "lib", "metricloc_ros")
PATIENCE_S = 60
_numbers = itertools.count()


def jpeg(picture):
    message = CompressedImage(format="jpeg")
    message.data.frombytes(cv2.imencode(".jpg", picture[..., ::-1])[1].tobytes())
    return message


def raw(picture):
    height, width, _ = picture.shape
    message = Image(height=height, width=width, step=3 * width, encoding="rgb8")
    message.data.frombytes(picture.tobytes())
    return message


class Robot:
    def __init__(self, folder):
        self.namespace = f"/robot{next(_numbers)}"
        self.node = rclpy.create_node("robot", namespace=self.namespace)
        self._executor = SingleThreadedExecutor()
        self._executor.add_node(self.node)
        self._folder, self._processes, self._clients, self._plugs = folder, [], {}, []
        self.matches, self.statuses = [], []
        self.node.create_subscription(PlaceMatch, "place_match", self._answered, 100)
        self.node.create_subscription(DiagnosticArray, "/diagnostics", self._diagnosed, 100)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in self._processes:
            process.send_signal(signal.SIGINT)  # which `ros2 launch` passes on to its children
        for process in self._processes:
            try:
                process.wait(PATIENCE_S)
            finally:
                process.kill()
        print(self.log())
        self._executor.shutdown()
        self.node.destroy_node()

    def start(self, program, *arguments, **parameters):
        command = [sys.executable, PROGRAMS / program, *arguments]
        command += ["--ros-args", "-r", f"__ns:={self.namespace}"]
        for name, value in parameters.items():
            command += ["-p", f"{name}:={json.dumps(value, default=str)}"]
        return self.run(*command)

    def run(self, *command):
        with (self._folder / "log").open("a") as log, (self._folder / "out").open("a") as out:
            process = subprocess.Popen(command, cwd=self._folder, stdout=out, stderr=log)
        self._processes.append(process)
        return process

    def log(self, stream="log"):
        return (self._folder / stream).read_text() if self._processes else ""

    def interrupt(self, number=signal.SIGINT):
        """Signal the first process twice, as a terminal and `ros2 launch` do between them."""
        process = self._processes[0]
        process.send_signal(number)
        time.sleep(0.02)
        process.send_signal(number)
        return process.wait(PATIENCE_S)

    def wait(self, condition):
        end = time.monotonic() + PATIENCE_S
        while not (result := condition()):
            assert time.monotonic() < end, f"timed out; the node said:\n{self.log()}"
            self.spin()
        return result

    def spin(self):
        assert not any(p.poll() for p in self._processes[:1]), f"it failed:\n{self.log()}"
        self._executor.spin_once(timeout_sec=0.02)

    def meet(self):
        """Wait until the node knows of all the robot's clients, publishers and subscriptions."""
        if self._processes:
            assert shake_hands(self.node, self.spin, PATIENCE_S), f"no answer:\n{self.log()}"

    def pause(self, seconds):
        end = time.monotonic() + seconds
        self.wait(lambda: time.monotonic() >= end)

    def call(self, name, kind=Trigger, **request):
        if name not in self._clients:
            self._clients[name] = self.node.create_client(kind, f"vpr/{name}")
            self.meet()
        self.wait(self._clients[name].service_is_ready)
        future = self._clients[name].call_async(kind.Request(**request))
        self.wait(future.done)
        return future.result()

    def set(self, **values):
        parameters = [Parameter(k, value=v).to_parameter_msg() for k, v in values.items()]
        kind = SetParametersAtomically
        return self.call("set_parameters_atomically", kind, parameters=parameters).result

    def state(self):
        return self.call("get_state", GetState).current_state.label

    def transition(self, name):
        step = Transition(id=getattr(Transition, f"TRANSITION_{name.upper()}"))
        return self.call("change_state", ChangeState, transition=step).success

    def diagnosis(self, words=""):
        """The next status on /diagnostics with these words in it, and its values."""
        self.pause(0.05)
        self.statuses.clear()
        status = self.wait(lambda: next((s for s in self.statuses if words in s.message), None))
        return status, {value.key: value.value for value in status.values}

    def publisher(self, kind, topic, qos=10, *, heard=True):
        publisher = self.node.create_publisher(kind, topic, qos)
        self._plugs.append(lambda: self.node.destroy_publisher(publisher))
        if heard:
            self.wait(publisher.get_subscription_count)
            self.meet()
        return publisher

    def camera(self, kind=CompressedImage, qos=10):
        """A new camera, which becomes the node's only one."""
        topic = f"camera{next(_numbers)}"
        assert self.set(image_topics=[topic]).successful
        return self.publisher(kind, topic, qos)

    def listen(self, kind, topic):
        inbox = []
        subscription = self.node.create_subscription(kind, topic, lambda m: inbox.append(m), 100)
        self._plugs.append(lambda: self.node.destroy_subscription(subscription))
        self.meet()
        return inbox

    def send(self, camera, message, stamp=None):
        message.header.stamp = stamp or self.node.get_clock().now().to_msg()
        message.header.frame_id = message.header.frame_id or CAMERA_FRAME
        camera.publish(message)

    def answer_to(self, message):
        return self.wait(
            lambda: next((m for m in self.matches if m.header == message.header), None)
        )

    def ask(self, camera, message, stamp=None):
        self.send(camera, message, stamp)
        return self.answer_to(message)

    def follow(self, camera, frames):
        """Show each frame once the last is answered."""
        pack = jpeg if camera.msg_type is CompressedImage else raw
        return [self.ask(camera, pack(frame.load(None))) for frame in frames]

    def start_afresh(self):
        assert self.set(max_rate=0.0, odom_topic="", global_frame="map").successful
        assert self.call("reset").success
        self.matches.clear()

    def unplug(self):
        while self._plugs:
            self._plugs.pop()()

    def _answered(self, match):
        self.matches.append(match)

    def _diagnosed(self, array):
        self.statuses += [s for s in array.status if s.name.startswith(f"{self.namespace[1:]}/")]
