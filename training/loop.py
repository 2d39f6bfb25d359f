"""The run: epochs of steps, with validation, checkpoints, curves, and the reasons to stop."""

from __future__ import annotations

import math
import time
from dataclasses import dataclass, field
from typing import Any

from metricloc_training.progress import bar, say
from metricloc_training.recall import training_recall, validation_recall
from metricloc_training.tokens import Tokens
from metricloc_training.trainer import Trainer
from metricloc_training.workspace import Workspace
from torch import Tensor
from torch.utils.tensorboard import SummaryWriter

_CHECKPOINT_S = 60.0


@dataclass
class Record:
    """How far a run has come. Each entry of `history` is one validation; the first is untrained."""

    progress: float = 0.0
    stopped: str = ""  # the reason, once it has
    history: list[dict[str, float]] = field(default_factory=list)
    best: int = 0
    best_weights: dict[str, Tensor] = field(default_factory=dict)


class Loop:
    def __init__(self, trainer: Trainer, validation: Tokens, workspace: Workspace) -> None:
        self.trainer, self.validation, self.workspace = trainer, validation, workspace
        self.recipe, self.hardware = trainer.recipe, trainer.hardware
        self.record = Record()
        self._curves: SummaryWriter | None = None
        self._next_checkpoint = 0.0

    def run(self, deadline: float = math.inf, least_s: float = 0.0) -> Record:
        """Train, and leave the best weights in the network.

        The steps end by `deadline` on the monotonic clock, but get `least_s` however late it is.
        """
        trainer = self.trainer
        if saved := self.hardware.agree(self.workspace.load_checkpoint):
            trainer.load_state_dict(saved["trainer"])
            self.record = Record(**saved["record"])
            self._say(f"Resuming at step {trainer.steps}.")
        if self.hardware.leads:
            self._curves = SummaryWriter(
                self.workspace.logs, purge_step=trainer.steps + bool(saved)
            )
        try:
            if not saved:
                trainer.refresh()
                self._validate()
                self._checkpoint()
            self._train(max(deadline, time.monotonic() + least_s))
        finally:
            if self._curves:
                self._curves.close()
        trainer.network.load_state_dict(self.record.best_weights, strict=False)
        return self.record

    def _train(self, deadline: float) -> None:
        trainer, record = self.trainer, self.record
        total = self.recipe.epochs * trainer.epoch_steps
        begun, resumed_at = time.monotonic(), record.progress

        def progress() -> float:
            """By steps or by time, whichever runs out first, so that the rate always winds down."""
            allowed = max(deadline - begun, 1e-3)
            by_time = resumed_at + (1 - resumed_at) * (time.monotonic() - begun) / allowed
            return min(max(record.progress, trainer.steps / total, by_time), 1.0)

        with bar("Training", 100, "%", self.hardware.leads) as shown:
            epoch_began = record.progress
            while not record.stopped:
                self._plot(trainer.step(record.progress))
                record.progress = self.hardware.agree(progress)
                shown.update(int(100 * record.progress) - shown.n)
                if record.progress < 1 and trainer.steps % trainer.epoch_steps:
                    if self.hardware.leads and time.monotonic() > self._next_checkpoint:
                        self._checkpoint()
                    continue
                self._validate()
                record.stopped = self.hardware.agree(lambda: self._reason_to_stop(total))
                # Describing the set costs a third of an epoch, which a last few steps do not repay.
                time_is_short = 1 - record.progress < 0.9 * (record.progress - epoch_began)
                if not record.stopped and not (time_is_short and deadline < math.inf):
                    trainer.refresh()
                epoch_began = self.hardware.agree(progress)
                self._checkpoint()

    def _validate(self) -> None:
        trainer, record = self.trainer, self.record
        described = self.validation.describe("Validating")
        recall = self.hardware.agree(lambda: validation_recall(self.validation.scene, *described))
        # One stage's Recall@1 alone is too noisy to pick a checkpoint by.
        scores = recall | {
            "mean": sum(recall.values()) / len(recall),
            "training_at_1": training_recall(trainer.scene, trainer.descriptors),
        }
        self._plot({f"recall/{name}": value for name, value in scores.items()})
        record.history.append({"step": trainer.steps} | scores)
        if scores["mean"] >= record.history[record.best]["mean"]:
            record.best, record.best_weights = len(record.history) - 1, trainer.network.learned()
        self._say(
            f"Step {trainer.steps}: validation Recall@1 {100 * scores['global_at_1']:.1f}, "
            f"{100 * scores['reranked_at_1']:.1f} after DTW; "
            f"training {100 * scores['training_at_1']:.1f}"
        )

    def _reason_to_stop(self, total: int) -> str:
        record, goal, last = self.record, self.recipe.goal, self.record.history[-1]
        if (
            goal
            and last["training_at_1"] >= goal.training
            and last["global_at_1"] >= goal.validation
        ):
            return "the goal was reached"
        if record.progress >= 1:
            return "the last epoch ended" if self.trainer.steps >= total else "the time ran out"
        means = [scores["mean"] for scores in record.history]
        if len(means) - 1 - means.index(max(means)) >= self.recipe.patience:
            return "validation stopped improving"
        return ""

    def _checkpoint(self) -> None:
        if self.hardware.leads:
            began = time.monotonic()
            state: dict[str, Any] = {
                "trainer": self.trainer.state_dict(),
                "record": vars(self.record),
            }
            self.workspace.save_checkpoint(state)
            now = time.monotonic()
            self._next_checkpoint = now + max(_CHECKPOINT_S, 50 * (now - began))

    def _plot(self, values: dict[str, float]) -> None:
        if self._curves:
            for name, value in values.items():
                self._curves.add_scalar(name, value, self.trainer.steps)

    def _say(self, line: str) -> None:
        if self.hardware.leads:
            say(line)
