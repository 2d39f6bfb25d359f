"""Method 4, densely anchored sampling: pseudo-embeddings around the real ones.

After Liu et al., "DAS", ECCV 2022.
"""

from __future__ import annotations

import torch
from metricloc_training.recipe import DenseSampling
from torch import Tensor, nn
from torch.nn.functional import normalize


class DenseSampler(nn.Module):
    counts: Tensor  # (classes, D): how often a channel was among an embedding's K largest
    bank: Tensor  # (classes, Z, D): differences within the class, as a ring
    written: Tensor  # (classes,): differences that the ring has taken so far

    def __init__(self, classes: int, dimensions: int, settings: DenseSampling) -> None:
        super().__init__()
        self.settings = settings
        self.register_buffer("counts", torch.zeros(classes, dimensions, dtype=torch.int32))
        self.register_buffer("bank", torch.zeros(classes, settings.bank, dimensions))
        self.register_buffer("written", torch.zeros(classes, dtype=torch.long))

    @torch.no_grad()
    def update(self, embeddings: Tensor, classes: Tensor) -> None:
        """Count the channels of a batch (B, D), and bank its differences."""
        largest = embeddings.topk(self.settings.channels).indices
        self.counts.index_put_((classes[:, None], largest), self.counts.new_ones(()), True)
        same = (classes[:, None] == classes).fill_diagonal_(False)
        for label in classes[same.any(1)].unique():
            first, second = torch.where(same & (classes == label))
            slots = (self.written[label] + torch.arange(len(first)).to(first)) % self.settings.bank
            newest = slice(-self.settings.bank, None)
            self.bank[label, slots[newest]] = (embeddings[first] - embeddings[second])[newest].to(
                self.bank
            )
            self.written[label] += len(first)

    def forward(self, embeddings: Tensor, classes: Tensor) -> Tensor:
        """The T copies (T, B, D) of unit embeddings (B, D)."""
        settings = self.settings
        shape = settings.copies, len(embeddings)
        masked = self.counts[classes].topk(settings.channels).indices.expand(*shape, -1)
        factors = 1 + settings.scale * (2 * torch.rand(masked.shape).to(embeddings) - 1)
        scale = embeddings.new_ones(*shape, embeddings.shape[1]).scatter(2, masked, factors)
        # A class that has had no pair yet draws the ring's first entry, which is still zero.
        filled = self.written[classes].clamp(max=settings.bank)
        shift = self.bank[classes, (torch.rand(shape).to(filled.device) * filled).long()]
        return normalize(scale * embeddings + settings.shift * shift, dim=2)
