"""Teaches the patch vectors that verification compares, on the pairs that method 1 mined."""

from __future__ import annotations

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy, normalize


def twin_cosines(patches: Tensor) -> Tensor:
    """(B, B) of patches (B, P, width): the mean cosine of a row's to their twins in a column's.

    As in a map, what all patches have in common is taken away first.
    """
    patches = normalize(patches, dim=-1)
    patches = normalize(patches - patches.mean((0, 1)), dim=-1)
    # An image at a time, because the whole table grows with the square of the batch's patches.
    return torch.stack([(patches @ image.T).max(1).values.mean(1) for image in patches])


def patch_loss(patches: Tensor, pairs: Tensor, apart: Tensor, temperature: float) -> Tensor:
    """A softmax loss of the positive among the definite negatives `apart` (B, B), summed.

    Either image of a pair (N, 2) is the query.
    """
    queries, positives = torch.cat([pairs, pairs.flip(1)]).unbind(1)
    rivals = apart[queries].scatter(1, positives[:, None], True)
    logits = twin_cosines(patches)[queries] / temperature
    return cross_entropy(logits.masked_fill(~rivals, -torch.inf), positives, reduction="sum")
