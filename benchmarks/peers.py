"""Recall against latency, from a JPEG file to an answer, for metricloc and the baselines."""

from __future__ import annotations

import argparse
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.baselines import AnyLoc, OrbBagOfWords, TwoStageDeit
from benchmarks.trials import DATA, RECALL, Cut, print_table
from metricloc import Localizer, Map, build_map, open_source

Scores = dict[str, tuple[list[float], list[float]]]  # system -> recall of each set, each frame's ms


def _files(cut: Cut) -> list[Path]:
    return [DATA / cut.folder / frame.name for frame in cut.source()]


def _systems(site: Map, mapped: Cut, asked: Cut) -> Iterator[tuple[str, Callable[[int], int]]]:
    """Each system's name, and its best place for the query of a number."""
    frames, files = list(asked.source()), _files(asked)
    ours = Localizer(site, sequence=False)
    yield "metricloc", lambda n: next((c.place_id for c in ours.localize(frames[n]).candidates), 0)
    for kind in (AnyLoc, TwoStageDeit, OrbBagOfWords):
        peer = kind()
        peer.fit(_files(mapped))
        yield peer.name, lambda n, peer=peer: peer.locate(files[n])


def measure() -> Scores:
    scores: Scores = {}
    for trial in RECALL:
        with TemporaryDirectory() as folder:
            build_map(open_source(DATA / trial.mapped[0].folder), folder)
            site = Map.open(folder)
            truth = trial.truth(site)
            for name, locate in _systems(site, trial.mapped[0], trial.queries):
                recalls, times = scores.setdefault(name, ([], []))
                right = []
                for query in np.flatnonzero(truth.any(axis=1)):
                    start = time.perf_counter()
                    right.append(truth[query, locate(query)])
                    times.append((time.perf_counter() - start) * 1e3)
                recalls.append(100 * np.mean(right))
    return scores


def _plot(scores: Scores, path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(6, 4), layout="constrained")
    axes = figure.subplots()
    for (name, (recalls, times)), marker in zip(scores.items(), "osD^", strict=True):
        axes.plot(np.median(times), np.mean(recalls), marker, markersize=8, label=name)
    axes.set(xlabel="Median time from JPEG to answer (ms)", ylabel="Mean Recall@1 of three sets")
    axes.set(xlim=(0, None), ylim=(0, 100))
    axes.grid(alpha=0.3)
    figure.legend(loc="outside lower center", ncols=2, fontsize=8, frameon=False)
    figure.savefig(path, dpi=110)


def main(argv: Sequence[str] = ()) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--plot", type=Path, help="where to draw recall against latency")
    args = parser.parse_args(argv)
    scores = measure()
    rows = [
        [name, *(f"{recall:.1f}" for recall in recalls), f"{np.median(times):.1f}"]
        for name, (recalls, times) in scores.items()
    ]
    print_table(["Recall@1, single frames", *(trial.name for trial in RECALL), "ms"], rows)
    if args.plot:
        _plot(scores, args.plot)


if __name__ == "__main__":
    main(sys.argv[1:])
