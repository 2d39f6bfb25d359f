import re

import pytest

from metricloc.cli.doctor import runtime_problems


def test_doctor_times_a_frame_on_the_provider_in_use(cli, photos):
    result = cli("doctor", photos.map, "--provider", "cpu")
    assert result.code == 0, result.out
    assert re.search(r"provider +cpu, int8", result.out)
    assert re.search(r"one frame +[1-9]\d* ms", result.out)
    assert re.search(r"onnxruntime +1\.\d+", result.out)


def test_doctor_goes_on_past_a_problem(cli, tmp_path):
    result = cli("doctor", tmp_path / "absent.map")
    assert result.code == 1
    assert "numpy" in result.out
    assert re.search(r"Problem: .*absent\.map", result.out)


@pytest.mark.parametrize(
    ("runtimes", "gpu", "provider", "problem"),
    [
        (["onnxruntime"], None, "cpu", None),
        (["onnxruntime-gpu"], "Orin", "tensorrt", None),
        (["onnxruntime"], "Orin", "cpu", "onnxruntime-gpu is not installed"),
        (["onnxruntime-gpu"], "Orin", "cpu", "cannot load CUDA"),
        (["onnxruntime", "onnxruntime-gpu"], None, "cpu", "uninstall onnxruntime onnxruntime-gpu"),
    ],
)
def test_runtime_problems(runtimes, gpu, provider, problem):
    found = list(runtime_problems(runtimes, gpu, provider))
    assert [problem in line for line in found] == ([True] if problem else [])


def test_only_a_built_node_makes_a_broken_ros_a_problem(cli, photos, tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONHOME", str(tmp_path))  # no further Python starts
    monkeypatch.setenv("ROS_DISTRO", "humble")
    monkeypatch.setenv("AMENT_PREFIX_PATH", str(tmp_path))
    result = cli("doctor", photos.map, "--provider", "cpu")
    assert result.code == 0
    assert re.search(r"ROS +humble; rclpy does not load.*\n +node +not in a sourced", result.out)
    (tmp_path / "share" / "metricloc_ros").mkdir(parents=True)
    assert "Problem: the node does not load" in cli("doctor", tmp_path / "absent.map").out
