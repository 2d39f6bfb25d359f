from dataclasses import replace

import numpy as np
import pytest

from metricloc import MetriclocError
from metricloc.model import runtime
from metricloc.model.encoder import Encoder, reference_output
from metricloc.model.graph import build_graph
from metricloc.model.runtime import BoundSession, Session, engine_cache, installed_providers, ort


@pytest.fixture(scope="module")
def reference(tiny):
    return reference_output(tiny)


@pytest.mark.parametrize("provider", ["cuda", "tensorrt"])
def test_a_provider_that_was_asked_for_is_an_error_if_absent(provider, tiny, reference):
    if provider in installed_providers():
        pytest.skip(f"{provider} is installed")
    with pytest.raises(MetriclocError, match=f"provider {provider}: this ONNX Runtime has only"):
        Encoder(tiny, provider, reference=reference)


@pytest.mark.parametrize("choice", [("tpu", "auto"), ("cpu", "int4"), ("cpu", "fp16")])
def test_choices_that_do_not_exist(choice, tiny):
    with pytest.raises(MetriclocError, match=r"choose from|the CPU runs int8 or fp32"):
        Encoder(tiny, *choice)


def test_the_self_check_catches_a_model_that_int8_ruins(tiny, caplog):
    # One hidden unit shouts and nothing listens: fp32 is unmoved, and int8 has no levels left.
    weights = {name: weight.copy() for name, weight in tiny.weights.items()}
    for block in range(6):
        weights[f"blocks.{block}.mlp.fc1.bias"][0] = 60_000
        weights[f"blocks.{block}.mlp.fc2.weight"][:, 0] = 0
    fragile = replace(tiny, weights=weights)
    with pytest.raises(MetriclocError, match="int8 on cpu ruins this model"):
        Encoder(fragile, "cpu", "int8")
    assert Encoder(fragile, "cpu").precision == "fp32"
    assert "Not using cpu in int8" in caplog.text


def test_the_self_check_catches_overflow(tiny, reference):
    broken = replace(tiny, weights=tiny.weights | {"cls_token": tiny.weights["cls_token"] * np.nan})
    with pytest.raises(MetriclocError, match="with overflows"):
        Encoder(broken, "cpu", "fp32", reference=reference)


def test_fixed_buffers_serve_any_number_of_pictures(tiny, pictures):
    """A GPU's way of running, here with its buffers in main memory."""
    graph = build_graph(tiny, batch=2).SerializeToString()
    bound = BoundSession(ort.InferenceSession(graph, providers=["CPUExecutionProvider"]), "cpu")
    expected = Session(tiny, "cpu", "fp32", None, 1).run(pictures(tiny))["patches"]
    np.testing.assert_allclose(bound.run(pictures(tiny))["patches"], expected, atol=1e-3)


def test_engines_are_kept_apart_by_graph_precision_and_device(monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "0")
    first = engine_cache(b"graph", "fp16")
    assert first == engine_cache(b"graph", "fp16") and first.is_relative_to(tmp_path)
    assert first not in (engine_cache(b"other", "fp16"), engine_cache(b"graph", "fp32"))
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "1")
    assert first != engine_cache(b"graph", "fp16")


def test_auto_passes_over_a_listed_tensorrt_whose_library_is_absent(monkeypatch):
    monkeypatch.setattr(runtime, "installed_providers", lambda: ["tensorrt", "cuda", "cpu"])
    monkeypatch.setattr(runtime, "_TENSORRT_LIBRARIES", ["libabsent.so.10"])
    assert runtime.likely_providers() == ["cuda", "cpu"]
    monkeypatch.setattr(runtime, "_TENSORRT_LIBRARIES", ["libabsent.so.10", "libm.so.6"])
    assert runtime.likely_providers() == ["tensorrt", "cuda", "cpu"]
