"""The figures of one evaluation. A share of nothing is None, never 0."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from metricloc.evaluation.outcome import Outcome, Result
from metricloc.evaluation.similarity import SimilarityMatrix
from metricloc.evaluation.truth import GroundTruth

RANKS = (1, 5, 10)
_APART = (
    "no query has a right answer in the map; if both show one site, the tolerance is too tight "
    "or their coordinate frames differ"
)


@dataclass
class Evaluation:
    truth: GroundTruth
    outcomes: list[Outcome]
    setup: dict[str, Any]  # what answered: provider, precision, sequence, ...
    dropped: int | None = None  # frames that the node skipped; None where no node took part
    similarity: SimilarityMatrix | None = None
    notes: list[str] = field(default_factory=list)

    def to_dict(self) -> dict[str, Any]:
        outcomes, truth = self.outcomes, self.truth
        on_map = [outcome for outcome in outcomes if outcome.on_map]
        counts = Counter(outcome.result for outcome in outcomes)
        right, wrong = counts[Result.RIGHT], counts[Result.WRONG]
        ranked = dict.fromkeys(stage for outcome in outcomes for stage in outcome.stage_ranks)
        return {
            "protocol": {
                "map": str(truth.map.path),
                "places": len(truth.map),
                "source": str(truth.source.path),
                "tolerance": truth.tolerance,
                "radius_m": truth.radius,
                "model": truth.map.model_name,
                **self.setup,
            },
            "queries": len(outcomes),
            "queries_on_map": len(on_map),
            "queries_off_map": len(outcomes) - len(on_map) - counts[Result.UNKNOWN],
            "queries_without_truth": counts[Result.UNKNOWN],
            "unusable": sum(outcome.best is None for outcome in outcomes),
            "dropped": self.dropped,
            **_recalls([outcome.rank for outcome in on_map]),
            "stages": {
                stage: _recalls([outcome.stage_ranks.get(stage) for outcome in on_map])
                for stage in ranked
            },
            "accepted": right + wrong,
            "accepted_wrong": wrong,
            "false_accepts_off_map": sum(
                outcome.result is Result.WRONG and not outcome.on_map for outcome in outcomes
            ),
            "accepted_precision": _share(right, right + wrong),
            "accepted_recall": _share(right, len(on_map)),
            "pose_error": _pose_error(outcomes),
            "first_fix": _first_fix(on_map),
            "latency_ms": _latencies([o.timings_ms for o in outcomes if o.best is not None]),
            "end_to_end_ms": _spread(outcome.age_ms for outcome in outcomes),
            "notes": [
                *truth.source.notes,
                *truth.notes,
                *self.notes,
                *([] if on_map else [_APART]),
            ],
        }

    def precision_recall(self) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """Precision and recall as the confidence that is asked of a best guess falls."""
        guesses = [
            o for o in self.outcomes if o.result is not Result.UNKNOWN and o.best is not None
        ]
        guesses.sort(key=lambda outcome: -outcome.confidence)
        right = np.cumsum([outcome.rank == 1 for outcome in guesses])
        # No threshold separates equal confidences, so only the last of each run is a point.
        ends = np.flatnonzero(np.diff([*(outcome.confidence for outcome in guesses), -1.0]))
        on_map = sum(outcome.on_map for outcome in self.outcomes)
        return right[ends] / (ends + 1), right[ends] / max(on_map, 1)


def _share(part: int, whole: int) -> float | None:
    return part / whole if whole else None


def _recalls(ranks: list[int | None]) -> dict[str, float | None]:
    found = [rank for rank in ranks if rank is not None]
    return {f"recall_at_{n}": _share(sum(rank <= n for rank in found), len(ranks)) for n in RANKS}


def _spread(values: Iterable[float | None]) -> dict[str, float] | None:
    known = [value for value in values if value is not None]
    if not known:
        return None
    median, p95, highest = np.percentile(known, (50, 95, 100)).tolist()
    return {"median": median, "p95": p95, "max": highest}


def _latencies(timings: list[dict[str, float]]) -> dict[str, dict[str, float] | None]:
    stages = dict.fromkeys(stage for frame in timings for stage in frame)
    spreads = {stage: _spread(frame.get(stage) for frame in timings) for stage in stages}
    return {**spreads, "total": _spread(sum(frame.values()) for frame in timings)}


def _pose_error(outcomes: list[Outcome]) -> dict[str, Any] | None:
    errors = [outcome.error for outcome in outcomes if outcome.error]
    if not errors:
        return None
    covered = [error.in_ellipse for error in errors if error.in_ellipse is not None]
    return {
        "count": len(errors),
        "position_m": _spread(error.metres for error in errors),
        "keyframe_position_m": _spread(error.keyframe_metres for error in errors),
        "rotation_deg": _spread(math.degrees(e.radians) for e in errors if e.radians is not None),
        "within_95_ellipse": _share(sum(covered), len(covered)),
    }


def _first_fix(on_map: list[Outcome]) -> dict[str, float | None] | None:
    """From the first frame that has a right answer to the first right match."""
    fix = next((outcome.query for outcome in on_map if outcome.result is Result.RIGHT), None)
    if fix is None:
        return None
    start = on_map[0].query
    seconds = None
    if fix.stamp_ns is not None and start.stamp_ns is not None and fix.stamp_ns >= start.stamp_ns:
        seconds = (fix.stamp_ns - start.stamp_ns) / 1e9
    return {"frames": fix.number - start.number + 1, "seconds": seconds}
