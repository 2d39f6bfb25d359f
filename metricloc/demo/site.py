"""The site's plan: a street round one block, and a track through the wood to its east."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator
from functools import cache

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter1d

from metricloc.demo import props
from metricloc.demo.camera import Panel, Point, Scene
from metricloc.demo.canvas import Canvas, roughen
from metricloc.demo.facades import facade, wall
from metricloc.geometry import Pose
from metricloc.sources.frame import Image

STREET: list[Point] = [(2, 0), (40, 0), (40, 24), (0, 24), (0, 2)]
TRACK: list[Point] = [(40, 0), (51, 0), (56, -9), (68, -6), (68, 18), (56, 30), (51, 24), (40, 24)]
DETOUR = [STREET[0], *TRACK, *STREET[3:]]
TOWN_EDGE = 46.0  # the x at which the houses end and the wood begins

# Rows of houses, each from its left end to its right as seen from the street.
_ROWS: list[tuple[Point, Point]] = [
    ((6, 6), (34, 6)), ((34, 6), (34, 18)), ((34, 18), (6, 18)), ((6, 18), (6, 6)),
    ((46, -6), (-6, -6)), ((-6, -6), (-6, 30)), ((-6, 30), (46, 30)), ((46, 21), (46, 3)),
]  # fmt: skip
# Plain walls that hide the shop fronts' mirror images from the wood.
_BACKS: list[tuple[Point, Point]] = [
    ((46.2, 3), (46.2, 21)), ((16, -6.2), (46, -6.2)), ((46, 30.2), (16, 30.2)),
]  # fmt: skip
_SHOPS = (
    "BAKERY HOTEL BOOKS GARAGE CAFE BANK TOYS PIZZA CINEMA DEPOT FLORIST MUSEUM TOOLS DINER POST "
    "BIKES MARKET TAILOR RADIO SCHOOL FISH OPTICS GYM PRINT DAIRY MUSIC CLINIC SHOES PAINT "
    "DELI LAUNDRY THEATRE GALLERY HATS"
)
_GROUND_ORIGIN, _GROUND_SIZE, _GROUND_SCALE = (-10.0, -26.0), (98, 72), 14.0


def drive(waypoints: list[Point], step: float, sidestep: float = 0.0) -> list[Pose]:
    """Poses `step` metres apart, with rounded corners, `sidestep` metres left of the line."""
    line = _resample(np.array(waypoints, float), 0.1)
    line = _resample(gaussian_filter1d(line, 22, axis=0, mode="nearest"), step)
    east, north = np.gradient(line, axis=0).T
    return [
        Pose.planar(x - sidestep * math.sin(yaw), y + sidestep * math.cos(yaw), yaw)
        for (x, y), yaw in zip(line, np.arctan2(north, east), strict=True)
    ]


def _resample(line: NDArray[np.float64], step: float) -> NDArray[np.float64]:
    travelled = np.r_[0, np.linalg.norm(np.diff(line, axis=0), axis=1).cumsum()]
    stops = np.arange(0, travelled[-1], step)
    return np.column_stack([np.interp(stops, travelled, axis) for axis in line.T])


@cache
def build_site() -> Scene:
    rng = np.random.default_rng(7)
    panels = [*_houses(rng), *_street_furniture(rng), *_wood(rng)]
    return Scene(panels, _ground(rng), _GROUND_ORIGIN, _GROUND_SCALE)


def _houses(rng: Generator) -> Iterator[Panel]:
    names = itertools.cycle(_SHOPS.split())
    for start, end in _ROWS:
        corners = np.linspace(start, end, round(math.dist(start, end) / 7.5) + 1).tolist()
        for left, right in itertools.pairwise((x, y) for x, y in corners):
            canvas = _weathered(facade(math.dist(left, right), next(names), rng), rng)
            yield Panel(left, right, canvas.height, canvas.pixels)
    for start, end in _BACKS:
        canvas = _weathered(wall(math.dist(start, end), 4.2, rng), rng)
        yield Panel(start, end, canvas.height, canvas.pixels)


def _street_furniture(rng: Generator) -> Iterator[Panel]:
    for side in (-3.9, 3.9):
        for pose in drive([*STREET, STREET[0]], 6.5, side):
            x, y, _ = pose.position
            if x > 40 and not 3 < y < 21:  # the ways out to the wood stay clear
                continue
            canvas = _weathered(props.STREET[rng.integers(len(props.STREET))](rng), rng)
            yield _standing(canvas, x, y, pose.yaw - math.pi / 2)


def _wood(rng: Generator) -> Iterator[Panel]:
    kinds = [_weathered(plant(rng), rng) for plant in props.WOOD * 4]
    track = np.array([pose.position[:2] for pose in drive(TRACK, 0.5)])
    for cell in itertools.product(np.arange(TOWN_EDGE + 4, 82, 4.4), np.arange(-20, 42, 4.4)):
        x, y = np.add(cell, rng.uniform(-1.6, 1.6, 2)).tolist()
        if np.linalg.norm(track - (x, y), axis=1).min() > 3.2:
            canvas, bearing = kinds[rng.integers(len(kinds))], rng.uniform(0, math.pi)
            for turn in (0, math.pi / 2):  # two crossed cut-outs look solid from any side
                yield _standing(canvas, x, y, bearing + turn)


def _weathered(canvas: Canvas, rng: Generator) -> Canvas:
    roughen(canvas.pixels, rng)
    return canvas


def _standing(canvas: Canvas, x: float, y: float, bearing: float) -> Panel:
    east, north = canvas.width / 2 * math.cos(bearing), canvas.width / 2 * math.sin(bearing)
    return Panel((x - east, y - north), (x + east, y + north), canvas.height, canvas.pixels)


def _ground(rng: Generator) -> Image:
    def at(points: list[Point]) -> NDArray[np.int32]:
        return (np.subtract(points, _GROUND_ORIGIN) * _GROUND_SCALE).astype(np.int32)

    def road(waypoints: list[Point], width: float, colour: tuple[int, int, int]) -> None:
        line = at([pose.position[:2] for pose in drive(waypoints, 0.5)])
        cv2.polylines(ground, [line], False, colour, int(width * _GROUND_SCALE))

    cols, rows = (int(metres * _GROUND_SCALE) for metres in _GROUND_SIZE)
    ground = np.full((rows, cols, 3), (78, 112, 48), np.uint8)
    road(TRACK, 2.6, (142, 114, 78))
    ground[:, : at([(TOWN_EDGE, 0)])[0, 0]] = (166, 160, 150)
    loop = [(20.0, 0.0), *STREET[1:4], (0.0, 0.0), (24.0, 0.0)]
    road(loop, 6.6, (206, 204, 196))
    road(loop, 6.2, (84, 84, 90))
    dashes = at([pose.position[:2] for pose in drive(loop, 1.5)])
    for start, end in zip(dashes[::2].tolist(), dashes[1::2].tolist(), strict=False):
        cv2.line(ground, start, end, (214, 210, 190), 1, cv2.LINE_AA)
    roughen(ground, rng)
    return ground
