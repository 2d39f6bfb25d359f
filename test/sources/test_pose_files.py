import math

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation
from sources.bags import START, close

from metricloc.errors import MetriclocError
from metricloc.geometry import Pose
from metricloc.sources.pose_file import read_pose_file

seeded = settings(
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
EUROC = (
    "#timestamp, p_RS_R_x [m], p_RS_R_y [m], p_RS_R_z [m], q_RS_w [], q_RS_x [], q_RS_y [], "
    "q_RS_z [], v_RS_R_x [m s^-1]"
)
TUM = "# ground truth trajectory\n# file: 'x y.bag'\n# timestamp tx ty tz qx qy qz qw"
# A header, and a row made of the stamp, a pose's numbers and its matrix.
FORMATS = {
    "tum": (TUM, "{s}.{ns:09} {x} {y} {z} {qx} {qy} {qz} {qw}"),
    "bare tum": ("", "  {s}.{ns:09}\t{x:.15e}  {y} {z} {qx} {qy} {qz} {qw} "),
    "euroc": (EUROC, "{s}{ns:09},{x},{y},{z},{qw},{qx},{qy},{qz},0.1"),
    "euroc, tabs": (
        EUROC.replace(", ", "\t").replace("stamp", "stamp [ns]"),
        "{s}{ns:09}\t{x}\t{y}\t{z}\t{qw}\t{qx}\t{qy}\t{qz}\t0.1",
    ),
    "tum, prose": (
        "# Format: time x y z qx qy qz qw",
        "{s}.{ns:09} {x} {y} {z} {qx} {qy} {qz} {qw}",
    ),
    "wxyz, as stated": ("# t x y z qw qx qy qz", "{s}.{ns:09} {x} {y} {z} {qw} {qx} {qy} {qz}"),
    "bare euroc": ("", "{s}{ns:09}, {x}, {y}, {z}, {qw}, {qx}, {qy}, {qz}"),
    "csv": ("QW,qx,qy,qz,Time (ns),z,y,x", "{qw},{qx},{qy},{qz},{s}{ns:09},{z},{y},{x}"),
    "kitti": ("", "{matrix}"),
}


@pytest.fixture
def read(tmp_path):
    def read_text(text):
        (tmp_path / "poses.txt").write_bytes(text.encode())
        return read_pose_file(tmp_path / "poses.txt")

    return read_text


@seeded
@given(
    form=st.sampled_from(sorted(FORMATS)),
    seed=st.integers(0, 10**6),
    count=st.integers(1, 5),
    scale=st.sampled_from([1e-3, 1, 5e6]),
    newline=st.sampled_from(["\n", "\r\n", "\n\n"]),
    mark=st.sampled_from(["", "\ufeff"]),
)
def test_poses_and_stamps_survive_every_format(read, form, seed, count, scale, newline, mark):
    random = np.random.default_rng(seed)
    stamps = (START + np.cumsum(random.integers(10**7, 10**9, count))).tolist()
    turns = Rotation.from_quat(random.normal(size=(count, 4)))
    poses = [Pose.of(random.normal(0, scale, 3), turns[n]) for n in range(count)]
    lines = [FORMATS[form][0]]
    for stamp, pose in zip(stamps, poses, strict=True):
        matrix = " ".join(f"{v:.15e}" for v in np.c_[pose.rotation.as_matrix(), pose.position].flat)
        s, ns = divmod(stamp, 10**9)
        lines.append(FORMATS[form][1].format(s=s, ns=ns, matrix=matrix, **pose.to_dict()))
    file = read(mark + newline.join(lines))
    assert all(close(got, pose) for got, pose in zip(file.poses, poses, strict=True))
    if form != "kitti":
        assert file.trajectory().span == (stamps[0], stamps[-1])


@settings(seeded, max_examples=300)
@given(
    header=st.sampled_from(["", "time,x,y,yaw", "t;lat;lon", "time x y z qx qy qz qw", TUM]),
    delimiter=st.sampled_from(",; \t"),
    rows=st.lists(
        st.lists(st.sampled_from(["0", "1", "-1,5", "9e99", "nan", "", '"', "x", ".", "9" * 400])),
        max_size=3,
    ),
)
def test_any_text_gives_finite_poses_or_one_line(read, header, delimiter, rows):
    try:
        file = read("\n".join([header, *map(delimiter.join, rows)]))
        assert all(np.isfinite(pose.position).all() for pose in file.poses if pose)
        if file.columns.has("time"):
            file.trajectory()
    except MetriclocError as error:
        assert "poses.txt" in str(error) and "\n" not in str(error)


@pytest.mark.parametrize(
    ("text", "pose"),
    [
        ("image,x,y\na,1,2", Pose((1, 2, 0))),
        ("image,x,y,theta\na,1,2,0.5", Pose.planar(1, 2, 0.5)),
        ("file;X [mm];Y [mm];Yaw (°)\na;1000;2000;90", Pose.planar(1, 2, math.pi / 2)),
        ("image,x,y,yaw_rad\na,1,2,7", Pose.planar(1, 2, 7)),
        ("image,x,y,qz,qw\na,1,2,1,0", Pose.planar(1, 2, math.pi)),
        ("image,easting,northing,heading\na,1,2,180", Pose.planar(1, 2, -math.pi / 2)),
        ("image,x,y,roll_deg,pitch,yaw\na,1,2,180,0,0", Pose((1, 2, 0), (1, 0, 0, 0))),
        ("image,lat,lon\na,0,15", Pose((500_000, 0, 0))),
        ("1,5 1 2,0 0 0 0 0 1", Pose.planar(1, 2, 0)),
    ],
)
def test_columns(read, text, pose):
    assert close(read(text).poses[0], pose)


def test_the_coordinate_frame(read):
    assert read("image,x,y\na,1,2").coordinate_frame == "map"
    assert read("image,x,y,frame_id\na,1,2,hall").coordinate_frame == "hall"
    assert read("image,lat,lon\na,-33.9,18.4").coordinate_frame == "utm_34S"
    assert read("image,label\na,dock").coordinate_frame is None


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("image,x,y\n", "no poses"),
        ("image,a,b\n1.jpg,1,2", "needs x and y"),
        ("a.jpg,1,2\nb.jpg,3,4", "header needs x and y"),
        ("image,x,y\na,1,", "line 2: y has no value"),
        ("image,x,y,yaw\na,1,2,90", "name the column yaw_deg or yaw_rad"),
        ("image,x,y,heading\na,1,2,1", "heading could be either"),
        ("image,x,y,z_ft\na,1,2,1", "unit of z_ft"),
        ("image,x,y,qx,qy,qz\na,1,2,0,0,0", "lacks the column qw"),
        ("image,x,y,qx,qy,qz,qw\na,1,2,1,2,3,4", "has length 5.48"),
        ("image,lat,lon\na,120,10", "no latitude and longitude"),
        ("image,x,y,frame_id\na,1,2,map\nb,1,2,odom", "mixes"),
        ("t px py pz w x y z\n1 1 2 3 1 0 0 0", "could be a quaternion"),
        ("a b c d e f g h\n1 1 2 3 1 0 0 0", "header"),
        ("1 inf 2 3 0 0 0 1\n2 1 2 3 0 0 0 1", "line 1: x is 'inf'"),
        ("1.5,1,2,3,0,0,0,1", "xyzw .* or wxyz"),
        ("1 1 2 3 0 0 0 1\n2 1 2 3 0", "line 2: 5 values"),
        ("1 2 3 4 5 6 7 8 9 10 11 12", "not the 3 x 4 pose matrix"),
        ("time,x,y\n1.40364E+18,1,2\n1.40364E+18,3,4", "may have rounded the stamps"),
    ],
)
def test_what_is_ambiguous_or_wrong_is_named(read, text, cause):
    with pytest.raises(MetriclocError, match=rf"poses\.txt.*{cause}"):
        read(text).trajectory()
