"""Starts and ends ROS for one executable."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

import rclpy
from rclpy.signals import SignalHandlerOptions

from metricloc.errors import MetriclocError
from metricloc_ros.entry import interruptible


@contextmanager
def ros_context() -> Iterator[None]:
    """Signals stay with Python: rclpy's handler would end ROS under a thread that publishes."""
    try:
        rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    except RuntimeError as error:  # as for a parameter file that is missing or is not ROS's YAML
        raise MetriclocError(" ".join(str(error).split(", at ")[0].split())) from error
    try:
        with interruptible():
            yield
    finally:
        rclpy.try_shutdown()
