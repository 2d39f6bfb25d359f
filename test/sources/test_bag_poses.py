import math
from dataclasses import replace

import pytest
from sources.bags import MOUNT, at, close, fix, images, mount, pose_record, route, tf, write_ros2
from sources.pictures import header

from metricloc.errors import MetriclocError
from metricloc.geometry import Pose
from metricloc.sources import open_source
from metricloc.sources.bag_source import bag_trajectory

CORRECTION = Pose.planar(100, -50, 1.0)
TICKS = range(0, 42, 2)


@pytest.fixture
def recorded(tmp_path):
    """Opens a bag of the given records, with frames that lie between the poses."""

    def open_recorded(records, frames=(1, 15, 39), topic="/camera/image_raw", **options):
        path = tmp_path / f"run{len(list(tmp_path.iterdir()))}"
        return open_source(write_ros2(path, [*images(frames, topic), *records]), **options)

    return open_recorded


def localised(corrected=TICKS):
    return [
        mount(),
        *(tf(t, "odom", "base_link", route(t)) for t in TICKS),
        *(tf(t, "map", "odom", CORRECTION) for t in corrected),
    ]


def follows(source, way=route):
    return all(close(f.pose, way(t)) for f, t in zip(source, (1, 15, 39), strict=True))


def test_tf_gives_the_pose_in_the_map_and_the_odometry(recorded):
    source = recorded(localised())
    assert source.coordinate_frame == "map"
    assert follows(source, lambda t: CORRECTION @ route(t))
    assert close(list(source)[1].odometry, route(15))


def test_another_frame_can_be_asked_for(recorded):
    source = recorded(localised(), poses="odom")
    assert source.coordinate_frame == "odom" and follows(source)
    assert "odometry drifts" in source.notes[0]
    assert recorded(localised(), poses="/tf").coordinate_frame == "map"
    with pytest.raises(MetriclocError, match=r"nowhere is neither .* offers: map, odom"):
        recorded(localised(), poses="nowhere")


def test_a_localiser_that_ran_for_a_moment_gives_way_to_odometry(recorded):
    assert recorded(localised(corrected=[38, 40])).coordinate_frame == "odom"


@pytest.mark.parametrize("kind", ["Odometry", "PoseStamped", "PoseWithCovarianceStamped"])
def test_pose_topics_win_over_odometry_and_goals_are_no_poses(recorded, kind):
    source = recorded(
        [pose_record(kind, "/where", t, route(t)) for t in TICKS]
        + [pose_record("Odometry", "/odom", t, CORRECTION, "odom") for t in TICKS]
        + [pose_record(kind, "/goal_pose", t, CORRECTION) for t in TICKS]
        + [pose_record(kind, "/seen", t, CORRECTION, "camera") for t in TICKS]
    )
    assert source.coordinate_frame == "map" and follows(source)
    assert close(next(iter(source)).odometry, CORRECTION)
    assert source.notes[0].endswith("from /where (--poses also takes /odom)")


def test_the_poses_of_a_sensor_are_moved_to_the_base(recorded):
    lidar = Pose.planar(1, 0, 0.5)
    track = [
        pose_record("Odometry", "/lio", t, route(t) @ lidar, child="lidar") for t in (1, 15, 39)
    ]
    assert follows(recorded([mount(), mount(child="lidar", pose=lidar), *track]))


def test_mounts_chain_through_static_and_steady_links(recorded):
    mast, foot = Pose.planar(1, 0, math.pi / 2), Pose((0, 0, 0.1), (0, 0, 0, 1))
    source = recorded(
        [
            mount("base_footprint", "base_link", foot),
            mount("/mast", "/camera"),
            *(tf(t, "base_link", "mast", mast) for t in (20, 21)),
            *(tf(t, "base_link", "wheel", Pose.planar(0, 0, t)) for t in TICKS),
            *(tf(t, "map", "base_footprint", route(t)) for t in TICKS),
        ]
    )
    assert set(source.mounts) == {"base_footprint", "base_link", "mast", "camera"}
    assert close(source.mounts["camera"], mast @ MOUNT)
    assert follows(source, lambda t: route(t) @ foot)


def test_a_camera_on_a_gimbal_gives_positions_without_headings(recorded):
    turning = [tf(t, "base_link", "camera", Pose.planar(0, 0, t / 10)) for t in TICKS]
    source = recorded([*turning, *(tf(t, "map", "base_link", route(t)) for t in TICKS)])
    assert follows(source, lambda t: Pose(route(t).position))
    assert "camera" not in source.mounts


def test_a_hand_held_camera_is_its_own_base(recorded):
    source = recorded([mount("rig"), *(tf(t, "world", "rig", route(t)) for t in TICKS)])
    assert source.coordinate_frame == "world" and follows(source)
    assert close(source.mounts["camera"], MOUNT)


def test_robots_in_namespaces_are_kept_apart(recorded):
    records = [tf(t, "map", "base_link", CORRECTION, "/a/tf") for t in TICKS]
    records += [tf(t, "map", "base_link", route(t), "/b/tf") for t in TICKS]
    records += [pose_record("Odometry", "/a/odom", t, CORRECTION, "odom") for t in TICKS]
    records += [pose_record("Odometry", "/b/odom", t, route(t), "odom") for t in TICKS]
    source = recorded(records, topic="/b/image")
    assert follows(source) and close(next(iter(source)).odometry, route(1))


def test_poses_are_neither_extrapolated_nor_carried_over_a_gap(recorded):
    track = [tf(t, "map", "base_link", route(t)) for t in [*range(2, 12), *range(30, 39)]]
    source = recorded(track, frames=(1, 2, 10.5, 20, 38, 39))
    assert [frame.pose is not None for frame in source] == [False, True, True, False, True, False]
    assert "3 of 6 frames have no pose" in source.notes[-1]


def test_gps_keeps_its_zone_across_a_border_and_skips_lost_fixes(recorded):
    track = [fix(t, 48.0, 11.9998 + t * 1e-5) for t in range(0, 50, 10)]
    source = recorded([*track, fix(14, 10.0, 10.0, status=-1), fix(16, math.nan, 0.0)])
    first, middle, last = (frame.pose for frame in source)
    assert source.coordinate_frame == "utm_32N" and first.orientation is None
    # A degree of longitude is 74,625 m there.
    assert first.distance(middle) == pytest.approx(14e-5 * 74_625, rel=1e-3)
    assert first.distance(last) == pytest.approx(38e-5 * 74_625, rel=1e-3)


def test_headers_without_stamps_use_the_time_of_recording(tmp_path):
    records = images([1, 15, 39]) + [pose_record("PoseStamped", "/p", t, route(t)) for t in TICKS]
    bare = [(t, time, replace(m, header=header(0, m.header.frame_id))) for t, time, m in records]
    source = open_source(write_ros2(tmp_path / "run", bare))
    assert [frame.stamp_ns for frame in source] == [at(1), at(15), at(39)]
    assert follows(source)


def test_poses_go_by_header_stamps_not_by_arrival(tmp_path):
    late = [(topic, time + 10**15, message) for topic, time, message in localised()]
    later = [(topic, time + 10**15 + 10**9, m) for topic, time, m in images([1, 15, 39])]
    assert follows(open_source(write_ros2(tmp_path / "run", late + later), poses="odom"))


def test_poses_on_another_clock_are_not_used(recorded):
    moved = [pose_record("PoseStamped", "/p", t + 10**6, route(t)) for t in TICKS]
    records = [(topic, at(n), message) for n, (topic, _, message) in enumerate(moved)]
    source = recorded(records)
    assert source.coordinate_frame is None and "another clock" in source.notes[0]
    with pytest.raises(MetriclocError, match="another clock"):
        recorded(records, poses="/p")


def test_no_poses_is_fine(recorded):
    source = recorded([])
    assert source.coordinate_frame is None and source.notes == []
    assert all(frame.pose is None and frame.odometry is None for frame in source)


def test_a_pose_file_replaces_the_poses_of_a_bag(recorded, tmp_path):
    rows = [(at(t) / 1e9, *route(t).position, *route(t).orientation) for t in TICKS]
    (file := tmp_path / "slam.txt").write_text("\n".join(" ".join(map(str, row)) for row in rows))
    source = recorded(localised(), poses=file)
    assert follows(source) and close(source.mounts["camera"], MOUNT)
    assert close(next(iter(source)).odometry, route(1))


def test_a_file_of_labels_leaves_the_poses_of_a_bag(recorded, tmp_path):
    (file := tmp_path / "labels.csv").write_text("frame,label\n1,dock\n")
    source = recorded(localised(), poses=file)
    assert follows(source, lambda t: CORRECTION @ route(t))
    assert [frame.label for frame in source] == ["", "dock", ""]


def test_odometry_names_the_base_where_tf_holds_only_the_camera(recorded):
    track = [pose_record("Odometry", "/odom", t, route(t), "odom") for t in TICKS]
    source = recorded([mount("camera_link"), *track])
    assert follows(source) and close(next(iter(source)).odometry, route(1))
    assert "camera" not in source.mounts


def test_a_bag_without_images_still_has_a_way(tmp_path):
    way = bag_trajectory(write_ros2(tmp_path / "run", localised()), [at(1), at(15)])
    assert way.coordinate_frame == "map" and close(way.at(at(15)), CORRECTION @ route(15))
