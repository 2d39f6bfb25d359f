"""The demo in one picture: the route, and a few frames beside the places that they matched."""

from __future__ import annotations

from pathlib import Path

from matplotlib.axes import Axes

from metricloc.demo.site import TOWN_EDGE
from metricloc.evaluation import plots
from metricloc.evaluation.metrics import Evaluation
from metricloc.evaluation.outcome import Outcome, Result
from metricloc.evaluation.pictures import place_picture, query_pictures
from metricloc.sources.frame import Image

_LETTERS = "ABC"


def save_picture(evaluation: Evaluation, path: Path) -> None:
    figure = plots.new_figure(11, 4.9)
    grid = figure.add_gridspec(len(_LETTERS), 3, width_ratios=(2.5, 1, 1))
    route = figure.add_subplot(grid[:, 0])
    plots.route(route, evaluation)
    route.set_title("A synthetic site, mapped at noon and driven again at dusk")
    samples = _samples(evaluation.outcomes)
    pictures = query_pictures(evaluation.truth.source, samples)
    for row, (letter, outcome) in enumerate(zip(_LETTERS, samples, strict=True)):
        assert outcome.query.pose
        point = outcome.query.pose.position[0], outcome.query.pose.position[1]
        arrow = {"arrowstyle": "-"}
        route.annotate(letter, point, (14, 14), textcoords="offset points", arrowprops=arrow)
        picture = pictures[outcome.query.number]
        _show(figure.add_subplot(grid[row, 1]), picture, f"{letter}: the camera sees", "black")
        place, verdict = None, "no match"
        if outcome.result in (Result.RIGHT, Result.WRONG) and outcome.best is not None:
            place = place_picture(evaluation.truth.map, outcome.best)
            verdict = f"place {outcome.best}, confidence {outcome.confidence:.2f}"
        shown = picture * 0 + 238 if place is None else place
        _show(figure.add_subplot(grid[row, 2]), shown, verdict, plots.COLOURS[outcome.result])
    plots.save(figure, path)


def _samples(outcomes: list[Outcome]) -> list[Outcome]:
    """Two in the town and one in the wood, chosen by where they are and not by how they fared."""
    wood = [o for o in outcomes if o.query.pose and o.query.pose.position[0] > TOWN_EDGE]
    town = [outcome for outcome in outcomes if outcome.on_map] or outcomes
    chosen = town[len(town) // 8], wood[len(wood) // 2], town[len(town) * 2 // 3]
    return sorted(chosen, key=lambda outcome: outcome.query.number)


def _show(axes: Axes, picture: Image, title: str, colour: str) -> None:
    axes.imshow(picture)
    axes.set_title(title, color=colour, fontsize="medium")
    axes.set_axis_off()
