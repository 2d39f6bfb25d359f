"""Asks the map about its own places, to learn what its look-alikes score."""

from __future__ import annotations

from dataclasses import dataclass

from metricloc.map.route import Route
from metricloc.map.search import Search
from metricloc.map.table import Table
from metricloc.matching.units import Floats


@dataclass(frozen=True)
class Calibration:
    shares: Floats  # (N,): see `Route.shares`


def calibrate(search: Search, table: Table, progress: bool) -> tuple[Route, Calibration]:
    return search.route, Calibration(search.route.shares())
