"""The robot's pose between the keyframes that it matched, and how far off that may be."""

from __future__ import annotations

import math

import numpy as np
from scipy.spatial.transform import Rotation

from metricloc.geometry import Pose
from metricloc.map.reader import Map
from metricloc.map.route import Doubles
from metricloc.map.table import pose_from
from metricloc.matching.units import Floats, Rows

KEYFRAMES = 3
_FLOW_TRUST = 0.5  # for translation: other light and another lane also move the picture
# What a map cannot teach: a new drive is in another lane, and turned another way.
_POSITION_FLOOR = 0.8  # steps
_TURN_FLOOR = math.radians(4)
_SAME_HEADING = math.radians(45)
_DOUBT = 0.1  # share of the belief that may face elsewhere
_UNKNOWN_TURN = math.pi**2 / 3  # variance of an angle that may be anything


class UnknownMountError(Exception):
    """The frame's camera is not the keyframe's, and the map does not say where both sit."""


def estimate_pose(
    site: Map, keyframes: Rows, mass: Doubles, camera: str, patches: Floats
) -> tuple[Pose, Doubles] | None:
    """The base's pose and covariance (6, 6), from posed keyframes of one place, the best first."""
    places = site.table[keyframes]
    poses = places["pose"]
    if np.isnan(poses[0, 0]):
        return None
    alike = (np.isnan(poses) == np.isnan(poses[0])).all(axis=1)
    alike &= places["camera"] == places["camera"][0]
    # A keyframe that faces elsewhere cannot be the same view. If it fits too, either may be right.
    turned = alike & (np.abs(poses[:, 3:] @ poses[0, 3:]) < math.cos(_SAME_HEADING / 2))
    headed = not np.isnan(poses[0, 6]) and mass[turned].sum() <= _DOUBT * mass[alike].sum()
    alike &= ~turned
    chosen = np.flatnonzero(alike)[:KEYFRAMES]
    keyframes, poses = keyframes[chosen], poses[chosen]
    weights = np.sqrt(mass[chosen]) / np.sqrt(mass[chosen]).sum()
    remount = _remount(site, int(keyframes[0]), camera)
    strides = site.route.strides[keyframes]
    model = np.searchsorted(site.motion.cameras, places["camera"][0])
    errors = site.motion.motion_errors[model]

    positions, rotation, turn_variance = poses[:, :3], None, _UNKNOWN_TURN
    if headed:
        rotations = Rotation.from_quat(poses[:, 3:])
        motions = site.search.flow(patches, keyframes) @ site.motion.motion_gains[model]
        trust = _FLOW_TRUST * np.maximum(1 - errors[:3] ** 2, 0)
        positions = positions + rotations.apply(trust * motions[:, :3]) * strides[:, None]
        rotations = rotations * Rotation.from_rotvec(motions[:, 3:])
        turns = (rotations[0].inv() * rotations).as_rotvec()
        rotation = rotations[0] * Rotation.from_rotvec(weights @ turns)
        spread = weights @ np.sum((turns - weights @ turns) ** 2, axis=1)
        turn_variance = spread + np.max(errors[3:]) ** 2 + _TURN_FLOOR**2

    position = weights @ positions
    offsets = positions - position
    step = max(strides[0], site.spacing or 0)
    variance = (_POSITION_FLOOR**2 + np.max(errors[:3]) ** 2) * step**2
    variance += turn_variance * math.hypot(*remount.position) ** 2 if remount else 0
    covariance = np.diag([variance] * 3 + [turn_variance] * 3)
    covariance[:3, :3] += np.diag(weights @ offsets**2)
    pose = Pose.of(position, rotation)
    return (pose @ remount if remount and headed else pose), covariance


def _remount(site: Map, row: int, camera: str) -> Pose | None:
    """The base that carries `camera` where the keyframe's camera was, seen from the keyframe's."""
    place = site.place_at(row)
    if not camera or not place.camera or camera == place.camera:
        return None
    recordings = site.manifest.recordings
    then = recordings[site.table["recording"][row]].mounts.get(place.camera)
    now = next((r.mounts[camera] for r in reversed(recordings) if camera in r.mounts), None)
    mounts = [pose_from(numbers) if numbers else None for numbers in (then, now)]
    if mounts[0] is None or mounts[1] is None:
        raise UnknownMountError(
            f"the map does not know how the camera {camera!r} is mounted against {place.camera!r}"
        )
    return mounts[0] @ mounts[1].inverse()
