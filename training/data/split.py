"""Cuts a scene by area: into training and validation, or down to a size."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np
from metricloc_training.data.scene import MAX_TURN, Scene
from scipy.spatial import cKDTree

from metricloc.errors import MetriclocError

_HELD_OUT = (0.2, 0.35, 0.5)  # of the images that yield tuples; a tiny site needs more
_MOST_HELD_OUT = 4000
_BLOCK = 20  # the side of the areas that thinning keeps whole, in negative radii


def split_by_area(scene: Scene, name: str) -> tuple[Scene, Scene]:
    """Hold out one end of the site. No training image is within the negative radius of it."""
    require_tuples(scene, name)
    centred = scene.positions - scene.positions[scene.anchors].mean(axis=0)
    axis = np.linalg.eigh(centred[scene.anchors].T @ centred[scene.anchors])[1][:, -1]
    along = centred @ (axis * np.sign(axis[np.abs(axis).argmax()]))  # the same end on any machine
    ends = np.sort(along[scene.anchors])
    for share in _HELD_OUT:
        held = along >= ends[-min(math.ceil(share * len(ends)), _MOST_HELD_OUT)]
        gaps, _ = cKDTree(scene.positions[held]).query(scene.positions)
        training, validation = scene.take(gaps > scene.negative_radius), scene.take(held)
        if len(training.anchors) and len(validation.anchors):
            return training, validation
    raise MetriclocError(
        f"{name}: too small to hold an area out for validation; that takes four or more classes, "
        f"or places that are seen twice and lie over {scene.negative_radius:.3g} m apart"
    )


def with_queries(validation: Scene, name: str) -> Scene:
    """The validation scene, with passes numbered so that some query has a right answer."""
    if not len(validation.queries) and len(validation.anchors):
        asking = validation.passes == validation.passes[validation.anchors[0]]
        return replace(validation, passes=asking.astype(np.intp))
    if not len(validation.queries):
        raise MetriclocError(f"{name}: nothing to validate on: {_why_none(validation)}")
    return validation


def thin(scene: Scene, count: int) -> Scene:
    """About `count` images, in whole areas from all over the site; those with tuples first."""
    if len(scene) <= count:
        return scene
    corners = np.floor(scene.positions / (_BLOCK * scene.negative_radius))
    blocks = np.unique(corners, axis=0, return_inverse=True)[1].ravel()
    shuffled = np.random.default_rng(0).permutation(blocks.max() + 1)
    barren = ~np.isin(blocks, blocks[scene.anchors])
    order = np.lexsort((*scene.positions.T, shuffled[blocks], barren))
    return scene.take(np.isin(np.arange(len(scene)), order[:count]))


def require_tuples(scene: Scene, name: str) -> None:
    if not len(scene.anchors):
        raise MetriclocError(f"{name}: yields no training tuples: {_why_none(scene)}")


def _why_none(scene: Scene) -> str:
    passes = np.unique(scene.passes)
    if len(passes) < 2:
        return "no place is seen twice, and a positive must come from another pass or class member"
    gap = min(
        cKDTree(scene.positions[scene.passes == one])
        .query(scene.positions[scene.passes != one])[0]
        .min()
        for one in passes
    )
    if gap > scene.positive_radius:
        return (
            f"the passes come no closer than {gap:.1f} m, and a positive lies within "
            f"{scene.positive_radius:.3g} m; are their poses in one frame?"
        )
    if not any(len(scene.positives(image)) for image in range(len(scene))):
        return (
            f"where the passes meet, the cameras face over {np.degrees(MAX_TURN):.0f} degrees apart"
        )
    return f"no images are over {scene.negative_radius:.3g} m apart, so none is a negative"
