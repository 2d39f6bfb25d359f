"""`format_1` is a map of synthetic pictures that every version must open. Never write it again."""

import json
import shutil
from pathlib import Path

import pytest
from map.drives import drive, found, picture

from metricloc import Localizer, Map, Place, Pose, add_recordings, remove_recording
from metricloc.model.spec import ModelSpec
from metricloc.model.weights import pretrained_model

SCENES = [0, 1, 2, 3, 6, 7]  # and their ids: 4 and 5 were removed


@pytest.fixture
def old(tmp_path):
    """A copy with its weights, which are the hub's deit_tiny and so not in the repository."""
    path = shutil.copytree(Path(__file__).parent / "format_1", tmp_path / "map")
    (folder,) = path.glob("model-*")
    spec = ModelSpec(**json.loads((folder / "model.json").read_text())["spec"])
    pretrained_model(spec).save(tmp_path / "model")
    shutil.copy(tmp_path / "model/weights.safetensors", folder)
    return path


def test_format_1_opens_and_answers(old):
    site = Map.open(old)
    assert (site.ids.tolist(), site.recordings) == (SCENES, ["monday", "friday"])
    pose = Pose.planar(6, 1, 0.1 * 3)
    assert site.place(3) == Place(3, "3.jpg", "monday", 3, "dock 3", 4 * 10**9, pose, "front")
    assert site.thumbnail(7).shape == (72, 96, 3)

    localizer = Localizer(site, sequence=False, precision="fp32")
    for scene in SCENES:
        best = localizer.localize(picture(scene)).candidates[0]
        assert best.place_id == scene and best.similarity > 0.9


def test_format_1_can_be_changed(old):
    add_recordings(old, drive("today", [8, 9]))
    remove_recording(old, "friday")
    assert found(old, [0, 3, 8, 9]) == [0, 3, 8, 9]
