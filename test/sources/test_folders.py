import math
import os
import unicodedata

import cloudpickle
import PIL.Image
import pytest
from sources.bags import close
from sources.pictures import difference, encoded, picture

from metricloc.errors import ImageError, MetriclocError
from metricloc.geometry import Pose
from metricloc.sources import open_source


@pytest.fixture
def folder(tmp_path):
    """Makes a folder of pictures with the given names, and a poses.csv if there is text for one."""

    def make(*names, poses=None):
        path = tmp_path / "day"
        path.mkdir(exist_ok=True)
        for name in names:
            (path / name).write_bytes(encoded(picture()))
        if poses:
            (path / "poses.csv").write_text(poses, encoding="utf-8")
        return path

    return make


def eastings(source):
    return [frame.pose and round(frame.pose.position[0], 6) for frame in source]


def test_images_come_in_natural_order_without_the_strays(folder):
    names = ["2.JPG", "10.jpeg", "a1.Png", "B2.jpg", "straße 東京.jpg"]
    path = folder(*names, "._2.JPG", "Thumbs.db", "notes.txt", "old.bag", "IMG_1.HEIC")
    (path / "sub.jpg").mkdir()
    source = open_source(path)
    assert [frame.name for frame in source] == names
    assert (source.count, source.is_sequence, source.coordinate_frame) == (5, False, None)
    assert "IMG_1.HEIC" in source.notes[0]
    for frame in cloudpickle.loads(cloudpickle.dumps(list(source))):
        assert difference(frame.load(None), picture()) < 3


def test_stamps_in_names_sort_as_numbers(folder):
    names = ["1305031102.25.png", "1305031102.5.png", "1305031103.0.png"]
    assert [frame.name for frame in open_source(folder(*names))] == names


def test_a_name_that_is_not_utf_8_can_be_stored(folder):
    (frame,) = open_source(folder(os.fsdecode(b"caf\xe9.jpg")))
    assert frame.name.encode() == rb"caf\xe9.jpg" and frame.load(None).shape == (48, 64, 3)


def test_one_image_is_a_source(folder):
    source = open_source(folder("a.jpg", "b.jpg") / "b.jpg")
    assert [frame.name for frame in source] == ["b.jpg"] and not source.is_sequence


def test_an_unreadable_image_fails_only_when_it_is_loaded(folder):
    path = folder("a.jpg")
    (path / "b.jpg").write_text("oops")
    (path / "c.jpg").symlink_to("gone.jpg")
    _, *broken = open_source(path)
    for frame, cause in zip(broken, ("b.jpg: not a picture", "c.jpg: No such file"), strict=True):
        with pytest.raises(ImageError, match=cause):
            frame.load(None)


def test_what_is_no_source_is_named(folder, tmp_path):
    with pytest.raises(MetriclocError, match="absent: no such file"):
        open_source(tmp_path / "absent")
    with pytest.raises(MetriclocError, match=r"day: the folder has no images$"):
        open_source(folder())
    with pytest.raises(MetriclocError, match=r"no images; .* such as day"):
        open_source(tmp_path)
    with pytest.raises(MetriclocError, match="export it as JPEG"):
        open_source(folder("a.heic") / "a.heic")
    with pytest.raises(MetriclocError, match=r"absent\.csv: No such file"):
        open_source(folder("a.jpg"), poses=tmp_path / "absent.csv")


def test_poses_csv_may_cover_some_images_and_name_others(folder):
    text = "image,x,y,label\n3.jpg,3,0,=dock 3\n1.jpg,1,0,\n9.jpg,9,0,\n4.jpg,,,hall\n"
    source = open_source(folder("1.jpg", "2.jpg", "3.jpg", "4.jpg", poses=text))
    assert eastings(source) == [1, None, 3, None]
    assert [frame.label for frame in source] == ["", "", "=dock 3", "hall"]
    absent, unposed = source.notes
    assert "no image for 1 of its rows, such as 9.jpg" in absent
    assert "2 of 4 frames have no pose; the first is 2.jpg" in unposed


def test_names_match_as_people_and_spreadsheets_write_them(folder):
    names = "0007.jpg", "A.JPG", "b.jpg", unicodedata.normalize("NFD", "é.jpg")
    text = "image,x,y\n7,1,0\na.jpg,2,0\nC:\\photos\\b.jpg,3,0\né.jpg,4,0\n"
    assert eastings(open_source(folder(*names, poses=text))) == [1, 2, 3, 4]


def test_one_file_may_serve_several_folders(folder):
    text = "image,x,y\nnight/1.jpg,5,0\nday/1.jpg,1,0\n"
    assert eastings(open_source(folder("1.jpg", poses=text))) == [1]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("image,x,y\nb.jpg,1,2", "names no image"),
        ("image,x,y\na.jpg,1,2\na.jpg,3,4", "line 3: a.jpg has another pose on line 2"),
        ("image,x,y\na,1,2", "'a' could be .*/a.jpg or .*/a.png"),
        ("x,y\n1,2", "1 poses for 2 frames"),
        ("time,x,y\n1,1,2", "the images have no stamps"),
    ],
)
def test_poses_that_fit_no_image_are_refused(folder, text, cause):
    with pytest.raises(MetriclocError, match=rf"poses\.csv.*{cause}"):
        open_source(folder("a.jpg", "a.png", poses=text))


@pytest.mark.parametrize(
    "names",
    [
        ("1305031102.25.png", "1305031102.750000.png"),
        ("1305031102250000000.png", "1305031102750000000.png"),
        ("cam0_1305031102250.png", "cam0_1305031102750.png"),
        ("000000.png", "000001.png"),
    ],
)
def test_timed_poses_are_interpolated_at_the_images_stamps(folder, tmp_path, names):
    (tmp_path / "times.txt").write_text("1.30503110225e+09\n1305031102.75\n")
    (tmp_path / "truth.txt").write_text("1305031102 0 0 0 0 0 0 1\n1305031103 4 0 0 0 0 0 1\n")
    source = open_source(folder(*names), poses=tmp_path / "truth.txt")
    assert eastings(source) == [1, 3]
    assert next(iter(source)).stamp_ns == 1305031102_250_000_000


def test_kitti_poses_go_by_number(folder, tmp_path):
    (tmp_path / "00.txt").write_text("".join(f"1 0 0 {n} 0 1 0 0 0 0 1 0\n" for n in range(3)))
    options = {"poses": tmp_path / "00.txt"}
    assert eastings(open_source(folder("000000.png", "000002.png"), **options)) == [0, 2]
    assert eastings(open_source(folder("000001.png"), **options)) == [0, 1, 2]


def test_positions_in_names(folder):
    full = "@0584825.96@4476945.61@17@T@040.43@-079.99@pano@3@90@@@@@a.b@.jpg"
    source = open_source(folder(full, "@584830.5@4476950.25@.jpg", "me@home.jpg"))
    first, second, third = (frame.pose for frame in source)
    assert source.coordinate_frame == "utm_17N" and third is None
    assert close(first, Pose.planar(584825.96, 4476945.61, 0))
    assert close(second, Pose((584830.5, 4476950.25, 0)))


def test_names_from_two_zones_come_into_one(folder):
    # The two zones meet on the equator at these eastings.
    first, second = open_source(folder("@833978.56@0@32@N@.jpg", "@166021.44@0@33@N@.jpg"))
    assert first.pose.distance(second.pose) < 0.1


def test_exif_gps_with_labels_from_a_file(folder):
    path = folder("c.jpg", poses="image,label\na.jpg,gate\n")
    for name, seconds in (("a.jpg", 0.0), ("b.jpg", 1.0)):
        exif = PIL.Image.Exif()
        exif[0x8825] = {1: "S", 2: (30.0, 0.0, seconds), 3: "W", 4: (69.0, 0.0, 0.0), 17: 180.0}
        (path / name).write_bytes(encoded(picture(), exif=exif))
    source = open_source(path)
    first, second, third = source
    assert (source.coordinate_frame, first.label, third.pose) == ("utm_19S", "gate", None)
    # On the zone's central meridian, 30 degrees are 3,320,113.4 m, scaled by 0.9996.
    assert close(first.pose, Pose.planar(500_000, 10**7 - 3_318_785.35, -math.pi / 2), 0.05)
    assert second.pose.position[1] - first.pose.position[1] == pytest.approx(-30.78, abs=0.01)


def test_real_photos_and_pose_files(data):
    photos = open_source(data / "gps_photos")
    frames = list(photos)
    assert photos.coordinate_frame == "utm_33N" and len(frames) == 12
    assert 20 < frames[0].pose.distance(frames[-1].pose) < 200
    assert all(frame.load((64, 64)).ndim == 3 for frame in frames)
    for name in ("kitchen/map", "london/val/query"):
        assert all(frame.pose.orientation for frame in open_source(data / name))
