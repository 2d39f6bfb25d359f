"""The threads that answer frames, so that the executor stays free to receive them."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from metricloc.sources.pixels import BitDepth
from metricloc_ros.parameters import Settings

_AT_ONCE = 2  # frames: with one alone, cores would idle before and after the network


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
    """Keeps each camera's newest frame only, and serves the cameras in turn.

    `begin` does a frame's slow part and returns the rest, which runs in the order of the frames.
    Neither may raise.
    """

    def __init__(self, begin: Callable[[Arrival], Callable[[], None]], settings: Settings) -> None:
        self._begin, self._settings = begin, settings
        self._waiting: dict[str, Arrival] = {}
        self._changed = threading.Condition()
        self._stopped = False
        self._begun = self._finished = 0  # frames
        self._last_start = -float("inf")
        self._threads = [
            threading.Thread(target=self._run, name="vpr_worker", daemon=True)
            for _ in range(_AT_ONCE)
        ]
        for thread in self._threads:
            thread.start()

    def offer(self, arrival: Arrival) -> bool:
        """Returns whether this pushed out a frame that was still waiting."""
        with self._changed:
            dropped = arrival.topic in self._waiting
            self._waiting[arrival.topic] = arrival  # a camera keeps its place in the queue
            self._changed.notify_all()
        return dropped

    def clear(self) -> None:
        with self._changed:
            self._waiting.clear()

    def stop(self) -> None:
        with self._changed:
            self._stopped = True
            self._changed.notify_all()
        for thread in self._threads:
            thread.join()

    def _run(self) -> None:
        while job := self._next():
            turn, arrival = job
            finish = self._begin(arrival)
            with self._changed:
                while self._finished < turn:
                    self._changed.wait()
            finish()
            with self._changed:
                self._finished += 1
                self._changed.notify_all()

    def _next(self) -> tuple[int, Arrival] | None:
        with self._changed:
            while not self._stopped:
                rate = self._settings.max_rate
                early = self._last_start + 1 / rate - time.monotonic() if rate else 0.0
                ready = self._waiting and (self._settings.overlap or self._begun == self._finished)
                if ready and early <= 0:
                    self._last_start, self._begun = time.monotonic(), self._begun + 1
                    return self._begun - 1, self._waiting.pop(next(iter(self._waiting)))
                self._changed.wait(min(early, threading.TIMEOUT_MAX) if ready else None)
        return None
