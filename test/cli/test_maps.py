import json
import shutil

import cv2
import pytest

from metricloc import Map
from metricloc.demo.record import CAMERA_FRAME


def labels(path):
    return {place.image: place.label for place in Map.open(path).places() if place.label}


def test_build_counts_an_unreadable_image_and_mentions_thumbnails(cli, photos, tmp_path):
    folder = tmp_path / "walk"
    folder.mkdir()
    shutil.copy(photos.noon / "1.jpg", folder)
    (folder / "2.jpg").write_bytes(b"not a picture")
    built = cli("map", "build", folder, "-o", tmp_path / "map")
    assert "1 skipped" in built.out
    assert "--no-thumbnails" in built.err
    assert Map.open(tmp_path / "map").thumbnail(0) is not None

    again = "map", "build", folder, "-o", tmp_path / "map", "--no-thumbnails"
    assert cli(*again).code == 1
    assert "thumbnail" not in cli(*again, "--overwrite").err
    assert Map.open(tmp_path / "map").thumbnail(0) is None
    assert "no poses" in cli("map", "info", tmp_path / "map", "--plot", tmp_path / "a.png").err


def test_a_black_photo_is_named_and_becomes_no_place(cli, photos, tmp_path):
    folder = shutil.copytree(photos.noon, tmp_path / "walk")
    cv2.imwrite(str(folder / "1.jpg"), 0 * cv2.imread(str(folder / "1.jpg")))
    built = cli("map", "build", folder, "-o", tmp_path / "map")
    assert "7 places from 8 frames, 1 skipped" in built.out
    assert "1.jpg: the frame is dark" in built.err


def test_each_source_takes_its_own_poses(cli, refused, photos, tmp_path):
    arguments = ["map", "build", "-o", tmp_path / "map"]
    for x in (1, 2):
        (tmp_path / f"{x}.csv").write_text(f"image,x,y\n{x}.jpg,{x},0\n")
        arguments += ["--poses", tmp_path / f"{x}.csv"]
    sources = [photos.noon / f"{x}.jpg" for x in (1, 2, 3)]
    assert "--poses is given 2 times" in refused(*arguments, *sources)
    assert cli(*arguments, *sources[:2]).code == 0
    assert Map.open(tmp_path / "map").positions[:, 0].tolist() == [1, 2]


def test_mistaken_names_get_their_cause(cli, refused, photos, own_map, tmp_path):
    build = "map", "build", photos.noon, "-o", tmp_path / "new"
    assert "the path is empty" in cli(*build, "--model", "").err
    assert "~nobody-at-all: not a folder" in refused(*build, "--model", "~nobody-at-all")
    assert f"it holds one: {own_map}/model-" in refused(*build, "--model", own_map)
    assert "alone" in refused("query", own_map, photos.noon, "--sequence", "--preset", "pure")


def test_info_names_the_camera(cli, site_map):
    assert json.loads(cli("map", "info", site_map, "--json").out)["cameras"] == [CAMERA_FRAME]
    assert CAMERA_FRAME in cli("map", "info", site_map).out


def test_a_map_never_replaces_its_own_source(refused, photos, own_map):
    inner = shutil.copytree(photos.noon, own_map / "photos")
    for output in (inner, own_map):
        assert "overwrite the input" in refused("map", "build", inner, "-o", output, "--overwrite")
    assert len(list(inner.glob("*.jpg"))) == 8


def test_add_then_remove(cli, refused, photos, own_map):
    assert cli("map", "add", own_map, photos.dusk).code == 0
    assert list(Map.open(own_map).recordings) == ["noon", "dusk"]
    assert "noon/3.jpg or dusk/3.jpg" in refused("map", "label", own_map, "3.jpg", "dock")
    assert cli("map", "label", own_map, "dusk/3.jpg", "dock").code == 0
    assert "8 places remain" in cli("map", "remove", own_map, "noon/").out
    assert labels(own_map) == {"3.jpg": "dock"}
    assert "dusk" in refused("map", "remove", own_map, "dawn")


def test_labels_are_set_listed_plotted_and_removed(cli, own_map, tmp_path):
    label = "dock $\\3$ \u7801\u5934"
    assert cli("map", "label", own_map, 2, label).code == 0
    listed = cli("map", "info", own_map, "--places", "--json").out.splitlines()
    assert [json.loads(line)["label"] for line in listed] == ["", "", label, "", "", "", "", ""]
    assert label in cli("map", "info", own_map, "--places").out
    assert "noon" in cli("map", "info", own_map, "--plot", tmp_path / "route.png").out
    assert cv2.imread(str(tmp_path / "route.png")).std() > 0
    cli("map", "label", own_map, "3.jpg", "")
    assert labels(own_map) == {}


@pytest.mark.parametrize(
    "text",
    [
        "place_id,label\n0,007\n4,NA\n",
        "\ufeffLabel;Image\r\n007;1.jpg\r\n;\r\nNA;noon/5.JPG\r\n",
        "place_id,image,label\n0,1.jpg,007\n1,2.jpg,\n4,5.jpg,NA\n",
    ],
)
def test_labels_from_a_file(cli, own_map, tmp_path, text):
    (tmp_path / "labels.csv").write_text(text, encoding="utf-8")
    assert cli("map", "label", own_map, "--file", tmp_path / "labels.csv").code == 0
    assert labels(own_map) == {"1.jpg": "007", "5.jpg": "NA"}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("place_id,label\n0,a\n99,b\n", "line 3"),
        ("image,label\n1.jpg,a\n1.jpg,b\n", "line 3"),
        ("place_id,name\n0,a\n", "label"),
    ],
)
def test_a_bad_label_file_changes_nothing(refused, own_map, tmp_path, text, cause):
    (tmp_path / "labels.csv").write_text(text)
    assert cause in refused("map", "label", own_map, "--file", tmp_path / "labels.csv")
    assert labels(own_map) == {}
