import shutil
from dataclasses import replace

import pytest

from metricloc import Map, MetriclocError, Pose, build_map, open_source
from metricloc.evaluation import GroundTruth


def test_by_distance_the_nearest_place_comes_first(street, walk):
    truth = GroundTruth(street, walk(), radius=4)
    assert truth.right_places(0, "", Pose.planar(9, 0, 0)) == [2, 1, 3]
    assert truth.right_places(0, "", Pose((9, 0, 5))) == []
    assert truth.right_places(0, "", None) is None


def test_the_default_radius_follows_the_map(street, walk):
    assert 1.5 <= GroundTruth(street, walk()).radius == street.radius < 25


def test_by_frame_number(street, walk):
    truth = GroundTruth(street, walk(), frames=1)
    assert sorted(truth.right_places(3, "", None)) == [2, 3, 4]
    assert truth.right_places(8, "", None) == [7]
    assert truth.right_places(9, "", None) == []


def test_other_coordinates_are_not_compared(street, walk):
    source = replace(walk(), coordinate_frame="utm_30N")
    with pytest.raises(MetriclocError, match=f"'utm_30N'.*'{street.coordinate_frame}'"):
        GroundTruth(street, source, radius=25)
    assert not GroundTruth(street, source, frames=2).compares_poses


def test_odometry_of_two_runs_is_compared_only_when_asked(photos, tmp_path):
    shutil.copy(photos.noon / "1.jpg", tmp_path)
    (tmp_path / "poses.csv").write_text("image,x,y,yaw\n1.jpg,0,0,0\n")
    source = replace(open_source(tmp_path), coordinate_frame="robot/odom")
    build_map([source], tmp_path / "map", model="deit_tiny")
    with pytest.raises(MetriclocError, match="odometry"):
        GroundTruth(Map.open(tmp_path / "map"), source)
    assert GroundTruth(Map.open(tmp_path / "map"), source, radius=1).compares_poses


@pytest.mark.parametrize(
    "text",
    [
        "query,map\nq0.jpg,1.jpg\nq0.jpg,2.jpg\nq1.jpg,8.jpg\n",
        "\ufeffMap;Query\r\n1.JPG;q0.jpg\r\n;\r\n2.jpg; q0.jpg\r\n8.jpg;q1.jpg\r\n;q2.jpg\r\n",
        "query,map\ndusk/q0.jpg,noon/1.jpg\nq0,2\nq1.jpg,C:\\site\\noon\\8.jpg\n",
    ],
)
def test_pairs_as_people_write_them(street, walk, tmp_path, text):
    (tmp_path / "pairs.csv").write_text(text, encoding="utf-8")
    truth = GroundTruth(street, walk(0, 0, 0), pairs=tmp_path / "pairs.csv")
    assert [truth.right_places(n, f"q{n}.jpg", None) for n in range(3)] == [[0, 1], [7], []]
    assert truth.notes == []


def test_pairs_beyond_the_map_or_the_source_are_counted(street, walk, tmp_path):
    (tmp_path / "pairs.csv").write_text("query,map\nq0.jpg,1.jpg\nq0.jpg,9.jpg\nq7.jpg,1.jpg\n")
    notes = " ".join(GroundTruth(street, walk(0), pairs=tmp_path / "pairs.csv").notes)
    assert "'9.jpg' on line 3" in notes
    assert "'q7.jpg' on line 4" in notes


@pytest.mark.parametrize(
    ("text", "cause"),
    [("a,b\nq0.jpg,1.jpg\n", "query"), ("query,map\n1.jpg,q0.jpg\n", "no pair")],
)
def test_pairs_that_fit_nothing_are_refused(street, walk, tmp_path, text, cause):
    (tmp_path / "pairs.csv").write_text(text)
    with pytest.raises(MetriclocError, match=f"pairs.csv.*{cause}"):
        GroundTruth(street, walk(0), pairs=tmp_path / "pairs.csv")


def test_one_pairs_file_serves_several_folders(street, walk, tmp_path):
    (tmp_path / "pairs.csv").write_text("query,map\ndusk/q0.jpg,1.jpg\nnight/q0.jpg,8.jpg\n")
    truth = GroundTruth(street, walk(0), pairs=tmp_path / "pairs.csv")
    assert truth.right_places(0, "q0.jpg", None) == [0]
