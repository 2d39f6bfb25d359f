"""Plots of a map and of an evaluation. They use no pyplot, and so need no display."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PathCollection
from matplotlib.figure import Figure
from numpy.typing import NDArray

from metricloc.errors import MetriclocError
from metricloc.evaluation.metrics import Evaluation
from metricloc.evaluation.outcome import Outcome, Result
from metricloc.text import printable

if TYPE_CHECKING:
    from metricloc.map.reader import Map

# Colours that colour-blind readers can tell apart, in the order of drawing: the worst on top.
COLOURS = {
    Result.UNKNOWN: "#cccccc",
    Result.OFF_MAP: "#0072b2",
    Result.RIGHT: "#009e73",
    Result.MISSED: "#e69f00",
    Result.WRONG: "#d01c1f",
}
_MOST_IN_LEGEND = 10


def new_figure(width: float, height: float) -> Figure:
    return Figure((width, height), dpi=110, constrained_layout=True)


def save(figure: Figure, file: Path | IO[bytes], **options: Any) -> None:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support")
        figure.savefig(file, **options)


def plot_map(map: Map, path: Path) -> None:
    """The places from above, coloured by recording, with their labels."""
    if map.coordinate_frame is None:
        raise MetriclocError(f"{map.path}: no route to plot, as the map has no poses")
    figure = new_figure(8, 7)
    axes = figure.subplots()
    points = map.positions[:, _from_above(axes, map)]
    recordings, labels = [], {}
    for place, point in zip(map.places(), points, strict=True):
        recordings.append(place.recording)
        if place.label and place.pose:
            labels[place.label] = point
    for label, point in labels.items():
        axes.annotate(_literal(label), point, (8, 8), textcoords="offset points")
        axes.plot(*point, "k+", zorder=3)
    names = list(map.recordings)
    of = np.array(recordings)
    dots = [_scatter(axes, points[of == name], s=14) for name in names]
    axes.legend(dots[:_MOST_IN_LEGEND], [f" {_literal(n)}" for n in names[:_MOST_IN_LEGEND]])
    axes.set_title(f"{len(map)} places")
    save(figure, path)


def route(axes: Axes, evaluation: Evaluation) -> None:
    """Where each query was, coloured by result; without poses, which place each one chose."""
    map = evaluation.truth.map
    if not evaluation.truth.compares_poses:
        guessed = [outcome for outcome in evaluation.outcomes if outcome.best is not None]
        rows = {place: row for row, place in enumerate(map.ids.tolist())}
        _dots(
            axes, guessed, np.array([(o.query.number, rows.get(o.best, np.nan)) for o in guessed])
        )
        axes.set(title="Route, as places (no poses)", xlabel="query", ylabel="best guess")
        return
    plane = _from_above(axes, map)
    _scatter(axes, map.positions[:, plane], s=60, c="#e2e2e2", label="map")
    posed = [(o, o.query.pose.position) for o in evaluation.outcomes if o.query.pose]
    points = np.reshape([position for _, position in posed], (-1, 3))[:, plane]
    jumps = [
        (point, np.take(pose.position, plane))
        for (o, _), point in zip(posed, points, strict=True)
        if o.result is Result.WRONG and o.best is not None and (pose := map.place(o.best).pose)
    ]
    axes.add_collection(LineCollection(jumps, colors=COLOURS[Result.WRONG], linewidths=0.6))
    _dots(axes, [outcome for outcome, _ in posed], points)
    axes.set_title("Route")


def precision_recall(axes: Axes, evaluation: Evaluation) -> None:
    precision, recall = evaluation.precision_recall()
    axes.plot(recall, precision, c="#333333", label="any threshold on the confidence")
    figures = evaluation.to_dict()
    point = figures["accepted_recall"], figures["accepted_precision"]
    if None not in point:
        axes.plot(*point, "o", c=COLOURS[Result.RIGHT], ms=9, label="the accepted answers")
    axes.set(title="Precision and recall", xlabel="recall", ylabel="precision")
    axes.set(xlim=(0, 1.03), ylim=(0, 1.03))
    axes.legend(loc="lower left", fontsize="small")


def similarity(axes: Axes, evaluation: Evaluation) -> None:
    matrix = evaluation.similarity
    assert matrix is not None
    extent = (0, len(matrix.cells) * matrix.step, 0, matrix.places)
    image = axes.imshow(
        matrix.cells.T, aspect="auto", origin="lower", extent=extent, interpolation="nearest"
    )
    axes.figure.colorbar(image, ax=axes)
    axes.set(title="Similarity of the global descriptors", xlabel="query", ylabel="place")


def timeline(axes: Axes, evaluation: Evaluation) -> None:
    outcomes = evaluation.outcomes
    _dots(axes, outcomes, np.array([(o.query.number, o.confidence) for o in outcomes]))
    axes.set(title="Timeline", xlabel="query", ylabel="confidence", ylim=(-0.04, 1.04))


def _dots(axes: Axes, outcomes: Sequence[Outcome], points: NDArray[np.float64]) -> None:
    for result, colour in COLOURS.items():
        chosen = points[[outcome.result is result for outcome in outcomes]]
        if len(chosen):
            _scatter(axes, chosen, s=14, c=colour, label=f"{result.value} ({len(chosen)})")
    axes.legend(
        loc="upper center", bbox_to_anchor=(0.5, -0.14), ncol=2, frameon=False, fontsize="small"
    )


def _scatter(axes: Axes, points: NDArray[np.float64], **style: Any) -> PathCollection:
    return axes.scatter(points[:, 0], points[:, 1], lw=0, rasterized=True, **style)


def _from_above(axes: Axes, map: Map) -> list[int]:
    """Set up a plan view, and give its two coordinates: x and z where the poses are a camera's."""
    _, y, z = np.nanmax(map.positions, axis=0) - np.nanmin(map.positions, axis=0)
    second = 2 if z > 3 * y else 1
    axes.set(xlabel="x, m", ylabel=f"{'xyz'[second]}, m")
    axes.set_aspect("equal", adjustable="datalim")
    axes.ticklabel_format(style="plain", useOffset=False)
    axes.locator_params(nbins=6)
    return [0, second]


def _literal(text: str) -> str:
    """Matplotlib would read the text between two dollar signs as a formula."""
    return printable(text).replace("$", r"\$")
