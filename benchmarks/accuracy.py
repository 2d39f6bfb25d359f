"""Recall@1 after each stage, in int8 and in fp32, against maps built with the defaults."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Sequence

from benchmarks import trials
from benchmarks.trials import Trial, print_table
from metricloc import Localizer, Map
from metricloc.model.spec import DEFAULT_MODEL


def recalls(trial: Trial, site: Map, **options: bool | str) -> dict[str, float]:
    """Stage -> percent, over the queries that have a right answer."""
    answers = Localizer(site, **options).localize_all(trial.queries.source())
    known = [(a, row) for a, row in zip(answers, trial.truth(site), strict=True) if row.any()]
    right: dict[str, int] = {}
    for answer, row in known:
        for stage, ids in answer.rankings.items():
            right[stage] = right.get(stage, 0) + int(row[ids[0]])
    return {stage: 100 * count / len(known) for stage, count in right.items()}


def main(argv: Sequence[str] = ()) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default=DEFAULT_MODEL)
    args = parser.parse_args(argv)
    rows = []
    with trials.maps_of((*trials.RECALL, *trials.MORE), model=args.model) as maps:
        for trial, site in maps.items():
            figures = [
                *recalls(trial, site, sequence=False).values(),
                recalls(trial, site, sequence=True)["track"],
                recalls(trial, site, sequence=False, precision="fp32")["verify"],
            ]
            rows.append([trial.name, *(f"{figure:.1f}" for figure in figures)])
    print_table(["Map / queries", "retrieve", "rerank", "verify", "track", "verify, fp32"], rows)


if __name__ == "__main__":
    main(sys.argv[1:])
