import math

from ros.robot import CompressedImage, Image, jpeg, raw

import numpy as np
import pytest
from geometry_msgs.msg import PoseWithCovarianceStamped
from visualization_msgs.msg import Marker, MarkerArray

from metricloc import Map


def error(match, frame):
    at = match.pose.pose.position
    return math.dist((at.x, at.y), frame.pose.position[:2])


def test_a_drive_gives_the_right_places_and_none_off_the_map(robot, drive, site_map):
    site, camera = Map.open(site_map), robot.camera()
    poses = robot.listen(PoseWithCovarianceStamped, "vpr/pose")
    street = robot.follow(camera, drive[:30])
    wood = robot.follow(camera, drive[48:56])

    accepted = [(m, f) for m, f in zip(street, drive, strict=False) if m.status == "match"]
    assert len(accepted) >= 22
    for match, frame in accepted:
        assert match.place_id == match.candidates[0].place_id
        assert site.place(match.place_id).pose.distance(frame.pose) <= site.radius
        assert match.has_pose and match.has_heading and match.coordinate_frame == "map"
        assert error(match, frame) <= site.radius
        assert 0 < match.latency_ms <= match.age_ms
    assert [match.image for match in street] == [str(number) for number in range(30)]
    assert {(m.status == "match", m.place_id, m.has_pose) for m in wood} == {(False, -1, False)}
    assert all(match.candidates and match.reason for match in wood)

    assert [(p.header.stamp, p.header.frame_id) for p in poses] == [
        (match.header.stamp, "map") for match, _ in accepted
    ]
    assert poses[-1].pose.pose == accepted[-1][0].pose.pose
    assert np.linalg.eigvalsh(np.reshape(poses[-1].pose.covariance, (6, 6))).min() > 0


def test_bad_frames_are_answered_as_such_and_the_stream_goes_on(robot, drive):
    picture = drive[10].load(None)
    truncated, unknown, short = jpeg(picture), raw(picture), raw(picture)
    del truncated.data[len(truncated.data) // 2 :], short.data[1000:]
    unknown.encoding = "sepia7"
    streams = {
        CompressedImage: [truncated, CompressedImage(), jpeg(picture * 0), jpeg(picture)],
        Image: [short, Image(), unknown, raw(picture)],
    }
    for kind, messages in streams.items():
        camera = robot.camera(kind)
        *bad, good = [robot.ask(camera, message) for message in messages]
        assert {(m.status, m.confidence, len(m.candidates)) for m in bad} == {("no_match", 0, 0)}
        assert good.candidates
    assert "sepia7" in bad[-1].reason
    assert "sepia7" in robot.diagnosis("Unusable")[0].message


@pytest.mark.parametrize("number", [38, 50])  # leaving the street, and in the wood
def test_a_parked_robot_grows_no_surer(robot, drive, number):
    camera, picture = robot.camera(), drive[number].load(None)
    noise = np.random.default_rng(0).normal(0, 2, (15, *picture.shape))
    views = np.clip(picture + noise, 0, 255).astype(np.uint8)
    matches = [robot.ask(camera, jpeg(view)) for view in views]
    assert max(match.confidence for match in matches[3:]) <= (
        max(match.confidence for match in matches[:3]) + 0.05
    )


def test_reset_forgets_the_frames_so_far(robot, drive):
    camera = robot.camera()
    first, *_, tracked = robot.follow(camera, [drive[12], *drive[6:13]])
    assert robot.call("reset").success
    (again,) = robot.follow(camera, [drive[12]])
    assert again.candidates[0].belief == pytest.approx(first.candidates[0].belief, abs=1e-6)
    assert tracked.candidates[0].belief != pytest.approx(first.candidates[0].belief, abs=1e-6)


def test_markers_and_the_debug_image_come_once_somebody_listens(robot, drive, site_map):
    site, camera = Map.open(site_map), robot.camera()
    maps = robot.listen(MarkerArray, "vpr/map_markers")
    markers = robot.listen(MarkerArray, "vpr/match_markers")
    pictures = robot.listen(Image, "vpr/debug_image")
    match = robot.follow(camera, drive[5:12])[-1]
    robot.wait(lambda: maps and pictures and pictures[-1].header == match.header)
    robot.pause(0.1)

    (dots,) = [marker for marker in maps[0].markers if marker.type == Marker.SPHERE_LIST]
    origin = dots.pose.position
    shown = [(origin.x + point.x, origin.y + point.y) for point in dots.points]
    assert np.allclose(shown, site.positions[:, :2]) and dots.header.frame_id == "map"
    named = {marker.ns: marker for marker in markers[-1].markers}
    assert named["pose"].pose == match.pose.pose
    assert named["place"].pose.position.x == site.place(match.place_id).pose.position[0]

    image = pictures[-1]
    pixels = np.reshape(image.data, (image.height, image.width, 3))[60:-80]
    for half, picture in zip(
        np.split(pixels, 2, axis=1), (drive[11].load(None), site.thumbnail(match.place_id)),
        strict=True,
    ):  # fmt: skip
        assert half.mean() == pytest.approx(picture.mean(), abs=15)
