"""The thread that answers frames, so that the executor stays free to receive them."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from metricloc.sources.pixels import BitDepth


@dataclass(frozen=True)
class Arrival:
    topic: str
    number: int  # on its topic, from 0
    message: Any  # sensor_msgs Image or CompressedImage
    at: float  # time.monotonic()
    depth: BitDepth  # the camera's own, kept from frame to frame
    camera: str  # its frame id, or its topic where that id does not tell it from an earlier camera
    is_first: bool  # in image_topics


class Worker:
    """Keeps each camera's newest frame only, and serves the cameras in turn."""

    def __init__(self, work: Callable[[Arrival], None], max_rate: Callable[[], float]) -> None:
        self._work = work
        self._max_rate = max_rate
        self._waiting: dict[str, Arrival] = {}
        self._changed = threading.Condition()
        self._stopped = False
        self._thread = threading.Thread(target=self._run, name="vpr_worker", daemon=True)
        self._thread.start()

    def offer(self, arrival: Arrival) -> bool:
        """Returns whether this pushed out a frame that was still waiting."""
        with self._changed:
            dropped = arrival.topic in self._waiting
            self._waiting[arrival.topic] = arrival  # a camera keeps its place in the queue
            self._changed.notify()
        return dropped

    def clear(self) -> None:
        with self._changed:
            self._waiting.clear()

    def stop(self) -> None:
        with self._changed:
            self._stopped = True
            self._changed.notify()
        self._thread.join()

    def _run(self) -> None:
        started = -float("inf")
        while arrival := self._next(started):
            started = time.monotonic()
            self._work(arrival)

    def _next(self, last_start: float) -> Arrival | None:
        with self._changed:
            while not self._stopped:
                rate = self._max_rate()
                early = last_start + 1 / rate - time.monotonic() if rate else 0.0
                if self._waiting and early <= 0:
                    return self._waiting.pop(next(iter(self._waiting)))
                self._changed.wait(min(early, threading.TIMEOUT_MAX) if self._waiting else None)
        return None
