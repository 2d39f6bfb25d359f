"""Moves a belief on to the next view: along the recordings, and across to those that they meet."""

from __future__ import annotations

import math

import numpy as np
from scipy.spatial.transform import Rotation

from metricloc.geometry import Pose
from metricloc.map.reader import Map
from metricloc.map.route import Doubles
from metricloc.matching.units import Rows
from metricloc.tracking.belief import PACES, USUAL_PACES, Belief

_CARRIED = 0.02  # chance that a new view follows from no move along the map
_KEEPS_PACE = 0.98
_SPREADS = 0.5 + 0.21 * np.abs(PACES)  # steps
_WHEELS = 0.8  # odometry's share of the guess: wheels slip, and a map's poses have errors
_TURN = math.radians(10)  # that counts as a move


def advance(site: Map, belief: Belief, move: Pose | None) -> Belief:
    """`move` is the odometry since the robot came to the belief's best place."""
    if not len(belief.rows):
        return belief
    rows = site.route.around(belief.rows)
    mass = belief.paced.sum(axis=1)
    paced = _KEEPS_PACE * belief.paced + (1 - _KEEPS_PACE) * mass[:, None] * USUAL_PACES
    moved = np.einsum("ap,abp->bp", paced, _by_pace(site, belief.rows, rows))
    if move and site.spacing and not np.isnan(site.positions[belief.rows]).any():
        driven = mass @ _by_odometry(site, belief.rows, rows, move)
        moving = math.hypot(*move.position) > site.spacing / 2 or move.rotation.magnitude() > _TURN
        pace = 1.0 if moving else 0.0
        moved = (1 - _WHEELS) * moved + _WHEELS * np.outer(driven, pace == PACES)
    return Belief.ranked(rows, (1 - _CARRIED) * moved)


def _by_pace(site: Map, origins: Rows, rows: Rows) -> Doubles:
    """(origins, rows, paces)."""
    ways, signed = site.route.ways(origins, rows)
    density = _normal(ways[..., None] - PACES, _SPREADS)
    density = np.where(signed[..., None], density, (density + density[..., ::-1]) / 2)
    density *= np.where(signed, site.route.widths(rows), site.calibration.shares[rows])[..., None]
    return _at_most_one(density)


def _by_odometry(site: Map, origins: Rows, rows: Rows, move: Pose) -> Doubles:
    """(origins, rows)."""
    poses, strides = site.table["pose"][origins], site.route.strides[origins, None]
    length = math.hypot(*move.position) / strides
    if np.isnan(poses[:, 6]).any():
        misses = site.route.steps(origins, rows) - length
    else:
        ends = poses[:, :3] + Rotation.from_quat(poses[:, 3:]).apply(move.position)
        misses = np.linalg.norm(ends[:, None] - site.positions[rows], axis=2) / strides
    density = np.nan_to_num(_normal(misses, 0.8 + 0.1 * length)) * site.calibration.shares[rows]
    return _at_most_one(density)


def _normal(misses: Doubles, spreads: Doubles) -> Doubles:
    return np.exp(-0.5 * (misses / spreads) ** 2) / (math.sqrt(2 * math.pi) * spreads)


def _at_most_one(density: Doubles) -> Doubles:
    """Over each origin's rows. Where the map ends, what is missing of 1 drives off it."""
    return np.asarray(density / np.maximum(density.sum(axis=1, keepdims=True), 1))
