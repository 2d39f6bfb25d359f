"""Makes sure that the `vpr` node has discovered what another node has just created.

A client can see a service before the service sees the client, and then the response is lost and
the call never ends. DDS announces a node's endpoints in order: once `vpr` answers a new client, it
knows all the older ones too. Asking for its state changes nothing, and so can be repeated.
"""

from __future__ import annotations

import time
from collections.abc import Callable

from lifecycle_msgs.msg import State
from lifecycle_msgs.srv import GetState
from rclpy.node import Node
from rclpy.task import Future

_REPEAT_S = 0.5


def shake_hands(node: Node, spin: Callable[[], None], seconds: float) -> State | None:
    """The state of `vpr`, or None after `seconds`. `spin` runs `node`'s executor for a moment."""
    client = node.create_client(GetState, "vpr/get_state")
    calls: list[Future] = []
    due, end = time.monotonic(), time.monotonic() + seconds
    while not any(call.done() for call in calls) and time.monotonic() < end:
        if time.monotonic() >= due and client.service_is_ready():
            calls.append(client.call_async(GetState.Request()))
            due = time.monotonic() + _REPEAT_S
        spin()
    node.destroy_client(client)
    return next((call.result().current_state for call in calls if call.done()), None)
