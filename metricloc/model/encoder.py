"""Pictures in, features out, on the fastest provider that gives the right numbers."""

from __future__ import annotations

import logging
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from metricloc.errors import MetriclocError
from metricloc.model.options import AUTO, PRECISIONS, PROVIDERS
from metricloc.model.runtime import Session, likely_providers
from metricloc.model.spec import ModelSpec
from metricloc.model.weights import Model
from metricloc.sources.frame import Image
from metricloc.sources.pixels import shrink

_LEAST_AGREEMENT = 0.9  # mean cosine to fp32: int8 gives 0.97 or more, an overflow near 0
_CHECKED = slice(None, None, 10)  # of the patches, to keep the stored reference small

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Features:
    patches: NDArray[np.float32]  # (B, P, width): those of `ModelSpec.grid`, row by row
    descriptor: NDArray[np.float32] | None = None  # (B, D), unit; from a trained model only
    strips: NDArray[np.float32] | None = None  # (B, 7, width), unit; from a trained model only


def prepare(image: Image, spec: ModelSpec) -> Image:
    """The whole picture, squeezed to the network's input."""
    return np.asarray(cv2.resize(shrink(image, spec.size), spec.size, interpolation=cv2.INTER_AREA))


def reference_output(model: Model) -> NDArray[np.float32]:
    """What the model makes of a test card in fp32 on the CPU. Maps store it."""
    session = Session(model, "cpu", "fp32", None, 1)
    return session.run(_test_card(model.spec))["patches"][0, _CHECKED]


class Encoder:
    """Runs a model, having checked it against `reference`, its `reference_output`.

    With "auto", a provider or precision that fails to start, or fails the check, gives way to the
    next. One that was asked for by name is an error. `overlap` is as for `Session`.
    """

    def __init__(
        self,
        model: Model,
        provider: str = AUTO,
        precision: str = AUTO,
        threads: int | None = None,
        *,
        batch: int = 1,
        reference: NDArray[np.float32] | None = None,
        overlap: bool = False,
    ) -> None:
        self.spec = model.spec
        *preferred, last = _choices(provider, precision)
        if reference is None:
            reference = reference_output(model)
        for choice in (*preferred, last):
            self.provider, self.precision = choice
            try:
                self._session = Session(model, *choice, threads, batch, overlap)
                self.agreement = self._check(reference)
                return
            except MetriclocError as error:
                if choice == last:
                    raise
                _log.warning("Not using %s in %s: %s", *choice, error)

    def encode(self, pictures: NDArray[np.uint8]) -> Features:
        """`pictures` is (B, H, W, 3), each from `prepare`."""
        if self.precision != "int8" or len(pictures) == 1:
            return Features(**self._session.run(pictures))
        # int8 takes its scales from the whole batch, and a picture must not depend on its company.
        parts = [self._session.run(picture[None]) for picture in pictures]
        return Features(**{name: np.concatenate([p[name] for p in parts]) for name in parts[0]})

    def _check(self, reference: NDArray[np.float32]) -> float:
        outputs = self._session.run(_test_card(self.spec))
        patches = outputs["patches"][0, _CHECKED]
        with np.errstate(all="ignore"):
            lengths = np.linalg.norm(patches, axis=1) * np.linalg.norm(reference, axis=1)
            agreement = float(np.mean(np.sum(patches * reference, axis=1) / lengths))
        finite = all(np.isfinite(output).all() for output in outputs.values())
        if not (finite and agreement >= _LEAST_AGREEMENT):
            raise MetriclocError(
                f"{self.precision} on {self.provider} ruins this model (cosine to the fp32 "
                f"output {agreement:.2f}{'' if finite else ', with overflows'}); use fp32"
            )
        return agreement


def _choices(provider: str, precision: str) -> list[tuple[str, str]]:
    for kind, value, known in (
        ("provider", provider, PROVIDERS),
        ("precision", precision, PRECISIONS),
    ):
        if value not in known:
            raise MetriclocError(f"{kind} {value!r}: choose from {', '.join(known)}")
    choices = [
        (device, arithmetic)
        for device in (likely_providers() if provider == AUTO else [provider])
        for arithmetic in ("int8" if device == "cpu" else "fp16", "fp32")
        if precision in (AUTO, arithmetic)
    ]
    if not choices:
        raise MetriclocError(
            f"precision {precision}: the CPU runs int8 or fp32, and a GPU runs fp16 or fp32"
        )
    return choices


def _test_card(spec: ModelSpec) -> NDArray[np.uint8]:
    """Overlapping coloured boxes, in integer arithmetic so that every machine draws the same."""
    width, height = spec.size
    card = np.full((1, height, width, 3), 128, np.uint8)
    for box in range(1, 60):
        x, y, side = box * 89 % width, box * box * 31 % height, 70 - box
        card[0, y : y + side, x : x + side] = box * 67 % 256, box * 53 % 256, box * 29 % 256
    return card
