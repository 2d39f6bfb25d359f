"""Shares `--max-minutes` out between describing the images, learning and scoring."""

from __future__ import annotations

import math
import sys
import time
from dataclasses import dataclass, field

import torch
from metricloc_training.hardware import Hardware
from metricloc_training.network import Network

_DESCRIBING = 0.35  # the most of the time that the first pass over the training set may take
_SCORING = 0.3  # and that the closing table may
_SCORING_PASSES = 3  # what that table costs, in passes of torch over the validation set
_LEARNING = 0.2  # the least that the steps get, even if that runs over
_FEWEST = 64  # images
_DECODING_S = 0.002  # an image; this bounds a GPU
_MATCHING_S = 0.01
_EXPORT_S = 8.0


@dataclass(frozen=True)
class Budget:
    seconds: float = math.inf
    started: float = field(default_factory=time.monotonic)

    def most_images(self, network: Network, hardware: Hardware) -> list[int]:
        """How many training and validation images the time allows, going by a trial batch."""
        if self.seconds == math.inf:
            return [sys.maxsize, sys.maxsize]
        width, height = network.spec.size
        count = 8 if hardware.device.type == "cpu" else 64
        pictures = torch.zeros(count, height, width, 3, dtype=torch.uint8, device=hardware.device)
        times = []
        for _ in range(2):  # the first warms up
            began = time.monotonic()
            with torch.no_grad(), hardware.autocast():
                network(network.stem(pictures))[0].cpu()
            times.append((time.monotonic() - began) / count + _DECODING_S)
        training = _DESCRIBING * hardware.processes / min(times)
        validation = _SCORING / _SCORING_PASSES / (min(times) + _MATCHING_S)
        return [max(_FEWEST, int(self.seconds * rate)) for rate in (training, validation)]

    def for_steps(self, scoring_s: float) -> tuple[float, float]:
        """When the steps end, and the least that they get. One model took `scoring_s` to score.

        After them come a last validation, the export, and the trained model's scoring.
        """
        deadline = self.started + self.seconds - 1.3 * scoring_s - _EXPORT_S
        return deadline, _LEARNING * self.seconds
