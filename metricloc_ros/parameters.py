"""The node's parameters, each declared once with its default, range and description."""

from __future__ import annotations

import difflib
import sys
from collections.abc import Callable, Iterator, Set
from contextlib import suppress
from dataclasses import dataclass, field, fields
from itertools import pairwise
from pathlib import Path
from typing import Any

from rcl_interfaces.msg import (
    FloatingPointRange,
    IntegerRange,
    ParameterDescriptor,
    SetParametersResult,
)
from rclpy.exceptions import InvalidTopicNameException, ParameterException
from rclpy.node import Node
from rclpy.parameter import Parameter
from rclpy.validate_topic_name import validate_topic_name
from ruamel.yaml import YAML, YAMLError

from metricloc.errors import MetriclocError
from metricloc.matching.presets import DEFAULT_PRESET, PRESETS
from metricloc.model.options import AUTO, PRECISIONS, PROVIDERS


def _parameter(default: Any, description: str, **rules: Any) -> Any:
    """Rules: `choices`, `between`, `topic`, and `fixed` for one that configuring reads."""
    return field(default=default, metadata={"description": description, **rules})


@dataclass
class Settings:
    map: str = _parameter("", "The map's folder, from `metricloc map build`", fixed=True)
    image_topics: tuple[str, ...] = _parameter(
        ("camera/image_raw",), "Camera topics, raw or compressed; all feed one belief", topic=True
    )
    odom_topic: str = _parameter("", "A nav_msgs/Odometry topic; empty for none", topic=True)
    max_rate: float = _parameter(0.0, "Answers a second at most; 0 for no limit", between=(0, 1000))
    sequence: bool = _parameter(True, "Let earlier frames inform each answer", fixed=True)
    preset: str = _parameter(
        DEFAULT_PRESET, "The stages to run", choices=tuple(PRESETS), fixed=True
    )
    provider: str = _parameter(AUTO, "Where the model runs", choices=PROVIDERS, fixed=True)
    precision: str = _parameter(AUTO, "The model's arithmetic", choices=PRECISIONS, fixed=True)
    threads: int = _parameter(0, "CPU threads; 0 to choose", between=(0, 256), fixed=True)
    autostart: bool = _parameter(True, "Configure and activate without a manager", fixed=True)
    global_frame: str = _parameter("map", "The frame in which the localiser takes initialpose")
    max_match_age: float = _parameter(
        2.0, "Seconds for which a match may become initialpose", between=(0.01, 60)
    )
    relocalize_on_start: bool = _parameter(False, "Publish initialpose at the first match")

    @property
    def overlap(self) -> bool:
        """Whether a frame may begin before the last one is answered, which takes a thread more."""
        return not self.threads


_FIELDS = {entry.name: entry for entry in fields(Settings)}
_KINDS = {str: "text", bool: "true or false", int: "a whole number", float: "a number"}


def declare(node: Node, locked: Callable[[str, Any], bool]) -> Settings:
    """Settings that follow the node's parameters. `locked(name, value)` guards the fixed ones."""
    settings = Settings()

    def on_set(parameters: list[Parameter]) -> SetParametersResult:
        try:
            values = {p.name: _checked(p.name, p.value) for p in parameters if p.name in _FIELDS}
            for name, value in values.items():
                changes = value != getattr(settings, name)
                if changes and _FIELDS[name].metadata.get("fixed") and locked(name, value):
                    how = "call load_map" if name == "map" else "clean the node up first"
                    raise MetriclocError(f"{name} is read when the node is configured: {how}")
        except MetriclocError as error:
            return SetParametersResult(successful=False, reason=str(error))
        vars(settings).update(values)
        return SetParametersResult(successful=True)

    given = node._parameter_overrides
    for warning in _ignored(given.keys(), node.get_fully_qualified_name()):
        node.get_logger().warning(warning)
    for name, entry in _FIELDS.items():
        value = _checked(name, given[name].value) if name in given else entry.default
        setattr(settings, name, value)
        try:
            value = list(value) if isinstance(value, tuple) else value
            node.declare_parameter(name, value, _descriptor(name), ignore_override=True)
        except ParameterException as error:
            raise MetriclocError(f"parameter {name}: {error}") from error
    node.add_on_set_parameters_callback(on_set)
    return settings


def _ignored(given: Set[str], node_name: str) -> Iterator[str]:
    """What ROS passes over in silence: a misspelt name, and a file that addresses another node."""
    for name in given - _FIELDS.keys():
        for meant in difflib.get_close_matches(name, _FIELDS, n=1, cutoff=0.8):
            yield f"There is no parameter {name}. Did you mean {meant}?"
    for file in (word for flag, word in pairwise(sys.argv) if flag == "--params-file"):
        with suppress(OSError, YAMLError):  # ROS has accepted the file, with its own parser
            sections = [names for names in _sections(YAML(typ="base").load(Path(file))) if names]
            if sections and not any(names <= given for names in sections):
                yield f"{file} is ignored: no section of it is for {node_name}. Name it /**"


def _sections(tree: Any) -> Iterator[set[str]]:
    """For each node in a parameter file, which of this node's parameters it sets."""
    for key, branch in tree.items() if isinstance(tree, dict) else ():
        yield from [_FIELDS.keys() & branch] if key == "ros__parameters" else _sections(branch)


def _descriptor(name: str) -> ParameterDescriptor:
    entry = _FIELDS[name]
    # `_checked` holds the types, because ROS would refuse `max_rate: 10` for not being 10.0.
    descriptor = ParameterDescriptor(description=entry.metadata["description"], dynamic_typing=True)
    if choices := entry.metadata.get("choices"):
        descriptor.additional_constraints = f"one of {', '.join(choices)}"
    if between := entry.metadata.get("between"):
        low, high = map(type(entry.default), between)
        if isinstance(entry.default, float):
            descriptor.floating_point_range = [FloatingPointRange(from_value=low, to_value=high)]
        else:
            descriptor.integer_range = [IntegerRange(from_value=low, to_value=high)]
    return descriptor


def _checked(name: str, value: Any) -> Any:
    """The value as `Settings` holds it, from any form in which people write it."""
    kind, rules = type(_FIELDS[name].default), _FIELDS[name].metadata

    def refuse(why: str) -> MetriclocError:
        return MetriclocError(f"parameter {name}: {value!r} {why}")

    if kind is tuple:
        names = value.split(",") if isinstance(value, str) else value
        if not isinstance(names, list) or not all(isinstance(item, str) for item in names):
            raise refuse("is not a list of topics")
        if not (value := tuple(dict.fromkeys(filter(None, map(str.strip, names))))):
            raise refuse("names no topic")
    elif name == "map" and type(value) in (int, float):
        if not Path(str(value)).is_dir():  # YAML also reads 010 as 8, and 1.10 as 1.1
            raise refuse("was read as a number. Put ./ before the folder's name")
        value = str(value)
    elif kind is float and type(value) is int:
        value = float(value)
    elif type(value) is not kind:
        raise refuse(f"is not {_KINDS[kind]}")

    if "choices" in rules and value not in rules["choices"]:
        raise refuse(f"is not one of {', '.join(rules['choices'])}")
    if "between" in rules and not rules["between"][0] <= value <= rules["between"][1]:
        raise refuse("is not between {} and {}".format(*rules["between"]))
    if "topic" in rules and value:
        try:
            for topic in value if kind is tuple else [value]:
                validate_topic_name(topic)
        except InvalidTopicNameException as error:
            raise refuse(f"is not valid: {str(error).splitlines()[0].rstrip(':')}") from error
    return value
