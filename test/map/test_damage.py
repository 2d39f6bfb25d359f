import json
import shutil

import pytest
from map.drives import contents, drive, found

from metricloc import Map, MetriclocError, add_recordings, build_map


def edit(path, **changes):
    manifest = json.loads((path / "map.json").read_text())
    (path / "map.json").write_text(json.dumps(manifest | changes))


def flip(file, at):
    content = bytearray(file.read_bytes())
    content[at] ^= 1
    file.write_bytes(content)


@pytest.mark.parametrize("damage", ["missing", "cut", "altered", "outside", "loop"])
def test_each_damaged_file_is_named(damage, path, tmp_path):
    for name in Map.open(path).manifest.files:
        file, whole = path / name, tmp_path / "whole"
        shutil.copy(file, whole)
        if damage == "cut":
            file.write_bytes(whole.read_bytes()[:-1])
        elif damage == "altered":
            flip(file, -1)
        else:
            file.unlink()
            if damage != "missing":
                file.symlink_to(whole if damage == "outside" else file)
        with pytest.raises(MetriclocError, match=f"damaged map: {name}"):
            Map.open(path)
        whole.replace(file)


@pytest.mark.parametrize(
    "changes",
    [
        {"data": "../elsewhere"},
        {"model": "/tmp"},
        {"format": "1"},
        {"files": {}},
        {"files": []},
        {"recordings": []},
        {"labels": []},
        {"labels": {"0": 3}},
        {"spacing": "wide"},
        {"next_id": 3},
    ],
    ids=str,
)
def test_a_damaged_manifest(changes, path):
    edit(path, **changes)
    with pytest.raises(MetriclocError, match="damaged map"):
        Map.open(path)


@pytest.mark.parametrize("text", [b"", b"[]", b'{"format": 1', b"\xff\x00\x80"])
def test_a_manifest_that_is_not_one(text, path):
    (path / "map.json").write_bytes(text)
    with pytest.raises(MetriclocError, match=r"damaged map: map\.json"):
        Map.open(path)


def test_what_is_no_map_or_a_newer_one(path, tmp_path):
    edit(path, format=2, novelty=True)
    for folder, cause in ((path, "newer"), (tmp_path, "not a map"), (path / "x", "no such map")):
        for use in (Map.open, lambda folder: add_recordings(folder, drive("second", [10]))):
            with pytest.raises(MetriclocError, match=cause):
                use(folder)
    assert [entry.name for entry in tmp_path.iterdir()] == ["map"]


def test_weights_that_rot_after_opening(path):
    site = Map.open(path)
    flip(path / site.manifest.model / "weights.safetensors", -1000)
    with pytest.raises(MetriclocError, match="damaged map: weights"):
        site.load_model()


def test_stray_files_are_neither_read_nor_removed(path):
    model = path / Map.open(path).manifest.model
    (model / "model.safetensors").write_bytes(b"not the map's")
    (path / "notes.txt").write_text("mine")
    add_recordings(path, drive("second", [10]))
    assert found(path, [3, 10]) == [3, 10] and (path / "notes.txt").read_text() == "mine"


def test_nothing_is_overwritten_unasked(path, model, tmp_path):
    before, other = contents(path), drive("other", [20])
    with pytest.raises(MetriclocError, match="already there"):
        build_map(other, path, model=model)
    assert contents(path) == before

    (tmp_path / "map.json").write_text("another program's")
    for taken in (tmp_path, tmp_path / "map.json"):
        with pytest.raises(MetriclocError, match="is not a map"):
            build_map(other, taken, model=model, overwrite=True)
    assert (tmp_path / "map.json").read_text() == "another program's"


def test_a_failed_overwrite_spares_even_a_map_that_it_cannot_read(path, model):
    edit(path, format=2)
    before = set(path.rglob("[!.]*"))
    with pytest.raises(MetriclocError, match="no usable frame"):
        build_map(drive("empty", []), path, model=model, overwrite=True)
    assert set(path.rglob("[!.]*")) == before


def test_a_failed_build_leaves_no_folder(model, tmp_path):
    with pytest.raises(MetriclocError, match="provider"):
        build_map(drive("first", range(20)), tmp_path / "map", model=model, provider="abacus")
    assert not list(tmp_path.iterdir())
