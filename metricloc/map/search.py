"""The three stages that narrow a map down to a few candidates: retrieve, re-rank and verify."""

from __future__ import annotations

from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from metricloc.map.arrays import Arrays
from metricloc.map.route import ELSEWHERE, Route
from metricloc.matching import dtw, verify
from metricloc.matching.codebook import View
from metricloc.matching.retrieve import Codes, Index
from metricloc.matching.units import Floats, Rows, unpack
from metricloc.model.spec import ModelSpec

_DTW_WEIGHT = 0.5  # of the DTW distance, against the global cosine
_RIVALS = 4  # verified places that lie far from the favourite, however well its neighbours do
_PREDICTED = 3  # places that the filter expects and retrieval missed


@dataclass(frozen=True)
class Shortlist:
    """K places, best first, with the scores of the stages that have run."""

    rows: Rows
    similarity: Floats
    distance: Floats | None = None  # DTW
    votes: Floats | None = None
    pairs: verify.Pairs | None = None

    @property
    def reranked(self) -> Floats:
        assert self.distance is not None
        return self.similarity - _DTW_WEIGHT * self.distance

    def __getitem__(self, which: Any) -> Shortlist:
        columns = (getattr(self, field.name) for field in fields(self))
        return Shortlist(*(None if column is None else column[which] for column in columns))  # type: ignore[arg-type]


class Search:
    def __init__(self, arrays: Arrays, spec: ModelSpec, route: Route, codes: Codes | None) -> None:
        self.route = route
        self.grid = spec.rows, spec.cols
        self.descriptors, self.strips = arrays["descriptors"], arrays["strips"]
        self.patches = arrays["patches"]
        self.index = Index(self.descriptors, codes)

    def view_of(self, row: int) -> View:
        return View(
            *(unpack(array[row]) for array in (self.patches, self.strips, self.descriptors))
        )

    def retrieve(self, view: View, count: int, predicted: Rows | None = None) -> Shortlist:
        """The `count` most similar places, followed by any `predicted` ones not among them."""
        rows, cosines = self.index.search(view.descriptor, count)
        if predicted is None or not len(predicted):
            return Shortlist(rows, cosines)
        missed = predicted[(predicted[:, None] != rows).all(axis=1)]
        similarity = self.index.similarities(view.descriptor, missed)
        return Shortlist(np.concatenate([rows, missed]), np.concatenate([cosines, similarity]))

    def rerank(self, view: View, shortlist: Shortlist) -> Shortlist:
        scored = replace(shortlist, distance=dtw.align(self.strip_costs(view, shortlist.rows)))
        return scored[np.argsort(-scored.reranked, kind="stable")]

    def strip_costs(self, view: View, rows: Rows) -> Floats:
        return dtw.costs(view.strips, unpack(self.strips[rows]))

    def verify(
        self, view: View, shortlist: Shortlist, count: int, predicted: Rows | None = None
    ) -> Shortlist:
        """`count` places of a re-ranked shortlist, in its order, with their votes and pairs."""
        rows = shortlist.rows
        urgency = -np.arange(len(rows))
        urgency[np.flatnonzero(self.route.steps(rows[:1], rows)[0] > ELSEWHERE)[:_RIVALS]] = 1
        if predicted is not None:
            urgency[(rows[:, None] == predicted[:_PREDICTED]).any(axis=1)] = 1
        chosen = shortlist[np.sort(np.argsort(-urgency, kind="stable")[:count])]
        pairs = verify.Pairs.find(view.patches, self.patches[chosen.rows])
        votes = verify.votes(pairs, pairs.cosines.mean(axis=0), self.grid)
        return replace(chosen, votes=votes, pairs=pairs)
