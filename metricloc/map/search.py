"""The three stages that narrow a map down to a few candidates: retrieve, re-rank and verify."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from metricloc.map.arrays import Arrays, gather
from metricloc.map.route import Route
from metricloc.matching import dtw
from metricloc.matching.codebook import View
from metricloc.matching.flow import flow
from metricloc.matching.retrieve import Codes, Index
from metricloc.matching.twins import Twins
from metricloc.matching.units import Floats, Rows, unpack
from metricloc.matching.verify import votes
from metricloc.model.spec import ModelSpec

_LEAST_SPREAD = 0.03  # of re-ranked scores, for a shortlist too short to have one
_RIVALS = 4  # verified places that lie far from the favourite, however well its neighbours do
_PREDICTED = 4  # places that the filter expects most, which are verified whatever their rank
DEEPER = 4  # times the shortlist, in which to look for rivals


@dataclass(frozen=True)
class Shortlist:
    """K places, best first, with the scores of the stages that have run."""

    rows: Rows
    similarity: Floats
    distance: Floats | None = None  # DTW
    votes: Floats | None = None

    @property
    def reranked(self) -> Floats:
        """(K,). Both scores get an equal say, whatever their scales are in this model."""
        assert self.distance is not None
        weight = (self.similarity.std() + 1e-3) / (self.distance.std() + 1e-3)
        return np.asarray(self.similarity - weight * self.distance, np.float32)

    @property
    def strength(self) -> Floats:
        """(K,), 0 or more: the votes, or else how far a place stands out of the re-ranked ones."""
        if self.votes is not None:
            return self.votes
        scores = self.reranked
        low, middle = np.percentile(scores, (10, 50))
        return np.maximum(scores - low, 0) / np.float32(middle - low + _LEAST_SPREAD)

    def __getitem__(self, which: Rows) -> Shortlist:
        return replace(self, **{name: c[which] for name, c in vars(self).items() if c is not None})


class Search:
    def __init__(self, arrays: Arrays, spec: ModelSpec, route: Route, codes: Codes | None) -> None:
        self.route = route
        self.grid = spec.grid
        self.descriptors, self.strips = arrays["descriptors"], arrays["strips"]
        self.patches = arrays["patches"]
        self.index = Index(self.descriptors, codes)

    def view_of(self, row: int) -> View:
        return View(
            *(unpack(array[row]) for array in (self.patches, self.strips, self.descriptors))
        )

    def retrieve(self, view: View, count: int, predicted: Rows | None = None) -> Shortlist:
        """The `count` most similar places, then any rivals and `predicted` ones not among them.

        In a dense map, all of the most similar places can be views of one spot.
        """
        rows, cosines = self.index.search(view.descriptor, DEEPER * count)
        kept = np.arange(len(rows)) < count
        kept[np.flatnonzero(self.route.elsewhere(rows[0], rows))[:_RIVALS]] = True
        rows, cosines = rows[kept], cosines[kept]
        if predicted is None or not len(predicted):
            return Shortlist(rows, cosines)
        missed = predicted[(predicted[:, None] != rows).all(axis=1)]
        similarity = self.index.similarities(view.descriptor, missed)
        return Shortlist(np.concatenate([rows, missed]), np.concatenate([cosines, similarity]))

    def rerank(self, view: View, shortlist: Shortlist) -> Shortlist:
        scored = replace(shortlist, distance=dtw.align(self.strip_costs(view, shortlist.rows)))
        return scored[np.argsort(-scored.reranked, kind="stable")]

    def strip_costs(self, view: View, rows: Rows) -> Floats:
        return dtw.costs(view.strips, unpack(gather(self.strips, rows)))

    def verify(
        self, view: View, shortlist: Shortlist, count: int, predicted: Rows | None = None
    ) -> Shortlist:
        """`count` places of a re-ranked shortlist, in its order, with their votes."""
        rows = shortlist.rows
        distant = self.route.elsewhere(rows[0], rows)
        urgency = -np.arange(len(rows))
        urgency[np.flatnonzero(distant)[:_RIVALS]] = 1
        if predicted is not None:
            urgency[(rows[:, None] == predicted[:_PREDICTED]).any(axis=1)] = 1
        which = np.sort(np.argsort(-urgency, kind="stable")[:count])
        twins = self._twins(view.patches, rows[which])
        return replace(shortlist[which], votes=votes(twins, distant[which]))

    def flow(self, patches: Floats, rows: Rows) -> Floats:
        """(len(rows), 6): see `matching.flow`."""
        return flow(self._twins(patches, rows))

    def _twins(self, patches: Floats, rows: Rows) -> Twins:
        return Twins(patches, gather(self.patches, rows), self.grid)
