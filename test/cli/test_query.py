import json
import shutil

import pytest

from metricloc.cli.output import print_json


def strict(line):
    return json.loads(line, parse_constant=pytest.fail)


@pytest.fixture
def mixed(photos, tmp_path):
    shutil.copy(photos.noon / "2.jpg", tmp_path / "2.jpg")
    (tmp_path / "3.jpg").write_bytes(b"not a picture")
    shutil.copy(photos.noon / "7.jpg", tmp_path / "10 \x1b[2J\u00e9.jpg")
    return tmp_path


def test_json_has_one_object_for_each_frame_and_nothing_else(cli, photos, mixed):
    result = cli("query", photos.map, mixed, "--json")
    first, broken, last = map(strict, result.out.splitlines())
    assert result.code == 0
    assert (first["image"], first["status"]) == ("2.jpg", "match")
    assert first["candidates"][0]["image"] == "2.jpg"
    assert first["pose"]["x"] == pytest.approx(7, abs=1.5)
    assert (broken["image"], broken["status"], broken["candidates"]) == ("3.jpg", "no_match", [])
    assert (last["image"], last["candidates"][0]["image"]) == ("10 \x1b[2J\u00e9.jpg", "7.jpg")
    assert "1 unreadable" in result.err


def test_text_has_one_line_for_each_frame_and_no_control_character(cli, photos, mixed):
    first, broken, last = cli("query", photos.map, mixed).out.splitlines()
    assert first.startswith("2.jpg  match")
    assert "noon/2.jpg" in first
    assert broken.startswith("3.jpg  no_match")
    assert last.startswith("10 \\x1b[2J\u00e9.jpg")


def test_a_source_with_nothing_readable_fails(cli, photos, mixed):
    result = cli("query", photos.map, mixed / "3.jpg", "--json")
    assert result.code == 1
    assert strict(result.out)["status"] == "no_match"
    assert "3.jpg" in result.err


def test_an_empty_folder_is_named(refused, photos, tmp_path):
    assert str(tmp_path) in refused("query", photos.map, tmp_path)


def test_numbers_that_json_lacks_become_null(capsys):
    print_json({"a": [float("nan"), {"b": (float("inf"), 1.5)}]})
    assert strict(capsys.readouterr().out) == {"a": [None, {"b": [None, 1.5]}]}
