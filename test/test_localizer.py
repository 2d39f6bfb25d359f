"""The whole pipeline through the Python API, on synthetic pictures."""

import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest

from metricloc import (
    ImageError,
    Localizer,
    Map,
    MetriclocError,
    Status,
    build_map,
    label_places,
    open_source,
)
from metricloc.demo.camera import DUSK, Camera
from metricloc.demo.record import CAMERA_FRAME, MOUNT
from metricloc.demo.site import build_site
from metricloc.geometry import Pose
from metricloc.sources.frame import Frame


@pytest.fixture(scope="module")
def localizer(photos):
    return Localizer(photos.map, sequence=False)


@pytest.fixture(scope="module")
def picture(photos):
    return cv2.imread(str(photos.noon / "4.jpg"))[..., ::-1]


def test_a_picture_of_the_map_matches_itself(localizer, picture):
    answer = localizer.localize(picture)
    assert (answer.status, answer.candidates[0].image) == (Status.MATCH, "4.jpg")
    assert answer.pose.position == pytest.approx((13, 0, 0), abs=0.5)
    assert list(answer.timings_ms) == ["decode", "encode", "retrieve", "rerank", "verify"]
    assert localizer.alignment(answer.candidates[0].place_id) == [(n, n) for n in range(7)]


@pytest.mark.parametrize("model", ["dinov2_small", "deit_small", "deit_tiny"])
def test_each_backbone_finds_the_places_in_other_light(photos, tmp_path, model):
    build_map(photos.noon, tmp_path / "map", model=model)
    for preset in ("default", "pure"):
        localizer = Localizer(tmp_path / "map", sequence=False, preset=preset)
        answers = list(localizer.localize_all(open_source(photos.dusk)))
        misses = [abs(int(a.candidates[0].image[0]) - int(a.image[0])) for a in answers]
        assert max(misses) <= 1
        assert (answers[0].candidates[0].votes is None) == (preset == "pure")


@pytest.mark.parametrize(
    ("level", "noise", "reason"),
    [(0, 0, "dark"), (8, 4, "dark"), (255, 0, "overexposed"), (120, 6, "blank")],
)
def test_a_featureless_frame_is_refused_as_such(localizer, level, noise, reason):
    frame = np.random.default_rng(0).normal(level, noise, (480, 640, 3)).clip(0, 255)
    answer = localizer.localize(frame.astype(np.uint8))
    assert (answer.status, answer.confidence, answer.candidates) == (Status.NO_MATCH, 0, ())
    assert reason in answer.reason


def test_a_dim_frame_is_still_answered(localizer, picture):
    assert localizer.localize(picture // 8).candidates[0].image == "4.jpg"


@pytest.mark.parametrize(
    "wrong", [np.zeros((9, 9, 3)), np.zeros((9, 9, 4), np.uint8), np.zeros((0, 9), np.uint8), "a"]
)
def test_what_is_no_picture_is_named(localizer, wrong):
    with pytest.raises(ImageError, match="expected uint8"):
        localizer.localize(wrong)


def test_an_unknown_preset_is_named(photos):
    with pytest.raises(MetriclocError, match="'fast': choose from default, pure"):
        Localizer(photos.map, preset="fast")


def test_a_drive_is_followed_and_the_wood_is_not_matched(site, site_map):
    frames = list(open_source(site.query_bag))
    answers = list(Localizer(site_map).localize_all(frames))
    street = [(a, f) for a, f in zip(answers[:33], frames, strict=False) if a.pose]
    assert len(street) >= 28
    for answer, frame in street:
        miss = np.subtract(answer.pose.position, frame.pose.position)[:2]
        assert miss @ np.linalg.solve(answer.covariance[:2, :2], miss) < 5.99  # the 95% ellipse
    assert Status.MATCH not in [answer.status for answer in answers[43:]]


@pytest.mark.parametrize("yaw", [-0.2, 0.2])
def test_the_pose_is_refined_in_yaw(site_map, yaw):
    keyframe = Map.open(site_map).place(6).pose
    base = keyframe @ Pose.planar(0, 0, yaw)
    picture = Camera(build_site(), DUSK).render(Pose((base @ MOUNT).position, base.orientation))
    answer = Localizer(site_map).localize(Frame("", lambda _: picture, camera=CAMERA_FRAME))
    assert answer.pose.angle(base) < 0.08


def test_the_library_loads_neither_ros_nor_torch(photos):
    script = (
        "import sys, metricloc as m;"
        f"m.Localizer({str(photos.map)!r}).localize(next(iter(m.open_source({str(photos.dusk)!r}))));"
        "assert not {'torch', 'rclpy'} & set(sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0


def twins(photos, folder, rows):
    """The map of a folder whose 1.jpg and 2.jpg are one picture, with `rows` as its poses.csv."""
    folder.mkdir()
    for name, original in (("1.jpg", "4.jpg"), ("2.jpg", "4.jpg"), ("3.jpg", "8.jpg")):
        shutil.copy(photos.noon / original, folder / name)
    if rows:
        (folder / "poses.csv").write_text(rows)
    build_map(folder, folder / "map")
    return folder / "map"


def test_a_spot_that_looks_the_same_both_ways_gives_no_heading(photos, picture, tmp_path):
    rows = "image,x,y,yaw\n1.jpg,0,0,0\n2.jpg,0.1,0,3.14\n3.jpg,9,0,0\n"
    answer = Localizer(twins(photos, tmp_path / "aisle", rows)).localize(picture)
    assert answer.pose.position == pytest.approx((0, 0, 0), abs=0.2)
    assert answer.pose.orientation is None


def test_unposed_neighbours_with_other_labels_are_rivals(photos, picture, tmp_path):
    path = twins(photos, tmp_path / "docks", "")
    assert Localizer(path).localize(picture).status is Status.MATCH
    label_places(path, {0: "dock 1", 1: "dock 2"})
    assert Localizer(path).localize(picture).status is Status.AMBIGUOUS


def test_frames_that_other_threads_looked_at_get_the_same_answers(photos):
    frames = list(open_source(photos.dusk))
    expected = list(Localizer(photos.map).localize_all(frames))
    localizer = Localizer(photos.map, overlap=True)
    with ThreadPoolExecutor(2) as threads:
        answers = [localizer.localize(look) for look in threads.map(localizer.look, frames)]
    assert [a.candidates for a in answers] == [a.candidates for a in expected]
