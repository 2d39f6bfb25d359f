"""Slow jobs, one after another, off the executor's thread.

Loading a model takes seconds, and building a TensorRT engine minutes. Meanwhile the node must
still report its state, answer from its old map, and end on Ctrl-C.
"""

from __future__ import annotations

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Any

from rclpy.node import Node
from rclpy.task import Future


class Background:
    def __init__(self, node: Node) -> None:
        self._node = node
        self._thread = ThreadPoolExecutor(1, "vpr_background")

    def run(self, job: Callable[..., Any], *arguments: Any) -> Future:
        """A future that a callback of the node can await."""
        future = Future()

        def finish() -> None:
            try:
                future.set_result(job(*arguments))
            except Exception as error:
                future.set_exception(error)
            self._node.executor.wake()

        self._thread.submit(finish)
        return future

    def finish(self, timeout_s: float) -> bool:
        """Whether every job has ended in this time. A load cannot be interrupted."""
        return not wait([self._thread.submit(lambda: None)], timeout_s).not_done
