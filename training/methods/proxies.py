"""Method 2, structured proxies: a few real images stand for each class of the training set."""

from __future__ import annotations

import numpy as np
import torch
from metricloc_training.data.scene import Scene
from metricloc_training.recipe import Proxies
from pytorch_metric_learning.losses import SupConLoss
from pytorch_metric_learning.reducers import SumReducer
from torch import Tensor, nn
from torch.nn.functional import normalize

_STEP = 0.05  # the length of a proxy's move in one iteration, on the unit sphere
_CHUNK = 512  # classes whose rivals are sought at once


def structure(
    proxies: Tensor, samples: Tensor, classes: Tensor, rivals: Tensor
) -> tuple[Tensor, Tensor, Tensor]:
    """Each class's authenticity, representativeness and discriminativeness, all (K,).

    `proxies` is (K, P, D), `samples` (N, D) and `classes` (N,). `rivals` (K, P) numbers, among all
    K * P, the nearest proxy of a class that may be pushed away, or is -1 where there is none.
    """
    own = _own_distances(proxies, samples, classes)
    authenticity = _by_class(own, classes, len(proxies), "amin").mean(1)
    representativeness = _by_class(own.amin(1, True), classes, len(proxies), "mean")[:, 0]
    gaps = (proxies - proxies.flatten(0, 1)[rivals]).norm(dim=2)
    return authenticity, representativeness, -(gaps * (rivals >= 0)).mean(1)


class StructuredProxies(nn.Module):
    """`solve` is the step with the network frozen, and `loss` the one with the proxies frozen."""

    images: Tensor  # (K, P): the training images that are the proxies
    vectors: Tensor  # (K, P, D): their embeddings when they were solved

    def __init__(self, scene: Scene, dimensions: int, settings: Proxies) -> None:
        super().__init__()
        self.scene, self.settings = scene, settings
        shape = len(scene.cells.centres), settings.per_class
        self.register_buffer("images", torch.zeros(shape, dtype=torch.long))
        self.register_buffer("vectors", torch.zeros(*shape, dimensions))
        self._loss = SupConLoss(settings.temperature, reducer=SumReducer())

    def solve(self, samples: Tensor) -> None:
        """Descend on the whole training set's embeddings (N, D), then snap to the nearest."""
        settings, count = self.settings, len(self.images)
        classes = torch.from_numpy(self.scene.cells.classes).to(samples.device)
        chance = torch.rand(len(samples), settings.per_class).to(samples)
        means = _by_class(samples, classes, count, "mean")
        # Halfway to the mean: on a sample, authenticity would hold a proxy where it is.
        start = normalize(samples[_least(chance, classes, count)] + means[:, None], dim=2)
        proxies = start.requires_grad_()
        for iteration in range(settings.iterations):
            authentic, representative, discriminative = structure(
                proxies, samples, classes, self._rivals(proxies.detach())
            )
            objective = (
                authentic
                + settings.representativeness * representative
                + settings.discriminativeness * discriminative
            )
            (slope,) = torch.autograd.grad(objective.sum(), proxies)
            length = _STEP * (1 - iteration / settings.iterations)
            proxies = normalize(proxies - length * normalize(slope, dim=2), dim=2).detach()
            proxies.requires_grad_()
        self.images = _least(_own_distances(proxies.detach(), samples, classes), classes, count)
        self.vectors = samples[self.images]

    def loss(self, embeddings: Tensor, images: Tensor) -> Tensor:
        """Summed over a batch: a softmax of its own class's proxies against the distant ones."""
        # Two proxies may have snapped to one image.
        proxies, first = np.unique(self.images.cpu().numpy(), return_index=True)
        batch, classes = images.cpu().numpy(), self.scene.cells.classes
        # An image that is a proxy is not pulled to its own past.
        own = (classes[batch, None] == classes[proxies]) & (batch[:, None] != proxies)
        masks = (
            torch.from_numpy(m).to(embeddings.device)
            for m in (own, self.scene.apart(batch, proxies))
        )
        pairs = tuple(index for mask in masks for index in torch.where(mask))
        return self._loss(
            embeddings, indices_tuple=pairs, ref_emb=self.vectors.flatten(0, 1)[first.tolist()]
        )

    def _rivals(self, proxies: Tensor) -> Tensor:
        centres = torch.from_numpy(self.scene.positions[self.scene.cells.centres])
        centres = (centres - centres.mean(0)).to(proxies.device)
        # Beyond this, no image of the one cell is a neighbour of any image of the other.
        reach = self.scene.negative_radius + 2 * self.scene.positive_radius
        rivals = []
        for part, where in zip(proxies.split(_CHUNK), centres.split(_CHUNK), strict=True):
            cosines = torch.einsum("kpd,lqd->kplq", part, proxies)
            close = torch.cdist(where, centres) <= reach
            best, rival = cosines.masked_fill_(close[:, None, :, None], -2).flatten(2).max(2)
            rivals.append(rival.masked_fill(best == -2, -1))
        return torch.cat(rivals)


def _own_distances(proxies: Tensor, samples: Tensor, classes: Tensor) -> Tensor:
    """(N, P): from each sample to the proxies of its class."""
    return (samples[:, None] - proxies.index_select(0, classes)).norm(dim=2)


def _by_class(values: Tensor, classes: Tensor, count: int, how: str) -> Tensor:
    """(N, C) reduced to (count, C)."""
    rows = classes[:, None].expand_as(values)
    empty = values.new_full((count, values.shape[1]), -1)
    return empty.scatter_reduce(0, rows, values, how, include_self=False)


def _least(values: Tensor, classes: Tensor, count: int) -> Tensor:
    """(count, C): the row of `values` (N, C) that is least in each class and column."""
    least = values == _by_class(values, classes, count, "amin")[classes]
    rows = torch.arange(len(values), device=values.device)[:, None]
    return _by_class(torch.where(least, rows, len(values)), classes, count, "amin")
