import json
import math
import shutil

import pytest

from metricloc import Map, open_source


def test_eval_agrees_with_a_count_made_from_query(cli, site, site_map, tmp_path):
    report = tmp_path / "new" / "report.html"
    figures = json.loads(cli("eval", site_map, site.query_bag, "--json", "--report", report).out)
    answers = map(json.loads, cli("query", site_map, site.query_bag, "--json").out.splitlines())
    places = {place.id: place.pose.position for place in Map.open(site_map).places()}
    radius = figures["protocol"]["radius_m"]
    on_map = best = accepted = right = 0
    for frame, answer in zip(open_source(site.query_bag), answers, strict=True):
        near = {id for id, at in places.items() if math.dist(at, frame.pose.position) <= radius}
        hit, match = answer["candidates"][0]["place_id"] in near, answer["status"] == "match"
        on_map, best = on_map + bool(near), best + hit
        accepted, right = accepted + match, right + (hit and match)
    assert 30 < on_map < 45
    assert figures["protocol"]["sequence"] is True
    assert (figures["queries_on_map"], figures["queries_off_map"]) == (on_map, 60 - on_map)
    assert figures["recall_at_1"] == best / on_map > 0.8
    assert figures["accepted_precision"] == right / accepted
    assert figures["accepted_recall"] == right / on_map
    assert report.read_text(encoding="utf-8").count("data:image/png") == 4


def test_a_folder_is_a_sequence_only_when_asked(cli, photos):
    single = cli("eval", photos.map, photos.dusk, "--frames", 0)
    assert "as single frames" in single.out
    assert "the same frame number, +-0" in single.out
    assert "8 of 8 queries" in single.out
    assert "as a sequence" in cli("eval", photos.map, photos.dusk, "--sequence").out


def test_a_source_without_ground_truth_gets_the_ways_to_give_it(refused, photos, tmp_path):
    shutil.copy(photos.dusk / "1.jpg", tmp_path)
    line = refused("eval", photos.map, tmp_path)
    assert all(part in line for part in (str(tmp_path), "--poses", "--frames", "--pairs"))


def test_the_report_overwrites_no_input(refused, photos, tmp_path):
    pairs = tmp_path / "pairs.html"
    pairs.write_text("query,map\n1.jpg,1.jpg\n")
    (tmp_path / "link.html").symlink_to(photos.dusk / "1.jpg")
    for target in (pairs, photos.dusk / "poses.csv", tmp_path / "link.html"):
        before = target.read_bytes()
        line = refused("eval", photos.map, photos.dusk, "--pairs", pairs, "--report", target)
        assert "overwrite the input" in line
        assert target.read_bytes() == before


@pytest.mark.parametrize("radius", ["0", "-1", "nan", "inf"])
def test_a_radius_is_a_positive_distance(refused, photos, radius):
    assert "positive" in refused("eval", photos.map, photos.dusk, f"--radius={radius}")
