"""Plays a bag into the node, and scores what it publishes as `metricloc eval` would.

ros2 launch metricloc_ros replay.launch.py map:=site.map bag:=tuesday_bag
"""

from launch import LaunchDescription
from launch.actions import OpaqueFunction

from metricloc_ros.launching import declare, flag, given, path, program, vpr

OPTIONS = {
    "rate": "1, the default, is the bag's own pace. 0 waits for each answer, and drops no frame",
    "topic": "The bag's camera topic, if it has several",
    "poses": "A pose file, or a topic or TF frame in the bag",
    "radius": "A place within this many metres is right",
    "frames": "A place within this many frame numbers is right",
    "pairs": "A CSV file of the right answers",
    "report": "An HTML file to write",
}
ARGUMENTS = {
    "map": "The map's folder",
    "bag": "The bag to play",
    "json": "true to print the scores as JSON",
    "params_file": "A YAML file of the node's parameters",
    "namespace": "By default replay, so that nothing takes the answers for a robot's",
    **OPTIONS,
}


def start(context):
    inputs = [path(context, "map"), path(context, "bag")]
    if not all(inputs):
        raise RuntimeError("pass both map:=MAP and bag:=BAG")
    options = [f"--{name}={given(context, name)}" for name in OPTIONS if given(context, name)]
    options += ["--json"] if flag(context, "json") else []
    namespace = given(context, "namespace") or "replay"
    return [
        vpr(context, {"autostart": False}, namespace=namespace),
        program(context, "replay", namespace=namespace, arguments=[*inputs, *options]),
    ]


def generate_launch_description():
    return LaunchDescription([*declare(ARGUMENTS), OpaqueFunction(function=start)])
