"""The built node in its own process, fed by a raw camera in this one.

make build && source scripts/environment.bash .venv-wheels
python -m benchmarks.node                          # 640 x 480, on the synthetic demo
python -m benchmarks.node --map MAP --frames SOURCE
python -m benchmarks.node --soak                   # 1920 x 1080 for 10 minutes
"""

import argparse
import itertools
import os
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np
import psutil

from metricloc import Map, open_source
from metricloc.demo.prepare import prepare_demo

MOST_FRAMES = 100  # played forwards, then backwards, so that each differs from the last
SETTLE_S, IDLE_S, PATIENCE_S = 2, 10, 120
STARTS = 10


class Camera:
    """Publishes frames that are serialised beforehand, to leave the cores to the node."""

    def __init__(self, frames, size, hz):
        import rclpy
        from metricloc_ros.msg import PlaceMatch
        from rclpy.executors import SingleThreadedExecutor
        from rclpy.serialization import serialize_message
        from sensor_msgs.msg import Image

        packed = []
        for frame in itertools.islice(frames, MOST_FRAMES):
            message = Image(width=size[0], height=size[1], step=3 * size[0], encoding="rgb8")
            message.header.frame_id = frame.camera
            message.data.frombytes(cv2.resize(frame.load(None), size).tobytes())
            packed.append(serialize_message(message))
        self._hz = hz
        self._frames = itertools.cycle(packed + packed[-2:0:-1])
        node = rclpy.create_node("camera")
        self._publisher = node.create_publisher(Image, "camera/image_raw", 5)
        node.create_subscription(PlaceMatch, "place_match", self._hear, 100)
        self._executor = SingleThreadedExecutor()
        self._executor.add_node(node)
        self.answers = []  # milliseconds in the stages, in the node, and from stamp to receipt

    def run(self, seconds, until=lambda: False):
        """Returns the answers that came, and the seconds that passed."""
        from metricloc_ros.player import restamped

        self.answers, start = [], time.monotonic()
        for tick in range(1, round(seconds * self._hz) + 1):
            self._publisher.publish(restamped(next(self._frames), time.time_ns()))
            self._executor.spin_once(0)
            while (left := start + tick / self._hz - time.monotonic()) > 0:
                self._executor.spin_once(left)
            if until():
                break
        return np.array(self.answers), time.monotonic() - start

    def _hear(self, match):
        stamp = match.header.stamp.sec + match.header.stamp.nanosec / 1e9
        self.answers.append((match.latency_ms, match.age_ms, (time.time() - stamp) * 1e3))


@contextmanager
def node_process(map_path):
    from ament_index_python.packages import get_package_prefix

    program = Path(get_package_prefix("metricloc_ros"), "lib", "metricloc_ros", "vpr")
    options = ["--ros-args", "--log-level", "error", "-p", f"map:={map_path.absolute()}"]
    with subprocess.Popen([sys.executable, program, *options]) as process:
        try:
            yield psutil.Process(process.pid)
        finally:
            process.terminate()


def resident_mb(process):
    return process.memory_info().rss / 1e6


def percentiles(values):
    return "{:.1f} / {:.1f}".format(*np.percentile(values, [50, 99]))


def first_answer_s(camera):
    answers, waited = camera.run(PATIENCE_S, until=lambda: camera.answers)
    if not len(answers):
        raise SystemExit("the node did not answer")
    return waited


def starts(camera, map_path):
    """Beside a camera that has long been running, which is when discovery takes longest."""
    waits = []
    for _ in range(STARTS):
        camera.run(1)
        with node_process(map_path):
            waits.append(first_answer_s(camera))
    print(
        f"| Start to first answer, median / worst | {np.median(waits):.1f} / {max(waits):.1f} s |"
    )


def speed(camera, process, seconds):
    process.cpu_percent()
    answers, elapsed = camera.run(seconds)
    busy, memory = process.cpu_percent(), resident_mb(process)
    time.sleep(SETTLE_S)
    process.cpu_percent()
    time.sleep(IDLE_S)
    stages, in_node, end_to_end = answers.T
    print(f"| Answers a second | {len(answers) / elapsed:.1f} |")
    print(f"| In the stages, p50 / p99 | {percentiles(stages)} ms |")
    print(f"| In the node beyond them, waiting included | {percentiles(in_node - stages)} ms |")
    print(f"| From the camera to the subscriber | {percentiles(end_to_end)} ms |")
    print(f"| Resident memory | {memory:.0f} MB |")
    print(f"| CPU, busy / idle | {busy:.0f}% / {process.cpu_percent():.1f}% of a core |")


def soak(camera, process, seconds):
    print("\n| Until | Answers a second | Camera to subscriber, p50 / p99 | Resident memory |")
    print("|---|---|---|---|")
    for part in range(1, 11):
        answers, elapsed = camera.run(seconds / 10)
        print(
            f"| {part * seconds / 10:g} s | {len(answers) / elapsed:.1f} "
            f"| {percentiles(answers[:, 2])} ms | {resident_mb(process):.0f} MB |",
            flush=True,
        )


def main(argv=()):
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--map", type=Path, help="default: the demo's")
    parser.add_argument("--frames", type=Path, help="a bag, video or folder; default: the demo's")
    parser.add_argument("--soak", action="store_true", help="1080p, reported in ten parts")
    parser.add_argument("--hz", type=float, default=30, help="the camera's rate; default: 30")
    parser.add_argument("--seconds", type=float, help="default: 20, or 600 with --soak")
    args = parser.parse_args(argv)
    os.environ.setdefault("ROS_DOMAIN_ID", "39")  # apart from a robot's, and from the tests'
    from metricloc_ros.context import ros_context

    map_path, frames = args.map or prepare_demo().map, args.frames or prepare_demo().query_bag
    size = (1920, 1080) if args.soak else (640, 480)
    print(f"| The node, {size[0]} x {size[1]} rgb8 at {args.hz:g} Hz | |\n|---|---|")
    print(f"| Frames | {frames.name if args.frames else 'synthetic'} |")
    print(f"| Places | {len(Map.open(map_path)):,} |")
    with ros_context():
        camera = Camera(open_source(frames), size, args.hz)
        starts(camera, map_path)
        camera.run(1)
        with node_process(map_path) as process:
            first_answer_s(camera)
            camera.run(SETTLE_S)
            measure, seconds = (soak, 600) if args.soak else (speed, 20)
            measure(camera, process, args.seconds or seconds)


if __name__ == "__main__":
    main(sys.argv[1:])
