"""Method 1, tightly coupled triplets: both stages of retrieval choose the tuples and are trained.

After Shen et al., "TCL", RA-L 2022. d_g is the distance of the global descriptors, and d_l the DTW
distance of the strips.
"""

from __future__ import annotations

import torch
from metricloc_training.batch import Batch
from metricloc_training.data.scene import Scene
from metricloc_training.recipe import Tuples
from torch import Tensor

from metricloc.matching import dtw


def local_distance(first: Tensor, second: Tensor) -> Tensor:
    """d_l (...) of strips (..., 7, width): the node's own path, and a gradient along it."""
    # cdist's matrix-product form is inexact for close vectors, and has no gradient for equal ones.
    cost = torch.cdist(first, second, compute_mode="donot_use_mm_for_euclid_dist")
    path = torch.from_numpy(dtw.paths(cost.detach().cpu().numpy())).to(cost)
    return (cost * path).sum((-2, -1)) / path.sum((-2, -1))


def local_loss(strips: Tensor, triplets: Tensor) -> Tensor:
    """L_l, summed over triplets (T, 3) of query, positive and negative. It has no margin."""
    pairs, slots = triplets[:, [[0, 1], [0, 2]]].flatten(0, 1).unique(dim=0, return_inverse=True)
    positive, negative = local_distance(*strips[pairs].unbind(1))[slots].view(-1, 2).unbind(1)
    return torch.relu(positive - negative).sum()


def hardest(distances: Tensor, limit: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """Rows and columns of each row's `count` least distances (R, N) that are below its limit."""
    nearest, columns = distances.topk(min(count, distances.shape[1]), largest=False)
    rows, ranks = torch.where(nearest < limit[:, None])
    return rows, columns[rows, ranks]


def batch_triplets(
    embeddings: Tensor, pairs: Tensor, apart: Tensor, margin: float, count: int
) -> Tensor:
    """The rule for negatives once more, inside a batch: it costs no further forward pass.

    Either image of a pair (P, 2) is the query. `apart` (B, B) marks the definite negatives.
    """
    queries, positives = torch.cat([pairs, pairs.flip(1)]).unbind(1)
    distances = torch.cdist(embeddings, embeddings)
    candidates = distances.masked_fill(~apart, torch.inf)[queries]
    rows, negatives = hardest(candidates, distances[queries, positives] + margin, count)
    return torch.stack([queries[rows], positives[rows], negatives], 1)


class TupleMiner:
    """Mines the whole training set, as its `descriptors` (N, D) and `strips` describe it."""

    def __init__(
        self, scene: Scene, descriptors: Tensor, strips: Tensor, settings: Tuples, margin: float
    ) -> None:
        self.scene, self.descriptors, self.strips = scene, descriptors, strips
        self.settings, self.margin = settings, margin

    def positive(self, query: int) -> int:
        """p*: of the M potential positives nearest by d_g, the one nearest by d_l."""
        potential = torch.from_numpy(self.scene.positives(query)).to(self.descriptors.device)
        distances = (self.descriptors[potential] - self.descriptors[query]).norm(dim=1)
        nearest = potential[distances.argsort()[: self.settings.positives]]
        if not self.settings.local or len(nearest) == 1:
            return int(nearest[0])
        local = local_distance(self.strips[query].float(), self.strips[nearest].float())
        return int(nearest[local.argmin()])

    def negatives(self, query: int, positive: int) -> list[int]:
        """The J nearest definite negatives that are hard, or semi-hard: within the margin."""
        distances = (2 - 2 * self.descriptors @ self.descriptors[query]).clamp(min=0).sqrt()[None]
        limit = distances[:, positive] + self.margin
        distances[0, self.scene.neighbours(query)] = torch.inf
        return hardest(distances, limit, self.settings.negatives)[1].tolist()

    def batch(self, queries: list[int], size: int) -> Batch:
        """The tuples of as many of `queries` as fill `size` images.

        Where negatives are shared, each brings a positive of its own, and so is a query too.
        """
        slots: dict[int, int] = {}
        pairs: list[list[int]] = []
        triplets: list[list[int]] = []

        def place(*images: int) -> list[int]:
            return [slots.setdefault(image, len(slots)) for image in images]

        for query in queries:
            if len(slots) >= size:
                break
            positive = self.positive(query)
            pairs.append(place(query, positive))
            for negative in self.negatives(query, positive):
                triplets.append(place(query, positive, negative))
                if self.settings.batch_negatives and len(self.scene.positives(negative)):
                    pairs.append(place(negative, self.positive(negative)))
        return Batch(
            torch.tensor(list(slots)),
            torch.tensor(pairs),
            torch.tensor(triplets, dtype=torch.long).view(-1, 3),
        )
