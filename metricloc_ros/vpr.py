"""The `vpr` executable."""

from __future__ import annotations

import os
import signal
import threading

from metricloc_ros.entry import STOP_SIGNALS


def main() -> int:
    # A flag, set up before the slow imports, so that a signal never tears a callback in two.
    stop = threading.Event()
    for number in STOP_SIGNALS:
        signal.signal(number, lambda *_: stop.set())

    from rclpy.executors import SingleThreadedExecutor

    from metricloc_ros.context import ros_context
    from metricloc_ros.node import VprNode

    with ros_context():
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
