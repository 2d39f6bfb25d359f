"""Fits the evidence's weights, scores the confidence on sites that the fit has not seen."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from unittest.mock import patch

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import logsumexp

from benchmarks import trials
from benchmarks.trials import Trial, print_table, right_answers
from metricloc import Answer, Localizer, Map, Status
from metricloc.map.route import SAME_PLACE, Doubles
from metricloc.map.search import Shortlist
from metricloc.matching.units import Rows
from metricloc.tracking import evidence
from metricloc.tracking.evidence import Evidence

PRESETS = {"verified": "default", "unverified": "pure"}
EDGES = np.array([0, 0.1, 0.3, 0.5, 0.7, 0.8, 0.9, 0.95, 0.99, 1.001])
_RIDGE = 1e-4


@dataclass(frozen=True)
class Example:
    """One frame's candidates."""

    site: str
    terms: Doubles  # (K, 6)
    offsets: Doubles  # (K,): what the log odds have apart from the terms
    right: NDArray[np.bool_]  # (K,)


def examples_of(trial: Trial, site: Map, preset: str) -> list[Example]:
    seen: list[tuple[Rows, Doubles]] = []
    terms_of = Evidence.terms

    def watched(self: Evidence, shortlist: Shortlist, steps: Doubles) -> Doubles:
        seen.append((shortlist.rows, terms_of(self, shortlist, steps)))
        return seen[-1][1]

    examples = []
    localizer = Localizer(site, sequence=False, preset=preset)
    with patch.object(Evidence, "terms", watched):
        for frame, right in zip(trial.queries.source(), trial.truth(site), strict=True):
            if localizer.localize(frame).candidates:
                rows, terms = seen.pop()
                offsets = np.log(site.calibration.shares[rows])
                examples.append(Example(trial.site, terms, offsets, right[rows]))
    return examples


def fit(examples: Sequence[Example]) -> Doubles:
    """The weights under which a right candidate, or none where none is, is likeliest."""
    shape = len(examples), 1 + max(len(example.right) for example in examples)
    terms, offsets = np.zeros((*shape, examples[0].terms.shape[1])), np.full(shape, -np.inf)
    right = np.zeros(shape, bool)
    for at, example in enumerate(examples):  # column 0 is "none of them"
        columns = slice(1, 1 + len(example.right))
        terms[at, columns], offsets[at, columns] = example.terms, example.offsets
        right[at, columns], right[at, 0], offsets[at, 0] = example.right, not example.right.any(), 0
    _, sites, counts = np.unique(
        [e.site for e in examples], return_inverse=True, return_counts=True
    )
    share = counts[sites] ** -0.5 / np.sum(counts**0.5)  # large sets must not drown small ones

    def loss(weights: Doubles) -> tuple[float, Doubles]:
        every = terms @ weights + offsets
        logits = np.stack([every, np.where(right, every, -np.inf)])
        totals = logsumexp(logits, axis=2, keepdims=True)
        pull = np.subtract(*np.exp(logits - totals)) * share[:, None]
        value = share @ (totals[0] - totals[1])[:, 0] + _RIDGE * weights[1:] @ weights[1:]
        gradient = np.tensordot(pull, terms, 2)
        gradient[1:] += 2 * _RIDGE * weights[1:]
        return float(value), gradient

    return np.asarray(minimize(loss, np.zeros(terms.shape[2]), jac=True).x)


def answers_of(trial: Trial, site: Map, sequence: bool) -> list[Answer]:
    localizer = Localizer(site, sequence=sequence)
    return list(localizer.localize_all(trial.queries.source()))


def acceptance(maps: dict[Trial, Map]) -> None:
    rows = []
    for trial, site in maps.items():
        truth = trial.truth(site)
        row: list[object] = [trial.name, len(truth), truth.any(axis=1).sum()]
        for sequence in (False, True):
            answers = answers_of(trial, site, sequence)
            accepted = np.array([answer.status is Status.MATCH for answer in answers])
            wrong = np.flatnonzero(accepted & ~right_answers(answers, truth))
            far = sum(_is_far(site, answers[at], truth[at]) for at in wrong)
            row += [accepted.sum(), len(wrong), far]
        rows.append(row)
    columns = ["accepted", "wrong", "far", "accepted in sequence", "wrong", "far"]
    print_table(["Map / queries", "frames", "on the map", *columns], rows)


def _is_far(site: Map, answer: Answer, right: NDArray[np.bool_]) -> bool:
    """Over 3 steps from every right place, if there is one: on Gardens Point, over 5 frames off."""
    steps = site.route.steps(np.array([answer.candidates[0].place_id]), np.flatnonzero(right))
    return bool(steps.min(initial=np.inf) > SAME_PLACE)


def reliability(maps: dict[Trial, Map], examples: Sequence[Example], plot: Path | None) -> None:
    points: dict[bool, list[tuple[float, bool]]] = {False: [], True: []}
    for held_out in dict.fromkeys(trial.site for trial in maps):
        weights = fit([example for example in examples if example.site != held_out])
        with patch.dict(evidence.WEIGHTS, verified=weights):
            for trial, site in maps.items():
                for sequence, pairs in points.items() if trial.site == held_out else ():
                    answers = answers_of(trial, site, sequence)
                    right = right_answers(answers, trial.truth(site))
                    pairs += zip((answer.confidence for answer in answers), right, strict=True)
    curves = {}
    for sequence, pairs in points.items():
        confidence, right = np.array(pairs).T
        bins = [np.digitize(confidence, EDGES) == n for n in range(1, len(EDGES))]
        curve = [(confidence[b].mean(), right[b].mean(), b.sum()) for b in bins if b.any()]
        curves["Sequences" if sequence else "Single frames"] = curve
    for title, curve in curves.items():
        rows = [(f"{said:.3f}", f"{true:.3f}", count) for said, true, count in curve]
        print_table([f"{title}: mean confidence", "share right", "answers"], rows)
    if plot:
        _plot(curves, plot)


def _plot(curves: dict[str, list[tuple[float, float, int]]], path: Path) -> None:
    from matplotlib.figure import Figure

    axes = Figure(figsize=(4.6, 4.2), layout="constrained").subplots()
    axes.plot([0, 1], [0, 1], color="0.7", linestyle=":")
    for title, curve in curves.items():
        axes.plot(*np.array(curve).T[:2], marker="o", markersize=4, label=title)
    axes.set(xlabel="Confidence", ylabel="Share of answers that are right")
    axes.set_title("Each site scored with weights fitted to the others", fontsize=10)
    axes.legend()
    axes.figure.savefig(path, dpi=110)  # type: ignore[union-attr]


def main(argv: Sequence[str] = ()) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--plot", type=Path, help="where to draw the reliability diagram")
    args = parser.parse_args(argv)
    with trials.maps_of(trials.ALL) as maps:
        examples = {
            name: [e for trial, site in maps.items() for e in examples_of(trial, site, preset)]
            for name, preset in PRESETS.items()
        }
        rows = [
            (name, fit(e).round(2).tolist(), evidence.WEIGHTS[name]) for name, e in examples.items()
        ]
        print_table(["Weights", "fitted now", "in use"], rows)
        acceptance(maps)
        reliability(maps, examples["verified"], args.plot)


if __name__ == "__main__":
    main(sys.argv[1:])
