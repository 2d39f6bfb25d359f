"""Writes a map's data folder from its parts, and fits to it what the stages need."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits
from tqdm import tqdm

from metricloc.map import route
from metricloc.map.arrays import Arrays, spread
from metricloc.map.calibrate import calibrate, link_passes
from metricloc.map.motion import Motion
from metricloc.map.reader import Map
from metricloc.map.search import Search
from metricloc.map.staging import Part
from metricloc.map.table import Table
from metricloc.matching.codebook import Pooling, Whitening, strips, vlad
from metricloc.matching.retrieve import EXACT_PLACES, Codes
from metricloc.matching.units import Floats, Packed, Rows, pack, unit, unpack
from metricloc.model.spec import ModelSpec

_PATCH_SAMPLE = 20_000  # patches that the whitening and the words are fitted to
_SAMPLED_PLACES = 1_000  # that those are drawn from
_PLACE_SAMPLE = 2_000  # places that the descriptor's PCA is fitted to
_BATCH = 64


@threadpool_limits.wrap(limits=1)  # small matrices; and the same map on any number of cores
def assemble(
    folder: Path,
    spec: ModelSpec,
    table: Table,
    parts: Sequence[Part],
    progress: bool,
    base: Map | None = None,
) -> float | None:
    """`parts` holds the places of `table`, in order. Returns the metres in a step, if posed.

    With `base`, its places come first and keep what was fitted to them, and `parts` has the rest.
    """
    arrays = Arrays(lambda name: folder / name)
    arrays["places"] = table
    grown = Arrays(lambda name: folder / name, base.arrays if base else None)
    sample = _sample_patches(parts, len(table)) if base is None else np.empty(0, np.float32)
    whitening = base.codebook.whitening if base else Whitening.fit(sample)
    arrays.save(whitening)
    _write_parts(
        grown, spec, table, tqdm(parts, "Writing", disable=not progress, leave=False), whitening
    )
    if spec.descriptor == "vlad":
        patches, kept = arrays["patches"], base.codebook.pooling if base else None
        pooling = kept or _fit_pooling(patches, whitening.apply(sample)[0])
        arrays.save(pooling)
        for batch in _batches(patches, np.arange(len(base or ()), len(table))):
            grown.append("descriptors", pack(pooling.descriptor(batch)), len(table))
    codes = Codes.fit(arrays["descriptors"]) if len(table) > EXACT_PLACES else None
    if codes:
        arrays.save(codes)
    surveyed, spacing = route.survey(
        arrays["patches"], table["recording"], table["pose"][:, :3].copy()
    )
    search = Search(arrays, spec, surveyed, codes)
    arrays.save(Motion.fit(search, table))
    search.route = link_passes(search, table["recording"], base.route if base else None)
    arrays.save(search.route)
    arrays.save(calibrate(search, progress))
    return spacing


def _sample_patches(parts: Sequence[Part], total: int) -> Floats:
    rows = spread(total, _SAMPLED_PLACES)
    random = np.random.default_rng(1)
    sample, first = [], 0
    for part in parts:
        wanted = rows[(rows >= first) & (rows < first + part.count)] - first
        first += part.count
        for patches in part.features().patches[wanted] if len(wanted) else ():
            sample.append(patches[random.permutation(len(patches))[: _PATCH_SAMPLE // len(rows)]])
    return unit(np.concatenate(sample))


def _write_parts(
    arrays: Arrays, spec: ModelSpec, table: Table, parts: Sequence[Part], whitening: Whitening
) -> None:
    thumbnail_bytes = int(table["thumbnail_bytes"].sum(dtype=np.int64))
    for part in parts:
        features = part.features()
        patches, sizes = whitening.apply(features.patches)
        arrays.append("patches", pack(patches), len(table))
        arrays.append("patch_lengths", sizes.astype(np.float16), len(table))
        own = strips(patches, spec) if features.strips is None else features.strips
        arrays.append("strips", pack(own), len(table))
        if features.descriptor is not None:
            arrays.append("descriptors", pack(features.descriptor), len(table))
        arrays.append("thumbnails", np.frombuffer(part.thumbnails(), np.uint8), thumbnail_bytes)


def _fit_pooling(patches: Packed, whitened_sample: Floats) -> Pooling:
    words = Pooling.fit_words(whitened_sample)
    sample = _batches(patches, spread(len(patches), _PLACE_SAMPLE))
    return Pooling.fit(words, np.concatenate([vlad(batch, words) for batch in sample]))


def _batches(patches: Packed, rows: Rows) -> Iterator[Floats]:
    return (unpack(patches[rows[at : at + _BATCH]]) for at in range(0, len(rows), _BATCH))
