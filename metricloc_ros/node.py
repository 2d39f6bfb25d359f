"""The `vpr` node: its lifecycle, its services, and the way from an image to an answer.

The executor receives, and alone creates or destroys subscriptions.
The worker answers frames. Transitions and map loads run in the background, one at a time.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from diagnostic_msgs.msg import DiagnosticStatus
from lifecycle_msgs.srv import ChangeState
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.clock import Clock, ClockType
from rclpy.lifecycle import LifecycleNode, LifecycleState, TransitionCallbackReturn
from rclpy.parameter import Parameter
from std_srvs.srv import Trigger

from metricloc_ros import parameters
from metricloc_ros.background import Background
from metricloc_ros.cameras import Cameras
from metricloc_ros.diagnostics import Diagnostics, warming_up
from metricloc_ros.discovery import announcing
from metricloc_ros.odometry import RecentOdometry
from metricloc_ros.recognizer import Recognizer
from metricloc_ros.srv import LoadMap
from metricloc_ros.worker import Arrival, Worker

_SUCCESS, _FAILURE = TransitionCallbackReturn.SUCCESS, TransitionCallbackReturn.FAILURE
_NO_MAP = (
    "No map. Build one with `metricloc map build BAG -o site.map`, then pass map:=site.map to "
    "vpr.launch.py (-p map:=site.map to `ros2 run`), or call {}. To see it work, pass demo:=true."
)
_NO_CLOCK = "No clock: use_sim_time is set, but nothing came on /clock. Is the simulator running?"
_DISCOVERY_S, _REPORT_S = 0.25, 1.0


class VprNode(LifecycleNode):
    def __init__(self) -> None:
        with announcing():
            super().__init__("vpr")
        self.failed = False  # whether starting by itself has failed
        self._configured = False
        self._settings = parameters.declare(self, self._is_locked)
        self._diagnostics = Diagnostics(self)
        self._odometry = RecentOdometry(self)
        self._cameras = Cameras(self, self._receive)
        self._recognizer = Recognizer(self, self._settings, self._odometry, self._diagnostics)
        self._worker = Worker(self._recognizer.begin, self._settings)
        self._background = Background(self)

        # A callback that awaits would hold up every other one of a mutually exclusive group.
        waiting = ReentrantCallbackGroup()
        self.create_service(LoadMap, "~/load_map", self._load_map, callback_group=waiting)
        self.create_service(Trigger, "~/reset", self._reset)
        self.create_service(Trigger, "~/relocalize", self._relocalize)
        change_state = next(s for s in self.services if s.srv_type is ChangeState)
        self._transition, change_state.callback = change_state.callback, self._change_state
        change_state.callback_group = waiting
        waiting.add_entity(change_state)

        steady = Clock(clock_type=ClockType.STEADY_TIME)  # simulated time may never start
        self.create_timer(_DISCOVERY_S, self._listen, clock=steady)
        self.create_timer(_REPORT_S, self._report, clock=steady)

    async def start(self) -> None:
        def configure_and_activate() -> bool:
            return self.trigger_configure() == _SUCCESS and self.trigger_activate() == _SUCCESS

        if self._settings.autostart:
            self.failed = not await self._in_background(configure_and_activate)

    def close(self) -> bool:
        """Stop answering. Returns False if a load is still under way."""
        self._recognizer.pause()
        self._worker.stop()
        return self._background.finish(timeout_s=2.0)

    def on_configure(self, state: LifecycleState) -> TransitionCallbackReturn:
        self._configured = True  # from here on, the parameters that are being read stay fixed
        if self._settings.map and not self._recognizer.load(self._settings.map):
            self._configured = False
        return _SUCCESS if self._configured else _FAILURE

    def on_activate(self, state: LifecycleState) -> TransitionCallbackReturn:
        self._worker.clear()
        self._recognizer.resume()
        return _SUCCESS

    def on_deactivate(self, state: LifecycleState) -> TransitionCallbackReturn:
        self._recognizer.pause()
        return _SUCCESS

    def on_cleanup(self, state: LifecycleState) -> TransitionCallbackReturn:
        self._recognizer.unload()
        self._configured = False
        return _SUCCESS

    on_shutdown = on_error = on_cleanup

    async def _in_background(self, job: Callable[..., Any], *arguments: Any) -> Any:
        result = await self._background.run(job, *arguments)
        self._listen()
        return result

    async def _change_state(self, request: Any, response: Any) -> Any:
        try:
            return await self._in_background(self._transition, request, response)
        except RuntimeError:  # rclpy would end the process over a transition that is not possible
            self.get_logger().warning(f"Transition {request.transition.id} is not possible now")
            return response

    async def _load_map(self, request: Any, response: Any) -> Any:
        def load() -> tuple[bool, str]:
            if not self._configured:
                return False, "the node is not configured: set its parameter map, and configure it"
            if not self._recognizer.load(request.path):
                return False, self._recognizer.load_error
            self.set_parameters([Parameter("map", value=request.path)])
            return True, self._recognizer.describe()

        response.success, response.message = await self._in_background(load)
        return response

    def _reset(self, request: Any, response: Any) -> Any:
        response.success = self._recognizer.reset()
        response.message = "the filter starts afresh" if response.success else "no map is loaded"
        return response

    def _relocalize(self, request: Any, response: Any) -> Any:
        if self._recognizer.answers:
            response.success, response.message = self._recognizer.relocalizer.relocalize()
        else:
            response.message = self._health()[1]
        return response

    def _is_locked(self, name: str, value: Any) -> bool:
        return self._configured and not (name == "map" and value == self._recognizer.map_path)

    def _receive(self, arrival: Arrival) -> None:
        self._diagnostics.received(dropped=self._worker.offer(arrival))

    def _listen(self) -> None:
        answers = self._recognizer.answers
        self._odometry.follow(self._settings.odom_topic if answers else "")
        self._cameras.follow(self._settings.image_topics if answers else ())

    def _report(self) -> None:
        self._diagnostics.publish(*self._health(), self._recognizer.facts())
        self._recognizer.show_map()

    def _health(self) -> tuple[bytes, str]:
        recognizer = self._recognizer
        if recognizer.loading:
            return warming_up(recognizer.loading)
        if not self._configured and recognizer.load_error:
            return DiagnosticStatus.ERROR, f"Not configured: {recognizer.load_error}"
        if not recognizer.active:
            return DiagnosticStatus.OK, "Not active"
        if not recognizer.answers:
            return DiagnosticStatus.ERROR, _NO_MAP.format(self.resolve_service_name("~/load_map"))
        clock = _NO_CLOCK if self.get_clock().now().nanoseconds == 0 else None
        if silence := self._cameras.silence():
            return DiagnosticStatus.ERROR, " ".join(filter(None, (silence, clock)))
        if problem := self._diagnostics.unusable() or self._odometry.problem():
            return DiagnosticStatus.WARN, problem
        return DiagnosticStatus.OK, f"Answering from {recognizer.describe()}"
