"""Shop fronts, no two alike: material, roof, windows, sign and awning are drawn at random."""

from __future__ import annotations

import numpy as np
from numpy.random import Generator

from metricloc.demo.camera import Colour
from metricloc.demo.canvas import BLACK, WHITE, Canvas, shaded

_WALLS = [
    (168, 74, 52), (226, 204, 150), (92, 124, 160), (214, 210, 200), (120, 148, 108),
    (222, 164, 62), (112, 84, 70), (204, 140, 134), (84, 88, 98), (86, 164, 164),
]  # fmt: skip
PAINTS = [
    (200, 36, 40), (24, 78, 168), (22, 122, 70), (240, 190, 30),
    (232, 112, 24), (112, 44, 132), (20, 140, 160), (44, 44, 52),
]  # fmt: skip
GLASS = (52, 72, 92)
_STOREY = 3.0  # m


def pick(colours: list[Colour], rng: Generator) -> Colour:
    return colours[rng.integers(len(colours))]


def wall(width: float, height: float, rng: Generator, headroom: float = 0.0) -> Canvas:
    """Brick, boards, stone or sheet metal, with `headroom` left clear above it."""
    canvas, colour = Canvas(width, height + headroom), pick(_WALLS, rng)
    canvas.box(0, 0, width, height, shaded(colour, 0.68))
    units = [(0.55, 0.22), (width, 0.3), (1.3, 0.65), (0.3, height), (width, height)]
    across, up = units[rng.integers(len(units))]
    for row, y in enumerate(np.arange(0, height, up).tolist()):
        for x in np.arange(-across / 2 * (row % 2), width, across).tolist():
            tone = shaded(colour, rng.uniform(0.88, 1.1))
            canvas.box(x, y, across - 0.06, min(up, height - y) - 0.06, tone)
    return canvas


def facade(width: float, name: str, rng: Generator) -> Canvas:
    storeys = int(rng.integers(1, 4))
    height, paint = storeys * _STOREY + 1.2, pick(PAINTS, rng)
    canvas = wall(width, height, rng, headroom=2.4)
    _roof(canvas, height, rng)
    bays, style = int(rng.integers(2, 5)), int(rng.integers(4))
    for storey in range(1, storeys):
        for bay in range(bays):
            _window(canvas, (bay + 0.5) * width / bays, storey * _STOREY + 1.4, style, paint)
    (_shop, _garage, _arcade, _mural)[rng.integers(4)](canvas, paint, rng)
    board, ink = (paint, WHITE) if rng.random() < 0.6 else (WHITE, paint)
    canvas.box(width / 2 - 2.4, 3.05, 4.8, 1.0, board)
    canvas.text(name, width / 2, 3.27, 0.6, ink)
    return canvas


def _roof(canvas: Canvas, eaves: float, rng: Generator) -> None:
    width, colour, style = canvas.width, shaded(pick(_WALLS, rng), 0.7), rng.integers(4)
    if style == 0:  # a gable with a clock
        canvas.polygon([(0, eaves), (width, eaves), (width / 2, eaves + 2.4)], colour)
        canvas.oval(width / 2, eaves + 0.95, 0.65, 0.65, WHITE)
        for hand in rng.uniform(-0.4, 0.4, (2, 2)):
            tip = (width / 2 + hand[0], eaves + 0.95 + hand[1])
            canvas.line((width / 2, eaves + 0.95), tip, 0.08, BLACK)
    elif style == 1:  # battlements
        for x in np.arange(0, width, 1.2).tolist():
            canvas.box(x, eaves, 0.7, 0.8, colour)
    elif style == 2:  # tiles and a chimney
        canvas.box(rng.uniform(1, width - 2), eaves, 0.7, 2.3, _WALLS[0])
        canvas.polygon(
            [(0, eaves), (width, eaves), (width - 1, eaves + 1.5), (1, eaves + 1.5)], colour
        )
    canvas.box(0, eaves - 0.15, width, 0.3, WHITE)


def _window(canvas: Canvas, x: float, y: float, style: int, paint: Colour) -> None:
    if style == 0:  # a porthole
        canvas.oval(x, y + 0.8, 0.7, 0.7, WHITE)
        canvas.oval(x, y + 0.8, 0.56, 0.56, GLASS)
        return
    if style == 1:  # an arch
        canvas.oval(x, y + 1.6, 0.55, 0.55, paint)
    elif style == 2:  # shutters
        canvas.box(x - 0.9, y, 1.8, 1.6, paint)
    canvas.box(x - 0.55, y, 1.1, 1.6, WHITE)
    for left in (x - 0.46, x + 0.05):
        canvas.box(left, y + 0.1, 0.4, 0.8, GLASS)
        canvas.box(left, y + 1.0, 0.4, 0.5, shaded(GLASS, 1.6))
    if style == 3:  # a balcony
        canvas.box(x - 0.8, y + 0.6, 1.6, 0.07, BLACK)
        for bar in np.linspace(x - 0.8, x + 0.8, 9):
            canvas.box(bar, y - 0.2, 0.03, 0.8, BLACK)


def _shop(canvas: Canvas, paint: Colour, rng: Generator) -> None:
    width = canvas.width
    canvas.box(0.4, 0.5, width - 2.6, 2.0, WHITE)
    canvas.box(0.52, 0.62, width - 2.84, 1.8, GLASS)
    for shelf in (0.7, 1.45):
        canvas.box(0.52, shelf - 0.06, width - 2.84, 0.06, WHITE)
        for x in np.arange(0.7, width - 2.8, 0.5).tolist():
            canvas.box(x, shelf, 0.32, rng.uniform(0.2, 0.6), shaded(pick(PAINTS, rng), 1.3))
    canvas.box(width - 1.7, 0, 1.1, 2.3, paint)
    canvas.box(width - 1.5, 1.1, 0.7, 0.9, GLASS)
    for stripe, x in enumerate(np.arange(0.2, width - 0.6, 0.45).tolist()):
        colour = WHITE if stripe % 2 else paint
        canvas.box(x, 2.45, 0.45, 0.55, colour)
        canvas.oval(x + 0.22, 2.45, 0.22, 0.18, colour)


def _garage(canvas: Canvas, paint: Colour, rng: Generator) -> None:
    left = rng.uniform(0.6, canvas.width - 4.2)
    for stripe in range(10):
        canvas.box(left - 0.3, stripe * 0.29, 4.2, 0.29, BLACK if stripe % 2 else PAINTS[3])
    for slat in range(13):
        canvas.box(left, slat * 0.21, 3.6, 0.21, shaded(paint, 0.8 if slat % 2 else 1.1))
    canvas.text(str(rng.integers(1, 99)), left + 1.8, 0.8, 1.2, WHITE)


def _arcade(canvas: Canvas, paint: Colour, rng: Generator) -> None:
    arches = int(rng.integers(2, 4))
    for x in (np.arange(arches) + 0.5) * canvas.width / arches:
        for radius, colour in ((0.95, WHITE), (0.75, shaded(paint, rng.uniform(0.3, 0.9)))):
            canvas.oval(x, 2.0, radius, radius, colour)
            canvas.box(x - radius, 0, 2 * radius, 2.0, colour)
        canvas.line((x, 0), (x, 2.7), 0.05, BLACK)


def _mural(canvas: Canvas, paint: Colour, rng: Generator) -> None:
    canvas.box(0.4, 0.3, canvas.width - 0.8, 2.5, shaded(paint, 1.4))
    for _ in range(7):
        x, y, radius = rng.uniform((1.3, 1.1, 0.4), (canvas.width - 1.3, 2.0, 0.85))
        angles = np.linspace(0, 2 * np.pi, 2 * rng.integers(3, 9), endpoint=False) + rng.random()
        radii = radius * np.resize([1, rng.uniform(0.4, 1)], len(angles))
        star = zip(x + radii * np.cos(angles), y + radii * np.sin(angles), strict=True)
        canvas.polygon(list(star), pick([*PAINTS, WHITE], rng))
        canvas.oval(x, y, radius / 4, radius / 4, WHITE)
