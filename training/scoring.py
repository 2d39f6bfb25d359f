"""Scores a model as the node would run it, and says which model to use."""

from __future__ import annotations

import math
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
from metricloc_training.data.scene import Scene
from metricloc_training.progress import bar

from metricloc import Localizer, build_map
from metricloc.model.spec import DEFAULT_MODEL
from metricloc.model.weights import Model
from metricloc.sources.frame import Source
from metricloc.text import aligned

Scores = dict[str, float]

_COLUMNS = {
    "global_at_1": "Global R@1",
    "reranked_at_1": "+ DTW R@1",
    "pipeline_at_1": "Pipeline R@1",
    "pipeline_at_5": "Pipeline R@5",
}


def score(model: Model, scene: Scene) -> Scores:
    """Map the scene's places, and localise each of its queries as a single frame."""
    # Numbers for names, since the passes may repeat each other's.
    places = [replace(scene.frames[i], name=str(i), stamp_ns=None) for i in scene.places]
    frame = "map" if places[0].pose else None
    source = Source(Path("validation"), lambda: iter(places), len(places), False, frame)
    rankings = {
        stage: np.full((len(scene.queries), 5), -1) for stage in ("retrieve", "rerank", "all")
    }
    with tempfile.TemporaryDirectory() as folder:
        build_map([source], Path(folder) / "map", model=model, thumbnails=False)
        localizer = Localizer(Path(folder) / "map", sequence=False)
        numbers = {place.id: int(place.image) for place in localizer.map.places()}
        with bar("Scoring", len(scene.queries), "query") as progress:
            for row, answer in enumerate(
                localizer.localize_all(scene.frames[i] for i in scene.queries)
            ):
                found = answer.rankings | {"all": tuple(c.place_id for c in answer.candidates)}
                for stage, ranked in rankings.items():
                    best = [numbers[place] for place in found.get(stage, ())[:5]]
                    ranked[row, : len(best)] = best
                progress.update()
    measures = ("retrieve", 1), ("rerank", 1), ("all", 1), ("all", 5)
    return {
        column: scene.recall(scene.queries, rankings[stage], top)
        for column, (stage, top) in zip(_COLUMNS, measures, strict=True)
    }


def table(scores: dict[str, Scores], backbone: str) -> str:
    titles = {
        "before": f"Before: {backbone}, class token",
        "pooled": f"Before: {backbone}, pooled patches",
        "after": f"After: {backbone}, trained",
        "default": f"Default: {DEFAULT_MODEL}, untrained",
    }
    rows = [["Model", *_COLUMNS.values()]] + [
        [title, *(f"{100 * scores[name][column]:.1f}" for column in _COLUMNS)]
        for name, title in titles.items()
        if name in scores
    ]
    return aligned(rows)


def verdict(scores: dict[str, Scores], queries: int, folder: Path) -> str:
    """The trained model must win by more than chance, since the same queries chose its weights."""
    trained, default = (scores[name]["pipeline_at_1"] for name in ("after", "default"))
    error = math.sqrt((trained * (1 - trained) + default * (1 - default)) / queries)
    figures = f"{100 * trained:.1f} against {100 * default:.1f} through the whole pipeline"
    if trained - default > error:
        return f"Use the trained model ({figures}): pass --model {folder} to `metricloc map build`."
    cause = (
        "is no better" if trained <= default else f"leads by less than {queries} queries can prove"
    )
    return f"Use the default model, {DEFAULT_MODEL}: the trained one {cause} ({figures})."
