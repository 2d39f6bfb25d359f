import cv2
import numpy as np
import pytest

from metricloc import MetriclocError, Pose, open_source
from metricloc.demo.camera import FOCAL, HORIZON, NOON, WIDTH, Camera, Panel, Scene
from metricloc.demo.prepare import prepare_demo


def test_the_demo_runs_twice_and_keeps_what_a_user_added(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = cli("demo", "--quick")
    assert result.code == 0, result.err
    assert "synthetic" in result.out
    folder = tmp_path / "metricloc-demo" / "quick"
    assert cv2.imread(str(folder / "demo.png")).std() > 20
    (folder / "notes.txt").write_text("mine")
    recorded = {file: file.stat().st_mtime_ns for file in folder.glob("*/*")}

    again = cli("demo", "--quick")
    assert again.out.partition("Latency")[0] == result.out.partition("Latency")[0]
    assert (folder / "notes.txt").read_text() == "mine"
    assert {file: file.stat().st_mtime_ns for file in folder.glob("*/*")} == recorded


def test_a_folder_of_other_files_is_refused(tmp_path):
    (tmp_path / "demo.png").write_text("mine")
    with pytest.raises(MetriclocError, match="not the demo's"):
        prepare_demo(tmp_path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["mine"]


def test_a_panel_appears_where_a_pinhole_camera_sees_it():
    red = np.full((16, 16, 4), (255, 0, 0, 255), np.uint8)
    scene = Scene([Panel((10, 3), (10, 1), 2.0, red)], np.zeros((8, 8, 3), np.uint8), (0, 0), 1)
    picture = Camera(scene, NOON).render(Pose((0.0, 0.0, 1.0)))
    rows, cols = np.nonzero((picture[..., 0] > 150) & (picture[..., 2] < 60))
    centre, scale = WIDTH / 2, FOCAL / 10
    assert (cols.min(), cols.max()) == pytest.approx((centre - 3 * scale, centre - scale), abs=3)
    assert (rows.min(), rows.max()) == pytest.approx((HORIZON - scale, HORIZON + scale), abs=4)


def test_the_bags_hold_true_poses_and_drifting_odometry(site):
    source = open_source(site.map_bag)
    first, *_, last = source
    assert source.coordinate_frame == "map"
    assert first.pose.position[1:] == pytest.approx((0, 0), abs=0.01)
    assert first.pose.distance(last.pose) == pytest.approx(35 * 0.6, abs=0.05)
    assert first.odometry.distance(last.odometry) == pytest.approx(35 * 0.6 * 1.02, abs=0.05)
