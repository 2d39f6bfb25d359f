"""The node's `Localizer`: loading it, and taking one image through it to the outputs."""

from __future__ import annotations

import threading
import time
import traceback
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from rclpy.node import Node

from metricloc.answer import Answer
from metricloc.cli.dependencies import explain
from metricloc.errors import MetriclocError
from metricloc.localizer import Localizer
from metricloc.matching.look import Look
from metricloc.paths import expanded
from metricloc.sources.messages import frame_from_message, stamp_ns
from metricloc.text import printable
from metricloc_ros.convert import place_match
from metricloc_ros.diagnostics import Diagnostics, warming_up
from metricloc_ros.odometry import RecentOdometry
from metricloc_ros.outputs import Outputs
from metricloc_ros.parameters import Settings
from metricloc_ros.relocalize import Relocalizer
from metricloc_ros.worker import Arrival

_UNNAMED = "no pose, as the map names no camera, and only the first of image_topics stands for it"


class Recognizer:
    """Once a call that changes it has returned, no answer from before the change is published."""

    def __init__(
        self, node: Node, settings: Settings, odometry: RecentOdometry, diagnostics: Diagnostics
    ) -> None:
        self.relocalizer = Relocalizer(node, settings)
        self.active = False
        self.map_path = ""  # as it was given
        self.loading = ""  # the path that is being loaded
        self.load_error = ""
        self._log = node.get_logger()
        self._settings = settings
        self._odometry = odometry
        self._diagnostics = diagnostics
        self._outputs = Outputs(node)
        self._localizer: Localizer | None = None
        self._lock = threading.Lock()  # held while a frame is answered
        self._era = 0  # counts the changes, each of which outdates the frames that are under way

    @property
    def answers(self) -> bool:
        return self.active and self._localizer is not None

    def load(self, path: str) -> bool:
        """Switch to a map once it is ready. On failure, set `load_error` and keep the old one."""
        settings, self.loading, self.load_error = self._settings, path, ""
        try:
            if not path:
                raise MetriclocError("the path of the map is empty")
            self._diagnostics.publish(*warming_up(path), self.facts())
            localizer = Localizer(
                expanded(path),
                sequence=settings.sequence,
                preset=settings.preset,
                provider=settings.provider,
                precision=settings.precision,
                threads=settings.threads or None,
                overlap=settings.overlap,
            )
        except Exception as error:
            self.load_error = self._explain(error)
            self._log.error(self.load_error)
        else:
            self._switch(localizer, path)
        self.loading = ""
        return not self.load_error

    def unload(self) -> None:
        self.pause()
        self._switch(None, "")
        self.load_error = ""

    def resume(self) -> None:
        self.reset()  # the robot may have gone anywhere meanwhile
        self.active = True

    def pause(self) -> None:
        self.active = False
        with self._lock:
            self._forget()

    def reset(self) -> bool:
        with self._lock:
            self._forget()
            if self._localizer is not None:
                self._localizer.reset()
            return self._localizer is not None

    def begin(self, arrival: Arrival) -> Callable[[], None]:
        """Decode and encode, on any thread. What this returns publishes. Neither raises."""
        era, localizer = self._era, self._localizer
        if not self.active or localizer is None:
            return lambda: None
        look: Look | str
        try:
            frame = frame_from_message(arrival.message, str(arrival.number), arrival.depth)
            odometry = self._odometry.at(stamp_ns(arrival.message.header))
            look = localizer.look(replace(frame, camera=arrival.camera, odometry=odometry))
        except Exception as error:
            look = self._explain(error)
        return partial(self._finish, era, localizer, arrival, look)

    def show_map(self) -> None:
        if self.active and (localizer := self._localizer) is not None:
            self._outputs.show_map(localizer.map)

    def facts(self) -> dict[str, str]:
        if (localizer := self._localizer) is None:
            return {}
        return {
            "map": printable(str(localizer.map.path)),
            "places": str(len(localizer.map)),
            "model": localizer.map.model_name,
            "provider": localizer.provider,
            "precision": localizer.precision,
        }

    def describe(self) -> str:
        facts = self.facts()
        form = "{map}: {places} places, {model} in {precision} on {provider}"
        return form.format(**facts) if facts else "no map"

    def _switch(self, localizer: Localizer | None, path: str) -> None:
        with self._lock:
            self._localizer, self.map_path = localizer, path
            self._forget()

    def _forget(self) -> None:
        self._era += 1
        self.relocalizer.forget()

    def _finish(self, era: int, localizer: Localizer, arrival: Arrival, look: Look | str) -> None:
        """`look` may be the reason why there is none."""
        with self._lock:
            if era != self._era:
                return
            try:
                answer = self._localize(localizer, arrival, look)
                match = place_match(answer, arrival.message.header, localizer.map.coordinate_frame)
                match.age_ms = (time.monotonic() - arrival.at) * 1e3
                self.relocalizer.note(match, arrival)
                self._diagnostics.answered(match)
                self._outputs.publish(match)
                self._outputs.draw(localizer, match)
            except Exception as error:  # the next frame may be fine
                self._log.error(self._explain(error), throttle_duration_sec=5)

    def _localize(self, localizer: Localizer, arrival: Arrival, look: Look | str) -> Answer:
        refusal = partial(Answer.refusal, str(arrival.number), stamp_ns(arrival.message.header))
        if isinstance(look, str):
            return refusal(look)
        try:
            answer = localizer.localize(look)
        except Exception as error:
            return refusal(self._explain(error))
        if answer.pose is None or arrival.is_first:
            return answer
        if localizer.map.place(answer.candidates[0].place_id).camera:
            return answer  # the map has checked the mount, by the cameras' names
        return replace(answer, pose=None, covariance=None, reason=f"{answer.reason}; {_UNNAMED}")

    def _explain(self, error: Exception) -> str:
        if isinstance(error, ImportError):
            return explain(error)
        if not isinstance(error, MetriclocError | OSError):
            self._log.error(traceback.format_exc(), throttle_duration_sec=5)
        return printable(str(error) or type(error).__name__)
