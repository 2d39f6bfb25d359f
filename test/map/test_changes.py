from dataclasses import replace

import numpy as np
import pytest
from map.drives import contents, drive, found, leftovers, recording

from metricloc import (
    Localizer,
    Map,
    MetriclocError,
    add_recordings,
    build_map,
    label_places,
    open_source,
    remove_recording,
)
from metricloc.map import build
from metricloc.matching import retrieve


def summary(path):
    return {p.id: (p.image, p.recording, p.label) for p in Map.open(path).places()}


def test_ids_labels_and_thumbnails_last_and_nothing_is_encoded_twice(path, encoded):
    add_recordings(path, [drive("second", range(10, 30)), drive("third", [30, 31])])
    label_places(path, {3: "dock 3", 12: "lift", 31: "door"})
    before, thumbnail = summary(path), Map.open(path).thumbnail(31)
    assert before[31] == ("31.jpg", "third", "door")

    remove_recording(path, "second")
    assert summary(path) == {i: before[i] for i in (*range(10), 30, 31)}
    assert np.array_equal(Map.open(path).thumbnail(31), thumbnail)
    remove_recording(path, "third")
    add_recordings(path, drive("first", [40]))
    assert summary(path) == {i: before[i] for i in range(10)} | {32: ("40.jpg", "first-2", "")}
    assert Map.open(path).manifest.labels == {"3": "dock 3"}
    assert sum(encoded) == 23
    assert found(path, [0, 9, 40]) == [0, 9, 40] and not leftovers(path)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda path: add_recordings(path, drive("gps", [10], "utm_30N")), "one coordinate frame"),
        (lambda path: add_recordings(path, drive("walk", [10], None)), "no poses"),
        (lambda path: add_recordings(path, drive("b", [10]), model="deit_tiny"), "built with"),
        (lambda path: add_recordings(path, drive("copy", range(10))), "already in the map"),
        (lambda path: add_recordings(path, drive("grown", range(30, 8, -1))), "9.jpg is already"),
        (lambda path: add_recordings(path, []), "no recording"),
        (lambda path: remove_recording(path, "first"), "only recording"),
        (lambda path: label_places(path, {0: "dock", 10: "lift"}), "no place has the id 10"),
    ],
)
def test_a_refused_change_changes_nothing(change, cause, path):
    before = contents(path)
    with pytest.raises(MetriclocError, match=cause):
        change(path)
    assert contents(path) == before and not leftovers(path)


def test_a_map_without_thumbnails_knows_a_whole_recording(model, tmp_path):
    build_map(drive("first", range(3)), tmp_path, model=model, thumbnails=False)
    with pytest.raises(MetriclocError, match="already in the map, as first"):
        add_recordings(tmp_path, drive("copy", range(3)))
    assert not leftovers(tmp_path)


def test_two_recordings_never_share_odometry(model, tmp_path):
    one, other = drive("one", [0, 1], "odom"), drive("other", [2, 3], "odom")
    with pytest.raises(MetriclocError, match="starts anew"):
        build_map([one, other], tmp_path / "map", model=model)


@pytest.mark.parametrize("coordinate_frame", ["map", None])
@pytest.mark.parametrize("descriptor", ["vlad", "class_token"])
def test_a_map_of_one_place_answers_and_grows(coordinate_frame, descriptor, model, tmp_path):
    model = replace(model, spec=replace(model.spec, descriptor=descriptor))
    build_map(drive("one", [0], coordinate_frame), tmp_path, model=model)
    assert found(tmp_path, [0, 1]) == [0, 0]
    add_recordings(tmp_path, drive("more", range(1, 12), coordinate_frame))
    assert found(tmp_path, range(12)) == list(range(12))


@pytest.mark.parametrize("coordinate_frame", ["map", None])
def test_a_large_map_keeps_its_fit_until_it_outgrows_it(
    coordinate_frame, model, tmp_path, monkeypatch
):
    monkeypatch.setattr(build, "_LARGE", 40)
    build_map(drive("first", range(40), coordinate_frame), tmp_path, model=model)
    names = "patches", "strips", "descriptors", "thumbnails", "basis"
    before = {name: Map.open(tmp_path).arrays[name] for name in names}
    add_recordings(tmp_path, drive("few", range(40, 46), coordinate_frame))
    after = Map.open(tmp_path)
    for name, kept in before.items():
        assert np.array_equal(after.arrays[name][: len(kept)], kept), name
    assert found(after, range(36, 46)) == list(range(36, 46))
    assert after.thumbnail(45) is not None

    add_recordings(tmp_path, drive("more", range(46, 52), coordinate_frame))
    assert not np.array_equal(Map.open(tmp_path).arrays["basis"], before["basis"])
    assert found(tmp_path, [0, 45, 51]) == [0, 45, 51]


def test_a_large_map_answers_with_its_index_or_having_lost_it(model, tmp_path, monkeypatch):
    monkeypatch.setattr("metricloc.map.arrays._RESIDENT_BYTES", 0)
    for module in (retrieve.__name__, "metricloc.map.assemble"):
        monkeypatch.setattr(f"{module}.EXACT_PLACES", 32)
    build_map(drive("first", range(40)), tmp_path, model=model)
    assert found(tmp_path, [0, 39]) == [0, 39]
    (tmp_path / Map.open(tmp_path).manifest.data / "codes.npy").unlink()
    label_places(tmp_path, {0: "dock"})
    assert found(tmp_path, [0, 39]) == [0, 39]


@pytest.mark.parametrize("camera", ["frontleft", "hand_color", "hand_mono"])
def test_one_real_picture_is_found_in_another_encoding(camera, data, tmp_path):
    topic = f"/spot/camera/{camera}/image"
    build_map(open_source(data / "ros1_bags/compressed.bag", f"{topic}/compressed"), tmp_path)
    (frame,) = open_source(data / "ros1_bags/raw.bag", topic)
    assert Localizer(tmp_path).localize(frame).status == "match"


def test_a_map_that_grew_from_one_place_sees_the_night_as_well(data, tmp_path):
    day, night = (open_source(data / "gardens_point" / n) for n in ("day_left", "night_right"))
    parts = [recording("day", list(day)[slice(*span)]) for span in ((0, 1), (1, 3), (3, 30))]
    build_map(parts, tmp_path / "at_once")
    build_map(parts[0], tmp_path / "grown")
    for part in parts[1:]:
        add_recordings(tmp_path / "grown", part)

    def right_votes(name):
        answers = Localizer(tmp_path / name, sequence=False).localize_all(list(night)[:15])
        return sum(
            max((c.votes for c in answer.candidates if abs(c.place_id - n) <= 2), default=0)
            for n, answer in enumerate(answers)
        )

    assert right_votes("grown") > 0.9 * right_votes("at_once") > 0
