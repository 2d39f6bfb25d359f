"""Changes to a map that need no encoding: labels, and dropping a recording."""

from __future__ import annotations

import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from metricloc.errors import MetriclocError
from metricloc.map import store
from metricloc.map.assemble import assemble
from metricloc.map.reader import Map
from metricloc.map.staging import CHUNK, Part
from metricloc.map.table import Table
from metricloc.matching.units import unpack
from metricloc.model.encoder import Features
from metricloc.model.spec import ModelSpec


def label_places(map_path: str | Path, labels: Mapping[int, str]) -> None:
    """Give places a label, such as "dock 3", by their ids. An empty label removes one."""
    with editing(map_path) as old:
        changes = {str(old.place(number).id): str(text or "") for number, text in labels.items()}
        merged = {key: label for key, label in (old.manifest.labels | changes).items() if label}
        store.commit(old.path, replace(old.manifest, labels=merged))


def remove_recording(map_path: str | Path, name: str) -> None:
    """Drop a recording's places. The others keep their ids."""
    with editing(map_path) as old:
        if name not in old.recordings:
            raise MetriclocError(
                f"{old.path}: no recording is named {name!r}; it has {', '.join(old.recordings)}"
            )
        if len(old.recordings) == 1:
            raise MetriclocError(f"{old.path}: {name} is its only recording; delete the folder")
        number = old.recordings.index(name)
        gone = np.flatnonzero(old.table["recording"] == number)
        table = np.delete(old.table, gone)
        table["recording"] -= table["recording"] > number
        dropped = {str(place_id) for place_id in old.ids[gone]}
        manifest = replace(
            old.manifest,
            recordings=[kept for kept in old.manifest.recordings if kept.name != name],
            labels={key: text for key, text in old.manifest.labels.items() if key not in dropped},
        )
        parts = parts_of(old, 0, int(gone[0])) + parts_of(old, int(gone[-1]) + 1, len(old))
        rewrite(old.path, manifest, old.codebook.spec, table, parts, progress=False)


@contextmanager
def editing(map_path: str | Path) -> Iterator[Map]:
    """The map, with no other writer until the block ends."""
    path = Map.open(map_path).path  # so that a folder which is no map gets no lock file
    with store.writing(path):
        yield Map.open(path)


def rewrite(
    path: Path,
    manifest: store.Manifest,
    spec: ModelSpec,
    table: Table,
    parts: Sequence[Part],
    progress: bool,
    base: Map | None = None,
) -> None:
    """Write the places as `assemble` does, and make them the map."""
    folder = store.new_folder(path, "data")
    spacing = assemble(folder, spec, table, parts, progress, base)
    fitted = manifest.fitted if base else len(table)
    store.commit(path, replace(manifest, data=folder.name, spacing=spacing, fitted=fitted))
    shutil.rmtree(path / store.STAGING, ignore_errors=True)


def parts_of(old: Map, first: int, stop: int) -> list[Part]:
    """Stored places as though the model had just encoded them."""
    spans = [slice(at, min(at + CHUNK, stop)) for at in range(first, stop, CHUNK)]
    return [
        Part(rows.stop - rows.start, partial(_features, old, rows), partial(_jpegs, old, rows))
        for rows in spans
    ]


def _features(old: Map, rows: slice) -> Features:
    search, sizes = old.search, old.patch_lengths[rows].astype(np.float32)
    patches = old.codebook.whitening.restore(unpack(search.patches[rows]), sizes)
    if old.codebook.pooling:
        return Features(patches)
    return Features(patches, unpack(search.descriptors[rows]), unpack(search.strips[rows]))


def _jpegs(old: Map, rows: slice) -> bytes:
    return old.jpegs[old.jpeg_offsets[rows.start] : old.jpeg_offsets[rows.stop]].tobytes()
