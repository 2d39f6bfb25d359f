"""The launch files, under the real `launch`. It has no wheel, so these need a sourced ROS."""

import json
import shutil
import sys

from ros.robot import PATIENCE_S, CompressedImage

import pytest
from rcl_interfaces.srv import GetParameters

pytest.importorskip("ros2launch", reason="`launch` is not installed")
ROS2 = "import sys; from ros2cli.cli import main; sys.exit(main())"


def launch(robot, file, *arguments):
    command = ["launch", "--noninteractive", "metricloc_ros", file, *arguments]
    return robot.run(sys.executable, "-c", ROS2, *command, f"namespace:={robot.namespace}")


def values(robot, *names):
    return robot.call("get_parameters", GetParameters, names=names).values


def test_arguments_that_are_given_override_the_file_and_others_do_not(
    new_robot, site_map, drive, tmp_path, monkeypatch
):
    robot = new_robot
    monkeypatch.setenv("HOME", str(tmp_path))
    shutil.copytree(site_map, tmp_path / "007")
    (tmp_path / "my robot.yaml").write_text(
        f"{robot.namespace}/vpr:\n  ros__parameters:\n"
        "    map: other.map\n    image_topics: [front]\n    use_sim_time: true\n"
    )
    launch(robot, "vpr.launch.py", "map:=007", "params_file:=~/my robot.yaml")
    assert robot.follow(robot.publisher(CompressedImage, "front"), [drive[10]])[0].candidates
    map_path, use_sim_time = values(robot, "map", "use_sim_time")
    assert map_path.string_value == str(tmp_path / "007") and use_sim_time.bool_value
    assert robot.interrupt() == 0
    assert "process has finished cleanly" in robot.log("out")


def test_with_no_map_it_stays_up(new_robot):
    launch(new_robot, "vpr.launch.py", "image_topics:=left,right")
    assert "map:=" in new_robot.diagnosis("No map")[0].message
    assert values(new_robot, "image_topics")[0].string_array_value == ["left", "right"]


@pytest.mark.parametrize("argument", ["map:=missing", "params_file:=missing", "demo:=missing"])
def test_a_bad_argument_fails_the_launch(new_robot, argument):
    assert launch(new_robot, "vpr.launch.py", argument).wait(PATIENCE_S) == 1
    assert "missing" in new_robot.log("out")


def test_replay_ends_by_itself_with_the_scores(new_robot, site, site_map):
    arguments = f"map:={site_map}", f"bag:={site.query_bag}", "rate:=0", "json:=true"
    assert launch(new_robot, "replay.launch.py", *arguments).wait(2 * PATIENCE_S) == 0
    (line,) = [line for line in new_robot.log("out").splitlines() if "recall_at_1" in line]
    scores = json.loads(line[line.index("{") :])
    assert scores["dropped"] == 0 and scores["recall_at_1"] > 0.9
