"""The demo in one picture: the route, and a few frames beside the places that they matched."""

from __future__ import annotations

from pathlib import Path

import numpy as np
from matplotlib.axes import Axes

from metricloc.demo.site import TOWN_EDGE
from metricloc.evaluation import plots
from metricloc.evaluation.metrics import Evaluation
from metricloc.evaluation.outcome import Outcome, Result
from metricloc.evaluation.pictures import frame_pictures
from metricloc.sources.frame import Image, Source

_LETTERS = "ABC"


def save_picture(evaluation: Evaluation, mapped: Source, path: Path) -> None:
    """`mapped` is the recording that the map was built from, which is sharper than thumbnails."""
    figure = plots.new_figure(10.4, 4.7)
    halves = figure.add_gridspec(1, 2, width_ratios=(1.25, 1))
    left, right = figure.add_subfigure(halves[0]), figure.add_subfigure(halves[1])
    route, views = left.subplots(), right.subplots(len(_LETTERS), 2)
    plots.route(route, evaluation)
    route.set_title("A synthetic site, mapped at noon and driven again at dusk")
    samples = _samples(evaluation.outcomes)
    seen = frame_pictures(evaluation.truth.source, {outcome.query.number for outcome in samples})
    for letter, outcome, (camera, answer) in zip(_LETTERS, samples, views, strict=True):
        assert outcome.query.pose
        x, y, _ = outcome.query.pose.position
        # In metres: Humble's Matplotlib 3.5 cannot offset by points in a subfigure.
        route.annotate(letter, (x, y), (x - 4, y + 3), arrowprops={"arrowstyle": "-"})
        picture, verdict = np.full_like(seen[outcome.query.number], 238), "not accepted"
        _show(camera, seen[outcome.query.number], f"{letter}: the camera sees", "black")
        if outcome.result in (Result.RIGHT, Result.WRONG) and outcome.best is not None:
            number = evaluation.truth.map.place(outcome.best).index
            picture = frame_pictures(mapped, {number})[number]
            verdict = f"place {outcome.best}"
        verdict += f", confidence {outcome.confidence:.2f}"
        _show(answer, picture, verdict, plots.COLOURS[outcome.result])
    plots.save(figure, path)


def _samples(outcomes: list[Outcome]) -> list[Outcome]:
    """Two in the town and one in the wood, chosen by where they are and not by how they fared."""
    wood = [o for o in outcomes if o.query.pose and o.query.pose.position[0] > TOWN_EDGE]
    town = [outcome for outcome in outcomes if outcome.on_map] or outcomes
    chosen = town[len(town) // 8], wood[len(wood) // 2], town[len(town) * 2 // 3]
    return sorted(chosen, key=lambda outcome: outcome.query.number)


def _show(axes: Axes, picture: Image, title: str, colour: str) -> None:
    axes.imshow(picture)
    axes.set_title(title, color=colour, fontsize="small")
    axes.set_axis_off()
