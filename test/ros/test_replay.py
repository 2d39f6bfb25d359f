import json
import re
import shutil

from ros.robot import PATIENCE_S

import pytest

from metricloc import Localizer, open_source
from metricloc.evaluation import GroundTruth, Reply, evaluate


def replay(robot, *arguments, **parameters):
    robot.start("vpr", autostart=False, **parameters)
    assert robot.state() == "unconfigured"  # once they have met, the robot misses no answer
    player = robot.start("replay", *arguments, "--json")
    robot.wait(lambda: player.poll() is not None)
    assert player.returncode == 0 and robot.state() == "inactive"
    robot.pause(0.1)
    return json.loads(robot.log("out"))


def test_with_no_frame_dropped_replay_gives_the_answers_of_eval(new_robot, site, site_map):
    scores = replay(new_robot, site_map, site.query_bag, "--rate=0")
    heard = [Reply.from_message(match).answer for match in new_robot.matches]

    localizer, source = Localizer(site_map), open_source(site.query_bag)
    assert all(frame.odometry for frame in source)
    for ours, theirs in zip(heard, localizer.localize_all(source), strict=True):
        assert (ours.image, ours.stamp_ns) == (theirs.image, theirs.stamp_ns)
        assert (ours.status, ours.rankings) == (theirs.status, theirs.rankings)
        assert ours.confidence == pytest.approx(theirs.confidence, abs=1e-6)
        assert ours.pose is theirs.pose is None or ours.pose.distance(theirs.pose) < 1e-6

    expected = evaluate(localizer, GroundTruth(localizer.map, source)).to_dict()
    assert scores["dropped"] == 0 and scores["end_to_end_ms"]
    assert scores["recall_at_1"] == expected["recall_at_1"]


def test_faster_than_the_node_it_counts_the_drops(new_robot, site, site_map):
    scores = replay(new_robot, site_map, site.query_bag, "--rate=10", max_rate=4)
    assert 0 < scores["dropped"] == 60 - len(new_robot.matches)


def test_it_leaves_a_robot_s_own_node_alone(robot, site, site_map):
    assert robot.start("replay", site_map, site.query_bag).wait(PATIENCE_S) == 1
    assert "the node vpr is active" in robot.log() and not robot.matches


def test_the_demo_prints_the_answers_until_ctrl_c(new_robot, site, site_map, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    folder = tmp_path / "metricloc" / "demo"
    (folder / ".metricloc-demo").mkdir(parents=True)
    for name, made in {"noon": site.map_bag, "dusk": site.query_bag, "noon.map": site_map}.items():
        shutil.copytree(made, folder / name)
    new_robot.start("demo", "--loop")
    new_robot.start("vpr", autostart=False)
    new_robot.wait(lambda: len(re.findall(r"match .* place .* right", new_robot.log("out"))) >= 3)
    assert new_robot.interrupt() == 0
    assert "synthetic" in new_robot.log() and "Traceback" not in new_robot.log()


def test_ctrl_c_ends_a_replay_cleanly_and_without_scores(new_robot, site, site_map):
    new_robot.start("replay", site_map, site.query_bag, "--rate=0.1")
    new_robot.start("vpr", autostart=False)
    new_robot.wait(lambda: new_robot.matches)
    assert new_robot.interrupt() == 0
    assert "nothing was scored" in new_robot.log() and not new_robot.log("out")
