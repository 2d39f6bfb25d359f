"""The node's health on /diagnostics. A problem is also logged, once, when it appears."""

from __future__ import annotations

import re
import statistics
import threading
import time
from collections import deque

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.node import Node

from metricloc_ros.msg import PlaceMatch

_WINDOW_S = 5.0  # what rates and latencies are taken over


def warming_up(path: str) -> tuple[bytes, str]:
    return DiagnosticStatus.WARN, f"Warming up: loading {path} and its model"


class Diagnostics:
    def __init__(self, node: Node) -> None:
        self._node = node
        self._publisher = node.create_publisher(DiagnosticArray, "/diagnostics", 10)
        self._lock = threading.Lock()
        self._arrivals: deque[float] = deque()
        self._answers: deque[tuple[float, float, float]] = deque()  # when, latency_ms, age_ms
        self._counts = dict.fromkeys(("received", "answered", "dropped", "unusable"), 0)
        self._matched: float | None = None
        self._unusable: tuple[float, str] | None = None
        self._logged = ""

    def received(self, dropped: bool) -> None:
        with self._lock:
            self._arrivals.append(time.monotonic())
            self._counts["received"] += 1
            self._counts["dropped"] += dropped

    def answered(self, match: PlaceMatch) -> None:
        now = time.monotonic()
        with self._lock:
            self._answers.append((now, match.latency_ms, match.age_ms))
            self._counts["answered"] += 1
            if match.status == PlaceMatch.MATCH:
                self._matched = now
            if not match.candidates:
                self._counts["unusable"] += 1
                self._unusable = now, match.reason

    def unusable(self) -> str | None:
        """What was wrong with a recent frame, if anything."""
        if (last := self._unusable) and time.monotonic() - last[0] < _WINDOW_S:
            return f"Unusable frames: {last[1]}"
        return None

    def publish(self, level: bytes, message: str, facts: dict[str, str]) -> None:
        status = DiagnosticStatus(
            level=level,
            name=f"{self._node.get_fully_qualified_name().lstrip('/')}: place recognition",
            hardware_id=facts.get("provider", "none"),
            message=message,
            values=[KeyValue(key=k, value=v) for k, v in (facts | self._figures()).items()],
        )
        array = DiagnosticArray(status=[status])
        array.header.stamp = self._node.get_clock().now().to_msg()
        self._publisher.publish(array)
        if (kind := re.sub(r"\d", "", message)) != self._logged:  # frames' numbers vary
            self._logged = kind
            if level == DiagnosticStatus.OK:
                self._node.get_logger().info(message)
            else:
                self._node.get_logger().warning(message)

    def _figures(self) -> dict[str, str]:
        now = time.monotonic()
        with self._lock:
            while self._arrivals and self._arrivals[0] < now - _WINDOW_S:
                self._arrivals.popleft()
            while self._answers and self._answers[0][0] < now - _WINDOW_S:
                self._answers.popleft()
            times, latencies, ages = zip(*self._answers, strict=True) if self._answers else [()] * 3
            figures = {
                "input_rate_hz": len(self._arrivals) / _WINDOW_S,
                "output_rate_hz": len(times) / _WINDOW_S,
                "latency_ms": statistics.median(latencies) if times else None,
                "age_ms": statistics.median(ages) if times else None,
                "last_match_age_s": None if self._matched is None else now - self._matched,
            }
            counts = {f"frames_{name}": str(count) for name, count in self._counts.items()}
        return {k: "none" if v is None else f"{v:.1f}" for k, v in figures.items()} | counts
