"""Where the robot may be, and how fast it may be going there."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from metricloc.map.route import Doubles
from metricloc.matching.units import Rows

# Steps along a recording from one view to the next. In a sparse map, a view is less than a step.
PACES = np.array([-2.5, -1.0, -0.4, 0.0, 0.4, 1.0, 2.5])
USUAL_PACES = np.array([0.03, 0.08, 0.07, 0.08, 0.14, 0.45, 0.15])
_LIKELY = 0.008


@dataclass(frozen=True)
class Belief:
    """Probabilities of some places at each pace. What they leave of 1 is off the map."""

    rows: Rows = field(default_factory=lambda: np.empty(0, np.intp))
    paced: Doubles = field(default_factory=lambda: np.empty((0, len(PACES))))  # (K, paces)

    @classmethod
    def ranked(cls, rows: Rows, paced: Doubles) -> Belief:
        """With the likeliest place first."""
        order = np.argsort(-paced.sum(axis=1), kind="stable")
        return cls(rows[order], paced[order])

    @property
    def on_map(self) -> float:
        return float(self.paced.sum())

    @property
    def likely(self) -> Rows:
        """The places that are worth a look. A lost track's would only displace better ones."""
        return self.rows[self.paced.sum(axis=1) >= _LIKELY]

    def best(self, count: int) -> Belief:
        return Belief(self.rows[:count], self.paced[:count])

    def at(self, rows: Rows) -> Doubles:
        """(len(rows), paces)."""
        return (rows[:, None] == self.rows) @ self.paced
