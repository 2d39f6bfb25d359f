import shutil
import signal
import sys
from pathlib import Path

from ros.robot import PATIENCE_S, PROGRAMS, CompressedImage

import pytest
from diagnostic_msgs.msg import DiagnosticStatus
from metricloc_ros.srv import LoadMap
from rcl_interfaces.srv import GetParameters

from metricloc import __version__

EXAMPLE = Path(__file__).parents[2] / "config" / "vpr.yaml"


def test_with_no_map_it_stays_up_says_what_to_pass_and_takes_one_later(new_robot, site_map, drive):
    robot = new_robot
    robot.start("vpr", use_sim_time=True)
    status, _ = robot.diagnosis("No map")
    assert status.level == DiagnosticStatus.ERROR and "map:=" in status.message
    assert "No map" in robot.call("relocalize").message

    assert robot.call("load_map", LoadMap, path=str(site_map)).success
    assert any(f"Warming up: loading {site_map}" in status.message for status in robot.statuses)
    assert "no publisher" in robot.diagnosis("No clock")[0].message
    camera = robot.publisher(CompressedImage, "camera/image_raw")
    assert robot.follow(camera, [drive[10]])[0].candidates

    assert robot.transition("active_shutdown") and robot.state() == "finalized"
    assert robot.interrupt(signal.SIGTERM) == 0
    assert "Traceback" not in robot.log() and robot.log().count("No map") == 1


def test_a_manager_configures_it_from_a_parameter_file(new_robot, site_map, tmp_path, monkeypatch):
    robot = new_robot
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / "other.yaml").write_text("vpr:\n  ros__parameters:\n    preset: pure\n")
    files = ["--params-file", EXAMPLE, "--params-file", tmp_path / "other.yaml"]
    robot.start("vpr", "--ros-args", *files, autostart=False, max_rte=3)
    assert robot.state() == "unconfigured"
    assert not robot.transition("configure") and robot.state() == "unconfigured"
    assert str(tmp_path / "maps" / "site.map") in robot.diagnosis("Not configured")[0].message

    shutil.copytree(site_map, tmp_path / "maps" / "site.map")
    assert robot.transition("configure") and robot.state() == "inactive"
    (rate,) = robot.call("get_parameters", GetParameters, names=["max_rate"]).values
    assert rate.double_value == 5.0
    assert "no parameter max_rte. Did you mean max_rate?" in robot.log()
    assert "other.yaml is ignored" in robot.log() and robot.log().count("is ignored") == 1


def test_ctrl_c_while_it_warms_up_is_clean(new_robot, site_map, tmp_path):
    shutil.copytree(site_map, tmp_path / "2024")
    new_robot.start("vpr", map=2024)
    new_robot.wait(lambda: "Warming up: loading 2024" in new_robot.log())
    assert new_robot.interrupt() == 0
    assert "Traceback" not in new_robot.log() and "ERROR" not in new_robot.log()


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["-p", "map:=missing.map"], "missing.map"),
        (["-p", "provider:=gpu"], "parameter provider: 'gpu' is not one of auto"),
        (["--params-file", "missing.yaml"], "missing.yaml"),
    ],
)
def test_a_mistake_at_the_start_is_one_line_and_a_failure(new_robot, arguments, words):
    assert new_robot.start("vpr", "--ros-args", *arguments).wait(PATIENCE_S) == 1
    assert words in new_robot.log().splitlines()[-1]
    assert "Traceback" not in new_robot.log()


def test_a_missing_dependency_is_named_with_the_command_that_mends_it(new_robot):
    hide = "import runpy, sys; sys.modules['faiss'] = None; runpy.run_path(sys.argv[1])"
    assert new_robot.run(sys.executable, "-c", hide, PROGRAMS / "vpr").wait(PATIENCE_S) == 1
    (line,) = new_robot.log().splitlines()
    assert "faiss" in line and f"{sys.executable} -m pip install -r " in line
    assert Path(line.split(" -r ")[1].split()[0]).is_file()


def test_the_command_line_is_installed_for_ros2_run(new_robot):
    assert new_robot.run(PROGRAMS / "metricloc", "--version").wait(PATIENCE_S) == 0
    assert new_robot.log("out").split() == ["metricloc", __version__]


def test_doctor_sees_the_node(cli, tmp_path):
    assert "loads, with its messages" in cli("doctor", tmp_path / "absent.map").out
