import sys
from pathlib import Path

from ros.robot import CompressedImage, Image, jpeg, raw

import cv2
import pytest
from diagnostic_msgs.msg import DiagnosticStatus
from nav_msgs.msg import Odometry
from rclpy.qos import qos_profile_sensor_data
from std_msgs.msg import String


def test_the_type_and_the_reliability_follow_the_publisher(robot, drive):
    picture = cv2.resize(drive[10].load(None), (320, 240))
    robot.set(image_topics=["changing"])
    places = []
    for kind, pack, qos in [
        (Image, raw, 10),
        (Image, raw, qos_profile_sensor_data),
        (CompressedImage, jpeg, 10),
    ]:
        camera = robot.publisher(kind, "changing", qos)
        robot.matches.clear()
        while not robot.matches:  # a best-effort frame is lost until both sides have met
            robot.send(camera, pack(picture))
            robot.pause(0.1)
        places.append(robot.ask(camera, pack(picture)).candidates[0].place_id)
        robot.unplug()
    assert max(places) - min(places) <= 1


def test_a_camera_that_only_compresses_is_found_under_its_base_topic(robot, drive):
    robot.set(image_topics="front/image")
    camera = robot.publisher(CompressedImage, "front/image/compressed")
    assert robot.follow(camera, [drive[10]])[0].candidates


def test_large_frames_from_a_reliable_camera_all_arrive(robot, drive):
    camera, message = robot.camera(Image), raw(cv2.resize(drive[10].load(None), (1920, 1080)))
    (subscription,) = robot.node.get_subscriptions_info_by_topic(camera.topic_name)
    assert subscription.qos_profile.reliability.name == "RELIABLE"
    for _ in range(3):  # in bursts that fit the queue, however slow this machine is
        robot.send(camera, message)
        robot.send(camera, message)
        match = robot.ask(camera, message)
    assert match.image == "8"


def test_cameras_take_turns_and_feed_one_belief(robot, drive):
    robot.set(image_topics="left, right")
    cameras = [robot.publisher(CompressedImage, topic) for topic in ("left", "right")]
    frames = drive[5:13]
    alone = robot.follow(cameras[0], frames)
    robot.call("reset")
    shared = [robot.follow(cameras[n % 2], [frame])[0] for n, frame in enumerate(frames)]
    assert [m.confidence for m in shared] == pytest.approx([m.confidence for m in alone], abs=0.02)

    fast, slow = jpeg(drive[13].load(None)), jpeg(drive[14].load(None))
    robot.set(max_rate=4)
    robot.send(cameras[0], fast)
    robot.send(cameras[1], slow)
    robot.matches.clear()
    while not any(match.header == slow.header for match in robot.matches):
        assert len(robot.matches) < 3
        robot.send(cameras[0], fast)
        robot.pause(0.02)
    robot.answer_to(fast)


def test_only_the_first_of_two_cameras_with_one_frame_id_gets_the_pose(robot, drive):
    robot.set(image_topics=["ahead", "behind"])
    ahead, behind = (robot.publisher(CompressedImage, topic) for topic in ("ahead", "behind"))
    assert robot.follow(ahead, drive[5:12])[-1].has_pose
    (match,) = robot.follow(behind, drive[12:13])
    assert match.status == "match" and not match.has_pose and "/behind" in match.reason


def test_only_the_first_camera_stands_for_that_of_a_map_of_photos(new_robot, photos):
    new_robot.start("vpr", map=photos.map, image_topics=["ahead", "behind"], sequence=False)
    picture, matches = cv2.imread(str(photos.noon / "4.jpg"))[..., ::-1], []
    for topic in ("ahead", "behind"):
        message = jpeg(picture)
        message.header.frame_id = topic
        matches.append(new_robot.ask(new_robot.publisher(CompressedImage, topic), message))
    assert [(m.status, m.has_pose) for m in matches] == [("match", True), ("match", False)]
    assert "first of image_topics" in matches[1].reason


def test_under_a_rate_limit_the_newest_frame_is_answered_and_drops_are_counted(robot, drive):
    camera = robot.camera()
    _, before = robot.diagnosis()
    assert robot.set(max_rate=1).successful
    robot.follow(camera, drive[4:5])
    burst = [jpeg(frame.load(None)) for frame in drive[5:9]]
    for message in burst:
        robot.send(camera, message)
    robot.answer_to(burst[-1])
    assert [match.image for match in robot.matches] == ["0", "4"]

    _, after = robot.diagnosis()
    counts = "frames_received", "frames_answered", "frames_dropped"
    assert [int(after[count]) - int(before[count]) for count in counts] == [5, 2, 3]
    assert float(after["input_rate_hz"]) > float(after["output_rate_hz"]) > 0


def test_diagnostics_tell_the_provider_the_latency_and_missing_odometry(robot, drive):
    camera = robot.camera()
    robot.set(odom_topic="wheels")
    robot.publisher(Odometry, "wheels")
    robot.follow(camera, drive[4:12])
    status, values = robot.diagnosis()
    assert status.level == DiagnosticStatus.WARN
    assert f"No odometry on {robot.namespace}/wheels" in status.message
    assert values["provider"] in ("cpu", "cuda", "tensorrt")
    assert 0 < float(values["latency_ms"]) <= float(values["age_ms"])
    assert float(values["last_match_age_s"]) < 30


def test_silence_is_explained_with_the_image_topics_that_exist(robot):
    robot.publisher(Image, "elsewhere/image", heard=False)
    robot.publisher(String, "words", heard=False)
    robot.set(image_topics=["nobody", "words", "quiet"])
    robot.publisher(Image, "quiet")
    status, _ = robot.diagnosis("quiet")
    here = robot.namespace
    assert status.level == DiagnosticStatus.ERROR
    assert status.message == (
        f"No image on {here}/nobody: it has no publisher. "
        f"No image on {here}/words: wrong type: it carries std_msgs/msg/String. "
        f"No image on {here}/quiet: its publisher is silent. "
        f"Image topics that exist: {here}/elsewhere/image, {here}/quiet."
    )
    robot.wait(lambda: status.message in robot.log())


BEST_EFFORT_CAMERA = """
import time, rclpy
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import Image

rclpy.init()
camera = rclpy.create_node("camera").create_publisher(Image, "/large", qos_profile_sensor_data)
message = Image(width=1920, height=1080, step=3 * 1920, encoding="rgb8")
message.data.frombytes(bytes(message.height * message.step))
while not camera.get_subscription_count():
    time.sleep(0.05)
time.sleep(0.5)
for message.header.stamp.sec in range(1, 6):
    camera.publish(message)
    time.sleep(1 / 30)
time.sleep(60)
"""


def test_with_the_profile_large_best_effort_frames_all_arrive(new_robot, site_map, monkeypatch):
    profile = Path(__file__).parents[2] / "config" / "fastdds.xml"
    monkeypatch.setenv("FASTRTPS_DEFAULT_PROFILES_FILE", str(profile))
    new_robot.start("vpr", map=site_map, image_topics="/large")
    new_robot.run(sys.executable, "-c", BEST_EFFORT_CAMERA)
    new_robot.wait(lambda: any(match.header.stamp.sec == 5 for match in new_robot.matches))
    assert new_robot.matches[-1].image == "4"
