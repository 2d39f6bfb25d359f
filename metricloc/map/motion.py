"""Learns from a posed map how the picture moves when the robot does.

A regression from the flow between neighbouring keyframes to their relative pose needs no camera
calibration, and holds for body axes and optical axes alike.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.transform import Rotation

from metricloc.map.route import Doubles
from metricloc.map.search import Search
from metricloc.map.table import Table
from metricloc.matching.units import Rows, unpack

_SAMPLE = 300  # places of each camera
_PARTNERS = 4  # for each of them
_REACH = 2.5  # steps
_WIDEST_TURN = 0.6  # radians; beyond it two pictures share too little
_PRIOR = 0.01  # weight of the prior, in squared flow: that of one pair that moved by a tenth
_LEAST_TURN = 0.05  # radians, root mean square, that the examples need in order to teach turning
_UNTAUGHT_TURN = math.radians(16)  # the error where neither they nor the prior tell
_FIELD_OF_VIEW = math.radians(70)  # assumed only until the map's own turns tell better


@dataclass(frozen=True)
class Motion:
    """One model for each of the C cameras. A motion is three steps and a rotation vector."""

    cameras: NDArray[np.bytes_]  # (C,), sorted
    motion_gains: Doubles  # (C, 6, 6): flow @ gains is the frame's base seen from the keyframe's
    motion_errors: Doubles  # (C, 6): root mean square of what the gains leave unexplained

    @classmethod
    def fit(cls, search: Search, table: Table) -> Motion:
        cameras = np.unique(table["camera"])
        headed = ~np.isnan(table["pose"][:, 6])
        fits = [_fit(search, table["pose"], headed & (table["camera"] == c)) for c in cameras]
        return cls(cameras, *map(np.stack, zip(*fits, strict=True)))


def _fit(search: Search, poses: Doubles, usable: NDArray[np.bool_]) -> tuple[Doubles, Doubles]:
    rows = np.flatnonzero(usable)
    rows = rows[:: len(rows) // _SAMPLE + 1]
    prior = np.zeros((6, 6))
    if len(rows) and np.all(Rotation.from_quat(poses[rows, 3:]).apply([0, 0, 1])[:, 2] > 0.9):
        prior[0, 5] = -_FIELD_OF_VIEW  # a level robot: turning left moves the picture right
    examples = [e for row in rows.tolist() if (e := _examples(search, poses, usable, row))]
    errors = np.repeat([0.0, 0.0 if prior.any() else _UNTAUGHT_TURN], 3)
    if not examples:
        return prior, errors
    flows, motions = map(np.concatenate, zip(*examples, strict=True))
    weights = np.ones((len(flows), 1))
    for _ in range(3):  # mismatched pairs and bad poses lose their weight
        weighted = (flows * weights).T
        gains = np.linalg.solve(
            weighted @ flows + _PRIOR * np.eye(6), weighted @ motions + _PRIOR * prior
        )
        misses = (motions - flows @ gains) ** 2
        relative = misses / (misses.mean(axis=0) + 1e-6)
        weights = 1 / (1 + relative.mean(axis=1, keepdims=True))
    taught = 6 if np.mean(np.sum(motions[:, 3:] ** 2, axis=1)) >= _LEAST_TURN**2 else 3
    errors[:taught] = np.sqrt(misses.mean(axis=0))[:taught]
    return np.hstack([gains[:, :taught], prior[:, taught:]]), errors


def _examples(
    search: Search, poses: Doubles, usable: NDArray[np.bool_], row: int
) -> tuple[Doubles, Doubles] | None:
    """Flows from one place to some neighbours, and its motion as seen from each."""
    own: Rows = np.array([row])
    near = search.route.around(own)
    near = near[usable[near] & (near != row) & (search.route.steps(own, near)[0] <= _REACH)]
    near = near[np.abs(poses[near, 3:] @ poses[row, 3:]) >= math.cos(_WIDEST_TURN / 2)]
    if not len(near):
        return None
    near = np.random.default_rng(row).permutation(near)[:_PARTNERS]
    flows = search.flow(unpack(search.patches[row]), near)
    back = Rotation.from_quat(poses[near, 3:]).inv()
    moves = back.apply(poses[row, :3] - poses[near, :3]) / search.route.strides[near, None]
    turns = (back * Rotation.from_quat(poses[row, 3:])).as_rotvec()
    return flows.astype(np.float64), np.hstack([moves, turns])
