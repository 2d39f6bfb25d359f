import shutil

from ros.robot import jpeg

import pytest
from metricloc_ros.srv import LoadMap
from rcl_interfaces.srv import DescribeParameters, GetParameters, ListParameters

from metricloc import Map, label_places


def test_another_map_is_loaded_and_a_failure_keeps_the_old_one(robot, drive, site_map, tmp_path):
    labelled = shutil.copytree(site_map, tmp_path / "with labels")
    label_places(labelled, dict.fromkeys(Map.open(labelled).ids.tolist(), "dock 3"))
    camera = robot.camera()

    assert robot.call("load_map", LoadMap, path=str(labelled)).success
    for path in (tmp_path / "missing", tmp_path, ""):
        response = robot.call("load_map", LoadMap, path=str(path))
        assert not response.success and str(path) in response.message
    assert robot.follow(camera, drive[5:12])[-1].label == "dock 3"
    (value,) = robot.call("get_parameters", GetParameters, names=["map"]).values
    assert value.string_value == str(labelled)

    assert robot.call("load_map", LoadMap, path=str(site_map)).success
    match = robot.follow(camera, drive[5:12])[-1]
    assert (match.status, match.label) == ("match", "")


def test_transitions_are_clean_any_number_of_times(robot, drive):
    camera, picture = robot.camera(), drive[10].load(None)
    for steps in (["deactivate"], ["deactivate", "cleanup", "configure"]) * 2:
        robot.send(camera, jpeg(picture))  # in flight as the node stops
        assert all(map(robot.transition, steps))
        robot.wait(lambda: not camera.get_subscription_count())
        robot.pause(0.1)
        robot.matches.clear()
        robot.send(camera, jpeg(picture))
        assert not robot.call("relocalize").success
        assert robot.transition("activate")
        robot.wait(camera.get_subscription_count)
        assert robot.ask(camera, jpeg(picture)).candidates
        assert len(robot.matches) == 1


def test_an_impossible_transition_is_refused(robot):
    assert not robot.transition("activate")
    assert not robot.transition("configure")
    assert robot.state() == "active"


def test_every_parameter_is_described_and_every_number_has_a_range(robot):
    names = robot.call("list_parameters", ListParameters).result.names
    ours = [n for n in names if n not in ("use_sim_time", "start_type_description_service")]
    described = robot.call("describe_parameters", DescribeParameters, names=ours).descriptors
    assert all(parameter.description for parameter in described)
    ranged = {p.name for p in described if p.floating_point_range or p.integer_range}
    assert ranged == {"max_rate", "max_match_age", "threads"}


@pytest.mark.parametrize(
    ("name", "value", "words"),
    [
        ("max_rate", -1, "between 0 and 1000"),
        ("max_rate", "fast", "not a number"),
        ("image_topics", "two words", "not valid"),
        ("image_topics", " , ", "names no topic"),
        ("preset", "best", "one of default"),
        ("preset", "pure", "clean the node up"),
        ("map", "other.map", "load_map"),
    ],
)
def test_a_value_that_cannot_take_effect_is_refused_with_the_reason(robot, name, value, words):
    result = robot.set(**{name: value})
    assert not result.successful and words in result.reason
