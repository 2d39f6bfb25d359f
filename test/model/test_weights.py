import json
import os
import subprocess
import sys
from dataclasses import replace

import pytest
from huggingface_hub import try_to_load_from_cache

from metricloc import MetriclocError
from metricloc.model.spec import BACKBONES
from metricloc.model.weights import load_model


def test_a_saved_model_is_the_same_and_another_spec_is_not(tiny, tmp_path):
    replace(tiny, card={"note": "kept"}).save(tmp_path)
    loaded = load_model(tmp_path)
    assert (loaded.identity, loaded.card) == (tiny.identity, {"note": "kept"})
    assert replace(tiny, spec=replace(tiny.spec, patch_block=3)).identity != tiny.identity


def test_a_folder_of_the_hubs_files(tiny, tmp_path):
    cached = try_to_load_from_cache(BACKBONES["deit_tiny"].hub_id, "model.safetensors")
    (tmp_path / "model.safetensors").symlink_to(cached)
    (tmp_path / "config.json").write_text('{"architecture": "deit_tiny_patch16_224"}')
    assert load_model(tmp_path).identity == tiny.identity
    (tmp_path / "config.json").write_text('{"architecture": "resnet18"}')
    with pytest.raises(MetriclocError, match="resnet18 is not a supported"):
        load_model(tmp_path)


def test_a_damaged_or_newer_model_is_refused(tiny, tmp_path):
    tiny.save(tmp_path)
    weights, description = tmp_path / "weights.safetensors", tmp_path / "model.json"
    whole = weights.read_bytes()
    for content in (whole[:-10], whole[:-2] + b"\x01\x02"):
        weights.write_bytes(content)
        with pytest.raises(MetriclocError, match="not a whole model"):
            load_model(tmp_path)
    description.write_text(json.dumps({"format": 2}))
    with pytest.raises(MetriclocError, match="newer metricloc"):
        load_model(tmp_path)
    with pytest.raises(MetriclocError, match="nor one of dinov2_small"):
        load_model("dinov3")


def test_first_use_without_a_network_says_what_to_do(tmp_path):
    offline = os.environ | {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(tmp_path)}
    command = [sys.executable, "-m", "metricloc", "model", "export", "-o", tmp_path / "model"]
    result = subprocess.run(command, env=offline, capture_output=True, text=True)
    assert result.returncode == 1 and len(result.stderr.splitlines()) == 1
    assert "needs the network" in result.stderr
