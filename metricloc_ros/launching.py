"""What the launch files share."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from launch import LaunchContext
from launch.actions import DeclareLaunchArgument, Shutdown
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from metricloc.paths import expanded


def declare(descriptions: dict[str, str]) -> list[DeclareLaunchArgument]:
    """All are empty by default, so that what is not given overrides nothing."""
    return [
        DeclareLaunchArgument(name, default_value="", description=description)
        for name, description in descriptions.items()
    ]


def given(context: LaunchContext, name: str) -> str:
    return context.launch_configurations.get(name, "")


def flag(context: LaunchContext, name: str) -> bool | None:
    meanings = {"": None, "true": True, "1": True, "false": False, "0": False}
    if (text := given(context, name).lower()) not in meanings:
        raise RuntimeError(f"{name}:={given(context, name)} is neither true nor false")
    return meanings[text]


def path(context: LaunchContext, name: str) -> str:
    """No shell expands the ~ in name:=~/x. And as an absolute path, 007 stays text in YAML."""
    text = given(context, name)
    return text and str(expanded(text).absolute())


def program(context: LaunchContext, executable: str, **settings: Any) -> Node:
    """One of this package's. Its end ends the launch, and its failure fails it."""

    def on_exit(event: Any, context: LaunchContext) -> Shutdown | None:
        if context.is_shutdown:
            return None
        if event.returncode:
            raise RuntimeError(f"{executable} has failed, for the reason above")
        return Shutdown(reason=f"{executable} has ended")

    settings.setdefault("namespace", given(context, "namespace") or None)
    return Node(
        package="metricloc_ros", executable=executable, output="screen", on_exit=on_exit, **settings
    )


def vpr(context: LaunchContext, overrides: dict[str, str | bool | None], **settings: Any) -> Node:
    """The node, with `params_file` under those of `overrides` that are set."""
    parameters: list[Any] = []
    if file := path(context, "params_file"):
        if not Path(file).is_file():  # launch would only warn, and run with the defaults
            raise RuntimeError(f"{file}: no such parameter file")
        parameters.append(file)
    values = {
        name: ParameterValue(value, value_type=type(value))
        for name, value in overrides.items()
        if value not in (None, "")
    }
    parameters += [values] if values else []
    return program(context, "vpr", name="vpr", parameters=parameters, **settings)
