"""What one step trains on."""

from __future__ import annotations

from dataclasses import dataclass, field

import torch
from torch import Tensor

_PER_CLASS = 4


@dataclass(frozen=True)
class Batch:
    """`pairs` and `triplets` are mined by method 1, and count within `images`."""

    images: Tensor  # (B,) numbers in the training set
    pairs: Tensor = field(default_factory=lambda: torch.empty(0, 2, dtype=torch.long))
    triplets: Tensor = field(default_factory=lambda: torch.empty(0, 3, dtype=torch.long))


def class_batch(queries: list[int], classes: Tensor, size: int) -> Batch:
    """Two to four images from the class of each query, for as many as fill `size` images."""
    images: dict[int, Tensor] = {}
    for query in queries:
        members = torch.where(classes == classes[query])[0]
        if len(members) > 1 and sum(map(len, images.values())) < size:
            images[int(classes[query])] = members[torch.randperm(len(members))[:_PER_CLASS]]
    return Batch(torch.cat(list(images.values())))
