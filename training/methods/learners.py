"""Method 3, randomly weighted learners: small heads side by side, fused into one embedding."""

from __future__ import annotations

from typing import cast

import torch
from metricloc_training.recipe import Learners
from torch import Tensor, nn


class WeightedLearners(nn.Module):
    """Each learner is a linear layer and a ReLU. `layers[0]` stacks them, `layers[1]` fuses them.

    The head starts as the identity, since relu(Qx) - relu(-Qx) = Qx for a rotation Q, so that what
    the pretrained class token knows is not lost.
    """

    def __init__(self, width: int, settings: Learners) -> None:
        super().__init__()
        self.settings = settings
        self.layers = nn.ModuleList([nn.Linear(width, 2 * width), nn.Linear(2 * width, width)])
        rotation = nn.init.orthogonal_(torch.empty(width, width))
        stacked = torch.cat([rotation, -rotation])[torch.randperm(2 * width)]
        start = {"0.weight": stacked, "0.bias": torch.zeros(2 * width)}
        self.layers.load_state_dict(start | {"1.weight": stacked.T, "1.bias": torch.zeros(width)})

    def draw_weights(self, triplets: int) -> Tensor:
        """(triplets, 1, learners), of mean 1. The middle axis spans a triplet's three images."""
        return 1 + self.settings.spread * (2 * torch.rand(triplets, 1, self.settings.count) - 1)

    def forward(self, features: Tensor, weights: Tensor | None = None) -> Tensor:
        """`features` is (..., width) and `weights` (..., learners). Inference has weights of 1."""
        learners, fuse = cast(list[nn.Linear], self.layers)
        hidden = nn.functional.linear(features, learners.weight)
        if weights is not None:
            # A learner given w * x computes w * (Wx) + b, so one product serves all of them.
            units = hidden.shape[-1]
            owner = torch.arange(units) * self.settings.count // units
            hidden = hidden * weights[..., owner].to(hidden)
        return fuse(torch.relu(hidden + learners.bias))
