"""Writes the trained model as ONNX, and checks what the node will compute against torch."""

from __future__ import annotations

from pathlib import Path

import numpy as np
import torch
from metricloc_training.network import Network
from torch import Tensor

from metricloc.errors import MetriclocError
from metricloc.model.encoder import Encoder
from metricloc.model.graph import export_onnx
from metricloc.model.weights import Model

# The least mean cosine to torch. The node's default on a CPU is int8.
_LEAST = {"fp32": 0.9999, "int8": 0.9}


def export(network: Network, pictures: Tensor, folder: Path) -> tuple[Model, dict[str, float]]:
    """The model, and each precision's agreement with torch on `pictures` (B, H, W, 3)."""
    model = network.to_model()
    with torch.no_grad():
        tokens, strips, _ = network(network.stem(pictures))
        expected = network.embed(tokens).cpu().numpy(), strips.cpu().numpy()
    folder.mkdir(exist_ok=True)
    agreement = {}
    for precision, least in _LEAST.items():
        features = Encoder(model, "cpu", precision).encode(pictures.cpu().numpy())
        pairs = zip((features.descriptor, features.strips), expected, strict=True)
        agreement[precision] = min(float(np.sum(a * b, axis=-1).mean()) for a, b in pairs)
        if not agreement[precision] >= least:
            raise MetriclocError(
                f"{folder}: in {precision} the exported model strays from torch (cosine "
                f"{agreement[precision]:.4f}); train again with a lower learning_rate"
            )
        export_onnx(model, folder / f"model.{precision}.onnx", precision)
    return model, agreement
