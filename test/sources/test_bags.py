import gc
import shutil
import sqlite3
import tempfile
import tracemalloc
from contextlib import closing
from dataclasses import replace

import cloudpickle
import numpy as np
import pytest
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from sources import bags
from sources.bags import CAMERA, FORMS, MOUNT, at, close, images, route, tf, write_mcap, write_ros2
from sources.pictures import TYPES, compressed, encoded, header, new, picture, raw

from metricloc.errors import ImageError, MetriclocError
from metricloc.sources import open_source
from metricloc.sources.bag import open_bag


def drive(frames=11):
    poses = [tf(t - 0.5, "map", "base_link", route(t - 0.5)) for t in range(frames + 1)]
    return [*images(range(frames)), *poses, bags.mount()]


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_frames(tmp_path, form, capfd):
    source = open_source(FORMS[form](tmp_path / "run", drive()))
    frames = cloudpickle.loads(cloudpickle.dumps(list(source)))
    assert (source.count, source.is_sequence, source.coordinate_frame) == (11, True, "map")
    assert [(f.name, f.stamp_ns, f.camera) for f in frames] == [
        (str(n), at(n), "camera") for n in range(11)
    ]
    for number, frame in enumerate(frames):
        assert np.array_equal(frame.load(None), picture(number))
        assert close(frame.pose, route(number))
    assert close(source.mounts["camera"], MOUNT)
    assert len(source.notes) == 1 and "poses of base_link in map, from TF" in source.notes[0]
    assert len(list(source)) == 11
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"use_chunking": False},
        {"compression": "ZSTD"},
        {"compression": "LZ4"},
        {"compression": "ZSTD", "chunk_size": 30_000},
    ],
)
def test_a_cut_mcap_is_read_up_to_the_cut(tmp_path, options):
    noise = np.random.default_rng(0).integers(0, 256, (40, 96, 128, 3), np.uint8)
    records = [(CAMERA, at(n), raw(image, head=header(at(n)))) for n, image in enumerate(noise)]
    path = write_mcap(tmp_path / "run", records, **options)
    whole = path.read_bytes()
    for share, tail in ((0.3, b""), (0.76, b""), (0.76, bytes(200_000)), (0.9999, b"")):
        path.write_bytes(whole[: int(share * len(whole))] + tail)
        source = open_source(path)
        frames = list(source)
        # A compressed block of 128 kB, four frames, is lost as a whole.
        assert share * 40 - 5 <= len(frames) == source.count <= share * 40 + 1
        assert all(np.array_equal(f.load(None), noise[n]) for n, f in enumerate(frames))
        assert "run.mcap is truncated" in source.notes[0]


@pytest.mark.parametrize("kept", [0, 5, 60])
def test_a_split_bag_survives_a_last_part_that_was_barely_begun(tmp_path, kept):
    path = bags.without_metadata(bags.write_split(tmp_path / "run", images(range(3)), "MCAP"))
    (path / "run_2.mcap").write_bytes((path / "run_2.mcap").read_bytes()[:kept])
    source = open_source(path)
    assert len(list(source)) == 2 and "run_2.mcap is truncated" in source.notes[0]


def test_a_missing_part_is_named(tmp_path):
    path = bags.write_split(tmp_path / "run", images(range(3)))
    (path / "run_1.db3").unlink()
    source = open_source(path)
    assert [frame.stamp_ns for frame in source] == [at(0), at(2)]
    assert "missing: run_1.db3" in source.notes[0]


def test_messages_left_in_the_log_of_a_killed_recorder_are_read(tmp_path):
    path = write_ros2(tmp_path / "run", images([0]))
    with closing(sqlite3.connect(path / "run.db3", isolation_level=None)) as database:
        database.execute("PRAGMA journal_mode=WAL")
        database.execute(
            "INSERT INTO messages SELECT 9, topic_id, timestamp + 1, data FROM messages"
        )
        shutil.copytree(path, tmp_path / "killed")
    before = {file: file.read_bytes() for file in (tmp_path / "killed").iterdir()}
    assert len(list(open_source(tmp_path / "killed"))) == 2
    assert before == {file: file.read_bytes() for file in (tmp_path / "killed").iterdir()}


def test_unpacked_copies_are_removed(tmp_path, monkeypatch):
    path = write_ros2(tmp_path / "run", images([0]), compression="FILE")
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    source = open_source(path)
    assert len(list(scratch.iterdir())) == 1
    del source
    gc.collect()
    assert not list(scratch.iterdir())


@pytest.mark.parametrize("form", ["bare db3", "ros 1", "bare db3, zstd file"])
@pytest.mark.parametrize("share", [0, 0.5])
def test_a_damaged_bag_is_one_line(tmp_path, form, share):
    path = FORMS[form](tmp_path / "run", drive())
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    with pytest.raises(MetriclocError, match=rf"^[^\n]*{path.name}: the bag is damaged[^\n]*$"):
        list(open_source(path))


def test_a_damaged_message_spoils_only_its_frame(tmp_path):
    path = write_ros2(tmp_path / "run", drive(3))
    with closing(sqlite3.connect(path / "run.db3", isolation_level=None)) as database:
        database.execute(
            "UPDATE messages SET data = substr(data, 1, 30) WHERE timestamp = ?", [at(0)]
        )
    first, *others = open_source(path)
    with pytest.raises(ImageError, match=r"frame 0: .*cannot be read"):
        first.load(None)
    assert np.array_equal(others[1].load(None), picture(2))


def test_the_lone_camera_is_found_among_depth_video_and_its_own_compressed_twin(tmp_path):
    depth = replace(raw(picture(), "mono16"), encoding="16UC1")
    others = [
        ("/camera/range", at(0), depth),
        ("/camera/depth/image", at(0), raw(picture(), "mono16")),
        ("/camera/stream", at(0), compressed(b"x", "h264")),
    ]
    twin = (f"{CAMERA}/compressed", at(0), compressed(encoded(picture())))
    path = write_ros2(tmp_path / "run", [*images([0, 1]), *others, twin])
    assert open_source(path).count == 2
    assert open_source(path, topic="camera/image_raw/compressed").count == 1
    assert open_source(write_ros2(tmp_path / "packed", [twin]), topic=CAMERA).count == 1
    with pytest.raises(MetriclocError, match=r"/camera/range holds a depth image \(16UC1\)"):
        open_source(path, topic="/camera/range")
    with pytest.raises(MetriclocError, match=f"no messages on /typo; .*{CAMERA}"):
        open_source(path, topic="/typo")
    with pytest.raises(MetriclocError, match=r"no camera topic.*depth image.*stream holds a video"):
        open_source(write_ros2(tmp_path / "none", others))


def test_several_cameras_are_listed(tmp_path):
    path = write_ros2(
        tmp_path / "run", images([0, 1], "/left") + images([0, 1, 2], "/right", "mono8")
    )
    with pytest.raises(MetriclocError, match=r"--topic: /left \(2 frames\), /right \(3 frames\)"):
        open_source(path)
    assert open_source(path, topic="/right").count == 3


def test_ros_1_messages_convert_to_what_ros_2_publishes(tmp_path):
    record = images([0])[0]
    with open_bag(bags.write_ros1(tmp_path / "run", [record])) as bag:
        (message,) = bag.messages([CAMERA, "/absent"])
        assert (bag.start_ns, bag.end_ns, message.time_ns) == (at(0),) * 3
        assert message.cdr() == bytes(TYPES.serialize_cdr(record[2], message.type))
        assert not list(bag.messages([]))


def test_custom_types_come_from_the_bag_or_from_the_caller(tmp_path):
    definitions = {"site/msg/Note": "std_msgs/Header header\nstring text"}
    types = get_typestore(Stores.ROS2_HUMBLE)
    types.register(get_types_from_msg(definitions["site/msg/Note"], "site/msg/Note"))
    note = types.types["site/msg/Note"](header(), "hello")
    path = write_ros2(tmp_path / "run", [("/note", at(0), note)], types=types)
    assert next(open_bag(path).messages()).decode().text == "hello"
    bags.as_humble(path)
    assert next(open_bag(path, definitions).messages()).decode().text == "hello"
    with pytest.raises(MetriclocError, match="no definition of site/msg/Note"):
        next(open_bag(path).messages()).decode()


@pytest.mark.parametrize("form", ["sqlite3", "mcap", "ros 1"])
def test_memory_does_not_hold_the_frames(tmp_path, form):
    def peak(frames):
        image = picture(0, 320, 240)
        records = [(CAMERA, at(n), raw(image, head=header(at(n)))) for n in range(frames)]
        path = FORMS[form](tmp_path / f"run{frames}", [*records, *drive(frames)[frames:]])
        tracemalloc.start()
        assert sum(frame.pose is not None for frame in open_source(path)) == frames
        _, most = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return most

    assert peak(150) - peak(15) < 8 * 320 * 240 * 3  # of 135 frames more


def test_a_bag_without_images_lists_its_topics(tmp_path):
    path = write_ros2(tmp_path / "run", [("/chatter", at(0), new("std_msgs/String", "hi"))])
    with pytest.raises(MetriclocError, match="no camera topic; its topics are: /chatter"):
        open_source(path)
    with pytest.raises(MetriclocError, match="/chatter holds std_msgs/msg/String, not images"):
        open_source(path, topic="/chatter")


def test_real_ros_1_bags(data):
    folder = data / "ros1_bags"
    for camera in ("frontleft", "hand_color", "hand_mono"):
        topic = f"/spot/camera/{camera}/image"
        (plain,), (packed,) = (
            open_source(folder / f"{n}.bag", topic) for n in ("raw", "compressed")
        )
        assert np.abs(plain.load(None).astype(int) - packed.load(None)).mean() < 6
    with pytest.raises(MetriclocError, match="holds a depth image"):
        open_source(folder / "compressedDepth.bag")
