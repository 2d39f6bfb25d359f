"""The place recognition node. Give it parameters after --ros-args; docs/node.md lists them."""

from __future__ import annotations

import os
import signal
import sys
import threading

from metricloc.cli.arguments import Parser, examples
from metricloc_ros.entry import STOP_SIGNALS


def main() -> int:
    # A flag, set up before the slow imports, so that a signal never tears a callback in two.
    stop = threading.Event()
    for number in STOP_SIGNALS:
        signal.signal(number, lambda *_: stop.set())

    from rclpy.executors import SingleThreadedExecutor
    from rclpy.utilities import remove_ros_args

    from metricloc_ros.context import ros_context
    from metricloc_ros.node import VprNode

    with ros_context():
        example = examples("ros2 run metricloc_ros vpr --ros-args -p map:=site.map")
        parser = Parser(prog="vpr", description=__doc__, epilog=example)
        parser.parse_args(remove_ros_args(sys.argv)[1:])
        executor, node = SingleThreadedExecutor(), VprNode()
        executor.add_node(node)
        executor.create_task(node.start)
        while not stop.is_set() and not node.failed:
            executor.spin_once()  # returns at least with each of the node's timers
        idle = node.close()
        executor.shutdown()
        node.destroy_node()
    if not idle:
        os._exit(0)  # Python would wait for the load, which may take minutes and writes nothing
    return int(node.failed)
