"""The same drive, stored in other ways, finds the same places in one map."""

import pytest
from sources.bags import CAMERA, FORMS, at, write_ros2
from sources.pictures import COLOUR, GREY, compressed, encoded, header, raw, write_video

from metricloc import Localizer
from metricloc.sources import open_source


@pytest.fixture(scope="module")
def best_places(site_map):
    localizer = Localizer(site_map, sequence=False)
    return lambda frames: [a.candidates[0].place_id for a in localizer.localize_all(frames)]


@pytest.fixture(scope="module")
def drive(site, best_places):
    """Two pictures from far apart on the mapped street, and the places that they show."""
    frames = list(open_source(site.map_bag))
    images = [frames[0].load(None), frames[24].load(None)]
    places = best_places([frames[0], frames[24]])
    assert places[0] != places[1]
    return images, places


def records(images, make):
    return [(CAMERA, at(n), make(image, header(at(n)))) for n, image in enumerate(images)]


@pytest.mark.parametrize("encoding", COLOUR + GREY)
def test_every_encoding(tmp_path, drive, best_places, encoding):
    images, places = drive
    layout = {"padding": 6, "big_endian": True, "bits": 12}
    written = records(images, lambda image, head: raw(image, encoding, head, **layout))
    assert best_places(open_source(write_ros2(tmp_path / "run", written))) == places


@pytest.mark.parametrize("form", FORMS)
def test_every_bag_form(tmp_path, drive, best_places, form):
    images, places = drive
    written = records(images, lambda image, head: compressed(encoded(image), "jpeg", head))
    assert best_places(open_source(FORMS[form](tmp_path / "run", written))) == places


def test_a_video_and_a_folder(tmp_path, drive, best_places):
    images, places = drive
    for number, image in enumerate(images):
        (tmp_path / f"{number}.png").write_bytes(encoded(image, "PNG"))
    assert best_places(open_source(tmp_path)) == places
    assert best_places(open_source(write_video(tmp_path / "a.mp4", images))) == places
