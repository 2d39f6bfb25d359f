"""Cut-out objects: what stands in the streets, and what grows in the wood."""

from __future__ import annotations

import numpy as np
from numpy.random import Generator

from metricloc.demo.canvas import BLACK, WHITE, Canvas, shaded
from metricloc.demo.facades import GLASS, PAINTS, pick

_BARK = (84, 60, 42)
_LEAVES = [(52, 104, 44), (88, 128, 40), (38, 86, 56), (150, 128, 40)]


def road_sign(rng: Generator) -> Canvas:
    canvas = Canvas(1.2, 3.0)
    canvas.box(0.56, 0, 0.08, 2.2, (130, 130, 136))
    if rng.random() < 0.5:
        canvas.oval(0.6, 2.4, 0.58, 0.58, pick(PAINTS[:3], rng))
        canvas.oval(0.6, 2.4, 0.43, 0.43, WHITE)
        canvas.text(str(10 * rng.integers(1, 9)), 0.6, 2.24, 0.36, BLACK)
    else:
        canvas.polygon([(0, 1.9), (1.2, 1.9), (0.6, 3.0)], PAINTS[0])
        canvas.polygon([(0.2, 2.02), (1.0, 2.02), (0.6, 2.75)], PAINTS[3])
        canvas.text("!", 0.6, 2.1, 0.4, BLACK)
    return canvas


def kiosk(rng: Generator) -> Canvas:
    canvas, paint = Canvas(1.1, 2.6), pick(PAINTS, rng)
    canvas.oval(0.55, 2.3, 0.55, 0.28, paint)
    canvas.box(0, 0, 1.1, 2.3, paint)
    for y in np.arange(0.5, 2.0, 0.4).tolist():
        for x in (0.13, 0.6):
            canvas.box(x, y, 0.36, 0.3, shaded(GLASS, 2.4))
    return canvas


def crates(rng: Generator) -> Canvas:
    canvas = Canvas(1.6, 2.4)
    for x in (0.0, 0.8):
        for y in 0.8 * np.arange(rng.integers(1, 4)):
            colour = pick([*PAINTS, (190, 146, 90), (160, 118, 70)], rng)
            canvas.box(x, y, 0.77, 0.8, colour)
            canvas.box(x + 0.1, y + 0.1, 0.57, 0.6, shaded(colour, 0.65))
            canvas.line((x + 0.1, y + 0.1), (x + 0.68, y + 0.7), 0.1, colour)
    return canvas


def parasol(rng: Generator) -> Canvas:
    canvas, paint = Canvas(2.2, 2.6), pick(PAINTS, rng)
    canvas.box(1.07, 0, 0.06, 2.2, BLACK)
    canvas.box(0.55, 0.75, 1.1, 0.08, WHITE)
    for stripe, x in enumerate(np.arange(7) * 2.2 / 7):
        canvas.polygon([(x, 1.9), (x + 2.2 / 7, 1.9), (1.1, 2.6)], WHITE if stripe % 2 else paint)
    return canvas


def lamp(rng: Generator) -> Canvas:
    canvas = Canvas(1.4, 4.4)
    canvas.box(0.64, 0, 0.12, 3.9, BLACK)
    canvas.box(0.2, 3.8, 1.0, 0.07, BLACK)
    canvas.box(0.78, 2.3, 0.55, 1.2, pick(PAINTS, rng))
    for x in (0.25, 1.15):
        canvas.oval(x, 4.1, 0.23, 0.26, (255, 244, 190))
    return canvas


def traffic_cone(rng: Generator) -> Canvas:
    height = rng.uniform(0.9, 1.3)
    canvas = Canvas(0.8, height)
    canvas.polygon([(0.05, 0), (0.75, 0), (0.4, height)], PAINTS[4])
    band = [(0.19, 0.4), (0.61, 0.4), (0.54, 0.6), (0.26, 0.6)]
    canvas.polygon([(x, y * height) for x, y in band], WHITE)
    return canvas


def pine(rng: Generator) -> Canvas:
    height = rng.uniform(5, 9)
    canvas = Canvas(3.6, height)
    canvas.box(1.65, 0, 0.3, height / 2, _BARK)
    for y in np.sort(rng.uniform(1.4, height, 150)).tolist():
        tip = (1.8 + rng.uniform(-1.8, 1.8) * (1.1 - y / height), y - rng.uniform(0.4, 0.9))
        canvas.polygon([(1.8, y), (1.8, y - 0.6), tip], shaded(_LEAVES[2], rng.uniform(0.5, 1.4)))
    return canvas


def broadleaf(rng: Generator) -> Canvas:
    canvas = Canvas(4.6, 6.5)
    canvas.polygon([(2.05, 0), (2.55, 0), (2.4, 4), (2.2, 4)], _BARK)
    for x in rng.uniform(0.9, 3.7, 4):
        canvas.line((2.3, rng.uniform(1.4, 2.6)), (x, 4.0), 0.12, _BARK)
    _foliage(canvas, 4.4, 2.0, 450, rng)
    return canvas


def bush(rng: Generator) -> Canvas:
    canvas = Canvas(2.6, 1.7)
    _foliage(canvas, 0.4, 1.1, 220, rng)
    return canvas


def _foliage(canvas: Canvas, y: float, radius: float, leaves: int, rng: Generator) -> None:
    colour = pick(_LEAVES, rng)
    for angle, share, tone in rng.uniform((0, 0, 0.5), (2 * np.pi, 1, 1.5), (leaves, 3)).tolist():
        reach = radius * share**0.5
        centre = canvas.width / 2 + reach * np.cos(angle), y + reach * np.sin(angle)
        canvas.oval(*centre, radius / 9, radius / 14, shaded(colour, tone))


STREET = (road_sign, kiosk, crates, parasol, lamp, traffic_cone)
WOOD = (pine, pine, broadleaf, bush)
