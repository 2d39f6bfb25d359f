"""The network in torch: a frozen stem, the blocks that learn, and the two descriptors."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import timm
import torch
from metricloc_training.methods.learners import WeightedLearners
from metricloc_training.recipe import Recipe
from torch import Tensor, nn
from torch.nn.functional import normalize

from metricloc.model.graph import MEAN, STD
from metricloc.model.spec import BACKBONES, STRIPS, ModelSpec
from metricloc.model.weights import Model


class Network(nn.Module):
    def __init__(self, pretrained: Model, recipe: Recipe) -> None:
        super().__init__()
        self.spec = replace(
            pretrained.spec,
            descriptor="class_token",
            depth=recipe.depth,
            patch_block=recipe.depth - 1,
            gem_p=recipe.gem_p,
        )
        self.frozen = recipe.depth - recipe.trained_blocks
        self.width = BACKBONES[self.spec.backbone].width
        self.vit = transformer(self.spec, pretrained).requires_grad_(False)
        self.vit.blocks[self.frozen :].requires_grad_(True)
        self.vit.norm.requires_grad_(True)
        self.head = WeightedLearners(self.width, recipe.learners) if recipe.learners else None

    @torch.no_grad()
    def stem(self, pictures: Tensor) -> Tensor:
        """uint8 (B, H, W, 3) to the frozen blocks' tokens (B, 1 + patches, width), in fp16."""
        tokens = self.vit._pos_embed(self.vit.patch_embed(standardise(pictures)))
        return self.vit.blocks[: self.frozen](tokens).half()

    def forward(self, tokens: Tensor, kept: Tensor | None = None) -> tuple[Tensor, Tensor, Tensor]:
        """The class token (B, width), unit strips (B, 7, width) and patch vectors (B, 7 k, width).

        `kept` (B, 7, k), from `draw_patches`, limits the stem's tokens to those of each strip.
        """
        if kept is None:
            kept = strip_patches(self.spec).expand(len(tokens), -1, -1)
        order = nn.functional.pad(kept.flatten(1) + 1, (1, 0)).to(tokens.device)
        tokens = tokens.take_along_dim(order[..., None], 1).float()
        tokens, last = self.vit.blocks[self.frozen : -1](tokens), self.vit.blocks[-1]
        values = (part.chunk(3)[2] for part in (last.attn.qkv.weight, last.attn.qkv.bias))
        patches = nn.functional.linear(last.norm1(tokens[:, 1:]), *values).float()
        tokens = self.vit.norm(last(tokens)).float()
        strips = gem(tokens[:, 1:].unflatten(1, kept.shape[1:]), self.spec.gem_p)
        return tokens[:, 0], strips, patches

    def embed(self, class_tokens: Tensor, weights: Tensor | None = None) -> Tensor:
        """The unit global descriptors (..., width)."""
        return normalize(self.head(class_tokens, weights) if self.head else class_tokens, dim=-1)

    def draw_patches(self, images: int, share: float) -> Tensor:
        """A random `share` of each strip's patches, for each image: (images, 7, k)."""
        patches = strip_patches(self.spec).expand(images, -1, -1)
        count = max(1, round(share * patches.shape[2]))
        return patches.gather(2, torch.rand(patches.shape).argsort(2)[..., :count])

    def learned(self) -> dict[str, Tensor]:
        """A copy of the weights that training changes."""
        return {n: p.detach().cpu().clone() for n, p in self.named_parameters() if p.requires_grad}

    def to_model(self) -> Model:
        weights = self.vit.state_dict()
        if self.head:
            weights |= self.head.layers.state_dict(prefix="head.")
        return Model(self.spec, {n: w.cpu().numpy() for n, w in weights.items()})


def transformer(spec: ModelSpec, model: Model) -> Any:
    """timm's vision transformer at the spec's grid and depth, with the model's weights."""
    name = BACKBONES[spec.backbone].hub_id.removeprefix("timm/")
    with torch.device("meta"):  # no time goes into random weights
        vit = timm.create_model(name, img_size=spec.size[::-1], num_classes=0, depth=spec.depth)
    weights = {key: torch.from_numpy(model.weights[key]).float() for key in vit.state_dict()}
    vit.load_state_dict(weights, assign=True)
    return vit


def standardise(pictures: Tensor) -> Tensor:
    """uint8 (B, H, W, 3) to timm's input (B, 3, H, W)."""
    mean, std = (torch.tensor(c, device=pictures.device) for c in (MEAN, STD))
    return ((pictures / 255 - mean) / std).permute(0, 3, 1, 2)


def strip_patches(spec: ModelSpec) -> Tensor:
    """The patch numbers of each vertical strip, from left to right: (7, patches / 7)."""
    grid = torch.arange(spec.rows * spec.cols).view(spec.rows, STRIPS, -1)
    return grid.transpose(0, 1).flatten(1)


def gem(patches: Tensor, p: float) -> Tensor:
    """The unit generalised mean (..., width) of patches (..., k, width)."""
    return normalize(patches.clamp(min=1e-6).pow(p).mean(-2).pow(1 / p), dim=-1)
