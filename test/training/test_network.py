import cv2
import numpy as np
import pytest
import torch
from metricloc_training.export import export
from metricloc_training.network import Network, standardise, strip_patches, transformer
from metricloc_training.recipe import Recipe

from metricloc.errors import MetriclocError
from metricloc.model.encoder import Encoder, prepare
from metricloc.model.runtime import ort
from metricloc.model.weights import load_model


def pictures(picture, spec, count=1):
    smooth = (cv2.resize(picture(place, 0), (320, 240)) for place in range(count))
    return torch.from_numpy(np.stack([prepare(image, spec) for image in smooth]))


@pytest.mark.parametrize("backbone", ["deit_tiny", "deit_small", "dinov2_small"])
@torch.no_grad()
def test_the_nodes_graph_is_timms_forward_pass(picture, backbone):
    pretrained = load_model(backbone)
    network = Network(pretrained, Recipe(backbone=backbone, depth=12))
    model = network.to_model()
    spec, given = model.spec, pictures(picture, model.spec)
    vit, seen = transformer(spec, pretrained), []
    vit.blocks[spec.patch_block].attn.qkv.register_forward_hook(lambda *call: seen.append(call[2]))
    class_token = vit.forward_features(standardise(given))[:, 0]

    features = Encoder(model, "cpu", "fp32").encode(given.numpy())
    np.testing.assert_allclose(features.descriptor, class_token / class_token.norm(), atol=1e-4)
    above_floor = seen[0][:, 1 : 1 + np.prod(spec.grid)]
    np.testing.assert_allclose(features.patches, above_floor.chunk(3, 2)[2], atol=5e-3)
    taught = network(network.stem(given))[2][:, strip_patches(spec).flatten().argsort()]
    np.testing.assert_allclose(features.patches, taught[:, : np.prod(spec.grid)], atol=2e-2)


def test_strips_are_vertical_and_each_keeps_its_share(tiny_weights, tiny_recipe):
    network = Network(tiny_weights, tiny_recipe())
    spec, kept = network.spec, network.draw_patches(3, 0.5)
    assert (kept % spec.cols // (spec.cols // 7) == torch.arange(7)[:, None]).all()
    assert kept.shape[2] == round(strip_patches(spec).shape[1] / 2)
    assert len(kept[0].unique()) == kept[0].numel() and not kept[0].equal(kept[1])


def test_an_export_with_learners_matches_torch(picture, tiny_weights, tiny_recipe, tmp_path):
    network = Network(tiny_weights, tiny_recipe(learners=True))
    with torch.no_grad():
        for weight in network.head.parameters():
            weight += 0.05 * torch.randn_like(weight)
    given = pictures(picture, network.spec, 2)
    _, agreement = export(network, given, tmp_path)
    assert agreement["fp32"] > 0.9999 and agreement["int8"] > 0.98

    expected = network.embed(network(network.stem(given))[0]).detach()
    for precision in agreement:
        session = ort.InferenceSession(tmp_path / f"model.{precision}.onnx")
        (descriptor,) = session.run(["descriptor"], {"image": given.numpy()})
        assert (descriptor * expected.numpy()).sum(1).min() > 0.98


def test_an_export_that_strays_is_refused(picture, tiny_weights, tiny_recipe, tmp_path):
    network = Network(tiny_weights, tiny_recipe())
    network.vit.blocks[1].mlp.act = torch.nn.Tanh()
    with pytest.raises(MetriclocError, match="strays from torch"):
        export(network, pictures(picture, network.spec), tmp_path)
