"""The whole way on a tiny run: train, export, map, place_match."""

from ros.robot import CompressedImage

import pytest

from metricloc import Map, build_map, open_source
from metricloc.cli.main import main

RECIPE = """
backbone: deit_tiny
depth: 2
trained_blocks: 1
batch: 8
epochs: 1
epoch_steps: 2
device: cpu
precision: fp32
"""


def test_a_trained_model_answers_in_both_presets(new_robot, site, tmp_path):
    pytest.importorskip("torch", reason="training needs the `train` extra")
    recipe, model, site_map = tmp_path / "tiny.yaml", tmp_path / "model", tmp_path / "site.map"
    recipe.write_text(RECIPE)
    arguments = site.map_bag, site.query_bag, "-o", model, "--config", recipe
    assert main(["train", *map(str, arguments)]) == 0
    build_map([site.map_bag], site_map, model=model)

    # Two steps teach it nothing about dusk, so it is shown the map's own frames.
    places, frames = list(Map.open(site_map).places())[5:10], list(open_source(site.map_bag))
    robot = new_robot
    robot.start("vpr", map=site_map, autostart=False)
    camera = robot.publisher(CompressedImage, "camera/image_raw", heard=False)
    for preset, verifies in (("default", True), ("pure", False)):
        assert robot.set(preset=preset).successful
        assert robot.transition("configure") and robot.transition("activate")
        robot.wait(camera.get_subscription_count)
        matches = robot.follow(camera, [frames[place.index] for place in places])
        assert [match.candidates[0].place_id for match in matches] == [place.id for place in places]
        stages = {stage.name for stage in matches[-1].stages if stage.ranking}
        assert {"retrieve", "rerank"} <= stages and ("verify" in stages) == verifies
        assert "deit_tiny" in robot.diagnosis()[1]["model"]
        assert robot.transition("deactivate") and robot.transition("cleanup")
        robot.wait(lambda: not camera.get_subscription_count())
