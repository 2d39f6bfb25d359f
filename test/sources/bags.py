"""Small bags in every form. A record is (topic, time received in ns, message)."""

import sqlite3
from contextlib import closing

import mcap.writer
import numpy as np
import zstandard
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from sources.pictures import TYPES, header, new, picture, raw

from metricloc.geometry import Pose

START = 1_700_000_000 * 10**9
TICK = 10**8
CAMERA = "/camera/image_raw"
MOUNT = Pose((0.2, 0.0, 1.0), (-0.5, 0.5, -0.5, 0.5))


def at(ticks):
    return START + round(ticks * TICK)


def route(ticks):
    """Steady in speed and turn, so that interpolation is exact."""
    return Pose.planar(0.1 * ticks, 2.0, 0.02 * ticks)


def close(first, second, tolerance=1e-6):
    same_kind = (first.orientation is None) == (second.orientation is None)
    return same_kind and first.distance(second) < tolerance and first.angle(second) < tolerance


def images(ticks, topic=CAMERA, encoding="rgb8"):
    return [(topic, at(t), raw(picture(int(t)), encoding, header(at(t)))) for t in ticks]


def _rigid(kind, point, pose):
    rotation = new("geometry_msgs/Quaternion", *pose.orientation)
    return new(f"geometry_msgs/{kind}", new(f"geometry_msgs/{point}", *pose.position), rotation)


def tf(ticks, parent, child, pose, topic="/tf"):
    rigid = _rigid("Transform", "Vector3", pose)
    link = new("geometry_msgs/TransformStamped", header(at(ticks), parent), child, rigid)
    return topic, at(ticks), new("tf2_msgs/TFMessage", [link])


def mount(parent="base_link", child="camera", pose=MOUNT, topic="/tf_static"):
    return tf(0, parent, child, pose, topic)


def pose_record(kind, topic, ticks, pose, frame="map", child="base_link"):
    head, rigid = header(at(ticks), frame), _rigid("Pose", "Point", pose)
    uncertain = new("geometry_msgs/PoseWithCovariance", rigid, np.zeros(36))
    if kind == "Odometry":
        still = new("geometry_msgs/Twist", *[new("geometry_msgs/Vector3", 0.0, 0.0, 0.0)] * 2)
        twist = new("geometry_msgs/TwistWithCovariance", still, np.zeros(36))
        return topic, at(ticks), new("nav_msgs/Odometry", head, child, uncertain, twist)
    body = rigid if kind == "PoseStamped" else uncertain
    return topic, at(ticks), new(f"geometry_msgs/{kind}", head, body)


def fix(ticks, latitude, longitude, status=0):
    state, head = new("sensor_msgs/NavSatStatus", status, 1), header(at(ticks), "gps")
    message = new("sensor_msgs/NavSatFix", head, state, latitude, longitude, 50.0, np.zeros(9), 0)
    return "/fix", at(ticks), message


def _in_order(records):
    return sorted(records, key=lambda record: record[1])


def write_ros2(path, records, storage="SQLITE3", compression=None, types=TYPES):
    writer = rosbag2.Writer(path, version=8, storage_plugin=rosbag2.StoragePlugin[storage])
    if compression:
        writer.set_compression(rosbag2.CompressionMode[compression], rosbag2.CompressionFormat.ZSTD)
    with writer:
        topics = {topic: message.__msgtype__ for topic, _, message in records}
        links = {t: writer.add_connection(t, kind, typestore=types) for t, kind in topics.items()}
        for topic, time, message in _in_order(records):
            writer.write(links[topic], time, types.serialize_cdr(message, topics[topic]))
    return path


def write_ros1(path, records, compression=None):
    types = get_typestore(Stores.ROS1_NOETIC)
    text = "geometry_msgs/TransformStamped[] transforms"
    types.register(get_types_from_msg(text, "tf2_msgs/msg/TFMessage"))
    writer = rosbag1.Writer(path.with_suffix(".bag"))
    if compression:
        writer.set_compression(writer.CompressionFormat[compression])
    with writer:
        topics = {topic: message.__msgtype__ for topic, _, message in records}
        links = {t: writer.add_connection(t, kind, typestore=types) for t, kind in topics.items()}
        for topic, time, message in _in_order(records):
            cdr = TYPES.serialize_cdr(message, topics[topic])
            writer.write(links[topic], time, TYPES.cdr_to_ros1(cdr, topics[topic]))
    return path.with_suffix(".bag")


def write_mcap(path, records, compression="NONE", **options):
    """With the format's own library, which is another writer than that of rosbags."""
    with path.with_suffix(".mcap").open("wb") as file:
        codec = mcap.writer.CompressionType[compression]
        writer = mcap.writer.Writer(file, compression=codec, **options)
        writer.start("ros2")
        channels = {}
        for topic, time, message in _in_order(records):
            kind = message.__msgtype__
            if topic not in channels:
                text = TYPES.generate_msgdef(kind, ros_version=2)[0]
                schema = writer.register_schema(kind, "ros2msg", text.encode())
                channels[topic] = writer.register_channel(topic, "cdr", schema)
            data = bytes(TYPES.serialize_cdr(message, kind))
            writer.add_message(channels[topic], time, data, time)
        writer.finish()
    return path.with_suffix(".mcap")


def as_humble(bag):
    with closing(sqlite3.connect(next(bag.glob("*.db3")))) as database:
        database.executescript(
            "DROP TABLE message_definitions; UPDATE schema SET schema_version = 3;"
            "ALTER TABLE topics DROP COLUMN type_description_hash;"
        )
    return bag


def without_metadata(bag):
    (bag / "metadata.yaml").unlink()
    return bag


def write_split(path, records, storage="SQLITE3", *, packed=False):
    """Twelve parts or fewer, so that part 10 must come after part 9."""
    path.mkdir()
    records, names = _in_order(records), []
    size = len(records) // 12 + 1
    for number, start in enumerate(range(0, len(records), size)):
        part = write_ros2(path.parent / f"part{number}", records[start : start + size], storage)
        file = next(file for file in part.iterdir() if file.suffix != ".yaml")
        names.append(f"{path.name}_{number}{file.suffix}{'.zstd' * packed}")
        data = file.read_bytes()
        (path / names[-1]).write_bytes(zstandard.compress(data) if packed else data)
    (path / "metadata.yaml").write_text(
        f"rosbag2_bagfile_information:\n  version: 5\n  relative_file_paths: {names}\n"
    )
    return path


FORMS = {
    "sqlite3": write_ros2,
    "sqlite3, zstd file": lambda p, r: write_ros2(p, r, compression="FILE"),
    "sqlite3, zstd messages": lambda p, r: write_ros2(p, r, compression="MESSAGE"),
    "mcap": lambda p, r: write_ros2(p, r, "MCAP"),
    "mcap, zstd file": lambda p, r: write_ros2(p, r, "MCAP", "FILE"),
    "mcap, zstd chunks": lambda p, r: write_ros2(p, r, "MCAP", "STORAGE"),
    "bare mcap, lz4 chunks": lambda p, r: write_mcap(p, r, "LZ4"),
    "bare mcap, no chunks": lambda p, r: write_mcap(p, r, use_chunking=False),
    "bare db3": lambda p, r: next(write_ros2(p, r).glob("*.db3")),
    "bare db3, zstd file": lambda p, r: next(write_ros2(p, r, compression="FILE").glob("*.zstd")),
    "metadata.yaml named": lambda p, r: write_ros2(p, r) / "metadata.yaml",
    "no metadata, mcap": lambda p, r: without_metadata(write_ros2(p, r, "MCAP")),
    "no metadata, zstd messages": lambda p, r: without_metadata(
        write_ros2(p, r, compression="MESSAGE")
    ),
    "humble": lambda p, r: as_humble(write_ros2(p, r)),
    "split": write_split,
    "split mcap, zstd files": lambda p, r: write_split(p, r, "MCAP", packed=True),
    "split, no metadata": lambda p, r: without_metadata(write_split(p, r)),
    "odd path": lambda p, r: write_ros2(p, r).rename(p.with_name("run #2 100%25 é?")),
    "ros 1": write_ros1,
    "ros 1, bz2": lambda p, r: write_ros1(p, r, "BZ2"),
    "ros 1, lz4": lambda p, r: write_ros1(p, r, "LZ4"),
}
