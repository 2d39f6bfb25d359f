import math

import numpy as np
import pytest
from onnx import numpy_helper

from metricloc.matching.units import unit
from metricloc.model import graph
from metricloc.model.encoder import Encoder
from metricloc.model.runtime import Session
from metricloc.model.spec import BACKBONES
from metricloc.model.weights import load_model


@pytest.fixture(scope="module", params=["dinov2_small", "deit_small", "deit_tiny"])
def exact(request, pictures):
    model = load_model(request.param)
    return model, Session(model, "cpu", "fp32", None, 1).run(pictures(model))["patches"]


def agreement(these, those):
    return np.sum(unit(these) * unit(those), axis=-1).mean()


def test_the_graph_computes_what_timm_does_from_the_hubs_file(exact, pictures):
    timm = pytest.importorskip("timm", reason="needs the `train` extra")
    import torch
    from huggingface_hub import try_to_load_from_cache

    model, patches = exact
    spec, hub_id = model.spec, BACKBONES[model.spec.backbone].hub_id
    vit = timm.create_model(
        hub_id.removeprefix("timm/"),
        pretrained=True,
        pretrained_cfg_overlay={"file": try_to_load_from_cache(hub_id, "model.safetensors")},
        img_size=spec.size[::-1],
    ).eval()
    mean, std = (torch.tensor(vit.pretrained_cfg[name]) for name in ("mean", "std"))
    images = ((torch.from_numpy(pictures(model)) / 255 - mean) / std).permute(0, 3, 1, 2)
    kept, seen = 1 + math.prod(spec.grid), []
    vit.blocks[graph._FLOOR_LEAVES].register_forward_pre_hook(lambda _, given: given[0][:, :kept])
    vit.blocks[spec.patch_block].attn.qkv.register_forward_hook(lambda *call: seen.append(call[2]))
    with torch.no_grad():
        vit(images)
        vit.pos_embed.copy_(torch.from_numpy(model.weights["pos_embed"]))
        vit(images)
    own_positions, same_positions = (qkv[:, 1:].chunk(3, 2)[2].numpy() for qkv in seen)
    assert agreement(patches, same_positions) > 0.9999
    assert agreement(patches, own_positions) > 0.95  # timm resizes them with another filter


def test_int8_is_close_to_fp32_and_alike_in_any_batch(exact, pictures):
    model, patches = exact
    encoder, batch = Encoder(model, "cpu"), pictures(model)
    together = encoder.encode(batch).patches
    assert encoder.precision == "int8" and agreement(together, patches) > 0.96
    assert np.array_equal(encoder.encode(batch[1:2]).patches[0], together[1])


def test_int8_weights_use_all_8_bits_yet_no_two_products_overflow_16():
    built = graph.build_graph(load_model("deit_tiny"), "int8").graph
    arrays = map(numpy_helper.to_array, built.initializer)
    matrices = [array.astype(int) for array in arrays if array.dtype == np.int8]
    assert max(np.abs(weights).max() for weights in matrices) == 127
    assert max(np.abs(weights[::2] + weights[1::2]).max() for weights in matrices) * 255 < 2**15


def test_the_gpus_fp16_graph_is_close_to_fp32_on_the_cpu(exact, pictures):
    model, patches = exact
    half = Session(model, "cpu", "fp16", None, 1).run(pictures(model)[:1])["patches"]
    assert agreement(half, patches[:1]) > 0.999
