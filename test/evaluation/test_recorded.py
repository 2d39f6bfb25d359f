import json
import math
import shutil
import sqlite3
from contextlib import closing
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pytest
from rosbags.rosbag2 import Writer
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from metricloc import Localizer, Map, open_source
from metricloc.evaluation import GroundTruth, Reply, score_replies
from metricloc.evaluation.recorded import DEFINITIONS, PLACE_MATCH
from metricloc.sources.bag import open_bag

MESSAGES = Path(__file__).resolve().parents[2] / "msg"
TYPES = get_typestore(Stores.ROS2_HUMBLE)
for file in MESSAGES.glob("*.msg"):
    TYPES.register(get_types_from_msg(file.read_text(), f"metricloc_ros/msg/{file.stem}"))


def new(kind, *values, **fields):
    return TYPES.types[kind.replace("/", "/msg/")](*values, **fields)


def message(answer, camera):
    """As the node fills it."""
    posed = answer.pose is not None
    pose = new(
        "geometry_msgs/Pose",
        new("geometry_msgs/Point", *(answer.pose.position if posed else (0.0, 0.0, 0.0))),
        new("geometry_msgs/Quaternion", *(answer.pose.orientation if posed else (0.0,) * 4)),
    )
    covariance = answer.covariance.ravel() if posed else np.zeros(36)
    stamp = new("builtin_interfaces/Time", *divmod(answer.stamp_ns, 10**9))
    candidates = [
        new("metricloc_ros/Candidate", *(math.nan if v is None else v for v in asdict(c).values()))
        for c in answer.candidates
    ]
    stages = [
        new("metricloc_ros/Stage", name, ms, np.array(answer.rankings.get(name, ()), np.int64))
        for name, ms in answer.timings_ms.items()
    ]
    return new(
        "metricloc_ros/PlaceMatch",
        new("std_msgs/Header", stamp, camera),
        *(answer.image, answer.status.value, answer.reason, answer.confidence, -1, ""),
        *(posed, posed, "map", new("geometry_msgs/PoseWithCovariance", pose, covariance)),
        *(candidates, stages, answer.latency_ms, 70.0),
    )


@pytest.fixture(scope="module")
def replies(site, site_map):
    """A node that answered every third frame."""
    frames = list(open_source(site.query_bag))[::3]
    return [Reply(a, frames[0].camera, 70.0) for a in Localizer(site_map).localize_all(frames)]


@pytest.fixture
def record(site, replies, tmp_path):
    def write(copied, topics=("/place_match",)):
        with Writer(tmp_path / "robot", version=8) as writer, open_bag(site.query_bag) as bag:
            for name in copied:
                connection = writer.add_connection(name, bag.topics[name].type, typestore=TYPES)
                for original in bag.messages([name]):
                    writer.write(connection, original.time_ns, original.data)
            for name in topics:
                connection = writer.add_connection(name, PLACE_MATCH, typestore=TYPES)
                for reply in replies:
                    data = TYPES.serialize_cdr(message(reply.answer, reply.camera), PLACE_MATCH)
                    writer.write(connection, reply.answer.stamp_ns + 70_000_000, data)
        return tmp_path / "robot"

    return write


@pytest.fixture(scope="module")
def expected(site, site_map, replies):
    truth = GroundTruth(Map.open(site_map), open_source(site.query_bag))
    figures = score_replies(truth, replies).to_dict()
    assert figures["accepted"] > 0
    keys = ("recall_at_1", "stages", "accepted", "pose_error", "latency_ms", "end_to_end_ms")
    return {key: figures[key] for key in keys}


def test_the_built_in_definitions_are_those_of_the_messages():
    for name, text in DEFINITIONS.items():
        assert get_types_from_msg(text, name)[name][1] == TYPES.fielddefs[name][1]


def test_answers_in_a_bag_of_their_own(cli, site, site_map, record, expected):
    result = cli("eval", site_map, site.query_bag, "--recorded", record([]), "--json")
    figures = json.loads(result.out)
    assert {key: figures[key] for key in expected} == expected
    assert (figures["queries"], figures["dropped"]) == (20, 40)


def test_a_humble_bag_with_poses_but_no_images(cli, site_map, record, expected, tmp_path):
    bag = shutil.move(next(record(["/tf", "/tf_static"]).glob("*.db3")), tmp_path)
    with closing(sqlite3.connect(bag)) as database, database:
        database.execute("DELETE FROM message_definitions")
    result = cli("eval", site_map, bag, "--recorded", "--json", "--report", tmp_path / "r.html")
    figures = json.loads(result.out)
    assert result.code == 0
    assert {key: figures[key] for key in expected} == expected
    assert figures["dropped"] == 38  # nothing tells of the two after the last answer


def test_what_is_missing_or_unclear_is_named(cli, site, site_map, record):
    assert "record /place_match" in cli("eval", site_map, site.query_bag, "--recorded").err
    bag = record([], ["/a/place_match", "/b/place_match"])
    assert "/a/place_match, /b/place_match" in cli("eval", site_map, bag, "--recorded").err
    assert "no poses" in cli("eval", site_map, bag, "--recorded-topic", "b/place_match").err
