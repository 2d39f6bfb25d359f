"""The loss of a batch. This is where the four methods meet."""

from __future__ import annotations

from collections.abc import Callable

import torch
from metricloc_training.batch import Batch
from metricloc_training.data.scene import Scene
from metricloc_training.methods.dense_sampling import DenseSampler
from metricloc_training.methods.patches import patch_loss
from metricloc_training.methods.proxies import StructuredProxies
from metricloc_training.methods.tuples import batch_triplets, local_loss
from metricloc_training.network import Network
from metricloc_training.recipe import Recipe
from pytorch_metric_learning.losses import TripletMarginLoss
from pytorch_metric_learning.miners import TripletMarginMiner
from pytorch_metric_learning.reducers import SumReducer
from torch import Tensor, nn

_DRAWN = 8  # triplets per image, where learners run without mined tuples


class Objective(nn.Module):
    def __init__(self, network: Network, scene: Scene, recipe: Recipe) -> None:
        super().__init__()
        self.network, self.scene, self.recipe = network, scene, recipe
        self.proxies = self.sampler = None
        if recipe.proxies:
            self.proxies = StructuredProxies(scene, network.width, recipe.proxies)
        if recipe.dense_sampling:
            classes = len(scene.cells.centres)
            self.sampler = DenseSampler(classes, network.width, recipe.dense_sampling)
        self._triplet_loss = TripletMarginLoss(recipe.margin, reducer=SumReducer())
        self._miner = TripletMarginMiner(recipe.margin)

    def forward(
        self, batch: Batch, describe: Callable[[], tuple[Tensor, Tensor, Tensor]]
    ) -> dict[str, Tensor]:
        """The weighted terms of the loss. `describe` gives the class tokens, strips and patches.

        It is called here because DDP must see the network run within its own forward pass.
        """
        recipe = self.recipe
        tokens, strips, patches = describe()
        embeddings = self.network.embed(tokens)
        apart = torch.from_numpy(self.scene.apart(*[batch.images.numpy()] * 2)).to(tokens.device)
        classes = self._classes(batch).to(tokens.device)
        if self.sampler:
            self.sampler.update(embeddings, classes)
        # A batch that violates nothing still has to reach every weight, or DDP waits for it.
        terms = {"global": 0 * embeddings.sum()}
        if recipe.tuples:
            triplets = self._mined(batch, embeddings.detach(), apart)
            share = 0.5 if recipe.tuples.local else 1.0
            if len(triplets):
                terms["global"] = share * self._global(tokens, triplets, classes)
                if recipe.tuples.local:
                    terms["local"] = share * local_loss(strips, triplets)
            if recipe.tuples.patch_weight:
                pairs, temperature = batch.pairs.to(apart.device), recipe.tuples.patch_temperature
                loss = patch_loss(patches, pairs, apart, temperature)
                terms["patches"] = recipe.tuples.patch_weight * loss
        elif recipe.learners:
            triplets = _distant(_all_triplets(classes), apart)
            triplets = triplets[torch.randperm(len(triplets))[: _DRAWN * len(tokens)]]
            if len(triplets):
                terms["global"] = self._global(tokens, triplets, classes) / len(triplets)
        elif recipe.dense_sampling:
            terms["global"] = self._dense(embeddings, classes, apart)
        if self.proxies and recipe.proxies:
            weight = recipe.proxies.weight / (1 if recipe.tuples else len(tokens))
            terms["proxies"] = weight * self.proxies.loss(embeddings, batch.images)
        return terms

    def _classes(self, batch: Batch) -> Tensor:
        """(B,). A mined positive shows its query's place, whichever cell it lies in."""
        if self.recipe.tuples and not self.sampler:
            return batch.images  # unused, and finding the cells of a large set takes a while
        classes = torch.from_numpy(self.scene.cells.classes)[batch.images]
        for query, positive in batch.pairs.tolist():
            classes[positive] = classes[query]
        return classes

    def _mined(self, batch: Batch, embeddings: Tensor, apart: Tensor) -> Tensor:
        assert self.recipe.tuples
        pairs, count = batch.pairs.to(apart.device), self.recipe.tuples.batch_negatives
        shared = batch_triplets(embeddings, pairs, apart, self.recipe.margin, count)
        return torch.cat([batch.triplets.to(shared), shared]).unique(dim=0)

    def _global(self, tokens: Tensor, triplets: Tensor, classes: Tensor) -> Tensor:
        """L_g, summed over triplets (T, 3) that are fixed before the head runs."""
        if head := self.network.head:
            points = self.network.embed(tokens[triplets], head.draw_weights(len(triplets)))
            points, classes = points.flatten(0, 1), classes[triplets].flatten()
            triplets = torch.arange(len(points)).to(triplets).view(-1, 3)
        else:
            points = self.network.embed(tokens)
        if not self.sampler:
            return self._triplet_loss(points, indices_tuple=triplets.unbind(1))
        # Each image of a triplet may be real or any of its copies, and the hinge mines those that
        # violate the margin. The mean over the choices keeps L_g in balance with L_l.
        versions = torch.cat([points[None], self.sampler(points, classes)]).transpose(0, 1)
        query, positive, negative = versions[triplets].unbind(1)
        near, far = torch.cdist(query, positive), torch.cdist(query, negative)
        return (
            torch.relu(near[..., None] + self.recipe.margin - far[:, :, None]).mean((1, 2, 3)).sum()
        )

    def _dense(self, embeddings: Tensor, classes: Tensor, apart: Tensor) -> Tensor:
        """The mean loss of the triplets mined among real and pseudo-embeddings together."""
        assert self.sampler
        points = torch.cat([embeddings, *self.sampler(embeddings, classes)])
        times = len(points) // len(embeddings)
        mined = torch.stack(self._miner(points, classes.repeat(times)), 1)
        triplets = _distant(mined, apart.repeat(times, times))
        return self._triplet_loss(points, indices_tuple=triplets.unbind(1)) / max(len(triplets), 1)


def _all_triplets(classes: Tensor) -> Tensor:
    same = classes[:, None] == classes
    return torch.nonzero(same.clone().fill_diagonal_(False)[:, :, None] & ~same[:, None])


def _distant(triplets: Tensor, apart: Tensor) -> Tensor:
    """Neighbouring cells see the same scene, so they are no negatives."""
    return triplets[apart[triplets[:, 0], triplets[:, 2]]]
