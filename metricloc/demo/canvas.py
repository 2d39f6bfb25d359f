"""Paints a texture in metres, with x to the right and y up from the ground."""

from __future__ import annotations

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from metricloc.demo.camera import Colour, Point

_SCALE = 40  # px per metre
WHITE, BLACK = (238, 236, 228), (30, 30, 34)


def shaded(colour: Colour, factor: float) -> Colour:
    red, green, blue = (min(int(channel * factor), 255) for channel in colour)
    return red, green, blue


def roughen(image: NDArray[np.uint8], rng: np.random.Generator) -> None:
    """Add stains and grain in place, since flat colour gives a network nothing to hold on to."""
    rows, cols = image.shape[:2]
    gain = np.ones((rows, cols), np.float32)
    for cell, strength in ((40, 0.06), (8, 0.035), (2, 0.035)):
        noise = rng.standard_normal((rows // cell + 2, cols // cell + 2), np.float32)
        gain += strength * cv2.resize(noise, (cols, rows))
    image[..., :3] = np.clip(image[..., :3] * gain[..., None], 0, 255)


class Canvas:
    def __init__(self, width: float, height: float) -> None:
        self.width, self.height = width, height
        self.pixels = np.zeros((int(height * _SCALE), int(width * _SCALE), 4), np.uint8)
        self.pixels[..., :3] = 70  # what an outline blends with

    def _at(self, points: ArrayLike) -> NDArray[np.int32]:
        return ((np.asarray(points) * (1, -1) + (0, self.height)) * _SCALE).astype(np.int32)

    def polygon(self, points: Sequence[Point], colour: Colour) -> None:
        cv2.fillPoly(self.pixels, [self._at(points)], (*colour, 255))

    def box(self, x: float, y: float, width: float, height: float, colour: Colour) -> None:
        self.polygon([(x, y), (x + width, y), (x + width, y + height), (x, y + height)], colour)

    def oval(self, x: float, y: float, radius_x: float, radius_y: float, colour: Colour) -> None:
        axes = (int(radius_x * _SCALE), int(radius_y * _SCALE))
        cv2.ellipse(self.pixels, self._at((x, y)).tolist(), axes, 0, 0, 360, (*colour, 255), -1)

    def line(self, start: Point, end: Point, width: float, colour: Colour) -> None:
        first, last = self._at([start, end]).tolist()
        cv2.line(self.pixels, first, last, (*colour, 255), max(int(width * _SCALE), 1))

    def text(self, words: str, x: float, y: float, height: float, colour: Colour) -> None:
        """Write `words` centred on x, standing on y."""
        font, stroke = cv2.FONT_HERSHEY_DUPLEX, max(int(height * _SCALE / 8), 1)
        size = height * _SCALE / 22
        (width, _), _ = cv2.getTextSize(words, font, size, stroke)
        col, row = self._at((x, y)).tolist()
        ink = np.zeros(self.pixels.shape[:2], np.uint8)
        cv2.putText(ink, words, (col - width // 2, row), font, size, (255,), stroke)
        self.pixels[ink > 127] = (*colour, 255)
