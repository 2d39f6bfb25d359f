"""An evaluation as one HTML file that needs no network and runs no script."""

from __future__ import annotations

import base64
import html
import io
from collections.abc import Iterable, Iterator
from pathlib import Path

import cv2

from metricloc.evaluation.metrics import Evaluation
from metricloc.evaluation.outcome import Outcome
from metricloc.evaluation.pictures import frame_pictures, place_picture, worst_failures
from metricloc.evaluation.tables import Table, tables
from metricloc.sources.frame import Image
from metricloc.text import printable

_HEAD = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
      content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<style>
body { font: 15px/1.45 system-ui, sans-serif; color: #222; background: #fff;
       max-width: 1200px; margin: 2em auto; padding: 0 1em; overflow-wrap: anywhere }
.tables { display: flex; flex-wrap: wrap; gap: 1.5em 3em; align-items: start }
table { border-collapse: collapse; font-variant-numeric: tabular-nums }
table:first-child { width: 100% }
th, td { text-align: left; padding: .15em 1.2em .15em 0; vertical-align: top }
th { border-bottom: 1px solid #999; white-space: nowrap }
td:first-child:not(:only-child), figcaption { color: #555 }
td:first-child:not(:only-child) { white-space: nowrap; width: 1% }
.plots, .pair { display: grid; gap: 1em }
.plots { grid-template-columns: repeat(auto-fit, minmax(min(420px, 100%), 1fr)) }
.pair { grid-template-columns: repeat(3, 1fr); max-width: 1000px }
figure { margin: 0 }
img { width: 100% }
h3 { font-size: 1em; margin: 1.6em 0 .4em }
</style>
"""


def write_report(evaluation: Evaluation, path: str | Path) -> None:
    """Plots are bitmaps and failures are few, so the size does not grow with the recording."""
    truth = evaluation.truth
    title = _text(f"{truth.source.path.resolve().name} in {Path(truth.map.path).resolve().name}")
    failures = "\n".join(_failures(evaluation)) or "<p>None.</p>"
    parts = [
        f"{_HEAD}<title>{title}</title>\n<h1>Evaluation of {title}</h1>",
        _div("tables", map(_table, tables(evaluation.to_dict()))),
        "<h2>Plots</h2>",
        _div("plots", _plots(evaluation)),
        f"<h2>Worst failures</h2>\n{failures}\n</html>\n",
    ]
    Path(path).write_text("\n".join(parts), encoding="utf-8")


def _text(text: str) -> str:
    return html.escape(printable(text))


def _div(kind: str, children: Iterable[str]) -> str:
    return f'<div class="{kind}">{"".join(children)}</div>'


def _table(table: Table) -> str:
    def row(tag: str, cells: Iterable[str]) -> str:
        return "<tr>" + "".join(f"<{tag}>{_text(cell)}</{tag}>" for cell in cells) + "</tr>\n"

    return f"<table>{row('th', table[0])}{''.join(row('td', cells) for cells in table[1:])}</table>"


def _image(data: bytes, kind: str, description: str) -> str:
    source = f"data:image/{kind};base64,{base64.b64encode(data).decode()}"
    return f'<img alt="{_text(description)}" src="{source}">\n'


def _plots(evaluation: Evaluation) -> Iterator[str]:
    from metricloc.evaluation import plots  # matplotlib takes longer to load than a small run

    drawings = [plots.route, plots.timeline, plots.precision_recall]
    if evaluation.similarity:
        drawings.append(plots.similarity)
    for draw in drawings:
        figure, file = plots.new_figure(6, 5), io.BytesIO()
        axes = figure.subplots()
        draw(axes, evaluation)
        plots.save(figure, file, format="png", metadata={"Software": None})
        yield _image(file.getvalue(), "png", axes.get_title())


def _failures(evaluation: Evaluation) -> Iterator[str]:
    failures = worst_failures(evaluation.outcomes)
    pictures = frame_pictures(evaluation.truth.source, {o.query.number for o in failures})
    for outcome in failures:
        query = outcome.query
        heading = f"{outcome.result.value}, confidence {outcome.confidence:.2f}: {outcome.reason}"
        figures = [_figure(pictures.get(query.number), f"Query {query.name}")]
        yield f"<h3>{_text(heading)}</h3>" + _div("pair", [*figures, *_places(evaluation, outcome)])


def _places(evaluation: Evaluation, outcome: Outcome) -> Iterator[str]:
    truth, actual = evaluation.truth, outcome.query.pose
    shown = {"Best guess, right" if outcome.rank == 1 else "Best guess, wrong": outcome.best}
    if outcome.rank != 1:
        shown["Right answer"] = outcome.nearest
    for role, place_id in shown.items():
        if place_id is not None:
            place = truth.map.place(place_id)
            caption = f"{role}: place {place.id}, {place.recording}/{place.image}"
            caption += f", “{place.label}”" if place.label else ""
            if truth.compares_poses and actual and place.pose:
                caption += f", {actual.distance(place.pose):.1f} m away"
            yield _figure(place_picture(truth.map, place_id), caption)
    if not outcome.on_map:
        yield "<p>The query is off the map: no place is right.</p>"


def _figure(picture: Image | None, caption: str) -> str:
    image = "<p>No picture is stored.</p>"
    if picture is not None:
        bgr = cv2.cvtColor(picture, cv2.COLOR_RGB2BGR)
        data = cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, 75])[1]
        image = _image(data.tobytes(), "jpeg", caption)
    return f"<figure>{image}<figcaption>{_text(caption)}</figcaption></figure>"
