"""The place recogniser: ros2 launch metricloc_ros vpr.launch.py map:=site.map"""

from pathlib import Path

from ament_index_python.packages import get_package_share_directory
from launch import LaunchDescription
from launch.actions import OpaqueFunction
from launch_ros.actions import Node

from metricloc_ros.launching import declare, flag, given, path, program, vpr

ARGUMENTS = {
    "map": "The map's folder, from `metricloc map build`",
    "image_topics": "Camera topics, raw or compressed, separated by commas",
    "params_file": "A YAML file of the node's parameters. The arguments that are given override it",
    "namespace": "The namespace of the node and its topics",
    "use_sim_time": "true to follow /clock",
    "demo": "true to play a synthetic drive into the node, with a map of its own",
    "rviz": "true to start RViz",
}


def start(context):
    use_sim_time = flag(context, "use_sim_time")
    if flag(context, "demo"):
        if given(context, "map") or given(context, "image_topics"):
            raise RuntimeError("demo:=true brings its own map and camera; pass neither")
        actions = [
            vpr(context, {"autostart": False, "use_sim_time": False}),
            program(context, "demo", arguments=["--loop"], emulate_tty=True),
        ]
    else:
        overrides = {"map": path(context, "map"), "image_topics": given(context, "image_topics")}
        actions = [vpr(context, {**overrides, "use_sim_time": use_sim_time})]
    if flag(context, "rviz"):
        layout = Path(get_package_share_directory("metricloc_ros"), "resource", "vpr.rviz")
        rviz = Node(
            package="rviz2",
            executable="rviz2",
            namespace=given(context, "namespace") or None,
            arguments=["-d", str(layout)],
            parameters=[{"use_sim_time": bool(use_sim_time)}],
        )
        actions.append(rviz)
    return actions


def generate_launch_description():
    return LaunchDescription([*declare(ARGUMENTS), OpaqueFunction(function=start)])
