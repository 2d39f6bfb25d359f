"""Augmentation that works on cached tokens, where the pixels are out of reach.

Two passes of one place differ by light, season and camera, and the mean of an image's patch tokens
holds much of that. So the difference of two such means is a change of appearance, which any other
image can be given.
"""

from __future__ import annotations

import torch
from metricloc_training.data.scene import Scene
from torch import Tensor


def appearance_shifts(means: Tensor, images: Tensor, scene: Scene) -> Tensor:
    """(B, width): a change drawn for each of a batch's `images`, whose mean tokens are `means`."""
    numbers = images.numpy()
    revisits = ~scene.apart(numbers, numbers) & (
        scene.passes[numbers, None] != scene.passes[numbers]
    )
    pairs = torch.from_numpy(revisits).nonzero()
    if not len(pairs):
        return torch.zeros_like(means)
    first, second = pairs[torch.randint(len(pairs), (len(images),))].unbind(1)
    return means[first] - means[second]
