"""Images with weak labels: where each was taken, which way it faces, and on which pass."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import cKDTree
from scipy.spatial.distance import cdist

from metricloc.geometry import Pose
from metricloc.sources.frame import Frame

STREET_RADII = (10.0, 25.0)  # positive and negative, in metres: the custom of the field
MAX_TURN = math.radians(60)  # cameras further apart than this share too little of their view

Indices = NDArray[np.intp]


@dataclass(frozen=True)
class Cells:
    classes: Indices  # (N,): each image's cell
    centres: Indices  # (K,): the image that each cell is centred on


@dataclass(frozen=True)
class Scene:
    """Data that has classes but no positions puts each class on a point of its own.

    In validation, the odd passes are the queries and the even ones are the map.
    """

    frames: Sequence[Frame]
    positions: NDArray[np.float64]  # (N, 3) in metres
    orientations: NDArray[np.float64]  # (N, 4) quaternions; NaN where unknown
    passes: Indices  # (N,)
    positive_radius: float
    negative_radius: float

    @classmethod
    def of(
        cls,
        frames: Sequence[Frame],
        poses: Sequence[Pose],
        passes: Sequence[int],
        radii: tuple[float, float],
    ) -> Scene:
        positions = np.reshape([pose.position for pose in poses], (-1, 3)).astype(np.float64)
        orientations = np.reshape([pose.orientation or [np.nan] * 4 for pose in poses], (-1, 4))
        return cls(frames, positions, orientations, np.array(passes, np.intp), *radii)

    def __len__(self) -> int:
        return len(self.frames)

    def take(self, chosen: NDArray[np.bool_]) -> Scene:
        return replace(
            self,
            frames=[self.frames[i] for i in np.flatnonzero(chosen).tolist()],
            positions=self.positions[chosen],
            orientations=self.orientations[chosen],
            passes=self.passes[chosen],
        )

    @cached_property
    def tree(self) -> cKDTree:
        return cKDTree(self.positions)

    def positives(self, image: int) -> Indices:
        """The potential positives: near, not known to face elsewhere, and of another pass."""
        near = self._alike(image)
        return near[self.passes[near] != self.passes[image]]

    def neighbours(self, image: int) -> Indices:
        """The images that are no definite negatives, itself among them."""
        return self._within(image, self.negative_radius)

    def apart(self, first: Indices, second: Indices) -> NDArray[np.bool_]:
        """(len(first), len(second)): which are definite negatives of each other."""
        return np.asarray(
            cdist(self.positions[first], self.positions[second]) > self.negative_radius
        )

    @cached_property
    def anchors(self) -> Indices:
        """The images that yield a tuple: they have a positive and a negative."""
        counts = self.tree.query_ball_point(
            self.positions, self.negative_radius, return_length=True
        )
        with_negatives = np.flatnonzero(counts < len(self)).tolist()
        return np.array([i for i in with_negatives if len(self.positives(i))], np.intp)

    @cached_property
    def cells(self) -> Cells:
        """Cells of position and heading. They grow around images, so no grid line cuts a place."""
        classes = np.full(len(self), -1)
        centres: list[int] = []
        for image in (*self.anchors, *range(len(self))):
            if classes[image] < 0:
                members = self._alike(image)
                classes[members[classes[members] < 0]] = len(centres)
                centres.append(image)
        return Cells(classes, np.array(centres))

    @cached_property
    def places(self) -> Indices:
        return np.flatnonzero(self.passes % 2 == 0)

    @cached_property
    def queries(self) -> Indices:
        """The queries that have a right answer among `places`."""
        queries = np.flatnonzero(self.passes % 2 == 1)
        gaps, _ = cKDTree(self.positions[self.places]).query(self.positions[queries])
        return queries[gaps <= self.negative_radius]

    def recall(self, queries: Indices, rankings: Indices, top: int) -> float:
        """The share of queries with a right image among the first `top` of (Q, R); -1 is none."""
        gaps = self.positions[rankings[:, :top]] - self.positions[queries, None]
        right = (np.linalg.norm(gaps, axis=2) <= self.negative_radius) & (rankings[:, :top] >= 0)
        return float(right.any(axis=1).mean())

    def _within(self, image: int, radius: float) -> Indices:
        return np.array(
            self.tree.query_ball_point(self.positions[image], radius, return_sorted=True)
        )

    def _alike(self, image: int) -> Indices:
        near = self._within(image, self.positive_radius)
        cosines = np.abs(self.orientations[near] @ self.orientations[image])
        return near[~(cosines < math.cos(MAX_TURN / 2))]
