"""One step of learning, and the state that the next step depends on."""

from __future__ import annotations

from typing import Any

import numpy as np
import torch
from metricloc_training.appearance import appearance_shifts
from metricloc_training.batch import Batch, class_batch
from metricloc_training.methods.tuples import TupleMiner
from metricloc_training.objective import Objective
from metricloc_training.recipe import Recipe
from metricloc_training.tokens import Tokens
from torch import Tensor
from torch.nn.parallel import DistributedDataParallel

from metricloc.errors import MetriclocError
from metricloc.model.spec import STRIPS

_WARM_UP = 0.05  # of the run
_LEAST_STEPS = 30  # in an epoch, however small the set


def seed_torch(*numbers: int) -> None:
    """Randomness follows from the seed and the step, so a checkpoint need hold none of it."""
    torch.manual_seed(int(np.random.SeedSequence(numbers).generate_state(1)[0]))


class Trainer:
    """All processes hold the same state. They share a batch's images, then its descriptors."""

    def __init__(self, tokens: Tokens, recipe: Recipe) -> None:
        self.tokens, self.recipe, self.steps = tokens, recipe, 0
        self.scene, self.network, self.hardware = tokens.scene, tokens.network, tokens.hardware
        device, count, width = self.hardware.device, len(self.scene), self.network.width
        self.augments = augments(recipe, device)
        self.epoch_steps = recipe.epoch_steps or max(_LEAST_STEPS, -(-count // recipe.batch))
        self.objective = Objective(self.network, self.scene, recipe).to(device)
        self._shared: Any = self.objective
        if self.hardware.processes > 1:
            self._shared = DistributedDataParallel(self.objective, broadcast_buffers=False)
        self._weights = [p for p in self.network.parameters() if p.requires_grad]
        matrices, vectors = ([p for p in self._weights if p.ndim == n] for n in (2, 1))
        groups: list[dict[str, Any]] = [
            {"params": matrices},
            {"params": vectors, "weight_decay": 0},
        ]
        self._optimizer = torch.optim.AdamW(groups, weight_decay=recipe.weight_decay, fused=True)
        self._scaler = torch.GradScaler(device.type, enabled=self.hardware.precision == "fp16")
        self.descriptors = torch.zeros(count, width, device=device)
        self.strips = torch.zeros(count, STRIPS, width, dtype=torch.float16, device=device)
        self._visits = torch.zeros(count)

    def refresh(self, described: tuple[Tensor, Tensor] | None = None) -> None:
        """Describe the whole training set with the current weights, and solve the proxies on it."""
        seed_torch(self.recipe.seed, self.steps, 1)
        described = described or self.tokens.describe("Describing", self.recipe.token_share)
        self.descriptors.copy_(described[0])
        self.strips.copy_(described[1])
        if proxies := self.objective.proxies:
            proxies.solve(self.descriptors)
            # Sums on a GPU have no fixed order, and so might snap to other images.
            proxies.load_state_dict(self.hardware.agree(lambda: _on_cpu(proxies.state_dict())))

    def step(self, progress: float) -> dict[str, float]:
        """Learn from one batch, at the rate for `progress` (0 to 1). Returns the loss's terms."""
        recipe, hardware = self.recipe, self.hardware
        seed_torch(recipe.seed, self.steps, 2)
        batch = hardware.agree(self._draw)
        seed_torch(recipe.seed, self.steps, 3)
        terms = self._shared(batch, lambda: self._describe(batch.images))
        loss = torch.stack(list(terms.values())).sum()
        if not torch.isfinite(loss):
            raise MetriclocError(
                f"step {self.steps + 1}: the loss is not finite; lower learning_rate, or use fp32"
            )
        rate = recipe.learning_rate * min(0.1 + progress / _WARM_UP, 1) * (1 - progress)
        for group in self._optimizer.param_groups:
            group["lr"] = rate
        self._scaler.scale(loss).backward()
        self._scaler.unscale_(self._optimizer)
        torch.nn.utils.clip_grad_norm_(self._weights, 1.0)
        self._scaler.step(self._optimizer)
        self._scaler.update()
        self._optimizer.zero_grad()
        self.steps += 1
        self._visits[batch.images] += 1
        return {f"loss/{name}": term.item() for name, term in terms.items()} | {"rate": rate}

    def state_dict(self) -> dict[str, Any]:
        return {
            "steps": self.steps,
            "objective": self.objective.state_dict(),
            "optimizer": self._optimizer.state_dict(),
            "scaler": self._scaler.state_dict(),
            "memory": [self.descriptors, self.strips, self._visits],
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.steps = state["steps"]
        self.objective.load_state_dict(state["objective"])
        self._optimizer.load_state_dict(state["optimizer"])
        if state["scaler"]:
            self._scaler.load_state_dict(state["scaler"])
        for mine, saved in zip(self.state_dict()["memory"], state["memory"], strict=True):
            mine.copy_(saved)

    def _draw(self) -> Batch:
        """The queries that have been in the fewest batches go first."""
        recipe, anchors = self.recipe, torch.from_numpy(self.scene.anchors)
        if not recipe.tuples:
            classes = torch.from_numpy(self.scene.cells.classes)
            anchors = torch.where(classes.bincount()[classes] > 1)[0]
        turns = self._visits[anchors] + torch.rand(len(anchors))
        queries = anchors[
            turns.topk(min(recipe.batch, len(anchors)), largest=False).indices
        ].tolist()
        if not recipe.tuples:
            return class_batch(queries, classes, recipe.batch)
        miner = TupleMiner(self.scene, self.descriptors, self.strips, recipe.tuples, recipe.margin)
        return miner.batch(queries, recipe.batch)

    def _describe(self, images: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        hardware = self.hardware
        kept = self.network.draw_patches(len(images), self.recipe.token_share)
        tokens = self.tokens(hardware.share(images), augment=self.augments).float()
        means = hardware.gather(tokens[:, 1:].mean(1), len(images))
        shifts = self.recipe.appearance_shift * appearance_shifts(means, images, self.scene)
        tokens += hardware.share(shifts)[:, None]
        with hardware.autocast():
            parts = self.network(tokens, hardware.share(kept))
        class_tokens, strips, patches = (hardware.gather(part, len(images)) for part in parts)
        with torch.no_grad():  # mining gets these for free
            self.descriptors[images] = self.network.embed(class_tokens)
            self.strips[images] = strips.half()
        return class_tokens, strips, patches


def augments(recipe: Recipe, device: torch.device) -> bool:
    """Augmented images cannot be cached, which only a GPU can afford."""
    return device.type == "cuda" if recipe.augment == "auto" else recipe.augment


def _on_cpu(state: dict[str, Tensor]) -> dict[str, Tensor]:
    return {name: value.cpu() for name, value in state.items()}
